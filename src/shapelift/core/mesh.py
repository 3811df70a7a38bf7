"""The immutable triangle mesh.

Letters used throughout the package: V vertices, F faces, E edges, N points, B batch, C channels.
Halfedge 3 f + k lies in face f opposite corner k, and runs from corner k + 1 to corner k + 2.
"""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shapelift.core.errors import ShapeliftError


def read_only(values: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """A C-ordered array that nobody can change, copied only if somebody could."""
    array = np.asarray(values, dtype, order="C")
    if array.flags.writeable:
        array = array.copy() if array is values or array.base is not None else array
        array.flags.writeable = False
    return array


def unit(vectors: np.ndarray) -> np.ndarray:
    """`vectors` scaled to length 1 along the last axis; zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Triangles wound counter-clockwise seen from outside. It need not be manifold or closed."""

    vertices: np.ndarray
    """(V, 3) float64."""
    faces: np.ndarray
    """(F, 3) int32 vertex indices."""

    def __post_init__(self) -> None:
        vertices, faces = read_only(self.vertices, np.float64), np.asarray(self.faces)
        if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
            raise ShapeliftError(
                f"a mesh needs (V, 3) vertices and (F, 3) faces, not {vertices.shape} and {faces.shape}."
            )
        if not np.isfinite(vertices).all():
            first = np.flatnonzero(~np.isfinite(vertices).all(axis=1))[0]
            raise ShapeliftError(f"vertex {first} (from 0) is NaN or infinite. Delete or mend it.")
        if faces.size and (faces.min() < 0 or faces.max() >= len(vertices)):
            first = np.flatnonzero(((faces < 0) | (faces >= len(vertices))).any(axis=1))[0]
            raise ShapeliftError(
                f"face {first} (from 0) uses a vertex that is not among the {len(vertices):,} given. "
                "Export the mesh again."
            )
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "faces", read_only(faces, np.int32))

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices):,} vertices, {len(self.faces):,} faces)"

    def __reduce__(self) -> tuple:
        # Rebuilt through the constructor so that a worker's copy is read-only too, and carries no cache.
        return Mesh, (self.vertices, self.faces)

    def save(self, path: str | PathLike[str]) -> tuple[str, ...]:
        """Write the mesh in the format of the extension, and return notes on what that could not hold."""
        from shapelift.core.mesh_files import write_mesh

        return write_mesh(path, self)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 3) lowest and highest coordinates of the vertices that faces use."""
        used = self.vertices[np.bincount(self.faces.ravel(), minlength=len(self.vertices)) > 0]
        return read_only([used.min(axis=0), used.max(axis=0)])

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    @cached_property
    def area_vectors(self) -> np.ndarray:
        """(F, 3) normals as long as their faces' areas."""
        a, b, c = (self.vertices.take(self.faces[:, k], axis=0) for k in range(3))
        return read_only(np.cross(b - a, c - a) / 2)

    @cached_property
    def face_areas(self) -> np.ndarray:
        return read_only(np.sqrt(np.einsum("fx,fx->f", self.area_vectors, self.area_vectors)))

    @cached_property
    def face_normals(self) -> np.ndarray:
        return read_only(unit(self.area_vectors))

    @cached_property
    def face_centers(self) -> np.ndarray:
        return read_only(sum(self.vertices.take(self.faces[:, k], axis=0) for k in range(3)) / 3)

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        """(V, 3) unit normals, weighted by area."""
        return read_only(unit(self.sum_at_vertices(self.area_vectors)))

    def sum_at_vertices(self, face_values: np.ndarray) -> np.ndarray:
        """(V, C) sums of (F, C) values over the faces round each vertex."""
        corners, count = self.faces.ravel(), len(self.vertices)
        return np.stack([np.bincount(corners, column.repeat(3), count) for column in face_values.T], axis=1)

    @cached_property
    def halfedges(self) -> np.ndarray:
        """(3 F, 2) tail and tip vertex of each halfedge."""
        return read_only(self.faces[:, [1, 2, 2, 0, 0, 1]].reshape(-1, 2))

    @cached_property
    def halfedge_edges(self) -> np.ndarray:
        """(3 F,) the row of `edges` that each halfedge lies on."""
        from shapelift.core.adjacency import rank_edges  # a mesh that is only read or saved needs no Numba

        return read_only(rank_edges(self.faces))

    @cached_property
    def edges(self) -> np.ndarray:
        """(E, 2) vertex pairs, the lower index first."""
        edges = np.empty((self.halfedge_edges.max(initial=-1) + 1, 2), np.int32)
        edges[self.halfedge_edges] = np.sort(self.halfedges, axis=1)
        return read_only(edges)

    @cached_property
    def twins(self) -> np.ndarray:
        """(3 F,) the other halfedge on the same edge; -1 unless the edge has exactly two."""
        from shapelift.core.adjacency import find_twins

        return read_only(find_twins(self.faces))

    @cached_property
    def face_neighbors(self) -> np.ndarray:
        """(F, 3) the face across the edge opposite each corner; -1 where there is no twin."""
        return read_only(self.twins.reshape(-1, 3) // 3)

    @cached_property
    def boundary_halfedges(self) -> np.ndarray:
        """Indices of the halfedges that are alone on their edge."""
        return read_only(np.flatnonzero(np.bincount(self.halfedge_edges)[self.halfedge_edges] == 1))

    @property
    def euler_characteristic(self) -> int:
        return int(np.count_nonzero(np.bincount(self.faces.ravel()))) - len(self.edges) + len(self.faces)
