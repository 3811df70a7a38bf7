"""The CSS cascade, and SVG's lengths, colours and transforms."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import tinycss2
from tinycss2.color4 import parse_color

from shapelift.sketch.document.units import MILLIMETRES

UNIT_MM = {unit: MILLIMETRES[unit] for unit in ("mm", "cm", "in", "pt")} | {"pc": 25.4 / 6, "q": 0.25}
INHERITED = frozenset(
    [
        "fill",
        "stroke",
        "color",
        "fill-opacity",
        "stroke-opacity",
        "visibility",
        "font-family",
        "text-anchor",
        "dominant-baseline",
    ]
)
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
QUANTITY = re.compile(rf"({_NUMBER})\s*([a-zA-Z%]*)")
_DEGREES = {"rad": 180 / math.pi, "turn": 360.0, "grad": 0.9}

Style = Mapping[str, str]


class Affine(NamedTuple):
    """The images of the two unit vectors and of the origin, as complex numbers."""

    u: complex = 1
    v: complex = 1j
    origin: complex = 0j

    def vector(self, step: Any) -> Any:
        return self.u * step.real + self.v * step.imag

    def __call__(self, point: Any) -> Any:
        return self.vector(point) + self.origin

    def __matmul__(self, inner: "Affine") -> "Affine":
        return Affine(self.vector(inner.u), self.vector(inner.v), self(inner.origin))


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def numbers_in(text: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, text)]


def cascade(root: Element) -> dict[Element, Style]:
    """What each element declares: attributes, outranked by style sheets, outranked by its `style`."""
    matches = _matches(root)
    declared: dict[Element, Style] = {}
    for element in root.iter():
        rules = [*matches.get(element, ()), *_declarations(element.get("style", ""))]
        ranked = sorted(rules, key=lambda rule: rule[2])
        declared[element] = element.attrib | {name: value for name, value, _ in ranked}
    return declared


def _matches(root: Element) -> dict[Element, list[tuple[str, str, bool]]]:
    sheets = "".join(each.text or "" for each in root.iter() if tag_of(each) == "style")
    if not sheets.strip():
        return {}
    import cssselect2

    matcher = cssselect2.Matcher()
    for rule in tinycss2.parse_stylesheet(sheets, skip_comments=True, skip_whitespace=True):
        try:
            for selector in (
                cssselect2.compile_selector_list(rule.prelude) if rule.type == "qualified-rule" else ()
            ):
                matcher.add_selector(selector, _declarations(tinycss2.serialize(rule.content)))
        except cssselect2.SelectorError:  # CSS says to skip such a rule
            continue
    return {
        each.etree_element: [
            rule for *_, pseudo, rules in matcher.match(each) if not pseudo for rule in rules
        ]
        for each in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree()
    }


@lru_cache(4096)
def _declarations(text: str) -> tuple[tuple[str, str, bool], ...]:
    """Name, value, and whether it is important."""
    parsed = tinycss2.parse_blocks_contents(text, skip_comments=True, skip_whitespace=True) if text else ()
    return tuple(
        (each.lower_name, tinycss2.serialize(each.value).strip(), each.important)
        for each in parsed
        if each.type == "declaration"
    )


def share(text: str | None) -> float:
    """An opacity."""
    found = QUANTITY.match(text or "1")
    return float(found[1]) / (100 if found[2] == "%" else 1) if found else 1.0


@lru_cache(4096)
def rgb(text: str) -> str | None:
    """As "#rrggbb"; None if it is wholly transparent. What is no colour is black."""
    color = parse_color(re.sub(r"icc-color\(.*", "", text))
    if color is None or isinstance(color, str) or color.space not in ("srgb", "hsl", "hwb"):
        return "#000000"
    channels = (round(255 * min(max(value or 0, 0), 1)) for value in color.to("srgb").coordinates)
    return "#{:02x}{:02x}{:02x}".format(*channels) if color.alpha else None


def transform_steps(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for name, arguments in re.findall(r"([a-zA-Z]+)\s*\(([^)]*)\)", text):
        if quantities := QUANTITY.findall(arguments):
            yield name.lower(), quantities


def transform_step(name: str, quantities: list[tuple[str, str]], lengths: list[float]) -> Affine:
    """One function of a transform list. `lengths` has its arguments in user units."""
    first, second = [*lengths, 0.0][:2]
    angle = math.radians(float(quantities[0][0]) * _DEGREES.get(quantities[0][1], 1.0))
    if name == "matrix" and len(lengths) == 6:
        return Affine(*(complex(*lengths[at : at + 2]) for at in (0, 2, 4)))
    if name == "rotate":
        turn, pivot = complex(math.cos(angle), math.sin(angle)), complex(*lengths[1:3])
        return Affine(turn, 1j * turn, pivot - turn * pivot)
    return {
        "translate": Affine(origin=complex(first, second)),
        "translatex": Affine(origin=first),
        "translatey": Affine(origin=1j * first),
        "scale": Affine(first, 1j * lengths[-1]),
        "scalex": Affine(u=first),
        "scaley": Affine(v=1j * first),
        "skewx": Affine(v=math.tan(angle) + 1j),
        "skewy": Affine(u=1 + 1j * math.tan(angle)),
    }.get(name, Affine())


def view_box(style: Style) -> list[float] | None:
    box = numbers_in(style.get("viewBox", ""))
    return box if len(box) == 4 and min(box[2:]) > 0 else None


def fitted(box: list[float], size: complex, aspect: str) -> Affine:
    """The map from a view box into a viewport, by `preserveAspectRatio`."""
    x_scale, y_scale = size.real / box[2], size.imag / box[3]
    if "none" not in aspect:
        x_scale = y_scale = (max if "slice" in aspect else min)(x_scale, y_scale)
    x_share, y_share = (
        0 if f"{axis}Min" in aspect else 1 if f"{axis}Max" in aspect else 0.5 for axis in "xY"
    )
    x = x_share * (size.real - x_scale * box[2]) - x_scale * box[0]
    y = y_share * (size.imag - y_scale * box[3]) - y_scale * box[1]
    return Affine(x_scale, 1j * y_scale, complex(x, y))
