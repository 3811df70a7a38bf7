"""One photo as a source of colour: its light taken out, and how far each part of it is to be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from shapelift.core.images import Photo
from shapelift.core.mesh import Mesh, unit
from shapelift.face.head import View
from shapelift.face.light import Shading
from shapelift.face.matching.terms import DARK
from shapelift.face.pixels import Window, bilinear, smoothstep
from shapelift.face.rendering import Sight
from shapelift.face.texture.screening import PIXEL, Maps, blur, grow, screen
from shapelift.face.texture.zones import Zones

# In millimetres.
_SHADING_BLUR = 2.5  # the fit is not exact enough to undo the shading of anything smaller
_HAIR_REACH = 45.0  # beyond the scalp; what lies further out is taken for background
_DEPTH_STEP = 7.0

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
    unlike_skin: np.ndarray
    """(V,) from 0 to 1."""
    has_spectacles: bool


def source_from(
    photo: Photo, mesh: Mesh, view: View, albedo: np.ndarray, zones: Zones, texel: float
) -> Source:
    """`texel` is the finest detail wanted, in millimetres."""
    camera, light = view.camera, view.light
    extent = camera.project(mesh.vertices[zones.usable > 0])
    window = Window.around(extent, 4 * camera.scale, 1 / (PIXEL * camera.scale), camera.size)
    sight = Sight(mesh, camera, window)
    views, offset = -unit(sight.seen), np.array(light.offset)
    rendered, unshadowed = (
        np.maximum(Shading(light, albedo, sight.normals, views, lit).colors - offset, 0.01)
        for lit in (sight.lit(light), np.ones(len(albedo)))
    )
    shadow = rendered.sum(axis=1) / unshadowed.sum(axis=1)
    layers = [
        zones.skin,
        shadow,
        zones.face,
        zones.features,
        zones.scalp,
        zones.beard,
        zones.spectacles,
        zones.bridge,
    ]
    table = np.column_stack(
        [np.log((rendered + offset).clip(0, 1) + DARK), np.log((albedo + 0.01) / rendered), *layers]
    )
    drawn, raster = sight.raster.mask, sight.raster.interpolate(mesh.faces, table)
    skin, shadow, *zone_maps = np.ascontiguousarray(np.moveaxis(raster[..., 6:], 2, 0))
    picture = window.cut(photo) / np.float32(255)
    maps = Maps(picture, np.log(picture + DARK) - raster[..., :3], drawn, *zone_maps)
    trust, unlike_skin, has_spectacles = screen(maps, _surroundings(photo, sight))
    trust *= 1 - blur(grow(smoothstep(shadow, 0.9, 0.75) * drawn * (1 - maps.features), 2), 1.5)
    depth = np.where(drawn, sight.raster.depth, 0)
    # Just behind an edge of the head itself, such as the nose's, a small misfit shows the wrong surface.
    trust *= 1 - blur(
        drawn & (skin > 0.5) & (depth + grow(np.where(drawn, -depth, -np.inf), 1.8) > 2 * _DEPTH_STEP), 1
    )
    if photo.alpha is not None:
        trust *= ~grow(window.cut(photo, photo.alpha) < 200, 1)

    log_gain = blur(raster[..., 3:6], _SHADING_BLUR, skin * (1.01 - maps.features) + 1e-4 * drawn)
    usual = (
        np.median(table[zones.face & (sight.facing > 0.3), 3:6], axis=0)
        if (sight.facing[zones.face] > 0.3).any()
        else 0
    )
    at_vertices = bilinear(np.dstack([log_gain, picture, trust, unlike_skin]), sight.points[:, :2])
    gain = np.exp(np.minimum(at_vertices[:, :3], usual + np.log(_MOST_BRIGHTENING)))
    least_facing = 0.15 - 0.45 * zones.features  # lids and lips curl away within a pixel or two
    coverage = smoothstep(sight.facing, least_facing, least_facing + 0.3) * zones.usable
    zoom = min(1 / (texel * camera.scale), 1 / photo.scale)
    return Source(
        pixels=window.enlarged(zoom / window.zoom).cut(photo),
        guide=np.dstack([trust, depth]).astype(np.float32),
        places=np.column_stack([sight.points[:, :2] * sight.points[:, 2:], sight.points[:, 2]]),
        offset=offset,
        gain=gain,
        coverage=coverage,
        sharpness=(zoom * camera.scale) ** 2 * np.maximum(sight.facing, 0.05),
        colors=gain * np.maximum(at_vertices[:, 3:6] - offset, 0),
        trust=coverage * sight.visible * at_vertices[:, 6].clip(0, 1),
        unlike_skin=at_vertices[:, 7],
        has_spectacles=has_spectacles,
    )


def _surroundings(photo: Photo, sight: Sight) -> np.ndarray:
    """(N, 3) colours of the photo beside and above the head, beyond the reach of most hair."""
    camera = sight.camera
    extent = sight.window.to_photo(np.array([(0, 0), sight.window.shape[::-1]]))
    window = Window.around(extent, 2 * _HAIR_REACH * camera.scale, 1 / (3 * camera.scale), camera.size)
    head = Sight(sight.mesh, camera, window).raster.mask
    away = distance_transform_edt(~head) * 3
    return window.cut(photo)[away > min(_HAIR_REACH, 0.6 * away.max())] / 255
