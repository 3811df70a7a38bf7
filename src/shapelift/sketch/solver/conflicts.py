"""A minimal set of constraints that cannot hold together."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from shapelift.sketch.constraints import owner
from shapelift.sketch.sketch import DATUMS, Sketch
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton

_STRAINED = 1e-6
"""At the best compromise, a residual above this share of the largest marks a suspect."""
_FEW = 64
_MOST_WORK = 150_000
"""Constraints, summed over all trial solves, after which the set is not made any smaller."""


def minimal_conflict(sketch: Sketch, solves: Callable[[Sketch], bool]) -> tuple[tuple[int, ...], bool]:
    """The indices of a conflicting set in a sketch that does not solve, and whether it is surely minimal."""
    work = 0

    def fails(indices: list[int]) -> bool:
        return not solves(_part(sketch, indices))

    def narrowed(indices: list[int]) -> list[int]:
        suspects = [indices[place] for place in _strained(_part(sketch, indices))]
        return suspects if 0 < len(suspects) < len(indices) and fails(suspects) else indices

    def needed(kept: list[int], candidates: list[int], check: bool) -> list[int]:
        """QuickXplain (Junker 2004): the fewest candidates that fail together with `kept`."""
        nonlocal work
        if work > _MOST_WORK:
            return candidates
        work += len(kept)
        if check and fails(sorted(kept)):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        second = needed(kept + first, second, True)
        return needed(kept + second, first, bool(second)) + second

    suspects = narrowed([index for index, each in enumerate(sketch.constraints) if each.driving])
    if len(suspects) > _FEW:
        # The shortest failing prefix holds just one conflict, which the strain then shows on its own.
        last = bisect_left(range(len(suspects) - 1), True, key=lambda end: fails(suspects[: end + 1]))
        suspects = narrowed(suspects[: last + 1])
    return tuple(needed([], suspects, False)), work <= _MOST_WORK


def _part(sketch: Sketch, indices: list[int]) -> Sketch:
    constraints = tuple(sketch.constraints[index] for index in indices)
    ids = dict.fromkeys(owner(ref) for constraint in constraints for ref in constraint.refs)
    return Sketch(tuple(sketch[id] for id in ids if id not in DATUMS), constraints, sketch.units)


def _strained(sketch: Sketch) -> list[int]:
    system = lower(sketch)
    equations, slots = system.equations, system.unknowns.slots
    tolerance = system.unknowns.tolerance(slots)
    compromise, worst = Newton(equations, slots, merge=False).solve(equations.values, slots, tolerance)
    strained = np.abs(equations.at(compromise)[0]) > _STRAINED * worst
    return np.unique(system.owners[strained & (system.owners >= 0)]).tolist()
