"""The material of a drawing, by the even-odd rule: an outline inside another is a hole."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely

from shapelift.core.errors import ShapeliftError
from shapelift.core.text import counted
from shapelift.sketch.document.closing import Shape, ShapeFinder
from shapelift.sketch.document.outlines import Outline, by_style
from shapelift.sketch.document.polygons import Retracer, areas_in, points_of, polylines_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import place
from shapelift.sketch.geometry.primitives import as_xy

_LARGEST_MARK = 0.1
"""As a share of the area of its part."""
_TOUCHING = 0.01
"""In gaps: outlines nearer than this touch."""


@dataclass(frozen=True)
class Region:
    """One connected piece. The material is on the left of each outline, whose curves meet exactly."""

    outer: Outline
    holes: list[Outline]
    merged: bool = False
    """Whether it was made of outlines that touch. It may then meet itself or another in a point."""

    @property
    def outlines(self) -> list[Outline]:
        return [self.outer, *self.holes]


@dataclass(frozen=True)
class Profile:
    regions: list[Region]
    notes: list[str]


def find_profile(sketch: Sketch) -> Profile:
    """The regions, or an error that says where an outline is open or crosses another.

    Holes that overlap are one hole, and parts that share an edge one part.
    """
    finder = ShapeFinder(sketch)
    if not finder.shapes and not finder.strokes:
        raise ShapeliftError("it has no outline. Draw a closed one that is not construction geometry.")
    nest = checked_nest(finder)
    notes, regions, merged = finder.notes, [], []
    children = defaultdict(list)
    for index in nest.kept:
        children[nest.parents[index]].append(index)
    for index in nest.kept:
        if nest.depths[index] % 2 == 0:
            family = [nest.shapes[member] for member in (index, *children[index])]
            if nest.touching.isdisjoint((index, *children[index])):
                regions.append(
                    Region(_turned(family[0], True), [_turned(hole, False) for hole in family[1:]])
                )
            else:
                merged.append(family)
    if merged:
        regions += _merged(merged, finder)
        notes.append(f"Merged {counted(len(nest.touching), 'outline')} that touch or overlap.")
    if finder.strokes:
        strokes = counted(len(finder.strokes), "open curve or mark", "open curves or marks")
        where = place(finder.strokes[0].edges[0].start)
        notes.append(f"Left out {strokes}, the first at {where}.")
    holes = ((nest.shapes[at], nest.shapes[nest.parents[at]]) for at in nest.kept if nest.depths[at])
    if any(len(by_style(shape.outline.curves[0] for shape in pair)) > 1 for pair in holes):
        notes.append(
            "Inner outlines of another colour or layer were cut through too. `layer` chooses what to cut."
        )
    return Profile(regions, notes)


def checked_nest(finder: ShapeFinder) -> "Nest":
    """The nest of its shapes, once none is open or crosses the edge of a part. Marks become strokes."""
    finder.refuse_open()
    nest = Nest(finder.shapes, finder.gap)
    if marks := nest.marks(polylines_of(finder.strokes, finder.tolerance)):
        finder.strokes += [finder.shapes[at].outline for at in sorted(marks)]
        finder.shapes = [shape for at, shape in enumerate(finder.shapes) if at not in marks]
        nest = Nest(finder.shapes, finder.gap)
    nest.refuse_crossings()
    return nest


class Nest:
    """Which shape lies in which. `parents` has the smallest shape about each, or -1."""

    def __init__(self, shapes: list[Shape], gap: float) -> None:
        self.shapes, self._gap = shapes, gap
        self._polygons = polygons = np.array([shape.polygon for shape in shapes], object)
        self._rings = rings = shapely.get_exterior_ring(polygons)
        areas = shapely.area(polygons)
        ranks = np.argsort(np.argsort(-areas, kind="stable"))
        pairs = shapely.STRtree(rings).query(rings, "dwithin", _TOUCHING * gap)
        large, small = pairs[:, ranks[pairs[0]] < ranks[pairs[1]]]
        shared = shapely.area(shapely.intersection(polygons[large], polygons[small]))
        slack = gap * shapely.length(rings[small]) / 8
        within, repeated = shared >= areas[small] - slack, shared >= areas[large] - slack
        gone = set(small[repeated].tolist())
        self.kept = [index for index in range(len(shapes)) if index not in gone]
        real = ~np.isin(large, small[repeated]) & ~np.isin(small, small[repeated])
        self.touching = set(large[real].tolist()) | set(small[real].tolist())
        self._crossings = np.column_stack([large, small])[real & ~within & (shared > slack)].tolist()
        apart = set(zip(large[~within].tolist(), small[~within].tolist(), strict=True))
        outer, inner = shapely.STRtree(shapely.point_on_surface(polygons)).query(polygons, "contains")
        self.parents, self.depths = [-1] * len(shapes), [0] * len(shapes)
        order = np.argsort(ranks[outer], kind="stable")
        order = order[ranks[outer[order]] < ranks[inner[order]]]
        for pair in zip(outer[order].tolist(), inner[order].tolist(), strict=True):
            if pair[0] not in gone and pair not in apart:
                self.parents[pair[1]], self.depths[pair[1]] = pair[0], self.depths[pair[0]] + 1

    def marks(self, strokes: np.ndarray) -> set[int]:
        """The small shapes across a part's edge that have more drawn in them: label boxes and targets."""
        others, found = shapely.STRtree([*self._rings, *strokes]), set()
        for large, small in self._crossings:
            area = self._polygons[small]
            if self.depths[large] % 2 == 0 and area.area < _LARGEST_MARK * self._polygons[large].area:
                inside = others.query(area.buffer(-self._gap), "intersects")
                found |= {small} if (shapely.length(others.geometries[inside]) < area.length).any() else set()
        return found

    def refuse_crossings(self) -> None:
        """A shape across the edge of a part may be a lug or a notch, and only its author knows which."""
        for first, second in self._crossings:
            if self.parents[first] != self.parents[second] or self.depths[first] % 2 == 0:
                where = points_of(shapely.shortest_line(self._rings[first], self._rings[second]))[0]
                ids = (self.shapes[index].outline.curves[0].id.partition("~")[0] for index in (first, second))
                raise ShapeliftError(
                    f"the outlines of {' and '.join(ids)} cross or touch at {place(as_xy(where))}. "
                    "Trim them, or make one construction geometry."
                )


def _turned(shape: Shape, counter_clockwise: bool) -> Outline:
    as_drawn = shapely.is_ccw(shape.polygon.exterior) == counter_clockwise
    return shape.outline if as_drawn else shape.outline.reversed()


def _merged(families: list[list[Shape]], finder: ShapeFinder) -> list[Region]:
    """Each family is an outer shape and its holes."""
    grid, reach = finder.gap / 1000, _TOUCHING * finder.gap

    def united(areas: list[shapely.Geometry]) -> shapely.Geometry:
        # Growing and shrinking closes the hairline between edges that differ by rounding.
        grown = shapely.union_all(shapely.buffer(areas, reach, join_style="mitre"))
        return shapely.buffer(grown, -reach, join_style="mitre")

    material = united(
        [
            outer.polygon.difference(united([hole.polygon for hole in holes])) if holes else outer.polygon
            for outer, *holes in families
        ]
    )
    material = material.buffer(-2 * reach, join_style="mitre").buffer(2 * reach, join_style="mitre")
    curves = [curve for family in families for shape in family for curve in shape.outline.curves]
    retracer, regions = Retracer(curves, finder.tolerance), []
    for area in areas_in(shapely.orient_polygons(material)):
        rings = [ring for ring in shapely.get_rings(area) if shapely.Polygon(ring).area > ring.length * reach]
        outlines = [
            retracer.outline(shapely.remove_repeated_points(ring, 100 * grid)).welded(finder.gap)
            for ring in rings
        ]
        regions += [Region(outlines[0], outlines[1:], True)] if outlines else []
    return regions
