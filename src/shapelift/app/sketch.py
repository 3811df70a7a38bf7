"""The sketch workspace. The page holds the sketch, so a restart of the server loses nothing."""

from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from shapelift import ShapeliftError, sketch
from shapelift.app import jobs
from shapelift.app.store import Store
from shapelift.app.transfer import download, uploads

if TYPE_CHECKING:
    from shapelift.sketch import Sketch

_MOST_MARKS = 1500  # constraints; beyond this their marks would only hide the sketch
_SUGGESTIONS = 4

routes = APIRouter(prefix="/api/sketch")
_drags: "Store[sketch.Drag]" = Store("drag", 4)

XY = tuple[float, float]


class About(BaseModel):
    sketch: dict[str, Any]

    def parsed(self) -> "Sketch":
        return sketch.Sketch.from_dict(self.sketch)


def _state(solution: "sketch.Solution") -> dict[str, Any]:
    return {
        "sketch": solution.sketch.to_dict(),
        "summary": str(solution) if solution.solved else "not solved",
        "free": solution.free,
        "conflicting": solution.conflicting,
        "redundant": solution.redundant + solution.partly_redundant,
        "notes": solution.sketch.notes + solution.notes,
    }


def warm_up() -> None:
    """Load the solver while the browser opens."""
    from shapelift.demo.examples import bracket

    sketch.solve(bracket())


@routes.post("/vocabulary")
def vocabulary() -> dict[str, Any]:
    return {"signatures": sketch.SIGNATURES, "formats": sketch.WRITE_FORMATS}


class Opening(BaseModel):
    file: str
    width: float | None = None


@routes.post("/open")
def open_file(request: Opening) -> dict[str, str]:
    from shapelift.core.images import IMAGE_FORMATS

    def work(_: jobs.Job) -> list[dict[str, Any]]:
        upload = uploads[request.file]
        with upload.on_disk() as path:
            is_picture = upload.format in IMAGE_FORMATS
            found = [sketch.trace(path, request.width)] if is_picture else sketch.load_all(path)
        return [_state(sketch.solve(each)) for each in found]

    return jobs.start(work)


@routes.post("/example")
def example() -> dict[str, str]:
    from shapelift.demo.examples import bracket

    return jobs.start(lambda _: [_state(sketch.solve(bracket()))])


class Edit(About):
    remove: list[int | str] = []
    """Constraints by index, and primitives by id."""
    relation: tuple[str, list[str]] | None = None
    """A constraint to add. A dimension takes the value that it measures."""


@routes.post("/edit")
def edit(request: Edit) -> dict[str, Any]:
    draft = sketch.SketchBuilder(request.parsed().without(*request.remove))
    if request.relation:
        type, refs = request.relation
        names = (f"d{number}" for number in count(1))
        taken = {constraint.label for constraint in draft.sketch.constraints}
        name = next(name for name in names if name not in taken) if type in sketch.DIMENSIONS else None
        draft.constrain(type, *refs, name=name)
    return _state(draft.solve())


class Setting(About):
    constraint: int
    value: str


@routes.post("/set")
def set_dimension(request: Setting) -> dict[str, Any]:
    current = request.parsed()
    constraints = list(current.constraints)
    dimension = constraints[request.constraint]
    label = dimension.label or f"dimension {request.constraint + 1}"
    constraints[request.constraint] = dimension if dimension.label else replace(dimension, id=label)
    solution = sketch.solve(replace(current, constraints=tuple(constraints)), {label: request.value})
    if not solution.solved:
        raise ShapeliftError(" ".join(solution.notes))
    return _state(solution)


class Viewing(About):
    pixel: float


@routes.post("/annotate")
def annotate(request: Viewing) -> JSONResponse:
    current = request.parsed()
    marks = sketch.annotate(current, request.pixel, marks=len(current.constraints) <= _MOST_MARKS)
    return JSONResponse([vars(mark) for mark in marks if not mark.crowded])


class Grab(About):
    ref: str
    at: XY


@routes.post("/grab")
def grab(request: Grab) -> dict[str, str]:
    return {"drag": _drags.add(sketch.Drag(request.parsed(), request.ref, request.at))}


class Move(BaseModel):
    drag: str
    to: XY


@routes.post("/drag")
def drag(request: Move) -> JSONResponse:
    moved = _drags[request.drag].to(request.to)
    return JSONResponse(replace(moved, constraints=()).to_dict()["primitives"])


class Stroke(BaseModel):
    points: list[XY]


@routes.post("/freehand")
def freehand(request: Stroke) -> dict[str, Any]:
    import numpy as np

    return sketch.trace_strokes([np.array(request.points)]).to_dict()


class Constraining(About):
    rough: bool


@routes.post("/constrain")
def constrain(request: Constraining) -> dict[str, str]:
    return jobs.start(lambda _: _state(sketch.solve(sketch.constrain(request.parsed(), rough=request.rough))))


@routes.post("/complete")
def complete(request: About) -> dict[str, str]:
    return jobs.start(
        lambda _: [_state(sketch.solve(each)) for each in sketch.complete(request.parsed(), _SUGGESTIONS)]
    )


class Saving(About):
    format: str
    extrude: float | None = None


@routes.post("/download")
def save(request: Saving) -> Response:
    current = request.parsed()
    extension = "FCStd" if request.format == "fcstd" else request.format
    extrude = request.extrude if request.format in ("stl", "fcstd") else None
    return download(
        f"{current.name or 'sketch'}.{extension}", lambda path: current.save(path, extrude=extrude)
    )
