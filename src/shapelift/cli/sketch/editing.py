"""`sketch convert` and `sketch solve`, and how all sketch commands read, set and write."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapelift import ShapeliftError, track
from shapelift import sketch as api
from shapelift.cli.commands import Commands, invocation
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

OUTPUT_FORMATS = (
    "json",
    "FCStd",
    "slvs",
    "dxf",
    "svg",
    "preview.svg",
    "png",
    "stl",
    "3mf",
    "step",
    "stp",
    "scad",
)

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
Layer = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Read only this layer, or colour such as red or #0000ff. Repeatable."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a parameter: width=50, bore=1/4in, width=+20, height=width/2. Repeatable.",
    ),
]
Extrude = Annotated[
    str | None,
    typer.Option(
        metavar="LENGTH", help="Make a solid this thick, in mm or like 1/8in: STL, STEP, 3MF, FCStd or scad."
    ),
]
Kerf = Annotated[
    str | None,
    typer.Option(
        metavar="LENGTH", help="The width of the cut. In a DXF or SVG, outlines move by half of it."
    ),
]
Split = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="In an FCStd, write sketches of at most N primitives each."),
]


@dataclass(frozen=True)
class Reading:
    """The options of every command that reads sketches."""

    units: Units = None
    layer: Layer = None


@dataclass(frozen=True)
class Writing:
    """The options of every command that writes sketches."""

    extrude: Extrude = None
    kerf: Kerf = None
    split: Split = None
    preview: Preview = False


_gathered: ContextVar[dict[str | None, "Sketch | None"] | None] = ContextVar("gathered", default=None)
"""By part, the results that go back into one FreeCAD document together."""


@commands.command(epilog="Example: shapelift sketch convert plate.dxf -o plate.step --extrude 3")
def convert(
    files: Files, out: Output, format: Format = None, *, reading: Reading, writing: Writing, batch: Batch
) -> None:
    """Write sketches as JSON, FCStd, slvs, DXF, SVG, STL, 3MF, STEP, scad, PNG or .preview.svg."""
    job = partial(each_sketch, work=partial(_edit, writing=writing), reading=reading)
    run_each(job, files, api.READ_FORMATS, Destination(out, OUTPUT_FORMATS, format), batch)


@commands.command(epilog="Example: shapelift sketch solve bracket.json -o wide.FCStd --set width=2in")
def solve(
    files: Files,
    out: Output,
    settings: Set = None,
    format: Format = None,
    *,
    reading: Reading,
    writing: Writing,
    batch: Batch,
) -> None:
    """Make every constraint hold, with new values for parameters, and say what is free or in conflict."""
    job = partial(
        each_sketch, work=partial(_edit, writing=writing), reading=reading, settings=parse_settings(settings)
    )
    run_each(job, files, api.READ_FORMATS, Destination(out, OUTPUT_FORMATS, format), batch)


def read_sketches(source: str, reading: Reading, report: Report) -> list[tuple[str | None, "Sketch"]]:
    """The sketches of a file, each with the name of its output's part: None if it is the only one."""
    sketches = api.load_all(source, units=reading.units, layer=reading.layer)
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
        if name[-1] in "+-":  # width+=20
            name, value = name[:-1].strip(), f"+({name[-1]}({value}))"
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
    writing: Writing = Writing(),
) -> None:
    """With a format that holds no solid, `extrude` writes STEM.stl beside it."""
    gathered, notes = _gathered.get(), list[str]()
    extrude = writing.extrude
    if extrude is not None and target.format not in api.SOLID_FORMATS:
        notes += sketch.save(target.path(part, "stl"), extrude=extrude)
        extrude = None
    if (
        gathered
        and isinstance(part, str)
        and part in gathered
        and not (extrude or writing.split or writing.kerf)
    ):
        gathered[part] = sketch
    else:
        notes += sketch.save(target.path(part), extrude=extrude, kerf=writing.kerf, split=writing.split)
    if writing.preview:
        sketch.save(target.preview(part))
    notes = list(dict.fromkeys(map(_without_given_advice, notes)))
    report.notes += notes if part is None else [f"{part}: {note}" for note in notes]


def _without_given_advice(note: str) -> str:
    """Without the closing sentence that points to an option, if the command has that already or lacks it."""
    advice = re.search(r"(?<=\. )[^.]*`(\w+)[^.]*\.$", note)
    return (
        note[: advice.start()].rstrip() if advice and invocation.get().values.get(advice[1], True) else note
    )


def solution_figures(solution: "Solution") -> dict[str, Any]:
    keys = ("solved", "dof", "free", "redundant", "partly_redundant", "conflicting", "residual")
    sketch = solution.sketch
    free = sketch.independent_parameters
    derived = {label: each.value for label, each in sketch.dimensions.items() if label not in free}
    return {key: getattr(solution, key) for key in keys} | {"dimensions": free, "derived": derived}


def each_sketch(
    source: str,
    target: Target,
    report: Report,
    *,
    work: Work,
    reading: Reading,
    settings: Mapping[str, str] | None = None,
) -> None:
    """Do `work` on every sketch of a file. One sketch's failure does not stop a document's others."""
    sketches = read_sketches(source, reading, report)
    if len(sketches) == 1:
        work(sketches[0][1], None, settings, target, report)
        return
    known = {label for _, sketch in sketches for label in sketch.dimensions}
    if missing := [name for name in settings or () if name not in known]:
        raise ShapeliftError(f"none of its sketches has a dimension named '{missing[0]}'. Check the name.")
    report.figures["sketches"], failures = [], []
    one_document = target.format == "fcstd" and sketches[0][1].source is not None
    gathered = dict.fromkeys(part for part, _ in sketches) if one_document else {}
    for part, sketch in track(sketches, "Sketches"):
        own, labels = Report(), sketch.dimensions
        values = settings and {name: value for name, value in settings.items() if name in labels}
        token = _gathered.set(gathered)
        try:
            work(sketch, part, None if one_document and settings and not values else values, target, own)
        except ShapeliftError as error:
            failures.append(f"{part}: {error.message if error.path is None else error}")
        finally:
            _gathered.reset(token)
        report.figures["sketches"].append({"name": sketch.name} | own.figures)
        report.notes += [f"{part}: {note.removeprefix(f'{part}: ')}" for note in own.notes]
        report.seconds += own.seconds
    report.summary = f"{len(sketches):,} sketches"
    if failures:
        report.notes += failures[1:]
        raise ShapeliftError(f"{len(failures)} of {len(sketches)} sketches failed. {failures[0]}")
    if results := [each for each in gathered.values() if each is not None]:
        report.notes += api.save_all(results, target.path())


def _edit(
    sketch: "Sketch",
    part: str | None,
    settings: Mapping[str, str] | None,
    target: Target,
    report: Report,
    writing: Writing,
) -> None:
    """Convert, or with `settings` (even none) solve."""
    primitives, constraints = len(sketch.primitives), len(sketch.constraints)
    report.figures |= {"primitives": primitives, "constraints": constraints, "units": sketch.units}
    if settings is None:
        drawn = tuple(each for each in sketch.primitives if each.length and not each.construction)
        left, bottom, right, top = api.Sketch(drawn or sketch.primitives).bounds
        extent = f"{right - left:.5g} x {top - bottom:.5g} {sketch.units or 'units'}"
        report.summary = f"{primitives:,} primitives, {constraints:,} constraints, {extent}"
    else:
        sketch = apply_settings(sketch, settings, report)
    write_sketch(sketch, target, report, part, writing)
