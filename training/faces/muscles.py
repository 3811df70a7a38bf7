"""Muscle fields: how each action unit of the Facial Action Coding System moves the skin, drawn from anatomy.

Lengths are millimetres on an adult at full strength. Each field is a smooth function of place, which both
lips share where they touch, so they stay sealed unless the action parts them. Actions with a side are drawn
for the left one, on a face that is mirrored for the right.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from shapelift.face.model.controls import ARKIT
from shapelift.face.pixels import smoothstep


@dataclass(frozen=True, eq=False)
class Face:
    """The places that muscles are drawn from. Fields are (V,)."""

    vertices: np.ndarray
    marks: np.ndarray
    """(68, 3) the usual landmarks."""
    parts: dict[str, slice]
    lip_sides: np.ndarray
    """1 or -1 where the mesh says that a vertex is above or below the mouth's opening."""
    margins: np.ndarray
    """(N, 3) points along the lids' margins."""

    @property
    def x(self) -> np.ndarray:
        return self.vertices[:, 0]

    @cached_property
    def soft(self) -> np.ndarray:
        """1 on skin and the mouth's lining, falling to 0 at the lids' margins, which ride on the eyeballs."""
        soft = np.zeros(len(self.x))
        soft[self.parts["skin"]] = soft[self.parts["lining"]] = 1
        return soft * smoothstep(KDTree(self.margins).query(self.vertices)[0], 1, 13)

    @cached_property
    def across(self) -> np.ndarray:
        """From -1 at the mouth's right corner to 1 at its left, and on."""
        return self.x / self.marks[54, 0]

    @cached_property
    def from_mouth(self) -> np.ndarray:
        """(V, 3) offsets from the line where the lips meet."""
        line = self.marks[[62, 63, 64, 54]]
        nearest = [np.interp(np.abs(self.x), line[:, 0], axis) for axis in line.T]
        return self.vertices - np.column_stack([np.sign(self.x) * nearest[0], *nearest[1:]])

    @property
    def height(self) -> np.ndarray:
        return self.from_mouth[:, 1]

    @cached_property
    def parting(self) -> np.ndarray:
        """How far the lips part, from 1 in the middle to 0 at the corners."""
        return np.maximum(1 - np.abs(self.x / (self.marks[64, 0] + 1.5)) ** 2.4, 0) ** 0.85

    @cached_property
    def lower(self) -> np.ndarray:
        """1 on the lower lip and jaw, 0 on the upper, and between at the corners and over the cheeks."""
        beyond = np.hypot(self.from_mouth[:, 0], np.minimum(self.from_mouth[:, 2] + 8, 0))
        height = self.height - 0.3 * beyond  # the border climbs towards the jaw's hinge
        side = np.where((self.lip_sides != 0) & (np.abs(self.height) < 3), self.lip_sides, np.sign(height))
        depth = np.tanh(np.abs(height) / (9 + 0.55 * beyond))
        return (1 - side * (self.parting + (1 - self.parting) * depth)) / 2

    @property
    def upper(self) -> np.ndarray:
        return 1 - self.lower

    def lips(self, reach: float, up: float | None = None, sideways: float | None = None) -> np.ndarray:
        """A bell round the line of the lips, which takes their whole thickness along."""
        x, y, z = self.from_mouth.T
        up = min(reach, 15) if up is None else up  # the nose is held by its cartilage
        squared = (x / (sideways or reach)) ** 2 + (y / np.where(y > 0, up, reach)) ** 2
        return np.exp(-squared - (np.minimum(z + 8, 0) / (12 + reach)) ** 2) * self.off_nose

    @cached_property
    def off_nose(self) -> np.ndarray:
        return 1 - smoothstep(self.vertices[:, 1] - self.marks[35, 1], -7, 6) * smoothstep(
            np.abs(self.x), 26, 12
        )

    def bell(self, mark: int, offset: ArrayLike, reach: ArrayLike, up: float | None = None) -> np.ndarray:
        """A Gaussian about a place near a landmark, with another reach `up` than down if that is given."""
        arms = self.vertices - self.marks[mark] - offset
        scaled = arms / reach
        if up:
            scaled[:, 1] = np.where(arms[:, 1] > 0, arms[:, 1] / up, scaled[:, 1])
        return np.exp(-(scaled**2).sum(axis=1))

    def half(self, blend: float = 14) -> np.ndarray:
        """The left side. With the right, it sums to 1."""
        return smoothstep(self.x, -blend, blend)

    @cached_property
    def pull(self) -> np.ndarray:
        """How much of a pull on the left corner each place gets, when the lips stretch evenly."""
        share = np.clip(self.across, -1, 1)
        return (share + 1) ** 2 / 4

    def over_teeth(self, moves: np.ndarray) -> np.ndarray:
        """Sideways moves slide round the dental arch."""
        moves[:, 2] -= 0.8 * (np.hypot(self.x + moves[:, 0], 20) - np.hypot(self.x, 20))
        return moves

    @cached_property
    def cheek_pad(self) -> np.ndarray:
        """The fat beside the left nasolabial fold, which bunches up when the lip is lifted."""
        start, end = self.marks[35, :2] + (7, 8), self.marks[54, :2] + (6, -2)
        along = (end - start) / np.linalg.norm(end - start)
        beside = (self.vertices[:, :2] - start) @ (-along[1], along[0])
        return smoothstep(beside, -3, 9) * self.bell(54, (12, 24, -4), (22, 24, 30))


def _along(field: np.ndarray, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> np.ndarray:
    return np.column_stack([field * x, field * y, field * z])


def _smile(f: Face) -> np.ndarray:
    """Zygomaticus major (AU 12): the corner goes out, up and back, the lips thin, and the cheek rises."""
    reach = f.lips(25, up=31, sideways=31)
    rise = 2.0 * f.half(25) + 7.5 * np.clip(f.across, 0, 1.15) ** 2 * smoothstep(f.height, -32, -2)
    moves = f.over_teeth(_along(reach, 8.5 * f.pull, rise, -1.2 * f.half(25)))
    moves += _along(f.lips(13) * f.half(25), 0, -0.2 * f.height, -1.3)
    return moves + _along(f.cheek_pad, 2, 2, 5) + _along(f.bell(35, (4, 3, -2), (11, 12, 16)), 1.5, 1.2, -0.8)


def _frown(f: Face) -> np.ndarray:
    """Depressor anguli oris (AU 15)."""
    corner = f.bell(54, (1, -2, 0), (16, 22, 26), up=17)
    return f.over_teeth(_along(corner, 1.8, -7, 0)) + _along(
        f.bell(54, (2, -17, -4), (13, 10, 20)), 0.6, 0, 1.8
    )


def _dimple(f: Face) -> np.ndarray:
    """Buccinator (AU 14): the corner is tucked in."""
    moves = f.over_teeth(_along(f.lips(12, sideways=13), 5 * f.pull, 1.0 * f.pull, 0))
    return moves + _along(f.bell(54, (4, 0, -3), (9, 11, 16)), -0.5, 0, -4)


def _stretch(f: Face) -> np.ndarray:
    """Risorius and platysma (AU 20): the corner goes out and a little down."""
    moves = f.over_teeth(_along(f.lips(32, up=16, sideways=28), 8.5 * f.pull, -4.2 * f.pull, 0))
    return moves + _along(f.lips(16) * f.half(), 0, -0.1 * f.height - 1.2 * f.lower * f.parting, -1)


def _press(f: Face) -> np.ndarray:
    """Orbicularis oris (AU 24): the lips flatten against each other, and the skin round them bulges."""
    side = f.half(18)
    moves = _along(f.lips(13) * side, 1.5 * f.pull, 0.6 - 0.42 * f.height, 0)
    return moves + _along(side, 0, 0, 1.4 * f.lips(17) - 3.2 * f.lips(8))


def _upper_up(f: Face) -> np.ndarray:
    """Levator labii superioris (AU 10): the upper lip bares the teeth."""
    lift = f.lips(12, up=19, sideways=12) * f.half(12) * np.maximum(f.upper - 0.35 * (1 - f.parting), 0)
    return _along(lift, 0.04 * f.x, 7, 1.2) + _along(f.cheek_pad * f.bell(35, (9, 3, -5), 20), 0, 2, 2)


def _lower_down(f: Face) -> np.ndarray:
    """Depressor labii inferioris (AU 16): the lower lip bares the teeth."""
    drop = f.lips(22, up=8, sideways=12) * f.half(12) * np.maximum(f.lower - 0.4 * (1 - f.parting), 0)
    return _along(drop, 0.06 * f.x, -7.5, 1.2)


def _pucker(f: Face) -> np.ndarray:
    """Incisivii labii (AU 18): the corners draw in, and the lips push out."""
    moves = f.over_teeth(_along(f.lips(22, up=19, sideways=25), -9.5 * np.clip(f.across, -1, 1), 0, 0))
    return moves + _along(f.lips(14, sideways=12), 0, 0.22 * f.height, 6.5)


def _funnel(f: Face) -> np.ndarray:
    """The outer orbicularis oris (AU 22): the lips turn outwards and apart."""
    moves = f.over_teeth(_along(f.lips(20, sideways=22), -5 * np.clip(f.across, -1, 1), 0, 0))
    return moves + _along(f.lips(14, sideways=11), 0, 4.2 * f.upper - 5.2 * f.lower, 5.5)


def _roll(f: Face, lip: np.ndarray) -> np.ndarray:
    """AU 28: the red of one lip turns in over the teeth, about an axis inside it."""
    share = (
        f.lips(15, up=13, sideways=6) * np.abs(2 * lip - 1) * (lip > 0.5) * smoothstep(f.across**2, 1.3, 0.3)
    )
    outside = smoothstep(f.from_mouth[:, 2], -6, 1)
    return _along(share, 0, -0.72 * f.height * outside, -outside * (1 + 5 * np.exp(-((f.height / 9) ** 2))))


def _shrug_lower(f: Face) -> np.ndarray:
    """Mentalis (AU 17): the chin's pad rises and pushes the lower lip up and out."""
    middle = np.exp(-((f.x / 24) ** 2))
    lips = _along(f.lips(20, up=9) * middle, 0, 3.6, 0.8 + 2.6 * f.lower)
    return lips + _along(f.bell(57, (0, -20, -4), (20, 15, 24)), 0, 3.6, 2.6)


def _shrug_upper(f: Face) -> np.ndarray:
    """The upper lip is lifted and pushed out as a whole."""
    return _along(f.lips(9, up=16) * np.exp(-((f.x / 24) ** 2)), 0, 1.6 + 1.8 * f.upper, 0.6 + 3.4 * f.upper)


def _sideways(f: Face) -> np.ndarray:
    """Both lips go to the left, and the tip of the nose a little with them."""
    moves = f.over_teeth(_along(f.lips(26, up=22, sideways=28), 11, 2.2 * f.pull, 0))
    return moves + _along(f.bell(33, (0, 0, -4), (24, 13, 24)), 1.8, 0, 0) + _along(f.cheek_pad, 1, 0.5, 1.5)


def _jaw_open(f: Face) -> np.ndarray:
    """Over a dropping jaw the corners draw in, the cheeks hollow, and the lower lip leaves the teeth."""
    moves = _along(f.lips(22, sideways=30), -2.8 * np.clip(f.across, -1, 1), 0, 0)
    return moves + _along(f.lips(15) * f.parting, 0, 1.2 * f.upper - 2.2 * f.lower, 0)


def _mouth_close(f: Face) -> np.ndarray:
    return _along(f.lips(15) * f.parting, 0, 2.2 * f.lower - 1.2 * f.upper, 0)


def _puff(f: Face) -> np.ndarray:
    """AU 34: air behind sealed lips."""
    both = sum(
        _along(face.bell(54, (20, 2, -20), (24, 24, 34)), sign * 8, 0, 5.5)
        for sign, face in ((1, f), (-1, _mirrored(f)))
    )
    return both + _along(f.lips(20, up=16), -2.5 * np.clip(f.across, -1, 1), -0.12 * f.height, 3.2)


def _cheek_squint(f: Face) -> np.ndarray:
    """The outer orbicularis oculi (AU 6): the cheek rises towards the eye."""
    moves = _along(f.bell(46, (6, -20, -3), (24, 24, 30), up=18), 0.3, 5, 2.2)
    return moves + _along(f.bell(54, (2, 6, 0), (18, 16, 25)), 0.3, 1.3, 0)


def _eye_squint(f: Face) -> np.ndarray:
    """The inner orbicularis oculi (AU 7) also gathers the skin under the lid."""
    return _along(f.bell(46, (-4, -8, 0), (17, 9, 20)), -1, 2, 0.9)


def _sneer(f: Face) -> np.ndarray:
    """Levator labii superioris alaeque nasi and procerus (AU 9)."""
    moves = _along(f.bell(35, (4, 7, -2), (13, 17, 20), up=20) * f.half(7), 0.6, 5, 0.2)
    moves += _along(f.bell(22, (-4, -6, 0), (14, 13, 20)) * f.half(8), -0.6, -2.6, 0.7)
    return moves + _along(f.lips(8, up=14) * f.upper * f.parting * f.half(), 0, 1.0, 0)


def _brow_down(f: Face) -> np.ndarray:
    """Corrugator and depressor supercilii (AU 4): the brow goes down and towards the nose."""
    brow = f.bell(23, (-2, -2, 0), (27, 17, 36), up=28) * f.half(9)
    return _along(brow, -3.8 * np.tanh(f.x / 12), -7, 1.0)


def _brow_inner_up(f: Face) -> np.ndarray:
    """The inner frontalis (AU 1)."""
    brows = f.bell(27, (0, 22, 0), (34, 18, 40), up=38) * (1 - 0.2 * np.exp(-((f.x / 9) ** 2)))
    return _along(brows, -0.02 * f.x, 10, -0.08 * np.maximum(f.vertices[:, 1] - f.marks[22, 1], 0))


def _brow_outer_up(f: Face) -> np.ndarray:
    """The outer frontalis (AU 2)."""
    return _along(f.bell(25, (-3, 0, 2), (22, 19, 34), up=36), 0, 8.5, 0.2)


def _tongue_out(f: Face) -> np.ndarray:
    """Genioglossus: the tongue goes out over the lower lip. These moves are of the tongue alone."""
    moves, rows = np.zeros_like(f.vertices), f.parts["tongue"]
    behind_tip = f.vertices[rows.start, 2] - f.vertices[rows, 2]
    thinning = -0.3 * (f.vertices[rows, 1] - f.vertices[rows.start, 1])
    lift = 9.5 - 9 * smoothstep(behind_tip, 20, -4) + thinning
    moves[rows] = np.column_stack([-0.1 * f.x[rows], lift, 38 - 0.3 * behind_tip])
    return moves


_ACTIONS: dict[str, Callable[[Face], np.ndarray]] = {
    "eyeSquintLeft": _eye_squint,
    "jawOpen": _jaw_open,
    "mouthClose": _mouth_close,
    "mouthFunnel": _funnel,
    "mouthPucker": _pucker,
    "mouthLeft": _sideways,
    "mouthSmileLeft": _smile,
    "mouthFrownLeft": _frown,
    "mouthDimpleLeft": _dimple,
    "mouthStretchLeft": _stretch,
    "mouthRollLower": lambda f: _roll(f, f.lower),
    "mouthRollUpper": lambda f: _roll(f, f.upper),
    "mouthShrugLower": _shrug_lower,
    "mouthShrugUpper": _shrug_upper,
    "mouthPressLeft": _press,
    "mouthLowerDownLeft": _lower_down,
    "mouthUpperUpLeft": _upper_up,
    "browDownLeft": _brow_down,
    "browInnerUp": _brow_inner_up,
    "browOuterUpLeft": _brow_outer_up,
    "cheekPuff": _puff,
    "cheekSquintLeft": _cheek_squint,
    "noseSneerLeft": _sneer,
}


def muscle_fields(face: Face) -> np.ndarray:
    """(C, V, 3) for each of `ARKIT`; zero for those that are joints alone."""
    fields, mirrored = dict.fromkeys(ARKIT, 0 * face.vertices), _mirrored(face)
    for name, action in _ACTIONS.items():
        fields[name] = action(face) * face.soft[:, None]
        if name.endswith("Left"):
            fields[name.replace("Left", "Right")] = action(mirrored) * face.soft[:, None] * (-1, 1, 1)
    fields["tongueOut"] = _tongue_out(face)
    return np.array(list(fields.values()))


def _mirrored(face: Face) -> Face:
    """The landmarks stay, since the mean is symmetric."""
    return replace(face, vertices=face.vertices * (-1, 1, 1))
