"""The maps between an input and its remeshed surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.remeshing.surface import Surface
from shapelift.mesh.remeshing.walking import Walkable, feet_on, nearest_starts, walk


@dataclass(frozen=True, eq=False)
class Correspondence:
    source: Mesh
    surface: Surface
    result: Walkable
    """The finest level, at unit size."""
    under_faces: np.ndarray
    """(F,) the face of `surface` under each face of the result."""
    under_vertices: np.ndarray
    """(V,) and under each vertex."""

    def faces_on_source(self) -> np.ndarray:
        return self.surface.repaired.source_faces[self.under_faces]

    def vertices_on_source(self) -> SurfacePoints:
        faces = self.surface.repaired.source_faces[self.under_vertices]
        corners = self.surface.to_unit(self.source.vertices[self.source.faces[faces].ravel()])
        apart = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
        triangles = Walkable(corners, apart, np.full_like(apart, -1))
        return SurfacePoints(
            faces, walk(triangles, self.result.points, feet_on(np.arange(len(faces)))).weights
        )

    def source_faces_on_result(self) -> np.ndarray:
        return self._on_result(self.source.face_centers, self._starts).faces

    def source_vertices_on_result(self) -> SurfacePoints:
        starts, kept = np.full(len(self.source.vertices), -1), self._starts >= 0
        starts[self.source.faces[kept]] = self._starts[kept, None]
        return self._on_result(self.source.vertices, starts)

    @cached_property
    def _starts(self) -> np.ndarray:
        """A face of the result near each input triangle; -1 for those that repair dropped."""
        starts = np.full(len(self.source.faces), -1)
        starts[self.surface.repaired.source_faces] = nearest_starts(self.surface.shape, self.under_faces)
        return starts

    def _on_result(self, points: np.ndarray, starts: np.ndarray) -> SurfacePoints:
        points, starts, lost = self.surface.to_unit(points), starts.copy(), starts < 0
        if lost.any():
            starts[lost] = (
                SurfaceIndex(Mesh(self.result.points, self.result.faces)).closest(points[lost])[0].faces
            )
        feet = walk(self.result, points, feet_on(starts))
        return SurfacePoints(feet.faces, feet.weights)
