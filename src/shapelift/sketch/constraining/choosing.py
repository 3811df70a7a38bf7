"""From ranked candidates to an independent set of constraints that hold."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from shapelift.sketch.constraining.ranker import Ranking
from shapelift.sketch.constraining.survey import Survey
from shapelift.sketch.constraining.tidying import tidy
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.solver.linear import RowSpace, errors
from shapelift.sketch.solver.solving import remeasured
from shapelift.sketch.solver.unknowns import Unknowns

LEAST_CONFIDENCE = 0.5
_ANCHOR_ODDS = 0.1
"""A relation to the origin or an axis that truly holds spares a dimension, so it needs less confidence."""
_SURELY_TRUE = 0.7
_TIERS = 0.97, 0.9, 0.75, 0.6


def choose(survey: Survey, ranking: Ranking, least: float, pinned: Collection[str] = ()) -> Sketch:
    """The tidied sketch, with its own constraints and then the chosen ones."""
    layout, relations = survey.drawn, survey.relations
    anchoring = (layout.is_datum[relations.refs] & (relations.refs >= 0)).any(1)
    lenient = (anchoring | relations.are("coincident")) & (ranking.true >= _SURELY_TRUE)
    wanted = np.flatnonzero(ranking.meant >= np.where(lenient, _ANCHOR_ODDS * least, least))
    belief = np.maximum(ranking.meant, ranking.true * lenient)
    wanted = wanted[np.argsort(-belief[wanted], kind="stable")]
    tiers = np.split(wanted, np.searchsorted(-belief[wanted], np.negative(_TIERS)))
    groups = [[survey.constraints[at] for at in tier] for tier in tiers]
    tidied, holding = tidy(layout.sketch, groups, survey.noise, pinned)
    wanted = wanted[holding]
    # A tangency that was solved at a joint says something else if the joint was then given up.
    unknowns = Unknowns(tidied)
    wanted = wanted[
        errors(tidied, [survey.constraints[at] for at in wanted]) <= unknowns.tolerance(unknowns.slots)
    ]

    # What makes a joint comes first, as a tangency there is another equation. Then come relations of two
    # equations, which are refused if either is already implied.
    owners = np.sort(layout.owner[relations.refs[wanted, :2]]) @ np.array([1 << 32, 1])
    smooth = np.isin(owners, owners[relations.are("tangent")[wanted]])
    stage = np.select(
        [
            relations.are("coincident")[wanted],
            relations.are("on")[wanted] & smooth,
            relations.are("concentric", "midpoint", "symmetric", "collinear")[wanted],
        ],
        [0, 1, 2],
        3,
    )
    order = np.lexsort([-ranking.meant[wanted], stage])
    space = RowSpace(remeasured(tidied))
    for batch in np.split(wanted[order], [np.count_nonzero(stage < 3)]):
        space.extend(
            [replace(survey.constraints[at], confidence=round(ranking.meant[at].item(), 3)) for at in batch]
        )
    return space.sketch
