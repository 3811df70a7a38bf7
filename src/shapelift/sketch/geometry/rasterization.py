"""Rasterising polylines. Lengths are in pixels."""

import numpy as np
from PIL import Image, ImageDraw

from shapelift.sketch.geometry.polylines import xy

_SUPERSAMPLING = 2


def inked(
    polylines: list[np.ndarray], shape: tuple[int, int], width: float, solids: list[np.ndarray] | None = None
) -> np.ndarray:
    """(H, W) uint8 cover of a round pen, and of filled polygons."""
    image = Image.new("L", (shape[1] * _SUPERSAMPLING, shape[0] * _SUPERSAMPLING))
    pen, thickness = ImageDraw.Draw(image), max(1, round(width * _SUPERSAMPLING))

    def placed(points: np.ndarray) -> np.ndarray:
        return xy((points + 0.5 + 0.5j) * _SUPERSAMPLING)

    for points in polylines:
        places = placed(np.append(points[:-1:2], points[-1]))
        pen.line(places.ravel().tolist(), 255, thickness)
        if thickness > 2:
            reach = (thickness - 1) / 2
            for box in np.hstack([places - reach, places + reach]).tolist():
                pen.ellipse(box, 255)
    for polygon in solids or []:
        pen.polygon(placed(polygon).ravel().tolist(), 255)
    return np.asarray(image.reduce(_SUPERSAMPLING))
