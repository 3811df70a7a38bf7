"""DXF for cutting: polylines with bulges, in the order of cutting."""

import math
import re
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import ezdxf
from ezdxf.colors import DXF_DEFAULT_COLORS
from ezdxf.enums import TextEntityAlignment

from shapelift.sketch.document.outlines import Edge, Outline
from shapelift.sketch.export.cutting import CutPlan, layer_colors
from shapelift.sketch.formats.dxf.reading import FOREGROUND, UNITS
from shapelift.sketch.geometry.biarcs import biarcs_of
from shapelift.sketch.geometry.primitives import Arc, Circle, Ellipse, Line, Spline, Text, polar

_SMALL_LOOP = 0.01
"""A closed spline under this share of its outline becomes arcs, so that the outline can be one polyline."""
_BACKWARDS = 2
"""The flag of mirrored text."""


def write_dxf(plan: CutPlan, path: Path) -> None:
    codes = {unit: code for code, unit in UNITS.items()}
    document = ezdxf.new("R2007", units=codes.get(plan.units or "", 0))
    space, names, colors = document.modelspace(), {}, layer_colors(plan)
    for layer, color in colors.items():
        name = re.sub(r'[\x00-\x1f<>/\\":;?*|=`,]', "_", layer or "0").strip()[:255] or "0"
        entry = document.layers.get(name) if name in document.layers else document.layers.add(name)
        entry.update_dxf_attribs(_color_fields(color))
        names[layer] = name

    def fields(primitive: Any) -> dict[str, Any]:
        color = primitive.color or primitive.fill
        return {"layer": names[primitive.layer]} | (_color_fields(color) if color else {})

    for text in plan.texts:
        _add_text(space, text, fields(text))
    for outline in plan.outlines:
        _add_outline(space, outline, fields(outline.curves[0]), plan.tolerance)
    left, bottom, right, top = plan.bounds
    document.set_modelspace_vport(
        1.2 * max(right - left, top - bottom), ((left + right) / 2, (bottom + top) / 2)
    )
    document.saveas(path)


@cache
def _color_fields(color: str) -> dict[str, int]:
    """The nearest index, which is all that many cutters read; and the true colour if that differs."""
    wanted = int(color[1:], 16)
    table = dict(enumerate(DXF_DEFAULT_COLORS[1:], 1)) | {FOREGROUND: 0}
    index = min(table, key=lambda at: math.dist(table[at].to_bytes(3), wanted.to_bytes(3)))
    return {"color": index} | ({} if table[index] == wanted else {"true_color": wanted})


def _add_outline(space: Any, outline: Outline, fields: dict[str, Any], tolerance: float) -> None:
    length = outline.length
    edges = [part for edge in outline.edges for part in _without_small_loop(edge, length, tolerance)]
    if outline.closed:  # start at a spline, if there is one, so that no run of lines is cut in two
        first = next((at for at, edge in enumerate(edges) if not isinstance(edge.curve, Line | Arc)), 0)
        edges = edges[first:] + edges[:first]
    for plain, group in groupby(edges, lambda edge: isinstance(edge.curve, Line | Arc)):
        run = list(group)
        if plain and len(run) > 1:
            closed = outline.closed and len(run) == len(edges)
            corners = [corner for edge in run for corner in _corners(edge)] + [(*run[-1].end, 0.0)] * (
                not closed
            )
            space.add_lwpolyline(corners, "xyb", close=closed, dxfattribs=fields)
        else:
            for edge in run:
                _add_curve(space, edge, fields)


def _without_small_loop(edge: Edge, length: float, tolerance: float) -> list[Edge]:
    curve = edge.curve
    if not (isinstance(curve, Spline) and curve.closed and curve.length < _SMALL_LOOP * length):
        return [edge]
    pieces = biarcs_of(curve.beziers, 5 * tolerance, strict=False)
    outline = Outline([Edge(piece.primitive(curve.id), piece.is_clockwise) for piece in pieces], True)
    return (outline.reversed() if edge.backwards else outline).edges


def _corners(edge: Edge) -> list[tuple[float, float, float]]:
    """With their bulges. That of nearly a whole turn is vast, so such an arc is halved."""
    curve = edge.curve
    if not isinstance(curve, Arc):
        return [(*edge.start, 0.0)]
    starts = [edge.start, curve.along(0.5)] if curve.sweep > 1.95 * math.pi else [edge.start]
    return [(*start, math.tan(curve.sweep / len(starts) / 4) * (1 - 2 * edge.backwards)) for start in starts]


def _add_curve(space: Any, edge: Edge, fields: dict[str, Any]) -> None:
    curve = edge.curve
    if isinstance(curve, Line):
        space.add_line(edge.start, edge.end, fields)
    elif isinstance(curve, Spline):
        order = -1 if edge.backwards else 1
        spline = space.add_spline(degree=curve.degree, dxfattribs=fields)
        spline.control_points = [(*pole, 0.0) for pole in curve.poles[::order]]
        spline.knots = [order * (knot - curve.knots[::order][0]) + 0.0 for knot in curve.knots[::order]]
        spline.weights = curve.weights[::order]
        spline.dxf.flags = spline.PLANAR | spline.RATIONAL * bool(curve.weights)
    elif isinstance(curve, Ellipse):
        (u, v), (first, sweep) = curve.axes, curve.span
        if abs(v) > abs(u):
            u, v, first = v, u, first - math.pi / 2
        span = (0, math.tau) if sweep == math.tau else (first % math.tau, (first + sweep) % math.tau)
        space.add_ellipse(curve.center, (u.real, u.imag), abs(v / u), *span, dxfattribs=fields)
    elif isinstance(curve, Circle) or curve.sweep == math.tau:
        space.add_circle(curve.center, curve.radius, fields)
    else:
        first, last = (math.degrees(curve.start_angle + turn) % 360 for turn in (0, curve.sweep))
        space.add_arc(curve.center, curve.radius, first, last, dxfattribs=fields)


def _add_text(space: Any, text: Text, fields: dict[str, Any]) -> None:
    fields = fields | {"rotation": math.degrees(text.angle)}
    if text.font:
        fields["style"] = name = re.sub(r"[^\w -]", "_", text.font)[:255]
        if name not in space.doc.styles:
            space.doc.styles.add(name, font=text.font if "." in text.font else f"{name}.ttf")
    lines = [re.sub(r"[\x00-\x1f]", " ", line).replace("^", "^ ") for line in text.text.split("\n")]
    if len(lines) > 1:
        escaped = "\\P".join(re.sub(r"([\\{}])", r"\\\1", line) for line in lines)
        block = space.add_mtext(escaped, fields | {"char_height": text.height})
        top = polar(text.at, text.height, text.angle + math.pi / 2)
        block.set_location(top, attachment_point=1 + ("left", "center", "right").index(text.align))
    else:
        fields |= {"width": abs(text.stretch), "text_generation_flag": _BACKWARDS * (text.stretch < 0)}
        entity = space.add_text(lines[0], height=text.height, dxfattribs=fields)
        entity.set_placement(text.at, align=TextEntityAlignment[text.align.upper()])
