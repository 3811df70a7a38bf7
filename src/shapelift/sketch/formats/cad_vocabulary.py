"""Rewriting a sketch in the smaller vocabulary that FreeCAD and SolveSpace share."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import counted
from shapelift.sketch.geometry.primitives import XY, Line, Point, Primitive
from shapelift.sketch.solver.linear import RowSpace
from shapelift.sketch.solver.solving import diagnose, remeasured, solve

_SHORTEST_LINE_MM = 1e-7
"""FreeCAD refuses a whole sketch for one line shorter than this."""
_NEARLY_SOLVED = 1e-5


class Helpers:
    """Construction geometry that stands in for a constraint which the other program lacks."""

    def __init__(self, sketch: Sketch) -> None:
        self.primitives: list[Primitive] = []
        self._ids = (id for number in count(1) if (id := f"helper{number}") not in sketch)

    def line(self, start: XY, end: XY) -> str:
        self.primitives.append(Line(next(self._ids), start, end, True))
        return self.primitives[-1].id

    def point(self, at: XY) -> str:
        self.primitives.append(Point(next(self._ids), at, True))
        return self.primitives[-1].id


def for_cad(sketch: Sketch) -> tuple[Sketch, list[str]]:
    """The sketch in millimetres, with notes, and without what would make a CAD program refuse it.

    No constraint is redundant, and none is a `quadrant`, an `offset`, a `fix` of a point, a distance of 0
    or a distance between lines.
    """
    sketch, notes = as_lines_and_arcs(sketch.in_units("mm")), []
    specks = [
        each.id for each in sketch.primitives if isinstance(each, Line) and each.length < _SHORTEST_LINE_MM
    ]
    if specks:
        sketch = sketch.without(*specks)
        notes.append(f"Left out {counted(len(specks), 'line(s) of no length')}.")
    helpers = Helpers(sketch)
    parts = [
        (index, part)
        for index, each in enumerate(sketch.constraints)
        for part in _simplified(each, sketch, helpers)
    ]
    simple = Sketch(
        (*sketch.primitives, *helpers.primitives), tuple(part for _, part in parts), "mm", sketch.name
    )
    solution = solve(simple, explain=False)
    if not solution.solved:
        return remeasured(simple), [*notes, "The constraints conflict, and will in the CAD program too."]
    if diagnose(simple).residual > _NEARLY_SOLVED * sketch.size:
        notes.append("The constraints do not hold yet, so the CAD program will move things. Solve it first.")
    else:
        simple = solution.sketch
    redundant, kept, useful = set(solution.redundant), [], set()
    for place, (source, part) in enumerate(parts):
        if place not in redundant:
            kept.append(part)
            useful.add(source)
        elif part.is_dimension and sketch.constraints[source].is_dimension:
            kept.append(replace(part, driving=False))
    if dropped := len({source for source, _ in parts} - useful):
        notes.append(
            f"Left out {counted(dropped, 'redundant constraint')}, which the CAD program would refuse. "
            "A redundant dimension stays, but only measures."
        )
    ready = remeasured(replace(simple, constraints=tuple(kept)))
    return _with_level_pairs(ready) if solution.partly_redundant else ready, notes


def _with_level_pairs(sketch: Sketch) -> Sketch:
    """FreeCAD 1.0 refuses a symmetry of which half is implied, as for the ends of an arc centred on the axis.

    The other half mostly says just that the two points are level or plumb, so that is written in its place.
    """
    for index in diagnose(sketch).partly_redundant:
        constraints = sketch.constraints
        if constraints[index].type == "symmetric":
            whole = RowSpace(sketch)
            for type in ("horizontal", "vertical"):
                level = Constraint(type, constraints[index].refs[:2])
                trial = replace(sketch, constraints=(*constraints[:index], level, *constraints[index + 1 :]))
                if (
                    not whole.gains([level])[0]
                    and (state := diagnose(trial)).solved
                    and state.dof == whole.dof
                ):
                    sketch = trial
    return sketch


def _simplified(constraint: Constraint, sketch: Sketch, helpers: Helpers) -> Iterator[Constraint]:
    """Whatever may turn out redundant comes last, so that it is what gets dropped."""
    type, refs = constraint.type, constraint.refs
    kinds = tuple(sketch.kinds[ref] for ref in refs)
    if type == "fix" and kinds == ("point",):
        for axis, value in zip("xy", sketch.point(refs[0]), strict=True):
            yield Constraint(f"distance_{axis}", ("origin", refs[0]), value)
    elif type == "quadrant":
        pair = refs[0], f"{refs[1]}.center"
        (x, y), (center_x, center_y) = sketch.ends(pair)
        yield Constraint("horizontal" if abs(x - center_x) > abs(y - center_y) else "vertical", pair)
        yield Constraint("on", refs)
    elif type == "offset" and kinds[0] == "round":
        yield from _ring_gap(refs, sketch, helpers)
    elif type == "offset" or (type == "distance" and kinds == ("line", "line")):
        gap = sketch.measure("distance", *refs) if type == "offset" else constraint.value
        base, other = refs[::-1] if refs[1] in ("x_axis", "y_axis") else refs
        point = f"{other}.start" if f"{other}.start" in sketch.kinds else "origin"
        yield from _simplified(
            replace(constraint, type="distance", refs=(point, base), value=gap), sketch, helpers
        )
        if constraint.driving:
            yield Constraint("parallel", refs)
    elif type == "distance" and len(refs) == 2:
        refs = refs[::-1] if kinds[0] == "line" else refs
        if constraint.driving and (constraint.value or 0) < _SHORTEST_LINE_MM:
            yield Constraint("on" if "line" in kinds else "coincident", refs)
        else:
            yield replace(constraint, refs=refs)
    else:
        yield constraint


def _ring_gap(rounds: tuple[str, ...], sketch: Sketch, helpers: Helpers) -> Iterator[Constraint]:
    """A level line from one rim to the other, of a set length."""
    radii = [sketch.measure("radius", round) for round in rounds]
    x, y = sketch.point(f"{rounds[0]}.center")
    if math.isclose(*radii, abs_tol=10 * _SHORTEST_LINE_MM):
        yield Constraint("equal", rounds)
    else:
        line = helpers.line((x + radii[0], y), (x + radii[1], y))
        yield Constraint("on", (f"{line}.start", rounds[0]))
        yield Constraint("on", (f"{line}.end", rounds[1]))
        yield Constraint("horizontal", (line,))
        yield Constraint("horizontal", (f"{line}.start", f"{rounds[0]}.center"))
        yield Constraint("distance_x", (line,), radii[1] - radii[0])
    yield Constraint("concentric", rounds)
