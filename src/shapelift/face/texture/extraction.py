"""A head's colours from its photos.

Layers lie over one another: the model's albedo in the photos' broad colours, hair, the photos mirrored, and
the photos. A photo adds only its detail, and only so much: what departs further from the base is a shadow, a
highlight or a crease. Eyes and teeth are never taken from a photo, only tinted by it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.images import to_uint8
from shapelift.face.head.head import Head
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import FaceModel, Region, at_vertices
from shapelift.face.pixels import smoothstep
from shapelift.face.rendering.light import LUMINANCE
from shapelift.face.texture.baking import Projection, bake, bake_texture
from shapelift.face.texture.hair_color import NATURAL_HUE
from shapelift.face.texture.hair_shell import hair_shell, scalp_coverage, strands
from shapelift.face.texture.hairstyle import Hairstyle, read_hairstyle
from shapelift.face.texture.region_masks import RegionMasks, region_masks
from shapelift.face.texture.scalp import scalp_grid
from shapelift.face.texture.sources import Source, source_from
from shapelift.face.texture.tone import FLOOR, in_own_tone, limited, split

_MAP_SPAN = 330.0  # millimetres of face that the width of a usual UV map would hold
_WISPS = 14.0  # millimetres below the hairline where no photo is used, as fine hair escapes the masks
_EAR_FLUSH = (0.01, 0.07, 0.07)

# The rest were set by eye on contact sheets of the casual training photos. Hues are in logarithms.
_MOST_BLUSH = 0.04  # how far the skin's hue may leave the model's in patches
_MOST_SHEEN, _MOST_SHADE = 0.06, 0.12  # by which fitted albedo may be lighter and darker than the usual face
_MOST_IRIS_HUE, _MOST_WHITE_HUE, _MOST_LIP_HUE = 0.45, 0.04, 0.3


def with_texture(
    head: Head, observations: Sequence[Observation], size: int | None, *, hair: bool = True
) -> Head:
    """`head`, whose vertex colours are the model's albedo, with colours and hair from its views' photos."""
    model, masks = head.model, region_masks(head.model)
    head, corrections = in_own_tone(head, observations, masks)
    texel = _MAP_SPAN / max(size or 0, 256)
    sources = [source_from(head, index, each, masks, texel) for index, each in enumerate(observations)]
    skin, tones = _skin_color(model, masks, head.vertex_colors, sources)
    base = _with_eyes_and_teeth(model, masks, skin, sources)
    notes = ["Spectacles were painted out of the texture."] * any(each.has_spectacles for each in sources)
    if all(each.is_monochrome for each in observations):
        notes.append("The photo is monochrome, so the colours of skin, eyes and hair are a guess.")
    grid, scalp, hair_color = scalp_grid(model), np.zeros(len(base)), None
    style = read_hairstyle(head, grid, observations, corrections)
    if hair:
        head, scalp, hair_color = _with_hair(head, style, base)
    near_scalp = scalp_coverage(style, grid, _WISPS) * (1 - masks.features)

    bare = 1 - np.maximum(scalp, near_scalp)
    direct = [source.projection(tone, bare) for source, tone in zip(sources, tones, strict=True)]
    layers = [[replace(each, table=_mirrored(model, each.table)) for each in direct], direct]
    if hair_color is not None:
        layers.insert(0, [_painted_hair(masks, hair_color, scalp)])
    faces, corners = model.mean.faces, at_vertices(model.mean.faces, np.arange(len(base)))
    colors = bake(faces, np.array(corners.faces), corners.weights.astype(np.float32), base, layers) / 255
    head = replace(
        head, vertex_colors=colors[:, :3], vertex_confidence=colors[:, 3], notes=(*head.notes, *notes)
    )
    if not size or model.uv is None or model.uv_faces is None:
        return head
    texture = bake_texture(faces, model.uv, model.uv_faces, size, base, layers)
    if head.hair and hair_color is not None and model.hair_uv is not None:
        _paint_island(texture, model.hair_uv, hair_color)
    return replace(head, texture=np.ascontiguousarray(texture[..., :3]), filled=255 - texture[..., 3])


def _mirrored(model: FaceModel, values: np.ndarray) -> np.ndarray:
    return anatomy_of(model).mirror.interpolate(model.mean.faces, values)


def _pooled(
    model: FaceModel, values: list[np.ndarray], weights: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of the sources' (V, 3) values and of their mirror images, and its weight."""
    sums = sum(np.column_stack([v * w[:, None], w]) for v, w in zip(values, weights, strict=True))
    sums = sums + _mirrored(model, np.asarray(sums))
    return sums[:, :3] / (sums[:, 3:] + 1e-9), sums[:, 3].clip(0, 1)


def _skin_color(
    model: FaceModel, masks: RegionMasks, albedo: np.ndarray, sources: list[Source]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The albedo in the photos' broad colours, and the factor that brings each photo to the same.

    Those colours are made symmetric: a face's are, and the light that the fit missed is not.
    """
    bare = masks.face * (1 - masks.periphery) * (1 - masks.features) * (1 - masks.beard) + 1e-9
    plain = np.average(albedo, 0, bare)
    # The albedo's components add the same hues to every skin, which would show as patches on a dark one.
    mean = masks.anatomy.albedo[0]
    expected = np.log(mean + FLOOR) + np.log((plain + FLOOR) / (np.average(mean, 0, bare) + FLOOR))
    brightness, hue = split(np.log(albedo + FLOOR) - expected)
    brightness = limited(
        brightness, np.where(brightness > 0, _MOST_SHEEN, _MOST_SHADE * (1 + 1.2 * masks.features[:, None]))
    )
    own = brightness + limited(hue, _MOST_BLUSH * (1 + 3 * masks.lips[:, None]))
    skin = np.exp(expected + own) - FLOOR
    # Towards the sides, the fitted albedo has soaked up rim light and hair; plain skin is the better guess.
    skin = np.minimum(skin + masks.periphery[:, None] * (plain - skin), 1.2 * plain).clip(0.01)
    skin *= 1 - np.outer(masks.ears, _EAR_FLUSH)
    ratios = [np.log((source.colors + FLOOR) / (skin + FLOOR)) for source in sources]
    weights = [
        each.trust * masks.skin * (1 - 0.95 * masks.features) * (1 - 0.9 * each.creases) for each in sources
    ]
    ratio, weight = _pooled(model, ratios, weights)
    usual = np.average(ratio, 0, weight * (1.01 - masks.beard) + 1e-9)
    brightness, hue = split(masks.push_pull(ratio, weight) - usual)
    # Away from a beard, broad changes of brightness are mostly light too.
    beard, muzzle = (
        each[:, None] * max(source.beard for source in sources) for each in (masks.beard, masks.muzzle)
    )
    brightness *= np.where(brightness > 0, 0.15 + 0.7 * muzzle, 0.3 + 0.6 * beard)
    change = (brightness + limited(hue, _MOST_BLUSH * (1 + 4 * beard))) * (1 - masks.beyond[:, None])
    overall = np.average(albedo, 0, bare) / np.average(skin * np.exp(change), 0, bare)
    broad = change + np.log(overall)
    tones = [np.exp(broad - masks.push_pull(*pair)) for pair in zip(ratios, weights, strict=True)]

    on_lips = [each.trust * masks.lips**2 + 1e-9 for each in sources]
    left = [own + np.log(tone) - broad for own, tone in zip(ratios, tones, strict=True)]
    lips = np.sum([w @ own for w, own in zip(on_lips, left, strict=True)], axis=0) / (np.sum(on_lips) + 20)
    broad += np.outer(masks.lips, np.minimum(split(lips)[0], 0.05) + limited(split(lips)[1], _MOST_LIP_HUE))
    matched = ((skin + FLOOR) * np.exp(broad) - FLOOR).clip(0.01, 1)
    return np.where(masks.skin[:, None], matched, albedo), tones


def _with_eyes_and_teeth(
    model: FaceModel, masks: RegionMasks, base: np.ndarray, sources: list[Source]
) -> np.ndarray:
    """The model's irises, whites and teeth, tinted like the parts of them that show."""
    usual, tone = anatomy_of(model).albedo[0], np.average(base @ LUMINANCE, weights=masks.face)
    # They lie in shadow, and a camera that shows skin dark shows them dark too.
    matched = np.where(masks.skin[:, None], base, usual * (0.78 + 0.4 * tone))
    level, eyes = usual @ LUMINANCE, model.in_region(Region.EYES)
    irises, teeth = eyes & (level < 0.4) & (level > 0.08), model.in_region(Region.TEETH)
    matched[irises] = np.minimum(base[irises], matched[irises] * (0.3 + 1.6 * tone)).clip(0.02)
    for part, quantiles, (least, most), most_hue in (
        (irises, (0.15, 0.6), (0.35, 2.0), _MOST_IRIS_HUE),  # the brightest are highlights
        (eyes & (level > 0.5), (0.6, 0.95), (0.92, 1.1), _MOST_WHITE_HUE),  # the darkest are lids and lashes
        (teeth, (0.6, 0.95), (0.92, 1.1), _MOST_WHITE_HUE),
    ):
        shown = [part & (each.shown > 0.5) for each in sources]
        ratios = np.vstack(
            [
                np.log((each.colors[rows] + FLOOR) / (matched[rows] + FLOOR))
                for each, rows in zip(sources, shown, strict=True)
            ]
        )
        first, last = (np.array(quantiles) * len(ratios)).astype(int)
        middle = ratios[np.argsort(ratios.sum(axis=1))[first:last]]
        brightness, hue = split(middle.sum(axis=0) / (len(middle) + 3))
        change = brightness.clip(np.log(least), np.log(most)) + limited(hue, most_hue)
        matched[part] = (matched[part] + FLOOR) * np.exp(change) - FLOOR
    return matched.clip(0.01, 1)


def _with_hair(head: Head, style: Hairstyle, base: np.ndarray) -> tuple[Head, np.ndarray, np.ndarray | None]:
    """The head with its shell, how far hair covers each vertex, and its colour if there is any."""
    model, grid, masks = head.model, scalp_grid(head.model), region_masks(head.model)
    color = style.color
    if color is None and style.is_bald_on_top:
        return head, np.zeros(len(base)), None
    if color is None or style.is_covered:
        why = "A hat or the like covers the hair, and was left out" if style.is_covered else "No hair shows"
        head = replace(head, notes=(*head.notes, f"{why}, so the head's hair is a guess."))
    if color is None:
        brows = base[(masks.anatomy.to_brows < 4) & masks.face]
        color = 0.5 * np.quantile(brows @ LUMINANCE, 0.2) * NATURAL_HUE
    if model.hair_uv is not None and not style.is_bald_on_top:
        head = replace(head, hair=hair_shell(head, grid, style, color, model.hair_uv))
    return head, scalp_coverage(style, grid) * masks.skin * smoothstep(masks.ears, 0.3, 0), color


def _painted_hair(masks: RegionMasks, color: np.ndarray, coverage: np.ndarray) -> Projection:
    pixels, ones = to_uint8(np.dstack([0.5 * strands(48, 400)] * 3)), np.ones((len(coverage), 1))
    table = np.column_stack(
        [1 + 6 * masks.flow, ones, 2 * color * ones, coverage, ones, 1e3 * ones.repeat(3, 1)]
    )
    return Projection(pixels, np.ones((8, 8, 2), np.float32), np.zeros(3), table)


def _paint_island(texture: np.ndarray, island: np.ndarray, color: np.ndarray) -> None:
    """Strands in the shell's part of the map and its gutter, darker towards their ends."""
    (left, bottom), (right, top) = np.rint((island + np.array([[-0.007], [0.007]])) * len(texture)).astype(
        int
    )
    patch = texture[len(texture) - top : len(texture) - bottom, left:right]
    shades = strands(*patch.shape[:2]) * np.linspace(1.06, 0.88, len(patch))[:, None]
    patch[..., :3], patch[..., 3] = to_uint8(shades[..., None] * color), 0
