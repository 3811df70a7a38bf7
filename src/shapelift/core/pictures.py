"""Preview pictures, as (H, W, 3) uint8 arrays: meshes, contact sheets and curves."""

import colorsys
import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files import MeshFile
from shapelift.core.surface import SurfacePoints

_CLAY = (0.72, 0.76, 0.84)
_INK = (40, 44, 52)
_LIGHT = unit(np.array([-0.3, 0.5, 0.8]))
_HEAT = np.array([[0.93, 0.94, 0.97], [0.99, 0.85, 0.35], [0.93, 0.4, 0.15], [0.5, 0.0, 0.2]])
_SUPERSAMPLING = 2


def palette(count: int) -> np.ndarray:
    """(count, 3) colours from 0 to 1; each differs plainly from the ones just before it."""
    hues = (0.58 + 0.381966 * np.arange(count)) % 1
    shades = [(0.6, 0.92), (0.75, 0.72), (0.4, 0.98)]
    return np.array([colorsys.hsv_to_rgb(hue, *shades[i // 5 % 3]) for i, hue in enumerate(hues)])


def heat_colors(values: np.ndarray) -> np.ndarray:
    """(..., 3) colours, pale at 0 and dark red at 1."""
    stops = np.linspace(0, 1, len(_HEAT))
    return np.stack([np.interp(values, stops, channel) for channel in _HEAT.T], axis=-1)


def draw_mesh(
    mesh: Mesh,
    face_colors: np.ndarray | None = None,
    *,
    size: int = 480,
    yaw: float = 35,
    pitch: float = 20,
    edges: bool = False,
    frame: Mesh | None = None,
) -> np.ndarray:
    """A flat-shaded view with +Y up, angles in degrees, in `face_colors` or else the mesh's own.

    Pictures that share a `frame` line up.
    """
    from shapelift.core.raster import rasterize  # sheets and curves must not wait for Numba

    (sy, sp), (cy, cp) = np.sin(np.radians([yaw, pitch])), np.cos(np.radians([yaw, pitch]))
    view = np.array([[cy, 0, -sy], [-sp * sy, cp, -sp * cy], [cp * sy, sp, cp * cy]])
    frame = frame or mesh
    center, side = frame.bounds.mean(axis=0), size * _SUPERSAMPLING
    low, high = Mesh((frame.vertices - center) @ view.T, frame.faces).bounds
    scale = 0.92 * side / ((high - low)[:2].max() or 1)
    points = ((mesh.vertices - center) @ view.T - (low + high) / 2) * scale * (1, -1, -1) + side / 2
    raster = rasterize(points, mesh.faces, side, side)
    shade = 0.4 + 0.6 * np.abs(mesh.face_normals @ view.T @ _LIGHT)
    colors = shade[:, None] * (_CLAY if face_colors is None else face_colors)
    pixels = to_uint8(np.vstack([colors, np.ones(3)]))[raster.faces]
    if face_colors is None and isinstance(mesh, MeshFile):
        shown = SurfacePoints(raster.faces[raster.mask], raster.weights[raster.mask])
        if (own := mesh.colors_at(shown)) is not None:
            pixels[raster.mask] = to_uint8(shade[shown.faces, None] * own)
    if edges:
        seen = raster.faces
        line = (seen != np.roll(seen, 1, axis=0)) | (seen != np.roll(seen, 1, axis=1))
        pixels[line] //= 2
    return np.array(Image.fromarray(pixels).reduce(_SUPERSAMPLING))


def contact_sheet(
    pictures: Sequence[np.ndarray], captions: Sequence[str] = (), columns: int | None = None
) -> np.ndarray:
    """Pictures in a grid of equal cells on white, each with its caption below."""
    columns = columns or (len(pictures) if len(pictures) <= 5 else math.ceil(math.sqrt(len(pictures))))
    height, width = (max(picture.shape[axis] for picture in pictures) for axis in (0, 1))
    gap, text_size = 8, max(11, min(18, width // 22))
    step_x, step_y = width + gap, height + gap + (2 * text_size if captions else 0)
    sheet = Image.new("RGB", (columns * step_x + gap, -(-len(pictures) // columns) * step_y + gap), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(text_size)
    for index, picture in enumerate(pictures):
        x, y = gap + index % columns * step_x, gap + index // columns * step_y
        corner = (x + (width - picture.shape[1]) // 2, y + (height - picture.shape[0]) // 2)
        sheet.paste(Image.fromarray(to_uint8(picture)), corner)
        if captions:
            pen.text((x + width / 2, y + height + text_size), captions[index], _INK, font, anchor="mm")
    return np.array(sheet)


def draw_curves(
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]], x_label: str, size: int = 480
) -> np.ndarray:
    """A line chart of named (x values, y values) on shared axes."""
    width, height = size * _SUPERSAMPLING, size * _SUPERSAMPLING * 3 // 4
    chart = Image.new("RGB", (width, height), "white")
    pen, font = ImageDraw.Draw(chart), ImageFont.load_default(12 * _SUPERSAMPLING)
    series = [np.column_stack(curve).astype(float) for curve in curves.values()]
    low, high = np.vstack(series).min(axis=0), np.vstack(series).max(axis=0)
    span = np.where(high > low, high - low, 1)
    origin, extent = np.array([110, height - 80]), np.array([width - 150, 110 - height])
    for share in np.linspace(0, 1, 5):
        (x, y), (x_value, y_value) = origin + share * extent, low + share * span
        pen.line([(origin[0], y), (origin[0] + extent[0], y)], (225, 227, 232), 2)
        pen.text((origin[0] - 12, y), f"{y_value:.3g}", _INK, font, anchor="rm")
        pen.text((x, origin[1] + 12), f"{x_value:.5g}", _INK, font, anchor="mt")
    pen.text((origin[0] + extent[0] / 2, height - 8), x_label, _INK, font, anchor="mb")
    for index, (name, points) in enumerate(zip(curves, series, strict=True)):
        color = tuple(to_uint8(0.85 * palette(index + 1)[-1]).tolist())
        pen.line((origin + (points - low) / span * extent).ravel().tolist(), color, 4, joint="curve")
        pen.text((width - 44, height / 3 + 32 * index), name, color, font, anchor="rm")
    return np.array(chart.reduce(_SUPERSAMPLING))
