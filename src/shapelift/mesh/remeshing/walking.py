"""Closest-point search by local descent: a walk from face to face.

A walk cannot jump a gap, so the two sides of a thin sheet, or two fingers that touch, are never confused.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.nearest import closest_on_triangle
from shapelift.mesh.connectivity import wide
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, plus, row, store

_QUEUE = 256  # a power of two
_WIDE_FACES = 30
_ON_EDGE = 1e-4  # a weight; points beyond a right angle land on its edge, give or take rounding


class AdjacencyMesh(NamedTuple):
    points: np.ndarray
    """(V, 3)."""
    faces: np.ndarray
    """(F, 3) int32."""
    neighbors: np.ndarray
    """(F, 3) int32, as `Mesh.face_neighbors`."""


class FootPoints(NamedTuple):
    """The closest points that N walks have found."""

    faces: np.ndarray
    """(N,) int32."""
    weights: np.ndarray
    """(N, 3) barycentric."""
    points: np.ndarray
    """(N, 3)."""


class SearchScratch(NamedTuple):
    """The marks and the queue of a breadth-first search."""

    visits: np.ndarray
    """The last walk to reach each face, followed by the count of walks."""
    queue: np.ndarray


def empty_scratch(face_count: int) -> SearchScratch:
    return SearchScratch(np.zeros(face_count + 1, np.int32), np.empty(_QUEUE, np.int64))


def adjacency_mesh(points: np.ndarray, faces: np.ndarray, twins: np.ndarray) -> AdjacencyMesh:
    return AdjacencyMesh(np.array(points), np.array(faces, order="C"), twins.reshape(-1, 3) // 3)


def foot_points_on(faces: np.ndarray) -> FootPoints:
    """Walks about to start from `faces`."""
    return FootPoints(faces.astype(np.int32), np.empty((len(faces), 3)), np.empty((len(faces), 3)))


def walk(surface: AdjacencyMesh, targets: np.ndarray, feet: FootPoints) -> FootPoints:
    """Move `feet` over the surface until no step brings them nearer their (N, 3) targets."""
    _walk(surface, targets, feet, empty_scratch(len(surface.faces)))
    return feet


@bare_kernel
def _walk(surface: AdjacencyMesh, targets: np.ndarray, feet: FootPoints, scratch: SearchScratch) -> None:
    for n in range(len(targets)):
        follow(surface, row(targets, n), feet, n, scratch, np.inf)


@inner
def follow(
    surface: AdjacencyMesh, target: Vector, feet: FootPoints, n: int, scratch: SearchScratch, trusted: float
) -> float:
    """Move foot `n` towards `target`, and return the distance that is left."""
    face, s, t, foot, distance = descend(surface, target, wide(feet.faces[n]), scratch, trusted)
    feet.faces[n] = face
    store(feet.weights, n, (1 - s - t, s, t))
    store(feet.points, n, foot)
    return distance


@inner
def descend(
    surface: AdjacencyMesh, target: Vector, start: int, scratch: SearchScratch, trusted: float
) -> tuple[int, float, float, Vector, float]:
    """The face where a walk ends, its weights on corners 1 and 2, its point, and the distance left.

    A walk that ends further off than `trusted` may be in a dip, so it also searches the faces round about.
    """
    points, faces, neighbors = surface
    visits, queue = scratch
    a = row(points, faces[start, 0])
    u, v, p = minus(row(points, faces[start, 1]), a), minus(row(points, faces[start, 2]), a), minus(target, a)
    uu, uv, vv, up, vp = dot(u, u), dot(u, v), dot(v, v), dot(u, p), dot(v, p)
    area, s, t = uu * vv - uv * uv, vv * up - uv * vp, uu * vp - uv * up
    if area > 1e-10 * uu * vv and min(s, t, area - s - t) > _ON_EDGE * area:  # most walks need no step
        foot = plus(plus(a, s / area, u), t / area, v)
        gap = minus(foot, target)
        if dot(gap, gap) <= trusted * trusted:
            return start, s / area, t / area, foot, np.sqrt(dot(gap, gap))
    best, found, best_s, best_t, foot = np.inf, start, 0.0, 0.0, target
    for searching in range(2):
        visits[-1] += 1
        queue[0], visits[found], head, end = found, visits[-1], 0, 1
        while head < end:
            face = queue[head & (_QUEUE - 1)]
            head += 1
            a = row(points, faces[face, 0])
            u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
            p = minus(target, a)
            squared, s, t = closest_on_triangle(u[0], u[1], u[2], v[0], v[1], v[2], p[0], p[1], p[2])
            if squared < best * (1 - 1e-6):
                best, found, best_s, best_t, foot = squared, face, s, t, plus(plus(a, s, u), t, v)
            if searching:
                if squared > 4 * best or head > _WIDE_FACES or best < trusted * trusted / 4:
                    continue
            elif squared > best * (1 + 1e-6) or min(s, t, 1 - s - t) > _ON_EDGE or best < 1e-24:
                continue
            normal = cross(u, v)
            every_way = searching or dot(normal, normal) <= 1e-10 * dot(u, u) * dot(v, v)
            for k in range(3):
                other = neighbors[face, k]
                leads_on = (every_way or (1 - s - t, s, t)[k] <= _ON_EDGE) and other >= 0
                if leads_on and visits[other] != visits[-1] and end - head < _QUEUE:
                    queue[end & (_QUEUE - 1)], visits[other] = other, visits[-1]
                    end += 1
        if best <= trusted * trusted:
            break
    return found, best_s, best_t, foot, np.sqrt(best)


def nearest_starts(surface: AdjacencyMesh, faces: np.ndarray) -> np.ndarray:
    """(F,) for each face of the surface, the place in `faces` of one that is fewest steps away."""
    starts = np.full(len(surface.faces), -1, np.int32)
    starts[faces] = np.arange(len(faces))
    queue = np.argsort(starts < 0, kind="stable")
    _spread(surface.neighbors, starts, queue, int(np.count_nonzero(starts >= 0)))
    return starts


@bare_kernel
def _spread(neighbors: np.ndarray, values: np.ndarray, queue: np.ndarray, end: int) -> None:
    head = 0
    while head < end:
        for k in range(3):
            other = neighbors[queue[head], k]
            if other >= 0 and values[other] < 0:
                values[other], queue[end] = values[queue[head]], other
                end += 1
        head += 1
