"""Tracing a photo in the sketch workspace."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from shapelift import sketch
from shapelift.app import jobs
from shapelift.app.files import File
from shapelift.app.replies import packed, picture
from shapelift.app.sketch import Opening, solved
from shapelift.app.store import store

routes = APIRouter(prefix="/api/tracing")


@routes.post("/open")
def open_picture(request: Opening) -> str:
    def work(_: jobs.Job) -> str:
        with store.get(request.key, File).on_disk() as path:
            return store.add(sketch.trace_drawing(path))

    return jobs.start(work)


@routes.get("/{key}/picture")
def page_picture(key: str) -> Response:
    return Response(picture(store.get(key, sketch.Tracing).picture), media_type="image/jpeg")


class Choices(BaseModel):
    page: str


@routes.post("/trace")
def trace(request: Choices) -> str:
    tracing = store.get(request.page, sketch.Tracing)
    scale, shift = tracing.scale, tracing.shift

    def work(_: jobs.Job) -> dict[str, Any]:
        return {
            "solved": solved(sketch.solve(tracing.sketch)),
            "size": tracing.picture.shape[1::-1],
            "toSketch": [scale.real, scale.imag, shift.real, scale.imag, -scale.real, shift.imag, 0, 0, 1],
            "ink": store.add([]),
        } | {name: [] for name in ("views", "placements", "sizes")}

    return jobs.start(work)


@routes.post("/ink")
def ink(request: Opening) -> Response:
    return packed(store.get(request.key, list))
