"""What the ranker sees of elements and candidates. Nothing here changes under a quarter turn or a mirror."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.autoconstrain.candidate_set import Survey
from shapelift.sketch.document.entities import PARTS, TYPES, Layout, first_linked
from shapelift.sketch.geometry.shapes import ARC, LINE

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


ELEMENT_FEATURES, CANDIDATE_FEATURES = 33, 65
KIND_FEATURES = 6 + len(TYPES)
"""So many of a candidate's features, from the first, say only what kind of thing it is."""


def is_exact(survey: Survey) -> bool:
    return survey.noise <= _SHARP * survey.drawn.size


def graph_of(survey: Survey, finished: bool = True) -> Graph:
    """`finished` tells the network to expect a designer who states all that they mean."""
    refs = np.where(
        survey.relations.refs[:, :2] < 0, survey.relations.refs[:, :1], survey.relations.refs[:, :2]
    )
    setting, whole = np.tile([is_exact(survey), finished], (len(refs), 1)), _sketch_features(survey)
    columns = [setting, *_relation_features(survey, refs), *_pair_features(survey, refs)]
    candidates = np.column_stack([*columns, np.broadcast_to(whole, (len(refs), len(whole)))])
    elements = np.column_stack(_element_features(survey))
    owners, sketches = survey.drawn.owner[refs], np.zeros(len(refs), int)
    return Graph(elements.astype(np.float32), candidates.astype(np.float32), refs, owners, sketches)


def _one_hot(values: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(values, count - 1)[:, None] == np.arange(count)


def _log(ratios: np.ndarray, least: float, most: float) -> np.ndarray:
    """From -1 at `least` to 1 at `most`."""
    return 2 * np.log(np.clip(ratios, least, most) / least) / np.log(most / least) - 1


def _closeness(errors: np.ndarray) -> np.ndarray:
    """For errors in units of noise: 1 at none, falling to about 0 at 3."""
    return 1 / (1 + np.square(errors))


def _roundness(lengths: np.ndarray, survey: Survey) -> np.ndarray:
    """1 for a whole number, down to 0 past three decimals. A round size was typed; others were derived."""
    scaled = abs(lengths)[:, None] * 10.0 ** np.arange(4)
    return (abs(scaled - scaled.round()) < 1e-6 * 10.0 ** np.arange(4)).mean(1) * is_exact(survey)


def _alike_count(keys: np.ndarray, among: np.ndarray, window: float) -> np.ndarray:
    ordered = np.sort(keys[among])
    return np.log1p(ordered.searchsorted(keys + window) - ordered.searchsorted(keys - window)).clip(max=3)


def _element_features(survey: Survey) -> list[np.ndarray]:
    layout, noise, vertices = survey.settled, survey.noise, survey.vertices
    degree = np.bincount(vertices, minlength=len(layout))[vertices]
    arcs_met = np.bincount(vertices, layout.is_end & (layout.kind == ARC), len(layout))[vertices]
    level = (layout.kind == LINE) & (layout.slant <= 0.1 * noise)
    level_met = np.bincount(vertices, layout.is_end & level, len(layout))[vertices]
    ends = layout.ends_of[layout.owner]
    place, turn = layout.position, layout.sweep / (np.pi / 2)
    off_axis = np.minimum(abs(place.real), abs(place.imag))
    lines, rounds = layout.is_line & ~layout.is_datum, layout.is_round
    peers = np.where(
        layout.kind == LINE, *(_alike_count(layout.extent, each, noise) for each in (lines, rounds))
    )
    angle = np.degrees(np.angle(layout.direction))
    return [
        _one_hot(layout.kind, 4),
        _one_hot(layout.part, len(PARTS)),
        layout.construction,
        layout.is_datum,
        _one_hot(degree - 1, 3) & layout.is_point[:, None],
        arcs_met.clip(max=2),
        level_met.clip(max=2),
        (degree[ends] > 1).sum(1) / 2,
        arcs_met[ends].sum(1).clip(max=4) / 2,
        level_met[ends].sum(1).clip(max=4) / 2,
        _log(layout.extent / layout.size, 3e-3, 2),
        _log(abs(layout.chord) / noise, 0.3, 30),
        _log(survey.drawn.extent / noise, 0.3, 30),
        level,
        layout.slant / np.maximum(abs(layout.chord), noise),
        _closeness((abs(layout.chord.real) - abs(layout.chord.imag)) / noise),
        turn / 2,
        _closeness(20 * (turn - 1)),
        _closeness(20 * (turn - 2)),
        _closeness(off_axis / noise),
        _closeness(abs(place) / noise),
        peers,
        _roundness(layout.extent, survey),
        _roundness(angle, survey),
        (_roundness(place.real, survey) + _roundness(place.imag, survey)) / 2,
    ]


def _relation_features(survey: Survey, refs: np.ndarray) -> list[np.ndarray]:
    layout, relations, mirror = survey.settled, survey.relations, survey.relations.refs[:, 2]
    types = np.where(relations.are("vertical"), TYPES.index("horizontal"), relations.types)
    # The errors of exact input say how it was solved and saved, not what was meant.
    errors = np.column_stack([survey.drawn_errors, survey.settled_errors]) * (not is_exact(survey))
    rivals = np.bincount(relations.types, minlength=len(TYPES))[relations.types]
    return [
        _one_hot(types, len(TYPES)),
        survey.guessed,
        relations.refs[:, 1] < 0,
        (mirror >= 0) & layout.is_datum[mirror],
        (mirror >= 0) & layout.is_point[mirror],
        errors.clip(max=5) / 2,
        _log(errors, 0.01, 5),
        np.log1p(rivals / layout.count).clip(max=2),
    ]


def _pair_features(survey: Survey, refs: np.ndarray) -> list[np.ndarray]:
    layout, noise, vertices = survey.settled, survey.noise, survey.vertices
    first, second = refs.T
    owners = layout.owner[refs]
    ends = vertices[layout.ends_of[owners]]  # [C, which, end]
    points = np.flatnonzero(layout.is_end)
    loops = first_linked(np.column_stack([layout.owner[points], vertices[points]]), len(layout))[owners]
    apart, summed = (
        layout.position[first] - layout.position[second],
        layout.position[first] + layout.position[second],
    )
    left, bottom, right, top = layout.sketch.bounds
    about_middle = summed - complex(left + right, bottom + top)
    turn = layout.direction[first] * layout.direction[second].conj()
    heading = np.exp(1j * np.angle(apart)) * layout.direction[first].conj()
    drawn_gap = survey.drawn.position[first] - survey.drawn.position[second]

    def mirrored(sums: np.ndarray) -> np.ndarray:
        return _closeness(
            np.minimum(np.hypot(sums.real, apart.imag), np.hypot(sums.imag, apart.real)) / noise
        )

    def sizes(each: Layout) -> np.ndarray:
        return np.sort(np.stack([abs(each.chord.real), abs(each.chord.imag)]), axis=0)[:, refs]

    return [
        _one_hot(abs(owners[:, 0] - owners[:, 1]), 6),
        _log(abs(owners[:, 0] - owners[:, 1]), 1, 40),
        layout.is_end[first] & (second - first == 1),
        layout.part[first] == layout.part[second],
        (ends[:, 0, :, None] == ends[:, 1, None, :]).any((1, 2)),
        vertices[first] == vertices[second],
        loops[:, 0] == loops[:, 1],
        _log(abs(apart) / layout.size, 0.01, 1.5),
        _log(abs(drawn_gap) / noise, 0.5, 30),
        _closeness(np.minimum(abs(apart.real), abs(apart.imag)) / noise),
        mirrored(summed),
        mirrored(about_middle),
        _closeness(abs(summed) / noise),
        _closeness(abs(about_middle) / noise),
        turn.real,
        abs(turn.real),
        abs(heading.real),
        _closeness((layout.extent[first] - layout.extent[second]) / noise),
        _closeness(np.diff(sizes(layout))[..., 0].T / noise),
        _closeness(5 * (layout.sweep[first] - layout.sweep[second])),
        (layout.overshoot(layout.position[first], owners[:, 1]) / noise).clip(-4, 4) / 4,
        _roundness(abs(apart), survey),
    ]


def _sketch_features(survey: Survey) -> np.ndarray:
    layout, relations, exact = survey.settled, survey.relations, is_exact(survey)
    own = np.arange(layout.count)

    def typical_errors(*types: str) -> list[float]:
        errors = survey.drawn_errors[survey.guessed & relations.are(*types)] * (not exact)
        if not len(errors):
            return [0, 0, 0]
        return [errors.mean(), float(_log(errors, 0.01, 2).mean()), 1]

    mirrors = relations.are("symmetric") & layout.is_datum[relations.refs[:, 2]]
    return np.array(
        [
            _log(np.array(survey.noise / layout.size), 1e-3, 0.05),
            _log(np.array(layout.count), 2, 48),
            layout.construction[own].mean(),
            layout.is_round[own].mean(),
            _roundness(layout.extent[own], survey).mean(),
            min(_closeness(survey.settled_errors[mirrors]).sum() / layout.count, 2),
            *typical_errors("coincident"),
            *typical_errors("horizontal", "vertical"),
        ]
    )
