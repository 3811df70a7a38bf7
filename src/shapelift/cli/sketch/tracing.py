"""`sketch trace`, and the training of its networks."""

from dataclasses import asdict, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import shapelift
from shapelift import sketch as api
from shapelift.cli.commands import Commands
from shapelift.cli.inputs import matches
from shapelift.cli.options import (
    Batch,
    Device,
    Format,
    Json,
    Output,
    Overwrite,
    Resume,
    Seed,
)
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each, run_once
from shapelift.cli.sketch.editing import (
    OUTPUT_FORMATS,
    Set,
    Writing,
    apply_settings,
    parse_settings,
    write_sketch,
)

commands = Commands()


class Method(StrEnum):
    strokes = "strokes"
    network = "network"
    combined = "combined"


@commands.command(epilog="Example: shapelift sketch trace page.jpg -o part.FCStd --preview")
def trace(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="Drawings: photos, scans, screenshots or PDFs.")
    ],
    out: Output,
    width: Annotated[
        str | None,
        typer.Option(metavar="MM", help="The part's real width. [default: by its written sizes]"),
    ] = None,
    view: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Trace one view, as the preview numbers them.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Trace this box, in pixels with y down.")
    ] = None,
    ignore_sizes: Annotated[bool, typer.Option("--ignore-sizes", help="Do not read written sizes.")] = False,
    sheet: Annotated[
        str | None, typer.Option(metavar="SIZE", help="A4, Letter, 200x150...: the paper gives the scale.")
    ] = None,
    settings: Set = None,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="Fit the strokes, ask the network, or do both.")
    ] = Method.strokes,
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Your own `sketch train image` run.")
    ] = None,
    device: Device = "auto",
    format: Format = None,
    *,
    writing: Writing,
    batch: Batch,
) -> None:
    """Turn a drawing, or a flat object on a sheet, into a fully constrained sketch at true size."""
    options: dict[str, Any] = {"width": width, "method": method.value, "model": model, "device": device}
    options |= {"view": view, "region": _box(region), "ignore_sizes": ignore_sizes, "sheet": sheet}
    job = partial(_trace, settings=parse_settings(settings), writing=writing, **options)
    destination = Destination(out, OUTPUT_FORMATS, format)
    run_each(job, images, api.PICTURE_FORMATS, destination, batch)


def _box(typed: str | None) -> tuple[float, ...] | None:
    try:
        box = None if typed is None else tuple(map(float, typed.replace(",", " ").split()))
    except ValueError:
        box = ()
    if box is not None and len(box) != 4:
        raise shapelift.ShapeliftError(
            f"'{typed}' is no box. Write `region` like 100,50,900,700.", option="region"
        )
    return box


def _trace(
    source: str,
    target: Target,
    report: Report,
    *,
    settings: dict[str, str],
    writing: Writing,
    **options: Any,
) -> None:
    with report.timing():
        tracing = api.trace_drawing(source, **options)
    report.notes += tracing.notes
    sketch = apply_settings(tracing.sketch, settings, report)
    write_sketch(sketch, target, report, writing=replace(writing, preview=False))
    if writing.preview:
        shapelift.write_image(target.preview(), tracing.preview(sketch))
    counts = {
        f"{kind}s": sum(each.type == kind for each in sketch.primitives) for kind in ("line", "arc", "circle")
    }
    report.figures |= {"primitives": len(sketch.primitives), "constraints": len(sketch.constraints), **counts}
    report.figures |= {"units": sketch.units, "annotated": bool(tracing.annotations)}
    sources = tracing.sources | dict.fromkeys(tracing.sources.keys() & settings, "given")
    report.figures |= {
        "views": [{"number": each.number, "box": each.box, "traced": each.traced} for each in tracing.views],
        "sizes": [
            asdict(each) | {"applied": each.applied and each.dimension not in settings}
            for each in tracing.sizes
        ],
        "sources": sources,
        "estimated": "estimated" in sources.values(),
    }
    drawn = ", ".join(
        f"{count} {kind[:-1] if count == 1 else kind}" for kind, count in counts.items() if count
    )
    sizes = ", ".join(f"{name}={each.value:.4g}" for name, each in list(sketch.dimensions.items())[:8])
    report.summary = f"{drawn}; {report.summary}; {sizes}" + ", ..." * (len(sketch.dimensions) > 8)


@commands.command(
    "train-strokes", epilog="Example: shapelift sketch train-strokes parts/ --shapes hds/data/user.aly -o run"
)
def train_strokes(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Sketch files, or folders of them.")],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The folder for the weights.")],
    shapes: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A user's folder of Hand-drawn Shapes. Repeatable."),
    ] = None,
    fonts: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Fonts to letter pages with.")
    ] = None,
    handwriting: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Letters, as Omniglot's stroke files.")
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="NAME", help="Train just `ink`, `roles` or `strokes`.")
    ] = None,
    drawings: Annotated[
        int, typer.Option(min=1, metavar="N", help="Simulated drawings to learn from.")
    ] = 5000,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: as shipped]")] = None,
    credits: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose data it is; stored with the weights.")
    ] = "",
    seed: Seed = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Train the networks with which trace labels a page and splits its strokes."""

    def work(report: Report) -> None:
        sketches = api.read_sketches(matches(data), permissive=True)
        options = api.TrainingOptions(
            steps=steps, seed=seed, resume=resume, device=device, credits=credits, overwrite=overwrite
        )
        with report.timing():
            histories = api.train_strokes(
                sketches,
                out,
                options,
                shapes=shapes or (),
                drawings=drawings,
                fonts=fonts or (),
                handwriting=handwriting or (),
                only=only,
            )
        losses = {name: history.losses[-1] for name, history in histories.items()}
        report.figures |= {"loss": losses, "outputs": [out / f"{name}.safetensors" for name in losses]}
        report.summary = ", ".join(f"{name} loss {loss:.3f}" for name, loss in losses.items())

    run_once(work, as_json=as_json)
