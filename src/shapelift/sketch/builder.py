"""Building and editing a sketch in Python."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import TYPE_CHECKING, Any

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import parse_angle, parse_length, unit_named
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Point, Primitive

if TYPE_CHECKING:
    from shapelift.sketch.solver.solving import Solution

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
    """Draw roughly, constrain, and solve. The drawing methods take `id`, `construction` and `layer`.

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
        self._ids = {primitive.id for primitive in self._primitives}
        self._numbers = {letter: count(1) for letter in "plca"}

    @property
    def sketch(self) -> Sketch:
        """What has been built, checked but not solved."""
        return replace(
            self._base, primitives=tuple(self._primitives), constraints=tuple(self._constraints)
        ).checked()

    def point(self, at: Pair, **options: Any) -> Ref:
        return self._add(Point, [_xy(at)], **options)

    def line(self, start: Pair, end: Pair, **options: Any) -> Ref:
        return self._add(Line, [_xy(start), _xy(end)], **options)

    def circle(self, center: Pair, radius: float | str, **options: Any) -> Ref:
        return self._add(Circle, [_xy(center), parse_length(radius, self._base.units)], **options)

    def arc(self, center: Pair, start: Pair, end: Pair, **options: Any) -> Ref:
        """Counter-clockwise from `start` to `end`."""
        return self._add(Arc, [_xy(center), _xy(start), _xy(end)], **options)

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
        """Add a constraint. A dimension's `value` may have units; without one it keeps what it measures."""
        constraint = Constraint(type, tuple(map(str, refs)), None, name, driving)
        if value is not None:
            number = parse_angle(value) if type == "angle" else parse_length(value, self._base.units)
            constraint = replace(constraint, value=number)
        elif constraint.is_dimension:
            geometry = Sketch(tuple(self._primitives))
            geometry.check_constraint(replace(constraint, driving=False))
            constraint = replace(constraint, value=geometry.measure(type, *refs))
        self._constraints.append(constraint)

    def solve(self, values: Mapping[str, float | str] | None = None) -> "Solution":
        from shapelift.sketch.solver.solving import solve

        return solve(self.sketch, values)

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
