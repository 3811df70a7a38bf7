"""Reading a face in one frame, near where it is expected."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapelift.core.video import Frame
from shapelift.face.landmarks.crops import Crop
from shapelift.face.landmarks.detection import is_face, same_face
from shapelift.face.landmarks.locating import Detection, close_ups, embedded_layers, fused, locate
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.tracking.reidentification import Appearance, appearance_of

_WORKING_RADIUS = 90  # pixels of a crop; the close-ups see hardly finer
_HEAD_REACH, _FEATURES_REACH = 1.9, 1.0  # of the part of a frame that is read, over the crop's radius
_OFF_CENTER = 0.12  # a crop that moved further than this share of its radius is read again


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    face: Detection
    close: Detection
    """The same face as the refiners alone read it."""
    look: Appearance

    @property
    def spread(self) -> float:
        """The points' mean standard deviation over the crop's radius, which a hand in front raises."""
        return float(self.face.sigma.mean()) / abs(self.face.crop.axis)


def sight(frame: Frame, crop: Crop) -> Sighting | None:
    """The face that is near `crop`, if there is one."""
    layers, (pyramid, zoom, corner) = embedded_layers(), _region(frame, crop, _HEAD_REACH)
    crop = Crop(crop.center * zoom - corner, crop.axis * zoom)
    face = locate(layers, pyramid, crop)
    if face.crop.moved_from(crop) > _OFF_CENTER and same_face(face.crop, crop):
        face = locate(layers, pyramid, face.crop)
    if not is_face(face, expected=True) or not same_face(face.crop, crop):
        return None
    close = close_ups(layers, pyramid, face)
    face = fused(face, close)
    back = (1 / zoom, corner / zoom)
    return Sighting(frame, face.scaled(*back), close.scaled(*back), appearance_of(pyramid, face))


def in_between(frame: Frame, before: Sighting, after: Sighting) -> Detection:
    """The face in a frame between two sightings. Only eyes and mouth, which are quick, are read anew."""
    share = (frame.time - before.frame.time) / (after.frame.time - before.frame.time)
    face, expected = _mixed(before.face, after.face, share), _mixed(before.close, after.close, share)
    pyramid, zoom, corner = _region(frame, face.crop, _FEATURES_REACH)
    close = close_ups(embedded_layers(), pyramid, face.scaled(zoom, -corner)).scaled(1 / zoom, corner / zoom)
    points, sigma = face.points + close.points - expected.points, face.sigma * close.sigma / expected.sigma
    return Detection(points, sigma, face.logit, face.crop)


def _mixed(first: Detection, second: Detection, share: float) -> Detection:
    def mix(one: Any, other: Any) -> Any:
        return one + share * (other - one)

    crop = Crop(mix(first.crop.center, second.crop.center), mix(first.crop.axis, second.crop.axis))
    return Detection(mix(first.points, second.points), mix(first.sigma, second.sigma), first.logit, crop)


def _region(frame: Frame, crop: Crop, reach: float) -> tuple[Pyramid, float, complex]:
    """The part of a frame round `crop`, no finer than is needed; its zoom, and its corner at that zoom."""
    halvings = max(0, int(math.log2(abs(crop.axis) / _WORKING_RADIUS)))
    pixels = frame.pixels(max(frame.size) >> halvings, exact_colors=False)
    zoom, limit = max(pixels.shape[:2]) / max(frame.size), np.array(pixels.shape[1::-1])
    middle, reach = zoom * np.array([crop.center.real, crop.center.imag]), reach * zoom * abs(crop.axis)
    low = np.clip(middle - reach, 0, limit - 1).astype(int)
    (left, top), (right, bottom) = low, np.clip(middle + reach, low + 1, limit).astype(int)
    return Pyramid(pixels[top:bottom, left:right]), zoom, complex(left, top)
