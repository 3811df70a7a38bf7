"""The sketch workspace. The page holds the sketch, and sends it with each request."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import shapelift
from shapelift import ShapeliftError, sketch
from shapelift.app import jobs
from shapelift.app.files import File, exported, shown_notes
from shapelift.app.replies import packed
from shapelift.app.store import store

if TYPE_CHECKING:
    from shapelift.sketch import Sketch

_MOST_MARKS = 1500  # laying out more would take seconds at each step of a zoom
_SUGGESTIONS = 4
_SAMPLES_A_POLE = 12
_ELLIPSE_SAMPLES = 128

routes = APIRouter(prefix="/api/sketch")

XY = tuple[float, float]


class About(BaseModel):
    sketch: dict[str, Any]

    def parsed(self) -> "Sketch":
        return sketch.Sketch.from_dict(self.sketch)


def _outlines(current: "Sketch") -> dict[str, list]:
    """Polylines for the curves that the page cannot draw by itself."""
    free_curves = sketch.Spline | sketch.Ellipse
    return {
        each.id: each.sample(
            _SAMPLES_A_POLE * len(each.poles) if isinstance(each, sketch.Spline) else _ELLIPSE_SAMPLES
        ).tolist()
        for each in current.primitives
        if isinstance(each, free_curves)
    }


def _free_names(current: "Sketch") -> Iterator[str]:
    taken = {each.label for each in current.constraints} | {each.name for each in current.parameters}
    return (name for number in count(1) if (name := f"d{number}") not in taken)


def _labelled(current: "Sketch") -> "Sketch":
    """With an id, by which the page can set it, for each size that a CAD program has left unnamed."""
    if current.parameters:  # they say what is meant to be set
        return current
    ids = _free_names(current)
    constraints = (
        replace(each, id=next(ids))
        if each.is_dimension and each.driving and not (each.label or each.expression)
        else each
        for each in current.constraints
    )
    return replace(current, constraints=tuple(constraints))


def _part_bounds(current: "Sketch") -> tuple[float, float, float, float]:
    solid = tuple(
        each for each in current.primitives if not (each.construction or isinstance(each, sketch.Text))
    )
    return sketch.Sketch(solid or current.primitives).bounds


def solved(solution: "sketch.Solution") -> dict[str, Any]:
    """`Solved` in state.js."""
    current = solution.sketch
    summary = str(solution).removeprefix("solved, ") if solution.solved else "not solved"
    return {
        "sketch": current.to_dict(),
        "summary": summary.capitalize(),
        "free": solution.free,
        "conflicting": solution.conflicting,
        "redundant": solution.redundant + solution.partly_redundant,
        "notes": shown_notes(current.notes, solution.notes),
        "parameters": [asdict(row) for row in sketch.parameter_table(current)],
        "outlines": _outlines(current),
        "bounds": _part_bounds(current),
    }


def warm_up() -> None:
    """Load the solver while the browser opens."""
    from shapelift.demo.examples import bracket

    sketch.solve(bracket())


@routes.post("/vocabulary")
def vocabulary() -> dict[str, Any]:
    return {
        "signatures": sketch.SIGNATURES,
        "formats": sketch.WRITE_FORMATS,
        "pictures": sketch.PICTURE_FORMATS,
        "units": list(sketch.MILLIMETRES),
    }


class Opening(BaseModel):
    key: str


@routes.post("/open")
def open_file(request: Opening) -> str:
    def work(_: jobs.Job) -> list[dict[str, Any]]:
        with store.get(request.key, File).on_disk() as path:
            found = sketch.load_all(path)
        return [solved(sketch.solve(_labelled(each))) for each in shapelift.track(found, "Solving")]

    return jobs.start(work)


@routes.post("/example")
def example() -> str:
    from shapelift.demo.examples import bracket

    return jobs.start(lambda _: solved(sketch.solve(bracket())))


class Edit(About):
    remove: list[int | str] = []
    """Constraints by index, and primitives by id."""
    toggle: list[str] = []
    """Primitives that become construction geometry, or stop being it."""
    relation: tuple[str, list[str]] | None = None
    """A constraint to add. A dimension takes the value that it measures."""


@routes.post("/edit")
def edit(request: Edit) -> Response:
    current = request.parsed().without(*request.remove)
    primitives = (
        replace(each, construction=not each.construction) if each.id in request.toggle else each
        for each in current.primitives
    )
    draft = sketch.SketchBuilder(replace(current, primitives=tuple(primitives)))
    if request.relation:
        type, refs = request.relation
        draft.constrain(type, *refs, name=next(_free_names(current)) if type in sketch.DIMENSIONS else None)
    return packed(solved(sketch.solve(draft.sketch)))


class Drawing(About):
    reach: float
    addition: dict[str, Any] | None = None
    stroke: list[XY] = []
    """Drawn freehand, where there is no `addition`."""


@routes.post("/draw")
def draw(request: Drawing) -> Response:
    drawn = (
        sketch.Sketch.from_dict(request.addition)
        if request.addition
        else sketch.trace_strokes([request.stroke])
    )
    return packed(solved(sketch.attach(request.parsed(), drawn, request.reach)))


class Setting(About):
    name: str
    value: str


@routes.post("/set")
def set_parameter(request: Setting) -> Response:
    solution = sketch.solve(request.parsed(), {request.name: request.value})
    if not solution.solved:
        place = solution.place if isinstance(solution, sketch.RefusedEdit) else None
        return JSONResponse({"error": " ".join(solution.notes), "place": place}, 400)
    return packed(solved(solution))


class Scaling(About):
    width: str | None = None
    units: str | None = None


@routes.post("/scale")
def scale(request: Scaling) -> Response:
    """To a width, or to other units. A sketch with no real units gets millimetres with its width."""
    before = request.parsed()
    after = before.in_units(request.units or (before.units if before.units in sketch.MILLIMETRES else "mm"))
    if request.width is not None:
        (left, _, right, _), width = _part_bounds(after), sketch.parse_length(request.width, after.units)
        if width <= 0 or right == left:
            raise ShapeliftError("only a sketch that has a width can be scaled, and to a width above 0.")
        after = after.scaled(width / (right - left))
    left, _, right, _ = _part_bounds(after)
    reply = {"factor": after.size / before.size, "width": f"{right - left!r}{after.units}"}
    return packed(reply | {"solved": solved(sketch.solve(after.checked()))})


class Length(BaseModel):
    text: str


@routes.post("/length")
def length(request: Length) -> float:
    return sketch.parse_length(request.text, "mm")


class Viewing(About):
    pixel: float
    constraints: list[int]
    parameters: int
    """So many parameters get a label, beside the `constraints`."""


@routes.post("/annotate")
def annotate(request: Viewing) -> Response:
    current = request.parsed()
    names = [row.name for row in sketch.parameter_table(current)]
    known = set(names)

    def parameter_of(index: int) -> str | None:
        dimension = current.constraints[index]
        return next((name for name in (dimension.expression, dimension.label) if name in known), None)

    firsts = {parameter_of(index): index for index in reversed(range(len(current.constraints)))}
    labels = [firsts[name] for name in names[: request.parameters] if name in firsts]
    shown = list(dict.fromkeys(labels + request.constraints))[:_MOST_MARKS]
    marked = replace(current, constraints=tuple(current.constraints[index] for index in shown))
    return packed(
        [
            vars(mark)
            | {"constraint": shown[mark.constraint], "parameter": parameter_of(shown[mark.constraint])}
            for mark in sketch.annotate(marked, request.pixel)
            if not mark.crowded
        ]
    )


class Nudge(About):
    ref: str
    step: XY


@routes.post("/nudge")
def nudge(request: Nudge) -> Response:
    current = request.parsed()
    drag, (x, y) = sketch.Drag(current, request.ref), current.point(request.ref)
    return packed(solved(sketch.solve(drag.to((x + request.step[0], y + request.step[1])))))


class Grab(About):
    ref: str
    at: XY


@routes.post("/grab")
def grab(request: Grab) -> str:
    return store.add(sketch.Drag(request.parsed(), request.ref, request.at))


class Drop(BaseModel):
    drag: str


class Move(Drop):
    to: XY


@routes.post("/drag")
def drag(request: Move) -> Response:
    moved = store.get(request.drag, sketch.Drag).to(request.to)
    return packed(
        {"primitives": sketch.Sketch(moved.primitives).to_dict()["primitives"], "outlines": _outlines(moved)}
    )


@routes.post("/drop")
def drop(request: Drop) -> Response:
    moved = store.get(request.drag, sketch.Drag).sketch
    store.discard(request.drag)
    return packed(solved(sketch.solve(moved)))


class Constraining(About):
    rough: bool
    arcs: bool = True


@routes.post("/constrain")
def constrain(request: Constraining) -> str:
    def work(_: jobs.Job) -> dict[str, Any]:
        return solved(
            sketch.solve(sketch.constrain(request.parsed(), rough=request.rough, arcs=request.arcs))
        )

    return jobs.start(work)


@routes.post("/complete")
def complete(request: About) -> str:
    return jobs.start(
        lambda _: [solved(sketch.solve(each)) for each in sketch.complete(request.parsed(), _SUGGESTIONS)]
    )


class Export(About):
    name: str
    format: str
    extrude: str = ""
    kerf: str = ""
    original: str | None = None
    """The FreeCAD document that the sketch goes back into, with the `others` that were edited."""
    others: list[dict[str, Any]] = []

    def write(self, path: Path) -> tuple[str, ...]:
        if self.original:
            sketches = [sketch.Sketch.from_dict(each) for each in (self.sketch, *self.others)]
            with store.get(self.original, File).on_disk() as original:
                return sketch.save_all(sketches, path, into=original)
        extrude = self.extrude if self.format in sketch.SOLID_FORMATS else None
        kerf = self.kerf if self.format in sketch.CUT_FORMATS else None
        return sketch.save(self.parsed(), path, extrude=extrude or None, kerf=kerf or None)


@routes.post("/export")
def export(request: Export) -> str:
    extension = "FCStd" if request.format == "fcstd" else request.format
    return jobs.start(lambda _: exported(f"{request.name}.{extension}", request.write))
