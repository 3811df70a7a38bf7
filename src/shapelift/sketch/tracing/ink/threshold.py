"""Hysteresis thresholding of a map of ink."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.tracing.page.filters import dilated

BLANK = "shows no drawing. Use a darker pen, or photograph it closer and in better light."
NO_DRAWING = (
    "does not look like a line drawing. Give a picture of outlines on plain paper, cropped to the sheet."
)
_WEAK, _STRONG = 0.14, 0.5  # of the darkest ink, as in Canny's detector


@dataclass(frozen=True, eq=False)
class Ink:
    strength: np.ndarray
    """(H, W) uint8."""
    mask: np.ndarray
    """(H, W) bool."""


def ink_of(strength: np.ndarray, reach: int = 3) -> Ink:
    """Each mark that is dark enough somewhere, out to where it has faded to half within `reach` pixels."""
    level = int(strength.max())
    mask = (strength > _WEAK * level) & (strength > dilated(strength, reach) // 2)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    dark = np.bincount(labels[strength > _STRONG * level], minlength=count + 1) >= 3
    dark[0] = False
    if not dark.any():
        raise ShapeliftError(BLANK)
    return Ink(strength, dark[labels])
