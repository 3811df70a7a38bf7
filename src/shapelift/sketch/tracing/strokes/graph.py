"""The centre lines of a drawing, as polylines between nodes."""

import cmath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from shapelift.sketch.geometry.polylines import extent_of, length_of, resampled

_SHARPEST_CONTINUATION = np.radians(70)


@dataclass(frozen=True, eq=False)
class Edge:
    points: np.ndarray
    """About a pixel apart."""
    nodes: tuple[int, int]

    @cached_property
    def length(self) -> float:
        return length_of(self.points)

    @property
    def ends(self) -> tuple["End", "End"]:
        return End(self, 0), End(self, 1)


class End(NamedTuple):
    edge: Edge
    side: int

    @property
    def node(self) -> int:
        return self.edge.nodes[self.side]

    @property
    def far(self) -> "End":
        return End(self.edge, 1 - self.side)

    @property
    def points(self) -> np.ndarray:
        """From this end on."""
        return self.edge.points[::-1] if self.side else self.edge.points

    def heading(self, reach: float, skip: float = 0.0) -> complex:
        """The unit direction in which the edge leaves the node, from `skip` to `reach` pixels along."""
        points = self.edge.points
        last = min(len(points) - 1, max(1, round(reach)))
        first = min(round(skip), last // 3)
        way = (
            points.item(~last) - points.item(~first) if self.side else points.item(last) - points.item(first)
        )
        return way / abs(way) if way else 1


@dataclass(frozen=True, eq=False)
class Stroke:
    """One movement of the pen. A closed one ends on its first point."""

    points: np.ndarray
    closed: bool = False
    construction: bool = False


class Graph:
    """Edited in place, as marks are set apart and gaps are mended."""

    def __init__(self, pen: float) -> None:
        self.pen = pen
        """The width of a stroke."""
        self.size = 0.0
        """The drawing's longer side, as last measured."""
        self.edges: dict[Edge, None] = {}  # a set with an order, so that results repeat
        self.at: dict[int, list[End]] = defaultdict(list)
        self._new_nodes = count(-1, -1)
        self._turns: dict[tuple, float] = {}

    def part(self, edges: Iterable[Edge]) -> "Graph":
        """A graph of some of the edges, with the same tolerances."""
        other = Graph(self.pen)
        other.size, other._new_nodes = self.size, self._new_nodes
        for edge in edges:
            other.insert(edge)
        return other

    def core(self) -> "Graph":
        """The 2-core: the cycles and the paths between them."""
        core = self.part(self.edges)
        while core.remove([end.edge for end in core.free_ends()]):
            pass
        return core

    def measure(self) -> None:
        self.size = max(self.pen, extent_of(edge.points for edge in self.edges)) if self.edges else self.pen

    def reach(self, pens: float, share: float) -> float:
        """A tolerance: so many pen widths, or this share of the drawing, whichever is more."""
        return max(pens * self.pen, share * self.size)

    def add(self, points: np.ndarray, first: int, last: int) -> Edge:
        return self.insert(Edge(points, (first, last)))

    def insert(self, edge: Edge) -> Edge:
        self.edges[edge] = None
        for end in edge.ends:
            self.at[end.node].append(end)
        return edge

    def remove(self, edges: Iterable[Edge]) -> list[np.ndarray]:
        """Remove those that are still here, and return their points."""
        removed = [edge for edge in dict.fromkeys(edges) if edge in self.edges]
        for edge in removed:
            del self.edges[edge]
            for end in edge.ends:
                self.at[end.node].remove(end)
        return [edge.points for edge in removed]

    def split(self, edge: Edge, index: int) -> tuple[Edge, Edge]:
        node = next(self._new_nodes)
        self.remove([edge])
        first, last = edge.nodes
        return self.add(edge.points[: index + 1], first, node), self.add(edge.points[index:], node, last)

    def contract(self, edge: Edge) -> None:
        """Make one node of the two that a short edge joins."""
        self.remove([edge])
        node, place = next(self._new_nodes), edge.points[len(edge.points) // 2]
        for old in edge.nodes:
            while self.at[old]:
                end = self.at[old][0]
                self.remove([end.edge])
                rest = end.points[min(round(self.pen / 2), len(end.points) - 1) :]
                self.add(np.append(resampled(np.array([place, rest[0]]), 1)[:-1], rest), node, end.far.node)

    def dissolve(self) -> None:
        """Join the two edges at each node that has no third."""
        for ends in list(self.at.values()):
            if len(ends) == 2 and ends[0].edge is not ends[1].edge:
                first, second = ends
                self.remove([first.edge, second.edge])
                self.add(np.append(first.far.points, second.points[1:]), first.far.node, second.far.node)

    def is_free(self, end: End) -> bool:
        return len(self.at[end.node]) == 1

    def free_ends(self) -> list[End]:
        return [ends[0] for ends in self.at.values() if len(ends) == 1]

    def others(self, end: End) -> list[End]:
        return [other for other in self.at[end.node] if other != end]

    def components(self) -> list[list[Edge]]:
        seen: set[Edge] = set()
        components = []
        for seed in self.edges:
            if seed not in seen:
                seen.add(seed)
                component = [seed]
                for edge in component:
                    fresh = {
                        end.edge: None for node in edge.nodes for end in self.at[node] if end.edge not in seen
                    }
                    seen.update(fresh)
                    component.extend(fresh)
                components.append(component)
        return components

    def turn(self, first: End, second: End) -> float:
        """The angle that the pen turns through, coming in by one end and leaving by the other."""
        if (key := (first, second, self.pen, self.size)) not in self._turns:
            near, far = (
                abs(
                    cmath.phase(-second.heading(reach, 0.7 * self.pen) / first.heading(reach, 0.7 * self.pen))
                )
                for reach in (self.reach(2.5, 0.012), self.reach(6, 0.04))
            )
            self._turns[key] = min(near + 0.15, far)
        return self._turns[key]

    def paths(self) -> list[tuple[list[End], bool]]:
        """The edges strung through junctions as smoothly as can be: the end by which each edge is entered,
        and whether the path is closed."""
        onward: dict[End, End] = {}
        for ends in self.at.values():
            pairs = [(0.0 if len(ends) == 2 else self.turn(a, b), a, b) for a, b in combinations(ends, 2)]
            for turn, first, second in sorted(pairs, key=lambda pair: pair[0]):
                if turn < _SHARPEST_CONTINUATION and first not in onward and second not in onward:
                    onward[first], onward[second] = second, first
        seen: set[Edge] = set()
        paths = []
        every = [end for edge in self.edges for end in edge.ends]
        for start in sorted(every, key=onward.__contains__):
            path, end = [], start
            while end.edge not in seen:
                seen.add(end.edge)
                path.append(end)
                end = onward.get(end.far, end)
            if path:
                paths.append((path, start in onward))
        return paths

    def strokes(self) -> list[Stroke]:
        return [Stroke(points_of(path), closed) for path, closed in self.paths()]


def points_of(path: list[End]) -> np.ndarray:
    return np.concatenate([path[0].points[:1], *(end.points[1:] for end in path)])


def cycles_in(edges: list[Edge]) -> int:
    """Of a connected set."""
    return len(edges) - len({node for edge in edges for node in edge.nodes}) + 1
