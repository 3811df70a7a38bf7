"""What is believed of the unknowns before a photo is seen."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapelift.core.images import Photo
from shapelift.face.fitting.unknowns import CAMERA_SIZE, LOG_DISTANCE, LOG_SCALE, PITCH, Layout
from shapelift.face.rendering import light
from shapelift.face.rendering.camera import FILM_DIAGONAL

_USUAL_FOCAL_LENGTH, _FOCAL_SPREAD, _EXIF_SPREAD = 65.0, 0.7, 0.05  # 35 mm equivalent; spreads in logarithms
_DIMMEST_WHITE = 180  # a photo with nothing as bright as this is underexposed
_DISTANCES = (110.0, 50_000.0)

# Most controls are at rest in any one photo, and the others may be anywhere. A cost that rises steeply
# from zero and then flattens says so, and keeps a resting face's own features out of its expression.
_CONTROL_COST, _CONTROL_ONSET, _CONTROL_SPREAD, _ASYMMETRY = 1.8, 0.08, 0.45, 0.12


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian within bounds, with an extra cost on the expression controls that are in use."""

    mean: np.ndarray
    precision: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    controls: np.ndarray
    """Indices of the unknowns that are expression controls."""

    def cost(self, vector: np.ndarray) -> float:
        """Twice the negative logarithm of the density, as all costs are."""
        offset = vector - self.mean
        sparsity = 2 * _CONTROL_COST * np.log1p(vector[self.controls] / _CONTROL_ONSET).sum()
        return float(offset @ self.precision @ offset + sparsity)

    def half_gradient(self, vector: np.ndarray) -> np.ndarray:
        gradient = self.precision @ (vector - self.mean)
        gradient[self.controls] += _CONTROL_COST / (_CONTROL_ONSET + vector[self.controls])
        return gradient


def prior_for(layout: Layout, photos: Sequence[Photo]) -> Prior:
    size, names = layout.size, list(layout.bases.model.controls)
    mean, precision = np.zeros(size), np.eye(size)
    lower, upper = np.full(size, -np.inf), np.full(size, np.inf)
    for photo, expression, camera, lamp in zip(
        photos, layout.expression, layout.camera, layout.light, strict=True
    ):
        mean[camera], precision[np.ix_(camera, camera)] = _camera_prior(photo)
        lower[camera[LOG_DISTANCE]], upper[camera[LOG_DISTANCE]] = np.log(_DISTANCES)
        lower[camera[LOG_SCALE]], upper[camera[LOG_SCALE]] = -8, 8
        mean[lamp], precision[np.ix_(lamp, lamp)] = _light_prior(photo)
        lower[lamp[light.AMBIENT]], lower[lamp[light.DIRECTED]] = 0.02, 0
        lower[lamp[light.SPECULAR]], lower[lamp[light.CONTRAST]], lower[lamp[light.GAIN]] = 0, 0, 0.1
        if names:
            precision[np.ix_(expression, expression)] = _control_precision(names)
            lower[expression], upper[expression] = 0, 1
    controls = np.concatenate(layout.expression) if names else np.zeros(0, int)
    return Prior(mean, precision, lower, upper, controls)


def _control_precision(names: list[str]) -> np.ndarray:
    """Controls that differ only in their side mostly move together; a sideways gaze is in and out."""
    sides = [re.sub(r"_(l|r|left|right)$", "", name, flags=re.IGNORECASE) for name in names]
    sides = [re.sub(r"(?<=[a-z][A-Z])(\w+)(Left|Right)$", r"\1", name) for name in sides]
    for index, name in enumerate(names):
        if gaze := re.fullmatch(r"eyeLook(In|Out)_?(L|R)\w*", name):
            sides[index] = f"gaze {(gaze[1] == 'In') == (gaze[2] == 'L')}"
    paired = np.equal.outer(sides, sides).astype(float)
    return np.eye(len(names)) / _CONTROL_SPREAD**2 + (np.diag(paired.sum(axis=1)) - paired) / _ASYMMETRY**2


def _camera_prior(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    mean, precision = np.zeros(CAMERA_SIZE), np.eye(CAMERA_SIZE) * 1e-8
    focal_length = (photo.focal_length_35mm or _USUAL_FOCAL_LENGTH) * math.hypot(*photo.full_size)
    mean[LOG_DISTANCE] = math.log(focal_length / FILM_DIAGONAL)  # only its sum with the scale's counts
    precision[LOG_SCALE:, LOG_SCALE:] += (_EXIF_SPREAD if photo.focal_length_35mm else _FOCAL_SPREAD) ** -2
    precision[PITCH, PITCH] = math.radians(20) ** -2
    return mean, precision


def _light_prior(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """Cameras set exposure and white balance, so the sum of the lights varies far less than each."""
    sample = photo.pixels[::8, ::8].astype(np.int16)
    is_grey = np.abs(np.diff(sample, axis=2)).mean() < 1
    spread = light.Light(
        ambient=(0.02,) * 3,
        directed=(0.03,) * 3,
        azimuth=40,
        elevation=25,
        specular=0.04,
        contrast=0.01 if is_grey else 0.06,
        gain=(0.015,) * 3,
        offset=(0.008,) * 3,
        harmonics=(0.3, 0.3, 0.3, 0.15, 0.15, 0.15, 0.15, 0.15),
    )
    together = np.zeros((5, light.LIGHT_SIZE))
    together[0, :6] = 0.11  # exposure
    together[1, :6] = np.repeat([0.3, -0.4], 3)  # from soft light to hard
    together[2, :6] = np.tile([0.035, 0, -0.045], 2)  # from cold light to warm
    together[3, light.OFFSET] = 0.03
    together[4, light.DIRECTED] = 0.1
    covariance = np.diag(spread.vector**2) + together.T @ together
    gain = float(np.clip(np.percentile(sample.max(axis=2), 99.8) / _DIMMEST_WHITE, 0.1, 1))
    return light.Light(contrast=0 if is_grey else 1, gain=(gain,) * 3).vector, np.linalg.inv(covariance)
