"""Stroke extraction: from centre lines to the part's mended strokes, its dashed lines and its annotations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shapelift.sketch.geometry.polylines import bulge_of, extent_of, fit_circle, length_of, smoothed, xy
from shapelift.sketch.tracing.ink.labels import Labels
from shapelift.sketch.tracing.ink.network import DASHED, DIMENSION, EDGE
from shapelift.sketch.tracing.ink.threshold import Ink
from shapelift.sketch.tracing.strokes.conventions import loose_signs
from shapelift.sketch.tracing.strokes.graph import Graph, Stroke, cycles_in
from shapelift.sketch.tracing.strokes.holes import lone_rings, with_dots, without_pointers
from shapelift.sketch.tracing.strokes.mending import (
    drop_doubles,
    drop_slivers,
    drop_tails,
    join_along_ink,
    join_breaks,
    join_ends,
    join_sides,
    trim_spurs,
)
from shapelift.sketch.tracing.strokes.rings import rings_in, take_rings
from shapelift.sketch.tracing.strokes.roles import Roles, assign_roles, split_where_roles_may_change
from shapelift.sketch.tracing.strokes.skeleton import skeleton_of
from shapelift.sketch.tracing.strokes.tangles import take_crossing_lines

_TREMORS, _MOST_BLUR = (0.025, 0.12), 1.8  # pixels off their own trend, of ruled and of sketchy lines
_SHORTEST_DASHED = 0.3  # of the part: shorter dashed lines are centre marks
_ASIDE = 0.03  # of the part: a figure farther from its box is a scrap of something else
_CLICK = 0.03  # of the part: how near to a line a point must be to keep or drop it


@dataclass(frozen=True, eq=False)
class Strokes:
    """What the ink of a view holds, in its pixels."""

    strokes: list[Stroke]
    pen: float
    """The width of a stroke."""
    size: float
    """The longer side of the part."""
    annotations: list[np.ndarray] = field(default_factory=list)
    """The lines that are not the outline, each followed through its junctions."""
    lines: list[tuple[np.ndarray, bool]] = field(default_factory=list)
    """Every line from junction to junction, before mending, and whether it was taken for the outline."""
    signs: list[np.ndarray] = field(default_factory=list)
    """The points of each lone digit that the network did not take for writing."""
    pictorial: float | None = None
    """The chance that they show a solid seen at an angle, if the networks were asked."""
    exact: bool = False
    """True for a real object's outline, which has no slips of the hand to forgive."""


def strokes_of(ink: Ink) -> Strokes:
    """The strokes of ink that all belongs to the part."""
    graph = skeleton_of(ink)
    join_ends(graph, boldly=False)
    strokes = _mended(graph, ink.strength, False)
    return Strokes(strokes, graph.pen, extent_of(each.points for each in strokes) if strokes else graph.pen)


def sorted_strokes(
    labels: Labels,
    roles_at: Roles,
    box: np.ndarray,
    is_foreign: Callable[[np.ndarray], np.ndarray],
    choices: Sequence[tuple[complex, bool]] = (),
) -> Strokes:
    """The strokes of a view that lies about in this `box`, given by two corners.

    Lines that are mostly at foreign points are no part of it.

    `choices` are points, and whether the line at each is to be kept.
    """
    graph = skeleton_of(labels.ink, labels.plain)
    graph.size = size = extent_of([box])
    if not labels.plain:
        join_breaks(graph)
    if choices or not labels.plain:
        split_where_roles_may_change(graph, roles_at)
    forced = {edge: False for edge in graph.edges if is_foreign(edge.points[::3]).mean() > 0.5}
    for point, kept in choices:
        nearest = min(graph.edges, key=lambda edge: abs(edge.points - point).min())
        if abs(nearest.points - point).min() < graph.reach(3, _CLICK):
            forced[nearest] = kept
    digits = loose_signs(graph, labels)
    signs = [np.concatenate([edge.points for edge in edges]) for edges in digits]
    forced = {edge: False for edges in digits for edge in edges} | forced
    roles, pictorial = assign_roles(graph, roles_at, labels, forced)
    for edges in graph.part(edge for edge, role in roles.items() if role == EDGE).components():
        places = xy(np.concatenate([edge.points for edge in edges]))
        if abs(places - places.clip(*xy(box))).max(1).min() > _ASIDE * size and not any(
            map(forced.get, edges)
        ):
            roles |= dict.fromkeys(edges, DIMENSION)
    lines = [(edge.points, role == EDGE) for edge, role in roles.items()]
    thin = graph.part(edge for edge, role in roles.items() if role != EDGE)
    dashed = graph.part(edge for edge, role in roles.items() if role == DASHED)
    graph.remove([edge for edge, role in roles.items() if role != EDGE])
    for each in (graph, thin, dashed):
        each.dissolve()
    if graph.edges:
        graph.pen = max(graph.pen, labels.pen_along([edge.points for edge in graph.edges]))
        graph.pen *= 1 if labels.plain else _blur_of(graph)
        graph.measure()
        join_ends(graph, boldly=False)
        if not choices:
            join_along_ink(graph, labels.darkness)
    strokes = _mended(graph, labels.line, bool(thin.edges) and not any(kept for _, kept in choices))
    dotted = with_dots(labels, strokes, graph.pen)
    rings = [each for each in dotted if each not in strokes] + lone_rings(labels, dotted, signs)
    strokes = [each for each in strokes if each in dotted]
    rings = [
        each
        for each in rings
        if all(kept or abs(each.points - point).min() > graph.reach(3, _CLICK) for point, kept in choices)
    ]
    strokes, lines = strokes + rings, lines + [(each.points, True) for each in rings]
    size = extent_of(each.points for each in strokes) if strokes else size
    join_ends(dashed, boldly=False)
    guides = [
        each for each in dashed.strokes() if _is_guide(each, size) and is_foreign(each.points).mean() < 0.5
    ]
    strokes += [Stroke(each.points, each.closed, construction=True) for each in guides] if strokes else []
    return Strokes(
        strokes, graph.pen, size, [each.points for each in thin.strokes()], lines, signs, pictorial
    )


def _blur_of(graph: Graph) -> float:
    """A line of many short strokes wanders within its bundle, and is only as exact as a broader pen's."""
    tremor = np.median(np.concatenate([abs(edge.points - smoothed(edge.points, 4)) for edge in graph.edges]))
    return float(np.interp(tremor, _TREMORS, (1, _MOST_BLUR)))


def _is_guide(stroke: Stroke, size: float) -> bool:
    """Whether a dashed stroke is long and plain enough to be worth construction geometry."""
    points = stroke.points
    plain = stroke.closed or bulge_of(points) < 0.04 or fit_circle(points)[2] < 0.01 * size
    return length_of(points) > _SHORTEST_DASHED * size and bool(plain)


def _mended(graph: Graph, strength: np.ndarray, annotated: bool) -> list[Stroke]:
    """An `annotated` drawing leaves more scraps, so larger ones are dropped."""
    rings = rings_in(graph)
    drop_slivers(graph, strength, lambda: {edge for ring in rings for edge in ring.edges(graph)})
    _drop_specks(graph, 0.01)
    graph.measure()
    for _ in range(2):
        drop_doubles(graph)
    trim_spurs(graph)
    join_ends(graph, boldly=True)
    join_sides(graph)
    trim_spurs(graph)
    if annotated:
        drop_tails(graph)
    circles = take_rings(graph, rings_in(graph, rings))
    _drop_specks(graph, 0.1 if annotated else 0.03)
    return without_pointers(circles + take_crossing_lines(graph) + graph.strokes(), graph.size, graph.pen)


def _drop_specks(graph: Graph, share: float) -> None:
    """Remove open marks under this share of the drawing, and closed ones too small to have an inside."""
    for edges in graph.components():
        least = graph.reach(1.0, 0.004) if cycles_in(edges) else graph.reach(2.0, share)
        if extent_of(edge.points for edge in edges) < least:
            graph.remove(edges)
