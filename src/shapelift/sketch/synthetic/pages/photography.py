"""Paper, what lies round it, light, lens and JPEG."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from shapelift.core.images import to_uint8
from shapelift.sketch.geometry.polylines import xy
from shapelift.sketch.synthetic.pages.figures import log_uniform
from shapelift.sketch.synthetic.pages.layout import PageLayout
from shapelift.sketch.synthetic.paper import blotches, uneven_light

_PRINTS = np.array([[90, 150, 220], [90, 90, 90], [110, 105, 130], [100, 150, 130], [40, 130, 200]])


def pictured(ink: np.ndarray, page: PageLayout, rng: np.random.Generator) -> np.ndarray:
    """(H, W, 3) uint8: a photo, scan or screenshot of the `ink` of a square page."""
    side, shape = len(ink), ink.shape
    photographed = rng.random() < (0.15 if page.printed else 0.8)
    darkness = 1 - ink / np.float32(255)
    if photographed and not page.printed:
        grain = rng.choice([0.04, 0.15, 0.3]) * blotches(rng, shape, int(side / rng.uniform(1, 2.5)))
        fading = rng.choice([0.05, 0.15, 0.28]) * blotches(rng, shape, int(rng.uniform(8, 40)))
        darkness *= (0.9 + grain + fading).clip(0.12, 1.05) * np.float32(rng.choice([1, 1, 1, 0.7, 0.45]))
    picture = 1 - darkness
    contrast = float(np.percentile(darkness[::2, ::2].max(2), 99.5))
    if rng.random() < (0.22 if page.printed else 0.5):
        picture *= _rulings(side, page, min(1.0, 1.3 * contrast + 0.1), rng)
    if photographed:
        if rng.random() < 0.25:  # the other side shows through
            behind = Image.fromarray(ink[::-1].swapaxes(0, 1)).filter(
                ImageFilter.BoxBlur(rng.uniform(0.7, 2))
            )
            picture *= 1 - (1 - np.asarray(behind) / np.float32(255)) * np.float32(
                contrast * rng.uniform(0.05, 0.2)
            )
        tint = [1, 0.85, 0.45] if rng.random() < 0.08 else rng.uniform(0.86, 1, 3)
        fibre = 1 + rng.uniform(0, 0.02) * blotches(rng, shape, side // 4)
        picture *= np.asarray(tint, np.float32) * np.float32(rng.uniform(0.75, 1)) * fibre
        if rng.random() < 0.3:
            picture = _with_surroundings(picture, darkness, rng)
        picture *= uneven_light(shape, rng)
        picture += rng.standard_normal((side, side, 1), np.float32) * np.float32(
            log_uniform(rng, 0.002, 0.016)
        )
    elif rng.random() < 0.3:
        picture *= rng.uniform(0.8, 1, 3).astype(np.float32)
    return _degraded(Image.fromarray(to_uint8(picture)), page, photographed, rng)


def _rulings(side: int, page: PageLayout, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """Lines, squares or dots, as the light that they let through."""
    image = Image.new("RGB", (2 * side,) * 2, "white")
    draw, kind = ImageDraw.Draw(image), rng.choice(["ruled", "ruled", "squared", "squared", "dotted"])
    pitch, width = 2 * log_uniform(rng, 11, 130), int(rng.integers(1, 7))
    width = round(width * max(1.0, pitch / 130 * (not page.printed)))
    turn = 1j ** int(rng.integers(2)) * np.exp(
        1j * rng.normal(0, rng.choice([0.02, 0.12]) * (not page.printed))
    )
    color, strength = rng.choice(_PRINTS), contrast * rng.uniform(0.12, 0.55 if page.printed else 1.15)
    places, middle = np.arange(-1.2 * side, 1.2 * side, pitch) + rng.uniform(0, pitch), side * (1 + 1j)
    tones = [tuple((255 - (255 - color) * min(1, strength * k)).astype(int).tolist()) for k in (1, 1.6)]
    if kind == "dotted":
        for x, y in xy(middle + turn * (places[:, None] + 1j * places).ravel()).tolist()[:4000]:
            draw.ellipse([x, y, x + width + 1, y + width + 1], tones[1])
    else:
        major, fan = rng.random() < 0.3, rng.normal(0, 0.12 * (not page.printed))
        for way in (1, 1j)[: 1 + (kind == "squared")]:
            for number, place in enumerate(places):
                ends = middle + turn * way * (
                    1j * place * np.array([1 - fan, 1 + fan]) + [-2 * side, 2 * side]
                )
                draw.line(xy(ends).ravel().tolist(), tones[major and number % 5 == 0], int(width))
        if kind == "ruled" and rng.random() < 0.6:
            red = (rng.integers(215, 255), *rng.integers(120, 190) + rng.integers(0, 25, 2))
            ends = middle + turn * (side * rng.uniform(-1, 1) + np.array([-2j, 2j]) * side)
            for shift in (0, rng.uniform(8, 24) * turn)[: rng.integers(1, 3)]:
                draw.line(xy(ends + shift).ravel().tolist(), tuple(map(int, red)), int(width))
    printed = np.asarray(image.reduce(2).filter(ImageFilter.BoxBlur(int(rng.integers(3)) / 2))) / np.float32(
        255
    )
    uneven = 1 + (0 if page.printed else 0.2) * blotches(rng, printed.shape, int(rng.uniform(3, 60)))
    return 1 - (1 - printed) * uneven


def _with_surroundings(picture: np.ndarray, darkness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A table or a carpet beyond the sheet's edge, where that hides next to no ink."""
    side, marked = len(picture), np.argwhere(darkness[::4, ::4, 1] > 0.05) * 4
    way = 1j ** int(rng.integers(4)) * np.exp(1j * rng.normal(0, 0.1))
    reach = (marked @ [way.imag, way.real]).max() + rng.uniform(4, 40) if len(marked) else 0
    beyond = np.add.outer(np.arange(side) * way.imag, np.arange(side) * way.real).astype(np.float32) - reach
    texture = blotches(rng, picture.shape, int(log_uniform(rng, 20, 250))) * rng.uniform(0.02, 0.35)
    table = rng.uniform(0.1, 1.1) * rng.uniform(0.7, 1, 3).astype(np.float32) * (1 + texture)
    table *= 1 - rng.uniform(0, 0.6) * np.exp(-abs(beyond[..., None]) / rng.uniform(1, 5))
    return (picture + (table - picture) * beyond.clip(0, 1)[..., None]).astype(np.float32)


def _degraded(
    image: Image.Image, page: PageLayout, photographed: bool, rng: np.random.Generator
) -> np.ndarray:
    size, coarsest = image.size, min(3.0, page.em / 6.5)
    if coarsest > 1.1 and rng.random() < 0.45:  # a small picture, which tracing enlarges
        image = image.resize([round(size[0] / rng.uniform(1.1, coarsest))] * 2, Image.Resampling.HAMMING)
    elif photographed:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.9)))
    if photographed and rng.random() < 0.3:
        image = image.filter(ImageFilter.UnsharpMask(2, 100, 0))
    if rng.random() < 0.75:
        image.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.uniform(45, 95)))
        image = Image.open(buffer)
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))
