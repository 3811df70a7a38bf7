"""The paths of a cut file: tidy, in the order of cutting, and offset for the kerf."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import shapely

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.approximation import CURVE_TOLERANCE_MM
from shapelift.sketch.document.outlines import Outline, by_style, cut_curves, largest_gap
from shapelift.sketch.document.polygons import polylines_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.tidying import Tidier
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import tally
from shapelift.sketch.geometry.primitives import Box, Point, Text

_LAYER_COLORS = ("#000000", "#ff0000", "#0000ff", "#00ff00", "#ff00ff", "#ff7f00")
"""For layers that have no colour, since a cutter tells its operations apart by colour."""


@dataclass(frozen=True)
class CutPlan:
    texts: list[Text]
    outlines: list[Outline]
    """Each after all that lie in it, since a part may shift once it is cut free."""
    roots: list[int]
    """For each outline, the outermost one of its own style that it lies in, or itself."""
    bounds: Box
    units: str | None
    notes: list[str]

    @property
    def tolerance(self) -> float:
        """For what a format cannot hold exactly."""
        left, bottom, right, top = self.bounds
        return min(
            CURVE_TOLERANCE_MM / millimetres(self.units) / 10, 1e-5 * (right - left + top - bottom or 1)
        )


def plan_cuts(sketch: Sketch, kerf: float = 0.0) -> CutPlan:
    """`kerf` is the width of the cut, in mm."""
    gap, curves = largest_gap(sketch), cut_curves(sketch)
    texts = [each for each in sketch.primitives if isinstance(each, Text) and not each.construction]
    if not curves and not texts:
        raise ShapeliftError("has nothing to cut: only points and construction geometry. Save it as JSON.")
    tidier = Tidier(gap, keep_loops=not kerf)
    outlines = [outline.welded(gap) for group in by_style(curves) for outline in tidier.outlines(group)]
    notes = tidier.notes
    if kerf:
        from shapelift.sketch.export.kerf import compensated

        outlines, more = compensated(sketch, outlines, kerf / millimetres(sketch.units))
        notes += more
    skipped = {
        "point": sum(isinstance(each, Point) for each in sketch.primitives),
        "construction curve": sum(
            each.construction and not isinstance(each, Point) for each in sketch.primitives
        ),
    }
    if any(skipped.values()):
        notes.append(f"Left {tally(skipped)} out of the drawing.")
    drawn = (*texts, *(curve for outline in outlines for curve in outline.curves))
    order, roots = _inner_first(outlines, gap)
    return CutPlan(
        texts,
        [outlines[at] for at in order],
        roots,
        replace(sketch, primitives=drawn).bounds,
        sketch.units,
        notes,
    )


def layer_colors(plan: CutPlan) -> dict[str | None, str]:
    """The layers, in the order of their last cuts; and a colour for each: its commonest, or a spare one."""
    used: dict[str | None, Counter[str | None]] = {}
    for each in (*plan.texts, *(outline.curves[0] for outline in plan.outlines)):
        used[each.layer] = used.pop(each.layer, Counter())
        used[each.layer][each.color or each.fill] += 1
    spare = dict(zip(sorted(used, key=lambda layer: layer or ""), cycle(_LAYER_COLORS)))
    return {
        layer: (None not in colors and colors.most_common(1)[0][0]) or spare[layer]
        for layer, colors in used.items()
    }


def _inner_first(outlines: list[Outline], gap: float) -> tuple[list[int], list[int]]:
    """The order, part by part; and in that order, the place of each outline's root."""
    lines = polylines_of(outlines, gap)
    closed = np.array([each.closed for each in outlines], bool) & (shapely.get_num_points(lines) > 3)
    areas = np.full(len(lines), shapely.Polygon(), object)
    areas[closed] = [shapely.polygons(shapely.get_coordinates(line)) for line in lines[closed]]
    sizes = shapely.area(areas)
    probes = shapely.line_interpolate_point(lines, 0.37, normalized=True)
    outer, inner = shapely.STRtree(probes).query(areas, "intersects")
    boxes = shapely.bounds(lines) * [1, 1, -1, -1]
    inside = (sizes[outer] > sizes[inner]) & (boxes[inner] >= boxes[outer] - gap).all(axis=1)
    outer, inner = outer[inside], inner[inside]
    depths = np.bincount(inner, minlength=len(lines))
    parts, roots = np.arange(len(lines)), np.arange(len(lines))
    styles = [(each.curves[0].layer, each.curves[0].color, each.curves[0].fill) for each in outlines]
    for at in np.argsort(sizes[outer]).tolist():
        parts[inner[at]] = outer[at]
        if styles[inner[at]] == styles[outer[at]]:
            roots[inner[at]] = outer[at]
    order = np.lexsort([closed, -depths, parts, closed[parts]])
    return order.tolist(), np.argsort(order)[roots[order]].tolist()
