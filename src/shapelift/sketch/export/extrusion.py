"""A sketch's outlines as a solid plate."""

import math
from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.sketch.document.outlines import (
    Edge,
    Outline,
    cut_curves,
    distinct_curves,
    find_outlines,
    largest_gap,
)
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import counted, place
from shapelift.sketch.geometry.primitives import Line

_CHORD_ERROR_MM = 0.005
_FINEST_STEP, _COARSEST_STEP = math.radians(0.25), math.radians(4)
_TOUCHING = 1e-9
"""Outlines closer than this share of the sketch's size cross."""


@dataclass(frozen=True)
class Profile:
    """Closed outlines that do not cross."""

    outlines: list[Outline]
    rings: list[np.ndarray]
    """For each outline, its (N, 2) corners, counter-clockwise around material and clockwise around holes."""
    regions: dict[int, list[int]]
    """The holes of each outer outline."""


def extrude(sketch: Sketch, height: float) -> Mesh:
    """A watertight solid in millimetres, from z = 0 to `height`. An outline inside another is a hole."""
    import mapbox_earcut

    profile, caps, walls = find_profile(sketch, height), [], []
    points = np.concatenate(profile.rings)
    ends = np.cumsum([len(ring) for ring in profile.rings])
    indices = np.split(np.arange(len(points)), ends[:-1])
    # Ear clipping skips a corner that is exactly in line with others, which would leave a crack.
    shaken = points - points.mean(axis=0)
    shaken += 0.1 * _TOUCHING * sketch.size * np.random.default_rng(0).uniform(-1, 1, points.shape)
    for outer, holes in profile.regions.items():
        rings = [indices[ring] for ring in (outer, *holes)]
        corners, ring_ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
        caps.append(corners[mapbox_earcut.triangulate_float64(shaken[corners], ring_ends)].reshape(-1, 3))
    for ring in indices:
        following, up = np.roll(ring, -1), len(points)
        walls += [
            np.column_stack([ring, following, following + up]),
            np.column_stack([ring, following + up, ring + up]),
        ]
    cap, flat = np.concatenate(caps), points * millimetres(sketch.units)
    vertices = np.concatenate([np.column_stack([flat, np.full(len(flat), z)]) for z in (0.0, height)])
    return Mesh(vertices, np.concatenate([cap[:, ::-1], cap + len(points), *walls]))


def find_profile(sketch: Sketch, height: float) -> Profile:
    """The outlines to extrude by `height`, or an error that says where they are open or cross."""
    if not 0 < height < math.inf:
        raise ShapeliftError(f"cannot be extruded by {height:g} mm. Give a height above 0.")
    curves, gap = cut_curves(sketch), largest_gap(sketch)
    if not curves:
        raise ShapeliftError(
            "has nothing to extrude. Draw a closed outline that is not construction geometry."
        )
    outlines = find_outlines(distinct_curves(curves, gap), gap)
    _refuse_open([outline for outline in outlines if not outline.closed], gap)
    # A stray speck closes on itself, and encloses nothing.
    outlines = [
        each for each in outlines if sum(edge.curve.length for edge in each.edges) > 2 * gap
    ] or outlines
    error = _CHORD_ERROR_MM / millimetres(sketch.units)
    pieces = [[_corners(edge, error) for edge in outline.edges] for outline in outlines]
    rings = [np.concatenate(corners) for corners in pieces]
    for ring in rings:
        if len(ring) < 3:
            raise ShapeliftError(
                f"cannot be extruded: the outline at {place(ring[0])} has no area. Remove it."
            )
    ids = [edge.curve.id for outline in outlines for edge in outline.edges]
    owners = np.repeat(np.arange(len(ids)), [len(corners) for each in pieces for corners in each])
    if crossing := _first_crossing(rings, _TOUCHING * sketch.size):
        first, second, where = crossing
        raise ShapeliftError(
            f"cannot be extruded: {ids[owners[first]]} and {ids[owners[second]]} cross or touch at "
            f"{place(where)}. Trim them, or make one construction geometry."
        )
    return _nested(outlines, rings)


def _refuse_open(outlines: list[Outline], gap: float) -> None:
    if not outlines:
        return
    edges = [edge for each in outlines for edge in (each.edges[0], each.edges[-1])]
    ends = np.array([edge.end if index % 2 else edge.start for index, edge in enumerate(edges)])
    distances = np.linalg.norm(ends[1:] - ends[0], axis=1)
    where, id = place(ends[0]), edges[0].curve.id
    if distances.min() <= gap:
        problem = (
            f"{id} meets two or more other curves at {where}. Make the extra ones construction geometry."
        )
    else:
        problem = (
            f"the outline is open at {where}, where {id} ends {distances.min():.3g} from the nearest other "
            f"loose end ({counted(len(outlines), 'open outline')} in all). Close the gap, or run "
            "'sketch constrain --rough' first."
        )
    raise ShapeliftError(f"cannot be extruded: {problem}")


def _corners(edge: Edge, error: float) -> np.ndarray:
    """Along the edge, without its last point."""
    curve = edge.curve
    if isinstance(curve, Line):
        return np.array([edge.start], float)
    step = min(max(math.sqrt(8 * error / curve.radius), _FINEST_STEP), _COARSEST_STEP)
    # A multiple of four puts corners on the extremes of circles and half circles.
    points = curve.sample(4 * math.ceil(curve.sweep / step / 4) + 1 if curve.sweep > step else 2)
    return points[:0:-1] if edge.backwards else points[:-1]


def _first_crossing(rings: list[np.ndarray], margin: float) -> tuple[int, int, tuple[float, float]] | None:
    """Two segments that meet though they are not neighbours, numbered through all rings, and where."""
    from scipy.spatial import KDTree

    starts = np.concatenate(rings) @ np.array([1, 1j])
    sizes = np.array([len(ring) for ring in rings])
    following = np.arange(1, len(starts) + 1)
    following[sizes.cumsum() - 1] -= sizes
    steps = starts[following] - starts
    # Long segments are cut into spots of about the usual length, so that near spots find every meeting.
    reach = max(float(np.median(abs(steps))), float(abs(steps).mean()) / 8)
    counts = np.ceil(abs(steps) / reach).astype(int).clip(1)
    segments = np.repeat(np.arange(len(starts)), counts)
    shares = (np.arange(len(segments)) - np.repeat(counts.cumsum() - counts, counts) + 0.5) / counts[segments]
    spots = starts[segments] + shares * steps[segments]
    a, b = segments[KDTree(spots[:, None].view(float)).query_pairs(reach + margin, output_type="ndarray")].T
    apart = (a != b) & (following[a] != b) & (following[b] != a)
    a, b = a[apart], b[apart]
    # Segment b in the frame where a runs along the real axis from 0.
    length = abs(steps[a])
    low, high = ((starts[end] - starts[a]) * steps[a].conj() / length for end in (b, following[b]))
    rise = high.imag - low.imag
    level = abs(rise) <= margin
    share = np.where(level, 0, -low.imag / np.where(level, 1, rise)).clip(0, 1)
    nearest = low + share * (high - low)
    first_x = np.where(level, np.minimum(low.real, high.real), nearest.real)
    last_x = np.where(level, np.maximum(low.real, high.real), nearest.real)
    hits = np.flatnonzero(
        (abs(nearest.imag) <= 2 * margin) & (last_x >= -margin) & (first_x <= length + margin)
    )
    if not len(hits):
        return None
    hit = hits[a[hits].argmin()]
    where = starts[a[hit]] + max(first_x[hit], 0) * steps[a[hit]] / length[hit]
    return a[hit], b[hit], (where.real, where.imag)


def _nested(outlines: list[Outline], rings: list[np.ndarray]) -> Profile:
    from skimage.measure import points_in_poly

    probes = np.array([ring[0] for ring in rings])
    by_x = probes[:, 0].argsort()
    xs, areas = probes[by_x, 0], np.array([_area(ring) for ring in rings])
    parents, depths = np.full(len(rings), -1), np.zeros(len(rings), int)
    for index in (-abs(areas)).argsort():
        low, high = rings[index].min(axis=0), rings[index].max(axis=0)
        near = by_x[xs.searchsorted(low[0]) : xs.searchsorted(high[0])]
        near = near[(probes[near, 1] > low[1]) & (probes[near, 1] < high[1]) & (near != index)]
        inside = near[points_in_poly(probes[near], rings[index])] if len(near) else near
        parents[inside], depths[inside] = index, depths[index] + 1
    regions: dict[int, list[int]] = {index: [] for index in np.flatnonzero(depths % 2 == 0).tolist()}
    for index in np.flatnonzero(depths % 2).tolist():
        regions[parents[index]].append(index)
    turned = [ring if (areas[i] > 0) == (i in regions) else ring[::-1] for i, ring in enumerate(rings)]
    return Profile(outlines, turned, regions)


def _area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
