"""The face workspace. Photos are held in memory only."""

import base64
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from shapelift import face
from shapelift.app import jobs
from shapelift.app.store import Store
from shapelift.app.transfer import download, floats, integers, uploads

if TYPE_CHECKING:
    import numpy as np

    from shapelift.core.images import Photo

_SHOWN_SIDE = 1600  # pixels of a photo on the page

routes = APIRouter(prefix="/api/face")
_heads: "Store[face.Head]" = Store("head", 4)


def _address(pixels: "np.ndarray") -> str:
    from shapelift.core.images import encode_image

    return "data:image/jpeg;base64," + base64.b64encode(encode_image(pixels, "jpg")).decode()


def _vertices(head: "face.Head") -> dict[str, str]:
    """Framed as the model's mean is, so that the view holds still while the head changes."""
    camera = face.make_head(head.model, texture_size=None).portrait_camera()
    return floats((head.posed().vertices - camera.pivot) * 1.9 * camera.scale / camera.size[0])


def _scene(head: "face.Head") -> dict[str, Any]:
    return {
        "vertices": _vertices(head),
        "faces": integers(head.neutral.faces),
        "colors": floats(head.vertex_colors),
    }


class Fitting(BaseModel):
    files: list[str]
    """None at all for the example."""
    pins: list[dict[str, tuple[float, float]]] | None = None


def _photos(files: list[str]) -> "list[Photo]":
    from shapelift.demo.examples import astronaut

    photos = []
    for key in files:
        with uploads[key].on_disk() as path:
            photos.append(face.as_photo(path))
    return photos or [face.as_photo(astronaut())]


@routes.post("/fit")
def fit(request: Fitting) -> dict[str, str]:
    from PIL import Image

    from shapelift.core.images import decode_image

    def work(job: jobs.Job) -> dict[str, Any]:
        def show(head: "face.Head") -> None:
            job.interim = _scene(head)

        photos, names = _photos(request.files), [uploads[key].name for key in request.files]
        head = face.fit(photos, pins=request.pins, on_step=show, names=names or None)
        model = head.model
        assert head.texture is not None and model.uv is not None and model.uv_faces is not None
        views = [
            {
                "picture": _address(decode_image(Image.fromarray(photo.pixels), _SHOWN_SIDE).pixels),
                "size": photo.full_size,
                "points": head.named_points(view),
            }
            for view, photo in enumerate(photos)
        ]
        return _scene(head) | {
            "key": _heads.add(head),
            "uv": floats(model.uv[model.uv_faces]),
            "texture": _address(head.texture),
            "controls": {name: float(head.views[0].controls.get(name, 0)) for name in model.controls},
            "views": views,
            "notes": head.notes,
        }

    return jobs.start(work)


class Sliders(BaseModel):
    key: str
    controls: dict[str, float]
    identity: list[float]
    caricature: float

    def head(self) -> "face.Head":
        head = face.with_identity(face.caricature(_heads[self.key], self.caricature), self.identity)
        return head.with_expression(self.controls)


@routes.post("/pose")
def pose(request: Sliders) -> dict[str, str]:
    return _vertices(request.head())


class Saving(Sliders):
    format: str


@routes.post("/download")
def save(request: Saving) -> Response:
    return download(f"head.{request.format}", request.head().save)
