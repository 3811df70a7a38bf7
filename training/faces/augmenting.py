"""Training pictures: an example, moved, relit, covered and degraded in front of clutter."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import fast_kernel, inner
from shapelift.face.landmarks.crops import Crop
from training.faces.clutter import clutter
from training.faces.examples import Example

_NOISE_SAMPLES = 1 << 17
_LUMA = np.array([0.3, 0.59, 0.11])
_RAMP = np.arange(256, dtype=np.float32) / 255
_NOTHING = np.zeros((2, 2, 4), np.uint8)


@dataclass(frozen=True, eq=False)
class Augmenter:
    backdrops: list[np.ndarray]
    """(H, W, 3) uint8 pictures without faces."""
    noise: np.ndarray

    @classmethod
    def generate(cls, count: int, extra: list[np.ndarray]) -> "Augmenter":
        rng = np.random.default_rng(0)
        backdrops = [clutter(rng) for _ in range(count)] + extra
        return cls(backdrops, rng.standard_normal(_NOISE_SAMPLES, np.float32))

    def paint(
        self, out: np.ndarray, example: Example | None, view: Crop, mirror: bool, rng: np.random.Generator
    ) -> None:
        """Fill (H, H, 3) float32 `out` with what `view` sees of `example`; with None, clutter alone."""
        side, harsh = len(out), rng.random() < 0.65
        across, down = 2 * view.axis / side * (-1 if mirror else 1), 2j * view.axis / side
        corner = view.center - (across + down) * (side - 1) / 2
        level = int(np.clip(np.log2(abs(across)) + 0.3 + harsh * rng.exponential(0.55), 0, 2))
        smear = harsh * (rng.random() < 0.15) * abs(across) * complex(*rng.normal(0, side / 80, 2))
        source = _NOTHING if example is None else example.levels[level]
        place = np.array([corner, across, down, smear]).view(float) / 2**level

        backdrop, cover = (self.backdrops[i] for i in rng.integers(len(self.backdrops), size=2))
        step = np.exp(rng.uniform(-1.0, 0.4) + 1j * (rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)))
        behind = np.array([complex(*rng.uniform(1000, 2000, 2)), step]).view(float)
        keep_backdrop = example is not None and example.person != "" and rng.random() < 0.3
        # Darkening the person alone stands in for dark skin and for light from behind.
        tone = _RAMP ** np.float32(np.exp(rng.normal(0.05, 0.3 if harsh else 0.1)))
        tone *= np.float32(1 - harsh * 0.65 * rng.random() ** 3)
        patches = np.zeros((0, 10))
        if example is not None and harsh:
            patches = _patches(example.crop, rng)
            patches[:, :4] /= 2**level
        _compose(out, source, place, backdrop, behind, keep_backdrop, tone, cover, patches)

        saturation = 0.0 if rng.random() < 0.13 else np.exp(rng.normal(0, 0.25))
        gains = np.exp(rng.normal(0, 0.1 if harsh else 0.03, 3) + rng.normal(0, 0.15))
        mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
        angle, edge = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(0, 3)) / side
        slope = edge * np.array([np.cos(angle), np.sin(angle)])
        shadow = np.array(
            [*slope, -slope @ rng.uniform(0.2, 0.8, 2) * side, harsh * 0.75 * rng.random() ** 2]
        )
        grain = self.noise[rng.integers(_NOISE_SAMPLES - out.size) :]
        _develop(out, mix, shadow, harsh * 0.2 * rng.random() ** 3, grain, harsh * rng.exponential(0.012))


def _patches(crop: Crop, rng: np.random.Generator) -> np.ndarray:
    """Rows of centre, axis, height over width, opacity, colour and share of texture: what covers a face."""
    rows = []

    def add(center: complex, axis: complex, aspect: float, opacity: float, color: np.ndarray) -> None:
        center, axis = crop.center + crop.axis * center, crop.axis * axis
        texture = rng.random() * color.mean() * 2
        rows.append(
            [center.real, center.imag, axis.real, axis.imag, aspect, opacity, *color, min(texture, 1)]
        )

    for _ in range(rng.poisson(0.6)):
        skin = np.array([0.85, 0.62, 0.52]) * rng.uniform(0.35, 1.1)
        axis = rng.uniform(0.15, 0.6) * np.exp(2j * np.pi * rng.random())
        color = skin if rng.random() < 0.4 else rng.random() * rng.uniform(0.6, 1, 3)
        add(complex(*rng.uniform(-0.85, 0.85, 2)), axis, rng.uniform(0.15, 0.9), 1.0, color)
    match rng.integers(25):
        case 0:  # dark glasses
            opacity, color = rng.uniform(0.6, 1), rng.uniform(0, 0.15, 3)
            for x in (-0.31, 0.31):
                add(complex(x, -0.22), 0.26, 0.7, opacity, color)
        case 1 | 2:  # a hat
            add(-1j * rng.uniform(0.85, 1.1), rng.uniform(0.8, 1.3), 0.45, 1.0, rng.random(3) * rng.random())
        case 3:  # a mask or a scarf
            add(1j * rng.uniform(0.5, 0.9), 0.7, 0.65, 1.0, rng.uniform(0.6, 1, 3) * rng.random())
    return np.array(rows, float).reshape(-1, 10)


@inner
def _bilinear(image: np.ndarray, x: float, y: float, channel: int) -> float:
    column, row = int(x), int(y)
    u, v = x - column, y - row
    top = image[row, column, channel] * (1 - u) + image[row, column + 1, channel] * u
    return (
        top * (1 - v)
        + (image[row + 1, column, channel] * (1 - u) + image[row + 1, column + 1, channel] * u) * v
    )


@inner
def _reflect(position: float, length: int) -> float:
    span = length - 1.001
    return abs(position - 2 * span * np.floor(position / (2 * span) + 0.5))


@fast_kernel
def _compose(
    out: np.ndarray,
    source: np.ndarray,
    place: np.ndarray,
    backdrop: np.ndarray,
    behind: np.ndarray,
    keep_backdrop: bool,
    tone: np.ndarray,
    cover: np.ndarray,
    patches: np.ndarray,
) -> None:
    height, width = source.shape[0] - 1.001, source.shape[1] - 1.001
    taps = 0 if place[6] == 0 else 1
    for row in range(len(out)):
        for column in range(len(out)):
            x = place[0] + column * place[2] + row * place[4]
            y = place[1] + column * place[3] + row * place[5]
            red = green = blue = alpha = 0.0
            for tap in range(-taps, taps + 1):
                u, v = x - 0.5 + tap * place[6], y - 0.5 + tap * place[7]
                if 0 <= u < width and 0 <= v < height:
                    share = (1.0 if keep_backdrop else _bilinear(source, u, v, 3) / 255) / (2 * taps + 1)
                    if share > 0:
                        red += share * tone[int(_bilinear(source, u, v, 0))]
                        green += share * tone[int(_bilinear(source, u, v, 1))]
                        blue += share * tone[int(_bilinear(source, u, v, 2))]
                        alpha += share
            if alpha < 0.999:
                u = _reflect(behind[0] + column * behind[2] - row * behind[3], backdrop.shape[1])
                v = _reflect(behind[1] + column * behind[3] + row * behind[2], backdrop.shape[0])
                red += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 0)
                green += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 1)
                blue += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 2)
            for p in range(len(patches)):
                dx, dy, ax, ay = x - patches[p, 0], y - patches[p, 1], patches[p, 2], patches[p, 3]
                along, aside, norm = dx * ax + dy * ay, (dy * ax - dx * ay) / patches[p, 4], ax * ax + ay * ay
                inside = norm * norm - along * along - aside * aside
                if inside > 0:
                    share, texture = min(8 * inside / (norm * norm), 1.0) * patches[p, 5], patches[p, 9]
                    i, j = min(row, cover.shape[0] - 1), min(column, cover.shape[1] - 1)
                    red += share * (patches[p, 6] * (1 - texture) + texture / 255 * cover[i, j, 0] - red)
                    green += share * (patches[p, 7] * (1 - texture) + texture / 255 * cover[i, j, 1] - green)
                    blue += share * (patches[p, 8] * (1 - texture) + texture / 255 * cover[i, j, 2] - blue)
            out[row, column, 0], out[row, column, 1], out[row, column, 2] = red, green, blue


@fast_kernel
def _develop(
    out: np.ndarray, mix: np.ndarray, shadow: np.ndarray, haze: float, grain: np.ndarray, noise: float
) -> None:
    for row in range(len(out)):
        for column in range(len(out)):
            side = min(max(shadow[0] * column + shadow[1] * row + shadow[2] + 0.5, 0.0), 1.0)
            light = (1 - shadow[3] * side) * (1 - haze)
            red, green, blue = out[row, column, 0], out[row, column, 1], out[row, column, 2]
            for k in range(3):
                value = haze + light * (mix[k, 0] * red + mix[k, 1] * green + mix[k, 2] * blue)
                out[row, column, k] = min(
                    max(value + noise * grain[(row * len(out) + column) * 3 + k], 0.0), 1.0
                )
