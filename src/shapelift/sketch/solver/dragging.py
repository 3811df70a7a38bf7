"""Dragging part of a sketch while its constraints hold."""

import math
from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import XY
from shapelift.sketch.solver.flips import FlipDetector
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.solving import remeasured

_GRIP = 100.0
"""What is held outweighs all other slots together by this much."""
_MOST_STEPS = 24
_ARRIVED = 1e-8
"""A step shorter than this share of the sketch's size ends the move."""


class Drag:
    """One drag of a solved sketch: make it when the button goes down, and call `to` as the pointer moves.

    `ref` is a point; or a line, which follows by the point `grabbed` (its middle by default); or an arc or
    circle, whose radius follows.
    """

    def __init__(self, sketch: Sketch, ref: str, grabbed: XY | None = None) -> None:
        system = lower(sketch)
        self.sketch = sketch
        """As of the last move."""
        self._unknowns = unknowns = system.unknowns
        self._slots, self._values = unknowns.slots, system.equations.values
        self._newton, self._flips = Newton(system.equations, unknowns.slots), FlipDetector(system)
        self._center = unknowns.rounds.get(ref)
        if ref in unknowns.points:
            self._held, grabbed = unknowns.points[ref] + np.arange(2), sketch.point(ref)
        elif ref in unknowns.lines:
            self._held, grabbed = unknowns.lines[ref] + np.arange(4), grabbed or sketch[ref].along(0.5)
        elif self._center is not None:
            self._held, grabbed = np.array([self._center + 2]), (0.0, 0.0)
        else:
            raise ShapeliftError(f"the sketch has no '{ref}' to drag. Check the id.")
        self._from_pointer = self._slots[self._held] - np.resize(grabbed, len(self._held))
        self._weights = np.ones(len(self._slots))
        self._weights[self._held] = _GRIP * len(self._slots)

    def to(self, pointer: XY) -> Sketch:
        """The sketch with the held part as near to `pointer` as it can come without anything flipping."""
        slots, held, size = self._slots, self._held, self._unknowns.size
        if self._center is None:
            goal = self._from_pointer + np.resize(pointer, len(held))
        else:
            goal = np.array([math.dist(pointer, slots[self._center : self._center + 2])])
        tolerance, pull, share = self._unknowns.tolerance(slots), np.zeros(len(slots)), 1.0
        for _ in range(_MOST_STEPS):
            gap = math.dist(goal, slots[held])
            if not share * gap > _ARRIVED * size:
                break
            pull[held] = share * (goal - slots[held])
            moved, residual = self._newton.solve(self._values, slots, tolerance, self._weights, pull)
            gain = gap - math.dist(goal, moved[held])
            if residual > tolerance or gain < -_ARRIVED * size or self._flips.flipped(slots, moved).any():
                share /= 2
            elif math.dist(slots[held], moved[held]) < _ARRIVED * size:
                break
            else:
                slots = moved
        if slots is not self._slots:
            self._slots = slots
            self.sketch = remeasured(replace(self.sketch, primitives=self._unknowns.primitives_at(slots)))
        return self.sketch
