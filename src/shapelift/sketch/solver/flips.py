"""Noticing when part of a sketch flips or collapses."""

import numpy as np

from shapelift.sketch.solver.equations import DISTANCE
from shapelift.sketch.solver.lowering import System

_COLLAPSED = 1e-7
"""A length below this share of the sketch's size is none."""
_SHRIVELLED = 0.1
_TURN_COSINE = np.cos(np.radians(30))


class Watch:
    """The vectors that must keep their sense: lines, radii, chords, and points held at a distance."""

    def __init__(self, system: System) -> None:
        unknowns, equations = system.unknowns, system.equations
        segments = np.concatenate([unknowns.segments(), equations.columns[equations.kinds == DISTANCE, :4]])
        self.least = _COLLAPSED * unknowns.size
        self.segments = segments[np.abs(_vectors(segments, unknowns.slots)) > self.least]

    def vectors(self, slots: np.ndarray) -> np.ndarray:
        """(S,) complex."""
        return _vectors(self.segments, slots)

    def collapsed(self, slots: np.ndarray) -> np.ndarray:
        """(S,) bool. A radius counts from zero down."""
        vectors = self.vectors(slots)
        return ~(np.where(self.segments[:, 3] == 0, vectors.real, np.abs(vectors)) > self.least)

    def upset(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(S,) bool: which vectors turn too far or collapse between two states."""
        new = self.vectors(after)
        turn = new * self.vectors(before).conj()
        return ~((turn.real > _TURN_COSINE * np.abs(turn)) & (np.abs(new) > self.least))

    def shrivelled(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(N, 4) the segments that have lost nearly all their length."""
        return self.segments[np.abs(self.vectors(after)) < _SHRIVELLED * np.abs(self.vectors(before))]

    def wobble(self, slots: np.ndarray) -> np.ndarray:
        """An arbitrary but repeatable move of every slot, by up to the shortest length."""
        shortest = np.abs(self.vectors(slots)).min(initial=self.least / _COLLAPSED)
        return shortest * np.sin(np.arange(len(slots), dtype=float) ** 2)


def _vectors(segments: np.ndarray, slots: np.ndarray) -> np.ndarray:
    ends = slots[segments].view(complex)
    return ends[:, 1] - ends[:, 0]
