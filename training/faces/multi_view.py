"""Multi-view fits of the training people to their points and outlines: the source of labels and textures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from shapelift.core.images import read_image
from shapelift.core.mesh import Mesh
from shapelift.face.fitting.silhouette import find_contour, outline_term
from shapelift.face.model.icp import Adjuster, Placement, Planes, Similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import Anchors
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.renderer import Sight
from training.faces.photos import Shot

_FOCAL_LENGTH_OVER_HEIGHT = 4.0  # both sets were taken with portrait lenses, from about two metres
_NEUTRAL, _EXPRESSIVE = 0.3, 1.5


@dataclass(frozen=True, eq=False)
class Sighting:
    """L points seen in one photo."""

    anchors: Anchors
    offsets: np.ndarray
    """(L, 3) mm from each anchor to where its labeller puts the point."""
    pixels: np.ndarray
    sigma: np.ndarray
    """(L, 2) mm along the picture's axes; infinite for a point to ignore."""


@dataclass(frozen=True, eq=False)
class View:
    """A head in a photo. The pose leads to pixels from the picture's middle, with y up."""

    shot: Shot
    size: tuple[int, int]
    placement: Placement

    @cached_property
    def camera(self) -> Camera:
        pose, focal_length = self.placement.pose, _FOCAL_LENGTH_OVER_HEIGHT * self.size[1]
        yaw, pitch, roll = Rotation.from_matrix(pose.rotation).as_euler("yxz", degrees=True)
        x, y, z = pose.shift / pose.scale
        return Camera(self.size, focal_length, focal_length / pose.scale - z, yaw, pitch, roll, (x, y))

    def lift(self, pixels: np.ndarray, near: np.ndarray) -> np.ndarray:
        """(N, 3) posed points seen at (N, 2) pixels, as deep as the (N, 3) head points `near`."""
        depth = self.placement.pose(near)[:, 2:]
        flat = (pixels - np.divide(self.size, 2)) * (1, -1) * (1 - depth / self.camera.focal_length)
        return np.hstack([flat, depth])

    def sight(self, mesh: Mesh) -> Sight:
        return Sight(mesh, self.camera, Window.whole(self.size).enlarged(0.9 / self.camera.scale))


@dataclass(frozen=True, eq=False)
class Sitting:
    """One person's shape, and their views."""

    shape: np.ndarray
    views: list[View]

    def mesh(self, model: FaceModel, view: View) -> Mesh:
        return Mesh(model.vertices(self.shape, view.placement.expression), model.mean.faces)


def first_view(shot: Shot, model: FaceModel, head: np.ndarray, pixels: np.ndarray) -> View:
    """The pose nearest to the affine camera that takes (L, 3) `head` points to (L, 2) `pixels`."""
    size = shot.size
    flat = (pixels - np.divide(size, 2)) * (1, -1)
    affine = np.linalg.lstsq(np.column_stack([head, np.ones(len(head))]), flat)[0]
    u, scales, vt = np.linalg.svd(affine[:3].T, full_matrices=False)
    rotation = np.vstack([u @ vt, np.cross(*(u @ vt))])
    shift = np.r_[flat.mean(axis=0), 0] - scales.mean() * rotation @ head.mean(axis=0)
    freedom = _NEUTRAL if shot.view.startswith("neutral") else _EXPRESSIVE
    pose = Similarity(scales.mean(), rotation, shift)
    return View(shot, size, Placement(pose, np.zeros(len(model.expression_basis)), freedom))


def refit(
    adjuster: Adjuster,
    sitting: Sitting,
    sightings: Callable[[Shot], Sequence[Sighting]],
    steps: int,
    *,
    shape_sigma: float = 1.0,
    outline_steps: int = 0,
) -> Sitting:
    """Fit to the points, and in the last `outline_steps` to the face's outline as well."""
    model, seen = adjuster.model, [sightings(view.shot) for view in sitting.views]
    pictures = [_logarithm(view.shot) for view in sitting.views] if outline_steps else []
    for step in range(steps):
        demands = []
        for index, view in enumerate(sitting.views):
            mesh = sitting.mesh(model, view)
            planes = [_point_planes(view, mesh, sighting) for sighting in seen[index]]
            if (left := steps - step) <= outline_steps:
                planes.append(_outline_planes(view, mesh, model, pictures[index], reach=1.0 + 0.7 * left))
            demands.append(Planes.joined(planes))
        placements = [view.placement for view in sitting.views]
        shape, placements = adjuster.step(sitting.shape, placements, demands, shape_sigma=shape_sigma)
        pairs = zip(sitting.views, placements, strict=True)
        sitting = Sitting(shape, [replace(view, placement=placement) for view, placement in pairs])
    return sitting


def _point_planes(view: View, mesh: Mesh, sighting: Sighting) -> Planes:
    pose = view.placement.pose
    targets = view.lift(sighting.pixels, sighting.anchors.positions(mesh.vertices) + sighting.offsets)
    targets -= pose.scale * sighting.offsets @ pose.rotation.T
    return Planes.pinning(sighting.anchors, targets, pose.scale * sighting.sigma)


def _outline_planes(view: View, mesh: Mesh, model: FaceModel, picture: np.ndarray, reach: float) -> Planes:
    bare = model.in_region(Region.FACE) * smoothstep(model.mean.vertices[:, 1], 85, 60)
    contour = find_contour(view.sight(mesh), model.mean.edges[bare[model.mean.edges].all(axis=1)])
    term = outline_term(0, contour, bare, picture, Window.whole(view.size), view.camera.scale, reach)
    anchors = Anchors(term.triangles, term.blends)
    normals = np.column_stack([term.whitening[:, 0] * (1, -1), np.zeros(len(term.targets))])
    targets = view.lift(term.targets, anchors.positions(mesh.vertices))
    return Planes(anchors, targets, normals * np.sqrt(term.weights)[:, None])


def _logarithm(shot: Shot) -> np.ndarray:
    return np.log(np.arange(256, dtype=np.float32) / 255 + 0.1)[read_image(shot.path).pixels]
