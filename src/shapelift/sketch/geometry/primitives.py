"""The primitives of a sketch. Angles here are in radians, counter-clockwise from +x.

Each may have a `layer`, a `color` written "#rrggbb", and a `fill`: the colour of the area that its outline
encloses, which tells a laser to engrave.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from shapelift.sketch.geometry.beziers import Beziers, bezier_spans, conic_spans

XY = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, bottom, right, top."""
Move = Callable[[XY], XY]

_QUARTER = math.pi / 2
_CHORDS_A_SPAN = 64
"""These give the length of a quarter turn to 3 parts in 100,000."""
_SHORT_CHORD = 0.2
"""A spline whose ends are nearer than this share of its reach would swing wildly if it turned with them."""


class _AtOnePlace:
    """What a primitive is to geometry if it has only a place."""

    __slots__ = ()
    at: XY
    parts: ClassVar[tuple[str, ...]] = ()
    """The points that a reference can name, as ID.PART."""
    length: ClassVar[float] = 0.0

    @property
    def extremes(self) -> tuple[XY, ...]:
        """Points whose bounding box is that of the primitive."""
        return (self.at,)

    def along(self, share: float) -> XY:
        """The point reached after `share` (0 to 1) of the length."""
        return self.at

    def sample(self, count: int) -> np.ndarray:
        """(count, 2) evenly spaced points, from start to end."""
        return np.tile(np.array(self.at, float), (count, 1))


@dataclass(frozen=True, slots=True)
class Point(_AtOnePlace):
    """A point that stands alone."""

    id: str
    at: XY
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "point"

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        """The image under a similarity `move`, which multiplies lengths by `scale`."""
        return replace(self, at=move(self.at))


@dataclass(frozen=True, slots=True)
class Line:
    """A straight segment from `start` to `end`."""

    id: str
    start: XY
    end: XY
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "line"
    parts: ClassVar[tuple[str, ...]] = ("start", "end")

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def angle(self) -> float:
        return bearing(self.start, self.end)

    @property
    def extremes(self) -> tuple[XY, ...]:
        return self.start, self.end

    def along(self, share: float) -> XY:
        return between(self.start, self.end, share)

    def sample(self, count: int) -> np.ndarray:
        return np.linspace(self.start, self.end, count)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        return replace(self, start=move(self.start), end=move(self.end))


@dataclass(frozen=True, slots=True)
class Circle:
    """A whole circle."""

    id: str
    center: XY
    radius: float
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "circle"
    parts: ClassVar[tuple[str, ...]] = ("center",)
    start_angle: ClassVar[float] = 0.0
    sweep: ClassVar[float] = math.tau

    @property
    def length(self) -> float:
        return math.tau * self.radius

    @property
    def extremes(self) -> tuple[XY, ...]:
        (x, y), radius = self.center, self.radius
        return (x - radius, y - radius), (x + radius, y + radius)

    def along(self, share: float) -> XY:
        return polar(self.center, self.radius, share * math.tau)

    def sample(self, count: int) -> np.ndarray:
        return _sample_round(self, count)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        return replace(self, center=move(self.center), radius=self.radius * scale)


@dataclass(frozen=True, slots=True)
class Arc:
    """Runs counter-clockwise from `start` to `end`."""

    id: str
    center: XY
    start: XY
    end: XY
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "arc"
    parts: ClassVar[tuple[str, ...]] = ("start", "end", "center")

    @property
    def radius(self) -> float:
        return math.dist(self.center, self.start)

    @property
    def start_angle(self) -> float:
        return bearing(self.center, self.start)

    @property
    def sweep(self) -> float:
        """Above 0 and at most 2 pi."""
        return (bearing(self.center, self.end) - self.start_angle) % math.tau or math.tau

    @property
    def length(self) -> float:
        return self.radius * self.sweep

    @property
    def extremes(self) -> tuple[XY, ...]:
        (x, y), (start_x, start_y), (end_x, end_y) = self.center, self.start, self.end
        first, last = math.atan2(start_y - y, start_x - x), math.atan2(end_y - y, end_x - x)
        passed = range(math.ceil(first / _QUARTER), math.ceil((last + math.tau * (last <= first)) / _QUARTER))
        if not passed:
            return self.start, self.end
        radius = self.radius
        quadrants = (x + radius, y), (x, y + radius), (x - radius, y), (x, y - radius)
        return self.start, self.end, *[quadrants[quarter % 4] for quarter in passed]

    def along(self, share: float) -> XY:
        return polar(self.center, self.radius, self.start_angle + share * self.sweep)

    def sample(self, count: int) -> np.ndarray:
        return _sample_round(self, count)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        start, end = (self.end, self.start) if mirrors else (self.start, self.end)
        return replace(self, center=move(self.center), start=move(start), end=move(end))


class _Sampled:
    """Length and even spacing for a curve that has no closed form for them, from a fine polyline."""

    @cached_property
    def beziers(self) -> Beziers:
        raise NotImplementedError

    @cached_property
    def _arc_lengths(self) -> tuple[np.ndarray, np.ndarray]:
        parameters = np.linspace(0, len(self.beziers), _CHORDS_A_SPAN * len(self.beziers) + 1)
        return np.append(0, abs(np.diff(self.beziers(parameters))).cumsum()), parameters

    @property
    def length(self) -> float:
        return float(self._arc_lengths[0][-1])

    @cached_property
    def extremes(self) -> tuple[XY, ...]:
        return tuple(map(as_xy, self.beziers.extremes()))

    def along(self, share: float) -> XY:
        return as_xy(self.beziers(np.interp([share * self.length], *self._arc_lengths))[0])

    def sample(self, count: int) -> np.ndarray:
        points = self.beziers(np.interp(np.linspace(0, self.length, count), *self._arc_lengths))
        return np.column_stack([points.real, points.imag])


@dataclass(frozen=True)
class Spline(_Sampled):
    """A clamped B-spline (NURBS, if it has `weights`): it starts at its first pole and ends at its last.

    Constraints take its ends, and its other poles as ID.pole2, ID.pole3 and so on.
    """

    id: str
    poles: tuple[XY, ...]
    knots: tuple[float, ...]
    """With repeats: as many as the poles and the degree together, and one more."""
    degree: int = 3
    weights: tuple[float, ...] = ()
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "spline"
    parts: ClassVar[tuple[str, ...]] = ("start", "end")

    @property
    def start(self) -> XY:
        return self.poles[0]

    @property
    def end(self) -> XY:
        return self.poles[-1]

    @property
    def closed(self) -> bool:
        return self.start == self.end

    @cached_property
    def beziers(self) -> Beziers:
        return bezier_spans([complex(*pole) for pole in self.poles], self.weights, self.knots, self.degree)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        return replace(self, poles=tuple(map(move, self.poles)))

    def with_ends(self, start: XY, end: XY) -> Self:
        """Turned with its chord and stretched along it, so that it keeps its depth."""
        poles, first, last = np.array(self.poles, float) @ [1, 1j], complex(*start), complex(*end)
        chord, offsets = poles[-1] - poles[0], poles - poles[0]
        if first != last and abs(chord) > _SHORT_CHORD * abs(offsets).max():
            local = offsets / chord
            moved = first + (last - first) * (local.real + 1j * local.imag * abs(chord / (last - first)))
        else:
            moved = poles + np.linspace(first - poles[0], last - poles[-1], len(poles))
        return replace(self, poles=(start, *map(as_xy, moved[1:-1]), end))


@dataclass(frozen=True)
class Ellipse(_Sampled):
    """A whole ellipse or, with `start` and `end`, its arc that runs counter-clockwise between them."""

    id: str
    center: XY
    major: XY
    """The end of the first axis. An edit may leave it the shorter one."""
    minor: XY
    """The end of the second axis, a quarter turn counter-clockwise from the first."""
    start: XY | None = None
    end: XY | None = None
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "ellipse"

    @property
    def parts(self) -> tuple[str, ...]:
        return ("center", "major", "minor") if self.closed else ("center", "major", "minor", "start", "end")

    @property
    def closed(self) -> bool:
        return self.start is None

    @property
    def axes(self) -> tuple[complex, complex]:
        """From the centre to `major` and to `minor`."""
        center = complex(*self.center)
        return complex(*self.major) - center, complex(*self.minor) - center

    @property
    def span(self) -> tuple[float, float]:
        """The eccentric anomaly of its start, and what is added to that by its end."""
        if self.start is None or self.end is None:
            return 0.0, math.tau
        u, v = self.axes
        offsets = (complex(*point) - complex(*self.center) for point in (self.start, self.end))
        first, last = (math.atan2((offset / v).real, (offset / u).real) for offset in offsets)
        return first, (last - first) % math.tau or math.tau

    @cached_property
    def beziers(self) -> Beziers:
        return conic_spans(complex(*self.center), *self.axes, *self.span)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        start, end = (point and move(point) for point in (self.start, self.end)[:: -1 if mirrors else 1])
        minor = move(between(self.minor, self.center, 2) if mirrors else self.minor)
        return replace(
            self, center=move(self.center), major=move(self.major), minor=minor, start=start, end=end
        )


@dataclass(frozen=True, slots=True)
class Text(_AtOnePlace):
    """Lettering to engrave. Constraints take it for the point `at`, and it has no extent of its own."""

    id: str
    at: XY
    """On the baseline of the first line."""
    text: str
    height: float
    """Of a capital letter."""
    angle: float = 0.0
    align: str = "left"
    """Which part of each line is at `at`: "left", "center" or "right"."""
    font: str | None = None
    stretch: float = 1.0
    """The letters' width, as a share of the font's own. Below 0 they are mirrored."""
    construction: bool = False
    layer: str | None = None
    color: str | None = None
    fill: str | None = None

    type: ClassVar[str] = "text"

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        at, ahead = move(self.at), move(polar(self.at, self.height, self.angle))
        angle = round(math.remainder(bearing(at, ahead) + math.pi * mirrors, math.tau), 12)
        stretch = -self.stretch if mirrors else self.stretch
        return replace(self, at=at, height=self.height * scale, angle=angle, stretch=stretch)


Round = Circle | Arc
FreeCurve = Spline | Ellipse
Curve = Line | Circle | Arc | Spline | Ellipse
Primitive = Point | Line | Circle | Arc | Spline | Ellipse | Text


def as_xy(point: complex) -> XY:
    return float(point.real), float(point.imag)


def bearing(start: XY, end: XY) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def polar(center: XY, radius: float, angle: float) -> XY:
    return center[0] + radius * math.cos(angle), center[1] + radius * math.sin(angle)


def between(start: XY, end: XY, share: float = 0.5) -> XY:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def side_of(point: XY, start: XY, end: XY) -> float:
    """Distance of `point` from the whole line through `start` and `end`; positive on its left."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    return (dx * (point[1] - start[1]) - dy * (point[0] - start[0])) / (math.hypot(dx, dy) or 1.0)


def circumcenter(first: complex, middle: complex, last: complex) -> complex:
    """The centre of the circle through three points that are not in line. Kernels compile this too."""
    a, b = first - middle, last - middle
    turned = (b * (a * a.conjugate()).real - a * (b * b.conjugate()).real) * 1j
    return middle + turned * (0.5 / (a * b.conjugate()).imag)


def arc_through(id: str, first: XY, middle: XY, last: XY) -> Arc | None:
    """The arc through three points, its ends swapped if they run clockwise; None if they are in line."""
    start, via, end = complex(*first), complex(*middle), complex(*last)
    turn = 2 * ((via - start).conjugate() * (end - start)).imag
    if abs(turn) <= 1e-12 * (abs(via - start) ** 2 + abs(end - start) ** 2):
        return None
    center = as_xy(circumcenter(start, via, end))
    return Arc(id, center, first, last) if turn > 0 else Arc(id, center, last, first)


def _sample_round(curve: Round, count: int) -> np.ndarray:
    angles = curve.start_angle + np.linspace(0, curve.sweep, count)
    return np.array(curve.center) + curve.radius * np.column_stack([np.cos(angles), np.sin(angles)])
