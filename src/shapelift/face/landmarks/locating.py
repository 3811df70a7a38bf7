"""Landmark regression in a crop: the locator places every point, and close-ups refine eyes and mouth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapelift.core.inference import NumpyLayers, load_network
from shapelift.face.landmarks import networks
from shapelift.face.landmarks.crops import Crop, crop_around
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.controls import ARKIT
from shapelift.face.model.landmarks import Landmarks

FILE_KIND, FILE_VERSION = "face-landmarker", 2
WEIGHTS = Path(__file__).parents[1] / "weights" / "landmarker.safetensors"

_PARTS = (networks.EYE_PART, networks.MOUTH_PART)
_LAPLACE_TO_SIGMA = math.sqrt(3)


def embedded_layers() -> NumpyLayers:
    return load_network(WEIGHTS, FILE_KIND, FILE_VERSION)


def control_bias(names: Sequence[str]) -> np.ndarray:
    """(C, L, 3) mm: where the points are seen under each of our rig's controls, less where they are."""
    bias = dict(zip(ARKIT, np.pad(embedded_layers().arrays["bias"], ((0, 0), (0, 0), (0, 1))), strict=True))
    return np.array([bias[name] for name in names])


@dataclass(frozen=True, eq=False)
class Detection:
    """What the locator makes of one crop."""

    points: np.ndarray
    sigma: np.ndarray
    logit: float
    """That the crop shows a face."""
    crop: Crop
    """The crop that the points call for."""

    @property
    def uncertainty(self) -> float:
        """The points' median standard deviation, over the crop's radius."""
        return float(np.median(self.sigma)) / abs(self.crop.axis)

    def scaled(self, factor: float, shift: complex = 0j) -> "Detection":
        """The same face in a picture enlarged by `factor`, then moved by `shift` pixels."""
        crop = Crop(self.crop.center * factor + shift, self.crop.axis * factor)
        return Detection(
            self.points * factor + (shift.real, shift.imag), self.sigma * factor, self.logit, crop
        )

    @property
    def landmarks(self) -> Landmarks:
        return Landmarks("dense", self.points, self.sigma)


def locate(layers: NumpyLayers, pyramid: Pyramid, crop: Crop, *, both_ways: bool = False) -> Detection:
    """One pass of the locator; `both_ways` averages it with a pass over the mirror image."""
    head, pictures = layers.arrays["head"], pyramid.input(crop, networks.CROP_SIDE)
    if both_ways:
        pictures = np.concatenate([pictures, pictures[:, :, ::-1]])
    _, points, log_scale, logits = networks.locator(layers, pictures, len(head))
    if both_ways:
        mirror = layers.arrays["mirror"]
        points[1], log_scale[1] = points[1, mirror] * (-1, 1), log_scale[1, mirror]
    placed, sigma = _in_picture(crop, points.mean(axis=0), log_scale.mean(axis=0))
    return Detection(placed, sigma, float(logits.mean()), crop_around(placed, head))


def refine(layers: NumpyLayers, pyramid: Pyramid, face: Detection) -> Detection:
    """The face with its eyes and mouth read again in close-ups."""
    return fused(face, close_ups(layers, pyramid, face))


def close_ups(layers: NumpyLayers, pyramid: Pyramid, face: Detection) -> Detection:
    """The face with the refiners' points for its eyes and mouth, in place of its own."""
    points, sigma = face.points.copy(), face.sigma.copy()
    for part in _PARTS:
        crops = [face.crop.close_up(points[rows], part.radius_mm) for rows in part.points]
        pictures = np.concatenate([pyramid.input(crop, part.side) for crop in crops])
        pictures[1:] = pictures[1:, :, ::-1]
        found, log_scales = networks.refiner(layers, pictures, part)
        found[1:, :, 0] *= -1
        for rows, crop, close, log_scale in zip(part.points, crops, found, log_scales, strict=True):
            points[rows], sigma[rows] = _in_picture(crop, close, log_scale)
    return Detection(points, sigma, face.logit, face.crop)


def fused(face: Detection, close: Detection) -> Detection:
    """The precision-weighted mean of two readings, with one weight for all of an eye or of the mouth."""
    shares = np.zeros(len(face.sigma))
    for rows in (rows for part in _PARTS for rows in part.points):
        shares[rows] = 1 / (1 + (close.sigma[rows].mean() / face.sigma[rows].mean()) ** 2)
    points = face.points + shares[:, None] * (close.points - face.points)
    return Detection(points, face.sigma + shares * (close.sigma - face.sigma), face.logit, face.crop)


def _in_picture(crop: Crop, points: np.ndarray, log_scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A network's points and their standard deviations, in pixels."""
    sigma = _LAPLACE_TO_SIGMA * abs(crop.axis) * np.exp(log_scale, dtype=float)
    return crop.to_picture(points.astype(float)), sigma
