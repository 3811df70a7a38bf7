"""The perspective camera. In its frame +X is right, +Y is up, and it looks along -Z."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

FILM_DIAGONAL = 43.27
"""Millimetres across a 35 mm frame, which equivalent focal lengths refer to."""


@dataclass(frozen=True)
class Camera:
    """A pinhole whose axis meets the middle of the picture. Pixels count from the top left, y down."""

    size: tuple[int, int] = (512, 512)
    """Width and height in pixels."""
    focal_length: float = 1600.0
    """In pixels."""
    distance: float = 1000.0
    """Millimetres to `pivot`, along the axis."""
    yaw: float = 0.0
    """Degrees by which the head is turned towards the picture's right."""
    pitch: float = 0.0
    """Degrees by which it then nods down."""
    roll: float = 0.0
    """Degrees by which it then leans counter-clockwise."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Millimetres from the axis to `pivot`, right and up."""
    pivot: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The point of the head that it turns about."""

    @cached_property
    def rotation(self) -> np.ndarray:
        """(3, 3) from the head's frame to the camera's."""
        return rotation_matrix(*map(math.radians, (self.yaw, self.pitch, self.roll)))

    @cached_property
    def translation(self) -> np.ndarray:
        """(3,) where `pivot` is in the camera's frame."""
        return np.array([*self.offset, -self.distance])

    @property
    def scale(self) -> float:
        """Pixels a millimetre at `pivot`."""
        return self.focal_length / self.distance

    @property
    def focal_length_35mm(self) -> float:
        return self.focal_length * FILM_DIAGONAL / math.hypot(*self.size)

    def to_camera(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points of the head in the camera's frame."""
        moved = (points.reshape(-1, 3) - self.pivot) @ self.rotation.T + self.translation
        return moved.reshape(points.shape)

    def to_pixels(self, seen: np.ndarray) -> np.ndarray:
        """(N, 3) x, y and depth of points in the camera's frame."""
        depth = -seen[:, 2]
        zoom = self.focal_length / np.maximum(depth, 1e-3)
        width, height = self.size
        return np.column_stack([width / 2 + seen[:, 0] * zoom, height / 2 - seen[:, 1] * zoom, depth])

    def project(self, points: np.ndarray) -> np.ndarray:
        """(N, 2) pixels of (N, 3) points of the head."""
        return self.to_pixels(self.to_camera(points))[:, :2]

    def pixel_derivatives(self, seen: np.ndarray) -> np.ndarray:
        """(N, 2, 3) change of the pixel with a point in the camera's frame."""
        zoom = self.focal_length / -seen[:, 2]
        derivatives = np.zeros((len(seen), 2, 3))
        derivatives[:, 0, 0], derivatives[:, 1, 1] = zoom, -zoom
        derivatives[:, 0, 2] = -zoom * seen[:, 0] / seen[:, 2]
        derivatives[:, 1, 2] = zoom * seen[:, 1] / seen[:, 2]
        return derivatives

    def resized(self, factor: float) -> "Camera":
        """The same view in a picture `factor` times as wide."""
        width, height = (max(1, round(side * factor)) for side in self.size)
        return replace(self, size=(width, height), focal_length=self.focal_length * factor)


def rotation_matrix(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """About Y, then X, then Z, in radians. This order has no gimbal lock in profile."""
    (sy, sp, sr), (cy, cp, cr) = map(math.sin, (yaw, pitch, roll)), map(math.cos, (yaw, pitch, roll))
    return np.array(
        [
            [cr * cy - sr * sp * sy, -sr * cp, cr * sy + sr * sp * cy],
            [sr * cy + cr * sp * sy, cr * cp, sr * sy - cr * sp * cy],
            [-cp * sy, sp, cp * cy],
        ]
    )
