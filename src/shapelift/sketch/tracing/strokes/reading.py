"""Sorting the centre lines of a drawing into the part, construction lines and annotations."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.tracing.picture.ink import Ink
from shapelift.sketch.tracing.polylines import extent_of
from shapelift.sketch.tracing.strokes.annotations import take_annotations
from shapelift.sketch.tracing.strokes.dashes import take_dashes
from shapelift.sketch.tracing.strokes.graph import End, Graph, Stroke, cycles_in
from shapelift.sketch.tracing.strokes.mending import drop_doubles, join_ends, join_sides, trim_spurs
from shapelift.sketch.tracing.strokes.skeleton import skeleton_of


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
    drop_doubles(graph)
    trim_spurs(graph)
    join_ends(graph, boldly=True)
    join_sides(graph)
    trim_spurs(graph)
    _drop_specks(graph, 0.03)
    strokes = graph.strokes() + dashed
    size = extent_of(stroke.points for stroke in strokes) if strokes else graph.pen
    return Reading(strokes, apart, graph.pen, size)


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
