"""Shrink-wrapping: a closed manifold round any triangles.

It is the outer offset surface of their unsigned distance field, drawn back in towards them. The Chebyshev
norm makes that a conservative voxelisation, which closes narrower slots than the Euclidean norm would.
"""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex, closest_on_triangle
from shapelift.core.progress import report
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, norm, row

# A cell's side, in diagonals. Gaps narrower than one to two cells are closed.
_FINEST, _COARSEST = 0.003, 0.0057
_CELLS_ON_SURFACE = 55_000  # which sets the side between those two, and with it the time
_OFFSET = 0.53  # cells, in the Chebyshev norm; over a half, so that the thinnest wire is a chain of nodes
_REACH = 1.4  # cells, within which distances are taken
_LEFT = 0.2  # of the offset, which keeps the two sides of a sheet apart
_BORDER = 3  # cells round the input


def wrap_surface(mesh: Mesh) -> Mesh:
    """A closed surface, wound outward, that follows whatever of `mesh` can be reached from outside."""
    from skimage.measure import marching_cubes

    cell = np.sqrt(mesh.face_areas.sum() / _CELLS_ON_SURFACE)
    cell = np.clip(cell, _FINEST * mesh.diagonal, _COARSEST * mesh.diagonal)
    origin = mesh.bounds[0] - _BORDER * cell
    grid_mesh = Mesh((mesh.vertices - origin) / cell, mesh.faces)
    distances = np.full(np.ceil(grid_mesh.bounds[1]).astype(int) + _BORDER + 1, _REACH, np.float32)
    report("Wrapping", 0, 3)
    _stamp_distances(np.array(grid_mesh.vertices), np.array(mesh.faces), distances)
    field = distances - np.float32(_OFFSET)
    outside = np.zeros(field.size, np.bool_)
    _flood_fill(
        field.ravel(), np.array(field.strides) // field.itemsize, outside, np.empty(field.size, np.int32)
    )
    report("Wrapping", 1, 3)
    # Away from zero, so that no two vertices fall on one node.
    field = np.maximum(np.abs(field), 0.03) * np.where(outside, np.float32(1), np.float32(-1)).reshape(
        field.shape
    )
    points, faces, _, _ = marching_cubes(field, 0.0)
    report("Wrapping", 2, 3)
    feet = SurfaceIndex(grid_mesh).closest(points)[0].positions(grid_mesh)
    report("Wrapping", 3, 3)
    return Mesh(origin + cell * (feet + _LEFT * (points - feet)), faces)


@inner
def _turned(a: Vector, axis: int) -> Vector:
    """The coordinates in cyclic order, with `axis` last."""
    return a[(axis + 1) % 3], a[(axis + 2) % 3], a[axis]


@inner
def _clip_to_slab(a: Vector, b: Vector, x: float, low: float, high: float) -> tuple[float, float]:
    """Widen `low` and `high` by the y of the part of edge ab within reach of `x`."""
    if max(a[0], b[0]) < x - _REACH or min(a[0], b[0]) > x + _REACH:
        return low, high
    for side in (x - _REACH, x + _REACH):
        share = min(max((side - a[0]) / (b[0] - a[0]), 0.0), 1.0) if a[0] != b[0] else 1.0 * (side > x)
        y = a[1] + share * (b[1] - a[1])
        low, high = min(low, y), max(high, y)
    return low, high


@inner
def _chebyshev_bound(u: Vector, v: Vector, p: Vector) -> float:
    """A lower bound on the Chebyshev distance from p to the triangle (0, u, v), exact over its inside."""
    squared, s, t = closest_on_triangle(u[0], u[1], u[2], v[0], v[1], v[2], p[0], p[1], p[2])
    taxicab = 1e-12
    for k in range(3):
        taxicab += abs(s * u[k] + t * v[k] - p[k])
    return squared / taxicab


@bare_kernel
def _stamp_distances(points: np.ndarray, faces: np.ndarray, distances: np.ndarray) -> None:
    """Lower each node's distance by the faces within reach, scanning each along its own plane."""
    for face in range(len(faces)):
        a, b, c = row(points, faces[face, 0]), row(points, faces[face, 1]), row(points, faces[face, 2])
        n = cross(minus(b, a), minus(c, a))
        if norm(n) < 1e-12:
            continue
        axis = 0 if abs(n[0]) >= max(abs(n[1]), abs(n[2])) else 1 if abs(n[1]) >= abs(n[2]) else 2
        a, b, c, n = _turned(a, axis), _turned(b, axis), _turned(c, axis), _turned(n, axis)
        u, v, thickness = minus(b, a), minus(c, a), _REACH * norm(n) / abs(n[2])
        bottom, top = min(a[2], b[2], c[2]) - _REACH, max(a[2], b[2], c[2]) + _REACH
        for x in range(int(min(a[0], b[0], c[0]) - _REACH) + 1, int(max(a[0], b[0], c[0]) + _REACH) + 1):
            low, high = _clip_to_slab(a, b, float(x), 1e6, 0.0)
            low, high = _clip_to_slab(b, c, float(x), low, high)
            low, high = _clip_to_slab(c, a, float(x), low, high)
            for y in range(int(low - _REACH) + 1, int(high + _REACH) + 1):
                level = (dot(n, a) - n[0] * x - n[1] * y) / n[2]
                for z in range(int(max(level - thickness, bottom)) + 1, int(min(level + thickness, top)) + 1):
                    distance = _chebyshev_bound(u, v, (x - a[0], y - a[1], z - a[2]))
                    node = (z, x, y) if axis == 0 else (y, z, x) if axis == 1 else (x, y, z)
                    distances[node] = min(distances[node], distance)


@bare_kernel
def _flood_fill(field: np.ndarray, strides: np.ndarray, outside: np.ndarray, queue: np.ndarray) -> None:
    """Mark the positive nodes joined to the first. A step off one side lands on the other, also outside."""
    outside[0], queue[0], head, end = True, 0, 0, 1
    while head < end:
        for step in range(6):
            node = queue[head] + strides[step // 2] * (1 if step % 2 else -1)
            if 0 <= node < len(field) and not outside[node] and field[node] > 0:
                outside[node], queue[end] = True, node
                end += 1
        head += 1
