"""Labelled pictures, cut out and scaled for the augmenter."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from shapelift.face.landmarks.crops import Crop

STORED_RADIUS = 76
"""A little more than a training crop's, so that bilinear sampling neither blurs nor aliases."""


@dataclass(frozen=True, eq=False)
class Example:
    levels: tuple[np.ndarray, ...]
    """(H, W, 4) uint8 with the person's matte as alpha; each level is half the one before."""
    points: np.ndarray
    """(L, 2) in the first level's pixels."""
    weights: np.ndarray
    """(L,) how far each label is trusted, from 0 to 1."""
    crop: Crop
    person: str = ""


def example_of(
    pixels: np.ndarray, points: np.ndarray, weights: np.ndarray, crop: Crop, person: str = ""
) -> Example:
    """Scale (H, W, 4) pixels so that `crop` has the stored radius."""
    scale = min(1.0, STORED_RADIUS / abs(crop.axis))
    size = np.floor(np.array(pixels.shape[1::-1]) * scale / 4).astype(int) * 4
    # As CMYK, four channels are resized apart; RGBA would lose the colours that the matte hides.
    image = Image.frombytes("CMYK", pixels.shape[1::-1], pixels.tobytes())
    image = image.resize(tuple(size), Image.Resampling.BICUBIC, (0, 0, *np.minimum(size / scale, image.size)))
    levels = tuple(np.array(image.reduce(factor)) for factor in (1, 2, 4))
    return Example(levels, points * scale, weights, Crop(crop.center * scale, crop.axis * scale), person)


def with_matte(pixels: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Add alpha to a studio photo: clear on the smooth backdrop that touches the top or the upper sides.

    The hull of the (L, 2) `face` points is kept whatever it looks like.
    """
    step = max(1, len(pixels) // 220)
    small = Image.fromarray(pixels).reduce(step)
    smooth = ndimage.gaussian_filter(np.asarray(small, np.float32), (0.7, 0.7, 0))
    flat = np.hypot(*np.gradient(smooth, axis=(0, 1))).max(axis=2) < 2.2
    hull = Image.new("1", small.size)
    ImageDraw.Draw(hull).polygon((face[spatial.ConvexHull(face).vertices] / step).ravel().tolist(), 1)
    labels = ndimage.label(flat & ~np.asarray(hull))[0]
    edge = np.concatenate([labels[1], labels[: len(labels) // 2, [1, -2]].ravel()])
    backdrop = ndimage.binary_dilation(np.isin(labels, edge[edge > 0]), iterations=3) & ~np.asarray(hull)
    alpha = Image.fromarray(np.uint8(~backdrop) * 255).resize(pixels.shape[1::-1], Image.Resampling.BILINEAR)
    return np.dstack([pixels, alpha])
