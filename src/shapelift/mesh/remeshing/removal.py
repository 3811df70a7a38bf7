"""Vertex removal that keeps the topology: flatten the one-ring, retriangulate it, and record the chart."""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import following, preceding, swing, wide
from shapelift.mesh.remeshing.charts import (
    FACES,
    FIRST_POINT,
    OLD_FACES,
    POINTS,
    RIM,
    Charts,
    triangle_area,
    wedge,
)
from shapelift.mesh.remeshing.flattening import (
    aspect,
    fan_aspect,
    flatten,
    flatten_convex,
    match_areas,
    surface_length,
    triangulate,
)
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.vectors import dot, minus, norm, row
from shapelift.mesh.remeshing.workspace import (
    IGNORE_CREASES,
    IGNORE_GEOMETRY,
    IGNORE_SHAPE,
    MAX_DEGREE,
    REMOVED,
    Fan,
    WorkingMesh,
    fan_area,
    first_corner,
    gather,
    set_angles,
)

ROOM = MAX_DEGREE + 2
"""The most rows of the charts that one removal takes."""
SPARE_FACES, SPARE_BOUNDARY_EDGES = 0, 1
"""Places in the array that counts down what may still go."""

_VOLUME_WEIGHT = 30.0
_EQUILATERAL_COST = 2 * 3**0.5
_MAX_SURCHARGE = 3.0  # in needles: past some point a thinner one does no more harm


class Sector(NamedTuple):
    """Faces `start` to `end` of a fan of `size` neighbours: all of it, or one side of a crease."""

    start: int
    end: int
    size: int
    closed: bool


@bare_kernel
def remove_vertices(
    work: WorkingMesh,
    fan: Fan,
    charts: Charts,
    candidates: np.ndarray,
    allowances: np.ndarray,
    spare: np.ndarray,
    goals: Goals,
) -> None:
    """Remove an independent set of `candidates`, in their order, while the charts have room.

    One that would make needles worth more than its allowance stays, and costs that much more next time.
    """
    for n in range(len(candidates)):
        vertex = candidates[n]
        if spare[SPARE_FACES] == 0 or charts.used[POINTS] + ROOM > len(charts.points):
            return
        if work.stale[vertex]:
            continue
        closed, refusals = not work.on_boundary[vertex], wide(work.refusals[vertex])
        count, crease = _gather_from_crease(work, fan, vertex)
        size, surcharge = count if closed else count + 1, np.inf
        if _keeps_topology(work, fan, count, closed, spare):
            _find_joined(work, fan, size)
            surcharge = 0.0
            for side in range(2 if crease else 1):
                end = crease if crease and not side else count
                sector = Sector(side * crease, end, size, closed and not crease)
                if surcharge < np.inf:
                    surcharge = max(surcharge, _draft_chart(work, fan, charts, sector, refusals, goals))
        if surcharge < np.inf and surcharge <= allowances[n]:
            _replace_fan(work, fan, charts, count, size, crease)
            work.refusals[vertex] = REMOVED
            spare[SPARE_FACES] -= 2 if closed else 1
            spare[SPARE_BOUNDARY_EDGES] -= 0 if closed else 1
        elif surcharge == np.inf or crease:
            work.refusals[vertex], work.stale[vertex] = refusals + 1, True
        else:
            work.surcharges[vertex] = surcharge


@inner
def _gather_from_crease(work: WorkingMesh, fan: Fan, vertex: int) -> tuple[int, int]:
    """Read the one-ring, starting on a crease if one is to be kept. Count its faces, and one side's."""
    count, one, other = gather(work, fan, vertex, first_corner(work, vertex)), 0, 0
    if not work.on_boundary[vertex] and work.refusals[vertex] < IGNORE_CREASES:
        one, other = _straightest_crease(work, fan, count)
        if one:
            gather(work, fan, vertex, fan.corners[one])
    return count, other - one


@inner
def _keeps_topology(work: WorkingMesh, fan: Fan, count: int, closed: bool, spare: np.ndarray) -> bool:
    if not closed:  # only a boundary vertex can mend an odd count of faces, so the last one waits for that
        return spare[SPARE_BOUNDARY_EDGES] > 1 or spare[SPARE_FACES] % 2 == 1
    across = work.twins[fan.corners[0]]
    tetrahedron = count == 3 and across >= 0 and work.corners[across] == fan.neighbors[2]
    return spare[SPARE_FACES] > 1 and not tetrahedron


@inner
def _straightest_crease(work: WorkingMesh, fan: Fan, count: int) -> tuple[int, int]:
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
def _find_joined(work: WorkingMesh, fan: Fan, size: int) -> None:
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
def _draft_chart(
    work: WorkingMesh, fan: Fan, charts: Charts, sector: Sector, refusals: int, goals: Goals
) -> float:
    """Write the sector's chart past the rows in use. Return its surcharge, or infinity if none will do."""
    start, end, size, closed = sector
    count, second = end - start, min(start, 1)
    sides = count if closed else count + 1
    if sides < 3 or (not closed and fan.joined[start, end if end < size else 0]):
        return np.inf
    point, face = charts.used[POINTS] + start + second, charts.used[FACES] + start - second
    rim, triangles = charts.points[point:], charts.new_vertices[face:]
    if not _parameterize(fan, sector, refusals, goals.adaptive, rim):
        return np.inf
    cost = _retriangulate(fan, sector, sides, rim, goals.adaptive, triangles)
    strict = goals.adaptive and refusals < IGNORE_SHAPE
    if not cost < ((1 + 2 * refusals) * _old_cost(fan, sector) + 0.3 * _VOLUME_WEIGHT if strict else np.inf):
        return np.inf
    surcharge = _needle_surcharge(fan, sector, sides, rim, triangles, goals)
    _record_chart(work, fan, charts, sector, sides, point, face)
    return surcharge


@inner
def _parameterize(fan: Fan, sector: Sector, refusals: int, adaptive: bool, rim: np.ndarray) -> bool:
    start, end, _, closed = sector
    count, radii = end - start, fan.radii[start:]
    if refusals >= IGNORE_GEOMETRY or not flatten(
        radii, fan.angles[start:], count, closed, not adaptive, rim
    ):
        if refusals < IGNORE_SHAPE:
            return False
        flatten_convex(radii, count, closed, rim)
    if adaptive and refusals < IGNORE_GEOMETRY:
        match_areas(fan.masses[start:], count, closed, rim)
    return True


@inner
def _retriangulate(
    fan: Fan, sector: Sector, sides: int, rim: np.ndarray, adaptive: bool, triangles: np.ndarray
) -> float:
    """The cost of the best triangles that double no edge of the mesh."""
    start, end, size, _ = sector
    for i in range(sides):
        for j in range(i + 1, sides):
            taken = 1 < j - i < sides - 1 and fan.joined[start + i, start + j if start + j < size else 0]
            fan.costs[i, j] = np.inf if taken else 0.0
    area = fan_area(fan, start, end - start)
    volume_weight = _VOLUME_WEIGHT / (area * np.sqrt(area)) if adaptive else 0.0
    return triangulate(rim, fan.spokes[start:], sides, volume_weight, fan.costs, fan.apexes, triangles)


@inner
def _old_cost(fan: Fan, sector: Sector) -> float:
    """What `triangulate` would charge for the shapes of the faces that go."""
    cost = 0.0
    for i in range(sector.start, sector.end):
        squares = fan.radii[i] ** 2 + fan.radii[i + 1] ** 2 + fan.sides[i] ** 2
        cost += max(squares / (2 * fan.masses[i] + 1e-6 * squares), _EQUILATERAL_COST)
    return cost


@inner
def _needle_surcharge(
    fan: Fan, sector: Sector, sides: int, rim: np.ndarray, triangles: np.ndarray, goals: Goals
) -> float:
    """0 unless the worst triangle gets worse; then 1 for a needle, and more for a thinner one."""
    before, after = 0.0, 0.0
    for t in range(sides - 2):
        after = max(after, aspect(rim, wide(triangles[t, 0]), wide(triangles[t, 1]), wide(triangles[t, 2])))
    if after <= goals.free_aspect:
        return 0.0
    for i in range(sector.end - sector.start):
        before = max(before, fan_aspect(rim, i))
    excess = (after - goals.free_aspect) / (goals.needle_aspect - goals.free_aspect)
    return min(excess, _MAX_SURCHARGE) ** 2 if after > before else 0.0


@inner
def _record_chart(
    work: WorkingMesh, fan: Fan, charts: Charts, sector: Sector, sides: int, point: int, face: int
) -> None:
    """Complete the chart's rows. `new_vertices` comes in holding places on the rim."""
    start, end, _, _ = sector
    charts.old_corners[point + end - start] = -1
    for i in range(start, end):
        slot, k = divmod(fan.corners[i], 3)
        charts.old_corners[point + i - start] = 3 * work.numbers[slot] + k
    for t in range(face, face + sides - 2):
        charts.new_faces[t, FIRST_POINT], charts.new_faces[t, OLD_FACES] = point, end - start
        for k in range(3):
            charts.new_faces[t, RIM + k] = charts.new_vertices[t, k]
            charts.new_vertices[t, k] = fan.neighbors[start + charts.new_vertices[t, k]]


@inner
def _replace_fan(work: WorkingMesh, fan: Fan, charts: Charts, count: int, size: int, crease: int) -> None:
    """Put the drafted triangles in place of the fan's faces. A second chart starts at spoke `crease`."""
    point, face = charts.used[POINTS], charts.used[FACES]
    _detach_fan(work, fan, count, size)
    for t in range(size - 2):
        new, slot = charts.new_faces[face + t], fan.corners[t] // 3
        rim, start = charts.points[new[FIRST_POINT] :], 0 if new[FIRST_POINT] == point else crease
        work.masses[slot], work.numbers[slot] = (
            _inherited_mass(fan, rim, start, new),
            len(work.numbers) + face + t,
        )
        for k in range(3):
            corner, vertex = 3 * slot + k, charts.new_vertices[face + t, k]
            work.corners[corner], work.vertex_corners[vertex] = vertex, corner
            work.degrees[vertex] += 1
            i, j = wide(new[RIM + (k + 1) % 3]), wide(new[RIM + (k + 2) % 3])
            tail, tip = start + i if start + i < size else 0, start + j if start + j < size else 0
            if tail < count and tip == (tail + 1 if tail + 1 < size else 0):
                twin, feature, length = fan.outer_twins[tail], fan.outer_features[tail], fan.sides[tail]
            else:
                twin, fan.diagonals[tail, tip] = fan.diagonals[tip, tail], corner
                far_end = crease if crease else count  # of the boundary or crease, from neighbour 0
                feature = min(tail, tip) == 0 and max(tail, tip) == far_end
                if twin >= 0:
                    length = work.lengths[twin]
                elif feature:
                    length = fan.radii[0] + fan.radii[far_end]
                else:
                    length = surface_length(
                        rim, fan.radii[start:], fan.cosines[start:], wide(new[OLD_FACES]), i, j
                    )
                    length = max(length, norm(minus(row(fan.spokes, tail), row(fan.spokes, tip)))) + 1e-12
            work.twins[corner], work.features[corner], work.lengths[corner] = twin, feature, length
            if twin >= 0:
                work.twins[twin] = corner
        set_angles(work, slot)
    charts.used[POINTS], charts.used[FACES] = point + count + (2 if crease else 1), face + size - 2


@inner
def _detach_fan(work: WorkingMesh, fan: Fan, count: int, size: int) -> None:
    """Remember what lies beyond the rim, and give its vertices a fresh start."""
    for i in range(count):
        fan.outer_twins[i], fan.outer_features[i] = work.twins[fan.corners[i]], work.features[fan.corners[i]]
        work.degrees[fan.neighbors[i]] -= 1
        work.degrees[fan.neighbors[i + 1]] -= 1
    for i in range(size):
        vertex = fan.neighbors[i]
        work.stale[vertex], work.refusals[vertex], work.surcharges[vertex] = True, 0, 0.0
        for j in range(size):
            fan.diagonals[i, j] = -1


@inner
def _inherited_mass(fan: Fan, rim: np.ndarray, start: int, new: np.ndarray) -> float:
    """A new face's share, by its area in the chart, of the old faces' mass."""
    mass, area = 0.0, 0.0
    for i in range(new[OLD_FACES]):
        mass, area = mass + fan.masses[start + i], area + wedge(rim, i, i + 1)
    return mass * triangle_area(rim, wide(new[RIM]), wide(new[RIM + 1]), wide(new[RIM + 2])) / area
