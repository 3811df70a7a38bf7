"""Evidence from round a candidate, which decides it where its own curves are no larger than the noise."""

import numpy as np

from shapelift.sketch.autoconstrain.candidate_set import CandidateSet
from shapelift.sketch.document.entities import START, EntityTable
from shapelift.sketch.geometry.shapes import LINE

_STEPS = 3


def walks(entities: EntityTable, vertices: np.ndarray) -> np.ndarray:
    """(E, 2, _STEPS) the ends by which a walk each way from an element enters the next curves, or -1."""
    ends = np.flatnonzero(entities.is_end)
    ends = ends[np.lexsort([entities.construction[ends], vertices[ends]])]
    mates, opposite = np.full(len(entities) + 1, -1), np.full(len(entities) + 1, -1)
    met = np.flatnonzero(np.diff(vertices[ends]) == 0)
    mates[ends[met]] = ends[met + 1]
    mates[ends[met + 1]] = ends[met]
    own = entities.ends_of[entities.owner]
    opposite[ends] = own[ends].sum(1) - ends
    steps = [mates[own]]
    steps[0][ends] = np.column_stack([ends, mates[ends]])
    while len(steps) < _STEPS:
        steps.append(mates[opposite[steps[-1]]])
    return np.stack(steps, axis=2)


def congruence(found: CandidateSet, ways: np.ndarray, refs: np.ndarray) -> np.ndarray:
    """(C, 2 * _STEPS) how alike the curves after the two elements are, on the worse side and the better.

    Sizes that are equal by design mostly belong to features that repeat or mirror.
    """
    entities = found.settled
    sizes = np.sort(np.stack([abs(entities.chord.real), abs(entities.chord.imag)]), axis=0)
    first, matches = ways[refs[:, 0]], []
    for second in ways[refs[:, 1]], ways[refs[:, 1], ::-1]:
        gaps = np.square((sizes[:, first] - sizes[:, second]) / found.noise).sum(0)
        alike = (entities.kind[first] == entities.kind[second]) / (1 + gaps / 2)
        alike = np.where(entities.owner[first] == entities.owner[second], 0.75, alike)
        matches.append(np.where((first < 0) | (second < 0), 0, 2 * alike - 1))
    best = np.where((matches[0].sum((1, 2)) >= matches[1].sum((1, 2)))[:, None, None], *matches)
    return np.sort(best, axis=1).reshape(len(refs), 2 * _STEPS) * (refs[:, :1] != refs[:, 1:])


def alignment(found: CandidateSet, ways: np.ndarray, refs: np.ndarray) -> np.ndarray:
    """For `horizontal` and `vertical`: whether the neighbouring curves run along that axis or across it."""
    entities, relations = found.drawn, found.relations
    axis = 1.0 * relations.are("horizontal") - relations.are("vertical")
    level = (entities.chord**2).real / (abs(entities.chord) ** 2 + found.noise**2)
    level = np.append(level * (entities.kind == LINE), 0)
    owners = entities.owner[refs[:, :1]]
    in_order = owners[..., None] + np.outer([-1, 1], np.arange(1, _STEPS + 1))
    in_order[(in_order < 0) | (in_order >= entities.count)] = -1
    near = [np.sort(axis[:, None, None] * level[each], axis=1) for each in (ways[refs[:, 0]], in_order)]
    own = axis * level[owners[:, 0]]
    settled = abs((np.where(axis > 0, 1, 1j) * found.settled.chord[owners[:, 0]].conj()).real)
    return np.column_stack(
        [own, np.tanh(settled / found.noise) * abs(axis), *(each.reshape(len(refs), -1) for each in near)]
    )


def continuity(found: CandidateSet, refs: np.ndarray) -> np.ndarray:
    """How far settling moved each of the two, and how their curves turn where they meet."""
    drawn, settled = found.drawn, found.settled
    moved = abs(settled.position - drawn.position) / found.noise
    owners = drawn.owner[refs]
    outward = drawn.direction * np.where(
        drawn.part == START, -np.exp(-0.5j * drawn.sweep), np.exp(0.5j * drawn.sweep)
    )
    sure = np.tanh(abs(drawn.chord) / found.noise / 2)
    turn = (outward * sure)[refs[:, 0]] * (outward * sure)[refs[:, 1]].conj() * drawn.is_end[refs].all(1)
    return np.column_stack(
        [
            np.sort(moved[drawn.ends_of[owners]].max(2), axis=1).clip(max=4) / 2,
            np.sort(moved[refs], axis=1).clip(max=4) / 2,
            turn.real,
            abs(turn.imag),
            np.sort(abs(drawn.sweep - settled.sweep)[refs], axis=1).clip(max=2),
        ]
    )
