"""Making an edit, or refusing it with the place at fault and the range that works."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

from shapelift.core.errors import ShapeliftError
from shapelift.sketch import solver
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.topology import Defect, Topology
from shapelift.sketch.document.wording import listed, place
from shapelift.sketch.edits.bodies import reshaped_bodies, with_only
from shapelift.sketch.edits.goal_seeking import Values, redirected, variables_of
from shapelift.sketch.edits.room import with_room
from shapelift.sketch.geometry.primitives import XY
from shapelift.sketch.solver import Solution

_WORK, _FEWEST_HALVINGS, _MOST_HALVINGS = 16_000, 2, 10
"""Trial edits times primitives, which keeps a refusal within about a second."""
_FURTHEST = 4.0
"""The other end of the range is sought up to this factor from the present value."""
_LARGEST_FOLLOWED = 300
"""Continuation reaches further than one prediction, but would keep a larger sketch's user waiting."""


@dataclass(frozen=True)
class RefusedEdit(Solution):
    """An edit that was not made. The first note says why."""

    place: XY | None = None
    """Where it goes wrong, in the sketch as it is."""
    working: tuple[float, float] | None = None
    """If one value was set, a range of it that was found to work."""


def solve(sketch: Sketch, values: Values | None = None, *, explain: bool = True) -> Solution:
    """Make every constraint hold, moving as little as possible.

    `values` changes parameters and dimensions, by name or id: {"width": "+20", "bore": "0.25in", "height":
    "width / 2"}. Such an edit is refused if anything would flip or collapse, an outline open or cross, or a
    hole leave its part. Without `explain`, neither a conflicting set nor a working range is sought.
    """
    if not values:
        return solver.solve(sketch, explain=explain)
    edit = _Edit(sketch)
    values, notes = redirected(sketch, values)
    solution, defect = None, None
    try:
        if not (edited := edit.predicted(values)) and edit.can_follow:
            # Formulas make long chains of blame that say nothing, so they get a range in place of a conflict.
            solution = solver.solve(sketch, values, explain=explain and not sketch.parameters)
            edited = solution.sketch if solution.solved else None
    except ShapeliftError:
        variables_of(sketch).with_values(values)  # raises, unless only a size that follows has run out
        edited = None
    if edited:
        checked, moves = edit.checked(edited, values)
        if isinstance(checked, Sketch):
            solution = solution if solution and checked is edited else solver.diagnose(checked)
            return replace(solution, notes=(*notes, *moves, *solution.notes))
        defect = checked
    if not solution or solution.solved:
        solution = replace(solver.diagnose(sketch), solved=False, notes=())
    refused = RefusedEdit(*(getattr(solution, each.name) for each in fields(Solution)))
    return edit.explained(refused, values, defect) if explain else refused


def try_edit(sketch: Sketch, values: Values) -> bool:
    """Whether an edit would be made."""
    return solve(sketch, values, explain=False).solved


class _Edit:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.can_follow = not sketch.parameters or len(sketch.primitives) <= _LARGEST_FOLLOWED
        self.halvings = max(_FEWEST_HALVINGS, min(_MOST_HALVINGS, _WORK // (2 * len(sketch.primitives) + 1)))

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.sketch)

    def predicted(self, values: Values) -> Sketch | None:
        if not self.sketch.parameters:
            return None
        return solver.predicted(self.sketch, values, is_last_resort=not self.can_follow)

    def checked(self, edited: Sketch, values: Values) -> tuple[Sketch | Defect, list[str]]:
        """The edited sketch, with room made for its parts if need be, and notes; or what is wrong with it."""
        defect = self.topology.defect_in(edited)
        # A part that was moved by hand, with no change of shape, is not moved back.
        may_move = (
            defect and defect.is_collision and self.sketch.parameters and reshaped_bodies(edited, values)
        )
        if may_move and (roomy := with_room(self.sketch, edited, self.topology)):
            return self.topology.defect_in(roomy[0]) or roomy[0], [roomy[1]]
        return defect or edited, []

    def made(self, values: Mapping[str, float]) -> Sketch | Defect | None:
        """The edited sketch, or what is wrong with it, or None if it cannot be solved."""
        try:
            if self.sketch.parameters:
                edited = self.predicted(values)
            else:
                solution = solver.solve(self.sketch, values, explain=False)
                edited = solution.sketch if solution.solved else None
        except ShapeliftError:  # a size of zero or less
            return None
        return edited and self.checked(edited, values)[0]

    def limit(
        self, at: Callable[[float], Mapping[str, float]], defect: Defect | None, halvings: int
    ) -> tuple[float, Sketch, Defect | None]:
        """By bisection: how much of the way to 1 works, the sketch there, and the first defect past it."""
        good, bad, reached = 0.0, 1.0, self.sketch
        for _ in range(halvings):
            result = self.made(at(middle := (good + bad) / 2))
            if isinstance(result, Sketch):
                good, reached = middle, result
            else:
                bad, defect = middle, result
        return good, reached, defect

    def explained(self, refused: RefusedEdit, values: Values, defect: Defect | None) -> RefusedEdit:
        sketch = self.sketch
        old, new = (
            {name: each[name].value or 0.0 for name in values}
            for each in (_by_label(sketch), _by_label(variables_of(sketch).with_values(values)))
        )

        def towards(goal: Mapping[str, float]) -> Callable[[float], dict[str, float]]:
            return lambda share: {name: old[name] + share * (goal[name] - old[name]) for name in old}

        edit = self._narrowed(values)
        good, reached, first = edit.limit(towards(new), defect, edit.halvings)
        defect = first or (_collapse(edit.sketch, reached) if good else None) or defect
        where = sketch[defect.id].along(defect.share) if defect else None
        asked = listed([f"{name} = {value:.6g}" for name, value in new.items()])
        cause = (
            f"With {asked}, {defect.what} at {place(where)}."
            if defect and where
            else f"With {asked}, the constraints cannot all hold."
        )
        nearest, working = towards(new)(good), None
        if len(values) == 1:
            ((name, value),) = old.items()
            far = {name: value / _FURTHEST if (new[name] > value) == (value > 0) else value * _FURTHEST}
            share = (
                1.0
                if isinstance(edit.made(far), Sketch)
                else edit.limit(towards(far), None, edit.halvings - 2)[0]
            )
            working = _rounded_inwards(*sorted((nearest[name], towards(far)(share)[name])))
        if working and working[0] < working[1]:
            remedy = (
                f"Give {name} a value from {working[0]:g} to {working[1]:g}, or change what is in the way."
            )
        elif good:
            remedy = (
                f"It works as far as {listed([f'{name} = {value:.4g}' for name, value in nearest.items()])}."
            )
        else:
            remedy = "Try a smaller change."
        notes = (
            (f"{refused.notes[0]} {remedy}", *refused.notes[1:]) if refused.notes else (f"{cause} {remedy}",)
        )
        return replace(refused, notes=notes, place=where, working=working)

    def _narrowed(self, values: Values) -> "_Edit":
        """Of a large sheet, only the parts that change their shape. The rest makes room for them."""
        bodies = [] if self.can_follow else reshaped_bodies(self.sketch, values)
        part = with_only(self.sketch, *bodies) if bodies else self.sketch
        return self if part is self.sketch else _Edit(part)


def _by_label(sketch: Sketch) -> dict:
    return {each.id: each for each in sketch.constraints if each.id} | sketch.dimensions


def _collapse(before: Sketch, after: Sketch) -> Defect | None:
    """The curve that has lost most of its length."""
    shares = [
        (new.length / old.length, old.id)
        for old, new in zip(before.primitives, after.primitives, strict=True)
        if old.length
    ]
    share, id = min(shares, default=(1.0, ""))
    return Defect(f"{id} would shrink to nothing", id, 0.5) if share < 0.5 else None


def _rounded_inwards(low: float, high: float) -> tuple[float, float]:
    """To three figures, or as they are if that leaves nothing between."""
    steps = [10.0 ** (math.floor(math.log10(abs(each) or 1)) - 2) for each in (low, high)]
    short = (
        round(math.ceil(low / steps[0] - 1e-9) * steps[0], 12),
        round(math.floor(high / steps[1] + 1e-9) * steps[1], 12),
    )
    return short if short[0] <= short[1] else (low, high)
