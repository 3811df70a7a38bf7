"""`constrain`: from bare geometry to a fully constrained sketch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.progress import report
from shapelift.sketch.autoconstrain.candidate_set import EXACT, CandidateSet, deliberate, find_candidates
from shapelift.sketch.autoconstrain.design.recovery import Evidence, largest_shift, recover_design
from shapelift.sketch.autoconstrain.ranker import Ranking, rank, rank_by_rule
from shapelift.sketch.autoconstrain.regularization import regularized
from shapelift.sketch.autoconstrain.roughness import exact_noise, gap_notes, rough_noise
from shapelift.sketch.autoconstrain.selection import choose
from shapelift.sketch.autoconstrain.stand_ins import with_chords, with_curves_back
from shapelift.sketch.autoconstrain.written_sizes import with_written_sizes
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.entities import TYPES
from shapelift.sketch.document.facets import with_facets_as_arcs
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.tidying import tidied
from shapelift.sketch.document.units import parse_length, split_quantity
from shapelift.sketch.formats.loading import load
from shapelift.sketch.solver import solve, without_collection

METHODS = ("ranker", "pointer", "rules")
MAX_PRIMITIVES = 100_000
_MOST_TOLERANCE = 0.1
_LARGEST_RANKED = 200
"""Primitives. In an exact drawing the ranker only chooses between ways to say one thing, so a large one goes
without."""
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
        self,
        sketch: Sketch,
        noise: float,
        pinned: Collection[str] = (),
        *,
        is_rough: bool = False,
        may_be_precise: bool = False,
    ) -> Sketch:
        """A solved sketch with its geometric constraints added, and tidied to meet them.

        With `is_rough`, near symmetries and patterns are made exact too.
        `may_be_precise` says that `noise` is only a bound, which most of the drawing may be far within.
        """
        report(_TASK, 0, 4)
        plain = with_chords(sketch)
        if not plain.primitives:
            return sketch
        pinned = {id for id in pinned if id in plain}
        found = find_candidates(plain, noise, self.kinds, pinned)
        report(_TASK, 1, 4)
        ranking = self._ranking(found)
        spared = deliberate(found) & may_be_precise
        ranking = Ranking(np.where(spared, -1, ranking.p_intended), ranking.p_holds)
        report(_TASK, 2, 4)
        chosen = choose(found, ranking, self.min_confidence, pinned)
        if is_rough and not spared.any() and "symmetric" in self.kinds:
            chosen = regularized(chosen, noise)
        return with_curves_back(sketch, plain, chosen)

    def designed(
        self, related: Sketch, own: int, sizes: Sequence[Constraint] = (), *, snaps: bool = True
    ) -> Sketch:
        """A tidy sketch with its parameters. Its constraints after the first `own` are only suggestions."""
        is_bare = len(related.constraints) == own
        start = related if is_bare else replace(related, constraints=related.constraints[:own])
        evidence = Evidence(
            exact_noise(start),
            self.kinds,
            related.constraints[own:],
            (),
            self.min_confidence or 0,
            snaps=snaps,
        )
        return with_written_sizes(start, evidence, sizes) if sizes else recover_design(start, evidence)

    def _ranking(self, found: CandidateSet) -> Ranking:
        if self.method == "pointer":
            from shapelift.sketch.autoconstrain.pointer_ranking import rank_by_pointer  # imports torch

            return rank_by_pointer(found, self.model, self.seed, self.device)
        return rank(found, self.model) if self.method == "ranker" else rank_by_rule(found)


@without_collection()
def constrain(
    sketch: Sketch | StrPath,
    *,
    rough: bool = False,
    tolerance: float | str | None = None,
    kinds: Collection[str] | None = None,
    dimensions: bool = True,
    min_confidence: float | None = None,
    method: str = "ranker",
    model: StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
    arcs: bool = True,
    sizes: Sequence[Constraint] = (),
) -> Sketch:
    """The sketch with the constraints that its designer most likely meant, and a few parameters for the rest.

    Its primitives and constraints keep their ids and order. Each inferred constraint has a `confidence`.

    Exact input does not move. With `rough`, points may be up to 1% of the sketch's size out of place, and are
    tidied; `tolerance` sets that share, or a length such as "0.5mm". `kinds` limits the types to infer.
    `method` is "ranker", the paper's "pointer" network (which `seed` and `device` are for) or "rules".
    `model` is a training run's folder.

    Duplicates and crumbs are removed first and, with `arcs`, runs of short lines that plainly are arcs become
    arcs. Without `dimensions`, all curves are kept and only geometric constraints are added.

    `sizes` are dimensions with the values that they should have, such as those written on a drawing. Each
    becomes a parameter, and the rest of the design follows them.
    """
    inference = Inference(TYPES if kinds is None else kinds, min_confidence, method, model, seed, device)
    given = sketch if isinstance(sketch, Sketch) else load(sketch)
    if isinstance(tolerance, str):
        number, unit = split_quantity(tolerance)
        tolerance = parse_length(tolerance, given.units) / given.size if unit else number
    if tolerance is not None and not 0 < tolerance <= _MOST_TOLERANCE:
        raise ShapeliftError(
            f"a tolerance of {tolerance:g} is out of range. Give a share of the sketch's size, such as 0.02, "
            f"up to {_MOST_TOLERANCE}."
        )
    check_limit(len(given.primitives), MAX_PRIMITIVES, "primitives", "Constrain the drawing in parts.")
    cleaned = tidied(given.checked()) if dimensions and not sizes else given
    start = solved_start(with_facets_as_arcs(cleaned) if arcs and dimensions and not sizes else cleaned)
    if tolerance is not None:
        noise = max(tolerance, EXACT) * start.size
    else:
        noise = rough_noise(start) if rough else exact_noise(start)
    is_exact = not rough and tolerance is None
    is_ranked = len(start.primitives) <= _LARGEST_RANKED or method != "ranker" or model is not None
    result = start
    if is_ranked or not (is_exact and dimensions):
        result = inference.related(
            start, noise, is_rough=not is_exact, may_be_precise=rough and tolerance is None
        )
    if not is_exact and not dimensions:  # tidying makes relations exact that noise had hidden
        result = inference.related(result, exact_noise(result))
    report(_TASK, 3, 4)
    result = inference.designed(result, len(start.constraints), sizes) if dimensions else result
    report(_TASK, 4, 4)
    notes = gap_notes(result) if is_exact and "coincident" in inference.kinds else []
    if (
        moved := largest_shift(start if not given.constraints else given, result)
    ) > 3 * EXACT * given.size and not sizes:
        notes.insert(
            0, f"Moved points by up to {moved:.3g} {given.units or 'units'} to meet the constraints."
        )
    return result.noting(notes)


def solved_start(sketch: Sketch) -> Sketch:
    """The sketch with its own constraints holding, or an error that says why they cannot."""
    if not sketch.checked().primitives:
        raise ShapeliftError("the sketch is empty. Draw something first.")
    if not sketch.constraints and len(sketch.primitives) > _LARGEST_RANKED:
        return sketch
    solution = solve(sketch)
    if not solution.solved:
        raise ShapeliftError("the sketch's own constraints cannot be solved. " + " ".join(solution.notes))
    return solution.sketch.noting(solution.notes)
