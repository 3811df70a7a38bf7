"""Spreading dabs of paint over a surface, by the random walker (Grady 2006)."""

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
    triangles, faces = surface.triangles(surface.vertices.astype(np.float64)), np.arange(len(seeds))
    (bends, lengths), neighbors = triangles.bends, triangles.neighbors.T
    gaps = np.linalg.norm(triangles.centers[:, neighbors] - triangles.centers[:, None], axis=0)
    openness = np.exp(-_CREASE_RESISTANCE * np.maximum(-bends, 0)) + 1e-5
    conductances = np.clip(lengths / (gaps + 1e-9), 0.01, 10) * openness
    graph = sparse.csr_array(
        (conductances.ravel(), (np.tile(faces, 3), neighbors.ravel())), (len(faces),) * 2
    )
    laplacian = sparse.diags_array(graph.sum(axis=1) + _PAINT_GRIP * (seeds >= 0) + _LEAK) - graph
    chances = splu(laplacian.tocsc()).solve(_PAINT_GRIP * (seeds[:, None] == np.arange(count)))
    return chances.clip(0, 1).astype(np.float32)


def margins(probabilities: np.ndarray) -> np.ndarray:
    """(...,) the lead of the likeliest class over the next."""
    if probabilities.shape[-1] == 1:
        return probabilities[..., 0]
    second, first = np.moveaxis(np.partition(probabilities, -2, axis=-1)[..., -2:], -1, 0)
    return first - second
