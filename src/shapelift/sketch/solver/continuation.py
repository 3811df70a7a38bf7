"""Continuation (homotopy): reaching a solution along a path on which nothing flips, mirrors or collapses.

The equations' values are blended from those that hold now to those wanted, in steps short enough that every
line, radius and chord turns only a little in each.
"""

from dataclasses import dataclass, field

import numpy as np

from shapelift.sketch.solver.branches import select_branch
from shapelift.sketch.solver.equations import DISTANCE, Equations
from shapelift.sketch.solver.flips import FlipDetector
from shapelift.sketch.solver.lowering import System
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import CONSTANTS

_SHORTEST_STEP = 2.0**-16
_SHORT_STEP = 2.0**-3
"""Midway, redundant equations may disagree. A step this short is taken even so."""
_MOST_STEPS = 300
_HELD_SHARES = (1.0, 0.3, 0.01)
"""A length that would collapse is held at the first of these shares that works."""
_MOST_HOLDING_ROUNDS = 8
_PERTURBATION = 1e-3


@dataclass(frozen=True)
class Outcome:
    slots: np.ndarray
    """The solution, or else the last good state on the way."""
    solved: bool
    blocked: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.int64))
    """(B, 4) the segments that stopped it by being about to flip."""


def solve_by_continuation(system: System, *, may_flip: bool, detour: np.ndarray | None = None) -> Outcome:
    """Solve `system` from its stored geometry.

    With `may_flip`, a solution that no smooth path reaches is still better than none. `detour` adds to the
    starting values on a second try, which takes angles the long way round.
    """
    equations, slots, flips = system.equations, system.unknowns.slots, FlipDetector(system)
    newton = Newton(equations, slots)
    direct, converged = _attempt(system, newton, equations.values, slots)
    if may_flip and (selected := select_branch(system, flips, direct if converged else None)) is not None:
        return Outcome(selected, True)
    if converged and not flips.flipped(slots, direct).any():
        outcome = Outcome(direct, True)
    else:
        if not converged:
            strained = np.abs(equations.at(direct)[0]) > system.unknowns.tolerance(slots)
            perturbed = _perturbed(system, flips, equations.columns[strained])
            slots = perturbed if _attempt(system, newton, equations.values, perturbed)[1] else slots
        start = equations.present_values(slots)
        outcome = _track_path(system, newton, flips, slots, start, equations.values)
        if not outcome.solved and detour is not None and detour.any():
            outcome = _track_path(system, newton, flips, slots, start + detour, equations.values)
    if outcome.solved:
        return _held_open(system, flips, flips.shrunken(slots, outcome.slots), _HELD_SHARES[:-1]) or outcome
    outcome = _held_open(system, flips, outcome.blocked, _HELD_SHARES) or outcome
    if not outcome.solved and may_flip and converged and not flips.collapsed(direct).any():
        return Outcome(direct, True)
    return outcome


def _attempt(
    system: System, newton: Newton, values: np.ndarray, slots: np.ndarray
) -> tuple[np.ndarray, bool]:
    moved, residual = newton.solve(values, slots, system.unknowns.tolerance(slots))
    return moved, residual <= system.unknowns.tolerance(moved)


def _perturbed(system: System, flips: FlipDetector, chosen: np.ndarray) -> np.ndarray:
    """With the chosen slots moved a little. A flat triangle cannot tell by itself which way to open."""
    slots, chosen = system.unknowns.slots.copy(), chosen[chosen >= CONSTANTS]
    slots[chosen] += _PERTURBATION * flips.perturbation(slots)[chosen]
    return slots


def _track_path(
    system: System,
    newton: Newton,
    flips: FlipDetector,
    slots: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
) -> Outcome:
    done, step = 0.0, 0.5
    for _ in range(_MOST_STEPS):
        reach = min(done + step, 1.0)
        moved, converged = _attempt(system, newton, goal + (1 - reach) * (start - goal), slots)
        flipped = flips.flipped(slots, moved)
        if flipped.any() or not (converged or reach - done <= _SHORT_STEP):
            step = (reach - done) / 2
            if step < _SHORTEST_STEP:
                break
        elif reach == 1:
            return Outcome(moved, converged)
        else:
            slots, done, step = moved, reach, min(1.5 * step, 1.0 if converged else _SHORT_STEP)
    return Outcome(slots, False, flips.segments[flipped])


def _held_open(
    system: System, flips: FlipDetector, segments: np.ndarray, shares: tuple[float, ...]
) -> Outcome | None:
    """Where freedom is left, lengths that the shortest path would collapse can be held open instead."""
    for share in shares if len(segments) else ():
        held = segments
        for _ in range(_MOST_HOLDING_ROUNDS):
            ends, slots = system.unknowns.slots[held], _perturbed(system, flips, held)
            lengths = share * np.hypot(*(ends[:, 2:] - ends[:, :2]).T)
            columns = np.hstack([held, np.zeros_like(held)])
            holds = Equations(np.full(len(held), DISTANCE), columns, lengths, np.zeros(len(held)))
            equations = system.equations.joined(holds)
            newton = Newton(equations, slots)
            if not _attempt(system, newton, equations.values, slots)[1]:
                break
            outcome = _track_path(
                system, newton, flips, slots, equations.present_values(slots), equations.values
            )
            if outcome.solved:
                return outcome
            more = np.unique(np.concatenate([held, outcome.blocked]), axis=0)
            if len(more) <= len(held):
                break
            held = more
    return None
