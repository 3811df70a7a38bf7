"""What may be expected where on a head, for telling the person from whatever is in front of them."""

from functools import lru_cache

import numpy as np

from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.push_pull import PushPull


class Zones:
    """(V,) memberships from 0 to 1. Lengths are in millimetres."""

    def __init__(self, model: FaceModel) -> None:
        anatomy = anatomy_of(model)
        x, y, marks, skin = (
            np.abs(anatomy.vertices[:, 0]),
            anatomy.vertices[:, 1],
            anatomy.points,
            anatomy.skin,
        )
        self.skin, self.face = skin, model.in_region(Region.FACE)
        self.ears = smoothstep(x, 78, 83) * smoothstep(y, 14, 8) * (y > -55) * skin
        self.scalp = smoothstep(anatomy.above_hairline, -16, -8) * skin
        """Where hair belongs, if there is any."""
        self.hair = smoothstep(anatomy.above_hairline, -8, 10) * (1 - self.ears) * skin
        """Where hair is filled in."""
        self.crown = self.scalp * smoothstep(y, 18, 30)
        """The scalp above the ears, which are easily taken for hair."""

        openings = np.maximum(smoothstep(anatomy.to_lids, 6, 4), smoothstep(anatomy.to_lips, 14, 11))
        brows, nostrils = smoothstep(anatomy.to_brows, 10, 7), smoothstep(anatomy.to_nostrils, 11, 8)
        self.features = np.maximum.reduce([openings, brows, nostrils, ~skin])
        """Eyes, brows, nostrils and mouth, which may differ sharply from the model."""

        above_jaw = y - np.interp(x, *marks[8:17, :2].T)
        behind = smoothstep(anatomy.bearing, 70, 80) * smoothstep(anatomy.above_hairline, 6, -2)
        neck = smoothstep(anatomy.to_jaw, 10, 28) * smoothstep(above_jaw, 8, 0) * smoothstep(y, -30, -45)
        self.beyond = np.maximum.reduce([behind, neck, self.ears]) * skin
        """Ears, which no model lines up with, and the neck, which is in a collar or in shadow."""
        self.periphery = np.maximum.reduce([smoothstep(anatomy.bearing, 42, 60), self.hair, neck]) * skin
        """Where a photo from the front says little about the albedo."""

        cheek_line = marks[30, 1] + 8 * smoothstep(x, 20, 10) + 14 * smoothstep(anatomy.bearing, 45, 65)
        self.beard = smoothstep(y - cheek_line, 6, -2) * (1 - self.beyond) * skin
        """Where a beard may be."""
        self.muzzle = self.beard * smoothstep(x, 52, 44) * smoothstep(above_jaw, -4, 4)
        """Its middle, which also has the creases of a smile."""

        front = self.face * smoothstep(above_jaw, -4, 2)
        spectacles = smoothstep(y, -36, -30) * smoothstep(y, 26, 20) * skin
        bridge = (x < 5) * (y > -4) * (y < 16) * self.face
        self.table = np.column_stack(
            [front, self.features, self.scalp, self.beard, self.muzzle, spectacles, bridge]
        )
        """(V, 7) in the order of `Maps`."""
        self.flow = _flow(anatomy.vertices)
        """(V, 2) from 0 to 1: across the hair and along it."""
        areas = model.mean.sum_at_vertices(model.mean.face_areas[:, None])[:, 0]
        self.spread = PushPull(anatomy.vertices, areas * skin)


def _flow(vertices: np.ndarray) -> np.ndarray:
    """Hair runs away from the whorl at the back of the crown."""
    x, y, z = (vertices - (0, 15, -78)).T
    up, forward = 0.9 * y - 0.44 * z, 0.44 * y + 0.9 * z
    return np.column_stack([np.arctan2(np.abs(x), forward), np.arctan2(np.hypot(x, forward), up)]) / np.pi


@lru_cache(maxsize=2)
def zones_of(model: FaceModel) -> Zones:
    return Zones(model)
