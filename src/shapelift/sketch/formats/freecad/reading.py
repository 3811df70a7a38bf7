"""The sketches of a FreeCAD document, from version 0.13 on, each in the coordinates of its own plane."""

import cmath
import math
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.constraints import DIMENSIONS, SIGNATURES, Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import counted
from shapelift.sketch.export.markup import MAX_XML_BYTES
from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.formats.freecad.codes import PARTS, SLOTS, UNUSED, X_AXIS, Y_AXIS, Kind
from shapelift.sketch.geometry import biarcs

_CONSTRUCTION_BIT = 2
Place = tuple[Refs, str]
"""An entity and one of its parts."""


def read_archive(path: Path) -> Iterator[Sketch]:
    with zipfile.ZipFile(path) as archive:
        size = archive.getinfo("Document.xml").file_size
        check_limit(size, MAX_XML_BYTES, "bytes of XML", "Copy the sketches to a smaller document.")
        return _sketches(ElementTree.fromstring(archive.read("Document.xml")))


def read_xml(path: Path) -> Iterator[Sketch]:
    check_limit(
        path.stat().st_size, MAX_XML_BYTES, "bytes of XML", "Copy the sketches to a smaller document."
    )
    return _sketches(ElementTree.parse(path).getroot())


def _sketches(document: Element) -> Iterator[Sketch]:
    if document.tag != "Document":
        raise ShapeliftError("is not a FreeCAD document. Give the .FCStd file or its Document.xml.")
    license = _string(document.find("Properties/Property[@name='License']"))
    for item in document.iterfind("ObjectData/Object"):
        properties = {each.attrib["name"]: each for each in item.iterfind("Properties/Property")}
        if "Constraints" in properties and properties.get("Geometry", item).find("GeometryList") is not None:
            name = _string(properties.get("Label")) or item.get("name")
            yield _SketchReader(properties).collector.finish(name, license)


def _string(holder: Element | None) -> str | None:
    string = None if holder is None else holder.find("String")
    return None if string is None else string.get("value") or None


class _SketchReader:
    def __init__(self, properties: dict[str, Element]) -> None:
        self.collector = out = Collector("mm")
        self.entities: dict[int, Refs] = {
            X_AXIS: {"": "x_axis", "start": "origin"},
            Y_AXIS: {"": "y_axis", "start": "origin"},
        }
        for number, geometry in enumerate(properties["Geometry"].iter("Geometry")):
            out.construction = _is_construction(geometry)
            self.entities[number] = _add_geometry(out, geometry)
        out.construction = True
        own = len(out.primitives)
        external = list(properties["ExternalGeo"].iter("Geometry")) if "ExternalGeo" in properties else []
        for number, geometry in enumerate(external[2:], 3):  # the first two are the axes
            joins = len(out.constraints)
            self.entities[-number] = _add_geometry(out, geometry)
            del out.constraints[joins:]
        for primitive in out.primitives[own:]:
            out.constrain("fix", primitive.id)
        self.geometry = out.geometry()
        self.names: set[str] = set()
        for number, element in enumerate(properties["Constraints"].iter("Constrain"), 1):
            self._add_constraint(element, number)
        expressions = properties.get("ExpressionEngine", Element("")).iter("Expression")
        if bound := sum("Constraints" in each.get("path", "") for each in expressions):
            out.notes.append(f"Kept the present value of {counted(bound, 'dimension(s) set by a formula')}.")

    def _add_constraint(self, element: Element, number: int) -> None:
        out, code = self.collector, int(element.attrib["Type"])
        numbers = [(int(element.get(slot, UNUSED)), int(element.get(f"{slot}Pos", 0))) for slot in SLOTS]
        numbers = [(entity, position) for entity, position in numbers if entity != UNUSED]
        if element.get("IsActive") == "0":
            out.left_out["switched-off constraint"] += 1
            return
        if any(entity not in self.entities for entity, _ in numbers):
            out.left_out["constraint(s) on external geometry that the file does not hold"] += 1
            return
        places = [(self.entities[entity], PARTS[position]) for entity, position in numbers]
        known = numbers and Kind.COINCIDENT <= code <= Kind.WEIGHT
        found = self._translate(Kind(code), places, float(element.get("Value", 0))) if known else []
        usable = [each for each in found if self._is_valid(each)]
        if not found or len(usable) < len(found):
            on_curve = code == Kind.INTERNAL_ALIGNMENT or any("" not in entity for entity, _ in places)
            out.left_out[f"constraint(s) {'on a spline or conic' if on_curve else 'of a kind we lack'}"] += 1
        if found and usable[-1:] == found[-1:]:
            usable[-1] = self._labelled(usable[-1], element, number)
        out.constraints += usable

    def _labelled(self, constraint: Constraint, element: Element, number: int) -> Constraint:
        name = element.get("Name") or None
        name = None if name in self.names else name
        self.names.add(name or "")
        if not constraint.is_dimension:
            return replace(constraint, name=name) if name else constraint
        # FreeCAD lists an unnamed dimension under this id, so its users can find it.
        id = None if name else f"Constraint{number}"
        return replace(constraint, name=name, id=id, driving=element.get("IsDriving") != "0")

    def _is_valid(self, constraint: Constraint) -> bool:
        sizeless = constraint.type in ("radius", "diameter") and not constraint.value
        return (
            not sizeless
            and tuple(map(self.geometry.kinds.get, constraint.refs)) in SIGNATURES[constraint.type]
        )

    def _translate(self, kind: Kind, places: list[Place], value: float) -> list[Constraint]:
        """Our constraints for one of FreeCAD's, the main one last. A missing part has the reference ""."""
        refs = tuple(entity.get(part, "") for entity, part in places)
        wholes = tuple(entity.get("", "") for entity, _ in places)
        type = kind.name.lower()
        if kind in (Kind.TANGENT, Kind.PERPENDICULAR):
            return self._meeting(type, places, refs, wholes)
        if kind == Kind.ANGLE:
            return self._angle(places, wholes, math.degrees(value))
        if kind == Kind.ON:
            return [Constraint("on", (refs[0], wholes[-1]))]
        if kind == Kind.BLOCK:
            return [Constraint("fix", wholes[:1])]
        if kind in (Kind.DISTANCE_X, Kind.DISTANCE_Y):
            from_origin = len(places) == 1 and places[0][1]
            return [Constraint(type, ("origin", *refs) if from_origin else refs, value)]
        if type in DIMENSIONS:
            return [Constraint(type, refs if len(refs) > 1 else wholes, abs(value))]
        if kind in (Kind.PARALLEL, Kind.EQUAL) or len(refs) == 1:
            refs = wholes
        return [Constraint(type, refs)] if type in SIGNATURES else []

    def _meeting(
        self, type: str, places: list[Place], refs: tuple[str, ...], wholes: tuple[str, ...]
    ) -> list[Constraint]:
        """Tangency and right angles, which also join the curves when they name end points."""
        joins = []
        if len(places) == 2 and places[0][1]:
            joins = [Constraint("coincident" if places[1][1] else "on", refs)]
        kinds = [self.geometry.kinds.get(whole) for whole in wholes[:2]]
        lines, meeting = kinds.count("line"), refs[0] if joins else "".join(refs[2:])
        if type == "tangent" and lines == 2:
            type = "parallel" if joins or len(places) == 3 else "collinear"
        elif type == "perpendicular" and lines == 1:
            type = "normal"
        elif type == "perpendicular" and kinds == ["round", "round"] and meeting:
            wholes = tuple(self._spoke(entity, meeting) for entity, _ in places[:2])
        return [*joins, Constraint(type, wholes[:2])]

    def _angle(self, places: list[Place], wholes: tuple[str, ...], degrees: float) -> list[Constraint]:
        entity = places[0][0]
        if len(places) == 1 and {"center", "start"} <= entity.keys() and entity[""] != entity["start"]:
            return [
                Constraint(
                    "angle", tuple(self._spoke(entity, entity[end]) for end in ("start", "end")), degrees
                )
            ]
        # An angle that names a line's end is measured along that line backwards.
        if len(places) == 2 and sum(part == "end" for _, part in places) == 1:
            degrees = math.remainder(degrees + 180, 360)
        return [Constraint("angle", wholes[:2], degrees)]

    def _spoke(self, round: Refs, point: str) -> str:
        """A construction line from the centre to `point`, which lends an arc a direction to constrain."""
        out = self.collector
        line = out.line(*(complex(*at) for at in self.geometry.ends((round["center"], point))))
        out.constrain("coincident", line["start"], round["center"])
        out.constrain("coincident", line["end"], point)
        self.geometry = out.geometry()
        return line[""]


def _is_construction(geometry: Element) -> bool:
    flags = (each.get("geometryModeFlags", "0") for each in geometry.iter("GeoExtension"))
    stated = (each.get("value") == "1" for each in geometry.iter("Construction"))
    return any(stated) or any(int(bits, 2) & _CONSTRUCTION_BIT for bits in flags)


def _add_geometry(out: Collector, geometry: Element) -> Refs:
    shape = next(child for child in geometry if child.tag not in ("Construction", "GeoExtensions"))
    if shape.tag == "LineSegment":
        return out.line(_point(shape, "Start"), _point(shape, "End"))
    if shape.tag == "GeomPoint":
        return out.point(_point(shape))
    if shape.tag == "BSplineCurve":
        return out.joined_curve("spline", *_spline(shape))
    if "CenterX" not in shape.attrib:
        out.left_out["curve(s) of a kind we lack"] += 1
        return {}
    return _add_conic(out, shape)


def _add_conic(out: Collector, shape: Element) -> Refs:
    number = {key: float(value) for key, value in shape.attrib.items()}
    center, radius = _point(shape, "Center"), number.get("Radius")
    x_axis = cmath.rect(1, number.get("AngleXU", 0))
    y_axis = 1j * x_axis
    span = [number.get("StartAngle", 0.0), number.get("EndAngle", math.tau)]
    if number.get("NormalZ", 1) < 0:
        # Seen from behind, the frame is mirrored in x. The Sketcher still names the ends counter-clockwise.
        x_axis, y_axis, span = -x_axis.conjugate(), -y_axis.conjugate(), span[::-1]
    if radius is not None:
        if radius <= 0:
            out.left_out["circle(s) of no size"] += 1
            return {}
        if shape.tag == "Circle":
            return out.circle(center, radius)
        start, end = (center + radius * (x_axis * math.cos(at) + y_axis * math.sin(at)) for at in span)
        return out.arc(center, start, end)
    if "Parabola" in shape.tag:
        focal = number["Focal"]
        return out.joined_curve("parabola", lambda t: center + x_axis * t**2 / (4 * focal) + y_axis * t, span)
    major, minor = x_axis * number["MajorRadius"], y_axis * number["MinorRadius"]
    if "Hyperbola" in shape.tag:
        return out.joined_curve("hyperbola", lambda t: center + major * np.cosh(t) + minor * np.sinh(t), span)
    return out.joined_curve("ellipse", biarcs.ellipse(center, major, minor), span)


def _spline(shape: Element) -> tuple[biarcs.Curve, list[float]]:
    degree = int(shape.attrib["Degree"])
    poles = [_point(pole) for pole in shape.iter("Pole")]
    weights = [float(pole.get("Weight", 1)) for pole in shape.iter("Pole")]
    repeats = [min(int(knot.attrib["Mult"]), degree + 1, len(poles)) for knot in shape.iter("Knot")]
    knots = np.repeat([float(knot.attrib["Value"]) for knot in shape.iter("Knot")], repeats)
    if shape.get("IsPeriodic") == "1":
        # Unroll one period, with enough of its neighbours on both sides.
        period, extra = knots[-1] - knots[0], degree + 1 - repeats[0]
        turns, place = np.divmod(np.arange(-extra, len(knots) + extra), len(poles))
        knots = knots[place] + turns * period
        poles, weights = poles + poles[:extra], weights + weights[:extra]
    return biarcs.spline(poles, weights, knots.tolist(), degree)


def _point(element: Element, prefix: str = "") -> complex:
    return complex(float(element.attrib[f"{prefix}X"]), float(element.attrib[f"{prefix}Y"]))
