"""What turns a photo's face into the changed one: a flow field, a ratio image and a rendered patch.

Whatever the photo shows is warped and relit, and so keeps its detail. Only what it hides, such as the inside
of a mouth that opens, is rendered.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial.distance import cdist

from shapelift.face.compositing.extension import extended, resized
from shapelift.face.compositing.scene import Scene, on_skull
from shapelift.face.head.head import Head
from shapelift.face.landmarks import Mask, Masks
from shapelift.face.model import dense_points as dense
from shapelift.face.model.morphable import Region
from shapelift.face.model.schemes import anchors
from shapelift.face.pixels import bilinear, smoothstep

# All in millimetres, and set by eye on contact sheets of edits.
_HIDDEN_DEPTHS = (1.5, 3.0)  # behind what the photo shows there
_GAZE_CHANGES, _LIP_CHANGES = (0.6, 1.5), (0.3, 1.0)  # over which an eyeball, or the teeth, are drawn anew
_SEAM, _COLOR_REACH, _SHADING_BLUR = 0.45, 9.0, 1.2
_RIM, _FEATURE_REACH = (2.0, 9.0), (6.0, 11.0)  # from the outline; and from the eyes, the nose and the lips
_LIGHT_REACH = (10.0, 60.0)  # from the face, over which new light fades out on neck and shoulders
_CREASE_WIDTHS, _CREASE_FADING = (0.7, 4.5), 0.85
_RIM_GROWTH = 0.4  # for each millimetre of the largest move, so that a stretch has room
_OUTLINE_PULL, _SKULL_PULL = 0.15, 0.03  # hair and ears follow the skull only loosely
_STRETCHES = (2.5, 5.0)  # of area; beyond, the photo's pixels would be streaks
_TEETH_STRETCH = 0.4  # the share by which the photo's own teeth may stretch or shrink with the lips
_TEETH_TINT, _TEETH_GAINS, _LEAST_TEETH_MM2 = np.array([1.0, 0.9, 0.8]), (0.7, 1.7), 40
_LIP_LINE, _LIP_SHADOW = 0.75, np.array([0.42, 0.6, 0.58])
_GAINS = (0.35, 2.0)
_SAME_LIGHT_POWER = 0.5  # a fitted light is a guess, and is only half believed where the head moves under it
_DARK = 0.06  # keeps ratios of dark colours calm
_HAIR_GAIN = 0.6  # hair has no normals of its own, and takes this much of the scalp's new light


@dataclass(frozen=True, eq=False)
class Layers:
    """Each is (H, W, C) over a window. Flows lead from a new pixel to its source, in the photo's pixels."""

    flow: np.ndarray
    gain: np.ndarray
    patch: np.ndarray
    """Colours times opacity, and the opacity."""
    front: np.ndarray
    """The flow of hair and hands, which no expression moves, and how far they cover the face."""


def change_layers(old: Scene, new: Scene, rigid: np.ndarray, photo: np.ndarray, masks: Masks) -> Layers:
    """`rigid` are (V, 3) the old vertices after the turn alone; `photo` is the window's, from 0 to 1."""
    window, raster, mm = new.window, new.gbuffer.raster, 1 / new.gbuffer.pixel_size
    before, after = old.gbuffer.points, new.gbuffer.points
    carried = before[:, :2] - window.from_photo(old.camera.project(rigid))
    power = _SAME_LIGHT_POWER if new.light == old.light else 1
    gains = np.clip((new.colors + _DARK) / (old.colors + _DARK), *_GAINS) ** power
    marks = anchors(old.head.model, "dense").positions(old.mesh.vertices)
    features = np.nanmin(cdist(old.mesh.vertices, marks[np.r_[17:68, dense.OUTER_LIPS]]), axis=1)
    table = [before[:, :2] - after[:, :2], carried, gains - 1, before[:, 2], on_skull(old.head), features]
    values = raster.interpolate(new.mesh.faces, np.column_stack([*table, _unsmiled(old.head, new.head)]))
    grid = np.moveaxis(np.indices(window.shape, np.float32)[::-1], 0, 2) + np.float32(0.5)

    flows, exact = _flows(old, new, values[..., :4], grid, values[..., 8], values[..., 9])
    source = grid + flows[..., :2]
    classes, at_rest = (masks.at(window.to_photo(each)) for each in (source, grid + flows[..., 2:]))
    in_front, covered = (
        smoothstep(each[..., Mask.HAIR :].sum(axis=2), 0.3, 0.7) for each in (at_rest, classes)
    )

    bare = smoothstep(classes[..., Mask.SKIN] + _HAIR_GAIN * classes[..., Mask.HAIR], 0.15, 0.9)
    bare *= 1 - smoothstep(new.outline[0] * ~new.face * (1 - values[..., 8]), *_LIGHT_REACH)
    shading = extended(values[..., 4:7], exact, raster.mask)
    gain = 1 + bare[..., None] * _blurred(shading, _SHADING_BLUR * mm)
    if values[..., 10].any():
        skin = exact * smoothstep(values[..., 9], 3, 7) * classes[..., Mask.SKIN]
        gain *= 1 + (values[..., 10] * skin)[..., None] * _sampled(_creases(photo, mm), source)
    gain *= _lip_line(old, new)
    unseen = np.maximum(_unseen(old, new, source, values[..., 7]), covered - in_front)
    opacity = np.minimum(1.4 * _blurred(unseen * smoothstep(exact, 0.6, 1), _SEAM * mm), 1) * smoothstep(
        _blurred(new.face, mm), 0.4, 0.9
    )
    patch = np.zeros_like(gain)
    if opacity.any():
        patch = new.rendered() * _sampled(
            _color_correction(old, photo, masks.at(window.to_photo(grid))), source
        )
        patch *= _teeth_correction(old, new, photo, patch)
    patch = _blurred(np.dstack([patch * opacity[..., None], opacity]), _softness(photo, old.face, mm))
    front = np.dstack([flows[..., 2:] / window.zoom, in_front * (1 - classes[..., Mask.HAIR] * ~new.face)])
    return Layers(flows[..., :2] / window.zoom, gain, patch, front)


def _flows(
    old: Scene, new: Scene, moves: np.ndarray, grid: np.ndarray, skull: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The surface's (H, W, 4) `moves`, carried on over the window, and (H, W) how far they are its own.

    No fit finds a face's outline exactly, so a tear there would show it twice. The old outline is warped
    onto the new one instead, and the skin beside it stretches or shrinks to suit.
    """
    cells, moves = _cells(grid + moves[..., :2], new.window.shape), moves.copy()
    (depths, _), (old_depths, ways) = new.outline, old.outline
    largest = np.abs(moves[new.face]).max(initial=0) * new.gbuffer.pixel_size
    near_feature = 1 - smoothstep(features, *_FEATURE_REACH)
    inward = smoothstep(
        np.minimum(depths, old_depths[cells] * old.face[cells]), _RIM[0], _RIM[1] + _RIM_GROWTH * largest
    )
    exact, on_outline = new.face * np.maximum(inward, near_feature, dtype=np.float32), depths == 0
    moves[on_outline] += np.tile(ways[cells] * (1 - near_feature)[..., None], 2)[on_outline]
    loose = _SKULL_PULL * smoothstep(skull, 0.8, 1) * ~new.face * smoothstep(depths, *_RIM)
    # The photo's teeth are not where the model's are, so they move with the lips.
    return extended(moves, exact * (new.parts <= Region.EYES), _OUTLINE_PULL * on_outline + loose), exact


def _unsmiled(old: Head, new: Head) -> np.ndarray:
    """(V,) from 0 to 1, how much of a smile's creases has gone from the skin."""
    gone = np.zeros(len(old.neutral.vertices))
    for name, weight in old.views[0].controls.items():
        if name.startswith("mouthSmile") and (drop := weight - new.views[0].controls.get(name, weight)) > 0:
            gone += min(drop / 0.6, 1) * smoothstep(
                np.linalg.norm(old.expression_offsets[name], axis=1), 0.5, 2.5
            )
    return np.minimum(gone, 1)


def _lip_line(old: Scene, new: Scene) -> np.ndarray:
    """(H, W, 3) factors that draw the shadow between lips which the photo shows apart, and which now meet."""
    strength = smoothstep(np.array([old.lip_gap - new.lip_gap, 4 - new.lip_gap]), 1, 3).prod()
    lips = anchors(new.head.model, "dense").positions(new.gbuffer.points)[dense.INNER_LIPS, :2]
    if not strength or np.isnan(lips).any():
        return np.ones(3)
    line, width = Image.new("F", new.window.shape[::-1]), _LIP_LINE / new.gbuffer.pixel_size
    ImageDraw.Draw(line).line(((lips[:11] + lips[-np.arange(11)]) / 2).ravel().tolist(), 1)
    shadow = _blurred(np.asarray(line), width)
    return 1 - strength * _LIP_SHADOW * (shadow / (shadow.max() + 1e-9))[..., None]


def _creases(photo: np.ndarray, mm: float) -> np.ndarray:
    """(H, W, 3) the shares to add to each colour, to level creases and keep the pores."""
    fine, coarse = (_blurred(photo, width * mm) + _DARK for width in _CREASE_WIDTHS)
    return _CREASE_FADING * (coarse / fine - 1).clip(-0.1, 0.6)


def _softness(photo: np.ndarray, face: np.ndarray, mm: float) -> float:
    """The photo's own blur in pixels, from how little a further blur flattens the face's sharpest edges."""
    sharp, soft = (
        np.quantile(np.hypot(*np.gradient(each))[face], 0.995) + 1e-6
        for each in (photo[..., 1], _blurred(photo[..., 1], 1.5 * mm))
    )
    blur = 1.5 * mm / np.sqrt(max((sharp / soft) ** 2 - 1, 0.25))
    return float(np.sqrt(max(blur**2 - (0.6 * mm) ** 2, 0)))  # real edges are about so wide


def _unseen(old: Scene, new: Scene, source: np.ndarray, old_depth: np.ndarray) -> np.ndarray:
    """(H, W) disocclusion: from 0 where the photo shows the new pixel's point well to 1 where it does not."""
    rows, columns = _cells(source, new.window.shape)
    farthest = ndimage.maximum_filter(old.gbuffer.raster.depth, 3)[rows, columns]
    hidden = smoothstep(old_depth - np.minimum(farthest, 1e9), *_HIDDEN_DEPTHS)
    stretch = np.abs(new.areas()) / np.maximum(np.abs(old.areas()), 1e-12)
    streaked = smoothstep(stretch, *_STRETCHES)[new.gbuffer.raster.faces]
    other_part = np.maximum(new.parts, Region.HEAD) != np.maximum(old.parts[rows, columns], Region.HEAD)
    # Half of the photo's teeth beside half of the model's would look worse than either.
    places = anchors(old.head.model, "dense")
    moves = np.nan_to_num(places.positions(new.head.posed().vertices - old.head.posed().vertices))
    gaze = np.linalg.norm(moves[dense.PUPILS] - moves[dense.LIDS[:, [0, 8]]].mean(axis=1), axis=1).max()
    lips = np.abs(new.lip_gap - old.lip_gap) - _TEETH_STRETCH * old.lip_gap
    unseen = np.maximum.reduce(
        [hidden, streaked, other_part, (new.parts == Region.EYES) * smoothstep(gaze, *_GAZE_CHANGES)]
    )
    return np.where(new.parts > Region.EYES, smoothstep(lips, *_LIP_CHANGES), unseen)


def _color_correction(old: Scene, photo: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(H, W, 3) smooth factors that give the render the photo's colours, as measured on bare skin."""
    weights = ((old.parts == Region.FACE) * classes[..., Mask.SKIN])[..., None]
    both, step = (
        np.dstack([photo, old.rendered()]) * weights,
        max(1, int(_COLOR_REACH / old.gbuffer.pixel_size / 3)),
    )
    coarse = both[step // 2 :: step, step // 2 :: step]
    sums = ndimage.gaussian_filter(coarse, (3, 3, 0)) + 0.05 * coarse.mean(axis=(0, 1)) + 1e-6
    return resized(sums[..., :3] / sums[..., 3:], photo.shape)


def _teeth_correction(old: Scene, new: Scene, photo: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """(H, W, 3) factors that give rendered teeth the colour of the photo's, or one to suit its lit skin."""
    shown, drawn, skin = old.parts == Region.TEETH, new.parts == Region.TEETH, old.parts == Region.FACE
    if not drawn.any() or not skin.any():
        return np.ones(3)
    wanted = _TEETH_TINT * np.quantile(photo[skin][:, 0], 0.6)
    if shown.sum() * old.gbuffer.pixel_size**2 > _LEAST_TEETH_MM2:
        wanted = np.quantile(photo[shown], 0.8, axis=0)
    gains = wanted / (np.quantile(patch[drawn], 0.8, axis=0) + 1e-3)
    gains *= np.clip(gains.mean(), *_TEETH_GAINS) / (gains.mean() + 1e-6)
    return 1 + drawn[..., None] * (gains - 1)


def _cells(places: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return places[..., 1].astype(int).clip(0, shape[0] - 1), places[..., 0].astype(int).clip(0, shape[1] - 1)


def _sampled(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    return bilinear(picture, places.reshape(-1, 2)).reshape(*places.shape[:2], -1)


def _blurred(layer: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(layer.astype(np.float32), sigma, truncate=2.5, axes=(0, 1))
