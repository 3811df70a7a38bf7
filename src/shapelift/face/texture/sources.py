"""One photo as a source of colour: its light taken out, and how far each part of it is to be trusted."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import unit
from shapelift.face.fitting.terms import DARK
from shapelift.face.head.head import Head, View
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.model.controls import arkit_name
from shapelift.face.pixels import BURNT, Window, bilinear, smoothstep
from shapelift.face.rendering.light import Shading
from shapelift.face.rendering.renderer import GBuffer
from shapelift.face.texture.baking import Projection
from shapelift.face.texture.occlusion import PIXEL, Maps, blur, grow, occlusion_mask
from shapelift.face.texture.region_masks import RegionMasks

# In millimetres.
_SHADING_BLUR = 2.5  # the fit is not exact enough to undo the shading of anything smaller
_DEPTH_STEP = 14.0
_MARGIN = 6.0
_MOUTH_MISS, _MOUTH_MOVE = (1.4, 2.6), (5.0, 9.0)

_USUAL_BLOTCHES = 0.022  # in logarithms of brightness
_MOST_BRIGHTENING = 1.7  # over that of the face as a whole: deep shadow holds only noise
# The shares by which a photo's detail may be darker, lighter and of another hue than the base. Set by eye on
# contact sheets: wider lets shadows and highlights through, narrower loses moles and lashes.
_PLAIN_LATITUDE = np.array([0.24, 0.12, 0.05])
_FEATURE_LATITUDE = np.array([1.2, 0.16, 0.16])
_BEARD_LATITUDE = np.array([0.7, 0.3, 0.2])
_CREASE_LATITUDE = np.array([0.045, 0.045, 0.03])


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
    """(V,) from 0 where the skin is seen too obliquely, or not as it is at rest, to 1."""
    sharpness: np.ndarray
    """(V,) pixels a square millimetre of surface."""
    colors: np.ndarray
    """(V, 3) the albedo that the photo gives."""
    shown: np.ndarray
    """(V,) visibility and trust together."""
    creases: np.ndarray
    """(V,) from 0 to 1 where the photo's expression folds the skin."""
    latitude: np.ndarray
    """(V, 3) see `Projection.table`."""
    beard: float
    """From 0 for a bare chin to 1."""
    has_spectacles: bool

    @property
    def trust(self) -> np.ndarray:
        return self.shown * self.coverage

    def projection(self, tone: np.ndarray, allowed: np.ndarray | float) -> Projection:
        """For baking, with (V, 3) factors on its colours and (V,) on its coverage."""
        columns = [self.places, self.gain * tone, self.coverage * allowed, self.sharpness**3, self.latitude]
        return Projection(self.pixels, self.guide, self.offset, np.column_stack(columns))


def source_from(head: Head, index: int, observation: Observation, masks: RegionMasks, texel: float) -> Source:
    """The photo of one of the head's views. `texel` is the finest detail wanted, in millimetres."""
    view, mesh, albedo, photo = head.views[index], head.posed(index), head.vertex_colors, observation.photo
    camera, offset = view.camera, np.array(view.light.offset)
    extent = camera.project(mesh.vertices[masks.beyond < 1])
    window = Window.around(extent, _MARGIN * camera.scale, 1 / (PIXEL * camera.scale), camera.size)
    gbuffer = GBuffer(mesh, camera, window)
    rendered, unshadowed = (
        np.maximum(
            Shading(view.light, albedo, gbuffer.normals, -unit(gbuffer.seen), lit).colors - offset, 0.01
        )
        for lit in (gbuffer.lit(view.light), np.ones(len(albedo)))
    )
    picture = window.cut(photo) / np.float32(255)
    misfit = np.log(picture + DARK) - _drawn(gbuffer, np.log((rendered + offset).clip(0, 1) + DARK))
    centers = window.to_photo(np.indices(window.shape)[::-1].reshape(2, -1).T + 0.5)
    classes = observation.classes(centers).reshape(*window.shape, -1)
    face, features, beard, muzzle, spectacles, bridge = np.moveaxis(_drawn(gbuffer, masks.table), 2, 0).copy()
    maps = Maps(
        picture,
        misfit,
        classes,
        gbuffer.raster.mask,
        face,
        features,
        beard,
        muzzle,
        spectacles,
        bridge,
        camera.roll,
        observation.chance("spectacles"),
        observation.chance("beard"),
    )
    occlusion = occlusion_mask(maps)
    trust = occlusion.trust * _unshaded_and_clear(
        gbuffer, maps, rendered.sum(axis=1) / unshadowed.sum(axis=1)
    )
    trust *= 1 - blur(grow(picture[..., :2].min(axis=2) > BURNT, 1), 1.5) * (1 - features)
    if photo.alpha is not None:
        trust *= ~grow(window.cut(photo, photo.alpha) < 200, 1)

    gain = _smooth_gain(gbuffer, maps, masks, np.log((albedo + 0.01) / rendered))
    least_facing = 0.2 - 0.4 * masks.features  # lids and lips curl away within a pixel or two
    coverage = smoothstep(gbuffer.facing, least_facing, least_facing + 0.3) * (1 - masks.beyond) * masks.skin
    creases, hidden = _expression_marks(view, masks)
    clean = min(1, 1.2 / np.median(gain[masks.face]))  # the detail of a dim photo is mostly noise
    quality = _evenness(maps, trust) * clean
    plain = _PLAIN_LATITUDE * quality
    latitude = plain + np.outer(masks.features, _FEATURE_LATITUDE * quality - plain)
    creases = np.maximum(creases, _distorted(head, index, observation, masks) * (1 - masks.lids))
    latitude += creases[:, None] * (_CREASE_LATITUDE - latitude)
    latitude += (occlusion.beard * masks.beard * (1 - masks.lips))[:, None] * (
        clean * _BEARD_LATITUDE - latitude
    )
    points, depths = gbuffer.points[:, :2], gbuffer.points[:, 2:]
    at_vertices = bilinear(np.dstack([picture, trust]), points)
    zoom = min(1 / (texel * camera.scale), 1 / photo.scale)
    return Source(
        pixels=window.enlarged(zoom / window.zoom).cut(photo),
        guide=np.dstack([trust, np.where(maps.drawn, gbuffer.raster.depth, 0)]).astype(np.float32),
        places=np.hstack([points * depths, depths]),
        offset=offset,
        gain=gain,
        coverage=coverage * (1 - hidden),
        sharpness=(zoom * camera.scale) ** 2 * np.maximum(gbuffer.facing, 0.05),
        colors=gain * np.maximum(at_vertices[:, :3] - offset, 0),
        shown=gbuffer.visible * at_vertices[:, 3].clip(0, 1),
        creases=creases,
        latitude=latitude,
        beard=occlusion.beard,
        has_spectacles=occlusion.has_spectacles,
    )


def _evenness(maps: Maps, trust: np.ndarray) -> float:
    """From 1 down, as the light leaves blotches on plain skin that the fit does not explain."""
    plain = trust * maps.face * (1 - maps.features) * (1 - maps.beard) + 1e-6
    misfit = maps.misfit.mean(axis=2)
    blotches = np.average(np.abs(blur(misfit, 2.5, plain) - blur(misfit, 14, plain)), weights=plain)
    return float(np.clip(_USUAL_BLOTCHES / (blotches + 1e-6), 0.35, 1))


def _distorted(head: Head, index: int, observation: Observation, masks: RegionMasks) -> np.ndarray:
    """(V,) from 0 to 1 round a mouth that the head does not match, or that is too far from rest.

    The photo's lips would land beside the model's there.
    """
    view, marks = head.views[index], head.model.landmarks["ibug68"][48:60]
    posed, rest = (marks.positions(mesh) for mesh in (head.posed(index), head.neutral))
    moved = np.linalg.norm(posed - rest, axis=1).mean()
    seen = observation.landmarks
    misses = (
        np.linalg.norm(view.camera.project(posed) - seen.points[48:60], axis=1)
        if seen.scheme == "dense"
        else 0
    )
    unlike = max(
        smoothstep(np.mean(np.nan_to_num(misses)) / view.camera.scale, *_MOUTH_MISS),
        smoothstep(moved, *_MOUTH_MOVE),
    )
    return unlike * smoothstep(masks.anatomy.to_lips, 24, 16) * smoothstep(masks.anatomy.to_nostrils, 7, 11)


def _expression_marks(view: View, masks: RegionMasks) -> tuple[np.ndarray, np.ndarray]:
    """(V,) where the expression creases the skin, and where it shows lids or lips unlike those at rest."""
    weights, left = dict[str, float](), smoothstep(masks.anatomy.vertices[:, 0], -8, 8)
    for name, weight in view.controls.items():
        weights[arkit_name(name)] = max(weight, weights.get(arkit_name(name), 0))

    def strength(actions: str) -> np.ndarray:
        """(V,) the sum of these controls, each on its own side."""
        sides = {"": 1, "Left": left, "Right": 1 - left}
        return sum(
            (weights.get(a + side, 0) * sides[side] for a in actions.split() for side in sides), 0 * left
        )

    creases = [region * smoothstep(strength(actions), 0.1, 0.5) for actions, region in masks.creases.items()]
    shut = masks.lids * smoothstep(strength("eyeBlink") + strength("eyeSquint eyeLookDown") / 3, 0.35, 0.6)
    parting = strength("mouthUpperUp mouthLowerDown mouthFunnel jawOpen jawOpen jawOpen")
    tucked = masks.lips * smoothstep(strength("mouthRollUpper mouthRollLower mouthPress"), 0.4, 0.9)
    hidden = [shut, tucked, masks.inner_lips * smoothstep(parting, 0.05, 0.25)]
    hidden.append(0.7 * masks.lips * smoothstep(parting, 0.6, 1.5))  # stretched, wet and in shadow
    return np.maximum.reduce(creases), np.maximum.reduce(hidden)


def _drawn(gbuffer: GBuffer, values: np.ndarray) -> np.ndarray:
    return gbuffer.raster.interpolate(gbuffer.mesh.faces, values)


def _unshaded_and_clear(gbuffer: GBuffer, maps: Maps, shadow: np.ndarray) -> np.ndarray:
    """A map that is 0 in cast shadows and just behind edges such as the nose's, where misfits show."""
    shaded = smoothstep(_drawn(gbuffer, shadow[:, None])[..., 0], 0.9, 0.75) * maps.drawn
    depth = gbuffer.raster.depth
    behind = maps.drawn & (depth > _DEPTH_STEP - grow(-depth, 1.8))
    return 1 - np.maximum(blur(grow(shaded, 2), 1.5), blur(behind, 1)) * (1 - maps.features)


def _smooth_gain(gbuffer: GBuffer, maps: Maps, masks: RegionMasks, log_gain: np.ndarray) -> np.ndarray:
    """(V, 3). Eyes, lips and teeth take theirs from the skin round them."""
    smooth = blur(_drawn(gbuffer, log_gain), _SHADING_BLUR, maps.drawn * (1.001 - maps.features))
    usual = np.average(log_gain, axis=0, weights=masks.face * np.maximum(gbuffer.facing, 0) + 1e-9)
    return np.exp(np.minimum(bilinear(smooth, gbuffer.points[:, :2]), usual + np.log(_MOST_BRIGHTENING)))
