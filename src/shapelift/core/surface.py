"""Locations on a mesh: the currency of remeshing maps, landmarks and rasterising."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh, read_only


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """N points, each a face and the weights of its three corners."""

    faces: np.ndarray
    """(N,) int32 face indices."""
    weights: np.ndarray
    """(N, 3) float64 barycentric weights that sum to 1."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "faces", read_only(self.faces, np.int32))
        object.__setattr__(self, "weights", read_only(self.weights, np.float64))

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, selection: np.ndarray | slice) -> "SurfacePoints":
        return SurfacePoints(self.faces[selection], self.weights[selection])

    def interpolate(self, faces: np.ndarray, vertex_values: np.ndarray) -> np.ndarray:
        """(N, ...) blends of (V, ...) values, given the mesh's (F, 3) faces."""
        return np.einsum(
            "nk,nk...->n...", self.weights, vertex_values.take(faces.take(self.faces, axis=0), axis=0)
        )

    def positions(self, mesh: Mesh) -> np.ndarray:
        return self.interpolate(mesh.faces, mesh.vertices)


def sample_surface(mesh: Mesh, count: int, rng: np.random.Generator) -> SurfacePoints:
    """Points spread uniformly by area."""
    total = np.cumsum(mesh.face_areas)
    faces = np.searchsorted(total, rng.random(count) * total[-1])
    return SurfacePoints(faces, rng.dirichlet(np.ones(3), count))
