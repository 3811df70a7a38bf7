"""Splines and conics as lines and arcs that meet tangentially (biarcs; Bolton 1975).

Points in this module are complex numbers, x + iy.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, as_xy

_SAMPLES = 33
_DEEPEST_SPLIT = 12
_STRAIGHT = 1e-6
"""A piece that turns by less than this many radians is a line."""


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

    def primitive(self, id: str, *style: Any) -> Line | Arc | Circle:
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


def _phase(direction: complex) -> float:
    """`cmath.phase` raises an error where the angle is too small for a float."""
    return math.atan2(direction.imag, direction.real)


def piece_through(first: complex, middle: complex, last: complex) -> Piece:
    return Piece(first, last, 2 * _phase((last - middle) * (middle - first).conjugate()))


def biarcs_of(curve: Beziers, tolerance: float, strict: bool = True) -> list[Piece]:
    """Pieces within `tolerance` of the curve, with a joint at each of its corners.

    The tolerance is eased for a vast curve and, if `strict`, tightened for a small one.
    """
    pieces: list[Piece] = []
    for low, high in pairwise([0, *curve.corners().tolist(), len(curve)]):
        points = curve(np.linspace(low, high, 8 * _SAMPLES + 1))
        size = max(np.ptp(points.real), np.ptp(points.imag))
        if size > 1e-12 * abs(points[0]):
            allowed = float(np.clip(tolerance, 1e-6 * size, 1e-3 * size if strict else size))
            pieces += _plain_fit(points, allowed) or _biarcs(curve, low, high, allowed, 0)
    return pieces


def _plain_fit(points: np.ndarray, tolerance: float) -> list[Piece] | None:
    """One line, one arc or the two halves of a circle, if that is what the points are."""
    first, quarter, middle, three_quarters, last = points[:: len(points) // 4].tolist()
    if abs(last - first) < tolerance:
        rounded = [piece_through(first, quarter, middle), piece_through(middle, three_quarters, last)]
    else:
        rounded = [piece_through(first, middle, last)]
    return next((each for each in ([Piece(first, last)], rounded) if _error(each, points) <= tolerance), None)


def _biarcs(curve: Beziers, low: float, high: float, tolerance: float, depth: int) -> list[Piece]:
    step = 1e-5 * (high - low)
    near_ends = [low + step, low + 2 * step, high - step, high - 2 * step]
    *_, after, after2, before, before2 = points = curve(
        np.append(np.linspace(low, high, _SAMPLES), near_ends)
    )
    start, end = complex(points[0]), complex(points[_SAMPLES - 1])
    chord = end - start
    # Second-order differences, so that the pieces on both sides of a split agree on the direction.
    leaving = _phase((4 * after - after2 - 3 * start) * chord.conjugate())
    arriving = _phase((3 * end - 4 * before + before2) * chord.conjugate())
    lean = (leaving - arriving) / 4
    pieces = [Piece(start, end)]
    if max(abs(leaving), abs(arriving)) < 0.7 * math.pi and chord:
        joint = start + cmath.rect(0.5 / math.cos(lean), lean) * chord
        pieces = [Piece(start, joint, 2 * (lean - leaving)), Piece(joint, end, 2 * (arriving + lean))]
    # The margin covers the places between the samples.
    if _error(pieces, points) <= 0.95 * tolerance or depth == _DEEPEST_SPLIT:
        return pieces
    halves = pairwise([low, (low + high) / 2, high])
    return [piece for half in halves for piece in _biarcs(curve, *half, tolerance, depth + 1)]


def _error(pieces: list[Piece], points: np.ndarray) -> float:
    return float(np.min([piece.distances(points) for piece in pieces], axis=0).max())
