"""The search for the smallest base, from the size asked for on, that gives a sound result."""

from dataclasses import dataclass, replace
from itertools import count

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
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.subdivision import Subdivision, plan_subdivision

MAX_RESULT_FACES = 8_000_000
DEFAULT_DEPTH = 3

_DEFAULT_FACES = {3: 100_000, 2: 1_000_000}  # the most in a result of each default depth
_MOST_GROWN_FACES = 1_000_000
_TRIES = 3  # at the base size that was asked for
_LUCKY = 1.4  # the excess that another seed may well mend
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 3.0
# Growth is an excess to these powers, and a little more. They follow how each fell on the tuning meshes.
_ERROR_POWER, _SHAPE_POWER, _OVERGROWTH = 1.5, 0.6, 1.1
_HOPELESS = 1.15  # the excess of thin faces that fitting does not mend
_MOST_FITS, _MOST_STALLS = 12, 2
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
    grew_for: str = "topology"
    """Or "error", or "shape"."""

    @property
    def excess(self) -> float:
        """The error while that is too large; then the shapes, scaled to stay below any error."""
        return 100 * self.error_excess if self.error_excess > 1 else self.shape_excess


class _Bases:
    """A cursor over ever larger bases: the stages of one decimation, or of a new one where those are poor."""

    def __init__(self, surface: Surface, request: Request, rng: np.random.Generator) -> None:
        self.surface, self.request, self.rng = surface, request, rng
        deepest = request.split ** (2 * request.depth_for(request.most_base))
        self.limit = min(request.most_base, max(request.base, _MOST_GROWN_FACES // deepest))
        self.aim_at(request.base)

    def aim_at(self, size: int) -> None:
        self.aim = size - (0 if self.surface.holes else size % 2)
        self.decimation = decimate(self.surface, self.aim, self.rng, self.request.goals)
        self.stage = self.decimation.stages[-1]

    @property
    def as_asked(self) -> bool:
        return self.request.exact and self.stage.faces == self.request.base

    @property
    def at_limit(self) -> bool:
        return self.stage.faces >= self.limit - 1

    @property
    def shapes_count(self) -> bool:
        goals = self.request.goals
        return goals.adaptive and (goals.insistent or not self.as_asked)

    def grow(self, factor: float) -> None:
        """For accuracy or shapes, and so only up to the limit."""
        size = min(int(min(max(factor, _LEAST_GROWTH), _MOST_GROWTH) * self.stage.faces) + 1, self.limit)
        self.stage, usable = self._stage_from(size), max(_REUSE * self.aim, len(self.surface.areas) / _AMPLE)
        if not size <= self.stage.faces <= min(self.limit, _OVERSHOOT * size, usable):
            self.aim_at(size)

    def grow_out_of_folds(self) -> None:
        """Past any limit, since there is no result without. The last base is the input itself."""
        if self.stage is self.decimation.stages[0]:
            raise ShapeliftError(
                "cannot be remeshed without folds: many of its faces are flat or fold back on each other. "
                "Try `wrap`, or clean it up in a mesh editor."
            )
        self.stage = self._stage_from(int(_LEAST_GROWTH * self.stage.faces) + 1)

    def skip_thin(self) -> bool:
        """Grow while one subdivision, which costs far less than a fit, already shows too many thin faces."""
        start, last = self.stage.faces, np.inf
        while self.shapes_count and not self.at_limit:
            plan, points = _lift(self.decimation, self.stage, self.request.split, 1)[:2]
            thin = shape_excess(points, plan.faces[-1], self.request.goals)
            if not _HOPELESS < thin < _PROGRESS * last:
                break
            self.grow(_OVERGROWTH * thin**_SHAPE_POWER)
            last = thin
        return self.stage.faces > start

    def _stage_from(self, size: int) -> Stage:
        stages = self.decimation.stages
        return next((each for each in reversed(stages) if each.faces >= size), stages[0])


def find_sound_result(target: Target, request: Request, rng: np.random.Generator) -> Result:
    """The first result that passes all checks; or, where the base may grow no further, the best valid one."""
    bases = _Bases(target.surface, request, rng)
    result, tried = _try_as_asked(target, bases)
    best, stalls, reason = None, 0, "topology"
    for fits in count(1):
        if not tried:
            reason = "shape" if best is None and bases.skip_thin() else reason
            result = _attempt(target, bases)
        tried = False
        if result is None and best is None:
            bases.grow_out_of_folds()
            continue
        if result and result.excess <= 1:
            return replace(result, grew_for=reason)
        stalls += best is not None and best.error_excess <= 1
        if result and (
            best is None or result.excess < best.excess * (1 if best.error_excess > 1 else _PROGRESS)
        ):
            best, stalls = replace(result, grew_for=reason), 0
        assert best
        if bases.at_limit or fits >= _MOST_FITS or stalls >= _MOST_STALLS:
            break
        last = result or best
        reason = "error" if last.error_excess > 1 else "shape"
        wanted = last.error_excess**_ERROR_POWER if reason == "error" else last.shape_excess**_SHAPE_POWER
        bases.grow(_OVERGROWTH * wanted if result else 1)
    assert best
    return best


def _try_as_asked(target: Target, bases: _Bases) -> tuple[Result | None, bool]:
    """Try a few seeds where one nearly works at the size asked for. Also whether the last was fitted."""
    best, tried, request = None, False, bases.request
    for left in reversed(range(_TRIES if request.exact else 0)):
        if bases.as_asked:
            result, tried = _attempt(target, bases), True
            best = min(filter(None, (best, result)), key=lambda each: each.excess, default=None)
            if result and not 1 < result.error_excess < _LUCKY:
                break
        elif bases.stage.faces > _LEAST_GROWTH * request.base:
            break
        if left:
            bases.aim_at(request.base)
    return best, tried and (best is not None or bases.as_asked)


def _lift(
    decimation: Decimation, stage: Stage, split: int, depth: int
) -> tuple[Subdivision, np.ndarray, np.ndarray, np.ndarray]:
    """A base's subdivision, its vertices on the surface, their faces there, and the base faces' numbers."""
    base, numbers = decimation.base(stage)
    plan = plan_subdivision(base, split, depth)
    return plan, *decimation.lift(numbers[plan.base_faces], plan.weights), numbers


def _attempt(target: Target, bases: _Bases) -> Result | None:
    """The fitted and graded result on one base; None if it is folded or has lost its area."""
    decimation, stage, request, as_asked = bases.decimation, bases.stage, bases.request, bases.as_asked
    surface, depth, goals = target.surface, request.depth_for(stage.faces), request.goals
    remedy = f"Its shape needs a base of {stage.faces:,} faces: lower `depth`."
    check_limit(stage.faces * request.split ** (2 * depth), MAX_RESULT_FACES, "faces in the result", remedy)
    plan, points, anchors, numbers = _lift(decimation, stage, request.split, depth)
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
    shapes = shape_excess(state.mesh.points, faces, goals) if bases.shapes_count else 0.0
    return Result(plan, state, probes, error, shapes)
