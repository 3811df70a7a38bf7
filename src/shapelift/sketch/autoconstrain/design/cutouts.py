"""What holds the features in a part: each shape once, its copies, and what touches it."""

import math
from collections import Counter

from shapelift.sketch.autoconstrain.design import costs, shapes, sizes
from shapelift.sketch.autoconstrain.design.model import Box
from shapelift.sketch.autoconstrain.design.outlines import hold_repeats, hold_round
from shapelift.sketch.autoconstrain.design.parts import PartDesign
from shapelift.sketch.autoconstrain.design.placement import Feature
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Figure, Side, equal_runs
from shapelift.sketch.autoconstrain.structure.parts import (
    Shape,
)
from shapelift.sketch.autoconstrain.structure.symmetry import centroid, congruence_classes

_NOUNS = {"circle": "hole", "slot": "slot"}
_MOST_LOOSE_NODES = 60


def hold_features(design: PartDesign, hubs: list[Quantity], fillets: Counter[int]) -> None:
    model, drawing = design.model, design.model.drawing
    shape_by_figure = {
        each.figure: each for each in design.features if each.figure.closed or each.figure.is_circle
    }
    figures = sorted(shape_by_figure, key=lambda each: min(min(side.curves) for side in each.sides))
    classes = (
        congruence_classes(drawing, figures)
        if "equal" in model.kinds
        else [[(each, None)] for each in figures]
    )
    for (original, _), *copies in classes:
        shape, members = shape_by_figure[original], [original, *(each for each, _ in copies)]
        hub = next((hub for hub in hubs if _is_laid_round(design, shape, hub, len(members))), None)
        center = _hold_feature(design, shape, hub, [side for each in members for side in each.sides], fillets)
        centers = [center]
        for copy, way in copies:
            if way is None:
                shapes.hold_arcs(model, shape_by_figure[copy])
                model.tie(model.radius_of(copy.sides[0]), model.radius_of(original.sides[0]))
                centers.append(model.point(copy.sides[0].center))
                continue
            offset = center.value - centroid(drawing, original)
            there = model.free_point(
                centroid(drawing, copy) + way.turn * (offset.conjugate() if way.mirrors else offset)
            )
            shapes.tie_image(model, way, center, there)
            shapes.hold_copy(model, shape_by_figure[copy], way)
            centers.append(there)
            design.settled.add(copy)
        if hub is None:
            design.centers.update(zip(members, centers, strict=True))
            noun = _NOUNS.get(shape.kind, "cutout")
            design.classes.append(
                [
                    Feature(drawing.id_of(each.sides[0]), at, each.size, noun)
                    for each, at in zip(members, centers, strict=True)
                ]
            )
    design.classes.sort(key=lambda members: (-members[0].size, -len(members)))
    for run in equal_runs(
        [sum(each.length for each in group) for group in design.groups], 10 * drawing.tolerance
    ):
        design.classes.append([_as_feature(design, design.groups[at]) for at in run])
        for at, feature in zip(run, design.classes[-1], strict=True):
            design.centers.update(dict.fromkeys(design.groups[at], feature.center))
    for shape in design.loose:
        shapes.hold_lines(model, shape)
        shapes.hold_arcs(model, shape, only_linear=bool(design.is_stretched))
    own = set(design.part.outline.nodes if design.part.outline else ())
    nodes = list(
        {
            node: None
            for shape in design.loose
            for side in shape.figure.sides
            for node in (side.start, side.end)
            if node not in own
        }
    )
    if 0 < len(nodes) <= _MOST_LOOSE_NODES and not design.is_stretched:
        design.classes.append(
            [
                Feature(drawing.refs[node][0].replace(".", "_"), model.point(node), 0, "point")
                for node in nodes
            ]
        )
        for shape in design.loose:
            sizes.offer_radii(model, shape, fillets, is_outline=False)


def _is_laid_round(design: PartDesign, shape: Shape, hub: Quantity, count: int) -> bool:
    """Like a curved slot or a window between spokes, it has arcs about the hub and lies beside it."""
    drawing = design.model.drawing
    arcs = [
        side
        for side in shape.figure.sides
        if side.kind == "arc"
        and not side.free
        and abs(drawing.at[side.center] - hub.value) <= drawing.tolerance
    ]
    return (
        bool(arcs)
        and not design.is_stretched
        and (count > 1 or min(side.sweep for side in arcs) < 0)
        and shape.order == 1
    )


def _hold_feature(
    design: PartDesign, shape: Shape, hub: Quantity | None, siblings: list[Side], fillets: Counter[int]
) -> Quantity:
    """Returns the point by which it is placed."""
    model, figure = design.model, shape.figure
    if shape.kind == "ellipse":
        sizes.offer_ellipse(model, figure, ("cutout_width", "cutout_height"), costs.CUTOUT)
        return model.point(figure.sides[0].start)
    center = shapes.hub_of(model, shape)
    if shape.kind in ("round", "circle"):
        hold_round(design, shape, center, is_outline=False)
        return center
    if "symmetric" in model.kinds:
        shapes.tie_own_symmetry(model, shape, center)
    shapes.blend_free_runs(model, figure)
    if hub:
        flanks = shapes.flanks_of(model.drawing, siblings, hub.value)
        design.flanks |= flanks
        design.polar.append(shape)
        shapes.hold_polar(model, shape, hub, flanks)
        sizes.offer_polar(model, shape, hub, flanks, is_outline=False)
        return model.point(figure.sides[0].start)
    shapes.hold_lines(model, shape)
    shapes.hold_arcs(model, shape)
    box = Box.of(model, [figure], shape.frame)
    sizes.offer_radii(model, shape, fillets, is_outline=False)
    sizes.offer_cutout(model, shape, box, design.box)
    if shape.kind == "general":
        hold_repeats(design, shape, box)
        if not design.is_minor:
            sizes.offer_sides(model, shape, box, design.box)
    bore = max(figure.sides, key=lambda side: side.sweep * side.radius)
    is_bore = sum(side.sweep for side in figure.sides if side.center == bore.center) > 1.1 * math.pi
    return (
        model.point(bore.center)
        if is_bore
        else center
        if shape.order > 1 and "symmetric" in model.kinds
        else box.center
    )


def _as_feature(design: PartDesign, group: list[Figure]) -> Feature:
    low = complex(min(each.low.real for each in group), min(each.low.imag for each in group))
    high = complex(max(each.high.real for each in group), max(each.high.imag for each in group))
    center = Quantity((low + high) / 2, design.model.point(group[0].nodes[0]).terms)
    return Feature(
        design.model.drawing.id_of(group[0].sides[0]),
        center,
        max((high - low).real, (high - low).imag),
        "shape",
    )
