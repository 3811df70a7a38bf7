"""The data terms: residuals on triangles of the model, each scaled so that its noise is 1."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shapelift.core.mesh import unit
from shapelift.face.fitting.spline import spline
from shapelift.face.fitting.unknowns import Components, State
from shapelift.face.pixels import Window
from shapelift.face.rendering.light import Shading

DARK = 0.12
"""Colours are compared as log(colour + DARK): a misfit then counts the same on dark and on pale skin."""

# Brightness and two colour differences. Skin varies far more in the first, and shading only in it.
_CHANNELS = np.array([(0.33, 0.34, 0.33), (1.6, -1.6, 0), (0.6, 0.6, -1.2)])


class Rows(NamedTuple):
    residuals: np.ndarray
    """(N, R)."""
    jacobian: np.ndarray | None = None
    """(N, R, P) float32."""
    unknowns: np.ndarray | None = None
    """(P,) distinct indices of the Jacobian's columns."""


@dataclass(frozen=True, eq=False)
class PointTerm:
    """Points of the model that belong at given pixels, or on given lines."""

    view: int
    triangles: np.ndarray
    """(N, 3) int32 vertices."""
    weights: np.ndarray
    """(N,) how many independent measurements each is worth."""
    blends: np.ndarray
    """(N, 3) the weights of the vertices."""
    targets: np.ndarray
    """(N, 2) pixels."""
    whitening: np.ndarray
    """(N, 2, 2) from a miss in pixels to one in standard deviations."""
    tolerance: float = 2.5
    """Standard deviations beyond which a miss counts as an outlier."""

    def __getitem__(self, rows: np.ndarray) -> "PointTerm":
        names = ("triangles", "weights", "blends", "targets", "whitening")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def rows(self, states: list[State], components: Components | None) -> Rows:
        """The residuals, with their derivatives if `components` is given."""
        state = states[self.view]
        corners = state.corners(self.triangles)
        points = np.einsum("nk,nki->ni", self.blends, corners)
        pixels = state.camera.to_pixels(points)[:, :2]
        residuals = np.einsum("nrp,np->nr", self.whitening, pixels - self.targets)
        if components is None:
            return Rows(residuals)
        by_point = self.whitening @ state.camera.pixel_derivatives(points)
        by_corners = np.einsum("nri,nk->nrki", by_point, self.blends, order="C")
        by_zoom = np.einsum("nri,ni->nr", by_point[..., :2], points[:, :2])
        return Rows(residuals, *state.jacobian(components, self.triangles, corners, by_corners, by_zoom))


@dataclass(frozen=True, eq=False)
class ColorTerm:
    """The rendered against the photographed colour at the centres of triangles (the paper's E_K)."""

    view: int
    triangles: np.ndarray
    weights: np.ndarray
    lit: np.ndarray
    """(N,) from 0 in a cast shadow to 1 outside it."""
    picture: np.ndarray
    """(H, W, 3) float32 log(colour + DARK)."""
    window: Window
    noise: float
    """The paper's sigma_N, as a share of the brightness."""
    tolerance: float = 1.5

    def __getitem__(self, rows: np.ndarray) -> "ColorTerm":
        return replace(self, triangles=self.triangles[rows], weights=self.weights[rows], lit=self.lit[rows])

    def rows(self, states: list[State], components: Components | None) -> Rows:
        state, mixing = states[self.view], _CHANNELS / self.noise
        corners = state.corners(self.triangles)
        a, b, c = corners.swapaxes(0, 1)
        centers, areas = (a + b + c) / 3, np.cross(b - a, c - a)
        normals, views = unit(areas), -unit(centers)
        albedo = np.einsum("nki->ni", state.corner_albedo(self.triangles)) / 3
        shading = Shading(state.light, albedo, normals, views, self.lit)
        rendered = np.maximum(shading.colors + DARK, DARK / 4)
        pixels = self.window.from_photo(state.camera.to_pixels(centers)[:, :2])
        photographed, gradients = spline(self.picture, pixels)
        residuals = (np.log(rendered) - photographed) @ mixing.T
        if components is None:
            return Rows(residuals)

        slopes = shading.slopes(mixing * ((rendered > DARK / 4) / rendered)[:, None])
        by_center = -self.window.zoom * mixing @ gradients @ state.camera.pixel_derivatives(centers)
        by_zoom = np.einsum("nri,ni->nr", by_center[..., :2], centers[:, :2])
        by_center -= _through_unit(slopes.view, centers)
        by_area = _through_unit(slopes.normal, areas)
        by_corners = np.empty((len(corners), 3, 3, 3))
        for corner, opposite in enumerate((b - c, c - a, a - b)):
            by_corners[:, :, corner] = np.cross(opposite[:, None], by_area) + by_center / 3
        by_color = (slopes.albedo, slopes.light)
        return Rows(
            residuals, *state.jacobian(components, self.triangles, corners, by_corners, by_zoom, by_color)
        )


@dataclass(frozen=True, eq=False)
class DifferenceTerm:
    """Two terms must miss alike, which cancels an error that they share.

    On colours in two views, this is stereo matching on moles, stubble and creases, which no albedo model
    holds. On the landmarks of two lids or lips, it measures the gap between them.
    """

    first: ColorTerm | PointTerm
    second: ColorTerm | PointTerm
    weights: np.ndarray
    bias: np.ndarray
    """(N, R) the part of their difference that is put down to something else, such as light."""
    tolerance: float = 1.5

    @property
    def triangles(self) -> np.ndarray:
        return self.first.triangles

    def __getitem__(self, rows: np.ndarray) -> "DifferenceTerm":
        return DifferenceTerm(self.first[rows], self.second[rows], self.weights[rows], self.bias[rows])

    def rows(self, states: list[State], components: Components | None) -> Rows:
        one, other = self.first.rows(states, components), self.second.rows(states, components)
        residuals = one.residuals - other.residuals - self.bias
        if one.jacobian is None or other.jacobian is None or one.unknowns is None or other.unknowns is None:
            return Rows(residuals)
        # Both list their unknowns in the same order, so the shared ones are in the same columns.
        own = one.unknowns != other.unknowns
        jacobian = np.concatenate([one.jacobian, -other.jacobian[..., own]], axis=2)
        jacobian[..., : len(own)] -= other.jacobian * ~own
        return Rows(residuals, jacobian, np.concatenate([one.unknowns, other.unknowns[own]]))


Term = PointTerm | ColorTerm | DifferenceTerm


def _through_unit(slopes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(N, R, 3) derivatives by (N, 3) vectors, from those by their directions."""
    inverse = 1 / np.sqrt(np.einsum("ni,ni->n", vectors, vectors) + 1e-30)
    directions = vectors * inverse[:, None]
    along = np.einsum("nri,ni->nr", slopes, directions)
    return (slopes - np.einsum("nr,ni->nri", along, directions)) * inverse[:, None, None]
