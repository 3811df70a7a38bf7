"""`sketch convert` and `sketch solve`, and how all sketch commands read, set and write."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapelift import ShapeliftError, track
from shapelift import sketch as api
from shapelift.cli.commands import Commands
from shapelift.cli.options import (
    Batch,
    Format,
    Output,
    Preview,
)
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each

if TYPE_CHECKING:
    from shapelift.sketch import Sketch, Solution

commands = Commands()

OUTPUT_FORMATS = ("json", "FCStd", "slvs", "dxf", "svg", "preview.svg", "png", "stl")

Work = Callable[["Sketch", str | None, Mapping[str, str] | None, Target, Report], None]
"""Takes a sketch, its part of the output's name, the values set for it, the target and its report."""

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="JSON, FCStd, DXF, SVG, Onshape JSON or SketchGraphs .npy."),
]
Units = Annotated[
    str | None,
    typer.Option(metavar="UNIT", help="What the numbers in a DXF, SVG or JSON mean: mm, cm, m, in, pt, ..."),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a dimension: width=50, bore=1/4in. Repeatable."),
]
Extrude = Annotated[
    float | None,
    typer.Option(metavar="MM", help="Make a solid this thick: a pad in an FCStd, or else an STL."),
]
Split = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="In an FCStd, write sketches of at most N primitives each."),
]


@commands.command(epilog="Example: shapelift sketch convert plate.dxf -o plate.stl --extrude 3")
def convert(
    files: Files,
    out: Output,
    units: Units = None,
    extrude: Extrude = None,
    split: Split = None,
    preview: Preview = False,
    format: Format = None,
    *,
    batch: Batch,
) -> None:
    """Write sketches as JSON, FCStd, slvs, DXF, SVG, STL, or a PNG or .preview.svg picture."""
    work = partial(_edit, extrude=extrude, split=split, preview=preview)
    job = partial(each_sketch, work=work, units=units)
    destination = Destination(out, OUTPUT_FORMATS, format)
    run_each(job, files, api.READ_FORMATS, destination, batch)


@commands.command(epilog="Example: shapelift sketch solve bracket.json -o wide.FCStd --set width=2in")
def solve(
    files: Files,
    out: Output,
    settings: Set = None,
    units: Units = None,
    extrude: Extrude = None,
    split: Split = None,
    preview: Preview = False,
    format: Format = None,
    *,
    batch: Batch,
) -> None:
    """Make every constraint hold, with new values for dimensions, and say what is free or in conflict."""
    work = partial(_edit, extrude=extrude, split=split, preview=preview)
    job = partial(each_sketch, work=work, units=units, settings=parse_settings(settings))
    destination = Destination(out, OUTPUT_FORMATS, format)
    run_each(job, files, api.READ_FORMATS, destination, batch)


def read_sketches(source: str, units: str | None, report: Report) -> list[tuple[str | None, "Sketch"]]:
    """The sketches of a file, each with the name of its output's part: None if it is the only one."""
    sketches = api.load_all(source, units=units)
    if len(sketches) == 1:
        report.notes += sketches[0].notes
        return [(None, sketches[0])]
    parts: dict[str, tuple[str | None, Sketch]] = {}
    for number, sketch in enumerate(sketches):
        # Names must still differ on a file system that ignores case and cannot hold every character.
        part = "".join(each if each.isalnum() or each in " -_.()+" else "_" for each in sketch.name or "")[
            :70
        ]
        while not part or part.casefold() in parts:
            part = f"{part}_{number}".lstrip("_")
        parts[part.casefold()] = part, sketch
        report.notes += [f"{part}: {note}" for note in sketch.notes]
    return list(parts.values())


def parse_settings(settings: Sequence[str] | None) -> dict[str, str]:
    values = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.rpartition("="))
        if not name or not value:
            raise ShapeliftError(f"--set {setting} is not NAME=VALUE. Write it like --set width=50.")
        values[name] = value
    return values


def apply_settings(sketch: "Sketch", settings: Mapping[str, str], report: Report) -> "Sketch":
    """The sketch solved with these dimension values, or an error that says why it cannot be."""
    with report.timing():
        solution = api.solve(sketch, settings)
    report.figures |= solution_figures(solution)
    if not solution.solved:
        raise ShapeliftError("cannot be solved. " + " ".join(solution.notes))
    report.notes += solution.notes
    report.summary = str(solution)
    return solution.sketch


def write_sketch(
    sketch: "Sketch",
    target: Target,
    report: Report,
    part: str | int | None = None,
    *,
    extrude: float | None = None,
    preview: bool = False,
    split: int | None = None,
) -> None:
    """With a format that holds no solid, `extrude` writes STEM.stl beside it."""
    holds_solid = target.format in ("stl", "fcstd")
    path, notes = target.path(part), []
    if extrude is not None and not holds_solid:
        notes += sketch.save(target.path(part, "stl"), extrude=extrude)
    notes += sketch.save(path, extrude=extrude if holds_solid else None, split=split)
    if preview:
        sketch.save(target.preview(part))
    report.notes += notes if part is None else [f"{part}: {note}" for note in notes]


def solution_figures(solution: "Solution") -> dict[str, Any]:
    keys = ("solved", "dof", "free", "redundant", "partly_redundant", "conflicting", "residual")
    dimensions = {label: each.value for label, each in solution.sketch.dimensions.items()}
    return {key: getattr(solution, key) for key in keys} | {"dimensions": dimensions}


def each_sketch(
    source: str,
    target: Target,
    report: Report,
    *,
    work: Work,
    units: str | None,
    settings: Mapping[str, str] | None = None,
) -> None:
    """Do `work` on every sketch of a file. One sketch's failure does not stop a document's others."""
    sketches = read_sketches(source, units, report)
    if len(sketches) == 1:
        work(sketches[0][1], None, settings, target, report)
        return
    known = {label for _, sketch in sketches for label in sketch.dimensions}
    if missing := [name for name in settings or () if name not in known]:
        raise ShapeliftError(f"none of its sketches has a dimension named '{missing[0]}'. Check the name.")
    report.figures["sketches"], failures = [], []
    for part, sketch in track(sketches, "Sketches"):
        own, labels = Report(), sketch.dimensions
        values = settings and {name: value for name, value in settings.items() if name in labels}
        try:
            work(sketch, part, values, target, own)
        except ShapeliftError as error:
            failures.append(f"{part}: {error.message if error.path is None else error}")
        report.figures["sketches"].append({"name": sketch.name} | own.figures)
        report.notes += [f"{part}: {note.removeprefix(f'{part}: ')}" for note in own.notes]
        report.seconds += own.seconds
    report.summary = f"{len(sketches):,} sketches"
    if failures:
        report.notes += failures[1:]
        raise ShapeliftError(f"{len(failures)} of {len(sketches)} sketches failed. {failures[0]}")


def _edit(
    sketch: "Sketch",
    part: str | None,
    settings: Mapping[str, str] | None,
    target: Target,
    report: Report,
    **writing: Any,
) -> None:
    """Convert, or with `settings` (even none) solve."""
    primitives, constraints = len(sketch.primitives), len(sketch.constraints)
    report.figures |= {"primitives": primitives, "constraints": constraints, "units": sketch.units}
    if settings is None:
        left, bottom, right, top = sketch.bounds
        extent = f"{right - left:.5g} x {top - bottom:.5g} {sketch.units or 'units'}"
        report.summary = f"{primitives:,} primitives, {constraints:,} constraints, {extent}"
    else:
        sketch = apply_settings(sketch, settings, report)
    write_sketch(sketch, target, report, part, **writing)
