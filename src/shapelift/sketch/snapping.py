"""Snapping: drawn geometry is joined to the sketch where it touches it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import shapely

from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Ellipse, Line, Point, Primitive, bearing
from shapelift.sketch.solver import Solution, solve

_ELLIPSE_SAMPLES = 256  # the polyline is then within 1/10,000 of the longer axis


def attach(sketch: Sketch, addition: Sketch, reach: float) -> Solution:
    """`sketch` with `addition` snapped to it, under fresh ids, and solved.

    Each end, centre or point of `addition` is tied to a point within `reach`, or else to a curve. These ties,
    and then the addition's own constraints, are kept only where they cause no conflict and no redundancy: a
    nearly level line between two fixed points stays as it was drawn.
    """
    primitives, own = _renamed(addition, sketch)
    joins = [each for each in own if each.type == "coincident"]
    joined = {each.refs[1] for each in joins}
    ties = [
        tie
        for ref, at in _placed_points(primitives)
        if ref not in joined and (tie := _tie(sketch, ref, at, reach))
    ]
    plain = sketch.adding(*primitives, *joins).checked()
    wishes = ties + [each for each in own if each.type != "coincident"]
    whole = solve(plain.adding(*wishes), explain=False)
    if whole.solved and not whole.redundant:
        return whole
    best = solve(plain)
    if not best.solved:  # the sketch was in conflict before, so nothing can be learned by trying
        return solve(plain.adding(*wishes))
    for wish in wishes:
        trial = solve(best.sketch.adding(wish), explain=False)
        if trial.solved and len(trial.redundant) <= len(best.redundant):
            best = trial
    return best


def _renamed(addition: Sketch, sketch: Sketch) -> tuple[list[Primitive], list[Constraint]]:
    ids: dict[str, str] = {}
    numbers = {each.type[0]: count(1) for each in addition.primitives}
    for primitive in addition.primitives:
        letter = primitive.type[0]
        ids[primitive.id] = next(
            new for number in numbers[letter] if (new := f"{letter}{number}") not in sketch
        )

    def renamed(ref: str) -> str:
        return ids.get(owner(ref), owner(ref)) + ref.removeprefix(owner(ref))

    return (
        [replace(each, id=ids[each.id]) for each in addition.primitives],
        [replace(each, refs=tuple(map(renamed, each.refs))) for each in addition.constraints],
    )


def _points(primitive: Primitive) -> Iterator[tuple[str, XY]]:
    if isinstance(primitive, Point):
        yield primitive.id, primitive.at
    for part in primitive.parts:
        yield f"{primitive.id}.{part}", getattr(primitive, part)


def _placed_points(primitives: list[Primitive]) -> Iterator[tuple[str, XY]]:
    """The points that a person puts somewhere. An arc's centre only follows from the rest."""
    for primitive in primitives:
        for ref, at in _points(primitive):
            if not (isinstance(primitive, Arc) and ref.endswith(".center")):
                yield ref, at


def _tie(sketch: Sketch, ref: str, at: XY, reach: float) -> Constraint | None:
    points = [pair for each in (*sketch.primitives, sketch["origin"]) for pair in _points(each)]
    other, place = min(points, key=lambda pair: math.dist(pair[1], at))
    if math.dist(place, at) < reach:
        return Constraint("coincident", (ref, other))
    gap, other = min(((_distance(each, at), each.id) for each in sketch.primitives), default=(math.inf, ""))
    return Constraint("on", (ref, other)) if gap < reach else None


def _distance(curve: Primitive, at: XY) -> float:
    """Infinite for what a point cannot be on."""
    if isinstance(curve, Line | Ellipse):
        points = (curve.start, curve.end) if isinstance(curve, Line) else curve.sample(_ELLIPSE_SAMPLES)
        return shapely.LineString(points).distance(shapely.Point(at))
    if not isinstance(curve, Arc | Circle):
        return math.inf
    beside = (bearing(curve.center, at) - curve.start_angle) % math.tau <= curve.sweep
    return abs(math.dist(curve.center, at) - curve.radius) if beside else math.inf
