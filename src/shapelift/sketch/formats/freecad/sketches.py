"""Primitives and constraints as the geometry and constraint lists of a Sketcher object."""

import math
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.formats.freecad.codes import PARTS, SLOTS, UNUSED, X_AXIS, Y_AXIS, Alignment, Kind
from shapelift.sketch.formats.freecad.shapes import geometry_element
from shapelift.sketch.geometry.primitives import Circle, Ellipse, Line, Primitive, Spline, between

Place = tuple[int, int]
"""A geometry's number, and the position code of one of its points or 0."""
_Entry = tuple[Kind, tuple[str, ...], Constraint]
"""FreeCAD's kind and references for a constraint of ours."""

_RENAMED = {"collinear": Kind.TANGENT, "normal": Kind.PERPENDICULAR, "fix": Kind.BLOCK}
_START, _CENTER = PARTS.index("start"), PARTS.index("center")


class Lists:
    """The elements of a sketch from `for_cad`, appended to those that a document has already."""

    def __init__(
        self,
        sketch: Sketch,
        geometry: Sequence[Element] = (),
        constraints: Sequence[Element] = (),
        numbers: Mapping[str, int] | None = None,
        aligned: Mapping[str, Place] | None = None,
    ) -> None:
        """`numbers` has the primitives that are there; `aligned` the poles and axes that have geometry."""
        self.sketch, self.geometry, self.constraints = sketch, list(geometry), list(constraints)
        self.numbers = {"origin": X_AXIS, "x_axis": X_AXIS, "y_axis": Y_AXIS, **(numbers or {})}
        self.aligned = dict(aligned or {})
        self.dimensions: dict[int, Constraint] = {}
        """Those added, by their index in `constraints`."""

    def add(self, primitives: Sequence[Primitive], given: int = 0) -> None:
        """Add these, and the sketch's constraints but for the first `given`."""
        blocked = {each.refs[0] for each in self.sketch.constraints[given:] if each.type == "fix"}
        for primitive in primitives:
            self.numbers[primitive.id] = len(self.geometry)
            self.geometry.append(geometry_element(primitive, primitive.id in blocked))
        for spline in primitives:
            if isinstance(spline, Spline) and spline.closed and spline.id not in blocked:
                self._constrain(Kind.COINCIDENT, [self._place(f"{spline.id}.{end}") for end in spline.parts])
        for kind, refs, each in _entries(self.sketch, given):
            value = math.radians(each.value or 0) if kind == Kind.ANGLE else float(each.value or 0)
            self._constrain(
                kind,
                list(map(self._place, refs)),
                value,
                Name=each.name or "",
                IsDriving=str(int(each.driving)),
            )
            if each.is_dimension:
                self.dimensions[len(self.constraints) - 1] = each

    def _constrain(self, kind: Kind, places: list[Place], value: float = 0.0, **more: str) -> None:
        fields = {"Name": "", "Type": str(kind.value), "Value": repr(value)}
        for slot, (number, position) in zip(SLOTS, (*places, (UNUSED, 0), (UNUSED, 0)), strict=False):
            fields |= {slot: str(number), f"{slot}Pos": str(position)}
        fields |= {"LabelDistance": repr(self.sketch.size / 12), "LabelPosition": "0", "IsDriving": "1"}
        self.constraints.append(Element("Constrain", fields | more))

    def _place(self, ref: str) -> Place:
        id = owner(ref)
        primitive, part = self.sketch[id], "start" if self.sketch.kinds[id] == "point" else ref[len(id) + 1 :]
        if part in PARTS:
            return self.numbers[id], PARTS.index(part)
        if ref not in self.aligned and isinstance(primitive, Ellipse):
            self._expose_axis(primitive, part)
        elif ref not in self.aligned and isinstance(primitive, Spline):
            self._expose_poles(primitive)
        return self.aligned[ref]

    def _expose_axis(self, ellipse: Ellipse, part: str) -> None:
        """FreeCAD constrains an axis through a line along it."""
        end, (u, v) = getattr(ellipse, part), ellipse.axes
        kind = Alignment.MAJOR_AXIS if (part == "major") == (abs(u) >= abs(v)) else Alignment.MINOR_AXIS
        number = self._align(Line("", end, between(end, ellipse.center, 2), True), 0, ellipse.id, kind)
        self.aligned[f"{ellipse.id}.{part}"] = number, _START

    def _expose_poles(self, spline: Spline) -> None:
        """FreeCAD constrains a pole through a circle about it, whose radius is the weight."""
        for index, pole in enumerate(spline.poles):
            if (ref := f"{spline.id}.pole{index + 1}") not in self.aligned:
                weight = float(spline.weights[index]) if spline.weights else 1.0
                number = self._align(
                    Circle("", pole, weight, True), _CENTER, spline.id, Alignment.POLE, index
                )
                self._constrain(Kind.WEIGHT, [(number, 0)], weight)
                self.aligned[ref] = number, _CENTER

    def _align(self, helper: Primitive, position: int, curve: str, kind: Alignment, index: int = -1) -> int:
        self.geometry.append(geometry_element(helper, internal=kind.value))
        places = [(len(self.geometry) - 1, position), (self.numbers[curve], 0)]
        self._constrain(
            Kind.INTERNAL_ALIGNMENT,
            places,
            InternalAlignmentType=str(kind.value),
            InternalAlignmentIndex=str(index),
        )
        return len(self.geometry) - 1


def listing(tag: str, elements: Sequence[Element]) -> Element:
    holder = Element(tag, count=str(len(elements)))
    holder.extend(elements)
    holder.text = "\n"  # FreeCAD 0.20 skips what follows a list that has no closing tag
    return holder


def _entries(sketch: Sketch, given: int) -> Iterator[_Entry]:
    """FreeCAD's tangency of two ends includes their coincidence, which must then not be stated as well."""
    joins, written = Joins(sketch.primitives, sketch.constraints), Joins((), sketch.constraints[:given])
    tangencies: dict[int, tuple[str, ...]] = {}
    for index, each in enumerate(sketch.constraints[given:]):
        if each.type == "tangent" and (ends := joins.tangent_point(sketch, *each.refs)):
            own = all(
                end in (f"{curve}.start", f"{curve}.end") for end, curve in zip(ends, each.refs, strict=True)
            )
            tangencies[index] = ends if own and written.join(*ends) else (*each.refs, ends[0])
    for index, each in enumerate(sketch.constraints[given:]):
        type, refs = each.type, each.refs
        if type == "coincident":
            if written.join(*refs):
                yield Kind.COINCIDENT, refs, each
        elif type == "concentric":
            yield Kind.COINCIDENT, tuple(f"{ref}.center" for ref in refs), each
        elif type == "midpoint":
            yield Kind.SYMMETRIC, (f"{refs[1]}.start", f"{refs[1]}.end", refs[0]), each
        elif type == "collinear" and joins.shared(*refs):
            yield Kind.PARALLEL, refs, each
        elif type == "angle" and len(refs) == 2:
            yield Kind.ANGLE, tuple(f"{ref}.start" for ref in refs), each
        elif type != "fix" or refs[0] not in DATUMS:
            yield _RENAMED.get(type) or Kind[type.upper()], tangencies.get(index, refs), each
