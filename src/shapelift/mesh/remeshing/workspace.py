"""An intrinsic triangulation in the middle of decimation.

Faces are held intrinsically: each knows the length of the surface curves that its edges stand for, and the
mass of the surface between them. On a thin or bent limb, the chords between its vertices say little of that.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.mesh import Mesh
from shapelift.mesh.connectivity import following, preceding, rewind, swing, wide
from shapelift.mesh.remeshing.vectors import cross, dot, minus, norm, row, store

MAX_DEGREE = 32
"""A vertex with more faces waits for its neighbours to go."""

# Each refusal makes a vertex dearer and its next trial less strict, until a neighbour's removal resets it.
IGNORE_CREASES, IGNORE_SHAPE, IGNORE_GEOMETRY, STUCK, REMOVED = 1, 2, 3, 4, 5

_CREASE_COSINE = 0.57  # 55 degrees
_SLIVER = 1e-5  # area over squared sides, below which a face's normal means nothing


class WorkingMesh(NamedTuple):
    """Removed faces and vertices keep their rows."""

    points: np.ndarray
    """(V, 3)."""
    corners: np.ndarray
    """(3 F,) the vertex at each corner."""
    twins: np.ndarray
    """(3 F,)."""
    lengths: np.ndarray
    """(3 F,) of the curve that each halfedge stands for."""
    features: np.ndarray
    """(3 F,) whether that curve is a boundary or a crease."""
    cosines: np.ndarray
    """(3 F,) of the angle at each corner."""
    angles: np.ndarray
    masses: np.ndarray
    """(F,) the area that each face stands for, weighted by curvature."""
    numbers: np.ndarray
    """(F,) each face's number in the charts."""
    vertex_corners: np.ndarray
    """(V,) one corner at each vertex."""
    on_boundary: np.ndarray
    degrees: np.ndarray
    """(V,) faces at each vertex."""
    refusals: np.ndarray
    surcharges: np.ndarray
    """(V,) the price of the needles that the last trial removal would have made."""
    stale: np.ndarray
    """(V,) whether the vertex has changed in this round."""


class Fan(NamedTuple):
    """Room for the faces round one vertex. Face i lies between neighbours i and i + 1."""

    corners: np.ndarray
    neighbors: np.ndarray
    spokes: np.ndarray
    """Each neighbour less the vertex."""
    radii: np.ndarray
    """`WorkingMesh.lengths` of the spokes."""
    sides: np.ndarray
    """And of the outer edges."""
    cosines: np.ndarray
    angles: np.ndarray
    masses: np.ndarray
    outer_twins: np.ndarray
    outer_features: np.ndarray
    joined: np.ndarray
    """Whether two neighbours already share an edge."""
    costs: np.ndarray
    """Of the best triangulation between two neighbours."""
    apexes: np.ndarray
    """And the third corner of its triangle on those two."""
    diagonals: np.ndarray
    """The new halfedge from one neighbour to another, or -1."""
    places: np.ndarray
    """(V,) each vertex's place among the neighbours; -1 between uses."""


def empty_fan(vertex_count: int) -> Fan:
    size = MAX_DEGREE + 2
    return Fan(
        corners=np.empty(size, np.int64),
        neighbors=np.empty(size, np.int64),
        spokes=np.empty((size, 3)),
        radii=np.empty(size),
        sides=np.empty(size),
        cosines=np.empty(size),
        angles=np.empty(size),
        masses=np.empty(size),
        outer_twins=np.empty(size, np.int64),
        outer_features=np.empty(size, np.bool_),
        joined=np.empty((size, size), np.bool_),
        costs=np.empty((size, size)),
        apexes=np.empty((size, size), np.int64),
        diagonals=np.empty((size, size), np.int64),
        places=np.full(vertex_count, -1, np.int8),
    )


def start_work(
    mesh: Mesh, twins: np.ndarray, normals: np.ndarray, areas: np.ndarray, curvature_gain: float
) -> WorkingMesh:
    vertex_count, corner_count = len(mesh.vertices), mesh.faces.size
    work = WorkingMesh(
        points=np.array(mesh.vertices),
        corners=mesh.faces.flatten(),
        twins=twins.copy(),
        lengths=np.empty(corner_count),
        features=np.empty(corner_count, np.bool_),
        cosines=np.empty(corner_count),
        angles=np.empty(corner_count, np.float32),
        masses=np.empty(len(areas)),
        numbers=np.arange(len(areas), dtype=np.int32),
        vertex_corners=np.empty(vertex_count, np.int32),
        on_boundary=np.zeros(vertex_count, np.bool_),
        degrees=np.zeros(vertex_count, np.int32),
        refusals=np.zeros(vertex_count, np.int8),
        surcharges=np.zeros(vertex_count),
        stale=np.ones(vertex_count, np.bool_),
    )
    bends, vertex_areas = np.zeros((2, vertex_count))
    _read_edges(work, normals, areas, bends, vertex_areas)
    # Curved parts weigh more, and so get more of the final vertices.
    curvatures = bends / vertex_areas / (bends.sum() / vertex_areas.sum() + 1e-3)
    _weigh_faces(work, curvatures, curvature_gain)
    return work


@bare_kernel
def _read_edges(
    work: WorkingMesh, normals: np.ndarray, areas: np.ndarray, bends: np.ndarray, vertex_areas: np.ndarray
) -> None:
    for face in range(len(areas)):
        squares = 0.0
        for corner in range(3 * face, 3 * face + 3):
            tail, tip = work.corners[following(corner)], work.corners[preceding(corner)]
            work.lengths[corner] = norm(minus(row(work.points, tip), row(work.points, tail))) + 1e-12
            squares += work.lengths[corner] ** 2
        work.masses[face] = max(areas[face], _SLIVER * squares)
    for corner in range(len(work.corners)):
        vertex, face, other = work.corners[corner], corner // 3, work.twins[corner] // 3
        work.vertex_corners[vertex] = corner
        work.degrees[vertex] += 1
        vertex_areas[vertex] += work.masses[face]
        tail, work.features[corner] = work.corners[following(corner)], other < 0
        if other < 0:
            work.on_boundary[tail] = True
        elif work.masses[face] == areas[face] and work.masses[other] == areas[other]:
            cosine = dot(row(normals, face), row(normals, other))
            work.features[corner] = cosine < _CREASE_COSINE
            if not work.features[corner]:  # a crease becomes an edge, and needs no more faces
                bends[tail] += work.lengths[corner] * _angle(min(cosine, 1.0))


@bare_kernel
def _weigh_faces(work: WorkingMesh, curvatures: np.ndarray, most_gain: float) -> None:
    for face in range(len(work.masses)):
        curvature = 0.0
        for corner in range(3 * face, 3 * face + 3):
            curvature += curvatures[work.corners[corner]] / 3
        work.masses[face] *= (1 + min(curvature, most_gain)) / 2
        set_angles(work, face)


@inner
def _angle(cosine: float) -> float:
    """The arccosine to 7e-5, several times faster (Abramowitz and Stegun, 4.4.45)."""
    x = abs(cosine)
    angle = np.sqrt(1 - x) * (1.5707288 + x * (-0.2121144 + x * (0.074261 - 0.0187293 * x)))
    return angle if cosine > 0 else np.pi - angle


@inner
def set_angles(work: WorkingMesh, face: int) -> None:
    """From the face's side lengths, but never so thin that its mass would not fit."""
    for corner in range(3 * face, 3 * face + 3):
        a, b, c = work.lengths[preceding(corner)], work.lengths[following(corner)], work.lengths[corner]
        limit = 1 - 1e-9 - min(0.5 * (work.masses[face] / (a * b)) ** 2, 0.5)
        work.cosines[corner] = min(max((a * a + b * b - c * c) / (2 * a * b), -limit), limit)
        work.angles[corner] = _angle(work.cosines[corner])


@inner
def first_corner(work: WorkingMesh, vertex: int) -> int:
    corner = wide(work.vertex_corners[vertex])
    return rewind(work.twins, corner) if work.on_boundary[vertex] else corner


@inner
def gather(work: WorkingMesh, fan: Fan, vertex: int, first: int) -> int:
    """Read the faces round a vertex into `fan`, from corner `first` on, and count them."""
    count, corner = wide(work.degrees[vertex]), first
    for i in range(count):
        right, left = preceding(corner), following(corner)
        fan.corners[i], fan.masses[i] = corner, work.masses[np.uint32(corner) // 3]
        fan.neighbors[i], fan.neighbors[i + 1] = work.corners[left], work.corners[right]
        fan.radii[i], fan.radii[i + 1], fan.sides[i] = (
            work.lengths[right],
            work.lengths[left],
            work.lengths[corner],
        )
        fan.cosines[i], fan.angles[i] = work.cosines[corner], work.angles[corner]
        corner = swing(work.twins, corner)
    for i in range(count + 1):
        store(fan.spokes, i, minus(row(work.points, fan.neighbors[i]), row(work.points, vertex)))
    return count


@inner
def fan_area(fan: Fan, start: int, count: int) -> float:
    """Twice the area of `count` faces from `start` on, in space."""
    area = 1e-100
    for i in range(start, start + count):
        area += norm(cross(row(fan.spokes, i), row(fan.spokes, i + 1)))
    return area
