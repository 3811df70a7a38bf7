"""One photo as a source of colour: its light taken out, and how far each part of it is to be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from shapelift.core.images import Photo
from shapelift.core.mesh import Mesh, unit
from shapelift.face.fitting.terms import DARK
from shapelift.face.head.head import View
from shapelift.face.pixels import Window, bilinear, smoothstep
from shapelift.face.rendering.light import Shading
from shapelift.face.rendering.renderer import GBuffer
from shapelift.face.texture.occlusion import PIXEL, Maps, blur, grow, screen
from shapelift.face.texture.region_masks import Zones

# In millimetres.
_SHADING_BLUR = 2.5  # the fit is not exact enough to undo the shading of anything smaller
_HAIR_REACH = 45.0  # beyond the scalp; what lies further out is taken for background
_HAIR_HEIGHT = 6.0
_DEPTH_STEP = 14.0

_MOST_BRIGHTENING = 1.7  # over that of the face as a whole: deep shadow holds only noise


@dataclass(frozen=True, eq=False)
class Source:
    """Arrays of V rows are for the vertices."""

    pixels: np.ndarray
    """(H', W', 3) uint8, the head's part of the photo."""
    guide: np.ndarray
    """(H, W, 2) float32, the same part at another scale: trust from 0 to 1, and the head's depth."""
    places: np.ndarray
    """(V, 3) x and y in `guide` times the depth, and the depth, which all vary linearly over a triangle."""
    offset: np.ndarray
    """(3,) the black level."""
    gain: np.ndarray
    """(V, 3) from the photo's colour above black to albedo."""
    coverage: np.ndarray
    """(V,) from 0 where the surface is seen too obliquely to 1."""
    sharpness: np.ndarray
    """(V,) pixels a square millimetre of surface."""
    colors: np.ndarray
    """(V, 3) the albedo that the photo gives."""
    trust: np.ndarray
    """(V,) coverage, visibility and trust together."""
    hair_colors: np.ndarray
    """(V, 3) the same, but read a little outside the outline, where hair stands off the scalp."""
    hair: np.ndarray
    """(V,) from 0 to 1: those are the colours of hair."""
    has_spectacles: bool


def source_from(
    photo: Photo, mesh: Mesh, view: View, albedo: np.ndarray, zones: Zones, texel: float
) -> Source:
    """`texel` is the finest detail wanted, in millimetres."""
    camera, offset = view.camera, np.array(view.light.offset)
    extent = camera.project(mesh.vertices[zones.beyond < 1])
    window = Window.around(extent, 2 * _HAIR_HEIGHT * camera.scale, 1 / (PIXEL * camera.scale), camera.size)
    gbuffer = GBuffer(mesh, camera, window)
    rendered, unshadowed = (
        np.maximum(
            Shading(view.light, albedo, gbuffer.normals, -unit(gbuffer.seen), lit).colors - offset, 0.01
        )
        for lit in (gbuffer.lit(view.light), np.ones(len(albedo)))
    )
    picture = window.cut(photo) / np.float32(255)
    misfit = np.log(picture + DARK) - _drawn(gbuffer, np.log((rendered + offset).clip(0, 1) + DARK))
    face, features, scalp, beard, muzzle, spectacles, bridge = np.moveaxis(
        _drawn(gbuffer, zones.table), 2, 0
    ).copy()
    drawn = gbuffer.raster.mask
    maps = Maps(picture, misfit, drawn, face, features, scalp, beard, muzzle, spectacles, bridge, camera.roll)
    screening = screen(maps, _surroundings(photo, gbuffer, zones))
    trust = screening.trust * _unshaded_and_clear(
        gbuffer, maps, rendered.sum(axis=1) / unshadowed.sum(axis=1)
    )
    opaque = 1 if photo.alpha is None else ~grow(window.cut(photo, photo.alpha) < 200, 1)

    gain = _smooth_gain(gbuffer, maps, zones, np.log((albedo + 0.01) / rendered))
    least_facing = 0.15 - 0.45 * zones.features  # lids and lips curl away within a pixel or two
    coverage = smoothstep(gbuffer.facing, least_facing, least_facing + 0.3) * (1 - zones.beyond)
    points, depths = gbuffer.points[:, :2], gbuffer.points[:, 2:]
    at_skin = bilinear(np.dstack([picture, trust * opaque]), points)
    raised = points + gbuffer.normals[:, :2] * (1, -1) * _HAIR_HEIGHT / PIXEL
    at_hair = bilinear(np.dstack([picture, screening.hair * opaque]), raised)
    in_view = (gbuffer.visible | (np.abs(gbuffer.facing) < 0.25)) & np.isfinite(gbuffer.depth_at(points))
    zoom = min(1 / (texel * camera.scale), 1 / photo.scale)
    return Source(
        pixels=window.enlarged(zoom / window.zoom).cut(photo),
        guide=np.dstack([trust * opaque, np.where(maps.drawn, gbuffer.raster.depth, 0)]).astype(np.float32),
        places=np.hstack([points * depths, depths]),
        offset=offset,
        gain=gain,
        coverage=coverage,
        sharpness=(zoom * camera.scale) ** 2 * np.maximum(gbuffer.facing, 0.05),
        colors=gain * np.maximum(at_skin[:, :3] - offset, 0),
        trust=coverage * gbuffer.visible * at_skin[:, 3].clip(0, 1),
        hair_colors=np.median(gain[zones.face], axis=0) * np.maximum(at_hair[:, :3] - offset, 0),
        hair=at_hair[:, 3] * in_view * zones.crown,
        has_spectacles=screening.has_spectacles,
    )


def _drawn(gbuffer: GBuffer, values: np.ndarray) -> np.ndarray:
    return gbuffer.raster.interpolate(gbuffer.mesh.faces, values)


def _unshaded_and_clear(gbuffer: GBuffer, maps: Maps, shadow: np.ndarray) -> np.ndarray:
    """A map that is 0 in cast shadows and just behind edges such as the nose's, where misfits show."""
    shaded = smoothstep(_drawn(gbuffer, shadow[:, None])[..., 0], 0.9, 0.75) * maps.drawn
    depth = gbuffer.raster.depth
    behind = maps.drawn & (depth > _DEPTH_STEP - grow(-depth, 1.8))
    return 1 - np.maximum(blur(grow(shaded, 2), 1.5), blur(behind, 1)) * (1 - maps.features)


def _smooth_gain(gbuffer: GBuffer, maps: Maps, zones: Zones, log_gain: np.ndarray) -> np.ndarray:
    """(V, 3). Eyes, lips and teeth take theirs from the skin round them."""
    smooth = blur(_drawn(gbuffer, log_gain), _SHADING_BLUR, maps.drawn * (1.001 - maps.features))
    usual = np.average(log_gain, axis=0, weights=zones.face * np.maximum(gbuffer.facing, 0) + 1e-9)
    return np.exp(np.minimum(bilinear(smooth, gbuffer.points[:, :2]), usual + np.log(_MOST_BRIGHTENING)))


def _surroundings(photo: Photo, gbuffer: GBuffer, zones: Zones) -> np.ndarray:
    """(N, 3) colours of the photo beside and above the head, beyond the reach of most hair."""
    camera = gbuffer.camera
    extent = gbuffer.window.to_photo(np.array([(0, 0), gbuffer.window.shape[::-1]]))
    window = Window.around(extent, 2 * _HAIR_REACH * camera.scale, 1 / (3 * camera.scale), camera.size)
    head = GBuffer(gbuffer.mesh, camera, window).raster.mask
    away = distance_transform_edt(~head) * 3
    # Clothes are often the colour of hair, and never lie behind it.
    places = window.to_photo(np.moveaxis(np.indices(window.shape)[::-1], 0, 2))
    up = camera.rotation[:2, 1] * (1, -1)
    away *= (
        places @ up
        > np.median(gbuffer.window.to_photo(gbuffer.points[zones.face, :2]) @ up) - 20 * camera.scale
    )
    return window.cut(photo)[away > min(_HAIR_REACH, 0.6 * away.max())] / 255
