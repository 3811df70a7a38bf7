"""Eyeballs, teeth and the linings of the mouth and eye sockets, drawn for ICT-FaceKit's mean head, in mm."""

from dataclasses import dataclass

import numpy as np

from shapelift.face.model.morphable import Region

# Distance from the eye's axis and colour of each ring: pupil, iris, limbus, white.
_EYE_RINGS = (
    (1.8, (0.03, 0.03, 0.03)),
    (2.3, (0.27, 0.21, 0.15)),
    (4.6, (0.33, 0.28, 0.22)),
    (5.6, (0.17, 0.15, 0.14)),
    (6.3, (0.74, 0.70, 0.68)),
    (8.5, (0.80, 0.75, 0.72)),
    (11.0, (0.77, 0.69, 0.66)),
    (13.2, (0.72, 0.58, 0.55)),
)
EYE_SPOKES = 20
IRIS_RINGS = slice(1 + EYE_SPOKES, 1 + 4 * EYE_SPOKES)
"""The vertices of an eyeball that carry the iris's colour."""
_ENAMEL, _GAP, _GUM = (0.84, 0.79, 0.70), (0.55, 0.47, 0.40), (0.62, 0.30, 0.30)
_UPPER_WIDTHS, _LOWER_WIDTHS = (8.6, 6.6, 7.6, 7.0, 6.8, 10.0), (5.4, 5.9, 6.9, 7.0, 7.1, 11.0)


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
    polar = np.r_[np.arcsin(np.array([ring[0] for ring in _EYE_RINGS]) / radius), np.radians([85, 120])]
    colors = np.array([ring[1] for ring in _EYE_RINGS] + 2 * [_EYE_RINGS[-1][1]])
    around = np.exp(2j * np.pi * np.arange(EYE_SPOKES) / EYE_SPOKES)
    colors = np.vstack([colors[0], colors.repeat(EYE_SPOKES, axis=0)])
    polar, around = np.r_[0, polar.repeat(EYE_SPOKES)], np.r_[0, np.tile(around, len(polar))]
    across = radius * np.sin(polar) * around
    bulge = 1.2 * np.maximum(1 - (radius * polar / 6.5) ** 2, 0)
    vertices = center + np.column_stack([across.real, across.imag, radius * np.cos(polar) + bulge])
    disc = around * np.tanh(polar) / 2
    uv = np.column_stack([disc.real, disc.imag]) + 0.5
    return Part(vertices, _disc_faces(len(vertices), EYE_SPOKES), uv, colors, Region.EYES)


def teeth(upper: bool) -> Part:
    """Twelve teeth on a parabolic arch: gum, crown, biting edge and the surface behind it."""
    ends = np.r_[0, np.cumsum(_UPPER_WIDTHS if upper else _LOWER_WIDTHS)]
    half = np.r_[(ends[:-1, None] + np.diff(ends)[:, None] * [0, 0.15, 0.85]).ravel(), ends[-1]]
    along = np.r_[-half[:0:-1], half]
    gap = np.arange(len(along)) % 3 == 0
    x = np.linspace(-32, 32, 401)
    z = (107.0 if upper else 104.5) - 0.028 * x**2 - 2.2e-5 * x**4
    length = np.r_[0, np.hypot(np.diff(x), np.diff(z)).cumsum()]
    x, z = (np.interp(along, length - length[200], each) for each in (x, z))
    edge, up = (-35.0, 1) if upper else (-34.0, -1)
    edge = edge + 0.0012 * along**2
    rows, colors = [], []
    for height, inset, color in (
        (15, 2.0, _GUM),
        (9.5, 0.9, _GUM),
        (8, 0.3, None),
        (0, 0, None),
        (1, 5, None),
    ):
        shrink = 1 - (inset + 0.5 * gap) / 30
        rise = height + gap * (0.6 if height < 5 else -1.5)
        rows.append(np.column_stack([x * shrink, edge + up * rise, 77 + (z - 77) * shrink]))
        shade = 1 - 0.5 * (along[:, None] / ends[-1]) ** 2  # little light reaches the back of a mouth
        colors.append(shade * (color or np.where(gap[:, None], _GAP, _ENAMEL)))
    grid = np.arange(len(rows) * len(along)).reshape(len(rows), -1)
    u, v = np.meshgrid((along / ends[-1] + 1) / 2, np.array([1, 0.8, 0.7, 0.2, 0]))
    faces = _strip_faces(grid)[:, ::up]
    return Part(
        np.vstack(rows), faces, np.column_stack([u.ravel(), v.ravel()]), np.vstack(colors), Region.TEETH
    )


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
