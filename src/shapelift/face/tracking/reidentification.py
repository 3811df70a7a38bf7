"""Re-identification: telling the tracked person from others, by the colours of their face and hair,
and, where the light has changed, by the pattern of their features.

It is no face recognition. It serves within one video.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from scipy import ndimage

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
_PATTERN_SIDE, _FRONT_MM = 96, -45.0
_UP, _ACROSS = np.mgrid[66:-72:-3, -57:58:3]  # millimetres
_IN_PATTERN = (np.hypot(_ACROSS / 58, _UP / 75) < 1) & (
    np.hypot(_ACROSS / 30, (_UP + 40) / 9) > 1
)  # no mouth

_WHITE_BALANCE = 0.7  # how much of the face's mean colour is put down to the light
_DOUBLING_DEGREES = 45.0  # views this far apart differ twice as much as like ones

# Distances: of one person, surely and within one scene, and enough for a look to be worth keeping. They and
# the limit on patterns were chosen on the test clips and on London's sitters.
_SURELY_SAME, _SAME_IN_SCENE, _NEW_LOOK = 0.075, 0.095, 0.055
_SAME_PATTERN, _COLOR_SHARE = 0.25, 0.4
_MOST_LOOKS = 32
_THUMBNAIL, _SAME_SCENE_LEVELS, _SAME_SCENE_SHARE = 16, 33, 0.75


@dataclass(frozen=True, eq=False)
class Appearance:
    colors: np.ndarray
    """(N, 3) logarithmic brightness and hue at fixed places on the head."""
    weights: np.ndarray
    """(N,) how squarely each is seen."""
    direction: np.ndarray
    """(3,) from the head to the camera."""
    features: np.ndarray
    """(H, W) logarithmic brightness on a grid over the face, as from the front."""

    @cached_property
    def pattern(self) -> np.ndarray:
        """A unit vector of local contrast, the same in any soft light, and averaged over both sides."""
        detail = np.subtract(*(ndimage.gaussian_filter(self.features, each) for each in (0.6, 2.5)))
        contrast = detail / np.sqrt(ndimage.gaussian_filter(detail**2, 4) + 1e-3)
        values = (contrast + contrast[:, ::-1])[_IN_PATTERN]
        return unit(values - values.mean())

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
    grid = face.crop.from_picture(_grid() @ camera[:3] + camera[3])
    grey = bilinear(pyramid.cut(face.crop, _PATTERN_SIDE), (grid + 1) * _PATTERN_SIDE / 2).mean(axis=1)
    return Appearance(colors, weights, direction, np.log(grey + _BLACK_LEVEL).reshape(_ACROSS.shape))


@cache
def _grid() -> np.ndarray:
    """(H W, 3) the pattern's places on the mean head."""
    head = embedded_layers().arrays["head"]
    front = head[head[:, 2] > _FRONT_MM]
    nearness = np.exp(-((_ACROSS[..., None] - front[:, 0]) ** 2 + (_UP[..., None] - front[:, 1]) ** 2) / 50)
    depths = nearness @ front[:, 2] / nearness.sum(axis=2)
    return np.dstack([_ACROSS, _UP, depths]).reshape(-1, 3)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median, which a hand over part of the face moves little."""
    order = values.argsort()
    totals = weights[order].cumsum()
    return values[order[totals.searchsorted(totals[-1] / 2)]]


def same_scene(first: Frame, second: Frame) -> bool:
    """Shot change detection: whether most of two frames has the same colours."""
    one, other = (each.pixels(_THUMBNAIL, exact_colors=False).astype(int) for each in (first, second))
    return bool(np.quantile(np.abs(one - other).max(axis=2), _SAME_SCENE_SHARE) < _SAME_SCENE_LEVELS)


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

    def shows(self, appearance: Appearance, in_same_scene: Callable[[], bool]) -> bool:
        """Whether this is the same somebody: by colours, or in another light by the pattern."""
        distance = self.distance(appearance)
        if distance < _SURELY_SAME or (distance < _SAME_IN_SCENE and in_same_scene()):
            return True
        likeness = max((appearance.pattern @ each.pattern for each in self.looks), default=0)
        return 1 - likeness + _COLOR_SHARE * distance < _SAME_PATTERN

    def add(self, appearance: Appearance) -> None:
        if self.distance(appearance) > _NEW_LOOK:
            self.looks.append(appearance)
        if len(self.looks) > _MOST_LOOKS:
            del self.looks[_MOST_LOOKS // 2]  # the first stay, so that the person cannot drift into another
