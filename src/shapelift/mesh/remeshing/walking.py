"""Closest points found by walking over a surface.

A walk cannot jump a gap, so the two sides of a thin sheet, or two fingers that touch, are never confused.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import kernel
from shapelift.core.nearest import closest_on_triangle
from shapelift.mesh.remeshing.vectors import cross, dot, minus, plus, row, store

_MAX_TIES = 256  # faces equally near, as round one vertex, that a walk keeps in hand


class Walkable(NamedTuple):
    points: np.ndarray
    """(V, 3)."""
    faces: np.ndarray
    """(F, 3) int32."""
    neighbors: np.ndarray
    """(F, 3) int32, as `Mesh.face_neighbors`."""


class Feet(NamedTuple):
    """Where N walks stand."""

    faces: np.ndarray
    """(N,) int32."""
    weights: np.ndarray
    """(N, 3) barycentric."""
    points: np.ndarray
    """(N, 3)."""


def walkable(points: np.ndarray, faces: np.ndarray, twins: np.ndarray) -> Walkable:
    return Walkable(np.array(points), np.array(faces, order="C"), twins.reshape(-1, 3) // 3)


def feet_on(faces: np.ndarray) -> Feet:
    """Walks about to start from `faces`."""
    return Feet(faces.astype(np.int32), np.empty((len(faces), 3)), np.empty((len(faces), 3)))


def walk(surface: Walkable, targets: np.ndarray, feet: Feet) -> Feet:
    """Move `feet` over the surface until no step brings them nearer their (N, 3) targets."""
    visits = np.zeros(len(surface.faces), np.int32)
    _walk(surface, targets, feet, visits, np.empty(_MAX_TIES + 3, np.int32))
    return feet


@kernel
def _walk(surface: Walkable, targets: np.ndarray, feet: Feet, visits: np.ndarray, stack: np.ndarray) -> None:
    points, faces, neighbors = surface
    for n in range(len(targets)):
        target, best, size = row(targets, n), np.inf, 1
        stack[0] = feet.faces[n]
        while size:
            size -= 1
            face = stack[size]
            if visits[face] == n + 1:
                continue
            visits[face] = n + 1
            a = row(points, faces[face, 0])
            u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
            p = minus(target, a)
            squared, s, t = closest_on_triangle(u[0], u[1], u[2], v[0], v[1], v[2], p[0], p[1], p[2])
            if squared > best * (1 + 1e-6):
                continue
            if squared < best * (1 - 1e-6):
                best, feet.faces[n] = squared, face
                store(feet.weights, n, (1 - s - t, s, t))
                store(feet.points, n, plus(plus(a, s, u), t, v))
            if min(s, t, 1 - s - t) > 1e-9 or size > _MAX_TIES:
                continue
            normal = cross(u, v)
            sliver = dot(normal, normal) <= 1e-10 * dot(u, u) * dot(v, v)
            for k in range(3):
                if neighbors[face, k] >= 0 and (sliver or (1 - s - t, s, t)[k] <= 1e-9):
                    stack[size] = neighbors[face, k]
                    size += 1


def nearest_starts(surface: Walkable, faces: np.ndarray) -> np.ndarray:
    """(F,) for each face of the surface, the place in `faces` of one that is fewest steps away."""
    starts = np.full(len(surface.faces), -1, np.int32)
    starts[faces] = np.arange(len(faces))
    queue = np.argsort(starts < 0, kind="stable")
    _spread(surface.neighbors, starts, queue, np.count_nonzero(starts >= 0))
    return starts


@kernel
def _spread(neighbors: np.ndarray, values: np.ndarray, queue: np.ndarray, end: int) -> None:
    head = 0
    while head < end:
        for k in range(3):
            other = neighbors[queue[head], k]
            if other >= 0 and values[other] < 0:
                values[other], queue[end] = values[queue[head]], other
                end += 1
        head += 1
