"""Re-enactment: a real face at rest, wrapped on the head model and given a new expression.

Skin, hair, light and background are the photo's, and the labels move exactly as the rig does.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.core.raster import rasterize
from shapelift.face.landmarks.crops import CROP_CENTER_MM, affine_camera, crop_around
from shapelift.face.model import dense_points as dense
from shapelift.face.model.controls import ARKIT
from shapelift.face.model.eyelids import eye_openness
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import bilinear
from training.landmarker.examples import Example, example_of
from training.landmarker.labelling import kriging

_REACH = 1.35  # of what is kept, over the crop's radius
_EYE_CONTROLS = [index for index, name in enumerate(ARKIT) if name.startswith(("eyeLook", "eyeWide"))]
_EYEBALL_SETBACK_MM = 1.0  # the lids were moved to the photo's, and must stay in front


class Reenactor:
    def __init__(self, model: FaceModel) -> None:
        self.model, self.anchors = model, model.landmarks["dense"]
        self.rest = model.mean.vertices - CROP_CENTER_MM
        self.head = self.anchors.interpolate(model.mean.faces, self.rest)
        self.on_skin = np.setdiff1d(np.arange(len(self.head)), np.r_[dense.PUPILS, dense.IRISES.ravel()])
        self.spread = np.float32(kriging(self.head[self.on_skin], self.rest))
        for side, lid in zip((-1, 1), dense.LIDS, strict=True):  # an eyeball stays round
            ball = model.in_region(Region.EYES) & (side * self.rest[:, 0] > 0)
            self.spread[ball] = np.isin(self.on_skin, lid) / len(lid)

    def suits(self, example: Example) -> bool:
        """Whether the face is sharp enough, from the front, with open eyes and shut lips."""
        camera, mm = affine_camera(example.points, self.head), 105 / abs(example.crop.axis)
        gap, width = (
            np.linalg.norm(np.subtract(*example.points[pair])) * mm for pair in ([62, 66], [48, 54])
        )
        frontal = np.linalg.norm(camera[2]) * mm < 0.35
        return bool(
            frontal and mm < 1.3 and gap < 1.5 and width < 58 and eye_openness(example.points).min() > 0.25
        )

    def __call__(
        self, example: Example, expressions: Iterable[np.ndarray], rng: np.random.Generator
    ) -> Iterator[Example]:
        model, faces, photo = self.model, self.model.mean.faces, example.levels[0]
        camera = affine_camera(example.points, self.head)
        view, towards = camera[:3], unit(np.cross(camera[:3, 1], camera[:3, 0]))
        misses = (example.points - self.head @ view - camera[3])[self.on_skin]
        neutral = self.rest + self.spread @ np.float32(misses @ np.linalg.pinv(view))
        offsets, places = model.control_offsets(neutral + CROP_CENTER_MM), neutral @ view + camera[3]
        lamp = unit(towards + rng.normal(0, 0.4, 3) + (0, 0.4, 0))
        lit_before = 0.45 + np.maximum(Mesh(neutral, faces).vertex_normals @ lamp, 0)
        eyes, inside = model.in_region(Region.EYES), model.in_region(Region.TEETH, Region.CAVITY)
        exposure = np.clip(bilinear(photo, example.points[27:31])[:, :3].max(axis=1).mean() / 190, 0.3, 1)
        palette = model.albedo(rng.normal(size=len(model.albedo_basis))) * exposure * rng.uniform(0.6, 1)

        for controls in expressions:
            posed = neutral + np.tensordot(controls, offsets, 1)
            generated = inside | (eyes & controls[_EYE_CONTROLS].any())
            lit = 0.45 + np.maximum(Mesh(posed, faces).vertex_normals @ lamp, 0)
            colors = (
                palette
                * np.where(inside, np.clip(1 + (posed[:, 2] - self.head[62, 2] + 8) / 45, 0.1, 1), lit / 1.4)[
                    :, None
                ]
            )
            seen, depth = posed @ view + camera[3], _EYEBALL_SETBACK_MM * eyes - posed @ towards
            raster = rasterize(np.column_stack([seen, depth]), faces, *photo.shape[:2])
            table = np.column_stack([places, (lit / lit_before) ** 0.5, generated, colors])
            values = raster.interpolate(faces, table)[raster.mask]
            skin, pixels = bilinear(photo, values[:, :2]) / 255, photo.copy()
            skin[:, :3] += values[:, 3:4] * (values[:, 4:] - skin[:, :3]) + (values[:, 2:3] - 1) * skin[:, :3]
            pixels[raster.mask] = to_uint8(skin)

            points = example.points + self.anchors.interpolate(faces, seen - places)
            if generated[eyes].any():
                irises = np.r_[dense.PUPILS, dense.IRISES.ravel()]
                points[irises] = self.anchors.interpolate(faces, seen)[irises]
            yield example_of(pixels, points, example.weights, crop_around(points, self.head), reach=_REACH)
