"""The skin's overall colour.

A photo cannot tell pale skin in dim light from dark skin in bright light, and the fit's split of the two is
arbitrary. But cameras aim to show skin as it is, so its colour is the photos', corrected for exposure and
white balance and kept among those that skin has.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shapelift.face.head.head import Head
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.landmarks.masks import Mask
from shapelift.face.model.anatomy import DARKEST_SKIN, PALEST_SKIN
from shapelift.face.pixels import Window, bilinear, smoothstep
from shapelift.face.rendering.light import GAMMA, Light
from shapelift.face.texture.region_masks import RegionMasks

FLOOR = 0.04
"""Added before taking logarithms of colours."""
_LEAST_ALBEDO = 0.05  # under half of the darkest skin's blue
_PIXEL = 3.0  # millimetres
_LIT = (0.35, 0.85)  # the quantiles of brightness between shadow and highlight
# Gaps in brightness to the segmenter's guess, and the moves for them. A small one is the guess's own error,
# and a very dark photo leaves little to guess from.
_TRUST_IN_GUESS = (-1, -0.35, 0.05, 0.4, 0.65, 2), (-0.3, 0, 0, 0.4, 0.65, 1.5)
_RED_KEPT, _OVER_GUESS = 0.75, 0.15  # the second in logarithms: the guess is too dark under a warm lamp too
_WARM_LAMP = (0.15, 0.4)  # a smaller excess of red may be the skin's own
# The whites of eyes and teeth, in logarithms: from those of a well-exposed photo to those of a dim one.
_DULL_WHITE, _BRIGHTEST_WHITE = (-0.74, -1.0), -0.3
_WHITE_PATCH, _LEAST_OPENING = 6.0, (30.0, 90.0)  # square millimetres; a catchlight is smaller than the first
_TEETH_SHARE = 0.78  # teeth catch more light than eyes do
_MOST_WRONG_GUESS = 0.5  # a larger gap speaks for a dim photo by itself
_UNCHECKED_SHARE = 0.85  # of the guess, where eyes and mouth are shut
# Expected errors of the guess. Those for rendered dark heads, which it gets wrong, are larger.
_SURE_GUESS = (0.072, 0.055)
_OPENINGS = (
    [[36, 37, 38, 39], [42, 43, 44, 45], [60, 61, 62, 63, 64]],
    [[36, 41, 40, 39], [42, 47, 46, 45], [60, 67, 66, 65, 64]],
)
_EDGES = np.array([[pair for chain in side for pair in pairwise(chain)] for side in _OPENINGS])
_PALEST_RED = 0.87  # with room left for highlights
# How far a hue may lie from the line between the palest and the darkest skin, in logarithms: towards warm
# and magenta, and towards cold and green.
_HUE_AXES = np.array([(1, 0, -1), (1, -2, 1)]) / np.sqrt([[2], [6]])
_MOST_HUE = (0.08, 0.03), (0.04, 0.015)


def limited(values: np.ndarray, most: float | np.ndarray) -> np.ndarray:
    """(..., 3) vectors, softly shortened to less than `most`."""
    return values / np.sqrt(1 + (values**2).sum(axis=-1, keepdims=True) / most**2)


def split(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (..., 1) brightness and (..., 3) hue of logarithms of colour."""
    brightness = logs.mean(axis=-1, keepdims=True)
    return brightness, logs - brightness


def in_own_tone(
    head: Head, observations: Sequence[Observation], masks: RegionMasks
) -> tuple[Head, np.ndarray]:
    """The head with that colour, under lights that render it as before; and each photo's (3,) correction."""
    plain = masks.face * (1 - masks.periphery) * (1 - masks.features) * (1 - 0.9 * masks.beard)
    fitted = np.average(head.vertex_colors, 0, plain + 1e-9)
    if fitted.min() < _LEAST_ALBEDO:  # a black photo pressed it to zero, and no factor brings a colour back
        usual = masks.anatomy.albedo[0]
        head = replace(head, vertex_colors=usual * np.where(masks.skin, max(fitted.max(), FLOOR), 1)[:, None])
        fitted = np.average(head.vertex_colors, 0, plain + 1e-9)
    shown = np.log(
        [_shown(head, view, each, plain, fitted) + FLOOR for view, each in enumerate(observations)]
    )
    in_color = np.array([not each.is_monochrome for each in observations])
    brightness, hue = split(shown)
    level, cast = float(brightness.mean()), hue[in_color].mean(axis=0) if in_color.any() else None
    guesses = [each.masks.tone for each in observations if each.masks and each.masks.tone is not None]
    if guesses:
        guess = np.log(np.add(guesses, FLOOR)).mean()
        rise = float(np.interp(guess - level, *_TRUST_IN_GUESS))
        rises = [_brightening(head, view, each, max(rise, 0)) for view, each in enumerate(observations)]
        level += min(rise, float(np.mean(rises)))
        if cast is not None:  # a warm lamp starves green and blue, and their mean with red is too dark
            lost = level + cast[0] - _natural(level, cast)[0]
            level += max(
                min(_RED_KEPT * lost, guess + _OVER_GUESS * smoothstep(lost, *_WARM_LAMP) - level), 0
            )
    tone = _natural(level, cast)
    factor = (np.exp(tone) - FLOOR) / fitted

    def dimmed(light: Light) -> Light:
        linear = factor**GAMMA
        ambient, directed = (tuple((color / linear).tolist()) for color in (light.ambient, light.directed))
        return replace(
            light, ambient=ambient, directed=directed, specular=light.specular * float(linear.mean())
        )

    toned = replace(
        head,
        vertex_colors=(head.vertex_colors * factor ** masks.skin[:, None]).clip(0, 1),
        views=tuple(replace(view, light=dimmed(view.light)) for view in head.views),
    )
    return toned, tone - shown


def _shown(
    head: Head, view: int, observation: Observation, plain: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """(3,) the colour of the well-lit skin in one photo; `fitted` if none shows."""
    camera, mesh = head.views[view].camera, head.posed(view)
    weights = plain * smoothstep(mesh.vertex_normals @ camera.rotation[2], 0.3, 0.7)
    pixels = camera.project(mesh.vertices[weights > 0])
    inside = ((pixels > 0) & (pixels < camera.size)).all(axis=1)
    weights = weights[weights > 0] * inside * (observation.classes(pixels)[:, Mask.SKIN] + 1e-3)
    if not weights.any():
        return fitted
    window = Window.around(pixels, 2, 1 / (_PIXEL * camera.scale), camera.size)
    colors = bilinear(window.cut(observation.photo), window.from_photo(pixels)) / 255
    order = np.argsort(colors.sum(axis=1))
    first, last = np.searchsorted(np.cumsum(weights[order]), np.multiply(_LIT, weights.sum()))
    return np.average(colors[order[first : last + 1]], 0, weights[order[first : last + 1]])


def _brightening(head: Head, view: int, observation: Observation, wanted: float) -> float:
    """How much of a `wanted` rise, in logarithms, the photo's whites bear out.

    Dark skin round white eyes is not dim, whatever the guess. Once the whites are dull too, the guess counts
    in full, since lids shade them too unevenly to say by how much. A sure guess needs no such check.
    """
    white, area = _whites(head, view, observation)
    is_dim = smoothstep(white - np.maximum(wanted - _MOST_WRONG_GUESS, 0), *_DULL_WHITE)
    borne_out = min(wanted * float(is_dim), max(_BRIGHTEST_WHITE - white, 0))
    unchecked = _UNCHECKED_SHARE * wanted
    checked = unchecked + float(smoothstep(np.array(area), *_LEAST_OPENING)) * (borne_out - unchecked)
    error = observation.masks.tone_error if observation.masks else np.inf
    return max(checked, unchecked * float(smoothstep(np.array(error), *_SURE_GUESS)))


def _whites(head: Head, view: int, observation: Observation) -> tuple[float, float]:
    """The logarithm of the whitest patch between the lids or the lips, and the area that is open there."""
    camera = head.views[view].camera
    marks = camera.project(head.model.landmarks["ibug68"].positions(head.posed(view)))
    upper, lower = (
        np.linspace(marks[side[:, 0]], marks[side[:, 1]], 8, endpoint=False).reshape(-1, 2) for side in _EDGES
    )
    widths = np.tile(np.linalg.norm(np.subtract(*marks[_EDGES[0].T]), axis=1), 8) / 8
    places = np.linspace(upper, lower, 7)[1:-1].reshape(-1, 2)
    areas = np.tile(widths * np.linalg.norm(upper - lower, axis=1), 5) / (5 * camera.scale**2)
    window = Window.around(places, 2, 1 / camera.scale, camera.size)
    whiteness = bilinear(window.cut(observation.photo), window.from_photo(places)).min(axis=1) / 255
    whiteness *= np.resize(np.where(_EDGES[0, :, 0] < 60, 1, _TEETH_SHARE), len(whiteness))
    order = np.argsort(-whiteness)
    patch = np.interp(_WHITE_PATCH, np.cumsum(areas[order]), whiteness[order])
    return float(np.log(patch + FLOOR)), float(areas.sum())


def _natural(brightness: float, hue: np.ndarray | None) -> np.ndarray:
    """The logarithm of the nearest colour that skin has."""
    levels, hues = split(np.log(np.linspace(DARKEST_SKIN, PALEST_SKIN, 40) + FLOOR))
    brightness = max(brightness, levels[0, 0] - 0.08)
    usual = hues[np.abs(levels[:, 0] - brightness).argmin()]
    tone = brightness + usual
    if hue is not None:
        cast = _HUE_AXES @ (hue - usual)
        most = np.where(cast > 0, *_MOST_HUE)
        tone += most * np.tanh(cast / most) @ _HUE_AXES
    return tone - max(tone[0] - np.log(_PALEST_RED + FLOOR), 0)
