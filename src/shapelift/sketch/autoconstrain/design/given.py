"""Constraints that come from elsewhere, as rows of the model. The solver supplies their derivatives."""

from collections.abc import Sequence
from dataclasses import replace

from shapelift.sketch.autoconstrain.design.model import Model
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.document.constraints import RIGID, Constraint
from shapelift.sketch.solver import CONSTANTS, Unknowns, linearize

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


def _slot_quantities(model: Model) -> list[Quantity]:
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
    linear, slots = linearize(sketch, measured), _slot_quantities(model)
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
