"""Design recovery from end to end: structure, parameters, constraints, and a trial edit."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from shapelift.core.text import counted
from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.choice import (
    choose_parameters,
    free_name,
    listed_symbols,
    taken_names,
)
from shapelift.sketch.autoconstrain.design.dimensions import Dimensions, Proposal
from shapelift.sketch.autoconstrain.design.formulas import Formulas
from shapelift.sketch.autoconstrain.design.given import rows_of
from shapelift.sketch.autoconstrain.design.holding import hold_part
from shapelift.sketch.autoconstrain.design.model import Model, Size, Symbol
from shapelift.sketch.autoconstrain.design.overall import OVERALL, define_overall
from shapelift.sketch.autoconstrain.design.parts import Growth, PartDesign
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.design.relations import (
    CONFIDENCE,
    joints_of,
    relations_of,
    rigid_groups_of,
)
from shapelift.sketch.autoconstrain.design.settling import (
    hold_incidences,
    hold_short_curves,
    hold_touching,
    settle,
)
from shapelift.sketch.autoconstrain.design.sheet import mark_minor_parts, place_parts
from shapelift.sketch.autoconstrain.design.trials import broken_parts
from shapelift.sketch.autoconstrain.structure.figures import Drawing, Nodes
from shapelift.sketch.autoconstrain.structure.parts import find_parts
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.entities import TYPES
from shapelift.sketch.document.parameters import Parameter
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.primitives import Arc, Spline
from shapelift.sketch.solver import RowSpace, Solution, solve, without_collection

_INDEPENDENT = 1e-4
"""A constraint that is less independent than this would leave the sketch nearly singular."""
_ROUNDS, _REACH = 4, 20
_LARGE, _LARGEST_SNAPPED = 1500, 3000
"""Primitives. Some part of a larger drawing always resists being made exact, so that is not tried."""


@dataclass(frozen=True)
class Evidence:
    """What is known besides the geometry."""

    noise: float
    kinds: Collection[str] = TYPES
    suggested: Sequence[Constraint] = ()
    """Relations that hold, and that a designer is likely to state."""
    asked: Sequence[Constraint] = ()
    """Dimensions that must be parameters, before any regularity, and under their names if they have any."""
    least_confidence: float = 0.0
    drawn: Sequence[Constraint] = ()
    """Dimensions that hold, and that come before any others but the overall sizes."""
    snaps: bool = True
    """Whether what holds within the noise is made to hold exactly."""


@without_collection()
def recover_design(sketch: Sketch, evidence: Evidence) -> Sketch:
    """A solved sketch with parameters and no freedom left. Nothing moves by more than the noise.

    The main part is tried wider and higher. Each part that this breaks is given a plainer way to grow.
    """
    if evidence.snaps and len(sketch.primitives) > _LARGEST_SNAPPED:
        sketch, evidence = _as_drawn(sketch, evidence)
    growths: dict[int, Growth] = {}
    apart: set[str] = set()
    attempts: list[tuple[list[bool], Sketch]] = []
    while True:
        model, parts = build_model(sketch, evidence, growths, apart)
        if (result := _constrained(model, parts, evidence)) is None:
            sketch, evidence = _as_drawn(sketch, evidence)
            continue
        broken = [] if evidence.asked or evidence.drawn else broken_parts(result, parts)
        attempts.append((list(map(bool, broken)), result.noting(_scaling_notes(parts))))
        plainer = {part.number: _plainer(part) for found in broken for part in found}
        if plainer.items() <= growths.items():
            return min(attempts, key=lambda each: each[0])[1]
        growths |= plainer
        for number, growth in plainer.items():
            apart.update(_shared_centers(parts[number]) if growth >= Growth.STRETCHED else ())


def _as_drawn(sketch: Sketch, evidence: Evidence) -> tuple[Sketch, Evidence]:
    """With only its joints made exact."""
    if "coincident" in evidence.kinds:
        joints = joints_of(Nodes(sketch, evidence.noise), 2 * evidence.noise)
        sketch = replace(sketch, primitives=solve(sketch.adding(*joints), explain=False).sketch.primitives)
    return sketch, replace(evidence, snaps=False)


def _plainer(part: PartDesign) -> Growth:
    """A large drawing takes long to design again, so it goes straight to the ways that seldom fail."""
    sketch = part.model.drawing.sketch
    least = Growth.SPREAD if len(sketch.primitives) > _LARGE else Growth.DESIGNED
    # Scaling would leave no freedom for the dimensions that are drawn on it.
    measured = {owner(ref) for each in sketch.constraints if not each.driving for ref in each.refs}
    most = Growth.SCALED if measured.isdisjoint(part.ids) else Growth.SPLIT
    return Growth(min(max(part.growth + 1, least), most))


def _scaling_notes(parts: Sequence[PartDesign]) -> list[str]:
    scaled = [each.ids[0] for each in parts if each.growth == Growth.SCALED and each.part.features]
    if not scaled:
        return []
    where = f"{counted(len(scaled), 'part')}, such as that with {scaled[0]}"
    return [f"Holes and cut-outs scale with the overall size in {where}."]


def _shared_centers(part: PartDesign) -> list[str]:
    """Of the outline's arcs that are concentric with other arcs, which they cannot stay if it stretches."""
    drawing, outline = part.model.drawing, part.part.outline
    counts = Counter(side.center for each in part.part.figures for side in each.sides if side.kind == "arc")
    shared = (
        (side for side in outline.sides if side.kind == "arc" and counts[side.center] > 1) if outline else ()
    )
    return [f"{drawing.sketch.primitives[at].id}.center" for side in shared for at in drawing.curves_of(side)]


def build_model(
    sketch: Sketch, evidence: Evidence, growths: Mapping[int, Growth], apart: Collection[str]
) -> tuple[Model, list[PartDesign]]:
    """`growths` has the parts, by number, that are not to grow as designed. See `Nodes` for `apart`."""
    drawing = Drawing(sketch, evidence.noise, apart)
    model = Model(drawing, evidence.kinds)
    parts = [
        PartDesign(model, part, at, growths.get(at, Growth.DESIGNED))
        for at, part in enumerate(find_parts(drawing))
    ]
    if parts and len(sketch.primitives) > _LARGEST_SNAPPED:
        mark_minor_parts(parts)
    _take_given(model, evidence.asked)
    for part in parts:
        hold_part(part)
    _take_curved(model)
    overall: list[tuple[PartDesign, Quantity]] = []
    for part in parts:
        define_overall(part, overall)
    for part in (each for each in parts if not each.part.is_frame):
        hold_short_curves(part)
        hold_touching(part)
        hold_incidences(part)
    _take_curved(model)
    _take_drawn(model, parts, evidence.suggested, evidence.drawn)
    choose_parameters(model)
    _name_asked(model)
    for part in parts:
        settle(part)
    _settle_strays(model)
    place_parts(model, parts)
    return model, parts


def _take_curved(model: Model) -> None:
    for row in model.curved:
        model.freeze(row)
    model.curved.clear()


def _take_given(model: Model, asked: Sequence[Constraint]) -> None:
    """The sketch's own constraints hold, and its named dimensions are parameters already."""
    own = [each for each in model.drawing.sketch.constraints if each.driving]
    for constraint, rows in zip([*own, *asked], rows_of(model, [*own, *asked]), strict=True):
        is_own = constraint not in asked
        if rows and constraint.is_dimension and (not is_own or (constraint.label or "").isidentifier()):
            size = Size(
                rows[0],
                "angle" if constraint.type == "angle" else "asked",
                "",
                costs.ASKED,
                dimension=replace(constraint, name=None),
            )
            name, sizes = constraint.label or "", [] if is_own else [size]
            model.define(rows.pop(0), Symbol(name, size.quantity.value, costs.ASKED, sizes, is_own=is_own))
        for row in rows:
            model.freeze(row)


def _take_drawn(
    model: Model, parts: Sequence[PartDesign], suggested: Sequence[Constraint], sizes: Sequence[Constraint]
) -> None:
    """Relations to guides and loose curves, which have no other structure; and drawn dimensions."""
    drawing, sketch = model.drawing, model.drawing.sketch
    # Lengths that happen to be equal would warp an outline that stretches.
    stretched = {part.part.outline for part in parts if part.is_stretched}
    figures = (each for each in drawing.figures if not each.closed and each not in stretched)
    loose = {drawing.id_of(side) for figure in figures for side in figure.sides}
    related = [
        each
        for each in suggested
        if not loose.isdisjoint(map(owner, each.refs)) and DATUMS.keys().isdisjoint(each.refs)
    ]
    drawn = [*(each for each in sketch.constraints if not each.driving and not each.label), *sizes]
    for constraint, rows in zip([*related, *drawn], rows_of(model, [*related, *drawn]), strict=True):
        if not constraint.is_dimension:
            model.relations[constraint] = rows[0] if rows else None
            for row in rows:
                model.freeze(row)
        elif rows:
            flipped = constraint.refs[::-1] if rows[0].value < 0 else constraint.refs
            dimension = (
                Constraint(constraint.type, flipped) if rows[0].value > 0 or len(flipped) == 2 else None
            )
            role = "angle" if constraint.type == "angle" else "asked"
            model.offer(rows[0], role, constraint.name or "", costs.ASKED, dimension=dimension)


def _name_asked(model: Model) -> None:
    """A size that was drawn or written takes the name of the likeliest candidate that it settles."""
    unnamed = {key: each for key, each in model.symbols.items() if not each.name}
    for size in sorted(model.sizes, key=lambda each: each.cost) if unnamed else ():
        terms = model.formula(size.quantity)
        key = min(terms, default=0)
        if (
            size.name
            and key in unnamed
            and len(terms) <= 2
            and abs(terms[key] - 1) < 1e-6
            and abs(size.quantity.value - unnamed[key].value) <= model.drawing.tolerance
        ):
            unnamed.pop(key).name = size.name
    for symbol in unnamed.values():
        dimension = symbol.sizes[0].dimension
        if dimension is None:
            symbol.name = "length"
            continue
        what = {"distance": "length", "distance_x": "x", "distance_y": "y"}.get(
            dimension.type, dimension.type
        )
        symbol.name = f"{owner(dimension.refs[-1])}_{what}"


def _settle_strays(model: Model) -> None:
    """Slivers and curves that are drawn twice belong to no figure."""
    drawing = model.drawing
    for first, second in drawing.twins:
        if hasattr(drawing.sketch.primitives[first], "radius"):
            model.freeze(model.radius(first) - model.radius(second))
            centers = (
                drawing.node_of[f"{drawing.sketch.primitives[at].id}.center"] for at in (first, second)
            )
            model.freeze(model.point(next(centers)) - model.point(next(centers)))
            model.bent |= {second} if first in model.bent else set()
    for index in drawing.slivers:
        if isinstance(arc := drawing.sketch.primitives[index], Arc):
            center, start = (model.point(drawing.node_of[f"{arc.id}.{part}"]) for part in ("center", "start"))
            model.freeze(center - start)


def _constrained(model: Model, parts: Sequence[PartDesign], evidence: Evidence) -> Sketch | None:
    """None if what is nearly exact cannot be made so without moving something far."""
    sketch, least = model.drawing.sketch, evidence.least_confidence
    symbols = listed_symbols(model, sum(not each.part.is_frame for each in parts))
    formulas, taken = (
        Formulas(model, symbols, snaps=evidence.snaps),
        taken_names(model) | {each.name for each in symbols.values()},
    )
    dimensions = Dimensions(
        formulas, taken, says_level={"horizontal", "vertical"} <= set(model.kinds) and least <= CONFIDENCE
    )

    def wanted(relations: list[Constraint]) -> list[Constraint]:
        return [each for each in relations if each.type in model.kinds and (each.confidence or 0) >= least]

    space, joints = RowSpace(sketch, _INDEPENDENT), wanted(joints_of(model.drawing, formulas.near))
    space.extend([*joints, *rigid_groups_of(formulas)])
    added = [
        *space.sketch.constraints,
        *_independent(space, dimensions, [*dimensions.gaps(joints), *dimensions.twins()]),
    ]
    part_of = {id: part.number for part in parts for id in part.ids}
    relations = wanted(relations_of(formulas, joints, evidence.suggested, part_of))
    added += compress(relations, space.extend(relations))
    added += _independent(
        space, dimensions, [*dimensions.defining(), *dimensions.following([each.part for each in parts])]
    )
    added += map(dimensions.written, dimensions.poles())
    result = replace(
        sketch,
        constraints=tuple(added),
        parameters=(*sketch.parameters, *_parameters(formulas, parts, taken)),
    )
    solution = _completed(result, len(sketch.constraints), dimensions)
    if evidence.snaps and not (
        solution.solved and largest_shift(sketch, solution.sketch) <= _REACH * evidence.noise
    ):
        return None
    return solution.sketch


def _independent(space: RowSpace, dimensions: Dimensions, proposals: Sequence[Proposal]) -> list[Constraint]:
    taken = space.extend([Constraint(each.type, each.refs) for each in proposals]) if proposals else ()
    return list(map(dimensions.written, compress(proposals, taken)))


def _completed(sketch: Sketch, own: int, dimensions: Dimensions) -> Solution:
    """Near a singular position, rank depends on the order of the equations. The solver has the last word."""
    solution = solve(sketch, explain=False)
    pairs = zip(sketch.primitives, solution.sketch.primitives, strict=True)
    if any(
        new.closed and not old.closed
        for old, new in pairs
        if isinstance(old, Spline) and isinstance(new, Spline)
    ):
        solution = solve(solution.sketch, explain=False)  # its two ends are one point now
    for _ in range(_ROUNDS):
        blamed = {index for index in (*solution.redundant, *solution.partly_redundant) if index >= own}
        if not solution.solved or not (blamed or solution.dof):
            break
        refused = {(sketch.constraints[index].type, sketch.constraints[index].refs) for index in blamed}
        ids = dict.fromkeys(
            [*solution.free, *(owner(ref) for _, refs in refused for ref in refs if ref not in DATUMS)]
        )
        proposals = [each for each in dimensions.last_resorts(list(ids)) if each[:2] not in refused]
        kept = solution.sketch.without(*blamed) if blamed else solution.sketch
        solution = solve(
            sketch := kept.adding(*_independent(RowSpace(kept), dimensions, proposals)), explain=False
        )
    return solution


def largest_shift(before: Sketch, after: Sketch) -> float:
    """The farthest that any end or middle of a curve has gone. Curves are matched by their ids."""
    if before.primitives is after.primitives:
        return 0.0
    moved = (
        (old, after[old.id]) for old in before.primitives if old.id in after and after[old.id] is not old
    )
    shifts = (
        math.dist(old.along(share), new.along(share))
        for old, new in moved
        if old.type == new.type
        for share in (0, 0.5, 1)
    )
    return max(shifts, default=0.0)


def _parameters(formulas: Formulas, parts: Sequence[PartDesign], taken: set[str | None]) -> list[Parameter]:
    """The independent ones, the likeliest first and the position last; then those that follow from them."""
    symbols = [each for each in formulas.symbols.values() if not each.is_own]
    free = sorted(
        (each for each in symbols if not each.largest_of),
        key=lambda each: (each.sizes[0].role == "position", each.score),
    )
    found = [
        Parameter(each.name, each.value, None, "angle" if each.sizes[0].role == "angle" else "length")
        for each in free
    ]
    for part in (each for each in parts if not each.part.is_frame):
        for axis, name in enumerate(OVERALL):
            extent = part.upright_box().extent(axis)
            form = formulas.form(extent)
            if form.terms and form.is_exact and part.prefix + name not in taken:
                text, value = formulas.written(form, extent.value)
                found.append(Parameter(free_name(part.prefix + name, taken), value, text))
    for key, symbol in ((key, each) for key, each in formulas.symbols.items() if each.largest_of):
        # Parts that are tied together could push each other in a circle, so only earlier places count.
        rows = (formulas.form(each).terms.items() for each in symbol.largest_of)
        forms = (formulas.form_of({other: each for other, each in row if other > key}) for row in rows)
        written = (formulas.written(form, symbol.value) for form in forms)
        bounds = dict.fromkeys(text or repr(value) for text, value in written)
        found.append(
            Parameter(
                symbol.name,
                symbol.value,
                f"max({', '.join(bounds)})" if len(bounds) > 1 else next(iter(bounds)),
            )
        )
    return found
