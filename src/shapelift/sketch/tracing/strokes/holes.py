"""Small holes: blots, rings that the network took for noughts, and what is scribbled in them."""

import numpy as np

from shapelift.sketch.geometry.polylines import box_of, fit_circle, tree_of, values_at, xy
from shapelift.sketch.tracing.ink.labels import Labels
from shapelift.sketch.tracing.page.filters import regions_of
from shapelift.sketch.tracing.strokes.graph import Stroke

_RAYS = np.exp(2j * np.pi * np.arange(24) / 24)
_MOST_SCATTER = (
    0.17  # of the radius: a nought in print is narrower than this allows, and a hand's hole is not
)
_SMALL_HOLE = 0.065  # of the drawing: its radius


def lone_rings(labels: Labels, outline: list[Stroke], signs: list[np.ndarray]) -> list[Stroke]:
    """Within the outline, each text box that holds just a ring of ink, and none of the `signs`."""
    if not outline:
        return []
    (low, high), tree = (
        box_of(each.points for each in outline),
        tree_of(np.concatenate([each.points for each in outline])),
    )
    rings = []
    for text in labels.texts:
        center, reach = text.middle, 1.25 * max(text.half.real, text.half.imag)
        alone = all(
            other is text or other.distances(text.corners).min() > 0.6 * text.height for other in labels.texts
        )
        alone = alone and all(text.distances(points).min() > 0 for points in signs)
        inside = low.real < center.real < high.real and low.imag < center.imag < high.imag
        if not (alone and inside and text.half.real < 1.4 * text.half.imag):
            continue
        radii = np.arange(0, reach, 0.5)
        for _ in range(3):
            darkness = values_at(labels.darkness, center + np.outer(_RAYS, radii))
            found = radii[darkness.argmax(1)]
            center += 2 * (found * _RAYS).mean()
        radius, peaks = float(np.median(found)), darkness.max(1)
        is_ring = (
            np.percentile(abs(found - radius), 85) < _MOST_SCATTER * radius + 0.5 and radius > 0.3 * reach
        )
        hollow = (
            np.median(darkness[:, radii < 0.35 * radius], axis=None) < 0.5 * np.percentile(peaks, 15)
            if radius
            else False
        )
        if is_ring and hollow and tree.query(xy(np.array(center)))[0] > radius + 2:
            rings.append(_ring(center, radius))
    return rings


def with_dots(labels: Labels, outline: list[Stroke], pen: float) -> list[Stroke]:
    """With a ring for each round blot within the outline, in place of whatever was traced there."""
    if not outline:
        return outline
    low, high = box_of(each.points for each in outline)
    blots, windows = regions_of(labels.darkness > 0.5 * np.percentile(labels.darkness[::2, ::2], 99.8))
    for number, (rows, columns) in enumerate(windows, 1):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        center = complex(columns.start + columns.stop - 1, rows.start + rows.stop - 1) / 2
        inside = low.real < center.real < high.real and low.imag < center.imag < high.imag
        if not (
            inside
            and max(7, 2.2 * pen) < min(height, width)
            and max(height, width) < 1.25 * min(height, width)
        ):
            continue
        area = np.count_nonzero(blots[rows, columns] == number)
        if 0.7 < area / (height * width) < 0.88 and blots[round(center.imag), round(center.real)] == number:
            radius = (area / np.pi) ** 0.5
            others = [each for each in outline if abs(each.points - center).max() > radius + 3]
            if all(abs(each.points - center).min() > radius / 2 for each in others):  # else a knot in a line
                outline = [*others, _ring(center, radius)]
    return outline


def without_pointers(strokes: list[Stroke], size: float, pen: float) -> list[Stroke]:
    """Without the open marks in small holes, which are centre marks, pointers or shading."""
    holes = [fit_circle(each.points) for each in strokes if each.closed]
    holes = [each for each in holes if each[2] < 0.15 * each[1] and each[1] < _SMALL_HOLE * size]
    return [
        each
        for each in strokes
        if each.closed
        or all(abs(each.points - center).max() > 1.2 * radius + pen for center, radius, _ in holes)
    ]


def _ring(center: complex, radius: float) -> Stroke:
    return Stroke(
        center + radius * np.exp(2j * np.pi * np.linspace(0, 1, round(7 * radius) + 8)), closed=True
    )
