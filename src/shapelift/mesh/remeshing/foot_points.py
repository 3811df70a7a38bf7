"""A mesh near a surface, with the points of each that are nearest the other."""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import group_by, halfedge_ends, number_edges, pair_halfedges
from shapelift.mesh.remeshing.surface import Surface
from shapelift.mesh.remeshing.vectors import Vector, cross, dot, minus, plus, row, store
from shapelift.mesh.remeshing.walking import (
    Feet,
    Trail,
    Walkable,
    descend,
    empty_trail,
    feet_on,
    follow,
    nearest_starts,
    walk,
    walkable,
)

_TOLERANCE = 0.12  # of the square root of a face's mean area
_TROUBLE = 3.0  # tolerances, beyond which a gap keeps the vertices round it moving
_HOT = 3  # for so many sweeps


class Contact(NamedTuple):
    """The mesh has V vertices and F faces. N probes are the vertices of the surface that shape it most."""

    mesh: Walkable
    surface: Walkable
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
    center_feet: Feet
    """The F centres on the surface."""
    beneath: np.ndarray
    """(F, 3) the surface's normal there."""
    gaps: np.ndarray
    """(F,) the distance to there."""
    shapes: np.ndarray
    """(F,) as `shape`, along `beneath`."""
    moved: np.ndarray
    """(F,) whether the face has moved since the feet were found."""
    probes: np.ndarray
    """(N, 3)."""
    probe_feet: Feet
    misses: np.ndarray
    """(N,) how far each probe lies off the mesh."""
    pulls: np.ndarray
    """(V,) of the probes whose feet are nearest this vertex, the one that is missed most; or -1."""
    heat: np.ndarray
    """(V,) for how many more sweeps a vertex is active."""
    trail: Trail


def make_contact(
    surface: Surface, points: np.ndarray, faces: np.ndarray, anchors: np.ndarray, probes: np.ndarray
) -> Contact:
    """`points` lie in the surface's faces `anchors`; `probes` are indices of its vertices."""
    twins, (tails, tips) = pair_halfedges(*number_edges(faces)), halfedge_ends(faces)
    railed, owners, rails = _with_rails(surface.shape)
    starts, corners = group_by(faces, len(points))
    center_feet, anchors = feet_on(anchors[faces[:, 0]]), anchors.astype(np.int32)
    rim, open_edges = np.full((len(points), 2), -1, np.int32), np.flatnonzero(twins < 0)
    if len(on_rim := tails[open_edges]):
        rim[on_rim, 0], rim[tips[open_edges], 1] = tips[open_edges], on_rim
        choices = rails[surface.shape.faces[anchors[on_rim]]]  # a walk from each corner of the anchor
        choices, targets = (
            np.where(choices < 0, anchors[on_rim, None], choices).ravel(),
            points[on_rim.repeat(3)],
        )
        feet = walk(railed, targets, feet_on(choices))
        distances = np.linalg.norm(feet.points - targets, axis=1) + (choices < len(surface.areas))
        anchors[on_rim] = feet.faces[3 * np.arange(len(on_rim)) + distances.reshape(-1, 3).argmin(axis=1)]
    vertex_faces = np.empty(len(surface.shape.points), np.int64)
    vertex_faces[surface.shape.faces] = np.arange(len(surface.areas))[:, None]
    contact = Contact(
        mesh=walkable(points, faces, twins),
        surface=railed,
        owners=owners,
        normals=surface.normals.take(owners, axis=0),
        tolerance=_TOLERANCE * float(np.sqrt(surface.areas.sum() / len(faces))),
        starts=starts,
        rings=np.stack([corners // 3, tails.take(corners), tips.take(corners)], axis=1),
        rim=rim,
        anchors=anchors,
        center_feet=center_feet,
        beneath=np.empty((len(faces), 3)),
        gaps=np.empty(len(faces)),
        shapes=np.empty(len(faces)),
        moved=np.ones(len(faces), np.bool_),
        probes=surface.shape.points[probes],
        probe_feet=feet_on(nearest_starts(surface.shape, center_feet.faces)[vertex_faces[probes]]),
        misses=np.empty(len(probes)),
        pulls=np.empty(len(points), np.int32),
        heat=np.zeros(len(points), np.int8),
        trail=empty_trail(max(len(faces), len(owners))),
    )
    observe(contact, True)
    return contact


def _with_rails(surface: Walkable) -> tuple[Walkable, np.ndarray, np.ndarray]:
    """`Contact.surface`, `Contact.owners`, and the boundary edge that leaves each vertex (or -1)."""
    points, faces, neighbors = surface
    owners, k = np.divmod(np.flatnonzero(neighbors < 0), 3)
    tails, tips = faces[owners, (k + 1) % 3], faces[owners, (k + 2) % 3]
    leaving, arriving = np.full((2, len(points)), -1, np.int32)
    leaving[tails] = arriving[tips] = len(faces) + np.arange(len(owners))
    railed = Walkable(
        points,
        np.vstack([faces, np.stack([tails, tips, tips], axis=1)]),
        np.vstack([neighbors, np.stack([leaving[tips], arriving[tails], arriving[tails]], axis=1)]),
    )
    return railed, np.concatenate([np.arange(len(faces)), owners]), leaving


@inner
def shape(a: Vector, b: Vector, normal: Vector) -> float:
    """Of the triangle (0, a, b) seen along `normal`: 0.87 if equilateral, 0 if flat, below if turned over."""
    return dot(cross(a, b), normal) / (dot(a, a) + dot(b, b) - dot(a, b) + 1e-100)


@inner
def spokes(contact: Contact, ring: int, center: Vector) -> tuple[Vector, Vector]:
    """The two other corners in a row of `contact.rings`, from `center`."""
    points, rings = contact.mesh.points, contact.rings
    return minus(row(points, rings[ring, 1]), center), minus(row(points, rings[ring, 2]), center)


@inner
def place(contact: Contact, vertex: int, point: Vector) -> None:
    store(contact.mesh.points, vertex, point)
    for ring in range(contact.starts[vertex], contact.starts[vertex + 1]):
        contact.moved[contact.rings[ring, 0]] = True


@inner
def _change_sides(contact: Contact, face: int, center: Vector, facing: Vector, gap: float) -> float:
    """On a thin sheet a foot may stand on the wrong side. Walk again from the places round about."""
    feet = contact.center_feet
    for k in range(9):
        if k < 3:
            start = contact.anchors[contact.mesh.faces[face, k]]
        elif k < 6:
            start = (
                feet.faces[contact.mesh.neighbors[face, k - 3]]
                if contact.mesh.neighbors[face, k - 3] >= 0
                else -1
            )
        else:
            start = contact.surface.neighbors[feet.faces[face], k - 6]
        if start >= 0 and dot(facing, row(contact.normals, start)) > 0:
            end, _, _, foot, distance = descend(
                contact.surface, center, contact.owners[start], contact.trail, np.inf
            )
            if distance < gap + contact.tolerance / 8 and dot(facing, row(contact.normals, end)) > 0:
                feet.faces[face] = end
                store(feet.points, face, foot)
                return distance
    return gap


@bare_kernel
def observe(contact: Contact, with_probes: bool) -> None:
    """Bring the feet up to date wherever faces have moved, and heat the vertices where gaps are wide."""
    (points, faces, _), heat, tolerance = contact.mesh, contact.heat, contact.tolerance
    if with_probes:
        for vertex in range(len(points)):
            contact.pulls[vertex] = -1
        feet, misses = contact.probe_feet, contact.misses
        for n in range(len(misses)):
            if contact.moved[feet.faces[n]]:
                misses[n] = follow(contact.mesh, row(contact.probes, n), feet, n, contact.trail, tolerance)
            if misses[n] > tolerance / 8:
                x, y, z = row(feet.weights, n)
                vertex = faces[feet.faces[n], 0 if x >= max(y, z) else 1 if y >= z else 2]
                if contact.pulls[vertex] < 0 or misses[n] > misses[contact.pulls[vertex]]:
                    contact.pulls[vertex] = n
                if misses[n] > _TROUBLE * tolerance:
                    heat[vertex] = max(heat[vertex], _HOT - 1)
    for face in range(len(faces)):
        if contact.moved[face]:
            a = row(points, faces[face, 0])
            u, v = minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a)
            center = plus(a, 1 / 3, plus(u, 1.0, v))
            gap = follow(contact.surface, center, contact.center_feet, face, contact.trail, 2 * tolerance)
            if dot(cross(u, v), row(contact.normals, contact.center_feet.faces[face])) < 0:
                gap = _change_sides(contact, face, center, cross(u, v), gap)
            normal = row(contact.normals, contact.center_feet.faces[face])
            store(contact.beneath, face, normal)
            contact.gaps[face], contact.shapes[face], contact.moved[face] = gap, shape(u, v, normal), False
            if gap > _TROUBLE * tolerance:
                for k in range(3):
                    heat[faces[face, k]] = _HOT
