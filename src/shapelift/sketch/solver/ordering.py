"""Symbolic factorisation: a system's connected components, and a sparse Cholesky pattern for each.

Unknowns are eliminated by approximate minimum degree (Amestoy, Davis and Duff 1996). The "elements" of that
method are the equations, and then one clique for each eliminated unknown, which is its column of the factor.
"""

from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel

_PLACES = 8  # slots in an equation
_HUB = 64
"""An unknown in more equations than this keeps its first degree, which would be slow to update."""


class Pattern(NamedTuple):
    """Lists are linked: `first_*` gives the head, `next_*` the successor, and -1 ends them."""

    order: np.ndarray
    """The unknowns, component by component, in the order of elimination."""
    rows: np.ndarray
    """The equations, component by component."""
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
        next_use = np.empty(_PLACES * height, np.int64)
        starts, stops = np.empty((2, height + count), np.int64)
        members, pivots, next_entry = np.empty((3, capacity), np.int64)
        component_of = np.arange(height + count)
        lists = first_use, next_use, starts, stops, members, pivots, first_entry, next_entry
        eliminated = _eliminate(columns, order, component_of, *lists)
        if eliminated >= 0:
            break
        capacity *= 3
    # Equations with no unknown left are components of their own, with lower numbers than all the others.
    order = order[:eliminated]
    order_components, row_components = component_of[height + order], component_of[:height]
    by_component, rows = order_components.argsort(kind="stable"), row_components.argsort(kind="stable")
    components = np.append(np.sort(order_components[order_components == height + order]), height + count)
    bounds = (
        order_components[by_component].searchsorted(components),
        row_components[rows].searchsorted(components),
    )
    return Pattern(
        order[by_component], rows, *bounds, *lists[:2], starts[height:], stops[height:], *lists[4:]
    )


class _QuotientGraph(NamedTuple):
    """Element e has the unknowns `members[starts[e]:stops[e]]`. Clique `height + u` is that of unknown u."""

    absorber: np.ndarray
    """For each element, the clique that absorbed it, or itself."""
    first_use: np.ndarray
    next_use: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    members: np.ndarray
    last_element: np.ndarray
    """For each unknown, one more than the last element that listed it."""
    use_counts: np.ndarray


class _DegreeQueue(NamedTuple):
    """A stack for each degree, whose nodes are entries of `members`, from 1. Outdated nodes stay in it."""

    degree: np.ndarray
    """For each unknown; -1 once it is eliminated."""
    top: np.ndarray
    below: np.ndarray


@inner
def _outermost(absorber: np.ndarray, element: int) -> int:
    while absorber[element] != element:
        absorber[element] = absorber[absorber[element]]
        element = absorber[element]
    return element


@inner
def _enqueue(queue: _DegreeQueue, entry: int, degree: int) -> None:
    queue.below[entry] = queue.top[degree]
    queue.top[degree] = entry


@inner
def _add_equations(graph: _QuotientGraph, queue: _DegreeQueue, columns: np.ndarray) -> int:
    """Make each equation an element, and queue its unknowns. Returns the entries used."""
    members, degree, used = graph.members, queue.degree, 1
    for row in range(len(columns)):
        graph.starts[row] = used
        for place in range(_PLACES):
            unknown = columns[row, place]
            if unknown:
                graph.next_use[_PLACES * row + place] = graph.first_use[unknown]
                graph.first_use[unknown] = _PLACES * row + place
                if graph.last_element[unknown] != row + 1:
                    graph.last_element[unknown], members[used] = row + 1, unknown
                    graph.use_counts[unknown] += 1
                    used += 1
        graph.stops[row] = used
        for entry in range(graph.starts[row], used):
            degree[members[entry]] = min(degree[members[entry]] + used - graph.starts[row] - 1, len(degree))
    for entry in range(1, used):
        _enqueue(queue, entry, degree[members[entry]])
    return used


@inner
def _form_clique(graph: _QuotientGraph, pivot: int, clique: int, used: int) -> int:
    """Absorb the pivot's elements into one that holds all its neighbours. Returns the entries used."""
    graph.starts[clique], graph.last_element[pivot] = used, clique + 1
    use = graph.first_use[pivot]
    while use >= 0:
        element = _outermost(graph.absorber, use // _PLACES)
        if element != clique:
            graph.absorber[element] = clique
            for entry in range(graph.starts[element], graph.stops[element]):
                unknown = graph.members[entry]
                if graph.last_element[unknown] != clique + 1:
                    graph.last_element[unknown], graph.members[used] = clique + 1, unknown
                    used += 1
        use = graph.next_use[use]
    graph.stops[clique] = used
    return used


@inner
def _other_elements(graph: _QuotientGraph, unknown: int, clique: int, found: np.ndarray) -> int:
    """Put the distinct elements of `unknown` but for `clique` in `found`, and count them. A hub has none."""
    count, use = 0, graph.first_use[unknown] if graph.use_counts[unknown] <= _HUB else -1
    while use >= 0:
        element = found[count] = _outermost(graph.absorber, use // _PLACES)
        place = 0
        while found[place] != element:
            place += 1
        count += place == count and element != clique
        use = graph.next_use[use]
    return count


@inner
def _update_degrees(
    graph: _QuotientGraph, queue: _DegreeQueue, clique: int, inside: np.ndarray, found: np.ndarray
) -> int:
    """Bound the degree of each unknown of a new clique, and return the least.

    `inside` holds, for each element, the last clique that it met and how many unknowns they share.
    """
    entries, least = range(graph.starts[clique], graph.stops[clique]), len(queue.degree)
    for entry in entries:
        for place in range(_other_elements(graph, graph.members[entry], clique, found)):
            if inside[found[place], 0] != clique:
                inside[found[place], 0], inside[found[place], 1] = clique, 0
            inside[found[place], 1] += 1
    for entry in entries:
        unknown, degree = graph.members[entry], graph.stops[clique] - graph.starts[clique] - 1
        if graph.use_counts[unknown] <= _HUB:
            for place in range(_other_elements(graph, unknown, clique, found)):
                element = found[place]
                degree += graph.stops[element] - graph.starts[element] - inside[element, 1]
            queue.degree[unknown] = degree = min(degree, len(queue.degree))
            _enqueue(queue, entry, degree)
            least = min(least, degree)
    return least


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
    """Fill in the pattern, leaving each element's component in `absorber`; -1 if `members` is too short."""
    height, count = len(columns), len(order)
    marks, use_counts, degree = (
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
    )
    graph = _QuotientGraph(absorber, first_use, next_use, starts, stops, members, marks, use_counts)
    queue = _DegreeQueue(degree, np.zeros(count + 1, np.int64), np.zeros(len(members), np.int64))
    inside, found = np.zeros((len(absorber), 2), np.int64), np.zeros(_HUB + 1, np.int64)
    used, eliminated, lowest = _add_equations(graph, queue, columns), 0, 0
    while lowest <= count:
        node = queue.top[lowest]
        if node == 0:
            lowest += 1
            continue
        queue.top[lowest], pivot = queue.below[node], members[node]
        if degree[pivot] != lowest:
            continue
        if used + count > len(members):
            return -1
        degree[pivot], order[eliminated] = -1, pivot
        eliminated += 1
        used = _form_clique(graph, pivot, height + pivot, used)
        for entry in range(starts[height + pivot], used):  # the clique is the pivot's column of the factor
            pivots[entry], next_entry[entry] = pivot, first_entry[members[entry]]
            first_entry[members[entry]] = entry
        lowest = min(lowest, _update_degrees(graph, queue, height + pivot, inside, found))
    for element in range(len(absorber)):
        absorber[element] = _outermost(absorber, element)
    return eliminated
