"""Subdivision connectivity: making it, and finding it in a mesh's face order.

With F coarse faces and a 1-to-s^2 split, child c of face i is face i + c F of the next level.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from shapelift.core.mesh import Mesh, read_only


@cache
def child_corners(split: int) -> np.ndarray:
    """(s^2, 3, 3) integer weights, summing to s, of each child's corners on its parent's corners.

    Children 0, 1 and 2 start at the parent's corners 0, 1 and 2. The last child is the most central.
    """
    eye = np.eye(3, dtype=np.int64)
    at_corners = [(split - 1) * eye[k] + np.roll(eye, -k, axis=0) for k in range(3)]
    upright = [point + eye for point in _lattice(split - 1) if point.max() < split - 1]
    inverted = [point + 1 - eye for point in _lattice(split - 2)]
    others = sorted(upright + inverted, key=lambda child: -np.square(child.sum(axis=0)).sum())
    return read_only(at_corners + others)


def _lattice(steps: int) -> np.ndarray:
    """(N, 3) all natural i, j, k that sum to `steps`; each is in row (j + k) (j + k + 1) / 2 + k."""
    rest, k = np.tril_indices(steps + 1)
    return np.stack([steps - rest, rest - k, k], axis=1)


@cache
def _pattern(split: int, depth: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """One subdivided triangle: its lattice points, the level at which each appears, each level's faces."""
    points = _lattice(split**depth)
    births = np.full(len(points), depth, np.int8)
    corners, faces = np.eye(3, dtype=np.int64)[None], []
    for level in range(depth + 1):
        if level:
            corners = (child_corners(split)[:, None] @ corners).reshape(-1, 3, 3)
        _, j, k = np.moveaxis(corners * split ** (depth - level), -1, 0)
        faces.append((j + k) * (j + k + 1) // 2 + k)
        births[faces[-1]] = np.minimum(births[faces[-1]], level)
    return points, births, faces


@dataclass(frozen=True, eq=False)
class Subdivision:
    """The connectivity of every level. Each level's vertices are the first of the next."""

    faces: list[np.ndarray]
    """(F, 3) int32 for each level, coarse to fine."""
    vertex_counts: list[int]
    base_faces: np.ndarray
    """(V,) a base face that holds each vertex of the finest level."""
    weights: np.ndarray
    """(V, 3) the vertex's barycentric weights in that face."""
    center_weights: np.ndarray
    """(F / B, 3) with B base faces, finest face i has its centre at row i // B, in base face i % B."""

    def levels(self, vertices: np.ndarray) -> tuple[Mesh, ...]:
        pairs = zip(self.vertex_counts, self.faces, strict=True)
        return tuple(Mesh(vertices[:count], faces) for count, faces in pairs)


def plan_subdivision(base: Mesh, split: int, depth: int) -> Subdivision:
    points, births, pattern_faces = _pattern(split, depth)
    steps, face_count, vertex_count = split**depth, len(base.faces), len(base.vertices)
    zeros = np.count_nonzero(points == 0, axis=1)
    # Number the points of all faces: base vertices, then those on edges, then those inside faces.
    table = np.empty((len(points), face_count), np.int64)  # (lattice point, base face)
    table[zeros == 2] = base.faces.T[points[zeros == 2].argmax(axis=1)]
    edges = base.halfedge_edges.reshape(-1, 3).astype(np.int64)
    for k in range(3):
        on_edge = (zeros == 1) & (points[:, k] == 0)
        along = points[on_edge, (k + 1) % 3, None]
        rising = base.faces[:, (k + 1) % 3] < base.faces[:, (k + 2) % 3]
        table[on_edge] = vertex_count + edges[:, k] * (steps - 1) + np.where(rising, along, steps - along) - 1
    first_inner, inner = vertex_count + (edges.max() + 1) * (steps - 1), np.count_nonzero(zeros == 0)
    table[zeros == 0] = first_inner + np.arange(face_count) * inner + np.arange(inner)[:, None]
    holders = np.zeros(first_inner + face_count * inner, np.int64)
    holders[table.ravel()] = np.arange(table.size)
    birth = births[holders // face_count]
    order = np.argsort(birth, kind="stable")
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    ranked = rank[table]
    lattice_points, base_faces = np.divmod(holders[order], face_count)
    return Subdivision(
        [ranked[faces].transpose(0, 2, 1).reshape(-1, 3) for faces in pattern_faces],
        np.cumsum(np.bincount(birth, minlength=depth + 1)).tolist(),
        base_faces,
        (points / steps)[lattice_points],
        points[pattern_faces[-1]].mean(axis=1) / steps,
    )


def subdivide(mesh: Mesh, split: int = 2) -> Mesh:
    """Cut each face into `split`^2 without moving the surface. The old vertices keep their numbers."""
    plan, old = plan_subdivision(mesh, split, 1), len(mesh.vertices)
    corners = mesh.vertices[mesh.faces[plan.base_faces[old:]]]  # (new V, 3, 3)
    added = np.einsum("nk,nkx->nx", plan.weights[old:], corners)
    return Mesh(np.vstack([mesh.vertices, added]), plan.faces[1])


def find_levels(mesh: Mesh) -> list[Mesh]:
    """The 1-to-4 levels that the face order holds, coarse to fine; `[mesh]` if it holds none.

    Faces keep their order. Vertices are renumbered if need be, so that each level's come first in the next.
    """
    levels = [mesh.faces]
    while (coarser := _parents(levels[0], mesh.vertices)) is not None:
        levels.insert(0, coarser)
    if len(levels) == 1:
        return [mesh]
    birth = np.full(len(mesh.vertices), len(levels) - 1)
    for level in reversed(range(len(levels) - 1)):
        birth[levels[level]] = level
    order = np.argsort(birth, kind="stable")
    rank, counts = np.argsort(order), np.cumsum(np.bincount(birth))
    return [Mesh(mesh.vertices[order[:n]], rank[faces]) for n, faces in zip(counts, levels, strict=True)]


def _parents(faces: np.ndarray, vertices: np.ndarray) -> np.ndarray | None:
    if len(faces) % 4 or not len(faces):
        return None
    *at_corners, midpoints = faces.reshape(4, -1, 3)
    for k, child in enumerate(at_corners):
        if not np.array_equal(child[:, 1:], midpoints[:, [(k + 2) % 3, (k + 1) % 3]]):
            return None
    parents = np.stack([child[:, 0] for child in at_corners], axis=1)
    edges = Mesh(vertices, parents).halfedge_edges
    of_edge = np.empty(edges.max() + 1, np.int64)
    of_edge[edges] = midpoints.ravel()
    uses = np.bincount(np.concatenate([of_edge, np.unique(parents)]))
    return parents if np.array_equal(of_edge[edges], midpoints.ravel()) and uses.max() == 1 else None
