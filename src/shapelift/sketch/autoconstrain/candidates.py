"""The relations that a sketch's geometry nearly has.

`noise` is how far any coordinate may be from where it was meant to be. Each element gets a bounded number
of partners, so the work grows in step with the sketch.
"""

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.document.entities import CENTER, Layout, Relations
from shapelift.sketch.geometry.shapes import LINE, POINT

WINDOW = 2.1
"""In units of noise, how far two coordinates that were meant to be equal can be apart."""
_ALL_PAIRS = 60  # up to this many primitives, each is a neighbour of every other
_SAMPLES, _NEAR_SAMPLES = 6, 20
_MOST_MIRRORS = 6


def joints(layout: Layout, noise: float) -> Relations:
    """Ends that nearly meet."""
    ends = np.flatnonzero(layout.is_end)
    first, second = ends[_near_pairs(layout.position[ends], WINDOW * noise, 4)].T
    return Relations.of("coincident", first, second, where=layout.owner[first] != layout.owner[second])


def levels(layout: Layout, noise: float) -> Relations:
    """Lines that are nearly horizontal or vertical."""
    lines = np.flatnonzero(layout.is_line & ~layout.is_datum & (layout.extent > 0))
    chords = layout.chord[lines]
    return Relations.joined(
        [
            Relations.of("horizontal", lines, where=abs(chords.imag) <= WINDOW * noise),
            Relations.of("vertical", lines, where=abs(chords.real) <= WINDOW * noise),
        ]
    )


def tangents_at(layout: Layout, joints: Relations) -> Relations:
    """A tangency for each joint that has an arc."""
    first, second = np.unique(np.sort(layout.owner[joints.refs[:, :2]]), axis=0).T
    return Relations.of("tangent", first, second, where=layout.is_round[first] | layout.is_round[second])


def distant_relations(layout: Layout, vertices: np.ndarray, noise: float, *, level: bool) -> Relations:
    """Everything else, for a sketch whose joints are closed and given as `Layout.vertices`.

    With `level`, horizontal and vertical lines will be stated as such, and are not also related by angle.
    """
    window = WINDOW * noise
    points = np.flatnonzero(layout.is_point & (vertices == np.arange(len(layout))))
    pairs = _neighbours(layout)
    return Relations.joined(
        [
            *_meetings(layout, points, window),
            *_alignments(layout, points, window),
            *_points_on_curves(layout, vertices, pairs, window),
            *_curve_pairs(layout, vertices, pairs, window, level),
            *_equalities(layout, window),
            *_symmetries(layout, points, window),
        ]
    )


def _coordinates(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def _distinct(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(P, 2) the unordered pairs of different indices."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    return np.column_stack(np.divmod(np.unique((low << 32 | high)[low != high]), 1 << 32))


def _nearest(table: np.ndarray, queries: np.ndarray, count: int, reach: float = np.inf) -> np.ndarray:
    """(P, 2) pairs of each query and up to `count` rows of `table` within `reach` in every coordinate."""
    if not len(table):
        return np.zeros((0, 2), int)
    found = KDTree(table).query(queries, range(1, count + 1), p=np.inf, distance_upper_bound=reach)[1]
    return _distinct(np.nonzero(found < len(table))[0], found[found < len(table)])


def _near_pairs(points: np.ndarray, reach: float, count: int) -> np.ndarray:
    return _nearest(_coordinates(points), _coordinates(points), count + 1, reach)


def _alike(layout: Layout, elements: np.ndarray, keys: np.ndarray, window: float, count: int) -> np.ndarray:
    """(2, P) pairs whose keys agree: the nearest few, and a chain in design order that links each group."""
    table = np.column_stack([keys / window, _coordinates(layout.position[elements]) / layout.size])
    by_key = keys.argsort()
    groups = np.cumsum(np.diff(keys[by_key], prepend=-np.inf) > window / 4)
    chain = by_key[np.lexsort([by_key, groups])]
    near = _nearest(table, table, count + 1)
    pairs = _distinct(np.append(near[:, 0], chain[1:]), np.append(near[:, 1], chain[:-1]))
    return elements[pairs[abs(keys[pairs[:, 0]] - keys[pairs[:, 1]]) <= window]].T


def _neighbours(layout: Layout) -> np.ndarray:
    """(2, P) pairs of primitives that come near each other, and of each primitive with each datum."""
    count = layout.count
    if count <= _ALL_PAIRS:
        first, second = np.triu_indices(count + 3, 1)
        return np.stack([first, second])[:, first < count]
    primitives = layout.sketch.primitives
    lengths = np.array([each.length for each in primitives])
    samples = 3 + (_SAMPLES * lengths / (lengths.mean() or 1)).astype(int)
    places = [each.sample(number) for each, number in zip(primitives, samples, strict=True)]
    table = np.concatenate([*places, _coordinates(layout.center[:count])])
    owners = np.append(np.repeat(np.arange(count), samples), np.arange(count))
    near = _distinct(*owners[_nearest(table, table, _NEAR_SAMPLES)].T).T
    return np.hstack([near, np.indices((count, 3)).reshape(2, -1) + np.array([[0], [count]])])


def _meetings(layout: Layout, points: np.ndarray, window: float) -> list[Relations]:
    """Centres and lone points that lie on other points."""
    first, second = points[_near_pairs(layout.position[points], window, 4)].T
    owners = layout.owner[first], layout.owner[second]
    centers = (layout.part[first] == CENTER) & (layout.part[second] == CENTER)
    others = ~centers & ~(layout.is_end[first] & layout.is_end[second]) & (owners[0] != owners[1])
    return [
        Relations.of("concentric", *owners, where=centers),
        Relations.of("coincident", first, second, where=others),
    ]


def _alignments(layout: Layout, points: np.ndarray, window: float) -> list[Relations]:
    points, found = points[points != layout.origin], []
    for type, turn in (("horizontal", 1), ("vertical", 1j)):
        turned = layout.position * turn
        first, second = _alike(layout, points, turned[points].imag, window, 3)
        found.append(
            Relations.of(type, first, second, where=abs((turned[first] - turned[second]).real) > window)
        )
    return found


def _points_on_curves(
    layout: Layout, vertices: np.ndarray, pairs: np.ndarray, window: float
) -> list[Relations]:
    points_of = np.column_stack([layout.ends_of, layout.ends_of[:, 0]])
    points_of[layout.owner[layout.part == CENTER], 2] = np.flatnonzero(layout.part == CENTER)
    owners, curves = np.hstack([pairs, pairs[::-1]])
    point, curve = vertices[points_of[owners]].ravel(), curves.repeat(3)
    place = layout.position[point]
    wanted = layout.is_point[point] & (layout.kind[curve] != POINT) & (layout.gap(place, curve) <= window)
    wanted &= (vertices[layout.ends_of[curve]] != point[:, None]).all(1) & (layout.owner[point] != curve)
    wanted &= ~(layout.is_datum[point] & layout.is_datum[curve]) & (layout.extent[curve] > 0)
    point, curve = np.divmod(np.unique(point[wanted] << 32 | curve[wanted]), 1 << 32)
    offset, straight = layout.position[point] - layout.center[curve], layout.kind[curve] == LINE
    between = layout.overshoot(layout.position[point], curve) <= window
    # Beyond the ends of a level line, horizontal and vertical say the same.
    in_line = between | ~straight | (layout.slant[curve] > window) | layout.construction[curve]
    crosswise = np.minimum(abs(offset.real), abs(offset.imag)) <= window
    return [
        Relations.of("on", point, curve, where=in_line),
        Relations.of(
            "midpoint", point, curve, where=straight & ~layout.is_datum[curve] & (abs(offset) <= window)
        ),
        Relations.of("quadrant", point, curve, where=~straight & between & crosswise),
    ]


def _curve_pairs(
    layout: Layout, vertices: np.ndarray, pairs: np.ndarray, window: float, level: bool
) -> list[Relations]:
    pairs = pairs[:, (layout.extent[pairs] > 0).all(0)]
    first, second = np.where(layout.is_round[pairs[0]], pairs[::-1], pairs)  # any line first
    ends = vertices[layout.ends_of[first]], vertices[layout.ends_of[second]]
    apart = (ends[0][:, :, None] != ends[1][:, None, :]).all((1, 2))
    center, radius = layout.center[second], layout.radius[second]
    mixed, rounds = layout.is_line[first] & layout.is_round[second], layout.is_round[first]
    to_center, between = layout.gap(center, first), abs(center - layout.center[first])
    grazing = (abs(to_center - radius) <= window) | (
        rounds & (abs(between + layout.radius[first] - radius) <= window)
    )
    grazing &= apart & (mixed | (rounds & (between > window)))
    touching = np.minimum(*(layout.gap(end[first], second) for end in (layout.start, layout.end))) <= window

    lines = layout.is_line[second] & ~layout.is_datum[second]
    if level:
        lines &= np.minimum(layout.slant[first], layout.slant[second]) > window / 2
    turn = layout.direction[first] * layout.direction[second].conj()
    turn *= np.minimum(layout.extent[first], layout.extent[second])
    parallel = lines & (abs(turn.imag) <= np.minimum(1.5 * window, 0.3 * abs(turn)))
    square = lines & (abs(turn.real) <= np.minimum(1.5 * window, 0.3 * abs(turn)))
    return [
        Relations.of("tangent", first, second, where=grazing),
        Relations.of(
            "normal", first, second, where=mixed & ~layout.is_datum[first] & touching & (to_center <= window)
        ),
        Relations.of("parallel", first, second, where=parallel),
        Relations.of("collinear", first, second, where=parallel & apart & (to_center <= window)),
        Relations.of("perpendicular", first, second, where=square),
    ]


def _equalities(layout: Layout, window: float) -> list[Relations]:
    groups = (
        np.flatnonzero(each & ~layout.is_datum & (layout.extent > 0))
        for each in (layout.is_line, layout.is_round)
    )
    return [
        Relations.of("equal", *_alike(layout, each, layout.extent[each], 1.2 * window, 4)) for each in groups
    ]


def _symmetries(layout: Layout, points: np.ndarray, window: float) -> list[Relations]:
    """About the datums, and about the longest construction lines and the first lone points."""
    own = np.arange(layout.count)
    guides = own[layout.is_line[own] & layout.construction[own] & (layout.extent[own] > 0)]
    guides = guides[np.argsort(-layout.extent[guides], kind="stable")[:_MOST_MIRRORS]]
    lone = own[layout.kind[own] == POINT][:_MOST_MIRRORS]
    places, found = layout.position[points], []
    for mirror in (layout.x_axis, layout.y_axis, layout.origin, *guides, *lone):
        offsets = places - layout.center[mirror]
        images = offsets.conj() * layout.direction[mirror] ** 2 if layout.is_line[mirror] else -offsets
        first, second = points[_nearest(_coordinates(offsets), _coordinates(images), 2, window)].T
        apart = abs(layout.position[first] - layout.position[second]) > window / 2
        apart &= (layout.owner[first] != mirror) & (first != layout.origin) & (second != layout.origin)
        found.append(Relations.of("symmetric", first, second, mirror, where=apart))
    return found
