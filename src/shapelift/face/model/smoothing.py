"""Filling and smoothing values that live on a mesh's vertices."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from shapelift.core.mesh import Mesh

_LEAST_TRUST = 1e-6  # keeps a piece of mesh without data solvable: its values fall to zero


def graph_laplacian(mesh: Mesh) -> sparse.csc_array:
    count = len(mesh.vertices)
    links = sparse.coo_array((np.ones(len(mesh.edges)), mesh.edges.T), (count, count))
    return sparse.csc_array(sparse.csgraph.laplacian(links + links.T))


def spread(laplacian: sparse.csc_array, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The smoothest (V, C) field near `values`; a vertex's (V,) `trust` weighs against one edge's pull."""
    system = sparse.csc_array(laplacian + sparse.diags_array(trust + _LEAST_TRUST))
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve(values * trust[:, None])
