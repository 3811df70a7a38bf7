"""A sketch in points, lines, arcs and circles alone, for networks and programs that know no others."""

from dataclasses import replace
from itertools import pairwise

from shapelift.sketch.document.constraints import RIGID, Constraint, owner
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.geometry.biarcs import biarcs_of
from shapelift.sketch.geometry.curves import style_of
from shapelift.sketch.geometry.primitives import FreeCurve, Point, Primitive, Text

CURVE_TOLERANCE_MM = 0.01
"""Finer than a laser's spot or a printer's step, and what conversions promise."""


def as_lines_and_arcs(sketch: Sketch, tolerance: float | None = None) -> Sketch:
    """With splines and ellipses as joined lines and arcs (ID_1, ID_2, ...), and text as construction points.

    Constraints move to the pieces where they can. `tolerance` is in the sketch's units; by default 0.01 mm.
    """
    if not any(isinstance(each, FreeCurve | Text) for each in sketch.primitives):
        return sketch
    tolerance = tolerance or CURVE_TOLERANCE_MM / millimetres(sketch.units)
    primitives: list[Primitive] = []
    members: dict[str, list[str]] = {}
    moved: dict[str, str] = {}
    joins = []
    for each in sketch.primitives:
        if not isinstance(each, FreeCurve):
            primitives.append(Point(each.id, each.at, True, each.layer) if isinstance(each, Text) else each)
            continue
        ends, members[each.id] = [], []
        for number, piece in enumerate(biarcs_of(each.beziers, tolerance), 1):
            id = f"{each.id}_{number}"
            while id in sketch:
                id += "_"
            primitives.append(piece.primitive(id, *style_of(each)))
            members[each.id].append(id)
            ends.append((f"{id}.start", f"{id}.end")[:: -1 if piece.is_clockwise else 1])
        joins += [Constraint("coincident", (a[1], b[0])) for a, b in pairwise(ends + ends[: each.closed])]
        moved |= {f"{each.id}.start": ends[0][0], f"{each.id}.end": ends[-1][1]} if ends else {}
    constraints, lost = [], []
    for index, old in enumerate(sketch.constraints):
        refs = tuple(moved.get(ref, ref) for ref in old.refs)
        if old.type == RIGID or (old.type == "fix" and refs[0] in members):
            ids = [id for ref in refs for id in members.get(ref, [ref]) if owner(id) not in members]
            constraints.append(Constraint(RIGID, ("origin",) * (old.type == "fix") + tuple(ids)))
        else:
            constraints.append(replace(old, refs=refs))
        if any(owner(ref) in members for ref in constraints[-1].refs):
            lost.append(index)
    return replace(sketch, primitives=tuple(primitives), constraints=(*constraints, *joins)).without(*lost)
