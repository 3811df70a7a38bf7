"""Compiled bilinear sampling. It is apart from `pixels`, so that finding landmarks need not load Numba."""

import numpy as np

from shapelift.core.jit import fast_kernel, inner


@inner
def sample(picture: np.ndarray, x: float, y: float, values: np.ndarray) -> None:
    """Fill (C,) `values` from an (H, W, C) picture, with the middles of its pixels at whole numbers."""
    last_x, last_y = picture.shape[1] - 1, picture.shape[0] - 1
    x, y = min(x, last_x) if x > 0 else 0.0, min(y, last_y) if y > 0 else 0.0  # NaN too stays inside
    left, top = int(x), int(y)
    right, bottom = min(left + 1, last_x), min(top + 1, last_y)
    u, v = x - left, y - top
    for k in range(len(values)):
        upper = (1 - u) * picture[top, left, k] + u * picture[top, right, k]
        values[k] = (1 - v) * upper + v * ((1 - u) * picture[bottom, left, k] + u * picture[bottom, right, k])


@fast_kernel
def sample_all(picture: np.ndarray, points: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(points)):
        sample(picture, points[n, 0], points[n, 1], values[n])
