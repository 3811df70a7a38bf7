"""The topology of a drawing: which outlines are closed, which cross, and which lie in which."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from shapelift.sketch.document.outlines import (
    Outline,
    cut_curves,
    distinct_curves,
    find_outlines,
    largest_gap,
)
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Primitive

_TURN = math.radians(5)
"""Between the points that stand for a curve."""
_SPLINE_POINTS = 32
TOUCHING_GAPS = 20
"""A loose end within so many gaps of a curve, at most 0.2 mm, was meant to lie on it."""


@dataclass(frozen=True)
class Defect:
    what: str
    """A clause, such as "c1 would cross l2"."""
    id: str
    share: float
    """How far along that primitive the place is."""
    is_collision: bool = False
    """Whether it lies between two outlines."""


class Topology:
    """That of one sketch, to which edits of it are compared. What was wrong before does not count."""

    def __init__(self, sketch: Sketch) -> None:
        self.gap = largest_gap(sketch)
        curves = cut_curves(sketch)
        outlines = find_outlines(distinct_curves(curves, self.gap), self.gap) if curves else []
        loops = [
            each.edges
            for each in outlines
            if each.closed and sum(edge.curve.length for edge in each.edges) > 10 * self.gap
        ]
        # In a sketch without parameters, its author's constraints say what is to stay together.
        unclosed = [each for each in outlines if not each.closed and sketch.parameters]
        self.junctions = list(_junctions(unclosed, curves, TOUCHING_GAPS * self.gap))
        places = {each.id: at for at, each in enumerate(sketch.primitives)}
        edges = [edge for loop in loops for edge in loop]
        self.ids = [edge.curve.id for edge in edges]
        self.indices = [places[id] for id in self.ids]
        self.backwards = np.array([edge.backwards for edge in edges], bool)
        self.loop_of = np.repeat(np.arange(len(loops)), [len(loop) for loop in loops])
        # Slivers get no points: which way they lie is noise.
        counts = np.array([_points_for(edge.curve) * (edge.curve.length > self.gap) for edge in edges], int)
        counts *= np.where(np.bincount(self.loop_of, counts) < 3, 3, 1)[self.loop_of] if edges else 1
        self.edge_of = np.repeat(np.arange(len(edges)), counts)
        steps = (np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)) / counts[self.edge_of]
        self.shares = np.where(self.backwards[self.edge_of], 1 - steps, steps)
        self.following = np.arange(1, len(edges) + 1)
        lasts = np.cumsum([len(loop) for loop in loops], dtype=int) - 1
        self.following[lasts] -= np.array([len(loop) for loop in loops], int)
        self.is_empty = not edges or np.bincount(self.loop_of, counts).min() < 3
        if not self.is_empty:
            _, self.gaps, rings = self._traced(sketch)
            self.simple, self.nested = shapely.is_simple(rings), _nested(rings)
            # Curves that touch may or may not cross, depending on where their points fall.
            bulges = np.zeros(len(loops))
            np.maximum.at(
                bulges,
                self.loop_of,
                [
                    getattr(edge.curve, "radius", 0) * min(getattr(edge.curve, "sweep", 0), _TURN) ** 2 / 8
                    for edge in edges
                ],
            )
            near = shapely.STRtree(rings).query(rings, "dwithin", self.gap / 100 + 2 * bulges).T.tolist()
            self.touching = {*map(tuple, near), *(tuple(each[::-1]) for each in near)}

    def defect_in(self, edited: Sketch) -> Defect | None:
        for id, share, others, apart in self.junctions:
            if (
                _distance(edited[id].along(share), [edited[each] for each in others])
                > 2 * apart + 4 * self.gap
            ):
                return Defect(f"the end of {id} would leave {others[0]}", id, share)
        if self.is_empty:
            return None
        points, gaps, rings = self._traced(edited)
        opened = gaps > np.maximum(largest_gap(edited), 1.001 * self.gaps)
        if opened.any():
            edge = int(opened.argmax())
            return Defect(
                f"the outline would open between {self.ids[edge]} and {self.ids[self.following[edge]]}",
                self.ids[edge],
                float(not self.backwards[edge]),
            )
        for loop in np.flatnonzero(self.simple & ~shapely.is_simple(rings)).tolist():
            ends = shapely.get_coordinates(shapely.get_point(shapely.get_parts(shapely.node(rings[loop])), 0))
            places, counts = np.unique(ends, axis=0, return_counts=True)
            id, share = self._nearest(points, loop, places[counts.argmax()])
            return Defect(f"the outline would cross itself on {id}", id, share)
        for pair in shapely.STRtree(rings).query(rings, "intersects").T.tolist():
            if tuple(pair) not in self.touching:
                small, large = sorted(pair, key=lambda loop: rings[loop].length)
                where = shapely.get_coordinates(shapely.intersection(*rings[pair]))[0]
                id, share = self._nearest(points, small, where)
                return Defect(f"{id} would cross {self._nearest(points, large, where)[0]}", id, share, True)
        for outer, inner in sorted((self.nested ^ _nested(rings)) - self.touching):
            first, second = (self.ids[self.loop_of.searchsorted(loop)] for loop in (inner, outer))
            verb = "leave" if (outer, inner) in self.nested else "fall inside"
            return Defect(f"{first} would {verb} the outline of {second}", first, 0.5, True)
        return None

    def areas(self, sketch: Sketch, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """For each group of ids, the Shapely area that its loops cover."""
        group_of = {id: at for at, group in enumerate(groups) for id in group}
        owners = np.array([group_of[self.ids[at]] for at in np.unique(self.loop_of, True)[1]])
        polygons = shapely.make_valid(shapely.polygons(self._traced(sketch)[2]))
        return np.array([shapely.union_all(polygons[owners == at]) for at in range(len(groups))], object)

    def _traced(self, sketch: Sketch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points of all loops, the gap after each edge, and a Shapely ring for each loop."""
        curves = [sketch.primitives[at] for at in self.indices]
        table = np.array([_row(curve) for curve in curves], float).view(complex)
        start, end, center = table.T[:3, self.edge_of]
        sweep = table[self.edge_of, 3].real
        points = np.where(
            sweep > 0,
            center + (start - center) * np.exp(1j * sweep * self.shares),
            start + (end - start) * self.shares,
        )
        for edge in np.flatnonzero(table[:, 3].real < 0).tolist():
            span = slice(*self.edge_of.searchsorted([edge, edge + 1]))
            samples = curves[edge].sample(span.stop - span.start + 1).view(complex)[:, 0]
            points[span] = samples[:0:-1] if self.backwards[edge] else samples[:-1]
        firsts, lasts = np.where(self.backwards, table.T[1::-1], table.T[:2])
        rings = shapely.linearrings(points[:, None].view(float), indices=self.loop_of[self.edge_of])
        return points, abs(lasts - firsts[self.following]), rings

    def _nearest(self, points: np.ndarray, loop: int, place: np.ndarray) -> tuple[str, float]:
        """The curve of a loop that is nearest to a place, and how far along it that is."""
        own = np.flatnonzero(self.loop_of[self.edge_of] == loop)
        steps, offsets = np.roll(points[own], -1) - points[own], complex(*place) - points[own]
        parts = (offsets / np.where(steps == 0, 1, steps)).real.clip(0, 1)
        best = int(abs(offsets - parts * steps).argmin())
        edge = self.edge_of[own[best]]
        step = parts[best] / np.count_nonzero(self.edge_of == edge)
        return self.ids[edge], float(self.shares[own[best]] + (-step if self.backwards[edge] else step))


def _junctions(
    unclosed: Sequence[Outline], curves: Sequence[Primitive], reach: float
) -> Iterator[tuple[str, float, list[str], float]]:
    """The ends of open outlines that lie on another: curve, share, the ids of that other, and how far off."""
    if not unclosed:
        return
    tree = shapely.STRtree([_polyline(each) for each in curves])
    for outline in unclosed:
        own = {edge.curve.id for edge in outline.edges}
        for edge, is_last in ((outline.edges[0], False), (outline.edges[-1], True)):
            end = edge.curve.along(share := float(is_last != edge.backwards))
            near = [curves[at] for at in sorted(tree.query(shapely.Point(end), "dwithin", reach))]
            if others := [each for each in near if each.id not in own]:
                yield edge.curve.id, share, [each.id for each in others], _distance(end, others)


def _polyline(curve: Primitive) -> shapely.LineString:
    return shapely.linestrings(curve.sample(2 if isinstance(curve, Line) else 4 * _points_for(curve) + 1))


def _distance(point: XY, curves: Sequence[Primitive]) -> float:
    return float(shapely.distance(shapely.Point(point), [_polyline(each) for each in curves]).min())


def _points_for(curve: Primitive) -> int:
    if isinstance(curve, Arc | Circle):
        return math.ceil(curve.sweep / _TURN)
    return 1 if isinstance(curve, Line) else _SPLINE_POINTS


def _row(curve: Primitive) -> tuple[float, ...]:
    """Start, end, centre, and a sweep that is 0 for a line and -1 for a free-form curve."""
    if isinstance(curve, Line):
        return *curve.start, *curve.end, 0, 0, 0, 0
    if isinstance(curve, Arc):
        return *curve.start, *curve.end, *curve.center, curve.sweep, 0
    if isinstance(curve, Circle):
        return *curve.along(0), *curve.along(0), *curve.center, math.tau, 0
    return *curve.along(0), *curve.along(1), 0, 0, -1, 0


def _nested(rings: np.ndarray) -> set[tuple[int, int]]:
    """Each loop with each other one that starts inside it."""
    pairs = shapely.STRtree(shapely.get_point(rings, 0)).query(shapely.polygons(rings), "contains_properly")
    return {(outer, inner) for outer, inner in pairs.T.tolist() if outer != inner}
