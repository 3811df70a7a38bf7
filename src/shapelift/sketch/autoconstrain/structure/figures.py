"""A drawing as a graph: nodes where points meet, sides between them, and figures of connected sides.

Positions are complex.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.entities import first_linked
from shapelift.sketch.document.outlines import largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.topology import TOUCHING_GAPS
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Primitive

_STEPS = 10.0, 5.0, 1.0, 0.5, 0.25, 0.1, 0.125, 0.05, 0.0625, 0.01
_STEP_COSTS = 0.0, 0.0, 0.2, 0.7, 1.4, 1.4, 2.0, 2.0, 2.6, 2.6
"""The description length of a multiple of each step, in rough digits."""
UNTYPED = 4.0
_INCH_COST = 1.0
_ANGLE_SLACK = 0.01
"""Radians. However short a side is, it is no further than this from a direction that it is said to have."""
_SAMPLED_TURN = math.radians(10)


@dataclass(slots=True, eq=False)
class Side:
    """A curve, or several that continue one line or circle, in the direction of its figure."""

    kind: str
    """ "line", "arc", "circle" or "other"."""
    curves: list[int]
    """Indices of primitives."""
    start: int
    end: int
    middle: complex
    length: float
    center: int = -1
    radius: float = 0.0
    sweep: float = 0.0
    """Positive if it turns left."""
    inner: list[int] = field(default_factory=list)
    """The nodes between its curves."""
    free: bool = False
    """Part of a free-form curve, whose sizes mean nothing one by one."""

    def reverse(self) -> None:
        self.start, self.end, self.sweep = self.end, self.start, -self.sweep


@dataclass(eq=False)
class Figure:
    """Connected sides. Those of a `closed` one form one loop, counter-clockwise."""

    sides: list[Side]
    closed: bool
    nodes: list[int]
    """With the centres."""
    points: list[complex]
    """Along it, closely enough to tell what is inside."""
    guide: bool = False
    """Construction geometry, a point or text."""

    @cached_property
    def low(self) -> complex:
        return complex(min(each.real for each in self.points), min(each.imag for each in self.points))

    @cached_property
    def high(self) -> complex:
        return complex(max(each.real for each in self.points), max(each.imag for each in self.points))

    @cached_property
    def size(self) -> float:
        return max((self.high - self.low).real, (self.high - self.low).imag)

    @cached_property
    def length(self) -> float:
        return sum(side.length for side in self.sides)

    @property
    def is_circle(self) -> bool:
        return len(self.sides) == 1 and self.sides[0].kind == "circle"

    def around(self) -> Iterator[tuple[Side, Side, Side]]:
        """Each side of a loop, between the one before and the one after."""
        sides = self.sides if self.closed else []
        return zip(sides[-1:] + sides[:-1], sides, sides[1:] + sides[:1], strict=True)


class Nodes:
    """Where a sketch's points meet.

    `noise` is how far a coordinate may be from where it was meant to be. The points `apart` meet no other.
    """

    def __init__(self, sketch: Sketch, noise: float, apart: Collection[str] = ()) -> None:
        self.sketch, self.noise = sketch, noise
        self.tolerance = max(largest_gap(sketch), 2 * noise)
        """Points closer than this are one node, and sizes closer than this are the same."""
        refs = [
            f"{each.id}.{part}" if part else each.id
            for each in sketch.primitives
            for part in each.parts or ("",)
        ]
        places = np.array(
            [getattr(each, part) for each in sketch.primitives for part in each.parts or ("at",)], float
        )
        self.place_of: dict[str, complex] = dict(zip(refs, places.view(complex)[:, 0].tolist(), strict=True))
        groups = _with_gaps_bridged(sketch, refs, places, near_groups(places, self.tolerance))
        alone = np.flatnonzero([ref in apart for ref in refs])
        groups[alone] = len(refs) + alone
        _, firsts, nodes = np.unique(groups, return_index=True, return_inverse=True)
        self.at: list[complex] = places[firsts].view(complex)[:, 0].tolist()
        self.node_of: dict[str, int] = dict(zip(refs, nodes.tolist(), strict=True))
        self.refs: list[list[str]] = [[] for _ in self.at]
        for ref, node in self.node_of.items():
            self.refs[node].append(ref)


class Drawing(Nodes):
    """With the figures that the curves between the nodes make."""

    def __init__(self, sketch: Sketch, noise: float, apart: Collection[str] = ()) -> None:
        super().__init__(sketch, noise, apart)
        self.twins: list[tuple[int, int]] = []
        """Primitives that are drawn twice. Only the first of each pair is in a figure."""
        self._digits: dict[tuple[float, bool], float] = {}
        self.slivers: list[int] = []
        """Curves that lie within one node, and are in no figure."""
        self.figures = list(self._figures())

    @cached_property
    def _constrained(self) -> set[str]:
        own = (each for each in self.sketch.constraints if each.driving and each.type != "coincident")
        return {owner(ref) for each in own for ref in each.refs}

    def is_constrained(self, figure: Figure) -> bool:
        """Whether the sketch's own constraints say more of it than where its curves meet."""
        ids = (self.sketch.primitives[curve].id for side in figure.sides for curve in side.curves)
        return bool(self._constrained) and not self._constrained.isdisjoint(ids)

    def curves_of(self, side: Side) -> list[int]:
        """With their twins."""
        return [each for curve in side.curves for each in (curve, *self._twins_of.get(curve, ()))]

    @cached_property
    def _twins_of(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for first, second in self.twins:
            found[first].append(second)
        return found

    def id_of(self, side: Side) -> str:
        return self.sketch.primitives[min(side.curves)].id

    def chord(self, side: Side) -> complex:
        return self.at[side.end] - self.at[side.start]

    def heading(self, side: Side, node: int) -> complex:
        """The unit direction of a line or an arc at one of its ends."""
        if side.kind == "arc":
            return unit((self.at[node] - self.at[side.center]) * 1j * side.sweep)
        return unit(self.chord(side))

    def runs_along(self, side: Side, direction: complex) -> bool:
        """Whether it is a line parallel to this unit direction, either way."""
        off = abs((self.chord(side) * direction.conjugate()).imag)
        return side.kind == "line" and off <= min(self.tolerance, _ANGLE_SLACK * side.length)

    def is_square_to(self, side: Side, frame: complex) -> bool:
        return self.runs_along(side, frame) or self.runs_along(side, 1j * frame)

    def is_smooth(self, first: Side, second: Side, node: int) -> bool:
        """Whether two sides are tangent at a node that they share."""
        if first.kind not in ("line", "arc") or second.kind not in ("line", "arc"):
            return False
        kink = abs((self.heading(second, node) / self.heading(first, node)).imag)
        lever = min(first.radius or first.length, second.radius or second.length)
        return kink <= min(_ANGLE_SLACK, 4 * self.noise / lever)

    def digits(self, value: float, *, angle: bool = False) -> float:
        """How much typing a size takes, from 0 for a round number to `UNTYPED` for one that was computed."""
        if (known := self._digits.get((value, angle))) is not None:
            return known
        slack = 1e-3 if angle else 2 * self.noise
        cost = _typing(value, slack)
        if cost > _INCH_COST and not angle and self.sketch.units == "mm":
            cost = min(cost, _INCH_COST + _typing(value / 25.4, slack / 25.4))
        self._digits[value, angle] = cost
        return cost

    def _figures(self) -> Iterator[Figure]:
        sides, seen = [], dict[tuple, list[Side]]()
        for index, primitive in enumerate(self.sketch.primitives):
            side = self._side(index, primitive)
            others = seen.setdefault((side.kind, primitive.construction, *sorted((side.start, side.end))), [])
            twin = next((each for each in others if abs(each.middle - side.middle) <= self.tolerance), None)
            if twin and (side.kind != "other" or side.length):
                self.twins.append((twin.curves[0], index))
            elif (
                side.start == side.end
                and 0 < side.length <= math.tau * self.tolerance
                and side.kind != "circle"
            ):
                self.slivers.append(index)
            elif side.start == side.end or primitive.construction:
                others.append(side)
                yield self._figure([side], side.start == side.end and side.length > 0)
            else:
                others.append(side)
                sides.append(side)
        ends = np.array([(side.start, side.end) for side in sides], int).reshape(-1, 2)
        groups, degrees = defaultdict(list), np.bincount(ends.ravel()).tolist()
        for side, group in zip(sides, first_linked(ends, len(self.at))[ends[:, 0]].tolist(), strict=True):
            groups[group].append(side)
        for group in groups.values():
            if all(degrees[side.start] == degrees[side.end] == 2 for side in group):
                yield self._figure(self._merged(self._in_order(group)), True)
            else:
                yield self._figure(group, False)

    def _side(self, index: int, primitive: Primitive) -> Side:
        nodes = [self.node_of[f"{primitive.id}.{part}"] for part in primitive.parts]
        if isinstance(primitive, Arc):  # as `along` and `length` would, with the angles worked out once
            center = complex(*primitive.center)
            spoke = complex(*primitive.start) - center
            sweep = cmath.phase((complex(*primitive.end) - center) / spoke) % math.tau or math.tau
            middle, length = center + spoke * cmath.rect(1, sweep / 2), abs(spoke) * sweep
        else:
            middle, length = complex(*primitive.along(0.5)), primitive.length
        if isinstance(primitive, Line):
            return Side("line" if length else "other", [index], nodes[0], nodes[1], middle, length)
        if isinstance(primitive, Circle):
            return Side(
                "circle", [index], nodes[0], nodes[0], middle, length, nodes[0], primitive.radius, math.tau
            )
        if isinstance(primitive, Arc):
            kind = "circle" if nodes[0] == nodes[1] and primitive.sweep > math.pi else "arc"
            radius = primitive.radius
            inner = nodes[:1] * (kind == "circle")
            return Side(
                kind, [index], nodes[0], nodes[1], middle, length, nodes[2], radius, length / radius, inner
            )
        ends = nodes[-2:] if "end" in primitive.parts else (nodes or [self.node_of[primitive.id]])[:1] * 2
        handles = [node for node in nodes if node not in ends]
        return Side("other", [index], ends[0], ends[1], middle, length, inner=handles, free=length > 0)

    def _in_order(self, sides: list[Side]) -> list[Side]:
        """The sides of a loop, end to start and counter-clockwise."""
        meeting = defaultdict(list)
        for side in sides:
            meeting[side.start].append(side)
            meeting[side.end].append(side)
        loop = sides[:1]
        while len(loop) < len(sides):
            first, second = meeting[loop[-1].end]
            following = second if first is loop[-1] else first
            if following.start != loop[-1].end:
                following.reverse()
            loop.append(following)
        origin = loop[0].middle
        area = sum(((side.middle - origin).conjugate() * self.chord(side)).imag for side in loop)
        if area < 0:
            for side in loop:
                side.reverse()
        return loop[::-1] if area < 0 else loop

    def _continues(self, first: Side, second: Side) -> bool:
        if first.kind == second.kind == "line":
            whole = self.at[second.end] - self.at[first.start]
            off = abs((self.chord(first) * unit(whole).conjugate()).imag)
            return abs(whole) > first.length and off <= min(2 * self.noise, self.tolerance)
        return (
            first.kind == second.kind == "arc"
            and first.center == second.center
            and first.sweep * second.sweep > 0
        )

    def _merged(self, loop: list[Side]) -> list[Side]:
        """With lines that go straight on, and arcs of one circle, as one side."""
        first = next((at for at, side in enumerate(loop) if not self._continues(loop[at - 1], side)), 0)
        merged: list[Side] = []
        for side in loop[first:] + loop[:first]:
            if not merged or not self._continues(last := merged[-1], side):
                merged.append(side)
                continue
            last.inner.append(last.end)
            last.curves += side.curves
            last.end, last.length, last.sweep = side.end, last.length + side.length, last.sweep + side.sweep
            start, center = self.at[last.start], self.at[last.center]
            turned = center + (start - center) * cmath.rect(1, last.sweep / 2)
            last.middle = turned if side.kind == "arc" else start + self.chord(last) / 2
        if len(merged) == 1 and merged[0].kind == "arc":
            merged[0].kind = "circle"
            merged[0].inner.append(merged[0].start)
        return merged

    def _figure(self, sides: list[Side], closed: bool) -> Figure:
        nodes = {node: None for side in sides for node in (side.start, side.end, side.center, *side.inner)}
        nodes.pop(-1, None)
        points = [point for side in sides for point in self.along(side)]
        guide = self.sketch.primitives[sides[0].curves[0]].construction or not sides[0].length
        return Figure(sides, closed and not guide, list(nodes), points, guide)

    def along(self, side: Side) -> list[complex]:
        """From start to end, with every point that is furthest along an axis."""
        start, end = self.at[side.start], self.at[side.end]
        if side.kind == "other" and side.length:
            curve = self.sketch.primitives[side.curves[0]]
            points = curve.sample(48).view(complex)[:, 0].tolist()
            return points if abs(points[0] - start) <= abs(points[-1] - start) else points[::-1]
        if not side.radius:
            return [start, end]
        center = self.at[side.center]
        first = 0.0 if side.kind == "circle" else cmath.phase(start - center) / _SAMPLED_TURN
        low, high = sorted((first, first + side.sweep / _SAMPLED_TURN))
        steps = range(math.ceil(low + 1e-6), math.ceil(high - 1e-6))[:: 1 if side.sweep > 0 else -1]
        between = [center + cmath.rect(side.radius, step * _SAMPLED_TURN) for step in steps]
        return [center + side.radius, *between] if side.kind == "circle" else [start, *between, end]


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def near_groups(points: np.ndarray, reach: float) -> np.ndarray:
    """(N,) for each of (N, 2) points, the first that a chain of steps within `reach` links it to."""
    neighbours = KDTree(points).query(points, range(1, 5), distance_upper_bound=reach)[1]
    rows, columns = np.nonzero(neighbours < len(points))
    cells = np.unique(np.floor(points / reach * 2).view(complex), return_index=True, return_inverse=True)
    # Sharing a cell links any number of points that lie on each other, which the nearest few would not.
    stacked = np.column_stack([np.arange(len(points)), cells[1][cells[2].ravel()]])
    return first_linked(np.vstack([np.column_stack([rows, neighbours[rows, columns]]), stacked]), len(points))


def _with_gaps_bridged(sketch: Sketch, refs: list[str], places: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Two loose ends with a hairline gap between them are one node, so their outline counts as closed."""
    ends = np.flatnonzero([ref.endswith((".start", ".end")) for ref in refs])
    loose = ends[np.bincount(groups[ends], minlength=len(refs))[groups[ends]] == 1]
    if len(loose) < 2:
        return groups
    reach = TOUCHING_GAPS * largest_gap(sketch)
    gaps, nearest = KDTree(places[loose]).query(places[loose], [2], distance_upper_bound=reach)
    renamed = np.arange(len(refs))
    for at, other in enumerate(nearest[:, 0].tolist()):
        if at < other < len(loose) and nearest[other, 0] == at:
            first, second = (sketch[owner(refs[loose[each]])] for each in (at, other))
            is_drawn = not (first.construction or second.construction)
            if is_drawn and first is not second and gaps[at, 0] < min(first.length, second.length) / 3:
                renamed[groups[loose[other]]] = groups[loose[at]]
    return renamed[groups]


def equal_runs(values: Sequence[float], tolerance: float) -> list[list[int]]:
    """The indices of the values, in groups that agree, from the smallest value up."""
    groups: list[list[int]] = []
    for at in sorted(range(len(values)), key=values.__getitem__):
        if groups and values[at] - values[groups[-1][0]] <= tolerance:
            groups[-1].append(at)
        else:
            groups.append([at])
    return [sorted(group) for group in groups]


def _typing(value: float, slack: float) -> float:
    for step, cost in zip(_STEPS, _STEP_COSTS, strict=True):
        if abs(math.remainder(value, step)) <= min(slack, step / 50) < abs(value):
            return cost
    return UNTYPED
