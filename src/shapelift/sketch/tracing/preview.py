"""A traced sketch over its picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.previews import preview_image
from shapelift.sketch.geometry.polylines import box_of, xy

_ANNOTATION_GREY = (150, 150, 150)
_COLORS = {
    "view": (225, 130, 0),
    "applied": (0, 140, 60),
    "unapplied": (210, 30, 30),
    "note": _ANNOTATION_GREY,
}
_ROOM = 0.24  # of the part, on each side, for its dimensions


@dataclass(frozen=True, eq=False)
class Mark:
    """A captioned box."""

    corners: np.ndarray
    """Complex pixels of the straightened picture."""
    kind: str
    """view, applied, unapplied or note."""
    caption: str = ""


def tracing_preview(
    sketch: Sketch,
    picture: np.ndarray,
    scale: complex,
    shift: complex,
    annotations: Sequence[np.ndarray],
    marks: Sequence[Mark],
    size: int,
) -> np.ndarray:
    apart = [scale * points.conj() + shift for points in annotations]
    boxes = [scale * each.corners.conj() + shift for each in marks]
    part = np.reshape(sketch.bounds, (2, 2)) @ [1, 1j] + _ROOM * sketch.size * np.array([-1 - 1j, 1 + 1j])
    low, high = box_of([part, *apart, *boxes])
    low, high = low - 0.02 * (high - low), high + 0.02 * (high - low)
    pixel = max((high - low).real, (high - low).imag) / size
    shape = round((high - low).real / pixel), round((high - low).imag / pixel)

    # Both pictures have y down, so the map between them is a similarity.
    top_left = complex(low.real, high.imag)
    step, origin = (pixel / scale).conjugate(), ((top_left - shift) / scale).conjugate()
    matrix = step.real, -step.imag, origin.real + 0.5, step.imag, step.real, origin.imag + 0.5
    faded = Image.fromarray(picture // 3 + np.uint8(170))
    background = faded.transform(
        shape, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC, fillcolor="white"
    )
    pen, font = ImageDraw.Draw(background), ImageFont.load_default(max(10, size // 65))
    for points in apart:
        pen.line(
            xy((points - top_left).conj() / pixel).ravel().tolist(), _ANNOTATION_GREY, max(2, size // 330)
        )
    for mark, corners in zip(marks, boxes, strict=True):
        places = xy((corners - top_left).conj() / pixel)
        pen.polygon(places.ravel().tolist(), outline=_COLORS[mark.kind], width=1 + (mark.kind != "note"))
        pen.text(places.min(0).tolist(), mark.caption, _COLORS[mark.kind], font, "ld")
    frame = low.real, low.imag, high.real, high.imag
    return preview_image(sketch, size=size, background=np.asarray(background), frame=frame)
