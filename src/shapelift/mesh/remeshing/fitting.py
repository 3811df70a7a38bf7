"""Spreading the finest level's vertices over the surface, then fitting them to it.

Both move one vertex at a time to the least-squares meeting point of the planes beneath its faces, which
draws vertices onto creases and corners. No move may turn a face over, or further over.
"""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.progress import report
from shapelift.mesh.connectivity import wide
from shapelift.mesh.remeshing.foot_points import Contact, observe, place, shape, spokes
from shapelift.mesh.remeshing.vectors import ZERO, Vector, cross, dot, minus, norm, plus, row, times
from shapelift.mesh.remeshing.walking import descend

Planes = tuple[Vector, Vector, Vector]
"""Normal equations for a step: the matrix's xx, yy, zz, its yz, zx, xy, and the right-hand side."""

_FULL_SWEEPS, _MAX_SWEEPS, _MOVES_PER_VERTEX, _POLISHES = 2, 40, 4, 2
_DENSE = 50_000  # vertices, above which the map alone is nearly good enough
_MIN_SHAPE = 0.02
_SETTLED, _POLISHED = 0.02, 0.002  # gaps, in tolerances, that a move could only spoil
# Weights beside that of the planes.
_SPACING, _DAMPING, _PULL, _POLISH_PULL = 0.06, 0.02, 1.0, 0.5
# A face draws its corners by its area, plus _SPRING times its squared sides, and by _ATTRACTION for its gap.
_SPRING, _ATTRACTION = 0.7, 1.5


def fit(contact: Contact) -> None:
    count = len(contact.heat)
    dense = count > _DENSE
    np.maximum(contact.heat, 1 if dense else _FULL_SWEEPS, out=contact.heat)
    budget, moves = count * (2 if dense else _MOVES_PER_VERTEX), 0
    for _ in range(_MAX_SWEEPS):
        active = int(np.count_nonzero(contact.heat))
        if not active or moves + active > budget:
            break
        report("Fitting", moves, budget)
        moves += active + count // 64  # a sweep also costs a look at every vertex
        _spread(contact)
        observe(contact, True)
    for left in reversed(range(1 if dense else _POLISHES)):
        _polish(contact)
        observe(contact, left > 0)
    report("Fitting", budget, budget)


@inner
def _with_plane(planes: Planes, weight: float, normal: Vector, offset: float) -> Planes:
    """Add weight (normal . step - offset)^2."""
    x, y, z = normal
    return (
        plus(planes[0], weight, (x * x, y * y, z * z)),
        plus(planes[1], weight, (y * z, z * x, x * y)),
        plus(planes[2], weight * offset, normal),
    )


@inner
def _with_pull(planes: Planes, contact: Contact, vertex: int, weight: float, most: float) -> Planes:
    """Add the vertex's missed probe, weighted by its squared miss in tolerances, up to `most`."""
    probe = contact.pulls[vertex]
    if probe < 0:
        return planes
    gap = minus(row(contact.probes, probe), row(contact.probe_feet.points, probe))
    return _with_plane(
        planes, weight * min(1 / contact.tolerance**2, most / dot(gap, gap)), gap, dot(gap, gap)
    )


@inner
def _solve(planes: Planes, weight: float, goal: Vector) -> Vector:
    """The best step, with weight |step - goal|^2 added."""
    (xx, yy, zz), (yz, zx, xy), right = planes[0], planes[1], plus(planes[2], weight, goal)
    a, b, c = (xx + weight, xy, zx), (xy, yy + weight, yz), (zx, yz, zz + weight)
    bc = cross(b, c)
    return times(1 / dot(a, bc), (dot(bc, right), dot(cross(c, a), right), dot(cross(a, b), right)))


@inner
def _fits(contact: Contact, vertex: int, tolerances: float) -> bool:
    fits = contact.pulls[vertex] < 0
    for ring in range(contact.starts[vertex], contact.starts[vertex + 1]):
        face = contact.rings[ring, 0]
        fits &= (contact.gaps[face] < tolerances * contact.tolerance) & (contact.shapes[face] > 0)
    return fits


@inner
def _keeps_shape(contact: Contact, vertex: int, point: Vector, worst: float) -> bool:
    least, keeps = min(worst, _MIN_SHAPE), True
    for ring in range(contact.starts[vertex], contact.starts[vertex + 1]):
        a, b = spokes(contact, ring, point)
        keeps &= shape(a, b, row(contact.beneath, contact.rings[ring, 0])) >= least
    return keeps


@inner
def _slide(contact: Contact, vertex: int) -> Vector:
    """A boundary vertex's step: to a corner that is being cut off, or else to even the spacing."""
    points, probe = contact.mesh.points, contact.pulls[vertex]
    here = row(points, vertex)
    a, b = minus(row(points, contact.rim[vertex, 0]), here), minus(row(points, contact.rim[vertex, 1]), here)
    chord = norm(minus(b, a))
    height = norm(cross(a, b)) / (chord + 1e-100)
    if probe >= 0 and contact.misses[probe] > height / 2:
        return minus(row(contact.probes, probe), here)
    return times(0.25 if height < 0.1 * chord and dot(a, b) < 0 else 0.0, plus(a, 1.0, b))


@bare_kernel
def _spread(contact: Contact) -> None:
    """Move each active vertex along the surface, towards its larger and worse fitting faces."""
    points, heat, tolerance = contact.mesh.points, contact.heat, contact.tolerance
    for vertex in range(len(points)):
        if not heat[vertex]:
            continue
        heat[vertex] -= 1
        if _fits(contact, vertex, _SETTLED):
            continue
        here, planes, middle, own = row(points, vertex), (ZERO, ZERO, ZERO), ZERO, ZERO
        total, worst, reach = 1e-60, np.inf, 0.0
        for ring in range(contact.starts[vertex], contact.starts[vertex + 1]):
            face, neighbor = contact.rings[ring, 0], contact.rings[ring, 1]
            (a, b), normal = spokes(contact, ring, here), row(contact.beneath, face)
            area, sides = dot(cross(a, b), normal), dot(a, a) + dot(b, b) - dot(a, b) + 1e-100
            weight = (abs(area) + _SPRING * sides) * (
                1 + _ATTRACTION * min(contact.gaps[face] / tolerance, 4.0)
            )
            offset = dot(normal, minus(row(contact.center_feet.points, face), here))
            planes = _with_plane(planes, weight, normal, offset)
            middle, own = plus(middle, weight, plus(a, 1.0, b)), plus(own, 1.0, cross(a, b))
            total, worst, reach = total + weight, min(worst, area / sides), max(reach, sides)
            heat[neighbor] = max(heat[neighbor], heat[vertex] - 1)
        if contact.rim[vertex, 0] >= 0:
            step = _slide(contact, vertex)
        else:
            # Only the part across the vertex's own normal: the rest would draw tips in.
            middle = plus(middle, -dot(middle, own) / (dot(own, own) + 1e-200), own)
            planes = _with_pull(planes, contact, vertex, _PULL * total, 4.0)
            step = _solve(planes, _SPACING * total, times(0.5 / total, middle))
            step = _solve(planes, _SPACING * total, step)  # a second solve draws it back onto creases
        share = min(1.0, np.sqrt(reach / (dot(step, step) + 1e-100)))
        for _ in range(2):
            start, goal = wide(contact.anchors[vertex]), plus(here, share, step)
            anchor, _, _, there, _ = descend(contact.surface, goal, start, contact.trail, np.inf)
            if _keeps_shape(contact, vertex, there, worst):
                contact.anchors[vertex] = anchor
                place(contact, vertex, there)
                break
            share *= 0.35


@bare_kernel
def _polish(contact: Contact) -> None:
    """Let each inner vertex leave the surface, so that its faces straddle it.

    A distance that varies quadratically over a face averages 3/4 of its value at the centre and 1/12 of
    that at each corner. A centre moves a third as far as a corner, so the two weigh the same here.
    """
    points = contact.mesh.points
    for vertex in range(len(points)):
        if contact.rim[vertex, 0] >= 0 or _fits(contact, vertex, _POLISHED):
            continue
        here, planes, total, worst = row(points, vertex), (ZERO, ZERO, ZERO), 1e-60, np.inf
        anchor, _, _, foot, off = descend(
            contact.surface, here, wide(contact.anchors[vertex]), contact.trail, np.inf
        )
        contact.anchors[vertex], reach = anchor, off
        for ring in range(contact.starts[vertex], contact.starts[vertex + 1]):
            face = contact.rings[ring, 0]
            (a, b), normal = spokes(contact, ring, here), row(contact.beneath, face)
            weight, to_foot = norm(cross(a, b)), minus(row(contact.center_feet.points, face), here)
            planes = _with_plane(
                planes, weight, normal, 3 * dot(normal, to_foot) - dot(normal, plus(a, 1.0, b))
            )
            total, worst, reach = (
                total + weight,
                min(worst, shape(a, b, normal)),
                max(reach, contact.gaps[face]),
            )
        normal = times(1 / off, minus(foot, here)) if off > 1e-7 else row(contact.normals, anchor)
        planes = _with_plane(planes, total, normal, dot(normal, minus(foot, here)))
        if contact.pulls[vertex] >= 0:
            reach = max(reach, contact.misses[contact.pulls[vertex]] / 2)
        step = _solve(_with_pull(planes, contact, vertex, _POLISH_PULL * total, 2.0), _DAMPING * total, ZERO)
        share = min(1.0, 2 * reach / (norm(step) + 1e-100))
        for _ in range(2):
            if _keeps_shape(contact, vertex, plus(here, share, step), worst):
                place(contact, vertex, plus(here, share, step))
                break
            share *= 0.35
