"""A sketch's regions as a watertight triangle mesh."""

import math
from itertools import pairwise

import numpy as np
import shapely

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.sketch.document.closing import CHORD_ERROR_MM
from shapelift.sketch.document.polygons import areas_in, points_of, polylines
from shapelift.sketch.document.regions import Profile, find_profile
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import parse_length
from shapelift.sketch.geometry.curves import COARSEST_STEP

_HAIR_MM = 0.001
"""An STL's numbers still tell this apart in a part of several metres."""
_MANY_HOLES = 500
_STEP_OF_MANY_HOLES = math.radians(7.5)
"""Halves the file of a perforated plate. Its holes still keep `CHORD_ERROR_MM`."""
_HOLES_A_STRIP = 30
"""Joining holes to their outline takes time with the square of their number, so a plate is cut in strips."""


def extrude(sketch: Sketch, height: float | str) -> Mesh:
    """A watertight solid in millimetres, from z = 0 to `height`. An outline inside another is a hole."""
    return mesh_of(solid_profile(sketch), checked_height(height))


def checked_height(height: float | str) -> float:
    """In millimetres."""
    if (millimetres := parse_length(height)) <= 0:
        raise ShapeliftError(f"cannot be extruded by {height}. Give a height above 0.", option="extrude")
    return millimetres


def solid_profile(sketch: Sketch) -> Profile:
    """In millimetres. Places in notes and errors are too."""
    try:
        return find_profile(sketch.in_units("mm"))
    except ShapeliftError as error:
        raise ShapeliftError(f"cannot be extruded: {error.message}") from error


def mesh_of(profile: Profile, height: float) -> Mesh:
    many = sum(len(region.holes) for region in profile.regions) > _MANY_HOLES
    step = _STEP_OF_MANY_HOLES if many else COARSEST_STEP
    vertices, faces, offset = [], [], 0
    for polygon in _polygons(profile, step):
        points, cap = _triangulated(polygon)
        (a, b), up = _boundary(cap, len(points)), len(points)
        walls = np.column_stack([a, b, b + up]), np.column_stack([a, b + up, a + up])
        faces.append(offset + np.concatenate([cap[:, ::-1], cap + up, *walls]))
        vertices += [np.column_stack([points.real, points.imag, np.full(up, z)]) for z in (0.0, height)]
        offset += 2 * up
    return Mesh(np.concatenate(vertices), np.concatenate(faces))


def _polygons(profile: Profile, step: float) -> list[shapely.Polygon]:
    """Where outlines meet in a point, four walls would share an edge, so the material draws back a hair."""
    polygons, pinchable = list[shapely.Polygon](), list[shapely.Polygon]()
    for region in profile.regions:
        paths = [outline.points(CHORD_ERROR_MM, step) for outline in region.outlines]
        outer, *holes = polylines([path for path in paths if len(path) > 2], closed=True)
        (pinchable if region.merged else polygons).append(shapely.Polygon(outer, holes))
    if pinchable and _is_pinched(pinchable):
        valid = shapely.make_valid(pinchable, method="structure")
        pinchable = areas_in(shapely.buffer(valid, -_HAIR_MM, join_style="mitre"))
    return polygons + pinchable


def _is_pinched(polygons: list[shapely.Polygon]) -> bool:
    rings = shapely.get_rings(polygons)
    points = points_of(rings)
    shared = len(np.unique(points)) < len(points) - len(rings)
    return shared or shapely.minimum_clearance(shapely.multipolygons(polygons)) < _HAIR_MM


def _triangulated(polygon: shapely.Polygon) -> tuple[np.ndarray, np.ndarray]:
    """(V,) complex points, and (F, 3) counter-clockwise triangles."""
    # Where outlines nearly touch, their chords may cross though the curves do not.
    area = polygon if polygon.is_valid else shapely.make_valid(polygon, method="structure")
    pieces = [piece for part in areas_in(area) for piece in _strips(part)]
    triangulate = _ear_clipped if len(polygon.interiors) > _MANY_HOLES else _delaunay
    corners = np.concatenate([triangulate(piece) for piece in pieces])
    clockwise = ((corners[:, 1] - corners[:, 0]).conj() * (corners[:, 2] - corners[:, 0])).imag < 0
    corners[clockwise] = corners[clockwise, ::-1]
    points, triangles = np.unique(corners.ravel(), return_inverse=True)
    return points, triangles.reshape(-1, 3)


def _delaunay(polygon: shapely.Polygon) -> np.ndarray:
    """(F, 3) complex: the constrained Delaunay triangulation."""
    return points_of(shapely.constrained_delaunay_triangles(polygon)).reshape(-1, 4)[:, :3]


def _ear_clipped(polygon: shapely.Polygon) -> np.ndarray:
    """Several times faster, with thinner triangles. Where it skips a corner, which would crack, it yields."""
    import mapbox_earcut

    rings = shapely.get_rings(polygon)
    ends = shapely.get_num_points(rings).cumsum()
    points = np.delete(points_of(polygon), ends - 1)
    stops = (ends - 1 - np.arange(len(rings))).astype(np.uint32)
    corners = points[mapbox_earcut.triangulate_float64(points[:, None].view(float), stops)].reshape(-1, 3)
    return corners if len(corners) == len(points) + 2 * len(rings) - 4 else _delaunay(polygon)


def _strips(polygon: shapely.Polygon) -> list[shapely.Polygon]:
    """Upright strips that have the same corners on both sides of each cut."""
    count = len(polygon.interiors) // _HOLES_A_STRIP
    if count < 4:
        return [polygon]
    rings = shapely.get_rings(polygon)
    points = shapely.get_coordinates(rings)
    xs = np.unique(points[:, 0])
    # Each cut goes where no corner is near, and at best between holes.
    windows = np.array_split(np.arange(len(xs) - 1), min(count, math.isqrt(len(rings)), len(xs) - 1))
    widest = np.array([window[np.diff(xs[window[0] : window[-1] + 2]).argmax()] for window in windows])
    cuts = (xs[widest] + xs[widest + 1]) / 2
    _, bottom, _, top = polygon.bounds
    lefts, rights = shapely.bounds(rings)[1:, ::2].T
    pieces = []
    for left, right in pairwise([xs[0] - 1, *cuts, xs[-1] + 1]):
        near = shapely.Polygon(rings[0], list(rings[1:][(lefts < right) & (rights > left)]))
        pieces += areas_in(near.intersection(shapely.box(left, bottom - 1, right, top + 1)))
    # The two sides of a cut may round a crossing differently.
    grid = 1e-9 * (top - bottom)

    def snapped(corners: np.ndarray) -> np.ndarray:
        on_cut = (
            abs(corners[:, 0] - cuts[cuts.searchsorted(corners[:, 0] - grid).clip(max=len(cuts) - 1)]) < grid
        )
        crossing = corners[on_cut]
        crossing[:, 0] = cuts[cuts.searchsorted(crossing[:, 0] - grid)]
        order = np.lexsort(crossing.T[::-1])
        crossing = crossing[order]
        new = np.append(True, abs(np.diff(crossing, axis=0)).max(axis=1) > grid)
        corners[np.flatnonzero(on_cut)[order]] = crossing[new][new.cumsum() - 1]
        return corners

    return list(shapely.transform(pieces, snapped))


def _boundary(triangles: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the edges that only one triangle has."""
    a, b = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    keys = np.minimum(a, b) * count + np.maximum(a, b)
    order = keys.argsort()
    differs = np.diff(keys[order], prepend=-1, append=-1) != 0
    alone = order[differs[:-1] & differs[1:]]
    return a[alone], b[alone]
