"""The silhouette term: the model's contour is drawn towards edges in the photo."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import unit
from shapelift.face.fitting.spline import spline
from shapelift.face.fitting.terms import PointTerm
from shapelift.face.pixels import Window
from shapelift.face.rendering.renderer import GBuffer

# In millimetres on the face.
_LEAST_DROP = 12.0  # behind a contour; less is only a crease
_SEARCH_STEP = 0.4
_NEIGHBOURHOOD = 3.5  # a true edge runs on for at least this far
_NOISE = 0.5
_LENGTH_A_VOTE = 70.0

_FAINT_EDGE = 0.025  # change of the logarithm of colour in a millimetre


@dataclass(frozen=True, eq=False)
class Contour:
    """N visible points where the face turns away from the camera."""

    triangles: np.ndarray
    blends: np.ndarray
    pixels: np.ndarray
    """(N, 2) in the photo."""
    outward: np.ndarray
    """(N, 2) unit normals in the photo."""


def find_contour(gbuffer: GBuffer, edges: np.ndarray) -> Contour:
    """The contour's crossings of (E, 2) edges."""
    facing = gbuffer.facing[edges]
    crossed = facing[:, 0] * facing[:, 1] < 0
    edges, share = edges[crossed], facing[crossed, 0] / (facing[crossed, 0] - facing[crossed, 1])
    triangles, blends = edges[:, [0, 1, 1]], np.column_stack([1 - share, share, 0 * share])
    seen = np.einsum("nk,nki->ni", blends, gbuffer.seen[triangles])
    outward = unit(np.einsum("nk,nki->ni", blends, gbuffer.normals[triangles])[:, :2] * (1, -1))
    points = gbuffer.camera.to_pixels(seen)
    beyond = gbuffer.depth_at(gbuffer.window.from_photo(points[:, :2]) + 1.5 * outward)
    kept = beyond > points[:, 2] + _LEAST_DROP
    return Contour(np.ascontiguousarray(triangles[kept]), blends[kept], points[kept, :2], outward[kept])


def outline_term(
    view: int,
    contour: Contour,
    bare: np.ndarray,
    picture: np.ndarray,
    window: Window,
    scale: float,
    reach: float,
) -> PointTerm:
    """Looks for an edge about `reach` millimetres across the contour, where the (V,) `bare` weights allow.

    A faint edge, or one of several, counts for less: the whole profile of edge strength is read as a
    likelihood, whose spread is added to the noise.
    """
    offsets = np.arange(-2.5 * reach, 2.5 * reach + 1e-6, _SEARCH_STEP)
    probes = contour.pixels[:, None] + scale * offsets[:, None] * contour.outward[:, None]
    gradients = spline(picture, window.from_photo(probes.reshape(-1, 2)))[1].reshape(*probes.shape[:2], 3, 2)
    change = np.einsum("nscp,np->nsc", gradients, contour.outward) * window.zoom * scale
    gaps = np.linalg.norm(contour.pixels[:, None] - contour.pixels, axis=2) / scale
    nearness = np.exp(-((gaps / _NEIGHBOURHOOD) ** 2) / 2) * (contour.outward @ contour.outward.T > 0.5)
    density = nearness.sum(axis=1)
    strength = nearness @ np.linalg.norm(change, axis=2) / density[:, None]
    peak = strength.max(axis=1, initial=0)
    belief = (strength / (peak[:, None] + 1e-9) + 1e-3) ** 6 * np.exp(-((offsets / reach) ** 2) / 2)
    belief /= belief.sum(axis=1, keepdims=True)
    shift = belief @ offsets
    noise = np.sqrt(np.maximum(belief @ offsets**2 - shift**2, 0) + _NOISE**2)

    lengths = np.sqrt(2 * np.pi) * _NEIGHBOURHOOD / density
    weights = (
        lengths
        / _LENGTH_A_VOTE
        * bare[contour.triangles[:, 0]]
        * peak**2
        / (peak**2 + (2 * _FAINT_EDGE) ** 2)
    )
    whitening = np.zeros((len(shift), 2, 2))
    whitening[:, 0] = contour.outward / (scale * noise[:, None])
    targets = contour.pixels + scale * shift[:, None] * contour.outward
    return PointTerm(view, contour.triangles, weights, contour.blends, targets, whitening)[weights > 1e-3]
