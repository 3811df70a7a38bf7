"""Small sketches that many tests share."""

import math

import numpy as np

from shapelift.sketch import Constraint, Sketch, SketchBuilder


def plate():
    """40 by 20 from the origin, with a rounded top right corner and a hole; fully constrained."""
    draft = SketchBuilder()
    top, left, bottom, right = draft.polyline((35, 20), (0, 20), (0, 0), (40, 0), (40, 15))
    corner = draft.arc((35, 15), (40, 15), (35, 20))
    hole = draft.circle((10, 10), 3, layer="holes")
    draft.constrain("coincident", right.end, corner.start)
    draft.constrain("coincident", corner.end, top.start)
    draft.constrain("coincident", bottom.start, "origin")
    for line, type in ((top, "horizontal"), (left, "vertical"), (bottom, "horizontal"), (right, "vertical")):
        draft.constrain(type, line)
    draft.constrain("tangent", right, corner)
    draft.constrain("tangent", corner, top)
    draft.constrain("distance", bottom, name="width")
    draft.constrain("distance", left, name="height")
    draft.constrain("radius", corner, name="fillet")
    draft.constrain("diameter", hole, name="bore")
    draft.constrain("distance", hole.center, left, name="inset")
    draft.constrain("distance_y", "origin", hole.center, name="lift")
    return draft.sketch


PLATE_AREA = 40 * 20 - 25 * (1 - math.pi / 4) - 9 * math.pi


def loose_parts():
    """Unconstrained primitives in general position."""
    draft = SketchBuilder()
    draft.line((1, 1), (9, 2))
    draft.line((2, 5), (8, 7))
    draft.circle((4, 12), 2)
    draft.arc((11, 9), (14, 9.5), (10.5, 12))
    draft.point((5, 3))
    draft.point((7, 11))
    return draft.sketch


EVERY_CONSTRAINT = [
    (Constraint(words[0], tuple(words[1:]), value), taken)
    for text, value, taken in [
        ("coincident p1 l1.end", None, 2),
        ("on p1 l1", None, 1),
        ("on p1 y_axis", None, 1),
        ("on p2 a1", None, 1),
        ("horizontal l1", None, 1),
        ("vertical p1 p2", None, 1),
        ("parallel l1 l2", None, 1),
        ("perpendicular l2 y_axis", None, 1),
        ("collinear l1 l2", None, 2),
        ("tangent l2 c1", None, 1),
        ("tangent a1 l1", None, 1),
        ("tangent c1 a1", None, 1),
        ("equal l1 l2", None, 1),
        ("equal c1 a1", None, 1),
        ("concentric c1 a1", None, 2),
        ("midpoint p1 l1", None, 2),
        ("symmetric p1 p2 l2", None, 2),
        ("symmetric p1 p2 l2.end", None, 2),
        ("normal a1 l2", None, 1),
        ("quadrant p2 c1", None, 2),
        ("offset l1 l2", None, 2),
        ("offset c1 a1", None, 3),
        ("fix p1", None, 2),
        ("fix l1", None, 4),
        ("fix c1", None, 3),
        ("fix a1", None, 5),
        ("distance l1", 7, 1),
        ("distance p1 p2", 7, 1),
        ("distance p1 l2", 2, 1),
        ("distance l1 p1", 2, 1),
        ("distance l1 l2", 3, 2),
        ("distance_x l1", 6, 1),
        ("distance_y p2 p1", -7, 1),
        ("radius a1", 4, 1),
        ("diameter c1", 5, 1),
        ("angle l1", -10, 1),
        ("angle l2 l1", -25, 1),
    ]
    for words in [text.split()]
]
"""Each form of each type on `loose_parts`, with the freedom that it takes."""


def shape(sketch: Sketch):
    return np.array([primitive.sample(3) for primitive in sketch.primitives])


def total_length(sketch: Sketch):
    return sum(primitive.length for primitive in sketch.primitives)


def arched_plate():
    """40 wide, with a spline for its top and holes of every kind of curve."""
    draft = SketchBuilder()
    draft.parameter("width", 40)
    draft.parameter("bore", "width / 10")
    sides = draft.polyline((0, 20), (0, 0), (40, 0), (40, 20))
    arch = draft.spline((40, 20), (30, 30), (10, 30), (0, 20))
    for type, *refs in [
        ("coincident", sides[1].start, "origin"),
        ("coincident", arch.start, sides[2].end),
        ("coincident", arch.end, sides[0].start),
        *zip(("vertical", "horizontal", "vertical"), sides, strict=True),
        ("equal", sides[0], sides[2]),
        ("distance", sides[0]),
    ]:
        draft.constrain(type, *refs)
    draft.constrain("distance", sides[1], value="width", name="width")
    hole = draft.circle((20, 10), 2)
    draft.constrain("diameter", hole, value="bore")
    draft.constrain("distance_x", "origin", hole.center, value="width / 2")
    draft.constrain("distance_y", "origin", hole.center)
    logo = draft.ellipse((8, 10), 2, 4, 30), draft.spline((30, 5), (38, 12), (26, 14), (30, 5))
    draft.constrain("rigid", "origin", *logo)
    return draft.solve().sketch
