"""How a hand strays from what it means to draw. Lengths are in pixels."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.geometry.polylines import extent_of, smoothed, unit


@dataclass(frozen=True)
class Hand:
    """Each length is a share of the drawing's size. All zero is a plotter."""

    wobble: float = 0.0
    """The Matern-3/2 offset across a stroke as long as the drawing (Seff et al. 2022)."""
    wavelength: float = 0.3
    tremor: float = 0.0
    drift: float = 0.0
    """A smooth warp of the whole drawing, which tilts lines and squashes circles."""
    rounding: float = 0.0
    """Of corners that the pen goes round without lifting."""
    miss: float = 0.0
    """By how much a stroke stops short or runs on."""
    lifts: float = 0.0
    """The chance that the pen lifts at a joint."""
    doubles: float = 0.0
    """The chance that a stroke is drawn twice."""

    @staticmethod
    def random(rng: np.random.Generator, sloppiness: float = 1.0) -> "Hand":
        def some(most: float, chance: float = 1.0) -> float:
            return sloppiness * rng.uniform(0.25 * most, most) * (rng.random() < chance)

        return Hand(
            wobble=some(0.008),
            wavelength=float(np.exp(rng.uniform(np.log(0.07), np.log(0.6)))),
            tremor=some(0.0014, 0.6),
            drift=some(0.01, 0.8),
            rounding=some(0.007, 0.5),
            miss=some(0.012, 0.75),
            lifts=rng.choice([0.1, 0.5, 1.0]),
            doubles=some(0.1, 0.2),
        )


@dataclass(frozen=True, eq=False)
class PenStroke:
    points: np.ndarray
    sources: np.ndarray
    """For each point, the number of the curve that it was meant to be on."""


def matern(rng: np.random.Generator, count: int, scale: float) -> np.ndarray:
    """`count` values of a Matern-3/2 process of unit variance, with a length scale of `scale` values."""
    padded = 1 << int(count + 4 * scale + 2).bit_length()
    spectrum = 1 / (3 / scale**2 + (2 * np.pi * np.fft.rfftfreq(padded)) ** 2)
    spectrum /= np.sqrt((2 * (spectrum**2).sum() - spectrum[0] ** 2) / padded)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(padded)) * spectrum)[:count]


def hand_strokes(
    curves: list[np.ndarray], hand: Hand, size: float, rng: np.random.Generator
) -> list[PenStroke]:
    """`curves`, whose points are a pixel apart, as this hand draws them."""
    waves = (rng.normal(0, 3.5, 6) + 1j * rng.normal(0, 3.5, 6))[:, None] / size
    pushes, phases = rng.normal(0, 0.55, (2, 6)), rng.uniform(0, 2 * np.pi, (6, 1))
    strokes = []
    for run in _runs(curves, hand.lifts, rng):
        for again in range(1 + (rng.random() < hand.doubles)):
            pieces = [_wobbled(points, hand, size, rng) for _, points in run]
            points = np.concatenate(pieces)
            sources = np.repeat([number for number, _ in run], [len(piece) for piece in pieces])
            if hand.rounding:
                points = smoothed(points, hand.rounding * size)
            order = _missed(
                len(points), abs(points[0] - points[-1]) < 2 and len(run) == 1, hand.miss * size, rng
            )
            slip = min(0.3 * hand.miss * size, 0.02 * len(points)) * (
                rng.normal(size=2) + 1j * rng.normal(size=2)
            )
            points = (
                _continued(points, order)
                + np.linspace(slip[0], slip[1], len(order))
                + again * 0.004 * size * unit(slip[0])
            )
            push = pushes @ np.sin((points * waves).real + phases)
            points = points + hand.drift * size * (push[0] + 1j * push[1])
            strokes.append(PenStroke(points, sources[order.clip(0, len(sources) - 1)]))
    return strokes


def _runs(
    curves: list[np.ndarray], lifts: float, rng: np.random.Generator
) -> list[list[tuple[int, np.ndarray]]]:
    """The curves strung end to end, as far as the pen stays down."""
    tips = np.array([curve[[0, -1]] for curve in curves])
    runs = []
    for first in rng.permutation(len(curves)).tolist():
        if np.isfinite(tips[first, 0]):
            run = [(first, curves[first])]
            tips[first] = np.inf
            while (gaps := abs(tips - run[-1][1][-1])).min() < 0.5 and rng.random() > lifts:
                number, side = divmod(int(gaps.argmin()), 2)
                run.append((number, curves[number][:: -1 if side else 1]))
                tips[number] = np.inf
            runs.append(run)
    return runs


def _wobbled(points: np.ndarray, hand: Hand, size: float, rng: np.random.Generator) -> np.ndarray:
    count, extent = len(points), extent_of([points])
    offsets = matern(rng, count, max(2.0, hand.wavelength * np.sqrt(size * count))) * hand.wobble
    offsets = offsets * size * (extent / size) ** 0.6
    offsets += matern(rng, count, max(2.0, 0.02 * size)) * hand.tremor * size
    offsets -= np.linspace(offsets[0], offsets[-1], count)
    return points + 1j * unit(np.gradient(points)) * offsets


def _missed(count: int, ring: bool, miss: float, rng: np.random.Generator) -> np.ndarray:
    """The places along a stroke that the pen covers: some fewer, or some beyond its ends."""
    before, after = np.clip(rng.normal(0.2 * miss, miss, 2), -0.06 * count, (0.06 if ring else 0.2) * count)
    return np.arange(-int(before), count + int(after))


def _continued(points: np.ndarray, order: np.ndarray) -> np.ndarray:
    within = order.clip(0, len(points) - 1)
    return points[within] + (order - within) * unit(np.gradient(points))[within]


def dashed(points: np.ndarray, dash: int) -> list[np.ndarray]:
    return [points[start : start + dash] for start in range(0, len(points) - 2, round(1.6 * dash))]
