"""The solver's unknowns: a sketch's coordinates and radii as one vector of slots, and back."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import (
    Arc,
    Circle,
    Ellipse,
    FreeCurve,
    Line,
    Point,
    Primitive,
    Spline,
    Text,
)

ORIGIN, X_AXIS, Y_AXIS = 0, 2, 6
CONSTANTS = 10
"""The datums take the first slots, which never change."""
ARC_POINTS = np.array([0, 1, 3, 4, 5, 6])
"""Among an arc's slots, those of its centre, start and end."""

SOLVED = 1e-10
"""The largest residual of a solved sketch, as a share of its size."""
_ROUNDING = 2e-15


class Unknowns:
    """Slots of a point: x, y. Of a line: start, end. Of a circle: centre, radius. An arc adds start, end.

    An ellipse has its `parts`. A spline has its ends and the poles that constraints name; the rest follow.
    """

    def __init__(self, sketch: Sketch) -> None:
        self.primitives, self._constraints = sketch.primitives, sketch.constraints
        self.size = size = sketch.size
        self.points = points = {"origin": ORIGIN}
        self.lines = lines = {"x_axis": X_AXIS, "y_axis": Y_AXIS}
        self.rounds: dict[str, int] = {}
        self.arcs: dict[str, int] = {}
        self.free_curves: dict[str, range] = {}
        """The slots of the points of each spline and ellipse."""
        self.numbers = numbers = [0.0, 0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, 0.0, size]
        firsts = []
        for primitive in self.primitives:
            id, slot = primitive.id, len(numbers)
            firsts.append(slot)
            if isinstance(primitive, Line):
                lines[id], points[id + ".start"], points[id + ".end"] = slot, slot, slot + 2
                numbers += (*primitive.start, *primitive.end)
            elif isinstance(primitive, Point | Text):
                points[id] = slot
                numbers += primitive.at
            elif isinstance(primitive, FreeCurve):
                for ref in self._handles(primitive):
                    points[ref] = len(numbers)
                    numbers += sketch.point(ref)
                if isinstance(primitive, Spline) and primitive.closed:
                    points[id + ".end"] = slot
                self.free_curves[id] = range(slot, len(numbers), 2)
            else:
                self.rounds[id] = points[id + ".center"] = slot
                numbers += (*primitive.center, primitive.radius)
                if isinstance(primitive, Arc):
                    self.arcs[id], points[id + ".start"], points[id + ".end"] = slot, slot + 3, slot + 5
                    numbers += (*primitive.start, *primitive.end)
        self.firsts = np.array(firsts, np.int64)
        self.slots = np.array(numbers, float)

    @cached_property
    def _named_poles(self) -> dict[str, list[str]]:
        poles: dict[str, list[str]] = {}
        for ref in dict.fromkeys(ref for each in self._constraints for ref in each.refs if ".pole" in ref):
            poles.setdefault(owner(ref), []).append(ref)
        return poles

    def _handles(self, curve: FreeCurve) -> list[str]:
        parts = ("start",) if isinstance(curve, Spline) and curve.closed else curve.parts
        return [f"{curve.id}.{part}" for part in parts] + self._named_poles.get(curve.id, [])

    def points_of(self, ref: str) -> Sequence[int]:
        """The slots of the points that place `ref`. A circle has its radius besides."""
        if ref in self.points:
            return (self.points[ref],)
        if ref in self.lines:
            return self.lines[ref], self.lines[ref] + 2
        if ref in self.arcs:
            return self.arcs[ref], self.arcs[ref] + 3, self.arcs[ref] + 5
        return self.free_curves.get(ref) or (self.rounds[ref],)

    def tolerance(self, slots: np.ndarray) -> float:
        """The largest residual that counts as solved. Far from the origin, rounding sets the limit."""
        return max(SOLVED * self.size, 4 * _ROUNDING * float(np.abs(slots).max()))

    def vector(self, start: int, end: int) -> complex:
        numbers = self.numbers
        return complex(numbers[end] - numbers[start], numbers[end + 1] - numbers[start + 1])

    def side(self, line: int, point: int) -> float:
        """How far the point lies to the left of the line."""
        direction = self.vector(line, line + 2)
        return (self.vector(line, point) * direction.conjugate()).imag / (abs(direction) or math.inf)

    def segments(self) -> np.ndarray:
        """(S, 4) slots, from x and y to x and y, of the vectors that give the primitives their shape."""
        slots = [slot + place for slot in list(self.lines.values())[2:] for place in range(4)]
        for slot in self.rounds.values():
            slots += (0, 0, slot + 2, 0)
        for slot in self.arcs.values():
            slots += range(slot + 3, slot + 7)
        for id, points in self.free_curves.items():
            for end in points[1:3] if id + ".major" in self.points else ():
                slots += (points[0], points[0] + 1, end, end + 1)
        return np.array(slots, np.int64).reshape(-1, 4)

    def touched(self, slot_mask: np.ndarray) -> list[int]:
        """The indices of the primitives that have a marked slot."""
        return (
            np.logical_or.reduceat(slot_mask, self.firsts).nonzero()[0].tolist() if len(self.firsts) else []
        )

    def primitives_at(self, slots: np.ndarray) -> tuple[Primitive, ...]:
        """The primitives with these slots. Those that have moved by rounding alone stay as they were."""
        primitives, numbers, firsts = list(self.primitives), slots.tolist(), self.firsts.tolist()
        for index in self.touched(np.abs(slots - self.slots) > _ROUNDING * self.size):
            old, at = primitives[index], firsts[index]
            first = numbers[at], numbers[at + 1]
            if isinstance(old, Line):
                end = numbers[at + 2], numbers[at + 3]
                primitives[index] = Line(old.id, first, end, old.construction, old.layer, old.color, old.fill)
            elif isinstance(old, Arc):
                start, end = (numbers[at + 3], numbers[at + 4]), (numbers[at + 5], numbers[at + 6])
                primitives[index] = Arc(
                    old.id, first, start, end, old.construction, old.layer, old.color, old.fill
                )
            elif isinstance(old, Circle):
                primitives[index] = Circle(
                    old.id, first, numbers[at + 2], old.construction, old.layer, old.color, old.fill
                )
            elif isinstance(old, FreeCurve):
                primitives[index] = self._moved_curve(old, numbers)
            else:
                primitives[index] = replace(old, at=first)
        return tuple(primitives)

    def _moved_curve(self, old: FreeCurve, numbers: list[float]) -> FreeCurve:
        points = [(numbers[slot], numbers[slot + 1]) for slot in self.free_curves[old.id]]
        if isinstance(old, Ellipse):
            start, end = points[3:] or (None, None)
            return replace(old, center=points[0], major=points[1], minor=points[2], start=start, end=end)
        poles = list(old.with_ends(points[0], points[not old.closed]).poles)
        for ref, point in zip(self._named_poles.get(old.id, ()), points[2 - old.closed :], strict=True):
            poles[int(ref.rpartition("pole")[2]) - 1] = point
        return replace(old, poles=tuple(poles))
