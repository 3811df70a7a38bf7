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
    for polygon in np.flatnonzero(np.bincount(polygons[folded & (sizes[polygons] > 3)])):
        outline = fans.vertices[corners[starts[polygon] : starts[polygon] + sizes[polygon]]]
        ears = _clip_ears(outline, normals[polygon])
        if len(ears) == counts[polygon]:  # an outline that crosses itself keeps its fan
            slots[firsts[polygon] : firsts[polygon] + counts[polygon]] = starts[polygon] + np.array(ears)
    return MeshFile(Mesh(vertices, corners[slots]), sizes), slots


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> list[list[int]]:
    """Ear clipping: the triangles that cover a concave polygon of (K, 3) corners."""
    from mapbox_earcut import triangulate_float64

    check_limit(len(outline), _MAX_CONCAVE_CORNERS, "corners in one polygon", "Export it as triangles.")
    axis = int(np.abs(normal).argmax())
    flat = outline[:, [(axis + 1) % 3, (axis + 2) % 3]] * (1, np.sign(normal[axis]))
    ends = np.array([len(flat)], np.uint32)
    triangles = triangulate_float64(np.ascontiguousarray(flat), ends).reshape(-1, 3).tolist()
    # Earcut skips corners that lie in line, which would open T-junctions. Flat triangles close those gaps.
    edges = {(each[k - 1], each[k]) for each in triangles for k in range(3)}
    edges |= {((k + 1) % len(flat), k) for k in range(len(flat))}
    gaps = sorted((tip, tail) for tail, tip in edges if (tip, tail) not in edges)
    while gaps:
        loop = list(gaps.pop())
        while loop[-1] != loop[0] and (step := next((gap for gap in gaps if gap[0] == loop[-1]), None)):
            gaps.remove(step)
            loop.append(step[1])
        triangles += [[loop[0], loop[k], loop[k + 1]] for k in range(1, len(loop) - 2)]
    return triangles


def strip_triangles(corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(F, 3) triangles for strips whose vertex indices stand one after another, and each one's strip."""
    counts = np.maximum(sizes - 2, 0)
    strips = np.arange(len(sizes)).repeat(counts)
    steps = np.arange(len(strips)) - (np.cumsum(counts) - counts)[strips]
    first = (np.cumsum(sizes) - sizes)[strips] + steps
    return corners[np.column_stack([first + steps % 2, first + 1 - steps % 2, first + 2])], strips
