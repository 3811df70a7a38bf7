"""Pictures of results that are not meshes, as (H, W, 3) uint8 arrays."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.core.images import to_uint8
from shapelift.core.pictures import heat_colors

_TEXT_SIZE, _LINE = 13, 20
_LONGEST_NAME = 24


def draw_legend(names: Sequence[str], colors: np.ndarray, height: int) -> np.ndarray:
    """Swatches with their names, in as many columns as `height` needs."""
    rows, column_width = max(1, height // _LINE - 1), 70
    picture = Image.new("RGB", (-(-len(names) // rows) * column_width, height), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(_TEXT_SIZE)
    for index, (name, color) in enumerate(zip(names, to_uint8(colors).tolist(), strict=True)):
        x, y = index // rows * column_width, (index % rows + 0.5) * _LINE
        pen.rectangle((x, y, x + 14, y + 14), tuple(color))
        pen.text((x + 20, y + 7), name, "black", font, anchor="lm")
    return np.array(picture)


def draw_confusion(names: Sequence[str], confusion: np.ndarray, iou: np.ndarray) -> np.ndarray:
    """Each row shows in percent what one true class was taken for, and ends with its IoU."""
    font, count = ImageFont.load_default(_TEXT_SIZE), len(names)
    names = [name[:_LONGEST_NAME] for name in names]
    cell = max(2, min(44, 1100 // count))
    margin, side = 16 + int(max(font.getlength(name) for name in [*names, "true"])), cell * count
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)

    beside = Image.new("RGB", (margin, side), "white")
    for row, name in enumerate(names if cell >= _TEXT_SIZE else ()):
        ImageDraw.Draw(beside).text((margin - 8, (row + 0.5) * cell), name, "black", font, anchor="rm")
    picture = Image.new("RGB", (margin + side + 60, 30 + side + margin + _LINE), "white")
    picture.paste(beside, (0, 30))
    picture.paste(beside.rotate(90, expand=True), (margin, 30 + side))
    grid = to_uint8(heat_colors(shares)).repeat(cell, axis=0).repeat(cell, axis=1)
    picture.paste(Image.fromarray(grid), (margin, 30))

    pen = ImageDraw.Draw(picture)
    pen.text((margin - 8, 16), "true", "gray", font, anchor="rm")
    pen.text((margin + side + 10, 16), "IoU", "gray", font, anchor="lm")
    pen.text((margin + side / 2, picture.height - 14), "predicted", "gray", font, anchor="mm")
    for row in range(count if cell >= 2 * _TEXT_SIZE else 0):
        y = 30 + (row + 0.5) * cell
        if np.isfinite(iou[row]):
            pen.text((margin + side + 10, y), f"{iou[row]:.3f}", "black", font, anchor="lm")
        for column in np.flatnonzero(shares[row] >= 0.005):
            share, x = shares[row, column], margin + (column + 0.5) * cell
            pen.text((x, y), f"{100 * share:.0f}", "white" if share > 0.6 else "black", font, anchor="mm")
    return np.array(picture)


def draw_scatter(points: np.ndarray, size: int = 420) -> np.ndarray:
    """(N, 2) true and predicted values, over the diagonal on which they should lie."""
    picture, font = Image.new("RGB", (size, size), "white"), ImageFont.load_default(_TEXT_SIZE)
    pen, (left, bottom, side) = ImageDraw.Draw(picture, "RGBA"), (70, size - 44, size - 94)
    low, span = (points.min(), np.ptp(points) or 1) if len(points) else (0, 1)
    pen.line([(left, bottom - side), (left, bottom), (left + side, bottom)], "gray")
    pen.line([(left, bottom), (left + side, bottom - side)], "lightgray")
    for share in (0, 0.5, 1):
        pen.text((left + share * side, bottom + 8), f"{low + share * span:.3g}", "black", font, anchor="mt")
        pen.text((left - 8, bottom - share * side), f"{low + share * span:.3g}", "black", font, anchor="rm")
    pen.text((left + side / 2, size - 4), "true", "gray", font, anchor="mb")
    pen.text((left, bottom - side - 12), "predicted", "gray", font, anchor="mb")
    radius, opacity = (3, 200) if len(points) < 500 else (1, 90)
    for x, y in ((points - low) / span * (side, -side) + (left, bottom)).tolist():
        pen.circle((x, y), radius, (40, 100, 200, opacity))
    return np.array(picture)
