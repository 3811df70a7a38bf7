"""The tokens of the primitive model (Seff et al. 2022, section 3.1).

A primitive is its kind, its minimal parameters and its construction flag. Each token is a (value, slot,
position) triple. The part fills 64 bins; as many again reach beyond it, since a half-drawn sketch does not
show its final size. An arc's middle comes after both ends, when only its bulge is left to say.
"""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.geometry.shapes import ARC, CIRCLE, LINE, POINT

BINS = 128
BINS_PER_UNIT = 63
"""A part of size 1 runs from the centre of one bin to the centre of the 64th."""

# Values
START_WHOLE, START_PART, STOP = range(3)
FIRST_KIND = 3
FIRST_FLAG = FIRST_KIND + 4
FIRST_BIN = FIRST_FLAG + 2
VALUES = FIRST_BIN + BINS

# Steps through a primitive
KIND, START_X, START_Y, END_X, END_Y, MIDDLE_X, MIDDLE_Y, RADIUS, FLAG = range(9)
STEPS = 9
SLOTS = 1 + 4 * STEPS
"""Slot 0 is the kind; the others are one for each step of each kind."""

_STEPS_OF = {
    LINE: [KIND, START_X, START_Y, END_X, END_Y, FLAG],
    ARC: [KIND, START_X, START_Y, END_X, END_Y, MIDDLE_X, MIDDLE_Y, FLAG],
    CIRCLE: [KIND, START_X, START_Y, RADIUS, FLAG],
    POINT: [KIND, START_X, START_Y, FLAG],
}
_HAS_STEP = np.array([[step in _STEPS_OF[kind] for step in range(STEPS)] for kind in range(4)])
NEXT_STEP = np.zeros((4, STEPS), np.int64)
"""By kind and step; KIND after the flag."""
for _kind, _steps in _STEPS_OF.items():
    NEXT_STEP[_kind, _steps[:-1]] = _steps[1:]

GRAMMAR = np.zeros((STEPS, VALUES), bool)
"""The values that each step allows."""
GRAMMAR[KIND, STOP:FIRST_FLAG] = True
GRAMMAR[START_X:RADIUS, FIRST_BIN:] = True
GRAMMAR[RADIUS, FIRST_BIN + BINS // 2 :] = True
GRAMMAR[FLAG, FIRST_FLAG:FIRST_BIN] = True

BIN_CENTERS = (np.arange(VALUES) - FIRST_BIN - BINS // 2 + 0.5) / BINS_PER_UNIT
"""By value."""
REACH = BINS // 2 / BINS_PER_UNIT
NUDGE = 1e-6
"""In bins. Keeps rounding error from splitting equal values at a bin's edge, where 0 lies."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """T tokens, the last of which is STOP."""

    values: np.ndarray
    steps: np.ndarray
    slots: np.ndarray
    positions: np.ndarray
    """The index of each token's primitive."""


def quantise(coordinates: np.ndarray) -> np.ndarray:
    """The token values of normalised coordinates."""
    bins = np.floor(coordinates * BINS_PER_UNIT + NUDGE) + BINS // 2
    return FIRST_BIN + bins.clip(0, BINS - 1).astype(np.int64)


def slots_of(kinds: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.where(steps == KIND, 0, 1 + kinds * STEPS + steps)


def tokenise(shapes: np.ndarray) -> Tokens:
    """The tokens of normalised shapes."""
    table = np.empty((len(shapes), STEPS), np.int64)
    table[:, KIND] = FIRST_KIND + shapes["kind"]
    points = np.stack([shapes["start"], shapes["end"], shapes["middle"]], axis=1)
    table[:, START_X:RADIUS] = quantise(points.view(float))
    table[:, RADIUS] = quantise(shapes["radius"])
    table[:, FLAG] = FIRST_FLAG + shapes["construction"]
    positions, steps = np.nonzero(_HAS_STEP[shapes["kind"]])
    return Tokens(
        np.append(table[positions, steps], STOP),
        np.append(steps, KIND),
        np.append(slots_of(shapes["kind"][positions], steps), 0),
        np.append(positions, len(shapes)),
    )


def quantised(shapes: np.ndarray) -> np.ndarray:
    """Normalised shapes as their tokens describe them, without those that shrink to nothing."""
    result = shapes.copy()
    for name in ("start", "end", "middle"):
        result[name] = (
            BIN_CENTERS[quantise(shapes[name].real)] + 1j * BIN_CENTERS[quantise(shapes[name].imag)]
        )
    lines, circles = result["kind"] == LINE, result["kind"] == CIRCLE
    result["middle"][lines] = (result["start"] + result["end"])[lines] / 2
    result["radius"][circles] = BIN_CENTERS[quantise(shapes["radius"][circles])]
    return result[(result["kind"] >= CIRCLE) | (result["start"] != result["end"])]
