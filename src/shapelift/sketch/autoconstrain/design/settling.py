"""What no parameter explains in a part: it keeps its shape, or its share of the way across."""

from collections import defaultdict

import numpy as np
import shapely

from shapelift.sketch.autoconstrain.design import shapes
from shapelift.sketch.autoconstrain.design.parts import Growth, PartDesign
from shapelift.sketch.autoconstrain.design.quantities import mean
from shapelift.sketch.autoconstrain.structure.figures import Figure
from shapelift.sketch.autoconstrain.structure.parts import cyclic_runs, line_of, regions_of

_SHORT_CURVE = 0.2
"""A share of the overall size."""
_LARGEST_GROUP = 64
_CLOSE = 0.05
"""Of the overall size. Where features are not measured from edges, one this close to an edge still is."""


def hold_short_curves(design: PartDesign) -> None:
    """A short free-form curve keeps its shape, and leaves growth to longer sides."""
    if not design.outline or design.is_stretched or design.hub or not design.outline.figure.closed:
        return
    figure = design.outline.figure
    for run in cyclic_runs([side.free for side in figure.sides]):
        sides = [figure.sides[at] for at in run]
        if sum(side.length for side in sides) < _SHORT_CURVE * figure.size:
            design.model.freeze(design.model.point(sides[-1].end) - design.model.point(sides[0].start))


def hold_touching(design: PartDesign) -> None:
    """Features that overlap or touch stay so, and one across the outline goes with the side that it is on."""
    if not design.centers:
        return
    edges, centers = shapely.boundary(regions_of(list(design.centers))), list(design.centers.values())
    for first, second in shapely.STRtree(edges).query(edges, "dwithin", design.model.drawing.tolerance).T:
        if first < second:
            design.model.freeze(centers[first] - centers[second])
    _hold_to_outline(design, 0)


def _hold_nested(design: PartDesign) -> None:
    """A feature inside another goes with it."""
    if design.centers:
        regions, centers = regions_of(list(design.centers)), list(design.centers.values())
        for outer, inner in shapely.STRtree(regions).query(regions, "contains_properly").T:
            design.model.freeze(centers[inner] - centers[outer])


def _hold_to_outline(design: PartDesign, reach: float) -> None:
    """A feature within its own size, and this share of the part's, of a side goes with it. Nearest first."""
    model, drawing, figures = design.model, design.model.drawing, list(design.centers)
    if not figures or not design.outline or not (outline := design.outline.figure).closed:
        return
    edges = shapely.boundary(regions_of(figures))
    lines = np.array([line_of(drawing, side) for side in outline.sides], object)
    reaches = [min(each.size, reach * outline.size) + drawing.tolerance for each in figures]
    found, sides = shapely.STRtree(lines).query(edges, "dwithin", reaches)
    held: dict[Figure, list[complex]] = defaultdict(list)
    for at in np.argsort(shapely.distance(edges[found], lines[sides]), kind="stable").tolist():
        figure, side = figures[found[at]], outline.sides[sides[at]]
        # To hold it between opposite sides would hold those sides.
        if (way := model.directions.get(side)) and all(abs((way / each).imag) > 0.5 for each in held[figure]):
            held[figure].append(way)
            model.freeze(model.beside(side, design.centers[figure]))


def hold_incidences(design: PartDesign) -> None:
    """Loose ends that lie on a curve stay on it, and so does whatever lies on a guide."""
    model, drawing = design.model, design.model.drawing
    unclosed = [each for each in design.part.figures if not each.closed and not design.is_stretched]
    if not unclosed:
        return
    loose = {node for figure in unclosed for side in figure.sides for node in (side.start, side.end)}
    sides = [
        (side, figure)
        for figure in design.part.figures
        for side in figure.sides
        if side.kind != "other" and not side.free
    ]
    nodes = list({node for figure in design.part.figures for node in figure.nodes})
    if not sides:
        return
    tree = shapely.STRtree(
        shapely.points(np.array([drawing.at[node] for node in nodes])[:, None].view(float))
    )
    curves = [line_of(drawing, side) for side, _ in sides]
    reach = [drawing.tolerance + 0.01 * side.radius for side, _ in sides]
    for at, found in zip(*tree.query(curves, "dwithin", reach).tolist(), strict=True):
        (side, figure), node = sides[at], nodes[found]
        if (node in loose or figure.guide) and node not in (
            side.start,
            side.end,
            side.center,
            *side.inner,
        ):
            point = model.point(node)
            gap = (
                (point - model.point(side.center)).length() - model.radius_of(side)
                if side.radius
                else model.beside(side, point)
            )
            if abs(gap.value) <= 4 * drawing.noise:
                model.relate("on", (drawing.refs[node][0], drawing.id_of(side)), gap)


def settle(design: PartDesign) -> None:
    """Whatever is still free keeps its shape, and its share of the way across the part."""
    model, box = design.model, design.box
    stretched = [
        each
        for each in (design.outline, *design.loose)
        if each and (design.is_stretched or each is not design.outline)
    ]
    for shape in design.polar + ([design.outline] if design.outline and design.hub else []):
        for side in shape.figure.sides:
            if side.kind == "line":
                model.keep_direction(model.chord(side))
    for shape in filter(None, (design.outline, *design.features)):
        if (
            shape.figure not in design.settled
            and shape.kind != "circle"
            and (shape is design.outline or shape.figure.closed)
            and not (design.is_stretched and shape is design.outline)
        ):
            shapes.freeze_shape(model, shape.figure)
    if not design.is_stretched:
        _settle_features(design)
    for shape in stretched:
        figure = shape.figure
        for side in figure.sides:
            if side in model.directions:
                point = model.point(side.start)
                model.freeze((point - box.proportional(point.value)).along(1j * model.directions[side]))
        for node in {node: None for side in figure.sides for node in (side.start, side.end)}:
            model.follow(node, box.proportional(model.drawing.at[node]))
        shapes.stretch_arcs(model, figure, box)
        model.poles += [
            (ref, box.proportional(place))
            for ref, place in shapes.poles_of(
                model.drawing, figure, _SHORT_CURVE * figure.size * (len(figure.sides) > 4)
            )
        ]
        for node in {node: None for side in figure.sides for node in (side.center, *side.inner) if node >= 0}:
            model.follow(node, box.proportional(model.drawing.at[node]))
    if not design.is_stretched and design.outline and design.outline.figure not in design.settled:
        for node in design.outline.figure.nodes:
            if model.freedom(point := model.point(node)):
                model.freeze(point - box.proportional(point.value))
    if design.is_stretched:
        _settle_features(design)


def _settle_features(design: PartDesign) -> None:
    has_patterns = design.growth in (Growth.FLOATING, Growth.STRETCHED)
    _hold_nested(design)
    if has_patterns:
        _hold_to_outline(design, _CLOSE)
    for members in (each for each in design.classes if each[0].noun != "point"):
        centers = [each.center for each in members]
        # A pattern that keeps its pitch is placed by its middle.
        for center in [mean(centers)] * (has_patterns and len(centers) <= _LARGEST_GROUP) + centers:
            design.model.freeze(center - design.box.proportional(center.value))
