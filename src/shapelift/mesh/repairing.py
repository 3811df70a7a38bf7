"""Turning any triangles into an oriented manifold, without moving the surface."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from shapelift.core.adjacency import find_twins, first_equal, halfedge_ends, number_edges, pair_halfedges
from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh, unit
from shapelift.core.text import counted
from shapelift.mesh.connectivity import find_pieces, number_fans

_WELD_CELLS = 1 << 20  # along the longest side: a little coarser than float32 coordinates
_WELD_SHIFTS = (0.4, 0.65, 0.9, 0.15)  # two points within a quarter cell share a cell in one of these grids
_NO_AREA = "has no faces with any area. Export it as a surface, not as points or lines."
_FLAT = 1e-7  # area over squared sides: three points in line, as nearly as float32 can say
_SHARPEST_JOINT = 0.6  # cosine of the angle between two sheets
_RIVALS = 5  # how many of a crowded edge's other faces each face is compared with

Tally = Counter[tuple[str, ...]]
"""Counts of repairs, by their wording and the noun that is counted."""


@dataclass(frozen=True, eq=False)
class Repaired:
    """An oriented manifold with no unused vertex."""

    mesh: Mesh
    twins: np.ndarray
    """(3 F,) as `mesh.twins`."""
    source_faces: np.ndarray
    """(F,) the input triangle that each face lies in."""
    pieces: np.ndarray
    """(F,) each face's connected component, numbered from 0."""
    repairs: tuple[str, ...]
    """What was done, in words."""

    @property
    def piece_count(self) -> int:
        return int(self.pieces.max()) + 1


def repair(mesh: Mesh) -> Repaired:
    """Weld seams, drop empty and repeated faces, cut non-manifold joints and wind each piece outward.

    Faces and vertices are renumbered so that neighbours lie close in memory. A flat face with three
    distinct corners stays if it belongs to a real piece, where it closes a T-junction.
    """
    if not len(mesh.faces) or not 0 < mesh.diagonal < np.inf:
        raise ShapeliftError(_NO_AREA)
    points = (mesh.vertices - mesh.bounds[0]) / np.ptp(mesh.bounds, axis=0).max()
    done: Tally = Counter()
    faces, sources, edges, sizes = _weld(points, mesh.faces, done)
    twins = pair_halfedges(edges, sizes)
    if crowded := int(np.count_nonzero(np.bincount(edges[sizes > 2]))):
        done["cut {}", "non-manifold edge"] = crowded
        _pair_crowded(points, faces, edges, np.flatnonzero(sizes > 2), twins)
    order, flip, pieces = _choose_faces(points, faces, twins, done)
    faces, twins = _reorder(faces, twins, order, flip)
    tails, sources = halfedge_ends(faces)[0], sources[order]
    twisted = np.flatnonzero((twins >= 0) & (tails.take(twins) == tails))
    done["cut {} of a one-sided surface", "edge"], twins[twisted] = len(twisted) // 2, -1
    fans = number_fans(twins)
    originals = np.empty(fans.max() + 1, np.int64)
    originals[fans] = faces
    done["split {}", "non-manifold vertex", "non-manifold vertices"] = int(
        np.count_nonzero(np.bincount(originals) > 1)
    )
    vertices = mesh.vertices.take(originals, axis=0)
    if crowded or len(twisted):
        vertices, fans, parents = _split_double_edges(vertices, fans, twins)
        twins, sources = find_twins(fans), sources[parents]
        pieces = pieces[parents]
    repairs = tuple(words.format(counted(count, *nouns)) for (words, *nouns), count in done.items() if count)
    return Repaired(Mesh(vertices, fans), twins, sources, pieces, repairs)


def _weld(points: np.ndarray, faces: np.ndarray, done: Tally) -> tuple[np.ndarray, ...]:
    """Faces, their sources, and `number_edges`. Only open edges are welded: solids that touch stay apart."""
    faces, sources, edges, sizes = _drop_bad_faces(faces, np.arange(len(faces)), done)
    for shift in _WELD_SHIFTS:
        loose = np.flatnonzero(sizes != 2)
        ends = faces[loose[:, None] // 3, (loose[:, None] + (1, 2)) % 3]
        rim = np.flatnonzero(np.bincount(ends.ravel()))
        cells = (points[rim] * _WELD_CELLS + shift).astype(np.int64) @ (1, 1 << 21, 1 << 42)
        _, firsts, cell = np.unique(cells, return_index=True, return_inverse=True)
        if len(firsts) < len(rim):
            done["welded {}", "vertex", "vertices"] += len(rim) - len(firsts)
            merged = np.arange(len(points), dtype=np.int32)
            merged[rim] = rim[firsts[cell]]
            faces, sources, edges, sizes = _drop_bad_faces(merged[faces], sources, done)
    return faces, sources, edges, sizes


def _drop_bad_faces(faces: np.ndarray, sources: np.ndarray, done: Tally) -> tuple[np.ndarray, ...]:
    a, b, c = faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    proper = (a != b) & (b != c) & (c != a)
    first = first_equal(first_equal(low, high), a ^ b ^ c ^ low ^ high) == np.arange(len(faces))
    done["dropped {}", "zero-area face"] += int(np.count_nonzero(~proper))
    done["dropped {}", "duplicate face"] += int(np.count_nonzero(proper & ~first))
    kept = np.flatnonzero(proper & first)
    if not len(kept):
        raise ShapeliftError(_NO_AREA)
    faces = faces.take(kept, axis=0)
    return faces, sources[kept], *number_edges(faces)


def _pair_crowded(
    points: np.ndarray, faces: np.ndarray, edges: np.ndarray, crowded: np.ndarray, twins: np.ndarray
) -> None:
    """On edges with three or more faces, join those of one sheet first and then the flattest pairs."""
    sheets, against, _ = find_pieces(faces, twins)
    crowded = crowded[np.argsort(edges[crowded], kind="stable")]
    owner = crowded // 3
    apex, tail, tip = (faces[owner, (crowded + k) % 3] for k in range(3))
    along, reach = unit(points[tip] - points[tail]), points[apex] - points[tail]
    inward = unit(np.cross(along, np.cross(reach, along)))
    rising = (tail < tip) != against[owner]
    i = np.arange(len(crowded)).repeat(_RIVALS)
    j = np.minimum(i + 1 + np.arange(len(i)) % _RIVALS, len(crowded) - 1)
    i, j = (each[(edges[crowded[i]] == edges[crowded[j]]) & (i < j)] for each in (i, j))
    one_sheet = np.where(sheets[owner[i]] == sheets[owner[j]], np.where(rising[i] != rising[j], -4, 4), 0)
    costs = one_sheet + np.einsum("nx,nx->n", inward[i], inward[j]).round(4)
    order = np.argsort(costs, kind="stable")
    pairs = np.stack([crowded[i], crowded[j]], axis=1)[order[costs[order] < _SHARPEST_JOINT]]
    while len(pairs):
        best = np.full(len(twins), len(pairs))
        np.minimum.at(best, pairs.ravel(), np.arange(len(pairs)).repeat(2))
        mutual = pairs[(best[pairs] == np.arange(len(pairs))[:, None]).all(axis=1)]
        twins[mutual] = mutual[:, ::-1]
        pairs = pairs[(twins[pairs] < 0).all(axis=1)]


def _choose_faces(
    points: np.ndarray, faces: np.ndarray, twins: np.ndarray, done: Tally
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The faces of the pieces that have area, neighbours together; which to turn over; their pieces.

    An open piece is wound as most of its faces are, and a closed one outward.
    """
    pieces, flip, order = find_pieces(faces, twins)
    flip ^= (np.bincount(pieces, flip) > np.bincount(pieces) / 2)[pieces]
    a, u, v = (points.take(faces[:, k], axis=0) for k in range(3))
    u -= a
    v -= a
    normals = np.cross(u, v)
    face_areas = np.sqrt(np.einsum("fx,fx->f", normals, normals))
    flat = face_areas <= _FLAT * (np.einsum("fx,fx->f", u, u) + np.einsum("fx,fx->f", v, v))
    areas = np.bincount(pieces, face_areas * ~flat)
    real = areas > _WELD_CELLS**-2.0
    if not real.any():
        raise ShapeliftError(_NO_AREA)
    volumes = np.bincount(pieces, np.einsum("fx,fx->f", a, normals) * np.where(flip, -1, 1))
    volumes[pieces[np.flatnonzero(twins < 0) // 3]] = 0
    inverted = volumes < -_FLAT * areas**1.5
    if inverted.any():
        # A shell within the largest solid may be a cavity, which rightly faces inward.
        largest = np.abs(volumes).argmax()
        solid = points[faces[pieces == largest].ravel()]
        sticks_out = ((a <= solid.min(axis=0)) | (a >= solid.max(axis=0))).any(axis=1)
        inverted[(np.bincount(pieces, sticks_out) == 0) & (volumes != 0)] = inverted[largest]
        flip ^= inverted[pieces]
    order = order[real[pieces[order]]]
    done["dropped {}", "zero-area face"] += len(faces) - len(order)
    done["bridged {}", "zero-area face"] = int(np.count_nonzero(flat[order]))
    done["turned {} over", "face"] = int(np.count_nonzero(flip[order]))
    return order, flip[order], (np.cumsum(real) - 1)[pieces[order]]


def _reorder(
    faces: np.ndarray, twins: np.ndarray, order: np.ndarray, flip: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    old = 3 * order.repeat(3) + np.array([[0, 1, 2], [0, 2, 1]]).take(flip, axis=0).ravel()
    new = np.full(len(twins) + 1, -1, np.int32)
    new[old] = np.arange(len(old), dtype=np.int32)
    return faces.take(old).reshape(-1, 3), new.take(twins.take(old))


def _split_double_edges(
    vertices: np.ndarray, faces: np.ndarray, twins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts can leave two edges between one pair of vertices. Halve all but the first; also return parents."""
    edges = number_edges(faces)[0]
    own = np.arange(len(twins))
    leaders = np.where(twins < 0, own, np.minimum(own, twins))
    doubled = np.flatnonzero(leaders != edges)
    halved, midpoint = np.unique(leaders[doubled], return_inverse=True)
    tails, tips = halfedge_ends(faces)
    midpoints = np.full(faces.shape, -1, np.int32)
    midpoints.ravel()[doubled] = len(vertices) + midpoint
    vertices = np.vstack([vertices, (vertices[tails[halved]] + vertices[tips[halved]]) / 2])
    parents = np.arange(len(faces))
    for k in range(3):
        cut, i, j = np.flatnonzero(midpoints[:, k] >= 0), (k + 1) % 3, (k + 2) % 3
        halves, their_midpoints = faces[cut], midpoints[cut]
        faces[cut, j] = halves[:, i] = midpoints[cut, k]
        midpoints[cut, i] = their_midpoints[:, j] = -1
        faces, midpoints = np.vstack([faces, halves]), np.vstack([midpoints, their_midpoints])
        parents = np.concatenate([parents, parents[cut]])
    return vertices, faces, parents
