"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="OUT", help="A file, or without an extension a folder."),
]
Format = Annotated[
    str | None, typer.Option("--format", metavar="EXT", help="Format of the files in a folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object for each input.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes. [default: all cores, if it pays]")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on where an interrupted run stopped.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Allow an output to replace an input.")]
Preview = Annotated[bool, typer.Option("--preview", help="Also draw STEM.preview.png beside each output.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:1, ...")]
