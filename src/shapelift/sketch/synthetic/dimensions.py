"""Written sizes, with their arrows, extension lines and leaders. Lengths are in pixels, with y down."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from PIL import Image

from shapelift.sketch.geometry.polylines import box_of, polyline_of, resampled, unit
from shapelift.sketch.geometry.primitives import Line, Primitive, Round
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.synthetic.lettering import Writer
from shapelift.sketch.synthetic.pen import Hand, hand_strokes

_HEADS = {"open": 0.5, "solid": 0.3, "hollow": 0.06, "tick": 0.09, "none": 0.05}
_NOTES = (
    "Bracket",
    "steel plate",
    "TOP VIEW",
    "3 mm thick",
    "4 holes",
    "drill",
    "Part A",
    "not to scale",
    "x2",
)


class _Annotator:
    """One person's way of dimensioning one part."""

    def __init__(self, primitives: list[Primitive], rng: np.random.Generator) -> None:
        self.primitives, self.rng = primitives, rng
        self.points = np.concatenate([polyline_of(each, 2) for each in primitives])
        self.low, self.high = box_of([self.points])
        self.size = size = max((self.high - self.low).real, (self.high - self.low).imag)
        self.writer = Writer(size * 0.032 * 5.2 ** rng.random(), rng)
        self.barb, self.spread = size * 0.018 * 3.5 ** rng.random(), rng.uniform(0.22, 0.65)
        self.style = rng.choice(list(_HEADS), p=list(_HEADS.values()))
        self.gap = size * rng.choice([0, 0, 0.01, 0.02, 0.035])
        self.overrun = size * rng.choice([0, 0.015, 0.025, 0.04])
        self.extended, self.inline, self.sideways = rng.random(3) < [0.82, 0.15, 0.3]
        self.from_box = rng.random() < 0.3
        self.lines: list[np.ndarray] = []
        self.barbs: list[np.ndarray] = []
        self.labels: list[tuple[str, complex, complex]] = []

    def line(self, *corners: complex) -> None:
        self.lines += [resampled(np.array(pair), 1) for pair in pairwise(corners)]

    def head(self, tip: complex, back: complex) -> None:
        if self.style == "tick":
            self.line(*(tip + back * self.barb * 0.5 * np.array([1 + 1j, -1 - 1j])))
        elif self.style != "none":
            sides = np.exp(1j * self.spread * self.rng.normal([1, -1], 0.12)) * self.rng.uniform(
                0.85, 1.15, 2
            )
            left, right = tip + back * self.barb * sides
            self.barbs.append(np.array([left, tip, right] + [left] * (self.style != "open")))

    def write(self, text: str, beside: complex, way: complex, turn: complex = 1) -> None:
        """Write beside a point, on the side that `way` points to."""
        half, local = self.writer.half_size(text), way / turn
        clear = turn * complex(local.real * half.real, local.imag * half.imag)
        self.labels.append(
            (text, beside + clear + way * self.writer.height * self.rng.uniform(0.1, 0.7), turn)
        )

    def number(self, length: float) -> str:
        return str(max(1, round(length / self.size * self.rng.uniform(20, 200)))) + "mm" * (
            self.rng.random() < 0.15
        )

    def dimension(
        self, start: complex, end: complex, way: complex, level: complex, extended: bool = True
    ) -> None:
        """The distance between two points, drawn on the line through `level` that lies across `way`."""
        first, last = (point + way * ((level - point) / way).real for point in (start, end))
        length, along = abs(last - first), complex(unit(np.array(last - first)))
        if length < 1.5 * self.barb:
            return
        for point, foot in ((start, first), (end, last)) if self.extended and extended else ():
            self.line(point + way * self.gap, foot + way * self.overrun * self.rng.uniform(0.7, 1.3))
        text, middle = self.number(length), (first + last) / 2
        turn = -1j if self.sideways and abs(along.imag) > 0.9 else 1
        room = abs((along / turn).real) * self.writer.half_size(text).real + 0.7 * self.writer.height
        inward = 1 if length > 3 * self.barb else -1
        stubs = along * self.barb * (inward < 0) * 2 - along * self.gap * self.rng.uniform(0, 0.4)
        if self.inline and length > 2 * room + 4 * self.barb:
            self.line(first, middle - along * room)
            self.line(middle + along * room, last)
            self.labels.append((text, middle, turn))
        else:
            self.line(first - stubs, last + stubs)
            self.write(text, middle, way * (-1 if self.rng.random() < 0.15 else 1), turn)
        self.head(first - stubs * (inward > 0), along * inward)
        self.head(last + stubs * (inward > 0), -along * inward)

    def side(self, way: complex) -> None:
        """The overall size on one side of the part, and sometimes that of a detail inside it."""
        outward, across = (self.points / way).real, (self.points / way).imag
        start, end = (self.points[(sign * across + 0.01 * outward).argmax()] for sign in (1, -1))
        rim = self.points[outward.argmax()]
        if self.from_box:
            start, end = (point + way * ((rim - point) / way).real for point in (start, end))
        level = rim + way * self.size * self.rng.uniform(0.05, 0.16)
        if self.rng.random() < 0.3:
            marks = np.array(
                [
                    complex(*(each.start if isinstance(each, Line) else getattr(each, "center", (0, 0))))
                    for each in self.primitives
                ]
            )
            marks = marks[np.argsort(-(marks / way).real)[:6]]
            self.dimension(
                self.rng.choice([start, *marks]), self.rng.choice(marks), way, rim + 0.6 * (level - rim)
            )
            level += way * 1.6 * self.writer.height
        self.dimension(start, end, way, level)

    def round(self, target: Round) -> None:
        """A diameter drawn across it, or a leader to it."""
        rng, center = self.rng, complex(*target.center)
        way = (complex(*target.along(0.5)) - center) / target.radius
        if target.type == "circle":
            way = np.exp(1j * (np.angle(center - (self.low + self.high) / 2 + 1e-9j) + rng.normal(0, 0.6)))
        tip, text = center + way * target.radius, "RD"[target.type == "circle"] + self.number(target.radius)
        if target.radius > 0.1 * self.size and rng.random() < 0.4:
            inner = center - way * target.radius * (target.type == "circle")
            self.dimension(inner, tip, 1j * way, tip, extended=False)
            return
        elbow = tip + way * self.size * rng.uniform(0.07, 0.3)
        aside = complex(np.sign(way.real) or 1)
        last = elbow + aside * self.size * rng.choice([0, 0.05])
        self.line(*dict.fromkeys([tip, elbow, last]))
        self.head(tip, way)
        self.write(text, last, aside)

    def center_mark(self, target: Round, reach: float) -> None:
        center = complex(*target.center)
        for way in (1, 1j):
            self.line(*(center + way * reach * self.rng.uniform(0.9, 1.1, 2) * [1, -1]))

    def label(self, edge: Line) -> None:
        """A size beside an edge: with an arrow along it, or bare."""
        start, end = complex(*edge.start), complex(*edge.end)
        way = 1j * (end - start) / edge.length
        way *= 1 if ((start + end - self.low - self.high) / way).real > 0 else -1
        if self.rng.random() < 0.35:
            self.dimension(start, end, way, start + way * self.size * self.rng.uniform(0.05, 0.1))
        else:
            self.write(self.number(edge.length), (start + end) / 2 + way * 0.015 * self.size, way)


def annotation_cover(
    primitives: list[Primitive],
    hand: Hand,
    shape: tuple[int, int],
    width: float,
    rng: np.random.Generator,
    thorough: bool = True,
) -> np.ndarray:
    """(H, W) uint8 ink of sizes written on a part. A `thorough` hand always gives both overall sizes."""
    annotator = _Annotator(primitives, rng)
    size, ways = annotator.size, [rng.choice([1j, -1j]), rng.choice([1, -1]) + 0j]
    for way in ways:
        if thorough or rng.random() < 0.8:
            annotator.side(way)
    rounds = [each for each in primitives if isinstance(each, Round)]
    edges = [each for each in primitives if isinstance(each, Line) and each.length > 0.15 * size]
    for number in rng.permutation(len(rounds))[: rng.choice([0, 1, 1, 2])]:
        annotator.round(rounds[number])
    if rng.random() < 0.2:
        crossing, arm = rng.random() < 0.6, size * rng.uniform(0.015, 0.05)
        for each in [each for each in rounds if each.type == "circle" and each.radius > 0.025 * size][:6]:
            annotator.center_mark(each, each.radius + arm if crossing else min(arm, each.radius / 2))
    for number in rng.permutation(len(edges))[: rng.choice([0, 0, 0, 1, 3])]:
        annotator.label(edges[number])
    if rng.random() < 0.3:
        middle = (annotator.low + annotator.high) / 2
        beyond = -ways[0] * ((annotator.high - middle).imag + size * rng.uniform(0.03, 0.15))
        annotator.write(str(rng.choice(_NOTES)), middle + beyond * (rng.random() < 0.8), -ways[0])

    # An arrow's head must stay on its line, so the hand only wobbles here.
    steady = replace(
        hand, wobble=0.7 * hand.wobble, drift=0.0, rounding=0.0, miss=0.3 * hand.miss, lifts=1.0, doubles=0.0
    )
    marks = [each.points for each in hand_strokes(annotator.lines, steady, size, rng)]
    marks += [resampled(barb, 1) for barb in annotator.barbs]
    writer = annotator.writer
    marks += [] if writer.printed else [each for label in annotator.labels for each in writer.strokes(*label)]
    width = max(1.1, width * rng.choice([1, 1, 0.75, 0.5]))
    cover = Image.fromarray(
        inked(marks, shape, width, annotator.barbs if annotator.style == "solid" else [])
    ).copy()
    for label in annotator.labels if writer.printed else ():
        writer.print_on(cover, *label)
    return np.asarray(cover)
