"""The dimensions that a DXF draws, as dimensions that measure the primitives they point at."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.outlines import largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Point

LINEAR, ALIGNED, ANGULAR, DIAMETER, RADIUS, ANGULAR_3_POINTS, ORDINATE = range(7)
_PARALLEL = 1e-6
"""The sine of an angle that counts as none."""


class Drawn(NamedTuple):
    """A DIMENSION entity, in the sketch's coordinates."""

    kind: int
    points: Sequence[complex]
    """Its definition points 1 to 5, with the groups 10, 13, 14, 15 and 16."""
    direction: complex
    """What a linear or an ordinate dimension measures along."""


class Matcher:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch, self.reach = sketch, 2 * largest_gap(sketch)
        # Points of the part come before those of centre lines and marks, and centres before ends.
        ranked = sorted(
            sketch.primitives,
            key=lambda each: (each.construction, isinstance(each, Point), isinstance(each, Line)),
        )
        self.refs = [
            ref
            for each in ranked
            for ref in (
                [each.id] if isinstance(each, Point) else [f"{each.id}.{part}" for part in each.parts]
            )
        ]
        self.places = np.array([complex(*sketch.point(ref)) for ref in self.refs], complex)
        self.lines = [each for each in ranked if isinstance(each, Line) and each.length]
        self.ends = np.array([(complex(*each.start), complex(*each.end)) for each in self.lines]).reshape(
            -1, 2
        )
        self.rounds = [each for each in ranked if isinstance(each, Arc | Circle)]
        self.rims = np.array([(complex(*each.center), each.radius) for each in self.rounds]).reshape(-1, 2)

    def dimension(self, drawn: Drawn) -> Constraint | None:
        """None if it points at nothing that is drawn."""
        base, first, second, vertex, _ = drawn.points
        if drawn.kind in (RADIUS, DIAMETER):
            center = base if drawn.kind == RADIUS else (base + vertex) / 2
            return self._measure(
                "radius" if drawn.kind == RADIUS else "diameter", self._round(center, abs(vertex - center))
            )
        if drawn.kind in (ANGULAR, ANGULAR_3_POINTS):
            legs = (
                ((first, second), (vertex, base))
                if drawn.kind == ANGULAR
                else ((vertex, first), (vertex, second))
            )
            return self._measure("angle", *(self._line(start, end - start) for start, end in legs))
        if drawn.kind == ORDINATE:
            first, second = base, first
        direction = second - first if drawn.kind == ALIGNED else drawn.direction
        return self._linear(first, second, cmath.rect(1, cmath.phase(direction)), drawn.kind == ALIGNED)

    def _linear(self, first: complex, second: complex, along: complex, aligned: bool) -> Constraint | None:
        span = ((second - first) / along).real
        if round := self._round((first + second) / 2, abs(span) / 2):
            return self._measure("diameter", round)
        if span * (along.real + along.imag) < 0:
            first, second = second, first
        upright = min(abs(along.real), abs(along.imag)) < _PARALLEL
        points = [self._point(at) for at in (first, second)]
        if upright:
            refs = [
                point or self._abreast(at, along) for point, at in zip(points, (first, second), strict=True)
            ]
            return self._measure("distance_x" if abs(along.real) > 0.5 else "distance_y", *refs)
        if all(points) and (aligned or abs(((second - first) / along).imag) <= self.reach):
            return self._measure("distance", *points)
        lines = [self._line(at, 1j * along) for at in (first, second)]
        return self._measure("distance", points[0], lines[1]) or self._measure(
            "distance", points[1] or lines[1], lines[0]
        )

    def _measure(self, type: str, *refs: str | None) -> Constraint | None:
        found = tuple(ref for ref in refs if ref)
        if len(set(found)) < len(refs):
            return None
        return Constraint(type, found, self.sketch.measure(type, *found), driving=False)

    def _point(self, at: complex) -> str | None:
        return next((self.refs[index] for index in np.flatnonzero(abs(self.places - at) <= self.reach)), None)

    def _abreast(self, at: complex, along: complex) -> str | None:
        """The nearest point on the same extension line, for a dimension that starts partway along an edge."""
        offsets = (self.places - at) / along
        level = np.flatnonzero(abs(offsets.real) <= self.reach)
        return self.refs[level[abs(offsets[level]).argmin()]] if len(level) else None

    def _round(self, center: complex, radius: float) -> str | None:
        near = np.flatnonzero(abs(self.rims - [center, radius]).sum(axis=1) <= self.reach)
        return self.rounds[near[0]].id if len(near) else None

    def _line(self, at: complex, direction: complex) -> str | None:
        """The nearest line that lies along the one through `at`."""
        offsets = (self.ends - at) / cmath.rect(1, cmath.phase(direction))
        along = np.flatnonzero(abs(offsets.imag).max(axis=1, initial=-math.inf) <= self.reach)
        return self.lines[along[abs(offsets[along].mean(axis=1)).argmin()]].id if len(along) else None
