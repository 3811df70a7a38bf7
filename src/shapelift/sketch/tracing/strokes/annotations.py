"""Setting writing, arrows and extension lines apart.

A graph network judges each edge. Its verdicts are then made to agree with what is known of parts: their
outlines close, and a letter is a letter throughout.
"""

import heapq
from itertools import compress

import numpy as np
from scipy import ndimage

from shapelift.sketch.geometry.polylines import bulge_of, extent_of, tree_of, xy
from shapelift.sketch.tracing.perceptrons import annotation_logits, shipped
from shapelift.sketch.tracing.strokes.graph import Edge, Graph, cycles_in
from shapelift.sketch.tracing.strokes.node_features import surroundings

_SURE = 2.5  # the logit from which an edge counts as evidence that the drawing is annotated at all
_LEAST_EVIDENCE = 0.06  # of the drawing, in length
_LETTER = 0.12  # of the drawing: smaller marks are judged whole
_LONGEST_ROW = 3  # of noughts
_CLOSING = 9.0  # the sum of logits that closing an outline is worth
_DANGLING = -4.0  # the logit from which an edge that was left hanging goes too


def split_at_corners(graph: Graph) -> None:
    """An extension line that runs on into a side, or meets a solid arrowhead, makes no junction."""
    reach = round(graph.reach(2.5, 0.012))
    for edge in list(graph.edges):
        if len(edge.points) > 3 * reach:
            chords = edge.points[reach:] - edge.points[:-reach]
            turns = abs(np.angle(chords[reach:] * chords[:-reach].conj()))
            corners = np.flatnonzero(
                (turns == ndimage.maximum_filter1d(turns, 2 * reach + 1)) & (turns > 0.9)
            )
            for corner in corners[::-1]:
                edge, _ = graph.split(edge, corner + reach)


def take_annotations(graph: Graph, mask: np.ndarray) -> list[np.ndarray]:
    """Remove the annotations from the graph, and return their polylines."""
    split_at_corners(graph)
    verdicts = annotation_logits(shipped("annotations"), *surroundings(graph, mask))
    logits = dict(zip(graph.edges, verdicts.tolist(), strict=True))
    logits |= {edge: -_CLOSING for edge in logits if _is_sweeping(edge, graph.size)}
    written = _judge_small_marks(graph, logits)
    apart: set[Edge] = set()
    if sum(edge.length for edge, logit in logits.items() if logit > _SURE) > _LEAST_EVIDENCE * graph.size:
        apart = {edge for edge, logit in logits.items() if logit > 0}
        _close_outlines(graph, logits, apart)
        _peel(graph, logits, apart)
    if not written:  # then lines are annotations only if they leave a whole part behind
        opened = any(len(_kept_at(graph, node, apart)) == 1 for edge in apart for node in edge.nodes)
        apart = set() if opened or len(apart) == len(logits) else apart
    removed = graph.remove(edge for edge in logits if edge in apart)
    graph.dissolve()
    return removed


def _is_sweeping(edge: Edge, size: float) -> bool:
    """Dimension lines are straight and writing is small, so a large, winding edge is neither."""
    return (
        edge.length > size
        and np.ptp(xy(edge.points), axis=0).min() > 0.2 * size
        and bulge_of(edge.points) > 0.2
    )


def _judge_small_marks(graph: Graph, logits: dict[Edge, float]) -> bool:
    """Give each small mark one verdict, and say whether any is writing.

    A plain loop is a hole, however small, unless it stands in a row of writing.
    """
    loops, written = [], False
    for edges in graph.components():
        points = np.concatenate([edge.points for edge in edges])
        if (extent := extent_of([points])) < _LETTER * graph.size:
            lengths = np.array([edge.length + 1 for edge in edges])
            mean = float(np.average([logits[edge] for edge in edges], weights=lengths))
            logits |= dict.fromkeys(edges, mean)
            tails = lengths @ [any(map(graph.is_free, edge.ends)) for edge in edges]
            if mean > 0 and cycles_in(edges) == 1 and tails < 0.1 * lengths.sum():
                loops.append((edges, points, extent))
            elif mean > 0:
                written = True
    looped = {edge for edges, _, _ in loops for edge in edges}
    writing = [edge.points for edge, logit in logits.items() if logit > 0 and edge not in looped]
    for _ in range(_LONGEST_ROW if loops and writing else 0):
        tree = tree_of(np.concatenate(writing))
        beside = [tree.query(xy(points))[0].min() < extent for _, points, extent in loops]
        writing += [loop[1] for loop in compress(loops, beside)]
        loops = list(compress(loops, np.logical_not(beside)))
    logits |= {edge: -_SURE for edges, _, _ in loops for edge in edges}
    return written


def _kept_at(graph: Graph, node: int, apart: set[Edge]) -> list[Edge]:
    return [end.edge for end in graph.at[node] if end.edge not in apart]


def _close_outlines(graph: Graph, logits: dict[Edge, float], apart: set[Edge]) -> None:
    """Give back the doubtful edges that lead from one loose end of the part to another."""
    for start in list(graph.at):
        kept = _kept_at(graph, start, apart)
        if len(kept) != 1 or logits[kept[0]] > -1:
            continue
        queue: list[tuple[float, int, list[Edge]]] = [(0.0, start, [])]
        best = {start: 0.0}
        while queue:
            cost, node, path = heapq.heappop(queue)
            if path and len(_kept_at(graph, node, apart)) == 1:
                apart.difference_update(path)
                break
            for end in graph.at[node]:
                # A stub between two junctions is hard to judge, and harmless to keep.
                further = cost + 1e-3 + logits[end.edge] * min(1.0, end.edge.length / graph.reach(8, 0.04))
                if end.edge in apart and further < best.get(end.far.node, _CLOSING):
                    best[end.far.node] = further
                    heapq.heappush(queue, (further, end.far.node, [*path, end.edge]))


def _peel(graph: Graph, logits: dict[Edge, float], apart: set[Edge]) -> None:
    """Take the doubtful edges that hang from annotations alone."""
    waiting = [node for edge in logits if edge in apart for node in edge.nodes]
    for node in waiting:
        kept = _kept_at(graph, node, apart)
        if len(kept) == 1 and logits[kept[0]] > _DANGLING:
            apart.add(kept[0])
            waiting += kept[0].nodes
