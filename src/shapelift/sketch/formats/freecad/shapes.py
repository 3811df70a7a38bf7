"""Geometry elements, read and written."""

import cmath
import math
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.curves import spline_of
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Ellipse, Line, Primitive, Spline

_BLOCKED_BIT, _CONSTRUCTION_BIT = 1, 2
_DEFINING_BIT = 1
"""External geometry with this is part of the sketch's own outline."""


def shape_of(geometry: Element) -> Element:
    return next(child for child in geometry if child.tag not in ("Construction", "GeoExtensions"))


def is_construction(geometry: Element) -> bool:
    flags = (each.get("geometryModeFlags", "0") for each in geometry.iter("GeoExtension"))
    stated = (each.get("value") == "1" for each in geometry.iter("Construction"))
    return any(stated) or any(int(bits, 2) & _CONSTRUCTION_BIT for bits in flags)


def set_construction(geometry: Element, construction: bool) -> None:
    for each in geometry.iter("Construction"):
        each.set("value", str(int(construction)))
    for each in geometry.iterfind(".//GeoExtension[@geometryModeFlags]"):
        flags = int(each.attrib["geometryModeFlags"], 2) & ~_CONSTRUCTION_BIT
        each.set("geometryModeFlags", f"{flags | _CONSTRUCTION_BIT * construction:032b}")


def is_defining(geometry: Element) -> bool:
    return any(int(each.get("Flags", "0")) & _DEFINING_BIT for each in geometry.iter("GeoExtension"))


def keeps_its_form(shape: Element) -> bool:
    """Whether we hold it in another form, and can only shift it: a periodic spline, parabola or hyperbola."""
    return shape.get("IsPeriodic") == "1" or "bola" in shape.tag


def read_shape(out: Collector, shape: Element) -> Refs:
    if shape.tag == "LineSegment":
        return out.line(_point(shape, "Start"), _point(shape, "End"))
    if shape.tag == "GeomPoint":
        return out.point(_point(shape))
    if shape.tag == "BSplineCurve":
        return out.add(_spline(out, shape))
    if "CenterX" not in shape.attrib:
        out.left_out["curve(s) of a kind we lack"] += 1
        return {}
    return _read_conic(out, shape)


def _read_conic(out: Collector, shape: Element) -> Refs:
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
    if "Ellipse" in shape.tag:
        return out.ellipse(center, x_axis * number["MajorRadius"], y_axis * number["MinorRadius"], *span)
    # An arc of a parabola or a hyperbola is one quadratic Bézier span.
    (first, last), weight = span, 1.0
    if "Parabola" in shape.tag:
        xs = np.array([first * first, first * last, last * last]) / (4 * number["Focal"])
        ys = np.linspace(first, last, 3)
    else:
        weight = math.cosh((last - first) / 2)
        steps = np.linspace(first, last, 3)
        xs, ys = (
            number[key] * along(steps) / [1, weight, 1]
            for key, along in (("MajorRadius", np.cosh), ("MinorRadius", np.sinh))
        )
    curve = Beziers((center + x_axis * xs + y_axis * ys)[None], np.array([[1, weight, 1]]))
    return out.add(spline_of("", curve, *out.style))


def _spline(out: Collector, shape: Element) -> Spline:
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
    return out.spline(poles, weights, knots.tolist(), degree)


def _point(element: Element, prefix: str = "") -> complex:
    return complex(float(element.attrib[f"{prefix}X"]), float(element.attrib[f"{prefix}Y"]))


def shift_shape(shape: Element, step: complex) -> None:
    for element in shape.iter():
        for prefix in ("", "Center"):
            if f"{prefix}X" in element.attrib:
                at = _point(element, prefix) + step
                element.attrib |= {f"{prefix}X": repr(at.real), f"{prefix}Y": repr(at.imag)}


def geometry_element(primitive: Primitive, blocked: bool = False, internal: int = 0) -> Element:
    """`internal` is the kind of alignment by which it belongs to an ellipse or a spline."""
    shape = shape_element(primitive)
    geometry = Element("Geometry", type=f"Part::Geom{shape.tag.removeprefix('Geom')}")
    SubElement(
        SubElement(geometry, "GeoExtensions", count="1"),
        "GeoExtension",
        type="Sketcher::SketchGeometryExtension",
        internalGeometryType=str(internal),
        geometryModeFlags=f"{_CONSTRUCTION_BIT * primitive.construction + _BLOCKED_BIT * blocked:032b}",
    )
    geometry.append(shape)
    return geometry


def shape_element(primitive: Primitive) -> Element:
    def point(prefix: str, at: XY) -> dict[str, float]:
        return {f"{prefix}X": at[0], f"{prefix}Y": at[1], f"{prefix}Z": 0}

    def element(tag: str, numbers: dict[str, float]) -> Element:
        return Element(tag, {key: repr(float(number)) for key, number in numbers.items()})

    if isinstance(primitive, Line):
        return element("LineSegment", point("Start", primitive.start) | point("End", primitive.end))
    if isinstance(primitive, Spline):
        knots = [(knot, len(list(run))) for knot, run in groupby(primitive.knots)]
        counts = {"PolesCount": len(primitive.poles), "KnotsCount": len(knots), "Degree": primitive.degree}
        curve = Element("BSplineCurve", {key: str(count) for key, count in counts.items()}, IsPeriodic="0")
        for pole, weight in zip(
            primitive.poles, primitive.weights or [1.0] * len(primitive.poles), strict=True
        ):
            curve.append(element("Pole", point("", pole) | {"Weight": weight}))
        curve.extend([Element("Knot", Value=repr(float(knot)), Mult=str(count)) for knot, count in knots])
        return curve
    if not isinstance(primitive, Circle | Arc | Ellipse):
        return element("GeomPoint", point("", primitive.at))
    rim = point("Center", primitive.center) | point("Normal", (0, 0)) | {"NormalZ": 1}
    if isinstance(primitive, Ellipse):
        (u, v), (first, sweep), tag, whole = primitive.axes, primitive.span, "Ellipse", primitive.closed
        if abs(v) > abs(u):
            u, v, first = v, u, first - math.pi / 2
        rim |= {"AngleXU": cmath.phase(u), "MajorRadius": abs(u), "MinorRadius": abs(v)}
    else:
        first, sweep, tag, whole = (
            primitive.start_angle,
            primitive.sweep,
            "Circle",
            isinstance(primitive, Circle),
        )
        rim |= {"AngleXU": 0, "Radius": primitive.radius}
    ends = {"StartAngle": first % math.tau, "EndAngle": first % math.tau + sweep}
    return element(tag, rim) if whole else element(f"ArcOf{tag}", rim | ends)
