"""What all readers of other programs' files share: naming primitives and counting what was left out."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.approximation import CURVE_TOLERANCE_MM
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import MAX_DEGREE, MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import tally
from shapelift.sketch.geometry.beziers import Beziers, bezier_spans
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.geometry.curves import spline_of
from shapelift.sketch.geometry.primitives import Arc, Circle, Ellipse, Line, Point, Primitive, Spline, as_xy
from shapelift.sketch.geometry.recognition import ROUNDING_MM, recognized, single_piece

_ROUND = 1e-6
"""An ellipse whose axes agree within this share is a circle."""

Refs = dict[str, str]
"""Our reference for each part of a source's entity: "" for the whole, "start", "end" and "center"."""


class Collector:
    """Gathers one sketch. Points are complex; the four fields of style apply to what is added next."""

    def __init__(self, units: str | None) -> None:
        self.units = units
        self.primitives: list[Primitive] = []
        self.constraints: list[Constraint] = []
        self.notes: list[str] = []
        self.left_out: Counter[str] = Counter()
        """By singular noun phrase, with "(s)" where the plural ending goes if not at the end."""
        self.construction = False
        self.layer: str | None = None
        self.color: str | None = None
        self.fill: str | None = None
        self._numbers: Counter[str] = Counter()

    @property
    def style(self) -> tuple[Any, ...]:
        return self.construction, self.layer, self.color, self.fill

    def point(self, at: complex) -> Refs:
        return dict.fromkeys(("", "start", "end", "center"), self.make(Point, as_xy(at))[""])

    def line(self, start: complex, end: complex) -> Refs:
        return self.make(Line, as_xy(start), as_xy(end))

    def circle(self, center: complex, radius: float) -> Refs:
        return self.make(Circle, as_xy(center), float(radius))

    def arc(self, center: complex, start: complex, end: complex, clockwise: bool = False) -> Refs:
        """The result's "start" and "end" are those given here, whichever way the arc runs."""
        if not clockwise:
            return self.make(Arc, as_xy(center), as_xy(start), as_xy(end))
        return _swapped(self.arc(center, end, start))

    def piece(self, piece: Piece) -> Refs:
        """Its "start" and "end" are those of the piece, also where an arc runs the other way."""
        if piece.is_straight:
            return self.line(piece.start, piece.end)
        return self.arc(piece.center, piece.start, piece.end, piece.is_clockwise)

    def conic(self, center: complex, u: complex, v: complex, first: float, last: float) -> Refs:
        """The circle, arc or ellipse center + u cos t + v sin t, for t from `first` to `last`."""
        if abs(v - 1j * u) < _ROUND * abs(u) or abs(v + 1j * u) < _ROUND * abs(u):
            v = 1j * u * math.copysign(1, (v / u).imag)
            if abs(last - first) > math.tau - 1e-9:
                return self.circle(center, abs(u))
            start, end = (center + u * math.cos(at) + v * math.sin(at) for at in (first, last))
            return self.arc(center, start, end, (v / u).imag * (last - first) < 0)
        return self.ellipse(center, u, v, first, last)

    def ellipse(self, center: complex, u: complex, v: complex, first: float, last: float) -> Refs:
        """As `conic`, but an ellipse even if it is round. `u` and `v` are any conjugate half axes."""
        area = (u.conjugate() * v).imag
        turn = math.atan2(2 * (u.conjugate() * v).real, abs(u) ** 2 - abs(v) ** 2) / 2
        turn *= abs(abs(u) - abs(v)) + abs((u.conjugate() * v).real) > _ROUND * abs(u)
        major = u * math.cos(turn) + v * math.sin(turn)
        if abs(area) <= _ROUND**2 * abs(major) ** 2:  # seen from its edge
            reach = np.cos(np.linspace(first, last, 361) - turn)
            return self.line(center + major * reach.min(), center + major * reach.max())
        axes = center, center + major, center + 1j * abs(area) / major.conjugate()
        if abs(last - first) > math.tau - 1e-9:
            return self.make(Ellipse, *map(as_xy, axes), None, None)
        ends = [center + u * math.cos(at) + v * math.sin(at) for at in (first, last)]
        clockwise = area * (last - first) < 0
        refs = self.make(Ellipse, *map(as_xy, (*axes, *ends[:: -1 if clockwise else 1])))
        return _swapped(refs) if clockwise else refs

    def spline(
        self, poles: Sequence[complex], weights: Sequence[float], knots: Sequence[float], degree: int
    ) -> Spline:
        """The clamped form of any B-spline, in the present style. It is not added."""
        if not (0 < degree <= MAX_DEGREE and len(knots) == len(poles) + degree + 1 > 2 * degree + 1):
            raise ShapeliftError("has a spline whose degree, poles and knots do not agree. Export it again.")
        if (
            knots[0] == knots[degree] < knots[degree + 1]
            and knots[-degree - 2] < knots[-degree - 1] == knots[-1]
        ):
            plain = () if len(set(weights)) < 2 else tuple(map(float, weights))
            spline = Spline(
                "", tuple(map(as_xy, poles)), tuple(map(float, knots)), degree, plain, *self.style
            )
        else:
            spline = spline_of("", bezier_spans(poles, weights, knots, degree), *self.style)
        closed = cmath.isclose(complex(*spline.start), complex(*spline.end), rel_tol=1e-12, abs_tol=1e-12)
        return replace(spline, poles=(*spline.poles[:-1], spline.start)) if closed else spline

    def recognized(self, curve: Beziers) -> list[Piece | Beziers]:
        """The lines and arcs that a curve plainly is, and the rest of it. They are not added."""
        scale = millimetres(self.units)
        return recognized(curve, ROUNDING_MM / scale, 0.9 * CURVE_TOLERANCE_MM / scale)

    def as_one_piece(self, curve: Beziers) -> Piece | None:
        """The line, arc or circle that the whole curve plainly is, if any."""
        scale = millimetres(self.units)
        return single_piece(curve, ROUNDING_MM / scale, 0.9 * CURVE_TOLERANCE_MM / scale)

    def make(self, shape: Any, *geometry: Any) -> Refs:
        return self._append(shape(self.next_id(shape.type), *geometry, *self.style))

    def add(self, primitive: Primitive) -> Refs:
        """Under a new id, in its own style."""
        return self._append(replace(primitive, id=self.next_id(primitive.type)))

    def constrain(self, type: str, *refs: str) -> None:
        self.constraints.append(Constraint(type, refs))

    def geometry(self) -> Sketch:
        """The primitives so far."""
        return Sketch(tuple(self.primitives), (), self.units)

    def next_id(self, type: str) -> str:
        self._numbers[type] += 1
        return f"{type[0]}{self._numbers[type]}"

    def clip(self, first: int, area: Any) -> None:
        """Trim the primitives from index `first` on to a Shapely area."""
        from shapelift.sketch.document.polygons import clipped

        taken, self.primitives = self.primitives[first:], self.primitives[:first]
        tolerance = 0.1 * CURVE_TOLERANCE_MM / millimetres(self.units)
        for primitive, parts in zip(taken, clipped(taken, area, tolerance), strict=True):
            if parts == [primitive]:
                self.primitives.append(primitive)
                continue
            self.left_out["clipped part(s) of the drawing"] += 1
            for part in parts:
                self.add(part)

    def finish(self, name: str | None = None, license: str | None = None, **more: Any) -> Sketch:
        notes = (*self.notes, *[f"Left out {tally(self.left_out)}."] * bool(+self.left_out))
        return Sketch(
            tuple(self.primitives), tuple(self.constraints), self.units, name, notes, license, **more
        ).checked()

    def _append(self, primitive: Primitive) -> Refs:
        self.primitives.append(primitive)
        check_limit(len(self.primitives), MAX_PRIMITIVES, "primitives", "Split the drawing.")
        return {"": primitive.id} | {part: f"{primitive.id}.{part}" for part in primitive.parts}


def _swapped(refs: Refs) -> Refs:
    return refs | {"start": refs["end"], "end": refs["start"]}
