"""Between exact curves and Shapely's polylines, on which all polygon work is done."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import shapely

from shapelift.sketch.document.outlines import (
    Edge,
    Outline,
    cut_curves,
    drawn_loops,
    find_outlines,
    largest_gap,
)
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.curves import flattening, is_whole, points_at, style_of, trimmed, with_ends
from shapelift.sketch.geometry.primitives import Curve, Line, Primitive, as_xy


def coordinates(points: np.ndarray) -> np.ndarray:
    """(N,) complex -> (N, 2)."""
    return np.column_stack([points.real, points.imag])


def points_of(geometry: shapely.Geometry) -> np.ndarray:
    return shapely.get_coordinates(geometry) @ np.array([1, 1j])


def polylines(paths: Sequence[np.ndarray], closed: bool = False) -> np.ndarray:
    """A LineString, or a LinearRing, for each array of complex points."""
    if not paths:
        return np.empty(0, object)
    owners = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    make = shapely.linearrings if closed else shapely.linestrings
    return make(coordinates(np.concatenate(paths)), indices=owners)


def polylines_of(outlines: Sequence[Outline], tolerance: float) -> np.ndarray:
    paths = ((outline.points(tolerance), outline.closed) for outline in outlines)
    return polylines([np.append(path, path[:closed]) for path, closed in paths])


def areas_in(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    """The polygons among the parts of any geometry."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


class Retracer:
    """Turns polylines that Shapely made from flattened curves back into parts of those curves.

    A curve that is used whole is given back as it is. A part has the id ID~N.
    """

    def __init__(self, curves: Sequence[Curve], tolerance: float) -> None:
        self.curves, self.tolerance, self._numbers = curves, tolerance, count(1)
        parameters = [flattening(curve, tolerance) for curve in curves]
        points = [points_at(*pair) for pair in zip(curves, parameters, strict=True)]
        self._owners = np.repeat(np.arange(len(curves)), [len(each) - 1 for each in points])
        self._ends, self._spans = (
            np.concatenate([np.column_stack([each[:-1], each[1:]]) for each in arrays])
            for arrays in (points, parameters)
        )
        self._whole = np.array(list(map(is_whole, curves)))
        self._tree = shapely.STRtree(shapely.linestrings(self._ends[..., None].view(float)))

    def runs(self, points: np.ndarray) -> list[tuple[Curve, np.ndarray, np.ndarray]]:
        """The polyline in stretches: the curve nearest to each, its corners, and their parameters on that."""
        middles = shapely.points(coordinates((points[1:] + points[:-1]) / 2))
        segments = self._tree.nearest(middles)
        owners, (start, end), (low, high) = (
            self._owners[segments],
            self._ends[segments].T,
            self._spans[segments].T,
        )
        behind, ahead = (
            low + (high - low) * ((at - start) / np.where(end == start, 1, end - start)).real
            for at in (points[:-1], points[1:])
        )
        # A run may pass the seam of a circle, but not the corner where a closed spline ends.
        seams = (abs(behind - np.roll(ahead, 1)) > 0.5) & ~self._whole[owners]
        breaks = (owners != np.roll(owners, 1)) | seams
        if points[0] == points[-1] and breaks.any():
            order = np.roll(np.arange(len(segments)), -breaks.argmax())
            points = points[np.append(order, order[0])]
            owners, behind, ahead, breaks = owners[order], behind[order], ahead[order], breaks[order]
        return [
            (self.curves[owners[a]], points[a : b + 1], np.append(behind[a], ahead[a:b]))
            for a, b in pairwise([0, *(1 + np.flatnonzero(breaks[1:])), len(owners)])
        ]

    def outline(self, line: shapely.Geometry) -> Outline:
        points = points_of(shapely.remove_repeated_points(line))
        edges = [edge for run in self.runs(points) for edge in self._edges(*run)]
        return Outline(edges, bool(points[0] == points[-1]))

    def named(self, curve: Curve) -> Curve:
        return replace(curve, id=f"{curve.id}~{next(self._numbers)}")

    def _edges(self, curve: Curve, points: np.ndarray, parameters: np.ndarray) -> list[Edge]:
        parameters = np.unwrap(parameters, period=1) if is_whole(curve) else parameters.clip(0, 1)
        backwards = bool(parameters[-1] < parameters[0])
        first, last = sorted(parameters[[0, -1]].tolist())
        slack = self.tolerance / curve.length
        steady = abs(np.diff(parameters)).sum() <= last - first + 4 * slack
        first, last = (first % 1, first % 1 + last - first) if is_whole(curve) else (first, last)
        if steady and last - first >= 1 - slack:
            return [Edge(curve, backwards)]
        if len(points) > 2 and not steady:
            half = len(points) // 2
            return [
                *self._edges(curve, points[: half + 1], parameters[: half + 1]),
                *self._edges(curve, points[half:], parameters[half:]),
            ]
        start, end = map(as_xy, points[[-1, 0] if backwards else [0, -1]])
        part = (
            trimmed(curve, first, last)
            if last - first > slack
            else Line(curve.id, start, end, *style_of(curve))
        )
        return [Edge(self.named(with_ends(part, start, end)), backwards)]


def enclosed_area(sketch: Sketch) -> shapely.Geometry:
    """All that lies in any outline."""
    gap = largest_gap(sketch)
    paths = [outline.points(gap / 10) for outline in find_outlines(cut_curves(sketch), gap)]
    rings = polylines([path for path in paths if len(path) > 2], closed=True)
    return shapely.union_all([shapely.make_valid(shapely.Polygon(ring)) for ring in rings])


def clipped(
    primitives: Sequence[Primitive], area: shapely.Geometry, tolerance: float
) -> list[list[Primitive]]:
    """The parts of each that lie in the area or on its border. A filled outline is closed along that."""
    wider, found = area.buffer(5 * tolerance), list[list[Primitive]]()
    shapely.prepare(wider)
    closed = _clipped_fills(
        [each for each in primitives if isinstance(each, Curve) and each.fill], area, tolerance
    )
    for each in primitives:
        if each.id in closed:
            found.append(closed[each.id])
        elif not isinstance(each, Curve):
            found.append([each] if wider.covers(shapely.Point(each.at)) else [])
        elif wider.covers(line := polylines([Edge(each).points(tolerance)])[0]):
            found.append([each])
        else:
            parts = shapely.get_parts(shapely.line_merge(area.intersection(line), directed=True))
            retracer = Retracer([each], tolerance)
            found.append(
                [
                    curve
                    for part in parts
                    if part.length > tolerance
                    for curve in retracer.outline(part).curves
                ]
            )
    return found


def _clipped_fills(
    curves: list[Curve], area: shapely.Geometry, tolerance: float
) -> dict[str, list[Primitive]]:
    """By id, for the outlines that stick out. The first curve of each has all that is left of it."""
    found: dict[str, list[Primitive]] = {}
    for outline in drawn_loops(curves, tolerance)[0]:
        points, first = outline.points(tolerance), outline.curves[0]
        if len(points) < 3:
            continue
        filled = shapely.make_valid(shapely.Polygon(coordinates(points)))
        if filled.difference(area).area > tolerance * filled.length:
            sides = (
                side for ring in shapely.get_rings(areas_in(area) or None) for side in pairwise(ring.coords)
            )
            retracer = Retracer(
                [*outline.curves, *(Line("", *side, *style_of(first)) for side in sides)], tolerance
            )
            rings = shapely.get_rings(areas_in(filled.intersection(area)) or None)
            found |= {curve.id: [] for curve in outline.curves}
            found[first.id] = [
                curve for ring in rings for curve in retracer.outline(ring).welded(tolerance).curves
            ]
    return found
