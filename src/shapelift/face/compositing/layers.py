"""What turns a photo's face into the changed one: a flow field, a ratio image and a rendered patch.

Whatever the photo shows is warped and relit, and so keeps its detail. Only what it hides, such as the inside
of a mouth that opens, is rendered.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.face.compositing.extension import extended, resized
from shapelift.face.head.head import Head
from shapelift.face.landmarks import Mask, Masks
from shapelift.face.model import dense_points as dense
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import Region
from shapelift.face.model.rig import HEAD
from shapelift.face.model.schemes import anchors
from shapelift.face.pixels import Window, bilinear, smoothstep
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light, Shading
from shapelift.face.rendering.renderer import GBuffer, render_mesh

# All in millimetres, and set by eye on contact sheets of edits.
_SNAP_REACH, _SNAP_MOST = 6.0, 4.0  # of the warp that puts the head's features exactly on the photo's
_HIDDEN_DEPTHS = (1.5, 3.0)  # behind what the photo shows there
_GAZE_CHANGES, _LIP_CHANGES = (0.6, 1.5), (1.0, 2.5)  # over which an eyeball, or the teeth, are drawn anew
_SEAM, _RIM, _COLOR_REACH = 0.45, 4.0, 9.0
_STRETCHES = (2.5, 5.0)  # of area; beyond, the photo's pixels would be streaks
_GAINS = (0.25, 3.0)
_DARK = 0.06  # keeps ratios of dark colours calm
_HAIR_GAIN = 0.6  # hair has no normals of its own, and takes this much of the scalp's new light


@dataclass(frozen=True, eq=False)
class Scene:
    """A head as a camera sees it."""

    head: Head
    mesh: Mesh
    camera: Camera
    light: Light
    window: Window

    @cached_property
    def gbuffer(self) -> GBuffer:
        return GBuffer(self.mesh, self.camera, self.window)

    @cached_property
    def colors(self) -> np.ndarray:
        """(V, 3) as lit."""
        seen = self.gbuffer
        return Shading(
            self.light, self.head.vertex_colors, seen.normals, -unit(seen.seen), seen.lit(self.light)
        ).colors

    @cached_property
    def parts(self) -> np.ndarray:
        """(H, W) the `Region` that each pixel shows; -1 for none."""
        model, raster = self.head.model, self.gbuffer.raster
        regions = (
            np.zeros(len(self.mesh.vertices), int) if model.regions is None else model.regions.astype(int)
        )
        return np.where(raster.mask, regions[self.mesh.faces].max(axis=1)[raster.faces], -1)

    @cached_property
    def face(self) -> np.ndarray:
        """(H, W) mask: without scalp, ears and neck."""
        return (self.parts >= 0) & (self.parts != Region.HEAD)

    def areas(self) -> np.ndarray:
        """(F,) in the window, signed so that faces towards the camera are positive."""
        first, second, third = self.gbuffer.points[self.mesh.faces.T, :2] @ np.array([1, 1j])
        return (np.conj(third - first) * (second - first)).imag

    def rendered(self) -> np.ndarray:
        content = replace(self.head, neutral=self.mesh, views=(), hair=None).surface(None)
        skin = to_uint8(np.median(self.colors[::20], axis=0))
        picture = render_mesh(
            content, self.camera, self.light, background=skin, supersampling=1, window=self.window
        )
        return picture / np.float32(255)


@dataclass(frozen=True, eq=False)
class Layers:
    """Each is (H, W, C) over a window. Flows lead from a new pixel to its source, in the photo's pixels."""

    flow: np.ndarray
    gain: np.ndarray
    patch: np.ndarray
    """Colours times opacity, and the opacity."""
    front: np.ndarray
    """The flow of hair and hands, which no expression moves, and how far they cover the face."""


def snapping(head: Head, mesh: Mesh, camera: Camera, found: Landmarks) -> np.ndarray:
    """(V, 3) small moves across the line of sight that bring the head's landmarks onto the found ones."""
    rows = np.setdiff1d(np.r_[3:14, 17:68, dense.SKIN_POINTS : dense.DENSE_POINTS], dense.IRISES)
    places = anchors(head.model, "dense").positions(mesh.vertices)[rows]
    misses = np.nan_to_num(found.points[rows] - camera.project(places)) / camera.scale
    assert found.sigma is not None
    places, noise = np.nan_to_num(places, nan=1e3), 0.3 + (found.sigma[rows] / camera.scale) ** 2

    def nearness(points: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(points, places, "sqeuclidean") / (2 * _SNAP_REACH**2))

    pulls = np.linalg.solve(nearness(places) + np.diag(noise), misses.clip(-_SNAP_MOST, _SNAP_MOST))
    return (nearness(mesh.vertices) @ pulls * (1, -1)) @ camera.rotation[:2]


def turned(head: Head, vertices: np.ndarray, camera: Camera, new: Camera) -> np.ndarray:
    """(V, 3) with the head turned on its neck, so that `camera` sees it as `new` would."""
    center = anchors(head.model, "ibug68").positions(head.neutral.vertices)[[0, 16]].mean(axis=0)
    turn = camera.rotation.T @ new.rotation - np.eye(3)
    return vertices + _on_skull(head)[:, None] * ((vertices - center) @ turn.T)


def _on_skull(head: Head) -> np.ndarray:
    rig = head.model.rig
    return np.ones(len(head.neutral.vertices)) if rig is None else rig.weights[:, HEAD:].sum(axis=1)


def change_layers(old: Scene, new: Scene, rigid: np.ndarray, photo: np.ndarray, masks: Masks) -> Layers:
    """`rigid` are (V, 3) the old vertices after the turn alone; `photo` is the window's, from 0 to 1."""
    window, raster, mm = new.window, new.gbuffer.raster, 1 / new.gbuffer.pixel_size
    before, after = old.gbuffer.points, new.gbuffer.points
    carried = before[:, :2] - window.from_photo(old.camera.project(rigid))
    gains = np.clip((new.colors + _DARK) / (old.colors + _DARK), *_GAINS)
    table = np.column_stack(
        [before[:, :2] - after[:, :2], carried, gains - 1, before[:, 2], _on_skull(old.head)]
    )
    values = raster.interpolate(new.mesh.faces, table)
    grid = np.moveaxis(np.indices(window.shape, np.float32)[::-1], 0, 2) + np.float32(0.5)

    in_face = smoothstep(_blurred(new.face, _RIM * mm / 2), 0.3, 0.8) * new.face
    moving = np.maximum(in_face, smoothstep(_blurred(values[..., 8], _RIM * mm), 0.8, 1) * raster.mask)
    flows = extended(values[..., :4], moving)
    source = _outside_the_face(old, new, grid + flows[..., :2], grid)
    classes, at_rest = (masks.at(window.to_photo(each)) for each in (source, grid + flows[..., 2:]))
    in_front, covered = (
        smoothstep(each[..., Mask.HAIR :].sum(axis=2), 0.3, 0.7) for each in (at_rest, classes)
    )

    bare = smoothstep(classes[..., Mask.SKIN] + _HAIR_GAIN * classes[..., Mask.HAIR], 0.15, 0.9)
    gain = 1 + bare[..., None] * extended(values[..., 4:7], raster.mask.astype(np.float32))
    unseen = np.maximum(_unseen(old, new, source, values[..., 7]), covered - in_front)
    opacity = np.minimum(1.4 * _blurred(unseen * new.face, _SEAM * mm), 1) * smoothstep(
        _blurred(new.face, mm), 0.4, 0.9
    )
    patch = np.zeros_like(gain)
    if opacity.any():
        patch = new.rendered() * _sampled(
            _color_correction(old, photo, masks.at(window.to_photo(grid))), source
        )
    front = np.dstack([flows[..., 2:] / window.zoom, in_front * (1 - classes[..., Mask.HAIR] * ~new.face)])
    return Layers(
        (source - grid) / window.zoom, gain, np.dstack([patch * opacity[..., None], opacity]), front
    )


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
    moves = np.nan_to_num(
        places.positions(new.head.posed().vertices) - places.positions(old.head.posed().vertices)
    )
    gaze = np.linalg.norm(moves[dense.PUPILS] - moves[dense.LIDS[:, [0, 8]]].mean(axis=1), axis=1).max()
    lips = np.linalg.norm(moves[dense.INNER_LIPS] - moves[33], axis=1).max()
    unseen = np.maximum.reduce(
        [hidden, streaked, other_part, (new.parts == Region.EYES) * smoothstep(gaze, *_GAZE_CHANGES)]
    )
    return np.where(new.parts > Region.EYES, smoothstep(lips, *_LIP_CHANGES), unseen)


def _outside_the_face(old: Scene, new: Scene, source: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The sources, with those of the background moved off the old face, which would leave a ghost."""
    rows, columns = _cells(source, new.window.shape)
    ghost = old.face[rows, columns] & ~new.face
    if ghost.any() and not old.face.all():
        nearest = ndimage.distance_transform_edt(old.face, return_distances=False, return_indices=True)
        source[ghost] = grid[tuple(nearest[:, rows[ghost], columns[ghost]])]
    return source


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


def _cells(places: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return places[..., 1].astype(int).clip(0, shape[0] - 1), places[..., 0].astype(int).clip(0, shape[1] - 1)


def _sampled(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    return bilinear(picture, places.reshape(-1, 2)).reshape(*places.shape[:2], -1)


def _blurred(layer: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(layer.astype(np.float32), sigma, truncate=2.5)
