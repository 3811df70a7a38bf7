"""Renders of random heads in every pose, light and expression, whose labels are exact."""

from dataclasses import replace

import numpy as np
from PIL import Image

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.face.landmarks import Mask
from shapelift.face.landmarks.crops import CROP_CENTER_MM, CROP_RADIUS_MM, crop_around
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import GAMMA, Light, Shading
from shapelift.face.rendering.renderer import GBuffer
from training.landmarker.examples import UNKNOWN, Example, example_of
from training.landmarker.expressions import random_controls
from training.landmarker.labelling import POINT_WEIGHTS

_SIDE, _RADIUS, _SUPERSAMPLING = 240, 88, 2
_NECKLINE_MM = -95  # below it a collar may be painted
_SKULL_CENTER = (0, 35, 15)


class Studio:
    def __init__(self, model: FaceModel) -> None:
        self.model, self.anatomy = model, Anatomy(model)
        self.head, self.openness = (
            model.landmarks["dense"].positions(model.mean) - CROP_CENTER_MM,
            _openness(model.mean),
        )

    def render(self, seed: int, take: int = 0) -> Example:
        """The takes of one seed differ only in their expression."""
        rng, model = np.random.default_rng(seed), self.model
        vertices = model.vertices(rng.normal(size=len(model.shape_basis)))
        controls = random_controls(np.random.default_rng([seed, take, 1]))
        vertices += np.tensordot(controls, model.control_offsets(vertices), 1)
        faces, mean = model.mean.faces, model.mean.vertices
        is_clay, is_scan = rng.random() < 0.12, rng.random() < 0.15
        albedo = model.albedo(rng.normal(size=len(model.albedo_basis))).astype(np.float32)
        albedo[self.anatomy.skin] **= np.exp(rng.normal(0.05, 0.2))
        albedo[model.in_region(Region.HEAD)] *= self.openness[model.in_region(Region.HEAD), None] ** 0.3
        albedo[~self.anatomy.skin] *= rng.uniform(0.6, 1.05)
        dressed, rough = vertices, np.zeros(len(vertices))
        if is_scan or (is_clay and rng.random() < 0.5):
            reach = np.linalg.norm(
                (mean - (0, rng.normal(5, 8), 105)) * (1, rng.uniform(0.9, 1.3), 1), axis=1
            )
            faces = faces[(reach < rng.uniform(100, 160))[faces].all(axis=1)]
        else:
            dressed, rough = self._dress(vertices, albedo, rng)
        if is_clay:
            albedo[:], rough = rng.uniform(0.55, 0.85), 0 * rough

        distance, scale = np.exp(rng.uniform(np.log(230), np.log(3000))), _RADIUS / CROP_RADIUS_MM
        yaw = rng.uniform(-100, 100) if rng.random() < 0.4 else rng.normal(0, 15)
        pitch = np.clip(rng.normal(0, 15), -50, 50) * (1 - abs(yaw) / 200)
        camera = Camera(
            (_SIDE, _SIDE), scale * distance * (1 - 25 / distance), distance, yaw, pitch, pivot=CROP_CENTER_MM
        )
        gbuffer = GBuffer(Mesh(dressed, faces), camera, Window.whole(camera.size).enlarged(_SUPERSAMPLING))
        colors = self._shade(gbuffer, albedo, rng)
        layers = gbuffer.raster.interpolate(faces, np.column_stack([colors, rough, mean[:, 1]]))
        streaks = Image.fromarray(rng.standard_normal((40, 200), np.float32)).resize(layers.shape[1::-1], 2)
        layers[..., :3] *= 1 + layers[..., 3:4] * np.asarray(streaks)[..., None]
        kinds = [~gbuffer.raster.mask, layers[..., 4] < _NECKLINE_MM, layers[..., 3] > rough.max() / 2]
        classes = np.select(kinds, [Mask.BACKGROUND, UNKNOWN, Mask.HAIR], Mask.SKIN).astype(np.uint8)
        layers = np.dstack([layers[..., :3], gbuffer.raster.mask])
        small = np.array(
            Image.frombytes("RGBa", gbuffer.window.shape, to_uint8(layers).tobytes())
            .reduce(_SUPERSAMPLING)
            .convert("RGBA")
        )
        small[small[..., 3] == 0, :3] = to_uint8(colors[::50].mean(axis=0))

        points = camera.project(model.landmarks["dense"].interpolate(model.mean.faces, vertices))
        example = example_of(small, points, POINT_WEIGHTS, crop_around(points, self.head), reach=np.inf)
        tone = np.full(3, np.nan) if is_clay else np.median(albedo[model.in_region(Region.FACE)], axis=0)
        return replace(
            example,
            classes=classes[::_SUPERSAMPLING, ::_SUPERSAMPLING].copy(),
            colors=np.log([tone.clip(0.05), np.full(3, np.nan)]),
        )

    def _dress(
        self, vertices: np.ndarray, albedo: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Paint hair and a collar on `albedo`. Returns the swollen vertices, and (V,) streakiness."""
        anatomy, mean = self.anatomy, self.model.mean.vertices
        waves = np.sin(mean @ rng.normal(0, 0.035, (3, 6)) + rng.uniform(0, 7, 6))
        collar = smoothstep(mean[:, 1] + 0.3 * mean[:, 2] + 4 * waves[:, 0] - rng.uniform(-140, -75), 2, -2)
        albedo += np.float32(collar[:, None] * (rng.random() * rng.uniform(0.4, 1, 3) - albedo))
        if rng.random() < 0.3:
            return vertices, 0 * collar
        length = (rng.random() < 0.3) * rng.uniform(20, 170) * smoothstep(anatomy.bearing, 62, 85)
        inside = (
            anatomy.above_hairline + length + 3 * waves[:, 1:4].sum(axis=1) + rng.normal(-2, 9)
        ) * anatomy.skin
        hair = smoothstep(inside, 0, rng.uniform(3, 14))
        shade = rng.uniform(0.04, 0.25) if rng.random() < 0.6 else rng.uniform(0.25, 0.8)
        color = shade * np.exp(rng.random() * np.array([0.15, -0.1, -0.4]) + 0.15 * waves[:, 4:5])
        albedo += np.float32(hair[:, None] * (color - albedo))
        volume = rng.uniform(0, 28) * smoothstep(inside, 0, 35) * (1 + 0.25 * waves[:, 5])
        return vertices + volume[:, None] * unit(mean - _SKULL_CENTER), hair * rng.uniform(0.05, 0.4)

    def _shade(self, gbuffer: GBuffer, albedo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(V, 3) colours under an uneven sky and one lamp, exposed for the face."""
        sky = rng.uniform(0.04, 0.75)
        light = Light(
            tuple(sky * np.exp(rng.normal(0, 0.08, 3))),
            tuple((1 - sky) * np.exp(rng.normal(0, 0.08, 3))),
            azimuth=rng.normal(0, 45),
            elevation=rng.normal(20, 25),
            specular=0.12 * rng.random() ** 2,
            harmonics=tuple(rng.normal(0, 0.3, 8) + np.array([0, 0.2, 0.3, 0, 0, 0, 0, 0])),
        )
        shading = Shading(light, albedo, gbuffer.normals, -unit(gbuffer.seen), gbuffer.lit(light))
        hidden_sky = (
            shading.reflectance * np.outer(shading.sky * (1 - self.openness), light.ambient) * rng.random()
        )
        exposure = np.quantile(shading.diffuse[gbuffer.facing > 0.3, 1], 0.8) * rng.uniform(0.9, 1.5)
        return ((shading.linear - hidden_sky) / exposure) ** (1 / GAMMA)


def _openness(mesh: Mesh) -> np.ndarray:
    """(V,) the share of the sky that each vertex sees."""
    gbuffer, rng = GBuffer(mesh, Camera(), Window.whole((8, 8))), np.random.default_rng(0)
    lights = [
        Light(azimuth=rng.uniform(0, 360), elevation=np.degrees(np.arcsin(z)))
        for z in rng.uniform(-1, 1, 150)
    ]
    cosines = np.array([np.maximum(gbuffer.normals @ light.frame[2], 0) for light in lights])
    return (cosines * [gbuffer.lit(light) for light in lights]).sum(axis=0) / cosines.sum(axis=0)
