"""Telling ink from paper, under any light."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.tracing.page.filters import closed, dilated, opened, softened
from shapelift.sketch.tracing.page.rulings import without_rulings

_WIDEST_PEN = 1 / 18  # of the picture
_FAINTEST = 12  # of 255: no ink is paler
_FAINT = 45  # as pale as creases are
_MOST_INK = 0.3  # of the paper
_MOST_HAZE = 0.3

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
    ruling: float = 0.0
    """The strength of the paper's printed lines, if it had any."""
    haze: float = 0.0
    """How dark it is beside the marks, against the marks. Strokes have paper there; a scene has shades."""


def find_ink(pixels: np.ndarray, on_paper: np.ndarray | None = None) -> Ink:
    """The marks in (H, W, 3) uint8 pixels, be they dark on light or light on dark."""
    radius = max(6, round(_WIDEST_PEN * max(pixels.shape) / 2))
    if _is_light_on_dark(pixels, on_paper, radius):
        pixels = 255 - pixels
    strength = _darkness(softened(pixels), radius)
    on_paper = _unless_shadow(on_paper, strength)
    sample = strength[::3, ::3] if on_paper is None else strength[::3, ::3][on_paper[::3, ::3]]
    low, usual = np.percentile(sample, [10, 40])
    strength = np.maximum(strength, int(usual)) - np.uint8(usual)
    if on_paper is not None:
        strength *= on_paper
    noise = 4.5 * (usual - low) + 4
    unruled, ruling = without_rulings(strength, noise, _level(strength), on_paper)
    strength = _without_stains(unruled)
    ink = ink_of(strength, max(noise, _grain(strength)))
    if _is_grainy(ink.mask):
        strength = softened(softened(softened(softened(strength))))
        ink = ink_of(strength, max(0.6 * noise, _grain(strength)))
    haze = _haze(unruled, ink.mask)
    if ink.mask.mean() > _MOST_INK or haze > _MOST_HAZE:
        raise ShapeliftError(NO_DRAWING)
    return replace(ink, ruling=ruling, haze=haze)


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


def _is_light_on_dark(pixels: np.ndarray, on_paper: np.ndarray | None, radius: int) -> bool:
    """A mark is narrow, unlike a shadow, and in the minority, unlike the gap between two marks."""
    red, green, blue = np.moveaxis(pixels[::2, ::2], 2, 0)
    grey = red.astype(np.int16) + green + blue
    side = min(2 * radius, *grey.shape)
    rows, columns = -(-np.array(grey.shape) // side)
    height, width = grey.shape
    patches = np.pad(grey, [(0, rows * side - height), (0, columns * side - width)], "symmetric")
    usual = np.median(patches.reshape(rows, side, columns, side)[:, ::3, :, ::3], axis=(1, 3))
    usual = usual.astype(np.int16).repeat(side, 0).repeat(side, 1)[:height, :width]
    dark = np.minimum(closed(grey, radius // 2), usual) - grey
    light = grey - np.maximum(opened(grey, radius // 2), usual)
    paper = True if on_paper is None else on_paper[::2, ::2]
    darkness, lightness = (np.square(each[(each > 24) & paper], dtype=float).sum() for each in (dark, light))
    return lightness > darkness * (1.5 if np.median(usual) > 380 else 0.7)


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


def _without_stains(strength: np.ndarray) -> np.ndarray:
    """Less what is broad and paler than the ink: narrow shadows, folds, smudges and shading."""
    level = _level(strength)
    dark = strength > level // 2
    rim = np.count_nonzero(dark[1:] ^ dark[:-1]) + np.count_nonzero(dark[:, 1:] ^ dark[:, :-1])
    pen = 2.5 * np.count_nonzero(dark) / (rim + 1)
    radius = round(max(4, max(strength.shape) / 130, 1.2 * pen))
    broad = opened(strength, radius)
    return strength - broad * (dilated(broad, 2 * radius) < 0.65 * level)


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
    level = _level(strength)
    # Faint marks that fill the margins too are creases or fibres, and the page is blank.
    return grain if grain < 0.55 * level or level < _FAINT else 0.0


def _is_grainy(mask: np.ndarray) -> bool:
    """Pencil and chalk on rough paper leave pinholes."""
    pinholes = closed(mask, 1) & ~mask
    return bool(np.count_nonzero(pinholes) > 0.05 * np.count_nonzero(mask))


def _haze(strength: np.ndarray, mask: np.ndarray) -> float:
    near = dilated(mask, max(4, max(mask.shape) // 250))
    beside = strength[dilated(near, 4) & ~near]
    return float(np.percentile(beside, 70) / np.median(strength[mask])) if beside.size else 1.0
