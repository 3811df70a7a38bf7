"""Design recovery from end to end: structure, parameters, constraints, and a trial edit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.choice import choose_parameters, free_name, listed_symbols
from shapelift.sketch.autoconstrain.design.constraints import Writer, rows_of
from shapelift.sketch.autoconstrain.design.formulas import Formulas
from shapelift.sketch.autoconstrain.design.model import Model, Size, Symbol
from shapelift.sketch.autoconstrain.design.parts import OVERALL, Growth, PartDesign
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.design.sheet import place_parts
from shapelift.sketch.autoconstrain.structure.figures import Drawing
from shapelift.sketch.autoconstrain.structure.parts import find_parts
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.entities import TYPES
from shapelift.sketch.document.parameters import Parameter
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.edits import try_edit
from shapelift.sketch.geometry.primitives import Arc
from shapelift.sketch.solver.linear import RANK_TOLERANCE, RowSpace
from shapelift.sketch.solver.solving import Solution, solve

_INDEPENDENT = 1e-4
"""A constraint that is less independent than this would leave the sketch nearly singular."""
_ROUNDS, _REACH = 4, 20
_TRIALS = {"width": 1.1, "height": 1.03}
"""Most edits are of the width. A plainer way to grow costs parameters, so the height asks for less."""
_LARGEST_TRIED = 3000
"""Primitives. A larger drawing is not tried wider and higher here; its edits are still checked."""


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


def recover_design(sketch: Sketch, evidence: Evidence) -> Sketch:
    """A solved sketch with parameters and no freedom left. Nothing moves by more than the noise.

    The main part is tried wider and higher. If that breaks it, it is given a plainer way to grow.
    """
    designed = None
    for growth in Growth:
        model, parts = build_model(sketch, evidence, growth)
        result = _constrained(model, parts, evidence)
        designed = designed or result
        if len(sketch.primitives) > _LARGEST_TRIED or evidence.asked or _can_grow(result):
            return result
    return designed or sketch


def _can_grow(sketch: Sketch) -> bool:
    sizes = {each.name: each for each in sketch.parameters}
    tried = (name for name in _TRIALS if name in sizes and (name == "width" or not sizes[name].expression))
    return all(try_edit(sketch, {name: _TRIALS[name] * sizes[name].value}) for name in tried)


def build_model(
    sketch: Sketch, evidence: Evidence, growth: Growth = Growth.DESIGNED
) -> tuple[Model, list[PartDesign]]:
    drawing = Drawing(sketch, evidence.noise)
    model = Model(drawing, evidence.kinds)
    parts = [
        PartDesign(model, part, at, Growth.DESIGNED if at else growth)
        for at, part in enumerate(find_parts(drawing))
    ]
    _take_given(model, evidence.asked)
    for part in parts:
        part.hold()
    _take_curved(model)
    overall: list[tuple[PartDesign, Quantity]] = []
    for part in parts:
        part.define_overall(overall)
    for part in parts:
        part.hold_incidences()
    _take_curved(model)
    _take_drawn(model, evidence.suggested, evidence.drawn)
    choose_parameters(model)
    _name_asked(model)
    for part in parts:
        part.settle()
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


def _take_drawn(model: Model, suggested: Sequence[Constraint], sizes: Sequence[Constraint]) -> None:
    """Relations to guides and loose curves, which have no other structure; and drawn dimensions."""
    drawing, sketch = model.drawing, model.drawing.sketch
    loose = {drawing.id_of(side) for figure in drawing.figures if not figure.closed for side in figure.sides}
    related = [
        each
        for each in suggested
        if not loose.isdisjoint(map(owner, each.refs)) and DATUMS.keys().isdisjoint(each.refs)
    ]
    drawn = [*(each for each in sketch.constraints if not each.driving and not each.label), *sizes]
    for constraint, rows in zip([*related, *drawn], rows_of(model, [*related, *drawn]), strict=True):
        if not constraint.is_dimension:
            model.relations.append(constraint)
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
    known = {curve for figure in drawing.figures for side in figure.sides for curve in side.curves}
    for index, each in enumerate(drawing.sketch.primitives):
        if index not in known and isinstance(each, Arc):
            model.freeze(
                model.point(drawing.node_of[f"{each.id}.center"])
                - model.point(drawing.node_of[f"{each.id}.start"])
            )


def _constrained(model: Model, parts: Sequence[PartDesign], evidence: Evidence) -> Sketch:
    sketch = model.drawing.sketch
    formulas = Formulas(
        model, listed_symbols(model, sum(not each.part.is_frame for each in parts)), snaps=evidence.snaps
    )
    writer = Writer(model, formulas, [each.part for each in parts], evidence.least_confidence)
    joints = writer.joints()
    relations = writer.relations(joints, evidence.suggested)
    dimensions = [*writer.defining(), *writer.following()]
    space = RowSpace(
        replace(sketch, parameters=(*sketch.parameters, *_parameters(formulas, parts, writer.taken))),
        _INDEPENDENT,
    )
    space.extend(joints)
    joined = space.sketch
    space.extend([*writer.rigid_groups(), *writer.gaps(joints), *relations, *dimensions])
    if space.dof:
        space.extend(list(writer.strays()))
    solution = _completed(space.sketch.adding(*writer.poles()), len(sketch.constraints), writer)
    if evidence.snaps and not (
        solution.solved and largest_shift(sketch, solution.sketch) <= _REACH * evidence.noise
    ):
        # What is nearly exact cannot be made so without moving something far. Only the joints are closed.
        closed = replace(sketch, primitives=solve(joined, explain=False).sketch.primitives)
        as_drawn = replace(evidence, snaps=False)
        return _constrained(
            *build_model(closed, as_drawn, parts[0].growth if parts else Growth.DESIGNED), as_drawn
        )
    return solution.sketch


def _completed(sketch: Sketch, own: int, writer: Writer) -> Solution:
    """Near a singular position, rank depends on the order of the equations. The solver has the last word."""
    solution = solve(sketch, explain=False)
    for _ in range(_ROUNDS):
        blamed = {index for index in (*solution.redundant, *solution.partly_redundant) if index >= own}
        if not solution.solved or not (blamed or solution.dof):
            break
        kept = [each for index, each in enumerate(solution.sketch.constraints) if index not in blamed]
        space = RowSpace(replace(solution.sketch, constraints=tuple(kept)), RANK_TOLERANCE)
        refused = {sketch.constraints[index] for index in blamed}
        space.extend([each for each in writer.strays() if each not in refused])
        solution = solve(sketch := space.sketch, explain=False)
    return solution


def largest_shift(before: Sketch, after: Sketch) -> float:
    """The farthest that any end, middle or radius of `before` has gone."""
    return max(
        (
            abs(complex(*old.along(share)) - complex(*new.along(share)))
            for old, new in zip(before.primitives, after.primitives, strict=False)
            if old is not new
            for share in (0, 0.5, 1)
        ),
        default=0.0,
    )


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
    for part in parts:
        for axis, name in enumerate(OVERALL):
            extent = part.upright_box().extent(axis)
            terms, is_exact = formulas.terms(extent)
            if terms and is_exact and part.prefix + name not in taken:
                text, value = formulas.written(terms, extent.value)
                found.append(Parameter(free_name(part.prefix + name, taken), value, text))
    for symbol in (each for each in symbols if each.largest_of):
        written = (formulas.written(formulas.terms(each)[0], symbol.value) for each in symbol.largest_of)
        bounds = dict.fromkeys(text or repr(value) for text, value in written)
        found.append(
            Parameter(
                symbol.name,
                symbol.value,
                f"max({', '.join(bounds)})" if len(bounds) > 1 else next(iter(bounds)),
            )
        )
    return found
