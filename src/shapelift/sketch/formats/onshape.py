"""Onshape's sketch features, in both the older JSON form (with "message" wrappers) and the current one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations, product
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.constraints import DIMENSIONS, SIGNATURES, Constraint
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.document.units import parse_angle, parse_length
from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.geometry.beziers import Beziers
from shapelift.sketch.geometry.curves import spline_of, trimmed
from shapelift.sketch.geometry.primitives import Spline
from shapelift.sketch.solver import errors

EXTERNAL = "external"
"""Stands for a reference to anything outside the sketch."""

_MM = 1000.0
_HOLDS = 1e-5
"""A reading of a constraint fits if it holds within this share of the sketch's size."""
_TYPES = {
    "coincident": ("coincident", "on", "collinear"),
    "midpoint": ("midpoint", "symmetric"),
    "mirror": ("symmetric",),
    "length": ("distance",),
    "projected": ("fix",),
}


@dataclass(frozen=True)
class Relation:
    """One of Onshape's constraints, on our references. Names are in lower case."""

    type: str
    refs: Sequence[str]
    settings: Mapping[str, Any] = field(default_factory=dict)


def from_features(content: Any) -> Iterator[Sketch]:
    """From one feature, a list of them, or the API's answer with "features"."""
    features = (
        content.get("features", [content.get("feature", content)]) if isinstance(content, dict) else content
    )
    features = (
        [_fields(each) for each in features if isinstance(each, dict)] if isinstance(features, list) else []
    )
    sketches = [feature for feature in features if "entities" in feature]
    if not sketches:
        raise ShapeliftError(
            "is JSON, but not a sketch of ours, of Onshape or of SketchGraphs. Check the file."
        )
    for feature in sketches:
        out = Collector("mm")
        refs: dict[Any, str] = {}
        for entity in map(_fields, feature["entities"]):
            parts, id = (
                add_entity(out, entity | _fields(entity.get("geometry") or {})),
                entity.get("entityid"),
            )
            aliases = {"start": "startpointid", "end": "endpointid", "center": "centerid"}
            refs |= {f"{id}.{part}" if part else id: ref for part, ref in parts.items()}
            refs |= {
                entity[key]: parts[part] for part, key in aliases.items() if entity.get(key) and part in parts
            }
        add_relations(out, [_relation(_fields(each), refs) for each in feature.get("constraints", [])])
        yield out.finish(feature.get("name"))


def add_entity(out: Collector, fields: Mapping[str, Any]) -> Refs:
    """Add the entity with these fields, whose names are in lower case and whose lengths are in metres."""

    def point(x: str, y: str) -> complex:
        return complex(fields[x], fields[y])

    out.construction = bool(fields.get("isconstruction"))
    span = [fields["startparam"], fields["endparam"]] if "startparam" in fields else None
    if "x" in fields:
        return out.point(_MM * point("x", "y"))
    if "pntx" in fields and span:
        return out.line(*(_MM * (point("pntx", "pnty") + at * point("dirx", "diry")) for at in span))
    if fields.get("radius", 0) > 0:
        center, radius = _MM * point("xcenter", "ycenter"), _MM * fields["radius"]
        x_axis = point("xdir", "ydir") / abs(point("xdir", "ydir"))
        y_axis = x_axis * (-1j if fields.get("clockwise") else 1j)
        if "minorradius" in fields:
            return out.ellipse(
                center, radius * x_axis, _MM * fields["minorradius"] * y_axis, *span or [0, math.tau]
            )
        if span is None:
            return out.circle(center, radius)
        start, end = (center + radius * (x_axis * math.cos(at) + y_axis * math.sin(at)) for at in span)
        return out.arc(center, start, end, bool(fields.get("clockwise")) == (span[0] < span[1]))
    if fields.get("interpolationpoints"):
        return _add_spline(out, _interpolated(out, fields), span)
    if fields.get("controlpoints"):
        table = np.reshape(fields["controlpoints"], (-1, 3 if fields.get("isrational") else 2))
        poles = (_MM * (table[:, 0] + 1j * table[:, 1])).tolist()
        spline = out.spline(poles, table[:, 2:].ravel().tolist(), fields["knots"], fields["degree"])
        return _add_spline(out, (spline, fields["knots"][fields["degree"] : len(poles) + 1]), span)
    out.left_out["text(s), picture(s) or other curve(s)"] += 1
    return {}


def add_relations(out: Collector, relations: Sequence[Relation]) -> None:
    """Add, for each relation, the first of its readings that the geometry satisfies.

    Onshape's files do not say what an external reference is, and SketchGraphs' lose the order of references.
    """
    sketch = out.geometry()
    options = [list(_readings(sketch, relation)) for relation in relations]
    candidates = {each for readings in options for reading in readings for each in reading}
    # Checked apart, so that a wrong reading of a coincidence cannot change what a tangency means.
    touching = {each for each in candidates if each.type in ("tangent", "collinear")}
    holding = set()
    for batch in filter(None, (list(touching), list(candidates - touching))):
        holding |= {batch[index] for index in np.flatnonzero(errors(sketch, batch) <= _HOLDS * sketch.size)}
    dimensions = 0
    for relation, readings in zip(relations, options, strict=True):
        reading = next(filter(holding.issuperset, readings), ())
        if not reading:
            reason = "on external geometry" if EXTERNAL in relation.refs else "that we cannot express"
            out.left_out[f"constraint(s) {reason}"] += 1
        for each in reading:
            if each.is_dimension:
                dimensions += 1
                driving = not relation.settings.get("driven")
                each = Constraint(each.type, each.refs, each.value, f"d{dimensions}", driving)
            out.constraints.append(each)


def _readings(sketch: Sketch, relation: Relation) -> Iterator[tuple[Constraint, ...]]:
    given = [ref for ref in relation.refs if ref != EXTERNAL or relation.type != "projected"]
    if len(given) > 3 or given.count(EXTERNAL) > 1:
        return
    types = _TYPES.get(relation.type, (relation.type,))
    direction = {"HORIZONTAL": "distance_x", "VERTICAL": "distance_y"}.get(
        relation.settings.get("direction", "")
    )
    for chosen in product(*(DATUMS if ref == EXTERNAL else (ref,) for ref in given)):
        for refs in permutations(chosen):
            kinds = tuple(map(sketch.kinds.get, refs))
            for type in (direction,) if direction else types:
                if kinds not in SIGNATURES.get(type, ()):
                    continue
                if type not in DIMENSIONS:
                    yield (Constraint(type, refs),)
                elif (value := _value(sketch, type, refs, relation)) is not None:
                    yield (Constraint(type, refs, value),)
            yield from _compound(relation.type, refs, kinds, sketch)


def _compound(
    type: str, refs: tuple[str, ...], kinds: tuple[str | None, ...], sketch: Sketch
) -> list[tuple[Constraint, ...]]:
    """Readings that need other types of ours, or several."""
    if type == "concentric" and kinds in (("point", "point"), ("point", "round")):
        return [(Constraint("coincident", (refs[0], refs[1] + ".center" * (kinds[1] == "round"))),)]
    if type == "coincident" and kinds == ("round", "round"):
        return [(Constraint("concentric", refs), Constraint("equal", refs))]
    if type == "distance" and kinds == ("round", "round"):
        return [(Constraint("offset", refs),)]
    if type != "mirror" or kinds not in (("line", "line", "line"), ("round", "round", "line")):
        return []
    first, second, axis = refs
    same_size = (Constraint("equal", refs[:2]),) if kinds[0] == "round" else ()
    pairings = [("start start", "end end"), ("start end", "end start"), ("center center",)]
    readings = [
        tuple(
            Constraint("symmetric", (f"{first}.{a}", f"{second}.{b}", axis)) for a, b in map(str.split, pairs)
        )
        for pairs in pairings
    ]
    return [
        reading + same_size
        for reading in readings
        if all(ref in sketch.kinds for each in reading for ref in each.refs)
    ]


def _value(sketch: Sketch, type: str, refs: tuple[str, ...], relation: Relation) -> float | None:
    """Measured, since the file may hold a formula. Towards a guessed datum, the file must agree."""
    value = float(f"{sketch.measure(type, *refs):.13g}")
    if type != "angle" and value < 0 and len(refs) == 2:
        return None  # the other order of the points gives it as Onshape shows it
    if EXTERNAL not in relation.refs:
        return value
    try:
        if type == "angle":
            stated = parse_angle(relation.settings.get("angle", ""))
            return (
                value if min(abs(math.remainder(value + s * stated, 180)) for s in (-1, 1)) < 1e-4 else None
            )
        stated = parse_length(relation.settings.get("length", ""), "mm")
    except ShapeliftError:
        return None
    return value if abs(value - abs(stated)) <= _HOLDS * sketch.size else None


def _relation(fields: dict[str, Any], refs: Mapping[Any, str]) -> Relation:
    found, settings = [], {}
    for parameter in map(_fields, fields.get("parameters", [])):
        key = parameter.get("parameterid", "")
        if key.startswith("external"):
            found.append(EXTERNAL)
        elif not key.startswith("local"):
            settings[key] = parameter.get("expression", parameter.get("value"))
        elif key not in ("localSecondOffset", "localSecond") or fields["constrainttype"] != "OFFSET":
            found.append(refs.get(parameter.get("value"), ""))
    return Relation(fields["constrainttype"].lower(), found, settings)


def _fields(item: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in item.get("message", item).items()}


def _add_spline(out: Collector, whole: tuple[Spline, Sequence[float]], span: list[float] | None) -> Refs:
    """`whole` is a spline and the source's parameters at its knots, of which `span` is the part drawn."""
    spline, knots = whole[0], np.unique(whole[1])
    first, last = np.interp(span or knots[[0, -1]], knots, np.linspace(0, 1, len(knots)))
    return out.add(trimmed(spline, first, last) if 1e-9 < last - first < 1 - 1e-9 else spline)


def _interpolated(out: Collector, fields: Mapping[str, Any]) -> tuple[Spline, Sequence[float]]:
    """A cubic spline through the points, with centripetal parameters from 0 to 1."""
    from scipy.interpolate import CubicSpline

    points = _MM * np.array(fields["interpolationpoints"], float).reshape(-1, 2)
    ends: Any = "periodic"
    if fields.get("isperiodic"):
        points = np.vstack([points, points[:1]])
    else:
        slopes = [
            _MM * np.array([fields.get(f"{end}derivative{xy}", 0) for xy in "xy"]) for end in ("start", "end")
        ]
        ends = [(1 if slope.any() else 2, slope) for slope in slopes]
    knots = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1) ** 0.5))
    spline = CubicSpline(knots / knots[-1], points, bc_type=ends)
    at, slope = (spline(spline.x, order) @ np.array([1, 1j]) for order in (0, 1))
    third = np.diff(spline.x) / 3
    spans = np.column_stack([at[:-1], at[:-1] + third * slope[:-1], at[1:] - third * slope[1:], at[1:]])
    spans[-1, -1] = spans[0, 0] if fields.get("isperiodic") else spans[-1, -1]
    return spline_of("", Beziers(spans, np.ones(spans.shape)), *out.style), spline.x.tolist()
