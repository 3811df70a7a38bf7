"""Our own JSON."""

import json
from collections.abc import Mapping
from typing import Any

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import parse_angle, parse_length, unit_named
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Point, Primitive

FORMAT = "shapelift.sketch"
VERSION = 1

_SHAPES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "point": (Point, ("at",)),
    "line": (Line, ("start", "end")),
    "circle": (Circle, ("center", "radius")),
    "arc": (Arc, ("center", "start", "end")),
}


def to_dict(sketch: Sketch) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "units": sketch.units,
        **({"name": sketch.name} if sketch.name else {}),
        "primitives": [_primitive_entry(primitive) for primitive in sketch.primitives],
        "constraints": [_constraint_entry(constraint) for constraint in sketch.constraints],
    }


def to_text(sketch: Sketch) -> str:
    """JSON with one primitive or constraint a line, so that it is easy to edit and to compare."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    content = to_dict(sketch)
    lists = [
        f' "{key}": [' + ",".join(f"\n  {encode(entry)}" for entry in content.pop(key)) + "]"
        for key in ("primitives", "constraints")
    ]
    return ",\n".join([encode(content)[:-1], *lists]) + "}\n"


def from_dict(content: Mapping[str, Any]) -> Sketch:
    if not isinstance(content, Mapping) or content.get("format", FORMAT) != FORMAT:
        raise ShapeliftError(f'is not a sketch. A sketch is an object with "format": "{FORMAT}".')
    if content.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise ShapeliftError(
            f"has version {content['version']!r}, and this release reads version {VERSION}. Update shapelift."
        )
    primitives, constraints = content.get("primitives"), content.get("constraints", [])
    if not isinstance(primitives, list) or not isinstance(constraints, list):
        raise ShapeliftError('is not a sketch. Give it a list of "primitives" and one of "constraints".')
    check_limit(len(primitives), MAX_PRIMITIVES, "primitives", "Split the sketch.")
    units = unit_named(str(content["units"])) if content.get("units") else None
    return Sketch(
        _read_each(primitives, "primitive", _primitive),
        _read_each(constraints, "constraint", lambda entry: _constraint(entry, units)),
        units,
        _text(content.get("name")),
    ).checked()


def _primitive_entry(primitive: Primitive) -> dict[str, Any]:
    entry: dict[str, Any] = {"id": primitive.id, "type": primitive.type}
    for key in _SHAPES[primitive.type][1]:
        value = getattr(primitive, key)
        entry[key] = float(value) if key == "radius" else [float(value[0]), float(value[1])]
    if primitive.construction:
        entry["construction"] = True
    if primitive.layer is not None:
        entry["layer"] = primitive.layer
    return entry


def _constraint_entry(constraint: Constraint) -> dict[str, Any]:
    entry = {
        "id": constraint.id,
        "type": constraint.type,
        "refs": list(constraint.refs),
        "value": None if constraint.value is None else float(constraint.value),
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
    geometry = (float(entry[key]) if key == "radius" else _pair(entry[key], key) for key in keys)
    return shape(str(entry["id"]), *geometry, _flag(entry, "construction", False), _text(entry.get("layer")))


def _constraint(entry: Mapping[str, Any], units: str | None) -> Constraint:
    kind, refs, value = str(entry["type"]).lower(), entry["refs"], entry.get("value")
    if not isinstance(refs, list | tuple):
        raise TypeError('"refs" is not a list')
    if isinstance(value, str):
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
