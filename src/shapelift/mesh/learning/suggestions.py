"""Where a label would teach the most: uncertainty sampling, for active learning."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from shapelift.core.mesh_files import MeshFile
from shapelift.core.surface import sample_surface

_SAMPLES = 1500
_DAB, _APART = 0.04, 0.12  # radii, on a surface of area 1


@dataclass(frozen=True)
class Suggestion:
    """A place, or a whole mesh, to label next."""

    doubt: float
    """From 0 to 1."""
    face: int | None = None
    """A polygon of the mesh file, counted from 0."""
    point: tuple[float, ...] | None = None
    mesh: str | None = None
    """Its path within the data folder, among the suggestions of a training."""


def doubtful_places(
    content: MeshFile, doubts: np.ndarray, painted: np.ndarray, count: int
) -> tuple[Suggestion, ...]:
    """Unpainted places, well apart, by the (P,) `doubts` round them.

    Averaging over a dab's width prefers a whole part in doubt to the seam between two sure ones.
    """
    samples = sample_surface(content, _SAMPLES, np.random.default_rng(0))
    polygons, points = content.face_polygons[samples.faces], samples.positions(content)
    distances = cdist(points, points) / np.sqrt(content.face_areas.sum())
    near = distances < _DAB
    scores = np.where(painted[polygons], -1, near @ doubts[polygons] / near.sum(axis=1))
    places: list[Suggestion] = []
    while len(places) < count and scores[best := scores.argmax()] >= 0:
        places.append(Suggestion(float(scores[best]), int(polygons[best]), tuple(points[best].tolist())))
        scores[(distances[best] < _APART) | (polygons == polygons[best])] = -1
    return tuple(places)
