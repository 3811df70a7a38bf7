"""Splitting strokes into the fewest lines, arcs and circles that explain them.

A small perceptron gives each span its chance of being exactly one line, or one arc. Dynamic programming then
picks the spans that cover the stroke with the most right answers to be expected, less a price for each.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from shapelift.core.inference import Array, Layers, load_network, perceptron
from shapelift.sketch.geometry.polylines import fit_circle, length_of, tree_of, xy
from shapelift.sketch.networks.weights import EMBEDDED
from shapelift.sketch.tracing.fit.spans import Spans, spans_of
from shapelift.sketch.tracing.strokes.extraction import Strokes

_PRICE = 0.37  # of a primitive: one less likely than this costs more than it gains
_STRICTNESS = 1.3  # the worth that a plotted primitive loses for each pixel that it is off its ink
_ROUNDED_CORNERS = 0.08  # pen widths of misfit that thinning alone causes
_LOOP_STARTS = 10
_FLATTEST_ARC = 0.12  # radians

Prior = Callable[[Spans], np.ndarray]
"""(S, 2) logits to add to those of a line and of an arc."""


@dataclass(frozen=True, eq=False)
class Piece:
    """The ink of one primitive."""

    type: str
    points: np.ndarray
    construction: bool = False

    @property
    def sweep(self) -> float:
        """The signed angle that it goes round its centre."""
        spokes = self.points - fit_circle(self.points)[0]
        return float(np.angle(spokes[1:] * spokes[:-1].conj()).sum())


def span_logits(layers: Layers, features: Array) -> Array:
    """(S, F) features of spans -> (S, 2) logits that each is one whole line, or one whole arc."""
    return perceptron(layers, "span", features, (160, 160, 160, 2))


def judged_spans(drawn: Strokes, prior: Prior | None = None) -> list[tuple[Spans, np.ndarray]]:
    """For each stroke, its spans and their (S, 2) chances of being one line, or one arc."""
    scorer = load_network(EMBEDDED / "strokes.safetensors", "sketch-strokes", 1)
    return [
        (spans, expit(span_logits(scorer, spans.features) + (prior(spans) if prior else 0)))
        for spans in spans_of(drawn.strokes, drawn.pen, drawn.size)
    ]


def split_strokes(
    drawn: Strokes, judged: list[tuple[Spans, np.ndarray]], plotted: bool = False
) -> list[Piece]:
    """In a `plotted` drawing, a primitive must lie on its ink to a fraction of a pixel."""
    pieces = []
    tolerance = 0.004 * drawn.size + 0.3 * drawn.pen
    for stroke, (spans, chances) in zip(drawn.strokes, judged, strict=True):
        # Where nothing is likely, as on an ellipse or a free curve, the distance from the ink decides.
        worth = chances - _PRICE - (1 - chances) ** 4 * 0.5 * (spans.misfits / tolerance) ** 2
        if plotted:
            worth -= _STRICTNESS * (spans.misfits - _ROUNDED_CORNERS * drawn.pen - 0.1).clip(0)
        whole = spans.course.closed & (spans.intervals == len(spans.cuts) - 1)
        worth[whole, 0] = -np.inf
        for span in _best_cover(spans, worth.max(1)):
            start, end = spans.places[span].astype(int)
            piece = Piece(
                "circle" if whole[span] else "arc", spans.course.points[start : end + 1], stroke.construction
            )
            straight = worth[span].argmax() == 0 or len(piece.points) < 4 or abs(piece.sweep) < _FLATTEST_ARC
            pieces.append(replace(piece, type="line") if straight else piece)
    pieces = [each for each in pieces if each.type == "circle" or abs(each.points[-1] - each.points[0]) > 0.5]
    return _with_circles_completed(pieces, drawn.pen)


def _best_cover(spans: Spans, worth: np.ndarray) -> list[int]:
    """The spans, in order, that cover the stroke once and are worth most."""
    count, band = len(spans.cuts), spans.intervals.max() + 1
    table, numbers = np.full((count, band), -np.inf), np.zeros((count, band), int)
    table[spans.firsts, spans.intervals], numbers[spans.firsts, spans.intervals] = (
        worth,
        np.arange(len(worth)),
    )
    starts, intervals = np.zeros(1, int), count - 1
    if spans.course.closed:
        arriving = np.full(count, -np.inf)
        np.maximum.at(arriving, (spans.firsts + spans.intervals + 1) % count, worth)
        starts, intervals = np.argsort(-table.max(1) - arriving)[:_LOOP_STARTS], count
    best = np.full((len(starts), intervals + band + 1), -np.inf)
    sources = np.zeros(best.shape, int)
    best[:, 0] = 0
    for done in range(intervals):
        offers, ahead = best[:, done, None] + table[(starts + done) % count], slice(done + 1, done + 1 + band)
        sources[:, ahead][offers > best[:, ahead]] = done
        np.maximum(best[:, ahead], offers, out=best[:, ahead])
    row, cover = best[:, intervals].argmax(), []
    while intervals:
        done = sources[row, intervals]
        cover.append(numbers[(starts[row] + done) % count, intervals - done - 1])
        intervals = done
    return cover[::-1]


def _with_circles_completed(pieces: list[Piece], pen: float) -> list[Piece]:
    """A circle that shares ink with a line it touches comes in parts; an arc inked all round is a circle."""
    arcs = [piece for piece in pieces if piece.type == "arc" and abs(piece.sweep) > 1.9]
    if not arcs:
        return pieces
    points = np.concatenate([piece.points for piece in pieces])
    tree, rim = tree_of(points), np.exp(2j * np.pi * np.arange(49) / 48)
    for arc in sorted(arcs, key=lambda arc: -length_of(arc.points)):
        if arc not in pieces:
            continue
        ring = arc.points
        for _ in range(3):
            center, radius, _ = fit_circle(ring)
            gaps, nearest = tree.query(xy(center + radius * rim))
            ring = points[nearest]
        slack = 0.4 * pen + min(0.1 * radius, pen + 4 * fit_circle(arc.points)[2])
        nearly_closed = abs(arc.sweep) > 6.1
        if nearly_closed or (gaps.max() < slack and gaps.mean() < 0.15 * pen + 0.04 * radius):
            circle = Piece("circle", arc.points if nearly_closed else ring, arc.construction)
            center, radius, _ = fit_circle(circle.points)
            spent = [piece for piece in pieces if abs(abs(piece.points - center) - radius).max() < slack]
            pieces = [piece for piece in pieces if piece is not arc and piece not in spent] + [circle]
    return pieces
