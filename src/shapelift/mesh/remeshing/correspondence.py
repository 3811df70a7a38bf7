"""The maps between an input and its remeshed surface."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapelift.core.adjacency import find_twins
from shapelift.core.mesh import Mesh, read_only
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.remeshing.fitting import fit
from shapelift.mesh.remeshing.foldovers import remove_foldovers
from shapelift.mesh.remeshing.foot_points import FitState, Probes, restart_walks, start_fit
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.surface import Surface
from shapelift.mesh.remeshing.walking import AdjacencyMesh, foot_points_on, nearest_starts, walk

_REFIT_SWEEPS = 4  # more than at first, since the vertices were placed for a finer level


@dataclass(frozen=True, eq=False)
class Target:
    """An input, and the surface that stands for it in remeshing."""

    source: Mesh
    surface: Surface
    set_aside: np.ndarray
    """Whether each triangle of `source` is left out."""
    wrapped: bool
    """If so, `surface` lies round the source, and its `source_faces` mean nothing."""

    @cached_property
    def unit_source(self) -> AdjacencyMesh:
        """The source at unit size, as triangles that lead nowhere."""
        faces = np.array(self.source.faces)
        return AdjacencyMesh(self.surface.to_unit(self.source.vertices), faces, np.full_like(faces, -1))

    @cached_property
    def index(self) -> SurfaceIndex:
        """Of the source's triangles that are not set aside, at unit size."""
        return SurfaceIndex(Mesh(self.unit_source.points, self.source.faces[~self.set_aside]))

    def on_source(self, points: np.ndarray, under: np.ndarray) -> SurfacePoints:
        """Where on the source lie (N, 3) points at unit size, given the faces of `surface` under them."""
        if self.wrapped:
            feet = self.index.closest(points)[0]
            return SurfacePoints(np.flatnonzero(~self.set_aside)[feet.faces], feet.weights)
        faces = self.surface.repaired.source_faces[under]
        return SurfacePoints(faces, walk(self.unit_source, points, foot_points_on(faces)).weights)


@dataclass(frozen=True, eq=False)
class Correspondence:
    target: Target
    result: AdjacencyMesh
    """The finest level, at unit size."""
    under_faces: np.ndarray
    """(F,) the face of the target's surface under each face of the result."""
    under_vertices: np.ndarray
    """(V,) and under each vertex."""
    probes: Probes
    goals: Goals

    @classmethod
    def of(cls, target: Target, state: FitState, probes: Probes, goals: Goals) -> "Correspondence":
        return cls(target, state.mesh, state.center_feet.faces, state.owners[state.anchors], probes, goals)

    @cached_property
    def faces_on_source(self) -> np.ndarray:
        if not self.target.wrapped:
            return read_only(self.target.surface.repaired.source_faces[self.under_faces])
        return self.target.on_source(self._result_mesh.face_centers, self.under_faces).faces

    @cached_property
    def vertices_on_source(self) -> SurfacePoints:
        return self.target.on_source(self.result.points, self.under_vertices)

    @cached_property
    def source_faces_on_result(self) -> np.ndarray:
        return self._on_result(self.target.source.face_centers, self._starts).faces

    @cached_property
    def source_vertices_on_result(self) -> SurfacePoints:
        source = self.target.source
        starts, kept = np.full(len(source.vertices), -1), self._starts >= 0
        starts[source.faces[kept]] = self._starts[kept, None]
        return self._on_result(source.vertices, starts)

    def points_on_source(self, points: SurfacePoints) -> SurfacePoints:
        """The source's points under points of the result, which may lie a little beyond their faces."""
        positions, under = (
            points.interpolate(self.result.faces, self.result.points),
            self.under_faces[points.faces],
        )
        if not self.target.wrapped:
            under = walk(self.target.surface.shape, positions, foot_points_on(under)).faces
        return self.target.on_source(positions, under)

    def refitted(self, level: Mesh) -> "Correspondence":
        """The maps for a coarser level, once that is fitted to the surface as a mesh in its own right."""
        count, faces = len(level.vertices), np.array(level.faces)
        points, anchors = self.result.points[:count], self.under_vertices[:count]
        state = start_fit(self.target.surface, points, faces, anchors, self.probes)
        # The last descendant of each face is its most central.
        restart_walks(state, np.arange(len(faces)), self.under_faces[-len(faces) :])
        fit(state, self.goals._replace(sweeps=max(self.goals.sweeps, _REFIT_SWEEPS)))
        if remove_foldovers(state):
            return Correspondence.of(self.target, state, self.probes, self.goals)
        as_it_was = AdjacencyMesh(points, faces, find_twins(faces).reshape(-1, 3) // 3)
        return replace(
            self, result=as_it_was, under_faces=self.under_faces[-len(faces) :], under_vertices=anchors
        )

    @cached_property
    def _result_mesh(self) -> Mesh:
        return Mesh(self.result.points, self.result.faces)

    @cached_property
    def _starts(self) -> np.ndarray:
        """A face of the result near each input triangle; -1 for those that the surface does not hold."""
        starts, surface = np.full(len(self.target.source.faces), -1), self.target.surface
        if not self.target.wrapped:
            starts[surface.repaired.source_faces] = nearest_starts(surface.shape, self.under_faces)
        return starts

    def _on_result(self, points: np.ndarray, starts: np.ndarray) -> SurfacePoints:
        points, starts, lost = self.target.surface.to_unit(points), starts.copy(), starts < 0
        if lost.any():
            starts[lost] = SurfaceIndex(self._result_mesh).closest(points[lost])[0].faces
        feet = walk(self.result, points, foot_points_on(starts))
        return SurfacePoints(feet.faces, feet.weights)
