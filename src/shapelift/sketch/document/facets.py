"""Arc recognition: the arcs and circles that a program has written as facets or as Bézier curves."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from shapelift.sketch.document.approximation import CURVE_TOLERANCE_MM
from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.outlines import Edge, Outline, by_style, cut_curves, find_outlines, largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import tally
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.biarcs import Piece, piece_through
from shapelift.sketch.geometry.curves import spline_of, style_of
from shapelift.sketch.geometry.primitives import Line, Primitive, Spline
from shapelift.sketch.geometry.recognition import ROUNDING_MM, Loop, recognized

_FEWEST_SEGMENTS = 4
_SHARPEST_CORNER = math.radians(15.5)
"""A polygon of fewer than 24 sides is meant as one."""
_LEAST_SWEEP = math.radians(10)
_UNEVEN = 2.5
"""The most by which a segment of an arc is longer than its neighbour."""
_DEEPEST_SAG = 2e-3
"""The most by which a segment lies inside its arc, as a share of the drawing's size."""


def with_facets_as_arcs(sketch: Sketch) -> Sketch:
    """With each run of short lines that plainly is an arc replaced by it, and a note.

    A spline is split into the lines and arcs that it plainly holds. What a driving constraint names stays.
    """
    scale, held = (
        millimetres(sketch.units),
        {owner(r) for c in sketch.constraints if c.driving for r in c.refs},
    )
    free = [each for each in cut_curves(sketch) if each.id not in held]
    tolerance = min(CURVE_TOLERANCE_MM / scale, 2e-4 * sketch.size)
    found: dict[str, list[Piece | Beziers]] = {}
    counts, worst = Counter[str](), 0.0
    for lines in by_style(each for each in free if isinstance(each, Line)):
        for outline in find_outlines(lines, largest_gap(sketch)) if len(lines) >= _FEWEST_SEGMENTS else ():
            for edges, fit in _runs(outline, tolerance, _DEEPEST_SAG * sketch.size):
                found |= {edge.curve.id: [] for edge in edges} | {edges[0].curve.id: [fit.piece]}
                counts["run(s) of short lines"] += 1
                worst = max(worst, fit.error + fit.sag)
    for spline in (each for each in free if isinstance(each, Spline)):
        parts = recognized(spline.beziers, ROUNDING_MM / scale, math.inf)
        # Short spans of any smooth curve are nearly arcs, so many in a row prove nothing.
        if any(isinstance(part, Piece) for part in parts) and len(parts) <= 9 + 2 * len(
            spline.beziers.corners()
        ):
            found[spline.id] = parts
            counts["spline"] += 1
    if not found:
        return sketch
    numbers = {letter: count(1) for letter in "lacs"}
    primitives: list[Primitive] = []
    for old in sketch.primitives:
        primitives += [old] * (old.id not in found)
        for part in found.get(old.id, ()):
            new = (
                part.primitive("", *style_of(old))
                if isinstance(part, Piece)
                else spline_of("", part, *style_of(old))
            )
            ids = (f"{new.type[0]}{number}" for number in numbers[new.type[0]])
            primitives.append(replace(new, id=next(id for id in ids if id not in sketch)))
    within = f", which moves facets by up to {worst * 1.05:.2g} {sketch.units or 'units'}" * bool(worst)
    note = f"Took {tally(counts)} for arcs, circles or lines{within}. `arcs=False` keeps them as drawn."
    return replace(sketch.without(*found), primitives=tuple(primitives)).noting([note])


@dataclass(frozen=True)
class _Fit:
    pieces: list[Piece]
    error: float
    """Of the corners."""
    sag: float

    @property
    def piece(self) -> Piece:
        first = self.pieces[0]
        if len(self.pieces) == 1:
            return first
        return Loop(first.start, first.start, math.tau, first.center, abs(first.start - first.center))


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
