"""Pseudo-labels for the masks: MediaPipe's mattes of hair and person, the landmarks, and the skin's colour.

Where these do not decide a pixel it has no label, and the network settles it from the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from harness.mediapipe import hair_and_person
from shapelift.face.landmarks import Mask
from shapelift.face.landmarks.crops import CROP_RADIUS_MM, Crop
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model import dense_points as dense
from training.landmarker.examples import LEVELS, Example, hull_mask, opaque

UNKNOWN = len(Mask)
_SIDE, _RADIUS_MM = 192, 200.0
_PIXEL_MM = 2 * _RADIUS_MM / _SIDE
_NOTES = Path(__file__).with_name("worn.txt")
_SKIN_LIKE, _UNLIKE_SKIN = 2.2, 4.0  # standard deviations from the cheeks' colour


def teacher_mattes(
    examples: Sequence[Example], hair_model: Path
) -> list[tuple[Example, np.ndarray, np.ndarray]]:
    """Each example cut upright round the whole head, with its (S, S) mattes of hair and of the person."""
    heads = [_whole_head(each) for each in examples]
    mattes = hair_and_person(np.stack([each.levels[0][..., :3] for each in heads]), hair_model)
    return list(zip(heads, *mattes, strict=True))


def with_classes(mattes: Sequence[tuple[Example, np.ndarray, np.ndarray]]) -> dict[str, list[Example]]:
    """The examples with their `classes`, by what they wear: "hat", "glasses", "bald" or "hair"."""
    lines = [
        line.split() for line in _NOTES.read_text(encoding="utf-8").splitlines() if not line.startswith("#")
    ]
    groups: dict[str, list[Example]] = {"hat": [], "glasses": [], "bald": [], "hair": []}
    worn = {kind: {name for first, *names in lines if first == kind for name in names} for kind in groups}
    for example, hair, person in mattes:
        kinds = [kind for kind, names in worn.items() if example.name in names]
        groups[(*kinds, "hair")[0]].append(
            replace(example, classes=_classes(example, hair / 255, person / 255, kinds))
        )
    return groups


def _whole_head(example: Example) -> Example:
    crop, source = example.crop.resized(_RADIUS_MM), example.levels[0]
    pixels = opaque(Pyramid(source[..., :3]).cut(crop, _SIDE))
    places = crop.to_picture(np.stack(np.meshgrid(*[np.linspace(-1, 1, _SIDE)] * 2), axis=-1))
    pixels[((places < 0) | (places > source.shape[1::-1])).any(axis=2), 3] = 0
    levels = [pixels]
    while len(levels) < LEVELS:
        side = len(levels[-1]) // 2
        levels.append(np.uint8(levels[-1].reshape(side, 2, side, 2, 4).mean(axis=(1, 3))))
    points = (crop.from_picture(example.points) + 1) * _SIDE / 2
    face = Crop(_SIDE * (0.5 + 0.5j), complex(CROP_RADIUS_MM / _PIXEL_MM))
    return Example(tuple(levels), points, example.weights, face, example.name)


def _classes(example: Example, hair: np.ndarray, person: np.ndarray, worn: Sequence[str]) -> np.ndarray:
    points, size = example.points, (_SIDE, _SIDE)
    y = (np.arange(_SIDE)[:, None] + 0.5) * np.ones(_SIDE)
    brow_line, chin = points[17:27, 1].min(), points[8, 1]
    face, core = hull_mask(points[:68], size), hull_mask(points[np.r_[36:48, 30, 48:60, 6:11]], size)
    head = hull_mask(points[: dense.SKIN_POINTS], size)
    oddness, has_color = _oddness(
        example.levels[0],
        hull_mask(points[[40, 47, 35, 30, 31]], size)
        | hull_mask(points[[41, 40, 31, 48]], size)
        | hull_mask(points[[46, 47, 35, 54]], size),
    )
    person = np.maximum(person, ndimage.binary_erosion(face, iterations=2))
    beard = ndimage.binary_dilation(face, iterations=5) & (y > points[30, 1])
    # The hair's teacher spills over foreheads, beards and dark backdrops.
    forehead = ndimage.binary_dilation(face, iterations=14) & (oddness < _UNLIKE_SKIN)
    throat = (np.abs(y.T - points[8, 0]) < 50 / _PIXEL_MM) & (y > points[57, 1])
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
            | (y > chin + 70 / _PIXEL_MM)
            | ~ndimage.binary_dilation(throat, iterations=12)
        )
    )
    classes[clothes & ~beard] = Mask.BACKGROUND
    near = ndimage.binary_dilation(head, iterations=12) | (above & ("bald" in worn))
    skin = bare & (oddness < _SKIN_LIKE) & near & (has_color | head) & (y < chin + 60 / _PIXEL_MM)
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
            away = np.hypot(y.T - points[lid, 0].mean(), 1.3 * (y - points[lid, 1].mean() - 1)) * _PIXEL_MM
            classes[away < 33] = UNKNOWN
            classes[(away < 21) & face] = Mask.OCCLUDER
    classes[example.levels[0][..., 3] == 0] = Mask.BACKGROUND
    return classes


def _oddness(pixels: np.ndarray, cheeks: np.ndarray) -> tuple[np.ndarray, bool]:
    """(S, S) Mahalanobis distances from the cheeks' colour, and whether the photo has any colour."""
    logs = np.log(ndimage.uniform_filter(pixels[..., :3].astype(np.float32), (3, 3, 1)) + 12)
    colors = logs @ np.array([(1, 1, 1), (1, -1, 0), (0, 1, -1)], np.float32).T / (3, 1, 1)
    middle = np.median(colors[cheeks], axis=0)
    spread = np.cov(colors[cheeks].T) + np.diag([0.3, 0.045, 0.045]) ** 2
    distances = np.linalg.norm((colors - middle) @ np.linalg.cholesky(np.linalg.inv(spread)), axis=2)
    return distances, bool(colors[..., 1:].std() > 0.03)
