"""From strokes to a tidy sketch, in the strokes' own coordinates."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import fit_circle, fit_line
from shapelift.sketch.geometry.primitives import Arc, Line, Primitive
from shapelift.sketch.tracing.fit.intent import Relation, looseness_of, relations_of, tilt_of
from shapelift.sketch.tracing.fit.junctions import Figure, joined
from shapelift.sketch.tracing.fit.refinement import refined
from shapelift.sketch.tracing.fit.segmentation import Piece, judged_spans, split_strokes
from shapelift.sketch.tracing.fit.spans import Spans
from shapelift.sketch.tracing.ink.threshold import BLANK
from shapelift.sketch.tracing.strokes.extraction import Strokes

MOST_PRIMITIVES = 3000
_MERGE_ROUNDS = 4
_FINE_PEN = 0.018  # of the drawing
_LEVEL = 0.008  # radians
_PLOTTED = 0.12  # the looseness below which a machine drew it
_PROPOSAL_TRUST = 1.0  # added to the logit of a span that the network proposed


@dataclass(frozen=True, eq=False)
class Tidied:
    sketch: Sketch
    looseness: float
    """From 0 for a plotter to 1 for a free hand."""
    tilt: float = 0.0
    """Radians by which it was turned back about the origin, to lie level."""
    lean: float = 0.0
    """Radians by which it still leans as a whole, if that is enough to matter."""


def tidied(drawn: Strokes, level: bool, proposals: list[Primitive] | None = None) -> Tidied:
    """With `level`, a drawing that leans as a whole is turned upright. `proposals` sway the splitting."""
    pen, size = drawn.pen, drawn.size
    if not drawn.strokes:
        raise ShapeliftError(BLANK)
    judged = judged_spans(drawn, (lambda spans: _agreement(spans, proposals, size)) if proposals else None)
    pieces = split_strokes(drawn, judged)
    if not pieces:
        raise ShapeliftError(BLANK)
    check_limit(len(pieces), MOST_PRIMITIVES, "lines and arcs", "Crop the picture to one part.")
    looseness = min(looseness_of(pieces, pen), _PLOTTED if drawn.exact else 1.0)
    if drawn.exact:
        pieces = split_strokes(drawn, judged, plotted=True)
    elif looseness < _PLOTTED and pen < _FINE_PEN * size:
        exact = split_strokes(drawn, judged, plotted=True)
        # If exactness takes many more primitives, it was a steady hand after all.
        pieces = exact if len(exact) <= 1.35 * len(pieces) else pieces
    figure = joined(pieces, pen, size)
    lean = tilt_of(figure)
    tilt, lean = (lean, 0.0) if level else (0.0, lean * (abs(lean) > _LEVEL))
    turn = np.exp(-1j * tilt)
    pieces = [replace(piece, points=piece.points * turn) for piece in figure.pieces]
    figure = replace(figure, pieces=pieces, vertices=figure.vertices * turn)
    for _ in range(_MERGE_ROUNDS):
        relations = relations_of(figure, pen, size, looseness)
        pieces = _without_needless_joints(figure, relations, pen)
        pieces = _with_arcs_joined(figure, pen, looseness) if len(pieces) == len(figure.pieces) else pieces
        if len(pieces) == len(figure.pieces):
            break
        figure = joined(pieces, pen, size)
    else:
        relations = relations_of(figure, pen, size, looseness)
    return Tidied(refined(figure, relations, pen, size), looseness, tilt, lean)


def _without_needless_joints(figure: Figure, relations: list[Relation], pen: float) -> list[Piece]:
    """With one line for each two that run straight on from each other."""
    axes = {each.pieces[0]: each.type for each in relations if len(each.pieces) == 1}
    pieces = dict(enumerate(figure.pieces))
    leaving: dict[int, list[tuple[int, np.ndarray]]] = {}
    for number, piece in pieces.items():
        if piece.type == "line":
            for vertex, way in zip(figure.ends[number].tolist(), (1, -1), strict=True):
                leaving.setdefault(vertex, []).append((number, piece.points[::way]))
    merged = []
    for ends in leaving.values():
        for (first, before), (second, after) in combinations(ends, 2):
            if (
                first in pieces
                and second in pieces
                and pieces[first].construction == pieces[second].construction
            ):
                points = np.append(before[::-1], after)
                (_, one, misfit), (_, other, other_misfit) = fit_line(before), fit_line(after)
                on_one_axis = first in axes and axes[first] == axes.get(second)
                as_straight = fit_line(points)[2] < 1.2 * max(misfit, other_misfit) + 0.03 * pen
                if (one / other).real < -0.97 and (on_one_axis or as_straight):
                    merged.append(replace(pieces.pop(first), points=points))
                    del pieces[second]
    return [*pieces.values(), *merged]


def _with_arcs_joined(figure: Figure, pen: float, looseness: float) -> list[Piece]:
    """With one arc, or one circle, for each two that meet and lie on the same circle."""
    pieces, merged = dict(enumerate(figure.pieces)), []
    leaving: dict[int, list[tuple[int, np.ndarray]]] = {}
    for number, piece in pieces.items():
        if piece.type == "arc":
            for vertex, way in zip(figure.ends[number].tolist(), (1, -1), strict=True):
                leaving.setdefault(vertex, []).append((number, piece.points[::way]))
    for (first, before), (second, after) in (
        pair for ends in leaving.values() for pair in combinations(ends, 2)
    ):
        if first in pieces and second in pieces and pieces[first].construction == pieces[second].construction:
            whole = replace(pieces[first], points=np.append(before[::-1], after))
            _, radius, misfit = fit_circle(whole.points)
            onward = abs(whole.sweep) > 0.8 * (abs(pieces[first].sweep) + abs(pieces[second].sweep))
            if onward and misfit < min(0.1 * pen + radius * (0.004 + 0.02 * looseness), 1.5 * pen):
                closed = set(figure.ends[first]) == set(figure.ends[second])
                merged.append(replace(whole, type="circle" if closed else "arc"))
                del pieces[first], pieces[second]
    return [*pieces.values(), *merged]


def _agreement(spans: Spans, proposals: list[Primitive], size: float) -> np.ndarray:
    """(S, 2): how nearly each span has the ends of a proposed line, or of a proposed arc."""
    ends, bonus = spans.course.at(spans.places), np.zeros(spans.places.shape)
    for each in proposals:
        if isinstance(each, Line | Arc):
            tips = np.array([complex(*each.start), complex(*each.end)])
            apart = np.minimum(abs(ends - tips).max(1), abs(ends - tips[::-1]).max(1))
            column = bonus[:, int(isinstance(each, Arc))]
            np.maximum(column, np.exp(-((apart / min(0.04 * size, 0.4 * each.length)) ** 2)), out=column)
    return _PROPOSAL_TRUST * bonus
