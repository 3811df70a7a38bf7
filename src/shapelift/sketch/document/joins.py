"""Where constraints make curves meet. Tangency at such a point is a different equation."""

import math
from collections import defaultdict
from collections.abc import Iterable

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Line, Primitive, bearing


class Joins:
    def __init__(self, primitives: Iterable[Primitive], constraints: Iterable[Constraint]) -> None:
        self._parents: dict[str, str] = {}
        self._groups_on: dict[str, dict[str, str]] = {}
        self._points_on: dict[str, list[str]] = defaultdict(list)
        for primitive in primitives:
            if "start" in primitive.parts:
                self._points_on[primitive.id] = [f"{primitive.id}.start", f"{primitive.id}.end"]
        for constraint in constraints:
            if constraint.type == "coincident":
                self.join(*constraint.refs)
            elif constraint.type in ("on", "midpoint", "quadrant"):
                point, curve = constraint.refs
                self._points_on[curve].append(point)

    def join(self, first: str, second: str) -> bool:
        """Make two points coincident, and tell whether that is news."""
        first, second = self.group(first), self.group(second)
        if first != second:
            self._parents[first] = second
            self._groups_on.clear()
        return first != second

    def group(self, point: str) -> str:
        """One reference that stands for all points coincident with this one."""
        parents = self._parents
        while point in parents:
            parents[point] = parents.get(parents[point], parents[point])
            point = parents[point]
        return point

    def shared(self, first: str, second: str) -> list[tuple[str, str]]:
        """For each point that lies on both curves, its reference on the first and on the second."""
        on_first, on_second = self._on(first), self._on(second)
        fewer = min(on_first, on_second, key=len)
        return [(on_first[at], on_second[at]) for at in fewer if at in on_first and at in on_second]

    def tangent_point(self, sketch: Sketch, first: str, second: str) -> tuple[str, str] | None:
        """The shared point at which the two curves are nearest to tangent, if they share any."""

        def direction(id: str, point: str) -> float:
            curve = sketch[id]
            if isinstance(curve, Line):
                return curve.angle
            return bearing(*sketch.ends((f"{id}.center", point))) + math.pi / 2

        def kink(pair: tuple[str, str]) -> float:
            return abs(math.sin(direction(first, pair[0]) - direction(second, pair[1])))

        shared = self.shared(first, second)
        return min(shared, key=kink) if len(shared) > 1 else next(iter(shared), None)

    def _on(self, curve: str) -> dict[str, str]:
        if curve not in self._groups_on:
            # Reversed, so that a curve's own end is the reference that stays.
            self._groups_on[curve] = {self.group(point): point for point in reversed(self._points_on[curve])}
        return self._groups_on[curve]
