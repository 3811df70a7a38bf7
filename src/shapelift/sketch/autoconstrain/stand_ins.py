"""Splines, ellipses and text for the ranker, which knows none of them. A chord stands in for a curve."""

from dataclasses import replace

from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import FreeCurve, Line, Primitive, Spline, Text
from shapelift.sketch.solver import solve


def with_chords(sketch: Sketch) -> Sketch:
    others = {each.id: each for each in sketch.primitives if isinstance(each, FreeCurve | Text)}
    if not others:
        return sketch
    chords = {
        id: Line(id, each.along(0), each.along(1), each.construction)
        for id, each in others.items()
        if isinstance(each, FreeCurve) and not each.closed
    }
    ends = {f"{id}.{end}" for id in chords for end in ("start", "end")}
    return Sketch(
        tuple(
            chords.get(each.id, each)
            for each in sketch.primitives
            if each.id in chords or each.id not in others
        ),
        tuple(
            each
            for each in sketch.constraints
            if all(ref in ends or owner(ref) not in others for ref in each.refs)
        ),
        sketch.units,
    )


def with_curves_back(sketch: Sketch, plain: Sketch, related: Sketch) -> Sketch:
    """`related` is `plain` tidied and with more constraints. Those on a whole chord are dropped."""
    if plain is sketch:
        return related
    chords = {each.id for each in sketch.primitives if isinstance(each, FreeCurve) and each.id in plain}

    def moved(old: Primitive) -> Primitive:
        if old.id not in chords:
            return related[old.id] if old.id in plain else old
        start, end = related.ends((old.id,))
        return old.with_ends(start, end) if isinstance(old, Spline) else replace(old, start=start, end=end)  # type: ignore[arg-type]

    added = [each for each in related.constraints[len(plain.constraints) :] if chords.isdisjoint(each.refs)]
    return solve(
        replace(sketch, primitives=tuple(map(moved, sketch.primitives))).adding(*added), explain=False
    ).sketch
