"""The gathers and scatters behind `features.Triangles`, which every training sample repeats.

Each fills arrays of its caller's, in the layout of `Triangles`: faces along the last axis.
"""

import numpy as np

from shapelift.core.jit import bare_kernel

TINY = 1e-30


@bare_kernel
def measure_faces(
    vertices: np.ndarray,
    faces: np.ndarray,
    edges: np.ndarray,
    centers: np.ndarray,
    normals: np.ndarray,
    areas: np.ndarray,
) -> None:
    """Edge k lies opposite corner k."""
    for f in range(len(faces)):
        for x in range(3):
            a, b, c = vertices[faces[f, 0], x], vertices[faces[f, 1], x], vertices[faces[f, 2], x]
            edges[x, 0, f], edges[x, 1, f], edges[x, 2, f] = c - b, a - c, b - a
            centers[x, f] = (a + b + c) / 3
        u = edges[1, 0, f] * edges[2, 1, f] - edges[2, 0, f] * edges[1, 1, f]
        v = edges[2, 0, f] * edges[0, 1, f] - edges[0, 0, f] * edges[2, 1, f]
        w = edges[0, 0, f] * edges[1, 1, f] - edges[1, 0, f] * edges[0, 1, f]
        doubled = np.sqrt(u * u + v * v + w * w + TINY)
        normals[0, f], normals[1, f], normals[2, f], areas[f] = (
            u / doubled,
            v / doubled,
            w / doubled,
            doubled / 2,
        )


@bare_kernel
def measure_bends(
    normals: np.ndarray, edges: np.ndarray, neighbors: np.ndarray, sines: np.ndarray, cosines: np.ndarray
) -> None:
    """Of the dihedral angles. The sines are times the lengths of the edges."""
    for f in range(len(neighbors)):
        a, b, c = normals[0, f], normals[1, f], normals[2, f]
        for k in range(3):
            x, y, z = normals[0, neighbors[f, k]], normals[1, neighbors[f, k]], normals[2, neighbors[f, k]]
            u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
            sines[k, f] = u * edges[0, k, f] + v * edges[1, k, f] + w * edges[2, k, f]
            cosines[k, f] = a * x + b * y + c * z


@bare_kernel
def add_at_vertices(faces: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """From (3, F) values on corners, or (1, F) on faces."""
    for f in range(len(faces)):
        for k in range(3):
            sums[faces[f, k]] += values[min(k, len(values) - 1), f]
