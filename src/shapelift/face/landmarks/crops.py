"""Square, upright crops round a face. Points of the plane are complex numbers here: x + iy, y down."""

from dataclasses import dataclass

import numpy as np

from shapelift.face.model.dense_points import SKIN_POINTS

CROP_RADIUS_MM = 105.0
CROP_CENTER_MM = (0, 8, 74)
"""On the mean head: behind the nose, so that a profile fits too."""


@dataclass(frozen=True)
class Crop:
    center: complex
    axis: complex
    """From the centre to the middle of the crop's right edge, in pixels."""

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """(L, 2) pixel positions of crop positions, which run from -1 to 1."""
        return as_pairs(self.center + self.axis * as_complex(points))

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        return as_pairs((as_complex(points) - self.center) / self.axis)

    def moved_from(self, other: "Crop") -> float:
        """How far a corner may have moved, over the radius."""
        return (abs(self.center - other.center) + abs(self.axis - other.axis)) / abs(self.axis)

    def resized(self, radius_mm: float) -> "Crop":
        """A face's crop, made to reach this far on the head."""
        return Crop(self.center, self.axis * radius_mm / CROP_RADIUS_MM)

    def close_up(self, points: np.ndarray, radius_mm: float) -> "Crop":
        """A smaller crop of the same face, about the mean of (P, 2) points."""
        return Crop(complex(*points.mean(axis=0)), self.axis * radius_mm / CROP_RADIUS_MM)


def affine_camera(points: np.ndarray, head: np.ndarray) -> np.ndarray:
    """(4, 2) the affine map from (L, 3) dense points on a head to the same (L, 2) in a picture.

    The details are left out: they crowd on what moves.
    """
    design = np.column_stack([head[:SKIN_POINTS], np.ones(SKIN_POINTS)])
    return np.linalg.solve(design.T @ design, design.T @ points[:SKIN_POINTS])


def crop_around(points: np.ndarray, head: np.ndarray) -> Crop:
    """The crop for (L, 2) dense points, given the same (L, 3) points in mm on a head centred for cropping."""
    camera = affine_camera(points, head)
    scale = np.sqrt((camera[:3] ** 2).sum() / 2)
    up = complex(*camera[1])
    return Crop(complex(*camera[3]), 1j * up / (abs(up) or 1) * scale * CROP_RADIUS_MM)


def standardized(crops: np.ndarray) -> np.ndarray:
    """(B, H, W, 3) float32 pictures with zero mean and unit spread over their middles, where the face is."""
    quarter = crops.shape[1] // 4
    middle = crops[:, quarter:-quarter:2, quarter:-quarter:2].reshape(len(crops), -1)
    mean, spread = middle.mean(axis=1), middle.std(axis=1) + np.float32(0.01)
    return (crops - mean[:, None, None, None]) * (1 / spread)[:, None, None, None]


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
