"""The sizes of a figure that a designer might have typed."""

import cmath
import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations, pairwise

import numpy as np

from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.model import Box, Model
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import UNTYPED, Figure, Side, unit
from shapelift.sketch.autoconstrain.structure.parts import Shape
from shapelift.sketch.document.constraints import Constraint

AXES = "x", "y"
_MOST_WALLS = 800
"""Lines among which every pair is tried."""


def offer_radii(model: Model, shape: Shape, hubs: Counter[int], *, is_outline: bool) -> None:
    """`hubs` counts the part's fillets at each centre. Of concentric ones, a wall may give all but one."""
    drawing = model.drawing
    for side in shape.figure.sides:
        id = drawing.id_of(side)
        if side.kind == "circle":
            model.offer(model.radius_of(side) * 2, "diameter", f"{id}_diameter", costs.DIAMETER)
        elif side.kind == "line" and side in shape.fillets:
            model.offer(model.chord(side).along(shape.frame), "chamfer", "chamfer", costs.CHAMFER)
        elif side.kind != "arc" or side.free:
            continue
        elif shape.kind == "slot":
            name = "slot_width" if not is_outline else f"{id}_diameter"
            model.offer(model.radius_of(side) * 2, "opening", name, costs.SLOT_WIDTH)
        elif side in shape.fillets:
            follows = hubs[side.center] > 1 and (
                not is_outline
                or any(each.center == side.center and each.radius < side.radius for each in shape.fillets)
            )
            name = ("corner_radius" if side.sweep > 0 else "fillet_radius") if is_outline else "cutout_radius"
            model.offer(model.radius_of(side), "fillet", name, costs.WALL if follows else costs.RADIUS)
        elif (
            abs(side.sweep) > 1.4 * math.pi
            or drawing.digits(side.radius) > drawing.digits(2 * side.radius) + 0.6
        ):
            model.offer(model.radius_of(side) * 2, "diameter", f"{id}_diameter", costs.RADIUS)
        else:
            model.offer(model.radius_of(side), "radius", f"{id}_radius", costs.RADIUS)


def offer_cutout(model: Model, shape: Shape, box: Box, part: Box) -> None:
    """The overall sizes of a feature."""
    sides = shape.figure.sides
    extents = [box.extent(axis) for axis in (0, 1)]
    whole = [part.extent(axis) for axis in (0, 1)]
    if shape.kind == "slot":
        long = int(extents[1].value > extents[0].value)
        first, second = (model.point(side.center) for side in sides if side.radius)
        model.offer(
            (second - first).along(box.direction(long)), "length", "slot_length", costs.CUTOUT, whole[long]
        )
        model.offer(
            extents[long], "length", "slot_overall_length", costs.CUTOUT + costs.SECOND_CHOICE, whole[long]
        )
    elif not any(abs(side.sweep) > 1.1 * math.pi for side in sides):
        is_square = abs(extents[0].value - extents[1].value) <= model.drawing.tolerance and shape.order == 4
        for axis, name in enumerate(("cutout_width", "cutout_height")):
            model.offer(
                extents[axis], "opening", "cutout_size" if is_square else name, costs.CUTOUT, whole[axis]
            )


def offer_ellipse(model: Model, figure: Figure, names: tuple[str, str], cost: float) -> None:
    drawing = model.drawing
    center, *tips = (
        model.point(drawing.node_of[f"{drawing.id_of(figure.sides[0])}.{part}"])
        for part in ("center", "major", "minor")
    )
    for tip in tips:
        spoke = tip - center
        model.keep_direction(spoke)
        name = names[abs(spoke.value.imag) > abs(spoke.value.real)]
        model.offer(spoke.along(unit(spoke.value)) * 2, "opening", name, cost)


def offer_sides(model: Model, shape: Shape, box: Box, part: Box) -> None:
    """Lengths and angles of sides, and where sides, corners and centres are within the figure's box."""
    drawing, figure = model.drawing, shape.figure
    kept = [side for side in figure.sides if side not in shape.fillets]
    centers = list({side.center: side for side in kept if side.kind == "arc" and not side.free}.values())
    for at, side in enumerate(kept):
        if side.kind != "line" or side.free:
            continue
        neighbours = (kept[at - 1], kept[(at + 1) % len(kept)]) if figure.closed else (side, side)
        if drawing.is_square_to(side, box.frame):
            _offer_square_side(model, side, neighbours, box, part, centers)
        else:
            _offer_slanted_side(model, side, box, part)
    for axis in (0, 1):
        direction, whole = box.direction(axis), part.extent(axis)
        for side in centers:
            name = f"{drawing.id_of(side)}_{AXES[axis]}"
            offer_insets(
                model,
                model.point(side.center).along(direction),
                box,
                axis,
                name,
                costs.RISE if side.sweep > 0 else costs.STEP,
                whole,
                "rise",
            )
    for first, second in pairwise(
        sorted(
            centers,
            key=lambda side: (
                round(drawing.at[side.center].real / drawing.tolerance),
                drawing.at[side.center].imag,
            ),
        )
    ):
        apart = model.point(second.center) - model.point(first.center)
        for axis in (0, 1):
            model.offer(
                apart.along(box.direction(axis)), "centers", "center_distance", costs.RISE, part.extent(axis)
            )
    for first, second in combinations([side for side in centers if side.sweep > 0][:4], 2):
        apart = model.point(second.center) - model.point(first.center)
        if is_polar(model, apart.value / box.frame):
            model.keep_direction(apart)
            model.offer(apart.along(unit(apart.value)), "centers", "center_distance", costs.CENTER_DISTANCE)


def is_polar(model: Model, vector: complex) -> bool:
    """Whether it reads better as a length at a round angle than as a run and a rise."""
    digits = model.drawing.digits
    is_round = abs(math.remainder(math.degrees(cmath.phase(vector)), 1)) < 0.002
    is_slanted = min(abs(vector.real), abs(vector.imag)) > model.drawing.tolerance
    return is_round and is_slanted and digits(abs(vector)) < max(digits(vector.real), digits(vector.imag))


def offer_insets(
    model: Model,
    level: Quantity,
    box: Box,
    axis: int,
    name: str,
    cost: float,
    whole: Quantity,
    role: str,
    shared_name: str | None = None,
) -> None:
    model.offer(level - box.low[axis], role, name, cost, whole, shared_name=shared_name)
    model.offer(box.high[axis] - level, role, name, cost + costs.FAR_SIDE, whole, shared_name=shared_name)


def _offer_square_side(
    model: Model, side: Side, neighbours: tuple[Side, Side], box: Box, part: Box, centers: Sequence[Side]
) -> None:
    drawing, id = model.drawing, model.drawing.id_of(side)
    axis = int(drawing.runs_along(side, box.direction(1)))
    direction, across = box.direction(axis), box.direction(1 - axis)
    # Lengths are taken between sharp corners, as if there were no fillets.
    square = [drawing.runs_along(each, across) for each in neighbours]
    start, end = (
        model.point(other.start if sharp else node).along(direction)
        for other, sharp, node in zip(neighbours, square, (side.start, side.end), strict=True)
    )
    cost = costs.LEVEL if any(each.kind == "arc" for each in neighbours) else costs.STEP
    model.offer(end - start, "step", f"{id}_length", cost, part.extent(axis), shared_name="step")
    level, name = model.point(side.start).along(across), f"{id}_{AXES[1 - axis]}"
    offer_insets(model, level, box, 1 - axis, name, costs.LEVEL, part.extent(1 - axis), "level")
    for arc in centers[:4]:
        cost = costs.STEP if abs(arc.sweep) > 1.1 * math.pi else costs.CORNER
        model.offer(level - model.point(arc.center).along(across), "level", name, cost, part.extent(1 - axis))
    base = model.point(neighbours[1].end) - model.point(neighbours[0].start)
    is_level = abs((base.value / direction).imag) <= drawing.tolerance
    if is_level and not any(square) and all(each.kind == "line" for each in neighbours):
        cost = costs.TAPERED + 2 * costs.SECOND_CHOICE * (
            (drawing.chord(neighbours[1]) / drawing.chord(side)).imag < 0
        )
        model.offer(end - start, "step", "tip_width", cost, part.extent(axis))
        model.offer(base.along(direction), "step", "base_width", cost, part.extent(axis))
    is_inside = (
        min(start.value, end.value) - box.low[axis].value
        > drawing.tolerance
        < box.high[axis].value - max(start.value, end.value)
    )
    if is_inside and is_end_face(model, side, neighbours):
        if (model.directions[neighbours[1]] / model.directions[side]).imag < 0:  # the floor of a notch
            opens_up = (model.directions[neighbours[1]] / across).real > 0
            depth = (box.high if opens_up else box.low)[1 - axis] - level
            model.offer(depth, "step", "notch_depth", costs.NOTCH, part.extent(1 - axis))
        name = f"{id}_middle_{AXES[axis]}"
        offer_insets(
            model,
            (start + end) * 0.5,
            box,
            axis,
            name,
            costs.MIDDLE,
            part.extent(axis),
            "middle",
        )


def is_end_face(model: Model, side: Side, neighbours: Sequence[Side]) -> bool:
    """Whether it is the floor of a notch or the end of a tab: its neighbours run opposite ways."""
    first, second = (model.directions.get(each) for each in neighbours)
    return (
        first is not None and second is not None and abs(first + second) < 1e-6 and side in model.directions
    )


def _offer_slanted_side(model: Model, side: Side, box: Box, part: Box) -> None:
    drawing, id, chord = model.drawing, model.drawing.id_of(side), model.chord(side)
    for axis in (0, 1):
        direction, whole = box.direction(axis), part.extent(axis)
        model.offer(chord.along(direction), "run", f"{id}_d{AXES[axis]}", costs.LEVEL, whole)
        for node, end in ((side.start, "start"), (side.end, "end")):
            name = (
                drawing.refs[node][0].replace(".", "_")
                if side.inner
                else next(
                    (ref.replace(".", "_") for ref in drawing.refs[node] if ref.startswith(f"{id}.")),
                    f"{id}_{end}",
                )
            )
            offer_insets(
                model,
                model.point(node).along(direction),
                box,
                axis,
                f"{name}_{AXES[axis]}",
                costs.CORNER,
                whole,
                "corner",
            )
    if side.inner or side in model.directions:
        return
    if drawing.digits(side.length) < UNTYPED:
        model.offer(
            chord.length(),
            "step",
            f"{id}_length",
            costs.LEVEL,
            part.extent(0),
            dimension=Constraint("distance", (id,)),
        )
    if drawing.digits(math.degrees(cmath.phase(chord.value)), angle=True) < 1:
        options = [refs[::way] for refs in (("x_axis", id), ("y_axis", id)) for way in (1, -1)]
        degrees, refs = min(
            (value, refs) for refs in options if (value := drawing.sketch.measure("angle", *refs)) > 0
        )
        turn = chord.angle() * math.degrees(1 if refs[1] == id else -1)
        model.offer(
            Quantity(degrees, turn.terms),
            "angle",
            f"{id}_angle",
            costs.ANGLE,
            dimension=Constraint("angle", refs),
        )


def offer_polar(
    model: Model, shape: Shape, hub: Quantity, flanks: Collection[Side], *, is_outline: bool
) -> None:
    """Diameters about a hub, and the sizes of what stands between them."""
    drawing, tolerance = model.drawing, model.drawing.tolerance
    sector = list(shape.figure.around())[
        : len(shape.figure.sides) // (shape.order if shape.kind == "round" else 1)
    ]
    found: list[tuple[Quantity, str | None, float]] = []
    for before, side, _ in sector:
        spoke = model.point(side.start) - hub
        if side.kind == "arc" and abs(drawing.at[side.center] - hub.value) <= tolerance:
            found.append((model.radius_of(side) * 2, None, costs.CUTOUT))
        elif side.kind == "arc":
            is_end = abs(side.sweep - math.pi) < 0.01 and not is_outline
            name = (
                "slot_width"
                if is_end
                else "corner_radius"
                if side in shape.fillets
                else f"{drawing.id_of(side)}_radius"
            )
            model.offer(model.radius_of(side) * (1 + is_end), "radius", name, costs.RADIUS)
            center = model.point(side.center) - hub
            found.append(
                (
                    center.along(unit(center.value)) * 2,
                    "pitch_circle",
                    costs.CHAMFER if side not in shape.fillets else costs.INSET,
                )
            )
        elif (
            side.kind == "line"
            and abs(((side.middle - hub.value) / unit(drawing.chord(side))).real) <= tolerance
        ):
            flats = (model.point(side.start) + model.point(side.end) - hub * 2).along(
                unit(side.middle - hub.value)
            )
            is_polygon = sum(each.kind == "line" for _, each, _ in sector) == 1
            found.append(
                (
                    flats,
                    "across_flats" if is_polygon else None,
                    costs.CUTOUT - costs.SECOND_CHOICE * is_polygon,
                )
            )
            model.offer(model.chord(side).along(unit(drawing.chord(side))), "step", "side", costs.STEP)
        if side.kind == before.kind == "line" and side not in flanks and before not in flanks:
            found.append(
                (
                    spoke.along(unit(spoke.value)) * 2,
                    "across_corners" if len(sector) == 1 else None,
                    costs.CUTOUT,
                )
            )
    values = [each.value for each, _, _ in found]
    outer = max(found, key=lambda each: each[0].value)[0] if found else None
    for diameter, known, cost in found:
        place = (
            "outer"
            if diameter.value > max(values) - tolerance
            else "root"
            if diameter.value < min(values) + tolerance
            else "middle"
        )
        name = known or (
            f"{place}_diameter" if is_outline else f"cutout_{place.replace('root', 'inner')}_diameter"
        )
        model.offer(diameter, "circle", name, cost - (name == "outer_diameter"))
        if outer and is_outline and flanks:
            model.offer((outer - diameter) * 0.5, "depth", "notch_depth", costs.CUTOUT - costs.SECOND_CHOICE)


def offer_walls(
    model: Model, outline: Figure | None, features: Sequence[Figure], part: Box, flanks: Collection[Side]
) -> None:
    """From each line to the nearest that faces it on either hand: thicknesses, notches and walls."""
    drawing = model.drawing
    lines = [
        (side, figure)
        for figure in ([outline] if outline else []) + list(features)
        for side in figure.sides
        if side.kind == "line" and not side.free and not figure.guide
    ][:_MOST_WALLS]
    if len(lines) < 2:
        return
    starts, ends = (
        np.array([drawing.at[getattr(side, end)] for side, _ in lines]) for end in ("start", "end")
    )
    lengths = abs(ends - starts)
    first, second = (
        (each - starts[:, None]) * (lengths / (ends - starts))[:, None] for each in (starts, ends)
    )  # [from, to]
    overlap = np.minimum(np.maximum(first.real, second.real), lengths[:, None]) - np.minimum(
        first.real, second.real
    ).clip(0)
    facing = (abs(first.imag - second.imag) <= 4 * drawing.noise * (1 + lengths / lengths[:, None])) & (
        overlap > drawing.tolerance
    )
    seen = set()
    for hand in (1, -1):
        gaps = np.where(facing & (hand * first.imag > drawing.tolerance), hand * first.imag, np.inf)
        for at, other in enumerate(gaps.argmin(1).tolist()):
            if not np.isfinite(gaps[at, other]) or (other, at) in seen:
                continue
            seen.add((at, other))
            (side, figure), (opposite, home) = lines[at], lines[other]
            solid = (hand == 1) == (figure is outline)
            if side in flanks and opposite in flanks:
                name, cost = (
                    ("tooth_width" if figure is home else "spoke_width") if solid else "notch_width",
                    costs.CHAMFER,
                )
            elif figure is not home:
                name, cost = ("wall", costs.WALL) if outline in (figure, home) else ("web", costs.CORNER)
            else:
                is_stubby = solid and gaps[at, other] > overlap[at, other]
                name = "notch_width" if not solid else "tab_width" if is_stubby else "thickness"
                cost = costs.THICKNESS + costs.STUBBY * is_stubby
            axis = int(abs((drawing.chord(side) / part.frame).real) > 0.7 * side.length)
            dimension = (
                None
                if side in model.directions
                else Constraint("distance", (drawing.refs[opposite.start][0], drawing.id_of(side)))
            )
            model.offer(
                model.beside(side, model.point(opposite.start)),
                "wall" if solid else "opening",
                name,
                cost,
                part.extent(axis),
                dimension=dimension,
            )
