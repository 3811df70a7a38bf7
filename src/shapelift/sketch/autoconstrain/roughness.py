"""How far a drawing's coordinates may be from where they were meant to be, as a length."""

import numpy as np

from shapelift.sketch.autoconstrain import candidates
from shapelift.sketch.autoconstrain.candidate_set import EXACT, ROUGH
from shapelift.sketch.document.entities import Layout
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import counted, place
from shapelift.sketch.geometry.shapes import LINE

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


def _loose_gaps(layout: Layout, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The widths and places of gaps up to `reach` between ends that meet nothing else."""
    first, second = candidates.joints(layout, reach / candidates.WINDOW).refs[:, :2].T
    gaps = abs(layout.position[first] - layout.position[second])
    met = np.concatenate([first, second])[np.tile(gaps <= 2 * EXACT * layout.size, 2)]
    loose = (
        ~np.isin(first, met)
        & ~np.isin(second, met)
        & ~layout.construction[first]
        & ~layout.construction[second]
    )
    return gaps[loose], layout.position[first[loose]]


def exact_noise(sketch: Sketch) -> float:
    """The noise of an exact drawing. If it was saved with few digits, its gaps or its numbers betray that."""
    layout, limit = Layout(sketch), _ROUNDING * sketch.size
    numbers = np.unique(abs(layout.position[layout.is_end & (layout.kind == LINE)].view(float)))
    scaled = numbers[:, None] / _LAST_DIGITS
    shares = (abs(scaled - scaled.round()) < 1e-3).sum(0) / max(1, len(numbers))
    # All stop at one digit, and most need it. Nobody types so many.
    steps = _LAST_DIGITS[1:][(shares[1:] == 1) & (shares[:-1] < 0.5)]
    return float(max(EXACT * sketch.size, *steps[steps <= limit], *_loose_gaps(layout, limit)[0], 0))


def gap_notes(sketch: Sketch) -> list[str]:
    gaps, places = _loose_gaps(Layout(sketch), rough_noise(sketch))
    if not len(gaps):
        return []
    where = place((places[0].real, places[0].imag))
    return [f"Left {counted(len(gaps), 'small gap')} open, such as at {where}. Add --rough to close gaps."]
