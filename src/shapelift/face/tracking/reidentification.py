"""Re-identification: telling the tracked person from others, by the colours of their face and hair.

It is no face recognition. It serves within one video, where light and hair stay much the same.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from shapelift.core.mesh import unit
from shapelift.core.video import Frame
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

_WHITE_BALANCE = 0.7  # how much of the face's mean colour is put down to the light
_DOUBLING_DEGREES = 45.0  # views this far apart differ twice as much as like ones

SAME_PERSON, OTHER_LIGHT, NEW_LOOK = 0.095, 0.29, 0.055
"""Distances: within one scene, at most in another, and enough to be worth keeping. They were chosen on the
test clips and on London's sitters; `benchmarks/face_tracking.py` measures the first."""
_MOST_LOOKS = 32
_THUMBNAIL, _SAME_SCENE_LEVELS = 16, 30


@dataclass(frozen=True, eq=False)
class Appearance:
    colors: np.ndarray
    """(N, 3) logarithmic brightness and hue at fixed places on the head."""
    weights: np.ndarray
    """(N,) how squarely each is seen."""
    direction: np.ndarray
    """(3,) from the head to the camera."""

    def angle(self, other: "Appearance") -> float:
        return math.degrees(math.acos(min(1.0, self.direction @ other.direction)))

    def distance(self, other: "Appearance") -> float:
        weights = self.weights * other.weights + 1e-6
        difference = _median(np.linalg.norm(self.colors - other.colors, axis=1), weights)
        return difference / (1 + min(self.angle(other) / _DOUBLING_DEGREES, 1))


def appearance_of(pyramid: Pyramid, face: Detection) -> Appearance:
    head, crop = embedded_layers().arrays["head"][:SKIN_POINTS], face.crop.resized(_RADIUS_MM)
    camera = affine_camera(face.points, head)
    places = np.vstack(
        [face.points[:SKIN_POINTS], (_SKULL_CENTER + _SKULL_RADII * _SCALP) @ camera[:3] + camera[3]]
    )
    normals = np.vstack([unit(head - _SKULL_CENTER * (1, 0, 1)), _SCALP])
    direction = unit(np.cross(camera[:3, 1], camera[:3, 0]))
    weights = np.maximum(normals @ direction - 0.15, 0)
    seen = bilinear(pyramid.cut(crop, _SIDE), (crop.from_picture(places) + 1) * _SIDE / 2)
    colors = np.log(seen + _BLACK_LEVEL) @ _OPPONENTS.T
    colors -= _WHITE_BALANCE * np.median(
        colors[:SKIN_POINTS][weights[:SKIN_POINTS] >= np.median(weights[:SKIN_POINTS])], axis=0
    )
    return Appearance(colors, weights, direction)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median, which a hand over part of the face moves little."""
    order = values.argsort()
    totals = weights[order].cumsum()
    return values[order[totals.searchsorted(totals[-1] / 2)]]


def same_scene(first: Frame, second: Frame) -> bool:
    """Shot change detection: whether most of two frames has the same colours."""
    one, other = (each.pixels(_THUMBNAIL, exact_colors=False).astype(int) for each in (first, second))
    return bool(np.median(np.abs(one - other).max(axis=2)) < _SAME_SCENE_LEVELS)


@dataclass
class Gallery:
    """The ways in which somebody has looked."""

    looks: list[Appearance] = field(default_factory=list)

    def distance(self, appearance: Appearance) -> float:
        """To the likest of the looks from about the same side, which are the ones that can tell."""
        angles = [appearance.angle(each) for each in self.looks]
        reach = min(angles, default=0) + _DOUBLING_DEGREES / 3
        near = (each for each, angle in zip(self.looks, angles, strict=True) if angle < reach)
        return min((appearance.distance(each) for each in near), default=np.inf)

    def add(self, appearance: Appearance) -> None:
        if self.distance(appearance) > NEW_LOOK:
            self.looks.append(appearance)
        if len(self.looks) > _MOST_LOOKS:
            del self.looks[_MOST_LOOKS // 2]  # the first stay, so that the person cannot drift into another
