"""Finding the lines and arcs that drawing programs write as Bézier curves. Points are complex numbers."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.biarcs import Piece, piece_through
from shapelift.sketch.geometry.primitives import Circle, as_xy

ROUNDING_MM = 0.0015
"""How far a point can move when a file is written with three decimals."""
_PLAINLY_ROUND = 4e-4
"""The Bézier curve that drawing programs write for a quarter circle is off by 2.8e-4 of its radius."""
_ROUGHEST = 0.01
"""However coarsely a file is rounded, a curve is no arc if it strays by this share of its size."""
_LEAST_LONE_TURN = math.radians(80)
"""Any short stretch of a free curve is nearly an arc, so one that joins it smoothly must turn this much."""
_SAMPLES = np.linspace(0, 1, 13)


@dataclass(frozen=True, slots=True)
class Loop(Piece):
    """A piece that is a whole circle."""

    middle: complex = 0j
    radius: float = 0.0

    def primitive(self, id: str, *style: Any) -> Circle:
        return Circle(id, as_xy(self.middle), self.radius, *style)


def recognized(curve: Beziers, rounding: float, tolerance: float) -> list[Piece | Beziers]:
    """The curve as lines, arcs and what is neither, split at its corners.

    Coordinates may be off by `rounding`, and nothing moves by more than `tolerance`.
    """
    samples = curve(np.arange(len(curve))[:, None] + _SAMPLES)
    found: list[Piece | Beziers] = []
    for first, last in pairwise([0, *curve.corners().tolist(), len(curve)]):
        groups = _groups(samples[first:last], rounding, tolerance)
        if any(piece is None for piece, _ in groups):
            groups = [(piece if piece and _stands_out(piece) else None, count) for piece, count in groups]
        free = first
        for piece, count in groups:
            if piece:
                found += [curve.part(free, first)] if free < first else []
                found.append(piece)
                free = first + count
            first += count
        found += [curve.part(free, last)] if free < last else []
    return found


def single_piece(curve: Beziers, rounding: float, tolerance: float) -> Piece | None:
    """The one line, arc or circle that the curve is, as for `recognized`; or None."""
    return _fit(curve(np.arange(len(curve))[:, None] + _SAMPLES).ravel(), rounding, tolerance)


def circle_of(points: np.ndarray) -> tuple[complex, float]:
    """The centre and radius that fit the points best, by Kasa's algebraic fit."""
    mean = points.mean()
    local = points - mean
    columns = np.column_stack([2 * local.real, 2 * local.imag, np.ones(len(local))])
    x, y, _ = np.linalg.lstsq(columns, abs(local) ** 2, rcond=None)[0]
    center = complex(mean + x + 1j * y)
    return center, float(abs(points - center).mean())


def _stands_out(piece: Piece) -> bool:
    return abs(piece.turn) >= _LEAST_LONE_TURN or piece.turn == 0


def _groups(samples: np.ndarray, rounding: float, tolerance: float) -> list[tuple[Piece | None, int]]:
    """Runs of spans, each with the line or arc that it is, or None; and their lengths."""
    groups, first = [], 0
    while first < len(samples):
        piece, count = _fit(samples[first], rounding, tolerance), 1
        while piece and piece.turn and first + count < len(samples):
            if not (longer := _fit(samples[first : first + count + 1].ravel(), rounding, tolerance)):
                break
            piece, count = longer, count + 1
        groups.append((piece, count))
        first += count
    return groups


def _fit(points: np.ndarray, rounding: float, tolerance: float) -> Piece | None:
    first, middle, last = points[[0, len(points) // 2, -1]].tolist()
    size = float(abs(points - first).max())
    noise = min(rounding, _ROUGHEST * size, tolerance)
    if first != last and Piece(first, last).distances(points).max() <= noise / 10:
        return Piece(first, last)
    if abs(last - first) <= 2 * noise:
        center, radius = circle_of(points)
        turn = np.angle((points[1:] - center) * (points[:-1] - center).conj()).sum()
        if abs(abs(turn) - math.tau) > 0.1:
            return None
        # The ends of the spans are exact, where their middles are not.
        joints = points[:: len(_SAMPLES)]
        center, radius = circle_of(joints) if len(joints) >= 3 else (center, radius)
        piece: Piece = Loop(first, first, math.copysign(math.tau, turn), center, radius)
        error = abs(abs(points - center) - radius)
    else:
        piece = piece_through(first, middle, last)
        error, radius = piece.distances(points), size if piece.is_straight else abs(piece.center - first)
    allowed = min(max(_PLAINLY_ROUND * min(radius, size), noise), tolerance)
    return piece if error.max() <= allowed else None
