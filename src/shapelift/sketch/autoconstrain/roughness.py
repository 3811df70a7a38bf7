"""How far a drawing's coordinates may be from where they were meant to be, as a length."""

import numpy as np
from scipy.spatial import KDTree

from shapelift.core.text import counted
from shapelift.sketch.autoconstrain.candidate_set import EXACT, ROUGH
from shapelift.sketch.document.outlines import largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import place

_ROUNDING = 1e-4
"""Gaps up to this share of the size come from saving too few digits."""
_LAST_DIGITS = 10.0 ** -np.arange(3, 8)
_DETAILED, _DETAIL_SHARE = 60, 0.15
"""With more curves than the first, roughness is at most the second's share of their median length."""


def rough_noise(sketch: Sketch) -> float:
    """A hundredth of the size, unless the drawing is so detailed that this would swallow its features."""
    lengths = [each.length for each in sketch.primitives if each.length]
    detail = _DETAIL_SHARE * float(np.median(lengths)) if len(lengths) > _DETAILED else np.inf
    return min(ROUGH * sketch.size, detail)


def _ends(sketch: Sketch) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2, 2) ends of the curves to cut, and which of those are lines."""
    curves = [each for each in sketch.primitives if "end" in each.parts and not each.construction]
    ends = np.reshape([(each.start, each.end) for each in curves], (-1, 2, 2)).astype(float)  # type: ignore[union-attr]
    return ends, np.array([each.type == "line" for each in curves], bool)


def _loose_gaps(ends: np.ndarray, reach: float, met: float) -> tuple[np.ndarray, np.ndarray]:
    """The widths and places of gaps up to `reach`, between ends that come within `met` of no other."""
    points = ends.reshape(-1, 2)
    if len(points) < 4:
        return np.zeros(0), points[:0]
    loose = np.flatnonzero(KDTree(points).query(points, [2], p=np.inf)[0][:, 0] > met)
    first, second = loose[KDTree(points[loose]).query_pairs(reach, p=np.inf, output_type="ndarray")].T
    first, second = first[first // 2 != second // 2], second[first // 2 != second // 2]
    return np.hypot(*(points[first] - points[second]).T), points[first]


def exact_noise(sketch: Sketch) -> float:
    """The noise of an exact drawing. If it was saved with few digits, its gaps or its numbers betray that."""
    (ends, straight), limit, least = _ends(sketch), _ROUNDING * sketch.size, EXACT * sketch.size
    numbers = np.unique(abs(ends[straight]))
    scaled = numbers[:, None] / _LAST_DIGITS
    shares = (abs(scaled - scaled.round()) < 1e-3).sum(0) / max(1, len(numbers))
    # All stop at one digit, and most need it. Nobody types so many.
    steps = _LAST_DIGITS[1:][(shares[1:] == 1) & (shares[:-1] < 0.5)]
    return float(max(least, *steps[steps <= limit], *_loose_gaps(ends, limit, 2 * least)[0], 0))


def gap_notes(sketch: Sketch) -> list[str]:
    gaps, places = _loose_gaps(_ends(sketch)[0], rough_noise(sketch), largest_gap(sketch))
    if not len(gaps):
        return []
    where = place(places[0])
    return [f"Left {counted(len(gaps), 'small gap')} open, such as at {where}. Give `rough` to close gaps."]
