"""Photometric refinement: Lucas and Kanade's alignment of each frame with the person's own resting face.

The landmarker finds an expression from afar, but misjudges its strength by a quarter. Points that keep their
brightness as the rig moves them have no such bias. Each patch of them counts by how well it matches, so where
light, creases or a hand have changed the picture, the landmarks decide.
"""

import math
import re

import numpy as np

from shapelift.core.jit import fast_kernel
from shapelift.core.mesh import unit
from shapelift.face.model.controls import SIDES, arkit_name
from shapelift.face.pixels import bilinear, smoothstep
from shapelift.face.tracking.solving import POSE, Equations, LandmarkRig, jacobian
from shapelift.face.tracking.template import Template, brightness
from shapelift.face.tracking.thumbnails import Thumbnail

# Chosen on the rendered takes, and checked on the real clips. Neighbouring points err together, so each has
# only a share of a vote; and that halves in a head turned so many degrees from the template.
_LANDMARK_SHARE, _POINT_SHARE, _HALVING_DEGREES = 0.5, 0.3, 25.0
_LEAST_NOISE, _USUAL_NOISE, _OUTLIER_SIGMAS = 0.015, 0.03, 2.0  # in logarithmic brightness
_STEPS, _OVERRELAXATION = 4, 1.5  # noise in the slopes makes plain steps too short
_SLACK, _RIVALRY = 0.5, 30.0  # how far a control may leave the landmarks' value; the cost of two antagonists
_GAP_MM, _GAP_SHARE = 0.4, 0.15  # and how far the lips' gap may
_FACING = (0.2, 0.4)
_UNDER_LID_MM, _PARTED_MM = (0.3, 1.3), (0.5, 2.0)
_MARGINS = np.array([np.r_[0:9, 16:25], np.r_[8:16, 0, 24:32, 16]])  # the upper and the lower lids
_INVISIBLE, _HELD = "jawForward|tongueOut|mouthClose", 0.03  # these keep what the landmarks gave them
# Muscles that pull against each other. A pair could cancel, and what is left would explain noise.
_ANTAGONISTS = {
    "eyeWide{0}": "eye(Blink|Squint){0}",
    "eyeLookUp{0}": "eyeLookDown{0}",
    "eyeLookIn{0}": "eyeLookOut{0}",
    "browDown{0}": "browOuterUp{0}",
    "jawLeft": "jawRight",
    "mouthLeft": "mouthRight",
    "mouthSmile{0}": "mouthFrown{0}",
    "mouth(Pucker|Funnel)": "mouth(Dimple|Stretch|Smile){0}",
    "mouth(Close|Roll.*)": "mouth(LowerDown|UpperUp){0}",
    "mouthRoll.*": "mouthFunnel",
}


class Refiner:
    """Refines any frame's state against one template."""

    def __init__(self, rig: LandmarkRig, template: Template) -> None:
        self.rig, self.template = rig, template
        self.direction = self._direction(template.state)
        self.usable = self._uncovered(template.posed(template.state), self.direction)
        names = [""] * POSE + [arkit_name(name) for name in rig.names]

        def matching(pattern: str) -> np.ndarray:
            return np.array([bool(re.fullmatch(pattern, name)) for name in names])

        pairs = np.any(
            [
                np.outer(matching(one.format(side)), matching(other.format(side)))
                for one, other in _ANTAGONISTS.items()
                for side in SIDES
            ],
            axis=0,
        )
        self.rivals = _RIVALRY * (pairs | pairs.T)
        self.holds = np.diag(matching(_INVISIBLE) / _HELD**2 + matching(".+") / _SLACK**2)
        self.gap = np.r_[np.zeros(POSE), rig.partings]

    def __call__(
        self, start: np.ndarray, points: np.ndarray, sigma: np.ndarray, thumbnail: Thumbnail
    ) -> np.ndarray:
        """The state that explains both the picture and the landmarks, from that of the landmarks alone."""
        template, state, (pixels, window) = self.template, start.copy(), thumbnail.opened()
        picture, count, view = brightness(pixels)[..., None], len(template.values), self._direction(start)
        hessian, gradient = (_LANDMARK_SHARE * each for each in self.rig.equations(start, points, sigma))
        # The landmarker is surer of the lips' gap than a template can be, which lacks the mouth's inside.
        gap = self.gap / (_GAP_MM + _GAP_SHARE * abs(self.gap @ start))
        hessian += self.holds + np.outer(gap, gap)

        facing, turn = template.normals @ view, math.degrees(math.acos(min(1.0, view @ self.direction)))
        parted = smoothstep(abs(self.gap @ (start - template.state)), *_PARTED_MM)
        trust = self.usable * smoothstep(facing, *_FACING) * (1 - parted * template.on_seam)
        trust *= _POINT_SHARE / (1 + (turn / _HALVING_DEGREES) ** 2)
        # A move along the line of sight changes nothing.
        along = template.gradients @ view / np.maximum(facing, _FACING[0])
        slopes, rotation = (
            template.gradients - template.normals * along[:, None],
            self.rig.camera_for(start).rotation,
        )
        posed = template.posed(state)
        rows = jacobian(state, (slopes @ rotation.T)[:, None], posed[:count] @ rotation.T, template.offsets)
        for step in range(_STEPS):
            camera = self.rig.camera_for(state)
            places = window.from_photo(camera.project(posed[:count] + camera.pivot))
            (x, y), (height, width) = places.T, window.shape
            inside = (x > 1) & (y > 1) & (x < width - 1) & (y < height - 1)
            misses = bilinear(picture, places)[:, 0] - template.values
            own = _equations(rows, misses, trust * inside * self._uncovered(posed, view), template.patches)
            pull = gradient + hessian @ (state - start) + self.rivals @ state
            equations = hessian + own[0] / _OVERRELAXATION, pull + own[1]
            if self.rig.advance(state, equations, lenient=step == 0) and step:
                break
            posed = template.posed(state)
        return state

    def _direction(self, state: np.ndarray) -> np.ndarray:
        """(3,) towards the camera, in the head's frame."""
        camera = self.rig.camera_for(state)
        return -unit(camera.translation) @ camera.rotation

    def _uncovered(self, posed: np.ndarray, view: np.ndarray) -> np.ndarray:
        """(N,) 1, but for the points of an eyeball that are under or by a lid."""
        on_eyeball = self.template.on_eyeball
        flat = posed[:, :2] - posed[:, 2:] * (view[:2] / max(view[2], _FACING[0]))
        (x, y), lids = flat[: len(on_eyeball)][on_eyeball].T, flat[len(on_eyeball) :]
        upper, lower = (np.interp(x, *each[each[:, 0].argsort()].T) for each in lids[_MARGINS])
        shares = np.ones(len(on_eyeball))
        shares[on_eyeball] = smoothstep(np.nan_to_num(np.minimum(upper - y, y - lower)), *_UNDER_LID_MM)
        return shares


def _equations(rows: np.ndarray, misses: np.ndarray, trust: np.ndarray, patches: np.ndarray) -> Equations:
    """Of differences in brightness, less each patch's mean, and weighted by the patch's own variance."""
    totals = np.bincount(patches, trust) + 1e-9
    misses = misses - (np.bincount(patches, trust * misses) / totals)[patches]
    squares = misses**2
    variances = (np.bincount(patches, trust * squares) + _USUAL_NOISE**2) / (totals + 1) + _LEAST_NOISE**2
    table = _centred(
        rows, misses, trust / (variances[patches] + squares / _OUTLIER_SIGMAS**2), patches, len(totals)
    )
    products = table.T @ table
    return products[:-1, :-1], products[-1, :-1]


@fast_kernel
def _centred(
    rows: np.ndarray, misses: np.ndarray, weights: np.ndarray, patches: np.ndarray, count: int
) -> np.ndarray:
    """The rows with the misses as a last column, less their patch's mean, times the roots of the weights."""
    width = rows.shape[1]
    table, sums = np.empty((len(rows), width + 1), np.float32), np.zeros((count, width + 2), np.float32)
    for point in range(len(rows)):
        weight, own = np.float32(weights[point]), sums[patches[point]]
        for column in range(width):
            own[column] += weight * rows[point, column]
        own[width] += weight * misses[point]
        own[width + 1] += weight
    for point in range(len(rows)):
        root, own = np.float32(math.sqrt(weights[point])), sums[patches[point]]
        share = np.float32(1 / (own[width + 1] + 1e-9))
        for column in range(width):
            table[point, column] = root * (rows[point, column] - share * own[column])
        table[point, width] = root * (misses[point] - share * own[width])
    return table
