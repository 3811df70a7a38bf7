"""Photos cut upright round the whole head, all to one size."""

import numpy as np

from shapelift.core.images import to_uint8
from shapelift.face.landmarks.crops import CROP_RADIUS_MM, Crop
from shapelift.face.landmarks.pyramid import Pyramid
from training.landmarker.examples import LEVELS, Example, hull_mask, opaque

SIDE, _RADIUS_MM = 192, 200.0
PIXEL_MM = 2 * _RADIUS_MM / SIDE


def whole_head(example: Example) -> Example:
    """Its alpha is 0 beyond the photo."""
    crop, source = example.crop.resized(_RADIUS_MM), example.levels[0]
    pixels = opaque(Pyramid(source[..., :3]).cut(crop, SIDE))
    places = crop.to_picture(np.stack(np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2), axis=-1))
    pixels[((places < 0) | (places > source.shape[1::-1])).any(axis=2), 3] = 0
    points = (crop.from_picture(example.points) + 1) * SIDE / 2
    face = Crop(SIDE * (0.5 + 0.5j), complex(CROP_RADIUS_MM / PIXEL_MM))
    return Example(halvings(pixels), points, example.weights, face, example.name)


def halvings(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
    levels = [pixels]
    while len(levels) < LEVELS:
        rows = levels[-1][::2].astype(np.uint16) + levels[-1][1::2]
        levels.append(np.uint8((rows[:, ::2] + rows[:, 1::2] + 2) // 4))
    return tuple(levels)


def brightened(head: Example) -> np.ndarray:
    """(S, S, 3) uint8 for the teachers, which see little in a dim photo."""
    pixels = head.levels[0][..., :3]
    return np.uint8(np.minimum(pixels * max(1, 200 / max(np.quantile(pixels[::4, ::4], 0.99), 20)), 255))


def relit(head: Example, rng: np.random.Generator) -> np.ndarray:
    """(S, S, 3) uint8 as a casual photo might show it: dim, tinted, unevenly lit, hazy and noisy."""
    slope = np.tanh(np.tensordot(rng.normal(0, 0.7, 2), np.indices((SIDE, SIDE)) / SIDE - 0.5, 1))
    cast = rng.normal(0, 0.08, 3) + rng.normal(0.05, 0.12) * np.array([1, 0, -1])
    gain = np.exp(rng.uniform(-0.8, 0.15) + cast + slope[..., None])
    colors = (head.levels[0][..., :3] / 255 * gain) ** np.exp(rng.normal(0, 0.2))
    grey = colors.mean(axis=2, keepdims=True)
    colors = grey + (colors - grey) * np.exp(rng.normal(0, 0.3))
    return to_uint8(colors + 0.12 * rng.random() ** 2 * (1 - colors) + rng.normal(0, 0.008, colors.shape))


def cheeks(head: Example) -> np.ndarray:
    """(S, S) mask of the nose and the skin beside it."""
    parts = ([40, 47, 35, 30, 31], [41, 40, 31, 48], [46, 47, 35, 54])
    return np.any([hull_mask(head.points[part], (SIDE, SIDE)) for part in parts], axis=0)


def skin_color(head: Example) -> np.ndarray:
    """(3,) from 0 to 255, between the shadows and the highlights."""
    colors = head.levels[0][cheeks(head), :3]
    order = np.argsort(colors.sum(axis=1))
    return colors[order[int(0.35 * len(order)) : int(0.85 * len(order)) + 1]].mean(axis=0)
