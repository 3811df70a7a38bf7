"""Where constraints make curves meet. Tangency at such a point is a different equation."""

from collections import defaultdict
from collections.abc import Iterable

from shapelift.sketch.constraints import Constraint
from shapelift.sketch.primitives import Primitive


class Joins:
    def __init__(self, primitives: Iterable[Primitive], constraints: Iterable[Constraint]) -> None:
        self._parents: dict[str, str] = {}
        self._points_on: dict[str, list[str]] = defaultdict(list)
        for primitive in primitives:
            if "start" in primitive.parts:
                self._points_on[primitive.id] = [f"{primitive.id}.start", f"{primitive.id}.end"]
        for constraint in constraints:
            if constraint.type == "coincident":
                first, second = map(self.group, constraint.refs)
                if first != second:
                    self._parents[first] = second
            elif constraint.type in ("on", "midpoint", "quadrant"):
                point, curve = constraint.refs
                self._points_on[curve].append(point)
        self._groups_on: dict[str, dict[str, str]] = {}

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

    def _on(self, curve: str) -> dict[str, str]:
        if curve not in self._groups_on:
            # Reversed, so that a curve's own end is the reference that stays.
            self._groups_on[curve] = {self.group(point): point for point in reversed(self._points_on[curve])}
        return self._groups_on[curve]
