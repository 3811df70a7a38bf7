"""Triangle quality."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import bare_kernel
from shapelift.core.mesh import Mesh
from shapelift.mesh.remeshing.vectors import cross, dot, minus, norm, row

NEEDLE_DEGREES, WELL_SHAPED_DEGREES = 5.0, 20.0


@dataclass(frozen=True)
class TriangleQuality:
    needles: float
    """The share of faces with an angle under 5 degrees."""
    well_shaped: float
    """The share with none under 20 degrees."""
    min_angle: float
    """In degrees."""
    median_angle: float
    """Of each face's smallest."""
    area_spread: float
    """The standard deviation of the faces' areas over their mean."""


def triangle_quality(mesh: Mesh) -> TriangleQuality:
    angles = smallest_angles(np.array(mesh.vertices), np.array(mesh.faces))
    return TriangleQuality(
        float(np.mean(angles < NEEDLE_DEGREES)),
        float(np.mean(angles >= WELL_SHAPED_DEGREES)),
        float(angles.min()),
        float(np.median(angles)),
        float(mesh.face_areas.std() / mesh.face_areas.mean()),
    )


def smallest_angles(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F,) in degrees."""
    sines = np.empty(len(faces))
    _smallest_sines(points, faces, sines)
    return np.degrees(np.arcsin(sines))


@bare_kernel
def _smallest_sines(points: np.ndarray, faces: np.ndarray, sines: np.ndarray) -> None:
    for face in range(len(faces)):
        a, b, c = row(points, faces[face, 0]), row(points, faces[face, 1]), row(points, faces[face, 2])
        u, v, w = minus(b, a), minus(c, a), minus(c, b)
        uu, vv, ww = dot(u, u), dot(v, v), dot(w, w)
        sines[face] = norm(cross(u, v)) / (np.sqrt(max(uu * vv, vv * ww, ww * uu)) + 1e-300)
