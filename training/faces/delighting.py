"""De-lighting: the illumination-corrected colours of one person at the template's vertices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.face.landmarks.inputs import Observation
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import Window, bilinear, smoothstep
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import LUMINANCE
from shapelift.face.rendering.renderer import GBuffer
from shapelift.face.texture.push_pull import PushPull
from training.faces.parts import IRIS_RINGS
from training.faces.symmetry import mirror_map

BLACK = 0.04
"""Added to a colour before its logarithm is taken."""
_BLUR_MM = 0.55


@dataclass(frozen=True, eq=False)
class SeenAlbedo:
    """What one person's photos show of their albedo."""

    logs: np.ndarray
    """(V, 3) logarithms of the colours."""
    weights: np.ndarray
    """(V,) from 0 where unseen to 1."""
    in_studio: bool


class Delighter:
    """Reads and completes albedo on one template. Its masks are (V,), from 0 to 1."""

    def __init__(self, model: FaceModel) -> None:
        self.model, self.anatomy, self.mirror = model, Anatomy(model), mirror_map(model)
        anatomy, mean, face = self.anatomy, model.mean, model.in_region(Region.FACE)
        areas = mean.sum_at_vertices(mean.face_areas[:, None])[:, 0]
        self._spread = PushPull(mean.vertices, areas * anatomy.skin + 1e-6)
        self._near_face = self._spread(1.0 * face[:, None], 1.0 * anatomy.skin) ** 0.5
        gaps = [anatomy.to_lids, anatomy.to_brows - 3, anatomy.to_lips - 6, anatomy.to_nostrils - 2]
        self.to_features = np.minimum.reduce(gaps)
        self.above_collar = face * smoothstep(mean.vertices[:, 1], -92, -78)
        hairless = smoothstep(anatomy.above_hairline, 0, -14) * smoothstep(anatomy.bearing, 72, 55)
        self.bare = self.above_collar * hairless
        self.plain = self.bare * smoothstep(self.to_features, 3, 8)
        shown = GBuffer(mean, Camera((700, 700)), Window.whole((700, 700))).visible
        self._inner_lips = np.flatnonzero(
            face & ~shown & (anatomy.to_lips < 11) & (mean.vertex_normals[:, 2] < 0.1)
        )
        self._lips = np.flatnonzero(face & shown & (anatomy.to_lips > 2) & (anatomy.to_lips < 5))
        self._irises = np.flatnonzero(model.in_region(Region.EYES)).reshape(2, -1)[:, IRIS_RINGS].ravel()

    def read(self, views: Sequence[tuple[Observation, GBuffer]], in_studio: bool) -> SeenAlbedo:
        """From each view's photo, and the fitted head in it. The first sets the exposure."""
        merged, mass = np.zeros((len(self.bare), 3)), np.zeros(len(self.bare))
        for observation, gbuffer in views:
            picture, places = gbuffer.window.cut(observation.photo) / np.float32(255), gbuffer.points[:, :2]
            blurred = ndimage.gaussian_filter(picture, _BLUR_MM / gbuffer.pixel_size, axes=(0, 1))
            least_facing = np.where(self.to_features < 3, 0.1, 0.3)  # elsewhere, the backdrop is near
            weights = gbuffer.visible * smoothstep(gbuffer.facing, least_facing, 0.75)
            weights *= observation.uncovered(gbuffer.window.to_photo(places))
            logs = np.log(bilinear(blurred, places) + BLACK)
            logs -= _shading(logs @ LUMINANCE, gbuffer.normals, weights * self.plain)[:, None]
            if mass.any():
                logs += self.tone(merged - logs, weights * mass)
            mass += weights**2
            merged += (weights**2 / (mass + 1e-9))[:, None] * (logs - merged)
        return SeenAlbedo(np.float32(merged), np.float32(np.minimum(2 * mass**0.5, 1)), in_studio)

    def tone(self, logs: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """(3,) the mean over plain skin."""
        shares = weights * self.plain + 1e-12
        return shares @ logs / shares.sum()

    def filled(self, logs: np.ndarray, weights: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """`logs` where seen, else the other side's, else `guess` matched in colour to the skin nearby."""
        borrowed = np.maximum(weights[self.mirror] - weights, 0)
        weights = weights + borrowed
        logs = logs + (borrowed / (weights + 1e-9))[:, None] * (logs[self.mirror] - logs)
        tone = self.tone(logs - guess, weights)
        nearby = self._spread(logs - guess, weights * smoothstep(self.to_features, 0, 5))
        # Far from the face, the overall tone is a safer guess than the nearest stubble or fringe.
        filler = guess + tone + (nearby - tone) * self._near_face
        return np.float32(filler + weights[:, None] * (logs - filler))

    def colors(self, logs: np.ndarray, seen: SeenAlbedo) -> np.ndarray:
        """Skin from `logs`, and the template's own parts with irises tinted as the person's."""
        # The parts lie in shadow, and a camera that shows skin dark shows them dark too.
        parts = self.model.albedo_mean * (0.6 + 0.45 * np.exp(self.tone(logs) @ LUMINANCE))
        colors = np.where(self.anatomy.skin[:, None], np.exp(logs) - BLACK, parts)
        colors[self._inner_lips] = colors[self._lips].mean(axis=0) * (0.85, 0.7, 0.7)
        shown = self._irises[seen.weights[self._irises] > 0.5]
        if len(shown):
            iris = np.quantile(np.exp(seen.logs[shown]) - BLACK, 0.4, axis=0)
            # Highlights and blur have greyed it; and a face retoned darker gets darker eyes.
            iris = (
                0.85
                * iris.mean()
                * (iris.clip(0.01) / iris.clip(0.01).mean()) ** (1.4 if seen.in_studio else 0.8)
            )
            iris *= np.exp(self.tone(logs - seen.logs, seen.weights)).clip(max=1)
            colors[self._irises] *= iris / colors[self._irises].mean(axis=0)
        return np.float32(np.clip(colors, 0, 1))


def _shading(brightness: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(V,) the part of the log brightness that spherical harmonics explain, less its mean."""
    x, y, z = normals.T
    harmonics = np.column_stack([x, y, z, x * y, x * z, y * z, x * x - y * y, z * z, np.ones(len(x))])
    ridge, robust = np.diag(np.r_[np.full(8, 0.004 * weights.sum()), 0] + 1e-9), weights
    for _ in range(3):
        weighted = harmonics.T * robust
        shading = harmonics @ np.linalg.solve(weighted @ harmonics + ridge, weighted @ brightness)
        robust = weights / (1 + ((brightness - shading) / 0.1) ** 2)
    return shading - np.average(shading, weights=weights + 1e-12)
