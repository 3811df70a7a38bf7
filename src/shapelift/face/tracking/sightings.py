"""Reading a face in one frame, near where it is expected."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapelift.core.video import Frame
from shapelift.face.landmarks.crops import Crop
from shapelift.face.landmarks.detection import is_face, same_face
from shapelift.face.landmarks.locating import Detection, close_ups, embedded_layers, fused, locate
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.tracking.reidentification import Appearance, appearance_of
from shapelift.face.tracking.thumbnails import Thumbnail

_WORKING_RADIUS = 90  # pixels of a crop; the close-ups see hardly finer
_HEAD_REACH, _FEATURES_REACH = 1.9, 1.0  # of the part of a frame that is read, over the crop's radius
_OFF_CENTER = 0.12  # a crop that moved further than this share of its radius is read again
# Points beyond the frame are guesses; with over this share of eyes, nose and mouth there, so are the others.
_FEATURES, _MOST_OUTSIDE, _GUESS_FACTOR = slice(17, 68), 0.45, 4.0

Reading = tuple[Detection, Thumbnail]


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    face: Detection
    close: Detection
    """The same face as the refiners alone read it."""
    look: Appearance
    thumbnail: Thumbnail

    @property
    def spread(self) -> float:
        """The points' mean standard deviation over the crop's radius, which a hand in front raises."""
        return float(self.face.sigma.mean()) / abs(self.face.crop.axis)


def sight(frame: Frame, crop: Crop) -> Sighting | None:
    """The face that is near `crop`, if there is one."""
    pixels, zoom = _pixels(frame, crop)
    layers, (pyramid, corner) = embedded_layers(), _region(pixels, zoom, crop, _HEAD_REACH)
    crop = Crop(crop.center * zoom - corner, crop.axis * zoom)
    face = locate(layers, pyramid, crop)
    if face.crop.moved_from(crop) > _OFF_CENTER and same_face(face.crop, crop):
        face = locate(layers, pyramid, face.crop)
    if not is_face(face, expected=True) or not same_face(face.crop, crop):
        return None
    close = close_ups(layers, pyramid, face)
    face = fused(face, close)
    look, (face, close) = (
        appearance_of(pyramid, face),
        (each.scaled(1 / zoom, corner / zoom) for each in (face, close)),
    )
    outside = np.minimum(face.points, frame.size - face.points).min(axis=1) < 0
    if outside[_FEATURES].mean() > _MOST_OUTSIDE:
        return None
    face = replace(face, sigma=np.where(outside, _GUESS_FACTOR, 1) * face.sigma)
    return Sighting(frame, face, close, look, Thumbnail.of(pixels, zoom, face.crop))


def in_between(frame: Frame, before: Sighting, after: Sighting) -> Reading:
    """The face in a frame between two sightings. Only eyes and mouth, which are quick, are read anew."""
    share = (frame.time - before.frame.time) / (after.frame.time - before.frame.time)
    face, expected = _mixed(before.face, after.face, share), _mixed(before.close, after.close, share)
    pixels, zoom = _pixels(frame, face.crop)
    pyramid, corner = _region(pixels, zoom, face.crop, _FEATURES_REACH)
    close = close_ups(embedded_layers(), pyramid, face.scaled(zoom, -corner)).scaled(1 / zoom, corner / zoom)
    points, sigma = face.points + close.points - expected.points, face.sigma * close.sigma / expected.sigma
    return Detection(points, sigma, face.logit, face.crop), Thumbnail.of(pixels, zoom, face.crop)


def _mixed(first: Detection, second: Detection, share: float) -> Detection:
    def mix(one: Any, other: Any) -> Any:
        return one + share * (other - one)

    crop = Crop(mix(first.crop.center, second.crop.center), mix(first.crop.axis, second.crop.axis))
    return Detection(mix(first.points, second.points), mix(first.sigma, second.sigma), first.logit, crop)


def _pixels(frame: Frame, crop: Crop) -> tuple[np.ndarray, float]:
    """The frame, no finer than is needed for a face in `crop`, and its zoom."""
    halvings = max(0, int(math.log2(abs(crop.axis) / _WORKING_RADIUS)))
    pixels = frame.pixels(max(frame.size) >> halvings, exact_colors=False)
    return pixels, max(pixels.shape[:2]) / max(frame.size)


def _region(pixels: np.ndarray, zoom: float, crop: Crop, reach: float) -> tuple[Pyramid, complex]:
    """The part of a frame's pixels round `crop`, and its corner among them."""
    limit = np.array(pixels.shape[1::-1])
    middle, reach = zoom * np.array([crop.center.real, crop.center.imag]), reach * zoom * abs(crop.axis)
    low = np.clip(middle - reach, 0, limit - 1).astype(int)
    (left, top), (right, bottom) = low, np.clip(middle + reach, low + 1, limit).astype(int)
    return Pyramid(pixels[top:bottom, left:right]), complex(left, top)
