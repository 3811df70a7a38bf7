"""Beautification: moving a sketch, by no more than its noise, until as many relations as possible hold."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver import Relaxation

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
    trial = Relaxation(sketch.adding(*(Constraint("fix", (id,)) for id in pinned)), relations, noise)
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
    moved = trial.primitives
    primitives = (old if old.id in pinned else new for old, new in zip(sketch.primitives, moved, strict=True))
    return replace(sketch, primitives=tuple(primitives)), trial.kept[:-1]
