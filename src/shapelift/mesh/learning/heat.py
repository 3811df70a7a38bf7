"""Features from heat diffusion, which bending a shape leaves alone: how remote a face is, and how thick.

The Laplacian is the finest level's, restricted to functions that are linear on a coarse level's faces.
That keeps its low eigenpairs, and makes the problem small enough for LAPACK to solve in milliseconds.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.features import Triangles
from shapelift.mesh.subdivision import child_corners

_LEAST_FACES = 190
_MOST_DENSE_VERTICES = 1000
_SPARSE_EIGENPAIRS = 128
_SIGNATURE_TIMES = np.geomspace(0.002, 0.3, 6)  # for a surface of area 1
_SMOOTHING_TIMES = (0.002, 0.008, 0.03)


def heat_features(hierarchy: Hierarchy, triangles: Triangles) -> np.ndarray:
    """(F, 9) for the finest level, whose `triangles` are normalised.

    Six ratios of the heat kernel signature (Sun et al. 2009) at successive times, then three heights of the
    face above the smoothed surface.
    """
    coarse = next((level for level in hierarchy.levels if len(level.faces) >= _LEAST_FACES), hierarchy.mesh)
    children, corners = child_corners(hierarchy.split) / hierarchy.split, np.eye(3)[None]
    while len(corners) * len(coarse.faces) < len(triangles.areas):
        corners = (children[:, None] @ corners).reshape(-1, 3, 3)  # (S, 3) corners in the coarse face
    count, vertices = len(corners), len(coarse.vertices)
    areas, centers = triangles.areas.reshape(count, -1), corners.mean(axis=1)

    def gather(values: np.ndarray) -> np.ndarray:
        """(V,) integrals of (S, F) values against each coarse hat function."""
        return np.bincount(coarse.faces.ravel(), ((values * areas).T @ centers).ravel(), vertices)

    def interpolate(values: np.ndarray) -> np.ndarray:
        return (centers @ values[coarse.faces.T]).ravel()

    # A hat's gradient in a fine face is a blend of its edges, turned and divided by twice its area.
    slopes = np.einsum("xksf,skj->fjxs", triangles.edges.reshape(3, 3, count, -1), corners, optimize=True)
    slopes = (slopes / np.sqrt(4 * areas.T + 0.04 * areas.mean())[:, None, None]).reshape(-1, 3, 3 * count)
    mass = gather(np.ones(1)) + 1e-4 / vertices
    slopes /= np.sqrt(mass)[coarse.faces][..., None]
    rows, columns = coarse.faces.repeat(3, axis=1).ravel(), np.tile(coarse.faces, 3).ravel()
    laplacian = sparse.coo_array(((slopes @ slopes.mT).ravel(), (rows, columns)), (vertices, vertices))
    if vertices <= _MOST_DENSE_VERTICES:
        rates, modes = linalg.eigh(laplacian.toarray(), driver="evd")
    else:
        rates, modes = eigsh(
            laplacian.tocsc(), _SPARSE_EIGENPAIRS, sigma=-1.0, v0=np.cos(np.arange(vertices))
        )
    modes = modes / np.sqrt(mass)[:, None]

    signatures = np.log(modes**2 @ np.exp(-np.outer(rates, _SIGNATURE_TIMES)) + 1e-3)
    features = [interpolate(ratio) for ratio in -np.diff(signatures, append=0).T]
    spectrum = modes.T @ np.column_stack([gather(axis.reshape(count, -1)) for axis in triangles.centers])
    for time in _SMOOTHING_TIMES:
        smooth = np.stack([interpolate(axis) for axis in (modes * np.exp(-rates * time) @ spectrum).T])
        features.append(((triangles.centers - smooth) * triangles.normals).sum(axis=0) / np.sqrt(time))
    return np.column_stack(features)
