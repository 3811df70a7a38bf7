"""Reading a hairstyle off the photos' masks: its hairline, thickness, length and colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.face.head.head import Head, View
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.landmarks.masks import Mask
from shapelift.face.model.morphable import Region
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.hair_color import hair_pixels, nearer_guess, seen_color
from shapelift.face.texture.scalp import BEARINGS, DEPTHS, EQUATOR, ScalpGrid
from shapelift.face.texture.tone import split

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
# The chance by the look of the whole head that is needed where the masks agree, and where they do not.
_LONG_CHANCE, _BALD_CHANCE = (0.08, 0.6), (0.1, 0.7)

_MASK_BLUR = 3.0  # by which the masks overstate the thickness
_LEAST_CREST = 0.45  # the probability of hair along the top of the outline
_SHAVED_THICKNESS, _SCALP_SHADE, _SCALP_HUE = 8.0, -0.4, 0.2  # the last two in logarithms, from the skin
_HAT_SHARE, _BARE_CROWN = 0.35, 0.85
_LEAST_ON_SKULL = 15  # points of the grid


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
        colors.append(hair_pixels(observation, view, axis[0, 0], correction))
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
    color = seen_color(np.vstack(colors), all(each.is_monochrome for each in observations))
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
    return Hairstyle(
        hairline.clip(_BALD_DEPTH),
        thickness,
        length,
        bool(is_bald),
        None if color is None else nearer_guess(color, observations, skin),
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
