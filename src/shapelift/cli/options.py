"""The options that commands share."""

from dataclasses import dataclass
from typing import Annotated

import typer

# Text, since a Path would forget the trailing slash that says "folder".
Output = Annotated[
    str, typer.Option("--output", "-o", metavar="OUT", help="A file, or without an extension a folder.")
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
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Allow a result to replace an input, or a file that -o does not name."),
]
Preview = Annotated[bool, typer.Option("--preview", help="Also draw STEM.preview.png beside each output.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:1, ...")]


@dataclass(frozen=True)
class Single:
    """The options of every command that writes a result."""

    as_json: Json = False
    overwrite: Overwrite = False


@dataclass(frozen=True)
class Batch(Single):
    """The options of every command that takes many inputs."""

    jobs: Jobs = None
    scheduler: Scheduler = None
    resume: Resume = False
