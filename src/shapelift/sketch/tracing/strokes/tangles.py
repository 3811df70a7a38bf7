"""Following strokes that share ink: circles that graze lines, and lines that cross at narrow angles.

Pairing the edges at each junction gives every edge to one stroke, which fails where two strokes run together.
"""

from itertools import pairwise

import numpy as np

from shapelift.sketch.geometry.polylines import bulge_of, fit_circle
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, Stroke, points_of

_GRAZING = 0.65  # radians
_SHORTEST_LINE = 12  # pen widths
_BULGE = 0.045  # of its length, in a line drawn by hand
_MOST_STEPS = 60  # of the search from one edge


def take_grazed_rings(graph: Graph) -> list[Stroke]:
    """Remove each round face that another stroke grazes, but for the edges that the two share."""
    rings, spent = [], list[Edge]()
    for face in faces_of(graph):
        points, own = points_of(face), {end.edge for end in face}
        _, radius, misfit = fit_circle(points)
        if (
            len(own) < len(face)
            or not own.isdisjoint(spent)
            or misfit > 0.06 * radius
            or radius < 2 * graph.pen
        ):
            continue

        def grazed(end: End, own: set[Edge] = own) -> bool:
            return any(
                other.edge not in own and graph.turn(end, other) < _GRAZING for other in graph.others(end)
            )

        entered, left = [grazed(end) for end in face], [grazed(end.far) for end in face]
        if not any(entered + left) or (abs(points - points.mean()) > 1.25 * radius).any():
            continue
        shared: set[Edge] = set()
        for first in np.flatnonzero(entered):
            order = np.roll(np.arange(len(face)), -first)
            run = [face[each].edge for each in order[: np.array(left)[order].argmax() + 1]]
            if any(left) and sum(edge.length for edge in run) < 1.4 * radius:
                shared.update(run)
        rings.append(Stroke(points, closed=True))
        spent += [end.edge for end in face if end.edge not in shared]
    graph.remove(spent)
    graph.dissolve()
    return rings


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
