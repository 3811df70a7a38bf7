"""Removing vertices from a manifold mesh, one chart at a time."""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.mesh.connectivity import following, preceding, rewind, swing
from shapelift.mesh.remeshing.charts import (
    EQUILATERAL_COST,
    Charts,
    flatten,
    flatten_convex,
    match_areas,
    triangle_area,
    triangulate,
)
from shapelift.mesh.remeshing.vectors import cross, dot, minus, norm, row, store

MAX_DEGREE = 32
# Each refusal makes a vertex dearer and its next trial less strict, until a neighbour's removal resets it.
IGNORE_SHAPE, IGNORE_CREASES, IGNORE_GEOMETRY, STUCK = 2, 3, 4, 5
REMOVED = 127


class Work(NamedTuple):
    """A mesh in the middle of decimation. Removed faces and vertices keep their rows."""

    points: np.ndarray
    """(V, 3)."""
    corners: np.ndarray
    """(3 F,) the vertex at each corner."""
    twins: np.ndarray
    """(3 F,)."""
    features: np.ndarray
    """(3 F,) the length of the input's boundary or crease that a halfedge stands for, else 0."""
    masses: np.ndarray
    """(F,) the input's area that each face stands for."""
    numbers: np.ndarray
    """(F,) each face's number in the charts; -1 once it is gone."""
    vertex_corners: np.ndarray
    """(V,) one corner at each vertex."""
    degrees: np.ndarray
    """(V,) faces at each vertex."""
    refusals: np.ndarray
    """(V,) int8; REMOVED once the vertex is gone."""
    stale: np.ndarray
    """(V,) whether the vertex has changed since its cost was found."""


class Fan(NamedTuple):
    """Room for the faces round one vertex."""

    corners: np.ndarray
    neighbors: np.ndarray
    spokes: np.ndarray
    """Each neighbour less the vertex."""
    masses: np.ndarray
    outer_twins: np.ndarray
    outer_features: np.ndarray
    joined: np.ndarray
    """Whether two neighbours already share an edge."""
    costs: np.ndarray
    table: np.ndarray
    places: np.ndarray
    """(V,) each vertex's place among the neighbours; -1 between uses."""


def empty_fan(vertex_count: int) -> Fan:
    size = MAX_DEGREE + 2
    return Fan(
        corners=np.empty(size, np.int64),
        neighbors=np.empty(size, np.int64),
        spokes=np.empty((size, 3)),
        masses=np.empty(size),
        outer_twins=np.empty(size, np.int64),
        outer_features=np.empty(size),
        joined=np.empty((size, size), np.bool_),
        costs=np.empty((size, size)),
        table=np.empty((size, size), np.int64),
        places=np.full(vertex_count, -1, np.int8),
    )


@inner
def gather(work: Work, fan: Fan, vertex: int, first: int) -> int:
    """Read the faces round a vertex from corner `first` on, and count them. Face i joins neighbours i, i + 1."""
    count, center, corner = work.degrees[vertex], row(work.points, vertex), first
    for i in range(count):
        fan.corners[i], fan.masses[i] = corner, work.masses[corner // 3]
        fan.neighbors[i] = work.corners[following(corner)]
        corner = swing(work.twins, corner)
    fan.neighbors[count] = work.corners[preceding(fan.corners[count - 1])]
    for i in range(count + 1):
        store(fan.spokes, i, minus(row(work.points, fan.neighbors[i]), center))
    return count


@inner
def through_crease(work: Work, fan: Fan, count: int) -> tuple[int, int, int]:
    """The two crease spokes that run straightest through a closed fan (or 0, 0), and how many it has."""
    creases, first, second, straightest = 0, 0, 0, np.inf
    for i in range(count):
        if work.features[preceding(fan.corners[i])] > 0:
            creases += 1
            for j in range(i):
                if work.features[preceding(fan.corners[j])] > 0:
                    a, b = row(fan.spokes, i), row(fan.spokes, j)
                    cosine = dot(a, b) / (norm(a) * norm(b) + 1e-300)
                    if cosine < straightest - 1e-5:
                        first, second, straightest = j, i, cosine
    return first, second, creases


@inner
def _find_joined(work: Work, fan: Fan, size: int) -> None:
    busiest = 0
    for i in range(size):
        fan.places[fan.neighbors[i]] = i
        if work.degrees[fan.neighbors[i]] > work.degrees[fan.neighbors[busiest]]:
            busiest = i
        for j in range(size):
            fan.joined[i, j] = False
    for i in range(size):
        if i == busiest:  # its edges are found from their other ends
            continue
        corner = rewind(work.twins, np.int64(work.vertex_corners[fan.neighbors[i]]))  # type: ignore[arg-type]
        for _ in range(work.degrees[fan.neighbors[i]]):
            for other in (following(corner), preceding(corner)):
                j = fan.places[work.corners[other]]
                if j >= 0:
                    fan.joined[i, j] = fan.joined[j, i] = True
            corner = swing(work.twins, corner)
    for i in range(size):
        fan.places[fan.neighbors[i]] = -1


@inner
def _chart(
    work: Work,
    fan: Fan,
    charts: Charts,
    start: int,
    count: int,
    closed: bool,
    size: int,
    point: int,
    face: int,
    refusals: int,
    tuning: np.ndarray,
) -> bool:
    """Draft the chart of `count` faces from `start` on, at rows `point` and `face`; False if none will do."""
    sides = count if closed else count + 1
    if sides < 3 or (not closed and fan.joined[start, (start + count) % size]):
        return False
    rim, spokes, right, left = charts.points[point:], fan.spokes[start:], 0.0, 0.0
    if not closed:
        right = work.features[preceding(fan.corners[start])]
        left = work.features[following(fan.corners[start + count - 1])]
    adaptive = tuning[0] > 0
    if refusals >= IGNORE_GEOMETRY or not flatten(spokes, count, right, left, not adaptive, rim):
        if refusals < IGNORE_SHAPE:
            return False
        flatten_convex(count, right, left, rim)
    if adaptive and refusals < IGNORE_GEOMETRY:
        match_areas(fan.masses[start:], count, closed, int(tuning[1]), rim)
    area, old_cost = 1e-100, 0.0
    for i in range(count):
        a, b = row(spokes, i), row(spokes, i + 1)
        own, squares = norm(cross(a, b)), 2 * (dot(a, a) + dot(b, b) - dot(a, b))
        area += own
        old_cost += max(squares / (own + 1e-6 * squares + 1e-100), tuning[2] * EQUILATERAL_COST)
        corner = fan.corners[start + i]
        charts.old_corners[point + i] = 3 * work.numbers[corner // 3] + corner % 3
    for i in range(sides):
        for j in range(i + 1, sides):
            taken = 1 < j - i < sides - 1 and fan.joined[start + i, (start + j) % size]
            fan.costs[i, j] = np.inf if taken else 0.0
    volume_weight = tuning[0] / (area * np.sqrt(area))
    cost = triangulate(rim, spokes, sides, volume_weight, fan.costs, fan.table, charts.new_faces[face:])
    for t in range(face, face + sides - 2):
        charts.new_faces[t, 0], charts.new_faces[t, 1] = point, count
    return cost < (
        np.inf
        if refusals >= IGNORE_SHAPE or not adaptive
        else (1 + 2 * refusals) * old_cost + tuning[0] * 0.3
    )


@inner
def _replace(work: Work, fan: Fan, charts: Charts, count: int, size: int, crease: int) -> None:
    """Put the drafted triangles in place of the fan's faces. A second chart starts at spoke `crease`."""
    point, face, added = charts.used[0], charts.used[1], size - 2
    straight = work.features[preceding(fan.corners[0])]
    straight += work.features[following(fan.corners[(crease if crease else count) - 1])]
    for i in range(count):
        corner = fan.corners[i]
        fan.outer_twins[i], fan.outer_features[i] = work.twins[corner], work.features[corner]
        work.numbers[corner // 3] = -1
        work.degrees[fan.neighbors[i]] -= 1
        work.degrees[fan.neighbors[i + 1]] -= 1
    for i in range(size):
        work.stale[fan.neighbors[i]], work.refusals[fan.neighbors[i]] = True, 0
        for j in range(size):
            fan.table[i, j] = -1
    for t in range(added):
        new, slot = charts.new_faces[face + t], fan.corners[t] // 3
        rim, start = charts.points[new[0] :], 0 if new[0] == point else crease
        mass, area = 0.0, 0.0
        for i in range(new[1]):
            mass += fan.masses[start + i]
            area += rim[i, 0] * rim[i + 1, 1] - rim[i, 1] * rim[i + 1, 0]
        work.masses[slot] = (
            mass * triangle_area(rim, np.int64(new[2]), np.int64(new[3]), np.int64(new[4])) / area
        )
        work.numbers[slot] = len(work.numbers) + face + t
        for k in range(3):
            corner, vertex = 3 * slot + k, fan.neighbors[start + new[2 + k]]
            work.corners[corner], work.vertex_corners[vertex] = vertex, corner
            work.degrees[vertex] += 1
            tail, tip = (start + new[2 + (k + 1) % 3]) % size, (start + new[2 + (k + 2) % 3]) % size
            if tail < count and tip == (tail + 1) % size:
                twin, work.features[corner] = fan.outer_twins[tail], fan.outer_features[tail]
            else:
                twin, fan.table[tail, tip] = fan.table[tip, tail], corner
                on_feature = min(tail, tip) == 0 and max(tail, tip) == (crease if crease else count)
                work.features[corner] = straight if on_feature else 0.0
            work.twins[corner] = twin
            if twin >= 0:
                work.twins[twin] = corner
    charts.used[0], charts.used[1] = point + count + (2 if crease else 1), face + added


@kernel
def remove_vertices(
    work: Work, fan: Fan, charts: Charts, candidates: np.ndarray, spare: np.ndarray, tuning: np.ndarray
) -> None:
    """Remove an independent set of `candidates`, in their order, while the charts have room.

    `spare` counts down the faces, and the boundary edges, that may still go.
    """
    for n in range(len(candidates)):
        vertex, point, face = candidates[n], charts.used[0], charts.used[1]
        if spare[0] == 0 or point + MAX_DEGREE + 2 > len(charts.points):
            return
        if work.stale[vertex]:
            continue
        first = rewind(work.twins, np.int64(work.vertex_corners[vertex]))  # type: ignore[arg-type]
        count, refusals = np.int64(gather(work, fan, vertex, first)), np.int64(work.refusals[vertex])
        closed, crease = work.twins[preceding(first)] >= 0, 0
        size = count if closed else count + 1
        if closed and refusals < IGNORE_CREASES:
            one, other, _ = through_crease(work, fan, count)
            crease = other - one
            if one:
                gather(work, fan, vertex, fan.corners[one])
        if closed:
            across = work.twins[fan.corners[0]]
            tetrahedron = count == 3 and across >= 0 and work.corners[across] == fan.neighbors[2]
            possible = spare[0] > 1 and not tetrahedron
        else:  # only a boundary vertex can mend an odd count of faces, so the last one waits for that
            possible = spare[1] > 1 or spare[0] % 2 == 1
        if possible:
            _find_joined(work, fan, size)
        for part in range(2 if crease else 1):
            start, end = part * crease, crease if crease and not part else count
            possible = possible and _chart(
                work, fan, charts, start, end - start, closed and not crease, size,
                point + start + part, face + start - part, refusals, tuning,
            )  # fmt: skip
        if possible:
            _replace(work, fan, charts, count, size, crease)
            work.refusals[vertex] = REMOVED
            spare[0] -= 2 if closed else 1
            spare[1] -= 0 if closed else 1
        else:
            work.refusals[vertex], work.stale[vertex] = refusals + 1, True
