"""Rewriting a sketch in the smaller vocabulary that FreeCAD and SolveSpace share."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

from shapelift.core.text import counted
from shapelift.sketch.document.constraints import RIGID, Constraint, owner
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.primitives import XY, Circle, Line, Point, Primitive, Spline, Text
from shapelift.sketch.solver import RowSpace, diagnose, remeasured, solve

_SHORTEST_LINE_MM = 1e-7
"""FreeCAD refuses a whole sketch for one line shorter than this."""
_NEARLY_SOLVED = 1e-5
MOST_HELD_POINTS = 250
"""Of rigid groups and splines. Each takes two dimensions, and FreeCAD needs seconds for a few hundred."""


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


def for_cad(sketch: Sketch, given: int = 0, settled: Collection[str] = ()) -> tuple[Sketch, list[str]]:
    """The sketch in millimetres, with notes, and without what would make a CAD program refuse it.

    Text is a point. No constraint is redundant, and none is a `quadrant`, an `offset`, `rigid`, a `fix` of a
    point, a distance of 0 or a distance between lines. The first `given` constraints and the `settled`
    primitives are in the CAD program already, and stay as they are.
    """
    sketch, notes = sketch.in_units("mm"), []
    specks = [
        each.id
        for each in sketch.primitives
        if isinstance(each, Line) and each.length < _SHORTEST_LINE_MM and not given and each.id not in settled
    ]
    if specks:
        sketch = sketch.without(*specks)
        notes.append(f"Left out {counted(len(specks), 'line')} of no length.")
    helpers, own = Helpers(sketch), list(enumerate(sketch.constraints))
    blocks, holds = _holding(sketch, sketch.constraints[given:], settled)
    if blocks:
        notes.append(
            f"Fixed {counted(len(blocks), 'curve')} in place, as too many for the CAD program to move."
        )
    parts = [
        *own[:given],
        *((-1, part) for each in blocks for part in _simplified(each, sketch, helpers)),
        *(
            (index, part)
            for index, each in own[given:]
            if each.type != RIGID
            for part in _simplified(each, sketch, helpers)
        ),
        *((-1, each) for each in holds),
    ]
    primitives = [
        Point(each.id, each.at, True) if isinstance(each, Text) else each for each in sketch.primitives
    ]
    simple = replace(
        sketch, primitives=(*primitives, *helpers.primitives), constraints=tuple(part for _, part in parts)
    )
    solution = solve(simple, explain=False)
    if not solution.solved:
        return remeasured(simple), [*notes, "The constraints conflict, and will in the CAD program too."]
    if diagnose(simple).residual > _NEARLY_SOLVED * sketch.size:
        notes.append("The constraints do not hold yet, so the CAD program will move things. Solve it first.")
    else:
        simple = solution.sketch
    redundant, kept, useful = set(solution.redundant) - set(range(given)), [], {-1}
    for place, (source, part) in enumerate(parts):
        if place not in redundant:
            kept.append(part)
            useful.add(source)
        elif (
            part.is_dimension
            and source >= 0
            and sketch.constraints[source].is_dimension
            and (part.label or not blocks)
        ):
            kept.append(replace(part, driving=False, expression=None))
    if (dropped := len({source for source, _ in parts} - useful)) and not blocks:
        notes.append(
            f"Left out {counted(dropped, 'redundant constraint')}, which the CAD program would refuse. "
            "A redundant dimension stays, but only measures."
        )
    ready = remeasured(replace(simple, constraints=tuple(kept)))
    return _with_level_pairs(ready, given) if solution.partly_redundant else ready, notes


def _holding(
    sketch: Sketch, constraints: Sequence[Constraint], settled: Collection[str]
) -> tuple[list[Constraint], list[Constraint]]:
    """What keeps rigid groups and splines in shape: dimensions for each point or, if too many, `fix`es."""
    groups = [each.refs for each in constraints if each.type == RIGID]
    fixed = {each.refs[0] for each in sketch.constraints if each.type == "fix"}
    named = {ref for each in sketch.constraints for ref in each.refs}
    splines = [
        each
        for each in sketch.primitives
        if isinstance(each, Spline) and each.id not in fixed and each.id not in settled
    ]
    pairs, holds = [], []
    for refs in groups:
        wholes = [ref for ref in refs if sketch.kinds[ref] != "point"]
        first, *others = [ref for ref in refs if ref not in wholes] + [
            f"{id}.{part}" for id in wholes for part in sketch[id].parts
        ]
        pairs += [(first, other) for other in others]
        holds += [
            Constraint("radius", (id,), sketch.measure("radius", id))
            for id in wholes
            if isinstance(sketch[id], Circle)
        ]
    for each in splines:  # each pole keeps to the nearer end, which keeps the direction there
        poles = ((number, f"{each.id}.pole{number}") for number in range(2, len(each.poles)))
        pairs += [
            (f"{each.id}.{each.parts[2 * number > len(each.poles)]}", pole)
            for number, pole in poles
            if pole not in named
        ]
    if len(pairs) > MOST_HELD_POINTS:
        ids = dict.fromkeys(
            [*(owner(ref) for refs in groups for ref in refs), *(each.id for each in splines)]
        )
        return [Constraint("fix", (id,)) for id in ids if id not in fixed and id not in DATUMS], []
    types = "distance_x", "distance_y"
    return [], holds + [
        Constraint(type, pair, sketch.measure(type, *pair)) for pair in pairs for type in types
    ]


def _with_level_pairs(sketch: Sketch, given: int) -> Sketch:
    """FreeCAD 1.0 refuses a symmetry of which half is implied, as for the ends of an arc centred on the axis.

    The other half mostly says just that the two points are level or plumb, so that is written in its place.
    """
    for index in diagnose(sketch).partly_redundant:
        constraints = sketch.constraints
        if constraints[index].type == "symmetric" and index >= given:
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
