"""SVG's paths, basic shapes and text, as primitives."""

import cmath
import math
import re
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from shapelift.sketch.formats.collecting import Collector
from shapelift.sketch.formats.svg.context import CAP_HEIGHT, Context
from shapelift.sketch.formats.svg.paths import SAME_POINT, Conic, Segment, subpaths_of
from shapelift.sketch.formats.svg.styles import Affine, numbers_in
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.geometry.curves import spline_of
from shapelift.sketch.geometry.primitives import Text, as_xy

SHAPES = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
_BASELINES = {"hanging": 1.0, "text-before-edge": 1.25, "middle": 0.36, "central": 0.5}
"""How far the alphabetic baseline lies below each, in cap heights."""


def add_shape(out: Collector, tag: str, context: Context) -> None:
    """In the collector's style. Only a closed outline keeps its fill."""
    if tag in ("circle", "ellipse"):
        rx, ry = [context.length("r")] * 2 if tag == "circle" else _radii(context)
        if rx > 0 and ry > 0:
            matrix = context.matrix
            out.conic(matrix(context.point("cx", "cy")), rx * matrix.u, ry * matrix.v, 0, math.tau)
        return
    (subpaths, whole), fill = subpaths_of(_path_data(tag, context)), out.fill
    out.left_out["damaged end(s) of a path"] += not whole
    for subpath in subpaths:
        if fill and not out.color and (len(subpath.segments) > 1 or len(subpath.segments[0]) > 2):
            subpath.line_to(subpath.start)  # the edge of a fill
        out.fill = fill if abs(subpath.end - subpath.start) <= SAME_POINT or not out.color else None
        _add_segments(out, subpath.segments, context.matrix)


def _radii(context: Context) -> tuple[float, float]:
    """One that is missing or negative is like the other."""
    rx, ry = context.length("rx", -1), context.length("ry", -1)
    return rx if rx >= 0 else ry, ry if ry >= 0 else rx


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


def _add_segments(out: Collector, segments: list[Segment], matrix: Affine) -> None:
    for size, run in groupby(segments, len):
        if size == 4:
            spans = matrix(np.array(list(run)))
            for part in out.recognized(Beziers(spans, np.ones(spans.shape))):
                out.add(
                    part.primitive("", *out.style)
                    if isinstance(part, Piece)
                    else spline_of("", part, *out.style)
                )
            continue
        for each in run:
            if isinstance(each, Conic):
                out.conic(
                    matrix(each.center), matrix.vector(each.u), matrix.vector(each.v), each.first, each.last
                )
            else:
                out.line(matrix(each[0]), matrix(each[1]))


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
