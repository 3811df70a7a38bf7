"""Solving for relations that a noisy sketch nearly has."""

from collections.abc import Sequence

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Primitive
from shapelift.sketch.solver.flips import FlipDetector
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import ARC_POINTS, CONSTANTS

# In units of noise:
_REACH = 3.0  # how far an end or a circle may move
_BULGE_REACH = 4.0  # how far the middle of an arc may
_AMBIGUOUS = 4.0  # what is shorter may point the wrong way as drawn
_COLLAPSED = 0.03

_END_WEIGHT = 6.0
"""An arc's centre is known far less well than the ends, so it yields first."""


class Relaxation:
    """Takes on relations, batch by batch, for as long as they move the sketch by no more than its noise.

    It always solves from the geometry as drawn, so that the result does not depend on the way there.
    """

    def __init__(self, sketch: Sketch, relations: Sequence[Constraint], noise: float) -> None:
        own = lower(sketch)
        self.unknowns = unknowns = own.unknowns
        added = lower(sketch, relations, unknowns)
        self.equations = own.equations.joined(added.equations)
        self.owners = np.append(np.full(len(own.owners), -1), added.owners)
        self.kept = np.arange(len(relations) + 1) == len(relations)  # the last stands for the sketch's own
        self.noise, self.slots, self.flips = noise, unknowns.slots, FlipDetector(own)
        self.arcs = np.array(list(unknowns.arcs.values()), int)
        self.firm = np.ones(len(self.slots), bool)
        self.firm[self.arcs[:, None] + np.arange(3)] = False
        self.tolerance = unknowns.tolerance(self.slots)

    @property
    def primitives(self) -> tuple[Primitive, ...]:
        """Where the relations kept so far put them."""
        return self.unknowns.primitives_at(self.slots)

    def holds_already(self) -> bool:
        self.kept |= (holds := np.abs(self.equations.at(self.slots)[0]).max(initial=0) <= self.tolerance)
        return bool(holds)

    def add(self, batch: np.ndarray) -> np.ndarray:
        """Keep the batch if the result is plausible; otherwise mark the relations that may be to blame."""
        wanted = self.kept.copy()
        wanted[batch] = True
        equations, drawn = self.equations.select(wanted[self.owners]), self.unknowns.slots
        weights = np.where(self.firm, _END_WEIGHT, 1.0)
        slots, residual = Newton(equations, drawn).solve(equations.values, drawn, self.tolerance, weights)
        implausible = self._implausible(slots)
        if not residual <= self.tolerance:
            implausible[equations.columns[~(np.abs(equations.at(slots)[0]) <= self.tolerance)]] = True
        elif not implausible.any():
            self.kept, self.slots = wanted, slots
            return np.zeros(len(batch), bool)
        implausible[:CONSTANTS] = False
        suspects = np.isin(batch, self.owners[implausible[self.equations.columns].any(1)])
        return suspects if suspects.any() else ~suspects

    def _implausible(self, slots: np.ndarray) -> np.ndarray:
        """The slots of whatever has moved too far, flipped or collapsed."""
        drawn, noise = self.unknowns.slots, self.noise
        implausible = self.firm & ~(np.abs(slots - drawn) <= _REACH * noise)
        lengths = abs(self.flips.vectors(drawn))
        flipped = self.flips.flipped(drawn, slots, cosine=0.0) & (lengths > _AMBIGUOUS * noise)
        collapsed = self.flips.collapsed(slots, np.minimum(_COLLAPSED * noise, lengths / 2))
        implausible[self.flips.segments[flipped | collapsed]] = True
        (chord, middle), (_, moved) = self._arc_shapes(drawn), self._arc_shapes(slots)
        bulged = (abs(moved - middle) > _BULGE_REACH * noise) & (abs(chord) > _AMBIGUOUS * noise)
        implausible[self.arcs[bulged, None] + np.arange(7)] = True
        return implausible

    def _arc_shapes(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each arc's chord and middle point."""
        center, start, end = slots[self.arcs[:, None] + ARC_POINTS].view(complex).T
        return end - start, center + slots[self.arcs + 2] * np.exp(1j * (np.angle(end - start) - np.pi / 2))
