"""Rough copies of exact sketches, to learn from and to measure with."""

import cmath
import math
from dataclasses import replace

import numpy as np

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Point, Primitive, arc_through

ARC_MODES = ("center", "middle", "sweep")


def roughened(
    sketch: Sketch,
    rng: np.random.Generator,
    amount: float = 0.01,
    *,
    arcs: str = "center",
    share: float = 1.0,
    joined: bool = False,
) -> Sketch:
    """Without constraints, and with each coordinate and radius moved uniformly by up to `amount` of the size.

    An arc follows its ends, and either has its "center" or its "middle" moved too, or keeps its "sweep".
    Only a `share` of the points move. With `joined`, points that meet move together.
    """
    reach, moves = amount * sketch.size, dict[XY, complex]()

    def moved(point: XY) -> XY:
        key = round(point[0] / reach, 3), round(point[1] / reach, 3)
        if not joined or key not in moves:
            moves[key] = complex(*rng.uniform(-reach, reach, 2)) * (rng.random() < share)
        return point[0] + moves[key].real, point[1] + moves[key].imag

    def rough(primitive: Primitive) -> Primitive:
        if isinstance(primitive, Point):
            return replace(primitive, at=moved(primitive.at))
        if isinstance(primitive, Circle):
            radius = primitive.radius + rng.uniform(-reach, reach) * (rng.random() < share)
            return replace(
                primitive, center=moved(primitive.center), radius=max(radius, primitive.radius / 5)
            )
        if not isinstance(primitive, Line | Arc):
            return primitive
        start, end = moved(primitive.start), moved(primitive.end)
        if isinstance(primitive, Line) or start == end:
            return replace(primitive, start=start, end=end)
        return replace(primitive, center=new_center(primitive, start, end), start=start, end=end)

    def new_center(arc: Arc, start: XY, end: XY) -> XY:
        between, across = (complex(*start) + complex(*end)) / 2, (complex(*end) - complex(*start)) * 0.5j
        through = arc_through("", start, moved(arc.along(0.5)), end) if arcs == "middle" else None
        if through and through.start == start:
            return through.center
        if arcs == "center" or not 1e-3 < arc.sweep < math.tau - 1e-3:
            center = between + across * ((complex(*moved(arc.center)) - between) / across).real
        else:
            center = between + across / cmath.tan(arc.sweep / 2)
        return center.real, center.imag

    return replace(sketch, primitives=tuple(map(rough, sketch.primitives)), constraints=())
