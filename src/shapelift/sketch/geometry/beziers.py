"""Piecewise rational Bézier curves, the form in which splines and ellipses are evaluated.

Points in this module are complex numbers, x + iy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

_PROBES = 16
"""Samples a span, enough to bracket each extreme of a curve that a person would draw."""
_MOST_CHORDS = 1024
"""Of one span. With these a quarter circle of 10 m is still within 0.003 mm."""
_NEAR = 1e-4
"""The step of the parameter by which a direction is measured."""
_KINK = math.radians(1)
"""Rounding in files bends smooth joints by up to about this much."""
_CUBIC_THROUGH_THIRDS = np.array([[6, -5, 2, 0], [0, 18, -9, 0], [0, -9, 18, 0], [0, 2, -5, 6]]) / 6
"""Turns a cubic's points at parameters 0, 1/3, 2/3 and 1 into its control points."""


@dataclass(frozen=True, eq=False)
class Beziers:
    """S spans of K control points each. The parameter runs from 0 to S, by one for each span."""

    points: np.ndarray
    """(S, K) complex."""
    weights: np.ndarray
    """(S, K), above 0."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def degree(self) -> int:
        return self.points.shape[1] - 1

    @property
    def is_rational(self) -> bool:
        return bool(np.ptp(self.weights, axis=1).max() > 1e-12 * self.weights.max())

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        """The point at each parameter."""
        spans = parameters.astype(int).clip(0, len(self) - 1)
        share, powers = (parameters - spans)[..., None], np.arange(self.degree + 1)
        basis = _binomials(self.degree) * share**powers * (1 - share) ** powers[::-1] * self.weights[spans]
        return (basis * self.points[spans]).sum(-1) / basis.sum(-1)

    def parameters(self, tolerance: float) -> np.ndarray:
        """Where to put the corners of a polyline that stays within `tolerance` of the curve."""
        probes = self(np.arange(len(self))[:, None] + np.linspace(0, 1, _PROBES + 1))
        sag = abs(np.diff(probes, 2)).max(axis=1) / 8
        counts = np.ceil(_PROBES * np.sqrt(sag / tolerance)).clip(1, _MOST_CHORDS).astype(int)
        return np.interp(np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), np.arange(len(self) + 1))

    def part(self, first: float, last: float) -> "Beziers":
        """The curve between two parameters."""
        low = min(int(first + 1e-9), len(self) - 1)
        high = max(math.ceil(last - 1e-9), low + 1)
        if (low, high) == (first, last):
            return Beziers(self.points[low:high], self.weights[low:high])
        control = np.stack([self.points * self.weights, self.weights], axis=-1)[low:high]
        control[-1] = _head(control[-1], last - high + 1)
        left = (last - first) / (last - low) if high - low == 1 else low + 1 - first
        control[0] = _head(control[0, ::-1], left)[::-1]
        return Beziers(control[..., 0] / control[..., 1].real, control[..., 1].real)

    def cubics(self, tolerance: float) -> np.ndarray:
        """(N, 4) plain cubic spans: the same curve if that can be, and else one within `tolerance`."""
        count, exact = len(self), self.degree <= 3 and not self.is_rational
        while True:
            starts, step = np.arange(count)[:, None] / count * len(self), len(self) / count
            spans = self(starts + step * np.linspace(0, 1, 4)) @ _CUBIC_THROUGH_THIRDS
            if exact or count > _MOST_CHORDS * len(self):
                return spans
            probes = np.linspace(0, 1, _PROBES + 1)
            trial = Beziers(spans, np.ones(spans.shape))(np.arange(count)[:, None] + probes)
            if abs(trial - self(starts + step * probes)).max() <= tolerance:
                return spans
            count *= 2

    def corners(self) -> np.ndarray:
        """The parameters, all whole numbers, at which the direction jumps."""
        joints = np.arange(1, len(self))
        steps = np.diff(self(joints[:, None] + [-_NEAR, 0, _NEAR]))
        return joints[abs(np.angle(steps[:, 1] * steps[:, 0].conj())) > _KINK]

    def extremes(self) -> np.ndarray:
        """(4,) the rightmost, highest, leftmost and lowest point."""
        directions, rows = np.array([[1], [-1j], [-1], [1j]]), np.arange(4)
        trials = np.tile(np.linspace(0, len(self), _PROBES * len(self) + 1), (4, 1))
        for zoom in (1, 2, 3, 4):
            points = self(trials)
            best = (points * directions).real.argmax(axis=1)
            nearby = np.linspace(-1, 1, 2 * _PROBES + 1) / _PROBES**zoom
            trials = (trials[rows, best, None] + nearby).clip(0, len(self))
        return points[rows, best]


def bezier_spans(
    poles: Sequence[complex] | np.ndarray, weights: Sequence[float], knots: Sequence[float], degree: int
) -> Beziers:
    """The Bézier decomposition of a B-spline, clamped or not, by blossoming. `weights` may be empty."""
    weight, knot = np.array(weights if len(weights) else np.ones(len(poles)), float), np.array(knots, float)
    last = degree + np.flatnonzero(np.diff(knot)[degree : len(poles)] > 0)[:, None]
    # De Boor's algorithm for all spans and control points at once: (2, S, K, K) shrinks along its last axis.
    column = np.stack([np.array(poles) * weight, weight])[:, last + np.arange(-degree, 1)][:, :, None]
    for step in range(1, degree + 1):
        argument = knot[last + (np.arange(degree + 1) >= step)][..., None]
        lows = last + np.arange(step - degree, 1)
        low, high = knot[lows][:, None], knot[lows + degree + 1 - step][:, None]
        share = (argument - low) / (high - low)
        column = (1 - share) * column[..., :-1] + share * column[..., 1:]
    weighted, weight = column[..., 0]
    return Beziers(weighted / weight.real, weight.real)


def even_knots(count: int, degree: int) -> tuple[float, ...]:
    """The clamped uniform knot vector for `count` poles."""
    return tuple(float(min(max(index, 0), count - degree)) for index in range(-degree, count + 1))


def conic_spans(center: complex, u: complex, v: complex, first: float, sweep: float) -> Beziers:
    """The curve center + u cos t + v sin t, exactly, as quadratic spans of at most a quarter turn."""
    count = max(math.ceil(abs(sweep) / (math.pi / 2) - 1e-9), 1)
    angles = first + sweep / count * (np.arange(count)[:, None] + [0, 0.5, 1])
    weights = np.tile([1, math.cos(sweep / count / 2), 1], (count, 1))
    return Beziers(center + (u * np.cos(angles) + v * np.sin(angles)) / weights, weights)


def _head(control: np.ndarray, share: float) -> np.ndarray:
    """The control points of the first `share` of a span, by de Casteljau's algorithm."""
    head = []
    while len(control):
        head.append(control[0])
        control = (1 - share) * control[:-1] + share * control[1:]
    return np.array(head)


@cache
def _binomials(degree: int) -> np.ndarray:
    return np.array([math.comb(degree, index) for index in range(degree + 1)], float)
