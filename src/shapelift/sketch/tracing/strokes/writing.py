"""Telling written letters and digits from small holes."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from skimage.measure import points_in_poly

from shapelift.sketch.tracing.polylines import box_of, bulge_of, extent_of, fit_circle, tree_of, xy
from shapelift.sketch.tracing.strokes.graph import Edge, Graph, cycles_in, points_of

_TALLEST_LETTER = 0.22  # of the largest figure
_TALLEST_LETTER_IN_PENS = 11


class _Kind(Enum):
    FIGURE = auto()  # too large for a letter
    LETTER = auto()
    RING = auto()  # round: a hole, or an O
    LOOP = auto()  # any other closed shape: a cut-out, or a 0
    BAR = auto()  # a short line, or a 1


@dataclass(eq=False)
class _Mark:
    edges: list[Edge]
    points: np.ndarray
    extent: float
    kind: _Kind = _Kind.FIGURE


def take_writing(graph: Graph, annotated: bool = False) -> list[np.ndarray]:
    """Remove the writing from the graph, and return its polylines.

    In a drawing known to be `annotated`, small marks that could be either count as writing.
    """
    marks = []
    for edges in graph.components():
        points = np.concatenate([edge.points for edge in edges])
        marks.append(_Mark(edges, points, extent_of([points])))
    if len(marks) < 2:
        return []
    largest = max(0.5 * graph.size, *(mark.extent for mark in marks))
    tallest = max(_TALLEST_LETTER * largest, min(_TALLEST_LETTER_IN_PENS * graph.pen, 0.35 * largest))
    loops = {path[0].edge: points_of(path) for path, closed in graph.paths() if closed}
    for mark in marks:
        if mark.extent < tallest:
            mark.kind = _kind_of(graph, mark, [loops[edge] for edge in mark.edges if edge in loops])
        elif _is_word(mark, tallest) and any(
            other.extent > 0.4 * mark.extent for other in marks if other is not mark
        ):
            mark.kind = _Kind.LETTER
    small = [mark for mark in marks if mark.kind is not _Kind.FIGURE]
    figures = [mark for mark in marks if mark.kind is _Kind.FIGURE and cycles_in(mark.edges)]
    outlines = [_hull(mark.points) for mark in sorted(figures, key=lambda mark: -mark.extent)[:20]]
    enclosed = {
        mark for mark in small if any(points_in_poly(xy(mark.points[:1]), each)[0] for each in outlines)
    }
    _spread(small, enclosed)
    letters = [mark.extent for mark in small if mark.kind is _Kind.LETTER]
    if (letters or annotated) and outlines:
        for mark in small:
            stray = mark not in enclosed and mark.extent < 1.5 * np.median(letters or [0.4 * tallest])
            if mark.kind is _Kind.BAR or stray:
                mark.kind = _Kind.LETTER
    return graph.remove(edge for mark in small if mark.kind is _Kind.LETTER for edge in mark.edges)


def _hull(points: np.ndarray) -> np.ndarray:
    """(64, 2): the outermost point in each direction."""
    ways = np.exp(2j * np.pi * np.arange(64) / 64)[:, None]
    return xy(points[::3][(points[::3] / ways).real.argmax(1)])


def _kind_of(graph: Graph, mark: _Mark, loops: list[np.ndarray]) -> _Kind:
    length = sum(edge.length for edge in mark.edges)
    for loop in loops:
        _, radius, misfit = fit_circle(loop)
        # The tail of a 6 or a 9 is half its height; an overshoot is less, and a centre mark lies within.
        if misfit < 0.09 * radius and 2 * radius > 0.68 * mark.extent:
            return _Kind.RING
        if extent_of([loop]) > 0.75 * mark.extent and len(loop) > 0.78 * length:
            return _Kind.LOOP if cycles_in(mark.edges) == 1 else _Kind.LETTER
    longest = max(mark.edges, key=lambda edge: edge.length)
    if mark.extent < 2.5 * graph.pen or (longest.length > 0.85 * length and bulge_of(longest.points) < 0.13):
        return _Kind.BAR
    return _Kind.LETTER


def _is_word(mark: _Mark, tallest: float) -> bool:
    """Joined letters are low, and go up and down all the way along."""
    low, high = box_of([mark.points])
    box = high - low
    height, across = (box.imag, 1j) if box.real > box.imag else (box.real, 1)
    travel = sum(abs((np.diff(edge.points) / across).real).sum() for edge in mark.edges)
    loose_ends = len(mark.edges) - 2 * cycles_in(mark.edges) + 3
    return height < tallest and travel > max(5 * height, 1.3 * mark.extent) and loose_ends >= 4


def _spread(marks: list[_Mark], enclosed: set[_Mark]) -> None:
    """Loops and bars that stand in a row with letters of their height are letters; so is a 1 beside a 0."""
    if len(marks) < 2:
        return
    middles = np.array([sum(box_of([mark.points])) / 2 for mark in marks])
    tree, pairs = tree_of(middles), []
    for number, mark in enumerate(marks):
        for other_number in tree.query_ball_point(xy(middles[number]), 3 * mark.extent):
            other = marks[other_number]
            if other is not mark and mark.kind is not _Kind.LETTER:
                gap = abs(mark.points[::3, None] - other.points[::3]).min() / mark.extent
                ratio = min(mark.extent, other.extent) / max(mark.extent, other.extent, 1e-9)
                likely_hole = mark in enclosed and mark.kind is _Kind.RING
                if (gap < 0.4 and ratio > 0.75) if likely_hole else (gap < 0.7 and ratio > 0.6):
                    pairs.append((mark, other))
    for _ in range(4):
        for mark, other in pairs:
            one_and_nought = {mark.kind, other.kind} == {_Kind.BAR, _Kind.LOOP}
            if other.kind is _Kind.LETTER or one_and_nought:
                mark.kind = _Kind.LETTER
