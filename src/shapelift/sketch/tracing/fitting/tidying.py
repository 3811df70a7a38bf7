"""From strokes to a tidy sketch, in the strokes' own coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.primitives import Arc, Line, Primitive
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.tracing.fitting.intent import looseness_of, relations_of, tilt_of
from shapelift.sketch.tracing.fitting.joining import joined
from shapelift.sketch.tracing.fitting.refining import refined
from shapelift.sketch.tracing.fitting.spans import Spans
from shapelift.sketch.tracing.fitting.splitting import split_strokes
from shapelift.sketch.tracing.picture.ink import BLANK
from shapelift.sketch.tracing.strokes.reading import Reading

MOST_PRIMITIVES = 3000
_PROPOSAL_TRUST = 1.0  # added to the logit of a span that the network proposed


@dataclass(frozen=True, eq=False)
class Tidied:
    sketch: Sketch
    looseness: float
    """From 0 for a plotter to 1 for a free hand."""
    tilt: float
    """Radians by which it was turned back about the origin, to lie level."""


def tidied(reading: Reading, level: bool, proposals: list[Primitive] | None = None) -> Tidied:
    """With `level`, a drawing that leans as a whole is turned upright. `proposals` sway the splitting."""
    pen, size = reading.pen, reading.size
    pieces = split_strokes(reading, (lambda spans: _agreement(spans, proposals, size)) if proposals else None)
    if not pieces:
        raise ShapeliftError(BLANK)
    check_limit(len(pieces), MOST_PRIMITIVES, "lines and arcs", "Crop the picture to one part.")
    figure = joined(pieces, pen, size)
    tilt = tilt_of(figure) if level else 0.0
    turn = np.exp(-1j * tilt)
    pieces = [replace(piece, points=piece.points * turn) for piece in figure.pieces]
    figure = replace(figure, pieces=pieces, vertices=figure.vertices * turn)
    looseness = looseness_of(figure, pen)
    return Tidied(refined(figure, relations_of(figure, pen, size, looseness), pen, size), looseness, tilt)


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
