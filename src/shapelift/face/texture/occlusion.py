"""Which pixels of a photo show the head itself: not background, stray hair or spectacles.

Everything here is a map of the head in the photo, at `PIXEL` millimetres a pixel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.face.fitting.terms import DARK
from shapelift.face.pixels import smoothstep

PIXEL = 0.9

_COLOR_BINS = 24
_EDGE_BAND = 14.0  # millimetres inside the outline where the fit may overhang the background
_FAINT_BRIDGE = 0.08
_LEAST_SCALP = 0.35  # share of the scalp in view that must be usable for any of it to be used


@dataclass(frozen=True, eq=False)
class Maps:
    """Each is (H, W) unless it says otherwise. The zones are those of `Zones`."""

    photo: np.ndarray
    """(H, W, 3) from 0 to 1."""
    misfit: np.ndarray
    """(H, W, 3) the logarithm of the photo's colour over the rendered one."""
    drawn: np.ndarray
    face: np.ndarray
    features: np.ndarray
    scalp: np.ndarray
    beard: np.ndarray
    muzzle: np.ndarray
    spectacles: np.ndarray
    bridge: np.ndarray
    """Of the nose."""
    roll: float
    """Degrees by which the head leans."""


@dataclass(frozen=True, eq=False)
class Screening:
    trust: np.ndarray
    """(H, W) from 0 to 1: the pixel may go into the texture."""
    hair: np.ndarray
    """(H, W) from 0 to 1: its colour is neither the skin's nor the background's."""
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


def screen(maps: Maps, surroundings: np.ndarray) -> Screening:
    """`surroundings` are (N, 3) colours from well outside the head."""
    inset = ndimage.distance_transform_cdt(np.pad(maps.drawn, 1), "chessboard")[1:-1, 1:-1] * PIXEL
    plain = (maps.face > 0.5) & (maps.features + maps.scalp + maps.beard < 0.1)
    if not plain.any():
        return Screening(maps.drawn * maps.face, np.zeros_like(maps.face), has_spectacles=False)
    usual_misfit = np.median(maps.misfit[plain], axis=0)
    brightness, oddness = _departure(maps.misfit - usual_misfit)
    unlike_skin = smoothstep(blur(oddness, 1), 0.75, 1.2)
    # No skin or hair of any colour is bluer or greener than it is red, once the light is allowed for.
    red, green, blue = np.moveaxis(maps.photo, 2, 0)
    coolness = (np.maximum(green, blue) - red) / (red + 0.25)
    unnatural = smoothstep(coolness - max(np.median(coolness[plain]) + 0.1, 0), 0.05, 0.12)

    odds = _background_odds(maps, surroundings, inset)
    exposed = np.maximum(smoothstep(inset, _EDGE_BAND, _EDGE_BAND - 5), 1 - maps.face - maps.features)
    background = odds * exposed * np.maximum(smoothstep(oddness, 0.3, 0.6), maps.scalp)

    # Hair on the side of the jaw is a beard only if there is some round the mouth too.
    chin = maps.muzzle * (1 - maps.features)
    has_beard = np.average(smoothstep(oddness, 0.5, 0.9), weights=chin + 1e-9) > 0.25
    beard = (maps.beard if has_beard else maps.muzzle) * smoothstep(inset, 3, 8)
    expected = np.maximum.reduce([maps.features, maps.scalp, beard])
    stranger = np.maximum(unlike_skin * (1 - expected), unnatural * (1 - maps.features))
    covered = smoothstep(blur(stranger, 11, maps.drawn * (1 - expected)), 0.55, 0.75) * maps.features
    covered = np.maximum(covered, _fringe(maps, unlike_skin, maps.drawn * (1 - expected)))
    # A mask or dark lenses are odd all over, where lips and eyes are odd only in parts.
    blanketed = np.maximum(blur(unnatural, 5), blur(unlike_skin, 5) * maps.spectacles * (1 - maps.scalp))
    covered = np.maximum(covered, grow(smoothstep(blanketed * maps.features, 0.75, 0.9), 9) * maps.features)
    strands, has_spectacles = _strands(maps, brightness, (1 - expected) * maps.face, 1 - unlike_skin)
    foreign = np.maximum.reduce([background, stranger, strands, covered * unlike_skin])
    trust = (1 - blur(grow(foreign * maps.drawn, 1.8), 1.2)) * smoothstep(inset, 1.5, 5)

    against_skin = np.log((maps.photo + DARK) / (np.median(maps.photo[plain], axis=0) + DARK))
    hair = smoothstep(_departure(against_skin)[1], 0.6, 1) * np.where(maps.drawn, unlike_skin, 1)
    pink = smoothstep(
        blur(red - green - 1.6 * np.maximum(green - blue, 0), 2), 0.03, 0.07
    )  # a bald head's rim
    hair *= 1 - grow(np.maximum.reduce([odds, unnatural, pink]), 2.7)
    scalp = maps.scalp > 0.99
    if scalp.any() and trust[scalp].mean() < _LEAST_SCALP:  # a hat, or hair like the background
        trust, hair = trust * (1 - maps.scalp), 0 * hair
    return Screening(trust.clip(0, 1), hair, has_spectacles)


def _departure(log_ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its brightness, and its size in units of what skin varies by."""
    red, green, blue = np.moveaxis(log_ratio, 2, 0)
    brightness = (red + green + blue) / 3
    squared = (brightness / 0.36) ** 2 + ((red - green) ** 2 + ((red + green) / 2 - blue) ** 2) / 0.2**2
    return brightness, np.sqrt(squared)


def _background_odds(maps: Maps, surroundings: np.ndarray, inset: np.ndarray) -> np.ndarray:
    """How much commoner each pixel's colour is around the head than well inside it, from 0 to 1."""

    def bins(colors: np.ndarray) -> np.ndarray:
        red, green, blue = np.moveaxis(colors, -1, 0)
        level = (red + green + blue) / 3
        axes = (level, 0.5 + (red - green) / (level + 0.3), 0.5 + (green - blue) / (level + 0.3))
        return np.ravel_multi_index(
            [(axis * _COLOR_BINS).astype(int) for axis in axes], (_COLOR_BINS,) * 3, "clip"
        )

    def density(cells: np.ndarray) -> np.ndarray:
        counts = np.bincount(cells, minlength=_COLOR_BINS**3).reshape((_COLOR_BINS,) * 3) / max(len(cells), 1)
        return ndimage.gaussian_filter(counts, (1, 0.6, 0.6)).ravel()

    cells, outside = bins(maps.photo), density(bins(surroundings))
    face, scalp = (maps.face > 0.5) & (inset > _EDGE_BAND), (maps.scalp > 0.99) & (inset > _EDGE_BAND / 2)
    inside = density(cells[face]) + 0.4 * density(cells[scalp])  # the scalp's place is less sure
    return smoothstep(outside / (outside + inside + 1.5e-3), 0.35, 0.65).astype(np.float32)[cells]


def _fringe(maps: Maps, unlike_skin: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Where hair that hangs from the scalp reaches the brows, which would otherwise pass for part of them."""
    labels = ndimage.label(unlike_skin > 0.5)[0]
    hanging = np.isin(labels, labels[(maps.scalp > 0.5) & (labels > 0)])
    return smoothstep(blur(hanging, 4, bare), 0.3, 0.5) * maps.features * (blur(bare, 4) > 0.02)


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


def _strands(
    maps: Maps, brightness: np.ndarray, bare: np.ndarray, skin_like: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Long, thin marks on `bare` skin: hairs and frames. Moles and faint wrinkles stay."""
    contrast = np.abs(brightness - blur(brightness, 3.5, bare * skin_like + 0.01 * maps.drawn))
    has_spectacles = _line_across_nose(maps, brightness) > _FAINT_BRIDGE
    threshold = 0.15 - 0.09 * maps.spectacles * has_spectacles
    labels, count = ndimage.label((contrast > threshold) & (bare > 0.3), np.ones((3, 3)))
    lengths = np.array(
        [np.hypot(*(part.stop - part.start for part in box)) for box in ndimage.find_objects(labels)]
    )
    is_long = np.append(False, lengths.reshape(count) * PIXEL > (7 if has_spectacles else 12))
    return is_long[labels].astype(np.float32), has_spectacles
