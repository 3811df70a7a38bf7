"""The structure of a system: its independent pieces, and a sparse Cholesky pattern for each.

Unknowns are eliminated by approximate minimum degree (Amestoy, Davis and Duff 1996). The "elements" of that
method are the equations, and then one clique for each eliminated unknown, which is its column of the factor.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel

_HUB = 64
"""An unknown in more equations than this keeps its first degree, which would be slow to update."""


class Pattern(NamedTuple):
    """Lists are linked: `first_*` gives the head, `next_*` the successor, and -1 ends them."""

    order: np.ndarray
    """The unknowns, piece by piece, in the order of elimination."""
    rows: np.ndarray
    """The equations, piece by piece."""
    order_bounds: np.ndarray
    row_bounds: np.ndarray
    first_use: np.ndarray
    next_use: np.ndarray
    """For each unknown, its places in the flattened (R, 8) columns."""
    starts: np.ndarray
    stops: np.ndarray
    """For each unknown, the entries of its column of the factor."""
    members: np.ndarray
    pivots: np.ndarray
    """For each entry, the unknowns of its row and of its column."""
    first_entry: np.ndarray
    next_entry: np.ndarray
    """For each unknown, the entries of its row of the factor."""


def find_pattern(columns: np.ndarray, count: int) -> Pattern:
    """For equations in `count` unknowns, of which number 0 is the constant."""
    height = len(columns)
    capacity = 12 * height + 2 * count
    while True:
        order, first_use, first_entry = np.full((3, count), -1)
        next_use = np.empty(8 * height, np.int64)
        starts, stops = np.empty((2, height + count), np.int64)
        members, pivots, next_entry = np.empty((3, capacity), np.int64)
        piece_of = np.arange(height + count)
        lists = first_use, next_use, starts, stops, members, pivots, first_entry, next_entry
        eliminated = _eliminate(columns, order, piece_of, *lists)
        if eliminated >= 0:
            break
        capacity *= 3
    # Equations with no unknown left are pieces of their own, with lower numbers than all the others.
    order = order[:eliminated]
    order_pieces, row_pieces = piece_of[height + order], piece_of[:height]
    by_piece, rows = order_pieces.argsort(kind="stable"), row_pieces.argsort(kind="stable")
    pieces = np.append(np.sort(order_pieces[order_pieces == height + order]), height + count)
    bounds = order_pieces[by_piece].searchsorted(pieces), row_pieces[rows].searchsorted(pieces)
    return Pattern(order[by_piece], rows, *bounds, *lists[:2], starts[height:], stops[height:], *lists[4:])


@inner
def _outermost(absorber: np.ndarray, element: int) -> int:
    while absorber[element] != element:
        absorber[element] = absorber[absorber[element]]
        element = absorber[element]
    return element


@kernel
def _eliminate(
    columns: np.ndarray,
    order: np.ndarray,
    absorber: np.ndarray,
    first_use: np.ndarray,
    next_use: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    members: np.ndarray,
    pivots: np.ndarray,
    first_entry: np.ndarray,
    next_entry: np.ndarray,
) -> int:
    """Fill in the pattern, leaving each element's piece in `absorber`; -1 if `members` is too short."""
    height, count = len(columns), len(order)
    degree, uses, seen_in = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count, np.int64)
    outside, measured = np.zeros(len(absorber), np.int64), np.zeros(len(absorber), np.int64)
    visited = np.zeros(len(absorber), np.int64)
    # A stack for each degree, whose nodes are entries, from 1. Outdated nodes are skipped when they surface.
    top, below = np.zeros(count + 1, np.int64), np.zeros(len(members), np.int64)
    used = 1
    for row in range(height):
        starts[row] = used
        for place in range(8):
            unknown = columns[row, place]
            if unknown:
                next_use[8 * row + place] = first_use[unknown]
                first_use[unknown] = 8 * row + place
                if seen_in[unknown] != row + 1:
                    seen_in[unknown], members[used] = row + 1, unknown
                    uses[unknown] += 1
                    used += 1
        stops[row] = used
        for entry in range(starts[row], used):
            degree[members[entry]] = min(degree[members[entry]] + used - starts[row] - 1, count)
    for entry in range(1, used):
        below[entry] = top[degree[members[entry]]]
        top[degree[members[entry]]] = entry

    eliminated = lowest = visit = 0
    while lowest <= count:
        node = top[lowest]
        if node == 0:
            lowest += 1
            continue
        top[lowest], pivot = below[node], members[node]
        if degree[pivot] != lowest:
            continue
        if used + count > len(members):
            return -1
        degree[pivot], order[eliminated] = -1, pivot
        eliminated += 1
        clique = height + pivot
        starts[clique], seen_in[pivot] = used, clique
        use = first_use[pivot]
        while use >= 0:
            element = _outermost(absorber, use >> 3)
            if element != clique:
                absorber[element] = clique
                for entry in range(starts[element], stops[element]):
                    unknown = members[entry]
                    if seen_in[unknown] != clique:
                        seen_in[unknown], members[used], pivots[used] = clique, unknown, pivot
                        next_entry[used] = first_entry[unknown]
                        first_entry[unknown] = used
                        used += 1
            use = next_use[use]
        stops[clique] = used
        # The first pass counts what each neighbouring element has outside the clique; the second sums that.
        for summing in range(2):
            for entry in range(starts[clique], used):
                unknown = members[entry]
                if uses[unknown] > _HUB:
                    continue
                visit += 1
                total, use = used - starts[clique] - 1, first_use[unknown]
                while use >= 0:
                    element = _outermost(absorber, use >> 3)
                    if visited[element] != visit and element != clique:
                        visited[element] = visit
                        if measured[element] != clique:
                            measured[element], outside[element] = clique, stops[element] - starts[element]
                        outside[element] -= 1 - summing
                        total += outside[element]
                    use = next_use[use]
                if summing:
                    degree[unknown] = total = min(total, count)
                    below[entry] = top[total]
                    top[total], lowest = entry, min(lowest, total)
    for element in range(len(absorber)):
        absorber[element] = _outermost(absorber, element)
    return eliminated
