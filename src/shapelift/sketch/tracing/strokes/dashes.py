"""Finding dashed strokes."""

from itertools import pairwise

import numpy as np

from shapelift.sketch.geometry.polylines import length_of, resampled, tree_of, unit
from shapelift.sketch.tracing.strokes.graph import Graph, Stroke, points_of

_LONGEST_DASH = 0.2  # of the drawing
_WIDEST_GAP = 0.075
_FEWEST_DASHES = 4


def take_dashes(graph: Graph) -> list[Stroke]:
    """Remove each row of evenly spaced dashes from the graph, and return it as one construction stroke."""
    paths = [
        path
        for path, closed in graph.paths()
        if not closed and (graph.is_free(path[0]) or graph.is_free(path[-1].far))
    ]
    dashes = [(path, points_of(path)) for path in paths]
    dashes = [(path, points) for path, points in dashes if _is_dash(graph, points)]
    strokes = []
    for row, closed in _rows(graph, [points for _, points in dashes]):
        pieces = [dashes[end // 2][1][:: -1 if end % 2 else 1] for end in row]
        if _is_even(graph, pieces):
            graph.remove(each.edge for end in row for each in dashes[end // 2][0])
            points = np.concatenate([*pieces, pieces[0][:1]] if closed else pieces)
            strokes.append(Stroke(resampled(points, 1), closed, construction=True))
    graph.dissolve()
    return strokes


def _is_dash(graph: Graph, points: np.ndarray) -> bool:
    length = length_of(points)
    return length < _LONGEST_DASH * graph.size and abs(points[-1] - points[0]) > 0.68 * length


def _rows(graph: Graph, dashes: list[np.ndarray]) -> list[tuple[list[int], bool]]:
    """Chains of dashes, as the number (2 * dash + side) of the end by which each is entered."""
    if len(dashes) < _FEWEST_DASHES:
        return []
    outward = [points[::way] for points in dashes for way in (1, -1)]
    tips = np.array([points[0] for points in outward])
    aims = unit(tips - np.array([points[len(points) * 3 // 5] for points in outward]))
    dots = np.array([length_of(points) < 1.5 * graph.pen for points in outward])
    first, second = tree_of(tips).query_pairs(_WIDEST_GAP * graph.size, output_type="ndarray").T
    gaps = tips[second] - tips[first]
    askew = np.maximum(
        abs(np.angle(gaps / aims[first])) * np.where(dots[first], 0.4, 1),
        abs(np.angle(-gaps / aims[second])) * np.where(dots[second], 0.4, 1),
    )
    onward: dict[int, int] = {}
    for pair in np.argsort(abs(gaps) * (1 + 3 * askew)):
        a, b = int(first[pair]), int(second[pair])
        if askew[pair] < 0.6 and a // 2 != b // 2 and a not in onward and b not in onward:
            onward[a], onward[b] = b, a
    rows, seen = [], set()
    for start in sorted(range(len(tips)), key=onward.__contains__):
        row, end = [], start
        while end // 2 not in seen:
            seen.add(end // 2)
            row.append(end)
            end = onward.get(end ^ 1, end)
        if len(row) >= _FEWEST_DASHES - 1:
            rows.append((row, start in onward))
    return rows


def _is_even(graph: Graph, pieces: list[np.ndarray]) -> bool:
    """Unlike the breaks in a faint stroke, the gaps between dashes are wide and alike."""
    gaps = np.array([abs(after[0] - before[-1]) for before, after in pairwise(pieces)])
    lengths, usual = np.array([length_of(piece) for piece in pieces]), np.median(gaps)
    alike = np.mean(abs(gaps / usual - 1) < 0.45)
    if len(pieces) < _FEWEST_DASHES:
        return bool(alike == 1 and lengths.max() < 1.4 * lengths.min() and 0.3 < usual / lengths.mean() < 0.9)
    return bool(
        alike > 0.7 and usual > max(1.6 * graph.pen, 0.17 * lengths.mean()) and lengths.mean() > 0.4 * usual
    )
