"""Trial edits of a recovered design, which tell what parts cannot grow as they were designed to."""

from collections.abc import Sequence

from shapelift.sketch.autoconstrain.design.parts import PartDesign
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.edits import try_edit
from shapelift.sketch.edits.bodies import bodies_of, reshaped_bodies, with_only

_TRIALS = {"width": 1.1, "height": 1.03}
"""Most edits are of the width. A plainer way to grow costs parameters, so the height asks for less."""
_MOST_TRIED = 3000
"""Primitives. Past this, further parts of the same size are taken for copies of those that were tried."""


def broken_parts(sketch: Sketch, parts: Sequence[PartDesign]) -> list[list[PartDesign]]:
    """For each trial, the parts that it breaks. Each is tried alone, since parts make room for each other."""
    sizes, part_of = {each.name: each for each in sketch.parameters}, {id: p for p in parts for id in p.ids}
    found: list[list[PartDesign]] = []
    separate = bodies_of(sketch) if len(parts) > 1 else []
    for name, factor in _TRIALS.items():
        if name not in sizes or (name != "width" and sizes[name].expression):
            continue
        bodies = [[each.id for each in sketch.primitives]]
        if separate and not sizes[name].expression:
            bodies = reshaped_bodies(sketch, [name], separate)
        tried, broken = 0, []
        for body in sorted(bodies, key=len, reverse=True):
            if tried > _MOST_TRIED:
                break
            tried += len(body)
            if not try_edit(with_only(sketch, body), {name: factor * sizes[name].value}):
                broken.append(min((part_of.get(id, parts[0]) for id in body), key=lambda part: part.number))
        found.append(broken)
    return found
