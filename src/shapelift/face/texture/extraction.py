"""A head's colours from its photos.

Three layers lie over one another: the model's albedo, the photos mirrored, and the photos. All are first
matched to one smooth field of colour, so that no seam shows where one gives way to another.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.images import Photo
from shapelift.face.anatomy import anatomy_of
from shapelift.face.head import Head
from shapelift.face.model import FaceModel, Region, at_vertices
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.painting import Coat, paint, paint_texture
from shapelift.face.texture.sources import Source, source_from
from shapelift.face.texture.zones import Zones, zones_of

_MAP_SPAN = 330.0  # millimetres of face that the width of a usual UV map would hold
_FLOOR = 0.04  # added before taking logarithms of colours


def with_texture(head: Head, photos: Sequence[Photo], size: int | None, *, hair: bool = True) -> Head:
    """`head`, whose vertex colours are the model's albedo, with colours from the photos of its views."""
    model, albedo, zones = head.model, head.vertex_colors, zones_of(head.model)
    texel = _MAP_SPAN / max(size or 0, 256)
    sources = [
        source_from(photo, head.posed(index), view, albedo, zones, texel)
        for index, (photo, view) in enumerate(zip(photos, head.views, strict=True))
    ]
    skin, tones = _skin_color(model, zones, albedo, sources)
    base = _with_eyes_and_teeth(model, skin, sources)
    if hair:
        base = _with_hair(model, zones, base, sources)
    direct = []
    for source, tone in zip(sources, tones, strict=True):
        coverage = source.coverage * ~model.in_region(Region.CAVITY) * (1 if hair else 1 - zones.scalp)
        direct.append(
            Coat(source, np.column_stack([source.places, source.gain * tone, coverage, source.sharpness**3]))
        )
    layers = [[replace(coat, table=_mirrored(model, coat.table)) for coat in direct], direct]

    faces, corners = model.mean.faces, at_vertices(model.mean.faces, np.arange(len(albedo)))
    colors = paint(faces, np.array(corners.faces), corners.weights.astype(np.float32), base, layers) / 255
    head = replace(head, vertex_colors=colors[:, :3], vertex_confidence=colors[:, 3])
    if any(source.has_spectacles for source in sources):
        head = replace(head, notes=(*head.notes, "Spectacles were painted out of the texture."))
    if not size or model.uv is None or model.uv_faces is None:
        return head
    texture = paint_texture(faces, model.uv, model.uv_faces, size, base, layers)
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
    model: FaceModel, zones: Zones, albedo: np.ndarray, sources: list[Source]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The albedo in the photos' broad colours, and the factor that brings each photo to the same.

    Those colours are made symmetric: a face's are, and the light that the fit missed is not.
    """
    ratios = [np.log((source.colors + _FLOOR) / (albedo + _FLOOR)) for source in sources]
    weights = [source.trust * (1 - zones.scalp) * (1 - 0.9 * zones.features) for source in sources]
    broad = zones.spread(*_pooled(model, ratios, weights))
    tones = [np.exp(broad - zones.spread(*pair)) for pair in zip(ratios, weights, strict=True)]
    matched = ((albedo + _FLOOR) * np.exp(broad) - _FLOOR).clip(0, 1)
    return np.where(zones.skin[:, None], matched, albedo), tones


def _with_hair(model: FaceModel, zones: Zones, base: np.ndarray, sources: list[Source]) -> np.ndarray:
    """The scalp in the colours of those parts of it that the photos show, preferring hair to skin."""
    weights = [source.trust * zones.scalp * (0.1 * zones.hair + source.unlike_skin) for source in sources]
    colors, weight = _pooled(model, [np.log(source.colors + _FLOOR) for source in sources], weights)
    if (weight * zones.hair).sum() < 0.004 * zones.hair.sum():
        return base
    hair = (np.exp(zones.spread(colors, weight)) - _FLOOR).clip(0, 1)
    return base + zones.hair[:, None] * (hair - base)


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
