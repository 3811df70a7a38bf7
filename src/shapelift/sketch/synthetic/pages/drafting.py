"""The marks of one view: its outline, and the dimensions and notes on it. Pixels, with y down."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from PIL import Image

from shapelift.sketch.geometry.polylines import box_of, polyline_of, resampled, smoothed, unit
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Primitive
from shapelift.sketch.synthetic.pages.writing import Lettering

ZOOM = 2
"""Pages are drawn this many times too large, and reduced, which smooths their edges."""
_HEADS = "solid", "open", "hollow", "tick", "dot", "none"
_PRINTED_HEADS, _DRAWN_HEADS = (0.68, 0.15, 0.06, 0.06, 0.04, 0.01), (0.15, 0.52, 0.03, 0.06, 0.02, 0.22)


@dataclass(frozen=True, eq=False)
class Label:
    stamp: Image.Image
    middle: complex
    turn: complex
    boxed: bool = False
    """Whether the lines behind it are wiped."""


@dataclass(eq=False)
class Marks:
    """All that is on a page, as polylines with points a pixel apart."""

    edges: list[np.ndarray] = field(default_factory=list)
    dimensions: list[np.ndarray] = field(default_factory=list)
    center_lines: list[np.ndarray] = field(default_factory=list)
    hidden: list[np.ndarray] = field(default_factory=list)
    barbs: list[np.ndarray] = field(default_factory=list)
    solids: list[np.ndarray] = field(default_factory=list)
    """Polygons: arrowheads, and the dots at vertices."""
    tips: list[complex] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    dots: list[np.ndarray] = field(default_factory=list)
    """Holes that are inked in."""
    pictorial: list[np.ndarray] = field(default_factory=list)
    """The edges that are those of a solid, seen at an angle."""


def segment(*corners: complex) -> np.ndarray:
    return np.concatenate([resampled(np.array(pair), 1) for pair in pairwise(corners)])


def ring(center: complex, radius: float, start: float = 0.0, sweep: float = 2 * np.pi) -> np.ndarray:
    return center + radius * np.exp(1j * (start + np.linspace(0, sweep, max(8, int(abs(sweep) * radius)))))


class Drafter:
    """One person's, or one program's, way of dimensioning."""

    def __init__(
        self, marks: Marks, lettering: Lettering, printed: bool, pen: float, rng: np.random.Generator
    ) -> None:
        self.marks, self.lettering, self.printed, self.pen, self.rng = marks, lettering, printed, pen, rng
        self.em = em = lettering.height
        self.head = rng.choice(_HEADS, p=_PRINTED_HEADS if printed else _DRAWN_HEADS)
        self.barb = max(4.0, min(em, 28) * (rng.uniform(0.55, 1.8) if printed else rng.uniform(0.35, 1.2)))
        self.spread = rng.uniform(0.12, 0.36) if printed else rng.uniform(0.25, 0.7)
        self.notch = rng.choice([1, 1, 0.75])
        self.gap = min(em, 25) * rng.choice([0, 0, 0, 0.2, 0.4, 0.7])
        self.overrun = min(em, 25) * max(0.0, rng.uniform(-0.15, 0.7))
        self.extension = "full" if printed else rng.choice(["full", "bar", "none"], p=[0.55, 0.23, 0.22])
        if self.head == "none" and self.extension == "none":
            self.extension = "bar"
        self.inline, self.aligned, self.braces = rng.random(3) < [0.3, 0.6 if printed else 0.3, 0.17]
        self.decimals = rng.choice([0, 0, 0, 1, 2, 2, 3] if printed else [0, 0, 0, 1, 2])
        self.suffix = rng.choice(
            ["", "mm", " mm", "cm", '"'], p=[0.8, 0.05, 0.1, 0, 0.05] if printed else None
        )
        self.lettered = rng.random() < 0.08
        self.per_pixel, self.points = 1.0, np.zeros(1, complex)

    def number(self, length: float) -> str:
        if self.lettered:
            return str(self.rng.choice(list("ABCDEFHLRWabdhlrtwxy")))
        return f"{length * self.per_pixel:.{self.decimals}f}{self.suffix}"

    def stamp(self, text: str) -> Image.Image:
        return self.lettering.stamp(text, self.pen, ZOOM)

    def place(self, stamp: Image.Image, middle: complex, turn: complex = 1, boxed: bool = False) -> bool:
        """Put writing down, unless it would lie on other writing or, mostly, across the part."""
        half = complex(*stamp.size) / (2 * ZOOM)
        local = (self.points - middle) / turn
        if ((abs(local.real) < half.real) & (abs(local.imag) < half.imag)).any() and self.rng.random() < 0.8:
            return False
        for other in self.marks.labels:
            apart, room = (other.middle - middle) / turn, complex(*other.stamp.size) / (2 * ZOOM)
            room = room if abs((other.turn / turn).real) > 0.7 else 1j * room.conjugate()
            if abs(apart.real) < (half + room).real + 0.7 * self.em and abs(apart.imag) < (half + room).imag:
                return False
        turn *= np.exp(1j * self.rng.normal(0, 0.07 * (not self.printed)))
        self.marks.labels.append(Label(stamp, middle, turn, boxed))
        return True

    def beside(self, stamp: Image.Image, point: complex, way: complex, turn: complex = 1) -> bool:
        half, local = complex(*stamp.size) / (2 * ZOOM), way / turn
        clear = turn * complex(local.real * half.real, local.imag * half.imag)
        return self.place(stamp, point + clear + way * self.em * self.rng.uniform(0.08, 0.6), turn)

    def arrow(self, tip: complex, back: complex, head: str | None = None) -> None:
        marks, head = self.marks, head or self.head
        marks.tips.append(tip)
        if head == "tick":
            marks.barbs.append(tip + back * self.barb * 0.4 * np.array([1 + 1j, -1 - 1j]))
        elif head == "dot":
            marks.solids.append(ring(tip, 0.22 * self.barb + 0.5 * self.pen))
        elif head != "none":
            shake = self.rng.normal(1, 0.17 * (not self.printed), (2, 2))
            left, right = tip + back * self.barb * shake[0] * np.exp(1j * self.spread * shake[1] * [1, -1])
            notch = tip + ((left + right) / 2 - tip) * self.notch
            outline = np.array([left, tip, right] + [notch, left] * (head != "open"))
            (marks.solids if head == "solid" else marks.barbs).append(outline)

    def linear(self, start: complex, end: complex, way: complex, level: complex, text: str = "") -> None:
        """The distance between two points, drawn on the line through `level` that lies across `way`."""
        rng, lines = self.rng, self.marks.dimensions
        first, last = (point + way * ((level - point) / way).real for point in (start, end))
        length = abs(last - first)
        if length < 5:
            return
        along, stamp = (
            (last - first) / length,
            self.stamp(text.format(self.number(length)) or self.number(length)),
        )
        turn = (along if (along * np.exp(0.2j)).real > 0 else -along) if self.aligned else 1 + 0j
        room = (abs((along / turn).real) * stamp.width + abs((along / turn).imag) * stamp.height) / (2 * ZOOM)
        room += 0.3 * self.em
        middle = (first + last) / 2 + along * length * rng.normal(0, 0.08)
        outside = length < 2.4 * self.barb or (length < 2 * room + self.barb and rng.random() < 0.6)
        if self.braces and not self.printed:
            if self.beside(stamp, middle + way * 0.5 * self.em, way):
                lines.append(self._brace(first, last, way))
                self.marks.tips += [lines[-1][0], lines[-1][-1]]
            return
        inline = self.inline and length > 2 * room + 2.5 * self.barb
        if inline:
            placed = self.place(stamp, middle, turn, boxed=True)
        elif outside and rng.random() < 0.7:
            placed = self.place(
                stamp, last + along * (room + 2 * self.barb) + way * self.em * self.aligned, turn
            )
        else:
            placed = self.beside(stamp, middle, way if rng.random() < 0.7 else -way, turn)
        if not placed:
            return
        for point, foot in ((start, first), (end, last)):
            outward = complex(unit(np.array(foot - point)))
            if abs(foot - point) > self.gap + 2 and self.extension == "full":
                lines.append(segment(point + outward * self.gap, foot + outward * self.overrun))
            elif abs(foot - point) > 3 and self.extension == "bar":
                lines.append(segment(*(foot + way * self.em * rng.uniform(0.25, 0.7, 2) * [1, -1])))
        stub = along * 2 * self.barb * outside
        if inline:
            lines += [segment(first, middle - along * room), segment(middle + along * room, last)]
        elif outside and rng.random() < 0.5:
            lines += [segment(first - stub, first), segment(last, last + stub)]
        else:
            lines.append(segment(first - stub, last + stub))
        self.arrow(first, -along if outside else along)
        self.arrow(last, along if outside else -along)

    def _brace(self, first: complex, last: complex, way: complex) -> np.ndarray:
        """A curly, square or round bracket."""
        rng, length = self.rng, abs(last - first)
        depth = min(self.em * rng.uniform(0.3, 0.8), length * rng.uniform(0.08, 0.3))
        form, cusp = rng.random(), rng.uniform(0.4, 0.6)
        if form < 0.25:
            bends = np.array([-1j, 0, 1, 1 - 1j] if form < 0.15 else [-1j, 0.2, 0.8, 1 - 1j])
            halves = [bends]
        else:
            tip = cusp + 1j * rng.uniform(0.2, 1.2)
            halves = [
                np.array(
                    [end - 1j, end + (cusp - end) * rng.uniform(0.1, 0.5), knee - 1j * rng.random(), tip]
                )
                for end, knee in ((0, cusp - rng.uniform(0.02, 0.15)), (1, cusp + rng.uniform(0.02, 0.15)))
            ]
            halves[1] = halves[1][::-1]
        placed = (segment(*(first + (last - first) * each.real + way * depth * each.imag)) for each in halves)
        return np.concatenate([smoothed(each, 1 + depth * rng.uniform(0.1, 0.5)) for each in placed])

    def leader(self, text: str, tip: complex, way: complex, reach: float, note: bool = False) -> bool:
        rng, stamp, elbow = self.rng, self.stamp(text), tip + way * reach
        curved = note and not self.printed and rng.random() < 0.55
        aside, form = complex(np.sign(way.real) or 1), rng.random()
        if form < 0.3:  # the text stands on the shoulder
            corners = [tip, elbow, elbow + aside * (stamp.width / ZOOM + 4)]
            placed = self.beside(stamp, (corners[1] + corners[2]) / 2, -1j)
        elif form < 0.5 and not curved:
            corners = [tip, elbow + way * stamp.width / ZOOM]
            placed = self.beside(stamp, (elbow + corners[1]) / 2, -1j * way * aside, way * aside)
        else:
            corners = [tip, elbow] + [elbow + aside * self.em] * (form < 0.75 and not curved)
            placed = self.beside(stamp, corners[-1], aside if len(corners) > 2 else way)
        if placed:
            line = segment(*corners)
            if curved:
                line = line + 1j * way * reach * rng.normal(0, 0.15) * np.sin(
                    np.linspace(0, np.pi, len(line))
                )
            self.marks.dimensions.append(line)
            line = line[::-1] if curved and rng.random() < 0.3 else line
            head = rng.choice(["none", "none", "dot"]) if note and rng.random() < 0.45 else None
            self.arrow(line[0], complex(unit(line[min(5, len(line) - 1)] - line[0])), head)
        return placed

    def round(self, target: Arc | Circle) -> None:
        rng, center, radius = self.rng, complex(*target.center), target.radius
        whole = target.type == "circle" and rng.random() < 0.8
        way = (complex(*target.along(rng.uniform(0.1, 0.9))) - center) / radius
        form = rng.choice(["Ø{}", "Ø{}", "Ø {}", "4x Ø{}", "d={}", "{}"]) if whole else "R{}"
        tip = center + way * radius
        if whole and radius > 2 * self.em and rng.random() < 0.5:
            self.linear(2 * center - tip, tip, 1j * way, tip, form)
        elif radius > 3 * self.em and rng.random() < 0.4:
            self.leader(form.format(self.number(radius)), tip, -way, radius * rng.uniform(0.4, 1))
        else:
            text = form.format(self.number(radius * (1 + whole)))
            if self.leader(text, tip, way, self.em * rng.uniform(1.5, 7)) and rng.random() < 0.55:
                self.marks.dimensions.append(segment(tip, center - way * radius * whole))
                if whole:
                    self.arrow(2 * center - tip, -way)

    def angle(self, corner: complex, first: complex, second: complex) -> None:
        radius = min(abs(first - corner), abs(second - corner)) * self.rng.uniform(0.4, 1.1)
        sweep = float(np.angle((second - corner) / (first - corner)))
        arc = ring(corner, radius, float(np.angle(first - corner)), sweep)
        middle = arc[len(arc) // 2]
        stamp = self.stamp(f"{abs(np.degrees(sweep)):.0f}°")
        if len(arc) > 12 and self.beside(stamp, middle, (middle - corner) / radius):
            self.marks.dimensions.append(arc)
            for points in (arc, arc[::-1]):
                self.arrow(points[0], complex(unit(points[4] - points[0])))

    def annotate(self, primitives: Sequence[Primitive], thoroughness: float) -> None:
        rng, marks = self.rng, self.marks
        self.points = np.concatenate([polyline_of(each, 3) for each in primitives])
        low, high = box_of([self.points])
        size = max((high - low).real, (high - low).imag)
        self.per_pixel = 10 ** rng.uniform(0.8, 2.5) / size
        lines = [each for each in primitives if isinstance(each, Line)]
        rounds = [each for each in primitives if isinstance(each, Arc | Circle)]
        corners = [complex(*end) for each in lines for end in (each.start, each.end)]
        anchors = np.array(corners + 2 * [complex(*each.center) for each in rounds])

        def some(items: Sequence, mean: float) -> list:
            return [items[k] for k in rng.permutation(len(items))[: rng.poisson(mean * thoroughness)]]

        across, down = rng.choice([1, -1], 2) * [1j, 1]
        for way, share in ((across, 1.0), (down, 1.0), (-across, 0.4), (-down, 0.4)):
            if rng.random() < share * (0.55 + thoroughness):
                self._side(anchors, way, rng.poisson(1.3 * thoroughness), rng.random() < share)
        for each in some(rounds, 2):
            self.round(each)
        for each in some(lines, 1.3):
            start, end = complex(*each.start), complex(*each.end)
            way = 1j * (end - start) / each.length * rng.choice([1, -1])
            if rng.random() < (0.9 if self.printed else 0.5):
                self.linear(start, end, way, start + way * self.em * rng.uniform(0.7, 2.5))
            else:
                self.beside(self.stamp(self.number(each.length)), (start + end) / 2, way)
        for each in some(lines, 0.8):  # from one edge straight to the next, with no extension lines
            start = complex(*each.along(rng.uniform(0.15, 0.85)))
            way = (complex(*each.end) - start) / abs(complex(*each.end) - start)
            local = (self.points - start) / way
            facing = local.imag[(abs(local.real) < 2) & (abs(local.imag) > 2 * self.barb)]
            if len(facing):
                self.linear(start, start + 1j * way * facing[abs(facing).argmin()], way, start)
        for first, second in some(list(pairwise(lines)), 0.6):
            if abs(complex(*first.end) - complex(*second.start)) < 1:
                self.angle(complex(*first.end), complex(*first.start), complex(*second.end))
        for _ in range(rng.poisson(0.15 if self.printed else 0.9)):
            tip = rng.choice(self.points) + complex(*rng.normal(0, 0.06 * size, 2))
            way = complex(unit(tip - (low + high) / 2)) * np.exp(1j * rng.normal(0, 0.5))
            reach = size * rng.uniform(0.15, 0.6) + self.em
            self.leader(self.lettering.words(), tip, way, reach, note=True)
        if rng.random() < (0.55 if self.printed else 0.22):
            self._center_lines(rounds, low, high)
        if rng.random() < 0.25:
            for anchor in rng.choice(anchors, rng.integers(1, 4)):
                way = rng.choice([1, 1j])
                first, last = (anchor + way * ((each - anchor) / way).real for each in (low, high))
                marks.hidden.append(segment(first, last) + 1j * way * size * rng.uniform(-0.2, 0.2))

    def annotate_solid(self, edges: list[Line], points: np.ndarray, thoroughness: float) -> None:
        """Sizes along some straight edges of a pictorial view, on the side away from its middle."""
        self.points = points[::3]
        for number in self.rng.permutation(len(edges))[: self.rng.poisson(3 * thoroughness)]:
            start, end = complex(*edges[number].start), complex(*edges[number].end)
            way = 1j * (end - start) / abs(end - start)
            way *= np.sign(((start - points.mean()) / way).real) or 1
            self.linear(start, end, way, start + way * min(self.em, 25) * self.rng.uniform(0.7, 2.5))

    def _side(self, anchors: np.ndarray, way: complex, details: int, overall: bool) -> None:
        """Chained or stacked sizes along one side, with the overall size outermost."""
        rng, outward, across = self.rng, (self.points / way).real, (self.points / way).imag
        ends = [self.points[(sign * across + 0.01 * outward).argmax()] for sign in (1, -1)]
        level = self.points[outward.argmax()] + way * min(self.em, 28) * rng.uniform(0.6, 3.5)
        step, chained = way * self.em * rng.uniform(1.7, 3), rng.random() < 0.5
        nearer = anchors[np.argsort(-(anchors / way).real)[: max(4, 2 * len(anchors) // 3)]]
        stops = sorted([ends[1], *rng.choice(nearer, details)], key=lambda point: (point / way).imag)
        for before, after in pairwise(stops):
            self.linear(before if chained else stops[0], after, way, level)
            level += step * (not chained)
        if overall:
            self.linear(ends[0], ends[1], way, level + step * (chained and details > 0))

    def _center_lines(self, rounds: list[Arc | Circle], low: complex, high: complex) -> None:
        rng, marks, middle = self.rng, self.marks, (low + high) / 2
        beyond, small = self.em * rng.uniform(0.3, 1.2), rng.random() < 0.25
        for way, half in ((1, (high - low).real / 2), (1j, (high - low).imag / 2)):
            if rng.random() < 0.5:
                marks.center_lines.append(
                    segment(middle - way * (half + beyond), middle + way * (half + beyond))
                )
        circles = [each for each in rounds if each.type == "circle"][:10]
        for center, radius in {complex(*each.center): each.radius for each in circles}.items():
            arm = min(beyond, radius / 2) + 2 if small else radius + beyond
            marks.center_lines += [segment(center - way * arm, center + way * arm) for way in (1, 1j)]
        if circles and rng.random() < 0.5:
            marks.center_lines.append(ring(middle, abs(complex(*circles[-1].center) - middle) + 1))
