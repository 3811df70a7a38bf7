"""The face workspace. Photos are held in memory only."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

import shapelift
from shapelift import ShapeliftError, face
from shapelift.app import jobs
from shapelift.app.files import File, exported, shown_notes
from shapelift.app.replies import packed, picture, surface
from shapelift.app.store import store

if TYPE_CHECKING:
    import numpy as np

_SHOWN_SIDE = 2000  # pixels of a photo on the page
# As far as a head stays believable. Age is in years.
_ATTRIBUTE_RANGES = {
    "age": (-30, 50),
    "childhood": (0, 1.2),
    "fullness": (-1, 1.5),
    "masculinity": (-1.5, 1.5),
}
_HEAD_FILL = 1.9  # of the unit sphere's diameter, by the side of a portrait

routes = APIRouter(prefix="/api/face")

Pins = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Portrait:
    """A photo, or a video by its first frame."""

    file: File
    picture: bytes
    faces: "list[face.Landmarks]"


def portrait(file: File, photo: "shapelift.Photo") -> dict[str, Any]:
    """`Portrait` in state.js."""
    shown, faces = picture(shapelift.as_photo(photo.pixels, _SHOWN_SIDE).pixels), face.find_landmarks(photo)
    return {
        "key": store.add(Portrait(file, shown, faces)),
        "name": file.name,
        "size": photo.full_size,
        "faces": [found.box.ravel().tolist() for found in faces],
        "face": 1,
        "pins": {},
    }


def _read(file: File) -> "shapelift.Photo":
    with file.on_disk() as path, shapelift.about(path):
        return face.as_photo(path)


def _with_face(file: File) -> dict[str, Any]:
    found = portrait(file, _read(file))
    if not found["faces"]:
        store.discard(found["key"])
        raise ShapeliftError("no face was found. Crop the photo closer to the face.", file.name)
    return found


@cache
def _sphere(model: "face.FaceModel") -> "tuple[np.ndarray, float]":
    """Round the model's mean, so that the view holds still while a head changes."""
    import numpy as np

    camera = face.make_head(model, texture_size=None).portrait_camera()
    return np.array(camera.pivot), camera.size[0] / camera.scale / _HEAD_FILL


def head_surface(head: "face.Head", whole: bool = True, turned: bool = False) -> dict[str, Any]:
    """For the viewer: from the front, or `turned` as in its view. Unless `whole`, the vertices alone."""
    content, (center, radius) = head.surface(), _sphere(head.model)
    vertices = (content.vertices - center) / radius
    if turned:
        vertices = vertices @ head.views[0].camera.rotation.T
    return (surface(content, center, radius) if whole else {}) | {"vertices": vertices}


@routes.post("/vocabulary")
def vocabulary() -> dict[str, Any]:
    return {
        "groups": face.CONTROL_GROUPS,
        "attributes": {name: _ATTRIBUTE_RANGES.get(name, (-1, 1)) for name in face.load_model().attributes},
        "videos": shapelift.VIDEO_FORMATS,
    }


class Opening(BaseModel):
    keys: list[str]


@routes.post("/open")
def open_files(request: Opening) -> str:
    files = [store.get(key, File) for key in request.keys]

    def work(_: jobs.Job) -> dict[str, Any]:
        outcomes = [shapelift.attempt(_with_face, file) for file in shapelift.track(files, "Finding faces")]
        for key in request.keys:
            store.discard(key)
        photos, refusals = jobs.sorted_out(outcomes)
        return {"photos": photos, "refusals": refusals}

    return jobs.start(work)


@routes.post("/example")
def example() -> str:
    from shapelift.demo.examples import astronaut

    return jobs.start(lambda _: _with_face(File("Eileen Collins.png", shapelift.encode_image(astronaut()))))


@routes.get("/{key}/picture")
def portrait_picture(key: str) -> Response:
    return Response(store.get(key, Portrait).picture, media_type="image/jpeg")


class Chosen(BaseModel):
    key: str
    face: int = Field(ge=1)
    pins: Pins = {}


class Fitting(BaseModel):
    photos: list[Chosen]


@dataclass(frozen=True)
class _Fit:
    head: "face.Head"
    files: list[File]
    reduced: "dict[int, np.ndarray]" = field(default_factory=dict)
    """The photos that have been shown with a changed face, which each move of a slider needs again."""

    def shown_photo(self, view: int) -> "np.ndarray":
        if view not in self.reduced:
            self.reduced[view] = shapelift.as_photo(_read(self.files[view]).pixels, _SHOWN_SIDE).pixels
        return self.reduced[view]


@routes.post("/fit")
def fit(request: Fitting) -> str:
    portraits = [store.get(each.key, Portrait) for each in request.photos]
    files = [each.file for each in portraits]
    landmarks = [each.faces[chosen.face - 1] for each, chosen in zip(portraits, request.photos, strict=True)]

    def work(job: jobs.Job) -> dict[str, Any]:
        def show(head: "face.Head") -> None:
            job.interim = head_surface(head)

        with ExitStack() as stack:
            head = face.fit(
                [stack.enter_context(file.on_disk()) for file in files],
                landmarks=landmarks,
                pins=[each.pins for each in request.photos],
                on_step=show,
            )
        views = [
            {
                "points": head.named_points(index),
                "controls": dict(view.controls),
                "pins": chosen.pins,
                "light": {"azimuth": view.light.azimuth, "elevation": view.light.elevation},
            }
            for index, (view, chosen) in enumerate(zip(head.views, request.photos, strict=True))
        ]
        return {"key": store.add(_Fit(head, files)), "views": views, "notes": shown_notes(head.notes)}

    return jobs.start(work)


class Edit(BaseModel):
    """A fit with the sliders that have been moved. The screen and every download are made from this."""

    key: str
    view: int = Field(ge=0)
    controls: dict[str, float]
    shape: dict[str, float]
    """The "caricature", and components by their number."""
    attributes: dict[str, float]
    scene: dict[str, float] = {}

    @property
    def fit(self) -> _Fit:
        return store.get(self.key, _Fit)

    def head(self) -> "face.Head":
        head = self.fit.head
        if self.shape:
            changes = [self.shape.get(str(component), 0.0) for component in range(len(head.shape))]
            head = face.with_identity(face.caricature(head, self.shape.get("caricature", 1.0)), changes)
        for name, amount in self.attributes.items():
            head = face.with_attribute(head, name, amount)
        if self.controls or self.view:
            head = head.with_expression({**head.views[self.view].controls, **self.controls})
        return head

    def drawn_onto(self, photo: "np.ndarray | shapelift.Photo") -> "np.ndarray":
        fitted, scene = self.fit.head, self.scene
        moved: dict[str, Any] = {name: scene[name] for name in ("azimuth", "elevation") if name in scene}
        light = replace(fitted.views[self.view].light, **moved) if moved else None
        yaw, pitch = scene.get("yaw", 0), scene.get("pitch", 0)
        return face.render_onto(fitted, photo, self.head(), light=light, yaw=yaw, pitch=pitch, view=self.view)


class Posing(Edit):
    whole: bool


@routes.post("/surface")
def posed(request: Posing) -> Response:
    return packed(head_surface(request.head(), request.whole))


@routes.post("/onto")
def onto(request: Edit) -> Response:
    return packed(picture(request.drawn_onto(request.fit.shown_photo(request.view))))


class Export(Edit):
    name: str


@routes.post("/export")
def export(request: Export) -> str:
    return jobs.start(lambda _: exported(request.name, request.head().save))


@routes.post("/export-picture")
def export_picture(request: Export) -> str:
    def write(path: Path) -> None:
        shapelift.write_image(path, request.drawn_onto(_read(request.fit.files[request.view])))

    return jobs.start(lambda _: exported(request.name, write))
