"""Splines and conics as lines and arcs that meet tangentially (biarcs; Bolton 1975).

Points in this module are complex numbers, x + iy.
"""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.primitives import Arc, Line, as_xy

Curve = Callable[[np.ndarray], np.ndarray]
"""Gives the point at each parameter."""

_SAMPLES = 33
_DEEPEST_SPLIT = 12
_STRAIGHT = 1e-6
"""A piece that turns by less than this many radians is a line."""
_PLAINLY_ROUND = 3e-4
"""The Bézier curve that drawing programs write for a quarter circle is off by 2.8e-4 of its radius."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A line or an arc, in the direction of travel."""

    start: complex
    end: complex
    turn: float = 0.0
    """The change of direction along it: 0 for a line, positive for a counter-clockwise arc."""

    @property
    def is_straight(self) -> bool:
        return abs(self.turn) < _STRAIGHT

    @property
    def center(self) -> complex:
        return (self.start + self.end) / 2 + 0.5j * (self.end - self.start) / math.tan(self.turn / 2)

    @property
    def is_clockwise(self) -> bool:
        return self.turn <= -_STRAIGHT

    def primitive(self, id: str, *style: Any) -> Line | Arc:
        """A clockwise piece gives an arc with its ends swapped."""
        ends = (as_xy(self.start), as_xy(self.end))[:: -1 if self.is_clockwise else 1]
        if self.is_straight:
            return Line(id, ends[0], ends[1], *style)
        return Arc(id, as_xy(self.center), ends[0], ends[1], *style)

    def distances(self, points: np.ndarray) -> np.ndarray:
        chord = self.end - self.start
        to_ends = np.minimum(abs(points - self.start), abs(points - self.end))
        if not chord:
            return to_ends
        if self.is_straight:
            local = (points - self.start) / chord
            return np.where(abs(local.real - 0.5) <= 0.5, abs(local.imag * chord), to_ends)
        center = self.center
        swept = (
            np.angle((points - center) * (self.start - center).conjugate()) * np.sign(self.turn) % math.tau
        )
        return np.where(
            swept <= abs(self.turn), abs(abs(points - center) - abs(self.start - center)), to_ends
        )


def piece_through(first: complex, middle: complex, last: complex) -> Piece:
    return Piece(first, last, 2 * cmath.phase((last - middle) * (middle - first).conjugate()))


def approximate(curve: Curve, breaks: Sequence[float], tolerance: float) -> tuple[list[Piece], float]:
    """Pieces that follow `curve`, which is smooth between `breaks`, and how far they stray from it.

    The tolerance is tightened for a small curve and eased for a vast one.
    """
    pieces: list[Piece] = []
    worst = 0.0
    for low, high in pairwise(breaks):
        points = curve(np.linspace(low, high, 8 * _SAMPLES + 1))
        if not np.isfinite(points).all():
            raise ShapeliftError("has a curve with numbers that are not finite. Export it again.")
        size = max(np.ptp(points.real), np.ptp(points.imag))
        if size > 1e-12 * abs(points[0]):
            allowed = float(np.clip(tolerance, 1e-5 * size, 1e-3 * size))
            found, error = _plain_fit(points, allowed) or _biarcs(curve, low, high, allowed, 0)
            pieces += found
            worst = max(worst, error)
    return pieces, worst


def biarcs_of(curve: Beziers, tolerance: float) -> list[Piece]:
    """Pieces within `tolerance` of the curve, with a joint at each of its corners."""
    return approximate(curve, [0, *curve.corners().tolist(), len(curve)], tolerance)[0]


def ellipse(center: complex, major: complex, minor: complex) -> Curve:
    """`major` and `minor` lead from the centre to the points at parameters 0 and pi / 2."""
    return lambda angles: center + major * np.cos(angles) + minor * np.sin(angles)


def spline(
    poles: Sequence[complex], weights: Sequence[float], knots: Sequence[float], degree: int
) -> tuple[Curve, list[float]]:
    """A rational B-spline, with the parameters of its ends and possible corners."""
    from scipy.interpolate import BSpline

    weight = np.array(weights if len(weights) else np.ones(len(poles)))
    control = np.array(poles) * weight
    homogeneous = BSpline(np.array(knots), np.column_stack([control.real, control.imag, weight]), degree)

    def curve(parameters: np.ndarray) -> np.ndarray:
        x, y, w = homogeneous(parameters).T
        return (x + 1j * y) / w

    low, high = knots[degree], knots[-degree - 1]
    values, repeats = np.unique(knots, return_counts=True)
    return curve, [low, *values[(repeats >= degree) & (values > low) & (values < high)].tolist(), high]


def _plain_fit(points: np.ndarray, tolerance: float) -> tuple[list[Piece], float] | None:
    """One line, one arc or the two halves of a circle, if that is what the points are."""
    first, quarter, middle, three_quarters, last = points[:: len(points) // 4].tolist()
    if abs(last - first) < tolerance:
        rounded = [piece_through(first, quarter, middle), piece_through(middle, three_quarters, last)]
    else:
        rounded = [piece_through(first, middle, last)]
    for pieces in ([Piece(first, last)], rounded):
        error = _error(pieces, points)
        piece = pieces[0]
        radius = abs(piece.center - first) if 1 < abs(piece.turn) < 6 else 0.0
        if error <= max(tolerance, _PLAINLY_ROUND * radius):
            return pieces, error
    return None


def _biarcs(curve: Curve, low: float, high: float, tolerance: float, depth: int) -> tuple[list[Piece], float]:
    step = 1e-5 * (high - low)
    near_ends = [low + step, low + 2 * step, high - step, high - 2 * step]
    *_, after, after2, before, before2 = points = curve(
        np.append(np.linspace(low, high, _SAMPLES), near_ends)
    )
    start, end = complex(points[0]), complex(points[_SAMPLES - 1])
    chord = end - start
    # Second-order differences, so that the pieces on both sides of a split agree on the direction.
    leaving = cmath.phase((4 * after - after2 - 3 * start) * chord.conjugate())
    arriving = cmath.phase((3 * end - 4 * before + before2) * chord.conjugate())
    lean = (leaving - arriving) / 4
    pieces = [Piece(start, end)]
    if max(abs(leaving), abs(arriving)) < 0.7 * math.pi and chord:
        joint = start + cmath.rect(0.5 / math.cos(lean), lean) * chord
        pieces = [Piece(start, joint, 2 * (lean - leaving)), Piece(joint, end, 2 * (arriving + lean))]
    error = _error(pieces, points)
    # The margin covers the places between the samples.
    if error <= 0.95 * tolerance or depth == _DEEPEST_SPLIT:
        return pieces, error
    middle = (low + high) / 2
    first, first_error = _biarcs(curve, low, middle, tolerance, depth + 1)
    second, second_error = _biarcs(curve, middle, high, tolerance, depth + 1)
    return first + second, max(first_error, second_error)


def _error(pieces: list[Piece], points: np.ndarray) -> float:
    return float(np.min([piece.distances(points) for piece in pieces], axis=0).max())
