"""What a mesh file holds."""

from dataclasses import dataclass, field

import numpy as np

from shapelift.core.mesh import Mesh


@dataclass(frozen=True, eq=False)
class MeshFile:
    """A file's vertices and polygons in its own order, the polygons cut into F triangles."""

    mesh: Mesh
    polygon_sizes: np.ndarray | None = None
    """(P,) corners of each polygon, which gave that many triangles less two; None if all are triangles."""
    vertex_colors: np.ndarray | None = None
    """(V, 3) from 0 to 1."""
    face_colors: np.ndarray | None = None
    """(F, 3) from 0 to 1."""
    uv: np.ndarray | None = None
    """(U, 2) texture coordinates with v up."""
    uv_faces: np.ndarray | None = None
    """(F, 3) rows of `uv`."""
    texture: np.ndarray | None = None
    """(H, W, 3) uint8."""
    vertex_properties: dict[str, np.ndarray] = field(default_factory=dict)
    """A PLY file's other (V,) properties."""
    face_properties: dict[str, np.ndarray] = field(default_factory=dict)
    """A PLY file's other (P,) properties."""

    @property
    def polygon_count(self) -> int:
        return len(self.mesh.faces if self.polygon_sizes is None else self.polygon_sizes)

    @property
    def face_polygons(self) -> np.ndarray:
        """(F,) the polygon that each triangle came from."""
        polygons = np.arange(self.polygon_count)
        return (
            polygons if self.polygon_sizes is None else polygons.repeat(np.maximum(self.polygon_sizes - 2, 0))
        )
