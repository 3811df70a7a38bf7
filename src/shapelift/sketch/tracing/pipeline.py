"""From a picture of a drawing, or from freehand strokes, to a constrained sketch."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.images import Photo, decode_image, read_image, to_uint8
from shapelift.core.progress import report, reporting
from shapelift.sketch.autoconstrain.pipeline import constrain
from shapelift.sketch.document.sketch import MAX_COORDINATE, Sketch
from shapelift.sketch.document.wording import counted
from shapelift.sketch.geometry.polylines import as_complex, box_of, extent_of, length_of, resampled
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.tracing.fit.vectorization import Tidied, tidied
from shapelift.sketch.tracing.page.ink import Ink, find_ink, ink_of
from shapelift.sketch.tracing.page.views import View, view_of
from shapelift.sketch.tracing.results import Tracing
from shapelift.sketch.tracing.strokes.extraction import Reading, check_drawing, read_strokes

METHODS = ("strokes", "network", "combined")
LARGEST_PHOTO_SIDE = 4080
"""Larger pictures are reduced as they are read."""
_ZOOM_BELOW = 0.6  # of the view: a smaller drawing is looked at again, if the photo has more to show
_ROUGHNESS = 0.0005, 0.006  # of the size: how far constraining may move a plotted and a freehand drawing
_CANVAS, _CANVAS_PEN = 500, 4.0  # pixels, for freehand strokes

Picture = StrPath | np.ndarray | Photo


def trace(
    picture: Picture, width: float | None = None, *, method: str = "strokes", device: str = "auto"
) -> Sketch:
    """The fully constrained sketch in a picture of a drawing: a file, or (H, W[, 3 or 4]) pixels.

    With `width`, the part is that many millimetres wide, and its bottom left is the origin. Without, units
    are pixels from the picture's bottom left, with y up. `trace_drawing` also gives a preview.
    """
    return trace_drawing(picture, width, method=method, device=device).sketch


def trace_drawing(
    picture: Picture,
    width: float | None = None,
    *,
    method: str = "strokes",
    model: StrPath | None = None,
    device: str = "auto",
) -> Tracing:
    """`trace`, with what was seen on the way.

    `method` is "strokes" (fit the ink), "network" (decode a 128 px picture) or "combined" (the network's
    proposals sway the fit). `model` is the folder of a `sketch train image` run.
    """
    if method not in METHODS:
        raise ShapeliftError(f"there is no method '{method}'. Use one of: {', '.join(METHODS)}.")
    if width is not None and not 0 < width < MAX_COORDINATE / 1e4:
        raise ShapeliftError(f"a width of {width:g} is out of range. Give the part's width in millimetres.")
    if isinstance(picture, str | os.PathLike):
        with about(picture):
            photo = read_image(picture, LARGEST_PHOTO_SIDE)
            return trace_drawing(photo, width, method=method, model=model, device=device)
    photo = picture if isinstance(picture, Photo) else _photo_of(picture)
    report("Tracing", 0, 3)
    view, pixels, ink = _look_at(photo)
    report("Tracing", 1, 3)
    reading = read_strokes(ink)
    check_drawing(reading, ink)
    result = _interpreted(_upright(reading), method, width is not None, model, device)
    report("Tracing", 2, 3)
    scale, shift = _to_pixels(view, reading, photo) if width is None else _to_width(result.sketch, width)
    placed = replace(
        result.sketch.scaled(scale, (shift.real, shift.imag)), units="px" if width is None else "mm"
    )
    tolerance = 0.012 if method == "network" else float(np.interp(result.looseness, (0, 1), _ROUGHNESS))
    sketch = constrain(placed, rough=True, tolerance=tolerance)
    if width is not None:  # constraining has moved things a little
        more, _ = _to_width(sketch, width)
        sketch = sketch.scaled(more)
        scale, shift = scale * more, shift * more
    report("Tracing", 3, 3)
    sketch = replace(sketch, notes=_notes(view, ink, reading, result, width))
    return Tracing(sketch, pixels, reading.annotations, scale * np.exp(-1j * result.tilt), shift)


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
    sketch = tidied(read_strokes(ink_of(cover), annotations=False), level=False).sketch
    return replace(sketch.scaled(1 / scale, (origin.real, origin.imag)), units="mm")


@cache
def prepare_tracing() -> None:
    """Load the weights and the compiled solver now, so that the first `trace` is as quick as the rest."""
    box = np.array([20 + 20j, 80 + 20j, 80 + 60j, 20 + 60j, 20 + 20j])
    with reporting(None):
        trace(255 - inked([resampled(box, 1)], (80, 100), 2), 1)


def _photo_of(pixels: np.ndarray) -> Photo:
    pixels = np.asarray(pixels)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if (
        pixels.shape[2:] not in ((), (3,), (4,))
        or pixels.ndim < 2
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        raise ShapeliftError(
            f"an array of shape {pixels.shape} is no picture. Give (H, W), (H, W, 3) or (H, W, 4)."
        )
    if pixels.dtype != np.uint8:  # floats may run to 1 or to 255, and integers to 255 or to 65535
        pixels = np.nan_to_num(pixels.astype(np.float32))
        pixels = to_uint8(pixels / next((white for white in (1, 255) if pixels.max() <= white + 0.5), 65535))
    return decode_image(Image.fromarray(pixels), LARGEST_PHOTO_SIDE)


def _look_at(photo: Photo) -> tuple[View, np.ndarray, Ink]:
    view = view_of(photo)
    pixels = view.pixels()
    ink = find_ink(pixels, view.on_paper())
    rows, columns = (np.flatnonzero(ink.mask.any(axis)) for axis in (1, 0))
    extent = max(np.ptp(rows), np.ptp(columns))
    if view.reduction > 1.2 and extent < _ZOOM_BELOW * max(pixels.shape):
        margin = (0.15 * extent + 20) * (1 + 1j)
        view = view.zoomed(complex(columns[0], rows[0]) - margin, complex(columns[-1], rows[-1]) + margin)
        pixels = view.pixels()
        ink = find_ink(pixels, view.on_paper())
    return view, pixels, ink


def _upright(reading: Reading) -> Reading:
    """With y up."""
    return replace(reading, strokes=[replace(each, points=each.points.conj()) for each in reading.strokes])


def _interpreted(reading: Reading, method: str, level: bool, model: StrPath | None, device: str) -> Tidied:
    if method == "strokes":
        return tidied(reading, level)
    from shapelift.sketch.tracing.image_model import proposed  # torch is slow to import

    proposals = proposed([each.points for each in reading.strokes if not each.construction], model, device)
    if method == "combined":
        return tidied(reading, level, proposals)
    if not proposals:
        raise ShapeliftError("the network found no lines in it. Use the method 'strokes'.")
    return Tidied(Sketch(tuple(proposals), units="px"), 1.0, 0.0)


def _to_pixels(view: View, reading: Reading, photo: Photo) -> tuple[float, complex]:
    """The scale and shift that leave the part's middle where it is in the file, at its size there."""
    middle = sum(box_of(each.points for each in reading.strokes)) / 2
    seen, right, below = view.to_photo(middle + np.array([0, 1, 1j])) * photo.scale
    scale = math.sqrt(abs(((right - seen).conjugate() * (below - seen)).imag))
    return scale, complex((seen - scale * middle).conjugate()) + 1j * photo.full_size[1]


def _to_width(sketch: Sketch, width: float) -> tuple[float, complex]:
    part = Sketch(tuple(each for each in sketch.primitives if not each.construction))
    left, bottom, right, _ = part.bounds
    if right - left < 1e-3 * part.size:
        raise ShapeliftError("the drawing is one upright line, and has no width. Leave the width out.")
    scale = width / (right - left)
    return scale, -scale * complex(left, bottom)


def _notes(view: View, ink: Ink, reading: Reading, result: Tidied, width: float | None) -> tuple[str, ...]:
    dashed = sum(each.construction for each in reading.strokes)
    notes = [
        "Straightened the sheet." * view.straightened,
        "Left out the paper's printed lines." * bool(ink.ruling),
        f"Turned the drawing by {abs(math.degrees(result.tilt)):.0f} degrees to lie level."
        * (abs(result.tilt) > 0.03),
        "Set writing and dimension lines apart; written sizes are not read." * bool(reading.annotations),
        f"Made construction geometry of {counted(dashed, 'dashed stroke')}." * bool(dashed),
        "Sizes are in pixels: give --width for millimetres." * (width is None),
        "Sizes are estimates from the drawing: --set NAME=VALUE gives the real ones.",
    ]
    return tuple(filter(None, notes))
