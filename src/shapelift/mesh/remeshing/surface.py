"""The input as the remesher sees it: repaired, centred and of unit size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.core.jit import bare_kernel
from shapelift.core.mesh import Mesh
from shapelift.mesh.connectivity import count_holes
from shapelift.mesh.remeshing.vectors import cross, minus, norm, row, store, times
from shapelift.mesh.remeshing.walking import AdjacencyMesh, adjacency_mesh
from shapelift.mesh.repairing import Repaired, repair

# Coordinates are rounded to this share of the diagonal, so that units and position cannot sway a choice.
_GRID = 2.0**-26


@dataclass(frozen=True, eq=False)
class Surface:
    repaired: Repaired
    bounds: np.ndarray
    """(2, 3) of the input, whose centre becomes the origin and whose diagonal 1."""
    shape: AdjacencyMesh
    normals: np.ndarray
    areas: np.ndarray
    holes: int
    """Boundary loops."""

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.shape.points, self.shape.faces)

    @property
    def pieces(self) -> int:
        return self.repaired.piece_count

    @property
    def handles(self) -> int:
        """The genus, summed over the pieces."""
        faces = len(self.areas)
        edges = (3 * faces + int(np.count_nonzero(self.repaired.twins < 0))) // 2
        return self.pieces - (len(self.shape.points) - edges + faces + self.holes) // 2

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        return (points - self.bounds.mean(axis=0)) / np.linalg.norm(self.bounds[1] - self.bounds[0])

    def from_unit(self, points: np.ndarray) -> np.ndarray:
        return points * np.linalg.norm(self.bounds[1] - self.bounds[0]) + self.bounds.mean(axis=0)


def prepare(mesh: Mesh) -> Surface:
    return normalize(repair(mesh), mesh.bounds)


def normalize(repaired: Repaired, bounds: np.ndarray) -> Surface:
    center, diagonal = bounds.mean(axis=0), float(np.linalg.norm(bounds[1] - bounds[0]))
    points = np.rint((repaired.mesh.vertices - center) / (diagonal * _GRID)) * _GRID
    shape = adjacency_mesh(points, repaired.mesh.faces, repaired.twins)
    normals, areas = measure_faces(shape.points, shape.faces)
    return Surface(repaired, bounds, shape, normals, areas, count_holes(shape.faces, repaired.twins))


def measure_faces(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals and areas, as `Mesh` gives them but in one pass."""
    normals, areas = np.empty((len(faces), 3)), np.empty(len(faces))
    _measure(points, faces, normals, areas)
    return normals, areas


@bare_kernel
def _measure(points: np.ndarray, faces: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> None:
    for face in range(len(faces)):
        a = row(points, faces[face, 0])
        normal = cross(minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a))
        areas[face] = norm(normal) / 2
        store(normals, face, times(0.5 / (areas[face] + 1e-100), normal))
