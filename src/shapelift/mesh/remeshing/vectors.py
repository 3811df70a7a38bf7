"""3D vectors as tuples, which kernels keep in registers."""

import math

import numpy as np

from shapelift.core.jit import inner

Vector = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


@inner
def row(points: np.ndarray, index: int) -> Vector:
    i = np.uint64(index)  # unsigned, it needs no check for counting from the end
    return points[i, 0], points[i, 1], points[i, 2]


@inner
def store(points: np.ndarray, index: int, a: Vector) -> None:
    i = np.uint64(index)
    points[i, 0], points[i, 1], points[i, 2] = a


@inner
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def plus(a: Vector, scale: float, b: Vector) -> Vector:
    """a + scale b."""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inner
def times(scale: float, a: Vector) -> Vector:
    return scale * a[0], scale * a[1], scale * a[2]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))
