"""Taking up a sketch's remaining freedom with dimensions that can be changed without breaking it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.sketch.constraining.dimension_candidates import OVERALL, dimension_candidates
from shapelift.sketch.constraining.layout import Layout
from shapelift.sketch.constraints import Constraint, owner
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.solver.following import Watch
from shapelift.sketch.solver.linear import RANK_TOLERANCE, RowSpace
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton

_TOLERANCES = 0.1, 1e-3, RANK_TOLERANCE
"""A dimension that is barely independent moves the sketch wildly, so clearly independent ones go first."""
_CHANGES = 0.89, 1.11
_ROUNDS = 6
_TRIAL_WORK = 40_000
"""Dimensions tried in a round, times primitives."""


def dimensioned(sketch: Sketch) -> Sketch:
    """With no freedom left. The geometry must be solved, and does not move.

    Each dimension is tried a tenth larger and smaller. If that flips something, the choice is made again
    with the sizes of whatever flipped at the front, or else with that dimension at the back.
    """
    order = dimension_candidates(Layout(sketch))
    best, fewest, promoted = sketch, np.inf, set[Constraint]()
    for _ in range(_ROUNDS if len(sketch.primitives) ** 2 < _TRIAL_WORK else 2):
        chosen = _independent(sketch, order)
        result = sketch.adding(*_named(sketch, chosen))
        faults = _faults(result, len(chosen))
        if len(faults) < fewest:
            best, fewest = result, len(faults)
        if not faults:
            break
        front, back = set(), set()
        for index, flipped in faults.items():
            sizes = {each for each in order if {owner(ref) for ref in each.refs} <= flipped}
            sizes -= {*chosen, *promoted}
            if sizes and chosen[index].name not in OVERALL:
                front |= sizes
            else:
                back.add(chosen[index])
        promoted |= front | back
        order.sort(key=lambda each: (each in back) - (each in front))
    return best


def _independent(sketch: Sketch, order: list[Constraint]) -> list[Constraint]:
    """A full set of independent dimensions, in the order given."""
    preferred: list[int] = []
    for tolerance in _TOLERANCES:
        space = RowSpace(sketch, tolerance)
        preferred = [preferred[at] for at in np.flatnonzero(space.extend([order[at] for at in preferred]))]
        if space.dof:
            preferred += np.flatnonzero(space.extend(order)).tolist()
    return [order[at] for at in sorted(preferred)]


def _named(sketch: Sketch, dimensions: Sequence[Constraint]) -> list[Constraint]:
    """With their values, and names that nothing else has."""
    taken = {label for each in sketch.constraints for label in (each.name, each.id)}
    named = []
    for dimension in dimensions:
        name, number = dimension.name, 1
        while name in taken:
            number += 1
            name = f"{dimension.name}_{number}"
        taken.add(name)
        value = sketch.measure(dimension.type, *dimension.refs)
        short = float(f"{value:.12g}")  # 40, not 39.99999999999999
        named.append(
            replace(dimension, name=name, value=short if abs(short - value) < 1e-13 * sketch.size else value)
        )
    return named


def _faults(sketch: Sketch, count: int) -> dict[int, set[str]]:
    """Those of the last `count` constraints that cannot change by a tenth, and the primitives that flip."""
    system = lower(sketch)
    unknowns, equations, watch = system.unknowns, system.equations, Watch(system)
    newton, tolerance = Newton(equations, unknowns.slots), unknowns.tolerance(unknowns.slots)
    before, first = watch.vectors(unknowns.slots).conj(), len(sketch.constraints) - count
    faults = {}
    for index in range(min(count, 4 + _TRIAL_WORK // len(sketch.primitives) // 4)):
        row = system.owners.searchsorted(first + index)
        for change in _CHANGES:
            values = equations.values.copy()
            values[row] *= change
            slots, residual = newton.solve(values, unknowns.slots, tolerance)
            flipped = ((watch.vectors(slots) * before).real <= 0) | watch.collapsed(slots)
            if flipped.any() or not residual <= 2 * tolerance:
                marked = np.zeros(len(slots), bool)
                marked[watch.segments[flipped, 2]] = residual <= 2 * tolerance
                faults[index] = {sketch.primitives[at].id for at in unknowns.touched(marked)}
                break
    return faults
