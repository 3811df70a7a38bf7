"""Our own JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.formulas import is_formula
from shapelift.sketch.document.parameters import Parameter
from shapelift.sketch.document.sketch import MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import parse_angle, parse_length, unit_named
from shapelift.sketch.geometry.beziers import even_knots
from shapelift.sketch.geometry.primitives import (
    XY,
    Arc,
    Circle,
    Ellipse,
    Line,
    Point,
    Primitive,
    Spline,
    Text,
)

FORMAT = "shapelift.sketch"
VERSION = 2

_SHAPES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "point": (Point, ("at",)),
    "line": (Line, ("start", "end")),
    "circle": (Circle, ("center", "radius")),
    "arc": (Arc, ("center", "start", "end")),
    "ellipse": (Ellipse, ("center", "major", "minor")),
    "spline": (Spline, ()),
    "text": (Text, ("at",)),
}
"""The class of each type, and its leading fields that are one point or a radius."""


def to_dict(sketch: Sketch) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "units": sketch.units,
        **({"name": sketch.name} if sketch.name else {}),
        "parameters": [_parameter_entry(parameter) for parameter in sketch.parameters],
        "primitives": [_primitive_entry(primitive) for primitive in sketch.primitives],
        "constraints": [_constraint_entry(constraint) for constraint in sketch.constraints],
    }


def to_text(sketch: Sketch) -> str:
    """JSON with one primitive or constraint a line, so that it is easy to edit and to compare."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    content = to_dict(sketch)
    lists = [
        f' "{key}": [' + ",".join(f"\n  {encode(entry)}" for entry in content.pop(key)) + "]"
        for key in ("parameters", "primitives", "constraints")
    ]
    return ",\n".join([encode(content)[:-1], *lists]) + "}\n"


def from_dict(content: Mapping[str, Any]) -> Sketch:
    if not isinstance(content, Mapping) or content.get("format", FORMAT) != FORMAT:
        raise ShapeliftError(f'is not a sketch. A sketch is an object with "format": "{FORMAT}".')
    version = content.get("version", VERSION)
    if version not in (1, "1", 2, "2"):
        raise ShapeliftError(
            f"has version {version!r}, and this release reads up to version {VERSION}. Update shapelift."
        )
    primitives, constraints = content.get("primitives"), content.get("constraints", [])
    if not isinstance(primitives, list) or not isinstance(constraints, list):
        raise ShapeliftError('is not a sketch. Give it a list of "primitives" and one of "constraints".')
    check_limit(len(primitives), MAX_PRIMITIVES, "primitives", "Split the sketch.")
    units = unit_named(str(content["units"])) if content.get("units") else None
    parameters = content.get("parameters") or []
    if isinstance(parameters, Mapping):
        parameters = [{"name": name, "value": value} for name, value in parameters.items()]
    if not isinstance(parameters, list):
        raise ShapeliftError('has "parameters" that are not a list. Correct them.')
    sketch = Sketch(
        _read_each(primitives, "primitive", _primitive),
        _read_each(constraints, "constraint", lambda entry: _constraint(entry, units)),
        units,
        _text(content.get("name")),
        parameters=_read_each(parameters, "parameter", lambda entry: _parameter(entry, units)),
    )
    return (_from_version_1(sketch) if int(version) == 1 else sketch).checked().with_values({})


def _from_version_1(sketch: Sketch) -> Sketch:
    """An id such as "rib.major" now names a point of an ellipse, so it becomes "rib.major_"."""
    old = (each.id for each in sketch.primitives if not each.id.endswith((".start", ".end", ".center")))
    ids = {id: f"{id}_" for id in old if owner(id) != id}
    if not ids:
        return sketch
    refs = ids | {f"{id}.{part}": f"{ids[id]}.{part}" for id in ids for part in sketch[id].parts}
    return replace(
        sketch,
        primitives=tuple(replace(each, id=ids.get(each.id, each.id)) for each in sketch.primitives),
        constraints=tuple(
            replace(each, refs=tuple(refs.get(ref, ref) for ref in each.refs)) for each in sketch.constraints
        ),
    )


def _parameter_entry(parameter: Parameter) -> dict[str, Any]:
    entry = {"name": parameter.name, "value": float(parameter.value), "kind": parameter.kind}
    return entry | ({"expression": parameter.expression} if parameter.expression else {})


def _parameter(entry: Mapping[str, Any], units: str | None) -> Parameter:
    name, kind = str(entry["name"]), str(entry.get("kind", "length")).lower()
    if entry.get("expression"):
        return Parameter(name, 1.0, str(entry["expression"]), kind)  # until the formulas are worked out
    return Parameter.of(name, entry["value"], kind, units)


def _primitive_entry(primitive: Primitive) -> dict[str, Any]:
    entry: dict[str, Any] = {"id": primitive.id, "type": primitive.type}
    for key in _SHAPES[primitive.type][1]:
        value = getattr(primitive, key)
        entry[key] = float(value) if key == "radius" else [float(value[0]), float(value[1])]
    if isinstance(primitive, Ellipse) and primitive.start and primitive.end:
        entry |= {"start": list(map(float, primitive.start)), "end": list(map(float, primitive.end))}
    elif isinstance(primitive, Spline):
        entry |= {"degree": primitive.degree, "poles": [list(map(float, pole)) for pole in primitive.poles]}
        entry["knots"] = list(map(float, primitive.knots))
        entry |= {"weights": list(map(float, primitive.weights))} if primitive.weights else {}
    elif isinstance(primitive, Text):
        entry |= {"text": primitive.text, "height": float(primitive.height), "align": primitive.align}
        entry |= {"angle": math.degrees(primitive.angle), "stretch": float(primitive.stretch)}
        entry |= {"font": primitive.font} if primitive.font else {}
    if primitive.construction:
        entry["construction"] = True
    style = {"layer": primitive.layer, "color": primitive.color, "fill": primitive.fill}
    return entry | {key: value for key, value in style.items() if value is not None}


def _constraint_entry(constraint: Constraint) -> dict[str, Any]:
    entry = {
        "id": constraint.id,
        "type": constraint.type,
        "refs": list(constraint.refs),
        "value": None if constraint.value is None else float(constraint.value),
        "expression": constraint.expression,
        "name": constraint.name,
        "driving": None if constraint.driving else False,
        "confidence": None if constraint.confidence is None else float(constraint.confidence),
    }
    return {key: value for key, value in entry.items() if value is not None}


def _read_each(entries: list[Any], what: str, read: Any) -> tuple[Any, ...]:
    items = []
    for number, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, Mapping):
                raise TypeError("it is not an object")
            items.append(read(entry))
        except KeyError as error:
            raise ShapeliftError(f'{what} {number} has no "{error.args[0]}". Add it.') from error
        except (TypeError, ValueError, OverflowError) as error:
            raise ShapeliftError(f"{what} {number} is not valid: {error}. Correct it.") from error
    return tuple(items)


def _primitive(entry: Mapping[str, Any]) -> Primitive:
    kind = str(entry["type"]).lower()
    if kind not in _SHAPES:
        raise ValueError(f"its type is '{kind}', not one of {', '.join(_SHAPES)}")
    shape, keys = _SHAPES[kind]
    fields: list[Any] = [float(entry[key]) if key == "radius" else _pair(entry[key], key) for key in keys]
    if kind == "ellipse":
        fields += (_pair(entry[key], key) if key in entry else None for key in ("start", "end"))
    elif kind == "spline":
        poles = tuple(_pair(pole, "poles") for pole in entry["poles"])
        degree = int(entry.get("degree", min(3, len(poles) - 1)))
        knots = entry.get("knots") or even_knots(len(poles), min(max(degree, 0), len(poles)))
        fields += poles, tuple(map(float, knots)), degree, tuple(map(float, entry.get("weights", ())))
    elif kind == "text":
        if entry["text"] is None:
            raise ValueError("its text is null")
        fields += str(entry["text"]), float(entry["height"]), math.radians(float(entry.get("angle", 0)))
        fields += str(entry.get("align", "left")), _text(entry.get("font")), float(entry.get("stretch", 1))
    fields += _flag(entry, "construction", False), _text(entry.get("layer"))
    fields += (str(entry[key]).lower() if entry.get(key) else None for key in ("color", "fill"))
    return shape(str(entry["id"]), *fields)


def _constraint(entry: Mapping[str, Any], units: str | None) -> Constraint:
    kind, refs, value = str(entry["type"]).lower(), entry["refs"], entry.get("value")
    if not isinstance(refs, list | tuple):
        raise TypeError('"refs" is not a list')
    expression = _text(entry.get("expression"))
    if isinstance(value, str) and is_formula(value):
        expression = value
    if expression is not None:
        value = 1.0  # until the formulas are worked out
    elif isinstance(value, str):
        value = parse_angle(value) if kind == "angle" else parse_length(value, units)
    confidence = entry.get("confidence")
    return Constraint(
        kind,
        tuple(map(str, refs)),
        None if value is None else float(value),
        _text(entry.get("name")),
        _flag(entry, "driving", True),
        _text(entry.get("id")),
        None if confidence is None else float(confidence),
        expression,
    )


def _pair(value: Any, key: str) -> XY:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise TypeError(f'"{key}" is not [x, y]')
    return float(value[0]), float(value[1])


def _flag(entry: Mapping[str, Any], key: str, default: bool) -> bool:
    value = entry.get(key, default)
    if value not in (True, False):
        raise TypeError(f'"{key}" is neither true nor false')
    return bool(value)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
