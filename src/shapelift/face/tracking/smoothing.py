"""Temporal smoothing that keeps sudden moves: a Whittaker smoother with a robust penalty on acceleration.

It looks both ways in time, so unlike a live filter it has no lag.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.linalg import solveh_banded

from shapelift.face.model.least_squares import cauchy

# The frequency in hertz above which small moves are noise, and the acceleration a second squared beyond
# which a move is real however brief it is. Chosen on rendered takes. The first pattern that matches counts.
_ANGLES, _POSITIONS, _DISTANCE = (2.5, 400.0), (3.0, 1000.0), (1.2, 2000.0)
_CONTROLS = {
    "eyeBlink": (8.0, 30.0),
    "eyeLook": (5.0, 25.0),
    "jawOpen|mouth(Close|Funnel|Pucker|LowerDown|UpperUp|Roll)": (9.0, 40.0),
    "": (3.5, 25.0),
}
_ROUNDS = 3
_LONGEST_BRIDGE = 0.5  # seconds over which a lost face's curves are carried on; beyond, it comes to rest


def smoothed(
    times: np.ndarray, states: np.ndarray, found: np.ndarray, cuts: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """(T, 6 + C) float32 curves through the `states` of the `found` frames. They break at `cuts`."""
    rules = [*[_ANGLES] * 3, _POSITIONS, _POSITIONS, _DISTANCE]
    rules += [next(rule for start, rule in _CONTROLS.items() if re.match(start, name)) for name in names]
    rows, curves = np.flatnonzero(found), np.empty((len(times), states.shape[1]), np.float32)
    known, joined = times[rows], ~cuts[rows][1:]
    # Within a long gap the controls are zero and the pose holds, from a bridge's length after its start.
    gaps = np.flatnonzero(np.diff(known) > 2 * _LONGEST_BRIDGE)
    gaps = gaps[np.diff(rows)[gaps] > 1]
    resting = np.r_[
        known[0] - _LONGEST_BRIDGE,
        known[gaps] + _LONGEST_BRIDGE,
        known[gaps + 1] - _LONGEST_BRIDGE,
        known[-1] + _LONGEST_BRIDGE,
    ]
    order = np.argsort(np.r_[known, resting])
    for column, (cutoff, sudden) in enumerate(rules):
        values = states[:, column].astype(float)
        values = whittaker(
            known, np.unwrap(values, period=360) if column < 3 else values, joined, cutoff, sudden
        )
        if column < len(rules) - len(names):
            curves[:, column] = np.interp(times, known, values)
        else:
            curves[:, column] = np.interp(
                times, np.r_[known, resting][order], np.r_[values, 0 * resting][order]
            ).clip(0, 1)
    return curves


def whittaker(
    times: np.ndarray, values: np.ndarray, joined: np.ndarray, cutoff: float, sudden: float
) -> np.ndarray:
    """(T,) smooth values at uneven times; `joined` (T - 1,) says which go on from the one before."""
    if len(values) < 3:
        return values
    before, after = np.diff(times)[:-1], np.diff(times)[1:]
    taps = np.array([1 / before, -1 / before - 1 / after, 1 / after]) * 2 / (before + after)
    stiffness, result = (joined[:-1] & joined[1:]) / (2 * np.pi * cutoff) ** 4, values
    weights, count = stiffness, len(before)
    for _ in range(_ROUNDS):
        bands = np.zeros((3, len(values)))
        bands[0] = 1
        for first in range(3):
            for second in range(first, 3):
                bands[second - first, first : first + count] += weights * taps[first] * taps[second]
        result = solveh_banded(bands, values, lower=True, check_finite=False)
        accelerations = sum(taps[tap] * result[tap : tap + count] for tap in range(3))
        weights = stiffness * cauchy(np.square(accelerations), sudden)[1]
    return result
