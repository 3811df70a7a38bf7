"""Photometric augmentation: an example relit, covered and degraded in front of clutter."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import fast_kernel, inner
from shapelift.face.landmarks.crops import as_complex
from training.landmarker.clutter import clutter
from training.landmarker.examples import LEVELS, Example

_NOISE_SAMPLES = 1 << 17
_LUMA = np.array([0.3, 0.59, 0.11])
_RAMP = np.arange(256, dtype=np.float32) / 255
_NOTHING = np.zeros((2, 2, 4), np.uint8)
_PATCH = 11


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
        self,
        out: np.ndarray,
        example: Example | None,
        places: np.ndarray,
        rng: np.random.Generator,
        covers: float = 0.5,
    ) -> np.ndarray:
        """Fill (H, H, 3) float32 `out` from these `places` of `example`; with None, with clutter alone.

        Returns (H, H) how far each pixel is covered by something that was put in front.
        """
        side, harsh = len(out), rng.random() < 0.55
        pitch = abs(complex(*(places[0, -1, :2] - places[0, 0, :2]))) / side
        level = int(np.clip(np.log2(pitch) + 0.3 + harsh * rng.exponential(0.65), 0, LEVELS - 1))
        smear = harsh * (rng.random() < 0.15) * pitch * rng.normal(0, 1.4, 2)
        source = _NOTHING if example is None else example.levels[level]

        backdrop, cover = (self.backdrops[i] for i in rng.integers(len(self.backdrops), size=2))
        step = np.exp(rng.uniform(-1.0, 0.4) + 1j * (rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)))
        behind = np.array([complex(*rng.uniform(1000, 2000, 2)), step * (rng.random() < 0.8)]).view(float)
        keep_backdrop = example is not None and example.name != "" and rng.random() < 0.3
        # Darkening the person alone stands in for dark skin and for light from behind.
        tone = _RAMP ** np.float32(np.exp(rng.normal(0.05, 0.3 if harsh else 0.1)))
        tone *= np.float32(1 - harsh * 0.65 * rng.random() ** 3)
        _compose(out, source, places, 0.5**level, smear, backdrop, behind, keep_backdrop, tone)
        covered = np.zeros((side, side), np.float32)
        if example is not None and rng.random() < covers:
            _cover(out, covered, places, cover, _occluders(example, tone, rng))

        saturation = 0.0 if rng.random() < 0.1 else np.exp(rng.normal(0, 0.25))
        gains = np.exp(rng.normal(0, 0.1 if harsh else 0.03, 3) + rng.normal(0, 0.15))
        mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
        angle, edge = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(0, 3)) / side
        slope = edge * np.array([np.cos(angle), np.sin(angle)])
        shadow = np.array(
            [*slope, -slope @ rng.uniform(0.2, 0.8, 2) * side, harsh * 0.75 * rng.random() ** 2]
        )
        grain = self.noise[rng.integers(_NOISE_SAMPLES - out.size) :]
        _develop(out, mix, shadow, harsh * 0.2 * rng.random() ** 3, grain, harsh * rng.exponential(0.012))
        return covered


def _occluders(example: Example, tone: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of centre, axis, height over width, opacity, colour, share of texture and shading of the rim."""
    rows, crop = [], example.crop
    points = (as_complex(example.points) - crop.center) / crop.axis

    def add(
        center: complex, axis: complex, aspect: float, color: np.ndarray, texture: float, opacity: float = 1
    ) -> None:
        center, axis = crop.center + crop.axis * center, crop.axis * axis
        place = [center.real, center.imag, axis.real, axis.imag]
        rows.append([*place, aspect, opacity, *color, min(texture, 1), rng.uniform(0.1, 0.6)])

    color, way = rng.random() * rng.uniform(0.5, 1, 3), np.exp(2j * np.pi * rng.random())
    texture = rng.random() * color.mean() * 2.5
    match rng.choice(["thing", "hand", "glasses", "hat", "mask"], p=[0.4, 0.36, 0.08, 0.08, 0.08]):
        case "thing":
            add(
                complex(*rng.uniform(-0.85, 0.85, 2)),
                rng.uniform(0.15, 0.6) * way,
                rng.uniform(0.1, 0.9),
                color,
                texture,
            )
        case "hand":
            nose = np.clip(example.points[29] / 8, 0, np.array(example.levels[3].shape[1::-1]) - 1).astype(
                int
            )
            skin = tone[example.levels[3][nose[1], nose[0], :3]] * rng.uniform(0.75, 1.15)
            way = -1j * np.exp(1j * rng.normal(0, 0.9))
            knuckles, fan = complex(rng.normal(0, 0.45), rng.normal(0.55, 0.3)), rng.uniform(0, 0.25)
            add(knuckles - 1.2 * way, 0.9 * way, 0.33, skin, 0.05)
            add(knuckles - 0.3 * way, 0.5 * way, 0.8, skin, 0.05)
            for finger in np.arange(4) - 1.5:
                reach = (
                    way * np.exp(1j * fan * finger) * (rng.uniform(0.3, 0.45) if rng.random() < 0.7 else 0.2)
                )
                add(knuckles + 0.17j * finger * way + 0.7 * reach, reach, 0.095 / abs(reach), skin, 0.05)
        case "glasses":
            opacity, color = rng.uniform(0.65, 1), rng.uniform(0, 0.15, 3)
            for pupil in points[68:70]:
                add(pupil + 0.03j, 0.42 * abs(points[68] - points[69]) + 0.03, 0.72, color, 0.1, opacity)
        case "hat":
            add(points[27] - 1j * rng.uniform(0.65, 0.9), rng.uniform(0.8, 1.3), 0.45, color, texture)
        case _:
            add(points[57] + 1j * rng.uniform(0, 0.35), 0.68, 0.65, color, texture)
    return np.array(rows, float).reshape(-1, _PATCH)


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
    places: np.ndarray,
    zoom: float,
    smear: np.ndarray,
    backdrop: np.ndarray,
    behind: np.ndarray,
    keep_backdrop: bool,
    tone: np.ndarray,
) -> None:
    height, width = source.shape[0] - 1.001, source.shape[1] - 1.001
    taps = 0 if smear[0] == 0 else 1
    for row in range(len(out)):
        for column in range(len(out)):
            red = green = blue = alpha = 0.0
            for tap in range(-taps, taps + 1):
                u = (places[row, column, 0] + tap * smear[0]) * zoom - 0.5
                v = (places[row, column, 1] + tap * smear[1]) * zoom - 0.5
                if 0 <= u < width and 0 <= v < height:
                    share = (1.0 if keep_backdrop else _bilinear(source, u, v, 3) / 255) / (2 * taps + 1)
                    if share > 0:
                        alpha += share
                        share *= places[row, column, 2]
                        red += share * tone[int(_bilinear(source, u, v, 0))]
                        green += share * tone[int(_bilinear(source, u, v, 1))]
                        blue += share * tone[int(_bilinear(source, u, v, 2))]
            if alpha < 0.999:
                u = _reflect(behind[0] + column * behind[2] - row * behind[3], backdrop.shape[1])
                v = _reflect(behind[1] + column * behind[3] + row * behind[2], backdrop.shape[0])
                red += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 0)
                green += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 1)
                blue += (1 - alpha) / 255 * _bilinear(backdrop, u, v, 2)
            out[row, column, 0], out[row, column, 1], out[row, column, 2] = red, green, blue


@fast_kernel
def _cover(
    out: np.ndarray, covered: np.ndarray, places: np.ndarray, texture: np.ndarray, patches: np.ndarray
) -> None:
    for p in range(len(patches)):
        ax, ay = (
            patches[p, 2] / (patches[p, 2] ** 2 + patches[p, 3] ** 2),
            patches[p, 3] / (patches[p, 2] ** 2 + patches[p, 3] ** 2),
        )
        for row in range(len(out)):
            for column in range(len(out)):
                dx, dy = places[row, column, 0] - patches[p, 0], places[row, column, 1] - patches[p, 1]
                along, aside = dx * ax + dy * ay, (dy * ax - dx * ay) / patches[p, 4]
                inside = 1 - along**4 - aside * aside
                if inside > 0:
                    share = min(6 * inside, 1.0) * patches[p, 5]
                    light = 1 - patches[p, 10] * aside * aside * (1 + 0.5 * aside)
                    i, j = min(row, texture.shape[0] - 1), min(column, texture.shape[1] - 1)
                    for k in range(3):
                        color = (
                            patches[p, 6 + k] * (1 - patches[p, 9]) + patches[p, 9] / 255 * texture[i, j, k]
                        )
                        out[row, column, k] += share * (light * color - out[row, column, k])
                    covered[row, column] = max(covered[row, column], share)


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
