"""Edges and twin halfedges of a triangle mesh, in linear time. Halfedges are numbered as in `core.mesh`."""

import numpy as np

from shapelift.core.jit import bare_kernel


def group_by(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `members`, such that members[starts[k]:starts[k + 1]] are the places of key k < count."""
    starts, members = np.zeros(count + 2, np.int32), np.empty(keys.size, np.int32)
    _count_sort(np.array(keys, np.int32).ravel(), starts, members)
    return starts[:-1], members


@bare_kernel
def _count_sort(keys: np.ndarray, starts: np.ndarray, members: np.ndarray) -> None:
    for i in range(len(keys)):
        starts[keys[i] + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for i in range(len(keys)):
        members[starts[keys[i] + 1]] = i
        starts[keys[i] + 1] += 1


def first_equal(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(N,) for each pair of natural numbers (left[i], right[i]), the first place that holds it."""
    members = group_by(left, int(left.max(initial=0)) + 1)[1]
    firsts, latest = np.empty(len(left), np.int32), np.full(int(right.max(initial=0)) + 1, -1, np.int32)
    _match_pairs(np.array(left, np.int32), np.array(right, np.int32), members, latest, firsts)
    return firsts


@bare_kernel
def _match_pairs(
    left: np.ndarray, right: np.ndarray, members: np.ndarray, latest: np.ndarray, firsts: np.ndarray
) -> None:
    for place in range(len(members)):
        i = members[place]
        if latest[right[i]] < 0 or left[latest[right[i]]] != left[i]:
            latest[right[i]] = i
        firsts[i] = latest[right[i]]


def halfedge_ends(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(3 F,) tails and (3 F,) tips."""
    return (faces.take([1, 2, 0], axis=1).ravel(), faces.take([2, 0, 1], axis=1).ravel())


def number_edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each halfedge, the first one between the same two vertices, and how many there are."""
    tails, tips = halfedge_ends(faces)
    edges = first_equal(np.minimum(tails, tips), np.maximum(tails, tips))
    return edges, np.bincount(edges).astype(np.int32)[edges]


def pair_halfedges(edges: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The twins of the edges that have exactly two halfedges."""
    twins = np.full(len(edges), -1, np.int32)
    seconds = np.flatnonzero((sizes == 2) & (edges != np.arange(len(edges), dtype=np.int32)))
    twins[seconds], twins[edges[seconds]] = edges[seconds], seconds
    return twins


def find_twins(faces: np.ndarray) -> np.ndarray:
    """(3 F,) the other halfedge on the same edge; -1 unless the edge has exactly two."""
    return pair_halfedges(*number_edges(faces))


def rank_edges(faces: np.ndarray) -> np.ndarray:
    """(3 F,) each halfedge's edge, when edges are sorted by their lower vertex and then by the other."""
    (tails, tips), edges = halfedge_ends(faces), number_edges(faces)[0]
    firsts = np.flatnonzero(edges == np.arange(len(edges)))
    tails, tips, ranks = tails[firsts], tips[firsts], np.empty(len(edges), np.int32)
    keys = np.minimum(tails, tips).astype(np.int64) << 32 | np.maximum(tails, tips)
    ranks[firsts[np.argsort(keys)]] = np.arange(len(firsts))
    return ranks[edges]
