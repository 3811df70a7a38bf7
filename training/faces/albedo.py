"""Illumination-corrected colours of each training person, and the albedo components learned from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from shapelift.face.anatomy import Anatomy
from shapelift.face.building.statistics import Components, principal_components
from shapelift.face.light import LUMINANCE
from shapelift.face.model import FaceModel, Region
from shapelift.face.pixels import bilinear, smoothstep
from shapelift.face.rendering import Sight
from shapelift.face.texture.spreading import Spreader
from training.faces.parts import IRIS_RINGS
from training.faces.shapes import importance, mirror_map

ALBEDO_COMPONENTS = 56
_BLACK = 0.04  # added before a logarithm
_BLUR_MM = 0.55
_PALEST, _DARKEST = np.array([0.90, 0.76, 0.69]), np.array([0.27, 0.18, 0.14])
_SPECTACLED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Complexion:
    """What one person's photos show of their albedo."""

    logs: np.ndarray
    """(V, 3) logarithms of the colours."""
    weights: np.ndarray
    """(V,) from 0 where unseen to 1."""
    in_studio: bool


class Colorist:
    """Reads, completes and summarises complexions on one template."""

    def __init__(self, model: FaceModel) -> None:
        self.model, self.mirror = model, mirror_map(model)
        anatomy, mean = Anatomy(model), model.mean
        self.skin, self.face = anatomy.skin, model.in_region(Region.FACE)
        self.spread = Spreader(
            mean.vertices, mean.sum_at_vertices(mean.face_areas[:, None])[:, 0] * self.skin + 1e-6
        )
        self.features = np.minimum.reduce(
            [anatomy.to_lids, anatomy.to_brows - 3, anatomy.to_lips - 6, anatomy.to_nostrils - 2]
        )
        inside = self.face * smoothstep(anatomy.above_hairline, 0, -14) * smoothstep(anatomy.bearing, 72, 55)
        self.bare = inside * smoothstep(mean.vertices[:, 1], -92, -78)
        """(V,) how surely a vertex shows skin, and not hair or a collar."""
        self.plain = self.bare * smoothstep(self.features, 3, 8)
        under_brows = anatomy.vertices[:, 1] < 12
        self.spectacles = (
            smoothstep(anatomy.to_lids, 30, 24) * (anatomy.to_lids > 7) * under_brows * self.face
        )
        self.around_eyes = smoothstep(anatomy.to_lids, 42, 30)
        eyes = np.flatnonzero(model.in_region(Region.EYES)).reshape(2, -1)
        self.irises = eyes[:, IRIS_RINGS].ravel()

    def read(self, views: Sequence[tuple[np.ndarray, Sight, np.ndarray]], in_studio: bool) -> Complexion:
        """From each view's RGBA pixels, sight and (V, 2) vertex pixels. The first view sets the exposure."""
        total, mass = np.zeros((len(self.skin), 3)), np.zeros(len(self.skin))
        for pixels, sight, places in views:
            low = np.maximum(places[self.face].min(axis=0).astype(int) - 8, 0)
            right, bottom = places[self.face].max(axis=0).astype(int) + 8
            part = np.float32(pixels[low[1] : bottom, low[0] : right]) / 255
            seen = bilinear(
                ndimage.gaussian_filter(part, _BLUR_MM * sight.camera.scale, axes=(0, 1)), places - low
            )
            weights = sight.visible * smoothstep(sight.facing, 0.1, 0.75) * (seen[:, 3] > 0.98)
            logs = np.log(seen[:, :3] + _BLACK)
            logs -= self._shading(logs @ LUMINANCE, sight.normals, weights * self.plain)[:, None]
            if mass.any():
                logs += np.average(
                    total / (mass[:, None] + 1e-9) - logs, 0, weights * mass * self.plain + 1e-12
                )
            total, mass = total + weights[:, None] ** 2 * logs, mass + weights**2
        return Complexion(
            np.float32(total / (mass[:, None] + 1e-9)), np.float32(np.minimum(2 * mass**0.5, 1)), in_studio
        )

    def _shading(self, brightness: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(V,) the log brightness that spherical harmonics explain, about its level on the middle of the face."""
        x, y, z = normals.T
        harmonics = np.column_stack([x, y, z, x * y, x * z, y * z, x * x - y * y, z * z, np.ones(len(x))])
        robust = weights
        for _ in range(3):
            normal = (
                harmonics.T * robust @ harmonics
                + 0.004 * weights.sum() * np.diag([1] * 8 + [0])
                + 1e-9 * np.eye(9)
            )
            shading = harmonics @ np.linalg.solve(normal, harmonics.T @ (robust * brightness))
            robust = weights / (1 + ((brightness - shading) / 0.1) ** 2)
        return shading - np.average(shading, weights=weights + 1e-12)

    def completed(self, complexion: Complexion) -> np.ndarray:
        """(V, 3) colours with fringes, beards and spectacles as they were seen, for renders."""
        weights = complexion.weights * self.face * smoothstep(self.model.mean.vertices[:, 1], -92, -78)
        logs = self._filled(complexion.logs, weights, 0 * complexion.logs)
        return self._colors(logs, complexion)

    def learn(self, complexions: Sequence[Complexion]) -> FaceModel:
        """The model with albedo. Each round's components fill the next round's gaps and expose outliers."""
        logs = np.array([each.logs for each in complexions])
        weights = np.array([each.weights * self.bare for each in complexions], np.float32)
        studio = np.array([each.in_studio for each in complexions])
        detail = (
            logs
            - np.array([self._tone(*pair) for pair in zip(logs, weights, strict=True)], np.float32)[:, None]
        )
        mass = weights[studio].sum(axis=0)
        typical = np.einsum("nv,nvc->vc", weights[studio], detail[studio]) / (mass[:, None] + 1e-9)
        typical = self._filled(typical, np.minimum(mass / 8, 1), 0 * typical)

        found = self._round(logs[studio], weights[studio], [typical] * studio.sum())
        guesses, misses = zip(
            *(self._explain(found, *pair) for pair in zip(logs, weights, strict=True)), strict=True
        )
        # Spectacles leave the sharpest misses round the eyes; those portraits lose that part.
        edges, misses = self.model.mean.edges, np.array(misses)
        edges = edges[self.spectacles[edges].min(axis=1) > 0.5]
        sharpness = np.abs(misses[:, edges[:, 0]] - misses[:, edges[:, 1]]).mean(axis=1)
        spectacled = ~studio & (sharpness > np.quantile(sharpness[~studio], 1 - _SPECTACLED_SHARE))
        weights[spectacled] *= 1 - self.around_eyes
        weights *= smoothstep(np.abs(misses), 0.7, 0.3) * self.plain + 1 - self.plain
        for _ in range(2):
            guesses = [self._explain(found, *pair)[0] for pair in zip(logs, weights, strict=True)]
            found = self._round(logs, weights, guesses)

        rng, colors = np.random.default_rng(0), []
        for index in np.r_[np.flatnonzero(studio).repeat(4), np.flatnonzero(~spectacled & ~studio)]:
            whole = self._retoned(
                self._filled(logs[index], weights[index], guesses[index]), studio[index], rng
            )
            colors.append(np.float32(self._colors(whole, complexions[index])))
        colors = np.array(colors)
        weighting = importance(self.model) + self.model.in_region(Region.EYES)
        found = principal_components(
            np.concatenate([colors, colors[:, self.mirror]]), ALBEDO_COMPONENTS, weighting
        )
        return replace(self.model, albedo_mean=found.mean, albedo_basis=found.basis)

    def _tone(self, logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.average(logs, 0, weights * self.plain + 1e-12)

    def _filled(self, logs: np.ndarray, weights: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """`logs` where seen, else the other side's, else `guess` matched in colour to the skin nearby."""
        borrowed = np.maximum(weights[self.mirror] - weights, 0)
        logs = (weights[:, None] * logs + borrowed[:, None] * logs[self.mirror]) / (
            weights + borrowed + 1e-9
        )[:, None]
        weights = weights + borrowed
        tone = self._tone(logs - guess, weights)
        nearby = self.spread(logs - guess, weights * smoothstep(self.features, 0, 5) * self.face)
        # Far from the face the person's overall tone is a safer guess than their stubble or their fringe.
        filler = (
            guess + tone + (nearby - tone) * self.spread(1.0 * self.face[:, None], 1.0 * self.skin) ** 0.5
        )
        return weights[:, None] * logs + (1 - weights[:, None]) * filler

    def _round(self, logs: np.ndarray, weights: np.ndarray, guesses: Sequence[np.ndarray]) -> Components:
        whole = np.array(
            [np.float32(self._filled(*each)) for each in zip(logs, weights, guesses, strict=True)]
        )
        return principal_components(whole, 24, self.bare)

    def _explain(
        self, found: Components, logs: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The components' (V, 3) account of what was seen, and the (V,) miss in brightness."""
        rows = np.flatnonzero(weights > 0.5)[::4]
        basis = found.basis[:, rows].reshape(len(found.basis), -1)
        offsets = (logs - found.mean)[rows].ravel()
        coefficients = np.linalg.solve(basis @ basis.T + 0.3 * np.eye(len(basis)), basis @ offsets)
        guess = np.float32(found.mean) + np.tensordot(np.float32(coefficients), found.basis, 1)
        return guess, np.float32((logs - guess) @ LUMINANCE) * (weights > 0)

    def _retoned(self, logs: np.ndarray, in_studio: bool, rng: np.random.Generator) -> np.ndarray:
        """The same face with its tone moved part of the way to one drawn evenly from palest to darkest."""
        tone = self._tone(logs, self.plain)
        drawn = np.log(_DARKEST + rng.random() * (_PALEST - _DARKEST) + _BLACK)
        return logs + (drawn - tone) * (rng.random() if in_studio else rng.uniform(0.4, 1))

    def _colors(self, logs: np.ndarray, complexion: Complexion) -> np.ndarray:
        """Skin from `logs`, the template's own parts, and irises tinted as the person's."""
        colors = np.where(self.skin[:, None], np.exp(logs) - _BLACK, self.model.albedo_mean)
        seen = complexion.weights[self.irises] > 0.5
        if seen.any():
            iris = np.quantile(np.exp(complexion.logs[self.irises[seen]]) - _BLACK, 0.4, axis=0)
            colors[self.irises] *= iris / colors[self.irises].mean(axis=0)
        return np.clip(colors, 0, 1)
