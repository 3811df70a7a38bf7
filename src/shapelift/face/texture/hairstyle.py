"""Reading a hairstyle off the photos' masks: its hairline, thickness, length and colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.face.head.head import Head, View
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.landmarks.masks import Mask
from shapelift.face.model.morphable import Region
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.light import LUMINANCE
from shapelift.face.texture.scalp import BEARINGS, DEPTHS, EQUATOR, ScalpGrid
from shapelift.face.texture.tone import limited, split

# In millimetres; depths are from the crown. All were set by eye on the casual training photos.
_REACH = np.arange(-25, 76.0, 2.5)  # from the skull, where hair is looked for beside its outline
_USUAL_THICKNESS, _LEAST_THICKNESS, _LEAST_LONG_THICKNESS = 9.0, 3.5, 13.0
_MOST_THICKNESS = 42.0  # the outline of loose hair is that of its outermost locks
_LEAST_LOCK = 8.0  # of hair beside the cheek or the neck, for it to count as hanging there
_HANGING_DEPTH = 178.0  # half way down the ear
_BALD_DEPTH = 58.0  # a hairline above this leaves the whole top bare
_ABOVE_BROWS = 13.0  # a fringe is cut back to here
_HAIRLINE_PULL = 0.012  # towards the usual one, a millimetre, against one wrong grid point

_USUAL_LENGTH = 260.0
_TRUST_IN_GUESS, _LARGE_GAP = 0.6, (0.3, 0.8)  # a large gap in colour, in logarithms, is sheen or a tint
_FAIR_SKIN, _SURELY_GREY, _BLACK = (0.42, 0.52), (0.45, 0.58), np.array([0.12, 0.1, 0.095])
# The chance by the look of the whole head that is needed where the masks agree, and where they do not.
_LONG_CHANCE, _BALD_CHANCE = (0.08, 0.6), (0.1, 0.7)

_MASK_BLUR = 3.0  # by which the masks overstate the thickness
_LEAST_CREST = 0.45  # the probability of hair along the top of the outline
_EXPOSURES, _MOST_CAST = (
    (-0.1, 0.25),
    0.3,
)  # in logarithms: the light on a face says only so much of the hair's
_SHAVED_THICKNESS, _SCALP_SHADE, _SCALP_HUE = 8.0, -0.4, 0.2  # the last two in logarithms, from the skin
_HAT_SHARE, _BARE_CROWN = 0.35, 0.85
_LEAST_ON_SKULL = 15  # points of the grid
_DARKEST_SHARE, _USUAL_BLACK, _MOST_HAZE = 0.005, 0.05, 0.15  # haze or a tint lifts the darkest pixels
_COLOR_PIXEL, _LEAST_HAIR_AREA = 2.5, 350.0
_GREYING = 0.08  # a flat colour looks more saturated than strands of it do
_DYED, _REDDEST = 0.3, 0.3  # a saturation; and green over red in the most fiery of ginger hair
_GREENEST = 1.7  # green over red in the sky's reflection
_ALBEDOS = (0.04, 0.85)
NATURAL_HUE = np.array([1.16, 0.96, 0.8])


@dataclass(frozen=True, eq=False)
class Hairstyle:
    hairline: np.ndarray
    """(B,) the depth at which hair stops growing."""
    thickness: np.ndarray
    """(D,) millimetres."""
    length: float
    """The depth to which it hangs at the sides and the back; 0 for short hair."""
    is_bald_on_top: bool
    color: np.ndarray | None
    """(3,) sRGB albedo; None if no photo shows any hair."""
    is_covered: bool


def read_hairstyle(
    head: Head, grid: ScalpGrid, observations: Sequence[Observation], corrections: np.ndarray
) -> Hairstyle:
    """`corrections` are each photo's, in (3,) logarithms, from its skin's colour to the head's."""
    axis, radii = grid.skull(head.neutral.vertices)
    hanging = np.where(DEPTHS < EQUATOR, radii, radii[:, [np.searchsorted(DEPTHS, EQUATOR)]])
    on_skull, outlines, colors = np.zeros((*radii.shape, len(Mask))), [], []
    for observation, view, correction in zip(observations, head.views, corrections, strict=True):
        towards = view.camera.rotation[2]
        facing = smoothstep(grid.outward @ towards, 0.1, 0.4)[..., None]
        on_skull += facing * _classes(observation, view, axis + radii[..., None] * grid.outward)
        for bearing in np.degrees(np.arctan2(towards[0], towards[2])) + np.array([-90, 90]):
            column = np.abs((BEARINGS - bearing + 180) % 360 - 180).argmin()
            if abs(BEARINGS[column]) > 45:  # nearer the front, the outline is the face's
                reach = (hanging[column, :, None] + _REACH)[..., None] * grid.outward[column, :, None]
                outlines.append(_classes(observation, view, axis[column, :, None] + reach))
        brightness, hue = split(correction)
        gain = np.exp(
            brightness.clip(*_EXPOSURES) + limited(hue, _MOST_CAST) * (not observation.is_monochrome)
        )
        colors.append(gain * _hair_pixels(observation, view, axis[0, 0]))
    hairline = _hairline(grid, on_skull)
    long_hair, bald = (
        np.mean([each.chance(name) for each in observations]) for name in ("long_hair", "bald")
    )
    thickness, length = _thickness_and_length(np.array(outlines), float(long_hair))
    crown = np.array(outlines)[:, DEPTHS < _BALD_DEPTH]
    crest = crown[..., Mask.HAIR].max(axis=2).mean()
    shows_crown = crown[:, :, _REACH < 10].sum(axis=3).mean() > 0.9
    is_bald = hairline[np.abs(BEARINGS) < 30].mean() < _BALD_DEPTH + 10 and crest < _LEAST_CREST
    is_bald = not length and bald > _BALD_CHANCE[int(not (is_bald and shows_crown))]
    guesses = [
        each.masks.hair_color for each in observations if each.masks and each.masks.hair_color is not None
    ]
    color = _color(np.vstack(colors), all(each.is_monochrome for each in observations))
    seen = (on_skull * (grid.hairline[:, None] > DEPTHS)[..., None]).sum(axis=(0, 1))
    if not shows_crown and not length and seen[Mask.HAIR] < _LEAST_ON_SKULL:
        color = None  # all that the masks found is a rim of the backdrop
    if color is None and shows_crown and not length:  # they also take the dark edge of a scalp for hair
        is_bald |= crown[..., Mask.SKIN].max(axis=2).mean() > _BARE_CROWN
    is_shaved = shows_crown and not length and thickness[DEPTHS < EQUATOR].mean() < _SHAVED_THICKNESS
    skin = np.median(head.vertex_colors[head.model.in_region(Region.FACE)], axis=0)
    if color is not None and is_shaved:
        brightness, hue = split(np.log(color / skin))
        if brightness > _SCALP_SHADE and np.linalg.norm(hue) < _SCALP_HUE:  # the masks took a scalp for hair
            is_bald, color = True, None
    if (
        color is not None and guesses and color[1] <= _GREENEST * color[0] and not _is_dyed(color)
    ):  # it knows no dye
        color = _nearer_guess(color, np.exp(np.log(guesses).mean(axis=0)), skin)
    return Hairstyle(
        hairline.clip(_BALD_DEPTH),
        thickness,
        length,
        bool(is_bald),
        color,
        bool(seen[Mask.OCCLUDER] > _HAT_SHARE * seen.sum()),
    )


def _classes(observation: Observation, view: View, points: np.ndarray) -> np.ndarray:
    """(..., 4) the probabilities of each `Mask` at (..., 3) points; all zero outside the photo."""
    pixels = view.camera.project(points.reshape(-1, 3))
    inside = ((pixels > 0) & (pixels < view.camera.size)).all(axis=1, keepdims=True)
    return (observation.classes(pixels) * inside).reshape(*points.shape[:-1], len(Mask))


def _hairline(grid: ScalpGrid, classes: np.ndarray) -> np.ndarray:
    """At each bearing, the depth that best has the hair above it and the skin below."""
    votes = classes[..., Mask.SKIN] - classes[..., Mask.HAIR]
    votes = ndimage.gaussian_filter1d(votes + 0.5 * votes[::-1], 0.8, axis=0, mode="wrap")
    costs = np.cumsum(votes, axis=1) - votes / 2 + _HAIRLINE_PULL * np.abs(DEPTHS - grid.hairline[:, None])
    lowest = np.maximum(grid.brow_line - _ABOVE_BROWS, grid.hairline)
    costs[lowest[:, None] + 3 < DEPTHS] = np.inf
    odds = np.exp(4 * (costs.min(axis=1, keepdims=True) - costs))
    found = ndimage.gaussian_filter1d(odds @ DEPTHS / odds.sum(axis=1), 0.8, mode="wrap")
    return found + smoothstep(np.abs(BEARINGS), 55, 75) * (grid.hairline - found)  # ears mislead the masks


def _thickness_and_length(outlines: np.ndarray, long_hair: float) -> tuple[np.ndarray, float]:
    """From (N, D, R, 4) classes across the head's outlines, and the chance of long hair."""
    hair = smoothstep(outlines[..., Mask.HAIR], 0.3, 0.7)
    widths = hair.sum(axis=2) * (_REACH[1] - _REACH[0])
    outer = (hair @ _REACH) / (hair.sum(axis=2) + 1e-6) + widths / 2 - _MASK_BLUR
    near = (_REACH > -10) & (_REACH < 15)
    known = smoothstep(outlines[:, :, near, : Mask.OCCLUDER].sum(axis=3).mean(axis=2), 0.5, 0.9)
    present = smoothstep(widths, _LEAST_LOCK / 2, 1.5 * _LEAST_LOCK)
    weights = known * np.where(DEPTHS < EQUATOR, 1, present)
    sums = [ndimage.gaussian_filter1d(each.sum(axis=0), 2.5) for each in (weights * present * outer, weights)]
    thickness = (sums[0] + 0.05 * _USUAL_THICKNESS) / (sums[1] + 0.05)

    # Much hair on one side outvotes none on the other, where it may be behind the ear and the shoulder.
    sureness = (hair * outlines[..., Mask.HAIR] ** 2).sum(axis=2) * (_REACH[1] - _REACH[0]) / _LEAST_LOCK
    votes = ((np.minimum(sureness, 2.5) - 1) * known).sum(axis=0) + 0.05
    votes *= DEPTHS > _HANGING_DEPTH - 25
    length = DEPTHS[np.argmax(np.cumsum(votes))]
    hangs = length > _HANGING_DEPTH + 20 and np.cumsum(votes).max() > 2 * len(outlines)
    is_long, length = long_hair > _LONG_CHANCE[int(not hangs)], length if hangs else _USUAL_LENGTH
    thickness = _MOST_THICKNESS * np.tanh(thickness / _MOST_THICKNESS)
    upper = thickness[DEPTHS < EQUATOR].mean()
    thickness = np.minimum(thickness, 1.2 * upper + 8)  # locks that stand off are thin, and a sheet is not
    if not is_long:  # the outline of short hair takes in the ears, and would give a mushroom
        top = thickness[DEPTHS < _BALD_DEPTH].mean()
        thickness = np.minimum(thickness, top * np.interp(DEPTHS, (_BALD_DEPTH, EQUATOR), (1.2, 0.7)) + 2)
    return ndimage.gaussian_filter1d(thickness, 2).clip(
        _LEAST_LONG_THICKNESS if is_long else _LEAST_THICKNESS
    ), float(length * is_long)


def _hair_pixels(observation: Observation, view: View, center: np.ndarray) -> np.ndarray:
    """(N, 3) colours above the fit's black level or the photo's haze, from well inside the hair."""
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
    return np.maximum((colors[kept.ravel()] - np.maximum(view.light.offset, haze)) / (1 - haze), 0.01)


def _color(pixels: np.ndarray, is_monochrome: bool) -> np.ndarray | None:
    """The colour between the shadows and the sheen."""
    if len(pixels) * _COLOR_PIXEL**2 < _LEAST_HAIR_AREA:
        return None
    pixels = pixels[np.argsort(pixels @ LUMINANCE)]
    shadow, middle, color = (
        np.median(pixels[int(first * len(pixels)) : int(last * len(pixels))], axis=0)
        for first, last in ((0.05, 0.25), (0.2, 0.6), (0.35, 0.85))
    )
    if _is_dyed(middle) or color[1] > _GREENEST * color[0]:  # the sheen may be blue, but not green or teal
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


def _nearer_guess(color: np.ndarray, guess: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """Sheen, dust and the scalp lighten black hair on dark skin, and mislead the segmenter's guess too."""
    trust = max(smoothstep(skin @ LUMINANCE, *_FAIR_SKIN), smoothstep(guess @ LUMINANCE, *_SURELY_GREY))
    is_black = smoothstep(color @ LUMINANCE / (skin @ LUMINANCE), 1.1, 0.85)
    gap = trust * np.log(guess / color) + (1 - trust) * is_black * np.log(_BLACK / color)
    return color * np.exp(_TRUST_IN_GUESS * gap * smoothstep(np.abs(gap).max(), *_LARGE_GAP))


def _is_dyed(color: np.ndarray) -> bool:
    """Whether it is more vivid than a reflection of the sky, and of a hue that no hair grows in."""
    red, green, blue = color
    grows = red > green > max(0.85 * blue, _REDDEST * red)
    return bool(np.ptp(color) > _DYED * (color.max() + 0.3) and not grows)
