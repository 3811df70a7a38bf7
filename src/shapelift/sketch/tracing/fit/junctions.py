"""Which pieces meet, and where."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.geometry.polylines import tree_of, xy
from shapelift.sketch.tracing.fit.segmentation import Piece


@dataclass(frozen=True, eq=False)
class Figure:
    """P pieces that share V vertices."""

    pieces: list[Piece]
    vertices: np.ndarray
    ends: np.ndarray
    """(P, 2) vertices; -1 for a circle."""
    rests: list[tuple[int, int]]
    """Each vertex that lies along a piece, with that piece."""


def joined(pieces: list[Piece], pen: float, size: float) -> Figure:
    open_ones = [number for number, piece in enumerate(pieces) if piece.type != "circle"]
    ends = np.full((len(pieces), 2), -1)
    if not open_ones:
        return Figure(pieces, np.zeros(0, complex), ends, [])
    tips = np.concatenate([pieces[number].points[[0, -1]] for number in open_ones])
    owners = np.repeat(np.arange(len(pieces)), [len(piece.points) for piece in pieces])
    tree = tree_of(np.concatenate([piece.points for piece in pieces]))
    # A dashed line stops up to a gap short of what it meets.
    touch = [max(pen, 0.03 * size * pieces[number].construction) for number in np.repeat(open_ones, 2)]
    touched = [set(owners[found].tolist()) for found in tree.query_ball_point(xy(tips), touch)]

    groups = [{tip} for tip in range(len(tips))]
    pairs = tree_of(tips).query_pairs(max(2.5 * pen, 0.03 * size))
    for first, second in sorted(pairs, key=lambda pair: (abs(tips[pair[0]] - tips[pair[1]]), pair)):
        meet = open_ones[second // 2] in touched[first] or open_ones[first // 2] in touched[second]
        shared = abs(tips[first] - tips[second]) < 1e-6
        loose = any(len({tips[tip] for tip in groups[each]}) == len(groups[each]) for each in (first, second))
        merged = groups[first] | groups[second]
        if (shared or (meet and loose)) and len({tip // 2 for tip in merged}) == len(merged):
            for tip in merged:
                groups[tip] = merged
    leaders, numbers = np.unique([min(group) for group in groups], return_inverse=True)
    ends[open_ones] = numbers.reshape(-1, 2)
    vertices = np.array([tips[list(groups[leader])].mean() for leader in leaders])

    rests = []
    for vertex, leader in enumerate(leaders):
        for number in sorted(set.union(*(touched[tip] for tip in groups[leader]))):
            points = pieces[number].points
            nearest = abs(points - vertices[vertex]).argmin()
            inside = pieces[number].type == "circle" or 0 < nearest < len(points) - 1
            if (
                vertex not in ends[number]
                and inside
                and (len(groups[leader]) == 1 or abs(points[nearest] - vertices[vertex]) < 0.5 * pen)
            ):
                rests.append((vertex, number))
                break
    return Figure(pieces, vertices, ends, rests)
