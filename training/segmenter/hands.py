"""Real hands: marked from MediaPipe's joints, cut out, and pasted before other faces."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from shapelift.face.landmarks import Mask
from training.landmarker.examples import Example, hull_mask
from training.segmenter.heads import PIXEL_MM, SIDE, halvings, skin_color

_PALM, _FINGERS = [0, 1, 2, 5, 9, 13, 17], np.arange(1, 21).reshape(5, 4)
_FINGER_MM, _LEAST_AREA_MM = 15.0, 3500.0


def hand_mask(joints: np.ndarray) -> np.ndarray:
    """(S, S) the palms and fingers of (N, 21, 2) joints, which are NaN for no hand."""
    mask = Image.new("1", (SIDE, SIDE))
    pen = ImageDraw.Draw(mask)
    for hand in joints[np.isfinite(joints).all(axis=(1, 2))]:
        pen.bitmap((0, 0), Image.fromarray(hull_mask(hand[_PALM], mask.size)), 1)
        for finger in hand[_FINGERS]:
            pen.line(finger.ravel().tolist(), 1, round(_FINGER_MM / PIXEL_MM), "curve")
    return np.array(mask)


def cut_outs(head: Example, is_hand: np.ndarray) -> list[np.ndarray]:
    """(H, W, 4) float32 of each large part of the mask: its colours over their median, and a matte."""
    labels, hands = ndimage.label(is_hand)[0], []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        part, pixels = labels[box] == label, head.levels[0][box][..., :3] + 4.0
        if (
            part.sum() * PIXEL_MM**2 > _LEAST_AREA_MM
            and (usual := np.median(pixels[part], axis=0)).max() > 70
        ):
            matte = ndimage.gaussian_filter(1.0 * part, 0.7, mode="constant")
            hands.append(np.float32(np.dstack([pixels / usual, np.clip(2 * matte - 1, 0, 1)])))
    return hands


def with_hand(head: Example, hands: Sequence[np.ndarray], rng: np.random.Generator) -> Example:
    """One of the `cut_outs` in this skin's colour, mostly at the cheek or the chin, with its shadow."""
    assert head.classes is not None
    hand = hands[rng.integers(len(hands))][:, :: rng.choice([-1, 1])]
    center = head.points[rng.choice(np.r_[:17, 3:14, 48:60, 19, 24])] + rng.normal((0, 14), 14) / PIXEL_MM
    step = np.exp(complex(rng.normal(-0.1, 0.18), rng.normal(0, 0.7)))
    y, x = np.indices((SIDE, SIDE))
    places = (x + 1j * y - complex(*center)) * step + complex(*hand.shape[1::-1]) / 2
    *tint, matte = (
        ndimage.map_coordinates(plane, [places.imag, places.real], order=1)
        for plane in np.moveaxis(hand, 2, 0)
    )
    shadow = ndimage.shift(ndimage.gaussian_filter(matte, rng.uniform(1, 3)), rng.normal(0, 1.5, 2), order=0)
    pixels = head.levels[0] * 1.0
    pixels[..., :3] *= 1 - rng.uniform(0.1, 0.7) * shadow[..., None]
    color = skin_color(head) * np.exp(rng.normal(-0.06, 0.12) + rng.normal(0, 0.025, 3))
    pixels += matte[..., None] * (np.dstack([np.dstack(tint) * color, 255 + 0 * matte]) - pixels)
    classes = np.where(matte > 0.5, np.uint8(Mask.OCCLUDER), head.classes)
    return replace(head, levels=halvings(np.uint8(pixels.clip(0, 255))), classes=classes)
