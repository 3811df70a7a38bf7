"""What holds a figure in shape: directions, tangents, symmetry, repeats and even fingers."""

import cmath
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

import shapely

from shapelift.sketch.autoconstrain.design.model import Box, Model, slack_of
from shapelift.sketch.autoconstrain.design.quantities import Quantity, mean
from shapelift.sketch.autoconstrain.structure.figures import Drawing, Figure, Side, equal_runs, unit
from shapelift.sketch.autoconstrain.structure.parts import Shape, cyclic_runs, regions_of
from shapelift.sketch.autoconstrain.structure.patterns import Fingers
from shapelift.sketch.autoconstrain.structure.symmetry import (
    Isometry,
    PointIndex,
    centroid,
    isometries,
    mirrored_nodes,
)

_DIAGONAL = cmath.rect(1, math.pi / 4)
_PARALLEL, _DEEP = 1e-4, math.pi / 3
"""Radians."""


def hub_of(model: Model, shape: Shape) -> Quantity:
    """The centre of a circle or a wheel, or a point at a loop's centroid, which its symmetry will settle."""
    figure = shape.figure
    if figure.is_circle:
        return model.point(figure.sides[0].center)
    if shape.kind == "round" and shape.order == 1:
        center = shapely.minimum_bounding_circle(regions_of([figure])[0]).centroid
        return model.free_point(complex(center.x, center.y))
    return model.free_point(centroid(model.drawing, figure))


def hold_lines(model: Model, shape: Shape) -> None:
    """Lines that follow the axes or the figure's frame keep their direction, and so do short mitres."""
    drawing = model.drawing
    for side in shape.figure.sides:
        if side.kind != "line":
            continue
        frames = [shape.frame] + [shape.frame * _DIAGONAL] * (side.length < 0.4 * shape.figure.size)
        for direction in (frame * way for frame in frames * (not side.free) for way in (1 + 0j, 1j)):
            if drawing.runs_along(side, direction):
                hold_direction(
                    model, side, direction * math.copysign(1, (drawing.chord(side) / direction).real)
                )
        for node in side.inner:
            share = ((drawing.at[node] - drawing.at[side.start]) / drawing.chord(side)).real
            model.freeze(model.point(node) - model.point(side.start) - model.chord(side) * share)


def hold_direction(model: Model, side: Side, direction: complex) -> None:
    model.directions[side] = direction
    model.keep_direction(model.chord(side), direction)


def hold_arcs(
    model: Model, shape: Shape, spokes: Collection[tuple[Side, int]] = (), *, only_linear: bool = False
) -> None:
    """Ends stay on their arcs, and smooth joints smooth. `spokes` are the ends that keep their bearing."""
    drawing, meeting = model.drawing, defaultdict(list)
    for side in shape.figure.sides:
        meeting[side.start].append(side)
        meeting[side.end].append(side)
    for side in shape.figure.sides:
        if not side.radius:
            continue
        if side.free:
            model.bent.update(side.curves)
            continue
        center, radius = model.point(side.center), model.radius_of(side)
        for curve in side.curves:
            model.freeze(model.radius(curve) - radius)
        for node in side.inner:
            model.freeze(model.point(node) - center - radius * unit(drawing.at[node] - center.value))
        quarters = abs(math.remainder(side.sweep, math.pi / 2)) * side.radius <= drawing.tolerance
        for node in (side.start, side.end) if side.kind == "arc" else ():
            spoke = model.point(node) - center
            smooth = [
                each
                for each in meeting[node]
                if each is not side and not each.free and drawing.is_smooth(each, side, node)
            ]
            square = [
                model.directions[each] * way
                for each in smooth
                if each in model.directions
                for way in (1j, -1j)
            ]
            square += [
                shape.frame * way
                for way in (1 + 0j, 1j, -1 + 0j, -1j)
                if quarters and all(each.radius for each in smooth)
            ]
            bearings = [
                way
                for way in square
                if abs(way - unit(spoke.value)) < 0.02
                and (smooth or abs(way * side.radius - spoke.value) <= 2 * drawing.tolerance)
            ]
            if bearings or (side, node) in spokes:
                model.freeze(spoke - radius * (bearings[0] if bearings else unit(spoke.value)))
            elif only_linear:
                model.bent.update(side.curves)
            else:
                model.curved.append(spoke.length() - radius)
            for other in smooth if bearings or not only_linear else ():
                turn = model.heading(side, node) - model.heading(other, node)
                model.relate("tangent", [curve_at(drawing, each, node) for each in (other, side)], turn)


def curve_at(drawing: Drawing, side: Side, node: int) -> str:
    """The id of the curve of a side that ends at a node."""
    ids = [drawing.sketch.primitives[curve].id for curve in side.curves]
    return next(
        (id for id in ids if node in (drawing.node_of[f"{id}.start"], drawing.node_of[f"{id}.end"])), ids[0]
    )


def hold_slants(model: Model, sides: Sequence[Side]) -> None:
    """Slanted lines stay parallel or perpendicular, if they are."""
    drawing = model.drawing
    slanted = [
        each for each in sides if each.kind == "line" and not each.free and each not in model.directions
    ]
    angles = [cmath.phase(drawing.chord(each)) % (math.pi / 2) for each in slanted]
    for run in equal_runs(angles, _PARALLEL):
        first, *others = sorted((slanted[at] for at in run), key=lambda side: -side.length)
        for other in others:
            ratio = unit(drawing.chord(other) / drawing.chord(first))
            if min(abs(ratio.real), abs(ratio.imag)) * other.length <= 4 * drawing.noise:
                type = "parallel" if abs(ratio.real) > 0.5 else "perpendicular"
                turn = model.chord(other).angle() - model.chord(first).angle()
                model.relate(type, (drawing.id_of(first), drawing.id_of(other)), turn)


def tie_image(model: Model, way: Isometry, here: Quantity, there: Quantity) -> None:
    """Keep one figure the image of another, or of itself. The isometry takes `here` to `there`."""
    for node, image in way.nodes().items():
        offset = model.point(node) - here
        place = there.plus(offset.conjugate() if way.mirrors else offset, way.turn)
        model.follow(image, place)
        model.regularities.append(model.point(image) - place)
    for side, other in way.sides:
        if side.radius:
            model.tie(model.radius_of(side), model.radius_of(other))


def tie_own_symmetry(model: Model, shape: Shape, hub: Quantity) -> None:
    """One turn and one mirror generate all symmetries of a loop."""
    mirror = next(isometries(model.drawing, shape.figure, shape.figure, True), None)
    for way in (shape.turn, mirror):
        if way:
            tie_image(model, way, hub, hub)


def tie_mirrored(model: Model, sides: Sequence[Side], box: Box, axis: int) -> None:
    """Whatever has a mirror image among these sides, about the middle of the box, keeps it."""
    middle, normal = box.middle(axis), box.direction(axis)
    pairs = mirrored_nodes(model.drawing, sides, middle.value * normal, normal, slack_of(model, box))
    for node, image in pairs.items():
        if node <= image:
            first, second = model.point(node), model.point(image)
            model.tie((first + second).along(normal), middle * 2)
            model.tie(first.along(1j * normal), second.along(1j * normal))
    rounds = {(side.center, side.start, side.end): side for side in sides if side.radius and not side.free}
    for (center, start, end), side in rounds.items():
        if other := rounds.get((pairs.get(center, -1), pairs.get(end, -1), pairs.get(start, -1))):
            model.tie(model.radius_of(side), model.radius_of(other))


def tie_repeats(model: Model, run: Sequence[tuple[Side, Side]]) -> Quantity:
    """Keep a periodic run periodic, and return its pitch as a vector."""
    pitch = model.point(run[0][1].start) - model.point(run[0][0].start)
    for side, copy in run:
        model.tie(model.point(copy.end) - model.point(side.end), pitch)
        if side.radius and copy.radius:
            model.tie(model.point(copy.center) - model.point(side.center), pitch)
            model.tie(model.radius_of(side), model.radius_of(copy))
    return pitch


def depth_of(model: Model, joint: Fingers) -> Quantity:
    return (
        (model.point(joint.flats[1].start) - model.point(joint.flats[0].start))
        .along(1j * joint.direction)
        .positive()
    )


def tie_fingers(model: Model, joint: Fingers, box: Box, *, is_joint: bool) -> None:
    """Fingers keep one depth and stay even. If they divide their edge evenly, they go on doing so.

    Unless `is_joint`, a lone notch may be a third of its edge by chance, and is left to have a size.
    """
    tolerance, direction, depth = model.drawing.tolerance, joint.direction, depth_of(model, joint)
    for flat, like in zip(joint.flats, joint.flats[2:], strict=False):
        model.tie(
            model.point(flat.start).along(1j * direction), model.point(like.start).along(1j * direction)
        )
    levels = [model.point(side.start).along(direction) for side in joint.steps]
    gaps = [second - first for first, second in pairwise(levels)]
    for run in equal_runs([gap.value for gap in gaps], tolerance):
        for at in run[1:]:
            model.tie(gaps[at], gaps[run[0]])
    axis = int(abs((direction / box.frame).imag) > 0.5)
    forwards = (direction / box.direction(axis)).real > 0
    low, high = (box.low[axis], box.high[axis]) if forwards else (box.high[axis] * -1, box.low[axis] * -1)
    start, end = (model.point(node).along(direction) for node in (joint.flats[0].start, joint.flats[-1].end))
    if abs((levels[0] - start).value - (end - levels[-1]).value) <= tolerance:
        model.tie(levels[0] - start, end - levels[-1])
    finger = mean(gaps[:2])  # an allowance for the kerf widens one as it narrows the next
    if len(gaps) == 1 and not is_joint:
        return
    insides = [
        (low, high),
        (start, end),
        (low + depth, high - depth),
        (low + depth, high),
        (low, high - depth),
    ]
    for first, last in insides:
        for count in (
            len(gaps) + 2,
            len(gaps) + 1,
            len(gaps) + 3,
        ):  # whole, half or longer fingers at the ends
            if abs(finger.value * count - (last - first).value) <= 2 * tolerance:
                model.tie(finger * count, last - first)
                if abs((levels[0] + levels[-1] - first - last).value) <= 2 * tolerance:
                    model.tie(levels[0] + levels[-1], first + last)
                elif abs((levels[0] - first - finger).value) <= tolerance:
                    model.tie(levels[0] - first, finger)
                return


def flanks_of(drawing: Drawing, sides: Sequence[Side], hub: complex) -> set[Side]:
    """The parallel sides of spokes, teeth and notches that point away from a hub."""
    lines = [side for side in sides if side.kind == "line" and not side.free]
    outward, offsets = [], []
    for side in lines:
        direction = unit(drawing.chord(side))
        local = (side.middle - hub) / direction
        outward.append(direction * math.copysign(1, local.real))
        offsets.append(local.imag * math.copysign(1, local.real))
    # A line is told by its outward direction and by how far it passes the hub; so, with a sign, is its mate.
    lever = drawing.sketch.size
    index = PointIndex(
        (way * (lever + offset) for way, offset in zip(outward, offsets, strict=True)), 4 * drawing.tolerance
    )
    return {
        side
        for side, way, offset in zip(lines, outward, offsets, strict=True)
        if drawing.tolerance < abs(offset) < abs(((side.middle - hub) / way).real)
        and index.find(way * (lever - offset)) is not None
    }


def hold_polar(model: Model, shape: Shape, hub: Quantity, flanks: Collection[Side]) -> None:
    """In a figure that is laid out round a hub, corners keep their bearings and flanks stay parallel."""
    drawing, spokes = model.drawing, set()

    def is_offside(side: Side) -> bool:
        return side.kind == "arc" and abs(drawing.at[side.center] - hub.value) > drawing.tolerance

    for before, side, after in shape.figure.around():
        if side in flanks or (side.kind == "line" and (is_offside(before) or is_offside(after))):
            hold_direction(model, side, unit(drawing.chord(side)))
        if is_offside(side) and side not in shape.fillets and not (flanks and abs(side.sweep) < 3):
            model.keep_direction(model.point(side.center) - hub)
        spoke = model.point(side.start) - hub
        centers = [drawing.at[each.center] - hub.value for each in (before, side) if is_offside(each)]
        in_line = all(abs((center / unit(spoke.value)).imag) <= drawing.tolerance for center in centers)
        if in_line and side not in flanks and before not in flanks:
            model.keep_direction(spoke)
            spokes |= {(before, side.start), (side, side.start)}
    hold_arcs(model, shape, spokes)


def scale_about(model: Model, figures: Sequence[Figure], hub: Quantity, size: Quantity) -> None:
    """Let figures grow in proportion to `size`, and change in no other way."""
    growth = size * (1 / size.value)
    for figure in figures:
        for node in figure.nodes:
            model.follow(node, hub.plus(growth, model.drawing.at[node] - hub.value))
        for curve in (curve for side in figure.sides if side.radius for curve in side.curves):
            if curve not in model.bent:
                model.freeze(model.radius(curve) - growth * model.radius(curve).value)
        poles = poles_of(model.drawing, figure)
        model.poles += [(ref, hub.plus(growth, place - hub.value)) for ref, place in poles]


def poles_of(drawing: Drawing, figure: Figure, shortest: float = 0) -> list[tuple[str, complex]]:
    """The inner control points of a figure's splines, but for shorter ones, which just follow their ends."""
    curves = (
        drawing.sketch.primitives[curve]
        for side in figure.sides
        if side.kind == "other" and side.length > shortest
        for curve in drawing.curves_of(side)
    )
    return [
        (f"{curve.id}.pole{number}", complex(*pole))
        for curve in curves
        for number, pole in enumerate(getattr(curve, "poles", ())[1:-1], 2)
    ]


def blend_free_runs(model: Model, figure: Figure) -> None:
    """A free-form curve within a drafted outline follows its two ends, each point by how near it is."""
    for run in cyclic_runs([side.free for side in figure.sides]) if figure.closed else ():
        sides = [figure.sides[at] for at in run]
        start = model.point(sides[0].start)
        chord, places = model.point(sides[-1].end) - start, [0.0, *accumulate(side.length for side in sides)]
        for side, (near, far) in zip(sides, pairwise(places), strict=True):
            middles = [(node, (near + far) / 2) for node in (side.center, *side.inner) if node >= 0]
            for node, place in [(side.end, far), *middles]:
                model.follow(node, start.plus(chord, place / places[-1]))


def hold_copy(model: Model, shape: Shape, way: Isometry) -> None:
    """What the original has, a copy has too. Its rows are implied, so only the bookkeeping is left."""
    drawing = model.drawing
    for side, image in way.sides:
        if side in model.directions:
            direction = model.directions[side]
            model.directions[image] = way.turn * (-direction.conjugate() if way.mirrors else direction)
        if image.free:
            model.bent.update(image.curves)
        for node in image.inner:
            start = model.point(image.center if image.radius else image.start)
            size = model.radius_of(image) * (1 + 0j) if image.radius else model.chord(image)
            model.freeze(
                model.point(node) - start - size * ((drawing.at[node] - start.value) / (size.value or 1))
            )
        for curve in image.curves[1:] if image.radius else ():
            model.freeze(model.radius(curve) - model.radius(image.curves[0]))
    for before, side, _ in shape.figure.around():
        if (
            (before.radius or side.radius)
            and not (before.free or side.free)
            and drawing.is_smooth(before, side, side.start)
        ):
            model.relate("tangent", [curve_at(drawing, each, side.start) for each in (before, side)])


def stretch_arcs(model: Model, figure: Figure, box: Box) -> None:
    """A deep arc passes, to first order, through where its middle goes. A flat one follows its centre."""
    for side in figure.sides:
        if side.kind == "arc" and abs(side.sweep) > _DEEP and side.curves[0] in model.bent:
            center = model.point(side.center)
            for point in (model.point(side.start), model.point(side.end), box.proportional(side.middle)):
                model.freeze((point - center).along(unit(point.value - center.value)) - model.radius_of(side))


def freeze_shape(model: Model, figure: Figure) -> None:
    """Short sides go first, so that long ones are left to take up what the parameters change."""
    blended = {side.end for side in figure.sides if side.free and figure.closed}
    for side in sorted(figure.sides, key=lambda side: side.length):
        if side.free:  # it follows the ends of its run, so the first of a run speaks for all
            if side.start not in blended:
                model.freeze(model.chord(side))
            continue
        if side.radius:
            model.freeze(model.radius_of(side))
        model.freeze(model.chord(side))
        for node in (side.center, *side.inner):
            if node >= 0:
                model.freeze(model.point(node) - model.point(side.start))
