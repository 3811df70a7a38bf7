"""Cubic B-spline sampling of a picture, with exact gradients."""

import numpy as np

from shapelift.core.jit import fast_kernel


def spline(picture: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) values and their (N, 3, 2) exact gradients of an (H, W, 3) float32 picture at (N, 2) places.

    The pixels are the control points of a cubic B-spline, which blurs by 0.6 pixels and is smooth.
    """
    values, gradients = np.zeros((len(points), 3)), np.zeros((len(points), 3, 2))
    _spline(picture, np.ascontiguousarray(points, np.float64), values, gradients, np.empty((4, 4)))
    return values, gradients


@fast_kernel
def _spline(
    picture: np.ndarray, points: np.ndarray, values: np.ndarray, gradients: np.ndarray, taps: np.ndarray
) -> None:
    height, width = picture.shape[0], picture.shape[1]
    for n in range(len(points)):
        if not abs(points[n, 0]) + abs(points[n, 1]) < 1e9:
            continue
        for axis in range(2):  # rows of `taps`: weights along x and y, then their derivatives
            t = points[n, axis] - 0.5 - np.floor(points[n, axis] - 0.5)
            s = 1 - t
            taps[axis, 0], taps[axis, 3] = s * s * s / 6, t * t * t / 6
            taps[axis, 1], taps[axis, 2] = 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2)
            taps[axis + 2, 0], taps[axis + 2, 3] = -s * s / 2, t * t / 2
            taps[axis + 2, 1], taps[axis + 2, 2] = t * (1.5 * t - 2), s * (2 - 1.5 * s)
        left, top = int(np.floor(points[n, 0] - 1.5)), int(np.floor(points[n, 1] - 1.5))
        for j in range(4):
            for i in range(4):
                row, column = min(max(top + j, 0), height - 1), min(max(left + i, 0), width - 1)
                for channel in range(3):
                    value = picture[row, column, channel]
                    values[n, channel] += value * taps[0, i] * taps[1, j]
                    gradients[n, channel, 0] += value * taps[2, i] * taps[1, j]
                    gradients[n, channel, 1] += value * taps[0, i] * taps[3, j]
