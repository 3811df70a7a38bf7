"""SVG path data as subpaths of lines, cubic Béziers and conics. Points are complex, in user units."""

import cmath
import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from fontTools.svgLib.path import parse_path

from shapelift.sketch.geometry.primitives import XY

SAME_POINT = 1e-7
"""In user units."""
_SAME_CIRCLE = 1e-4
"""Arcs that make a whole turn are one circle if their centres are nearer than this share of the radius."""


class Conic(NamedTuple):
    """The curve center + u cos t + v sin t, for t from `first` to `last`."""

    center: complex
    u: complex
    v: complex
    first: float
    last: float


Segment = tuple[complex, ...] | Conic
"""A line's two ends, a cubic's four control points, or a conic."""


@dataclass
class Subpath:
    start: complex
    end: complex
    segments: list[Segment] = field(default_factory=list)

    def line_to(self, end: complex) -> None:
        if abs(end - self.end) > SAME_POINT:
            self.segments.append((self.end, end))
            self.end = end

    def add_conic(self, conic: Conic) -> None:
        """SVG cannot say a whole turn, so the parts of one are joined."""
        held = self.segments[-1] if self.segments else None
        if isinstance(held, Conic) and (held.last - held.first) * (conic.last - conic.first) > 0:
            apart = sum(abs(a - b) for a, b in zip(held[:3], conic[:3], strict=True)) / abs(conic.u)
            sweep = held.last - held.first + conic.last - conic.first
            whole = abs(abs(sweep) - math.tau) < 10 * _SAME_CIRCLE and apart < _SAME_CIRCLE
            if whole or (apart < _SAME_CIRCLE**2 and abs(sweep) < math.tau):
                self.segments[-1] = held._replace(
                    last=held.first + (math.copysign(math.tau, sweep) if whole else sweep)
                )
                return
        self.segments.append(conic)


def subpaths_of(data: str) -> tuple[list[Subpath], bool]:
    """The subpaths, and whether the data is whole. SVG says to draw a path up to its first error."""
    pen, whole = _Pen(), True
    if "a" not in data.lower():  # the parser splits "010" in two, which is right only for an arc's flags
        data = re.sub(r"(?<![\d.])0+(?=\d)", "", data)
    try:
        parse_path(data, pen)
    except (ValueError, IndexError, TypeError):
        whole = False
    return [each for each in pen.subpaths if each.segments], whole


class _Pen:
    """fontTools' pen protocol."""

    def __init__(self) -> None:
        self.subpaths: list[Subpath] = []

    def moveTo(self, to: XY) -> None:
        self.subpaths.append(Subpath(complex(*to), complex(*to)))

    def lineTo(self, to: XY) -> None:
        self.subpaths[-1].line_to(complex(*to))

    def curveTo(self, *points: XY) -> None:
        path, controls = self.subpaths[-1], [complex(*point) for point in points]
        if max(abs(each - path.end) for each in controls) > SAME_POINT:
            path.segments.append((path.end, *controls))
            path.end = controls[-1]

    def qCurveTo(self, control: XY, to: XY) -> None:
        thirds = ((end + 2 * complex(*control)) / 3 for end in (self.subpaths[-1].end, complex(*to)))
        self.curveTo(*((each.real, each.imag) for each in thirds), to)

    def arcTo(self, rx: float, ry: float, degrees: float, large: bool, sweep: bool, to: XY) -> None:
        """From the endpoint to the centre parametrisation, as in SVG's implementation notes."""
        path, end, turn = self.subpaths[-1], complex(*to), cmath.rect(1, math.radians(degrees))
        if not (rx and ry) or abs(end - path.end) <= SAME_POINT:
            path.line_to(end)
            return
        half = (path.end - end) / 2 / turn
        half = complex(half.real / abs(rx), half.imag / abs(ry))  # where the ellipse is the unit circle
        scale = max(abs(half), 1.0)
        half, u, v = half / scale, abs(rx) * scale * turn, 1j * abs(ry) * scale * turn
        rise = math.sqrt(max(1 - abs(half) ** 2 - 1e-15, 0))
        center = (1j if large == sweep else -1j) * half / abs(half) * rise
        first = cmath.phase(half - center)
        swept = (cmath.phase(-half - center) - first) % math.tau - math.tau * (not sweep)
        path.add_conic(
            Conic((path.end + end) / 2 + u * center.real + v * center.imag, u, v, first, first + swept)
        )
        path.end = end

    def closePath(self) -> None:
        start = self.subpaths[-1].start
        self.subpaths[-1].line_to(start)
        self.subpaths.append(Subpath(start, start))

    def endPath(self) -> None:
        pass
