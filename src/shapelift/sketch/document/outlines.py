"""Lines and arcs that meet end to end, as the paths that a cutter would follow."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line

_GAP_MM, _GAP_SHARE = 0.01, 1e-4
"""Ends meet if they are closer than both this length and this share of the sketch's size."""


@dataclass(frozen=True, slots=True)
class Edge:
    """A curve, in the direction of its path."""

    curve: Line | Arc | Circle
    backwards: bool = False

    @property
    def start(self) -> XY:
        return self._at(self.backwards)

    @property
    def end(self) -> XY:
        return self._at(not self.backwards)

    def _at(self, far_end: bool) -> XY:
        curve = self.curve
        return curve.along(0) if isinstance(curve, Circle) else curve.end if far_end else curve.start


@dataclass(frozen=True)
class Outline:
    """An open outline stops at a loose end, or where three or more curves meet."""

    edges: list[Edge]
    closed: bool


def largest_gap(sketch: Sketch) -> float:
    return min(_GAP_MM / millimetres(sketch.units), _GAP_SHARE * sketch.size)


def cut_curves(sketch: Sketch) -> list[Line | Arc | Circle]:
    """All but points, construction geometry and curves of no length."""
    return [
        each
        for each in sketch.primitives
        if isinstance(each, Line | Arc | Circle) and not each.construction and each.length > 0
    ]


def find_outlines(curves: Sequence[Line | Arc | Circle], gap: float) -> list[Outline]:
    """Every curve lies in exactly one outline."""
    outlines = [Outline([Edge(curve)], True) for curve in curves if isinstance(curve, Circle)]
    ended = [curve for curve in curves if not isinstance(curve, Circle)]
    partners = _partners(np.array([(curve.start, curve.end) for curve in ended]).reshape(-1, 2), gap)
    taken = [False] * len(ended)
    # End 2i is the start of curve i and 2i + 1 its end. Open outlines begin at an end with no partner.
    loose = [end for end, partner in enumerate(partners) if partner < 0]
    for end in (*loose, *range(0, len(partners), 2)):
        edges = []
        while end >= 0 and not taken[end // 2]:
            taken[end // 2] = True
            edges.append(Edge(ended[end // 2], end % 2 == 1))
            end = partners[end ^ 1]
        if edges:
            outlines.append(Outline(edges, end >= 0))
    return outlines


def distinct_curves(curves: Sequence[Line | Arc | Circle], gap: float) -> list[Line | Arc | Circle]:
    """Without curves that are drawn a second time."""
    from scipy.spatial import KDTree

    keys = [(*curve.along(0.5), curve.length, *np.add(curve.along(0), curve.along(1))) for curve in curves]
    _, first_places = np.unique(np.round(np.array(keys) / (1e-3 * gap)), axis=0, return_index=True)
    repeats = set(range(len(curves))) - set(first_places.tolist())
    first_places.sort()
    for pair in KDTree(np.array(keys)[first_places]).query_pairs(gap):
        first, second = (curves[first_places[index]] for index in pair)
        quarters = (math.dist(first.along(0.25), second.along(share)) for share in (0.25, 0.75))
        if min(quarters) <= min(gap, first.length / 10):
            repeats.add(int(first_places[max(pair)]))
    return [curve for index, curve in enumerate(curves) if index not in repeats]


def _partners(ends: np.ndarray, gap: float) -> list[int]:
    """For each end, the one other end that it meets, or -1. Closer meetings are settled first."""
    from scipy.spatial import KDTree

    partners = np.full(len(ends), -1)
    waiting = np.arange(len(ends))
    for reach in (1e-4 * gap, 1e-2 * gap, gap):
        if not len(waiting):
            break
        distances, nearest = KDTree(ends[waiting]).query(ends[waiting], 3, distance_upper_bound=reach)
        company = np.isfinite(distances).sum(axis=1)
        own = np.arange(len(waiting))
        other = np.where(company == 2, nearest[:, 0] + nearest[:, 1] - own, own)
        paired = (other != own) & (other[other] == own)
        partners[waiting[paired]] = waiting[other[paired]]
        waiting = waiting[company == 1]
    return partners.tolist()


def by_layer(curves: Sequence[Line | Arc | Circle]) -> dict[str | None, list[Line | Arc | Circle]]:
    layers = defaultdict(list)
    for curve in curves:
        layers[curve.layer].append(curve)
    return layers
