"""Trying bases until one gives a sound surface."""

from collections.abc import Iterator

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.mesh.remeshing.decimation import Decimation, Stage, decimate
from shapelift.mesh.remeshing.fitting import fit
from shapelift.mesh.remeshing.foldovers import unfold
from shapelift.mesh.remeshing.foot_points import Contact, make_contact, observe
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.subdivision import Subdivision, plan_subdivision

MAX_RESULT_FACES = 8_000_000

_TRIES = 3  # at the base size that was asked for
_GROWTH = 1.25
# Bounds on the result's area over the input's. Folds add area; a collapse takes it away.
_LEAST_AREA, _MOST_AREA = 0.4, 1.15
_WORTH_FITTING = 1.6  # the same before the fit, for the base that was asked for; others get no such grace
_NOISE = 0.01  # of the diagonal: a result this near its input has lost area to smoothing, not collapse
_MIN_PROBES = 3000


Outcome = tuple[Subdivision, Contact]


def first_sound(surface: Surface, base: int, depth: int, split: int, seed: int, adaptive: bool) -> Outcome:
    """The result on `base` faces, or else on the smallest larger base that passes the checks."""
    for decimation, stage in _bases(surface, base, np.random.default_rng(seed), adaptive):
        remedy = f"Its shape needs a base of {stage.faces:,} faces: lower the depth."
        check_limit(stage.faces * split ** (2 * depth), MAX_RESULT_FACES, "faces in the result", remedy)
        most_area = _WORTH_FITTING if stage.faces == base else _MOST_AREA
        if outcome := _attempt(surface, decimation, stage, depth, split, adaptive, most_area):
            return outcome
    raise ShapeliftError(
        "cannot be remeshed without folds: many of its faces are flat or fold back on each other. "
        "Clean it up in a mesh editor."
    )


def _bases(
    surface: Surface, base: int, rng: np.random.Generator, adaptive: bool
) -> Iterator[tuple[Decimation, Stage]]:
    """Bases in the order of preference. The last is the input itself."""
    for tries in range(1, _TRIES + 1):
        decimation = decimate(surface, base, rng, adaptive)
        smallest = decimation.stages[-1]
        if smallest.faces == base:
            yield decimation, smallest
        elif smallest.faces > _GROWTH * base or tries == _TRIES:  # too far off for luck to mend
            yield decimation, smallest
            break
    size = smallest.faces
    for stage in reversed(decimation.stages):
        if stage.faces >= _GROWTH * size or stage is decimation.stages[0]:
            size = stage.faces
            yield decimation, stage


def _attempt(
    surface: Surface,
    decimation: Decimation,
    stage: Stage,
    depth: int,
    split: int,
    adaptive: bool,
    most_area: float,
) -> Outcome | None:
    base, numbers = decimation.base(stage)
    plan = plan_subdivision(base, split, depth)
    points, anchors = decimation.lift(numbers[plan.base_faces], plan.weights)
    faces, area = plan.faces[-1], surface.areas.sum()
    if measure_faces(points, faces)[1].sum() > most_area * area:
        return None
    rounds, wanted = decimation.rounds[: len(surface.shape.points)], max(len(points) // 2, _MIN_PROBES)
    probes = np.flatnonzero(rounds >= (np.partition(rounds, -wanted)[-wanted] if len(rounds) > wanted else 0))
    contact = make_contact(surface, points, faces, anchors % len(surface.areas), probes)
    # A walk from a corner may set out on the wrong side of a knife edge. The map knows better.
    doubtful = np.flatnonzero(contact.shapes <= 0)
    rows, base_faces = np.divmod(doubtful, len(numbers))
    under = decimation.lift(numbers[base_faces], plan.center_weights[rows])[1]
    contact.center_feet.faces[doubtful], contact.moved[doubtful] = under % len(surface.areas), True
    observe(contact, False)
    if adaptive:
        fit(contact)
    if not unfold(contact):
        return None
    ratio = measure_faces(contact.mesh.points, faces)[1].sum() / area
    collapsed = ratio < _LEAST_AREA and contact.misses.mean() > _NOISE
    return None if collapsed or ratio > _MOST_AREA else (plan, contact)
