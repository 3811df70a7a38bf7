"""The closed shapes of a drawing as people draw: with small gaps, overshoots, stray lines and loops."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from shapelift.core.errors import ShapeliftError
from shapelift.core.text import counted
from shapelift.sketch.document.outlines import Edge, Outline, by_style, chained, cut_curves, largest_gap
from shapelift.sketch.document.polygons import Retracer, areas_in, points_of, polylines, polylines_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.tidying import Tidier
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import listed, place
from shapelift.sketch.geometry.curves import style_of
from shapelift.sketch.geometry.primitives import XY, Curve, Line, as_xy

CHORD_ERROR_MM = 0.005
"""Half of what conversions promise."""
_WIDE_GAP = 0.004
"""Loose ends are joined across a gap under this share of the drawing, which does not show on a screen."""
_WIDEST_WELD = 20
"""In gaps, so at most 0.2 mm: about a laser's kerf."""
_WIDEST_UNDERSHOOT = 30
"""In gaps too, within a part. The slits of a living hinge stop further than this from each other."""
_NEARLY_CLOSED = 0.03
"""Open curves that would close across gaps of this share of the drawing were meant as an outline."""
_STRAY = 0.05
"""A curve shorter than this share of the drawing is no part of a missing outline."""
_MOST_OVERSHOOT = 0.25
"""Curves that cross enclose a shape if less than this share of them sticks out; a grid has more."""
_SMALL_LOOP_MM, _SMALL_LOOP_SHARE = 3.0, 0.05
"""Where an outline crosses itself, a loop smaller than both is for the kerf. A router's is the largest."""
_MARKING_LAYER = re.compile(
    r"(?<![a-z])(engrav|grav[aeiu]|etch|score|scoring|raster|mark(s|ing)?\b|text|label|annot|notes?\b|"
    r"dim(s|ension\w*)?\b|hatch|bend|fold|construction|silk)"
)


@dataclass(frozen=True)
class Shape:
    outline: Outline
    polygon: shapely.Polygon


class ShapeFinder:
    """`shapes` are simple closed outlines, which may touch or cross each other; `strokes` enclose nothing."""

    def __init__(self, sketch: Sketch) -> None:
        mm = millimetres(sketch.units)
        self.size, self.gap, self.notes = sketch.size, largest_gap(sketch), list[str]()
        self.tolerance = min(CHORD_ERROR_MM / mm, self.gap)
        self._small_loop = _SMALL_LOOP_MM / mm
        self._tidier = tidier = Tidier(self.gap)
        self.curves = self._without_marks(cut_curves(sketch))
        groups = by_style(self.curves)
        outlines = [outline for group in groups for outline in tidier.outlines(group)]
        closed, loose = _sorted_out(outlines)
        if loose and len(groups) > 1:
            more, loose = _sorted_out(tidier.outlines([curve for each in loose for curve in each.curves]))
            closed += more
        wide = _WIDE_GAP * self.size
        more, self.strokes = self._closed_across(loose, wide)
        self.shapes = self._simple([outline.welded(self.gap) for outline in closed + more])
        if self.strokes:
            self._enclose(wide)
        self.notes += tidier.notes

    def refuse_open(self) -> None:
        """Raise an error if the strokes look like an outline, which a solid would then lack."""
        if not self.strokes:
            return
        material = shapely.STRtree([shape.polygon for shape in self.shapes])
        cut_styles = {_operation(curve) for shape in self.shapes for curve in shape.outline.curves}
        strokes = [each for each in self.strokes if each.length > _STRAY * self.size or not self.shapes]
        suspects = []
        for stroke, line in zip(strokes, polylines_of(strokes, self.tolerance), strict=True):
            met = material.geometries[material.query(line, "dwithin", self.gap)]
            straight = len(stroke.edges) == 1 and isinstance(stroke.curves[0], Line)
            outside = line.difference(shapely.union_all(met).buffer(self.gap)).length > line.length / 2
            if outside and not (straight and len(met)):
                suspects.append(stroke)
        alike = [curve for each in self.strokes for curve in each.curves if _operation(curve) in cut_styles]
        ids = {
            curve.id for each in _nearly_closed(alike, _NEARLY_CLOSED * self.size) for curve in each.curves
        }
        suspects += [each for each in self.strokes if each.curves[0].id in ids]
        if suspects:
            raise _open_error(suspects, self.strokes, self.gap)

    def _without_marks(self, curves: list[Curve]) -> list[Curve]:
        layers = {curve.layer for curve in curves}
        marking = {name for name in layers if name and _MARKING_LAYER.search(name.lower().replace("_", " "))}
        if not marking or marking == layers:
            return curves
        self.notes.append(
            f"Took what is on {listed(sorted(marking))} for marks, not cuts. `layer` chooses what to cut."
        )
        return [curve for curve in curves if curve.layer not in marking]

    def _closed_across(self, loose: list[Outline], wide: float) -> tuple[list[Outline], list[Outline]]:
        closed = _nearly_closed([curve for each in loose for curve in each.curves], wide)
        if gaps := [
            (math.dist(*ends), ends[1])
            for each in closed
            for ends in _gaps(each)
            if math.dist(*ends) > self.gap
        ]:
            width, where = max(gaps)
            self.notes.append(f"Closed {counted(len(gaps), 'gap')}, of up to {width:.2g} at {place(where)}.")
        used = {curve.id for outline in closed for curve in outline.curves}
        return [self._bridged(each) for each in closed], [
            each for each in loose if each.curves[0].id not in used
        ]

    def _bridged(self, outline: Outline) -> Outline:
        """With a line across each gap that is too wide to close by moving an end."""
        edges = []
        for edge, ends in zip(outline.edges, _gaps(outline), strict=True):
            if math.dist(*ends) > _WIDEST_WELD * self.gap:
                edges.append(Edge(Line(f"{edge.curve.id}~gap", *ends, *style_of(edge.curve))))
            edges.append(edge)
        return Outline(edges, True)

    def _simple(self, outlines: list[Outline]) -> list[Shape]:
        paths = [outline.points(self.tolerance) for outline in outlines]
        outlines = [outline for outline, path in zip(outlines, paths, strict=True) if len(path) > 2]
        polygons = (
            shapely.polygons(polylines([path for path in paths if len(path) > 2], closed=True))
            if outlines
            else []
        )
        shapes = []
        for outline, polygon, valid in zip(outlines, polygons, shapely.is_valid(polygons), strict=True):
            shapes += [Shape(outline, polygon)] if valid else self._untangled(outline, polygon)
        return [shape for shape in shapes if shape.polygon.area > self.gap**2]

    def _untangled(self, outline: Outline, polygon: shapely.Polygon) -> list[Shape]:
        """The shapes of an outline that touches or crosses itself, without its small loops."""
        small = min(self._small_loop, _SMALL_LOOP_SHARE * outline.length / math.pi)

        def is_large(ring: shapely.Geometry) -> bool:
            return ring.length > math.pi * small and shapely.Polygon(ring).area > ring.length * self.gap / 2

        parts = areas_in(shapely.make_valid(polygon))
        bodies = [part for part in parts if is_large(part.exterior)]
        rings = [ring for body in bodies for ring in shapely.get_rings(body) if is_large(ring)]
        lines = np.array(rings, object)
        first, second = shapely.STRtree(lines).query(lines, "intersects")
        for a, b in zip(lines[first[first < second]], lines[second[first < second]], strict=True):
            raise ShapeliftError(
                f"the outline of {outline.curves[0].id} crosses itself at "
                f"{place(as_xy(points_of(a.intersection(b))[0]))}. Trim it there."
            )
        self._tidier.removed["kerf loop"] += len(shapely.get_rings(parts)) - len(rings) if parts else 0
        return self._retraced(rings, outline.curves)

    def _enclose(self, reach: float) -> None:
        """Add the shapes that strokes enclose where they branch, cross, or end on other shapes."""
        paths = [stroke.points(self.tolerance) for stroke in self.strokes]
        ends = np.array([(path[0], path[-1]) for path in paths])
        places = shapely.points(ends.reshape(-1, 1).view(float))
        rings = shapely.get_exterior_ring([shape.polygon for shape in self.shapes])
        touched = [
            self.shapes[at] for at in np.unique(shapely.STRtree(rings).query(places, "dwithin", reach)[1])
        ]
        # Ends that nearly meet become one point. Each then overshoots a little, to cross what it is near.
        own, other = shapely.STRtree(places).query(places, "dwithin", self.gap)
        leader = np.arange(len(places))
        np.minimum.at(leader, own, other)
        for index, (start, end) in enumerate(ends.ravel()[leader].reshape(-1, 2)):
            path = paths[index]
            before, after = (
                np.exp(1j * np.angle(step)) * 2 * self.gap
                for step in (path[0] - path[1], path[-1] - path[-2])
            )
            paths[index] = np.concatenate([[start + before, start], path[1:-1], [end, end + after]])
        lines = polylines(paths)
        bridges = self._bridges(lines, [shape.polygon.exterior for shape in touched], reach)
        web = shapely.union_all(
            [*lines, *bridges, *(shape.polygon.exterior for shape in touched)], grid_size=self.gap / 1000
        )
        faces = [
            face for face in areas_in(shapely.polygonize([web])) if face.area > face.length * self.gap / 2
        ]
        known = [shape.polygon for shape in touched]
        found, tree = [], shapely.STRtree(lines)
        for area in _outermost(faces, known, self.gap):
            band = area.exterior.buffer(2 * self.gap)
            met = lines[tree.query(band, "intersects")]
            along = sum(line.intersection(band).length for line in met)
            stray = sum(line.difference(area.buffer(2 * self.gap)).length for line in met)
            if along > 0 and stray <= _MOST_OVERSHOOT * (along + stray):
                found.append(area.exterior)
        if found:
            curves = [
                curve for each in (*self.strokes, *(s.outline for s in touched)) for curve in each.curves
            ]
            self.shapes += self._retraced(found, curves)
            band = shapely.union_all(shapely.buffer(found, 4 * self.gap))
            if used := sum(band.covers(each) for each in bridges):
                self.notes.append(f"Closed {counted(used, 'gap')} where a curve stops short of another.")
            self.strokes = [
                stroke
                for stroke, line in zip(self.strokes, lines, strict=True)
                if line.intersection(band).length < line.length / 2
            ]

    def _bridges(self, lines: np.ndarray, rings: list[shapely.Geometry], reach: float) -> list:
        """Lines from the ends that stop just short of another curve, to a little past it."""
        tree, bridges = shapely.STRtree([*lines, *rings]), []
        material = shapely.STRtree([shape.polygon for shape in self.shapes])
        for at, line in enumerate(lines):
            for end in shapely.get_point(line, [1, -2]):
                is_inside = len(material.query(end, "within")) > 0
                near = tree.query(
                    end, "dwithin", min(reach, _WIDEST_UNDERSHOOT * self.gap) if is_inside else reach
                )
                others = tree.geometries[near[near != at]]
                if len(others) and (apart := shapely.distance(end, others)).min() > self.gap:
                    start, goal = points_of(shapely.shortest_line(end, others[apart.argmin()]))
                    bridges.append(np.array([start, goal + (goal - start) * self.gap / apart.min()]))
        return list(polylines(bridges)) if bridges else []

    def _retraced(self, rings: list[shapely.Geometry], curves: list[Curve]) -> list[Shape]:
        retracer = Retracer(curves, self.tolerance)
        return [Shape(retracer.outline(ring).welded(self.gap), shapely.Polygon(ring)) for ring in rings]


def _sorted_out(outlines: list[Outline]) -> tuple[list[Outline], list[Outline]]:
    return [each for each in outlines if each.closed], [each for each in outlines if not each.closed]


def _gaps(outline: Outline) -> list[tuple[XY, XY]]:
    """For each edge, the end of the one before and its own start."""
    return [(before.end, edge.start) for before, edge in pairwise([outline.edges[-1], *outline.edges])]


def _nearly_closed(curves: list[Curve], reach: float) -> list[Outline]:
    """The outlines that close across gaps within `reach`, which are a tenth of their length at most."""
    closed = (each for each in chained(curves, reach) if each.closed)
    return [each for each in closed if sum(math.dist(*ends) for ends in _gaps(each)) < each.length / 10]


def _operation(curve: Curve) -> tuple[str | None, str | None]:
    return curve.layer, curve.color


def _outermost(
    faces: list[shapely.Polygon], known: list[shapely.Polygon], gap: float
) -> list[shapely.Polygon]:
    """What each connected web of faces covers, apart from the faces that merely divide a `known` shape."""
    tree = shapely.STRtree(known)
    inside = tree.query(shapely.point_on_surface(faces), "within")[0] if faces else []
    new = np.delete(np.array(faces, object), inside)
    edges = shapely.STRtree(shapely.get_exterior_ring(known))
    # A web that comes near a known edge, but does not reach it, divides nothing.
    apart = (
        ring for at in inside for ring in faces[at].interiors if not len(edges.query(ring, "dwithin", gap))
    )
    islands = [shapely.Polygon(ring) for ring in (*(ring for face in new for ring in face.interiors), *apart)]
    return [shapely.Polygon(area.exterior) for area in areas_in(shapely.union_all(new))] + islands


def _open_error(suspects: list[Outline], strokes: list[Outline], gap: float) -> ShapeliftError:
    everywhere = np.array([end for each in strokes for end in (each.edges[0].start, each.edges[-1].end)])
    ends = [
        (each.curves[-last].id, (each.edges[0].start, each.edges[-1].end)[last])
        for each in suspects[:200]
        for last in (0, 1)
    ]
    apart = [float(np.partition(np.linalg.norm(everywhere - end, axis=1), 1)[1]) for _, end in ends]
    at = min(range(len(ends)), key=lambda index: (apart[index] <= gap, apart[index]))
    id, where = ends[at][0].partition("~")[0], place(ends[at][1])
    if apart[at] <= gap:
        return ShapeliftError(
            f"{id} meets two or more other curves at {where}. Make the extra ones construction geometry."
        )
    return ShapeliftError(
        f"the outline is open at {where}, where {id} ends {apart[at]:.3g} from the nearest other loose end "
        f"({counted(len(suspects), 'open outline')} in all). Close the gap, or make it construction geometry."
    )
