"""SolveSpace files. They list the requests, parameters and constraints, from which it rebuilds the rest."""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Any

from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.annotations import annotate
from shapelift.sketch.formats.cad_vocabulary import Helpers, for_cad
from shapelift.sketch.geometry.primitives import (
    XY,
    Arc,
    Circle,
    Line,
    bearing,
    between,
    polar,
    side_of,
)
from shapelift.sketch.solver import diagnose

_MOST_UNKNOWNS = 2048
"""SolveSpace 3 solves no group with more."""
_REFERENCES, _GROUP, _WORKPLANE, _ORIGIN = 1, 2, 0x80020000, 0x00010001
_AXIS_NORMALS = {"distance_x": 0x00020020, "distance_y": 0x00030020}
_REFERENCE_PLANES = ((1, 0, 0, 0), (0.5, 0.5, 0.5, 0.5), (0.5, -0.5, -0.5, -0.5))
_REQUESTS = {"point": 101, "line": 200, "circle": 400, "arc": 500}
_POINT_ORDER = {
    "point": ("at",),
    "line": ("start", "end"),
    "circle": ("center",),
    "arc": ("center", "start", "end"),
}
_CONSTRAINT_PARAMETER = 0x40000000


class Kind(IntEnum):
    COINCIDENT = 20
    DISTANCE = 30
    LINE_DISTANCE = 32
    PROJECTED_DISTANCE = 34
    ON_LINE = 42
    EQUAL_LENGTH = 50
    SYMMETRIC = 63
    MIDPOINT = 70
    HORIZONTAL = 80
    VERTICAL = 81
    DIAMETER = 90
    ON_CIRCLE = 100
    ANGLE = 120
    PARALLEL = 121
    PERPENDICULAR = 122
    ARC_LINE_TANGENT = 123
    ARC_ARC_TANGENT = 125
    EQUAL_RADIUS = 130
    FIX = 200
    COMMENT = 1000


def to_slvs(sketch: Sketch) -> tuple[bytes, list[str]]:
    sketch, notes = for_cad(as_lines_and_arcs(sketch))
    sketch = _native(sketch)
    records = [_record("Group", h=_REFERENCES, type=5000, name="#references", visible=1)]
    placing = {"predef.q.w": 1.0, "predef.origin.v": _ORIGIN, "activeWorkplane.v": _WORKPLANE}
    state = diagnose(sketch)
    lenient = int(bool(state.partly_redundant or state.redundant))
    name = sketch.name or "sketch-in-plane"
    records.append(
        _record(
            "Group",
            h=_GROUP,
            type=5001,
            order=1,
            name=name,
            subtype=6000,
            visible=1,
            allowRedundant=lenient,
            **placing,
        )
    )
    for request, quaternion in enumerate(_REFERENCE_PLANES, 1):
        records += [_parameter(request << 16 | 32 + index, number) for index, number in enumerate(quaternion)]
        records.append(_record("Request", h=request, type=100, **{"group.v": _REFERENCES}))
    handles, unknowns = {"origin": _ORIGIN}, 0
    in_plane = {"workplane.v": _WORKPLANE, "group.v": _GROUP}
    for request, primitive in enumerate(sketch.primitives, len(_REFERENCE_PLANES) + 1):
        handles[primitive.id] = base = request << 16
        for index, part in enumerate(_POINT_ORDER[primitive.type]):
            handles[f"{primitive.id}.{part}"] = base + index + 1
            records += [
                _parameter(base + 16 + 3 * index + axis, getattr(primitive, part)[axis]) for axis in (0, 1)
            ]
            unknowns += 2
        if isinstance(primitive, Circle):
            records.append(_parameter(base + 64, primitive.radius))
        kind = _REQUESTS[primitive.type]
        records.append(
            _record("Request", h=request, type=kind, construction=int(primitive.construction), **in_plane)
        )
    for number, fields in enumerate(_constraints(sketch), 1):
        if fields["type"] == Kind.ON_LINE:
            fields["valP.v"] = _CONSTRAINT_PARAMETER | number
            records.append(_parameter(fields["valP.v"], fields.pop("share")))
        linked = {
            f"{key}.v": handles[fields.pop(key)]
            for key in ("ptA", "ptB", "entityA", "entityB")
            if key in fields
        }
        records.append(_record("Constraint", h=number, **fields, **linked, **in_plane))
    if any(each.expression for each in sketch.constraints):
        notes.append("SolveSpace has no formulas, so each dimension holds its present value.")
    if unknowns > _MOST_UNKNOWNS:
        notes.append("SolveSpace may find this sketch too large to solve.")
    return b"\xb1\xb2\xb3SolveSpaceREVa\n\n\n" + "\n".join(records).encode(errors="replace"), notes


def _record(table: str, h: int, **fields: Any) -> str:
    lines = [f"{table}.h.v={h:08x}"]
    for key, value in fields.items():
        if isinstance(value, str):
            text = " ".join(value.split())[:200]
        else:
            text = (
                f"{value:08x}"
                if key.endswith(".v")
                else f"{value:d}"
                if isinstance(value, int)
                else f"{value:.20f}"
            )
        lines.append(f"{table}.{key}={text}")
    return "\n".join([*lines, f"Add{table}\n"])


def _parameter(handle: int, value: float) -> str:
    return f"Param.h.v.={handle:08x}\nParam.val={value:.20f}\nAddParam\n"


def _native(sketch: Sketch) -> Sketch:
    """With only the constraints that SolveSpace has, and fixed lines for the axes that they use."""
    helpers, joins = Helpers(sketch), Joins(sketch.primitives, sketch.constraints)
    constraints = [part for each in sketch.constraints for part in _rewritten(each, sketch, joins, helpers)]
    axes = {}
    for axis, end in (("x_axis", (sketch.size, 0.0)), ("y_axis", (0.0, sketch.size))):
        if any(axis in each.refs for each in constraints):
            axes[axis] = line = helpers.line((0.0, 0.0), end)
            constraints += [Constraint("fix", (f"{line}.{part}",)) for part in Line.parts]
    constraints = [replace(each, refs=tuple(axes.get(ref, ref) for ref in each.refs)) for each in constraints]
    return replace(
        sketch, primitives=(*sketch.primitives, *helpers.primitives), constraints=tuple(constraints)
    )


def _rewritten(
    constraint: Constraint, sketch: Sketch, joins: Joins, helpers: Helpers
) -> Iterator[Constraint]:
    type, refs = constraint.type, constraint.refs
    if type in ("tangent", "normal") and sketch.kinds[refs[1]] == "line":
        refs = refs[::-1]
    if type == "tangent":
        yield from _tangency(refs, sketch, joins, helpers)
    elif type == "normal":
        yield Constraint("on", (f"{refs[1]}.center", refs[0]))
    elif type == "concentric":
        yield Constraint("coincident", tuple(f"{ref}.center" for ref in refs))
    elif type == "collinear":
        base, other = refs[::-1] if refs[1] in ("x_axis", "y_axis") else refs
        yield Constraint("parallel", refs)
        if not joins.shared(*refs):
            yield Constraint("on", (f"{other}.start", base))
    elif type == "symmetric" and sketch.kinds[refs[2]] == "point":
        line = helpers.line(*sketch.ends(refs))
        yield from _tie(line, refs[0], refs[1])
        yield Constraint("midpoint", (refs[2], line))
    elif type == "angle":
        lines = refs if len(refs) == 2 else ("x_axis", *refs)
        # SolveSpace compares cosines, which have no slope at 0 and 180 degrees.
        flat = constraint.driving and abs(math.remainder(constraint.value or 0, 180)) < 1e-9
        yield Constraint("parallel", lines) if flat else replace(constraint, refs=lines)
    elif type == "fix":
        yield from _fixing(refs[0], sketch)
    else:
        yield constraint


def _tie(line: str, start: str, end: str) -> Iterator[Constraint]:
    yield Constraint("coincident", (f"{line}.start", start))
    yield Constraint("coincident", (f"{line}.end", end))


def _tangency(refs: tuple[str, ...], sketch: Sketch, joins: Joins, helpers: Helpers) -> Iterator[Constraint]:
    """SolveSpace knows tangency only at the ends of arcs. Elsewhere helpers mark the point of contact."""
    first, second = (sketch[ref] for ref in refs)
    assert isinstance(second, Circle | Arc) and isinstance(first, Line | Circle | Arc)
    joint = joins.tangent_point(sketch, *refs)
    at_ends = [point in (f"{id}.start", f"{id}.end") for point, id in zip(joint or (), refs, strict=False)]
    if joint and at_ends[1] and (at_ends[0] or isinstance(first, Line)):
        yield Constraint("tangent", refs)
        return
    contact = _contact(first, second)
    point = joint[1] if joint else helpers.point(contact)
    if not joint:
        yield from (Constraint("on", (point, ref)) for ref in refs)
    if isinstance(first, Line):
        spoke = helpers.line(contact, second.center)
        yield from _tie(spoke, point, f"{second.id}.center")
        yield Constraint("perpendicular", (spoke, first.id))
    else:
        link = helpers.line(first.center, second.center)
        yield from _tie(link, f"{first.id}.center", f"{second.id}.center")
        yield Constraint("on", (point, link))


def _contact(first: Line | Circle | Arc, second: Circle | Arc) -> XY:
    if isinstance(first, Line):
        return polar(second.center, side_of(second.center, first.start, first.end), first.angle - math.pi / 2)
    towards = bearing(second.center, first.center)
    rim = (polar(second.center, sign * second.radius, towards) for sign in (1, -1))
    return min(rim, key=lambda at: abs(math.dist(at, first.center) - first.radius))


def _fixing(id: str, sketch: Sketch) -> Iterator[Constraint]:
    primitive = sketch[id]
    points = ("center", "start") if isinstance(primitive, Arc) else primitive.parts
    yield from (Constraint("fix", (ref,)) for part in points if (ref := f"{id}.{part}") in sketch.kinds)
    if isinstance(primitive, Circle):
        yield Constraint("diameter", (id,), 2 * primitive.radius)
    elif isinstance(primitive, Arc):
        spoke = f"{id}.center", f"{id}.end"
        across = min(("distance_x", "distance_y"), key=lambda type: abs(sketch.measure(type, *spoke)))
        yield Constraint(across, spoke, sketch.measure(across, *spoke))


def _constraints(sketch: Sketch) -> Iterator[dict[str, Any]]:
    """SolveSpace's dimensions have no names, so each name is shown as a comment beside its value."""
    joins = Joins(sketch.primitives, sketch.constraints)
    labels = {each.constraint: each.at for each in annotate(sketch, marks=False)}
    for index, constraint in enumerate(sketch.constraints):
        fields = _fields(constraint, sketch, joins)
        if not constraint.is_dimension:
            yield fields
            continue
        from_x, from_y = _label_base(constraint, sketch)
        x, y = labels.get(index, (from_x, from_y))
        fields |= {
            "reference": int(not constraint.driving),
            "disp.offset.x": x - from_x,
            "disp.offset.y": y - from_y,
        }
        yield fields | ({"comment": constraint.name} if constraint.name else {})
        if constraint.name:
            above = {"disp.offset.x": x, "disp.offset.y": y + sketch.size / 30}
            yield {"type": Kind.COMMENT, "comment": constraint.name, **above}


def _label_base(constraint: Constraint, sketch: Sketch) -> XY:
    first = constraint.refs[0]
    if sketch.kinds[first] == "round":
        return sketch.point(f"{first}.center")
    if constraint.type == "angle" or len({sketch.kinds[ref] for ref in constraint.refs}) > 1:
        return sketch[owner(first)].along(0.5)
    return between(*sketch.ends(constraint.refs))


def _fields(constraint: Constraint, sketch: Sketch, joins: Joins) -> dict[str, Any]:
    type, refs, value = constraint.type, constraint.refs, float(constraint.value or 0)
    points = [ref for ref in refs if sketch.kinds[ref] == "point"]
    curves = [ref for ref in refs if ref not in points]
    on_round = bool(curves) and sketch.kinds[curves[0]] == "round"
    fields: dict[str, Any] = {}
    if type.startswith("distance") and not points:
        points, curves = [f"{refs[0]}.start", f"{refs[0]}.end"], []
    if type in _AXIS_NORMALS:
        kind, fields = Kind.PROJECTED_DISTANCE, {"entityA.v": _AXIS_NORMALS[type], "valA": value}
    elif type == "distance" and curves:
        side = side_of(sketch.point(points[0]), *sketch.ends((curves[0],)))
        kind, fields = Kind.LINE_DISTANCE, {"valA": math.copysign(value, -side)}
    elif type in ("distance", "angle"):
        kind, fields = Kind[type.upper()], {"valA": abs(math.remainder(value, 360)) if curves else value}
    elif type in ("radius", "diameter"):
        kind, fields = (
            Kind.DIAMETER,
            {"valA": value * (2 if type == "radius" else 1), "other": int(type == "radius")},
        )
    elif type == "on" and not on_round:
        start, end, point = (complex(*at) for at in (*sketch.ends((curves[0],)), sketch.point(points[0])))
        kind, fields = Kind.ON_LINE, {"share": ((point - start) / (end - start or 1)).real}
    elif type == "tangent":
        curves.sort(key=lambda ref: sketch.kinds[ref] == "line")
        ends = joins.tangent_point(sketch, *curves) or ()
        kind = Kind.ARC_LINE_TANGENT if sketch.kinds[curves[1]] == "line" else Kind.ARC_ARC_TANGENT
        fields = {key: int(end.endswith(".end")) for key, end in zip(("other", "other2"), ends, strict=True)}
    elif type == "equal":
        kind = Kind.EQUAL_RADIUS if on_round else Kind.EQUAL_LENGTH
    else:
        kind = Kind.ON_CIRCLE if type == "on" else Kind[type.upper()]
    slots = (*zip(("ptA", "ptB"), points, strict=False), *zip(("entityA", "entityB"), curves, strict=False))
    return {"type": kind, **dict(slots), **fields}
