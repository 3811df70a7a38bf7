"""Closest-point correspondences (foot points), both ways, between a mesh and the surface it is fitted to."""

from typing import NamedTuple

import numpy as np

from shapelift.core.adjacency import find_twins, group_by, halfedge_ends
from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.remeshing.surface import Surface
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, plus, row, store
from shapelift.mesh.remeshing.walking import (
    AdjacencyMesh,
    FootPoints,
    SearchScratch,
    adjacency_mesh,
    descend,
    empty_scratch,
    follow,
    foot_points_on,
    nearest_starts,
    walk,
)

_TOLERANCE = 0.12  # of the square root of a face's mean area
_TROUBLE = 3.0  # tolerances, beyond which a gap keeps the vertices round it moving
_ACTIVE_SWEEPS = 3  # for so many sweeps


class Probes(NamedTuple):
    """Points of a surface that a mesh should pass through."""

    points: np.ndarray
    """(N, 3)."""
    faces: np.ndarray
    """(N,) the surface's face at each."""


class FitState(NamedTuple):
    """The mesh has V vertices and F faces. N probes are the points of the surface that shape it most."""

    mesh: AdjacencyMesh
    surface: AdjacencyMesh
    """With its boundary edges as flat faces after its own, which lead only to each other."""
    owners: np.ndarray
    """For each of those faces, the surface's true face."""
    normals: np.ndarray
    """And its normal."""
    tolerance: float
    """The scale of a gap that matters."""
    starts: np.ndarray
    """(V + 1,) where each vertex's rows of `rings` begin."""
    rings: np.ndarray
    """(3 F, 3) a face at the vertex, and its other two vertices in winding order."""
    rim: np.ndarray
    """(V, 2) a boundary vertex's neighbours along the boundary; -1 for the others."""
    anchors: np.ndarray
    """(V,) the face of `surface` under each vertex."""
    center_feet: FootPoints
    """The F centres on the surface."""
    target_normals: np.ndarray
    """(F, 3) the surface's normal there."""
    gaps: np.ndarray
    """(F,) the distance to there."""
    shapes: np.ndarray
    """(F,) as `shape`, along `target_normals`."""
    moved: np.ndarray
    """(F,) whether the face has moved since the feet were found."""
    probes: np.ndarray
    """(N, 3)."""
    probe_feet: FootPoints
    misses: np.ndarray
    """(N,) how far each probe lies off the mesh."""
    worst_probes: np.ndarray
    """(V,) of the probes whose feet are nearest this vertex, the one that is missed most; or -1."""
    active: np.ndarray
    """(V,) the active set: for how many more sweeps each vertex moves."""
    scratch: SearchScratch


def start_fit(
    surface: Surface, points: np.ndarray, faces: np.ndarray, anchors: np.ndarray, probes: Probes
) -> FitState:
    """`points` lie in the surface's faces `anchors`."""
    twins, (tails, tips) = find_twins(faces), halfedge_ends(faces)
    bounded, owners, leaving = _with_boundary_edges(surface.shape)
    starts, corners = group_by(faces, len(points))
    center_feet, anchors = foot_points_on(anchors[faces[:, 0]]), anchors.astype(np.int32)
    rim, open_edges = np.full((len(points), 2), -1, np.int32), np.flatnonzero(twins < 0)
    if len(on_rim := tails[open_edges]):
        rim[on_rim, 0], rim[tips[open_edges], 1] = tips[open_edges], on_rim
        choices = leaving[surface.shape.faces[anchors[on_rim]]]  # a walk from each corner of the anchor
        choices, targets = (
            np.where(choices < 0, anchors[on_rim, None], choices).ravel(),
            points[on_rim.repeat(3)],
        )
        feet = walk(bounded, targets, foot_points_on(choices))
        distances = np.linalg.norm(feet.points - targets, axis=1) + (choices < len(surface.areas))
        anchors[on_rim] = feet.faces[3 * np.arange(len(on_rim)) + distances.reshape(-1, 3).argmin(axis=1)]
    state = FitState(
        mesh=adjacency_mesh(points, faces, twins),
        surface=bounded,
        owners=owners,
        normals=surface.normals.take(owners, axis=0),
        tolerance=_TOLERANCE * float(np.sqrt(surface.areas.sum() / len(faces))),
        starts=starts,
        rings=np.stack([corners // 3, tails.take(corners), tips.take(corners)], axis=1),
        rim=rim,
        anchors=anchors,
        center_feet=center_feet,
        target_normals=np.empty((len(faces), 3)),
        gaps=np.empty(len(faces)),
        shapes=np.empty(len(faces)),
        moved=np.ones(len(faces), np.bool_),
        probes=probes.points,
        probe_feet=foot_points_on(nearest_starts(surface.shape, center_feet.faces)[probes.faces]),
        misses=np.empty(len(probes.faces)),
        worst_probes=np.empty(len(points), np.int32),
        active=np.zeros(len(points), np.int8),
        scratch=empty_scratch(max(len(faces), len(owners))),
    )
    update_foot_points(state, True)
    return state


def _with_boundary_edges(surface: AdjacencyMesh) -> tuple[AdjacencyMesh, np.ndarray, np.ndarray]:
    """`FitState.surface`, `FitState.owners`, and the boundary edge that leaves each vertex (or -1)."""
    points, faces, neighbors = surface
    owners, k = np.divmod(np.flatnonzero(neighbors < 0), 3)
    tails, tips = faces[owners, (k + 1) % 3], faces[owners, (k + 2) % 3]
    leaving, arriving = np.full((2, len(points)), -1, np.int32)
    leaving[tails] = arriving[tips] = len(faces) + np.arange(len(owners))
    bounded = AdjacencyMesh(
        points,
        np.vstack([faces, np.stack([tails, tips, tips], axis=1)]),
        np.vstack([neighbors, np.stack([leaving[tips], arriving[tails], arriving[tails]], axis=1)]),
    )
    return bounded, np.concatenate([np.arange(len(faces)), owners]), leaving


def restart_walks(state: FitState, faces: np.ndarray, starts: np.ndarray) -> None:
    """Find the foot points of these faces' centres anew, from those faces of the surface."""
    state.center_feet.faces[faces], state.moved[faces] = starts, True
    update_foot_points(state, False)


@inner
def shape(a: Vector, b: Vector, normal: Vector) -> float:
    """Of the triangle (0, a, b) seen along `normal`: 0.87 if equilateral, 0 if flat, below if turned over."""
    return dot(cross(a, b), normal) / (dot(a, a) + dot(b, b) - dot(a, b) + 1e-100)


@inner
def spokes(state: FitState, ring: int, center: Vector) -> tuple[Vector, Vector]:
    """The two other corners in a row of `state.rings`, from `center`."""
    points, rings = state.mesh.points, state.rings
    return minus(row(points, rings[ring, 1]), center), minus(row(points, rings[ring, 2]), center)


@inner
def place(state: FitState, vertex: int, point: Vector) -> None:
    store(state.mesh.points, vertex, point)
    for ring in range(state.starts[vertex], state.starts[vertex + 1]):
        state.moved[state.rings[ring, 0]] = True


@inner
def _change_sides(state: FitState, face: int, center: Vector, facing: Vector, gap: float) -> float:
    """On a thin sheet a foot may stand on the wrong side. Walk again from the places round about."""
    feet = state.center_feet
    for k in range(9):
        if k < 3:
            start = state.anchors[state.mesh.faces[face, k]]
        elif k < 6:
            start = (
                feet.faces[state.mesh.neighbors[face, k - 3]]
                if state.mesh.neighbors[face, k - 3] >= 0
                else -1
            )
        else:
            start = state.surface.neighbors[feet.faces[face], k - 6]
        if start >= 0 and dot(facing, row(state.normals, start)) > 0:
            end, _, _, foot, distance = descend(
                state.surface, center, state.owners[start], state.scratch, np.inf
            )
            if distance < gap + state.tolerance / 8 and dot(facing, row(state.normals, end)) > 0:
                feet.faces[face] = end
                store(feet.points, face, foot)
                return distance
    return gap


@bare_kernel
def update_foot_points(state: FitState, with_probes: bool) -> None:
    """Bring the feet up to date wherever faces have moved, and activate the vertices where gaps are wide."""
    (points, faces, _), active, tolerance = state.mesh, state.active, state.tolerance
    if with_probes:
        for vertex in range(len(points)):
            state.worst_probes[vertex] = -1
        feet, misses = state.probe_feet, state.misses
        for n in range(len(misses)):
            if state.moved[feet.faces[n]]:
                misses[n] = follow(state.mesh, row(state.probes, n), feet, n, state.scratch, tolerance)
            if misses[n] > tolerance / 8:
                x, y, z = row(feet.weights, n)
                vertex = faces[feet.faces[n], 0 if x >= max(y, z) else 1 if y >= z else 2]
                if state.worst_probes[vertex] < 0 or misses[n] > misses[state.worst_probes[vertex]]:
                    state.worst_probes[vertex] = n
                if misses[n] > _TROUBLE * tolerance:
                    active[vertex] = max(active[vertex], _ACTIVE_SWEEPS - 1)
    for face in range(len(faces)):
        if state.moved[face]:
            a = row(points, faces[face, 0])
            u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
            center = plus(a, 1 / 3, plus(u, 1.0, v))
            gap = follow(state.surface, center, state.center_feet, face, state.scratch, 2 * tolerance)
            if dot(cross(u, v), row(state.normals, state.center_feet.faces[face])) < 0:
                gap = _change_sides(state, face, center, cross(u, v), gap)
            normal = row(state.normals, state.center_feet.faces[face])
            store(state.target_normals, face, normal)
            state.gaps[face], state.shapes[face], state.moved[face] = gap, shape(u, v, normal), False
            if gap > _TROUBLE * tolerance:
                for k in range(3):
                    active[faces[face, k]] = _ACTIVE_SWEEPS
