"""Figures that people draw and machined parts lack: polygons, linked boxes and circles, and loose lines."""

from collections.abc import Iterator

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Circle, Line, Primitive

Shape = tuple[complex, complex] | tuple[complex, float]
"""The ends of a line, or the centre and radius of a circle."""


def random_figure(rng: np.random.Generator) -> Sketch:
    family = (_polygon, _linked, _scattered, _scattered)[rng.integers(4)]
    primitives: list[Primitive] = []
    for number, (first, second) in enumerate(dict.fromkeys(family(rng))):
        if isinstance(second, complex):
            primitives.append(Line(f"l{number}", (first.real, first.imag), (second.real, second.imag)))
        else:
            primitives.append(Circle(f"c{number}", (first.real, first.imag), second))
    return Sketch(tuple(primitives))


def _outline(corners: np.ndarray) -> Iterator[Shape]:
    for pair in zip(corners.tolist(), np.roll(corners, 1).tolist(), strict=True):
        start, end = sorted(
            pair, key=lambda point: (point.real, point.imag)
        )  # so that shared sides are equal
        yield start, end


def _box(corner: complex, size: complex) -> Iterator[Shape]:
    return _outline(corner + np.array([0, size.real, size, 1j * size.imag]))


def _polygon(rng: np.random.Generator) -> Iterator[Shape]:
    count = int(rng.integers(3, 9))
    angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count) * rng.integers(2)) * 2 * np.pi / count
    yield from _outline(np.exp(1j * (angles + rng.uniform(0, 7))))
    if count > 3:
        yield 0j, rng.uniform(0.1, 0.35)


def _linked(rng: np.random.Generator) -> Iterator[Shape]:
    pitch = rng.choice([2.0, 3.0, 4.0, 5.0])
    spots = pitch * rng.permutation([complex(x, y) for x in range(3) for y in range(3)])[: rng.integers(1, 8)]
    for number, spot in enumerate(spots.tolist()):
        yield from [(spot, 1.0)] if rng.random() < 0.5 else _box(spot - 1 - 1j, 2 + 2j)
        for other in spots[:number].tolist():
            way = other - spot
            if pitch > 2 and abs(way) < 1.5 * pitch and rng.random() < 0.6:
                way = complex(np.sign(way.real) if abs(way.real) >= abs(way.imag) else 1j * np.sign(way.imag))
                yield spot + way, other - way


def _scattered(rng: np.random.Generator) -> Iterator[Shape]:
    """A few shapes on a grid, each perhaps repeated in a row."""
    for _ in range(rng.integers(1, 5)):
        at, size = complex(*rng.integers(0, 9, 2)), complex(*rng.integers(1, 8, 2))
        kind, way = rng.random(), complex(rng.choice([1, 1j]))
        step = 1j * way * int(rng.integers(2, 5))
        for spot in (at + step * number for number in range(rng.choice([1, 1, 2, 3]))):
            if kind < 0.25:
                yield spot, 1.0
            elif kind < 0.5:
                yield from _box(spot, size if kind < 0.37 else way * complex(size.real, 1))
            else:
                yield spot, spot + way * (size if kind > 0.87 else size.real)
