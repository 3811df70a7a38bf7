"""Curves that meet end to end, as the paths that a cutter would follow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.geometry.curves import (
    COARSEST_STEP,
    ends_of,
    flattening,
    is_whole,
    points_at,
    style_of,
    with_ends,
)
from shapelift.sketch.geometry.primitives import XY, Curve, FreeCurve, Line

_GAP_MM, _GAP_SHARE = 0.01, 1e-4
"""Ends meet if they are closer than both this length and this share of the sketch's size."""
_ROUNDING = 1e-7
"""Ends nearer than this share of `gap` differ by rounding alone."""


@dataclass(frozen=True, slots=True)
class Edge:
    """A curve, in the direction of its path."""

    curve: Curve
    backwards: bool = False

    @property
    def start(self) -> XY:
        return ends_of(self.curve)[self.backwards]

    @property
    def end(self) -> XY:
        return ends_of(self.curve)[not self.backwards]

    def points(self, tolerance: float, coarsest: float = COARSEST_STEP) -> np.ndarray:
        """(N,) complex: a polyline from its start to its end."""
        points = points_at(self.curve, flattening(self.curve, tolerance, coarsest))
        points[-1] = points[0 if is_whole(self.curve) else -1]
        return points[::-1] if self.backwards else points


@dataclass(frozen=True)
class Outline:
    """An open outline stops at a loose end, or where three or more curves meet."""

    edges: list[Edge]
    closed: bool

    @property
    def curves(self) -> list[Curve]:
        return [edge.curve for edge in self.edges]

    @property
    def length(self) -> float:
        return sum(edge.curve.length for edge in self.edges)

    def reversed(self) -> "Outline":
        return Outline([Edge(edge.curve, not edge.backwards) for edge in self.edges[::-1]], self.closed)

    def points(self, tolerance: float, coarsest: float = COARSEST_STEP) -> np.ndarray:
        """(N,) complex: a polyline along it. If it is closed, the first point is not repeated."""
        parts: list[Any] = [
            [complex(*edge.start)] if isinstance(edge.curve, Line) else edge.points(tolerance, coarsest)[:-1]
            for edge in self.edges
        ]
        return np.concatenate(parts if self.closed else [*parts, [complex(*self.edges[-1].end)]])

    def welded(self, gap: float) -> "Outline":
        """With each curve ending exactly where the next starts. Lines give way to other curves."""
        edges = self.edges
        joints = [
            edge.start if isinstance(before.curve, Line) else before.end
            for before, edge in zip(edges[-1:] + edges, edges, strict=False)
        ]
        joints = [*joints, joints[0]] if self.closed else [edges[0].start, *joints[1:], edges[-1].end]
        welded = []
        for edge, start, end in zip(edges, joints, joints[1:], strict=False):
            if math.dist(start, edge.start) + math.dist(end, edge.end) > _ROUNDING * gap:
                edge = replace(edge, curve=with_ends(edge.curve, *(start, end)[:: 1 - 2 * edge.backwards]))
            welded.append(edge)
        return Outline(welded, self.closed)


def largest_gap(sketch: Sketch) -> float:
    return min(_GAP_MM / millimetres(sketch.units), _GAP_SHARE * sketch.size)


def cut_curves(sketch: Sketch) -> list[Curve]:
    """All but points, text, construction geometry and curves of no length."""
    return [
        each
        for each in sketch.primitives
        if isinstance(each, Curve) and not each.construction and each.length > 0
    ]


def by_style(curves: Iterable[Curve]) -> list[list[Curve]]:
    """Grouped by layer and colours, which to a machine are different operations."""
    groups = defaultdict(list)
    for curve in curves:
        groups[style_of(curve)].append(curve)
    return list(groups.values())


def find_outlines(curves: Sequence[Curve], gap: float) -> list[Outline]:
    """Every curve lies in exactly one outline."""
    outlines, rest = drawn_loops(curves, gap)
    return outlines + chained(rest, gap)


def drawn_loops(curves: Sequence[Curve], gap: float) -> tuple[list[Outline], list[Curve]]:
    """The outlines whose curves are listed in turn, as a polyline's are; and the other curves.

    The order settles which way to go where outlines touch or share an edge.
    """
    loops, rest, first, ends = [], list[Curve](), 0, [ends_of(curve) for curve in curves]
    while first < len(curves):
        edges, closed = _run(curves, ends, first, gap)
        if closed:
            loops.append(Outline(edges, True))
        else:
            rest += curves[first : first + len(edges)]
        first += len(edges)
    return loops, rest


def _run(
    curves: Sequence[Curve], ends: list[tuple[XY, XY]], first: int, gap: float
) -> tuple[list[Edge], bool]:
    if is_whole(curves[first]):
        return [Edge(curves[first])], True
    origin, head = ends[first]
    following = ends[first + 1] if first + 1 < len(ends) else ()
    leaving, turned = (min((math.dist(at, end) for end in following), default=0) for at in (head, origin))
    edges = [Edge(curves[first], turned < leaving)]
    origin, head, length = edges[0].start, edges[0].end, curves[first].length
    for index in range(first + 1, len(curves)):
        curve, (start, end) = curves[index], ends[index]
        backwards = math.dist(head, end) < math.dist(head, start)
        start, end = (end, start) if backwards else (start, end)
        if is_whole(curve) or math.dist(head, start) > gap:
            break
        # Back at the start, only a sliver or a loop on the spot still belongs to this outline.
        if math.dist(head, origin) <= gap and length > 4 * gap:
            on_the_spot = isinstance(curve, FreeCurve) and curve.length < length / 20
            if math.dist(end, origin) > math.dist(head, origin) or not (on_the_spot or curve.length <= gap):
                break
        edges.append(Edge(curve, backwards))
        head, length = end, length + curve.length
    # There and back again is a path drawn twice.
    solid = [edge.curve for edge in edges if edge.curve.length > gap]
    retraced = len(solid) > 1 and all(
        there is not back and math.dist(there.along(0.5), back.along(0.5)) <= gap
        for there, back in zip(solid, reversed(solid), strict=True)
    )
    return edges, math.dist(head, origin) <= gap and length > 4 * gap and not retraced


def chained(curves: Sequence[Curve], gap: float) -> list[Outline]:
    """The outlines of curves in any order, found from their ends alone."""
    outlines = [Outline([Edge(curve)], True) for curve in curves if is_whole(curve)]
    ended = [curve for curve in curves if not is_whole(curve)]
    partners = _partners(np.array([ends_of(curve) for curve in ended]).reshape(-1, 2), gap) if ended else []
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


def distinct_curves(curves: Sequence[Curve], gap: float) -> list[Curve]:
    """Without curves that are drawn a second time."""
    keys = [(*curve.along(0.5), curve.length, *np.add(*ends_of(curve))) for curve in curves]
    repeats = set()
    for first, second in near_pairs(keys, gap):
        a, b = curves[first], curves[second]
        if min(math.dist(a.along(0.25), b.along(at)) for at in (0.25, 0.75)) <= min(gap, a.length / 10):
            repeats.add(second)
    return [curve for index, curve in enumerate(curves) if index not in repeats]


def near_pairs(keys: Sequence[Sequence[float]], reach: float) -> list[tuple[int, int]]:
    """Pairs of indices, the lower first, whose keys are within `reach` in every number."""
    import shapely

    if len(keys) < 2:
        return []
    table = np.array(keys)
    # Exact copies are paired with their first alone, so that a thousand of them do not make a million pairs.
    _, firsts, groups = np.unique(np.round(table / (1e-3 * reach)), True, True, axis=0)
    pairs = [(first, index) for index, first in enumerate(firsts[groups.ravel()].tolist()) if first != index]
    places = shapely.points(table[firsts, :2])
    a, b = firsts[shapely.STRtree(places).query(places, "dwithin", reach)]
    near = (a < b) & (abs(table[a] - table[b]).max(axis=1) <= reach)
    return pairs + list(zip(a[near].tolist(), b[near].tolist(), strict=True))


def _partners(ends: np.ndarray, gap: float) -> list[int]:
    """For each end, the one other end that it meets, or -1. Closer meetings are settled first."""
    from scipy.spatial import KDTree

    partners = np.full(len(ends), -1)
    waiting = np.arange(len(ends))
    for reach in (1e-4 * gap, 1e-2 * gap, 0.1 * gap, gap):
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
