"""The priority of each vertex for removal: quadric error metrics, or the weights of MAPS."""

import math
from collections.abc import Callable

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import following, preceding, swing, wide
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, norm, row, times
from shapelift.mesh.remeshing.workspace import (
    IGNORE_CREASES,
    MAX_DEGREE,
    REMOVED,
    STUCK,
    Fan,
    WorkingMesh,
    fan_area,
    first_corner,
    gather,
)

Order = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes the vertices that the last round began with, and gives the next round's candidates, best first,
with what each may spend on needles and still be among the cheapest."""

# Weights of a removal's other costs, beside its quadric error.
_LENGTH_WEIGHT = 0.05  # long edges, so that flat parts are thinned evenly
_MASS_WEIGHT = 0.02
_DEFECT_WEIGHT = 0.15  # Gaussian curvature: the tip of a limb cannot be flattened without harm
_CORNER_FACTOR = 1.5
_BOUNDARY_WIDTH = 0.2  # of the strip that holds a boundary in place, in base edges
_CREASE_WIDTH = 0.02
_EARLY_SHARE, _LATE_SHARE = 0.6, 0.3  # of the vertices, that are candidates in one round


def _removable(work: WorkingMesh, vertices: np.ndarray) -> np.ndarray:
    return vertices[(work.refusals[vertices] < STUCK) & (work.degrees[vertices] <= MAX_DEGREE)]


def by_error(
    work: WorkingMesh, fan: Fan, normals: np.ndarray, base: int, jitter: np.ndarray, goals: Goals
) -> Order:
    """Cheapest first, by Garland and Heckbert's quadrics. `jitter` (V,) scales each vertex's cost."""
    quadrics, targets, costs = (
        np.zeros((len(jitter), 10)),
        np.zeros(len(jitter), np.int32),
        np.empty(len(jitter)),
    )
    base_mass = work.masses.sum() / base
    _sum_quadrics(work, normals, math.sqrt(base_mass), quadrics)
    needle = goals.needle_price * base_mass**2

    def order(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _update_costs(work, fan, vertices, quadrics, targets, costs, goals.error_weight)
        vertices = _removable(work, vertices)
        plain = costs[vertices] * jitter[vertices]
        prices = plain + needle * work.surcharges[vertices]
        if len(vertices) > 8 * base + 500:  # far from the end, the order in memory matters more
            cut = int(_EARLY_SHARE * len(vertices))
            chosen = np.flatnonzero(prices <= np.partition(prices, cut)[cut])
        else:
            chosen = np.argsort(prices)[: 1 + int(_LATE_SHARE * len(vertices))]
        vertices = vertices[chosen]
        slack = (prices[chosen].max(initial=0) - prices[chosen]) / needle
        return vertices, slack + work.surcharges[vertices]

    return order


def by_area_and_curvature(work: WorkingMesh, fan: Fan, jitter: np.ndarray) -> Order:
    """The weights of Lee et al. 1998, with lambda = 1/2. Vertices that were refused before come last."""

    def order(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        vertices = _removable(work, vertices)
        work.stale[vertices] = False
        areas, curvatures = np.empty((2, len(vertices)))
        _measure_rings(work, fan, vertices, areas, curvatures)
        weights = (areas / areas.max(initial=1e-30) + curvatures / curvatures.max(initial=1e-3)) / 2
        return vertices[np.argsort(weights * jitter[vertices] + work.refusals[vertices])], np.full(
            len(vertices), np.inf
        )

    return order


@inner
def _add_plane(quadrics: np.ndarray, vertex: int, weight: float, normal: Vector, point: Vector) -> None:
    plane, column = (normal[0], normal[1], normal[2], -dot(normal, point)), 0
    for i in range(4):
        for j in range(i, 4):
            quadrics[vertex, column] += (weight if i == j else 2 * weight) * plane[i] * plane[j]
            column += 1


@bare_kernel
def _sum_quadrics(work: WorkingMesh, normals: np.ndarray, base_edge: float, quadrics: np.ndarray) -> None:
    """(V, 10) the faces' planes, and upright strips along boundaries and creases."""
    for corner in range(len(work.corners)):
        tail, tip = wide(work.corners[following(corner)]), wide(work.corners[preceding(corner)])
        normal, start, length = row(normals, corner // 3), row(work.points, tail), work.lengths[corner]
        _add_plane(quadrics, tail, work.masses[corner // 3] / 3, normal, start)
        if work.features[corner]:
            upright = times(1 / length, cross(normal, minus(row(work.points, tip), start)))
            weight = length * base_edge * (_BOUNDARY_WIDTH if work.twins[corner] < 0 else _CREASE_WIDTH)
            _add_plane(quadrics, tail, weight, upright, start)
            _add_plane(quadrics, tip, weight, upright, start)


@bare_kernel
def _update_costs(
    work: WorkingMesh,
    fan: Fan,
    vertices: np.ndarray,
    quadrics: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray,
    error_weight: float,
) -> None:
    """A stale vertex costs its quadric's value at its best neighbour, which will inherit that quadric."""
    for n in range(len(vertices)):
        if work.refusals[vertices[n]] == REMOVED:
            for column in range(10):
                quadrics[targets[vertices[n]], column] += quadrics[vertices[n], column]
    for n in range(len(vertices)):
        vertex = vertices[n]
        stale, work.stale[vertex] = work.stale[vertex], False
        count, closed, refusals = work.degrees[vertex], not work.on_boundary[vertex], work.refusals[vertex]
        if not stale or refusals >= STUCK or count > MAX_DEGREE:
            continue
        corner, mass, features = first_corner(work, vertex), 0.0, 0 if closed else 1
        defect = 2 * math.pi if closed else math.pi
        for i in range(count):
            right, left = preceding(corner), following(corner)
            fan.corners[i], fan.corners[i + 1] = right, left  # the spokes' halfedges
            fan.neighbors[i], fan.neighbors[i + 1] = work.corners[left], work.corners[right]
            mass, defect = mass + work.masses[np.uint32(corner) // 3] / 3, defect - work.angles[corner]
            features += work.features[right]
            corner = swing(work.twins, corner)
        best, q, free = np.inf, quadrics[vertex], closed and (features < 2 or refusals >= IGNORE_CREASES)
        for i in range(count if closed else count + 1):
            spoke = fan.corners[i]
            if free or (work.features[spoke] if closed else work.twins[spoke] < 0):
                x, y, z = row(work.points, fan.neighbors[i])
                error = x * (q[0] * x + q[1] * y + q[2] * z + q[3]) + y * (q[4] * y + q[5] * z + q[6])
                error = error_weight * max(error + z * (q[7] * z + q[8]) + q[9], 0.0)
                error += _LENGTH_WEIGHT * mass * work.lengths[spoke] ** 2
                if error < best * (1 - 1e-5):  # rounding must not settle ties
                    best, targets[vertex] = error, fan.neighbors[i]
        best += (_MASS_WEIGHT + error_weight * _DEFECT_WEIGHT * defect * defect) * mass * mass
        best *= _CORNER_FACTOR if features > 2 else 1.0
        costs[vertex] = best * (1 + 1.5 * refusals * refusals) * (1 + max(count - 8, 0) / 4)


@bare_kernel
def _measure_rings(
    work: WorkingMesh, fan: Fan, vertices: np.ndarray, areas: np.ndarray, curvatures: np.ndarray
) -> None:
    """The area of each vertex's ring, and its |k1| + |k2| from the angles between the ring's faces."""
    for n in range(len(vertices)):
        count, bend = gather(work, fan, vertices[n], first_corner(work, vertices[n])), 0.0
        for i in range(1 if work.on_boundary[vertices[n]] else 0, count):
            spoke = row(fan.spokes, i)
            before, after = (
                cross(row(fan.spokes, (i if i else count) - 1), spoke),
                cross(spoke, row(fan.spokes, i + 1)),
            )
            bend += norm(spoke) / 2 * math.atan2(norm(cross(before, after)), dot(before, after))
        areas[n] = fan_area(fan, wide(0), count) / 2
        curvatures[n] = bend / (areas[n] / 3)
