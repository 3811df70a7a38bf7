"""Where each constraint's mark and each dimension goes. Points here are complex numbers, in pixels, y up."""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from shapelift.sketch.document.constraints import RIGID, Constraint
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line

TEXT_SIZE = 12
"""In pixels."""

_CELL = 6
_LETTER_WIDTH = 0.55 * TEXT_SIZE
_MARK, _ARROW, _LANE = 4.0, 8.0, 19.0
_LANES = 14
_LONGEST_TRACE = 1500
_RING = [cmath.rect(1, math.tau * step / 12) for step in range(13)]

Stroke = Sequence[complex]

_ICONS: dict[str, list[Stroke]] = {
    "horizontal": [[-1.2, 1.2]],
    "vertical": [[-1.2j, 1.2j]],
    "parallel": [[-1 - 1j, 1j], [-1j, 1 + 1j]],
    "perpendicular": [[-1 - 1j, 1 - 1j], [-1j, 1j]],
    "collinear": [[-1.2 - 1.2j, -0.3 - 0.3j], [0.3 + 0.3j, 1.2 + 1.2j]],
    "tangent": [[0.7 * at - 0.3j for at in _RING], [-1.2 + 0.5j, 1.2 + 0.5j]],
    "equal": [[-1 + 0.5j, 1 + 0.5j], [-1 - 0.5j, 1 - 0.5j]],
    "concentric": [[1.1 * at for at in _RING], [0.4 * at for at in _RING]],
    "midpoint": [[-1 - 1j, 1 - 1j, 0.8j, -1 - 1j]],
    "symmetric": [[-1.3 + 0.8j, -0.4, -1.3 - 0.8j], [1.3 + 0.8j, 0.4, 1.3 - 0.8j]],
    "normal": [[0.8 * at for at in _RING], [0, 1.2 + 1.2j]],
    "quadrant": [[1.1, 1.1j, -1.1, -1.1j, 1.1]],
    "offset": [[-1 - 1j, -1 + 1j, 1 + 1j], [-1j, 0, 1]],
    "fix": [[1j, 0], [-1.2, 1.2], [-0.7 - 0.6j, 0.7 - 0.6j], [-0.2 - 1.2j, 0.2 - 1.2j]],
    "on": [[0.8 * at for at in _RING]],
    "coincident": [[0.35 * at for at in _RING]],
}


@dataclass(frozen=True)
class Annotation:
    """What to draw for a constraint, in the sketch's coordinates. A constraint may have several."""

    constraint: int
    """Its index in the sketch."""
    text: str
    """A dimension's name and value; empty for a mark."""
    at: XY
    """The middle of the text or the mark."""
    strokes: tuple[tuple[XY, ...], ...]
    """Polylines: the mark's icon, or the dimension's lines and arrowheads."""
    crowded: bool = False
    """No free place was found, so it overlaps something."""


def annotate(sketch: Sketch, pixel: float | None = None, *, marks: bool = True) -> list[Annotation]:
    """Lay out dimensions and, if asked, marks, for a view in which one pixel is `pixel` sketch units long.

    A sketch with parameters gets one dimension for each that has any, and none for what follows from them.
    """
    layout = _Layout(sketch, pixel or sketch.size / 600)
    numbered = list(enumerate(sketch.constraints))
    # Short dimensions first, so that they take the inner lanes.
    dimensions = sorted(shown_dimensions(sketch).items(), key=lambda pair: layout.span(pair[1]))
    found = [each for pair in numbered if marks and not pair[1].is_dimension for each in layout.marks(*pair)]
    found += [layout.dimension(*pair) for pair in dimensions]
    return sorted(found, key=lambda each: each.constraint)


def shown_dimensions(sketch: Sketch) -> dict[int, Constraint]:
    """By index. One that is a parameter goes under that name."""
    dimensions = {index: each for index, each in enumerate(sketch.constraints) if each.is_dimension}
    if not sketch.parameters:
        return dimensions
    waiting, shown = {each.name for each in sketch.parameters if not each.expression}, {}
    for index, each in dimensions.items():
        if each.expression in waiting:
            waiting.remove(each.expression)
            shown[index] = replace(each, name=each.expression)
        elif each.label and not each.expression:
            shown[index] = each
    return shown


def text_box(text: str) -> XY:
    """About the width and height of a label, in pixels."""
    return len(text) * _LETTER_WIDTH, TEXT_SIZE


class _Layout:
    def __init__(self, sketch: Sketch, pixel: float) -> None:
        self.sketch, self.pixel = sketch, pixel
        self.joins = Joins(sketch.primitives, sketch.constraints)
        left, bottom, right, top = sketch.bounds
        self.middle = complex(left + right, bottom + top) / 2 / pixel
        self.inked: set[tuple[int, ...]] = set()
        """Cells under geometry or dimension lines, which text should avoid."""
        self.written: set[tuple[int, ...]] = set()
        for primitive in sketch.primitives:
            count = min(int(primitive.length / pixel / _CELL), _LONGEST_TRACE) + 2
            self.inked.update(map(tuple, (primitive.sample(count) // (pixel * _CELL)).astype(int).tolist()))

    def span(self, dimension: Constraint) -> float:
        return abs(dimension.value or 0) if dimension.type.startswith("distance") else 0.0

    def marks(self, index: int, constraint: Constraint) -> Iterator[Annotation]:
        type, refs, sketch = constraint.type, constraint.refs, self.sketch
        type, refs = ("fix", refs[:1]) if type == RIGID else (type, refs)
        points = [ref for ref in refs[:2] if sketch.kinds[ref] == "point"]
        if type == "tangent":
            points = list(self.joins.tangent_point(sketch, *refs) or ())[:1]
        if type in ("coincident", "on"):
            at = self._point(refs[0])
            yield self._annotation(index, "", at, [[at + _MARK * each for each in _ICONS[type][0]]], False)
            return
        for ref in points or [ref for ref in refs if ref not in DATUMS]:
            options = self._around(self._point(ref)) if points else self._beside(ref)
            at, _, crowded = self._choose(((at, ()) for at in options), complex(_MARK, _MARK))
            icon = [[at + _MARK * point for point in stroke] for stroke in _ICONS[type]]
            yield self._annotation(index, "", at, icon, crowded)

    def dimension(self, index: int, dimension: Constraint) -> Annotation:
        text = _text(dimension, self.sketch)
        half = complex(*text_box(text)) / 2
        place = {"radius": self._radial, "diameter": self._radial, "angle": self._angular}
        at, strokes, crowded = self._choose(place.get(dimension.type, self._linear)(dimension, half), half)
        self.inked.update(_cells_along(strokes[0]))
        return self._annotation(index, text, at, strokes, crowded)

    def _choose(
        self, options: Iterable[tuple[complex, Sequence[Stroke]]], half: complex
    ) -> tuple[complex, Sequence[Stroke], bool]:
        """The first option whose text and main stroke are in the clear, or else the least bad."""
        best = None
        for at, strokes in options:
            low, high = (at - half) / _CELL, (at + half) / _CELL
            spans = ((low.real, high.real), (low.imag, high.imag))
            box = set(product(*(range(math.floor(first), math.floor(last) + 1) for first, last in spans)))
            overlap = 4 * len(box & self.written) + len(box & self.inked)
            cost = float(overlap)
            if strokes and (best is None or cost < best[0]):
                line = _cells_along(strokes[0])
                cost += 2 * len(line & self.written) + max(len(line & self.inked) - len(line) / 3 - 2, 0)
            if best is None or cost < best[0]:
                best = cost, at, strokes, box, overlap > len(box) / 2
            if not cost:
                break
        assert best is not None
        _, at, strokes, box, crowded = best
        if not crowded:
            self.written |= box
        return at, strokes, crowded

    def _around(self, point: complex) -> Iterator[complex]:
        return (point + reach * _RING[step] for reach in (14, 26) for step in (2, 4, 8, 10, 0, 6, 3, 9))

    def _beside(self, id: str) -> Iterator[complex]:
        curve = self.sketch[id]
        step = min(16 * self.pixel / (curve.length or 1), 0.2)
        for shift, side in product((0, 1, -1, 2, -2), (1, -1)):
            at, ahead = (complex(*curve.along(0.5 + shift * step + extra)) for extra in (0, 1e-4))
            yield at / self.pixel + side * 13j * _unit(ahead - at)

    def _linear(self, dimension: Constraint, half: complex) -> Iterator[tuple[complex, list[Stroke]]]:
        start, end = self._measured_ends(dimension)
        along = {"distance_x": 1 + 0j, "distance_y": 1j}.get(dimension.type) or _unit(end - start)
        # In this frame the dimension runs along the real axis, and outwards is up.
        along *= 1 if (((start + end) / 2 - self.middle) / along).imag >= 0 else -1
        a, b = start / along, end / along
        room = min(half.real / (abs(along.real) or 1e-9), half.imag / (abs(along.imag) or 1e-9)) + 3
        if not DATUMS.keys().isdisjoint(dimension.refs):
            a, b = sorted((a, b), key=lambda point: -abs(point * along - self.middle))
            if abs(a * along - self.middle) > self.sketch.size / self.pixel:
                # The datum is far out of view, so the line only points towards it.
                a = b + math.copysign(2 * room + 5 * _ARROW, a.real - b.real)
        a, b = sorted((a, b), key=lambda point: point.real)
        clearance = abs(half.real * along.imag) + abs(half.imag * along.real)
        fits = b.real - a.real > 2 * room + 2 * _ARROW
        places = [(a.real + b.real) / 2] if fits else [b.real + room + 2 * _ARROW, a.real - room - 2 * _ARROW]
        for lane, side, x in product(range(1, _LANES), (1, -1), places):
            y = (max if side > 0 else min)(a.imag, b.imag) + side * (lane * _LANE + 0.6 * clearance)
            low, high = complex(a.real, y), complex(b.real, y)
            line = [complex(min(a.real, x + room), y), complex(max(b.real, x - room), y)]
            strokes = [line, [a, low + 4j * side], [b, high + 4j * side], *_arrows(low, high)]
            yield complex(x, y) * along, [[point * along for point in stroke] for stroke in strokes]

    def _measured_ends(self, dimension: Constraint) -> tuple[complex, complex]:
        sketch, refs = self.sketch, dimension.refs
        lines = [ref for ref in refs if sketch.kinds[ref] == "line"]
        if len(refs) == 1 or not lines:
            start, end = (complex(*point) / self.pixel for point in sketch.ends(refs))
            return start, end
        base, other = sorted(refs, key=lambda ref: (ref not in lines, ref not in DATUMS))
        point = complex(*sketch[other].along(0.5)) / self.pixel if other in lines else self._point(other)
        start, direction = self._ray(base)
        return start + ((point - start) / direction).real * direction, point

    def _radial(self, dimension: Constraint, half: complex) -> Iterator[tuple[complex, list[Stroke]]]:
        curve = self.sketch[dimension.refs[0]]
        assert isinstance(curve, Circle | Arc)
        center = complex(*curve.center) / self.pixel
        shares = (
            (0.5, 0.3, 0.7, 0.1, 0.9) if isinstance(curve, Arc) else (0.125, 0.375, 0.875, 0.625, 0.04, 0.54)
        )
        for lane, share in product(range(1, _LANES // 2), shares):
            rim = complex(*curve.along(share)) / self.pixel
            outward = _unit(rim - center)
            elbow = rim + lane * _LANE * outward
            yield elbow + math.copysign(half.real + 3, outward.real), [[rim, elbow], _arrow(rim, -outward)]

    def _angular(self, dimension: Constraint, half: complex) -> Iterator[tuple[complex, list[Stroke]]]:
        *first, last = dimension.refs
        if last in DATUMS and first:
            first, last = [last], first[0]
        start, v = self._ray(last)
        other, u = self._ray(first[0]) if first else (start, 1 + 0j)
        # The angle is drawn on the line itself, as near as may be to where the two meet.
        length = self.sketch[last].length / self.pixel
        meeting = ((other - start) / u).imag / ((v / u).imag or math.inf)
        corner, side = start + v * min(max(meeting, 0), length), -1 if meeting > length / 2 else 1
        turns = np.exp(1j * np.linspace(0, cmath.phase(v / u), 13))
        for lane in range(2, _LANES // 2):
            arc = (corner + side * u * lane * _LANE * turns).tolist()
            outward = _unit(arc[6] - corner)
            at = arc[6] + outward * (abs(half.real * outward.real) + abs(half.imag * outward.imag) + 4)
            yield at, [arc, [corner, arc[0]], _arrow(arc[-1], _unit(arc[-1] - arc[-2]))]

    def _ray(self, id: str) -> tuple[complex, complex]:
        line = self.sketch[id]
        assert isinstance(line, Line)
        return complex(*line.start) / self.pixel, cmath.rect(1, line.angle)

    def _point(self, ref: str) -> complex:
        return complex(*self.sketch.point(ref)) / self.pixel

    def _annotation(
        self, index: int, text: str, at: complex, strokes: Sequence[Stroke], crowded: bool
    ) -> Annotation:
        def xy(point: complex) -> XY:
            return point.real * self.pixel, point.imag * self.pixel

        return Annotation(index, text, xy(at), tuple(tuple(map(xy, stroke)) for stroke in strokes), crowded)


def _text(dimension: Constraint, sketch: Sketch) -> str:
    value = sketch.measure(dimension.type, *dimension.refs) if dimension.value is None else dimension.value
    number = f"{float(f'{round(value, 9) + 0.0:.5g}'):g}"
    shown = {"radius": "R{}", "diameter": "Ø{}", "angle": "{}°"}.get(dimension.type, "{}").format(number)
    text = f"{' '.join(dimension.label.split())[:40]} = {shown}" if dimension.label else shown
    return text if dimension.driving else f"({text})"


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1 + 0j


def _arrow(tip: complex, direction: complex) -> Stroke:
    return [tip - _ARROW * direction * (1 + 0.25j), tip, tip - _ARROW * direction * (1 - 0.25j)]


def _arrows(low: complex, high: complex) -> list[Stroke]:
    """They point outwards, or from outside where there is no room."""
    outward = 1 if abs(high - low) > 2.5 * _ARROW else -1
    return [_arrow(low, -outward), _arrow(high, outward)]


def _cells_along(stroke: Stroke) -> set[tuple[int, int]]:
    start, step = stroke[0] / _CELL, (stroke[-1] - stroke[0]) / _CELL
    count = min(int(abs(step)) + 1, _LONGEST_TRACE)
    points = stroke if len(stroke) > 2 else ()
    cells = [point / _CELL for point in points] or [
        start + step * (place / count) for place in range(count + 1)
    ]
    return {(math.floor(cell.real), math.floor(cell.imag)) for cell in cells}
