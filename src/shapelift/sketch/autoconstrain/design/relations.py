"""The geometric constraints of a recovered design: those that hold now, and after any edit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from shapelift.sketch.autoconstrain.design.formulas import Form, Formulas
from shapelift.sketch.autoconstrain.structure.figures import Nodes, equal_runs
from shapelift.sketch.document.constraints import RIGID, Constraint, owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Line
from shapelift.sketch.solver import CONSTANTS, Unknowns, linearize

_CONFIDENCES = {
    "coincident": 0.99,
    "horizontal": 0.99,
    "vertical": 0.99,
    "tangent": 0.95,
    "concentric": 0.9,
    "equal": 0.8,
}
CONFIDENCE = 0.7
"""Of relations that were found by rule. These only rank the kinds, from the surest down."""
_STEADY = 1e-4
"""A relation survives if a step of 1 in all parameters strains it by less than this."""


def relation(type: str, *refs: str) -> Constraint:
    return Constraint(type, refs, confidence=_CONFIDENCES.get(type, CONFIDENCE))


def joints_of(drawing: Nodes, near: float) -> list[Constraint]:
    """Points that meet. Ends with a sliver between them are left apart, or it would vanish."""
    found, reach, places = [], 1.6 * near, drawing.place_of
    for refs in drawing.refs:
        if (
            len(refs) == 2 and refs[0][-1] != "r" != refs[1][-1] and owner(refs[0]) != owner(refs[1])
        ):  # no centres
            if abs(places[refs[0]] - places[refs[1]]) <= reach:
                found.append(relation("coincident", *refs))
        elif len(refs) > 1:
            found += _joints_at(drawing, refs, reach)
    return found


def _joints_at(drawing: Nodes, refs: list[str], reach: float) -> Iterator[Constraint]:
    places, present, leaders = drawing.place_of, set(refs), list[str]()
    ends = ((ref, ref.removesuffix("start") + "end") for ref in refs if ref.endswith(".start"))
    reach = min([reach, *(abs(places[start] - places[end]) / 3 for start, end in ends if end in present)])
    for ref in refs[:1] + sorted(refs[1:], key=lambda ref: ref.endswith(".center")):
        near = (
            each for each in leaders if abs(places[each] - places[ref]) <= reach and owner(each) != owner(ref)
        )
        if (leader := next(near, None)) is None:
            leaders.append(ref)
        elif all(
            each.endswith(".center") and hasattr(drawing.sketch[owner(each)], "radius")
            for each in (leader, ref)
        ):
            yield relation("concentric", owner(leader), owner(ref))
        else:
            yield relation("coincident", leader, ref)


def rigid_groups_of(formulas: Formulas) -> list[Constraint]:
    drawing, found = formulas.model.drawing, []
    for group in formulas.model.rigid_groups:
        curves = (at for figure in group for side in figure.sides for at in drawing.curves_of(side))
        found.append(
            Constraint(RIGID, tuple(drawing.sketch.primitives[at].id for at in curves), confidence=1.0)
        )
    return found


def relations_of(
    formulas: Formulas,
    joints: Sequence[Constraint],
    suggested: Sequence[Constraint],
    part_of: Mapping[str, int],
) -> list[Constraint]:
    """A suggested one lends its confidence to the same one that was found here.

    None links two parts, so that each can be tried, and moved out of the way, alone. Formulas link those.
    """
    model, sketch = formulas.model, formulas.model.drawing.sketch
    relied = [
        each if each.confidence else relation(each.type, *each.refs)
        for each, row in model.relations.items()
        if row is None or not formulas.form(row).terms
    ]
    found = [
        *_levels(formulas),
        *(relied if formulas.snaps else _steady(formulas, joints, relied)),
        *_equal_radii(formulas, part_of),
    ]
    if not suggested:
        return found
    avoided = {sketch.primitives[index].id for index in model.rigid_curves | model.bent}
    others = {
        (each.type, *sorted(each.refs)): each
        for each in suggested
        if each.type not in ("coincident", "concentric")
        and avoided.isdisjoint(each.refs)
        and len({part_of.get(owner(ref)) for ref in each.refs} - {None}) < 2
    }
    found = [
        replace(each, confidence=others.pop((each.type, *sorted(each.refs)), each).confidence)
        for each in found
    ]
    return found + _steady(formulas, joints, [each for each in others.values() if _is_linear(sketch, each)])


def _levels(formulas: Formulas) -> Iterator[Constraint]:
    model, drawing = formulas.model, formulas.model.drawing
    for index, line in enumerate(drawing.sketch.primitives):
        if isinstance(line, Line) and index not in model.rigid_curves:
            run, rise = abs(line.end[0] - line.start[0]), abs(line.end[1] - line.start[1])
            if min(run, rise) <= 1.1 * formulas.near and max(run, rise) > drawing.tolerance:
                start, end = (
                    formulas.of_node(drawing.node_of[line.id + part])[rise < run]
                    for part in (".start", ".end")
                )
                if not formulas.difference(start, end).terms:
                    yield relation("horizontal" if rise < run else "vertical", line.id)


def _equal_radii(formulas: Formulas, part_of: Mapping[str, int]) -> Iterator[Constraint]:
    model, primitives = formulas.model, formulas.model.drawing.sketch.primitives
    rounds = model.sized_rounds()
    radii = [model.radius(index) for index in rounds]
    for alike in equal_runs([each.value for each in radii], 1.1 * formulas.near):
        firsts: dict[tuple, str] = {}
        for at in alike if len(alike) > 1 else ():
            curve = primitives[rounds[at]]
            key = part_of.get(curve.id), curve.type, formulas.form(radii[at])
            if (first := firsts.setdefault(key, curve.id)) != curve.id:
                yield relation("equal", first, curve.id)


def _is_linear(sketch: Sketch, relation: Constraint) -> bool:
    """Any other might settle a point in two ways, where a dimension would in one."""
    curves = [sketch[ref] for ref in relation.refs if sketch.kinds[ref] != "point"]
    slants = (abs(math.remainder(each.angle, math.pi / 2)) for each in curves if isinstance(each, Line))
    is_straight = relation.type == "equal" or all(isinstance(each, Line) for each in curves)
    return is_straight and max(slants, default=0) < 1e-6


def _steady(
    formulas: Formulas, joints: Sequence[Constraint], relations: list[Constraint]
) -> list[Constraint]:
    """Those that hold, and that an arbitrary step in all parameters does not strain."""
    if not relations:
        return []
    model, drawing = formulas.model, formulas.model.drawing

    @cache
    def step(form: Form) -> float:
        return sum(each * (1 + math.sin(key * key) / 2) for key, each in form.terms.items())

    unknowns = Unknowns(drawing.sketch)
    slots = np.zeros(len(unknowns.slots))
    for ref, slot in unknowns.points.items():
        if ref in drawing.node_of:
            slots[slot], slots[slot + 1] = map(step, formulas.of_node(drawing.node_of[ref]))
    for index, primitive in enumerate(drawing.sketch.primitives):
        if primitive.id in unknowns.rounds:
            slots[unknowns.rounds[primitive.id] + 2] = step(formulas.form(model.radius(index)))
    motion = slots[CONSTANTS:]
    linear = linearize(formulas.model.drawing.sketch.adding(*joints), relations)
    strains = np.bincount(linear.owners, abs(linear.jacobian @ motion), len(relations))
    good = (strains <= _STEADY) & (linear.errors <= 2.5 * formulas.near)
    return [each for each, keep in zip(relations, good, strict=True) if keep]
