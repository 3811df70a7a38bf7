"""Building and editing a sketch in Python."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import TYPE_CHECKING, Any

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.formulas import is_formula
from shapelift.sketch.document.parameters import Parameter
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import parse_angle, parse_length, unit_named
from shapelift.sketch.geometry.beziers import even_knots
from shapelift.sketch.geometry.primitives import (
    Arc,
    Circle,
    Ellipse,
    Line,
    Point,
    Primitive,
    Spline,
    Text,
    polar,
)

if TYPE_CHECKING:
    from shapelift.sketch.solver import Solution

Pair = Sequence[float]


class Ref(str):
    """A primitive's id, which also names its points: `line.start`, `arc.center`."""

    @property
    def start(self) -> str:
        return f"{self}.start"

    @property
    def end(self) -> str:
        return f"{self}.end"

    @property
    def center(self) -> str:  # type: ignore[override]
        return f"{self}.center"


class SketchBuilder:
    """Draw roughly, constrain, and solve. The drawing methods take `id`, `construction`, `layer`, `color`.

    >>> draft = SketchBuilder()
    >>> bottom, right, top, left = draft.rectangle((0, 0), (40, 20))
    >>> draft.constrain("distance", bottom, value="2in", name="width")
    >>> draft.solve().sketch.size
    50.8
    """

    def __init__(self, sketch: Sketch | None = None, *, units: str = "mm") -> None:
        """Starts from `sketch`, in its units, if one is given."""
        self._base = sketch or Sketch(units=unit_named(units))
        self._primitives: list[Primitive] = list(self._base.primitives)
        self._constraints = list(self._base.constraints)
        self._parameters = list(self._base.parameters)
        self._ids = {primitive.id for primitive in self._primitives}
        self._numbers = {letter: count(1) for letter in "plcaset"}

    @property
    def sketch(self) -> Sketch:
        """What has been built, checked but not solved."""
        built = replace(
            self._base,
            primitives=tuple(self._primitives),
            constraints=tuple(self._constraints),
            parameters=tuple(self._parameters),
        )
        return built.checked().with_values({})

    def parameter(self, name: str, value: float | str, kind: str = "length") -> None:
        """Name a value, or a formula of other names. Its `kind` is "length", "angle" or "number"."""
        self._parameters.append(Parameter.of(name, value, kind, self._base.units))

    def point(self, at: Pair, **options: Any) -> Ref:
        return self._add(Point, [_xy(at)], **options)

    def line(self, start: Pair, end: Pair, **options: Any) -> Ref:
        return self._add(Line, [_xy(start), _xy(end)], **options)

    def circle(self, center: Pair, radius: float | str, **options: Any) -> Ref:
        return self._add(Circle, [_xy(center), parse_length(radius, self._base.units)], **options)

    def arc(self, center: Pair, start: Pair, end: Pair, **options: Any) -> Ref:
        """Counter-clockwise from `start` to `end`."""
        return self._add(Arc, [_xy(center), _xy(start), _xy(end)], **options)

    def ellipse(
        self, center: Pair, major: float | str, minor: float | str, angle: float | str = 0, **options: Any
    ) -> Ref:
        """With these half axes, the first at `angle` degrees from the x axis."""
        turn = math.radians(parse_angle(angle))
        ends = (
            polar(_xy(center), parse_length(half, self._base.units), turn + quarter * math.pi / 2)
            for quarter, half in enumerate((major, minor))
        )
        return self._add(Ellipse, [_xy(center), *ends], **options)

    def spline(self, *poles: Pair, degree: int = 3, **options: Any) -> Ref:
        """The B-spline with these control points and even knots. It starts and ends on the outer two."""
        degree = min(degree, len(poles) - 1)
        return self._add(Spline, [tuple(map(_xy, poles)), even_knots(len(poles), degree), degree], **options)

    def text(self, at: Pair, text: str, height: float | str, angle: float | str = 0, **options: Any) -> Ref:
        """Lettering whose baseline starts at `at`, at `angle` degrees. It also takes `align` and `font`."""
        size, turn = parse_length(height, self._base.units), math.radians(parse_angle(angle))
        return self._add(Text, [_xy(at), text, size, turn], **options)

    def polyline(self, *points: Pair, closed: bool = False, **options: Any) -> list[Ref]:
        """Lines through the points, joined by `coincident` constraints."""
        lines = [self.line(*ends, **options) for ends in pairwise(points + points[:closed])]
        for line, following in pairwise(lines + lines[:closed]):
            self.constrain("coincident", line.end, following.start)
        return lines

    def rectangle(self, corner: Pair, opposite: Pair, **options: Any) -> list[Ref]:
        """Four joined lines, in turn horizontal and vertical, starting at `corner`."""
        corners = corner, (opposite[0], corner[1]), opposite, (corner[0], opposite[1])
        lines = self.polyline(*corners, closed=True, **options)
        for line, type in zip(lines, ("horizontal", "vertical") * 2, strict=True):
            self.constrain(type, line)
        return lines

    def constrain(
        self,
        type: str,
        *refs: str,
        value: float | str | None = None,
        name: str | None = None,
        driving: bool = True,
    ) -> None:
        """Add a constraint. A dimension's `value` is a length or a formula; by default it is measured."""
        constraint = Constraint(type, tuple(map(str, refs)), None, name, driving)
        if isinstance(value, str) and is_formula(value):
            constraint = replace(constraint, value=1.0, expression=value)  # `sketch` works it out
        elif value is not None:
            number = parse_angle(value) if type == "angle" else parse_length(value, self._base.units)
            constraint = replace(constraint, value=number)
        elif constraint.is_dimension:
            geometry = Sketch(tuple(self._primitives))
            geometry.check_constraint(replace(constraint, driving=False))
            constraint = replace(constraint, value=geometry.measure(type, *refs))
        self._constraints.append(constraint)

    def solve(self, values: Mapping[str, float | str] | None = None) -> "Solution":
        return self.sketch.solve(**values or {})

    def _repr_svg_(self) -> str:
        return self.sketch._repr_svg_()

    def _add(self, shape: Any, geometry: list[Any], id: str | None = None, **options: Any) -> Ref:
        letter = shape.type[0]
        id = id or next(
            new for number in self._numbers[letter] if (new := f"{letter}{number}") not in self._ids
        )
        self._ids.add(id)
        self._primitives.append(shape(id, *geometry, **options))
        return Ref(id)


def _xy(point: Pair) -> tuple[float, float]:
    x, y = point
    return float(x), float(y)
