"""Harmonic extension (membrane interpolation): carrying values on from a region, fading to the border."""

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import splu

_CELLS = 88  # along the longer side; what is extended is smooth
_TRUST = 50.0  # of a known cell's value, against the membrane's stiffness


def extended(values: np.ndarray, weights: np.ndarray, hints: np.ndarray | float = 0.0) -> np.ndarray:
    """(H, W, C) `values` where (H, W) `weights` are 1, and elsewhere a smooth fade to zero at the border.

    The fade is drawn towards the values that have `hints`, without taking on their detail.
    """
    pulls = np.maximum(weights, hints)
    shape = tuple(np.maximum(np.multiply(weights.shape, _CELLS / max(weights.shape)).astype(int), 2))
    table = resized(np.dstack([values * pulls[..., None], pulls]), shape, Image.Resampling.BOX)
    sums, shares = table[..., :-1].reshape(-1, values.shape[2]), table[..., -1].ravel()
    rows, columns = (sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (count, count)) for count in shape)
    system = sparse.kronsum(columns, rows) + sparse.diags(_TRUST * shares)
    coarse = splu(sparse.csc_array(system)).solve(_TRUST * sums).reshape(*shape, -1)
    smooth = resized(coarse, weights.shape)
    return smooth + weights[..., None] * (values - smooth)


def resized(
    layers: np.ndarray, shape: tuple[int, ...], resampling: int = Image.Resampling.BILINEAR
) -> np.ndarray:
    """(H, W, C) float32 layers at another height and width."""
    planes = (Image.fromarray(np.float32(plane)) for plane in np.moveaxis(layers, 2, 0))
    return np.dstack(
        [np.asarray(plane.resize((int(shape[1]), int(shape[0])), resampling)) for plane in planes]
    )
