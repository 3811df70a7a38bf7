"""Polar coordinates on the scalp: the bearing round the head, and the distance down from the crown."""

from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from shapelift.core.mesh import unit
from shapelift.face.model.morphable import FaceModel
from shapelift.face.texture.region_masks import region_masks

# In millimetres on the mean head.
_CENTER = np.array([0, 22.0, -80.0])  # of the skull, from between the eyes
RADIUS = 90.0
EQUATOR = RADIUS * np.pi / 2
"""The depth at which hair stops lying on the skull and may hang. Below it, depth is plain height."""
DEPTHS = np.arange(0, 331.0, 6)
BEARINGS = np.linspace(-180, 180, 56, endpoint=False) + 180 / 56
"""Degrees from the front towards the person's left. Reversing them mirrors the head."""
_NEIGHBOURS = 8


class ScalpGrid:
    """A grid of B `BEARINGS` by D `DEPTHS`, bound to a model's skin without its ears."""

    def __init__(self, model: FaceModel) -> None:
        masks = region_masks(model)
        x, y, z = (masks.anatomy.vertices - _CENTER).T
        self.bearings = np.degrees(np.arctan2(x, z))
        """(V,)."""
        self.depths = np.where(y > 0, RADIUS * np.arctan2(np.hypot(x, z), y), EQUATOR - y)
        """(V,)."""
        self.outward = _directions(BEARINGS[:, None], DEPTHS)
        """(B, D, 3) unit vectors from the skull's centre, or below it, from its axis."""
        skin = np.flatnonzero(masks.skin & (masks.ears < 0.01))
        tree = KDTree(_on_capsule(self.bearings[skin], self.depths[skin]))
        gaps, nearest = tree.query(_on_capsule(BEARINGS[:, None], DEPTHS), _NEIGHBOURS)
        self.vertices, self._weights = skin[nearest], 1 / (gaps + 3) ** 2
        self._weights /= self._weights.sum(axis=2, keepdims=True)
        self.hairline = self._depth_of(self.at(masks.anatomy.above_hairline))
        """(B,) the depth of a usual hairline."""
        self.brow_line = self._depth_of(self.at(masks.anatomy.vertices[:, 1] - masks.anatomy.points[19, 1]))

    def at(self, values: np.ndarray) -> np.ndarray:
        """(B, D) the (V,) values."""
        return (values[self.vertices] * self._weights).sum(axis=2)

    def skull(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a head's (V, 3) vertices: (B, D, 3) points of the axis, and (B, D) radii along `outward`."""
        points = np.dstack([self.at(axis) for axis in vertices.T])
        ring = points[:, np.searchsorted(DEPTHS, EQUATOR) - 1]
        axis = (ring.min(axis=0) + ring.max(axis=0)) / 2 - np.maximum(DEPTHS - EQUATOR, 0)[:, None] * (
            0,
            1,
            0,
        )
        radii = ((points - axis) * self.outward).sum(axis=2)
        return np.broadcast_to(axis, points.shape), ndimage.gaussian_filter(
            radii, 1, mode=("wrap", "nearest")
        )

    def _depth_of(self, heights: np.ndarray) -> np.ndarray:
        """(B,) where (B, D) values first fall through zero."""
        depths = np.array([np.interp(0, np.maximum.accumulate(-column), DEPTHS) for column in heights])
        return (depths + depths[::-1]) / 2


def _directions(bearings: np.ndarray, depths: np.ndarray) -> np.ndarray:
    polar, around = np.minimum(depths / RADIUS, np.pi / 2), np.radians(bearings)
    parts = np.sin(polar) * np.sin(around), np.cos(polar), np.sin(polar) * np.cos(around)
    return unit(np.stack(np.broadcast_arrays(*parts), axis=-1))


def _on_capsule(bearings: np.ndarray, depths: np.ndarray) -> np.ndarray:
    return RADIUS * _directions(bearings, depths) - np.maximum(depths - EQUATOR, 0)[..., None] * (0, 1, 0)


@lru_cache(maxsize=2)
def scalp_grid(model: FaceModel) -> ScalpGrid:
    return ScalpGrid(model)
