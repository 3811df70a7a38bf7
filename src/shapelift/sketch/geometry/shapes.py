"""Primitives as one record array, the form that the models and measures compute on.

Points are complex. Every shape has a start, an end and a middle, so a similarity moves all kinds alike:
for a circle all three are its centre. An arc may run either way.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from shapelift.sketch.geometry.primitives import Arc, Circle, Line, Point, Primitive, arc_through, as_xy

LINE, ARC, CIRCLE, POINT = range(4)
KIND_NAMES = ("line", "arc", "circle", "point")
POINTS = ("start", "end", "middle")
SHAPE = np.dtype(
    [("kind", np.int64), ("construction", np.int64), *((name, complex) for name in POINTS), ("radius", float)]
)
"""`radius` is 0 except for circles."""


def shapes_of(primitives: Iterable[Primitive]) -> np.ndarray:
    def row(primitive: Primitive) -> tuple:
        if isinstance(primitive, Line | Arc):
            points = primitive.start, primitive.end, primitive.along(0.5)
        else:
            points = (primitive.center if isinstance(primitive, Circle) else primitive.along(0),) * 3
        radius = primitive.radius if isinstance(primitive, Circle) else 0.0
        kind = KIND_NAMES.index(primitive.type)
        return (kind, primitive.construction, *(complex(*point) for point in points), radius)

    return np.array([row(primitive) for primitive in primitives], SHAPE)


def primitives_of(shapes: np.ndarray, taken: Iterable[str] = ()) -> list[Primitive]:
    """Primitives with ids such as l1 and a2 that are not `taken`. An arc with no bulge becomes a line."""
    used = set(taken)

    def free_ids(letter: str) -> Iterator[str]:
        return (id for number in count(1) if (id := f"{letter}{number}") not in used)

    ids = {name: free_ids(name[0]) for name in KIND_NAMES}
    primitives: list[Primitive] = []
    for kind, construction, *points, radius in shapes.tolist():
        start, end, middle = map(as_xy, points)
        primitive: Primitive
        if kind <= ARC:
            primitive = (arc_through("", start, middle, end) if kind == ARC else None) or Line("", start, end)
        else:
            primitive = Circle("", start, radius) if kind == CIRCLE else Point("", start)
        primitives.append(replace(primitive, id=next(ids[primitive.type]), construction=bool(construction)))
    return primitives


def transformed(shapes: np.ndarray, turn: complex, shift: complex = 0, mirror: bool = False) -> np.ndarray:
    """Each point becomes turn * point + shift, after being mirrored in the x axis if asked."""
    result = shapes.copy()
    for name in POINTS:
        result[name] = turn * (shapes[name].conj() if mirror else shapes[name]) + shift
    result["radius"] *= abs(turn)
    return result


def frame_of(shapes: np.ndarray) -> tuple[complex, float]:
    """The centre and the longer side (1 if it has none) of the box about the shapes' points and circles."""
    reach = shapes["radius"] * (1 + 1j)
    corners = np.concatenate([shapes["start"] - reach, shapes["end"] + reach, shapes["middle"]])
    low, high = (complex(pick(corners.real), pick(corners.imag)) for pick in (np.min, np.max))
    return (low + high) / 2, max((high - low).real, (high - low).imag) or 1.0


def chained(shapes: np.ndarray, tolerance: float = 1e-6) -> np.ndarray:
    """With each curve that ends on the one before it reversed, so that the pen moves on."""
    start, end = shapes["start"], shapes["end"]

    def touches(points: np.ndarray) -> np.ndarray:
        return np.minimum(abs(points[1:] - start[:-1]), abs(points[1:] - end[:-1])) <= tolerance

    result, backwards = shapes.copy(), 1 + np.flatnonzero(touches(end) & ~touches(start))
    result["start"][backwards], result["end"][backwards] = end[backwards], start[backwards]
    return result
