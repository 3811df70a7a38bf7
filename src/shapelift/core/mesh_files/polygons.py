"""Cutting a file's polygons into triangles."""

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import MAX_FACES, check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile

_MAX_CONCAVE_CORNERS = 20_000


def check_face_count(count: int) -> None:
    if count == 0:
        raise ShapeliftError("has no faces. If it is a point cloud, reconstruct a surface from it first.")
    check_limit(count, MAX_FACES, "faces", "Decimate the mesh first.")


def triangulate(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> tuple[MeshFile, np.ndarray]:
    """Triangles for polygons whose vertex indices stand one after another in `corners`.

    Also returns the (F, 3) positions in `corners` of the triangles' corners.
    """
    counts = np.maximum(sizes - 2, 0)
    check_face_count(int(counts.sum()))
    starts, firsts = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    polygons = np.arange(len(sizes)).repeat(counts)
    second = np.arange(len(polygons)) + (starts - firsts)[polygons] + 1
    slots = np.column_stack([starts[polygons], second, second + 1])
    fans = Mesh(vertices, corners[slots])
    if (sizes == 3).all():
        return MeshFile(fans), slots

    # A fan is right unless one of its triangles faces against the polygon.
    normals = np.column_stack([np.bincount(polygons, axis, len(sizes)) for axis in fans.area_vectors.T])
    folded = np.einsum("fi,fi->f", fans.area_vectors, normals[polygons]) <= 0
    for polygon in np.unique(polygons[folded & (sizes[polygons] > 3)]):
        outline = fans.vertices[corners[starts[polygon] : starts[polygon] + sizes[polygon]]]
        ears = _clip_ears(outline, normals[polygon])
        slots[firsts[polygon] : firsts[polygon] + counts[polygon]] = starts[polygon] + ears
    return MeshFile(Mesh(vertices, corners[slots]), sizes), slots


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """(K - 2, 3) triangles that cover a concave polygon of (K, 3) corners."""
    check_limit(len(outline), _MAX_CONCAVE_CORNERS, "corners in one polygon", "Export it as triangles.")
    axis = int(np.abs(normal).argmax())
    flat = outline[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * outline[:, (axis + 2) % 3]

    def left_of(start: complex, end: complex, points: np.ndarray) -> np.ndarray:
        return (np.conj(end - start) * (points - start)).imag

    ring, triangles, misses = list(range(len(outline))), [], 0
    while len(ring) > 3:
        a, b, c = flat[ring[:3]]
        others = flat[(flat != a) & (flat != b) & (flat != c)]
        inside = (left_of(a, b, others) >= 0) & (left_of(b, c, others) >= 0) & (left_of(c, a, others) >= 0)
        # An outline that crosses itself has no ear; after a full round, any corner will do.
        if misses >= len(ring) or (left_of(a, b, c) > 0 and not inside.any()):
            triangles.append(ring[:3])
            ring.pop(1)
            misses = min(misses, len(ring)) if misses >= len(ring) else 0
        else:
            misses += 1
        ring.append(ring.pop(0))
    return np.array([*triangles, ring])
