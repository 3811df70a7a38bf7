"""The equations of each type of constraint. Sides, senses and gaps come from the stored geometry."""

import cmath
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.sketch.document.constraints import RIGID, SIGNATURES, Constraint
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver.equations import (
    ACROSS,
    ALONG,
    ANGLE,
    DIFFERENCE,
    DISTANCE,
    EQUAL_LENGTH,
    MIDDLE,
    MIDDLE_ACROSS,
    ON_ELLIPSE,
    POINT_OPERANDS,
    SLANT,
    Equations,
)
from shapelift.sketch.solver.unknowns import X_AXIS, Y_AXIS, Unknowns

_SHORTEST_LEVER = 1e-4
"""An angle's residual is measured along at least this share of the sketch's size."""
_ROW_LENGTH = 7


@dataclass(frozen=True)
class System:
    unknowns: Unknowns
    equations: Equations
    owners: np.ndarray
    """(R,) the index of each equation's constraint, ascending; -1 for those that keep a curve in shape."""
    incidental: np.ndarray
    """(R,) bool: side effects, which may repeat other constraints without being called redundant."""
    joints: list[int]
    """The SLANT equations of tangency at two ends. Their values give a smooth joint, not a cusp."""


def lower(
    sketch: Sketch, candidates: Sequence[Constraint] | None = None, unknowns: Unknowns | None = None
) -> System:
    """The equations of the sketch, or just those of `candidates` as if they were added to it."""
    writer = _Writer(sketch, candidates or (), unknowns or Unknowns(sketch))
    if candidates is None:
        writer.keep_shapes()
    rows = writer.rows
    ends = [len(rows)]
    for constraint in sketch.constraints if candidates is None else candidates:
        try:
            if constraint.driving:
                _RULES[constraint.type](writer, constraint.value, *constraint.refs)
        except (KeyError, TypeError, ValueError):
            sketch.check_constraint(constraint)
            raise
        ends.append(len(rows))
    table = np.frombuffer(struct.pack(f"{len(rows)}d", *rows)).reshape(-1, _ROW_LENGTH)
    kinds, operands = table[:, 0].astype(np.int64), table[:, 1:5].astype(np.int64)
    columns = operands.repeat(2, axis=1)
    columns[:, 1::2] = (operands + 1) * (np.arange(4) < POINT_OPERANDS[kinds, None])
    owners = np.searchsorted(ends, np.arange(0, len(rows), _ROW_LENGTH), side="right") - 1
    incidental = np.zeros(len(table), bool)
    incidental[writer.incidental] = True
    equations = Equations(kinds, columns, table[:, 5].copy(), table[:, 6].copy())
    return System(writer.unknowns, equations, owners, incidental, writer.joints)


class _Writer:
    """Each public method takes a constraint's value and references, and appends its equations."""

    def __init__(self, sketch: Sketch, candidates: Sequence[Constraint], unknowns: Unknowns) -> None:
        self.sketch, self.candidates, self.unknowns = sketch, candidates, unknowns
        self.points, self.lines, self.rounds = unknowns.points, unknowns.lines, unknowns.rounds
        self.rows: list[float] = []
        """Kind, a, b, c, d, value and factor of each equation, end to end."""
        self.incidental: list[int] = []
        self.joints: list[int] = []

    @cached_property
    def joins(self) -> Joins:
        return Joins(self.sketch.primitives, (*self.sketch.constraints, *self.candidates))

    def keep_shapes(self) -> None:
        for arc in self.unknowns.arcs.values():
            self._on_round(arc + 3, arc)
            self._on_round(arc + 5, arc)
        for id, points in self.unknowns.free_curves.items():
            if id + ".major" in self.points:
                self._turn(SLANT, points[0], points[1], points[0], points[2], math.pi / 2)
                for end in points[3:]:
                    self._on_ellipse(end, id)

    def coincident(self, _: None, first: str, second: str) -> None:
        self._same_point(self.points[first], self.points[second])

    def on(self, _: None, point: str, curve: str) -> None:
        if curve in self.rounds:
            self._on_round(self.points[point], self.rounds[curve])
        elif curve + ".major" in self.points:
            self._on_ellipse(self.points[point], curve)
        else:
            self._beside(self.lines[curve], self.points[point], 0.0)

    def horizontal(self, _: None, *refs: str) -> None:
        self.distance_y(0.0, *refs)

    def vertical(self, _: None, *refs: str) -> None:
        self.distance_x(0.0, *refs)

    def parallel(self, _: None, first: str, second: str) -> None:
        self._turn(SLANT, *self._ends(first), *self._ends(second), 0.0)

    def perpendicular(self, _: None, first: str, second: str) -> None:
        self._turn(SLANT, *self._ends(first), *self._ends(second), math.pi / 2)

    def collinear(self, _: None, first: str, second: str) -> None:
        if self.joins.shared(first, second):
            self.parallel(None, first, second)
            return
        shorter, longer = sorted((self._ends(first), self._ends(second)), key=self._length)
        for end in shorter:
            self._beside(longer[0], end, 0.0)

    def tangent(self, _: None, first: str, second: str) -> None:
        if second in self.lines:
            first, second = second, first
        center, numbers = self.rounds[second], self.unknowns.numbers
        if joint := self.joins.tangent_point(self.sketch, first, second):
            # An angle, since the distance form has no slope along the constraints that make the joint.
            on_first, on_second = (self.points[point] for point in joint)
            parts = joint[0].removeprefix(first), joint[1].removeprefix(second)
            if {".start", ".end"}.issuperset(parts):
                self.joints.append(len(self.rows) // _ROW_LENGTH)
            turn = math.pi * (parts[0] == parts[1])
            if first in self.lines:
                self._turn(SLANT, *self._ends(first), center, on_second, turn - math.pi / 2)
            else:
                self._turn(SLANT, self.rounds[first], on_first, center, on_second, turn)
        elif first in self.lines:
            line = self.lines[first]
            side = math.copysign(1, self.unknowns.side(line, center))
            self.rows += (ACROSS, line, line + 2, center, center + 2, 0.0, side)
        else:
            small, large = sorted((self.rounds[first], center), key=lambda slot: numbers[slot + 2])
            outside = self._length((small, large)) >= numbers[large + 2]
            self.rows += (DISTANCE, small, large, large + 2, small + 2, 0.0, 1.0 if outside else -1.0)

    def equal(self, _: None, first: str, second: str) -> None:
        if first in self.rounds:
            self._differ(self.rounds[first] + 2, self.rounds[second] + 2, 0.0)
        else:
            self.rows += (EQUAL_LENGTH, *self._ends(first), *self._ends(second), 0.0, 0.0)

    def concentric(self, _: None, first: str, second: str) -> None:
        self._same_point(self.rounds[first], self.rounds[second])

    def midpoint(self, _: None, point: str, line: str) -> None:
        self._halfway(self.points[point], *self._ends(line))

    def symmetric(self, _: None, first: str, second: str, mirror: str) -> None:
        pair = self._ends(first, second)
        if mirror in self.points:
            self._halfway(self.points[mirror], *pair)
        else:
            axis = self._ends(mirror)
            self.rows += (MIDDLE_ACROSS, *axis, *pair, 0.0, 0.0, ALONG, *axis, *pair, 0.0, 0.0)

    def normal(self, _: None, first: str, second: str) -> None:
        line, round = (first, second) if first in self.lines else (second, first)
        self._beside(self.lines[line], self.rounds[round], 0.0)

    def quadrant(self, _: None, point: str, round: str) -> None:
        slot, center = self.points[point], self.rounds[round]
        spoke = self.unknowns.vector(center, slot)
        level = abs(spoke.real) > abs(spoke.imag)
        self._differ(slot + level, center + level, 0.0)
        self._mark_incidental(1)
        self._on_round(slot, center)

    def offset(self, _: None, first: str, second: str) -> None:
        if first in self.lines:
            self._line_gap(first, second, None)
            return
        radius, other = self.rounds[first] + 2, self.rounds[second] + 2
        self._differ(radius, other, self.unknowns.numbers[radius] - self.unknowns.numbers[other])
        self._mark_incidental(2)
        self.concentric(None, first, second)

    def rigid(self, _: None, *refs: str) -> None:
        """Differences from one point, which the solver merges. What else holds in the group may repeat."""
        numbers, begin = self.unknowns.numbers, len(self.rows) // _ROW_LENGTH
        anchor, *points = dict.fromkeys(slot for ref in refs for slot in self.unknowns.points_of(ref))
        for slot in points:
            self._differ(slot, anchor, numbers[slot] - numbers[anchor])
            self._differ(slot + 1, anchor + 1, numbers[slot + 1] - numbers[anchor + 1])
        for ref in refs:
            if ref in self.rounds and ref not in self.unknowns.arcs:
                self._differ(self.rounds[ref] + 2, 0, numbers[self.rounds[ref] + 2])
        self.incidental += range(begin, len(self.rows) // _ROW_LENGTH)

    def fix(self, _: None, ref: str) -> None:
        if ref in self.unknowns.free_curves:
            self.rigid(None, ref)
            first, count = self.unknowns.free_curves[ref][0], 2
        elif ref in self.points:
            first, count = self.points[ref], 2
        else:
            first, count = (self.lines[ref], 4) if ref in self.lines else (self.rounds[ref], 3)
        for slot in range(first, first + count):
            self._differ(slot, 0, self.unknowns.numbers[slot])
        if ref in self.unknowns.arcs:
            for end in (first + 3, first + 5):
                self._turn(
                    ANGLE, X_AXIS, X_AXIS + 2, first, end, cmath.phase(self.unknowns.vector(first, end))
                )

    def distance(self, value: float | None, *refs: str) -> None:
        if len(refs) == 1 or (refs[0] in self.points and refs[1] in self.points):
            ends = self._ends(*refs)
            if value == 0:  # a distance has no derivative there
                self._same_point(*ends)
            else:
                self.rows += (DISTANCE, *ends, 0, 0, value or 0.0, 0.0)
        elif refs[0] in self.lines and refs[1] in self.lines:
            self._line_gap(refs[0], refs[1], value or 0.0)
        else:
            line, point = refs if refs[0] in self.lines else refs[::-1]
            slots = self.lines[line], self.points[point]
            self._beside(*slots, math.copysign(value or 0.0, self.unknowns.side(*slots)))

    def distance_x(self, value: float | None, *refs: str) -> None:
        start, end = self._ends(*refs)
        self.rows += (DIFFERENCE, end, start, 0, 0, value or 0.0, 0.0)

    def distance_y(self, value: float | None, *refs: str) -> None:
        start, end = self._ends(*refs)
        self.rows += (DIFFERENCE, end + 1, start + 1, 0, 0, value or 0.0, 0.0)

    def radius(self, value: float | None, round: str) -> None:
        self._differ(self.rounds[round] + 2, 0, value or 0.0)

    def diameter(self, value: float | None, round: str) -> None:
        self.radius((value or 0.0) / 2, round)

    def angle(self, value: float | None, *lines: str) -> None:
        first, second = lines if len(lines) > 1 else ("x_axis", *lines)
        self._turn(ANGLE, *self._ends(first), *self._ends(second), math.radians(value or 0.0))

    def _line_gap(self, first: str, second: str, gap: float | None) -> None:
        (line, _), ends = self._ends(first), self._ends(second)
        present = sum(self.unknowns.side(line, end) for end in ends) / 2
        value = present if gap is None else math.copysign(gap, present)
        self.rows += (MIDDLE_ACROSS, line, line + 2, *ends, value, 0.0)
        self._mark_incidental(1)
        self.parallel(None, first, second)

    def _ends(self, first: str, second: str | None = None) -> tuple[int, int]:
        """The slots of a line's ends, or of two points."""
        if second is None:
            slot = self.lines[first]
            return slot, slot + 2
        return self.points[first], self.points[second]

    def _length(self, ends: tuple[int, int]) -> float:
        return abs(self.unknowns.vector(*ends))

    def _differ(self, first: int, second: int, value: float) -> None:
        self.rows += (DIFFERENCE, first, second, 0, 0, value, 0.0)

    def _same_point(self, a: int, b: int) -> None:
        self.rows += (DIFFERENCE, a, b, 0, 0, 0.0, 0.0, DIFFERENCE, a + 1, b + 1, 0, 0, 0.0, 0.0)

    def _halfway(self, point: int, a: int, b: int) -> None:
        self.rows += (MIDDLE, point, a, b, 0, 0.0, 0.0, MIDDLE, point + 1, a + 1, b + 1, 0, 0.0, 0.0)

    def _on_round(self, point: int, center: int) -> None:
        self.rows += (DISTANCE, center, point, center + 2, 0, 0.0, 0.0)

    def _on_ellipse(self, point: int, ellipse: str) -> None:
        center, major, minor = self.unknowns.free_curves[ellipse][:3]
        self.rows += (ON_ELLIPSE, center, major, minor, point, 0.0, self._length((center, minor)))

    def _beside(self, line: int, point: int, gap: float) -> None:
        if line == X_AXIS:
            self._differ(point + 1, 0, gap)
        elif line == Y_AXIS:
            self._differ(point, 0, -gap)
        else:
            self.rows += (ACROSS, line, line + 2, point, 0, gap, 0.0)

    def _turn(self, kind: int, a: int, b: int, c: int, d: int, angle: float) -> None:
        lever = min(self._length((a, b)), self._length((c, d)))
        self.rows += (kind, a, b, c, d, angle, max(lever, _SHORTEST_LEVER * self.unknowns.size))

    def _mark_incidental(self, count: int) -> None:
        """Mark the next `count` equations."""
        first = len(self.rows) // _ROW_LENGTH
        self.incidental += range(first, first + count)


_RULES: dict[str, Callable[..., None]] = {type: getattr(_Writer, type) for type in (*SIGNATURES, RIGID)}
