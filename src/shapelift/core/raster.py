"""The z-buffer rasteriser. Pixel (row, column) has its centre at x = column + 0.5, y = row + 0.5."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import kernel

_EDGE_SLACK = 1e-9  # in barycentric weight: rounding must not open cracks along shared edges


@dataclass(frozen=True, eq=False)
class Raster:
    """The nearest surface point at each pixel."""

    faces: np.ndarray
    """(H, W) int32; -1 where nothing was drawn."""
    weights: np.ndarray
    """(H, W, 3) float32 barycentric weights."""
    depth: np.ndarray
    """(H, W) float32; infinite where nothing was drawn."""

    @property
    def mask(self) -> np.ndarray:
        return self.faces >= 0

    def interpolate(self, faces: np.ndarray, vertex_values: np.ndarray) -> np.ndarray:
        """(H, W, C) float32 blends of (V, C) values over (F, 3) faces; zero where nothing was drawn."""
        image = np.zeros((*self.faces.shape, vertex_values.shape[1]), np.float32)
        values = np.array(vertex_values, np.float32, order="C")
        _blend(self.faces, self.weights, np.array(faces, np.int32, order="C"), values, image)
        return image


def rasterize(
    points: np.ndarray, faces: np.ndarray, height: int, width: int, *, perspective: bool = False
) -> Raster:
    """Draw both sides of (F, 3) faces whose (V, 3) points are x, y in pixels and depth (less is nearer).

    With `perspective`, depth is the distance along the camera's axis, weights are those of the
    3D triangle, and faces that reach behind the camera are left out.
    """
    raster = Raster(
        np.full((height, width), -1, np.int32),
        np.zeros((height, width, 3), np.float32),
        np.full((height, width), np.inf, np.float32),
    )
    points, faces = np.array(points, np.float64, order="C"), np.array(faces, np.int32, order="C")
    _draw(points, faces, perspective, raster.faces, raster.weights, raster.depth)
    return raster


@kernel
def _draw(
    points: np.ndarray,
    faces: np.ndarray,
    perspective: bool,
    seen: np.ndarray,
    weights: np.ndarray,
    depth: np.ndarray,
) -> None:
    height, width = seen.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = points[a, 0], points[a, 1], points[a, 2]
        bx, by, bz = points[b, 0], points[b, 1], points[b, 2]
        cx, cy, cz = points[c, 0], points[c, 1], points[c, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not 0 < abs(area) < np.inf or (perspective and min(az, bz, cz) <= 0):
            continue
        left = int(np.ceil(min(max(min(ax, bx, cx) - 0.5, 0.0), width)))
        right = int(np.floor(max(min(max(ax, bx, cx) - 0.5, width - 1.0), -1.0)))
        top = int(np.ceil(min(max(min(ay, by, cy) - 0.5, 0.0), height)))
        bottom = int(np.floor(max(min(max(ay, by, cy) - 0.5, height - 1.0), -1.0)))
        scale = 1 / area
        for row in range(top, bottom + 1):
            dy = row + 0.5 - ay
            for column in range(left, right + 1):
                dx = column + 0.5 - ax
                v = (dx * (cy - ay) - dy * (cx - ax)) * scale
                w = (dy * (bx - ax) - dx * (by - ay)) * scale
                u = 1 - v - w
                if min(u, v, w) < -_EDGE_SLACK:
                    continue
                if perspective:
                    z = 1 / (u / az + v / bz + w / cz)
                    u, v, w = u * z / az, v * z / bz, w * z / cz
                else:
                    z = u * az + v * bz + w * cz
                if z < depth[row, column]:
                    depth[row, column], seen[row, column] = z, face
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = u, v, w


@kernel
def _blend(
    seen: np.ndarray, weights: np.ndarray, faces: np.ndarray, values: np.ndarray, image: np.ndarray
) -> None:
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            if seen[row, column] >= 0:
                for corner in range(3):
                    vertex, weight = faces[seen[row, column], corner], weights[row, column, corner]
                    for channel in range(values.shape[1]):
                        image[row, column, channel] += weight * values[vertex, channel]
