"""Labelled pictures, cut out and scaled for the augmenter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from shapelift.face.landmarks.crops import Crop

LEVELS = 4
VALIDATION_ENDINGS = ("07", "27")
UNKNOWN = 255
"""Among `classes`, a pixel without a label."""
_STORED_RADIUS = 112  # pixels of a face's crop: a little finer than an eye's close-up


@dataclass(frozen=True, eq=False)
class Example:
    levels: tuple[np.ndarray, ...]
    """(H, W, 4) uint8 with the person's matte as alpha; each level is half the one before."""
    points: np.ndarray
    """(L, 2) dense points in the first level's pixels."""
    weights: np.ndarray
    """(L,) how far each label is trusted."""
    crop: Crop
    name: str = ""
    """Of the photo; a render has none."""
    classes: np.ndarray | None = None
    """(H, W) uint8 `Mask` values, or `UNKNOWN`."""
    colors: np.ndarray | None = None
    """(2, 3) logarithms of the skin's and the hair's colour in a studio's light; NaN where unknown."""
    traits: np.ndarray | None = None
    """(T,) probabilities of the segmenter's `TRAITS`; NaN where unknown."""
    partner: "Example | None" = None
    """The same face, pose and light, with another expression."""

    @property
    def is_validation(self) -> bool:
        """Whether it is kept out of the batches, to watch their progress."""
        return self.name.endswith(VALIDATION_ENDINGS)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Groups of examples, each drawn with its own share."""

    groups: Sequence[tuple[float, Sequence[Example]]]

    def draw(self, rng: np.random.Generator) -> Example:
        ends = np.cumsum([share for share, _ in self.groups])
        group = self.groups[np.searchsorted(ends, rng.random() * ends[-1])][1]
        while (example := group[rng.integers(len(group))]).is_validation:
            pass
        return example

    @property
    def validation(self) -> list[Example]:
        return list(
            {id(each): each for _, group in self.groups for each in group if each.is_validation}.values()
        )


def example_of(
    pixels: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    crop: Crop,
    name: str = "",
    reach: float = 1.9,
) -> Example:
    """The part of (H, W, 4) pixels within `reach` radii of `crop`, no finer than training needs."""
    middle, reach = np.array([crop.center.real, crop.center.imag]), reach * abs(crop.axis)
    low, high = np.maximum(middle - reach, 0).astype(int), np.minimum(middle + reach, pixels.shape[1::-1])
    scale = min(1.0, _STORED_RADIUS / abs(crop.axis))
    size = ((high - low) * scale / 2 ** (LEVELS - 1)).astype(int) * 2 ** (LEVELS - 1)
    # As CMYK, four channels are resized apart; RGBA would lose the colours that the matte hides.
    image = Image.frombytes("CMYK", pixels.shape[1::-1], pixels.tobytes())
    image = image.resize(
        tuple(size), Image.Resampling.BICUBIC, (*low, *np.minimum(low + size / scale, image.size))
    )
    levels = tuple(np.array(image.reduce(2**level)) for level in range(LEVELS))
    crop = replace(crop, center=(crop.center - complex(*low)) * scale, axis=crop.axis * scale)
    return Example(levels, (points - low) * scale, weights, crop, name)


def chained(series: Iterable[Example]) -> list[Example]:
    """Expressions of one face, each with the one before as its partner."""
    return list(accumulate(series, lambda before, each: replace(each, partner=before)))


def opaque(pixels: np.ndarray) -> np.ndarray:
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def hull_mask(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W) mask of the convex hull of (N, 2) points."""
    mask = Image.new("1", size)
    ImageDraw.Draw(mask).polygon((points[spatial.ConvexHull(points).vertices] - 0.5).ravel().tolist(), 1)
    return np.array(mask)


def with_matte(pixels: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Add alpha to a studio photo: clear on the smooth backdrop that touches the top or the upper sides.

    The hull of the (L, 2) `face` points is kept whatever it looks like.
    """
    step = max(1, len(pixels) // 220)
    small = Image.fromarray(pixels).reduce(step)
    smooth = ndimage.gaussian_filter(np.asarray(small, np.float32), (0.7, 0.7, 0))
    flat = np.hypot(*np.gradient(smooth, axis=(0, 1))).max(axis=2) < 2.2
    hull = hull_mask(face / step, small.size)
    labels = ndimage.label(flat & ~hull)[0]
    edge = np.concatenate([labels[1], labels[: len(labels) // 2, [1, -2]].ravel()])
    backdrop = ndimage.binary_dilation(np.isin(labels, edge[edge > 0]), iterations=3) & ~hull
    alpha = Image.fromarray(np.uint8(~backdrop) * 255).resize(pixels.shape[1::-1], Image.Resampling.BILINEAR)
    return np.dstack([pixels, alpha])
