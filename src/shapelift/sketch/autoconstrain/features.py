"""What the ranker sees of elements and candidates. Nothing here changes under a quarter turn or a mirror."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.autoconstrain import context
from shapelift.sketch.autoconstrain.candidate_set import CandidateSet
from shapelift.sketch.document.entities import PARTS, TYPES, EntityTable, first_linked
from shapelift.sketch.geometry.shapes import ARC, LINE
from shapelift.sketch.solver import standard_errors

_SHARP = 3e-4
"""Noise below this share of the size is the rounding of an exact drawing."""


@dataclass(frozen=True, eq=False)
class Graph:
    """E elements and C candidates of S sketches."""

    elements: np.ndarray
    """(E, ELEMENT_FEATURES)"""
    candidates: np.ndarray
    """(C, CANDIDATE_FEATURES)"""
    refs: np.ndarray
    """(C, 2) each candidate's first two elements; one element stands twice."""
    owners: np.ndarray
    """(C, 2) their primitives."""
    sketches: np.ndarray
    """(C,)"""


ELEMENT_FEATURES, CANDIDATE_FEATURES = 33, 96
KIND_FEATURES = 6 + len(TYPES)
"""So many of a candidate's features, from the first, say only what kind of thing it is."""


def is_exact(found: CandidateSet) -> bool:
    return found.noise <= _SHARP * found.drawn.size


def graph_of(found: CandidateSet, finished: bool = True) -> Graph:
    """`finished` tells the network to expect a designer who states all that they mean."""
    refs = np.where(found.relations.refs[:, :2] < 0, found.relations.refs[:, :1], found.relations.refs[:, :2])
    setting, whole = np.tile([is_exact(found), finished], (len(refs), 1)), _sketch_features(found)
    columns = [setting, *_relation_features(found, refs), *_pair_features(found, refs)]
    candidates = np.column_stack(
        [*columns, np.broadcast_to(whole, (len(refs), len(whole))), *_context_features(found, refs)]
    )
    elements = np.column_stack(_element_features(found))
    owners, sketches = found.drawn.owner[refs], np.zeros(len(refs), int)
    return Graph(elements.astype(np.float32), candidates.astype(np.float32), refs, owners, sketches)


def _one_hot(values: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(values, count - 1)[:, None] == np.arange(count)


def _log(ratios: np.ndarray, least: float, most: float) -> np.ndarray:
    """From -1 at `least` to 1 at `most`."""
    return 2 * np.log(np.clip(ratios, least, most) / least) / np.log(most / least) - 1


def _closeness(errors: np.ndarray) -> np.ndarray:
    """For errors in units of noise: 1 at none, falling to about 0 at 3."""
    return 1 / (1 + np.square(errors))


def _roundness(lengths: np.ndarray, found: CandidateSet) -> np.ndarray:
    """1 for a whole number, down to 0 past three decimals. A round size was typed; others were derived."""
    scaled = abs(lengths)[:, None] * 10.0 ** np.arange(4)
    return (abs(scaled - scaled.round()) < 1e-6 * 10.0 ** np.arange(4)).mean(1) * is_exact(found)


def _alike_count(keys: np.ndarray, among: np.ndarray, window: float) -> np.ndarray:
    ordered = np.sort(keys[among])
    return np.log1p(ordered.searchsorted(keys + window) - ordered.searchsorted(keys - window)).clip(max=3)


def _element_features(found: CandidateSet) -> list[np.ndarray]:
    entities, noise, vertices = found.settled, found.noise, found.vertices
    degree = np.bincount(vertices, minlength=len(entities))[vertices]
    arcs_met = np.bincount(vertices, entities.is_end & (entities.kind == ARC), len(entities))[vertices]
    level = (entities.kind == LINE) & (entities.slant <= 0.1 * noise)
    level_met = np.bincount(vertices, entities.is_end & level, len(entities))[vertices]
    ends = entities.ends_of[entities.owner]
    place, turn = entities.position, entities.sweep / (np.pi / 2)
    off_axis = np.minimum(abs(place.real), abs(place.imag))
    lines, rounds = entities.is_line & ~entities.is_datum, entities.is_round
    peers = np.where(
        entities.kind == LINE, *(_alike_count(entities.extent, each, noise) for each in (lines, rounds))
    )
    angle = np.degrees(np.angle(entities.direction))
    return [
        _one_hot(entities.kind, 4),
        _one_hot(entities.part, len(PARTS)),
        entities.construction,
        entities.is_datum,
        _one_hot(degree - 1, 3) & entities.is_point[:, None],
        arcs_met.clip(max=2),
        level_met.clip(max=2),
        (degree[ends] > 1).sum(1) / 2,
        arcs_met[ends].sum(1).clip(max=4) / 2,
        level_met[ends].sum(1).clip(max=4) / 2,
        _log(entities.extent / entities.size, 3e-3, 2),
        _log(abs(entities.chord) / noise, 0.3, 30),
        _log(found.drawn.extent / noise, 0.3, 30),
        level,
        entities.slant / np.maximum(abs(entities.chord), noise),
        _closeness((abs(entities.chord.real) - abs(entities.chord.imag)) / noise),
        turn / 2,
        _closeness(20 * (turn - 1)),
        _closeness(20 * (turn - 2)),
        _closeness(off_axis / noise),
        _closeness(abs(place) / noise),
        peers,
        _roundness(entities.extent, found),
        _roundness(angle, found),
        (_roundness(place.real, found) + _roundness(place.imag, found)) / 2,
    ]


def _relation_features(found: CandidateSet, refs: np.ndarray) -> list[np.ndarray]:
    entities, relations, mirror = found.settled, found.relations, found.relations.refs[:, 2]
    types = np.where(relations.are("vertical"), TYPES.index("horizontal"), relations.types)
    # The errors of exact input say how it was solved and saved, not what was meant.
    errors = np.column_stack([found.drawn_errors, found.settled_errors]) * (not is_exact(found))
    rivals = np.bincount(relations.types, minlength=len(TYPES))[relations.types]
    return [
        _one_hot(types, len(TYPES)),
        found.guessed,
        relations.refs[:, 1] < 0,
        (mirror >= 0) & entities.is_datum[mirror],
        (mirror >= 0) & entities.is_point[mirror],
        errors.clip(max=5) / 2,
        _log(errors, 0.01, 5),
        np.log1p(rivals / entities.count).clip(max=2),
    ]


def _pair_features(found: CandidateSet, refs: np.ndarray) -> list[np.ndarray]:
    entities, noise, vertices = found.settled, found.noise, found.vertices
    first, second = refs.T
    owners = entities.owner[refs]
    ends = vertices[entities.ends_of[owners]]  # [C, which, end]
    points = np.flatnonzero(entities.is_end)
    loops = first_linked(np.column_stack([entities.owner[points], vertices[points]]), len(entities))[owners]
    apart, summed = (
        entities.position[first] - entities.position[second],
        entities.position[first] + entities.position[second],
    )
    left, bottom, right, top = entities.sketch.bounds
    about_middle = summed - complex(left + right, bottom + top)
    turn = entities.direction[first] * entities.direction[second].conj()
    heading = np.exp(1j * np.angle(apart)) * entities.direction[first].conj()
    drawn_gap = found.drawn.position[first] - found.drawn.position[second]

    def mirrored(sums: np.ndarray) -> np.ndarray:
        return _closeness(
            np.minimum(np.hypot(sums.real, apart.imag), np.hypot(sums.imag, apart.real)) / noise
        )

    def sizes(each: EntityTable) -> np.ndarray:
        return np.sort(np.stack([abs(each.chord.real), abs(each.chord.imag)]), axis=0)[:, refs]

    return [
        _one_hot(abs(owners[:, 0] - owners[:, 1]), 6),
        _log(abs(owners[:, 0] - owners[:, 1]), 1, 40),
        entities.is_end[first] & (second - first == 1),
        entities.part[first] == entities.part[second],
        (ends[:, 0, :, None] == ends[:, 1, None, :]).any((1, 2)),
        vertices[first] == vertices[second],
        loops[:, 0] == loops[:, 1],
        _log(abs(apart) / entities.size, 0.01, 1.5),
        _log(abs(drawn_gap) / noise, 0.5, 30),
        _closeness(np.minimum(abs(apart.real), abs(apart.imag)) / noise),
        mirrored(summed),
        mirrored(about_middle),
        _closeness(abs(summed) / noise),
        _closeness(abs(about_middle) / noise),
        turn.real,
        abs(turn.real),
        abs(heading.real),
        _closeness((entities.extent[first] - entities.extent[second]) / noise),
        _closeness(np.diff(sizes(entities))[..., 0].T / noise),
        _closeness(5 * (entities.sweep[first] - entities.sweep[second])),
        (entities.overshoot(entities.position[first], owners[:, 1]) / noise).clip(-4, 4) / 4,
        _roundness(abs(apart), found),
    ]


def _context_features(found: CandidateSet, refs: np.ndarray) -> list[np.ndarray]:
    """The z-score of each relation after settling, and the evidence from round it."""
    ways = context.walks(found.settled, found.vertices)
    scatter = np.ones(len(refs)) if is_exact(found) else standard_errors(found.assumed, found.constraints)
    scores = found.settled_errors / scatter.clip(0.05) * (not is_exact(found))
    return [
        _log(scatter, 0.05, 10),
        scores.clip(max=3),
        np.exp(-1.5 * scores**2),
        context.congruence(found, ways, refs),
        context.alignment(found, ways, refs),
        context.continuity(found, refs),
    ]


def _sketch_features(found: CandidateSet) -> np.ndarray:
    entities, relations, exact = found.settled, found.relations, is_exact(found)
    own = np.arange(entities.count)

    def typical_errors(*types: str) -> list[float]:
        errors = found.drawn_errors[found.guessed & relations.are(*types)] * (not exact)
        if not len(errors):
            return [0, 0, 0]
        return [errors.mean(), float(_log(errors, 0.01, 2).mean()), 1]

    mirrors = relations.are("symmetric") & entities.is_datum[relations.refs[:, 2]]
    return np.array(
        [
            _log(np.array(found.noise / entities.size), 1e-3, 0.05),
            _log(np.array(entities.count), 2, 48),
            entities.construction[own].mean(),
            entities.is_round[own].mean(),
            _roundness(entities.extent[own], found).mean(),
            min(_closeness(found.settled_errors[mirrors]).sum() / entities.count, 2),
            *typical_errors("coincident"),
            *typical_errors("horizontal", "vertical"),
        ]
    )
