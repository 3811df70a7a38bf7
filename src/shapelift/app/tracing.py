"""Tracing a photo in the sketch workspace. Points and boxes are pixels of the upright picture."""

import math
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from shapelift import ShapeliftError, sketch
from shapelift.app import jobs
from shapelift.app.files import File, without_paths
from shapelift.app.replies import packed, picture
from shapelift.app.sketch import XY, Opening, solved
from shapelift.app.store import store

routes = APIRouter(prefix="/api/tracing")


@dataclass(frozen=True)
class _Page:
    page: "sketch.Page"
    picture: bytes


@routes.post("/open")
def open_picture(request: Opening) -> str:
    def work(_: jobs.Job) -> str:
        with store.get(request.key, File).on_disk() as path:
            page = sketch.read_page(path)
        store.discard(request.key)
        return store.add(_Page(page, picture(page.photo.pixels)))

    return jobs.start(work)


@routes.get("/{key}/picture")
def page_picture(key: str) -> Response:
    return Response(store.get(key, _Page).picture, media_type="image/jpeg")


class Choices(BaseModel):
    page: str
    width: str | None = None
    view: int | None = None
    region: tuple[float, float, float, float] | None = None
    ignore_sizes: bool = False
    sheet: str | None = None
    keep: list[XY] = []
    drop: list[XY] = []
    sizes: list[tuple[XY, str]] = []


@routes.post("/trace")
def trace(request: Choices) -> str:
    """`Photo` in state.js, and the sketch. A refusal is a result too, so that the page can show the photo."""
    page = store.get(request.page, _Page).page
    width = None if request.width is None else sketch.parse_length(request.width, "mm")

    def work(_: jobs.Job) -> dict[str, Any]:
        size = page.photo.full_size
        reply = {"size": size, "views": [view.box for view in page.views], "sizes": [], "placements": []}
        try:
            tracing = sketch.trace_drawing(page, width, **request.model_dump(exclude={"page", "width"}))
        except ShapeliftError as error:
            upright = [1, 0, 0, 0, -1, size[1], 0, 0, 1]
            refusal = without_paths(error.message)
            return reply | {"refusal": refusal, "toSketch": upright, "ink": store.add([])}
        placements: list[dict[str, Any]] = [
            {"box": view.box, "toSketch": view.to_sketch.ravel().tolist()}
            for view in tracing.views
            if view.to_sketch is not None
        ]
        return reply | {
            "solved": solved(sketch.solve(tracing.sketch)),
            "estimated": [name for name, source in tracing.sources.items() if source == "estimated"],
            "toSketch": max(placements, key=lambda each: math.dist(each["box"][:2], each["box"][2:]))[
                "toSketch"
            ],
            "placements": placements if len(placements) > 1 else [],
            "ink": store.add(
                [{"points": ink.points.round(1).tolist(), "kept": ink.kept} for ink in tracing.ink]
            ),
            "sizes": [
                {"text": each.text, "box": each.box, "applied": each.applied} for each in tracing.sizes
            ],
        }

    return jobs.start(work)


@routes.post("/ink")
def ink(request: Opening) -> Response:
    return packed(store.get(request.key, list))
