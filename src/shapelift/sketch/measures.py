"""How well one sketch matches another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.entities import first_linked
from shapelift.sketch.document.outlines import largest_gap
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.primitives import Primitive
from shapelift.sketch.geometry.shapes import LINE, POINT, shapes_of
from shapelift.sketch.solver import RowSpace, errors

_HOLDS = 1e-6
"""As a share of the sketch's size."""
_RANK_TOLERANCE = 1e-5
_MIRRORED, _GRID = 5e-4, 1e-6
"""Shares of the size too."""
_TOUCHING = 0.02
"""As a share of the matching tolerance, how far apart lines may be and still join."""


@dataclass(frozen=True)
class Score:
    """The counts behind an F1. Scores add up, so a set of sketches is scored by `sum(scores, Score())`."""

    right: int = 0
    predicted: int = 0
    found: int = 0
    wanted: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def precision(self) -> float:
        return self.right / self.predicted if self.predicted else 1.0

    @property
    def recall(self) -> float:
        return self.found / self.wanted if self.wanted else 1.0

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / ((self.precision + self.recall) or 1.0)


def intent_score(predicted: Iterable[Constraint], design: Sketch) -> Score:
    """Compares constraints by what they imply at the designer's geometry, since one thing has many forms.

    Dimensions, `fix` and `offset` take no part. `coincident`, and constraints on the origin or the axes,
    help to imply but are not counted.
    """
    ours, theirs = geometric(predicted), geometric(design.constraints)
    counts = []
    for claims, basis in ((ours, theirs), (theirs, ours)):
        counted = np.array(
            [each.type != "coincident" and DATUMS.keys().isdisjoint(each.refs) for each in claims], bool
        )
        counts += [int(implied(design, basis, claims)[1][counted].sum()), int(counted.sum())]
    return Score(*counts)


def geometric(constraints: Iterable[Constraint]) -> list[Constraint]:
    return [each for each in constraints if not each.is_dimension and each.type not in ("fix", "offset")]


def implied(
    geometry: Sketch, basis: Sequence[Constraint], claims: Sequence[Constraint]
) -> tuple[np.ndarray, np.ndarray]:
    """Which `claims` hold at this geometry, and which also add no rank to those of `basis` that hold."""
    bare, limit = replace(geometry, constraints=()), _HOLDS * geometry.size
    holding = bare.adding(*compress(basis, errors(bare, basis) <= limit))
    true = errors(bare, claims) <= limit
    follows = true.copy()
    follows[true] = RowSpace(holding, _RANK_TOLERANCE).gains(list(compress(claims, true))) == 0
    return true, follows


def primitive_score(predicted: Iterable[Primitive], truth: Iterable[Primitive], tolerance: float) -> Score:
    """One-to-one matches of the same type whose defining points all lie within `tolerance` (a length).

    Collinear lines that touch are first joined. Points and construction geometry are not counted.
    """
    ours, theirs = (counted_shapes(shapes_of(each), tolerance) for each in (predicted, truth))
    matching = shapes_match(ours, theirs, tolerance)
    matches = int(matching[linear_sum_assignment(matching, maximize=True)].sum())
    return Score(matches, len(ours), matches, len(theirs))


def shapes_match(one: np.ndarray, other: np.ndarray, tolerance: float) -> np.ndarray:
    """[len(one), len(other)]"""

    def near(name: str, other_name: str) -> np.ndarray:
        return abs(one[name][:, None] - other[other_name]) <= tolerance

    ends = (near("start", "start") & near("end", "end")) | (near("start", "end") & near("end", "start"))
    return (
        ends & near("middle", "middle") & near("radius", "radius") & (one["kind"][:, None] == other["kind"])
    )


def counted_shapes(shapes: np.ndarray, tolerance: float) -> np.ndarray:
    """Without points and construction geometry, and with collinear lines that touch joined."""
    shapes = shapes[(shapes["kind"] != POINT) & (shapes["construction"] == 0)]
    straight = (shapes["kind"] == LINE) & (shapes["start"] != shapes["end"])
    lines, slack = shapes[straight], _TOUCHING * tolerance
    chords = lines["end"] - lines["start"]
    # Each line's ends in the frame of each other line: [2, frame, line]
    local = (np.stack([lines["start"], lines["end"]])[:, None] - lines["start"][:, None]) * (
        chords.conj() / abs(chords)
    )[:, None]
    overlapping = (local.real.max(0) >= -slack) & (local.real.min(0) <= abs(chords)[:, None] + slack)
    joins = overlapping & (abs(local.imag).max(0) <= slack)
    joins &= joins.T
    if joins.sum() == len(lines):
        return shapes
    _, groups = connected_components(joins, directed=False)
    _, firsts = np.unique(groups, return_index=True)
    joined = lines[firsts]
    for line, first in zip(joined, firsts, strict=True):
        members = groups == groups[first]
        points = np.concatenate([lines["start"][members], lines["end"][members]])
        along = local.real[:, first, members].ravel()
        line["start"], line["end"] = points[along.argmin()], points[along.argmax()]
    joined["middle"] = (joined["start"] + joined["end"]) / 2
    return np.concatenate([joined, shapes[~straight]])


def same_drawing(first: Sketch, second: Sketch, tolerance: float) -> bool:
    """Whether curves of one id agree within `tolerance`, once each part is shifted onto its fellow."""
    import shapely

    ours, theirs = (
        np.array([each[curve.id].sample(5) for curve in second.primitives]) for each in (first, second)
    )
    faces = shapely.get_parts(shapely.union_all(shapely.buffer(_faces(second), 0.01 * second.size)))
    parts = shapely.distance(shapely.points(theirs[:, 0])[:, None], faces).argmin(1)
    shifts = [(ours - theirs)[parts == part].reshape(-1, 2) for part in np.unique(parts)]
    return all(np.ptp(each, axis=0).max() <= tolerance for each in shifts)


def sound_edit(before: Sketch, after: Sketch) -> bool:
    """Whether an edit keeps the number of regions and of their holes, and any mirror symmetry in x or y."""
    import shapely

    def holes(sketch: Sketch) -> list[int]:
        return sorted(shapely.get_num_interior_rings(_faces(sketch)).tolist())

    def mirrors(sketch: Sketch) -> np.ndarray:
        lines = _lines(sketch)
        points, tree = shapely.get_coordinates(lines), shapely.STRtree(lines)
        images = (
            np.where(flip, points.min(0) + points.max(0) - points, points) for flip in np.eye(2, dtype=bool)
        )
        gaps = (tree.query_nearest(shapely.points(each), return_distance=True)[1].max() for each in images)
        return np.array(list(gaps)) / sketch.size

    return holes(before) == holes(after) and bool(
        (mirrors(after) <= 2 * _MIRRORED)[mirrors(before) <= _MIRRORED].all()
    )


def _lines(sketch: Sketch) -> np.ndarray:
    import shapely

    curves = (each for each in sketch.primitives if each.length and not each.construction)
    return np.array([shapely.linestrings(each.sample(2 if each.type == "line" else 73)) for each in curves])


def _faces(sketch: Sketch) -> np.ndarray:
    """The polygons that the curves enclose, with small gaps closed and slivers left out."""
    import shapely

    lines = _lines(sketch)
    points, owners = shapely.get_coordinates(lines, return_index=True)
    ends = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(owners, append=-1))
    pairs = KDTree(points[ends]).query_pairs(largest_gap(sketch), output_type="ndarray")
    points[ends] = points[ends[first_linked(pairs, len(ends))]]
    noded = shapely.union_all(shapely.linestrings(points, indices=owners), grid_size=_GRID * sketch.size)
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(noded)))
    return faces[shapely.area(faces) > 2 * _GRID * sketch.size * shapely.length(faces)]
