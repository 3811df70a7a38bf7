"""The input as the remesher sees it: repaired, centred and of unit size."""

import math
from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.jit import kernel
from shapelift.core.mesh import Mesh
from shapelift.mesh.remeshing.vectors import cross, minus, norm, row, store, times
from shapelift.mesh.remeshing.walking import Walkable, walkable
from shapelift.mesh.repairing import Repaired, repair

# Coordinates are rounded to this share of the diagonal, so that units and position cannot sway a choice.
_GRID = 2.0**-26


@dataclass(frozen=True, eq=False)
class Surface:
    repaired: Repaired
    center: np.ndarray
    diagonal: float
    shape: Walkable
    normals: np.ndarray
    areas: np.ndarray

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        return (points - self.center) / self.diagonal

    def from_unit(self, points: np.ndarray) -> np.ndarray:
        return points * self.diagonal + self.center


def prepare(mesh: Mesh) -> Surface:
    repaired = repair(mesh)
    center, diagonal = mesh.bounds.mean(axis=0), mesh.diagonal
    points = np.rint((repaired.mesh.vertices - center) / (diagonal * _GRID)) * _GRID
    shape = walkable(points, repaired.mesh.faces, repaired.twins)
    normals, areas, _ = measure_faces(shape.points, shape.faces)
    if areas.sum() < math.sqrt(len(areas)) * 10 * _GRID**1.5:
        raise ShapeliftError("has no faces with any area. Export it as a surface, not as points or lines.")
    return Surface(repaired, center, diagonal, shape, normals, areas)


def measure_faces(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit normals, areas and centres: what `Mesh` gives, ten times sooner."""
    normals, areas, centers = np.empty((len(faces), 3)), np.empty(len(faces)), np.empty((len(faces), 3))
    _measure(points, faces, normals, areas, centers)
    return normals, areas, centers


@kernel
def _measure(
    points: np.ndarray, faces: np.ndarray, normals: np.ndarray, areas: np.ndarray, centers: np.ndarray
) -> None:
    for face in range(len(faces)):
        a, b, c = row(points, faces[face, 0]), row(points, faces[face, 1]), row(points, faces[face, 2])
        normal = cross(minus(b, a), minus(c, a))
        areas[face] = norm(normal) / 2
        store(normals, face, times(0.5 / (areas[face] + 1e-100), normal))
        store(centers, face, times(1 / 3, (a[0] + b[0] + c[0], a[1] + b[1] + c[1], a[2] + b[2] + c[2])))
