"""Telling ink from paper, under any light."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.tracing.picture.filters import closed, dilated, opened, softened
from shapelift.sketch.tracing.picture.rulings import without_rulings

_WIDEST_PEN = 1 / 18  # of the picture
_FAINTEST = 12  # of 255: no ink is paler
_MOST_INK = 0.3  # of the paper
_MOST_CLUTTER = 0.25  # of the paper, that is neither ink nor plain

BLANK = "shows no drawing. Use a darker pen, or photograph it closer and in better light."
NO_DRAWING = (
    "does not look like a line drawing. Give a picture of outlines on plain paper, cropped to the sheet."
)


@dataclass(frozen=True, eq=False)
class Ink:
    strength: np.ndarray
    """(H, W) uint8: the share of the paper's light that is missing."""
    mask: np.ndarray
    """(H, W) bool."""
    ruled: bool = False


def find_ink(pixels: np.ndarray, on_paper: np.ndarray | None = None) -> Ink:
    """The marks in (H, W, 3) uint8 pixels, be they dark on light or light on dark."""
    radius = max(6, round(_WIDEST_PEN * max(pixels.shape) / 2))
    if _is_light_on_dark(pixels, on_paper):
        pixels = 255 - pixels
    strength = _darkness(softened(pixels), radius)
    on_paper = _unless_shadow(on_paper, strength)
    sample = strength[::3, ::3] if on_paper is None else strength[::3, ::3][on_paper[::3, ::3]]
    low, usual = np.percentile(sample, [10, 40])
    strength = np.maximum(strength, int(usual)) - np.uint8(usual)
    if on_paper is not None:
        strength *= on_paper
    noise = 4.5 * (usual - low) + 4
    strength, rulings = without_rulings(strength, noise, on_paper)
    ink = ink_of(strength, max(noise, _grain(strength)))
    if ink.mask.mean() > _MOST_INK or _clutter(pixels, ink, on_paper) > _MOST_CLUTTER:
        raise ShapeliftError(NO_DRAWING)
    return replace(ink, ruled=rulings > 0)


def ink_of(strength: np.ndarray, floor: float = 0.0) -> Ink:
    """Each mark that is dark enough somewhere, out to where it has faded to half."""
    level = _level(strength)
    if level < max(_FAINTEST, 1.3 * floor):
        raise ShapeliftError(BLANK)
    mask = (strength > max(floor, 0.16 * level)) & (strength > dilated(strength, 3) // 2)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    dark = np.bincount(labels[strength > max(1.3 * floor, 0.33 * level)], minlength=count + 1) >= 3
    dark[0] = False
    if not dark.any():
        raise ShapeliftError(BLANK)
    return Ink(strength, dark[labels])


def _level(strength: np.ndarray) -> int:
    """How dark the ink is: what a short stroke's worth of pixels reach."""
    darker = np.bincount(strength[::2].ravel(), minlength=256)[::-1].cumsum()
    return 255 - int(np.searchsorted(darker, max(strength.shape) / 16))


def _is_light_on_dark(pixels: np.ndarray, on_paper: np.ndarray | None) -> bool:
    """Marks are sparse, so they skew each patch of the picture towards their own tone."""
    grey = pixels[::2, ::2].sum(2, dtype=np.float32)
    if on_paper is not None:
        grey[~on_paper[::2, ::2]] = np.nan
    side = min(max(grey.shape) // 10, *grey.shape) or 1
    rows, columns = grey.shape[0] // side, grey.shape[1] // side
    patches = grey[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)
    patches = patches.reshape(rows * columns, -1)
    # Half the pixels beside a shadow's edge differ from the median too, so only thin marks may vote.
    off = patches - np.median(patches[:, ::5], axis=1, keepdims=True)
    skew = (off * off * off).mean(1)
    thin = (abs(off) > 0.5 * abs(off).max(1, keepdims=True)).mean(1) < 0.3
    return bool(np.nansum(np.cbrt(skew[thin]) * np.cbrt(abs(skew[thin]))) > 0)


def _darkness(pixels: np.ndarray, radius: int) -> np.ndarray:
    """Against the paper nearby, in whichever colour shows a mark best."""
    usual = np.median(pixels[::8, ::8], axis=(0, 1)).astype(np.uint8)
    if np.mean((pixels[::8, ::8] == usual).all(2)) > 0.6:
        # A flat ground goes on beyond the frame, which saves strokes that a tight crop touches.
        framed = np.full(np.add(pixels.shape, (2, 2, 0)), usual)
        framed[1:-1, 1:-1] = pixels
        paper = closed(framed, radius)[1:-1, 1:-1]
    else:
        paper = closed(pixels, radius)
    missing = (paper - pixels).astype(np.float32) / (paper + np.float32(12))
    red, green, blue = np.moveaxis(missing, 2, 0)
    return ((np.maximum(np.maximum(red, green), blue) * 3 + red + green + blue) * (255 / 6)).astype(np.uint8)


def _unless_shadow(on_paper: np.ndarray | None, strength: np.ndarray) -> np.ndarray | None:
    """The edge of a hard shadow looks like that of a sheet, but the drawing runs across it."""
    if on_paper is None:
        return None
    labels, count = ndimage.label(strength > 0.4 * _level(strength * on_paper), np.ones((3, 3)))
    margin = max(strength.shape) // 30
    within, beyond = (
        np.bincount(labels[~dilated(region, margin)], minlength=count + 1)[1:]
        for region in (~on_paper, on_paper)
    )
    return None if count and np.minimum(within, beyond)[within.argmax()] > margin else on_paper


def _grain(strength: np.ndarray) -> float:
    """How dark the paper's own texture gets, judged by the margins, where it is plainly not the ink."""
    margin = max(2, min(strength.shape) // 20)
    sides = strength[:margin], strength[-margin:], strength[:, :margin], strength[:, -margin:]
    grain = 1.15 * sorted(float(np.percentile(side, 99.3)) for side in sides)[2]
    return grain if grain < 0.55 * _level(strength) else 0.0


def _clutter(pixels: np.ndarray, ink: Ink, on_paper: np.ndarray | None) -> float:
    """The share of the picture in which the ground, with all marks wiped off, is far from even."""
    step = max(1, max(pixels.shape) // 200)
    ground = pixels[::step, ::step].sum(2, dtype=np.int16)
    ground = opened(closed(ground, 3), 3)
    uneven = dilated(ground, 2) + dilated(-ground, 2) > 0.4 * 3 * min(_level(ink.strength), 80)
    return float(uneven.mean() if on_paper is None else uneven[on_paper[::step, ::step]].mean())
