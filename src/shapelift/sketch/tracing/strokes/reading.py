"""Sorting the centre lines of a drawing into the part, construction lines and annotations."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.tracing.picture.ink import Ink
from shapelift.sketch.tracing.polylines import extent_of
from shapelift.sketch.tracing.strokes.arrows import take_arrows
from shapelift.sketch.tracing.strokes.dashes import take_dashes
from shapelift.sketch.tracing.strokes.extensions import take_extension_lines
from shapelift.sketch.tracing.strokes.graph import End, Graph, Stroke, cycles_in
from shapelift.sketch.tracing.strokes.mending import drop_doubles, join_ends, join_sides, trim_spurs
from shapelift.sketch.tracing.strokes.skeleton import skeleton_of
from shapelift.sketch.tracing.strokes.writing import take_writing


@dataclass(frozen=True, eq=False)
class Reading:
    """What the ink holds, in its pixels."""

    strokes: list[Stroke]
    annotations: list[np.ndarray]
    pen: float
    """The width of a stroke."""
    size: float
    """The longer side of the part."""


def read_strokes(ink: Ink, annotations: bool = True) -> Reading:
    """The mended strokes. Without `annotations`, every mark belongs to the part."""
    graph = skeleton_of(ink)
    _drop_frame_lines(graph, ink.mask.shape)
    dashed = take_dashes(graph)
    _drop_specks(graph)
    graph.measure()
    join_ends(graph, boldly=False)
    apart = []
    if annotations:
        apart = take_writing(graph)
        if arrows := take_arrows(graph, ink.mask, written=bool(apart)):
            apart += arrows + take_writing(graph, annotated=True)
        graph.measure()
    drop_doubles(graph)
    trim_spurs(graph)
    join_ends(graph, boldly=True)
    join_sides(graph)
    trim_spurs(graph)
    if apart:
        apart += take_extension_lines(graph)
    _drop_specks(graph)
    strokes = graph.strokes() + dashed
    size = extent_of(stroke.points for stroke in strokes) if strokes else graph.pen
    return Reading(strokes, apart, graph.pen, size)


def _drop_specks(graph: Graph) -> None:
    for edges in graph.components():
        least = graph.reach(1.0, 0.004) if cycles_in(edges) else graph.reach(2.0, 0.025)
        if extent_of(edge.points for edge in edges) < least:
            graph.remove(edges)


def _drop_frame_lines(graph: Graph, shape: tuple[int, ...]) -> None:
    """Remove what comes in from beyond the frame: a fold, the paper's edge, a bar in a screenshot."""

    def at_frame(end: End) -> bool:
        point = end.points[0]
        margin = min(point.real, point.imag, shape[1] - 1 - point.real, shape[0] - 1 - point.imag)
        return graph.is_free(end) and margin < graph.pen + 2

    paths = graph.paths()
    crossing = [path for path, _ in paths if at_frame(path[0]) and at_frame(path[-1].far)]
    if len(crossing) < len(paths):
        graph.remove(end.edge for path in crossing for end in path)
        graph.dissolve()
        graph.measure()
