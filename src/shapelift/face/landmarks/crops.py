"""Square, upright crops round a face. Points of the plane are complex numbers here: x + iy, y down."""

from dataclasses import dataclass

import numpy as np

CROP_RADIUS_MM = 105.0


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


def crop_around(points: np.ndarray, head: np.ndarray, weights: np.ndarray | None = None) -> Crop:
    """The crop for (L, 2) points, given the same (L, 3) points in mm on a head centred for cropping."""
    weights = np.ones((len(points), 1)) if weights is None else weights[:, None]
    design = np.column_stack([head, np.ones(len(head))])
    camera = np.linalg.lstsq(design * weights, points * weights, rcond=None)[0]  # (4, 2), affine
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
