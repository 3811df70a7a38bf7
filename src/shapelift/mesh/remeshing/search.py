"""The search for the smallest base, from the size asked for on, that gives a sound result."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.mesh.remeshing.correspondence import Target
from shapelift.mesh.remeshing.decimation import Decimation, Stage, decimate
from shapelift.mesh.remeshing.fitting import fit
from shapelift.mesh.remeshing.foldovers import remove_foldovers
from shapelift.mesh.remeshing.foot_points import FitState, Probes, restart_walks, start_fit
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.soundness import MOST_AREA, Tolerance, error_excess, keeps_area, shape_excess
from shapelift.mesh.remeshing.surface import measure_faces
from shapelift.mesh.subdivision import Subdivision, plan_subdivision

MAX_RESULT_FACES = 8_000_000
DEFAULT_DEPTH = 3

_DEFAULT_FACES = {3: 100_000, 2: 1_000_000}  # the most in a result of each default depth
_MOST_GROWN_FACES = 1_000_000
_TRIES = 3  # at the base size that was asked for
_LUCKY = 1.4  # the excess that another seed may well mend
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 3.0
_MOST_FITS, _MOST_STALLS = 9, 2
_PROGRESS = 0.88  # the most of its excess that a larger base may keep and be worth its faces
_REUSE = 4.0  # a decimation's stages are good up to this many times the base that it aimed at
_AMPLE = 12.0  # or to any size, if the input has this many times its faces
_OVERSHOOT = 1.5
_WORTH_FITTING = 1.6  # `MOST_AREA` before the fit, for the base that was asked for
_MIN_PROBES = 3000


@dataclass(frozen=True)
class Request:
    base: int
    exact: bool
    """Whether the user gave that size. If so, needles alone do not make it grow."""
    most_base: int
    depth: int | None
    split: int
    goals: Goals
    tolerance: Tolerance

    def depth_for(self, base: int) -> int:
        fitting = (
            depth for depth, most in _DEFAULT_FACES.items() if base * self.split ** (2 * depth) <= most
        )
        return next(fitting, 1) if self.depth is None else self.depth


@dataclass(frozen=True, eq=False)
class Result:
    plan: Subdivision
    state: FitState
    probes: Probes
    error_excess: float = 0.0
    shape_excess: float = 0.0
    grew_for: Literal["topology", "error", "shape"] = "topology"

    @property
    def excess(self) -> float:
        """The error while that is too large; then the shapes, scaled to stay below any error."""
        return 100 * self.error_excess if self.error_excess > 1 else self.shape_excess


def find_sound_result(target: Target, request: Request, rng: np.random.Generator) -> Result:
    """The first result that passes all checks; or, where the base may grow no further, the best valid one."""
    surface, aim, tries = target.surface, request.base, 1
    limit = min(
        request.most_base,
        max(aim, _MOST_GROWN_FACES // request.split ** (2 * request.depth_for(request.most_base))),
    )
    decimation = decimate(surface, aim, rng, request.goals)
    stage, best, fits, stalls = decimation.stages[-1], None, 0, 0
    grew_for: Literal["topology", "error", "shape"] = "topology"
    while True:
        as_asked = request.exact and stage.faces == request.base
        near_miss = request.exact and request.base < stage.faces <= _LEAST_GROWTH * request.base
        retry = tries < _TRIES and aim == request.base and stage is decimation.stages[-1]
        result = None if near_miss and retry else _attempt(target, decimation, stage, request, as_asked)
        growth = _LEAST_GROWTH
        if result:
            fits += 1
            if best is None or result.excess < best.excess * (_PROGRESS if best.error_excess <= 1 else 1):
                best, stalls = replace(result, grew_for=grew_for), 0
            else:
                stalls += best.error_excess <= 1
            if result.excess <= 1:
                return replace(result, grew_for=grew_for)
            wanted = result.error_excess**1.5 if result.error_excess > 1 else result.shape_excess**0.6
            growth = min(max(1.1 * wanted, _LEAST_GROWTH), _MOST_GROWTH)
        if retry and (near_miss or as_asked) and (not result or 1 < result.error_excess < _LUCKY):
            decimation, tries = decimate(surface, aim, rng, request.goals), tries + 1
            stage = decimation.stages[-1]
            continue
        if best and (stage.faces >= limit - 1 or fits >= _MOST_FITS or stalls >= _MOST_STALLS):
            return best
        if result:
            grew_for = "error" if result.error_excess > 1 else "shape"
        size = min(int(growth * stage.faces) + 1, limit if best else MAX_RESULT_FACES)
        larger = next(
            (each for each in reversed(decimation.stages) if each.faces >= size), decimation.stages[0]
        )
        usable = max(_REUSE * aim, len(surface.areas) / _AMPLE)
        if best and not size <= larger.faces <= min(limit, _OVERSHOOT * size, usable):
            aim = size - (0 if surface.holes else size % 2)
            decimation = decimate(surface, aim, rng, request.goals)
            larger, fits = decimation.stages[-1], fits + (not result)
        elif larger is stage:
            raise ShapeliftError(
                "cannot be remeshed without folds: many of its faces are flat or fold back on each other. "
                "Try `wrap`, or clean it up in a mesh editor."
            )
        stage = larger


def _attempt(
    target: Target, decimation: Decimation, stage: Stage, request: Request, as_asked: bool
) -> Result | None:
    """The fitted and graded result on one base; None if it is folded or has lost its area."""
    surface, depth, goals = target.surface, request.depth_for(stage.faces), request.goals
    remedy = f"Its shape needs a base of {stage.faces:,} faces: lower `depth`."
    check_limit(stage.faces * request.split ** (2 * depth), MAX_RESULT_FACES, "faces in the result", remedy)
    base, numbers = decimation.base(stage)
    plan = plan_subdivision(base, request.split, depth)
    points, anchors = decimation.lift(numbers[plan.base_faces], plan.weights)
    faces = plan.faces[-1]
    if (
        measure_faces(points, faces)[1].sum()
        > (_WORTH_FITTING if as_asked else MOST_AREA) * surface.areas.sum()
    ):
        return None
    probes = decimation.probes(max(len(points) // 2, _MIN_PROBES))
    state = start_fit(surface, points, faces, anchors, probes)
    # A walk from a corner may set out on the wrong side of a knife edge. The map knows better.
    doubtful = np.flatnonzero(state.shapes <= 0)
    rows, base_faces = np.divmod(doubtful, len(numbers))
    restart_walks(state, doubtful, decimation.lift(numbers[base_faces], plan.center_weights[rows])[1])
    if goals.adaptive:
        fit(state, goals)
    if not remove_foldovers(state) or not keeps_area(surface, state):
        return None
    if not goals.adaptive:
        return Result(plan, state, probes)
    tolerance = request.tolerance.for_base(stage.faces) if as_asked else request.tolerance
    error = error_excess(target, state, decimation.fine.vertices, tolerance)
    shapes = shape_excess(state.mesh.points, faces, goals) if goals.insistent or not as_asked else 0.0
    return Result(plan, state, probes, error, shapes)
