"""The prior: what is believed of the unknowns before a photo is seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from shapelift.core.images import Photo
from shapelift.face.fitting.control_priors import ControlPrior, control_prior
from shapelift.face.fitting.unknowns import CAMERA_SIZE, LOG_DISTANCE, LOG_SCALE, PITCH, Layout
from shapelift.face.pixels import is_monochrome
from shapelift.face.rendering import light
from shapelift.face.rendering.camera import FILM_DIAGONAL

_USUAL_FOCAL_LENGTH, _FOCAL_SPREAD, _EXIF_SPREAD = 65.0, 0.7, 0.05  # 35 mm equivalent; spreads in logarithms
_DIMMEST_WHITE = 180  # a photo with nothing as bright as this is underexposed
_LEAST_PLAY, _PLAY = 0.04, 0.15  # of a control at rest, and for each unit of the expression
_ALBEDO_SPREAD = 2.0  # standard deviations: what the albedo may not take up would bend the shape
_DISTANCES = (110.0, 50_000.0)


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian within bounds, and a prior of their own on the expression controls."""

    mean: np.ndarray
    precision: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    controls: np.ndarray
    """(views, C) indices of the unknowns that are named controls."""
    of_controls: ControlPrior

    def relaxed(self, vector: np.ndarray, doubt: float) -> "Prior":
        """With a Gaussian about the controls' weights in `vector`, in place of their sparse prior.

        That prior finds the large moves, but holds the many small ones at zero, so that the identity would
        keep them. A face that makes large moves makes more small ones too. `doubt` falls from 1 as the
        colours settle them.
        """
        mean, precision, rows = self.mean.copy(), self.precision.copy(), self.controls
        weights, costs = vector[rows], self.of_controls.costs
        spread = _LEAST_PLAY + _PLAY * np.minimum(np.linalg.norm(weights, axis=1, keepdims=True), 1.5)
        mean[rows], precision[rows, rows] = weights, costs / (doubt * spread) ** 2
        return replace(
            self, mean=mean, precision=precision, of_controls=replace(self.of_controls, costs=0 * costs)
        )

    def cost(self, vector: np.ndarray) -> float:
        """Twice the negative logarithm of the density, as all costs are."""
        offset = vector - self.mean
        return float(offset @ self.precision @ offset) + self.of_controls.cost(vector[self.controls])

    def half_gradient(self, vector: np.ndarray) -> np.ndarray:
        gradient = self.precision @ (vector - self.mean)
        gradient[self.controls] += self.of_controls.half_gradient(vector[self.controls])
        return gradient

    def half_hessian(self, vector: np.ndarray) -> np.ndarray:
        hessian, rows = self.precision.copy(), self.controls.ravel()
        if len(rows):
            hessian[np.ix_(rows, rows)] += block_diag(*self.of_controls.half_hessians(vector[self.controls]))
        return hessian


def prior_for(layout: Layout, photos: Sequence[Photo]) -> Prior:
    size, names = layout.size, list(layout.bases.model.controls)
    mean, precision, of_controls = np.zeros(size), np.eye(size), control_prior(tuple(names))
    precision[layout.albedo, layout.albedo] = _ALBEDO_SPREAD**-2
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
            precision[expression, expression] = of_controls.spreads**-2
            lower[expression], upper[expression] = 0, 1
    controls = np.array(layout.expression)[:, : len(names)]
    return Prior(mean, precision, lower, upper, controls, of_controls)


def _camera_prior(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    mean, precision = np.zeros(CAMERA_SIZE), np.eye(CAMERA_SIZE) * 1e-8
    focal_length = (photo.focal_length_35mm or _USUAL_FOCAL_LENGTH) * math.hypot(*photo.full_size)
    mean[LOG_DISTANCE] = math.log(focal_length / FILM_DIAGONAL)  # only its sum with the scale's counts
    precision[LOG_SCALE:, LOG_SCALE:] += (_EXIF_SPREAD if photo.focal_length_35mm else _FOCAL_SPREAD) ** -2
    precision[PITCH, PITCH] = math.radians(20) ** -2
    return mean, precision


def _light_prior(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """Cameras set exposure and white balance, so the sum of the lights varies far less than each."""
    step = max(1, round(math.sqrt(photo.pixels.size) / 200))
    sample = photo.pixels[::step, ::step]
    is_grey = is_monochrome(sample)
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
