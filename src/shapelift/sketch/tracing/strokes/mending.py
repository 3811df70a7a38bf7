"""Closing gaps, and trimming overshoots and strokes that were drawn twice."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from shapelift.sketch.geometry.polylines import (
    angle_between,
    extent_of,
    length_of,
    resampled,
    tree_of,
    values_at,
    xy,
)
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, points_of
from shapelift.sketch.tracing.strokes.tangles import faces_of

# Each in pen widths, and as a share of the drawing.
_NEAR_GAP = 3.0, 0.03  # is closed whichever way the strokes point
_AIMED_GAP = 7.0, 0.07  # is closed if the strokes head into it
_SPUR = 3.5, 0.035
_STUB = 3.5, 0.08  # a spur on an outline that goes on to both sides
_OVERSHOOT = 7.0, 0.07
_DOUBLING = 1.8, 0.022
_TAIL = 0.3  # of the drawing
_CLOSED_CORE = 0.8  # of the drawing: the extent of the cycles of an outline that closes
_SLIVER = 2.0, 0.018  # the mean width of a face that tapers to a point at both ends
_CUSP = 0.6  # radians
_INKED_GAP, _MOST_ENDS = 0.4, 100
_BREAK = 2.5  # pen widths
_SLIVER_ROUNDS = 4
_BROAD = 1.5  # the coarseness from which a loose tail is never meant
_LOOP_GAP = 0.15  # of its length, by which a stroke may miss its own start


def join_ends(graph: Graph, boldly: bool) -> None:
    """Bridge the gaps between pairs of free ends, the narrowest first."""
    ends = graph.free_ends()
    if len(ends) < 2:
        return
    tips = np.array([end.points[0] for end in ends])
    limit = graph.reach(*(_AIMED_GAP if boldly else _NEAR_GAP))
    pairs = set(tree_of(tips).query_pairs(limit))
    numbers = {end: number for number, end in enumerate(ends)}
    pairs |= {(numbers[end], numbers[end.far]) for end in ends if end.far in numbers and end.side == 0}
    for first, second in sorted(pairs, key=lambda pair: (abs(tips[pair[0]] - tips[pair[1]]), pair)):
        if graph.is_free(ends[first]) and graph.is_free(ends[second]):
            bridge = _bridge(graph, ends[first], ends[second], boldly)
            if bridge is not None:
                graph.add(resampled(bridge, 1), ends[first].node, ends[second].node)
    graph.dissolve()


def join_breaks(graph: Graph) -> None:
    """Bridge the breaks of a pen's width or two in a line, where the labeller wavered beside other ink."""
    ends = [end for end in graph.free_ends() if end.edge.length > 2 * graph.pen]
    tips = np.array([end.points[0] for end in ends], complex)
    for a, b in sorted(tree_of(tips).query_pairs(_BREAK * graph.pen)):
        first, second = ends[a], ends[b]
        if graph.is_free(first) and graph.is_free(second) and graph.turn(first, second) < _CUSP:
            graph.add(resampled(tips[[a, b]], 1), first.node, second.node)
    graph.dissolve()


def join_along_ink(graph: Graph, darkness: np.ndarray) -> None:
    """Bridge wide gaps in a straight line where the ink goes on, as it does along a dark ruling."""
    ends = [end for end in graph.free_ends() if end.edge.length > 4 * graph.pen][:_MOST_ENDS]
    aims = {end: -end.heading(graph.reach(8, 0.08)) for end in ends}
    gaps = {(a, b): b.points[0] - a.points[0] for a, b in combinations(ends, 2)}
    for (first, second), gap in sorted(gaps.items(), key=lambda item: abs(item[1])):
        in_line = min((gap / aims[first]).real, (-gap / aims[second]).real) > 0.98 * abs(gap)
        if in_line and abs(gap) < _INKED_GAP * graph.size and graph.is_free(first) and graph.is_free(second):
            bridge = resampled(first.points[0] + np.array([0, gap]), 1)
            tones = values_at(darkness, bridge[:, None] + 1j * aims[first] * np.arange(-3, 4)).max(1)
            if np.percentile(tones, 10) > 0.7 * np.median(values_at(darkness, first.points)):
                graph.add(bridge, first.node, second.node)
    graph.dissolve()


def _coarseness(graph: Graph) -> float:
    """From 1 to 2. Who draws with a finger or a broad marker misses by more than its width explains."""
    return float(np.clip(graph.pen / graph.size / 0.027, 1, 2))


def _aim(graph: Graph, end: End) -> complex:
    return -end.heading(min(graph.reach(4, 0.04), max(end.edge.length / 5, 2 * graph.pen)), graph.pen / 2)


def _bridge(graph: Graph, first: End, second: End, boldly: bool) -> np.ndarray | None:
    """The way that the pen would have gone: straight across, or by the corner that both ends aim at."""
    start, stop = first.points[0], second.points[0]
    out, back, gap = _aim(graph, first), _aim(graph, second), stop - start
    width = abs(gap)
    if first.edge is second.edge:
        if width > _LOOP_GAP * _coarseness(graph) * first.edge.length or (
            not boldly and width > graph.reach(*_AIMED_GAP)
        ):
            return None
    elif width > max(1.5 * graph.pen, 0.8 * max(first.edge.length, second.edge.length)):
        return None
    elif first.far.node == second.far.node and _coarseness(graph) > _BROAD:
        return None  # two tails of a crossed corner
    ahead = (gap / out).real, (-gap / back).real
    if max(ahead) < -0.5 * graph.pen and (out / back).real < 0:
        return None  # they have passed each other
    crossing = (out / back).imag
    if abs(crossing) > 0.45 or (abs(crossing) > 0.15 and (out / back).real > 0):
        run, other_run = (gap / back).imag / crossing, (gap / out).imag / crossing
        if min(run, other_run) > -graph.pen and max(run, other_run) < 1.5 * width + graph.pen:
            return np.array([start, start + run * out, stop] if min(run, other_run) > 0 else [start, stop])
        if abs(crossing) > 0.45 and min(run, other_run) < -graph.pen and max(run, other_run) > 0:
            return None  # one stops short of the other's side
    in_line = min(ahead) > 0.85 * width
    near = width < graph.reach(*_NEAR_GAP) and (boldly or width < 2 * graph.pen or sum(ahead) > 0.7 * width)
    return np.array([start, stop]) if in_line or near or (boldly and first.edge is second.edge) else None


def join_sides(graph: Graph) -> None:
    """Bridge from each free end to the stroke that it stops short of."""
    edges = list(graph.edges)
    if not (ends := graph.free_ends()):
        return
    points = np.concatenate([edge.points for edge in edges])
    owners = np.repeat(np.arange(len(edges)), [len(edge.points) for edge in edges])
    places = np.concatenate([np.arange(len(edge.points)) for edge in edges])
    numbers, tree = {edge: number for number, edge in enumerate(edges)}, tree_of(points)
    near, far = graph.reach(*_NEAR_GAP), 0.75 * graph.reach(*_AIMED_GAP)
    hits = []
    for end in ends:
        tip = end.points[0]
        found = np.array(tree.query_ball_point(xy(tip), far))
        ways = (points[found] - tip) / _aim(graph, end)
        behind = abs(places[found] - end.side * (len(end.points) - 1))
        own = (owners[found] == numbers[end.edge]) & (behind < 3 * abs(ways) + 2 * graph.pen)
        aimed = (abs(ways.imag) < 0.35 * ways.real) & (abs(ways) < 0.5 * end.edge.length)
        beside = (abs(ways) < min(near, 0.5 * end.edge.length)) & (ways.real > -0.3 * abs(ways))
        costs = np.where(~own & (aimed | beside), abs(ways) + 0.7 * abs(ways.imag), np.inf)
        if np.isfinite(costs.min()):
            hits.append((costs.min(), end.node, tip, found[costs.argmin()]))
    halves: dict[Edge, tuple[Edge, Edge]] = {}
    for _, node, tip, hit in sorted(hits, key=lambda each: each[0]):
        edge, place = edges[owners[hit]], places[hit]
        while edge in halves:
            head, tail = halves[edge]
            edge, place = (head, place) if place < len(head.points) else (tail, place - len(head.points) + 1)
        if len(graph.at[node]) != 1 or edge not in graph.edges:
            continue
        if 0 < place < len(edge.points) - 1:
            halves[edge] = graph.split(edge, place)
            target = halves[edge][1].nodes[0]
        else:
            target = edge.nodes[bool(place)]
        graph.add(resampled(np.array([tip, points[hit]]), 1), node, target)
        # Where two ends overlap, the one that was passed is spare, and must not be joined as well.
        for half in halves.get(edge, ()):
            if any(map(graph.is_free, half.ends)) and half.length < graph.reach(*_OVERSHOOT):
                graph.remove([half])
                break
    graph.dissolve()


def trim_spurs(graph: Graph) -> None:
    """Remove the stubs that run on past a junction, the shortest first."""
    for _ in range(2):
        for end in sorted(graph.free_ends(), key=lambda end: end.edge.length):
            if len(graph.at[end.far.node]) > 2 and _is_spur(graph, end.far):
                graph.remove([end.edge])
        graph.dissolve()


def _is_spur(graph: Graph, root: End) -> bool:
    length, others = root.edge.length, graph.others(root)
    if length < graph.reach(*_SPUR):
        return length < 0.5 * max(other.edge.length for other in others)
    if length < graph.reach(*_STUB) and sum(not graph.is_free(other.far) for other in others) > 1:
        return length < 0.5 * max(other.edge.length for other in others)
    reach = graph.reach(6, 0.05)
    coarseness = _coarseness(graph)
    if coarseness > _BROAD and any(
        other.edge.length > 1.5 * length and not graph.is_free(other.far) for other in others
    ):
        return True
    return length < coarseness * graph.reach(*_OVERSHOOT) and any(
        angle_between(-root.heading(reach), other.heading(reach)) < 0.6
        and length < 0.5 * coarseness * extent_of([other.points])
        for other in others
    )


def drop_slivers(graph: Graph, strength: np.ndarray, spared: Callable[[], set[Edge]]) -> None:
    """Open each face that is too thin or too small to be meant, by removing its faintest edge.

    Faces beside the `spared` edges stay: a circle makes slivers with all that it touches.
    """
    for _ in range(_SLIVER_ROUNDS):
        faint, kept = list[Edge](), spared()
        for face in faces_of(graph):
            points, edges = points_of(face), [end.edge for end in face]
            if len(set(edges)) < len(edges) or not kept.isdisjoint(edges):
                continue  # the first is a loose line, walked there and back
            width = (points[1:] * points[:-1].conj()).imag.sum() / length_of(points)
            reach = min(graph.reach(5, 0.04), 0.6 * max(edge.length for edge in edges))
            cusps = sum(
                angle_between(before.far.heading(reach), after.heading(reach)) < _CUSP
                for before, after in zip(face, face[1:] + face[:1], strict=True)
            )
            if cusps and width < graph.reach(*_SLIVER) * min(cusps, 2) / 2 and set(edges).isdisjoint(faint):
                faint.append(min(edges, key=lambda edge: values_at(strength, edge.points).mean()))
        if not faint:
            break
        graph.remove(faint)
        graph.dissolve()


def drop_tails(graph: Graph) -> None:
    """Where the outline closes, a short line that leads nowhere is left over from something else."""
    core = graph.core()
    core.measure()
    if core.size < _CLOSED_CORE * graph.size:
        return
    for edges in graph.part(edge for edge in graph.edges if edge not in core.edges).components():
        if extent_of(edge.points for edge in edges) < _TAIL * graph.size:
            graph.remove(edges)
    graph.dissolve()


def drop_doubles(graph: Graph) -> None:
    """Remove each stroke that runs close beside a longer one all the way, loose or branching off it."""
    edges = sorted(graph.edges, key=lambda edge: edge.length)
    if not edges:
        return
    owners = np.repeat(np.arange(len(edges)), [len(edge.points[::2]) for edge in edges])
    tree, reach = tree_of(np.concatenate([edge.points[::2] for edge in edges])), graph.reach(*_DOUBLING)
    gone = np.zeros(len(edges), bool)
    for number, edge in enumerate(edges):
        free = sum(map(graph.is_free, edge.ends))
        if edge.length > reach * free and all(
            graph.is_free(end) or _branches_off(graph, end) for end in edge.ends
        ):
            gone[number] = True
            beside = reach if free else min(reach, 0.14 * edge.length + 0.5 * graph.pen)
            near = tree.query_ball_point(xy(resampled(edge.points, reach / 2)), beside)
            gone[number] = np.mean([not gone[owners[found]].all() for found in near]) > 0.9
            graph.remove([edge] if gone[number] else [])
    graph.dissolve()


def _branches_off(graph: Graph, end: End) -> bool:
    """Whether it leaves a junction at a narrow angle to another edge."""
    others, reach = graph.others(end), min(graph.reach(8, 0.05), 0.7 * end.edge.length)
    return len(others) > 1 and any(
        other.edge is not end.edge and angle_between(end.heading(reach), other.heading(reach)) < 0.6
        for other in others
    )
