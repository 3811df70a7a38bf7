"""One sketch as the geometry and constraint lists of a Sketcher object."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.formats.freecad.codes import PARTS, SLOTS, UNUSED, X_AXIS, Y_AXIS, Kind
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Point, Primitive

_Entry = tuple[Kind, tuple[str, ...], Constraint]
"""FreeCAD's kind and references for a constraint of ours."""

_RENAMED = {"collinear": Kind.TANGENT, "normal": Kind.PERPENDICULAR, "fix": Kind.BLOCK}


def geometry_list(sketch: Sketch) -> Element:
    blocked = {each.refs[0] for each in sketch.constraints if each.type == "fix"}
    holder = Element("GeometryList", count=str(len(sketch.primitives)))
    for primitive in sketch.primitives:
        tag, numbers = _shape(primitive)
        geometry = SubElement(holder, "Geometry", type=f"Part::Geom{tag.removeprefix('Geom')}")
        flags = 2 * primitive.construction + (primitive.id in blocked)
        SubElement(
            SubElement(geometry, "GeoExtensions", count="1"),
            "GeoExtension",
            type="Sketcher::SketchGeometryExtension",
            internalGeometryType="0",
            geometryModeFlags=f"{flags:032b}",
        )
        SubElement(geometry, tag, {key: repr(float(number)) for key, number in numbers.items()})
    return holder


def constraint_list(sketch: Sketch) -> Element:
    """For a sketch from `exporting.for_cad`."""
    numbers = {each.id: number for number, each in enumerate(sketch.primitives)}
    numbers |= {"origin": X_AXIS, "x_axis": X_AXIS, "y_axis": Y_AXIS}
    holder = Element("ConstraintList")
    for kind, refs, constraint in _entries(sketch):
        value = constraint.value or 0.0
        fields = {"Name": constraint.name or "", "Type": str(kind.value)}
        fields["Value"] = repr(math.radians(value) if kind == Kind.ANGLE else float(value))
        for slot, ref in zip(SLOTS, (*refs, "", ""), strict=False):
            id = owner(ref)
            part = "start" if sketch.kinds.get(id) == "point" else ref[len(id) + 1 :]
            fields |= {slot: str(numbers.get(id, UNUSED)), f"{slot}Pos": str(PARTS.index(part))}
        fields |= {"LabelDistance": repr(sketch.size / 12), "LabelPosition": "0"}
        SubElement(holder, "Constrain", fields, IsDriving=str(int(constraint.driving)))
    holder.set("count", str(len(holder)))
    return holder


def _shape(primitive: Primitive) -> tuple[str, dict[str, float]]:
    def point(prefix: str, at: XY) -> dict[str, float]:
        return {f"{prefix}X": at[0], f"{prefix}Y": at[1], f"{prefix}Z": 0}

    if isinstance(primitive, Point):
        return "GeomPoint", point("", primitive.at)
    if isinstance(primitive, Line):
        return "LineSegment", point("Start", primitive.start) | point("End", primitive.end)
    assert isinstance(primitive, Arc | Circle)
    rim = point("Center", primitive.center) | point("Normal", (0, 0))
    rim |= {"NormalZ": 1, "AngleXU": 0, "Radius": primitive.radius}
    if isinstance(primitive, Circle):
        return "Circle", rim
    first = primitive.start_angle % math.tau
    return "ArcOfCircle", rim | {"StartAngle": first, "EndAngle": first + primitive.sweep}


def _entries(sketch: Sketch) -> Iterator[_Entry]:
    """FreeCAD's tangency of two ends includes their coincidence, which must then not be stated as well."""
    joins, written = Joins(sketch.primitives, sketch.constraints), Joins((), ())
    tangencies: dict[int, tuple[str, ...]] = {}
    for index, each in enumerate(sketch.constraints):
        if each.type == "tangent" and (ends := joins.tangent_point(sketch, *each.refs)):
            own = all(
                end in (f"{curve}.start", f"{curve}.end") for end, curve in zip(ends, each.refs, strict=True)
            )
            tangencies[index] = ends if own and written.join(*ends) else (*each.refs, ends[0])
    for index, each in enumerate(sketch.constraints):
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
