"""Congruence of figures, and their mirror and rotational symmetry."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from shapelift.sketch.autoconstrain.structure.figures import Drawing, Figure, Side, equal_runs, unit

_MOST_ORIGINALS = 12
"""A figure is compared with this many others of its length and number of sides, which bounds the work."""


@dataclass(frozen=True, slots=True)
class Isometry:
    """About the centroids of two figures, it takes z to `turn` z, or if `mirrors` to `turn` conj(z)."""

    turn: complex
    mirrors: bool
    sides: list[tuple[Side, Side]]
    """Each side and its image, which runs the other way if it `mirrors`."""

    def nodes(self) -> dict[int, int]:
        pairs = {}
        for side, image in self.sides:
            pairs[side.start] = image.end if self.mirrors else image.start
            if side.center >= 0:
                pairs[side.center] = image.center
        return pairs


def centroid(drawing: Drawing, figure: Figure) -> complex:
    """Of a loop's corners."""
    if figure.is_circle:
        return drawing.at[figure.sides[0].center]
    return sum(drawing.at[side.start] for side in figure.sides) / len(figure.sides)


def isometries(drawing: Drawing, first: Figure, second: Figure, mirrors: bool) -> Iterator[Isometry]:
    """The ways to lay one loop on another, by how far round the second the first one's first side lands."""
    count, tolerance, at = len(first.sides), drawing.tolerance, drawing.at
    if count != len(second.sides) or count < 2:
        return
    here, there = centroid(drawing, first), centroid(drawing, second)
    offsets = [(at[side.start] - here, side.middle - here) for side in first.sides]
    offsets = [(start.conjugate(), middle.conjugate()) for start, middle in offsets] if mirrors else offsets
    # The corner furthest out gives the turn most precisely.
    key, way = max(range(count), key=lambda place: abs(offsets[place][0])), -1 if mirrors else 1
    for shift in range(count):
        image = second.sides[(shift + way * key) % count]
        reached = at[image.end if mirrors else image.start] - there
        if abs(abs(reached) - abs(offsets[key][0])) > tolerance:
            continue
        turn, pairs = tidy_turn(reached / offsets[key][0], tolerance / abs(reached)), []
        for place, (side, (start, middle)) in enumerate(zip(first.sides, offsets, strict=True)):
            image = second.sides[(shift + way * place) % count]
            corner = at[image.end if mirrors else image.start] - there
            apart = max(abs(turn * start - corner), abs(turn * middle + there - image.middle))
            if image.kind != side.kind or apart > 2 * tolerance:
                break
            pairs.append((side, image))
        else:
            yield Isometry(turn, mirrors, pairs)


def tidy_turn(turn: complex, slack: float) -> complex:
    """As a unit, and a whole number of degrees if it is within `slack` radians of that."""
    degrees = math.degrees(cmath.phase(turn))
    if abs(degrees - round(degrees)) > min(math.degrees(slack), 0.05):
        return unit(turn)
    exact = cmath.rect(1, math.radians(round(degrees)))
    return complex(round(exact.real, 15), round(exact.imag, 15))


def rotation(drawing: Drawing, figure: Figure) -> tuple[int, Isometry] | None:
    """The order of a loop's rotational symmetry and the least turn that has it, if it has any."""
    for found in isometries(drawing, figure, figure, False):
        if shift := figure.sides.index(found.sides[0][1]):
            order = len(figure.sides) // shift
            return order, Isometry(cmath.rect(1, math.tau / order), False, found.sides)
    return None


def congruence_classes(
    drawing: Drawing, figures: Sequence[Figure]
) -> list[list[tuple[Figure, Isometry | None]]]:
    """Figures that are copies of each other: an original, and each copy with the way to it."""
    by_count, classes = defaultdict(list), []
    for figure in figures:
        by_count[len(figure.sides) * figure.closed, figure.is_circle].append(figure)
    for (count, circles), alike in by_count.items():
        for run in equal_runs([each.length for each in alike], max(count, math.tau) * drawing.tolerance):
            found: list[list[tuple[Figure, Isometry | None]]] = []
            for figure in (alike[at] for at in run):
                for members in found[-_MOST_ORIGINALS:] if count else ():
                    way = None if circles else _plainest(drawing, members[0][0], figure)
                    if circles or way:
                        members.append((figure, way))
                        break
                else:
                    found.append([(figure, None)])
            classes += found
    return classes


def _plainest(drawing: Drawing, original: Figure, copy: Figure) -> Isometry | None:
    """A shift if that will do, or else a mirror in an axis, or else anything."""
    others = []
    for mirrors in (False, True):
        for way in isometries(drawing, original, copy, mirrors):
            if way.turn == 1 or (mirrors and way.turn == -1):
                return way
            others.append(way)
    return others[0] if others else None


class PointIndex:
    """Finds which of some points lies at a place, by spatial hashing."""

    def __init__(self, points: Iterable[complex], tolerance: float) -> None:
        self._points, self._tolerance = list(points), tolerance
        self._cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, point in enumerate(self._points):
            for cell in {
                self._cell(point + tolerance * corner) for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)
            }:
                self._cells[cell].append(index)

    def _cell(self, point: complex) -> tuple[int, int]:
        return round(point.real / self._tolerance / 7.3), round(point.imag / self._tolerance / 7.3)

    def first(self, place: complex) -> int:
        """The lowest index at a place where there is a point."""
        near = self._cells[self._cell(place)]
        return next(index for index in near if abs(self._points[index] - place) <= self._tolerance)

    def find(self, place: complex) -> int | None:
        found, nearest = None, self._tolerance
        for index in self._cells.get(self._cell(place), ()):
            if (distance := abs(self._points[index] - place)) <= nearest:
                found, nearest = index, distance
        return found


def reflected(point: complex, through: complex, normal: complex) -> complex:
    """The mirror image in the line `through` a point with this unit `normal`."""
    return point - 2 * normal * ((point - through) * normal.conjugate()).real


def mirrored_nodes(
    drawing: Drawing, sides: Sequence[Side], through: complex, normal: complex, slack: float
) -> dict[int, int]:
    """Partial symmetry: the nodes of those sides whose mirror image is there too, and their partners."""
    at, pairs = drawing.at, dict[int, int]()
    middles = PointIndex((side.middle for side in sides), slack)
    for side in sides:
        found = middles.find(reflected(side.middle, through, normal))
        if found is None or (image := sides[found]).kind != side.kind:
            continue
        start, end = (reflected(at[node], through, normal) for node in (side.start, side.end))
        for first, second in ((image.end, image.start), (image.start, image.end)):
            if abs(at[first] - start) <= slack and abs(at[second] - end) <= slack:
                pairs |= {side.start: first, side.end: second}
                pairs |= {side.center: image.center} if side.center >= 0 and not side.free else {}
                break
    return pairs
