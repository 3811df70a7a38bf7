"""Written sizes, with their arrows and extension lines. Lengths are in pixels, with y down."""

from dataclasses import dataclass, field

import numpy as np

from shapelift.sketch.primitives import Line, Primitive, Round
from shapelift.sketch.tracing.polylines import box_of, polyline_of, resampled, smoothed

# Strokes of each sign, as digit pairs (x, y) on a grid 9 high, with y up.
_SIGNS = {
    "0": "39 17 04 11 30 51 64 57 39",
    "1": "27 49 49 40",
    "2": "07 29 49 57 55 00 00 60",
    "3": "08 39 58 56 25 25 54 62 40 20 01",
    "4": "39 03 03 63,47 40",
    "5": "59 19 19 05 05 36 64 62 40 20 01",
    "6": "49 16 03 11 30 51 53 35 13",
    "7": "09 69 69 20",
    "8": "39 18 16 53 51 30 11 13 56 58 39",
    "9": "57 39 18 06 25 57 57 53 30",
    "R": "00 09 09 49 67 45 05 05 60",
    "D": "38 16 04 12 31 52 64 56 38,00 69",  # the sign of a diameter
    "m": "05 00 00 04 25 34 30 30 34 55 64 60",
}


@dataclass
class Annotations:
    lines: list[np.ndarray] = field(default_factory=list)
    """To be drawn by hand."""
    marks: list[np.ndarray] = field(default_factory=list)
    """Letters and barbs, ready to ink."""
    solids: list[np.ndarray] = field(default_factory=list)


class _Annotator:
    def __init__(self, size: float, rng: np.random.Generator) -> None:
        self.size, self.rng, self.made = size, rng, Annotations()
        self.height, self.barb = size * rng.uniform(0.045, 0.1), size * rng.uniform(0.025, 0.05)
        self.spread, self.solid = rng.uniform(0.3, 0.6), rng.random() < 0.35
        self.gap = size * rng.choice([0.0, 0.012, 0.025])
        self.slant, self.spacing = rng.uniform(-0.05, 0.25), rng.uniform(0.7, 1.0)

    def line(self, start: complex, end: complex) -> None:
        self.made.lines.append(resampled(np.array([start, end]), 1))

    def head(self, tip: complex, back: complex) -> None:
        left, right = (
            tip + back * self.barb * self.rng.uniform(0.85, 1.15) * np.exp(1j * side * self.spread)
            for side in self.rng.normal([1, -1], 0.12)
        )
        outline = np.array([left, tip, right])
        self.made.marks.append(resampled(outline, 1))
        if self.solid:
            self.made.solids.append(outline)

    def write(self, text: str, beside: complex, way: complex) -> None:
        """Write clear of the point `beside`, on the side that `way` points to."""
        half = complex(len(text) * self.spacing, 1) * self.height / 2
        corner = beside + way * 0.4 * self.height + complex(way.real * half.real, way.imag * half.imag) - half
        for number, sign in enumerate(text):
            for stroke in _SIGNS[sign].split(","):
                grid = np.array([[int(digit) for digit in pair] for pair in stroke.split()], float)
                x, y = (grid + self.rng.normal(0, 0.25, grid.shape)).T / 9
                points = corner + self.height * (
                    number * self.spacing + 0.9 * x + self.slant * y + 1j * (1 - y)
                )
                self.made.marks.append(smoothed(resampled(points, 1), 0.05 * self.height))

    def dimension(self, start: complex, end: complex, way: complex, level: complex) -> None:
        """The distance between two points, drawn on the line through `level` that lies across `way`."""
        first, last = (point + way * ((level - point) / way).real for point in (start, end))
        for point, foot in ((start, first), (end, last)):
            self.line(point + way * self.gap, foot + way * self.size * self.rng.uniform(0, 0.035))
        along = (last - first) / abs(last - first)
        self.line(first, last)
        self.head(first, along)
        self.head(last, -along)
        text = str(round(abs(last - first) / self.size * 120)) + "mm" * (
            self.rng.random() < 0.15 and not way.real
        )
        self.write(text, (first + last) / 2, way)

    def leader(self, tip: complex, way: complex, length: float, text: str) -> None:
        self.line(tip, tip + way * length)
        self.head(tip, way)
        self.write(text, tip + way * length, way)


def annotations_for(primitives: list[Primitive], rng: np.random.Generator) -> Annotations:
    """The overall sizes, sometimes that of one edge, and a leader to one hole or fillet."""
    outlines = [polyline_of(primitive, 2) for primitive in primitives]
    points, (low, high) = np.concatenate(outlines), box_of(outlines)
    size = max((high - low).real, (high - low).imag)
    annotator = _Annotator(size, rng)
    ways = rng.choice([1j, -1j]), rng.choice([1, -1]) + 0j
    for way in ways:
        outward, across = (points / way).real, (points / way).imag
        start, end = (points[(side * across + 0.01 * outward).argmax()] for side in (1, -1))
        if np.ptp(across) > 3.5 * annotator.barb:
            annotator.dimension(
                start, end, way, points[outward.argmax()] + way * size * rng.uniform(0.07, 0.14)
            )
    way = -ways[0]
    top = points[(points / way).real.argmax()]
    edges = [each for each in primitives if isinstance(each, Line) and each.length > 4 * annotator.barb]
    edges = [each for each in edges if abs(each.start[1] - top.imag) + abs(each.end[1] - top.imag) < 2]
    rounds = [each for each in primitives if isinstance(each, Round)]
    if edges and rng.random() < 0.3:
        annotator.dimension(complex(*edges[0].start), complex(*edges[0].end), way, top + way * 0.09 * size)
    elif rounds:
        target = rounds[rng.integers(len(rounds))]
        center = complex(*target.center)
        aim = (
            (way - ways[1] * rng.uniform(0.4, 1))
            if target.type == "circle"
            else complex(*target.along(0.5)) - center
        )
        aim /= abs(aim)
        tip = center + aim * target.radius
        clear = min(
            ((corner - tip) / axis).real / max(1e-9, (aim / axis).real)
            for corner, axis in ((high, 1), (high, 1j), (low, -1), (low, -1j))
            if (aim / axis).real > 0
        )
        text = ("D" if target.type == "circle" else "R") + str(1 + round(target.radius / size * 120))
        annotator.leader(tip, aim, clear + 0.09 * size, text)
    return annotator.made
