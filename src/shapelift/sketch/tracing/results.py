"""What tracing returns."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.previews import preview_image
from shapelift.sketch.geometry.polylines import box_of, xy

_ANNOTATION_GREY = (150, 150, 150)
_ROOM = 0.24  # of the part, on each side, for its dimensions


@dataclass(frozen=True, eq=False)
class Tracing:
    """A traced sketch, and the picture that it lies on.

    Pixel (x, y) of the picture is the point `scale * (x - yj) + shift` of the sketch, as a complex number.
    """

    sketch: Sketch
    picture: np.ndarray
    """(H, W, 3) uint8: the sheet, seen head on."""
    annotations: list[np.ndarray]
    """The strokes that were set apart, as complex pixels of the picture."""
    scale: complex
    shift: complex

    @property
    def notes(self) -> list[str]:
        return list(self.sketch.notes)

    def preview(self, sketch: Sketch | None = None, size: int = 1000) -> np.ndarray:
        """(H, W, 3) uint8: the sketch, or an edit of it, over the faded picture, with its dimensions named.

        What was set apart is grey.
        """
        sketch = sketch or self.sketch
        apart = [self.scale * points.conj() + self.shift for points in self.annotations]
        part = np.reshape(sketch.bounds, (2, 2)) @ [1, 1j] + _ROOM * sketch.size * np.array([-1 - 1j, 1 + 1j])
        low, high = box_of([part, *apart])
        low, high = low - 0.02 * (high - low), high + 0.02 * (high - low)
        pixel = max((high - low).real, (high - low).imag) / size
        shape = round((high - low).real / pixel), round((high - low).imag / pixel)

        # Both pictures have y down, so the map between them is a similarity.
        top_left = complex(low.real, high.imag)
        step, origin = (pixel / self.scale).conjugate(), ((top_left - self.shift) / self.scale).conjugate()
        matrix = step.real, -step.imag, origin.real + 0.5, step.imag, step.real, origin.imag + 0.5
        light = self.picture if np.median(self.picture[::9, ::9]) > 90 else 255 - self.picture
        faded = Image.fromarray(light // 3 + np.uint8(170))
        background = faded.transform(
            shape, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC, fillcolor="white"
        )
        pen = ImageDraw.Draw(background)
        for points in apart:
            pen.line(
                xy((points - top_left).conj() / pixel).ravel().tolist(), _ANNOTATION_GREY, max(2, size // 250)
            )
        frame = low.real, low.imag, high.real, high.imag
        return preview_image(sketch, size=size, background=np.asarray(background), frame=frame)
