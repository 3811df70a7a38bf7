"""Reaching a solution along a path on which nothing flips, mirrors or collapses.

The equations' values are blended from those that hold now to those wanted, in steps short enough that every
line, radius and chord turns only a little in each.
"""

from dataclasses import dataclass

import numpy as np

from shapelift.core.progress import report
from shapelift.sketch.solver.equations import DISTANCE, Equations
from shapelift.sketch.solver.lowering import System
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.untangling import untangle
from shapelift.sketch.solver.watch import Watch

_SHORTEST_STEP = 2.0**-16
_SHORT_STEP = 2.0**-3
"""Midway, redundant equations may disagree. A step this short is taken even so."""
_MOST_STEPS = 300
_HELD_SHARES = (0.5, 0.1, 0.01)
"""A length that would collapse is held at the first of these shares that works."""
_MOST_HOLDING_ROUNDS = 8


@dataclass(frozen=True)
class Outcome:
    slots: np.ndarray
    """The solution, or else the last good state on the way."""
    solved: bool
    blocked: np.ndarray
    """(B, 4) the segments that stopped it by being about to flip."""


def settle(system: System, *, may_flip: bool, detour: np.ndarray | None = None) -> Outcome:
    """Solve `system` from its stored geometry.

    With `may_flip`, a solution that no smooth path reaches is still better than none. `detour` adds to the
    starting values on a second try, which takes angles the long way round.
    """
    equations, slots, watch = system.equations, system.unknowns.slots, Watch(system)
    newton = Newton(equations, slots)
    direct, residual = newton.solve(equations.values, slots, system.unknowns.tolerance(slots))
    converged = residual <= system.unknowns.tolerance(direct)
    if may_flip and (untangled := untangle(system, watch, direct if converged else None)) is not None:
        return Outcome(untangled, True, watch.segments[:0])
    if converged and not watch.upset(slots, direct).any():
        return Outcome(direct, True, watch.segments[:0])
    start = equations.present_values(slots)
    outcome = _follow(system, newton, watch, start, equations.values)
    if not outcome.solved and detour is not None and detour.any():
        outcome = _follow(system, newton, watch, start + detour, equations.values)
    if not outcome.solved and len(outcome.blocked):
        outcome = _follow_holding(system, watch, outcome.blocked) or outcome
    if not outcome.solved and may_flip and converged and not watch.collapsed(direct).any():
        return Outcome(direct, True, watch.segments[:0])
    return outcome


def _follow(system: System, newton: Newton, watch: Watch, start: np.ndarray, goal: np.ndarray) -> Outcome:
    slots, done, step = system.unknowns.slots, 0.0, 0.5
    upset = np.zeros(len(watch.segments), bool)
    for _ in range(_MOST_STEPS):
        report("Solving", int(100 * done), 100)
        reach = min(done + step, 1.0)
        values = goal + (1 - reach) * (start - goal)
        moved, residual = newton.solve(values, slots, system.unknowns.tolerance(slots))
        converged, upset = residual <= system.unknowns.tolerance(moved), watch.upset(slots, moved)
        short = reach - done <= _SHORT_STEP
        if upset.any() or not (converged or short):
            step = (reach - done) / 2
            if step < _SHORTEST_STEP:
                break
        elif reach == 1:
            return Outcome(moved, converged, watch.segments[:0])
        else:
            slots, done, step = moved, reach, 1.5 * step if converged else step
    return Outcome(slots, False, watch.segments[upset])


def _follow_holding(system: System, watch: Watch, blocked: np.ndarray) -> Outcome | None:
    """Where freedom is left, a length that the shortest path would collapse can be held open instead."""
    slots = system.unknowns.slots
    for share in _HELD_SHARES:
        held = blocked
        for _ in range(_MOST_HOLDING_ROUNDS):
            lengths = np.hypot(*(slots[held[:, 2:]] - slots[held[:, :2]]).T)
            columns = np.hstack([held, np.zeros_like(held)])
            holds = Equations(np.full(len(held), DISTANCE), columns, share * lengths, np.zeros(len(held)))
            equations = system.equations.joined(holds)
            newton = Newton(equations, slots)
            outcome = _follow(system, newton, watch, equations.present_values(slots), equations.values)
            if outcome.solved:
                return outcome
            more = np.unique(np.concatenate([held, outcome.blocked]), axis=0)
            if len(more) <= len(held):
                break
            held = more
    return None
