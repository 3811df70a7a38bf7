"""Geometric augmentation: where each pixel of a training picture comes from, and where its labels go.

Beside the view there are local warps, which raise a brow or pull a lip, and blinks, which draw a real
face's lid down over its eye. The photos hold few of either.
"""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import fast_kernel
from shapelift.face.landmarks.crops import CROP_RADIUS_MM, Crop, as_complex, as_pairs
from shapelift.face.model import dense_points as dense
from shapelift.face.model.eyelids import eye_openness
from training.landmarker.examples import Example

_KNOTS = np.linspace(0, 1, 17)
_STEEPEST = 0.25  # a bump's move over its reach; beyond 0.65 the warp would fold
_LASHES, _LID_SKIN = 0.06, 0.27  # in eye widths above the lid's margin
_LEAST_OPENNESS = 0.2
# Where a bump sits, its reach in mm, and the spread of its move across and down.
_BUMPS = [
    ((21, 20), 24, 1.0, 2.8), ((22, 23), 24, 1.0, 2.8), ((17, 18), 22, 0.7, 2.4), ((25, 26), 22, 0.7, 2.4),
    ((48,), 26, 3.0, 3.0), ((54,), 26, 3.0, 3.0), ((62, 66), 48, 4.5, 3.0), ((57, 8), 45, 3.0, 4.0),
    ((30, 33), 32, 1.5, 2.5), ((37, 38), 14, 0.3, 1.3), ((43, 44), 14, 0.3, 1.3), ((51,), 20, 1.0, 2.0),
    ((27,), 90, 3.0, 4.0), ((4,), 55, 4.0, 3.0), ((12,), 55, 4.0, 3.0),
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Warp:
    points: np.ndarray
    """(L, 2) the example's points after the warp."""
    bumps: np.ndarray
    """(B, 5) centre, inverse squared reach and move."""
    blinks: np.ndarray
    """(E, 7 + 2 K) origin, along and down over the squared width, darkness, the lid's height and drop."""

    def trace(self, view: Crop, side: int, mirror: bool) -> np.ndarray:
        """(side, side, 3) float32: the example's x and y for each pixel of the view, and its brightness."""
        across, down = 2 * view.axis / side * (-1 if mirror else 1), 2j * view.axis / side
        frame = np.array([view.center - (across + down) * (side - 1) / 2, across, down]).view(float)
        places = np.empty((side, side, 3), np.float32)
        _trace(places, frame, self.bumps, self.blinks)
        return places


def random_warp(example: Example, rng: np.random.Generator, bumps: float, blink: float) -> Warp:
    """With this many bumps on average, and this chance of a blink or a wink."""
    points, blinks = as_complex(example.points), []
    if example.name and rng.random() < blink:
        closure = min(1.0, rng.uniform(0.3, 1.9))
        openness, wink = eye_openness(example.points), rng.integers(8)
        for side, eye in enumerate(dense.EYES):
            if wink != side and openness[side] > _LEAST_OPENNESS and example.weights[eye[0]] > 1:
                blinks.append(_close(points, eye, 1 - 2 * side, closure, rng))
    mm, rows = example.crop.axis / CROP_RADIUS_MM, np.zeros((rng.poisson(bumps), 5))
    for row, choice in zip(rows, rng.permutation(len(_BUMPS)), strict=False):
        members, reach, across, down = _BUMPS[choice]
        center, move = points[list(members)].mean(), complex(rng.normal(0, across), rng.normal(0, down))
        move *= mm * min(1.0, _STEEPEST * reach / abs(move))
        row[:] = center.real, center.imag, abs(reach * mm) ** -2, move.real, move.imag
    moved, (centers, moves) = points, (as_complex(rows[:, :2]), as_complex(rows[:, 3:]))
    for _ in range(8 if len(rows) else 0):  # the warp is given backwards, so its inverse is iterated
        moved = points + np.maximum(1 - abs(moved[:, None] - centers) ** 2 * rows[:, 2], 0) ** 2 @ moves
    return Warp(as_pairs(moved), rows, np.reshape(blinks, (-1, 7 + 2 * len(_KNOTS))))


def _close(
    points: np.ndarray, eye: np.ndarray, hand: int, closure: float, rng: np.random.Generator
) -> np.ndarray:
    """Lower this eye's upper lid among the complex `points`, and return its row of `Warp.blinks`."""
    origin, along = points[eye[0]], points[eye[8]] - points[eye[0]]
    down, local = 1j * hand * along, (points[eye] - origin) / along
    u, v = local.real, local.imag * hand
    upper, lower = (np.interp(_KNOTS, u[rows], v[rows]) for rows in (np.r_[:9], np.r_[0, 15:7:-1]))
    drop, lid = closure * np.maximum(lower - upper, 0), np.r_[1:8, 22:24]
    points[eye[lid]] += down * np.interp(u[lid], _KNOTS, drop)
    frame = np.array([origin, along / abs(along) ** 2, down / abs(along) ** 2]).view(float)
    return np.r_[frame, closure**2 * rng.uniform(0, 0.6), upper, drop]


@fast_kernel
def _trace(places: np.ndarray, frame: np.ndarray, bumps: np.ndarray, blinks: np.ndarray) -> None:
    knots = (blinks.shape[1] - 7) // 2
    for row in range(len(places)):
        for column in range(len(places)):
            at_x, at_y = (
                frame[0] + column * frame[2] + row * frame[4],
                frame[1] + column * frame[3] + row * frame[5],
            )
            x, y, brightness = at_x, at_y, 1.0
            for b in range(len(bumps)):
                share = (
                    max(1 - ((at_x - bumps[b, 0]) ** 2 + (at_y - bumps[b, 1]) ** 2) * bumps[b, 2], 0.0) ** 2
                )
                x, y = x - share * bumps[b, 3], y - share * bumps[b, 4]
            for e in range(len(blinks)):
                dx, dy = x - blinks[e, 0], y - blinks[e, 1]
                u, v = dx * blinks[e, 2] + dy * blinks[e, 3], dx * blinks[e, 4] + dy * blinks[e, 5]
                if not (0 < u < 1 and abs(v) < 0.8):
                    continue
                knot, part = 7 + int(u * (knots - 1)), u * (knots - 1) % 1
                upper = blinks[e, knot] * (1 - part) + blinks[e, knot + 1] * part
                drop = blinks[e, knot + knots] * (1 - part) + blinks[e, knot + knots + 1] * part
                margin, top = upper + drop, upper - _LID_SKIN
                brightness -= (
                    blinks[e, 6] * max(1 - abs(v - margin - 0.01) / _LASHES, 0.0) * min(8 * drop, 1.0)
                )
                if top < v < margin + 0.1 * drop:
                    # The skin stretches and the lashes keep their size; a little more hides the white.
                    back = 1.2 * drop * min((v - top) / (margin - _LASHES - top), 1.0)
                    back /= blinks[e, 4] ** 2 + blinks[e, 5] ** 2
                    x, y = x - back * blinks[e, 4], y - back * blinks[e, 5]
            places[row, column, 0], places[row, column, 1], places[row, column, 2] = x, y, brightness
