"""Spreading dabs of paint, or a network's answers, over a surface, by the random walker (Grady 2006)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from shapelift.mesh.learning.surfaces import Surface

# A walk crosses a concave edge with exp(-this * its angle) of the usual chance. On vases and bodies with six
# dabs a part, 12 fills in 96% and 86% of the faces rightly; 0 gives 87% and 81%.
_CREASE_RESISTANCE = 12.0
_PAINT_GRIP = 100.0  # against conductances of about 1
_LEAK = 1e-9  # a piece with no paint on it gets no label


def spread(surface: Surface, seeds: np.ndarray, count: int) -> np.ndarray:
    """(F, `count`) the chance that a walk from each face first meets each label of `seeds` (-1 for none)."""
    return _walk(surface, _PAINT_GRIP * (seeds >= 0), seeds[:, None] == np.arange(count))


def smoothed(surface: Surface, probabilities: np.ndarray, reach: float) -> np.ndarray:
    """(F, K) their mean over where a walk from each face ends, after a distance of about `reach`."""
    if not reach:
        return probabilities
    return _walk(surface, np.full(len(probabilities), 1 / (reach**2 * len(probabilities))), probabilities)


def _walk(surface: Surface, grips: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(F, K) the expected `values` where a walk ends. It does so on a face in proportion to its grip."""
    triangles, faces = surface.triangles(surface.vertices.astype(np.float64)), np.arange(len(grips))
    (bends, lengths), neighbors = triangles.bends, triangles.neighbors.T
    gaps = np.linalg.norm(triangles.centers[:, neighbors] - triangles.centers[:, None], axis=0)
    openness = np.exp(-_CREASE_RESISTANCE * np.maximum(-bends, 0)) + 1e-5
    conductances = np.clip(lengths / (gaps + 1e-9), 0.01, 10) * openness
    graph = sparse.csr_array(
        (conductances.ravel(), (np.tile(faces, 3), neighbors.ravel())), (len(faces),) * 2
    )
    laplacian = sparse.diags_array(graph.sum(axis=1) + grips + _LEAK) - graph
    return splu(laplacian.tocsc()).solve(grips[:, None] * values).clip(0, 1).astype(np.float32)


def margins(probabilities: np.ndarray) -> np.ndarray:
    """(...,) the lead of the likeliest class over the next."""
    if probabilities.shape[-1] == 1:
        return probabilities[..., 0]
    second, first = np.moveaxis(np.partition(probabilities, -2, axis=-1)[..., -2:], -1, 0)
    return first - second
