"""A head's colours from its photos.

Layers lie over one another: the model's albedo, hair, the photos mirrored, and the photos. Their skin is
matched to one smooth field of colour, so that no seam shows where one gives way to another.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import zoom

from shapelift.core.images import Photo, to_uint8
from shapelift.face.head.head import Head
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import FaceModel, Region, at_vertices
from shapelift.face.pixels import smoothstep
from shapelift.face.rendering.light import GAMMA, Light, Shading
from shapelift.face.texture.baking import Coat, paint, paint_texture
from shapelift.face.texture.region_masks import Zones, zones_of
from shapelift.face.texture.sources import Source, source_from

_MAP_SPAN = 330.0  # millimetres of face that the width of a usual UV map would hold
_FLOOR = 0.04  # added before taking logarithms of colours
_PALEST_SKIN = 0.86  # its red, with room left for highlights
_EAR_FLUSH = (0.01, 0.07, 0.07)
_STRAND_GRIDS, _STRAND_CONTRAST = ((12, 50), (16, 200), (24, 400)), 0.08


def with_texture(head: Head, photos: Sequence[Photo], size: int | None, *, hair: bool = True) -> Head:
    """`head`, whose vertex colours are the model's albedo, with colours from the photos of its views."""
    head = _evenly_exposed(head)
    model, albedo, zones = head.model, head.vertex_colors, zones_of(head.model)
    texel = _MAP_SPAN / max(size or 0, 256)
    sources = [
        source_from(photo, head.posed(index), view, albedo, zones, texel)
        for index, (photo, view) in enumerate(zip(photos, head.views, strict=True))
    ]
    skin, tones = _skin_color(model, zones, albedo, sources)
    base = _with_eyes_and_teeth(model, skin, sources)
    direct = []
    for source, tone in zip(sources, tones, strict=True):
        coverage = source.coverage * ~model.in_region(Region.CAVITY) * (1 if hair else 1 - zones.scalp)
        table = np.column_stack([source.places, source.gain * tone, coverage, source.sharpness**3])
        direct.append(Coat(source.pixels, source.guide, source.offset, table))
    mirrored = [replace(coat, table=_mirrored(model, coat.table)) for coat in direct]
    layers = [[_hair_coat(model, zones, sources)], mirrored, direct] if hair else [mirrored, direct]

    faces, corners = model.mean.faces, at_vertices(model.mean.faces, np.arange(len(albedo)))
    colors = paint(faces, np.array(corners.faces), corners.weights.astype(np.float32), base, layers) / 255
    head = replace(head, vertex_colors=colors[:, :3], vertex_confidence=colors[:, 3])
    if any(source.has_spectacles for source in sources):
        head = replace(head, notes=(*head.notes, "Spectacles were painted out of the texture."))
    if not size or model.uv is None or model.uv_faces is None:
        return head
    texture = paint_texture(faces, model.uv, model.uv_faces, size, base, layers)
    return replace(head, texture=np.ascontiguousarray(texture[..., :3]), filled=255 - texture[..., 3])


def _evenly_exposed(head: Head) -> Head:
    """The same renderings from an albedo nearer the photos' own colours.

    A photo cannot tell pale skin in dim light from dark skin in bright light, but cameras aim at an exposure
    that shows skin as it is. So a light that the fit made bright or tinted is mostly given to the skin.
    """
    face = head.model.in_region(Region.FACE)
    normals, levels = head.neutral.vertex_normals[face][::5], []
    for view in head.views:
        turned = normals @ view.camera.rotation.T
        diffuse = Shading(view.light, np.ones_like(turned), turned, turned, np.ones(len(turned))).diffuse
        levels.append(np.log(np.average(diffuse, 0, np.maximum(turned[:, 2], 1e-6) ** 2)))
    level = np.mean(levels, axis=0)
    brightness = level.mean()
    factor = np.exp((0.9 if brightness > 0 else 0.7) * brightness + 0.6 * (level - brightness))
    palest = np.percentile(head.vertex_colors[face, 0], 70) * factor[0] ** (1 / GAMMA)
    factor *= (_PALEST_SKIN / max(palest, _PALEST_SKIN)) ** GAMMA

    def dimmed(light: Light) -> Light:
        ambient, directed = (tuple((color / factor).tolist()) for color in (light.ambient, light.directed))
        return replace(
            light, ambient=ambient, directed=directed, specular=light.specular * float(factor.mean())
        )

    skin = anatomy_of(head.model).skin[:, None]
    return replace(
        head,
        vertex_colors=(head.vertex_colors * factor ** (skin / GAMMA)).clip(0, 1),
        views=tuple(replace(view, light=dimmed(view.light)) for view in head.views),
    )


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
    model: FaceModel, zones: Zones, albedo: np.ndarray, sources: list[Source]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The albedo in the photos' broad colours, and the factor that brings each photo to the same.

    Those colours are made symmetric: a face's are, and the light that the fit missed is not.
    """
    # Towards the sides, the fitted albedo has soaked up rim light and hair; plain skin is the better guess.
    plain = np.average(
        albedo, 0, zones.face * (1 - zones.periphery) * (1 - zones.features) * (1 - zones.beard) + 1e-9
    )
    skin = np.minimum(albedo + zones.periphery[:, None] * (plain - albedo), 1.2 * plain)
    skin *= 1 - np.outer(zones.ears, _EAR_FLUSH)
    ratios = [np.log((source.colors + _FLOOR) / (skin + _FLOOR)) for source in sources]
    weights = [source.trust * (1 - zones.scalp) * (1 - 0.9 * zones.features) for source in sources]
    ratio, weight = _pooled(model, ratios, weights)
    usual = np.average(ratio, 0, weight * (1.01 - zones.beard) + 1e-9)
    change = zones.spread(ratio, weight) - usual
    # Away from a beard, broad changes of brightness are mostly light too.
    brightness = change.mean(axis=1)
    lighting = brightness * np.where(brightness > 0, 0.8 * (1 - zones.muzzle), 0.5 * (1 - zones.beard))
    broad = usual + (change - lighting[:, None]) * (1 - zones.beyond[:, None])
    tones = [np.exp(broad - zones.spread(*pair)) for pair in zip(ratios, weights, strict=True)]
    matched = ((skin + _FLOOR) * np.exp(broad) - _FLOOR).clip(0, 1)
    return np.where(zones.skin[:, None], matched, albedo), tones


def _hair_coat(model: FaceModel, zones: Zones, sources: list[Source]) -> Coat:
    """Strands in the colour of the nearest hair that a photo shows, wherever the scalp is not seen bare."""
    logarithms = [np.log(source.hair_colors + _FLOOR) for source in sources]
    colors, weights = _pooled(model, logarithms, [source.hair for source in sources])
    colors = (np.exp(zones.spread(colors, weights)) - _FLOOR).clip(0, 1)
    colors[:, 1:] = np.minimum(colors[:, 1:], 1.04 * colors[:, :1])  # black and grey hair mirror a blue sky
    bare = np.max([source.trust for source in sources], axis=0) * zones.hair * (1 - weights)
    # Those who lose hair lose it from the front, so a bare forehead says little about the back.
    presence = zones.spread(
        (weights / (weights + 0.3 * bare + 1e-9))[:, None], (weights + 0.3 * bare).clip(0, 1)
    )
    enough = smoothstep(np.average(weights, weights=zones.hair + 1e-9), 0.02, 0.04)
    coverage = zones.hair * smoothstep(presence[:, 0], 0.1, 0.35) * enough

    rng = np.random.default_rng(0)
    shades = sum(zoom(rng.normal(size=grid), np.divide((48, 400), grid), order=1) for grid in _STRAND_GRIDS)
    pixels = to_uint8(np.dstack([0.5 * np.exp(_STRAND_CONTRAST * shades)] * 3))
    ones = np.ones(len(colors))
    table = np.column_stack([1 + 6 * zones.flow, ones, 2 * colors, coverage, ones])
    return Coat(pixels, np.ones((8, 8, 2), np.float32), np.zeros(3), table)


def _with_eyes_and_teeth(model: FaceModel, base: np.ndarray, sources: list[Source]) -> np.ndarray:
    """The hidden parts of irises, whites and teeth in the colours of the parts that show."""
    colors, trust = _pooled(
        model, [source.colors for source in sources], [source.trust for source in sources]
    )
    eyes, pale = model.in_region(Region.EYES), smoothstep(base.mean(axis=1), 0.4, 0.55)
    matched = base.copy()
    for part, most in (
        (eyes * (1 - pale), 2.5),
        (eyes * pale, 1.3),
        (model.in_region(Region.TEETH) * 1.0, 1.2),
    ):
        weights = part * trust
        ratio = (weights @ colors + 1) / (weights @ base + 1)
        matched += part[:, None] * base * (ratio / ratio.mean() * ratio.mean().clip(1 / most, most) - 1)
    return matched.clip(0, 1)
