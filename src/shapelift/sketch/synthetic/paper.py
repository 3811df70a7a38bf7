"""Paper, light and camera."""

import numpy as np
from PIL import Image, ImageFilter

from shapelift.core.images import to_uint8
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.tracing.page.sheet import box_corners, homography

PAPERS = ("plain", "shaded", "ruled", "squared", "dark")
_PENS = np.array(
    [[0.1, 0.1, 0.12], [0.12, 0.2, 0.6], [0.45, 0.45, 0.47], [0.75, 0.15, 0.15], [0.1, 0.45, 0.25]]
)
_PRINTS = np.array([[0.66, 0.78, 0.92], [0.72, 0.72, 0.72], [0.7, 0.85, 0.78]])


def blotches(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> np.ndarray:
    """(H, W, 1) smooth noise of about unit variance."""
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))[..., None]


def photographed(cover: np.ndarray, paper: str, angled: bool, rng: np.random.Generator) -> np.ndarray:
    """(H, W, 3) uint8: the (H, W) uint8 `cover` of ink on one of `PAPERS`."""
    ink = cover[..., None] / np.float32(255)
    if paper == "plain" and not angled:
        return np.repeat(255 - cover[..., None], 3, axis=2)
    ink = ink * (0.88 + 0.1 * blotches(rng, cover.shape, 24)).clip(0.5, 1)
    ground, color = (
        rng.uniform(0.86, 0.96) * np.array([1, rng.uniform(0.95, 1), rng.uniform(0.85, 1)]),
        rng.choice(_PENS),
    )
    if paper == "dark":
        ground, color = rng.uniform(0.05, 0.3, 3), rng.uniform(0.8, 1, 3)
    sheet = np.broadcast_to(ground.astype(np.float32), (*cover.shape, 3))
    if paper in ("ruled", "squared"):
        printed = _rulings(cover.shape, paper == "squared", rng)[..., None] / np.float32(255)
        sheet = sheet * (1 - printed * (1 - rng.choice(_PRINTS)).astype(np.float32))
    picture = sheet + ink * (color.astype(np.float32) - sheet)
    if angled:
        picture = _on_table(picture, rng)
    picture = picture * uneven_light(picture.shape, rng)
    blurred = Image.fromarray(to_uint8(picture)).filter(ImageFilter.BoxBlur(rng.uniform(0.1, 0.7)))
    grain = rng.standard_normal((*cover.shape, 1), np.float32) * np.float32(rng.uniform(1, 5))
    return (np.asarray(blurred) + grain).clip(0, 255).astype(np.uint8)


def _rulings(shape: tuple[int, ...], squared: bool, rng: np.random.Generator) -> np.ndarray:
    side = max(shape)
    turn, middle = np.exp(1j * rng.normal(0, 0.015)), complex(shape[1], shape[0]) / 2
    places = np.arange(-side, side, side / rng.uniform(18, 40))
    lines = [
        middle + turn * way * (1j * place + np.array([-side, side]))
        for place in places
        for way in (1, 1j)[: 1 + squared]
    ]
    return inked(lines, (shape[0], shape[1]), max(1.0, side * rng.uniform(0.001, 0.002)))


def uneven_light(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Uneven light, and the shadow of a hand or a phone."""
    edge = blotches(rng, shape, 3)
    shadow = 1 / (1 + np.exp(((0.5 - edge) * np.float32(rng.uniform(5, 60))).clip(-30, 30)))
    return (0.9 + 0.07 * blotches(rng, shape, 3)).clip(0.6, 1.03) * (
        1 - np.float32(rng.uniform(0, 0.45)) * shadow
    )


def _on_table(sheet: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sheet as a tilted pinhole camera sees it, on a grained table."""
    size = complex(sheet.shape[1], sheet.shape[0])
    flat = (box_corners(size) - size / 2) * np.exp(1j * rng.uniform(-0.2, 0.2))
    tilt, axis = rng.uniform(0.2, 0.55), np.exp(1j * rng.uniform(0, 2 * np.pi))
    local, focal = flat / axis, 0.68 * abs(size)
    seen = (
        axis
        * (local.real + 1j * local.imag * np.cos(tilt))
        * focal
        / (1.5 * focal + local.imag * np.sin(tilt))
    )
    seen *= min(1.0, 0.48 * size.real / abs(seen.real).max(), 0.48 * size.imag / abs(seen.imag).max())
    matrix = homography(seen + size / 2, box_corners(size)).ravel()[:8].tolist()
    image = Image.fromarray(to_uint8(sheet)).convert("RGBA")
    warped = np.asarray(
        image.transform(image.size, Image.Transform.PERSPECTIVE, matrix, Image.Resampling.BICUBIC)
    )
    wood = (
        np.array([0.5, 0.36, 0.24], np.float32)
        * rng.uniform(0.5, 1.2)
        * (1 + 0.12 * blotches(rng, sheet.shape, 90))
    )
    return np.where(warped[..., 3:] > 127, warped[..., :3] / np.float32(255), wood)
