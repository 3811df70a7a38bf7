"""`sketch constrain`, `complete`, `sample`, `train` and `eval`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shapelift
from shapelift import sketch as api
from shapelift import track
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
    Single,
)
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each, run_once, run_single
from shapelift.cli.sketch.editing import (
    OUTPUT_FORMATS,
    Files,
    Reading,
    Set,
    Writing,
    apply_settings,
    each_sketch,
    parse_settings,
    solution_figures,
    write_sketch,
)

if TYPE_CHECKING:
    from shapelift.sketch import Sketch

commands = Commands()

_NAMES_SHOWN, _MOST_ON_A_SHEET = 16, 64

Model = Annotated[
    Path | None, typer.Option(metavar="RUN", help="Use the weights of this `sketch train` run.")
]
Method = Annotated[
    str,
    typer.Option(metavar="NAME", help="Who ranks the constraints: ranker, pointer (the paper's) or rules."),
]
Count = Annotated[int, typer.Option("--count", "-n", min=1, metavar="K", help="How many to make.")]
Data = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Sketch files, or folders of them.")]


class Network(StrEnum):
    primitives = "primitives"
    constraints = "constraints"
    image = "image"


@commands.command(epilog="Example: shapelift sketch constrain wrench.dxf -o wrench.FCStd --preview")
def constrain(
    files: Files,
    out: Output,
    rough: Annotated[bool, typer.Option("--rough", help="Also tidy: close gaps and straighten.")] = False,
    tolerance: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help="How far points may be off: a share of the size (rough is 0.01), or 0.5mm."
        ),
    ] = None,
    kinds: Annotated[
        str | None, typer.Option(metavar="LIST", help="Infer only these: coincident,horizontal,tangent,...")
    ] = None,
    dimensions: Annotated[bool, typer.Option(help="Take up the freedom left with named parameters.")] = True,
    arcs: Annotated[
        bool, typer.Option(help="Take runs of short lines that plainly are arcs for arcs.")
    ] = True,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="P", help="Take what is this likely. [default: by kind]")
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="Print each new constraint and its confidence.")
    ] = False,
    settings: Set = None,
    method: Method = "ranker",
    model: Model = None,
    seed: Seed = 0,
    device: Device = "auto",
    format: Format = None,
    *,
    reading: Reading,
    writing: Writing,
    batch: Batch,
) -> None:
    """Add the constraints that a designer would, and a few named parameters for the rest."""
    inference = {
        "rough": rough,
        "tolerance": tolerance,
        "kinds": None if kinds is None else _words(kinds),
        "dimensions": dimensions,
        "arcs": arcs,
        "min_confidence": min_confidence,
        "method": method.lower(),
        "model": model,
        "seed": seed,
        "device": device,
    }
    work = partial(
        _constrain, inference=inference, values=parse_settings(settings), listing=listing, writing=writing
    )
    destination = Destination(out, OUTPUT_FORMATS, format)
    job = partial(each_sketch, work=work, reading=reading)
    run_each(job, files, api.READ_FORMATS, destination, batch)


@commands.command(epilog="Example: shapelift sketch complete half.dxf -o endings -n 5")
def complete(
    files: Files,
    out: Output,
    count: Count = 5,
    seed: Seed = 0,
    method: Method = "ranker",
    model: Model = None,
    device: Device = "auto",
    preview: Preview = False,
    format: Format = None,
    *,
    reading: Reading,
    batch: Batch,
) -> None:
    """Finish a half-drawn sketch in several ways, best first, with a contact sheet."""
    drawing: dict[str, Any] = {"seed": seed, "method": method.lower(), "model": model, "device": device}
    job = partial(
        each_sketch, work=partial(_complete, count=count, preview=preview, **drawing), reading=reading
    )
    destination = Destination(out, OUTPUT_FORMATS, format)
    run_each(job, files, api.READ_FORMATS, destination, batch)


@commands.command(epilog="Example: shapelift sketch sample -o samples -n 12 --format FCStd")
def sample(
    out: Output,
    count: Count = 8,
    seed: Seed = 0,
    method: Method = "ranker",
    model: Model = None,
    device: Device = "auto",
    preview: Preview = False,
    format: Format = None,
    *,
    single: Single,
) -> None:
    """Make new, fully constrained sketches, best first, with a contact sheet."""
    target = Destination(out, OUTPUT_FORMATS, format).target("sample")

    def work(report: Report) -> None:
        with report.timing():
            sketches = api.sample(count, seed=seed, method=method.lower(), model=model, device=device)
        _write_ranked(sketches, target, report, None, alone=count == 1, preview=preview)
        report.summary = f"{count:,} fully constrained" if count > 1 else "fully constrained"

    run_single(work, None, target, single)


@commands.command(epilog="Example: shapelift sketch train constraints my-parts/ -o run")
def train(
    network: Annotated[Network, typer.Argument(case_sensitive=False, help="What to train.")],
    data: Data,
    run: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The folder for the weights.")],
    validation: Annotated[
        list[Path] | None,
        typer.Option("--validate", metavar="DATA", help="Validate on these, and leave them out. Repeatable."),
    ] = None,
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="small, or paper for the published sizes.")
    ] = "small",
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: the preset's]")] = None,
    permissive: Annotated[
        bool, typer.Option("--permissive", help="Leave out documents marked ShareAlike or NonCommercial.")
    ] = False,
    credits: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose data it is; stored with the weights.")
    ] = "",
    seed: Seed = 0,
    device: Device = "auto",
    resume: Resume = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run in the same folder.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train the models behind sample and complete (primitives), constrain (constraints) or trace (image)."""

    def work(report: Report) -> None:
        sources = api.Sources(matches(data), matches(validation or ()), permissive)
        options = api.TrainingOptions(preset.lower(), steps, seed, resume, device, credits, overwrite)
        with report.timing():
            if network == Network.constraints:
                histories = api.train_constraints(sources, run, options)
            elif network == Network.primitives:
                histories = {"primitives": api.train_primitives(sources, run, options)}
            else:
                histories = {"image": api.train_image(sources, run, options)}
        losses = {name: history.losses[-1] for name, history in histories.items()}
        report.figures |= {"loss": losses, "outputs": [run / f"{name}.safetensors" for name in losses]}
        report.summary = ", ".join(f"{name} loss {loss:.3f}" for name, loss in losses.items())

    run_once(work, as_json=as_json)


@commands.command("eval", epilog="Example: shapelift sketch eval my-parts/ --model run")
def evaluate(
    data: Data,
    tasks: Annotated[str, typer.Option(metavar="LIST", help="What to measure.")] = "constrain,complete,bits",
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Measure on so many random sketches; 0 for all.")
    ] = 300,
    method: Method = "ranker",
    model: Model = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Measure constraining and completion against sketches that designers have constrained."""

    def work(report: Report) -> None:
        with report.timing():
            report.figures |= api.evaluate(
                matches(data),
                tasks=_words(tasks),
                limit=limit,
                method=method.lower(),
                model=model,
                seed=seed,
                device=device,
            )
        report.summary = "\n".join(f"{name:26}{value:.4g}" for name, value in report.figures.items())

    run_once(work, " ".join(map(str, data)) if as_json else None, as_json=as_json)


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _constrain(
    sketch: "Sketch",
    part: str | None,
    _settings: None,
    target: Target,
    report: Report,
    *,
    values: Mapping[str, str],
    inference: dict[str, Any],
    listing: bool,
    writing: Writing,
) -> None:
    with report.timing():
        result = api.constrain(sketch, **inference)
    report.notes += result.notes[len(sketch.notes) :]
    own = set(sketch.constraints)
    added = [each for each in result.constraints if each.driving and each not in own]
    if values:
        result = apply_settings(result, values, report)
    solution, names = api.diagnose(result), result.independent_parameters
    report.figures |= solution_figures(solution) | {
        "primitives": len(result.primitives),
        "constraints": len(result.constraints),
        "added": Counter(each.type for each in added),
    }
    shown = [f"{name} = {value:.6g}" for name, value in names.items()][:_NAMES_SHOWN]
    shown += ["..."] * (len(names) > _NAMES_SHOWN)
    report.summary = f"{solution}; {sum(not each.is_dimension for each in added):,} relations added, "
    report.summary += f"{len(names):,} parameter{'s' * (len(names) != 1)}"
    report.summary += f" ({', '.join(shown)})" if shown else ""
    if listing:
        lines = [f"{each.confidence:.2f} {each}" if each.confidence else f"     {each}" for each in added]
        report.notes.append("\n".join(["Added:", *lines]))
    write_sketch(result, target, report, part, writing)


def _complete(
    sketch: "Sketch",
    part: str | None,
    _settings: None,
    target: Target,
    report: Report,
    *,
    count: int,
    preview: bool,
    **drawing: Any,
) -> None:
    with report.timing():
        results = api.complete(sketch, count, **drawing)
    given = len(sketch.primitives)
    _write_ranked(results, target, report, part, alone=count == 1, preview=preview, given=given)
    report.notes += results[0].notes[len(sketch.notes) :]
    report.figures["added"] = added = [len(each.primitives) - given for each in results]
    report.summary = f"primitives added, best first: {', '.join(map(str, added))}"


def _write_ranked(
    sketches: Sequence["Sketch"],
    target: Target,
    report: Report,
    part: str | None,
    *,
    alone: bool,
    preview: bool,
    given: int = 0,
) -> None:
    """STEM-0, STEM-1, ... and STEM.sheet.png, or just STEM if one result was asked for."""
    for rank, sketch in enumerate(track(sketches, "Writing")):
        name = part if alone else f"{part}-{rank}" if part else rank
        write_sketch(sketch, target, report, name, Writing(preview=preview))
    if not alone:
        shapelift.write_image(
            target.path(part, "sheet.png"), api.contact_sheet(sketches[:_MOST_ON_A_SHEET], given)
        )
    report.figures["count"] = len(sketches)
