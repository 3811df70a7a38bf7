"""The candidate set: all that is known of a sketch's possible relations before they are ranked.

Joints, level lines and smooth joints are first guessed by rule, and the sketch is settled on those guesses.
That averages much of the noise away before lengths, radii and positions are compared.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from shapelift.sketch.autoconstrain import candidates
from shapelift.sketch.autoconstrain.beautification import tidy
from shapelift.sketch.autoconstrain.candidates import WINDOW
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.entities import TYPES, EntityTable, Relations
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver import RowSpace, errors

EXACT = 4e-7
"""The noise of exact input, as a share of its size."""
ROUGH = 1e-2
_PRECISE = 3e-3  # of the noise
_SLIGHT = 0.035  # radians
_WIDEST_KINK = 3 * WINDOW


@dataclass(frozen=True, eq=False)
class CandidateSet:
    """C candidates."""

    drawn: EntityTable
    settled: EntityTable
    vertices: np.ndarray
    """(E,) see `EntityTable.vertices`."""
    noise: float
    """A length."""
    relations: Relations
    constraints: list[Constraint]
    guessed: np.ndarray
    """(C,) whether the rules chose it and the sketch was settled on it."""
    drawn_errors: np.ndarray
    """(C,) in units of noise."""
    settled_errors: np.ndarray
    assumed: Sketch
    """The settled sketch, with the guessed relations as constraints."""


def find_candidates(
    sketch: Sketch, noise: float, kinds: Collection[str] = TYPES, pinned: Collection[str] = ()
) -> CandidateSet:
    """The relations of these `kinds` that nearly hold, and that the sketch's own constraints do not imply."""
    drawn = EntityTable(sketch)
    joints, levels = candidates.joints(drawn, noise), candidates.levels(drawn, noise)
    joined, tangents = _pair_ends(drawn, joints, noise), candidates.tangents_at(drawn, joints)
    local = Relations.joined([joints, levels, tangents])
    constraints = local.constraints(drawn)
    # A kink is measured at a joint, so every joint that may exist is taken to.
    drawn_errors = errors(sketch, constraints) / noise
    along = abs(drawn.chord[levels.refs[:, 0]]) / noise
    straight = drawn_errors[len(joints) :][: len(levels)] < 0.4 * along
    paired = candidates.tangents_at(drawn, joints[joined]).refs
    smooth = np.isin(tangents.refs[:, 0] << 32 | tangents.refs[:, 1], paired[:, 0] << 32 | paired[:, 1])
    allowed = local.are(*kinds) & (drawn_errors <= _WIDEST_KINK)
    guessed = np.concatenate([joined, straight, smooth]) & allowed & (drawn_errors <= WINDOW)

    stage = np.repeat([0, 1, 2], [len(joints), len(levels), len(tangents)])
    order = np.flatnonzero(guessed)[np.lexsort([drawn_errors[guessed], stage[guessed]])]
    tiers = [[constraints[at] for at in order if stage[at] == each] for each in range(3)]
    tidied, guessed[order] = tidy(sketch, tiers, noise, pinned)
    assumed = tidied.adding(*(constraints[at] for at in np.flatnonzero(guessed)))
    settled = drawn if tidied.primitives == sketch.primitives else EntityTable(tidied)
    vertices = settled.vertices(assumed.constraints)

    level = {"horizontal", "vertical"} <= set(kinds)
    distant = candidates.distant_relations(settled, vertices, noise, level=level)
    distant = distant[distant.are(*kinds)]
    more = distant.constraints(drawn)
    meetings = sketch.adding(*tiers[0])
    space = RowSpace(assumed)
    news = np.append(allowed, space.gains(more) > 0)
    if sketch.constraints:
        news[: len(local)] &= RowSpace(sketch).gains(constraints) > 0
    drawn_errors = np.append(drawn_errors, errors(meetings, more) / noise)
    constraints += more
    settled_errors = errors(replace(meetings, primitives=tidied.primitives), constraints) / noise
    return CandidateSet(
        drawn,
        settled,
        vertices,
        noise,
        Relations.joined([local, distant])[news],
        [constraints[at] for at in np.flatnonzero(news)],
        np.append(guessed, np.zeros(len(more), bool))[news],
        drawn_errors[news],
        settled_errors[news],
        assumed,
    )


def deliberate(found: CandidateSet) -> np.ndarray:
    """(C,) the candidates that a precise drawing misses on purpose; none if the drawing is rough all over.

    Where many sizes agree exactly, they were typed or copied, and those that nearly agree differ by design.
    Such a drawing still has its gaps closed, and its slight slants and kinks straightened.
    """
    entities, relations = found.drawn, found.relations
    exact, local = found.drawn_errors < _PRECISE, found.guessed & ~relations.are("coincident")
    joints = relations.are("coincident") & entities.is_end[relations.refs[:, :2]].all(1)
    regularities = relations.are("equal", "parallel", "perpendicular", "concentric", "symmetric")
    if np.count_nonzero(exact & regularities) < max(2, entities.count / 5):
        return np.zeros(len(relations), bool)
    refs = np.where(relations.refs < 0, relations.refs[:, :1], relations.refs)
    loose = joints & ~np.isin(refs, refs[joints & exact]).all(1)
    slight = found.drawn_errors * found.noise < _SLIGHT * entities.extent[refs].min(1)
    faulty = entities.owner[refs[~exact & found.guessed & (loose | (local & slight))]]
    mending = np.where(joints, loose, np.isin(entities.owner[refs], faulty).any(1) & (slight | ~local))
    return ~exact & ~mending


def _pair_ends(entities: EntityTable, joints: Relations, noise: float) -> np.ndarray:
    """Which joints to close: ends pair off, near and consecutive ones first, and odd ones join a pair."""
    first, second = joints.refs[:, :2].T
    gaps = abs(entities.position[first] - entities.position[second]) / noise
    consecutive = abs(entities.owner[first] - entities.owner[second]) == 1
    onward = consecutive & (second - first == 1)  # one's end and the next one's start
    guide = entities.construction[first] != entities.construction[second]
    order = np.argsort(gaps - 0.7 * consecutive - 0.7 * onward + 2 * guide, kind="stable").tolist()
    chosen, taken, pairs = gaps < 1e-3, set(), joints.refs[:, :2].tolist()
    taken.update(joints.refs[chosen, :2].ravel().tolist())
    for most_taken in (0, 1):
        for at in order:
            if len(taken.intersection(pairs[at])) <= most_taken:
                chosen[at] = True
                taken.update(pairs[at])
    return chosen
