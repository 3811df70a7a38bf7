"""Splitting long edges before decimation.

Decimation only removes vertices, and a CAD export has none along a rod or inside a flat face.
"""

import numpy as np

from shapelift.core.adjacency import find_twins, halfedge_ends
from shapelift.core.jit import bare_kernel, inner
from shapelift.mesh.connectivity import following, preceding
from shapelift.mesh.remeshing.surface import Surface
from shapelift.mesh.remeshing.vectors import dot, minus, norm, row

# The spacing of new vertices, in edges of an even base. Slivers may wrap a wire, which needs short ones.
_WIDEST, _CLOSEST = 0.6, 0.2
_HEIGHTS = 8.0  # between those two, in heights of the thinner face at the edge
_SLACK = 1.5  # spacings that an edge may have without being split
_MOST_NEW_VERTICES = 20  # for each base face, or else one for each input face
_PASSES = 3


def split_long_edges(surface: Surface, base: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The surface's points and faces with no long edge, each face's parent, and the twins."""
    (points, faces, _), twins = surface.shape, surface.repaired.twins
    parents = np.arange(len(faces), dtype=np.int32)
    base_edge = np.sqrt(surface.areas.sum() / base / (3**0.5 / 4))
    lengths, spacings = np.empty(faces.size), np.empty(len(faces))
    _measure_edges(points, faces.ravel(), lengths)
    np.divide(
        2 * _HEIGHTS * surface.areas,
        np.maximum(np.maximum(lengths[::3], lengths[1::3]), lengths[2::3]) + 1e-100,
        spacings,
    )
    spacings = spacings.clip(_CLOSEST * base_edge, _WIDEST * base_edge)
    for _ in range(_PASSES):
        wanted = lengths / spacings.repeat(3)
        long = np.flatnonzero(wanted > _SLACK)
        if not len(long):
            break
        leaders = np.where(twins[long] < 0, long, np.minimum(long, twins[long]))
        stretch = max(1.0, wanted[long].sum() / 2 / max(_MOST_NEW_VERTICES * base, len(surface.areas)))
        cuts = np.zeros(faces.size, np.int64)
        np.maximum.at(cuts, leaders, np.rint(wanted[long] / stretch).astype(np.int64) - 1)
        points, faces, owners = _split(points, faces, twins, lengths, cuts)
        parents, twins, lengths = parents[owners], find_twins(faces), np.empty(faces.size)
        spacings = np.full(len(faces), _WIDEST * base_edge * stretch)  # now only across the wide faces
        _measure_edges(points, faces.ravel(), lengths)
    return points, faces, parents, twins


def _split(
    points: np.ndarray, faces: np.ndarray, twins: np.ndarray, lengths: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add `cuts` (3 F,) evenly spaced vertices on halfedges, of which only one in a pair may have any."""
    (tails, tips), cut = halfedge_ends(faces), np.flatnonzero(cuts)
    firsts, steps = len(points) + np.cumsum(cuts) - cuts, np.ones(len(cuts), np.int64)
    edges = cut.repeat(cuts[cut])
    along = (len(points) + np.arange(len(edges)) - firsts[edges] + 1) / (cuts[edges] + 1)
    points = np.vstack(
        [points, points[tails[edges]] + along[:, None] * (points[tips[edges]] - points[tails[edges]])]
    )
    cut = cut[twins[cut] >= 0]
    cuts[twins[cut]], firsts[twins[cut]], steps[twins[cut]] = cuts[cut], firsts[cut] + cuts[cut] - 1, -1
    owners = np.arange(len(faces)).repeat(1 + cuts[::3] + cuts[1::3] + cuts[2::3])
    split = np.empty((len(owners), 3), np.int32)
    _zip_strips(points, faces.ravel(), lengths, np.column_stack([cuts, firsts, steps]), split)
    return points, split, owners


@bare_kernel
def _measure_edges(points: np.ndarray, corners: np.ndarray, lengths: np.ndarray) -> None:
    for corner in range(len(corners)):
        lengths[corner] = norm(
            minus(row(points, corners[following(corner)]), row(points, corners[preceding(corner)]))
        )


@inner
def _vertex_on(corners: np.ndarray, runs: np.ndarray, halfedge: int, place: int) -> int:
    """Counting from the halfedge's tail. `runs` has its count of new vertices, the first, and their step."""
    if place == 0 or place > runs[halfedge, 0]:
        return corners[preceding(halfedge) if place else following(halfedge)]
    return runs[halfedge, 1] + (place - 1) * runs[halfedge, 2]


@bare_kernel
def _zip_strips(
    points: np.ndarray, corners: np.ndarray, lengths: np.ndarray, runs: np.ndarray, split: np.ndarray
) -> None:
    """Cover each face with a strip between its longest cut edge and its other two, adding no vertex."""
    done = 0
    for face in range(len(corners) // 3):
        low = 3 * face
        for halfedge in range(3 * face + 1, 3 * face + 3):
            if runs[halfedge, 0] and (not runs[low, 0] or lengths[halfedge] > lengths[low]):
                low = halfedge
        # The lower chain runs along `low`; the upper one joins the same ends by way of the third corner.
        rising, falling = preceding(low), following(low)
        lower, upper = runs[low, 0], runs[rising, 0] + runs[falling, 0] + 1
        a, b = _vertex_on(corners, runs, low, 1), _vertex_on(corners, runs, rising, runs[rising, 0])
        start, i, j = corners[following(low)], 1, 1
        axis = minus(row(points, corners[preceding(low)]), row(points, start))
        split[done, 0], split[done, 1], split[done, 2] = start, a, b
        done += 1
        for _ in range(lower + upper - 1):
            next_a, beyond = _vertex_on(corners, runs, low, i + 1), j - runs[rising, 0]
            side, place = (falling, runs[falling, 0] + 1 - beyond) if beyond > 0 else (rising, -beyond)
            next_b = _vertex_on(corners, runs, side, place)
            ahead = dot(axis, minus(row(points, next_a), row(points, b)))
            ahead -= dot(axis, minus(row(points, next_b), row(points, a)))
            split[done, 0], split[done, 2] = a, b
            if j == upper or (i < lower and ahead < 0):
                split[done, 1], a, i = next_a, next_a, i + 1
            else:
                split[done, 1], b, j = next_b, next_b, j + 1
            done += 1
