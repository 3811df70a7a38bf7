"""Push-pull inpainting: smoothing values over a head, and carrying them into the parts that have none."""

from itertools import product

import numpy as np
from scipy import ndimage, sparse

_CELLS = (9.0, 20.0, 45.0, 120.0)  # millimetres
_SURE = 0.08  # the share of a cell's surface that must have values for it to outvote the coarser cells


class PushPull:
    """Averages over space at several scales, each filling the gaps of the finer. UV seams do not show."""

    def __init__(self, vertices: np.ndarray, areas: np.ndarray) -> None:
        self._areas = areas
        self._grids = [_trilinear((vertices - vertices.min(axis=0)) / cell) for cell in _CELLS]

    def __call__(
        self, values: np.ndarray, weights: np.ndarray, default: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Smooth (V, C) values from those that have (V,) weights; `default` if none has."""
        table = (
            np.column_stack([values * weights[:, None], weights, np.ones(len(weights))])
            * self._areas[:, None]
        )
        total = table.sum(axis=0)
        result = (total[:-2] + 1e-6 * np.asarray(default)) / (total[-2] + 1e-6)
        for blend, shape in reversed(self._grids):
            grid = ndimage.gaussian_filter(
                (blend.T @ table).reshape(*shape, -1), 0.7, radius=2, axes=(0, 1, 2)
            )
            local = blend @ grid.reshape(blend.shape[1], -1)
            doubt = _SURE * local[:, -1:] + 1e-12
            result = (local[:, :-2] + doubt * result) / (local[:, -2:-1] + doubt)
        return result


def _trilinear(places: np.ndarray) -> tuple[sparse.csr_array, tuple[int, ...]]:
    """The (V, cells) weights that read a grid at (V, 3) places, and the grid's shape."""
    low, corners = places.astype(int), np.array(list(product((0, 1), repeat=3)))
    shape = tuple((low.max(axis=0) + 2).tolist())
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    x, y, z = np.stack([1 - places + low, places - low], axis=2).swapaxes(0, 1)
    weights = x[:, :, None, None] * y[:, None, :, None] * z[:, None, None, :]
    cells = (low @ strides)[:, None] + corners @ strides
    rows = np.arange(0, cells.size + 1, 8)
    return sparse.csr_array((weights.ravel(), cells.ravel(), rows), (len(places), int(np.prod(shape)))), shape
