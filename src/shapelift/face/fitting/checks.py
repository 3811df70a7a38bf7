"""Whether a fit worked. One that did not is an error, never a head."""

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.images import Photo
from shapelift.face.fitting.schedule import Matcher
from shapelift.face.fitting.spline import spline
from shapelift.face.fitting.terms import ColorTerm
from shapelift.face.fitting.unknowns import State
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import Region
from shapelift.face.pixels import BURNT, bilinear

_MOST_LANDMARK_ERROR = 4.5  # millimetres
_MOST_SHAPE_SPREAD = 2.5  # root mean square of the coefficients; real heads have 1
_LEAST_LIKENESS = 0.15
_SMALL_FACE = 0.4  # pixels a millimetre
# Set by eye on contact sheets of the casual training photos, whose usual landmark error is 1.5 mm.
_POOR_LANDMARK_ERROR, _MOST_HIDDEN, _STRONG_EXPRESSION = 2.6, 0.25, 9.0
_MOST_YAW, _MOST_PITCH = 55.0, 35.0
_MOST_BURNT, _LEAST_LIGHT = 0.3, 0.14  # the second is of the brightest channel, in the median


def landmark_error(matcher: Matcher, state: State) -> float:
    data = matcher.data[state.view].landmarks[0]
    misses = np.linalg.norm(data.pixels(state) - data.targets, axis=1)
    return float(np.median(misses) / state.camera.scale)


def likeness(matcher: Matcher, view: int) -> float:
    """The correlation between the photo's brightness and the rendered head's, over the face."""
    states = matcher.states
    term = next((t for t in matcher.posterior.terms if isinstance(t, ColorTerm) and t.view == view), None)
    if term is None or len(term.weights) < 20:
        return 0.0
    pixels = states[view].camera.to_pixels(states[view].corners(term.triangles).mean(axis=1))[:, :2]
    photographed = spline(term.picture, term.window.from_photo(pixels))[0].mean(axis=1)
    rendered = photographed + term.rows(states, None).residuals[:, 0] * term.noise
    spreads = np.cov(photographed, rendered)
    return float(spreads[0, 1] / np.sqrt((spreads[0, 0] + 1e-4) * (spreads[1, 1] + 1e-4)))


def check_fit(matcher: Matcher, view: int, *, photometric: bool) -> list[str]:
    """Raise if the head does not match this view; otherwise, what the user should know of it."""
    state, shape = matcher.states[view], matcher.vector[matcher.layout.shape]
    error = landmark_error(matcher, state)
    if not error < _MOST_LANDMARK_ERROR or shape @ shape > _MOST_SHAPE_SPREAD**2 * max(len(shape), 20):
        raise ShapeliftError(
            f"the fit failed: no plausible head matches the landmarks (they stay {error:.1f} mm off). "
            "Check their order and that left and right are the person's own, or try another photo."
        )
    if photometric and not likeness(matcher, view) > _LEAST_LIKENESS:
        raise ShapeliftError(
            "the fit failed: the photo shows no face where the landmarks are. "
            "Check that they belong to this photo at this size, or try a clearer photo."
        )
    return _doubts(matcher, state, error)


def _doubts(matcher: Matcher, state: State, error: float) -> list[str]:
    """Reasons why a fit that did not fail may still give a poor head."""
    model, camera, observation = matcher.model, state.camera, matcher.data[state.view].observation
    anatomy, doubts = anatomy_of(model), []
    middle = model.in_region(Region.FACE) & (anatomy.segments[:, 3] < 0.6)
    pixels = camera.project(state.mesh(model.mean.faces).vertices[middle][::3])
    inside = ((pixels > 0) & (pixels < camera.size)).all(axis=1)
    hidden = 1 - (observation.uncovered(pixels) * inside).mean()
    alone = len(matcher.data) == 1
    if camera.scale < _SMALL_FACE:
        doubts.append(f"The face is only about {140 * camera.scale:.0f} pixels wide, so the head is rough.")
    if hidden > _MOST_HIDDEN:
        doubts.append(
            f"About {hidden:.0%} of the eyes, nose and mouth is covered or outside the photo, and is guessed."
        )
    if alone and (fault := _exposure_fault(observation.photo, pixels[inside])):
        doubts.append(f"Much of the face is {fault}, so its colours and relief are a guess.")
    if error > _POOR_LANDMARK_ERROR:
        doubts.append(
            f"The fit is poor: the head stays {error:.1f} mm from the landmarks. Try a clearer, calmer photo."
        )
    elif alone and np.abs(state.expression).sum() > _STRONG_EXPRESSION and model.controls:
        doubts.append("The expression is so strong that the face at rest is a guess. Add a calmer photo.")
    if alone and (abs(camera.yaw) > _MOST_YAW or abs(camera.pitch) > _MOST_PITCH):
        doubts.append("The head is turned so far that its front is a guess. Add a photo from the front.")
    return doubts


def _exposure_fault(photo: Photo, pixels: np.ndarray) -> str | None:
    """At (N, 2) places in the photo's file."""
    colors = bilinear(photo.pixels, pixels / photo.scale) / 255
    if (colors[:, :2].min(axis=1) > BURNT).sum() > _MOST_BURNT * len(colors):
        return "overexposed"
    return "nearly black" if (colors.max(axis=1) < _LEAST_LIGHT).sum() > len(colors) / 2 else None
