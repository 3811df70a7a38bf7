"""What the DXF and SVG readers share: transformed shapes, and arcs recovered from runs of short segments."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from shapelift.sketch.document.outlines import Edge, Outline, by_layer, cut_curves, find_outlines, largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.formats.collecting import CURVE_TOLERANCE_MM, Collector
from shapelift.sketch.geometry.biarcs import Piece, ellipse, piece_through
from shapelift.sketch.geometry.primitives import Line

_ROUND = 1e-6
"""An ellipse whose axes agree within this share is a circle."""
_FEWEST_SEGMENTS = 4
_SHARPEST_CORNER = math.radians(15.5)
"""A polygon of fewer than 24 sides is meant as one."""
_LEAST_SWEEP = math.radians(10)
_UNEVEN = 2.5
"""The most by which a segment of an arc is longer than its neighbour."""
_DEEPEST_SAG = 2e-3
"""The most by which a segment lies inside its arc, as a share of the drawing's size."""


def conic_pieces(
    out: Collector, center: complex, u: complex, v: complex, first: float, last: float
) -> list[Piece]:
    """The curve center + u cos t + v sin t, for t from `first` to `last`, which may be the lower."""
    if last < first:
        v, first, last = -v, -first, -last
    last = min(last, first + math.tau)
    curve, sense = ellipse(center, u, v), _sense(u, v)
    if not sense:
        return out.approximation("ellipse", curve, [first, last])
    parts = 2 if last - first > 1.5 * math.pi else 1
    points = curve(np.linspace(first, last, parts + 1)).tolist()
    return [Piece(start, end, sense * (last - first) / parts) for start, end in pairwise(points)]


def add_conic(out: Collector, center: complex, u: complex, v: complex, first: float, last: float) -> None:
    """Add that curve, for `first` below `last`. A circle or arc keeps its exact centre."""
    if not (sense := _sense(u, v)):
        add_pieces(out, conic_pieces(out, center, u, v, first, last))
    elif last - first > math.tau - 1e-9:
        out.circle(center, abs(u))
    else:
        start, end = (center + u * cmath.rect(1, sense * at) for at in (first, last))
        out.arc(center, start, end, sense < 0)


def add_pieces(out: Collector, pieces: Sequence[Piece]) -> None:
    """Add a path. Neighbours on one circle become one arc, or the circle."""
    merged: list[Piece] = []
    for piece in pieces:
        if abs(piece.end - piece.start) <= 1e-12 * abs(piece.start):
            continue
        if merged and _continues(merged[-1], piece):
            before = merged.pop()
            if abs(before.turn + piece.turn) > math.tau - 1e-3:
                longer = max(before, piece, key=lambda each: abs(math.sin(each.turn / 2)))
                out.circle(longer.center, abs(longer.start - longer.center))
                continue
            piece = piece_through(before.start, before.end, piece.end)
        merged.append(piece)
    for piece in merged:
        out.piece(piece)


def finish_drawing(out: Collector) -> Sketch:
    """The sketch, with each run of short segments that plainly is an arc replaced by it."""
    sketch = out.geometry()
    tolerance = min(CURVE_TOLERANCE_MM / millimetres(out.units), 2e-4 * sketch.size)
    arcs: dict[str, list[Piece]] = {}
    for lines in by_layer([each for each in cut_curves(sketch) if isinstance(each, Line)]).values():
        for outline in find_outlines(lines, largest_gap(sketch)) if len(lines) >= _FEWEST_SEGMENTS else ():
            for edges, fit in _runs(outline, tolerance, _DEEPEST_SAG * sketch.size):
                arcs |= {edge.curve.id: [] for edge in edges} | {edges[0].curve.id: fit.pieces}
                out.count_approximation("run(s) of short segments", fit.error + fit.sag)
    if arcs:
        for primitive in out.restart():
            out.layer, out.construction = primitive.layer, primitive.construction
            if primitive.id in arcs:
                add_pieces(out, arcs[primitive.id])
            else:
                out.primitives.append(replace(primitive, id=out.next_id(primitive.type)))
    return out.finish()


def _sense(u: complex, v: complex) -> int:
    """1 or -1 if these axes give a counter-clockwise or a clockwise circle, else 0."""
    return next((sense for sense in (1, -1) if abs(v - 1j * sense * u) < _ROUND * abs(u)), 0)


def _continues(before: Piece, piece: Piece) -> bool:
    if before.is_straight or piece.is_straight or before.turn * piece.turn < 0:
        return False
    margin = 1e-4 * min(abs(piece.end - piece.start), abs(before.end - before.start))
    return abs(before.end - piece.start) < margin and abs(before.center - piece.center) < 10 * margin


@dataclass(frozen=True)
class _Fit:
    pieces: list[Piece]
    error: float
    """Of the corners."""
    sag: float


def _fit(points: np.ndarray) -> _Fit:
    """The arc through the ends and the middle, or the two parts of the circle."""
    count = len(points) - 1
    first, middle, last = points[[0, count // 2, count]].tolist()
    pieces = [piece_through(first, middle, last)]
    if abs(last - first) < 0.1 * abs(points[1] - first):
        half = piece_through(first, complex(points[count // 4]), middle)
        pieces = [half, Piece(middle, first, math.copysign(math.tau, half.turn) - half.turn)]
    if pieces[0].is_straight:
        return _Fit(pieces, float(pieces[0].distances(points).max()), 0.0)
    center = pieces[0].center
    radius = abs(first - center)
    error = np.min([piece.distances(points) for piece in pieces], axis=0).max()
    return _Fit(pieces, float(error), float(abs(np.diff(points)).max() ** 2 / (8 * radius)))


def _runs(outline: Outline, tolerance: float, deepest_sag: float) -> list[tuple[list[Edge], _Fit]]:
    edges = outline.edges
    if len(edges) < _FEWEST_SEGMENTS:
        return []
    steps = np.array([complex(*edge.end) - complex(*edge.start) for edge in edges])
    changes = np.log(steps / np.roll(steps, 1))  # of length and of direction, into each segment
    breaks = (abs(changes.imag) > _SHARPEST_CORNER) | (abs(changes.real) > math.log(_UNEVEN))
    if outline.closed:
        # Start where no arc passes through: at a corner, or else where the pace changes most.
        shift = int((breaks + abs(changes.real) + abs(changes.imag - np.roll(changes.imag, -1))).argmax())
        edges, breaks = edges[shift:] + edges[:shift], np.roll(breaks, -shift)
    points = np.array([complex(*edge.start) for edge in edges] + [complex(*edges[-1].end)])
    stops = np.append(np.flatnonzero(breaks), len(edges))
    runs, first = [], 0
    while first + _FEWEST_SEGMENTS <= len(edges):
        stop = int(stops[stops.searchsorted(first, side="right")])
        skipped, count, fit = _longest_arc(points[first : stop + 1], tolerance)
        if fit and fit.sag <= deepest_sag and abs(fit.pieces[0].turn) >= _LEAST_SWEEP:
            runs.append((edges[first + skipped : first + count], fit))
            first += count
        else:
            first += max(count // 2, 1)
    return runs


def _longest_arc(points: np.ndarray, tolerance: float) -> tuple[int, int, _Fit | None]:
    """The first and last corner, and the fit, of the arc that starts at or just after `points[0]`."""
    good, bad = _FEWEST_SEGMENTS - 1, len(points)
    while bad - good > 1:
        trial = _FEWEST_SEGMENTS if good < _FEWEST_SEGMENTS else min(2 * good, (good + bad) // 2)
        good, bad = (trial, bad) if _fit(points[: trial + 1]).error <= tolerance else (good, trial)
    if good < _FEWEST_SEGMENTS:
        return 0, 0, None
    # A tangent neighbour stays within the tolerance for a little while; a much better fit gives it away.
    fit, first, last = _fit(points[: good + 1]), 0, good
    for low, high in ((0, good - 1), (1, good), (0, good - 2), (1, good - 1)):
        if high - low >= _FEWEST_SEGMENTS and fit.error > 1e-3 * tolerance:
            shorter = _fit(points[low : high + 1])
            if shorter.error < fit.error / 8:
                fit, first, last = shorter, low, high
    return first, last, fit
