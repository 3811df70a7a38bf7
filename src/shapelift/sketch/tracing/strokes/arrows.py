"""Finding dimension lines and leaders by their arrowheads."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import argrelmax

from shapelift.sketch.tracing.polylines import bulge_of
from shapelift.sketch.tracing.strokes.extensions import take_loose_lines
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, points_of

_BARB_ANGLES = np.radians(np.arange(10, 51, 4))
_LONGEST_BARB = 0.13  # of the drawing
_STRAIGHT_ON = 0.45  # radians


@dataclass(frozen=True)
class _Head:
    tip: complex
    back: complex
    """The unit direction of the shaft, from the tip."""
    length: float
    spread: float

    def covers(self, points: np.ndarray, slack: float) -> bool:
        local = (points - self.tip) / self.back
        within = abs(local.imag) < local.real.clip(0) * np.tan(self.spread + 0.2) + slack
        return bool((within & (local.real > -slack) & (abs(local) < 1.25 * self.length + slack)).all())


def take_arrows(graph: Graph, mask: np.ndarray, written: bool) -> list[np.ndarray]:
    """Remove arrows from the graph, and return their polylines.

    Unless something is `written` in the drawing, only lines with a head at both ends count.
    """
    _split_corners(graph)
    heads = {}
    for edge in graph.edges:
        if edge.length > 3 * graph.pen:
            heads |= {end: head for end in edge.ends if (head := _head_at(graph, end, mask))}
    doomed: list[Edge] = []
    tips = []
    for end, head in heads.items():
        shaft = _shaft(graph, end, heads)
        points = points_of(shaft)
        if abs(points[-1] - head.tip) > 1.6 * head.length and (written or shaft[-1].far in heads):
            tips.append(head.tip)
            doomed += [each.edge for each in shaft]
            near = (edge for edge in graph.edges if abs(edge.points[0] - head.tip) < 2 * head.length)
            doomed += [edge for edge in near if head.covers(edge.points, 0.8 * graph.pen)]
    removed = graph.remove(doomed)
    graph.dissolve()
    return removed + take_loose_lines(graph, np.array(tips)) if tips else []


def _split_corners(graph: Graph) -> None:
    """A solid head where two lines meet thins to a mere corner, which must be an end to be looked at."""
    reach = round(graph.reach(3, 0.02))
    for edge in list(graph.edges):
        points = edge.points
        if len(points) > 3 * reach:
            chords = points[reach:] - points[:-reach]
            turns = abs(np.angle(chords[reach:] * chords[:-reach].conj()))
            for corner in argrelmax(turns, order=reach)[0][::-1]:
                if turns[corner] > 1.0:
                    edge, _ = graph.split(edge, corner + reach)


def _inked(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    rows = (points.imag + 0.5).astype(int).clip(0, mask.shape[0] - 1)
    return mask[rows, (points.real + 0.5).astype(int).clip(0, mask.shape[1] - 1)]


def _head_at(graph: Graph, end: End, mask: np.ndarray) -> _Head | None:
    """Two like barbs of ink, open or filled, that run back from a tip to either side of the edge and stop."""
    points, pen = end.points, graph.pen
    back = end.heading(graph.reach(10, 0.1), pen)
    if bulge_of(points[: round(graph.reach(10, 0.1))]) > 0.12:
        return None
    across = _inked(
        mask, points[len(points) // 3 :: 4, None][:12] + 1j * back * np.arange(-2 * pen, 2 * pen, 0.5)
    )
    width = max(0.5 * float(np.median(across.sum(1))), 0.6 * pen)
    longest = max(_LONGEST_BARB * graph.size, 6 * pen)
    ahead = np.arange(0, longest, max(1.0, pen / 3))
    ahead = ahead[: max(1, _inked(mask, points[0] - back * ahead).cumprod().sum())]
    tips = points[0] - back * np.append([-pen, -pen / 2], ahead)
    steps = np.arange(0.5, longest, max(1.0, pen / 3))
    ways = back * np.exp(1j * np.array([[1], [-1]]) * _BARB_ANGLES)
    inked = _inked(mask, tips[:, None, None, None] + ways[..., None] * steps)  # tip, side, angle, step
    runs = steps[inked.argmin(3)]
    spans = runs * np.sin(_BARB_ANGLES) * (runs > 2.7 * width)
    widest = spans.argmax(2)[..., None]
    span, run = (np.take_along_axis(each, widest, 2)[..., 0] for each in (spans, runs))
    endless = inked.all(3)[:, :, 2:].any((1, 2))
    scores = span.min(1) * (run.max(1) < 2 * run.min(1)) * ~endless
    best = scores.argmax()
    if scores[best] < 1.1 * width + 0.5:
        return None
    return _Head(tips[best], back, float(run[best].max()), float(_BARB_ANGLES[widest[best].max()]))


def _shaft(graph: Graph, end: End, heads: dict[End, _Head]) -> list[End]:
    """The edges that run straight on from a head, up to the next head."""
    shaft = [end]
    while shaft[-1].far not in heads and len(shaft) < 30:
        last = shaft[-1].far
        onward = min(graph.others(last), key=lambda other: graph.turn(last, other), default=None)
        if onward is None or graph.turn(last, onward) > _STRAIGHT_ON or bulge_of(onward.points) > 0.15:
            break
        shaft.append(onward)
    return shaft
