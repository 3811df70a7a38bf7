"""Videos in the face workspace: tracking, and one frame at a time for scrubbing."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

import shapelift
from shapelift import face
from shapelift.app import jobs
from shapelift.app.face import Portrait, head_surface, portrait
from shapelift.app.files import File, exported, lasting_folder, shown_notes
from shapelift.app.replies import packed, picture
from shapelift.app.store import store

_FRAME_SIDE = 960  # pixels; small enough to decode, send and show at the video's own rate

routes = APIRouter(prefix="/api/video")


@dataclass(frozen=True)
class _Take:
    performance: "face.Performance"
    video: "shapelift.Video"
    folder: "TemporaryDirectory[str]"
    """Holds the video, which is read again for each frame shown."""
    decoding: threading.Lock = field(default_factory=threading.Lock)


class Held(BaseModel):
    key: str


@routes.post("/open")
def open_file(request: Held) -> str:
    file = store.get(request.key, File)

    def work(_: jobs.Job) -> dict[str, Any]:
        with file.on_disk() as path:
            first = shapelift.Video(path).at(0).pixels()
        store.discard(request.key)
        return portrait(file, shapelift.as_photo(first))

    return jobs.start(work)


class Tracking(Held):
    face: int


@routes.post("/track")
def track(request: Tracking) -> str:
    file = store.get(request.key, Portrait).file

    def work(_: jobs.Job) -> dict[str, Any]:
        folder = lasting_folder()
        path = file.write(Path(folder.name))
        performance = face.track(path, face=request.face)
        return {
            "key": store.add(_Take(performance, shapelift.Video(path), folder)),
            "times": performance.times,
            "lost": performance.lost,
            "notes": shown_notes(performance.notes),
        }

    return jobs.start(work)


class Frame(Held):
    frame: int = Field(ge=0)
    whole: bool


@routes.post("/frame")
def frame(request: Frame) -> Response:
    take = store.get(request.key, _Take)
    performance, index = take.performance, request.frame
    with take.decoding:
        pixels = take.video.at(performance.times[index]).pixels(_FRAME_SIDE)
    controls = dict(zip(performance.control_names, performance.controls[index].tolist(), strict=True))
    head = head_surface(performance.head_at(index), request.whole, turned=True)
    return packed(head | {"picture": picture(pixels), "controls": controls})


class Export(Held):
    name: str


@routes.post("/export")
def export(request: Export) -> str:
    return jobs.start(lambda _: exported(request.name, store.get(request.key, _Take).performance.save))
