"""Finding folded and collapsed faces, and mending them.

A face is folded if it meets a neighbour at under 60 degrees and also faces against the surface beneath it.
The second condition lets the input's own knife edges through.
"""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import wide
from shapelift.mesh.remeshing.foot_points import Contact, observe, place, spokes
from shapelift.mesh.remeshing.vectors import ZERO, Vector, cross, dot, minus, norm, plus, row, store, times

_FOLDED, _SAFE = -0.5, -0.4  # cosines between normals: where a fold begins, and where mending stops
_COLLAPSED, _THICK = 1e-5, 1e-3  # likewise, of area over squared sides
_ROUNDS, _CYCLE = 200, 50  # force rises from 0 to 1/2 in each cycle of rounds
_PLAIN_ROUNDS, _GUESSES = 8, 24  # after those rounds, a vertex also tries so many random places
_HOPELESS = 0.01  # share of the faces
_RIM_FORCE = 0.25  # from which a vertex may leave the boundary
_SHIFT_COST = 0.03  # of a step of one tolerance off the surface, beside a fold's depth


def unfold(contact: Contact) -> bool:
    """Mend folded and collapsed faces, with more force in each round; False if some are left."""
    faces = contact.mesh.faces
    normals, found = np.empty((len(faces), 3)), np.empty(len(faces), np.int64)
    rng = np.random.default_rng(0)
    for done in range(_ROUNDS):
        count = _find_faults(contact, normals, found)
        guesses = rng.normal(0, 0.3, (_GUESSES if done >= _PLAIN_ROUNDS else 0, 3))
        _mend(contact, normals, np.unique(faces[found[:count]]), done % _CYCLE / _CYCLE / 2, guesses)
        if not count or (done >= _CYCLE and count > _HOPELESS * len(faces)):
            return not count
        observe(contact, False)
    return False


@inner
def _refresh(contact: Contact, normals: np.ndarray, face: int) -> float:
    """Store the face's unit normal, and return its area over its squared sides."""
    points, faces, _ = contact.mesh
    a = row(points, faces[face, 0])
    u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
    area = norm(cross(u, v))
    store(normals, face, times(1 / (area + 1e-100), cross(u, v)))
    return area / (dot(u, u) + dot(v, v) - dot(u, v) + 1e-24)


@inner
def _refresh_neighbors(contact: Contact, normals: np.ndarray, face: int) -> None:
    for k in range(3):
        if contact.mesh.neighbors[face, k] >= 0:
            _refresh(contact, normals, wide(contact.mesh.neighbors[face, k]))


@inner
def _fold_depth(contact: Contact, normals: np.ndarray, face: int, cosine: float) -> float:
    """How far past `cosine` the face's edges are bent, where the surface gives no reason."""
    normal, depth = row(normals, face), 0.0
    for k in range(3):
        other = contact.mesh.neighbors[face, k]
        if other >= 0 and dot(normal, row(normals, other)) < cosine:
            own, beside = row(contact.beneath, face), row(contact.beneath, other)
            if min(dot(normal, own), dot(row(normals, other), beside)) < 0:
                depth += cosine - dot(normal, row(normals, other))
    return depth


@bare_kernel
def _find_faults(contact: Contact, normals: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for face in range(len(found)):
        if not contact.shapes[face] > _COLLAPSED:
            _refresh_neighbors(contact, normals, face)
            thickness = _refresh(contact, normals, face)
            if not thickness > _COLLAPSED or _fold_depth(contact, normals, face, _FOLDED) > 0:
                found[count] = face
                count += 1
    return count


@inner
def _to_middle(contact: Contact, vertex: int, force: float) -> Vector:
    """The step to the mean of a vertex's neighbours, less what would shrink the surface."""
    points, first, end = contact.mesh.points, contact.starts[vertex], contact.starts[vertex + 1]
    here, step, normal = row(points, vertex), ZERO, ZERO
    for ring in range(first, end):
        a, b = spokes(contact, ring, here)
        step, normal = plus(step, 0.5 / (end - first), plus(a, 1.0, b)), plus(normal, 1.0, cross(a, b))
    if contact.rim[vertex, 0] >= 0:
        a, b = row(points, contact.rim[vertex, 0]), row(points, contact.rim[vertex, 1])
        if end - first == 1:  # a flat ear opens only if its tip moves out
            return times(0.1, cross(minus(a, b), row(contact.beneath, contact.rings[first, 0])))
        if force < _RIM_FORCE:
            return times(dot(step, minus(a, b)) / (dot(minus(a, b), minus(a, b)) + 1e-100), minus(a, b))
    return plus(step, -dot(step, normal) / (dot(normal, normal) + 1e-200), normal)


@bare_kernel
def _mend(
    contact: Contact, normals: np.ndarray, vertices: np.ndarray, force: float, guesses: np.ndarray
) -> None:
    """Try a few places for each vertex, and take the one that mends most for the least change of shape.

    Where none helps much, the vertex goes `force` of the way to the middle of its neighbours.
    """
    points, rings, hold_rim = contact.mesh.points, contact.rings, force < _RIM_FORCE
    for n in range(len(vertices)):
        vertex = wide(vertices[n])
        here, middle = row(points, vertex), _to_middle(contact, vertex, force)
        first, end = contact.starts[vertex], contact.starts[vertex + 1]
        outward = ZERO
        for ring in range(first, end):
            a, b = spokes(contact, ring, here)
            outward = plus(outward, 1.0, cross(a, b))
            _refresh_neighbors(contact, normals, wide(rings[ring, 0]))
        best, chosen, now = np.inf, ZERO, 0.0
        plain = 4 + min(end - first, 8)
        for trial in range(4 if hold_rim and contact.rim[vertex, 0] >= 0 else plain + len(guesses)):
            a, b = spokes(contact, first + trial % (end - first), here)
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
                cost += max(1 - _refresh(contact, normals, wide(rings[ring, 0])) / _THICK, 0.0)
                shift = max(shift, abs(dot(step, row(contact.beneath, rings[ring, 0]))))
            for ring in range(first, end):
                cost += _fold_depth(contact, normals, wide(rings[ring, 0]), _SAFE)
            now = cost if trial == 0 else now
            cost += _SHIFT_COST * shift / contact.tolerance
            if cost < best - 1e-3:
                best, chosen = cost, step
            if best < 0.02:
                break
        if best > 0.5 * now:
            chosen = plus(chosen, force, minus(middle, chosen))
        place(contact, vertex, plus(here, 1.0, chosen))
