"""A head in its photo: set exactly on the features, turned on its neck, and seen through a window."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.face.head.head import Head
from shapelift.face.model import dense_points as dense
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import Region
from shapelift.face.model.rig import HEAD
from shapelift.face.model.schemes import anchors
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light, Shading
from shapelift.face.rendering.renderer import GBuffer, render_mesh

_SNAP_REACH_MM, _SNAP_MOST_MM = 6.0, 4.0
_LIP_MARGIN_MM = 1.3  # the edge of a lip is taken so far into it, or it would carry some of the teeth along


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

    @cached_property
    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) millimetres from the face's outline, and (H, W, 2) the pixels' way to its nearest point."""
        inner = ndimage.binary_erosion(self.face, border_value=1)
        distances, nearest = ndimage.distance_transform_edt(inner | ~self.face, return_indices=True)
        ways = np.moveaxis(nearest - np.indices(inner.shape), 0, 2)[..., ::-1]
        return distances * self.gbuffer.pixel_size, ways

    @cached_property
    def lip_gap(self) -> float:
        """Millimetres."""
        points = anchors(self.head.model, "ibug68").positions(self.head.posed().vertices)
        return max(0.0, points[62, 1] - points[66, 1])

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


def snapped(head: Head, changed: Head, camera: Camera, found: Landmarks) -> list[np.ndarray]:
    """The (V, 3) posed vertices of both heads, after the small warp that puts the first on the landmarks."""
    rows = np.setdiff1d(np.r_[3:14, 17:68, dense.SKIN_POINTS : dense.DENSE_POINTS], dense.IRISES)
    rows = np.setdiff1d(rows, np.r_[36:48, 60:68])  # the lids and the inner lips have finer points
    meshes = [each.posed().vertices for each in (head, changed)]
    old, new = (anchors(head.model, "dense").positions(each) for each in meshes)
    misses = (
        np.nan_to_num(found.points - camera.project(old)).clip(
            *np.multiply((-1, 1), _SNAP_MOST_MM * camera.scale)
        )
        / camera.scale
    )
    kept, up = misses.copy(), camera.rotation[:2, 1] * (1, -1)
    for ring in (*dense.LIDS, dense.INNER_LIPS):
        upper, lower = ring[1 : len(ring) // 2], ring[: len(ring) // 2 : -1]
        before, after = (np.nan_to_num(each[upper, 1] - each[lower, 1]).clip(0.5) for each in (old, new))
        # What the warp adds to an opening goes as that shuts, or lids and lips would never meet.
        shut = 1 - np.minimum((after - 0.5 + 1e-9) / (before - 0.5 + 1e-9), 1)[:, None]
        surplus = shut * (misses[upper] - misses[lower]) / 2
        kept[upper], kept[lower] = misses[upper] - surplus, misses[lower] + surplus
        if ring is dense.INNER_LIPS:
            margin = _LIP_MARGIN_MM * shut * smoothstep(before, 1, 3)[:, None] * up
            misses[upper], misses[lower] = misses[upper] + margin, misses[lower] - margin
    assert found.sigma is not None
    places, noise = np.nan_to_num(old[rows], nan=1e3), 0.3 + (found.sigma[rows] / camera.scale) ** 2

    def nearness(points: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(points, places, "sqeuclidean") / (2 * _SNAP_REACH_MM**2))

    pulls = np.linalg.solve(nearness(places) + np.diag(noise), np.hstack([misses, kept])[rows])
    moves = np.hsplit(nearness(meshes[0]) @ pulls, 2)
    return [mesh + move * (1, -1) @ camera.rotation[:2] for mesh, move in zip(meshes, moves, strict=True)]


def turned(head: Head, vertices: np.ndarray, camera: Camera, new: Camera) -> np.ndarray:
    """(V, 3) with the head turned on its neck, so that `camera` sees it as `new` would."""
    center = anchors(head.model, "ibug68").positions(head.neutral.vertices)[[0, 16]].mean(axis=0)
    turn = camera.rotation.T @ new.rotation - np.eye(3)
    return vertices + on_skull(head)[:, None] * ((vertices - center) @ turn.T)


def on_skull(head: Head) -> np.ndarray:
    rig = head.model.rig
    return np.ones(len(head.neutral.vertices)) if rig is None else rig.weights[:, HEAD:].sum(axis=1)
