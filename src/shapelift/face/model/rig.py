"""The facial rig: a skeleton with linear blend skinning, and blend shapes that follow a head's own shape.

A control is the sum of two parts. What is jointed (eyeballs, lids, jaw, the lips' seal) is worked out here
from each head's own joints and lid margins. What muscles do to the skin is a displacement field on the mean,
scaled to the size of the head's feature. `training/faces/rigging.py` draws the weights and the fields.
"""

import math
from dataclasses import dataclass, fields

import numpy as np

from shapelift.core.mesh import read_only
from shapelift.face.model.controls import ARKIT, SIDES

JOINTS = ("root", "neck", "head", "jaw", "eyeLeft", "eyeRight")
PARENTS = (-1, 0, 1, 2, 2, 2)
HEAD, JAW = JOINTS.index("head"), JOINTS.index("jaw")

# Ranges of motion at full strength, within the usual clinical ones: degrees, and millimetres.
GAZE = {"LookUp": (-25.0, 0.0), "LookDown": (28.0, 0.0), "LookIn": (0.0, -30.0), "LookOut": (0.0, 30.0)}
"""The eyeball's turns downwards and away from the nose."""
_JAW_OPENING, _CONDYLE_SLIDE = 19.0, np.array([0, -3.0, 7.0])
_JAW_SWING, _JAW_THRUST = 6.0, np.array([0, -0.8, 7.0])
_TONGUE_OPENING = 0.25  # of the jaw's, to let the tongue through
_UPPER_LIP_SHARE = 0.25  # of the way that the lips go to meet over an open jaw

# How far the upper and the lower lid rise, as shares of the opening between them. A blink sums to just over
# the whole, so that no slit stays.
_LID_TRAVEL = {
    "Blink": (-0.86, 0.18),
    "Squint": (-0.08, 0.32),
    "Wide": (0.3, -0.07),
    "LookUp": (0.2, 0.1),
    "LookDown": (-0.33, -0.16),
}
_LID_CLEARANCE = 1.3  # millimetres over the white: the cornea's bulge, and the thinnest lid


@dataclass(frozen=True, eq=False)
class Rig:
    """What the rig knows of a mesh's numbering. It serves any head with that numbering."""

    weights: np.ndarray
    """(V, J) skinning weights of `JOINTS`; rows sum to 1."""
    joint_vertices: np.ndarray
    """(J, 2) each joint lies midway between two vertices; an eye's are opposite on its ball."""
    lids: np.ndarray
    """(V,) how closely a vertex follows the margin of an upper lid (to 1) or of a lower one (to -1)."""
    margin_vertices: np.ndarray
    """(2, 2, K, 3) for the left and right eye, points along the upper and lower margin, by rising x."""
    margin_weights: np.ndarray
    """(2, 2, K, 3) their barycentric weights."""
    lips: np.ndarray
    """(V,) from 1 where the lips meet to 0 where closing them moves nothing."""
    gauges: np.ndarray
    """(C, 2) for each of `ARKIT`, the vertices whose distance its muscle field grows with."""

    def __post_init__(self) -> None:
        for each in fields(self):
            values = np.asarray(getattr(self, each.name))
            kind = np.float32 if values.dtype.kind == "f" else np.int32
            object.__setattr__(self, each.name, read_only(values, kind))

    def joints(self, vertices: np.ndarray) -> np.ndarray:
        """(J, 3) the joints of the head with these (V, 3) vertices."""
        return vertices[self.joint_vertices].mean(axis=1)

    def sizes(self, vertices: np.ndarray) -> np.ndarray:
        """(C,) the lengths of the gauges."""
        return np.linalg.norm(np.subtract(*vertices[self.gauges.T]), axis=1)

    def articulate(self, vertices: np.ndarray) -> np.ndarray:
        """(C, V, 3) float32: the jointed part of each of `ARKIT`, for the head with these vertices."""
        offsets = np.zeros((len(ARKIT), len(vertices), 3), np.float32)
        controls, joints = dict(zip(ARKIT, offsets, strict=True)), self.joints(vertices)
        self._move_jaw(controls, vertices, joints[JAW])
        for eye, (side, sign) in enumerate(SIDES.items()):
            joint = JOINTS.index(f"eye{side}")
            ball = np.flatnonzero(self.weights[:, joint] > 0.5)
            for action, (down, out) in GAZE.items():
                controls[f"eye{action}{side}"][ball] = _turn(vertices[ball] - joints[joint], down, sign * out)
            rows = np.flatnonzero((self.lids != 0) & (sign * (vertices[:, 0] - joints[HEAD, 0]) > 0))
            radius = math.dist(vertices[self.joint_vertices[joint, 0]], joints[joint])
            margins = np.einsum(
                "mkc,mkci->mki", self.margin_weights[eye], vertices[self.margin_vertices[eye]]
            )
            for action, travel in _LID_TRAVEL.items():
                controls[f"eye{action}{side}"][rows] = _slide_lids(
                    vertices[rows] - joints[joint], self.lids[rows], margins - joints[joint], radius, travel
                )
        return offsets

    def _move_jaw(self, controls: dict[str, np.ndarray], vertices: np.ndarray, hinge: np.ndarray) -> None:
        rows = np.flatnonzero(self.weights[:, JAW] + self.lips > 0)
        arms, weights = vertices[rows] - hinge, self.weights[rows, JAW, None]
        opening = _turn(arms, _JAW_OPENING, 0) + _CONDYLE_SLIDE
        controls["jawOpen"][rows] = weights * opening
        controls["tongueOut"][rows] = _TONGUE_OPENING * weights * opening
        controls["mouthClose"][rows] = self.lips[rows, None] * (_UPPER_LIP_SHARE - weights) * opening
        controls["jawForward"][rows] = weights * _JAW_THRUST
        for side, sign in SIDES.items():
            controls[f"jaw{side}"][rows] = weights * _turn(arms, 0, sign * _JAW_SWING)


def _turn(arms: np.ndarray, down: float, left: float) -> np.ndarray:
    """(N, 3) moves of points about a joint that turns what lies ahead of it down and to +X, in degrees."""
    (sx, sy), (cx, cy) = (map(wave, map(math.radians, (down, left))) for wave in (math.sin, math.cos))
    rotation = np.array([[cy, sy * sx, sy * cx], [0, cx, -sx], [-sy, cy * sx, cy * cx]])
    return arms @ (rotation - np.eye(3)).T


def _slide_lids(
    arms: np.ndarray, follows: np.ndarray, margins: np.ndarray, radius: float, travel: tuple[float, float]
) -> np.ndarray:
    """(N, 3) moves of lid vertices, which turn about the eye's level axis and stay outside its ball.

    `arms` (N, 3) and `margins` (2, K, 3) are from the ball's centre. A point is z + i y in its own section.
    """
    x, points = arms[:, 0], arms[:, 2] + 1j * arms[:, 1]
    upper, lower = margins[..., 2] + 1j * margins[..., 1]
    bearings = np.arctan2(margins[..., 0], margins[..., 2]).mean(axis=0)
    # The logarithm of the ratio of the margins' radii, and the angle between them.
    opening = np.interp(np.arctan2(x, arms[:, 2]), bearings, np.log(upper / lower))
    share = np.abs(follows) * np.where(follows > 0, *travel)
    moved = points * np.exp(share * (1j * np.maximum(opening.imag, 0) + opening.real * (travel[0] < -0.5)))
    # A blend shape moves in a straight line, whose middle dips towards the ball.
    ball = np.sqrt(np.maximum((radius + _LID_CLEARANCE) ** 2 - x**2, 0))
    dip = np.minimum(np.abs(points), ball) - np.abs(points + moved) / 2
    moved *= 1 + 2 * np.maximum(dip, 0) / np.abs(moved)
    return np.column_stack([0 * x, (moved - points).imag, (moved - points).real])
