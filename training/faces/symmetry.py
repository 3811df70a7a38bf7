"""Mirror images on a head that is symmetric about x = 0."""

import numpy as np
from scipy import spatial

from shapelift.face.model.morphable import FaceModel


def mirror_of(points: np.ndarray) -> np.ndarray:
    """(N,) the point nearest to each of (N, 3) points' reflection."""
    return spatial.KDTree(points).query(points * (-1, 1, 1))[1]


def mirror_map(model: FaceModel) -> np.ndarray:
    """(V,) each vertex's counterpart, found region by region, since parts touch."""
    return mirror_of(model.mean.vertices + np.outer(model.regions, (0, 1000, 0)))
