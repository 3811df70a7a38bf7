"""Flattening, trimming and refitting, for every kind of curve. Points in this module are complex numbers.

A curve's parameter runs from 0 at its start to 1 at its end.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.primitives import (
    XY,
    Arc,
    Circle,
    Curve,
    Ellipse,
    FreeCurve,
    Line,
    Primitive,
    Spline,
    arc_through,
    as_xy,
)

COARSEST_STEP = math.radians(4)
"""With this, the polygon of a circle has 99.92% of its area."""
_FINEST_STEP = math.radians(0.25)


def style_of(primitive: Primitive) -> tuple[Any, ...]:
    """The last arguments of every primitive's constructor."""
    return primitive.construction, primitive.layer, primitive.color, primitive.fill


def ends_of(curve: Curve) -> tuple[XY, XY]:
    """Its start and end, which for a whole circle or ellipse are one point."""
    if isinstance(curve, Circle):
        return (curve.along(0),) * 2
    if isinstance(curve, Ellipse):
        return curve.start or curve.major, curve.end or curve.major
    return curve.start, curve.end


def is_whole(curve: Curve) -> bool:
    """Whether it is a circle or an ellipse with no ends."""
    return isinstance(curve, Circle) or (isinstance(curve, Ellipse) and curve.closed)


def points_at(curve: Curve, parameters: np.ndarray) -> np.ndarray:
    if isinstance(curve, Line):
        return complex(*curve.start) + parameters * (complex(*curve.end) - complex(*curve.start))
    if isinstance(curve, FreeCurve):
        return curve.beziers(parameters * len(curve.beziers))
    return complex(*curve.center) + curve.radius * np.exp(1j * (curve.start_angle + parameters * curve.sweep))


def flattening(curve: Curve, tolerance: float, coarsest: float = COARSEST_STEP) -> np.ndarray:
    """The parameters of a polyline within `tolerance`. Arcs turn by at most `coarsest` a step."""
    if isinstance(curve, Line):
        return _even(1)
    if isinstance(curve, FreeCurve):
        beziers = curve.beziers
        reach = abs(beziers.points - beziers.points[0, 0]).max() or tolerance
        return beziers.parameters(min(tolerance, reach * coarsest**2 / 16)) / len(beziers)
    steps = curve.sweep / min(max(math.sqrt(8 * tolerance / curve.radius), _FINEST_STEP), coarsest)
    # A multiple of four puts corners on the extremes of circles and half circles.
    return _even(4 * math.ceil(steps / 4 - 1e-9) if steps > 1 else 1)


def trimmed(curve: Curve, first: float, last: float) -> Curve:
    """The part between two parameters. On a whole circle or ellipse, `last` may pass 1."""
    if isinstance(curve, Spline):
        count = len(curve.beziers)
        return spline_of(curve.id, curve.beziers.part(first * count, last * count), *style_of(curve))
    start, end = map(as_xy, points_at(curve, np.array([first, last - (last > 1)])))
    if isinstance(curve, Circle):
        return Arc(curve.id, curve.center, start, end, *style_of(curve))
    return replace(curve, start=start, end=end)


def with_ends(curve: Curve, start: XY, end: XY) -> Curve:
    """Bent just enough to end at two points that are near its own ends."""
    if is_whole(curve) or ends_of(curve) == (start, end):
        return curve
    if isinstance(curve, Ellipse):
        curve = spline_of(curve.id, curve.beziers, *style_of(curve))
    if isinstance(curve, Spline):
        return replace(curve, poles=(start, *curve.poles[1:-1], end))
    if isinstance(curve, Arc) and start == end:
        return Circle(curve.id, curve.center, curve.radius, *style_of(curve))
    if (
        isinstance(curve, Arc)
        and (arc := arc_through("", start, curve.along(0.5), end))
        and arc.start == start
    ):
        return replace(curve, center=arc.center, start=start, end=end)
    return Line(curve.id, start, end, *style_of(curve))


def spline_of(id: str, beziers: Beziers, *style: Any) -> Spline:
    """The same curve as a B-spline whose inner knots all have full multiplicity."""
    points, degree, count = beziers.points, beziers.degree, len(beziers)
    poles = tuple(map(as_xy, (*points[:, :-1].ravel(), points[-1, -1])))
    knots = (0.0, *np.repeat(np.arange(count + 1.0), degree).tolist(), float(count))
    weights: Sequence[float] = ()
    if beziers.is_rational:
        weights = [*beziers.weights[:, :-1].ravel().tolist(), float(beziers.weights[-1, -1])]
    return Spline(id, poles, knots, degree, tuple(weights), *style)


@lru_cache(256)
def _even(steps: int) -> np.ndarray:
    parameters = np.linspace(0, 1, steps + 1)
    parameters.flags.writeable = False
    return parameters
