"""The sketch type."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.sketch.document.constraints import RIGID, SIGNATURES, Constraint, owner
from shapelift.sketch.document.parameters import Parameter, Variables
from shapelift.sketch.document.units import MILLIMETRES, millimetres, unit_named
from shapelift.sketch.geometry.primitives import (
    XY,
    Box,
    Ellipse,
    Line,
    Point,
    Primitive,
    Spline,
    Text,
    bearing,
    side_of,
)

if TYPE_CHECKING:
    from shapelift.sketch.solver import Solution

MAX_PRIMITIVES = 1_000_000
MAX_COORDINATE = 1e15
MAX_DEGREE = 25
"""Of a spline: the most that FreeCAD takes."""
_KINDS = {"circle": "round", "arc": "round", "text": "point"}
_COLOR = re.compile("#[0-9a-f]{6}")

DATUMS: dict[str, Primitive] = {
    "origin": Point("origin", (0.0, 0.0), True),
    "x_axis": Line("x_axis", (0.0, 0.0), (1.0, 0.0), True),
    "y_axis": Line("y_axis", (0.0, 0.0), (0.0, 1.0), True),
}


@dataclass(frozen=True, repr=False)
class Sketch:
    """Primitives and the constraints between them. Immutable: every edit returns a new sketch.

    The constructor checks nothing; `checked` does, and so do the readers and `SketchBuilder`.
    """

    primitives: tuple[Primitive, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    units: str | None = "mm"
    """A key of `units.MILLIMETRES`, "px", or None where the source stated none."""
    name: str | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What the user should know of how it was made: approximations, omissions, assumptions."""
    license: str | None = field(default=None, compare=False)
    """What the source document says of its licence."""
    parameters: tuple[Parameter, ...] = ()
    """Named values for the dimensions' formulas."""
    source: object = field(default=None, compare=False)
    """The FreeCAD document or SVG page that it was read from. Saved in that format, it goes back there."""

    def __post_init__(self) -> None:
        for sequence in ("primitives", "constraints", "notes", "parameters"):
            object.__setattr__(self, sequence, tuple(getattr(self, sequence)))

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Sketch{name}: {len(self.primitives)} primitives, {len(self.constraints)} constraints>"

    def __getitem__(self, id: str) -> Primitive:
        """The primitive or datum with this id."""
        return self._by_id[id]

    def __contains__(self, id: str) -> bool:
        return id in self._by_id

    @cached_property
    def _by_id(self) -> dict[str, Primitive]:
        return DATUMS | {primitive.id: primitive for primitive in self.primitives}

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Every valid reference, and whether it is a "point", "line", "round", "spline" or "ellipse"."""
        kinds = {}
        for id, primitive in self._by_id.items():
            kinds[id] = _KINDS.get(primitive.type, primitive.type)
            if id not in DATUMS:
                kinds.update({f"{id}.{part}": "point" for part in primitive.parts})
            if isinstance(primitive, Spline):
                kinds.update({f"{id}.pole{number}": "point" for number in range(2, len(primitive.poles))})
        return kinds

    def point(self, ref: str) -> XY:
        """Where the point `ref` is."""
        id = owner(ref)
        primitive, part = self[id], ref[len(id) + 1 :]
        if isinstance(primitive, Spline) and part.startswith("pole"):
            return primitive.poles[int(part[4:]) - 1]
        return getattr(primitive, part or "at")

    def ends(self, refs: tuple[str, ...]) -> tuple[XY, XY]:
        """The two points of `refs`, which is one line or two points."""
        line = self._by_id.get(refs[0])
        return (
            (line.start, line.end) if isinstance(line, Line) else (self.point(refs[0]), self.point(refs[1]))
        )

    @cached_property
    def bounds(self) -> Box:
        """Left, bottom, right and top of all primitives."""
        points = [point for primitive in self.primitives for point in primitive.extremes]
        xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def size(self) -> float:
        """The longer side of `bounds`, or 1 if it has no extent."""
        left, bottom, right, top = self.bounds
        return max(right - left, top - bottom) or 1.0

    @property
    def dimensions(self) -> dict[str, Constraint]:
        """The dimensions that have a name or an id, by that label; and the parameters, with no `refs`."""
        found = {
            each.name: Constraint(
                "angle" if each.kind == "angle" else "distance",
                (),
                each.value,
                each.name,
                expression=each.expression,
            )
            for each in self.parameters
        }
        return found | {each.label: each for each in self.constraints if each.label and each.is_dimension}

    @property
    def independent_parameters(self) -> dict[str, float]:
        """The parameters and labelled driving dimensions that no formula gives: what there is to set."""
        return self._variables.independent

    @property
    def _variables(self) -> Variables:
        return Variables(self.parameters, self.constraints, self.units)

    def with_values(self, values: Mapping[str, float | str]) -> "Sketch":
        """With new values for parameters and dimensions, and every formula worked out. Nothing moves.

        A value is a number, "2in", a formula such as "width / 2", or "+20" to add to the present one.
        """
        parameters, constraints = self._variables.assigned(values)
        for old, new in zip(self.constraints, constraints, strict=True):
            if new is not old and not (new.type == "angle" or 0 < (new.value or 0) <= MAX_COORDINATE):
                self.check_constraint(new)
        return self._with_same_primitives(parameters=parameters, constraints=constraints)

    def measure(self, type: str, *refs: str) -> float:
        """The value that a dimension of this type has at the present geometry."""
        if type in ("radius", "diameter"):
            return self[refs[0]].radius * (2 if type == "diameter" else 1)  # type: ignore[union-attr]
        lines = [ref for ref in refs if isinstance(self._by_id.get(ref), Line)]
        if type == "angle":
            *first, last = (bearing(*self.ends((line,))) for line in lines)
            return math.degrees(math.remainder(last - sum(first), math.tau))
        if len(refs) == 2 and lines:
            other = refs[1] if refs[0] == lines[0] else refs[0]
            point = self[other].along(0.5) if len(lines) == 2 else self.point(other)
            return abs(side_of(point, *self.ends((lines[0],))))
        start, end = self.ends(refs)
        if type == "distance":
            return math.dist(start, end)
        return end[type == "distance_y"] - start[type == "distance_y"]

    def adding(self, *items: Primitive | Constraint) -> "Sketch":
        """With these primitives and constraints appended. Nothing is solved."""
        constraints = tuple(item for item in items if isinstance(item, Constraint))
        primitives = tuple(item for item in items if not isinstance(item, Constraint))
        if not primitives:
            return self._with_same_primitives(constraints=self.constraints + constraints)
        return replace(
            self, primitives=self.primitives + primitives, constraints=self.constraints + constraints
        )

    def without(self, *items: str | int) -> "Sketch":
        """Without these primitives (by id, with their constraints) and constraints (by index, name or id)."""
        gone = set(items)
        ids = {primitive.id for primitive in self.primitives} & gone
        labels = gone - ids
        kept = []
        for index, each in enumerate(self.constraints):
            if each.type == RIGID:
                each = replace(each, refs=tuple(ref for ref in each.refs if owner(ref) not in ids))
            whole = each.refs and ids.isdisjoint(map(owner, each.refs))
            if whole and labels.isdisjoint((index, each.name, each.id)):
                kept.append(each)
        primitives = tuple(primitive for primitive in self.primitives if primitive.id not in ids)
        parameters = self._variables.parameters_for(kept)
        return replace(self, primitives=primitives, constraints=tuple(kept), parameters=parameters)

    def noting(self, notes: Iterable[str]) -> "Sketch":
        return self._with_same_primitives(notes=(*self.notes, *notes))

    def _with_same_primitives(self, **changes: Any) -> "Sketch":
        """As `replace`, but what has been worked out from the primitives is kept."""
        new = replace(self, **changes)
        vars(new).update(
            {name: vars(self)[name] for name in ("bounds", "kinds", "_by_id") if name in vars(self)}
        )
        return new

    def scaled(self, factor: float, shift: XY = (0.0, 0.0)) -> "Sketch":
        """Enlarged about the origin by `factor` (above 0), dimensions included, and then shifted."""

        def move(point: XY) -> XY:
            return point[0] * factor + shift[0], point[1] * factor + shift[1]

        primitives = tuple(primitive.mapped(move, factor) for primitive in self.primitives)
        parameters, constraints = self._variables.scaled(factor)
        return replace(self, primitives=primitives, constraints=constraints, parameters=parameters)

    def in_units(self, units: str) -> "Sketch":
        """The same part in other units. A sketch with no real units keeps its numbers."""
        units = unit_named(units)
        if units == self.units or self.units not in MILLIMETRES or units not in MILLIMETRES:
            return replace(self, units=units)
        return replace(self.scaled(millimetres(self.units) / millimetres(units)), units=units)

    def checked(self) -> "Sketch":
        """This sketch, once its ids, numbers and references are known to be valid."""
        seen = set(DATUMS)
        for primitive in self.primitives:
            _check_primitive(primitive, seen)
        names: set[str] = set()
        for constraint in self.constraints:
            self.check_constraint(constraint)
            if constraint.name in names:
                raise ShapeliftError(f"two constraints are named '{constraint.name}'. Rename one.")
            if constraint.name:
                names.add(constraint.name)
        self._variables.check()
        return self

    def check_constraint(self, constraint: Constraint) -> None:
        """Raise an error unless `constraint` could be added to this sketch."""
        signatures, value = SIGNATURES.get(constraint.type), constraint.value
        if constraint.type == RIGID:
            signatures = (tuple(self.kinds.get(ref, "") for ref in constraint.refs) or ("anything",),)
        if signatures is None:
            problem = f"is of no known type. Use one of: {', '.join(SIGNATURES)}, {RIGID}."
        elif tuple(map(self.kinds.get, constraint.refs)) not in signatures:
            missing = [ref for ref in constraint.refs if ref not in self.kinds]
            wanted = "; or ".join(", ".join(signature) for signature in signatures)
            problem = (
                f"refers to '{missing[0]}', which the sketch does not have. Check the id."
                if missing
                else f"has the wrong references. Give it: {wanted}."
            )
        elif not constraint.is_dimension:
            if value is None and constraint.driving and constraint.expression is None:
                return
            problem = "is not a dimension. Leave out its value, its expression and 'driving'."
        elif value is None:
            if not constraint.driving:
                return
            problem = "has no value. Give it one."
        elif not abs(value) <= MAX_COORDINATE:
            problem = f"is out of range. Keep values under {MAX_COORDINATE:g}."
        elif value < 0 and constraint.type == "distance":
            problem = "is negative. Give a value of 0 or more; to subtract, write it like width-20."
        elif value <= 0 and constraint.type in ("radius", "diameter"):
            problem = "has no size. Give a value above 0."
        else:
            return
        raise ShapeliftError(f"constraint {constraint} {problem}")

    # These import late: each module below builds on this one, and some are slow to load.

    def to_dict(self) -> dict[str, Any]:
        """The sketch in its JSON form."""
        from shapelift.sketch.formats.native import to_dict

        return to_dict(self)

    @staticmethod
    def from_dict(content: Mapping[str, Any]) -> "Sketch":
        """The checked sketch of a JSON form."""
        from shapelift.sketch.formats.native import from_dict

        return from_dict(content)

    def solve(self, /, **values: float | str) -> "Solution":
        """Solve, with new values for parameters and dimensions: `sketch.solve(width="2in")`."""
        from shapelift.sketch.edits import solve

        return solve(self, values)

    def save(self, path: StrPath, **options: Any) -> tuple[str, ...]:
        """Write the format that the extension names, and return notes for the user; see `save`."""
        from shapelift.sketch.formats.saving import save

        return save(self, path, **options)

    def _repr_svg_(self) -> str:
        from shapelift.sketch.export.previews import preview_svg

        return preview_svg(self)


def _check_primitive(primitive: Primitive, seen: set[str]) -> None:
    id = primitive.id
    if id in seen or not id or owner(id) != id:
        raise ShapeliftError(f"the id '{id}' is used twice, reserved or empty. Give each primitive its own.")
    seen.add(id)
    if problem := _flaw(primitive):
        raise ShapeliftError(f"{primitive.type} '{id}' {problem}")


def _flaw(primitive: Primitive) -> str | None:
    for color in (primitive.color, primitive.fill):
        if color is not None and not _COLOR.fullmatch(color):
            return f"has the colour '{color}'. Write it like #ff0000."
    if isinstance(primitive, Spline):
        points = [*primitive.poles, primitive.knots, primitive.weights]
    elif isinstance(primitive, Text):
        points = [primitive.at, (primitive.height, primitive.angle, primitive.stretch)]
    elif isinstance(primitive, Ellipse) and (primitive.start is None) != (primitive.end is None):
        return "has only one end. Give it both, or neither."
    else:
        points = [getattr(primitive, part) for part in primitive.parts or ("at",)]
    radius = getattr(primitive, "radius", 1.0)
    if not all(abs(number) <= MAX_COORDINATE for point in (*points, (radius,)) for number in point):
        return "has a number that is not finite, or too large. Correct it."
    if radius <= 0:
        return "has no size. Give it a radius above 0."
    if isinstance(primitive, Ellipse) and not (primitive.axes[0].conjugate() * primitive.axes[1]).imag > 0:
        return "has no area. Put 'minor' a quarter turn counter-clockwise from 'major', about the centre."
    if isinstance(primitive, Text) and not (
        primitive.height > 0 and primitive.stretch and primitive.align in ("left", "center", "right")
    ):
        return "cannot be drawn. Give it a height above 0, and align it left, center or right."
    return _spline_flaw(primitive) if isinstance(primitive, Spline) else None


def _spline_flaw(spline: Spline) -> str | None:
    knots, degree, count = spline.knots, spline.degree, len(spline.poles)
    if not 1 <= degree <= min(MAX_DEGREE, count - 1):
        return f"has degree {degree}. Give it one from 1 to {MAX_DEGREE}, and more poles than that."
    clamped = len(knots) == count + degree + 1 and knots[0] == knots[degree] < knots[count] == knots[-1]
    if not clamped or list(knots) != sorted(knots):
        return f"needs {count + degree + 1} rising knots, the first and the last {degree + 1} times each."
    if spline.weights and (len(spline.weights) != count or min(spline.weights) <= 0):
        return "needs one weight above 0 for each pole, or no weights."
    return None
