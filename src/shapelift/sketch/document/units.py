"""Units of length, and values as people type them."""

import math
import re

from shapelift.core.errors import ShapeliftError

MILLIMETRES = {
    "mm": 1.0,
    "cm": 10.0,
    "m": 1000.0,
    "um": 0.001,
    "in": 25.4,
    "ft": 304.8,
    "yd": 914.4,
    "mil": 0.0254,
    "pt": 25.4 / 72,
}
"""The size of each real unit. A sketch may also be in "px", or state no units (None)."""

_DEGREES = {"": 1.0, "deg": 1.0, "degree": 1.0, "degrees": 1.0, "°": 1.0, "rad": 180 / math.pi}
_SPELLINGS = {
    "mm": "millimeter millimeters millimetre millimetres",
    "cm": "centimeter centimeters centimetre centimetres",
    "m": "meter meters metre metres",
    "um": "µm μm micron microns",
    "in": 'inch inches "',
    "ft": "foot feet '",
    "yd": "yard yards",
    "mil": "mils thou",
    "pt": "point points",
    "px": "pixel pixels",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, *words.split())}
_QUANTITY = re.compile(
    r"(?P<sign>[+-]?)\s*"
    r"(?:(?:(?P<whole>\d+)[ -]+)?(?P<above>\d+)/(?P<below>0*[1-9]\d*)"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))"
    r"\s*\*?\s*(?P<unit>[^\d\s.,]*)"
)


def unit_named(word: str) -> str:
    """The short name of a unit of length, however it is spelt."""
    unit = _UNITS.get(word.strip().lower())
    if unit is None:
        raise ShapeliftError(f"'{word}' is not a unit of length. Use one of: {', '.join(_SPELLINGS)}.")
    return unit


def millimetres(units: str | None) -> float:
    """The size of one unit. Pixels and unstated units count as 1 mm, which callers must tell the user."""
    return MILLIMETRES.get(units or "", 1.0)


def parse_length(value: float | str, units: str | None) -> float:
    """50, "2in" or "1 1/2 in" as a number of `units`. A bare number is in `units` already."""
    number, word = _split(value)
    unit = unit_named(word) if word else units
    if unit == units:
        return number
    if unit not in MILLIMETRES or units not in MILLIMETRES:
        raise ShapeliftError(
            f"'{value}' cannot be converted, since the sketch is in {units or 'no stated units'}. "
            "Give a bare number, or say what the units are with --units."
        )
    return number * millimetres(unit) / millimetres(units)


def parse_angle(value: float | str) -> float:
    """30, "30deg" or "0.5rad" in degrees."""
    number, word = _split(value)
    if word not in _DEGREES:
        raise ShapeliftError(f"'{value}' is not an angle. Write it like 30, 30deg or 0.5rad.")
    return number * _DEGREES[word]


def _split(value: float | str) -> tuple[float, str]:
    found = _QUANTITY.fullmatch(str(value).strip().lower()[:100])
    if found:
        number = float(
            found["number"] or int(found["whole"] or 0) + int(found["above"]) / int(found["below"])
        )
        if math.isfinite(number):
            return -number if found["sign"] == "-" else number, found["unit"]
    raise ShapeliftError(f"'{value}' is not a value. Write it like 50, 12.5mm, 2in or 3/8in.")
