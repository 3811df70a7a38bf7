"""The sRGB curve, and texture lookup."""

import numpy as np


def to_linear(colors: np.ndarray) -> np.ndarray:
    """Linear light for sRGB colours from 0 to 1."""
    colors = np.clip(colors, 0, 1)
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def to_srgb(light: np.ndarray) -> np.ndarray:
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def to_bytes(colors: np.ndarray) -> np.ndarray:
    return (np.clip(colors, 0, 1) * 255 + 0.5).astype(np.uint8)


def from_numbers(colors: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, for a format that may also count them to 255."""
    return colors / (255 if colors.max(initial=0) > 1.5 else 1)


def sample_texture(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    """(N, 3) bilinear samples, from 0 to 1, of a repeating uint8 texture at (N, 2) coordinates with v up."""
    height, width = texture.shape[:2]
    x, y = uv[:, 0] * width - 0.5, (1 - uv[:, 1]) * height - 0.5
    left, top = np.floor(x).astype(np.int64), np.floor(y).astype(np.int64)
    across, down = (x - left).astype(np.float32)[:, None], (y - top).astype(np.float32)[:, None]
    texels, columns = texture.reshape(-1, 3), (left % width, (left + 1) % width)
    above, below = (
        texels.take(row + columns[0], axis=0) * (1 - across) + texels.take(row + columns[1], axis=0) * across
        for row in (top % height * width, (top + 1) % height * width)
    )
    return (above + (below - above) * down) / 255
