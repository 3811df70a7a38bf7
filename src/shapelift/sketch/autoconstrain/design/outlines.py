"""What holds a part's outline, and any loop that is round or that repeats itself."""

from collections import Counter

from shapelift.sketch.autoconstrain.design import costs, shapes, sizes
from shapelift.sketch.autoconstrain.design.model import Box
from shapelift.sketch.autoconstrain.design.parts import PartDesign
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Figure, unit
from shapelift.sketch.autoconstrain.structure.parts import Shape
from shapelift.sketch.autoconstrain.structure.patterns import Fingers, finger_joints, periodic_runs

_SHORTEST_JOINT, _THICKEST_STOCK = 0.2, 0.26
"""Shares of the longer and of the shorter overall size."""
_DEDENDUM = 2.5
"""In modules, what a standard gear's root circle is less than its pitch circle. Its tips are two more."""


def hold_outline(design: PartDesign, outline: Shape, fillets: Counter[int]) -> None:
    model, figure = design.model, outline.figure
    if outline.kind == "ellipse" and not design.is_stretched:
        center = model.point(figure.sides[0].start)
        sizes.offer_ellipse(model, figure, (design.prefix + "width", design.prefix + "height"), costs.OVERALL)
        design.hub = center
        return
    if outline.kind in ("round", "circle") and not design.is_stretched:
        design.hub = shapes.hub_of(model, outline)
        hold_round(design, outline, design.hub, is_outline=True)
        return
    if (apex := _sector_center(design, outline)) is not None:
        design.hub = model.point(apex)
        shapes.hold_polar(model, outline, design.hub, ())
        sizes.offer_polar(model, outline, design.hub, (), is_outline=True)
        return
    shapes.hold_lines(model, outline)
    shapes.hold_arcs(model, outline, only_linear=bool(design.is_stretched))
    if not design.is_stretched:
        shapes.blend_free_runs(model, figure)
        if outline.turn and outline.order == 2 and "symmetric" in model.kinds:
            shapes.tie_image(model, outline.turn, design.box.center, design.box.center)
    for axis in (0, 1):
        if "symmetric" in model.kinds:
            shapes.tie_mirrored(model, figure.sides, design.box, axis)
        for sign, edge in ((-1, design.box.low[axis]), (1, design.box.high[axis])):
            reached = model.extreme(figure, sign * design.box.direction(axis))
            for level, side in reached:
                if (
                    not side.free
                    and side.curves[0] not in model.bent
                    and abs(level.value - sign * edge.value) <= model.drawing.tolerance
                ):
                    model.tie(level, edge * sign)
            side = reached[0][1]
            if (
                side.kind == "arc"
                and not side.free
                and side not in outline.fillets
                and reached[0][0].terms.keys() & model.radius_of(side).terms.keys()
            ):
                design.lobes[axis].append(side)
    if design.is_stretched:
        kept = Shape(
            Figure([side for side in outline.fillets if side.curves[0] not in model.bent], False, [], []),
            fillets=outline.fillets,
        )
        kept.figure.sides.sort(key=lambda side: side.curves[0])
        sizes.offer_radii(model, kept, fillets, is_outline=True)
        return
    hold_repeats(design, outline, design.box)
    sizes.offer_radii(model, outline, fillets, is_outline=True)
    if not design.is_minor:
        sizes.offer_sides(model, outline, design.box, design.box)


def _sector_center(design: PartDesign, outline: Shape) -> int | None:
    """The centre of a sector or a piece of a ring: two arcs about it at most, and ends that face it."""
    drawing, sides = design.model.drawing, outline.figure.sides
    rim = max(sides, key=lambda side: side.length * bool(side.radius))
    ends = [side for side in sides if side.center != rim.center]
    if design.is_stretched or not outline.figure.closed or not rim.radius or len(sides) > 4 or len(ends) != 2:
        return None
    spokes = ((drawing.at[side.start] - drawing.at[rim.center], drawing.chord(side)) for side in ends)
    return (
        rim.center
        if all(abs((spoke / unit(chord)).imag) <= drawing.tolerance for spoke, chord in spokes)
        else None
    )


def hold_repeats(design: PartDesign, shape: Shape, box: Box) -> None:
    model, drawing = design.model, design.model.drawing
    if "equal" not in model.kinds or not shape.figure.closed:
        return
    joints = _true_joints(finger_joints(drawing, shape), shape.figure.size)
    narrowest = min(box.extent(axis).value for axis in (0, 1))
    for joint in joints:
        alike = sum(abs(each.depth - joint.depth) <= drawing.tolerance for each in joints)
        is_shallow = joint.depth < 1.5 * min(side.length for side in joint.flats[1:-1])
        is_shallow &= len(joint.steps) > 2 or joint.depth < _THICKEST_STOCK * narrowest
        shapes.tie_fingers(model, joint, box, is_joint=alike > 2 or drawing.digits(joint.flats[1].length) > 2)
        if is_shallow and (alike > 1 or len(joint.steps) > 2):
            design.joints.append(joint)
            model.offer(shapes.depth_of(model, joint), "stock", "thickness", costs.STOCK)
            finger = (model.point(joint.steps[1].start) - model.point(joint.steps[0].start)).along(
                joint.direction
            )
            model.offer(finger, "opening", "finger_width", costs.CUTOUT)
        elif is_shallow or joint.depth < 0.7 * shape.figure.size:
            is_notch = ((joint.flats[1].middle - joint.flats[0].middle) / joint.direction).imag > 0
            name = "notch_depth" if is_notch == (shape is design.outline) else "tab_length"
            model.offer(
                shapes.depth_of(model, joint),
                "step",
                name,
                costs.THICKNESS,
                box.extent(int(abs((joint.direction / box.frame).real) > 0.5)),
            )
        if len(joint.steps) == 4 and abs(joint.flats[1].length - joint.flats[2].length) > drawing.tolerance:
            first, second = (model.chord(side) * 0.5 + model.point(side.start) for side in joint.flats[1::2])
            along = int(abs((joint.direction / box.frame).imag) > 0.5)
            model.offer(
                (second - first).along(joint.direction), "pitch", "pitch", costs.PITCH, box.extent(along)
            )
    for run in periodic_runs(drawing, shape):
        pitch = shapes.tie_repeats(model, run)
        levels = sorted(
            (model.point(side.start).along(1j * unit(pitch.value)) for side, _ in run),
            key=lambda each: each.value,
        )
        is_row = len(run) > 4 or run[0][1] is run[2][0]
        has_teeth = any(side is run[0][1] for side, _ in run)  # three or more
        if has_teeth and not joints and not any(side.radius for side, _ in run):
            model.offer(levels[-1] - levels[0], "step", "tooth_depth", costs.CUTOUT)
        for axis in (0, 1):
            model.offer(
                pitch.along(box.direction(axis)),
                "pitch",
                "pitch",
                costs.PITCH if is_row else costs.SPAN,
                box.extent(axis),
            )


def _true_joints(joints: list[Fingers], size: float) -> list[Fingers]:
    """A lone step is none in a short side, as in a T-slot; nor is the corner between two other joints."""
    steps = {side for each in joints if len(each.steps) > 2 for side in each.steps}
    return [
        each
        for each in joints
        if len(each.steps) > 2
        or (sum(side.length for side in each.flats) > _SHORTEST_JOINT * size and steps.isdisjoint(each.flats))
    ]


def hold_round(design: PartDesign, shape: Shape, hub: Quantity, *, is_outline: bool) -> None:
    model, drawing, figure = design.model, design.model.drawing, shape.figure
    if figure.is_circle:
        shapes.hold_arcs(model, shape)
        sizes.offer_radii(model, shape, Counter(), is_outline=is_outline)
    elif figure.sides[0].free:
        reaches = [abs(point - hub.value) for point in figure.points + [side.middle for side in figure.sides]]
        diameter, module = model.unknown(2 * max(reaches)), 2 * max(reaches) / (shape.order + 2)
        model.bent.update(curve for side in figure.sides for curve in side.curves)
        shapes.scale_about(model, [figure], hub, diameter)
        design.settled.add(figure)
        name, cost = (
            (design.prefix + "outer_diameter", costs.OVERALL)
            if is_outline
            else ("cutout_diameter", costs.DIAMETER)
        )
        if drawing.digits(module) < 2 and abs(2 * min(reaches) / module - shape.order + _DEDENDUM) < 0.3:
            model.offer(diameter * (1 / (shape.order + 2)), "module", "module", cost)
        else:
            model.offer(diameter, "circle", name, cost)
    else:
        shapes.tie_own_symmetry(model, shape, hub)
        flanks = (
            shapes.flanks_of(drawing, figure.sides, hub.value) if len(figure.sides) > shape.order else set()
        )
        design.flanks |= flanks
        shapes.hold_polar(model, shape, hub, flanks)
        sizes.offer_polar(model, shape, hub, flanks, is_outline=is_outline)
