"""Deciding which lines are the part's outline: a 0-1 program over the graph of all centre lines.

The network gives each edge its odds. Since outlines close, each end that is left hanging has a price too, so
a doubtful line is kept where it closes an outline, and dropped where it sticks out of one.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, sparse
from scipy.optimize import LinearConstraint, milp

from shapelift.sketch.geometry.polylines import tree_of, values_at, xy
from shapelift.sketch.tracing.ink.labels import Labels
from shapelift.sketch.tracing.ink.network import DASHED, DIMENSION, EDGE
from shapelift.sketch.tracing.strokes.conventions import extension_lines, objections, radius_lines
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph
from shapelift.sketch.tracing.strokes.pens import pen_features, pen_odds
from shapelift.sketch.tracing.strokes.rings import rings_in

Roles = Callable[[np.ndarray], np.ndarray]
"""(N,) points -> (N, 3) log chances of each role."""

_SUREST = 4.0  # a logit is cut off here, since the network is too sure of itself on real ink
_LEAST_DOUBT = 0.2  # the weight of the conventions against a line that the network is sure of
_EVIDENCE = 0.1  # of the drawing: the length of line that counts as one observation
_HANGING = 5.0  # in logits: the price of a loose end in an annotated drawing
_UNFINISHED = 0.5  # and of one that can be mended, or is in a drawing with nothing else that it could be
_CUT_SHORT = 2.0  # and of a line that crosses the outline, but is outline on one side only
_STRAIGHT = 0.35  # radians
_BENEFIT = 0.6  # of the doubt, since prices only ever count against a line
_ROUND, _SOLID = 1.5, 0.3  # for a line on a whole circle, if its chance of being dashed is below this
_FAINT, _CLEAR = 5.0, 0.5  # against a line that the network hardly sees, down from this chance
_LEAST_OUTLINE, _LEAST_SURE = 0.25, 2.0  # a share of all lines, and the odds that they are raised to
_MOST_SHIFT = 1.5  # by which they are raised
_ANNOTATED = 0.15  # the share of all lines from which a drawing counts as annotated
_MENDABLE = 4.0, 0.05  # pen widths, and share of the drawing: the widest gap at such an end
_MOST_NODES = 200  # of the search tree; nearly every drawing is settled at its root


def odds_of(roles: np.ndarray) -> np.ndarray:
    """Log odds of the outline against the other roles."""
    return (roles[:, EDGE] - np.logaddexp(roles[:, DIMENSION], roles[:, DASHED])).clip(-_SUREST, _SUREST)


def split_where_roles_may_change(graph: Graph, roles_at: Roles) -> None:
    """At corners, and where the odds change sign: an extension line may run straight on into a side."""
    reach = round(graph.reach(2.5, 0.012))
    long = [edge for edge in graph.edges if len(edge.points) > 3 * reach]
    for edge, roles in zip(long, _sampled(long, roles_at), strict=True):
        chords = edge.points[reach:] - edge.points[:-reach]
        turns = abs(np.angle(chords[reach:] * chords[:-reach].conj()))
        peaks = (turns == ndimage.maximum_filter1d(turns, 2 * reach + 1)) & (turns > 0.9)
        cuts = (np.flatnonzero(peaks) + reach).tolist()
        kept = ndimage.uniform_filter1d(odds_of(roles), 2 * reach + 1) > 0
        for change in np.flatnonzero(np.diff(kept)).tolist():
            if all(abs(change - cut) > 2 * reach for cut in (0, len(kept), *cuts)):
                cuts.append(change)
        for cut in sorted(cuts, reverse=True):
            edge, _ = graph.split(edge, cut)


def _sampled(edges: list[Edge], roles_at: Roles) -> list[np.ndarray]:
    if not edges:
        return []
    roles = roles_at(np.concatenate([edge.points for edge in edges]))
    return np.split(roles, np.cumsum([len(edge.points) for edge in edges])[:-1])


def _mendable_ends(graph: Graph, odds: np.ndarray) -> set[End]:
    """The free ends that lie near another likely outline, but for the one that they branch from."""
    likely, ends = [edge for edge, each in zip(graph.edges, odds, strict=True) if each > 0], graph.free_ends()
    if not (likely and ends):
        return set()
    owners = np.repeat(np.arange(len(likely)), [len(edge.points[::3]) for edge in likely])
    tree, reach = tree_of(np.concatenate([edge.points[::3] for edge in likely])), graph.reach(*_MENDABLE)
    near = tree.query_ball_point(xy(np.array([end.points[0] for end in ends])), reach)
    return {
        end
        for end, found in zip(ends, near, strict=True)
        if any(
            likely[k] is not end.edge and (end.edge.length > 2 * reach or end.far.node not in likely[k].nodes)
            for k in set(owners[found])
        )
        or (abs(end.points[0] - end.points[-1]) < reach < end.edge.length / 3)
    }


def assign_roles(
    graph: Graph, roles_at: Roles, labels: Labels, forced: dict[Edge, bool], leniency: float = 0.0
) -> dict[Edge, int]:
    """The role of each edge of a graph. `forced` says of some that they are outline, or are not.

    `leniency` is added to the log odds of every edge.
    """
    edges = list(graph.edges)
    if labels.plain:
        return {edge: EDGE if forced.get(edge, True) else DIMENSION for edge in edges}
    samples = _sampled(edges, roles_at)
    lengths = np.array([edge.length for edge in edges]) / (_EVIDENCE * graph.size)
    odds = np.array([odds_of(each).mean() for each in samples])
    # Some of a drawing is its outline, however unsure the network is of this hand.
    odds += np.clip(
        _LEAST_SURE - np.quantile(odds, 1 - _LEAST_OUTLINE, weights=lengths + 1e-9, method="inverted_cdf"),
        0,
        _MOST_SHIFT,
    )
    doubt = np.interp(odds, (1, _SUREST), (1, _LEAST_DOUBT))
    against = objections(graph, labels, dict(zip(edges, doubt, strict=True)))
    odds -= [against.get(edge, 0.0) for edge in edges]
    against = extension_lines(graph, dict(zip(edges, odds, strict=True)))
    odds -= doubt * [against.get(edge, 0.0) for edge in edges]
    strengths = np.array([values_at(labels.line, edge.points).mean() for edge in edges]) / 255
    odds -= _FAINT * (1 - strengths / _CLEAR).clip(0)
    annotated = min(1.0, float(lengths @ (odds < -1) / (_ANNOTATED * lengths.sum())))
    odds += pen_odds(pen_features(labels.pixels, [edge.points for edge in edges]), odds, lengths)
    numbers = {edge: number for number, edge in enumerate(edges)}
    for ring in rings_in(graph):  # one role for the whole of a circle, which is never a dimension
        for edge in radius_lines(graph, ring.center, ring.radius) if labels.texts else ():
            odds[numbers[edge]] -= _SUREST
        own = [numbers[edge] for edge in ring.edges(graph)]
        if np.exp(np.concatenate([samples[k][:, DASHED] for k in own])).mean() < _SOLID:
            odds[own] = np.maximum(odds[own], np.average(odds[own], weights=lengths[own]) + _ROUND)
    gains = (odds + _BENEFIT + leniency) * np.minimum(lengths, np.sqrt(lengths))
    nodes = [ends for ends in graph.at.values() if ends]

    for edge, kept in forced.items():
        gains[numbers[edge]] = 1e3 if kept else -1e3
    hanging, mendable = _UNFINISHED + annotated * (_HANGING - _UNFINISHED), _mendable_ends(graph, odds)

    # Each rule is a sum of signed edges, which must reach its bound unless the rule's price is paid.
    rules: list[tuple[list[tuple[Edge, int]], int, float]] = []
    for ends in nodes:
        crossing = len(ends) == 4 and all(
            min(graph.turn(a, b) for b in ends if b != a) < _STRAIGHT for a in ends
        )
        for end in ends:
            others = [other.edge for other in ends if other != end]
            rules.append(
                (
                    [(end.edge, -1), *((each, 1) for each in others)],
                    0,
                    _UNFINISHED if end in mendable else hanging,
                )
            )
            if crossing:
                rules.append(([(end.edge, 1), *((each, -1) for each in others)], -2, _CUT_SHORT))
    rows, columns, signs = np.array(
        [(row, numbers[edge], sign) for row, rule in enumerate(rules) for edge, sign in rule[0]]
    ).T
    matrix = sparse.hstack(
        [sparse.csr_array((signs, (rows, columns)), (len(rules), len(edges))), sparse.eye_array(len(rules))]
    )
    result = milp(
        np.append(-gains, [price for _, _, price in rules]),
        integrality=np.arange(matrix.shape[1]) < len(edges),
        bounds=(0, 1),
        constraints=LinearConstraint(matrix, [bound for _, bound, _ in rules]),
        options={"node_limit": _MOST_NODES},
    )
    outline = gains > 0 if result.x is None else result.x[: len(edges)] > 0.5
    if lengths[outline].sum() < 0.3 * lengths[(odds > 1) & (gains > 0)].sum():
        outline |= (odds > 1) & (gains > 0)  # this outline is open
    return {
        edge: EDGE if kept else 1 + int(np.exp(roles[:, 1:]).sum(0).argmax())
        for edge, kept, roles in zip(edges, outline, samples, strict=True)
    }
