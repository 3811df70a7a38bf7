"""Endings that a drawing's own structure gives: its mirror image, and its patterns continued."""

import cmath
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import shapely

from shapelift.sketch.autoconstrain.roughness import exact_noise
from shapelift.sketch.autoconstrain.structure.figures import Drawing, equal_runs, unit
from shapelift.sketch.autoconstrain.structure.symmetry import PointIndex, reflected
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Circle, Line, Primitive, as_xy

Move = Callable[[complex], complex]

_LARGEST = 2000
_MOST_LOOSE_ENDS, _MOST_HUBS, _MOST_REPEATS = 8, 4, 200
_SUPPORT = 0.5
"""A symmetry is taken to be meant if this share of the curves has it already."""


def structural_endings(sketch: Sketch) -> list[list[Primitive]]:
    """The likeliest first, with ids that the sketch does not have. Each leaves no end loose."""
    if len(sketch.primitives) > _LARGEST or not any(
        each.length and not each.construction for each in sketch.primitives
    ):
        return []
    given, endings = _Given(sketch), dict[tuple, list[Primitive]]()
    for ending in (*given.turned(), *given.continued_rows(), *given.mirrored()):
        ids = (
            f"{number}" for number in count(1) if not any(f"{letter}{number}" in sketch for letter in "lacse")
        )
        named = [replace(each, id=each.type[0] + next(ids)) for each in ending]
        if named and _is_finished(sketch.adding(*named)) and without_stray_holes(sketch, named) == named:
            key = tuple(
                sorted(
                    np.round([each.along(0.5) for each in named], 4).view(complex)[:, 0].tolist(), key=as_xy
                )
            )
            endings.setdefault(key, named)
    return list(endings.values())


def _loose_ends(drawing: Drawing) -> list[complex]:
    ends = Counter(
        node
        for figure in drawing.figures
        if not figure.closed and not figure.guide
        for side in figure.sides
        for node in (side.start, side.end)
    )
    return [drawing.at[node] for node, uses in ends.items() if uses == 1]


def _is_finished(sketch: Sketch) -> bool:
    figures = [each for each in Drawing(sketch, exact_noise(sketch)).figures if not each.guide]
    rings = (np.array(each.points)[:, None].view(float) for each in figures)
    return all(each.closed for each in figures) and all(
        len(each) < 4 or shapely.LinearRing(each).is_simple for each in rings
    )


class _Given:
    def __init__(self, sketch: Sketch) -> None:
        self.curves = [each for each in sketch.primitives if each.length and not each.construction]
        self.drawing = Drawing(Sketch(tuple(self.curves), units=sketch.units), exact_noise(sketch))
        self.near, self.loose = 2 * self.drawing.tolerance, _loose_ends(self.drawing)
        self.points = [point for figure in self.drawing.figures for point in figure.points]
        self._index = PointIndex(map(_key, self.curves), self.near)

    def _images(
        self, move: Move, *, mirrors: bool = False, curves: Sequence[Primitive] = ()
    ) -> list[Primitive]:
        """Those that are not drawn yet."""
        images = (
            each.mapped(lambda point: as_xy(move(complex(*point))), 1, mirrors)
            for each in curves or self.curves
        )
        return [each for each in images if self._index.find(_key(each)) is None]

    def mirrored(self) -> Iterator[list[Primitive]]:
        """In a line beside it, through loose ends; or in its own middle, if it is partly symmetric."""
        left, bottom, right, top = self.drawing.sketch.bounds
        middle = complex(left + right, bottom + top) / 2
        axes: list[tuple[complex, complex]] = []
        ends = self.loose if len(self.loose) <= _MOST_LOOSE_ENDS else []
        axes += [(ends[0], 1j * unit(ends[1] - ends[0]))] if len(ends) == 2 else []
        axes += [(end, normal) for end in ends for normal in (1 + 0j, 1j)]
        # Its own middle comes first if some curves are each other's images there, and not just their own.
        options = [(False, middle, normal) for normal in (1 + 0j, 1j) if self._has_pairs(middle, normal)]
        options += [(True, *axis) for axis in axes] + [(False, middle, normal) for normal in (1 + 0j, 1j)]
        for is_edge, through, normal in options:
            images = self._images(partial(reflected, through=through, normal=normal), mirrors=True)
            sides = [
                ((point - through) / normal).real
                for image in images
                for point in image.sample(5).view(complex)[:, 0]
            ]
            is_beside = bool(sides) and (min(sides) >= -self.near or max(sides) <= self.near)
            if is_beside if is_edge else len(images) <= (1 - _SUPPORT) * len(self.curves):
                met = PointIndex(ends, self.near)
                apart = (end for end in ends if is_edge and met.find(reflected(end, through, normal)) is None)
                yield images + [Line("", as_xy(end), as_xy(reflected(end, through, normal))) for end in apart]

    def _has_pairs(self, through: complex, normal: complex) -> bool:
        apart = [each for each in self.curves if abs(((_middle(each) - through) / normal).real) > self.near]
        move = partial(reflected, through=through, normal=normal)
        return bool(apart) and len(self._images(move, mirrors=True, curves=apart)) < len(apart)

    def turned(self) -> Iterator[list[Primitive]]:
        """The rest of a bolt circle or of a gear, about the centres of the largest arcs and circles."""
        rounds = sorted(
            (side for figure in self.drawing.figures for side in figure.sides if side.radius),
            key=lambda side: -side.radius,
        )
        for hub in list(dict.fromkeys(self.drawing.at[side.center] for side in rounds))[:_MOST_HUBS]:
            ending: list[Primitive] = []
            spokes = [_middle(each) - hub for each in self.curves]
            for run in equal_runs(
                [abs(spoke) + math.e * each.length for spoke, each in zip(spokes, self.curves, strict=True)],
                2 * self.near,
            ):
                if abs(spokes[run[0]]) > self.near and (
                    order := _order([spokes[at] for at in run], self.near)
                ):
                    turns = (cmath.rect(1, math.tau * step / order) for step in range(1, order))
                    alike = [self.curves[at] for at in run]
                    images = [
                        each
                        for turn in turns
                        for each in self._images(partial(_turned, hub, turn), curves=alike)
                    ]
                    seen = PointIndex(map(_key, images), self.near)
                    ending += [each for at, each in enumerate(images) if seen.first(_key(each)) == at]
            yield ending

    def continued_rows(self) -> Iterator[list[Primitive]]:
        """Evenly spaced holes go on to as near the far edge as the first is to its own."""
        holes = [each for each in self.curves if isinstance(each, Circle)]
        hull = shapely.convex_hull(shapely.multipoints(np.array(self.points)[:, None].view(float)))
        ending: list[Primitive] = []
        for run in equal_runs([each.radius for each in holes], self.near):
            row = sorted(
                (holes[at] for at in run),
                key=lambda each: (round(each.center[0] / self.near), each.center[1]),
            )
            steps = np.diff([complex(*each.center) for each in row])
            if len(row) < 3 or abs(steps - steps[0]).max() > self.near or abs(steps[0]) <= self.near:
                continue
            room = (
                shapely.distance(hull.boundary, shapely.points([row[0].center, row[-1].center])).min()
                - self.near
            )
            for last, step in ((row[-1], steps[0]), (row[0], -steps[0])):
                for number in range(1, _MOST_REPEATS):
                    center = shapely.Point(as_xy(complex(*last.center) + number * step))
                    if not hull.contains(center) or hull.boundary.distance(center) < room:
                        break
                    ending.append(replace(last, center=(center.x, center.y)))
        yield ending


def _turned(hub: complex, turn: complex, point: complex) -> complex:
    return hub + (point - hub) * turn


def _key(curve: Primitive) -> complex:
    """A point that tells curves apart, whichever way they run."""
    return _middle(curve) + curve.length * (0.37 + 0.61j)


def _middle(curve: Primitive) -> complex:
    return complex(*(curve.center if isinstance(curve, Circle) else curve.along(0.5)))


def _order(spokes: Sequence[complex], near: float) -> int | None:
    """How many there would be in a whole turn, if these follow each other evenly, alone or in pairs."""
    angles = np.sort(np.angle(spokes))
    gaps = np.diff(angles, append=angles[0] + math.tau)
    gaps, slack = np.roll(gaps, -1 - gaps.argmax())[:-1], near / abs(spokes[0])
    for period in (1, 2):
        pitches = gaps[: len(gaps) - period + 1] + (gaps[1:] if period == 2 else 0)
        if len(pitches) > 1 and np.ptp(pitches) <= slack < pitches[0]:
            order = round(math.tau / pitches[0])
            return (
                order if 2 < order <= _MOST_REPEATS and abs(math.tau / order - pitches[0]) <= slack else None
            )
    return None


def without_stray_holes(given: Sketch, ending: Sequence[Primitive]) -> list[Primitive]:
    """Without new circles that lie outside the part or cross its edge. One round everything is a new edge."""
    curves = [each for each in (*given.primitives, *ending) if each.length and not each.construction]
    holes = {each.id: each for each in ending if isinstance(each, Circle) and not each.construction}
    edges = [
        shapely.linestrings(each.sample(2 if isinstance(each, Line) else 49))
        for each in curves
        if each.id not in holes
    ]
    if not holes or not edges:
        return list(ending)
    # Gaps that tidying will close are bridged by a narrow band along the edges.
    band = 0.005 * given.size
    inked = shapely.get_parts(shapely.union_all(shapely.buffer(edges, band, quad_segs=2)))
    filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(inked)))
    is_open = filled.area < 0.3 * filled.convex_hull.area
    part = filled.convex_hull if is_open else filled
    if all(isinstance(each, Circle) for each in curves) and len(shapely.get_parts(filled)) == len(edges) > 1:
        return list(ending)  # holes in nothing
    discs = {id: shapely.Point(each.center).buffer(each.radius) for id, each in holes.items()}
    strays = {id for id, disc in discs.items() if not (part.contains(disc) or disc.contains(part))}
    return [each for each in ending if each.id not in strays]
