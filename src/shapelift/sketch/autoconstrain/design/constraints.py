"""The model as a constrained sketch: the relations that survive every edit, then dimensions with formulas."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shapelift.sketch.autoconstrain.design.choice import free_name, taken_names
from shapelift.sketch.autoconstrain.design.formulas import Formulas
from shapelift.sketch.autoconstrain.design.model import Model, Size
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.design.sizes import AXES
from shapelift.sketch.autoconstrain.structure.figures import Figure, equal_runs
from shapelift.sketch.autoconstrain.structure.parts import Part
from shapelift.sketch.document.constraints import RIGID, Constraint, owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Arc, Circle, Line
from shapelift.sketch.solver.linear import linearize
from shapelift.sketch.solver.unknowns import CONSTANTS, Unknowns

_CONFIDENCES = {
    "coincident": 0.99,
    "horizontal": 0.99,
    "vertical": 0.99,
    "tangent": 0.95,
    "concentric": 0.9,
    "equal": 0.8,
}
_CONFIDENCE = 0.7
"""Of relations that were found by rule. They only rank the kinds, from the surest down."""
_STEADY = 1e-4
"""A relation survives if a step of 1 in all parameters strains it by less than this."""
_LINEAR = frozenset(
    {
        "coincident",
        "concentric",
        "horizontal",
        "vertical",
        "midpoint",
        "fix",
        RIGID,
        "distance_x",
        "distance_y",
        "radius",
        "diameter",
    }
)


def slot_quantities(model: Model) -> list[Quantity]:
    """The model's quantity for each of the solver's unknowns."""
    drawing = model.drawing
    unknowns = Unknowns(drawing.sketch)
    slots = [Quantity(0.0, {})] * len(unknowns.slots)
    for ref, slot in unknowns.points.items():
        if ref in drawing.node_of:
            point = model.point(drawing.node_of[ref])
            slots[slot : slot + 2] = point.along(1), point.along(1j)
    for index, primitive in enumerate(drawing.sketch.primitives):
        if primitive.id in unknowns.rounds:
            slots[unknowns.rounds[primitive.id] + 2] = model.radius(index)
    return slots[CONSTANTS:]


def rows_of(model: Model, constraints: Sequence[Constraint]) -> list[list[Quantity]]:
    """The equations of each constraint. Those of a dimension change as its value does."""
    sketch, rows = model.drawing.sketch, [list[Quantity]() for _ in constraints]
    if not constraints:
        return rows
    measured = [
        replace(each, value=sketch.measure(each.type, *each.refs), driving=True)
        if each.is_dimension
        else each
        for each in constraints
    ]
    raised = [replace(each, value=each.value + 1e-3) if each.value is not None else each for each in measured]
    linear, slots = linearize(sketch, measured), slot_quantities(model)
    rates = (
        (linear.residuals - linearize(sketch, raised).residuals) / 1e-3
        if all(each.value != 0 for each in measured)
        else [1.0] * len(linear.owners)
    )
    jacobian = linear.jacobian
    for row, (at, rate) in enumerate(zip(linear.owners.tolist(), rates, strict=True)):
        total, span = Quantity(0.0, {}), slice(*jacobian.indptr[row : row + 2])
        for column, factor in zip(jacobian.indices[span].tolist(), jacobian.data[span].tolist(), strict=True):
            total += slots[column] * (factor / (round(rate, 9) or 1))
        is_level = all(
            abs(each) < 1e-9 or abs(abs(each) - 1) < 1e-9 for each in jacobian.data[span]
        ) and not any(
            sketch.kinds[ref] == "round" for ref in constraints[at].refs if constraints[at].type != "equal"
        )
        total = total if constraints[at].type in _LINEAR or is_level else total.curved(row)
        rows[at].append(Quantity(measured[at].value or 0.0, total.terms))
    return rows


class Writer:
    """Proposes constraints, best first. The solver takes those that are independent."""

    def __init__(self, model: Model, formulas: Formulas, parts: Sequence[Part], least: float) -> None:
        self.least = least
        """The confidence that a relation needs."""
        self.model, self.formulas, self.parts, self.drawing = model, formulas, parts, model.drawing
        self.sketch: Sketch = model.drawing.sketch
        self.rigid = {
            curve
            for group in model.rigid_groups
            for figure in group
            for side in figure.sides
            for curve in side.curves
        }
        self.taken = taken_names(model) | {each.name for each in formulas.symbols.values()}

    def joints(self) -> list[Constraint]:
        """Points that meet. Ends with a sliver between them are left apart, or it would vanish."""
        drawing, found, near = self.drawing, [], 1.1 * self.formulas.near
        for refs in drawing.refs:
            if len(refs) < 2:
                continue
            owners = [owner(ref) for ref in refs]
            slivers = (
                [
                    abs(drawing.place_of[f"{id}.start"] - drawing.place_of[f"{id}.end"])
                    for id in owners
                    if f"{id}.start" in refs and f"{id}.end" in refs
                ]
                if len(set(owners)) < len(refs)
                else []
            )
            reach = min([math.sqrt(2) * near, *(each / 3 for each in slivers)])
            leaders: list[int] = []
            for at in (
                sorted(range(len(refs)), key=lambda at: refs[at].endswith(".center"))
                if len(refs) > 2
                else (0, 1)
            ):
                leader = next(
                    (
                        each
                        for each in leaders
                        if abs(drawing.place_of[refs[each]] - drawing.place_of[refs[at]]) <= reach
                        and owners[each] != owners[at]
                    ),
                    None,
                )
                if leader is None:
                    leaders.append(at)
                elif (
                    refs[at].endswith(".center")
                    and refs[leader].endswith(".center")
                    and self.sketch.kinds[owners[at]] == self.sketch.kinds[owners[leader]] == "round"
                ):
                    found.append(_relation("concentric", owners[leader], owners[at]))
                else:
                    found.append(_relation("coincident", refs[leader], refs[at]))
        return [each for each in found if self._is_wanted(each)]

    def _is_wanted(self, relation: Constraint) -> bool:
        return relation.type in self.model.kinds and (relation.confidence or 0) >= self.least

    def gaps(self, joints: Sequence[Constraint]) -> Iterator[Constraint]:
        """Points of one node that do not quite meet stay just as far apart."""
        joined = {each.refs[1] + ".center" * (each.type == "concentric") for each in joints}
        for refs in self.drawing.refs:
            for ref in refs[1:]:
                for axis in (0, 1) if ref not in joined else ():
                    type, pair, offset = self._offset(refs[0], ref, axis)
                    yield Constraint(type, pair, offset.value)

    def rigid_groups(self) -> list[Constraint]:
        ids = [each.id for each in self.sketch.primitives]
        groups = (
            [ids[curve] for figure in group for side in figure.sides for curve in side.curves]
            for group in self.model.rigid_groups
        )
        return [Constraint(RIGID, tuple(group), confidence=1.0) for group in groups]

    def relations(self, joints: Sequence[Constraint], suggested: Sequence[Constraint]) -> list[Constraint]:
        """Those that hold now and after any edit. Of two that say the same, the suggested one is kept."""
        model, primitives, near = self.model, self.sketch.primitives, 1.1 * self.formulas.near
        found, rounds = [], []
        for index, each in enumerate(primitives):
            if index in self.rigid:
                continue
            if isinstance(each, Line) and each.length > self.drawing.tolerance:
                run, rise = (abs(end - start) for start, end in zip(each.start, each.end, strict=True))
                found += [_relation("horizontal" if rise < run else "vertical", each.id)] * (
                    min(run, rise) <= near
                )
            elif (
                isinstance(each, Arc | Circle)
                and index not in model.bent
                and each.length > self.drawing.tolerance
            ):
                rounds.append(index)
        found += [_relation(each.type, *each.refs) for each in dict.fromkeys(model.relations)]
        for alike in equal_runs([model.radius(each).value for each in rounds], near):
            firsts: dict[tuple, str] = {}
            for index in (rounds[at] for at in alike):
                key = primitives[index].type, *self.formulas.terms(model.radius(index))[0]
                first = firsts.setdefault(key, primitives[index].id)
                found += [_relation("equal", first, primitives[index].id)] * (first != primitives[index].id)
        avoided = {primitives[index].id for index in self.rigid | model.bent}
        sure = {
            (each.type, *sorted(each.refs)): each
            for each in suggested
            if each.type not in ("coincident", "concentric") and avoided.isdisjoint(each.refs)
        }
        found = [sure.pop((each.type, *sorted(each.refs)), each) for each in found]
        return self._steady(
            joints, list(filter(self._is_wanted, [*found, *filter(self._is_plain, sure.values())]))
        )

    def _is_plain(self, relation: Constraint) -> bool:
        """Whether it is linear, or else one that the model relies on. Others may have two solutions."""
        curves = [self.sketch[ref] for ref in relation.refs if self.sketch.kinds[ref] != "point"]
        slants = (abs(math.remainder(each.angle, math.pi / 2)) for each in curves if isinstance(each, Line))
        is_straight = relation.type == "equal" or all(isinstance(each, Line) for each in curves)
        return (is_straight and max(slants, default=0) < 1e-6) or relation in self.model.relations

    def _steady(self, joints: Sequence[Constraint], relations: list[Constraint]) -> list[Constraint]:
        if not relations:
            return []
        steps = {key: 1 + math.sin(key * key) / 2 for key in self.formulas.symbols}
        motion = np.array(
            [
                sum(each * steps.get(key, 0) for key, each in self.model.formula(slot).items())
                for slot in slot_quantities(self.model)
            ]
        )
        linear = linearize(self.sketch.adding(*joints), relations)
        strained = (
            np.bincount(linear.owners, abs(linear.jacobian @ motion), len(relations))
            > _STEADY + 100 * self.drawing.noise / self.sketch.size
        )
        return [
            each
            for each, bad in zip(
                relations, strained | (linear.errors > 2.5 * self.formulas.near), strict=True
            )
            if not bad
        ]

    def defining(self) -> Iterator[Constraint]:
        """The dimensions that are parameters, or equal to one and not linear."""
        for key, symbol in self.model.symbols.items():
            listed = key in self.formulas.symbols
            for number, size in enumerate(symbol.sizes):
                found = size.dimension or (self._plain(size) if number == 0 and listed else None)
                if found and (number != 1 or size is not symbol.sizes[0]):
                    name = symbol.name if number == 0 and listed else None
                    if name and found.type in ("radius", "diameter") and not name.startswith(found.refs[0]):
                        name = free_name(f"{found.refs[0]}_{found.type}", self.taken)
                    terms = {key: 1.0} if listed else {}
                    text, value = self.formulas.written(terms, size.quantity.value)
                    name = name if text == symbol.name else None
                    yield replace(found, value=value, name=name, expression=text)

    def _plain(self, size: Size) -> Constraint | None:
        """The radius, diameter, run or rise that a size is, if it is one."""
        terms = sorted(
            ((key, each) for key, each in size.quantity.terms.items() if abs(each) > 1e-9),
            key=lambda term: term[1],
        )
        keys, factors = [key for key, _ in terms], [round(each, 9) for _, each in terms]
        index = keys[0] - self.model.first_radius
        if factors in ([1], [2]) and 0 <= index < len(self.sketch.primitives):
            return Constraint("radius" if factors == [1] else "diameter", (self.sketch.primitives[index].id,))
        if (
            factors in ([1], [-1, 1])
            and min(keys) >= 0
            and max(keys) < self.model.first_radius
            and keys[0] % 2 == keys[-1] % 2
        ):
            refs = ("origin", *(self.drawing.refs[key // 2][0] for key in keys))[-2:]
            found = Constraint(f"distance_{AXES[keys[0] % 2]}", refs)
            return (
                found
                if abs(self.sketch.measure(found.type, *refs) - size.quantity.value) <= 2 * self.drawing.noise
                else None
            )
        return None

    def following(self) -> list[Constraint]:
        """Radii and coordinates as formulas: all that are exact, and then those that hold to first order."""
        exact, approximate = list[Constraint](), list[Constraint]()

        def add(type: str, refs: tuple[str, ...], quantity: Quantity) -> None:
            terms, is_exact = self.formulas.terms(quantity)
            text, value = self.formulas.written(terms, quantity.value)
            (exact if is_exact else approximate).append(self._dimension(type, refs, value, text))

        for index, each in enumerate(self.sketch.primitives):
            if (
                isinstance(each, Arc | Circle)
                and index not in self.rigid
                and index not in self.model.bent
                and each.length > self.drawing.tolerance
            ):
                add(
                    *(
                        ("radius", (each.id,), self.model.radius(index))
                        if isinstance(each, Arc)
                        else ("diameter", (each.id,), self.model.radius(index) * 2)
                    )
                )
        for part in self.parts:
            datums = ["origin", "origin"]
            for figure in part.figures:
                coordinates, bases = self._coordinates(figure), list(datums)
                for axis in (0, 1):
                    first = next(
                        (
                            ref
                            for ref, way in coordinates
                            if way == axis and self.formulas.terms(self._at(ref, axis))[1]
                        ),
                        None,
                    )
                    if first:
                        add(*self._offset(bases[axis], first, axis))
                        bases[axis] = first
                for ref, axis in coordinates:
                    if ref != bases[axis]:
                        add(*self._offset(bases[axis], ref, axis))
                datums = bases if figure is part.figures[0] else datums
        return exact + approximate

    def strays(self) -> Iterator[Constraint]:
        """Centres from the starts of their arcs, and then every point from the origin."""
        drawing = self.drawing
        pairs = [
            (f"{each.id}.start", f"{each.id}.center")
            for each in self.sketch.primitives
            if isinstance(each, Arc)
        ]
        for base, ref in [*pairs, *(("origin", ref) for ref in drawing.node_of)]:
            for axis in (0, 1):
                type, refs, quantity = self._offset(base, ref, axis)
                text, value = self.formulas.written(self.formulas.terms(quantity)[0], quantity.value)
                yield self._dimension(type, refs, value, text)
        for each in self.sketch.primitives:
            if isinstance(each, Arc | Circle):
                yield Constraint("radius", (each.id,), each.radius)

    def poles(self) -> Iterator[Constraint]:
        for ref, point, _ in self.model.poles:
            base = f"{owner(ref)}.start"
            for axis in (0, 1):
                quantity = point.along(1j**axis) - self._at(base, axis)
                text, value = self.formulas.written(self.formulas.terms(quantity)[0], quantity.value)
                yield Constraint(f"distance_{AXES[axis]}", (base, ref), value, expression=text)

    def _coordinates(self, figure: Figure) -> list[tuple[str, int]]:
        """Corners, centres and ends of arcs, each along the axis that places it best. A bent arc is given by
        its ends, and then by how far its centre lies from its chord."""
        drawing = self.drawing
        if figure.sides[0].curves[0] in self.rigid:
            return [(drawing.refs[figure.nodes[0]][0], axis) for axis in (0, 1)]
        ranks = {(node, axis): 0 for node in figure.nodes for axis in (0, 1)}
        for side in figure.sides:
            if side.kind == "arc" and side.curves[0] in self.model.bent:
                chord = drawing.chord(side)
                best = int(abs(chord.real) > abs(chord.imag))
                ranks[side.center, best], ranks[side.center, 1 - best] = 4, 5
            elif side.radius:
                ranks[side.center, 0] = ranks[side.center, 1] = 1
                for node in (*((side.start, side.end) if side.kind == "arc" else ()), *side.inner):
                    spoke = drawing.at[node] - drawing.at[side.center]
                    best = int(abs(spoke.real) > abs(spoke.imag))
                    ranks[node, best], ranks[node, 1 - best] = max(2, ranks[node, best]), 3
        return [(drawing.refs[node][0], axis) for node, axis in sorted(ranks, key=ranks.__getitem__)]

    def _at(self, ref: str, axis: int) -> Quantity:
        if ref == "origin":
            return Quantity(0.0, {})
        place, point = self.drawing.place_of[ref], self.model.point(self.drawing.node_of[ref])
        return Quantity(
            place.imag if axis else place.real,
            {key: each.imag if axis else each.real for key, each in point.terms.items()},
        )

    def _offset(self, base: str, ref: str, axis: int) -> tuple[str, tuple[str, str], Quantity]:
        first, second = self._at(base, axis), self._at(ref, axis)
        is_forward = second.value >= first.value or base == "origin"
        return (
            f"distance_{AXES[axis]}",
            (base, ref) if is_forward else (ref, base),
            second - first if is_forward else first - second,
        )

    def _dimension(self, type: str, refs: tuple[str, ...], value: float, text: str | None) -> Constraint:
        level = "vertical" if type == "distance_x" else "horizontal"
        if text is None and value == 0 and level in self.model.kinds and self.least <= _CONFIDENCE:
            return _relation(level, *refs, confidence=_CONFIDENCE)
        return Constraint(type, refs, value, expression=text)


def _relation(type: str, *refs: str, confidence: float | None = None) -> Constraint:
    return Constraint(type, refs, confidence=confidence or _CONFIDENCES.get(type, _CONFIDENCE))
