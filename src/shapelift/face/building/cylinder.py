"""Cylindrical maps of a head: the outermost surface at each angle and height (the paper's section 2)."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.raster import rasterize
from shapelift.core.surface import SurfacePoints

ROWS, COLUMNS = 256, 512
_AXIS_Z, _TOP, _ROW_MM = 20.0, 150.0, 1.1


def unrolled(points: np.ndarray) -> np.ndarray:
    """(N, 3) column, row and radius of (N, 3) points in the model's frame. The seam is at the back."""
    x, y, z = (points - (0, 0, _AXIS_Z)).T
    return np.column_stack(
        [(np.arctan2(x, z) / (2 * np.pi) + 0.5) * COLUMNS, (_TOP - y) / _ROW_MM, np.hypot(x, z)]
    )


@dataclass(frozen=True, eq=False)
class CylinderMap:
    mask: np.ndarray
    """(H, W) where there is a surface."""
    points: SurfacePoints
    """The surface at those pixels."""
    radius: np.ndarray
    """(H, W) mm; zero where there is none."""

    @classmethod
    def of(cls, mesh: Mesh) -> "CylinderMap":
        places = unrolled(mesh.vertices)
        kept = np.flatnonzero(np.ptp(places[:, 0][mesh.faces], axis=1) < COLUMNS / 8)
        raster = rasterize(places * (1, 1, -1), mesh.faces[kept], ROWS, COLUMNS)
        mask = raster.mask
        return cls(
            mask,
            SurfacePoints(kept[raster.faces[mask]], raster.weights[mask]),
            np.where(mask, -raster.depth, 0),
        )

    def picture(self, values: np.ndarray) -> np.ndarray:
        """(H, W, C) float32 with the (N, C) values of `points`."""
        picture = np.zeros((ROWS, COLUMNS, values.shape[1]), np.float32)
        picture[self.mask] = values
        return picture
