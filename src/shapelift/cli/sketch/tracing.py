"""`sketch trace`, and the training of its stroke scorer."""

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
    Preview,
    Resume,
    Seed,
)
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each, run_once
from shapelift.cli.sketch.editing import (
    OUTPUT_FORMATS,
    Extrude,
    Set,
    apply_settings,
    parse_settings,
    write_sketch,
)

commands = Commands()


class Method(StrEnum):
    strokes = "strokes"
    network = "network"
    combined = "combined"


@commands.command(epilog="Example: shapelift sketch trace napkin.jpg --width 80 -o part.FCStd --preview")
def trace(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Drawings, or photos of them.")],
    out: Output,
    width: Annotated[
        float | None, typer.Option(metavar="MM", help="The part's real width. [default: pixel units]")
    ] = None,
    settings: Set = None,
    extrude: Extrude = None,
    preview: Preview = False,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="Fit the strokes, ask the network, or do both.")
    ] = Method.strokes,
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Your own `sketch train image` run.")
    ] = None,
    device: Device = "auto",
    format: Format = None,
    *,
    batch: Batch,
) -> None:
    """Turn a hand drawing, or a photo of one, into a fully constrained sketch."""
    options: dict[str, Any] = {"width": width, "method": method.value, "model": model, "device": device}
    job = partial(_trace, settings=parse_settings(settings), extrude=extrude, preview=preview, **options)
    destination = Destination(out, OUTPUT_FORMATS, format)
    run_each(job, images, shapelift.IMAGE_FORMATS, destination, batch)


def _trace(
    source: str,
    target: Target,
    report: Report,
    *,
    settings: dict[str, str],
    extrude: float | None,
    preview: bool,
    **options: Any,
) -> None:
    photo = shapelift.read_image(source, api.LARGEST_PHOTO_SIDE)
    api.prepare_tracing()
    with report.timing():
        tracing = api.trace_drawing(photo, **options)
    report.notes += tracing.notes
    sketch = apply_settings(tracing.sketch, settings, report)
    write_sketch(sketch, target, report, extrude=extrude)
    if preview:
        shapelift.write_image(target.preview(), tracing.preview(sketch))
    counts = {
        f"{kind}s": sum(each.type == kind for each in sketch.primitives) for kind in ("line", "arc", "circle")
    }
    report.figures |= {"primitives": len(sketch.primitives), "constraints": len(sketch.constraints), **counts}
    report.figures |= {"units": sketch.units, "annotated": bool(tracing.annotations), "estimated": True}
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
    drawings: Annotated[int, typer.Option(min=1, metavar="N", help="Drawings to simulate for each.")] = 5000,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: as shipped]")] = None,
    credits: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose data it is; stored with the weights.")
    ] = "",
    seed: Seed = 0,
    resume: Resume = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Train the two small networks with which `trace` splits strokes and sets annotations apart."""

    def work(report: Report) -> None:
        sketches = api.read_sketches(matches(data), permissive=True)
        options = api.TrainingOptions(steps=steps, seed=seed, resume=resume, device=device, credits=credits)
        with report.timing():
            histories = api.train_strokes(sketches, out, options, shapes=shapes or (), drawings=drawings)
        losses = {name: history.losses[-1] for name, history in histories.items()}
        report.figures |= {"loss": losses, "outputs": [out / f"{name}.safetensors" for name in losses]}
        report.summary = ", ".join(f"{name} loss {loss:.3f}" for name, loss in losses.items())

    run_once(work, as_json=as_json)
