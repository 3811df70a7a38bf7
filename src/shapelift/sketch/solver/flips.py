"""Flip and collapse detection."""

import numpy as np

from shapelift.sketch.solver.equations import DISTANCE
from shapelift.sketch.solver.lowering import System

_COLLAPSED = 1e-7
"""A length below this share of the sketch's size is none."""
_SHRUNKEN = 0.1
"""A length that falls to this share of itself is held open if there is freedom to."""
TURN_COSINE = np.cos(np.radians(30))
"""A step of continuation turns nothing further, which is too little to hide a change of branch."""


class FlipDetector:
    """The vectors that must keep their sense: lines, radii, chords, and points held at a distance."""

    def __init__(self, system: System) -> None:
        unknowns, equations = system.unknowns, system.equations
        segments = np.concatenate([unknowns.segments(), equations.columns[equations.kinds == DISTANCE, :4]])
        self.least = _COLLAPSED * unknowns.size
        self.segments = segments[np.abs(_vectors(segments, unknowns.slots)) > self.least]

    def vectors(self, slots: np.ndarray) -> np.ndarray:
        """(S,) complex."""
        return _vectors(self.segments, slots)

    def collapsed(self, slots: np.ndarray, least: float | np.ndarray | None = None) -> np.ndarray:
        """(S,) bool: which vectors are no longer than `least`. A radius counts from zero down."""
        vectors = self.vectors(slots)
        lengths = np.where(self.segments[:, 3] == 0, vectors.real, np.abs(vectors))
        return ~(lengths > (self.least if least is None else least))

    def flipped(self, before: np.ndarray, after: np.ndarray, cosine: float = TURN_COSINE) -> np.ndarray:
        """(S,) bool: which vectors turn too far or collapse between two states."""
        new = self.vectors(after)
        turn = new * self.vectors(before).conj()
        return ~((turn.real > cosine * np.abs(turn)) & (np.abs(new) > self.least))

    def shrunken(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(N, 4) the segments that have lost nearly all their length."""
        return self.segments[np.abs(self.vectors(after)) < _SHRUNKEN * np.abs(self.vectors(before))]

    def perturbation(self, slots: np.ndarray) -> np.ndarray:
        """An arbitrary but repeatable move of every slot, by up to the shortest length."""
        shortest = np.abs(self.vectors(slots)).min(initial=self.least / _COLLAPSED)
        return shortest * np.sin(np.arange(len(slots), dtype=float) ** 2)


def _vectors(segments: np.ndarray, slots: np.ndarray) -> np.ndarray:
    ends = slots[segments].view(complex)
    return ends[:, 1] - ends[:, 0]
