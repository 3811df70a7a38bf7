"""The occlusion mask: which pixels of a photo show the skin, and not background, hair, hands or spectacles.

Everything here is a map of the head in the photo, at `PIXEL` millimetres a pixel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.face.fitting.terms import DARK
from shapelift.face.landmarks.masks import Mask
from shapelift.face.pixels import BURNT, smoothstep

PIXEL = 0.9

# Each pair is the range over which a score goes from no to yes. All were set by eye on the training photos.
_UNLIKE_SKIN = (0.75, 1.2)  # of the outlier score
_UNNATURAL = (0.05, 0.12)
_GREYER, _LEAST_SATURATION = (0.75, 0.5), 0.05  # the saturation of a beard over that of the skin
_BEARD_SHARE = (0.12, 0.35)  # of the muzzle that is so grey
_SURROUNDED, _BLANKETED = (0.55, 0.75), (0.75, 0.9)  # shares of outliers round a feature, and on it
_SKIN_BRIGHTNESS, _SKIN_HUE = 0.36, 0.2  # what the logarithms of one face's colours vary by
_LINE_CONTRAST, _FRAME_CONTRAST = 0.15, 0.06
# Chances of spectacles, and the contrast that a line across the nose then needs to be their bridge.
_LEAST_BRIDGE = (0, 0.15, 0.5, 0.7), (0.35, 0.1, 0.08, 0)
_BEARD_CHANCE = (0.08, 0.2)  # the sheen of dark skin is grey too
_LINE_MM, _FRAME_MM = 12, 7  # the least lengths


@dataclass(frozen=True, eq=False)
class Maps:
    """Each is (H, W) unless it says otherwise. The regions are those of `RegionMasks`."""

    photo: np.ndarray
    """(H, W, 3) from 0 to 1."""
    misfit: np.ndarray
    """(H, W, 3) the logarithm of the photo's colour over the rendered one."""
    classes: np.ndarray
    """(H, W, 4) the probabilities of each `Mask`."""
    drawn: np.ndarray
    face: np.ndarray
    features: np.ndarray
    beard: np.ndarray
    muzzle: np.ndarray
    spectacles: np.ndarray
    bridge: np.ndarray
    """Of the nose."""
    roll: float
    """Degrees by which the head leans."""
    spectacles_chance: float
    """By the look of the whole head."""
    beard_chance: float


@dataclass(frozen=True, eq=False)
class Occlusion:
    trust: np.ndarray
    """(H, W) from 0 to 1: the pixel may go into the texture."""
    beard: float
    has_spectacles: bool


def blur(values: np.ndarray, millimetres: float, weights: np.ndarray | None = None) -> np.ndarray:
    """A smooth average of an (H, W) or (H, W, C) map, taken from where `weights` are."""
    values = values.astype(np.float32)
    if weights is not None:
        weights = weights.reshape(weights.shape + (1,) * (values.ndim - 2))
        return blur(values * weights, millimetres) / (blur(weights, millimetres) + 1e-6)
    width = 2 * round(1.22 * millimetres / PIXEL - 0.5) + 1  # two boxes with the Gaussian's spread
    for _ in range(2):
        values = ndimage.uniform_filter(values, max(width, 1), axes=(0, 1))
    return values


def grow(values: np.ndarray, millimetres: float) -> np.ndarray:
    return ndimage.maximum_filter(values, 2 * round(millimetres / PIXEL) + 1)


def occlusion_mask(maps: Maps) -> Occlusion:
    """The landmarker's masks, which are coarse, and whatever in finer detail is unlike the skin."""
    inset = ndimage.distance_transform_cdt(np.pad(maps.drawn, 1), "chessboard")[1:-1, 1:-1] * PIXEL
    unmasked = smoothstep(maps.classes[..., Mask.SKIN], 0.35, 0.65)
    plain = (maps.face > 0.5) & (maps.features + maps.beard < 0.1) & (unmasked > 0.5)
    if not plain.any():
        return Occlusion(maps.drawn * maps.face * unmasked, 0.0, has_spectacles=False)
    brightness, outlier_score = _departure(maps.misfit - np.median(maps.misfit[plain], axis=0))
    unlike_skin = smoothstep(blur(outlier_score, 1), *_UNLIKE_SKIN)
    # No skin of any colour is bluer or greener than it is red, once the light is allowed for.
    red, green, blue = np.moveaxis(maps.photo, 2, 0)
    coolness = (np.maximum(green, blue) - red) / (red + 0.25)
    unnatural = smoothstep(coolness - max(np.median(coolness[plain]) + 0.1, 0), *_UNNATURAL)

    own = maps.classes[..., [Mask.SKIN, Mask.HAIR]].sum(axis=2) > 0.5
    bearded = _beard(maps, plain, maps.muzzle * (1 - maps.features) * own)
    expected = np.maximum(maps.features, maps.beard * bearded * smoothstep(inset, 3, 8))
    outliers = np.maximum(unlike_skin * (1 - expected), unnatural * (1 - maps.features))
    # A mask or dark lenses are odd all over, where lips and eyes are odd only in parts.
    surrounded = smoothstep(blur(outliers, 11, maps.drawn * (1 - expected)), *_SURROUNDED)
    blanketed = np.maximum(blur(unnatural, 5), blur(unlike_skin, 5) * maps.spectacles) * maps.features
    covered = np.maximum(surrounded, grow(smoothstep(blanketed, *_BLANKETED), 9)) * maps.features
    lines, has_spectacles = _thin_lines(maps, brightness, (1 - expected) * maps.face, 1 - unlike_skin)
    foreign = np.maximum.reduce([1 - unmasked, outliers, lines, covered * unlike_skin])
    trust = (1 - blur(grow(foreign * maps.drawn, 1.8), 1.5)) * smoothstep(inset, 1.5, 5)
    return Occlusion(trust.clip(0, 1), bearded, has_spectacles)


def _beard(maps: Maps, plain: np.ndarray, chin: np.ndarray) -> float:
    """From 0 to 1. A beard is greyer than skin on both sides of the mouth, where shadow is only darker."""
    red, blue = maps.photo[..., 0], maps.photo[..., 2]
    saturation = (red - blue) / (red + blue + DARK)
    usual = np.median(saturation[plain])
    if usual < _LEAST_SATURATION:  # in a grey photo only the very dark can be told from shadow
        saturation, usual = red, 0.55 * np.median(red[plain])
    grey, columns = smoothstep(saturation / (usual + 1e-6), *_GREYER), np.arange(chin.shape[1])
    grey *= maps.photo[..., 0] < BURNT  # a clipped highlight is grey too
    left = columns < np.average(columns, weights=chin.sum(axis=0) + 1e-9)
    shares = [(grey * chin * side).sum() / ((chin * side).sum() + 1) for side in (left, ~left)]
    return float(
        smoothstep(min(shares), *_BEARD_SHARE) * smoothstep(np.array(maps.beard_chance), *_BEARD_CHANCE)
    )


def _departure(log_ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its brightness, and its outlier score: its size in units of what skin varies by."""
    red, green, blue = np.moveaxis(log_ratio, 2, 0)
    brightness = (red + green + blue) / 3
    squared = (brightness / _SKIN_BRIGHTNESS) ** 2 + (
        (red - green) ** 2 + ((red + green) / 2 - blue) ** 2
    ) / _SKIN_HUE**2
    return brightness, np.sqrt(squared)


def _line_across_nose(maps: Maps, brightness: np.ndarray) -> float:
    """The contrast of the strongest unbroken one. A bridge of spectacles is such a line; a crease fades."""
    rows, columns = np.nonzero(maps.bridge > 0.5)
    if not len(rows):
        return 0.0
    down, across = np.mgrid[-14:15, -14:15]
    places = complex(columns.mean(), rows.mean()) + (across + 1j * down) * np.exp(-1j * np.radians(maps.roll))
    patch = ndimage.map_coordinates(brightness, [places.imag, places.real], order=1, mode="nearest")
    line = ndimage.uniform_filter1d(np.abs(patch[2:-2] - (patch[4:] + patch[:-4]) / 2), 3, axis=1)
    unbroken = ndimage.minimum_filter1d(ndimage.maximum_filter1d(line, 3, axis=0), 13, axis=1)
    return float(unbroken[:, 10:-10].max())


def _thin_lines(
    maps: Maps, brightness: np.ndarray, bare: np.ndarray, skin_like: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Long, thin marks on `bare` skin: hairs and frames. Moles and faint wrinkles stay."""
    contrast = np.abs(brightness - blur(brightness, 3.5, bare * skin_like + 0.01 * maps.drawn))
    has_spectacles = _line_across_nose(maps, brightness) >= float(
        np.interp(maps.spectacles_chance, *_LEAST_BRIDGE)
    )
    threshold = _LINE_CONTRAST + (_FRAME_CONTRAST - _LINE_CONTRAST) * maps.spectacles * has_spectacles
    labels, count = ndimage.label((contrast > threshold) & (bare > 0.3), np.ones((3, 3)))
    lengths = np.array(
        [np.hypot(*(part.stop - part.start for part in box)) for box in ndimage.find_objects(labels)]
    )
    is_long = np.append(False, lengths.reshape(count) * PIXEL > (_FRAME_MM if has_spectacles else _LINE_MM))
    return is_long[labels].astype(np.float32), has_spectacles
