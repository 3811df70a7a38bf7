"""The bijection between a mesh and its decimated base, as one small planar chart for each removal.

A chart lays the fan of faces round a removed vertex flat, with that vertex at the origin, and covers the
same polygon with new triangles (Lee et al. 1998). On a boundary or a crease the fan is a half disk whose
straight side is the new edge. Each face that ever existed has a number: the input's come first.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import bare_kernel, inner

POINTS, FACES = 0, 1
"""Places in `Charts.used`."""
FIRST_POINT, OLD_FACES, RIM = 0, 1, 2
"""Columns of `Charts.new_faces`."""


class Charts(NamedTuple):
    points: np.ndarray
    """(S, 2) the rims of all fans, one after another; a closed rim repeats its first point."""
    old_corners: np.ndarray
    """(S,) 3 n + k, where face n starts at this point and has corner k at the origin; -1 at a rim's end."""
    new_faces: np.ndarray
    """(T, 5) for each new face: its chart's first point, its count of old faces, its three rim points."""
    new_vertices: np.ndarray
    """(T, 3) the mesh's vertices at those rim points."""
    used: np.ndarray
    """How many of the S points and of the T faces are in use."""


def charts_with_room(size: int, old: Charts | None = None) -> Charts:
    charts = Charts(
        np.empty((size, 2)),
        np.empty(size, np.int32),
        np.empty((size, 5), np.int32),
        np.empty((size, 3), np.int32),
        np.zeros(2, np.int64),
    )
    for roomy, full in zip(charts, old or (), strict=False):
        roomy[: len(full)] = full
    return charts


@inner
def wedge(points: np.ndarray, i: int, j: int) -> float:
    """Twice the signed area between the origin and two points."""
    return points[i, 0] * points[j, 1] - points[i, 1] * points[j, 0]


@inner
def triangle_area(points: np.ndarray, i: int, j: int, k: int) -> float:
    """Twice the signed area."""
    return wedge(points, i, j) + wedge(points, j, k) + wedge(points, k, i)


@bare_kernel
def map_back(charts: Charts, input_faces: int, faces: np.ndarray, weights: np.ndarray) -> None:
    """Carry surface points, given on faces of any age, back through the charts to the input's faces."""
    points, old_corners, new_faces = charts.points, charts.old_corners, charts.new_faces
    waiting = True
    while waiting:  # one chart for every point in turn, so that their reads from memory overlap
        waiting = False
        for n in range(len(faces)):
            new = faces[n] - input_faces
            if new < 0:
                continue
            first, x, y, waiting = new_faces[new, FIRST_POINT], 0.0, 0.0, True
            for k in range(3):
                x += weights[n, k] * points[first + new_faces[new, RIM + k], 0]
                y += weights[n, k] * points[first + new_faces[new, RIM + k], 1]
            best, found, past_this = -np.inf, first, y * points[first, 0] - x * points[first, 1]
            for i in range(first, first + new_faces[new, OLD_FACES]):
                past_next = y * points[i + 1, 0] - x * points[i + 1, 1]
                inside, past_this = min(past_this, -past_next), past_next
                found, best = i if inside > best else found, max(inside, best)
            s = max(x * points[found + 1, 1] - y * points[found + 1, 0], 0.0)
            t = max(y * points[found, 0] - x * points[found, 1], 0.0)
            scale = 1 / max(wedge(points, found, found + 1), s + t)
            faces[n], k = divmod(old_corners[found], 3)
            weights[n, k] = 1 - (s + t) * scale
            weights[n, (k + 1) % 3], weights[n, (k + 2) % 3] = s * scale, t * scale
