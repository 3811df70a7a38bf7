"""Choosing points evenly on a head that is symmetric about x = 0."""

import numpy as np
from scipy import spatial


def mirror_of(points: np.ndarray) -> np.ndarray:
    """(N,) the point nearest to each of (N, 3) points' reflection."""
    return spatial.KDTree(points).query(points * (-1, 1, 1))[1]


def spread_points(vertices: np.ndarray, density: np.ndarray, start: list[int], count: int) -> np.ndarray:
    """`start`, then farthest-point pairs up to `count`; spacing is inverse to the (V,) `density`."""
    mirror, chosen = mirror_of(vertices), list(start)
    gaps = spatial.KDTree(vertices[chosen]).query(vertices)[0]
    apart = np.where(mirror == np.arange(len(vertices)), np.inf, 2.5 * np.abs(vertices[:, 0]))
    while len(chosen) < count:
        best = int(np.argmax(np.minimum(gaps, apart) * density))
        for vertex in dict.fromkeys([best, int(mirror[best])]):
            chosen.append(vertex)
            gaps = np.minimum(gaps, np.linalg.norm(vertices - vertices[vertex], axis=1))
    return np.array(chosen)
