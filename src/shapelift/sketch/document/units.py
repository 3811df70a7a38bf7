"""Units of length, and values as people type them."""

import math
import re
import unicodedata
from fractions import Fraction

from shapelift.core.errors import ShapeliftError

MILLIMETRES = {
    "mm": 1.0,
    "cm": 10.0,
    "dm": 100.0,
    "m": 1000.0,
    "um": 0.001,
    "in": 25.4,
    "ft": 304.8,
    "yd": 914.4,
    "mil": 0.0254,
    "pt": 25.4 / 72,
}
"""The size of each real unit. A sketch may also be in "px", or state no units (None)."""

DEGREES = {"": 1.0, "deg": 1.0, "degree": 1.0, "degrees": 1.0, "°": 1.0, "rad": 180 / math.pi}
_SPELLINGS = {
    "mm": "millimeter millimeters millimetre millimetres",
    "cm": "centimeter centimeters centimetre centimetres",
    "dm": "decimeter decimeters decimetre decimetres",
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
UNIT_WORDS = frozenset(_UNITS) | frozenset(DEGREES)
_QUANTITY = re.compile(
    r"(?:(?:(?P<whole>\d+)[ -]+)?(?P<above>\d+)/(?P<below>0*[1-9]\d*)"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))"
    r"\s*\*?\s*(?:(?P<unit>[^\W\d_]+|[°\"'])\.?)?"
)
_FEET = re.compile(r"(\d+)\s*(?:'|ft|feet|foot)[ -]*(?=\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+),(\d+)(?![\d.,])")
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u201c\u201d\u2033", '"')
    | dict.fromkeys("\u2018\u2019\u2032", "'")
    | {
        "\u2212": "-",
        "\u2013": "-",
        "\u00d7": "*",
        "\u00f7": "/",
        "\u00a0": " ",
        "\u202f": " ",
        "\u00ba": "°",
    }
    | {sign: f" {Fraction(unicodedata.numeric(sign))}" for sign in "¼½¾⅛⅜⅝⅞"}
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


def parse_length(value: float | str, units: str | None = "mm") -> float:
    """50, "2in", "1 1/2 in", "12,5 mm" or "2ft 6in" as a number of `units`, as a bare number is already."""
    number, word = split_quantity(value)
    unit = unit_named(word) if word else units
    if unit == units:
        return number
    if unit not in MILLIMETRES or units not in MILLIMETRES:
        raise ShapeliftError(
            f"'{value}' cannot be converted, since the sketch is in {units or 'no stated units'}. "
            "Give a bare number, or say what its numbers mean with `units`.",
            option="units",
        )
    return number * millimetres(unit) / millimetres(units)


def parse_angle(value: float | str) -> float:
    """30, "30deg" or "0.5rad" in degrees."""
    number, word = split_quantity(value)
    if word not in DEGREES:
        raise ShapeliftError(f"'{value}' is not an angle. Write it like 30, 30deg or 0.5rad.")
    return number * DEGREES[word]


def plain_text(typed: str) -> str:
    """With the quotes, signs and fractions that word processors and phones put in as their ASCII forms."""
    return typed.translate(_TYPOGRAPHY).replace("''", '"').strip()


def split_quantity(value: float | str) -> tuple[float, str]:
    """The number, and the word for its unit in lower case, or ""."""
    text = plain_text(str(value)[:100]).lower()
    sign, text = -1 if text.startswith("-") else 1, text[text.startswith(("+", "-")) :].lstrip()
    if comma := _DECIMAL_COMMA.search(text):
        if len(comma[2]) == 3 and int(comma[1]):
            raise ShapeliftError(
                f"'{value}' is ambiguous. Write {comma[1]}{comma[2]} or {comma[1]}.{comma[2]}."
            )
        text = text.replace(",", ".")
    feet = _FEET.match(text)
    if found := _QUANTITY.fullmatch(text, feet.end() if feet else 0):
        number = float(
            found["number"] or int(found["whole"] or 0) + int(found["above"]) / int(found["below"])
        )
        if feet and _UNITS.get(found["unit"] or "in") == "in":
            return sign * (12 * int(feet[1]) + number), "in"
        if math.isfinite(number) and not feet:
            return sign * number, found["unit"] or ""
    raise ShapeliftError(f"'{value}' is not a value. Write it like 50, 12.5mm, 2in or 3/8in.")
