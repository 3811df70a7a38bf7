"""Pictures of a head."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.limits import check_limit
from shapelift.core.pictures import contact_sheet
from shapelift.face.head.head import Head
from shapelift.face.landmarks.inputs import PhotoLike, as_photo
from shapelift.face.model.morphable import Region
from shapelift.face.pixels import Window
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light
from shapelift.face.rendering.renderer import render_mesh

_MAX_PIXELS = 64_000_000
_CLAY_LIGHT = Light(ambient=(0.25,) * 3, directed=(0.9,) * 3, azimuth=-20, elevation=25, specular=0.05)


def render(
    head: Head,
    camera: Camera | None = None,
    light: Light | None = None,
    *,
    view: int = 0,
    bare: bool = False,
    background: np.ndarray | tuple[int, int, int] = (255, 255, 255),
) -> np.ndarray:
    """(H, W, 3) uint8: the head with a view's expression, by default from the front in soft light.

    `bare` draws the shape alone. See `Head.portrait_camera`, and `View` for a photo's camera and light.
    """
    camera = camera or head.portrait_camera()
    check_limit(camera.size[0] * camera.size[1], _MAX_PIXELS, "pixels", "Ask for a smaller picture.")
    content = head.posed(view) if bare else head.surface(view)
    light = light or (_CLAY_LIGHT if bare else None)
    supersampling = 2 if max(camera.size) <= 2048 else 1
    return render_mesh(content, camera, light, background=background, supersampling=supersampling)


def draw_fit(head: Head, photos: PhotoLike | Sequence[PhotoLike], size: int = 300) -> np.ndarray:
    """A sheet with a row for each photo: itself, the head laid over it, the bare shape, and new views."""
    pictures = []
    sources: Sequence = photos if isinstance(photos, list | tuple) else [photos]
    for index, (source, view) in enumerate(zip(sources, head.views, strict=True)):
        photo, camera = as_photo(source), view.camera
        face = camera.project(head.neutral.vertices[head.model.in_region(Region.FACE)])
        window = Window.around(face, 50 * camera.scale, 1, camera.size)
        window = window.enlarged(size / max(window.shape))
        crop = window.cut(photo)
        pictures += [
            crop,
            render_mesh(head.surface(index), camera, view.light, background=crop, window=window),
            render_mesh(head.posed(index), camera, _CLAY_LIGHT, background=crop, window=window),
        ]
        for yaw in (-35, 0, 75):
            light = replace(Light(), azimuth=-0.2 * yaw)
            pictures.append(render(head, head.portrait_camera(size, yaw=yaw), light, view=index))
    captions = ["photo", "overlay", "shape", "new view", "front", "new view"] * len(head.views)
    return contact_sheet(pictures, captions, 6)
