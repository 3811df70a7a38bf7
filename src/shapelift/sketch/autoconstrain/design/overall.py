"""The overall sizes of parts, and which parts share them."""

import math

from shapelift.sketch.autoconstrain.design import costs, sizes
from shapelift.sketch.autoconstrain.design.model import Size, Symbol
from shapelift.sketch.autoconstrain.design.parts import PartDesign
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Side

OVERALL = "width", "height"
_SMALL_LUG = 0.15
"""A round end whose radius is below this share of the overall size does not replace that size."""


def define_overall(design: PartDesign, known: list[tuple[PartDesign, Quantity]]) -> None:
    """`known` gathers the overall sizes so far. The panels of a box share theirs, and so do copies."""
    model, tolerance = design.model, design.model.drawing.tolerance
    model.part = design.number
    if design.hub or design.part.is_frame or (not design.outline and not design.is_stretched):
        return
    for axis, name in enumerate(OVERALL):
        extent, lobes = design.box.extent(axis), [] if design.is_stretched else _round_ends(design, axis)
        if extent.value <= tolerance or (len(lobes) == 2 and lobes[0].center == lobes[1].center):
            continue
        if len(lobes) == 2 and _has_hub(design, lobes):
            apart = model.point(lobes[1].center) - model.point(lobes[0].center)
            extent, name = apart.along(design.box.direction(axis)), "center_distance"
            if abs(apart.value) > extent.value + tolerance and sizes.is_polar(model, apart.value):
                continue
        elif any(_has_hub(design, [each]) and each.radius > _SMALL_LUG * extent.value for each in lobes):
            model.offer(extent, "overall", design.prefix + name, costs.RISE - costs.SECOND_CHOICE, extent)
            continue
        shared = next(
            (
                each
                for other, each in known
                if abs(each.value - extent.value) <= tolerance and _fits(design, other, each.value, axis)
            ),
            None,
        )
        symbol = Symbol(
            design.prefix + name,
            extent.value,
            costs.OVERALL - 1 / (1 + 2 * design.number + axis),
            [Size(extent, "overall", name, costs.OVERALL)],
        )
        if shared:
            model.tie(extent, shared)
        elif defined := model.define(extent, symbol):
            known.append((design, defined))


def _round_ends(design: PartDesign, axis: int) -> list[Side]:
    """Opposite the round end of an arm, the elbow of a bent link counts too, if it has a hole."""
    lobes, drawing, direction = design.lobes[axis], design.model.drawing, design.box.direction(axis)
    if len(lobes) != 1 or not design.outline or not _has_hub(design, lobes):
        return lobes

    def level(side: Side) -> float:
        return (drawing.at[side.center] / direction).real

    way = 1 if level(lobes[0]) < design.box.middle(axis).value else -1
    edge = (design.box.high if way > 0 else design.box.low)[axis].value
    elbows = [
        side
        for side in design.outline.figure.sides
        if side.sweep > 0
        and abs(side.radius - lobes[0].radius) <= drawing.tolerance
        and abs(level(side) + way * side.radius - edge) <= drawing.tolerance
        and _has_hub(design, [side])
    ]
    return [lobes[0], *elbows[:1]][::way]


def _has_hub(design: PartDesign, lobes: list[Side]) -> bool:
    """Whether round ends are placed by their centres: those of a link, or ones round a hole or a bore."""
    holes = {side.center for figure in design.part.features for side in figure.sides if side.radius}
    return any(each.center in holes for each in lobes) or (
        len(lobes) == 2 and all(each.sweep > 0.6 * math.pi for each in lobes)
    )


def _fits(design: PartDesign, other: PartDesign, size: float, axis: int) -> bool:
    """Whether a size that two parts have is one size: in copies, box panels, or layers of one stack."""
    if other is design or not (design.outline and other.outline) or "equal" not in design.model.kinds:
        return False
    mine, theirs = design.outline.figure, other.outline.figure
    is_copy = (
        len(mine.sides) == len(theirs.sides)
        and abs(mine.length - theirs.length) <= 4 * design.model.drawing.tolerance
    )
    is_layer = abs(other.box.extent(axis).value - size) <= design.model.drawing.tolerance
    is_layer &= bool(design.features and other.features) or design.model.drawing.digits(size) > 1
    return is_copy or is_layer or bool(design.joints and other.joints)
