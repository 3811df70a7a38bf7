"""Solving a sketch, and what can be said of it afterwards."""

import gc
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.text import counted
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import listed
from shapelift.sketch.solver.conflicts import minimal_conflict
from shapelift.sketch.solver.continuation import Outcome, solve_by_continuation
from shapelift.sketch.solver.flips import FlipDetector
from shapelift.sketch.solver.linear import find_dependent
from shapelift.sketch.solver.lowering import System, lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import CONSTANTS, Unknowns

_NUDGE = 0.02


@dataclass(frozen=True)
class Solution:
    """Constraints are given by their index in `sketch.constraints`."""

    sketch: Sketch
    """Solved; or else exactly as it was."""
    solved: bool
    dof: int
    """The degrees of freedom left."""
    free: tuple[str, ...]
    """The ids of the primitives that can still move."""
    redundant: tuple[int, ...]
    """Constraints that follow from the others. All can be removed together with no freedom gained."""
    partly_redundant: tuple[int, ...]
    """Constraints of several equations, of which some but not all follow from the others."""
    conflicting: tuple[int, ...]
    """Constraints that cannot all hold, but can without any one of them."""
    residual: float
    """How far the worst constraint is from holding in `sketch`, as a length."""
    notes: tuple[str, ...] = ()

    @property
    def fully_constrained(self) -> bool:
        return self.solved and self.dof == 0

    def __str__(self) -> str:
        if not self.solved:
            return " ".join(["not solved.", *self.notes[:1]])
        freedom = f"{counted(self.dof, 'degree')} of freedom left" if self.dof else "fully constrained"
        extra = len(self.redundant) + len(self.partly_redundant)
        return f"solved, {freedom}" + (f", {counted(extra, 'redundant constraint')}" if extra else "")

    def _repr_svg_(self) -> str:
        from shapelift.sketch.export.previews import preview_svg

        return preview_svg(self.sketch, self)


@contextmanager
def without_collection() -> Iterator[None]:
    """A large solve makes many objects and no cycles; Python's search for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_collection()
def solve(
    sketch: Sketch, values: Mapping[str, float | str] | None = None, *, explain: bool = True
) -> Solution:
    """Make every constraint hold, moving as little as possible.

    `values` changes dimensions, by name or id: {"width": 50, "bore": "0.25in"}. Such a change never flips or
    collapses anything; if it would have to, it is not made. Without `explain`, no conflicting set is sought.
    """
    wanted, may_flip = sketch, True
    if values:
        edited = sketch.with_values(values)
        pairs = enumerate(zip(sketch.constraints, edited.constraints, strict=True))
        changes = {index: new for index, (old, new) in pairs if new is not old}
        # A dimension that changes sign asks for a flip.
        may_flip = any(_changes_sign(sketch.constraints[index], new) for index, new in changes.items())
        before = lower(sketch)
        start = _moved(sketch, before.unknowns, solve_by_continuation(before, may_flip=True))
        wanted = replace(
            start,
            constraints=tuple(changes.get(*pair) for pair in enumerate(start.constraints)),
            parameters=edited.parameters,
        )
    system = lower(wanted)
    outcome = solve_by_continuation(
        system, may_flip=may_flip, detour=_detour(sketch, system) if values else None
    )
    if outcome.solved:
        solution = _diagnosis(_moved(wanted, system.unknowns, outcome), system, outcome.slots)
        if values and may_flip:
            return replace(
                solution, notes=("A dimension changed its sign, which reverses it.", *solution.notes)
            )
        return solution
    failure = replace(diagnose(sketch), solved=False, notes=())
    return _explained(failure, wanted, system, outcome, may_flip) if explain else failure


def diagnose(sketch: Sketch) -> Solution:
    """The state of a sketch as it stands: nothing moves, and `solved` tells whether all constraints hold."""
    system = lower(sketch)
    return _diagnosis(sketch, system, system.unknowns.slots)


def remeasured(sketch: Sketch) -> Sketch:
    """With the dimensions that only measure brought up to date."""
    if all(each.driving for each in sketch.constraints):
        return sketch
    constraints = (
        each if each.driving else replace(each, value=sketch.measure(each.type, *each.refs))
        for each in sketch.constraints
    )
    return replace(sketch, constraints=tuple(constraints))


def _moved(sketch: Sketch, unknowns: Unknowns, outcome: Outcome) -> Sketch:
    if not outcome.solved:
        return sketch
    return remeasured(replace(sketch, primitives=unknowns.primitives_at(outcome.slots)))


def _changes_sign(old: Constraint, new: Constraint) -> bool:
    return old.type != "angle" and not new.expression and (old.value or 0) * (new.value or 0) < 0


def _detour(old: Sketch, system: System) -> np.ndarray:
    """The whole turns by which each angle's old value lies further away than the shortest way."""
    detour = np.zeros(len(system.owners))
    for index, constraint in enumerate(old.constraints):
        if constraint.type == "angle" and constraint.driving:
            row = system.owners.searchsorted(index)
            turns = (math.radians(constraint.value or 0) - system.equations.values[row]) / math.tau
            detour[row] = math.tau * round(turns)
    return detour


def _diagnosis(sketch: Sketch, system: System, slots: np.ndarray) -> Solution:
    echelon, dependent = find_dependent(system, slots)
    residual = float(np.abs(system.equations.at(slots)[0]).max(initial=0.0))
    solved = residual <= system.unknowns.tolerance(slots)
    if solved and len(slots) - CONSTANTS > echelon.rank and (dependent & ~system.incidental).any():
        nearby = find_dependent(system, _nudged(system, slots, ~dependent))
        if nearby[0].rank > echelon.rank:
            echelon, dependent = nearby
    dof = len(slots) - CONSTANTS - echelon.rank
    free = (
        tuple(sketch.primitives[i].id for i in system.unknowns.touched(echelon.free_slots())) if dof else ()
    )
    whole, partly, notes = [], [], []
    if blamed := set(system.owners[dependent & ~system.incidental].tolist()) - {-1}:
        useful = set(system.owners[~dependent].tolist())
        whole, partly = sorted(blamed - useful), sorted(blamed & useful)
        for indices, word in ((whole, "Redundant"), (partly, "Partly redundant")):
            if indices:
                notes.append(f"{word}: {listed([str(sketch.constraints[index]) for index in indices])}.")
    return Solution(sketch, solved, dof, free, tuple(whole), tuple(partly), (), residual, tuple(notes))


def _nudged(system: System, slots: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A nearby state at which these rows hold.

    At a dead centre, such as a link pulled straight, a constraint has no slope and so looks redundant, and
    the sketch looks free. One step away, its slope shows; a truly redundant one stays dependent everywhere.
    """
    equations, tolerance = system.equations.select(rows), system.unknowns.tolerance(slots)
    pull = _NUDGE * FlipDetector(system).perturbation(slots)
    moved, residual = Newton(equations, slots).solve(equations.values, slots, 1e-2 * tolerance, pull=pull)
    return moved if residual <= tolerance else slots


def _explained(
    failure: Solution, wanted: Sketch, system: System, outcome: Outcome, may_flip: bool
) -> Solution:
    blocked = np.zeros(len(outcome.slots), bool)
    blocked[outcome.blocked] = True
    ids = [wanted.primitives[index].id for index in system.unknowns.touched(blocked)]
    conflict, minimal = minimal_conflict(
        wanted, lambda part: solve_by_continuation(lower(part), may_flip=may_flip).solved, ids
    )
    # Dimensions come first, as what the user most likely wants to change.
    members = sorted(
        (wanted.constraints[i] for i in conflict), key=lambda c: (not c.is_dimension, c.type == "coincident")
    )
    culprits = listed(list(map(str, members)), 8)
    without = f" without flipping or collapsing {listed(ids)}" if ids else ""
    notes = [f"These constraints cannot all hold{without}: {culprits}. Change or remove one of them."]
    if not minimal:
        notes.append("The conflict is so large that some of its constraints may be innocent.")
    innocent = tuple(sorted(set(failure.redundant) - set(conflict)))
    partly = tuple(sorted(set(failure.partly_redundant) - set(conflict)))
    return replace(
        failure, conflicting=conflict, redundant=innocent, partly_redundant=partly, notes=tuple(notes)
    )
