"""SVG drawings. Their y axis points down, so the sketch has its origin at the bottom left of the page."""

import gzip
import io
import math
import re
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import svgelements

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.outlines import Edge, by_layer, cut_curves, find_outlines, largest_gap
from shapelift.sketch.document.sketch import MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import MILLIMETRES
from shapelift.sketch.export.markup import MAX_XML_BYTES, SVG_NAMESPACE, to_xml
from shapelift.sketch.formats.collecting import Collector
from shapelift.sketch.formats.drawings import add_conic, add_pieces, conic_pieces, finish_drawing
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.geometry.primitives import XY, Line

_PIXEL_MM = 25.4 / 96
_PAGE_UNITS = {unit: MILLIMETRES[unit] for unit in ("mm", "cm", "in", "pt")} | {"pc": 25.4 / 6}
_INKSCAPE = "http://www.inkscape.org/namespaces/inkscape"
_LAYER_COLORS = ("#000000", "#ff0000", "#0000ff", "#00a000", "#ff00ff", "#ff8000")
_STROKE_MM = 0.1
_NEVER_DRAWN = ("mask", "marker", "metadata", "foreignObject", "script", "font", "filter")
_LEFT_OUT = {"text": "text", "flowRoot": "text", "image": "picture"}


def read_svg(path: Path, units: str | None) -> Sketch:
    """With `units`, one user unit of the drawing is one of those; else the page's size decides."""
    with gzip.open(path) if path.suffix.lower() == ".svgz" else path.open("rb") as file:
        content = file.read(MAX_XML_BYTES + 1)
    check_limit(len(content), MAX_XML_BYTES, "bytes of XML", "Split the drawing.")
    root = ElementTree.fromstring(content.lstrip())
    if _tag(root) != "svg":
        raise ShapeliftError("is XML, but not an SVG drawing. Check the file.")
    out = Collector(units or "mm")
    page = _take_page(root, out, scaled=units is None)
    _prepare(root, out)
    drawing = svgelements.SVG.parse(io.BytesIO(ElementTree.tostring(root)), reify=False, on_error="raise")
    for shape in drawing.elements():
        if isinstance(shape, svgelements.Shape):
            if shape.values.get("visibility") in ("hidden", "collapse"):
                out.left_out["hidden item"] += 1
            else:
                out.layer = shape.values.get("data-layer")
                _add_shape(out, shape, shape.transform * page)
    return finish_drawing(out)


def to_svg(sketch: Sketch) -> bytes:
    """One unfilled path for each outline, at true size, with a colour for each layer."""
    real = sketch.units in MILLIMETRES
    sketch = sketch.in_units("mm") if real else sketch
    curves = cut_curves(sketch)
    left, bottom, right, top = Sketch(tuple(curves)).bounds
    stroke = _STROKE_MM if real else sketch.size / 500
    width, height = right - left + 2 * stroke, top - bottom + 2 * stroke
    # The view box is placed so that reading the file gives back the same coordinates.
    view = _numbers(left - stroke, height - top - stroke, width, height)
    size = {"width": _numbers(width) + "mm" * real, "height": _numbers(height) + "mm" * real}
    root = Element("svg", {"xmlns": SVG_NAMESPACE, "xmlns:inkscape": _INKSCAPE, **size, "viewBox": view})
    for number, (layer, members) in enumerate(by_layer(curves).items()):
        style = {
            "fill": "none",
            "stroke": _LAYER_COLORS[number % len(_LAYER_COLORS)],
            "stroke-width": _numbers(stroke),
        }
        names = {} if layer is None else {"inkscape:groupmode": "layer", "inkscape:label": layer}
        group = SubElement(root, "g", names | style)
        for outline in find_outlines(members, largest_gap(sketch)):
            moves = [f"M {_flipped(outline.edges[0].start, height)}"]
            moves += [_path_data(edge, height) for edge in outline.edges]
            SubElement(group, "path", d=" ".join(moves + ["Z"] * outline.closed))
    return to_xml(root)


def _path_data(edge: Edge, height: float) -> str:
    curve = edge.curve
    if isinstance(curve, Line):
        return f"L {_flipped(edge.end, height)}"
    # Near half a turn and a whole one, rounding would leave the centre in doubt.
    parts = math.ceil(curve.sweep / (0.7 * math.pi))
    shares = [1 - part / parts if edge.backwards else part / parts for part in range(1, parts)]
    arc = f"A {_numbers(curve.radius, curve.radius)} 0 0 {int(edge.backwards)}"
    return " ".join(f"{arc} {_flipped(point, height)}" for point in (*map(curve.along, shares), edge.end))


def _flipped(point: XY, height: float) -> str:
    return _numbers(point[0], height - point[1])


def _numbers(*numbers: float) -> str:
    return " ".join(f"{number:.10f}".rstrip("0").rstrip(".") for number in numbers)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _take_page(root: Element, out: Collector, scaled: bool) -> Any:
    """Take the page's size off `root`, which then draws in user units; returns their map to the sketch."""
    sides = [
        re.fullmatch(r"([\d.eE+-]+)\s*([a-z]*)", root.get(key, "").strip().lower())
        for key in ("width", "height")
    ]
    real = any(side and side[2] in _PAGE_UNITS for side in sides)
    sizes = [float(side[1]) * _PAGE_UNITS.get(side[2], _PIXEL_MM) if side else 0.0 for side in sides]
    box = [float(number) for number in root.attrib.pop("viewBox", "").replace(",", " ").split()][2:]
    box = box if len(box) == 2 and min(box) > 0 else [size / _PIXEL_MM for size in sizes]
    scales = [size / side for size, side in zip(sizes, box, strict=True) if size > 0] or [_PIXEL_MM]
    fit = root.attrib.pop("preserveAspectRatio", "")
    x_scale, y_scale = (
        (scales[0], scales[-1]) if "none" in fit else [(max if "slice" in fit else min)(scales)] * 2
    )
    if not scaled:
        x_scale = y_scale = 1.0
    elif not real:
        out.notes.append(
            "The file states no real units, so it was read at 96 pixels to the inch. If its numbers mean "
            "something else, give --units (pt for Illustrator's 72 to the inch)."
        )
    root.attrib |= {"width": str(box[0] or 1000), "height": str(box[1] or 1000), "x": "0", "y": "0"}
    return svgelements.Matrix(x_scale, 0, 0, -y_scale, 0, y_scale * box[1])


def _prepare(root: Element, out: Collector) -> None:
    """Remove what is no outline, mark the layers, and refuse references that unfold without bound."""
    for parent in list(root.iter()):
        for child in parent:
            if _tag(child) in _LEFT_OUT:
                out.left_out[_LEFT_OUT[_tag(child)]] += 1
            elif child.get(f"{{{_INKSCAPE}}}groupmode") == "layer" or (parent is root and _tag(child) == "g"):
                label = child.get(f"{{{_INKSCAPE}}}label") or child.get("data-name") or child.get("id")
                child.attrib |= {"data-layer": label} if label else {}
            if child.get("display") == "none" or re.search(r"display\s*:\s*none", child.get("style", "")):
                out.left_out["hidden item"] += 1
            out.left_out["clipping path"] += _tag(child) == "clipPath"
        parent[:] = [child for child in parent if _tag(child) not in (*_NEVER_DRAWN, *_LEFT_OUT)]
        for symbol in [child for child in parent if _tag(child) == "symbol"]:
            parent.remove(symbol)
            SubElement(parent, "defs").append(symbol)
    by_id = {element.get("id"): element for element in root.iter()}

    def used_by(element: Element) -> list[Element]:
        links = (link[1:] for key, link in element.items() if key.endswith("href") and _tag(element) == "use")
        return [by_id[link] for link in links if link in by_id]

    for element in list(root.iter()):
        for symbol in used_by(element):
            if _tag(symbol) == "symbol" and "viewBox" in symbol.attrib:
                _fit_symbol(element, symbol, root)

    @cache
    def unfolded(element: Element) -> int:
        return 1 + sum(map(unfolded, (*element, *used_by(element))))

    check_limit(unfolded(root), MAX_PRIMITIVES, "elements", "Split the drawing.")
    for symbol in root.iter():
        symbol.tag = "g" if _tag(symbol) == "symbol" else symbol.tag


def _fit_symbol(use: Element, symbol: Element, root: Element) -> None:
    """svgelements ignores a symbol's view box, so it is written out as a transform of the use."""
    sides = (use.get(key) or symbol.get(key) or root.attrib[key] for key in ("width", "height"))
    place = (use.attrib.pop(key, "0") for key in "xy")
    frame = [
        svgelements.Length(text).value(ppi=96, relative_length=float(root.attrib["width"]))
        for text in (*place, *sides)
    ]
    box = svgelements.Viewbox(symbol.attrib["viewBox"])
    fit = box.viewbox_transform(
        *frame, box.x, box.y, box.width, box.height, symbol.get("preserveAspectRatio")
    )
    use.set("transform", f"{use.get('transform', '')} {fit}")


def _add_shape(out: Collector, shape: Any, matrix: Any) -> None:
    def vector(x: float, y: float) -> complex:
        return complex(matrix.a * x + matrix.c * y, matrix.b * x + matrix.d * y)

    def point(at: Any) -> complex:
        return vector(at.x, at.y) + complex(matrix.e, matrix.f)

    if isinstance(shape, svgelements.Circle | svgelements.Ellipse):
        if shape.rx > 0 and shape.ry > 0:
            center = point(svgelements.Point(shape.cx, shape.cy))
            add_conic(out, center, vector(shape.rx, 0), vector(0, shape.ry), 0, math.tau)
        return
    pieces = []
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move) or segment.start is None:
            continue
        start, end = point(segment.start), point(segment.end)
        if isinstance(segment, svgelements.Arc) and segment.sweep:
            center, first = point(segment.center), segment.get_start_t()
            u, v = point(segment.prx) - center, point(segment.pry) - center
            pieces += conic_pieces(out, center, u, v, first, first + segment.sweep)
        elif isinstance(segment, svgelements.CubicBezier):
            pieces += _bezier(out, start, point(segment.control1), point(segment.control2), end)
        elif isinstance(segment, svgelements.QuadraticBezier):
            control = 2 * point(segment.control)
            pieces += _bezier(out, start, (start + control) / 3, (end + control) / 3, end)
        elif not isinstance(segment, svgelements.Close) or abs(end - start) > 1e-7 * abs(vector(1, 0)):
            pieces.append(Piece(start, end))
    add_pieces(out, pieces)


def _bezier(out: Collector, a: complex, b: complex, c: complex, d: complex) -> list[Piece]:
    return out.approximation(
        "Bézier curve",
        lambda t: (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d,
        [0, 1],
    )
