"""`constrain`: from bare geometry to a fully constrained sketch."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.progress import report
from shapelift.sketch.constraining import candidates
from shapelift.sketch.constraining.choosing import choose
from shapelift.sketch.constraining.dimensioning import dimensioned
from shapelift.sketch.constraining.layout import TYPES, Layout
from shapelift.sketch.constraining.ranker import Ranking, rank, rank_by_rule
from shapelift.sketch.constraining.survey import EXACT, ROUGH, Survey, deliberate, survey
from shapelift.sketch.formats.loading import load
from shapelift.sketch.shapes import LINE, POINTS, shapes_of
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.solver.solving import solve
from shapelift.sketch.wording import counted, place

METHODS = ("ranker", "pointer", "rules")
MAX_PRIMITIVES = 100_000
_MOST_TOLERANCE = 0.1
_ROUNDING = 1e-4
"""Gaps up to this share of the size come from saving too few digits."""
_LAST_DIGITS = 10.0 ** -np.arange(3, 8)
_DETAILED, _DETAIL_SHARE = 60, 0.15
"""With more curves than the first, roughness is at most the second's share of their median length."""
_TASK = "Constraining"


@dataclass(frozen=True)
class Inference:
    """How relations are inferred."""

    kinds: Collection[str] = TYPES
    min_confidence: float | None = None
    method: str = "ranker"
    model: StrPath | None = None
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.kinds if kind not in TYPES]:
            raise ShapeliftError(
                f"'{unknown[0]}' is not a kind that is inferred. Use some of: {', '.join(TYPES)}."
            )
        if self.method not in METHODS:
            raise ShapeliftError(f"there is no method '{self.method}'. Use one of: {', '.join(METHODS)}.")
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise ShapeliftError(
                f"a confidence of {self.min_confidence} is out of range. Give one from 0 to 1."
            )

    def related(
        self, sketch: Sketch, noise: float, pinned: Collection[str] = (), *, may_be_precise: bool = False
    ) -> Sketch:
        """A solved sketch with its geometric constraints added, and tidied to meet them.

        `may_be_precise` says that `noise` is only a bound, which most of the drawing may be far within.
        """
        report(_TASK, 0, 4)
        found = survey(sketch, noise, self.kinds, pinned)
        report(_TASK, 1, 4)
        ranking = self._ranking(found)
        if may_be_precise:
            ranking = Ranking(np.where(deliberate(found), -1, ranking.meant), ranking.true)
        report(_TASK, 2, 4)
        return choose(found, ranking, self.min_confidence, pinned)

    def _ranking(self, found: Survey) -> Ranking:
        if self.method == "pointer":
            from shapelift.sketch.constraining.pointing import rank_by_pointer  # imports torch

            return rank_by_pointer(found, self.model, self.seed, self.device)
        return rank(found, self.model) if self.method == "ranker" else rank_by_rule(found)


def constrain(
    sketch: Sketch | StrPath,
    *,
    rough: bool = False,
    tolerance: float | None = None,
    kinds: Collection[str] | None = None,
    dimensions: bool = True,
    min_confidence: float | None = None,
    method: str = "ranker",
    model: StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Sketch:
    """The sketch with the constraints that its designer most likely meant, and named dimensions for the rest.

    Its primitives and constraints keep their ids and order. Each inferred constraint has a `confidence`.

    Exact input does not move. With `rough`, points may be up to 1% of the sketch's size out of place, and are
    tidied; `tolerance` sets that share. `kinds` limits the types to infer. `method` is "ranker", the paper's
    "pointer" network (which `seed` and `device` are for) or plain "rules". `model` is a training run's folder.
    """
    inference = Inference(TYPES if kinds is None else kinds, min_confidence, method, model, seed, device)
    if tolerance is not None and not 0 < tolerance <= _MOST_TOLERANCE:
        raise ShapeliftError(
            f"a tolerance of {tolerance:g} is out of range. Give a share of the sketch's size, such as 0.02, "
            f"up to {_MOST_TOLERANCE}."
        )
    given = sketch if isinstance(sketch, Sketch) else load(sketch)
    check_limit(len(given.primitives), MAX_PRIMITIVES, "primitives", "Constrain the drawing in parts.")
    start = solved_start(given)
    if tolerance is not None:
        noise = max(tolerance, EXACT) * start.size
    else:
        noise = _roughness(start) if rough else _rounding(start)
    result = inference.related(start, noise, may_be_precise=rough and tolerance is None)
    report(_TASK, 3, 4)
    result = dimensioned(result, len(start.constraints)) if dimensions else result
    report(_TASK, 4, 4)
    notes = _gap_notes(result) if not rough and tolerance is None and "coincident" in inference.kinds else []
    if (moved := largest_move(given, result)) > 3 * EXACT * given.size:
        notes.insert(
            0, f"Moved points by up to {moved:.3g} {given.units or 'units'} to meet the constraints."
        )
    return result.noting(notes)


def solved_start(sketch: Sketch) -> Sketch:
    """The sketch with its own constraints holding, or an error that says why they cannot."""
    if not sketch.checked().primitives:
        raise ShapeliftError("the sketch is empty. Draw something first.")
    solution = solve(sketch)
    if not solution.solved:
        raise ShapeliftError("the sketch's own constraints cannot be solved. " + " ".join(solution.notes))
    return solution.sketch.noting(solution.notes)


def largest_move(before: Sketch, after: Sketch) -> float:
    """The farthest that any end, middle or radius of `before` has gone."""
    old = shapes_of(before.primitives)
    new = shapes_of(after.primitives[: len(old)])
    return max(float(abs(new[name] - old[name]).max()) for name in (*POINTS, "radius"))


def _roughness(sketch: Sketch) -> float:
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


def _rounding(sketch: Sketch) -> float:
    """The noise of an exact drawing. If it was saved with few digits, its gaps or its numbers betray that."""
    layout, limit = Layout(sketch), _ROUNDING * sketch.size
    numbers = np.unique(abs(layout.position[layout.is_end & (layout.kind == LINE)].view(float)))
    scaled = numbers[:, None] / _LAST_DIGITS
    shares = (abs(scaled - scaled.round()) < 1e-3).sum(0) / max(1, len(numbers))
    # All stop at one digit, and most need it. Nobody types so many.
    steps = _LAST_DIGITS[1:][(shares[1:] == 1) & (shares[:-1] < 0.5)]
    return float(max(EXACT * sketch.size, *steps[steps <= limit], *_loose_gaps(layout, limit)[0], 0))


def _gap_notes(sketch: Sketch) -> list[str]:
    gaps, places = _loose_gaps(Layout(sketch), _roughness(sketch))
    if not len(gaps):
        return []
    where = place((places[0].real, places[0].imag))
    return [f"Left {counted(len(gaps), 'small gap')} open, such as at {where}. Add --rough to close gaps."]
