"""The landmarker for callers with a photo in hand."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from shapelift.face.landmarks.detection import find_faces
from shapelift.face.landmarks.inputs import PhotoLike, as_photo
from shapelift.face.model.landmarks import Landmarks

_PREVIEW_SIDE = 1600
_USUAL, _OTHER = (40, 255, 90), (70, 170, 255)


def find_landmarks(photo: PhotoLike, at_least: int = 1) -> list[Landmarks]:
    """The "dense" points of each face in the upright photo's pixels, largest face first; [] if it has none.

    The first 68 points are the usual 68, and the next two the right and the left pupil. The search goes
    from large faces to small ones, and passes over much smaller ones once it has found `at_least`.
    """
    opened = as_photo(photo)
    return [face.scaled(opened.scale) for face in find_faces(opened.pixels, at_least)]


def draw_landmarks(photo: PhotoLike, faces: Sequence[Landmarks]) -> np.ndarray:
    """(H, W, 3) uint8: the photo with a circle of one standard deviation round each point."""
    opened = as_photo(photo)
    zoom = _PREVIEW_SIDE / max(opened.full_size)
    width, height = (max(1, round(side * zoom)) for side in opened.full_size)
    image = Image.fromarray(opened.pixels).resize((width, height))
    pen = ImageDraw.Draw(image)
    for face in (each.scaled(zoom) for each in faces):
        radii = np.full(len(face.points), 2) if face.sigma is None else np.maximum(face.sigma, 1.5)
        for index in np.flatnonzero(face.known):
            pen.circle(
                face.points[index].tolist(), radii[index], outline=_USUAL if index < 68 else _OTHER, width=2
            )
    return np.array(image)
