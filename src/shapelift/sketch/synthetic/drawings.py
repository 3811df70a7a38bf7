"""A sketch as someone might draw it, and photograph it."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import polyline_of
from shapelift.sketch.geometry.primitives import Point, Primitive
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.synthetic.dimensions import annotation_cover
from shapelift.sketch.synthetic.paper import PAPERS, photographed
from shapelift.sketch.synthetic.pen import Hand, dashed, hand_strokes


@dataclass(frozen=True, eq=False)
class SimulatedDrawing:
    pixels: np.ndarray
    """(H, W, 3) uint8."""
    truth: Sketch
    """What the hand meant to draw, in pixels of the sheet, from its bottom left and with y up."""


def simulate_drawing(
    sketch: Sketch,
    seed: int = 0,
    *,
    size: int = 1000,
    paper: str = "shaded",
    annotated: bool = False,
    angled: bool = False,
    sloppiness: float = 1.0,
) -> SimulatedDrawing:
    """A photo of a hand drawing of `sketch`, `size` pixels on its longer side.

    `paper` is "plain", "shaded", "ruled", "squared" or "dark". `annotated` adds written sizes and arrows,
    and `angled` shows the sheet on a table. A `sloppiness` of 0 draws exactly. Construction lines are dashed.
    """
    if paper not in PAPERS:
        raise ShapeliftError(f"there is no '{paper}' paper. Use one of: {', '.join(PAPERS)}.")
    rng = np.random.default_rng(seed)
    truth, shape = laid_out(sketch, size, rng.uniform(0.5, 0.56) if annotated else rng.uniform(0.65, 0.85))
    primitives = upside_down(truth, shape[0])
    hand, extent = Hand.random(rng, sloppiness), truth.size
    width = max(1.2, size * rng.uniform(0.002, 0.0045))
    part, guides = ([each for each in primitives if each.construction == wanted] for wanted in (False, True))
    strokes = hand_strokes([polyline_of(each, 1) for each in part + guides], hand, extent, rng)
    polylines = []
    for stroke in strokes:
        for run in np.split(
            np.arange(len(stroke.points)), np.flatnonzero(np.diff(stroke.sources < len(part))) + 1
        ):
            solid = stroke.sources[run[0]] < len(part)
            polylines += (
                [stroke.points[run]] if solid else dashed(stroke.points[run], round(0.04 * extent) + 2)
            )
    cover = inked(polylines, shape, width)
    if annotated:
        cover = np.maximum(cover, annotation_cover(part, hand, shape, width, rng))
    return SimulatedDrawing(photographed(cover, paper, angled, rng), truth)


def laid_out(sketch: Sketch, size: int, share: float) -> tuple[Sketch, tuple[int, int]]:
    """The curves of `sketch` in the middle of a sheet, taking `share` of it; and its height and width."""
    curves = Sketch(
        tuple(each for each in as_lines_and_arcs(sketch).primitives if not isinstance(each, Point)),
        units="px",
    )
    if all(each.construction or not each.length for each in curves.primitives):
        raise ShapeliftError("the sketch has nothing to draw. Give it lines, arcs or circles.")
    left, bottom, right, top = curves.bounds
    scale = share * size / curves.size
    width, height = (
        round(max(0.75 * size, size - scale * (curves.size - span))) for span in (right - left, top - bottom)
    )
    shift = (width - scale * (left + right)) / 2, (height - scale * (bottom + top)) / 2
    return curves.scaled(scale, shift), (height, width)


def upside_down(sketch: Sketch, height: int) -> list[Primitive]:
    """The primitives in the coordinates of an array of pixels."""
    return [
        each.mapped(lambda at: (at[0] - 0.5, height - at[1] - 0.5), mirrors=True)
        for each in sketch.primitives
    ]
