"""A hairstyle as geometry and paint: the shell round the skull, and strands for it and for the scalp."""

import numpy as np
from scipy import ndimage

from shapelift.face.head.hair import Hair
from shapelift.face.head.head import Head
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.hairstyle import Hairstyle
from shapelift.face.texture.region_masks import region_masks
from shapelift.face.texture.scalp import BEARINGS, DEPTHS, EQUATOR, RADIUS, ScalpGrid

# In millimetres.
_SUNK = 2.0  # the shell's edge lies under the skin
_OVER_EARS, _CLEAR_OF_EARS = 17.0, 4.0
_TAPER = 2.6  # the way from the edge to the full thickness, over that thickness
_HORSESHOE_DEPTH = 112.0  # below this, hair outlasts baldness
_LYING_ROWS, _HANGING_ROWS = 16, 14

_LOCKS = 0.07  # the share by which the thickness varies from lock to lock
_REPEATS = 2  # of the strands' picture on each side, there and back
_STRAND_GRIDS, _STRAND_CONTRAST = ((3, 16), (4, 60), (6, 200)), 0.075


def scalp_coverage(style: Hairstyle, grid: ScalpGrid, margin: float = 0.0) -> np.ndarray:
    """(V,) from 0 on bare skin to 1 where hair grows, or within `margin` millimetres of it."""
    coverage = smoothstep(np.interp(grid.bearings, BEARINGS, style.hairline) - grid.depths + margin, -6, 5)
    if style.is_bald_on_top:
        coverage *= smoothstep(grid.depths, _HORSESHOE_DEPTH - 14, _HORSESHOE_DEPTH + 8)
        coverage *= smoothstep(np.abs(grid.bearings), 52, 70)
    return coverage


def hair_shell(head: Head, grid: ScalpGrid, style: Hairstyle, color: np.ndarray, island: np.ndarray) -> Hair:
    """The shell, with UVs in the (2, 2) `island`. It has the same faces for every style."""
    hanging = smoothstep(np.abs(BEARINGS), 62, 76) * (style.length > 0)
    ends = style.hairline + hanging * np.maximum(style.length - style.hairline, 0) + _SUNK
    bends = np.minimum(0.75 * ends, EQUATOR)
    depths = np.hstack(
        [
            np.linspace(0.5, bends, _LYING_ROWS, endpoint=False, axis=1),
            np.linspace(bends, ends, _HANGING_ROWS, axis=1),
        ]
    )
    places = np.broadcast_arrays(np.arange(len(BEARINGS))[:, None], depths / DEPTHS[1])

    def at_rows(values: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(values, places, order=1, mode="nearest")

    axis, radii = grid.skull(head.neutral.vertices)
    below = DEPTHS > EQUATOR
    drape = radii[:, [below.argmax()]] - 0.06 * (DEPTHS - EQUATOR)
    radii = radii + hanging[:, None] * below * np.maximum(drape - radii, 0)
    thickness = np.interp(depths, DEPTHS, style.thickness)
    ears = (
        hanging[:, None]
        * smoothstep(np.abs(depths - EQUATOR - 30), 100, 30)
        * smoothstep(np.abs(BEARINGS[:, None]), 150, 115)
    )
    thickness *= 1 - 0.35 * smoothstep(np.abs(BEARINGS[:, None]), 100, 170) * smoothstep(
        depths, 30, 120
    )  # flatter behind
    thickness *= 1 + _LOCKS * np.random.default_rng(0).normal(size=(len(BEARINGS), 1)) * smoothstep(
        depths, 10, 110
    )
    over_ears = max(_OVER_EARS, _ears_reach(head, grid, axis, radii) + _CLEAR_OF_EARS)
    thickness = np.maximum(thickness, over_ears * ears)
    inside = _distance_from_edge(depths, ends)
    rounding = np.sin(np.pi / 2 * np.minimum(inside / (_TAPER * thickness + 8), 1))
    lift = (thickness + _SUNK) * np.maximum(rounding, ears * smoothstep(inside, 0, 12)) - _SUNK
    points = np.dstack(
        [at_rows(axis[..., k]) + (at_rows(radii) + lift) * at_rows(grid.outward[..., k]) for k in range(3)]
    )

    roots = grid.vertices[places[0], np.rint(np.minimum(depths, EQUATOR) / DEPTHS[1]).astype(int), 0]
    across = np.abs((BEARINGS[:, None] * _REPEATS / 180) % 2 - 1)
    uv = np.dstack(np.broadcast_arrays(across, 1 - depths / ends.max())).reshape(-1, 2)
    return Hair(
        roots.ravel(),
        (points - head.neutral.vertices[roots]).reshape(-1, 3),
        _ring_faces(*depths.shape),
        island[0] + uv * (island[1] - island[0]),
        np.tile(color, (depths.size, 1)),
    )


def strands(height: int, width: int) -> np.ndarray:
    """(height, width) factors about 1 on hair's colour. The strands run down."""
    rng = np.random.default_rng(0)
    layers = (
        ndimage.zoom(rng.normal(size=grid), np.divide((height, width), grid), order=1)
        for grid in _STRAND_GRIDS
    )
    return np.exp(_STRAND_CONTRAST * sum(layers))


def _ears_reach(head: Head, grid: ScalpGrid, axis: np.ndarray, radii: np.ndarray) -> float:
    """How far the ears stand out from the (B, D) radii."""
    rows = region_masks(head.model).ears > 0.5
    at = (
        np.abs(grid.bearings[rows, None] - BEARINGS).argmin(axis=1),
        np.abs(grid.depths[rows, None] - DEPTHS).argmin(axis=1),
    )
    reach = ((head.neutral.vertices[rows] - axis[at]) * grid.outward[at]).sum(axis=1) - radii[at]
    return float(reach.max(initial=0))


def _distance_from_edge(depths: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(B, R) along the shell to where it ends, downwards or sideways."""
    apart = np.radians(np.abs((BEARINGS[:, None] - BEARINGS + 180) % 360 - 180))
    girth = RADIUS * np.sin(np.minimum(depths / RADIUS, np.pi / 2))
    return np.hypot(apart[:, None] * girth[..., None], np.maximum(ends - depths[..., None], 0)).min(axis=2)


def _ring_faces(columns: int, rows: int) -> np.ndarray:
    """A grid that closes on itself sideways, with a fan over its first row."""
    grid = np.arange(columns * rows).reshape(columns, rows)
    following = np.roll(grid, -1, axis=0)
    a, b, c, d = (each.ravel() for each in (grid[:, :-1], grid[:, 1:], following[:, 1:], following[:, :-1]))
    fan = np.column_stack([np.full(columns - 2, grid[0, 0]), grid[1:-1, 0], grid[2:, 0]])
    return np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d]), fan])
