"""Patterns: rows, grids and circles of features, and what repeats along an outline."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.autoconstrain.structure.figures import UNTYPED, Drawing, Side, equal_runs
from shapelift.sketch.autoconstrain.structure.parts import Shape, cyclic_runs
from shapelift.sketch.autoconstrain.structure.symmetry import PointIndex

_NEIGHBOURS = 6
_LONGEST_PERIOD = 12
"""Sides in one tooth of a rack. A finger with four relieved corners has eight."""


def even_triples(points: Sequence[complex], tolerance: float) -> list[tuple[int, int, int]]:
    """Linear patterns: each point that lies midway between a near neighbour and another, in the middle."""
    if len(points) < 3:
        return []
    table, index = np.array(points)[:, None].view(float), PointIndex(points, 2 * tolerance)
    nearest = KDTree(table).query(table, min(_NEIGHBOURS + 1, len(points)))[1][:, 1:].tolist()
    return [
        (first, middle, last)
        for middle, others in enumerate(nearest)
        for first in others
        if (last := index.find(2 * points[middle] - points[first])) is not None
        and middle != last
        and (first < last or last not in others)
    ]


def even_runs(levels: Sequence[float], tolerance: float) -> list[range]:
    """The longest runs of three or more ascending levels that are evenly spaced."""
    runs, first = [], 0
    for at in range(2, len(levels) + 1):
        if at == len(levels) or abs(levels[at] - 2 * levels[at - 1] + levels[at - 2]) > 2 * tolerance:
            runs += [range(first, at)] * (at - first > 2)
            first = at - 1
    return runs


def bolt_circles(
    drawing: Drawing,
    points: Sequence[complex],
    hub: complex,
    frame: complex,
    *,
    is_round: bool,
    is_drawn: bool,
) -> Iterator[list[int]]:
    """Circular patterns about `hub`, which `is_drawn` as the centre of something and `is_round` for the part.

    The corners of a rectangle lie on a circle too. Four such count only if the diameter looks more typed
    than the sides, or on a round part no less so.
    """
    tolerance = drawing.tolerance
    for ring in equal_runs([abs(point - hub) for point in points], tolerance):
        offsets = [(points[at] - hub) / frame for at in ring]
        radius = abs(offsets[0])
        if len(ring) < 3 - is_round or radius <= tolerance:
            continue
        angles = sorted(map(cmath.phase, offsets))
        gaps = sorted(second - first for first, second in pairwise([*angles, angles[0] + math.tau]))
        slack, digits = 2 * tolerance / radius, drawing.digits(2 * radius)
        is_full, is_even = gaps[-1] - gaps[0] <= slack, gaps[-2] - gaps[0] <= slack
        x, y = abs(offsets[0].real), abs(offsets[0].imag)
        if min(x, y) > tolerance and all(
            abs(complex(abs(each.real) - x, abs(each.imag) - y)) <= tolerance for each in offsets
        ):
            sides = max(drawing.digits(2 * x), drawing.digits(2 * y))
            found = digits <= sides if is_round and is_full else digits < sides and (is_round or is_full)
        elif is_full:
            found = is_drawn or digits < UNTYPED
        else:
            is_typed = all(drawing.digits(math.degrees(gap), angle=True) < 1 for gap in gaps)
            found = is_drawn and (is_even or is_typed) and (digits < UNTYPED or len(ring) > 3)
        if found:
            yield ring


def periodic_runs(drawing: Drawing, shape: Shape) -> Iterator[list[tuple[Side, Side]]]:
    """Translational symmetry along a loop, as in a rack: sides, each with its copy one pitch on."""
    sides, taken = shape.figure.sides, set[int]()
    count, chords = len(sides), [drawing.chord(side) for side in sides]
    for period in range(2, min(_LONGEST_PERIOD, count // 2) + 1):
        repeats = [
            at not in taken
            and abs(chords[at] - chords[later := (at + period) % count]) <= drawing.tolerance
            and abs(sides[at].length - sides[later].length) <= drawing.tolerance
            for at in range(count)
        ]
        for run in cyclic_runs(repeats):
            if len(run) >= max(3, period - 1):
                taken.update(at % count for at in range(run[0], run[0] + len(run) + period))
                yield [(sides[at], sides[(at + period) % count]) for at in run]


@dataclass(frozen=True)
class Fingers:
    """A finger joint: one straight edge that steps in and out by one depth."""

    flats: list[Side]
    steps: list[Side]
    """Between the flats."""
    direction: complex
    depth: float


def finger_joints(drawing: Drawing, shape: Shape) -> list[Fingers]:
    """A single notch or tab counts. Fillets and dog bones at the corners are passed over."""
    sides = [
        side
        for side in shape.figure.sides
        if side not in shape.fillets and (side.kind == "line" or side.length > 0.05 * shape.figure.size)
    ]
    count, joints = len(sides), []

    def rise(at: int, direction: complex) -> float:
        """How far the edge steps aside at this side, or 0 if it is no step."""
        before, side, after = (sides[(at + shift) % count] for shift in (-1, 0, 1))
        onward = all(
            drawing.runs_along(each, direction) and (drawing.chord(each) / direction).real > 0
            for each in (before, after)
        )
        return (
            ((after.middle - before.middle) / direction).imag
            if onward and drawing.runs_along(side, 1j * direction)
            else 0
        )

    for direction in (
        shape.frame * 1j**quarter for quarter in range(4) if shape.figure.closed and count >= 8
    ):
        rises = [rise(at, direction) for at in range(count)]
        # A flat is marked with the steps on both sides of it, if the second undoes the first.
        flats = [
            rises[at - 1] != 0 and abs(rises[at - 1] + rises[(at + 1) % count]) <= drawing.tolerance
            for at in range(count)
        ]
        for run in cyclic_runs(
            [flats[at - 1] or flats[at] or flats[(at + 1) % count] for at in range(count)]
        ):
            chain = [sides[at % count] for at in range(run[0] - 1, run[0] + len(run) + 1)]
            if len(chain) % 2 and rises[run[0]]:
                joints.append(Fingers(chain[::2], chain[1::2], direction, abs(rises[run[0]])))
    return joints
