"""From the strokes of a mouse or a stylus to lines, arcs and circles."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.sketch import MAX_COORDINATE, Sketch
from shapelift.sketch.geometry.polylines import as_complex, box_of, extent_of, length_of, resampled
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.tracing.fit.vectorization import tidied
from shapelift.sketch.tracing.ink.threshold import ink_of
from shapelift.sketch.tracing.strokes.extraction import strokes_of

_CANVAS, _CANVAS_PEN = 500, 4.0  # pixels


def trace_strokes(polylines: Iterable[ArrayLike]) -> Sketch:
    """The lines, arcs and circles of freehand (N, 2) polylines, in their units, joined where they meet."""
    strokes = [np.asarray(each, float) for each in polylines]
    if any(
        each.ndim != 2 or each.shape[1] != 2 or not (abs(each) < MAX_COORDINATE).all() for each in strokes
    ):
        raise ShapeliftError("a stroke is not a list of finite (x, y) points. Check its shape and numbers.")
    drawn = [points for points in map(as_complex, strokes) if length_of(points) > 0]
    if not drawn:
        raise ShapeliftError("there is no stroke with any length. Draw one.")
    scale, margin = _CANVAS / extent_of(drawn), 5 * _CANVAS_PEN
    origin = box_of(drawn)[0] - margin * (1 + 1j) / scale
    side = round(_CANVAS + 2 * margin)
    cover = inked([resampled((points - origin) * scale, 1) for points in drawn], (side, side), _CANVAS_PEN)
    sketch = tidied(strokes_of(ink_of(cover)), level=False).sketch
    sketch = replace(
        sketch, constraints=tuple(each for each in sketch.constraints if each.type == "coincident")
    )
    return replace(sketch.scaled(1 / scale, (origin.real, origin.imag)), units="mm")
