"""The faces of a drawing, and following lines that cross at narrow angles.

Pairing the edges at each junction gives every edge to one stroke, which fails where two strokes run together.
"""

from itertools import pairwise

import numpy as np

from shapelift.sketch.geometry.polylines import bulge_of
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, Stroke, points_of

_SHORTEST_LINE = 12  # pen widths
_BULGE = 0.045  # of its length, in a line drawn by hand
_MOST_STEPS = 60  # of the search from one edge


def faces_of(graph: Graph) -> list[list[End]]:
    """The rims of the enclosed regions that have several edges."""
    turning: dict[End, End] = {}
    for ends in graph.at.values():
        fan = sorted(ends, key=lambda end: np.angle(end.heading(3 * graph.pen)))
        turning |= zip(fan, fan[-1:] + fan[:-1], strict=True)
    faces = []
    for start in list(turning):
        face, end = [], start
        while end.far in turning:
            face.append(end)
            end = turning.pop(end.far)
        if len(face) > 1 and ((points := points_of(face))[1:] * points[:-1].conj()).imag.sum() > 0:
            faces.append(face)
    return faces


def take_crossing_lines(graph: Graph) -> list[Stroke]:
    """Remove the long straight paths of each mark in which pairing has lost one."""
    paired = {frozenset((a.far, b)) for path, _ in graph.paths() for a, b in pairwise(path + path[:1])}
    lines = []
    for edges in graph.components():
        straight = {edge for edge in edges if _is_straight(graph, edge.points)}
        found = [
            (_longest_from(graph, end, straight)) for edge in edges if edge in straight for end in edge.ends
        ]
        scored = sorted(
            (each for each in found if each[0] > _SHORTEST_LINE * graph.pen), key=lambda each: -each[0]
        )
        chosen, covered = [], dict[Edge, None]()
        for _, path in scored:
            if sum(end.edge.length * (-1.3 if end.edge in covered else 1) for end in path) > 0:
                chosen.append(path)
                covered |= dict.fromkeys(end.edge for end in path)
        if any(frozenset((a.far, b)) not in paired for path in chosen for a, b in pairwise(path)):
            lines += [Stroke(points_of(path)) for path in chosen]
            graph.remove(covered)
    graph.dissolve()
    return lines


def _is_straight(graph: Graph, points: np.ndarray) -> bool:
    chord = abs(points[-1] - points[0])
    return bulge_of(points) < _BULGE + 0.9 * graph.pen / (chord + 1e-9)


def _longest_from(graph: Graph, start: End, straight: set[Edge]) -> tuple[float, list[End]]:
    """The best straight path that begins at this end, and its length less a charge for bending."""
    best, paths = (0.0, [start]), [[start]]
    for path in paths:
        points = points_of(path)
        chord = points[-1] - points[0]
        best = max(best, (abs(chord) * (1 - 4 * bulge_of(points)), path), key=lambda each: each[0])
        for end in graph.others(path[-1].far) if len(paths) < _MOST_STEPS else ():
            onward = ((end.points[-1] - points[-1]) * chord.conjugate()).real > 0
            if onward and end.edge in straight and _is_straight(graph, np.append(points, end.points)):
                paths.append([*path, end])
    return best
