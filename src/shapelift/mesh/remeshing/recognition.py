"""Recognising an input that already has subdivision connectivity."""

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.mesh.remeshing.correspondence import Correspondence, Target
from shapelift.mesh.remeshing.foot_points import Probes
from shapelift.mesh.remeshing.goals import ACCURATE
from shapelift.mesh.remeshing.walking import adjacency_mesh
from shapelift.mesh.subdivision import find_levels, subdivision_order

MAX_DEPTH = 12


def recognize(
    target: Target, base: int | None, depth: int | None
) -> tuple[list[Mesh], Correspondence] | None:
    """The input's own levels and their maps, if it has any after welding and they fit the settings."""
    source, surface = target.source, target.surface
    repaired, count = surface.repaired, len(source.faces)
    depths = [
        d
        for d in range(1, MAX_DEPTH + 1)
        if count % 4**d == 0 and depth in (None, d) and base in (None, count // 4**d)
    ]
    if not depths or len(repaired.source_faces) != count or not np.bincount(repaired.source_faces).all():
        return None
    under_faces = np.empty(count, np.int32)
    under_faces[repaired.source_faces] = np.arange(count)
    # The file's own numbering of vertices is kept where it can be.
    mesh = (
        Mesh(repaired.mesh.vertices, repaired.mesh.faces.take(under_faces, axis=0))
        if repaired.repairs
        else source
    )
    levels = find_levels(mesh)
    if len(levels) <= max(depths) and (base or depth or not _is_grid(mesh)):
        order = subdivision_order(mesh.faces, mesh.twins)
        if len(deeper := find_levels(Mesh(mesh.vertices, mesh.faces.take(order)))) > len(levels):
            levels, under_faces = deeper, under_faces[order[:, 0] // 3]
    if not (depths := [d for d in depths if d < len(levels)]):
        return None
    mesh = levels[-1]
    under_vertices = np.zeros(len(mesh.vertices), np.int32)
    under_vertices[mesh.faces] = under_faces[:, None]
    result, used = (
        adjacency_mesh(surface.to_unit(mesh.vertices), mesh.faces, mesh.twins),
        np.bincount(mesh.faces.ravel()).nonzero(),
    )
    probes = Probes(result.points[used], under_vertices[used])
    return levels[-1 - max(depths) :], Correspondence(
        target, result, under_faces, under_vertices, probes, ACCURATE
    )


def _is_grid(mesh: Mesh) -> bool:
    """Whether every inner vertex has six faces. A height field or a torus has that unsubdivided."""
    valences = np.bincount(mesh.faces.ravel())
    valences[mesh.halfedges[mesh.boundary_halfedges]] = 0
    return bool(((valences == 6) | (valences == 0)).all())
