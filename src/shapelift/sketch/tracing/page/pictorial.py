"""Telling a perspective or isometric view, which has no one flat shape, from an orthographic one."""

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Line

_LEAN = 0.2  # radians within which lines share a direction
_LEAST_OBLIQUE = 0.14  # of the length of all lines
_LEAST_CORNERS = 2
_UNLIKELY, _LIKELY = 0.1, 0.6


def is_pictorial(sketch: Sketch, chance: float | None) -> bool:
    """A solid's corner shows as three edges that meet with no two in line: a Y or an arrow (Guzman 1968).

    A flat view has next to none, and its lines keep to two directions at right angles. `chance` is the
    network's, which sees solids whose corners are rounded or badly drawn, and clears flat views of roofs.
    """
    lines = [each for each in sketch.primitives if isinstance(each, Line) and not each.construction]
    lines = [each for each in lines if each.length > 0.07 * sketch.size]
    if len(lines) < 7:
        return False
    angles, lengths = np.array([(each.angle, each.length) for each in lines]).T
    square = abs(np.angle(np.exp(4j * (angles[:, None] - angles)))) < 4 * _LEAN
    parallel = abs(np.sin(angles[:, None] - angles)) < _LEAN
    if (square @ lengths).max() > (1 - _LEAST_OBLIQUE) * lengths.sum():
        return False
    if chance is not None and not _UNLIKELY < chance < _LIKELY:
        return chance >= _LIKELY
    if (parallel.sum(1) > 2) @ lengths < 0.6 * lengths.sum():
        return False
    ends = np.array([[complex(*each.start), complex(*each.end)] for each in lines]).ravel()
    corners = set()
    for meeting in abs(ends[:, None] - ends) < 0.035 * sketch.size:
        numbers = np.flatnonzero(meeting) // 2
        if len(numbers) == 3 and parallel[np.ix_(numbers, numbers)].sum() == 3:
            corners.add(tuple(numbers))
    return len(corners) >= _LEAST_CORNERS
