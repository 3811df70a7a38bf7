"""From pieces of ink to primitives whose corners meet and whose intended relations hold.

Each piece is fitted alone, and each vertex put where its curves meet. The solver then makes the least change.
"""

from collections import Counter
from itertools import compress

import numpy as np

from shapelift.sketch.autoconstrain.beautification import tidy
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import as_complex, fit_circle, fit_line, length_of, unit, xy
from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Primitive, as_xy
from shapelift.sketch.solver import RowSpace
from shapelift.sketch.tracing.fit.intent import Relation
from shapelift.sketch.tracing.fit.junctions import Figure
from shapelift.sketch.tracing.fit.segmentation import Piece

_ANCHOR = 0.02  # holds a vertex along curves that run on smoothly, and so do not fix it
_MOST_SLIDE = 0.3  # of the shorter piece: how far a joint may move to where the two touch
_NOISE = 0.013  # of the drawing; a relation may move a point by three times this, and a pen's width
_RANK_TOLERANCE = 1e-3


class _Carrier:
    """The whole line or circle on which a piece lies."""

    def __init__(self, piece: Piece, pen: float) -> None:
        points, self.way, self.radius = piece.points, 0j, np.inf
        if piece.type == "line":
            margin = int(min(pen, 0.15 * len(points)))  # the pen rounds corners
            self.center, self.way = map(complex, fit_line(points[margin : len(points) - margin])[:2])
        else:
            center, radius, _ = fit_circle(points)
            self.center, self.radius = complex(center), float(radius)

    def normal(self, point: complex) -> complex:
        return 1j * self.way or complex(unit(np.array(point - self.center)))

    def nearest(self, point: complex) -> complex:
        if self.way:
            return self.center + self.way * ((point - self.center) / self.way).real
        return self.center + self.radius * self.normal(point)


def refined(figure: Figure, relations: list[Relation], pen: float, size: float) -> Sketch:
    """The sketch of a figure, in its coordinates, with its joints and the independent relations that held."""
    carriers = [_Carrier(piece, pen) for piece in figure.pieces]
    vertices = _at_crossings(figure, carriers, _at_tangencies(figure, carriers, relations))
    primitives, refs = _primitives_of(figure, carriers, vertices)
    joints = [Constraint("coincident", (each[0], other)) for each in refs.values() for other in each[1:]]
    rests = [Constraint("on", (refs[vertex][0], primitives[number].id)) for vertex, number in figure.rests]
    meant = [Constraint(each.type, tuple(primitives[k].id for k in each.pieces)) for each in relations]
    drawn = Sketch(tuple(primitives), tuple(joints), units="px")
    moved, held = tidy(drawn, [rests, meant], _NOISE * size + pen / 3)
    space = RowSpace(moved, _RANK_TOLERANCE)
    space.extend(list(compress(rests + meant, held)))
    return space.sketch


def _at_tangencies(figure: Figure, carriers: list[_Carrier], relations: list[Relation]) -> np.ndarray:
    """Ink hardly shows where a smooth joint is, but the fitted curves do."""
    vertices = figure.vertices.copy()
    for each in (each for each in relations if each.type == "tangent"):
        smaller, larger = sorted((carriers[k] for k in each.pieces), key=lambda carrier: carrier.radius)
        touch, room = (
            larger.nearest(smaller.center),
            min(length_of(figure.pieces[k].points) for k in each.pieces),
        )
        if abs(touch - vertices[each.vertex]) < _MOST_SLIDE * room:
            vertices[each.vertex] = touch
    return vertices


def _at_crossings(figure: Figure, carriers: list[_Carrier], vertices: np.ndarray) -> np.ndarray:
    """Each vertex where it is nearest, by least squares, to all the curves through it."""
    matrices, pulls = np.tile(_ANCHOR * np.eye(2), (len(vertices), 1, 1)), np.zeros_like(vertices)
    ends = [(vertex, number) for number, pair in enumerate(figure.ends) for vertex in pair if vertex >= 0]
    for vertex, number in ends + figure.rests:
        normal = xy(np.array(carriers[number].normal(vertices[vertex])))
        matrices[vertex] += np.outer(normal, normal)
        pulls[vertex] += carriers[number].nearest(vertices[vertex]) - vertices[vertex]
    return vertices + as_complex(np.linalg.solve(matrices, xy(pulls)[..., None])[..., 0])


def _primitives_of(
    figure: Figure, carriers: list[_Carrier], vertices: np.ndarray
) -> tuple[list[Primitive], dict[int, list[str]]]:
    """One for each piece, and the ends that are at each vertex."""
    primitives, refs, counts = list[Primitive](), dict[int, list[str]](), Counter[str]()
    for piece, carrier, ends in zip(figure.pieces, carriers, figure.ends.tolist(), strict=True):
        counts[piece.type] += 1
        id = f"{piece.type[0]}{counts[piece.type]}"
        if piece.type == "circle":
            primitives.append(Circle(id, as_xy(carrier.center), carrier.radius, piece.construction))
            continue
        first, last = ends[:: -1 if piece.type == "arc" and piece.sweep < 0 else 1]
        start, end = vertices[first], vertices[last]
        if piece.type == "line":
            primitives.append(Line(id, as_xy(start), as_xy(end), piece.construction))
        else:
            middle, across = (start + end) / 2, 1j * unit(end - start)
            center = middle + across * ((carrier.center - middle) * across.conjugate()).real
            primitives.append(Arc(id, as_xy(center), as_xy(start), as_xy(end), piece.construction))
        refs.setdefault(first, []).append(f"{id}.start")
        refs.setdefault(last, []).append(f"{id}.end")
    return primitives, refs
