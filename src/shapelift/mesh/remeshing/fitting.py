"""Tangential relaxation of a level's vertices over the surface, then a least-squares fit to it.

Both move one vertex at a time to the least-squares meeting point of the planes beneath its faces, which
draws vertices onto creases and corners. No move may turn a face over, or further over.
"""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.progress import report
from shapelift.mesh.connectivity import wide
from shapelift.mesh.remeshing.foot_points import FitState, place, spokes, update_foot_points
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.vectors import ZERO, Vector, cross, dot, minus, norm, plus, row, times
from shapelift.mesh.remeshing.walking import descend

Planes = tuple[Vector, Vector, Vector]
"""Normal equations for a step: the matrix's xx, yy, zz, its yz, zx, xy, and the right-hand side."""

_MAX_SWEEPS, _POLISHES = 40, 2
_DENSE = 50_000  # vertices, above which the map alone is nearly good enough
_UPRIGHT = 0.02  # the least shape, seen along the surface's normal, that is safely not turned over
_POLISHED = 0.002  # gaps, in tolerances, that a move could only spoil
# Weights beside that of the planes.
_DAMPING, _PULL, _POLISH_PULL = 0.02, 1.0, 0.5
_SPRING = 0.7  # a face draws its corners by its area, plus this times its squared sides


def fit(state: FitState, goals: Goals) -> None:
    count = len(state.active)
    dense = count > _DENSE
    np.maximum(state.active, goals.sweeps - dense, out=state.active)
    budget, moves = count * 2 * (goals.sweeps - dense), 0
    for _ in range(_MAX_SWEEPS):
        active = int(np.count_nonzero(state.active))
        if not active or moves + active > budget:
            break
        report("Fitting", moves, budget)
        moves += active + count // 64  # a sweep also costs a look at every vertex
        _relax(state, goals)
        update_foot_points(state, True)
    for left in reversed(range(1 if dense else _POLISHES)):
        _polish(state, goals)
        update_foot_points(state, left > 0)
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
def _with_pull(planes: Planes, state: FitState, vertex: int, weight: float, most: float) -> Planes:
    """Add the vertex's missed probe, weighted by its squared miss in tolerances, up to `most`."""
    probe = state.worst_probes[vertex]
    if probe < 0:
        return planes
    gap = minus(row(state.probes, probe), row(state.probe_feet.points, probe))
    return _with_plane(planes, weight * min(1 / state.tolerance**2, most / dot(gap, gap)), gap, dot(gap, gap))


@inner
def _solve(planes: Planes, weight: float, goal: Vector) -> Vector:
    """The best step, with weight |step - goal|^2 added."""
    (xx, yy, zz), (yz, zx, xy), right = planes[0], planes[1], plus(planes[2], weight, goal)
    a, b, c = (xx + weight, xy, zx), (xy, yy + weight, yz), (zx, yz, zz + weight)
    bc = cross(b, c)
    return times(1 / dot(a, bc), (dot(bc, right), dot(cross(c, a), right), dot(cross(a, b), right)))


@inner
def _fits(state: FitState, vertex: int, tolerances: float, least_shape: float) -> bool:
    fits = state.worst_probes[vertex] < 0
    for ring in range(state.starts[vertex], state.starts[vertex + 1]):
        face = state.rings[ring, 0]
        fits &= (state.gaps[face] < tolerances * state.tolerance) & (state.shapes[face] > least_shape)
    return fits


@inner
def _worst_shapes(state: FitState, vertex: int, point: Vector) -> tuple[float, float]:
    """With the vertex at `point`, the least `shape` of its faces along the surface's normal, and in space."""
    projected, true = np.inf, np.inf
    for ring in range(state.starts[vertex], state.starts[vertex + 1]):
        a, b = spokes(state, ring, point)
        normal, sides = cross(a, b), dot(a, a) + dot(b, b) - dot(a, b) + 1e-100
        projected = min(projected, dot(normal, row(state.target_normals, state.rings[ring, 0])) / sides)
        true = min(true, dot(normal, normal) / (sides * sides))
    return projected, np.sqrt(true)


@inner
def _keeps_shape(state: FitState, vertex: int, point: Vector, goals: Goals) -> bool:
    """Whether a move turns no face over and makes no needle."""
    least = goals.least_shape
    projected, true = _worst_shapes(state, vertex, point)
    if projected >= _UPRIGHT and true >= least:
        return True
    projected_before, true_before = _worst_shapes(state, vertex, row(state.mesh.points, vertex))
    return projected >= min(projected_before, _UPRIGHT) and true >= (
        least if true_before >= least else goals.worsening * true_before
    )


@inner
def _slide(state: FitState, vertex: int) -> Vector:
    """A boundary vertex's step: to a corner that is being cut off, or else to even the spacing."""
    points, probe = state.mesh.points, state.worst_probes[vertex]
    here = row(points, vertex)
    a, b = minus(row(points, state.rim[vertex, 0]), here), minus(row(points, state.rim[vertex, 1]), here)
    chord = norm(minus(b, a))
    height = norm(cross(a, b)) / (chord + 1e-100)
    if probe >= 0 and state.misses[probe] > height / 2:
        return minus(row(state.probes, probe), here)
    return times(0.25 if height < 0.1 * chord and dot(a, b) < 0 else 0.0, plus(a, 1.0, b))


@bare_kernel
def _relax(state: FitState, goals: Goals) -> None:
    """Move each active vertex along the surface, towards its larger and worse fitting faces."""
    points, active, tolerance = state.mesh.points, state.active, state.tolerance
    for vertex in range(len(points)):
        if not active[vertex]:
            continue
        active[vertex] -= 1
        if _fits(state, vertex, goals.settled, goals.least_shape):
            continue
        here, planes, middle, own = row(points, vertex), (ZERO, ZERO, ZERO), ZERO, ZERO
        total, reach = 1e-60, 0.0
        for ring in range(state.starts[vertex], state.starts[vertex + 1]):
            face, neighbor = state.rings[ring, 0], state.rings[ring, 1]
            (a, b), normal = spokes(state, ring, here), row(state.target_normals, face)
            area, sides = dot(cross(a, b), normal), dot(a, a) + dot(b, b) - dot(a, b) + 1e-100
            weight = (abs(area) + _SPRING * sides) * (
                1 + goals.attraction * min(state.gaps[face] / tolerance, 4.0)
            )
            offset = dot(normal, minus(row(state.center_feet.points, face), here))
            planes = _with_plane(planes, weight, normal, offset)
            middle, own = plus(middle, weight, plus(a, 1.0, b)), plus(own, 1.0, cross(a, b))
            total, reach = total + weight, max(reach, sides)
            active[neighbor] = max(active[neighbor], active[vertex] - 1)
        if state.rim[vertex, 0] >= 0:
            step = _slide(state, vertex)
        else:
            # Only the part across the vertex's own normal: the rest would draw tips in.
            middle = plus(middle, -dot(middle, own) / (dot(own, own) + 1e-200), own)
            planes = _with_pull(planes, state, vertex, _PULL * total, 4.0)
            step = _solve(planes, goals.spacing * total, times(0.5 / total, middle))
            step = _solve(planes, goals.spacing * total, step)  # a second solve draws it back onto creases
        share = min(1.0, np.sqrt(reach / (dot(step, step) + 1e-100)))
        for _ in range(2):
            start, goal = wide(state.anchors[vertex]), plus(here, share, step)
            anchor, _, _, there, _ = descend(state.surface, goal, start, state.scratch, np.inf)
            if _keeps_shape(state, vertex, there, goals):
                state.anchors[vertex] = anchor
                place(state, vertex, there)
                break
            share *= 0.35


@bare_kernel
def _polish(state: FitState, goals: Goals) -> None:
    """Let each inner vertex leave the surface, so that its faces straddle it.

    A distance that varies quadratically over a face averages 3/4 of its value at the centre and 1/12 of
    that at each corner. A centre moves a third as far as a corner, so the two weigh the same here.
    """
    points = state.mesh.points
    for vertex in range(len(points)):
        if state.rim[vertex, 0] >= 0 or _fits(state, vertex, _POLISHED, 0.0):
            continue
        here, planes, total = row(points, vertex), (ZERO, ZERO, ZERO), 1e-60
        anchor, _, _, foot, off = descend(
            state.surface, here, wide(state.anchors[vertex]), state.scratch, np.inf
        )
        state.anchors[vertex], reach = anchor, off
        for ring in range(state.starts[vertex], state.starts[vertex + 1]):
            face = state.rings[ring, 0]
            (a, b), normal = spokes(state, ring, here), row(state.target_normals, face)
            weight, to_foot = norm(cross(a, b)), minus(row(state.center_feet.points, face), here)
            planes = _with_plane(
                planes, weight, normal, 3 * dot(normal, to_foot) - dot(normal, plus(a, 1.0, b))
            )
            total, reach = total + weight, max(reach, state.gaps[face])
        normal = times(1 / off, minus(foot, here)) if off > 1e-7 else row(state.normals, anchor)
        planes = _with_plane(planes, total, normal, dot(normal, minus(foot, here)))
        most_off = 2 * reach + state.tolerance
        if state.worst_probes[vertex] >= 0:
            reach = max(reach, state.misses[state.worst_probes[vertex]] / 2)
        step = _solve(_with_pull(planes, state, vertex, _POLISH_PULL * total, 2.0), _DAMPING * total, ZERO)
        share = min(1.0, 2 * reach / (norm(step) + 1e-100))
        for _ in range(2):
            there = plus(here, share, step)
            # A probe whose own walk is stuck would draw a spike out of the surface.
            near = (
                share * norm(step) < most_off
                or descend(state.surface, there, anchor, state.scratch, np.inf)[4] < most_off
            )
            if near and _keeps_shape(state, vertex, there, goals):
                place(state, vertex, there)
                break
            share *= 0.35
