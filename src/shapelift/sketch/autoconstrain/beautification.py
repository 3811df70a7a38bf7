"""Moving a sketch, by no more than its noise, until as many relations as possible hold."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import CONSTANTS

# In units of noise:
_REACH = 3.0  # how far an end or a circle may move
_BULGE_REACH = 4.0  # how far the middle of an arc may
_AMBIGUOUS = 4.0  # what is shorter may point the wrong way as drawn
_COLLAPSED = 0.03

_END_WEIGHT = 6.0
"""An arc's centre is known far less well than the ends, so it yields first."""
_WORK, _FEWEST_SOLVES = 1_500_000, 60
"""Trial solves times their equations. Relations still in doubt after that are left out."""


def tidy(
    sketch: Sketch, tiers: Sequence[Sequence[Constraint]], noise: float, pinned: Collection[str] = ()
) -> tuple[Sketch, np.ndarray]:
    """The nearest geometry at which the sketch's own constraints and the plausible relations hold.

    Relations come in `tiers`, each in order of confidence, and may repeat each other. One is given up if,
    with those before it, it would move something too far, flip it or collapse it. The `pinned` primitives
    stay as they are. Also returns which relations hold, in the order given.
    """
    relations = [each for tier in tiers for each in tier]
    trial = _Trial(sketch.adding(*(Constraint("fix", (id,)) for id in pinned)), relations, noise)
    if not trial.holds_already():
        waiting = np.split(np.arange(len(relations)), np.cumsum([len(tier) for tier in tiers]))[::-1]
        waiting = [batch for batch in waiting if len(batch)]
        for _ in range(max(_FEWEST_SOLVES, _WORK // len(trial.owners))):
            if not waiting:
                break
            batch = waiting.pop()
            suspects = trial.add(batch)
            if suspects.any() and len(batch) > 1:
                later = np.arange(len(batch)) >= len(batch) // 2 if suspects.all() else suspects
                waiting += [batch[later], batch[~later]]
    moved = trial.unknowns.primitives_at(trial.slots)
    primitives = (old if old.id in pinned else new for old, new in zip(sketch.primitives, moved, strict=True))
    return replace(sketch, primitives=tuple(primitives)), trial.kept[:-1]


class _Trial:
    """Always solves from the geometry as drawn, so that the result does not depend on the way there."""

    def __init__(self, sketch: Sketch, relations: Sequence[Constraint], noise: float) -> None:
        own = lower(sketch)
        self.unknowns = unknowns = own.unknowns
        added = lower(sketch, relations, unknowns)
        self.equations = own.equations.joined(added.equations)
        self.owners = np.append(np.full(len(own.owners), -1), added.owners)
        self.kept = np.arange(len(relations) + 1) == len(relations)  # the last stands for the sketch's own
        self.noise, self.slots, self.segments = noise, unknowns.slots, unknowns.segments()
        self.arcs = np.array(list(unknowns.arcs.values()), int)
        self.firm = np.ones(len(self.slots), bool)
        self.firm[self.arcs[:, None] + np.arange(3)] = False
        self.tolerance = unknowns.tolerance(self.slots)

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
        upset = self._upset(slots)
        if not residual <= self.tolerance:
            upset[equations.columns[~(np.abs(equations.at(slots)[0]) <= self.tolerance)]] = True
        elif not upset.any():
            self.kept, self.slots = wanted, slots
            return np.zeros(len(batch), bool)
        upset[:CONSTANTS] = False
        suspects = np.isin(batch, self.owners[upset[self.equations.columns].any(1)])
        return suspects if suspects.any() else ~suspects

    def _upset(self, slots: np.ndarray) -> np.ndarray:
        """The slots of whatever has moved too far, flipped or collapsed."""
        drawn, noise = self.unknowns.slots, self.noise
        upset = self.firm & ~(np.abs(slots - drawn) <= _REACH * noise)
        before, after = (np.diff(each[self.segments].view(complex))[:, 0] for each in (drawn, slots))
        flipped = ((after * before.conj()).real <= 0) & (abs(before) > _AMBIGUOUS * noise)
        length = np.where(self.segments[:, 0] == 0, after.real, abs(after))  # a radius has a sign
        upset[self.segments[flipped | (length < np.minimum(_COLLAPSED * noise, abs(before) / 2))]] = True
        (chord, middle), (_, moved) = self._arc_shapes(drawn), self._arc_shapes(slots)
        bulged = (abs(moved - middle) > _BULGE_REACH * noise) & (abs(chord) > _AMBIGUOUS * noise)
        upset[self.arcs[bulged, None] + np.arange(7)] = True
        return upset

    def _arc_shapes(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each arc's chord and middle point."""
        center, start, end = slots[self.arcs[:, None] + np.array([0, 1, 3, 4, 5, 6])].view(complex).T
        return end - start, center + slots[self.arcs + 2] * np.exp(1j * (np.angle(end - start) - np.pi / 2))
