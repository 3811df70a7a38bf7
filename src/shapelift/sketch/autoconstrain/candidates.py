"""The relations that a sketch's geometry nearly has.

`noise` is how far any coordinate may be from where it was meant to be. Each element gets a bounded number
of partners, so the work grows in step with the sketch.
"""

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.document.entities import CENTER, EntityTable, Relations
from shapelift.sketch.geometry.shapes import LINE, POINT

WINDOW = 2.1
"""In units of noise, how far two coordinates that were meant to be equal can be apart."""
_ALL_PAIRS = 60  # up to this many primitives, each is a neighbour of every other
_SAMPLES, _NEAR_SAMPLES = 6, 20
_MOST_MIRRORS = 6


def joints(entities: EntityTable, noise: float) -> Relations:
    """Ends that nearly meet."""
    ends = np.flatnonzero(entities.is_end)
    first, second = ends[_near_pairs(entities.position[ends], WINDOW * noise, 4)].T
    return Relations.of("coincident", first, second, where=entities.owner[first] != entities.owner[second])


def levels(entities: EntityTable, noise: float) -> Relations:
    """Lines that are nearly horizontal or vertical."""
    lines = np.flatnonzero(entities.is_line & ~entities.is_datum & (entities.extent > 0))
    chords = entities.chord[lines]
    return Relations.joined(
        [
            Relations.of("horizontal", lines, where=abs(chords.imag) <= WINDOW * noise),
            Relations.of("vertical", lines, where=abs(chords.real) <= WINDOW * noise),
        ]
    )


def tangents_at(entities: EntityTable, joints: Relations) -> Relations:
    """A tangency for each joint that has an arc."""
    first, second = np.unique(np.sort(entities.owner[joints.refs[:, :2]]), axis=0).T
    return Relations.of("tangent", first, second, where=entities.is_round[first] | entities.is_round[second])


def distant_relations(entities: EntityTable, vertices: np.ndarray, noise: float, *, level: bool) -> Relations:
    """Everything else, for a sketch whose joints are closed and given as `EntityTable.vertices`.

    With `level`, horizontal and vertical lines will be stated as such, and are not also related by angle.
    """
    window = WINDOW * noise
    points = np.flatnonzero(entities.is_point & (vertices == np.arange(len(entities))))
    pairs = _neighbours(entities)
    return Relations.joined(
        [
            *_meetings(entities, points, window),
            *_alignments(entities, points, window),
            *_points_on_curves(entities, vertices, pairs, window),
            *_curve_pairs(entities, vertices, pairs, window, level),
            *_equalities(entities, window),
            *_symmetries(entities, points, window),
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


def _alike(
    entities: EntityTable, elements: np.ndarray, keys: np.ndarray, window: float, count: int
) -> np.ndarray:
    """(2, P) pairs whose keys agree: the nearest few, and a chain in design order that links each group."""
    table = np.column_stack([keys / window, _coordinates(entities.position[elements]) / entities.size])
    by_key = keys.argsort()
    groups = np.cumsum(np.diff(keys[by_key], prepend=-np.inf) > window / 4)
    chain = by_key[np.lexsort([by_key, groups])]
    near = _nearest(table, table, count + 1)
    pairs = _distinct(np.append(near[:, 0], chain[1:]), np.append(near[:, 1], chain[:-1]))
    return elements[pairs[abs(keys[pairs[:, 0]] - keys[pairs[:, 1]]) <= window]].T


def _neighbours(entities: EntityTable) -> np.ndarray:
    """(2, P) pairs of primitives that come near each other, and of each primitive with each datum."""
    count = entities.count
    if count <= _ALL_PAIRS:
        first, second = np.triu_indices(count + 3, 1)
        return np.stack([first, second])[:, first < count]
    primitives = entities.sketch.primitives
    lengths = np.array([each.length for each in primitives])
    samples = 3 + (_SAMPLES * lengths / (lengths.mean() or 1)).astype(int)
    places = [each.sample(number) for each, number in zip(primitives, samples, strict=True)]
    table = np.concatenate([*places, _coordinates(entities.center[:count])])
    owners = np.append(np.repeat(np.arange(count), samples), np.arange(count))
    near = _distinct(*owners[_nearest(table, table, _NEAR_SAMPLES)].T).T
    return np.hstack([near, np.indices((count, 3)).reshape(2, -1) + np.array([[0], [count]])])


def _meetings(entities: EntityTable, points: np.ndarray, window: float) -> list[Relations]:
    """Centres and lone points that lie on other points."""
    first, second = points[_near_pairs(entities.position[points], window, 4)].T
    owners = entities.owner[first], entities.owner[second]
    centers = (entities.part[first] == CENTER) & (entities.part[second] == CENTER)
    others = ~centers & ~(entities.is_end[first] & entities.is_end[second]) & (owners[0] != owners[1])
    return [
        Relations.of("concentric", *owners, where=centers),
        Relations.of("coincident", first, second, where=others),
    ]


def _alignments(entities: EntityTable, points: np.ndarray, window: float) -> list[Relations]:
    points, found = points[points != entities.origin], []
    for type, turn in (("horizontal", 1), ("vertical", 1j)):
        turned = entities.position * turn
        first, second = _alike(entities, points, turned[points].imag, window, 3)
        found.append(
            Relations.of(type, first, second, where=abs((turned[first] - turned[second]).real) > window)
        )
    return found


def _points_on_curves(
    entities: EntityTable, vertices: np.ndarray, pairs: np.ndarray, window: float
) -> list[Relations]:
    points_of = np.column_stack([entities.ends_of, entities.ends_of[:, 0]])
    points_of[entities.owner[entities.part == CENTER], 2] = np.flatnonzero(entities.part == CENTER)
    owners, curves = np.hstack([pairs, pairs[::-1]])
    point, curve = vertices[points_of[owners]].ravel(), curves.repeat(3)
    place = entities.position[point]
    wanted = (
        entities.is_point[point] & (entities.kind[curve] != POINT) & (entities.gap(place, curve) <= window)
    )
    wanted &= (vertices[entities.ends_of[curve]] != point[:, None]).all(1) & (entities.owner[point] != curve)
    wanted &= ~(entities.is_datum[point] & entities.is_datum[curve]) & (entities.extent[curve] > 0)
    point, curve = np.divmod(np.unique(point[wanted] << 32 | curve[wanted]), 1 << 32)
    offset, straight = entities.position[point] - entities.center[curve], entities.kind[curve] == LINE
    between = entities.overshoot(entities.position[point], curve) <= window
    # Beyond the ends of a level line, horizontal and vertical say the same.
    in_line = between | ~straight | (entities.slant[curve] > window) | entities.construction[curve]
    crosswise = np.minimum(abs(offset.real), abs(offset.imag)) <= window
    return [
        Relations.of("on", point, curve, where=in_line),
        Relations.of(
            "midpoint", point, curve, where=straight & ~entities.is_datum[curve] & (abs(offset) <= window)
        ),
        Relations.of("quadrant", point, curve, where=~straight & between & crosswise),
    ]


def _curve_pairs(
    entities: EntityTable, vertices: np.ndarray, pairs: np.ndarray, window: float, level: bool
) -> list[Relations]:
    pairs = pairs[:, (entities.extent[pairs] > 0).all(0)]
    first, second = np.where(entities.is_round[pairs[0]], pairs[::-1], pairs)  # any line first
    ends = vertices[entities.ends_of[first]], vertices[entities.ends_of[second]]
    apart = (ends[0][:, :, None] != ends[1][:, None, :]).all((1, 2))
    center, radius = entities.center[second], entities.radius[second]
    mixed, rounds = entities.is_line[first] & entities.is_round[second], entities.is_round[first]
    to_center, between = entities.gap(center, first), abs(center - entities.center[first])
    grazing = (abs(to_center - radius) <= window) | (
        rounds & (abs(between + entities.radius[first] - radius) <= window)
    )
    grazing &= apart & (mixed | (rounds & (between > window)))
    touching = (
        np.minimum(*(entities.gap(end[first], second) for end in (entities.start, entities.end))) <= window
    )

    lines = entities.is_line[second] & ~entities.is_datum[second]
    if level:
        lines &= np.minimum(entities.slant[first], entities.slant[second]) > window / 2
    turn = entities.direction[first] * entities.direction[second].conj()
    turn *= np.minimum(entities.extent[first], entities.extent[second])
    parallel = lines & (abs(turn.imag) <= np.minimum(1.5 * window, 0.3 * abs(turn)))
    square = lines & (abs(turn.real) <= np.minimum(1.5 * window, 0.3 * abs(turn)))
    return [
        Relations.of("tangent", first, second, where=grazing),
        Relations.of(
            "normal",
            first,
            second,
            where=mixed & ~entities.is_datum[first] & touching & (to_center <= window),
        ),
        Relations.of("parallel", first, second, where=parallel),
        Relations.of("collinear", first, second, where=parallel & apart & (to_center <= window)),
        Relations.of("perpendicular", first, second, where=square),
    ]


def _equalities(entities: EntityTable, window: float) -> list[Relations]:
    groups = (
        np.flatnonzero(each & ~entities.is_datum & (entities.extent > 0))
        for each in (entities.is_line, entities.is_round)
    )
    return [
        Relations.of("equal", *_alike(entities, each, entities.extent[each], 1.2 * window, 4))
        for each in groups
    ]


def _symmetries(entities: EntityTable, points: np.ndarray, window: float) -> list[Relations]:
    """About the datums, and about the longest construction lines and the first lone points."""
    own = np.arange(entities.count)
    guides = own[entities.is_line[own] & entities.construction[own] & (entities.extent[own] > 0)]
    guides = guides[np.argsort(-entities.extent[guides], kind="stable")[:_MOST_MIRRORS]]
    lone = own[entities.kind[own] == POINT][:_MOST_MIRRORS]
    places, found = entities.position[points], []
    for mirror in (entities.x_axis, entities.y_axis, entities.origin, *guides, *lone):
        offsets = places - entities.center[mirror]
        images = offsets.conj() * entities.direction[mirror] ** 2 if entities.is_line[mirror] else -offsets
        first, second = points[_nearest(_coordinates(offsets), _coordinates(images), 2, window)].T
        apart = abs(entities.position[first] - entities.position[second]) > window / 2
        apart &= (entities.owner[first] != mirror) & (first != entities.origin) & (second != entities.origin)
        found.append(Relations.of("symmetric", first, second, mirror, where=apart))
    return found
