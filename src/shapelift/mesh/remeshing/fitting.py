"""Spreading the finest level's vertices over the surface, and fitting them to it."""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.mesh.connectivity import group_by, number_edges, pair_halfedges
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, norm, plus, row, store, times
from shapelift.mesh.remeshing.walking import Feet, Walkable, feet_on, nearest_starts, walk, walkable

Q = dict(
    n1=5,
    n2=2,
    mu=0.05,
    mu2=0.02,
    own=0.1,
    tol=0.1,
    pull=0.0,
    minq=0.05,
    attract=1.0,
    s1=0.0,
    relax=1.0,
    relax2=0.0,
)

Symmetric = tuple[Vector, Vector]
"""A symmetric 3 x 3 matrix: xx, yy, zz and yz, zx, xy."""


class Rings(NamedTuple):
    starts: np.ndarray
    """(V + 1,) where each vertex's rows begin."""
    rows: np.ndarray
    """(3 F, 3) a face at the vertex, and its other two vertices in winding order."""
    pinned: np.ndarray
    """(V,) whether the vertex is on a boundary."""


class Fit:
    """A mesh near the surface, with the points of each that are nearest the other."""

    def __init__(self, surface: Surface, points: np.ndarray, faces: np.ndarray, anchors: np.ndarray) -> None:
        """`anchors` (V,) are the surface's faces that hold the points."""
        self.surface = surface
        twins = pair_halfedges(*number_edges(faces))
        self.shape = walkable(points, faces, twins)
        starts, corners = group_by(faces, len(points))
        rows = np.stack(
            [corners // 3, np.roll(faces, -1, 1).ravel()[corners], np.roll(faces, 1, 1).ravel()[corners]], 1
        )
        pinned = np.zeros(len(points), np.bool_)
        rim = np.flatnonzero(twins < 0)
        pinned[faces[rim // 3, (rim + 1) % 3]] = True
        self.rings = Rings(starts, rows, pinned)
        self.vertex_feet, self.center_feet = feet_on(anchors), feet_on(anchors[faces[:, 0]])
        self._follow()
        vertex_faces = np.empty(len(surface.shape.points), np.int64)
        vertex_faces[surface.shape.faces.ravel()] = np.arange(surface.shape.faces.size) // 3
        self.input_feet = feet_on(nearest_starts(surface.shape, self.center_feet.faces)[vertex_faces])
        self.tolerance = Q["tol"] * np.sqrt(surface.areas.sum() / len(faces))

    def _follow(self) -> None:
        self.normals, self.areas, self.centers = measure_faces(self.shape.points, self.shape.faces)
        walk(self.surface.shape, self.centers, self.center_feet)
        walk(self.surface.shape, self.shape.points, self.vertex_feet)

    def step(self, exact: float, stiffness: float, relax: float, own: float) -> None:
        pulls = np.zeros_like(self.shape.points)
        walk(self.shape, self.surface.shape.points, self.input_feet)
        _worst_gaps(self.shape, self.surface.shape.points, self.input_feet, pulls)
        tuning = np.array([exact, stiffness, relax, own, self.tolerance, Q["pull"], Q["minq"], Q["attract"]])
        _settle(
            self.shape.points,
            self.rings,
            self.surface.normals,
            self.center_feet,
            self.vertex_feet,
            self.centers,
            pulls,
            tuning,
        )
        self._follow()

    def run(self) -> None:
        for _ in range(Q["n1"]):
            self.step(Q["s1"], Q["mu"], Q["relax"], Q["own"])
        for _ in range(Q["n2"]):
            self.step(1.0, Q["mu2"], Q["relax2"], 1.0)

    def folds(self) -> np.ndarray:
        """(F,) whether a face turns back on a neighbour, where the surface beneath them does not."""
        neighbors = self.shape.neighbors
        cosines = np.einsum("fx,fkx->fk", self.normals, self.normals.take(neighbors, axis=0))
        face, k = np.nonzero((cosines < -0.5) & (neighbors >= 0))
        beneath = self.surface.normals[self.center_feet.faces[[face, neighbors[face, k]]]]
        folded = np.zeros(len(neighbors), np.bool_)
        against = np.einsum("nx,nx->n", beneath[0], self.normals[face]) < 0
        folded[face[against]] = True
        return folded


@kernel
def _worst_gaps(shape: Walkable, targets: np.ndarray, feet: Feet, pulls: np.ndarray) -> None:
    """For each vertex, the longest step to a target from a foot that is nearest to that vertex."""
    for n in range(len(targets)):
        a, b, c = row(feet.weights, n)
        vertex = shape.faces[feet.faces[n], 0 if a >= max(b, c) else 1 if b >= c else 2]
        gap, worst = minus(row(targets, n), row(feet.points, n)), row(pulls, vertex)
        if dot(gap, gap) > dot(worst, worst):
            store(pulls, vertex, gap)


@inner
def _with_plane(matrix: Symmetric, weight: float, n: Vector) -> Symmetric:
    squares, products = (n[0] * n[0], n[1] * n[1], n[2] * n[2]), (n[1] * n[2], n[2] * n[0], n[0] * n[1])
    return plus(matrix[0], weight, squares), plus(matrix[1], weight, products)


@inner
def _solve(matrix: Symmetric, ridge: float, right: Vector) -> Vector:
    (xx, yy, zz), (yz, zx, xy) = matrix
    a, b, c = (xx + ridge, xy, zx), (xy, yy + ridge, yz), (zx, yz, zz + ridge)
    bc = cross(b, c)
    return times(1 / dot(a, bc), (dot(bc, right), dot(cross(c, a), right), dot(cross(a, b), right)))


@inner
def _worst_shape(
    points: np.ndarray, rings: Rings, normals: np.ndarray, beneath: np.ndarray, vertex: int, at: Vector
) -> float:
    """With the vertex `at` a place: the least area over squared sides, signed by the surface's normal."""
    worst = np.inf
    for i in range(rings.starts[vertex], rings.starts[vertex + 1]):
        a, b = minus(row(points, rings.rows[i, 1]), at), minus(row(points, rings.rows[i, 2]), at)
        area = dot(cross(a, b), row(normals, beneath[rings.rows[i, 0]]))
        worst = min(worst, area / (dot(a, a) + dot(b, b) - dot(a, b) + 1e-100))
    return worst


@kernel
def _settle(
    points: np.ndarray,
    rings: Rings,
    normals: np.ndarray,
    center_feet: Feet,
    vertex_feet: Feet,
    centers: np.ndarray,
    pulls: np.ndarray,
    tuning: np.ndarray,
) -> None:
    exact, stiffness, relax, own, tolerance = tuning[0], tuning[1], tuning[2], tuning[3], tuning[4]
    zero = (0.0, 0.0, 0.0)
    for vertex in range(len(points)):
        if rings.pinned[vertex]:
            continue
        here = row(points, vertex)
        matrix, right, middle, mean = (zero, zero), zero, zero, zero
        total, worst, reach = 1e-100, np.inf, 0.0
        count = rings.starts[vertex + 1] - rings.starts[vertex]
        for i in range(rings.starts[vertex], rings.starts[vertex + 1]):
            face = rings.rows[i, 0]
            a, b = minus(row(points, rings.rows[i, 1]), here), minus(row(points, rings.rows[i, 2]), here)
            normal, foot = row(normals, center_feet.faces[face]), row(center_feet.points, face)
            facing, both, gap = cross(a, b), plus(a, 1.0, b), minus(foot, row(centers, face))
            worst = min(worst, dot(facing, normal) / (dot(a, a) + dot(b, b) - dot(a, b) + 1e-100))
            weight = norm(facing) * (1 + tuning[7] * norm(gap) / tolerance)
            offset = (1 + 2 * exact) * dot(normal, minus(foot, here)) - exact * dot(normal, both)
            matrix, right = _with_plane(matrix, weight, normal), plus(right, weight * offset, normal)
            middle, mean, total = plus(middle, weight, both), plus(mean, 1 / count, a), total + weight
            reach = max(reach, dot(a, a))
        gap = minus(row(vertex_feet.points, vertex), here)
        normal = row(normals, vertex_feet.faces[vertex])
        if dot(gap, gap) > 1e-14:
            normal = times(1 / norm(gap), gap)
        weight = total * (own + tuning[5] * min(dot(gap, gap) / tolerance**2, 10.0))
        matrix, right = _with_plane(matrix, weight, normal), plus(right, weight * dot(normal, gap), normal)
        gap = row(pulls, vertex)
        weight = total * tuning[5] * min(1 / tolerance**2, 10 / (dot(gap, gap) + 1e-100))
        matrix, right = _with_plane(matrix, weight, gap), plus(right, weight * dot(gap, gap), gap)
        ridge = stiffness * total
        if worst < 0:
            move = _solve(matrix, 4 * total, plus(right, 4 * total, mean))
            if (
                _worst_shape(points, rings, normals, center_feet.faces, vertex, plus(here, 1.0, move)) > worst
                or relax > 0
            ):
                store(points, vertex, plus(here, 1.0, move))
                continue
        move = _solve(matrix, ridge, plus(right, ridge * relax / (2 * total), middle))
        if relax > 0:
            move = _solve(matrix, ridge, plus(right, ridge, move))
        share = min(1.0, np.sqrt(reach / (dot(move, move) + 1e-100)))
        for _ in range(3):
            there = plus(here, share, move)
            if _worst_shape(points, rings, normals, center_feet.faces, vertex, there) >= min(
                worst, tuning[6]
            ):
                store(points, vertex, there)
                break
            share *= 0.4
