"""Re-identification: telling the tracked person from others, by the colours of their face and hair.

It is no face recognition. It serves within one video, where light and hair stay much the same.
"""

from dataclasses import dataclass, field

import numpy as np

from shapelift.core.mesh import unit
from shapelift.face.landmarks.crops import affine_camera
from shapelift.face.landmarks.locating import Detection, embedded_layers
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.dense_points import SKIN_POINTS
from shapelift.face.pixels import bilinear

_SIDE, _RADIUS_MM = 56, 150.0
_SKULL_CENTER, _SKULL_RADII = np.array([0, 35, -55]), np.array([80, 95, 95])  # mm from a crop's middle
_TURNS, _RISES = np.meshgrid(np.radians(np.arange(-100, 101, 20)), np.radians(np.arange(20, 81, 12)))
_SCALP = np.stack(
    [np.sin(_TURNS) * np.cos(_RISES), np.sin(_RISES), np.cos(_TURNS) * np.cos(_RISES)], -1
).reshape(-1, 3)
_OPPONENTS = np.array([(1 / 3, 1 / 3, 1 / 3), (2, -2, 0), (0, 2, -2)], np.float32)  # hue counts for more
_BLACK_LEVEL = 20

SAME_PERSON, NEW_LOOK = 0.3, 0.14
"""Distances. See `benchmarks/face_tracking.py` for how the first divides same from other people."""
_MOST_LOOKS = 24


@dataclass(frozen=True, eq=False)
class Appearance:
    colors: np.ndarray
    """(N, 3) logarithmic brightness and hue at fixed places on the head, without the exposure."""
    weights: np.ndarray
    """(N,) how squarely each is seen."""

    def distance(self, other: "Appearance") -> float:
        weights = self.weights * other.weights + 1e-6
        return float(np.linalg.norm(self.colors - other.colors, axis=1) @ weights / weights.sum())


def appearance_of(pyramid: Pyramid, face: Detection) -> Appearance:
    head, crop = embedded_layers().arrays["head"][:SKIN_POINTS], face.crop.resized(_RADIUS_MM)
    camera = affine_camera(face.points, head)
    places = np.vstack(
        [face.points[:SKIN_POINTS], (_SKULL_CENTER + _SKULL_RADII * _SCALP) @ camera[:3] + camera[3]]
    )
    normals = np.vstack([unit(head - _SKULL_CENTER * (1, 0, 1)), _SCALP])
    weights = np.maximum(normals @ unit(np.cross(camera[:3, 1], camera[:3, 0])) - 0.15, 0)
    seen = bilinear(pyramid.cut(crop, _SIDE), (crop.from_picture(places) + 1) * _SIDE / 2)
    colors = np.log(seen + _BLACK_LEVEL) @ _OPPONENTS.T
    colors[:, 0] -= np.average(colors[:SKIN_POINTS, 0], weights=weights[:SKIN_POINTS] + 1e-6) / 2
    return Appearance(colors, weights)


@dataclass
class Gallery:
    """The ways in which somebody has looked."""

    looks: list[Appearance] = field(default_factory=list)

    def distance(self, appearance: Appearance) -> float:
        return min((appearance.distance(each) for each in self.looks), default=np.inf)

    def add(self, appearance: Appearance) -> None:
        if self.distance(appearance) > NEW_LOOK:
            self.looks.append(appearance)
        if len(self.looks) > _MOST_LOOKS:
            del self.looks[_MOST_LOOKS // 2]  # the first stay, so that the person cannot drift into another
