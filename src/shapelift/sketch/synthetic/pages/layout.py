"""Laying out a page: views, notes, a frame and a title block. Pixels, with y down."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import box_of, polyline_of, xy
from shapelift.sketch.geometry.primitives import Circle, Line, Primitive, as_xy
from shapelift.sketch.synthetic.pages.drafting import Drafter, Label, Marks, ring, segment
from shapelift.sketch.synthetic.pages.figures import flange, log_uniform, panel, pictorial, stepped_block
from shapelift.sketch.synthetic.pages.writing import Lettering, Scripts

PartSource = Callable[[np.random.Generator], Sketch]


@dataclass(frozen=True, eq=False)
class PageLayout:
    marks: Marks
    printed: bool
    pen: float
    """The width of an outline."""
    thin_pen: float
    em: float
    """The height of the writing."""
    size: float
    """Of a typical view."""


def laid_out_page(side: int, pick: PartSource, scripts: Scripts, rng: np.random.Generator) -> PageLayout:
    """A square window on a page. Views may run out of it."""
    printed, across = rng.random() < 0.45, rng.choice([1, 1, 1, 1, 1, 2, 2, 2, 3])
    size = side * (rng.uniform(0.35, 0.9) if across == 1 else rng.uniform(0.5, 0.75) / across)
    pen = log_uniform(rng, 0.9, 3.5 + size / 110) * (1.6 if rng.random() < 0.08 else 1)
    thin_pen = max(0.6, pen * rng.choice([1, 1, 0.7, 0.5, 0.35] if printed else [1.3, 1, 1, 1, 0.7, 0.5]))
    em = float(np.clip(size * log_uniform(rng, 0.028, 0.13 if printed else 0.2), 6.5, 72))
    em = max(em, 3 * thin_pen + 3)
    marks = Marks()
    drafter = Drafter(marks, Lettering(em, printed, scripts, rng), printed, thin_pen, rng)
    thoroughness = rng.choice([0, 0.6, 1, 1, 1.7, 1.7] if printed else [0, 0.2, 0.3, 0.6, 1, 1.3])
    thoroughness *= min(1.0, 0.08 * size / em)
    for cell in rng.permutation(across**2)[: rng.integers(across, across**2 + 1)]:
        middle = (complex(*divmod(cell, across)) + complex(*rng.normal(0.5, 0.07, 2))) * side / across
        solid = rng.random() < 0.12 and pictorial(_figure(pick, rng), size, middle, rng)
        if solid:
            marks.edges += solid
            marks.pictorial += solid
            chords = (Line("l", as_xy(each[0]), as_xy(each[-1])) for each in solid if _is_straight(each))
            drafter.annotate_solid(list(chords), np.concatenate(solid), thoroughness)
            continue
        primitives = _view(pick, size * rng.uniform(0.8, 1.15), middle, rng)
        _outline(marks, primitives, pen, rng)
        if thoroughness:
            drafter.annotate(primitives, thoroughness / across**0.5)
    drafter.points = np.concatenate([each[::3] for each in marks.edges + marks.dimensions + marks.dots])
    if rng.random() < 0.12:
        _title_block(drafter, side, rng)
    for _ in range(rng.choice([0, 0, 1, 2, 5])):
        drafter.lettering.height = min(80, em * rng.uniform(0.8, 1.9))
        at, turn = complex(*rng.uniform(0, side, 2)), rng.choice([1, 1, 1, 1, 1, -1j, np.exp(-0.5j)])
        for row in range(rng.integers(1, 4)):
            middle = at + 1j * turn * 1.8 * row * drafter.lettering.height
            drafter.place(drafter.stamp(drafter.lettering.words()), middle, turn)
    if not printed:
        _warp(marks, side, size, rng)
    return PageLayout(marks, printed, pen, thin_pen, em, size)


def _is_straight(points: np.ndarray) -> bool:
    return bool(abs(points[-1] - points[0]) > max(20, 0.95 * len(points)))


def _warp(marks: Marks, side: int, size: float, rng: np.random.Generator) -> None:
    """A free hand's lines lean and bow, and the camera is never level."""
    turn, middle = np.exp(1j * rng.normal(0, rng.choice([0.01, 0.04, 0.12]))), side * (0.5 + 0.5j)
    waves, pushes = rng.normal(size=(2, 4, 2)) @ [1, 1j]
    pushes, phases = pushes * size * rng.choice([0, 0.004, 0.009, 0.015]), rng.uniform(0, 7, 4)

    def moved(points: np.ndarray) -> np.ndarray:
        bent = points + np.sin((points[..., None] * waves).real * 3 / size + phases) @ pushes
        return middle + turn * (bent - middle)

    for group in vars(marks).values():
        group[:] = [
            replace(each, middle=complex(moved(np.array(each.middle))), turn=each.turn * turn)
            if isinstance(each, Label)
            else moved(np.asarray(each))
            for each in group
        ]


def _figure(pick: PartSource, rng: np.random.Generator) -> Sketch:
    if rng.random() < 0.68:
        sketch = pick(rng)
        left, bottom, right, top = sketch.bounds
        return sketch if min(right - left, top - bottom) > 0.15 * sketch.size else pick(rng)  # fewer slivers
    shapes = (stepped_block, stepped_block, flange, panel)[rng.integers(4)](rng)
    return Sketch(tuple(replace(each, id=f"p{number}") for number, each in enumerate(shapes)))


def _view(pick: PartSource, size: float, middle: complex, rng: np.random.Generator) -> list[Primitive]:
    """A part, and at times what an orthographic view or an assembly adds: inner edges and further shapes."""
    primitives = _placed(_figure(pick, rng), size, middle, 1j ** int(rng.integers(4)))
    low, high = box_of(polyline_of(each, 4) for each in primitives)
    if rng.random() < 0.15:
        for _ in range(rng.integers(1, 3)):
            at = low + complex(*(xy(np.array(high - low)) * rng.uniform(0.2, 0.8, 2)))
            primitives += _placed(pick(rng), size * rng.uniform(0.12, 0.5), at, 1)[:12]
    if rng.random() < 0.25:
        for _ in range(rng.integers(1, 6)):
            x, y = xy(np.array(low)) + xy(np.array(high - low)) * rng.uniform(0.1, 0.9, 2)
            for scale in (1, rng.uniform(1.3, 2))[: rng.integers(1, 3)]:
                primitives.append(Circle("c", (x, y), scale * log_uniform(rng, 3, 3.1 + 0.08 * size)))
    return [each for each in primitives if each.length > 1.5]


def _placed(sketch: Sketch, size: float, middle: complex, turn: complex) -> list[Primitive]:
    left, bottom, right, top = sketch.bounds
    scale, center = size / sketch.size, complex(left + right, bottom + top) / 2

    def move(point: tuple[float, float]) -> tuple[float, float]:
        moved = (complex(*point) - center) * scale * turn + middle
        return moved.real, moved.imag

    return [each.mapped(move, scale) for each in sketch.primitives]


def _outline(marks: Marks, primitives: list[Primitive], pen: float, rng: np.random.Generator) -> None:
    dotted, centred, hiding = rng.random(3) < [0.15, 0.15, 0.15]
    for each in primitives:
        points = polyline_of(each, 1)
        if isinstance(each, Circle) and dotted and 3.5 + pen / 2 < each.radius < 16:
            marks.dots.append(points)
        elif hiding and rng.random() < 0.3 and len(points) > 50 and marks.edges:
            marks.hidden.append(points)
        else:
            marks.edges.append(points)
        if isinstance(each, Circle) and centred and each.radius > 12:
            marks.solids.append(ring(complex(*each.center), rng.uniform(0.8, 2.2)))


def _title_block(drafter: Drafter, side: int, rng: np.random.Generator) -> None:
    """A corner of a frame, with a table in it."""
    corner, row = complex(*rng.uniform(0.85, 0.98, 2)) * side, drafter.em * rng.uniform(1.7, 2.6)
    marks, width = drafter.marks, side * rng.uniform(0.4, 0.9)
    marks.edges += [segment(corner, corner - side), segment(corner, corner - 1j * side)]
    for number in range(1, rng.integers(2, 4)):
        top = corner - 1j * row * number
        marks.edges.append(segment(top, top - width))
        for left in (width, *rng.uniform(0, width, 2)):
            marks.edges.append(segment(top - left, top - left + 1j * row))
            stamp = drafter.stamp(drafter.lettering.words(1))
            drafter.place(stamp, top - left + 0.5j * row + stamp.width / 4 + 4)
