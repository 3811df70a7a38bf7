"""Points, lines, circles and arcs. Angles here are in radians, counter-clockwise from +x."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

XY = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, bottom, right, top."""
Move = Callable[[XY], XY]


@dataclass(frozen=True, slots=True)
class Point:
    """A point that stands alone."""

    id: str
    at: XY
    construction: bool = False
    layer: str | None = None

    type: ClassVar[str] = "point"
    parts: ClassVar[tuple[str, ...]] = ()
    """The points that a reference can name, as ID.PART."""

    @property
    def length(self) -> float:
        return 0.0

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
        (x, y), radius, first = self.center, self.radius, self.start_angle
        quadrants = (x + radius, y), (x, y + radius), (x - radius, y), (x, y - radius)
        passed = range(math.ceil(first / (math.pi / 2)), math.ceil((first + self.sweep) / (math.pi / 2)))
        return self.start, self.end, *(quadrants[quarter % 4] for quarter in passed)

    def along(self, share: float) -> XY:
        return polar(self.center, self.radius, self.start_angle + share * self.sweep)

    def sample(self, count: int) -> np.ndarray:
        return _sample_round(self, count)

    def mapped(self, move: Move, scale: float = 1.0, mirrors: bool = False) -> Self:
        start, end = (self.end, self.start) if mirrors else (self.start, self.end)
        return replace(self, center=move(self.center), start=move(start), end=move(end))


Round = Circle | Arc
Primitive = Point | Line | Circle | Arc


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


def arc_through(id: str, first: XY, middle: XY, last: XY) -> Arc | None:
    """The arc through three points, its ends swapped if they run clockwise; None if they are in line."""
    ax, ay, bx, by = middle[0] - first[0], middle[1] - first[1], last[0] - first[0], last[1] - first[1]
    a, b, turn = ax * ax + ay * ay, bx * bx + by * by, 2 * (ax * by - ay * bx)
    if abs(turn) <= 1e-12 * (a + b):
        return None
    center = first[0] + (by * a - ay * b) / turn, first[1] + (ax * b - bx * a) / turn
    return Arc(id, center, first, last) if turn > 0 else Arc(id, center, last, first)


def _sample_round(curve: Round, count: int) -> np.ndarray:
    angles = curve.start_angle + np.linspace(0, curve.sweep, count)
    return np.array(curve.center) + curve.radius * np.column_stack([np.cos(angles), np.sin(angles)])
