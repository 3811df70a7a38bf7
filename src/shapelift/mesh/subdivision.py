"""Subdivision connectivity: making it, and finding it in a mesh.

With F coarse faces and a 1-to-s^2 split, child c of face i is face i + c F of the next level.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from shapelift.core.adjacency import find_twins, rank_edges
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
def subdivided_triangle(split: int, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """One triangle's (N, 3) lattice points as weights that sum to `split`^`depth`, and its finest faces."""
    corners = np.eye(3, dtype=np.int64)[None]
    for _ in range(depth):
        corners = (child_corners(split)[:, None] @ corners).reshape(-1, 3, 3)
    _, j, k = np.moveaxis(corners, -1, 0)
    return _lattice(split**depth), (j + k) * (j + k + 1) // 2 + k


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
    faces, counts = [base.faces], [len(base.vertices)]
    for _ in range(depth):
        finer, count = _split_faces(faces[-1], counts[-1], split)
        faces, counts = [*faces, finer], [*counts, count]
    (points, pattern), steps = subdivided_triangle(split, depth), split**depth
    corners = np.zeros(counts[-1], np.int64)
    corners[faces[-1].ravel()] = np.arange(faces[-1].size)
    rows, base_faces = np.divmod(corners // 3, len(base.faces))
    weights = (points / steps)[pattern[rows, corners % 3]]
    return Subdivision(faces, counts, base_faces, weights, points[pattern].mean(axis=1) / steps)


def _split_faces(faces: np.ndarray, vertex_count: int, split: int) -> tuple[np.ndarray, int]:
    """The next level's faces and count of vertices: the old ones, then those on edges, then those inside."""
    points, pattern = subdivided_triangle(split, 1)
    zeros, edges = np.count_nonzero(points == 0, axis=1), rank_edges(faces).reshape(-1, 3)
    table = np.empty((len(points), len(faces)), np.int32)  # (lattice point, face)
    table[zeros == 2] = faces.T[points[zeros == 2].argmax(axis=1)]
    for k in range(3):
        on_edge = (zeros == 1) & (points[:, k] == 0)
        along, rising = points[on_edge, (k + 1) % 3, None], faces[:, (k + 1) % 3] < faces[:, (k + 2) % 3]
        table[on_edge] = vertex_count + edges[:, k] * (split - 1) + np.where(rising, along, split - along) - 1
    first_inner, inner = vertex_count + (edges.max() + 1) * (split - 1), np.count_nonzero(zeros == 0)
    table[zeros == 0] = first_inner + np.arange(len(faces)) * inner + np.arange(inner)[:, None]
    return table[pattern].transpose(0, 2, 1).reshape(-1, 3), int(first_inner + len(faces) * inner)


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
    while (coarser := _parents(levels[0])) is not None:
        levels.insert(0, coarser)
    if len(levels) == 1:
        return [mesh]
    birth = np.full(len(mesh.vertices), len(levels) - 1)
    for level in reversed(range(len(levels) - 1)):
        birth[levels[level]] = level
    order = np.argsort(birth, kind="stable")
    rank, counts = np.argsort(order), np.cumsum(np.bincount(birth))
    return [Mesh(mesh.vertices[order[:n]], rank[faces]) for n, faces in zip(counts, levels, strict=True)]


def _parents(faces: np.ndarray) -> np.ndarray | None:
    if len(faces) % 4 or not len(faces):
        return None
    *at_corners, midpoints = faces.reshape(4, -1, 3)
    for k, child in enumerate(at_corners):
        if not np.array_equal(child[:, 1:], midpoints[:, [(k + 2) % 3, (k + 1) % 3]]):
            return None
    parents = np.stack([child[:, 0] for child in at_corners], axis=1)
    edges = rank_edges(parents)
    of_edge = np.empty(edges.max() + 1, np.int64)
    of_edge[edges] = midpoints.ravel()
    uses = np.bincount(np.concatenate([of_edge, np.flatnonzero(np.bincount(parents.ravel()))]))
    return parents if np.array_equal(of_edge[edges], midpoints.ravel()) and uses.max() == 1 else None


def subdivision_order(faces: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """Inverse subdivision of an oriented manifold in any order (after Taubin 2002).

    Returns (F, 3) places in `faces.ravel()` that put the faces and their corners in the order of the levels.
    """
    as_given = np.arange(faces.size).reshape(-1, 3)
    if len(faces) % 4 or (old := _old_vertices(faces, twins)) is None:
        return as_given
    centers = as_given[~old[faces].any(axis=1)]
    if 4 * len(centers) != len(faces) or (twins[centers] < 0).any():
        return as_given

    def children(centers: np.ndarray) -> np.ndarray:
        tips = twins[centers].T.reshape(-1, 1)
        return np.vstack([tips - tips % 3 + (tips + np.arange(3)) % 3, centers])

    order = children(centers)
    if (
        not np.bincount(order[:, 0] // 3, minlength=len(faces)).all()
        or (parents := _parents(faces.take(order))) is None
    ):
        return as_given
    return children(centers.take(subdivision_order(parents, find_twins(parents))))


def _old_vertices(faces: np.ndarray, twins: np.ndarray) -> np.ndarray | None:
    """(V,) the vertices that a coarser level would have: the irregular ones, and every second from there."""
    regular = np.full(faces.max() + 1, 6)
    regular[faces.take([1, 2, 0], axis=1).ravel()[twins < 0]] = 3
    old = np.bincount(faces.ravel()) != regular
    if old[faces].sum(axis=1).max() > 1:
        return None
    seen = old[faces].any(axis=1)
    front = np.flatnonzero(seen)
    while len(front) or not seen.all():
        if not len(front):  # on a wholly regular piece, any vertex will do
            front = seen.argmin(keepdims=True)
            old[faces[front, 0]] = seen[front] = True
        across = twins.reshape(-1, 3)[front]
        fresh = (across >= 0) & ~seen[across // 3]
        old[faces.take(across[fresh & ~old[faces[front]].any(axis=1, keepdims=True)])] = True
        front = np.unique(across[fresh] // 3)
        seen[front] = True
    return old
