"""Checked edits: a change of parameters must leave outlines closed and simple, and holes in their parts."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property

from shapelift.core.errors import ShapeliftError
from shapelift.sketch import solver
from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.parameters import kind_of
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.document.topology import Defect, Topology
from shapelift.sketch.document.wording import listed, place
from shapelift.sketch.geometry.primitives import XY
from shapelift.sketch.solver import Solution

Values = Mapping[str, float | str]

_WORK, _MOST_HALVINGS = 6000, 10
"""Trial edits times primitives, which keeps a refusal within about a second."""
_FURTHEST = 4.0
"""The other end of the range is sought up to this factor from the present value."""
_LARGEST_FOLLOWED = 300
_NUDGE = 1e-3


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
    values, notes = _redirected(sketch, values)
    # Formulas make long chains of blame that say nothing, so they get a range in place of a conflict.
    try:
        solution = _solved(sketch, values, explain=explain and not sketch.parameters)
    except ShapeliftError:
        _variables_of(sketch).with_values(values)  # raises, unless only a size that follows has run out
        solution = None
    defect = edit.topology.defect_in(solution.sketch) if solution and solution.solved else None
    if solution and solution.solved and defect is None:
        return replace(solution, notes=(*notes, *solution.notes))
    state = (
        solution
        if solution and not solution.solved
        else replace(solver.diagnose(sketch), solved=False, notes=())
    )
    refused = RefusedEdit(*(getattr(state, each.name) for each in fields(Solution)))
    return edit.explained(refused, values, defect) if explain else refused


def _solved(sketch: Sketch, values: Values, *, explain: bool) -> Solution | None:
    """Continuation reaches further than one prediction, but would keep a large sketch's user waiting."""
    if sketch.parameters and (edited := solver.predicted(sketch, values)):
        return solver.diagnose(edited)
    if sketch.parameters and len(sketch.primitives) > _LARGEST_FOLLOWED:
        return None
    return solver.solve(sketch, values, explain=explain)


def try_edit(sketch: Sketch, values: Values) -> bool:
    """Whether an edit would be made."""
    return solve(sketch, values, explain=False).solved


class _Edit:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.halvings = min(_MOST_HALVINGS, _WORK // (2 * len(sketch.primitives) + 1))

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.sketch)

    def made(self, values: Mapping[str, float]) -> Sketch | Defect | None:
        """The edited sketch, or what is wrong with it, or None if it cannot be solved."""
        try:
            if self.sketch.parameters:
                edited = solver.predicted(self.sketch, values)
            else:
                solution = solver.solve(self.sketch, values, explain=False)
                edited = solution.sketch if solution.solved else None
        except ShapeliftError:  # a size of zero or less
            return None
        return edited and (self.topology.defect_in(edited) or edited)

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
            for each in (_by_label(sketch), _by_label(_variables_of(sketch).with_values(values)))
        )

        def towards(goal: Mapping[str, float]) -> Callable[[float], dict[str, float]]:
            return lambda share: {name: old[name] + share * (goal[name] - old[name]) for name in old}

        good, reached, first = self.limit(towards(new), defect, self.halvings)
        defect = first or (_collapse(sketch, reached) if good else None) or defect
        where = sketch[defect.id].along(defect.share) if defect else None
        asked = listed([f"{name} = {value:.6g}" for name, value in new.items()])
        cause = (
            f"With {asked}, {defect.what} at {place(where)}."
            if defect and where
            else f"With {asked}, the constraints cannot all hold."
        )
        nearest, working = towards(new)(good), None
        if len(values) == 1 and self.halvings:
            ((name, value),) = old.items()
            far = {name: value / _FURTHEST if (new[name] > value) == (value > 0) else value * _FURTHEST}
            share = (
                1.0
                if isinstance(self.made(far), Sketch)
                else self.limit(towards(far), None, self.halvings - 2)[0]
            )
            working = _rounded_inwards(*sorted((nearest[name], towards(far)(share)[name])))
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


def _variables_of(sketch: Sketch) -> Sketch:
    """With only those dimensions that can be set or used in a formula. The rest is slow to work out."""
    aliases = {each.name for each in sketch.parameters}
    named = (each for each in sketch.constraints if each.label and each.expression not in aliases)
    return replace(sketch, constraints=tuple(named))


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


def _redirected(sketch: Sketch, values: Values) -> tuple[Values, list[str]]:
    """Goal seeking: a number for what only follows from the parameters is put to the one behind it.

    That is the overall width of a link, say, which no formula uses; or a second name of a parameter.
    """
    known, free = (
        sketch.dimensions,
        {each.name: each.value for each in sketch.parameters if not each.expression},
    )
    if not any(name in known and name not in free and known[name].expression for name in values):
        return values, []
    texts = {each.expression for each in sketch.parameters} | {each.expression for each in sketch.constraints}
    used = {name for text in texts if text for name in formulas.names_in(formulas.parse(text))}
    direct, sought, notes = {}, {}, []
    for name, value in values.items():
        dimension = known.get(name)
        if name in used or name in free or not dimension or not dimension.expression:
            direct[name] = value
        elif dimension.expression in free and dimension.expression not in values:
            direct[dimension.expression] = (
                value
                if isinstance(value, float | int) or name not in value
                else _value_of(sketch, name, value)
            )
        else:
            sought[name] = value
    for name, value in sought.items():
        start = _variables_of(sketch).with_values(direct)
        goal = _value_of(start, name, value)
        behind = [
            each
            for each in formulas.names_in(formulas.parse(known[name].expression or ""))
            if each in free and each not in direct
        ]
        if not behind:
            direct[name] = value
            continue
        leader, now = max(behind, key=lambda each: abs(free[each])), start.dimensions[name].value
        step = _NUDGE * (abs(free[leader]) or 1)
        rate = (start.with_values({leader: free[leader] + step}).dimensions[name].value - now) / step  # type: ignore[operator]
        direct[leader] = float(f"{free[leader] + (goal - now) / (rate or 1):.11g}")  # type: ignore[operator]
        notes.append(f"{name} follows from {leader}, which is now {direct[leader]:.6g}.")
    return direct, notes


def _value_of(sketch: Sketch, name: str, value: float | str) -> float:
    return sketch.with_values({name: value}).dimensions[name].value or 0.0


@dataclass(frozen=True)
class ParameterRow:
    name: str
    value: float
    kind: str
    """ "length", "angle" or "number"."""
    formula: str | None
    drives: tuple[str, ...]
    """The ids of the primitives that it moves or resizes."""


def parameter_table(sketch: Sketch) -> list[ParameterRow]:
    """The parameters and named driving dimensions, the independent ones first. Any of them can be set."""
    variables = {each.name: each for each in sketch.parameters}
    free = sketch.independent_parameters
    aliases = set(variables)
    for each in sketch.constraints:
        if each.label and each.is_dimension and each.driving and each.expression not in aliases:
            variables.setdefault(each.label, each)  # type: ignore[arg-type]
    alike = defaultdict(list)
    for each in sketch.constraints:
        if each.type == "equal":
            alike[each.refs[0]].append(each.refs[1])
    dimensioned: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for each in sketch.constraints:
        if each.is_dimension and each.driving and (each.label or each.expression):
            dimensioned[each.label, each.expression] += map(owner, each.refs)

    @cache
    def behind(text: str | None) -> frozenset[str]:
        names = (
            [each for each in formulas.names_in(formulas.parse(text)) if each in variables] if text else []
        )
        return frozenset(names).union(*(behind(variables[each].expression) for each in names))

    drives: dict[str | None, dict[str, None]] = defaultdict(dict)
    for (label, text), ids in dimensioned.items():
        found = {other: None for id in ids if id not in DATUMS for other in (id, *alike.get(id, ()))}
        for name in (label, *behind(text)):
            drives[name] |= found
    rows = [
        ParameterRow(name, each.value, kind_of(each), each.expression, tuple(drives[name]))
        for name, each in variables.items()
    ]
    return sorted(rows, key=lambda row: row.name not in free)
