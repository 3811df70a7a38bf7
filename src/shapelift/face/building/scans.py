"""A scan: its surface, its colours, and pictures of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, load
from shapelift.core.surface import SurfacePoints

ScanSource = StrPath | Mesh | MeshFile
_LEAST_COLOR_SPREAD = 0.01  # exporters give an untextured mesh one flat colour


@dataclass(frozen=True, eq=False)
class Scan:
    content: MeshFile

    @classmethod
    def open(cls, source: ScanSource) -> "Scan":
        if not isinstance(source, Mesh | MeshFile):
            source = load(source)
        scan = cls(source if isinstance(source, MeshFile) else MeshFile(source))
        if not scan.mesh.face_areas.sum() > 0:
            raise ShapeliftError("has no surface. Export the scan as a mesh, not as points.")
        return scan

    @property
    def mesh(self) -> Mesh:
        return self.content.mesh

    @cached_property
    def is_colored(self) -> bool:
        faces = np.arange(0, len(self.mesh.faces), 1 + len(self.mesh.faces) // 2000)
        colors = self.colors(SurfacePoints(faces, np.full((len(faces), 3), 1 / 3)))
        return bool(colors.std(axis=0).max() > _LEAST_COLOR_SPREAD)

    def colors(self, points: SurfacePoints) -> np.ndarray:
        """(N, 3) from 0 to 1; grey if the scan has none."""
        colors = self.content.colors_at(points)
        return np.full((len(points), 3), 0.75) if colors is None else colors

    @cached_property
    def rim_faces(self) -> np.ndarray:
        """(F,) mask of the faces at the scan's border and round its holes; texture seams are neither."""
        vertices = np.ascontiguousarray(self.mesh.vertices + 0.0)
        welded = np.unique(vertices.view("V24").ravel(), return_inverse=True)[1]
        whole = Mesh(vertices, welded[self.mesh.faces])
        on_rim = np.zeros(len(vertices), bool)
        on_rim[whole.halfedges[whole.boundary_halfedges]] = True
        return on_rim[whole.faces].any(axis=1)
