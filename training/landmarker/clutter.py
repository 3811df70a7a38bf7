"""Generated pictures without faces, for backgrounds, occluders and negatives."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from shapelift.core.images import to_uint8

SIDE = 256


def clutter(rng: np.random.Generator) -> np.ndarray:
    """(256, 256, 3) uint8 "dead leaves": shapes whose sizes follow a power law, as in natural scenes."""
    colors = _palette(rng)
    picture = Image.new("RGB", (SIDE, SIDE), colors[0])
    pen = ImageDraw.Draw(picture)
    kinds = rng.dirichlet(np.full(6, 0.5))
    count = int(np.exp(rng.uniform(1, 6.5)))
    for radius in np.sort(np.minimum(600 / count**0.5 * rng.random(count) ** -0.5 / 5, 120))[::-1]:
        color, center = colors[rng.integers(len(colors))], rng.uniform(0, SIDE, 2)
        reach = radius * np.exp(rng.normal(0, 0.4, 2))
        box = [*(center - reach), *(center + reach)]
        corners = (center + radius * rng.normal(size=(rng.integers(3, 7), 2))).ravel().tolist()
        match rng.choice(6, p=kinds):
            case 0:
                pen.ellipse(box, color)
            case 1:
                pen.rectangle(box, color)
            case 2:
                pen.polygon(corners, color)
            case 3:
                pen.line(corners, color, int(rng.integers(1, 5)), joint="curve")
            case 4:
                pen.ellipse(box, None, color, int(rng.integers(1, 6)))
            case _:
                word = "".join(rng.choice(list(string.ascii_letters + string.digits), 5))
                pen.text(tuple(center), word, color, ImageFont.load_default(int(min(radius, 40)) + 8))
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.exponential(0.8))), np.float32) / 255
    if rng.random() < 0.5:
        bend = rng.uniform(2, 14) * np.stack([_noise(rng, 2.2), _noise(rng, 2.2)])
        rows, columns = np.rint(np.indices((SIDE, SIDE)) + bend).astype(int) % SIDE
        pixels = pixels[rows, columns]
    shade = 0.3 * rng.random() * _noise(rng, 2.0) + 0.35 * rng.random() ** 2 * _noise(
        rng, rng.uniform(0.5, 1.5)
    )
    return to_uint8(pixels * np.exp(shade)[..., None])


def _palette(rng: np.random.Generator) -> list[tuple[int, ...]]:
    count = rng.integers(3, 24)
    tint = np.array([0.25, 0.0, -0.2]) if rng.random() < 0.35 else rng.normal(0, 0.15, 3)  # often skin-like
    chroma = tint + rng.normal(0, rng.uniform(0.02, 0.45), (count, 3))
    return [tuple(color) for color in to_uint8(rng.uniform(0.03, 0.95, (count, 1)) * np.exp(chroma)).tolist()]


def _noise(rng: np.random.Generator, slope: float) -> np.ndarray:
    """Noise of unit spread whose amplitude falls with frequency, drawn out along a random direction."""
    v, u = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    turned = (u + 1j * v) * np.exp(1j * rng.uniform(0, np.pi))
    frequency = np.hypot(turned.real * np.exp(rng.exponential(0.8)), turned.imag) + 1 / SIDE
    noise = np.fft.irfft2(np.exp(2j * np.pi * rng.random(frequency.shape)) * frequency**-slope)
    return (noise - noise.mean()) / noise.std()
