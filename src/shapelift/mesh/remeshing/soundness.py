"""The checks on a fitted level: its area, its distance from the input, and the shapes of its faces."""

from typing import NamedTuple

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import sample_surface
from shapelift.mesh.remeshing.correspondence import Target
from shapelift.mesh.remeshing.foot_points import FitState
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.quality import smallest_angles
from shapelift.mesh.remeshing.surface import Surface, measure_faces

# Bounds on the result's area over the input's. Folds add area; a collapse takes it away.
_LEAST_AREA, MOST_AREA = 0.4, 1.15
_NOISE = 0.01  # of the diagonal: a result this near its input has lost area to smoothing, not collapse
USUAL_BASE = 256
_TOLERANCE_FACES = 4096  # a result that is asked to be smaller may be coarser
_SAMPLES = 3000
_MARGIN = 0.88  # for what so few samples miss
_CORNER_GAPS = 1.5  # a face's corner can be further off than its centre
_CLEARLY = 0.45  # of the tolerance: the fit's own distances then settle the matter


class Tolerance(NamedTuple):
    """Distances from the input, in diagonals."""

    mean: float
    max: float

    def for_size(self, faces: int) -> "Tolerance":
        """On a smooth surface, the error falls as 1 / faces; at a corner, as its square root."""
        coarseness = max(1.0, _TOLERANCE_FACES / faces)
        return Tolerance(self.mean * coarseness, self.max * coarseness**0.75)

    def for_base(self, base: int) -> "Tolerance":
        """A small base that was asked for is worth a blunter tip."""
        return Tolerance(self.mean, self.max * max(1.0, USUAL_BASE / base) ** 0.5)


TOLERANCE = Tolerance(0.001, 0.02)


def keeps_area(surface: Surface, state: FitState) -> bool:
    ratio = measure_faces(state.mesh.points, state.mesh.faces)[1].sum() / surface.areas.sum()
    return ratio <= MOST_AREA and (ratio >= _LEAST_AREA or state.misses.mean() <= _NOISE)


def error_excess(target: Target, state: FitState, corners: np.ndarray, tolerance: Tolerance) -> float:
    """The error in tolerances, so 1 or less is sound. `corners` are (N, 3) points all over the surface."""
    points, faces, _ = state.mesh
    areas = measure_faces(points, faces)[1]
    # Walks end no nearer than the closest point, so these bound the error where they were taken.
    mean, worst = (
        max(state.gaps @ areas / areas.sum(), state.misses.mean() / 2),
        max(_CORNER_GAPS * state.gaps.max(), state.misses.max()),
    )
    if (rough := max(mean / tolerance.mean, worst / tolerance.max)) < _CLEARLY:
        return rough
    result, rng, excess = Mesh(points, faces), np.random.default_rng(0), 0.0
    doubtful = points[faces[state.gaps > tolerance.max / 8]]  # (N, 3, 3)
    midpoints = (doubtful + doubtful[:, [1, 2, 0]]) / 2
    within = np.hstack([doubtful, midpoints, doubtful.mean(axis=1, keepdims=True)]).reshape(-1, 3)
    for start, index, extremes in (
        (target.surface.mesh, SurfaceIndex(result), corners),
        (result, target.index, within),
    ):
        distances = index.closest(sample_surface(start, _SAMPLES, rng).positions(start))[1]
        worst = index.closest(extremes, _CLEARLY * tolerance.max)[1].max(initial=distances.max())
        excess = max(excess, distances.mean() / tolerance.mean, worst / tolerance.max)
    return excess / _MARGIN


def shape_excess(points: np.ndarray, faces: np.ndarray, goals: Goals) -> float:
    """The share of thin faces over the share that `goals` allows."""
    return float(np.mean(smallest_angles(points, faces) < goals.least_degrees)) / goals.most_thin
