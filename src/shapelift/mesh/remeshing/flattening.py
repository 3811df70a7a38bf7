"""Local parameterisation of a one-ring, and its retriangulation in the plane.

`rim` holds the fan's outer vertices in the plane, counter-clockwise round the removed vertex at the origin.
"""

import math

import numpy as np

from shapelift.core.jit import inner
from shapelift.mesh.remeshing.charts import triangle_area, wedge
from shapelift.mesh.remeshing.vectors import cross, dot, row

_SHORTEST_SPOKE = 1e-4  # of the longest; gives zero-area faces some room
_MIN_THICKNESS = 1e-9  # of a new triangle: its area over its squared sides
_AREA_SWEEPS = 4
_AREA_TOLERANCE = 0.1


@inner
def flatten(
    radii: np.ndarray, angles: np.ndarray, count: int, closed: bool, conformal: bool, rim: np.ndarray
) -> bool:
    """Scale the angles of `count` faces to a whole turn, or to half of one; False if a face turns over.

    The conformal map z^a also raises the radii to that scale.
    """
    total, longest = 0.0, radii[count]
    for i in range(count):
        total, longest = total + angles[i], max(longest, radii[i])
    scale, angle = (2 * math.pi if closed else math.pi) / total, 0.0
    for i in range(count):
        radius = max(radii[i] / longest, _SHORTEST_SPOKE)
        radius = longest * (radius ** min(scale, 4.0) if conformal else radius)
        rim[i, 0], rim[i, 1] = radius * math.cos(angle), radius * math.sin(angle)
        angle += scale * angles[i]
    rim[count, 0], rim[count, 1] = rim[0, 0], 0.0
    if not closed:  # both sides of a crease must divide the new edge alike
        rim[0, 0], rim[count, 0] = radii[0], -radii[count]
    valid = True
    for i in range(count):
        valid &= wedge(rim, i, i + 1) > 1e-12 * longest * longest
    return valid


@inner
def flatten_convex(radii: np.ndarray, count: int, closed: bool, rim: np.ndarray) -> None:
    """Put the rim on a circle, where every triangulation is valid."""
    center, radius = (radii[0] - radii[count]) / 2, (radii[0] + radii[count]) / 2
    step = (2 * math.pi if closed else math.pi) / count
    for i in range(count + 1):
        rim[i, 0], rim[i, 1] = center + radius * math.cos(step * i), radius * math.sin(step * (i % count))


@inner
def match_areas(masses: np.ndarray, count: int, closed: bool, rim: np.ndarray) -> None:
    """Move the rim until each face's area is in proportion to its mass, turning no face over.

    Conformal charts shrink a limb exponentially with its length; charts that keep area keep its share.
    """
    area, mass = 0.0, 0.0
    for i in range(count):
        area, mass = area + wedge(rim, i, i + 1), mass + masses[i]
    for _ in range(_AREA_SWEEPS):
        wrong = 0.0
        for i in range(count):
            wrong += abs(wedge(rim, i, i + 1) * mass - masses[i] * area)
        if wrong < _AREA_TOLERANCE * area * mass:
            return
        for i in range(count):
            j = 0 if closed and i + 1 == count else i + 1
            before, after = (i if i else count) - 1, j + 1 if j + 1 < count or not closed else 0
            ax, ay, bx, by = rim[i, 0], rim[i, 1], rim[j, 0], rim[j, 1]
            now, moves_a, moves_b = ax * by - ay * bx, closed or i > 0, closed or j < count
            step = min(max(masses[i] * area / mass, 0.5 * now), 2 * now) - now
            step *= 0.5 if moves_a and moves_b else 1.0
            if moves_a:
                room, along = 0.3 * wedge(rim, before, i), step / (bx * bx + by * by)
                rim[i, 0], rim[i, 1] = ax + along * by, ay - along * bx
                if wedge(rim, before, i) < room:
                    rim[i, 0], rim[i, 1] = ax, ay
            if moves_b:
                room, along = 0.3 * wedge(rim, j, after), step / (ax * ax + ay * ay)
                rim[j, 0], rim[j, 1] = bx - along * ay, by + along * ax
                if wedge(rim, j, after) < room or wedge(rim, i, j) < 0.3 * now:
                    rim[j, 0], rim[j, 1] = bx, by
        if closed:
            rim[count, 0], rim[count, 1] = rim[0, 0], rim[0, 1]


@inner
def surface_length(
    rim: np.ndarray, radii: np.ndarray, cosines: np.ndarray, count: int, i: int, j: int
) -> float:
    """The length, in the old faces, of the straight line between rim points i and j."""
    length, covered = 0.0, 1e-100
    for k in range(count):
        a, b = wedge(rim, i, k + 1), wedge(rim, k, i)  # point i's weights on face k's spokes, times its area
        da, db = wedge(rim, j, k + 1) - a, wedge(rim, k, j) - b
        if max(a, a + da) < 0 or max(b, b + db) < 0:
            continue
        enter = max(-a / da if a < 0 else 0.0, -b / db if b < 0 else 0.0)
        leave = min(-a / da if a + da < 0 else 1.0, -b / db if b + db < 0 else 1.0)
        if leave > enter:
            da, db = da * radii[k], db * radii[k + 1]
            speed = math.sqrt(da * da + db * db + 2 * da * db * cosines[k]) / wedge(rim, k, k + 1)
            length, covered = length + (leave - enter) * speed, covered + leave - enter
    return length / covered


@inner
def _squared(rim: np.ndarray, i: int, j: int) -> float:
    x, y = rim[i, 0] - rim[j, 0], rim[i, 1] - rim[j, 1]
    return x * x + y * y


@inner
def aspect(rim: np.ndarray, i: int, j: int, k: int) -> float:
    """A triangle's squared sides over twice its area: 3.46 if equilateral, 23 with an angle of 5 degrees."""
    return (_squared(rim, i, j) + _squared(rim, j, k) + _squared(rim, k, i)) / triangle_area(rim, i, j, k)


@inner
def fan_aspect(rim: np.ndarray, i: int) -> float:
    """`aspect` of the old face from rim point i."""
    spokes = rim[i, 0] ** 2 + rim[i, 1] ** 2 + rim[i + 1, 0] ** 2 + rim[i + 1, 1] ** 2
    return (spokes + _squared(rim, i, i + 1)) / wedge(rim, i, i + 1)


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
    """Fill `triangles[:size - 2]` with the cheapest triangulation of the rim, and return its cost.

    `costs[i, j]` comes in as infinity for a diagonal that may not be used, else 0. A triangle costs its
    squared sides over its area, which alone gives the constrained Delaunay triangulation. With a
    `volume_weight` it also pays for the volume between it and the removed vertex, in space.
    """
    for span in range(2, size):
        for i in range(size - span):
            k, best = i + span, np.inf
            if costs[i, k] > 0:
                continue
            normal, base = cross(row(spokes, i), row(spokes, k)), _squared(rim, k, i)
            for j in range(i + 1, k):
                area, sides = triangle_area(rim, i, j, k), base + _squared(rim, i, j) + _squared(rim, j, k)
                cost = (
                    costs[i, j]
                    + costs[j, k]
                    + sides / area
                    + volume_weight * abs(dot(normal, row(spokes, j)))
                )
                if area > _MIN_THICKNESS * sides and cost < best * (
                    1 - 1e-5
                ):  # rounding must not settle ties
                    best, apexes[i, k] = cost, j
            costs[i, k] = best
    if costs[0, size - 1] < np.inf:
        triangles[0, 0], triangles[0, 2], end = 0, size - 1, 1
        for t in range(size - 2):
            i, k = triangles[t, 0], triangles[t, 2]
            j = triangles[t, 1] = apexes[i, k]
            if j - i > 1:
                triangles[end, 0], triangles[end, 2], end = i, j, end + 1
            if k - j > 1:
                triangles[end, 0], triangles[end, 2], end = j, k, end + 1
    return costs[0, size - 1]
