"""The bijection between a mesh and its decimated base, as one small planar chart for each removal.

A chart lays the fan of faces round a removed vertex flat, with that vertex at the origin, and covers the
same polygon with new triangles (Lee et al. 1998, section 3.2). On a boundary or a crease the fan is a half
disk whose straight side is the new edge. Each face that ever existed has a number: the input's come first.
"""

import math
from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.mesh.remeshing.vectors import cross, dot, norm, row

_MIN_ANGLE = 1e-4  # radians; gives zero-area faces some room
_MIN_THICKNESS = 1e-9  # of a new triangle: its area over its squared sides
_FLIP_PENALTY = 300.0
EQUILATERAL_COST = 2 * math.sqrt(3)


class Charts(NamedTuple):
    points: np.ndarray
    """(S, 2) the rims of all fans, one after another; a closed rim repeats its first point."""
    old_corners: np.ndarray
    """(S,) 3 n + k, where corner k of face number n is at the origin and the face starts at this point."""
    new_faces: np.ndarray
    """(T, 5) for each new face: its chart's first point, its count of old faces, its three rim points."""
    used: np.ndarray
    """How many of the S points and of the T faces are in use."""


@inner
def _wedge(points: np.ndarray, i: int, j: int) -> float:
    return points[i, 0] * points[j, 1] - points[i, 1] * points[j, 0]


@inner
def flatten(
    spokes: np.ndarray, count: int, right: float, left: float, conformal: bool, rim: np.ndarray
) -> bool:
    """Lay out `count` faces between 3D `spokes`, scaling their angles to a whole turn; False if one flips.

    If `right` is positive it is a half turn, from (right, 0) to (-left, 0).
    """
    total, longest = 0.0, 1e-30
    for i in range(count):
        a, b = row(spokes, i), row(spokes, i + 1)
        rim[i, 0], rim[i, 1] = total, norm(a)
        total += min(max(math.atan2(norm(cross(a, b)), dot(a, b)), _MIN_ANGLE), math.pi - _MIN_ANGLE)
        longest = max(longest, rim[i, 1])
    scale = (math.pi if right > 0 else 2 * math.pi) / total
    for i in range(count):
        angle, radius = scale * rim[i, 0], max(rim[i, 1], _MIN_ANGLE * longest)
        if conformal:
            radius = longest * (radius / longest) ** min(scale, 4.0)
        rim[i, 0], rim[i, 1] = radius * math.cos(angle), radius * math.sin(angle)
    rim[count, 0], rim[count, 1] = rim[0, 0], 0.0
    if right > 0:
        rim[0, 0], rim[count, 0] = right, -left
    valid = True
    for i in range(count):
        valid &= _wedge(rim, i, i + 1) > 1e-12 * longest * longest
    return valid


@inner
def flatten_convex(count: int, right: float, left: float, rim: np.ndarray) -> None:
    """As `flatten`, but on a circle, where every triangulation is valid."""
    radius, turn = ((right + left) / 2, math.pi) if right > 0 else (1.0, 2 * math.pi)
    for i in range(count + 1):
        rim[i, 0] = (right - left) / 2 + radius * math.cos(turn * i / count)
        rim[i, 1] = radius * math.sin(turn * (i % count) / count)


@inner
def match_areas(masses: np.ndarray, count: int, closed: bool, sweeps: int, rim: np.ndarray) -> None:
    """Move the rim until each face's area is in proportion to its mass.

    Conformal charts shrink a limb exponentially with its length; charts that keep area keep its share.
    """
    area, mass = 0.0, 0.0
    for i in range(count):
        area, mass = area + _wedge(rim, i, i + 1), mass + masses[i]
    for _ in range(sweeps):
        for i in range(count):
            j = 0 if closed and i + 1 == count else i + 1
            before, after = (i if i else count) - 1, j + 1 if j + 1 < count or not closed else 0
            ax, ay, bx, by = rim[i, 0], rim[i, 1], rim[j, 0], rim[j, 1]
            aa, bb, now = ax * ax + ay * ay, bx * bx + by * by, ax * by - ay * bx
            moves_a, moves_b = closed or i > 0, closed or j < count
            step = min(max(masses[i] * area / mass, 0.5 * now), 2 * now) - now
            step /= 2.0 if moves_a and moves_b else 1.0
            step_a, step_b = (step / bb if moves_a else 0.0), (step / aa if moves_b else 0.0)
            room_a = 0.3 * _wedge(rim, before, i) if moves_a else -np.inf
            room_b = 0.3 * _wedge(rim, j, after) if moves_b else -np.inf
            rim[i, 0], rim[i, 1] = ax + step_a * by, ay - step_a * bx
            rim[j, 0], rim[j, 1] = bx - step_b * ay, by + step_b * ax
            if moves_a and _wedge(rim, before, i) < room_a:
                rim[i, 0], rim[i, 1] = ax, ay
            if moves_b and _wedge(rim, j, after) < room_b:
                rim[j, 0], rim[j, 1] = bx, by
    if closed:
        rim[count, 0], rim[count, 1] = rim[0, 0], rim[0, 1]


@inner
def triangle_area(rim: np.ndarray, i: int, j: int, k: int) -> float:
    """Twice the signed area."""
    return _wedge(rim, i, j) + _wedge(rim, j, k) + _wedge(rim, k, i)


@inner
def _squared(rim: np.ndarray, i: int, j: int) -> float:
    x, y = rim[i, 0] - rim[j, 0], rim[i, 1] - rim[j, 1]
    return x * x + y * y


@inner
def triangulate(
    rim: np.ndarray,
    spokes: np.ndarray,
    size: int,
    volume_weight: float,
    costs: np.ndarray,
    apexes: np.ndarray,
    triangles: np.ndarray,
) -> float:
    """Fill `triangles[:size - 2, 2:]` with the cheapest triangulation of a polygon, and return its cost.

    `costs[i, j]` comes in as infinity for a diagonal that may not be used, else 0. A triangle costs its
    squared sides over its area, which alone gives the constrained Delaunay triangulation (Musin 1997).
    With a `volume_weight`, it also pays for the volume that it cuts off in 3D, and for facing backward.
    """
    normal = (0.0, 0.0, 0.0)
    for i in range(size):
        x, y, z = cross(row(spokes, i), row(spokes, i + 1 if i + 1 < size else 0))
        normal = (normal[0] + x, normal[1] + y, normal[2] + z)
    for span in range(2, size):
        for i in range(size - span):
            k, best = i + span, np.inf
            for j in range(i + 1, k if costs[i, k] == 0 else 0):
                area = triangle_area(rim, i, j, k)
                sides = _squared(rim, i, j) + _squared(rim, j, k) + _squared(rim, k, i)
                if area <= _MIN_THICKNESS * sides:
                    continue
                cost = costs[i, j] + costs[j, k] + sides / area
                if volume_weight > 0 and cost < best:
                    a, b, c = row(spokes, i), row(spokes, j), row(spokes, k)
                    facing = cross(
                        (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
                    )
                    cost += volume_weight * abs(dot(facing, a)) + _FLIP_PENALTY * (dot(facing, normal) < 0)
                if cost < best * (1 - 1e-5):  # ties must not be left to rounding
                    best, apexes[i, k] = cost, j
            costs[i, k] = best
    if costs[0, size - 1] < np.inf:
        triangles[0, 2], triangles[0, 4], end = 0, size - 1, 1
        for t in range(size - 2):
            i, k = triangles[t, 2], triangles[t, 4]
            j = triangles[t, 3] = apexes[i, k]
            if j - i > 1:
                triangles[end, 2], triangles[end, 4], end = i, j, end + 1
            if k - j > 1:
                triangles[end, 2], triangles[end, 4], end = j, k, end + 1
    return costs[0, size - 1]


@kernel
def map_back(charts: Charts, input_faces: int, faces: np.ndarray, weights: np.ndarray) -> None:
    """Carry surface points, given on faces of any age, back through the charts to the input's faces."""
    points, old_corners, new_faces = charts.points, charts.old_corners, charts.new_faces
    for n in range(len(faces)):
        while faces[n] >= input_faces:
            new = faces[n] - input_faces
            first, x, y = new_faces[new, 0], 0.0, 0.0
            for k in range(3):
                x += weights[n, k] * points[first + new_faces[new, 2 + k], 0]
                y += weights[n, k] * points[first + new_faces[new, 2 + k], 1]
            best, found, s, t = -np.inf, first, 0.0, 0.0
            for i in range(first, first + new_faces[new, 1]):
                toward_a = x * points[i + 1, 1] - y * points[i + 1, 0]
                toward_b = y * points[i, 0] - x * points[i, 1]
                if min(toward_a, toward_b) > best:
                    best, found, s, t = min(toward_a, toward_b), i, toward_a, toward_b
            s, t = max(s, 0.0), max(t, 0.0)
            area = max(_wedge(points, found, found + 1), s + t)
            faces[n], k = divmod(old_corners[found], 3)
            weights[n, k] = 1 - (s + t) / area
            weights[n, (k + 1) % 3], weights[n, (k + 2) % 3] = s / area, t / area
