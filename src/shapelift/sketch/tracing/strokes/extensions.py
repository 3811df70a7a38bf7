"""Peeling extension lines off the part, in a drawing that is known to be annotated."""

import numpy as np

from shapelift.sketch.tracing.polylines import bulge_of, extent_of, tree_of, xy
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, cycles_in


def take_loose_lines(graph: Graph, tips: np.ndarray) -> list[np.ndarray]:
    """Remove the lines that arrows' `tips` touch and that stand clear of the part, before mending joins them."""
    tree, reach, loose = tree_of(tips), graph.reach(2, 0.02), []
    for edges in graph.components():
        if not cycles_in(edges) and all(
            edge.length < 4 * reach or bulge_of(edge.points) < 0.1 for edge in edges
        ):
            free = np.array([end.points[0] for edge in edges for end in edge.ends if graph.is_free(end)])
            if (
                tree.query(xy(free))[0].min() < 3 * reach
                and tree.query(xy(np.concatenate([each.points for each in edges])))[0].min() < reach
            ):
                loose += edges
    return graph.remove(loose)


def take_extension_lines(graph: Graph) -> list[np.ndarray]:
    """Remove, from their free ends, the lines that are no part of an outline."""
    peeled: list[End] = []
    waiting = graph.free_ends()
    while waiting:
        fresh = len(peeled)
        while waiting:
            end = waiting.pop()
            if end.edge in graph.edges and (end.edge.length < 0.3 * graph.size or _is_plain(end.edge)):
                graph.remove([end.edge])
                peeled.append(end.far)
                if len(graph.at[end.far.node]) == 1:
                    waiting += graph.at[end.far.node]
        waiting = [end for root in peeled[fresh:] for end in _beyond_crossing(graph, root)]
    # An open figure has no outline to stop at, and stays whole.
    if not graph.edges or extent_of(edge.points for edge in graph.edges) < 0.4 * graph.size:
        for end in peeled:
            graph.add(end.edge.points, *end.edge.nodes)
        return []
    graph.dissolve()
    return [end.edge.points for end in peeled]


def _is_plain(edge: Edge) -> bool:
    """Whether it goes one way, give or take a bend, as an outline with a gap does not."""
    return bulge_of(edge.points) < 0.3 and abs(edge.points[-1] - edge.points[0]) > 0.75 * edge.length


def _beyond_crossing(graph: Graph, root: End) -> list[End]:
    """The rest of a peeled line, if it crossed the outline or another extension line at `root`.

    Where it only ran on from a side of the part, taking that side would leave the outline open.
    """
    left = graph.at[root.node]
    if len(left) not in (2, 3) or root.edge.length < 2 * graph.pen:
        return []
    onward = min(left, key=lambda end: graph.turn(root, end))
    rest = [end for end in left if end != onward]
    if (
        graph.turn(root, onward) > 0.35
        or bulge_of(onward.points) > 0.08
        or len(graph.at[onward.far.node]) < 3
    ):
        return []
    if len(rest) == 2:
        return [onward] if graph.turn(*rest) < 0.8 else []
    return [onward] if bulge_of(rest[0].points) < 0.08 and len(graph.at[rest[0].far.node]) > 2 else []
