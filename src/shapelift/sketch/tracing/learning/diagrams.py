"""Figures that people draw and machined parts lack: polygons, and boxes and circles linked by lines."""

import numpy as np

from shapelift.sketch.primitives import Circle, Line, Primitive
from shapelift.sketch.sketch import Sketch


def random_figure(rng: np.random.Generator) -> Sketch:
    lines: list[tuple[complex, complex]] = []
    circles: list[tuple[complex, float]] = []
    if rng.random() < 0.3:
        count = int(rng.integers(3, 9))
        angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count) * rng.integers(2)) * 2 * np.pi / count
        corners = np.exp(1j * (angles + rng.uniform(0, 7)))
        lines += zip(corners, np.roll(corners, 1), strict=True)
        circles += [(0j, rng.uniform(0.1, 0.35))] * (count > 3)
    else:
        spots = rng.permutation([complex(x, y) for x in range(3) for y in range(3)])[: rng.integers(1, 7)]
        pitch = rng.choice([2.0, 3.0, 4.0, 5.0])
        for spot in spots * pitch:
            if rng.random() < 0.5:
                circles.append((spot, 1.0))
            else:
                corners = spot + np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
                lines += zip(corners, np.roll(corners, 1), strict=True)
        for first, second in zip(spots[:-1] * pitch, spots[1:] * pitch, strict=True):
            way = second - first
            way = np.sign(way.real) if abs(way.real) >= abs(way.imag) else 1j * np.sign(way.imag)
            if pitch > 2 and abs(second - first) < 1.5 * pitch:
                lines.append((first + way, second - way))
    primitives: list[Primitive] = [
        Line(f"l{number}", (start.real, start.imag), (end.real, end.imag))
        for number, (start, end) in enumerate(lines)
    ]
    primitives += [
        Circle(f"c{number}", (at.real, at.imag), radius) for number, (at, radius) in enumerate(circles)
    ]
    return Sketch(tuple(primitives))
