"""Taking up a sketch's remaining freedom with dimensions that can be changed without breaking it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.sketch.autoconstrain.dimension_candidates import OVERALL, dimension_candidates
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.entities import Layout
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver.flips import Watch
from shapelift.sketch.solver.linear import RANK_TOLERANCE, RowSpace
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.solving import diagnose

_TOLERANCES = 0.1, 1e-3, RANK_TOLERANCE
"""A dimension that is barely independent moves the sketch wildly, so clearly independent ones go first."""
_CHANGES = 0.89, 1.11
_SMALL_STEPS = 8
_ROUNDS = 8
_LARGE = 100
"""With more primitives, ever fewer dimensions are tried, down to the overall sizes, and in two rounds."""


def dimensioned(sketch: Sketch, own: int = 0) -> Sketch:
    """With no freedom left. The geometry must be solved, and does not move.

    Near a singular position, rank depends on the order of the equations. So the solver has the last word, and
    whatever it finds redundant after the first `own` constraints is replaced.
    """
    for _ in range(_ROUNDS):
        sketch = _robustly_dimensioned(sketch)
        state = diagnose(sketch)
        blamed = [index for index in (*state.redundant, *state.partly_redundant) if index >= own]
        sketch = sketch.without(*blamed) if blamed else sketch
        if not blamed and not state.dof:
            break
    return sketch


def _robustly_dimensioned(sketch: Sketch) -> Sketch:
    """Each dimension is tried a tenth larger and smaller. If that flips something, the choice is made again
    with the sizes of whatever flipped at the front, or else with that dimension at the back.
    """
    order = dimension_candidates(Layout(sketch))
    best, fewest, promoted = sketch, np.inf, set[Constraint]()
    for _ in range(_ROUNDS if len(sketch.primitives) <= _LARGE else 2):
        chosen = _independent(sketch, order)
        result = sketch.adding(*_named(sketch, chosen))
        faults = _faults(result, len(chosen))
        if len(faults) < fewest:
            best, fewest = result, len(faults)
        if not faults:
            break
        # Mending one fault often mends others. A radius that barely spans its chord blocks all near it,
        # so it goes first; users want the overall sizes most, so they go last.
        tight = {at: each for at, each in faults.items() if chosen[at].type == "radius" and not each}
        lesser = tight or {
            at: each for at, each in faults.items() if not str(chosen[at].name).endswith(OVERALL)
        }
        front, back = set(), set()
        for index, flipped in (lesser or faults).items():
            sizes = {each for each in order if {owner(ref) for ref in each.refs} <= flipped} - {
                *chosen,
                *promoted,
            }
            if sizes and lesser:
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

    def broken(row: int, change: float, steps: int) -> np.ndarray | None:
        """The segments that flip, if the change cannot be made."""
        slots, values = unknowns.slots, equations.values.copy()
        for factor in np.linspace(1, change, steps + 1)[1:]:
            values[row] = equations.values[row] * factor
            slots, residual = newton.solve(values, slots, tolerance)
            if not residual <= 2 * tolerance:
                return watch.segments[:0]
        flipped = ((watch.vectors(slots) * before).real <= 0) | watch.collapsed(slots)
        return watch.segments[flipped] if flipped.any() else None

    faults = {}
    for index in range(min(count, 2 + _LARGE**3 // len(sketch.primitives) ** 2)):
        row = int(system.owners.searchsorted(first + index))
        for change in _CHANGES:
            if (
                broken(row, change, 1) is not None
                and (flipped := broken(row, change, _SMALL_STEPS)) is not None
            ):
                marked = np.isin(np.arange(len(unknowns.slots)), flipped[:, 2])
                faults[index] = {sketch.primitives[at].id for at in unknowns.touched(marked)}
                break
    return faults
