"""Fold-over removal: finding folded and collapsed faces, and untangling them.

A face is folded if it meets a neighbour at under 60 degrees and also faces against the surface beneath it.
The second condition lets the input's own knife edges through.
"""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import wide
from shapelift.mesh.remeshing.foot_points import FitState, place, spokes, update_foot_points
from shapelift.mesh.remeshing.vectors import ZERO, Vector, cross, dot, minus, norm, plus, row, store, times

_FOLDED, _SAFE = -0.5, -0.4  # cosines between normals: where a fold begins, and where mending stops
_COLLAPSED, _THICK = 1e-5, 1e-3  # likewise, of area over squared sides
_ROUNDS, _CYCLE = 200, 50  # force rises from 0 to 1/2 in each cycle of rounds
_PLAIN_ROUNDS, _GUESSES = 8, 24  # after those rounds, a vertex also tries so many random places
_HOPELESS = 0.01  # share of the faces
_RIM_FORCE = 0.25  # from which a vertex may leave the boundary
_SHIFT_COST = 0.03  # of a step of one tolerance off the surface, beside a fold's depth


def remove_foldovers(state: FitState) -> bool:
    """Mend folded and collapsed faces, with more force in each round; False if some are left."""
    faces = state.mesh.faces
    normals, found = np.empty((len(faces), 3)), np.empty(len(faces), np.int64)
    rng = np.random.default_rng(0)
    for done in range(_ROUNDS):
        count = _find_faults(state, normals, found)
        guesses = rng.normal(0, 0.3, (_GUESSES if done >= _PLAIN_ROUNDS else 0, 3))
        _untangle(state, normals, np.unique(faces[found[:count]]), done % _CYCLE / _CYCLE / 2, guesses)
        if not count or (done >= _CYCLE and count > _HOPELESS * len(faces)):
            return not count
        update_foot_points(state, False)
    return False


@inner
def _refresh(state: FitState, normals: np.ndarray, face: int) -> float:
    """Store the face's unit normal, and return its area over its squared sides."""
    points, faces, _ = state.mesh
    a = row(points, faces[face, 0])
    u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
    area = norm(cross(u, v))
    store(normals, face, times(1 / (area + 1e-100), cross(u, v)))
    return area / (dot(u, u) + dot(v, v) - dot(u, v) + 1e-24)


@inner
def _refresh_neighbors(state: FitState, normals: np.ndarray, face: int) -> None:
    for k in range(3):
        if state.mesh.neighbors[face, k] >= 0:
            _refresh(state, normals, wide(state.mesh.neighbors[face, k]))


@inner
def _fold_depth(state: FitState, normals: np.ndarray, face: int, cosine: float) -> float:
    """How far past `cosine` the face's edges are bent, where the surface gives no reason."""
    normal, depth = row(normals, face), 0.0
    for k in range(3):
        other = state.mesh.neighbors[face, k]
        if other >= 0 and dot(normal, row(normals, other)) < cosine:
            own, beside = row(state.target_normals, face), row(state.target_normals, other)
            if min(dot(normal, own), dot(row(normals, other), beside)) < 0:
                depth += cosine - dot(normal, row(normals, other))
    return depth


@bare_kernel
def _find_faults(state: FitState, normals: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for face in range(len(found)):
        if not state.shapes[face] > _COLLAPSED:
            _refresh_neighbors(state, normals, face)
            thickness = _refresh(state, normals, face)
            if not thickness > _COLLAPSED or _fold_depth(state, normals, face, _FOLDED) > 0:
                found[count] = face
                count += 1
    return count


@inner
def _to_middle(state: FitState, vertex: int, force: float) -> Vector:
    """The step to the mean of a vertex's neighbours, less what would shrink the surface."""
    points, first, end = state.mesh.points, state.starts[vertex], state.starts[vertex + 1]
    here, step, normal = row(points, vertex), ZERO, ZERO
    for ring in range(first, end):
        a, b = spokes(state, ring, here)
        step, normal = plus(step, 0.5 / (end - first), plus(a, 1.0, b)), plus(normal, 1.0, cross(a, b))
    if state.rim[vertex, 0] >= 0:
        a, b = row(points, state.rim[vertex, 0]), row(points, state.rim[vertex, 1])
        if end - first == 1:  # a flat ear opens only if its tip moves out
            return times(0.1, cross(minus(a, b), row(state.target_normals, state.rings[first, 0])))
        if force < _RIM_FORCE:
            return times(dot(step, minus(a, b)) / (dot(minus(a, b), minus(a, b)) + 1e-100), minus(a, b))
    return plus(step, -dot(step, normal) / (dot(normal, normal) + 1e-200), normal)


@bare_kernel
def _untangle(
    state: FitState, normals: np.ndarray, vertices: np.ndarray, force: float, guesses: np.ndarray
) -> None:
    """Try a few places for each vertex, and take the one that mends most for the least change of shape.

    Where none helps much, the vertex goes `force` of the way to the middle of its neighbours.
    """
    points, rings, hold_rim = state.mesh.points, state.rings, force < _RIM_FORCE
    for n in range(len(vertices)):
        vertex = wide(vertices[n])
        here, middle = row(points, vertex), _to_middle(state, vertex, force)
        first, end = state.starts[vertex], state.starts[vertex + 1]
        outward = ZERO
        for ring in range(first, end):
            a, b = spokes(state, ring, here)
            outward = plus(outward, 1.0, cross(a, b))
            _refresh_neighbors(state, normals, wide(rings[ring, 0]))
        best, chosen, now = np.inf, ZERO, 0.0
        plain = 4 + min(end - first, 8)
        for trial in range(4 if hold_rim and state.rim[vertex, 0] >= 0 else plain + len(guesses)):
            a, b = spokes(state, first + trial % (end - first), here)
            if trial < 4:
                step = times((0.0, 0.15, 0.5, 1.0)[trial], middle)
            elif trial < plain:
                step = times(0.4, a)
            else:
                x, y, z = row(guesses, trial - plain)
                up = times(1 / (norm(a) + norm(b) + 1e-100), cross(a, b))
                step = plus(plus(times(x, a), y, b), z, up)
            store(points, vertex, plus(here, 1.0, step))
            cost, shift = 0.0, abs(dot(step, outward)) / (norm(outward) + 1e-100)  # which a tip's faces miss
            for ring in range(first, end):
                cost += max(1 - _refresh(state, normals, wide(rings[ring, 0])) / _THICK, 0.0)
                shift = max(shift, abs(dot(step, row(state.target_normals, rings[ring, 0]))))
            for ring in range(first, end):
                cost += _fold_depth(state, normals, wide(rings[ring, 0]), _SAFE)
            now = cost if trial == 0 else now
            cost += _SHIFT_COST * shift / state.tolerance
            if cost < best - 1e-3:
                best, chosen = cost, step
            if best < 0.02:
                break
        if best > 0.5 * now:
            chosen = plus(chosen, force, minus(middle, chosen))
        place(state, vertex, plus(here, 1.0, chosen))
