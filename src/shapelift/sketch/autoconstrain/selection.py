"""From ranked candidates to an independent set of constraints that hold."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from shapelift.sketch.autoconstrain.beautification import tidy
from shapelift.sketch.autoconstrain.candidate_set import CandidateSet
from shapelift.sketch.autoconstrain.features import is_exact
from shapelift.sketch.autoconstrain.ranker import Ranking
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.shapes import CIRCLE
from shapelift.sketch.solver import RowSpace, Unknowns, errors, remeasured

# The confidence that a relation needs. A joint, or a true relation to the origin or an axis, does no harm.
# Points in line, unless they are holes, are often so only through other constraints.
_LEAST_FOR_ANCHORS, _LEAST_FOR_ALIGNED = 0.05, 0.88
_LEAST_IF_EXACT, _LEAST_IF_ROUGH = (0.33, 0.68), (0.45, 0.55)
"""For `equal`, and for the other kinds. All were chosen on the training repositories."""
_SURELY_TRUE = 0.7
_ANCHOR_PLACE = 0.85
"""Anchors go before any relation that is less likely than this."""
_INDEPENDENT = 1e-5
"""A relation that is less independent than this would leave the sketch nearly singular."""
_COINCIDENT, _JOINT, _CENTERING, _LEVEL, _DOUBLE, _REST = range(6)
_TIERS = 0.97, 0.9, 0.75, 0.6


def choose(
    found: CandidateSet, ranking: Ranking, least: float | None = None, pinned: Collection[str] = ()
) -> Sketch:
    """The tidied sketch, with its own constraints and then the chosen ones.

    `least` is one confidence for all kinds to reach, in place of each kind's own.
    """
    entities, relations = found.drawn, found.relations
    on_datum = (entities.is_datum[relations.refs] & (relations.refs >= 0)).any(1)
    anchors = (on_datum | relations.are("coincident")) & (ranking.p_holds >= _SURELY_TRUE)
    aligned = relations.are("horizontal", "vertical") & (relations.refs[:, 1] >= 0)
    aligned &= (entities.kind[relations.refs[:, :2]] != CIRCLE).any(1)
    for_equal, for_others = _LEAST_IF_EXACT if is_exact(found) else _LEAST_IF_ROUGH
    needed = np.select(
        [anchors, relations.are("equal"), aligned],
        [_LEAST_FOR_ANCHORS, for_equal, _LEAST_FOR_ALIGNED],
        for_others,
    )
    likely = ranking.p_intended >= (needed if least is None else least)
    if least is None:  # an outline with a gap is of no use, so ends that meet nothing else are joined
        joints = relations.are("coincident")
        loose = ~np.isin(relations.refs[:, :2], relations.refs[likely & joints, :2]).any(1)
        likely |= joints & found.guessed & loose & (ranking.p_intended >= _LEAST_FOR_ANCHORS)
    wanted = np.flatnonzero(likely)
    wanted = wanted[np.argsort(-ranking.p_holds[wanted], kind="stable")]
    tiers = np.split(wanted, np.searchsorted(-ranking.p_holds[wanted], np.negative(_TIERS)))
    tidied, holding = tidy(
        entities.sketch, [[found.constraints[at] for at in tier] for tier in tiers], found.noise, pinned
    )
    wanted = wanted[holding]
    wanted = wanted[_sound(tidied, [found.constraints[at] for at in wanted])]

    stages = _stages(found, wanted)
    order = np.lexsort(
        [-np.where(anchors, ranking.p_intended.clip(_ANCHOR_PLACE), ranking.p_intended)[wanted], stages]
    )
    space = RowSpace(remeasured(tidied), _INDEPENDENT)
    for batch in np.split(wanted[order], [np.count_nonzero(stages <= _JOINT)]):
        space.extend(
            [
                replace(found.constraints[at], confidence=round(ranking.p_intended[at].item(), 3))
                for at in batch
            ]
        )
    return space.sketch


def _sound(tidied: Sketch, constraints: list[Constraint]) -> np.ndarray:
    """Which still hold and mean something.

    A tangency that was solved at a joint says something else if the joint was then given up. Two mirrored
    points that have met on their axis are a singular case for CAD solvers.
    """
    unknowns = Unknowns(tidied)
    met = [
        each.type == "symmetric" and math.dist(*tidied.ends(each.refs)) < _INDEPENDENT * unknowns.size
        for each in constraints
    ]
    return (errors(tidied, constraints) <= unknowns.tolerance(unknowns.slots)) & ~np.array(met, bool)


def _stages(found: CandidateSet, wanted: np.ndarray) -> np.ndarray:
    """The order in which relations are offered to the solver, which refuses any that is even partly implied.

    What makes a joint comes first, as a tangency there is another equation. One pair of points is mirrored in
    each axis before level lines can rule that out. Relations of two equations precede the rest.
    """
    entities, relations = found.settled, found.relations[wanted]
    first, second, mirror = relations.refs.T
    owners = np.sort(entities.owner[relations.refs[:, :2]]) @ np.array([1 << 32, 1])
    smooth = np.isin(owners, owners[relations.are("tangent")])
    centering = np.zeros(len(wanted), bool)
    spans = abs(entities.position[first] - entities.position[second])
    for axis in (entities.x_axis, entities.y_axis) if not (mirror == entities.origin).any() else ():
        if (mirror == axis).any():
            centering[np.argmax(spans * (mirror == axis))] = True
    conditions = [
        relations.are("coincident"),
        relations.are("on") & smooth,
        centering,
        second < 0,
        relations.are("concentric", "midpoint", "symmetric", "collinear"),
    ]
    return np.select(conditions, range(_REST), _REST)
