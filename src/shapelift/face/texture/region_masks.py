"""Region masks: where a head has its features, its beard, its creases and so on."""

from functools import lru_cache

import numpy as np

from shapelift.face.model.anatomy import Anatomy, anatomy_of
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.push_pull import PushPull


class RegionMasks:
    """(V,) memberships from 0 to 1. Lengths are in millimetres."""

    def __init__(self, model: FaceModel) -> None:
        self.anatomy = anatomy = anatomy_of(model)
        x, y, marks, skin = (
            np.abs(anatomy.vertices[:, 0]),
            anatomy.vertices[:, 1],
            anatomy.points,
            anatomy.skin,
        )
        self.skin, self.face = skin, model.in_region(Region.FACE)
        self.ears = smoothstep(x, 78, 83) * smoothstep(y, 14, 8) * (y > -55) * skin
        hair = smoothstep(anatomy.above_hairline, -8, 10) * skin

        openings = np.maximum(smoothstep(anatomy.to_lids, 6, 4), smoothstep(anatomy.to_lips, 14, 11))
        brows, nostrils = smoothstep(anatomy.to_brows, 10, 7), smoothstep(anatomy.to_nostrils, 11, 8)
        self.features = np.maximum.reduce([openings, brows, nostrils, ~skin])
        """Eyes, brows, nostrils and mouth, which may differ sharply from the model."""

        above_jaw = y - np.interp(x, *marks[8:17, :2].T)
        behind = smoothstep(anatomy.bearing, 70, 80) * smoothstep(anatomy.above_hairline, 6, -2)
        neck = smoothstep(anatomy.to_jaw, 10, 28) * smoothstep(above_jaw, 8, 0) * smoothstep(y, -30, -45)
        self.beyond = np.maximum.reduce([behind, neck, self.ears]) * skin
        """Ears, which no model lines up with, and the neck, which is in a collar or in shadow."""
        self.periphery = np.maximum.reduce([smoothstep(anatomy.bearing, 42, 60), hair, neck]) * skin
        """Where a photo from the front says little about the albedo."""

        cheek_line = marks[30, 1] + 8 * smoothstep(x, 20, 10) + 14 * smoothstep(anatomy.bearing, 45, 65)
        self.beard = smoothstep(y - cheek_line, 6, -2) * (1 - self.beyond) * skin
        """Where a beard may be."""
        self.muzzle = self.beard * smoothstep(x, 52, 44) * smoothstep(above_jaw, -4, 4)
        """Its middle, which also has the creases of a smile."""

        self.lids = smoothstep(anatomy.to_lids, 10, 6) * skin
        upper, lower = (np.interp(x, *marks[chain, :2].T) for chain in ([51, 52, 53, 54], [57, 56, 55, 54]))
        mouth = smoothstep(anatomy.to_lips, 16, 14) * smoothstep(x - marks[54, 0], 1, -3) * skin
        self.lips = smoothstep(upper - y, -1, 1) * smoothstep(y - lower, -1, 1) * mouth
        behind_seam = anatomy.vertices[:, 2] < np.interp(x, *marks[[62, 63, 64]][:, ::2].T)
        self.inner_lips = np.maximum(smoothstep(anatomy.to_lips, 5, 2.5), behind_seam * (anatomy.to_lips < 9))
        self.inner_lips = np.maximum(self.inner_lips, smoothstep(anatomy.distance([48, 60], [64, 54]), 7, 4))
        self.creases = _creases(anatomy)
        """For the controls that fold the skin, where they do."""

        front = self.face * smoothstep(above_jaw, -4, 2)
        spectacles = smoothstep(y, -36, -30) * smoothstep(y, 26, 20) * skin
        bridge = (x < 5) * (y > -4) * (y < 16) * self.face
        self.table = np.column_stack([front, self.features, self.beard, self.muzzle, spectacles, bridge])
        """(V, 6) in the order of `Maps`."""
        self.flow = _flow(anatomy.vertices)
        """(V, 2) from 0 to 1: across the hair and along it."""
        areas = model.mean.sum_at_vertices(model.mean.face_areas[:, None])[:, 0]
        self.push_pull = PushPull(anatomy.vertices, areas * skin)


def _creases(anatomy: Anatomy) -> dict[str, np.ndarray]:
    places, marks = (
        np.abs(anatomy.vertices[:, 0]) + 1j * anatomy.vertices[:, 1],
        anatomy.points[:, :2] @ (1, 1j),
    )

    def near(start: complex, end: complex, reach: float) -> np.ndarray:
        along = np.clip(((places - start) / (end - start)).real, 0, 1)
        return smoothstep(np.abs(places - start - along * (end - start)), 1.6 * reach, reach) * (
            anatomy.bearing < 75
        )

    clear = smoothstep(anatomy.to_lids, 1.5, 4) * smoothstep(anatomy.to_brows, 4, 8)
    fold = np.maximum(
        near(marks[35] + 12 + 6j, marks[54] + 9, 8), near(marks[54] + 8, marks[54] + 1 - 24j, 8)
    )
    return {
        "mouthSmile mouthUpperUp mouthStretch mouthDimple noseSneer mouthFrown": fold,
        "cheekSquint eyeSquint": near(marks[42] + 4 - 10j, marks[45] + 10 - 5j, 9) * clear,
        "browInnerUp browOuterUp": near(marks[22].imag * 1j + 23j, marks[25] + 20j, 14) * clear,
        "browDown noseSneer": near(marks[27] - 6j, marks[22].imag * 1j + 10j, 9) * clear,
    }


def _flow(vertices: np.ndarray) -> np.ndarray:
    """Hair runs away from the whorl at the back of the crown."""
    x, y, z = (vertices - (0, 15, -78)).T
    up, forward = 0.9 * y - 0.44 * z, 0.44 * y + 0.9 * z
    return np.column_stack([np.arctan2(np.abs(x), forward), np.arctan2(np.hypot(x, forward), up)]) / np.pi


@lru_cache(maxsize=2)
def region_masks(model: FaceModel) -> RegionMasks:
    return RegionMasks(model)
