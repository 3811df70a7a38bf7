"""Removing vertices from a manifold mesh without changing its topology, one chart at a time."""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import following, preceding, swing, wide
from shapelift.mesh.remeshing.charts import Charts, triangle_area, wedge
from shapelift.mesh.remeshing.flattening import (
    flatten,
    flatten_convex,
    match_areas,
    surface_length,
    triangulate,
)
from shapelift.mesh.remeshing.vectors import dot, minus, norm, row
from shapelift.mesh.remeshing.workspace import (
    IGNORE_CREASES,
    IGNORE_GEOMETRY,
    IGNORE_SHAPE,
    MAX_DEGREE,
    REMOVED,
    Fan,
    Work,
    fan_area,
    first_corner,
    gather,
    set_angles,
)

ROOM = MAX_DEGREE + 2
"""The most rows of the charts that one removal takes."""

_VOLUME_WEIGHT = 30.0
_EQUILATERAL_COST = 2 * 3**0.5


@bare_kernel
def remove_vertices(
    work: Work, fan: Fan, charts: Charts, candidates: np.ndarray, spare: np.ndarray, adaptive: bool
) -> None:
    """Remove an independent set of `candidates`, in their order, while the charts have room.

    `spare` counts down the faces, and the boundary edges, that may still go.
    """
    for n in range(len(candidates)):
        vertex = candidates[n]
        if spare[0] == 0 or charts.used[0] + ROOM > len(charts.points):
            return
        if work.stale[vertex]:
            continue
        count, refusals = gather(work, fan, vertex, first_corner(work, vertex)), work.refusals[vertex]
        closed, crease = not work.on_boundary[vertex], 0
        size = count if closed else count + 1
        if closed and refusals < IGNORE_CREASES:
            one, other = _straightest_crease(work, fan, count)
            crease = other - one
            if one:
                gather(work, fan, vertex, fan.corners[one])
        if closed:
            across = work.twins[fan.corners[0]]
            tetrahedron = count == 3 and across >= 0 and work.corners[across] == fan.neighbors[2]
            possible = spare[0] > 1 and not tetrahedron
        else:  # only a boundary vertex can mend an odd count of faces, so the last one waits for that
            possible = spare[1] > 1 or spare[0] % 2 == 1
        _find_joined(work, fan, size)
        for part in range(2 if crease else 1):
            start, end = part * crease, crease if crease and not part else count
            whole = closed and not crease
            possible = possible and _draft(work, fan, charts, start, end, whole, size, refusals, adaptive)
        if possible:
            _replace(work, fan, charts, count, size, wide(crease))
            work.refusals[vertex] = REMOVED
            spare[0] -= 2 if closed else 1
            spare[1] -= 0 if closed else 1
        else:
            work.refusals[vertex], work.stale[vertex] = refusals + 1, True


@inner
def _straightest_crease(work: Work, fan: Fan, count: int) -> tuple[int, int]:
    """The two crease spokes that are most nearly in line; 0, 0 if there are not two."""
    one, other, straightest = 0, 0, np.inf
    for i in range(count):
        if work.features[preceding(fan.corners[i])]:
            for j in range(i):
                if work.features[preceding(fan.corners[j])]:
                    a, b = row(fan.spokes, i), row(fan.spokes, j)
                    cosine = dot(a, b) / (norm(a) * norm(b) + 1e-100)
                    if cosine < straightest - 1e-5:
                        one, other, straightest = j, i, cosine
    return one, other


@inner
def _find_joined(work: Work, fan: Fan, size: int) -> None:
    """Fill `fan.joined` for neighbours that are not next to each other on the rim, and for a rim's ends."""
    busiest = 0
    for i in range(size):
        fan.places[fan.neighbors[i]] = i
        if work.degrees[fan.neighbors[i]] > work.degrees[fan.neighbors[busiest]]:
            busiest = i
        for j in range(size):
            fan.joined[i, j] = False
    for i in range(size):
        if i != busiest and i != busiest + 1:  # the edges of these two are found from their other ends
            corner = first_corner(work, fan.neighbors[i])
            fan.joined[i, fan.places[work.corners[following(corner)]]] = True  # -1 is a spare column
            for _ in range(work.degrees[fan.neighbors[i]]):
                fan.joined[i, fan.places[work.corners[preceding(corner)]]] = True
                corner = swing(work.twins, corner)
    for i in range(size):
        fan.places[fan.neighbors[i]] = -1
        for j in range(busiest, min(busiest + 2, size)):
            fan.joined[j, i] = fan.joined[i, j]


@inner
def _draft(
    work: Work,
    fan: Fan,
    charts: Charts,
    start: int,
    end: int,
    closed: bool,
    size: int,
    refusals: int,
    adaptive: bool,
) -> bool:
    """Write the chart of faces `start` to `end` of the fan past the rows in use; False if none will do."""
    count, second = end - start, min(start, 1)
    sides, point, face = (
        count if closed else count + 1,
        charts.used[0] + start + second,
        charts.used[1] + start - second,
    )
    if sides < 3 or (not closed and fan.joined[start, end if end < size else 0]):
        return False
    rim, radii = charts.points[point:], fan.radii[start:]
    if refusals >= IGNORE_GEOMETRY or not flatten(
        radii, fan.angles[start:], count, closed, not adaptive, rim
    ):
        if refusals < IGNORE_SHAPE:
            return False
        flatten_convex(radii, count, closed, rim)
    if adaptive and refusals < IGNORE_GEOMETRY:
        match_areas(fan.masses[start:], count, closed, rim)
    old_cost, charts.old_corners[point + count] = 0.0, -1
    for i in range(start, end):
        squares = fan.radii[i] ** 2 + fan.radii[i + 1] ** 2 + fan.sides[i] ** 2
        old_cost += max(squares / (2 * fan.masses[i] + 1e-6 * squares), _EQUILATERAL_COST)
        slot, k = divmod(fan.corners[i], 3)
        charts.old_corners[point + i - start] = 3 * work.numbers[slot] + k
    for i in range(sides):
        for j in range(i + 1, sides):
            taken = 1 < j - i < sides - 1 and fan.joined[start + i, start + j if start + j < size else 0]
            fan.costs[i, j] = np.inf if taken else 0.0
    area, triangles = fan_area(fan, start, count), charts.new_vertices[face:]
    volume_weight = _VOLUME_WEIGHT / (area * np.sqrt(area)) if adaptive else 0.0
    cost = triangulate(rim, fan.spokes[start:], sides, volume_weight, fan.costs, fan.table, triangles)
    strict = adaptive and refusals < IGNORE_SHAPE
    if not cost < ((1 + 2 * refusals) * old_cost + 0.3 * _VOLUME_WEIGHT if strict else np.inf):
        return False
    for t in range(sides - 2):
        charts.new_faces[face + t, 0], charts.new_faces[face + t, 1] = point, count
        for k in range(3):
            charts.new_faces[face + t, 2 + k] = triangles[t, k]
            triangles[t, k] = fan.neighbors[start + triangles[t, k]]
    return True


@inner
def _replace(work: Work, fan: Fan, charts: Charts, count: int, size: int, crease: int) -> None:
    """Put the drafted triangles in place of the fan's faces. A second chart starts at spoke `crease`."""
    point, face = charts.used[0], charts.used[1]
    far_end = crease if crease else count  # of the new boundary or crease edge, which starts at neighbour 0
    for i in range(count):
        fan.outer_twins[i], fan.outer_features[i] = work.twins[fan.corners[i]], work.features[fan.corners[i]]
        work.degrees[fan.neighbors[i]] -= 1
        work.degrees[fan.neighbors[i + 1]] -= 1
    for i in range(size):
        work.stale[fan.neighbors[i]], work.refusals[fan.neighbors[i]] = True, 0
        for j in range(size):
            fan.table[i, j] = -1
    for t in range(size - 2):
        new, slot = charts.new_faces[face + t], fan.corners[t] // 3
        rim, start, old_faces = charts.points[new[0] :], 0 if new[0] == point else crease, wide(new[1])
        mass, area = 0.0, 0.0
        for i in range(old_faces):
            mass, area = mass + fan.masses[start + i], area + wedge(rim, i, i + 1)
        work.masses[slot] = mass * triangle_area(rim, wide(new[2]), wide(new[3]), wide(new[4])) / area
        work.numbers[slot] = len(work.numbers) + face + t
        for k in range(3):
            corner, vertex = 3 * slot + k, charts.new_vertices[face + t, k]
            work.corners[corner], work.vertex_corners[vertex] = vertex, corner
            work.degrees[vertex] += 1
            i, j = wide(new[2 + (k + 1) % 3]), wide(new[2 + (k + 2) % 3])
            tail, tip = start + i if start + i < size else 0, start + j if start + j < size else 0
            if tail < count and tip == (tail + 1 if tail + 1 < size else 0):
                twin, feature, length = fan.outer_twins[tail], fan.outer_features[tail], fan.sides[tail]
            else:
                twin, fan.table[tail, tip] = fan.table[tip, tail], corner
                feature = min(tail, tip) == 0 and max(tail, tip) == far_end
                if twin >= 0:
                    length = work.lengths[twin]
                elif feature:
                    length = fan.radii[0] + fan.radii[far_end]
                else:
                    length = surface_length(rim, fan.radii[start:], fan.cosines[start:], old_faces, i, j)
                    length = max(length, norm(minus(row(fan.spokes, tail), row(fan.spokes, tip)))) + 1e-12
            work.twins[corner], work.features[corner], work.lengths[corner] = twin, feature, length
            if twin >= 0:
                work.twins[twin] = corner
        set_angles(work, slot)
    charts.used[0], charts.used[1] = point + count + (2 if crease else 1), face + size - 2
