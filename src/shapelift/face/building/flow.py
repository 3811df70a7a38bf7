"""Coarse-to-fine optical flow on maps with several channels and gaps (the paper's section 5.1).

As in the paper, each level compares band-passed maps and solves for a flow that is constant over a small
window. The paper then relaxes springs to smooth it where the maps are blank; here a wider, weaker window
and a pull towards no flow do that in the same solve.
"""

import numpy as np
from scipy import ndimage

from shapelift.face.pixels import bilinear

_WINDOW, _WIDE_WINDOW, _WIDE_SHARE = 3.0, 8.0, 0.5  # in pixels of each level
_BAND = (0.8, 3.0)
_STEPS = 2


def optical_flow(
    source: np.ndarray, target: np.ndarray, trust: np.ndarray, stiffness: float, levels: int = 3
) -> np.ndarray:
    """(H, W, 2) x and y such that `target` at each pixel plus its flow looks like `source` at that pixel.

    The maps are (H, W, C) with channels in units of their noise, and count where the (H, W) `trust` is 1.
    H and W are multiples of 2 ** (levels - 1).
    """
    finest = np.dstack([source * trust[..., None], target * trust[..., None], trust])
    pyramid: list[np.ndarray] = [finest.astype(np.float32)]
    while len(pyramid) < levels:
        fine = pyramid[-1]
        pyramid.append((fine[::2, ::2] + fine[1::2, ::2] + fine[::2, 1::2] + fine[1::2, 1::2]) / 4)
    flow = np.zeros((*pyramid[-1].shape[:2], 2), np.float32)
    for level in reversed(pyramid):
        if len(flow) < len(level):
            flow = 2 * _blur(flow.repeat(2, axis=0).repeat(2, axis=1), 1.0)
        narrow, wide = (_blur(level, sigma) for sigma in _BAND)
        band = narrow[..., :-1] / (narrow[..., -1:] + 1e-6) - wide[..., :-1] / (wide[..., -1:] + 1e-6)
        here, there = np.split(band, 2, axis=2)
        flow = _refine(here, there, np.minimum(level[..., -1], narrow[..., -1]) ** 4, flow, stiffness)
    return flow


def _refine(
    here: np.ndarray, there: np.ndarray, trust: np.ndarray, start: np.ndarray, stiffness: float
) -> np.ndarray:
    pixels, flow = np.indices(trust.shape[::-1]).T + 0.5, start
    for _ in range(_STEPS):
        warped = bilinear(there, (pixels + flow).reshape(-1, 2)).reshape(here.shape)
        dy, dx = np.gradient((here + warped) / 2, axis=(0, 1))
        weights = trust[..., None] / (1 + (here - warped) ** 2)
        # Linearised about `start`, so that the window smooths this level's whole change, not each step's.
        change = flow - start
        gap = here - warped + dx * change[..., :1] + dy * change[..., 1:]
        pairs = ((dx, dx), (dx, dy), (dy, dy), (dx, gap), (dy, gap))
        sums = _blur(np.dstack([np.einsum("hwc,hwc->hw", weights * a, b) for a, b in pairs]), _WINDOW)
        xx, xy, yy, xg, yg = np.moveaxis(sums + _WIDE_SHARE * _blur(sums, _WIDE_WINDOW), 2, 0)
        xx, yy = xx + stiffness, yy + stiffness
        flow = start + np.dstack([yy * xg - xy * yg, xx * yg - xy * xg]) / (xx * yy - xy * xy)[..., None]
    return flow


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(picture, sigma, axes=(0, 1), truncate=2.5)
