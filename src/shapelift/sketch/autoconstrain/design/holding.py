"""The first stage of a part's design: tying what is regular, and offering sizes for the rest."""

import math
from collections import Counter
from dataclasses import replace

from shapelift.sketch.autoconstrain.design import shapes, sizes
from shapelift.sketch.autoconstrain.design.cutouts import hold_features
from shapelift.sketch.autoconstrain.design.model import Box, SplitBox
from shapelift.sketch.autoconstrain.design.outlines import hold_outline
from shapelift.sketch.autoconstrain.design.parts import Growth, PartDesign
from shapelift.sketch.autoconstrain.design.placement import Site, place_features
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Figure

_WINDOW = 0.3
"""A feature above this share of the overall size has others placed against it."""


def hold_part(design: PartDesign) -> None:
    """Tie what is regular, and offer the sizes that might explain the rest."""
    model, outline, part = design.model, design.outline, design.part
    model.part = design.number
    bounding = (
        [outline.figure]
        if outline and outline.figure.closed
        else [each for each in part.figures if not each.guide] or part.figures
    )
    design.box = Box.of(model, bounding, outline.frame if outline and not design.is_stretched else 1)
    if part.is_frame:
        return
    if design.is_stretched:
        design.box = _free_box(design)
    if design.growth == Growth.SCALED:
        _scale(design, part.figures)
        return
    fillets = Counter(
        side.center for shape in (*filter(None, [outline]), *design.features) for side in shape.fillets
    )
    if design.growth == Growth.ENLARGED:
        _scale(design, bounding)
    elif outline and design.growth == Growth.WARPED:
        model.bent.update(
            curve for side in outline.figure.sides if side.kind == "arc" for curve in side.curves
        )
    elif outline:
        hold_outline(design, outline, fillets)
    hubs = _hubs(design)
    hold_features(design, hubs, fillets)
    if design.growth >= Growth.SPREAD:
        return
    if not design.is_stretched:
        _hold_walls(design)
    size = max(design.box.extent(axis).value for axis in (0, 1))
    windows = [each for each in design.features if each.figure.closed and each.figure.size > _WINDOW * size]
    is_round = bool(hubs) and (not outline or bool(design.hub) or _is_disc(design))
    site = Site(
        design.box,
        outline,
        windows,
        hubs,
        is_round,
        has_edges=design.growth == Growth.DESIGNED and not design.is_minor,
    )
    if design.is_stretched:  # its arcs bend, so their centres are no hubs
        site = replace(site, hubs=[], is_round=False)
    place_features(model, site, design.classes)


def _scale(design: PartDesign, figures: list[Figure]) -> None:
    model, box = design.model, design.box
    corner = box.proportional(complex(box.low[0].value, box.low[1].value))
    longer = max((box.extent(axis) for axis in (0, 1)), key=lambda each: each.value)
    shapes.scale_about(model, figures, corner, longer)
    for axis in (0, 1):
        model.freeze(box.extent(axis) - longer * (box.extent(axis).value / longer.value))


def _hold_walls(design: PartDesign) -> None:
    model, outline = design.model, design.outline
    drafted = [
        each
        for each in (*filter(None, [outline]), *design.features)
        if each.kind != "round" and each not in design.polar
    ]
    shapes.hold_slants(model, [side for shape in drafted for side in shape.figure.sides])
    if design.is_minor:
        return
    sizes.offer_walls(
        model,
        outline.figure if outline and (outline.kind != "round" or design.flanks) else None,
        [
            each.figure
            for each in design.features
            if each.kind != "round" and design.growth == Growth.DESIGNED
        ],
        design.box,
        design.flanks,
    )


def _free_box(design: PartDesign) -> Box:
    """One of its own unknowns, since a stretched outline follows its box and not the other way round."""
    low, high = (
        (design.model.unknown(x.value), design.model.unknown(y.value))
        for x, y in (design.box.low, design.box.high)
    )
    return (SplitBox if design.growth == Growth.SPLIT else Box)(1, low, high)


def _is_disc(design: PartDesign) -> bool:
    return design.outline is not None and any(
        abs(side.sweep) > 1.4 * math.pi for side in design.outline.figure.sides
    )


def _hubs(design: PartDesign) -> list[Quantity]:
    if design.hub:
        return [design.hub]
    shapes_ = [design.outline] if design.outline else design.features
    arcs = [
        side
        for shape in shapes_
        for side in shape.figure.sides
        if side.radius and not side.free and side not in shape.fillets
    ]
    lengths = Counter[int]()
    for side in arcs:
        lengths[side.center] += side.length  # type: ignore[assignment]
    if not design.outline and len(lengths) == len(arcs):
        return []
    return [design.model.point(node) for node, _ in lengths.most_common()]
