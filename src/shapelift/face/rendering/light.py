"""Phong light and the camera's colour response (Blanz and Vetter 1999, section 4), with derivatives.

Two departures from the paper: light adds up in linear units and is then gamma-encoded, as in a real
camera; and the ambient light may vary with direction, or else the shape bends to explain a second lamp.
"""

import math
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

GAMMA = 2.2
SHININESS = 12
LUMINANCE = np.array([0.3, 0.59, 0.11])
_BLACK = 1e-3  # keeps the encoding's slope finite
_LEAST_AMBIENT = 0.05

# Where each field lies in `Light.vector`.
AMBIENT, DIRECTED, AZIMUTH, ELEVATION, SPECULAR, CONTRAST = slice(0, 3), slice(3, 6), 6, 7, 8, 9
GAIN, OFFSET, HARMONICS = slice(10, 13), slice(13, 16), slice(16, 24)
LIGHT_SIZE = 24


@dataclass(frozen=True)
class Light:
    """Directions are in the camera's frame. Colours are red, green and blue."""

    ambient: tuple[float, ...] = (0.55, 0.55, 0.55)
    directed: tuple[float, ...] = (0.6, 0.6, 0.6)
    azimuth: float = 0.0
    """Degrees from the camera towards the picture's right."""
    elevation: float = 20.0
    """Degrees above the camera."""
    specular: float = 0.03
    contrast: float = 1.0
    """Colour contrast: 0 gives a grey picture."""
    gain: tuple[float, ...] = (1.0, 1.0, 1.0)
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    harmonics: tuple[float, ...] = (0.0,) * 8
    """How the ambient light varies with the normal: spherical harmonics of order 1 and 2."""

    @property
    def vector(self) -> np.ndarray:
        """(24,) all fields in order."""
        return np.hstack(astuple(self))

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> "Light":
        v: Any = tuple(vector.tolist())
        fields = (AMBIENT, DIRECTED, AZIMUTH, ELEVATION, SPECULAR, CONTRAST, GAIN, OFFSET, HARMONICS)
        return cls(*(v[field] for field in fields))

    @cached_property
    def frame(self) -> np.ndarray:
        """(3, 3) rows: the directions in which azimuth and elevation grow, and that towards the light."""
        a, e = math.radians(self.azimuth), math.radians(self.elevation)
        sa, ca, se, ce = math.sin(a), math.cos(a), math.sin(e), math.cos(e)
        return np.array([[ca, 0, -sa], [-sa * se, ce, -ca * se], [sa * ce, se, ca * ce]])

    @cached_property
    def response(self) -> np.ndarray:
        """(3, 3) the colour contrast and the gain as one matrix."""
        return np.array(self.gain)[:, None] * (self.contrast * np.eye(3) + (1 - self.contrast) * LUMINANCE)


class Slopes(NamedTuple):
    """Derivatives of (N, 3) colours: each is (N, 3, size of the variable)."""

    albedo: np.ndarray
    normal: np.ndarray
    view: np.ndarray
    light: np.ndarray


class Shading:
    """The colours of N surface points, given in the camera's frame.

    `albedo` is (N, 3) sRGB, `normals` and `views` are (N, 3) unit vectors, the latter towards the
    camera, and `lit` is (N,) from 0 in a cast shadow to 1 outside it.
    """

    def __init__(
        self, light: Light, albedo: np.ndarray, normals: np.ndarray, views: np.ndarray, lit: np.ndarray
    ) -> None:
        self.light, self.normals, self.views, self.lit = light, normals, views, lit
        towards = light.frame[2]
        self.albedo = np.maximum(albedo, 0)
        self.reflectance = self.albedo**GAMMA
        self.cosine = normals @ towards
        self.facing = np.einsum("ni,ni->n", normals, views)
        self.mirrored = np.maximum(2 * self.cosine * self.facing - views @ towards, 0) * (self.cosine > 0)
        self.lobe = lit * self.mirrored**SHININESS
        self.harmonics = _harmonics(normals)
        self.sky = np.maximum(1 + self.harmonics @ light.harmonics, _LEAST_AMBIENT)
        self.sun = lit * np.maximum(self.cosine, 0)
        self.diffuse = np.outer(self.sky, light.ambient) + np.outer(self.sun, light.directed)
        highlight = np.outer(light.specular * self.lobe, light.directed)
        self.linear = self.reflectance * self.diffuse + highlight + _BLACK
        self.encoded = self.linear ** (1 / GAMMA)
        self.colors = self.encoded @ light.response.T + light.offset

    def slopes(self, outer: np.ndarray) -> Slopes:
        """Derivatives of a function of the colours, whose own (N, 3, 3) derivatives are `outer`."""
        light, normals, views, (across, up, towards) = self.light, self.normals, self.views, self.light.frame
        count = len(normals)
        by_encoded = (outer.reshape(-1, 3) @ light.response).reshape(count, 3, 3)
        by_linear = by_encoded * (self.encoded / (GAMMA * self.linear))[:, None]
        by_diffuse = by_linear * self.reflectance[:, None]
        by_sky = _times(by_diffuse, light.ambient) * (self.sky > _LEAST_AMBIENT)[:, None]
        by_cosine = _times(by_diffuse, light.directed) * (self.lit * (self.cosine > 0))[:, None]
        by_highlight = _times(by_linear, light.directed)
        steepness = light.specular * SHININESS * self.lit * self.mirrored ** (SHININESS - 1)
        by_mirrored = by_highlight * steepness[:, None]
        by_cosine += by_mirrored * 2 * self.facing[:, None]

        by_light = np.empty((count, 3, LIGHT_SIZE), np.float32)
        by_light[..., AMBIENT] = by_diffuse * self.sky[:, None, None]
        by_light[..., DIRECTED] = by_diffuse * self.sun[:, None, None]
        by_light[..., DIRECTED] += by_linear * (light.specular * self.lobe)[:, None, None]
        for column, turn in ((AZIMUTH, across * math.cos(math.radians(light.elevation))), (ELEVATION, up)):
            change = by_cosine * (normals @ turn)[:, None] - by_mirrored * (views @ turn)[:, None]
            by_light[..., column] = change * math.radians(1)
        by_light[..., SPECULAR] = by_highlight * self.lobe[:, None]
        chroma = self.encoded - (self.encoded @ LUMINANCE)[:, None]
        by_light[..., CONTRAST] = np.einsum("nrc,nc->nr", outer, chroma * light.gain)
        by_light[..., GAIN] = outer * ((self.colors - light.offset) / light.gain)[:, None]
        by_light[..., OFFSET] = outer
        by_light[..., HARMONICS] = _outer(by_sky, self.harmonics)

        by_facing = by_mirrored * 2 * self.cosine[:, None]
        by_normal = _outer(by_sky, _harmonics_gradient(normals, light.harmonics))
        by_normal += by_cosine[..., None] * towards + _outer(by_facing, views)
        by_view = _outer(by_facing, normals) - by_mirrored[..., None] * towards
        by_albedo = by_linear * (self.diffuse * GAMMA * self.reflectance / (self.albedo + 1e-12))[:, None]
        return Slopes(by_albedo, by_normal, by_view, by_light)


def _times(matrices: np.ndarray, color: tuple[float, ...]) -> np.ndarray:
    return (matrices.reshape(-1, 3) @ color).reshape(-1, 3)


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nr,ni->nri", first, second)


def _harmonics(normals: np.ndarray) -> np.ndarray:
    """(N, 8), shifted to average about zero over a face, so that they leave its brightness alone."""
    x, y, z = normals.T
    return np.column_stack([x, y, z - 0.75, x * y, x * z, y * z, (x * x - y * y) / 2, z * z - 0.6])


def _harmonics_gradient(normals: np.ndarray, h: tuple[float, ...]) -> np.ndarray:
    return h[:3] + normals @ np.array([[h[6], h[3], h[4]], [h[3], -h[6], h[5]], [h[4], h[5], 2 * h[7]]])
