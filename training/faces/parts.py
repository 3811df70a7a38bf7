"""Eyeballs, teeth, tongue and the linings of the mouth and eye sockets, drawn in mm for an adult head."""

from dataclasses import dataclass

import numpy as np

from shapelift.face.model.morphable import Region

# Distance from the eye's axis and colour of each ring: pupil, iris, limbus, white.
_EYE_RINGS = (
    (1.9, (0.02, 0.02, 0.02)),
    (2.3, (0.24, 0.18, 0.13)),
    (3.4, (0.34, 0.27, 0.19)),
    (4.9, (0.30, 0.26, 0.21)),
    (5.8, (0.14, 0.13, 0.12)),
    (6.4, (0.72, 0.68, 0.66)),
    (8.5, (0.79, 0.74, 0.71)),
    (11.0, (0.76, 0.68, 0.65)),
    (13.2, (0.69, 0.56, 0.53)),
)
EYE_SPOKES = 28
IRIS_RINGS = slice(1 + EYE_SPOKES, 1 + 5 * EYE_SPOKES)
"""The vertices of an eyeball that carry the iris's colour."""
PUPIL = 0
EQUATOR = 1 + len(_EYE_RINGS) * EYE_SPOKES + np.array([0, EYE_SPOKES // 2])
"""Two vertices that lie opposite each other on an eyeball."""
_CORNEA_BULGE, _IRIS_FIBRES = 0.7, 0.12
_ENAMEL, _GAP, _GUM = (0.86, 0.82, 0.74), (0.62, 0.54, 0.46), (0.66, 0.36, 0.35)
_TONGUE = np.array([0.66, 0.33, 0.34])
_UPPER_WIDTHS, _LOWER_WIDTHS = (8.6, 6.6, 7.6, 7.0, 6.8, 10.0), (5.4, 5.9, 6.9, 7.0, 7.1, 11.0)
_ARCH_DEPTH = 30.0  # from the incisors to the middle of the mouth


@dataclass(frozen=True, eq=False)
class Part:
    vertices: np.ndarray
    faces: np.ndarray
    uv: np.ndarray
    """(V, 2) from 0 to 1."""
    colors: np.ndarray
    region: Region


def eyeball(center: np.ndarray, radius: float) -> Part:
    """A ball with a corneal bulge that looks along +Z, open at the back. Its first vertex is the pupil's."""
    polar = np.r_[np.arcsin(np.array([ring[0] for ring in _EYE_RINGS]) / radius), np.radians([90, 125])]
    colors = np.array([ring[1] for ring in _EYE_RINGS] + 2 * [_EYE_RINGS[-1][1]])
    spokes = np.arange(EYE_SPOKES)
    around = np.exp(2j * np.pi * spokes / EYE_SPOKES)
    colors = np.vstack([colors[0], colors.repeat(EYE_SPOKES, axis=0)])
    colors[IRIS_RINGS] *= 1 + _IRIS_FIBRES * np.tile(np.cos(np.pi * spokes) * around.imag, 4)[:, None]
    polar, around = np.r_[0, polar.repeat(EYE_SPOKES)], np.r_[0, np.tile(around, len(polar))]
    across = radius * np.sin(polar) * around
    bulge = _CORNEA_BULGE * np.maximum(1 - (radius * polar / 6.5) ** 2, 0)
    vertices = center + np.column_stack([across.real, across.imag, radius * np.cos(polar) + bulge])
    disc = around * np.tanh(1.5 * polar) / 2
    uv = np.column_stack([disc.real, disc.imag]) + 0.5
    return Part(vertices, _disc_faces(len(vertices), EYE_SPOKES), uv, colors, Region.EYES)


def teeth(stomion: np.ndarray, upper: bool) -> Part:
    """Twelve teeth on a parabolic arch behind the point where the lips meet: gum, crown, edge and back."""
    ends = np.r_[0, np.cumsum(_UPPER_WIDTHS if upper else _LOWER_WIDTHS)]
    half = np.r_[(ends[:-1, None] + np.diff(ends)[:, None] * [0, 0.1, 0.5, 0.9]).ravel(), ends[-1]]
    along = np.r_[-half[:0:-1], half]
    gap, middle = np.arange(len(along)) % 4 == 0, np.arange(len(along)) % 4 == 2
    x = np.linspace(-32, 32, 401)
    z = (-7.0 if upper else -9.5) - 0.028 * x**2 - 2.2e-5 * x**4
    length = np.r_[0, np.hypot(np.diff(x), np.diff(z)).cumsum()]
    x, z = (np.interp(along, length - length[200], each) for each in (x, z))
    edge, up = (-2.8, 1) if upper else (-1.2, -1)
    edge = edge + 0.0016 * along**2  # the curve of Spee
    rows, colors = [], []
    for height, inset, color in (
        (16, 2.2, _GUM),
        (9.6, 0.9, _GUM),
        (8.8, 0.6, None),
        (4, -0.1, None),
        (0, 0, None),
        (1, 4, None),
    ):
        shrink = 1 - (inset + 0.5 * gap - 0.2 * middle) / _ARCH_DEPTH
        rise = height + (0.7 * gap if height < 2 else (0.6 * middle - 2.2 * gap) * (height > 5))
        depth = (z + _ARCH_DEPTH) * shrink - _ARCH_DEPTH
        rows.append(stomion + np.column_stack([x * shrink, edge + up * rise, depth]))
        shade = 1 - 0.55 * (along[:, None] / ends[-1]) ** 2  # little light reaches the back of a mouth
        colors.append(shade * (1 if upper else 0.9) * (color or np.where(gap[:, None], _GAP, _ENAMEL)))
    grid = np.arange(len(rows) * len(along)).reshape(len(rows), -1)
    u, v = np.meshgrid((along / ends[-1] + 1) / 2, np.array([1, 0.82, 0.75, 0.45, 0.15, 0]))
    faces = _strip_faces(grid)[:, ::up]
    return Part(
        np.vstack(rows), faces, np.column_stack([u.ravel(), v.ravel()]), np.vstack(colors), Region.TEETH
    )


def tongue(stomion: np.ndarray) -> Part:
    """A flat, grooved body that lies inside the lower teeth. Its first vertex is the tip."""
    spokes, depths = 14, np.array([0.8, 3, 7, 12, 18, 25, 33, 42])
    around = np.tile(np.exp(2j * np.pi * (np.arange(spokes) + 0.5) / spokes), len(depths))
    around, depths = np.r_[0, around], np.r_[0, depths.repeat(spokes)]
    girth = np.sqrt(1 - (1 - np.minimum(depths / 24, 1)) ** 2)
    x = 18 * girth * around.real
    groove = 1.2 * np.exp(-((x / 4) ** 2)) * girth * (around.imag > 0)
    y = -7.5 + 5 * girth * around.imag - groove + 2 * np.sin(np.pi * depths / 42)
    colors = np.outer(1 - 0.65 * depths / 42 - 0.06 * groove, _TONGUE)
    disc = around * np.sqrt(depths / 42) / 2
    vertices, uv = stomion + np.column_stack([x, y, -15 - depths]), np.column_stack([disc.real, disc.imag])
    return Part(vertices, _disc_faces(len(vertices), spokes), uv + 0.5, colors, Region.CAVITY)


def lining(rings: list[np.ndarray], end: np.ndarray, colors: list[tuple[float, ...]]) -> Part:
    """A pouch that starts at a boundary loop, `rings[-1]`, and closes at `end`; `colors` run from the end."""
    count = len(rings[0])
    vertices, rings_out = np.vstack([end, *rings]), np.arange(1, len(rings) + 1) / len(rings)
    disc = np.r_[0, np.outer(rings_out, np.exp(-2j * np.pi * np.arange(count) / count)).ravel()] / 2
    shades = np.vstack([colors[0], np.repeat(colors[1:], count, axis=0)])
    faces = _disc_faces(len(vertices), count)[:, ::-1]
    return Part(vertices, faces, np.column_stack([disc.real, disc.imag]) + 0.5, shades, Region.CAVITY)


def _disc_faces(count: int, spokes: int) -> np.ndarray:
    """Faces for a centre vertex followed by rings."""
    grid = np.arange(1, count).reshape(-1, spokes)
    grid = np.column_stack([grid, grid[:, 0]])
    return np.vstack([np.column_stack([0 * grid[0, 1:], grid[0, :-1], grid[0, 1:]]), _strip_faces(grid)])


def _strip_faces(grid: np.ndarray) -> np.ndarray:
    a, b, c, d = grid[:-1, :-1].ravel(), grid[1:, :-1].ravel(), grid[1:, 1:].ravel(), grid[:-1, 1:].ravel()
    return np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
