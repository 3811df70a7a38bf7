"""SVG's paths, basic shapes and text, as primitives."""

import cmath
import math
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import svgelements

from shapelift.sketch.formats.collecting import Collector
from shapelift.sketch.formats.svg.context import CAP_HEIGHT, Context
from shapelift.sketch.formats.svg.styles import Affine, numbers_in
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.geometry.curves import spline_of
from shapelift.sketch.geometry.primitives import Text, as_xy

SHAPES = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
_BASELINES = {"hanging": 1.0, "text-before-edge": 1.25, "middle": 0.36, "central": 0.5}
"""How far the alphabetic baseline lies below each, in cap heights."""
_SAME_CIRCLE = 1e-4
"""Two arcs in a row are one if their centres are nearer than this share of the radius."""


def add_shape(out: Collector, tag: str, context: Context) -> None:
    """In the collector's style. Only a closed outline keeps its fill."""
    if tag in ("circle", "ellipse"):
        rx, ry = [context.length("r")] * 2 if tag == "circle" else _radii(context)
        if rx > 0 and ry > 0:
            matrix = context.matrix
            out.conic(matrix(context.point("cx", "cy")), rx * matrix.u, ry * matrix.v, 0, math.tau)
        return
    path = svgelements.Path()
    try:
        path.parse(_path_data(tag, context))
    except (ValueError, IndexError, TypeError):  # SVG says to draw up to the error
        out.left_out["damaged end(s) of a path"] += 1
    fill, subpaths = out.fill, list[list[Any]]()
    for before, segment in zip([None, *path], path, strict=False):
        if isinstance(segment, svgelements.Move) or isinstance(before, svgelements.Close):
            subpaths.append([])
        if subpaths and not isinstance(segment, svgelements.Move) and segment.start and segment.end:
            subpaths[-1].append(segment)
    for segments in filter(None, subpaths):
        start, end = segments[0].start, segments[-1].end
        closed = abs(end - start) < 1e-7
        if not closed and fill and not out.color and len(segments) > 1:
            segments.append(svgelements.Line(end, start))
            closed = True
        out.fill = fill if closed or not out.color else None
        _add_subpath(out, segments, context.matrix)


def _radii(context: Context) -> tuple[float, float]:
    """One that is missing is like the other."""
    return context.length("rx", context.length("ry")), context.length("ry", context.length("rx"))


def _path_data(tag: str, context: Context) -> str:
    if tag == "path":
        return re.sub(r"""^path\(["']|["']\)$""", "", context.style.get("d", ""))
    if tag == "line":
        return "M {} {} L {} {}".format(*map(context.length, ("x1", "y1", "x2", "y2")))
    if tag != "rect":
        numbers = numbers_in(context.style.get("points", ""))
        pairs = " ".join(map(repr, numbers[: len(numbers) // 2 * 2]))
        return f"M {pairs} {'Z' * (tag == 'polygon')}" if len(numbers) > 3 else ""
    x, y, width, height = map(context.length, ("x", "y", "width", "height"))
    if width <= 0 or height <= 0:
        return ""
    rx, ry = (min(radius, side / 2) for radius, side in zip(_radii(context), (width, height), strict=True))
    right, bottom, arc = x + width, y + height, f"A {rx} {ry} 0 0 1"
    if min(rx, ry) <= 0:
        return f"M {x} {y} H {right} V {bottom} H {x} Z"
    return (
        f"M {x + rx} {y} H {right - rx} {arc} {right} {y + ry} V {bottom - ry} {arc} {right - rx} {bottom} "
        f"H {x + rx} {arc} {x} {bottom - ry} V {y + ry} {arc} {x + rx} {y} Z"
    )


def _add_subpath(out: Collector, segments: list[Any], matrix: Affine) -> None:
    def kind(segment: Any) -> str:
        if isinstance(segment, svgelements.CubicBezier | svgelements.QuadraticBezier):
            return "bezier"
        return "arc" if isinstance(segment, svgelements.Arc) and segment.sweep else "line"

    for type, run in groupby(segments, kind):
        if type == "arc":
            for center, u, v, first, last in _conics(list(run)):
                out.conic(matrix(center), matrix.vector(u), matrix.vector(v), first, last)
        elif type == "bezier":
            spans = matrix(np.array([_cubic(segment) for segment in run]))
            spans = spans[abs(spans - spans[:, :1]).max(axis=1) > 1e-9 * abs(matrix.u)]
            for part in out.recognized(Beziers(spans, np.ones(spans.shape))) if len(spans) else ():
                out.add(
                    part.primitive("", *out.style)
                    if isinstance(part, Piece)
                    else spline_of("", part, *out.style)
                )
        else:
            for segment in run:
                if abs(segment.end - segment.start) > 1e-7:
                    out.line(matrix(_at(segment.start)), matrix(_at(segment.end)))


def _at(point: Any) -> complex:
    return complex(point.x, point.y)


def _cubic(segment: Any) -> list[complex]:
    start, end = _at(segment.start), _at(segment.end)
    if isinstance(segment, svgelements.CubicBezier):
        return [start, _at(segment.control1), _at(segment.control2), end]
    return [start, (start + 2 * _at(segment.control)) / 3, (end + 2 * _at(segment.control)) / 3, end]


def _conics(arcs: list[Any]) -> Iterator[tuple[complex, complex, complex, float, float]]:
    """Centre, half axes and span of each. SVG cannot say a whole turn, so the parts of one are joined."""
    held = None
    for arc in arcs:
        center = _at(arc.center)
        u, v = _at(arc.prx) - center, _at(arc.pry) - center
        offset = _at(arc.start) - center
        first = math.atan2((offset / v).real, (offset / u).real)
        if held and (held[4] - held[3]) * arc.sweep > 0:
            apart = abs(held[0] - center) + abs(held[1] - u) + abs(held[2] - v)
            sweep = held[4] - held[3] + arc.sweep
            whole = abs(abs(sweep) - math.tau) < 10 * _SAME_CIRCLE
            if apart < (_SAME_CIRCLE if whole else _SAME_CIRCLE**2) * abs(u) and (
                whole or abs(sweep) < math.tau
            ):
                held = *held[:4], held[3] + (math.copysign(math.tau, sweep) if whole else sweep)
                continue
        if held:
            yield held
        held = center, u, v, first, first + arc.sweep
    if held:
        yield held


def text_runs(element: Element, context: Context, styles: Any) -> list[tuple[complex, str, Context]]:
    """Each stretch of a text element that has a place of its own: that place, its letters and its context."""
    runs: list[tuple[complex, str, Context]] = []
    at, fresh = 0j, True

    def write(letters: str | None, inner: Context) -> None:
        nonlocal fresh
        if fresh and letters and letters.strip():
            runs.append((at, letters, inner))
            fresh = False
        elif runs and letters and not fresh:
            runs[-1] = runs[-1][0], runs[-1][1] + letters, runs[-1][2]

    def visit(node: Element, inner: Context) -> None:
        nonlocal at, fresh
        moved = complex(inner.length("x", at.real), inner.length("y", at.imag)) + inner.point("dx", "dy")
        fresh, at = fresh or "x" in inner.style or moved.imag != at.imag, moved
        write(node.text, inner)
        for child in node:
            own = inner.entering(styles[child])
            if child.tag.endswith(("tspan", "}a", "textPath")) and own.style.get("display") != "none":
                visit(child, own)
            write(child.tail, inner)

    visit(element, context)
    return [(place, " ".join(letters.split()), inner) for place, letters, inner in runs]


def add_text(out: Collector, at: complex, letters: str, context: Context) -> None:
    style, matrix, height = context.style, context.matrix, CAP_HEIGHT * context.font_size
    at += 1j * height * _BASELINES.get(style.get("dominant-baseline", ""), 0.0)
    # Text stands upright where the page's y axis points down, so the usual matrix mirrors.
    area = -(matrix.u.conjugate() * matrix.v).imag
    if area and height > 0:
        scale, ahead = abs(area) / abs(matrix.u), matrix.u * math.copysign(1, area)
        align = {"middle": "center", "end": "right"}.get(style.get("text-anchor", ""), "left")
        font = style.get("font-family", "").partition(",")[0].strip(" '\"") or None
        stretch = round(math.copysign(abs(matrix.u) / scale, area), 9)
        out.make(Text, as_xy(matrix(at)), letters, height * scale, cmath.phase(ahead), align, font, stretch)
