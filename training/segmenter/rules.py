"""First labels, by rule: from MediaPipe's mattes and hands, the landmarks, and the skin's colour.

Where these do not decide a pixel it has no label.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from shapelift.face.landmarks import Mask
from shapelift.face.model import dense_points as dense
from training.landmarker.examples import UNKNOWN, Example, hull_mask
from training.segmenter.heads import PIXEL_MM, SIDE, cheeks

HAND = len(Mask)
"""An occluder to the segmenter; the teacher learns it apart."""
_SKIN_LIKE, _UNLIKE_SKIN = 2.2, 4.0  # standard deviations from the cheeks' colour


def worn_by(name: str) -> list[str]:
    """Which of "hat", "glasses" and "bald" the photo of this name shows."""
    return [kind for kind in ("hat", "glasses", "bald") if (kind, name) in _worn()]


@cache
def _worn() -> set[tuple[str, str]]:
    lines = map(str.split, Path(__file__).with_name("worn.txt").read_text(encoding="utf-8").splitlines())
    return {(kind, name) for kind, *names in lines for name in names}


def rule_classes(example: Example, hair: np.ndarray, person: np.ndarray, hand: np.ndarray) -> np.ndarray:
    """(S, S) uint8, from two uint8 mattes and a mask."""
    points, size, worn = example.points, (SIDE, SIDE), worn_by(example.name)
    hair, person = hair / 255, person / 255
    y = (np.arange(SIDE)[:, None] + 0.5) * np.ones(SIDE)
    brow_line, chin = points[17:27, 1].min(), points[8, 1]
    face, core = hull_mask(points[:68], size), hull_mask(points[np.r_[36:48, 30, 48:60, 6:11]], size)
    head = hull_mask(points[: dense.SKIN_POINTS], size)
    oddness, has_color = _oddness(example.levels[0], cheeks(example))
    person = np.maximum(person, ndimage.binary_erosion(face, iterations=2))
    beard = ndimage.binary_dilation(face, iterations=5) & (y > points[30, 1])
    # The hair's teacher spills over foreheads, beards and dark backdrops.
    forehead = ndimage.binary_dilation(face, iterations=14) & (oddness < _UNLIKE_SKIN)
    throat = (np.abs(y.T - points[8, 0]) < 50 / PIXEL_MM) & (y > points[57, 1])
    is_hair = (
        (hair > np.where(forehead | throat, 0.96, 0.7))
        & (person > 0.6)
        & ~core
        & ~(beard & face)
        & ("bald" not in worn)
    )
    bare = (person > 0.7) & ((hair < 0.3) | ("bald" in worn))
    above = y < brow_line

    classes = np.full(size, UNKNOWN, np.uint8)
    classes[(person < 0.3) & (hair < 0.7) | (person < 0.05)] = Mask.BACKGROUND
    clothes = (
        bare
        & (y > chin - 5)
        & (
            (oddness > _UNLIKE_SKIN)
            | (y > chin + 70 / PIXEL_MM)
            | ~ndimage.binary_dilation(throat, iterations=12)
        )
    )
    classes[clothes & ~beard] = Mask.BACKGROUND
    near = ndimage.binary_dilation(head, iterations=12) | (above & ("bald" in worn))
    skin = bare & (oddness < _SKIN_LIKE) & near & (has_color | head) & (y < chin + 60 / PIXEL_MM)
    skin |= (face & (hair < 0.5) | core | beard & face) | (
        bare & above & ("bald" in worn) & (oddness < 2 * _UNLIKE_SKIN)
    )
    classes[skin] = Mask.SKIN
    classes[is_hair] = Mask.HAIR
    if "hat" in worn:  # the hair's teacher takes a dark hat for hair
        classes[(y < chin) & ~face & (classes != Mask.BACKGROUND) & ~(skin & ~above)] = UNKNOWN
        classes[above & ((person > 0.6) | (hair > 0.8)) & ~forehead] = Mask.OCCLUDER
        classes[above & forehead & skin & (oddness < _SKIN_LIKE)] = Mask.SKIN
        classes[
            above
            & (classes == Mask.BACKGROUND)
            & ndimage.binary_dilation(classes == Mask.OCCLUDER, iterations=6)
        ] = UNKNOWN
    if "glasses" in worn:
        for lid in dense.LIDS:
            away = np.hypot(y.T - points[lid, 0].mean(), 1.3 * (y - points[lid, 1].mean() - 1)) * PIXEL_MM
            classes[away < 33] = UNKNOWN
            classes[(away < 21) & face] = Mask.OCCLUDER
    if hand.any():
        classes[ndimage.binary_dilation(hand, iterations=7)] = UNKNOWN
        classes[hand & (oddness < 1.5 * _UNLIKE_SKIN)] = HAND
    classes[example.levels[0][..., 3] == 0] = Mask.BACKGROUND
    return classes


def _oddness(pixels: np.ndarray, skin: np.ndarray) -> tuple[np.ndarray, bool]:
    """(S, S) Mahalanobis distances from the cheeks' colour, and whether the photo has any colour."""
    logs = np.log(ndimage.uniform_filter(pixels[..., :3].astype(np.float32), (3, 3, 1)) + 12)
    colors = logs @ np.array([(1, 1, 1), (1, -1, 0), (0, 1, -1)], np.float32).T / (3, 1, 1)
    middle = np.median(colors[skin], axis=0)
    spread = np.cov(colors[skin].T) + np.diag([0.3, 0.045, 0.045]) ** 2
    distances = np.linalg.norm((colors - middle) @ np.linalg.cholesky(np.linalg.inv(spread)), axis=2)
    return distances, bool(colors[..., 1:].std() > 0.03)
