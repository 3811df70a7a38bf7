"""Sorting the centre lines of a drawing into the part, construction lines and annotations."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.geometry.polylines import box_of, extent_of, length_of, values_at, xy
from shapelift.sketch.tracing.page.ink import BLANK, NO_DRAWING, Ink
from shapelift.sketch.tracing.strokes.annotations import take_annotations
from shapelift.sketch.tracing.strokes.dashes import take_dashes
from shapelift.sketch.tracing.strokes.graph import End, Graph, Stroke, cycles_in
from shapelift.sketch.tracing.strokes.mending import drop_doubles, join_ends, join_sides, trim_spurs
from shapelift.sketch.tracing.strokes.skeleton import skeleton_of
from shapelift.sketch.tracing.strokes.tangles import take_crossing_lines, take_grazed_rings

_CONVINCING, _SMALLEST_OUTLINE, _SMALLEST_PART = 100, 25, 5  # pen widths
_DOUBTFUL_HAZE, _SOME_HAZE = 0.13, 0.06
_DENSE = 0.1  # of the picture, in ink
_LEAST_PART = 0.15  # of the length of the annotations
_PALE = 0.5  # of the darkness of the part


@dataclass(frozen=True, eq=False)
class Reading:
    """What the ink holds, in its pixels."""

    strokes: list[Stroke]
    annotations: list[np.ndarray]
    pen: float
    """The width of a stroke."""
    size: float
    """The longer side of the part."""


def marks_of(ink: Ink) -> tuple[Graph, list[Stroke]]:
    """The graph of all solid marks, and the dashed strokes."""
    graph = skeleton_of(ink)
    _drop_frame_lines(graph, ink.mask.shape)
    dashed = take_dashes(graph)
    join_ends(graph, boldly=False)
    _drop_specks(graph, 0.01)
    graph.measure()
    return graph, dashed


def read_strokes(ink: Ink, annotations: bool = True) -> Reading:
    """The mended strokes. Without `annotations`, every mark belongs to the part."""
    graph, dashed = marks_of(ink)
    apart = take_annotations(graph, ink.mask) if annotations and graph.edges else []
    graph.measure()
    for _ in range(2):
        drop_doubles(graph)
    trim_spurs(graph)
    join_ends(graph, boldly=True)
    join_sides(graph)
    trim_spurs(graph)
    _drop_specks(graph, 0.1 if apart else 0.03)  # among annotations, loose scraps are more of them
    if annotations:
        apart += _take_pale_strays(graph, ink.strength)
    strokes = take_grazed_rings(graph) + take_crossing_lines(graph)
    strokes += graph.strokes() + dashed
    size = extent_of(stroke.points for stroke in strokes) if strokes else graph.pen
    return Reading(strokes, apart, graph.pen, size)


def check_drawing(reading: Reading, ink: Ink) -> None:
    """Refuse what would give a made-up sketch. A long closed outline is believed most readily."""
    solid = [stroke for stroke in reading.strokes if not stroke.construction]
    drawn = sum(length_of(stroke.points) for stroke in solid)
    closed = sum(length_of(stroke.points) for stroke in solid if stroke.closed)
    written, outlined = sum(map(length_of, reading.annotations)), closed > _CONVINCING * reading.pen
    murky = ink.haze > _DOUBTFUL_HAZE or (ink.haze > _SOME_HAZE and ink.mask.mean() > _DENSE)
    if murky and not (outlined and closed > 0.3 * (drawn + written)):
        raise ShapeliftError(NO_DRAWING)
    if outlined and reading.size > _SMALLEST_OUTLINE * reading.pen:
        return
    if drawn <= _LEAST_PART * written and (written or reading.strokes):
        raise ShapeliftError("shows only writing or dashes. Draw the part's outline as a solid line.")
    if not solid or reading.size < _SMALLEST_PART * reading.pen:
        raise ShapeliftError(BLANK)
    if (
        np.median(values_at(ink.strength, np.concatenate([stroke.points for stroke in solid])))
        < 1.3 * ink.ruling
    ):
        raise ShapeliftError(BLANK)


def _take_pale_strays(graph: Graph, strength: np.ndarray) -> list[np.ndarray]:
    """Remove what is far paler than the part and not within it: creases, and the sheet's own shadow."""
    components = graph.components()
    inks = [np.concatenate([edge.points for edge in edges]) for edges in components]
    darkness = [float(np.median(values_at(strength, points[::3]))) for points in inks]
    figures = [
        n
        for n, edges in enumerate(components)
        if cycles_in(edges) and extent_of([inks[n]]) > 0.25 * graph.size
    ]
    if not figures:
        return []
    part = max(figures, key=darkness.__getitem__)
    low, high = xy(np.array(box_of([inks[part]])))
    return graph.remove(
        edge
        for edges, points, dark in zip(components, inks, darkness, strict=True)
        if dark < _PALE * darkness[part] and ((xy(points) < low) | (xy(points) > high)).any(1).mean() > 0.9
        for edge in edges
    )


def _drop_specks(graph: Graph, share: float) -> None:
    """Remove open marks under this share of the drawing, and closed ones too small to have an inside."""
    for edges in graph.components():
        least = graph.reach(1.0, 0.004) if cycles_in(edges) else graph.reach(2.0, share)
        if extent_of(edge.points for edge in edges) < least:
            graph.remove(edges)


def _drop_frame_lines(graph: Graph, shape: tuple[int, ...]) -> None:
    """Remove what comes in from beyond the frame: a fold, the paper's edge, a bar in a screenshot."""

    def at_frame(end: End) -> bool:
        point = end.points[0]
        margin = min(point.real, point.imag, shape[1] - 1 - point.real, shape[0] - 1 - point.imag)
        return graph.is_free(end) and margin < graph.pen + 2

    if not any(map(at_frame, graph.free_ends())):
        return
    intruders = [
        end.edge for path, _ in graph.paths() if at_frame(path[0]) and at_frame(path[-1].far) for end in path
    ]
    components = graph.components()
    if any(map(cycles_in, components)):
        for edges in components:
            if not cycles_in(edges) and any(at_frame(end) for edge in edges for end in edge.ends):
                intruders += edges
    if len(set(intruders)) < len(graph.edges):
        graph.remove(intruders)
        graph.dissolve()
        graph.measure()
