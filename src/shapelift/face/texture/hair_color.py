"""The colour of the hair, apart from its shadows, its sheen and the photo's haze."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from shapelift.face.head.head import View
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.landmarks.masks import Mask
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.light import LUMINANCE
from shapelift.face.texture.tone import limited, split

NATURAL_HUE = np.array([1.16, 0.96, 0.8])

# All were set by eye on contact sheets of casual photos.
_EXPOSURES, _MOST_CAST = (-0.1, 0.25), 0.3  # in logarithms: the light on a face says little of the hair's
_DARKEST_SHARE, _USUAL_BLACK, _MOST_HAZE = 0.005, 0.05, 0.15  # haze or a tint lifts the darkest pixels
_COLOR_PIXEL, _LEAST_HAIR_AREA = 2.5, 350.0  # in millimetres
_GREYING = 0.08  # a flat colour looks more saturated than strands of it do
_DYED = 0.3  # a saturation
_REDDEST, _GREENEST = 0.3, 1.7  # green over red, in ginger hair and in the sky's reflection
_ALBEDOS = (0.04, 0.85)
_TRUST_IN_GUESS, _LARGE_GAP = 0.6, (0.3, 0.8)  # a large gap, in logarithms, is sheen or a tint
_FAIR_SKIN, _SURELY_GREY = (0.42, 0.52), (0.45, 0.58)  # luminances
_BLACK = np.array([0.12, 0.1, 0.095])


def hair_pixels(
    observation: Observation, view: View, center: np.ndarray, correction: np.ndarray
) -> np.ndarray:
    """(N, 3) colours above the fit's black level or the photo's haze, from well inside the hair.

    They get part of the `correction` that the photo's skin got.
    """
    camera = view.camera
    window = Window.around(
        camera.project(center[None]), 170 * camera.scale, 1 / (_COLOR_PIXEL * camera.scale), camera.size
    )
    places = window.to_photo(np.indices(window.shape)[::-1].reshape(2, -1).T + 0.5)
    hair = observation.classes(places)[:, Mask.HAIR].reshape(window.shape)
    inner = ndimage.minimum_filter(hair, 3)
    kept = inner > max(0.5, 0.85 * inner.max())
    colors = window.cut(observation.photo).reshape(-1, 3) / 255
    darkest = colors[np.argsort(colors @ LUMINANCE)[: 1 + int(_DARKEST_SHARE * len(colors))]].mean(axis=0)
    haze = np.clip(darkest - _USUAL_BLACK, 0, _MOST_HAZE)
    brightness, hue = split(correction)
    gain = np.exp(brightness.clip(*_EXPOSURES) + limited(hue, _MOST_CAST) * (not observation.is_monochrome))
    return gain * np.maximum((colors[kept.ravel()] - np.maximum(view.light.offset, haze)) / (1 - haze), 0.01)


def seen_color(pixels: np.ndarray, is_monochrome: bool) -> np.ndarray | None:
    """The colour between the shadows and the sheen."""
    if len(pixels) * _COLOR_PIXEL**2 < _LEAST_HAIR_AREA:
        return None
    pixels = pixels[np.argsort(pixels @ LUMINANCE)]
    shadow, middle, color = (
        np.median(pixels[int(first * len(pixels)) : int(last * len(pixels))], axis=0)
        for first, last in ((0.05, 0.25), (0.2, 0.6), (0.35, 0.85))
    )
    if _is_dyed(middle) or _is_green(color):
        return color.clip(*_ALBEDOS)
    # Fair hair is warm where it is lit. Grey over deep shadows is the sheen of dark hair.
    is_cool = smoothstep(color[0] / color[2], 1.3, 1.05) * (not is_monochrome)
    color += is_cool * (middle + smoothstep(shadow.mean(), 0.35, 0.2) * (shadow - middle) / 2 - color)
    if is_monochrome:
        return color.mean() * (1 + (NATURAL_HUE - 1) * smoothstep(color.mean(), 0.45, 0.2))
    level = color @ LUMINANCE
    yellowest = 0.4 + 0.18 * smoothstep(level, 0.3, 0.55)  # brown is redder than blond
    color[1] = min(color[1], color[2] + yellowest * (color[0] - color[2]), color[0])
    color[2] = min(color[2], 1.02 * color[1])
    is_dark_and_cool = smoothstep(level, 0.4, 0.2) * (color[0] < 1.2 * color[2])
    color += 0.4 * is_dark_and_cool * (color.mean() * NATURAL_HUE - color)
    color *= level / (color @ LUMINANCE)
    return (color + _GREYING * (level - color)).clip(*_ALBEDOS)


def nearer_guess(color: np.ndarray, observations: Sequence[Observation], skin: np.ndarray) -> np.ndarray:
    """The colour, moved towards the segmenter's where they differ much. That one knows no dye."""
    guesses = [
        each.masks.hair_color for each in observations if each.masks and each.masks.hair_color is not None
    ]
    if not guesses or _is_dyed(color) or _is_green(color):
        return color
    guess = np.exp(np.log(guesses).mean(axis=0))
    # Sheen, dust and the scalp lighten black hair on dark skin, and mislead the guess too.
    trust = max(smoothstep(skin @ LUMINANCE, *_FAIR_SKIN), smoothstep(guess @ LUMINANCE, *_SURELY_GREY))
    is_black = smoothstep(color @ LUMINANCE / (skin @ LUMINANCE), 1.1, 0.85)
    gap = trust * np.log(guess / color) + (1 - trust) * is_black * np.log(_BLACK / color)
    return color * np.exp(_TRUST_IN_GUESS * gap * smoothstep(np.abs(gap).max(), *_LARGE_GAP))


def _is_dyed(color: np.ndarray) -> bool:
    """Whether it is more vivid than a reflection of the sky, and of a hue that no hair grows in."""
    red, green, blue = color
    grows = red > green > max(0.85 * blue, _REDDEST * red)
    return bool(np.ptp(color) > _DYED * (color.max() + 0.3) and not grows)


def _is_green(color: np.ndarray) -> bool:
    """The sheen of black hair may be blue, but not green or teal."""
    return bool(color[1] > _GREENEST * color[0])
