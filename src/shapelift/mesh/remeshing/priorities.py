"""Which vertices to remove first."""

import math

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.mesh.connectivity import following, preceding, rewind
from shapelift.mesh.remeshing.removal import (
    IGNORE_CREASES,
    MAX_DEGREE,
    STUCK,
    Fan,
    Work,
    gather,
    through_crease,
)
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, norm, row, times


@inner
def _add_plane(quadrics: np.ndarray, vertex: int, weight: float, normal: Vector, point: Vector) -> None:
    plane, column = (normal[0], normal[1], normal[2], -dot(normal, point)), 0
    for i in range(4):
        for j in range(i, 4):
            quadrics[vertex, column] += (weight if i == j else 2 * weight) * plane[i] * plane[j]
            column += 1


@kernel
def sum_quadrics(work: Work, normals: np.ndarray, feature_width: float, quadrics: np.ndarray) -> None:
    """(V, 10) Garland and Heckbert's quadrics: the faces' planes, and upright strips along features."""
    for corner in range(len(work.corners)):
        normal = row(normals, corner // 3)
        tail, tip = np.int64(work.corners[following(corner)]), np.int64(work.corners[preceding(corner)])
        start = row(work.points, tail)
        _add_plane(quadrics, tail, work.masses[corner // 3] / 3, normal, start)
        if work.features[corner] > 0:
            upright = times(1 / work.features[corner], cross(normal, minus(row(work.points, tip), start)))
            weight = feature_width * work.features[corner] * (1.0 if work.twins[corner] < 0 else 0.1)
            _add_plane(quadrics, tail, weight, upright, start)
            _add_plane(quadrics, tip, weight, upright, start)


@kernel
def error_costs(
    work: Work,
    fan: Fan,
    vertices: np.ndarray,
    quadrics: np.ndarray,
    heirs: np.ndarray,
    costs: np.ndarray,
    tuning: np.ndarray,
) -> None:
    """Update the cost of each stale vertex: the error at its best neighbour, which inherits its quadric."""
    for n in range(len(vertices)):
        vertex = vertices[n]
        if work.refusals[vertex] > STUCK:
            for column in range(10):
                quadrics[heirs[vertex], column] += quadrics[vertex, column]
    for n in range(len(vertices)):
        vertex = vertices[n]
        if not work.stale[vertex]:
            continue
        work.stale[vertex], costs[vertex] = False, np.inf
        if work.refusals[vertex] >= STUCK or work.degrees[vertex] > MAX_DEGREE:
            continue
        first = rewind(work.twins, np.int64(work.vertex_corners[vertex]))
        count = np.int64(gather(work, fan, vertex, first))
        one, other, creases = through_crease(work, fan, count)
        if work.twins[preceding(first)] < 0:
            one, other, creases = 0, count, creases + 1
        elif work.refusals[vertex] >= IGNORE_CREASES:
            one, other = 0, 0
        mass, best, q = 0.0, np.inf, quadrics[vertex]
        for i in range(count):
            mass += fan.masses[i] / 3
        for i in range(one, other + 1 if other else count, max(other - one, 1)):
            (x, y, z), spoke = row(work.points, fan.neighbors[i]), row(fan.spokes, i)
            error = x * (q[0] * x + q[1] * y + q[2] * z + q[3]) + y * (q[4] * y + q[5] * z + q[6])
            error = max(error + z * (q[7] * z + q[8]) + q[9], 0.0) + tuning[3] * mass * dot(spoke, spoke)
            if error < best * (1 - 1e-5):
                best, heirs[vertex] = error, fan.neighbors[i]
        best = (best + tuning[4] * mass * mass) * (tuning[5] if creases > 2 else 1.0)
        costs[vertex] = best * tuning[6] ** np.float64(work.refusals[vertex]) * (1 + max(count - 8, 0) / 4)


@kernel
def ring_measures(work: Work, fan: Fan, vertices: np.ndarray, areas: np.ndarray, bends: np.ndarray) -> None:
    """The area of each vertex's ring, and its |k1| + |k2| from the angles between the ring's faces."""
    for n in range(len(vertices)):
        vertex, area, bend = vertices[n], 1e-100, 0.0
        if work.degrees[vertex] <= MAX_DEGREE:
            first = rewind(work.twins, np.int64(work.vertex_corners[vertex]))
            count = np.int64(gather(work, fan, vertex, first))
            for i in range(count):
                spoke, after = row(fan.spokes, i), row(fan.spokes, i + 1)
                normal = cross(spoke, after)
                area += norm(normal) / 2
                if i or work.twins[preceding(first)] >= 0:
                    before = cross(row(fan.spokes, (i if i else count) - 1), spoke)
                    bend += norm(spoke) / 2 * math.atan2(norm(cross(before, normal)), dot(before, normal))
        areas[n], bends[n] = area, 3 * bend / area
