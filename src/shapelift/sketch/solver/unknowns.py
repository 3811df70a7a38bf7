"""A sketch's geometry as one vector of slots, and back."""

import math

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Point, Primitive

ORIGIN, X_AXIS, Y_AXIS = 0, 2, 6
CONSTANTS = 10
"""The datums take the first slots, which never change."""

SOLVED = 1e-10
"""The largest residual of a solved sketch, as a share of its size."""
_ROUNDING = 2e-15


class Unknowns:
    """Slots of a point: x, y. Of a line: start, end. Of a circle: centre, radius. An arc adds start, end."""

    def __init__(self, sketch: Sketch) -> None:
        self.primitives = sketch.primitives
        self.size = size = sketch.size
        self.points = points = {"origin": ORIGIN}
        self.lines = lines = {"x_axis": X_AXIS, "y_axis": Y_AXIS}
        self.rounds: dict[str, int] = {}
        self.arcs: dict[str, int] = {}
        self.numbers = numbers = [0.0, 0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, 0.0, size]
        firsts = []
        for primitive in self.primitives:
            id, slot = primitive.id, len(numbers)
            firsts.append(slot)
            if isinstance(primitive, Line):
                lines[id], points[id + ".start"], points[id + ".end"] = slot, slot, slot + 2
                numbers += (*primitive.start, *primitive.end)
            elif isinstance(primitive, Point):
                points[id] = slot
                numbers += primitive.at
            else:
                self.rounds[id] = points[id + ".center"] = slot
                numbers += (*primitive.center, primitive.radius)
                if isinstance(primitive, Arc):
                    self.arcs[id], points[id + ".start"], points[id + ".end"] = slot, slot + 3, slot + 5
                    numbers += (*primitive.start, *primitive.end)
        self.firsts = np.array(firsts, np.int64)
        self.slots = np.array(numbers, float)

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
                primitives[index] = Line(old.id, first, end, old.construction, old.layer)
            elif isinstance(old, Arc):
                start, end = (numbers[at + 3], numbers[at + 4]), (numbers[at + 5], numbers[at + 6])
                primitives[index] = Arc(old.id, first, start, end, old.construction, old.layer)
            elif isinstance(old, Circle):
                primitives[index] = Circle(old.id, first, numbers[at + 2], old.construction, old.layer)
            else:
                primitives[index] = Point(old.id, first, old.construction, old.layer)
        return tuple(primitives)
