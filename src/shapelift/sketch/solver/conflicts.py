"""A minimal set of constraints that cannot hold together."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from shapelift.core.progress import report
from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton

_STRAINED = 1e-6
"""At the best compromise, a residual above this share of the largest marks a suspect."""
_FEW, _WIDENINGS = 64, 5
_MOST_WORK = 150_000
"""Constraints, summed over all trial solves, after which the set is not made any smaller."""


def minimal_conflict(
    sketch: Sketch, solves: Callable[[Sketch], bool], collapsing: list[str]
) -> tuple[tuple[int, ...], bool]:
    """The indices of a conflicting set in a sketch that does not solve, and whether it is surely minimal.

    `collapsing` has the ids of any primitives that stopped the solve.
    """
    work = 0

    def fails(indices: list[int]) -> bool:
        report("Finding the conflict", min(work, _MOST_WORK), _MOST_WORK)
        return not solves(_part(sketch, indices))

    def narrowed(indices: list[int]) -> list[int]:
        suspects = [indices[place] for place in _strained(_part(sketch, indices))]
        # A constraint can be needed and yet carry no strain, so the neighbours are tried too.
        ids = set(collapsing)
        for _ in range(_WIDENINGS):
            if 0 < len(suspects) < len(indices) and fails(suspects):
                return suspects
            ids |= _ids(sketch, suspects).keys()
            suspects = [
                index for index in indices if not ids.isdisjoint(map(owner, sketch.constraints[index].refs))
            ]
        return indices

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
    return Sketch(tuple(sketch[id] for id in _ids(sketch, indices)), constraints, sketch.units)


def _ids(sketch: Sketch, indices: list[int]) -> dict[str, None]:
    """The primitives that these constraints refer to, in order."""
    ids = (owner(ref) for index in indices for ref in sketch.constraints[index].refs)
    return dict.fromkeys(id for id in ids if id not in DATUMS)


def _strained(sketch: Sketch) -> list[int]:
    system = lower(sketch)
    equations, slots = system.equations, system.unknowns.slots
    tolerance = system.unknowns.tolerance(slots)
    compromise, worst = Newton(equations, slots, merge=False).solve(equations.values, slots, tolerance)
    strained = np.abs(equations.at(compromise)[0]) > _STRAINED * worst
    return np.unique(system.owners[strained & (system.owners >= 0)]).tolist()
