"""FreeCAD's expressions and spreadsheet cells as our formulas and parameters, and back."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, SubElement

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.formulas import Call, Formula, Number
from shapelift.sketch.document.parameters import Parameter, Variables, kind_of
from shapelift.sketch.document.units import DEGREES
from shapelift.sketch.formats.freecad.codes import Kind

_NAME = r"(?:<<.*?>>|[^\W\d]\w*)"
_REFERENCE = re.compile(
    rf"(?P<number>(?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]?\d+)?(?:\s*[a-zA-Zµ]+\b)?)"
    rf"|(?P<path>\.?{_NAME}(?:\.{_NAME}|\[\d+\])*)(?P<call>\s*\()?"
)
_TAKEN = re.compile(
    r"[A-Za-z]{1,2}\d+|[pnumµkMG]?(m|g|l|A|K|s|N|Pa|W|V|S|C|T|F|H|J|Hz|Nm|Ohm|Torr|bar|eV|mol|cal)|cm|dm|"
    r"in|ft|yd|mi|mil|thou|mph|sqft|cft|lb|lbm|lbf|oz|st|cwt|t|min|h|cd|psi|ksi|Mpsi|VA|G|Wb|Oe|Ws|CV|VAs|kWh|"
    r"deg|rad|gon|M|AS|pi|e|None|True|False|true|false|cells|Label|Label2|Visibility|Name"
)
"""Cell addresses, units, constants and a sheet's own properties, which no alias may be."""
_TEMPLATES = {
    **{name: f"({name}({{all}}) / 1deg)" for name in ("asin", "acos", "atan", "atan2")},
    "^": "pow({}, {})",
}
_UNIT_TYPES = {"Length": "length", "Distance": "length", "Angle": "angle"}


@dataclass(frozen=True)
class Binding:
    """Where a document keeps a value: in a spreadsheet's cell, in an object's property, or in a dimension."""

    object: str
    member: str
    has_unit: bool = False
    is_cell: bool = True


def expressions_of(item: Element) -> list[Element]:
    return list(item.iterfind("Properties/Property[@name='ExpressionEngine']//Expression"))


def constraint_number(path: str, names: Sequence[str | None]) -> int | None:
    """The index of the constraint that an expression's path names, given the constraints' names."""
    if found := re.fullmatch(r"\.?Constraints(?:\[(\d+)\]|\.(?:<<)?(.*?)(?:>>)?)", path):
        return int(found[1]) if found[1] else names.index(found[2]) if found[2] in names else None
    return None


class Translator:
    """The formulas of one sketch, and the parameters that they reach in the rest of the document."""

    def __init__(
        self, objects: Mapping[str, Element], sketch: str, dimensions: Mapping[int, Constraint]
    ) -> None:
        """`objects` are by name and by <<label>>; `dimensions` by their index in FreeCAD's list."""
        self.objects, self.sketch, self.dimensions = objects, sketch, dimensions
        self.names = [
            each.name if (each := dimensions.get(at)) else None
            for at in range(max(dimensions, default=0) + 1)
        ]
        self.parameters: dict[str, Parameter] = {}
        self.bindings: dict[str, Binding] = {}
        self._values = {each.label or "": each.value or 0.0 for each in dimensions.values()}
        self._following: set[tuple[str, str]] = set()
        self._direct: str | None = None

    def bound(self, dimension: Constraint, text: str) -> Constraint:
        """With the formula; or as it is, if we lack some of that or do not get the stored value from it."""
        text = re.sub(r"\s*\*\s*1\s*(mm|deg|°)$", "", text)  # which only gives a plain number its unit
        saved = dict(self.parameters), dict(self.bindings)
        self._direct, self._following = (
            dimension.name if re.fullmatch(rf"{_NAME}\.{_NAME}", text) else None,
            set(),
        )
        with suppress(ShapeliftError, KeyError, RecursionError):
            formula = self._formula(text, self.sketch)
            value = formulas.evaluate(formula, self._values, "mm")
            if math.isclose(value, dimension.value or 0, rel_tol=1e-9, abs_tol=1e-9):
                self._settle_kinds(formula, kind_of(dimension))
                return replace(dimension, expression=formulas.written(formula), value=value)
        self.parameters, self.bindings = saved
        return dimension

    def _formula(self, text: str, owner: str) -> Formula:
        names: dict[str, Formula] = {}

        def translated(found: re.Match[str]) -> str:
            if found["number"] or found["call"] or found[0] == "pi":
                return found[0].replace(",", ".")
            names[f"_{len(names)}"] = self._name(found["path"], owner)
            return f"_{len(names) - 1}"

        return formulas.substituted(formulas.parse(_REFERENCE.sub(translated, text)), names)

    def _name(self, path: str, owner: str) -> str:
        head, dot, rest = re.fullmatch(rf"({_NAME})?(\.?)(.*)", path).groups()  # type: ignore[union-attr]
        if not head or not dot or head == "Constraints":
            head, rest = owner, path.lstrip(".")
        item = self.objects[head if head in self.objects else f"<<{head}>>"]
        name = item.attrib["name"]
        if name == self.sketch and (number := constraint_number(rest, self.names)) is not None:
            dimension = self.dimensions[number]
            if not dimension.driving or not (dimension.label or "").isidentifier():
                raise KeyError(path)
            return dimension.label or ""
        cells = item.iterfind("Properties/Property[@name='cells']//Cell")
        cell = next((each for each in cells if rest in (each.get("alias"), each.get("address"))), None)
        binding = (
            Binding(name, rest, is_cell=False) if cell is None else Binding(name, cell.get("alias") or rest)
        )
        for known, other in self.bindings.items():
            if (other.object, other.member) == (name, binding.member):
                return known
        if (name, rest) in self._following:
            raise KeyError(path)
        self._following.add((name, rest))
        text, kind = (
            _content(item, rest) if cell is None else (cell.attrib["content"].removeprefix("="), None)
        )
        return self._add(binding, self._formula(text, name), kind)

    def _add(self, binding: Binding, formula: Formula, kind: str | None) -> str:
        leaves = list(formulas.leaves(formula))
        units = [each.unit for each in leaves if isinstance(each, Number) and each.unit]
        inherited = [each for each in formulas.names_in(formula) if each != "pi" and self._has_unit(each)]
        has_unit = bool(kind or units or inherited)
        if not kind and has_unit and not formulas.length_power(formula, self._powers(True)):
            kind = "angle" if not inherited and units[0] in DEGREES else "number"
        name = binding.member.removesuffix("_") if _TAKEN.fullmatch(binding.member[:-1]) else binding.member
        if numbered := re.fullmatch(r"Constraints\[(\d+)\]", name):
            name = f"{binding.object}_Constraint{int(numbered[1]) + 1}"
        name = re.sub(r"\W", "_", name.removeprefix("Constraints.").strip("<>"))
        shares_name = name == self._direct and len(self._following) == 1
        if name in self.parameters or name == "pi" or (name in self.names and not shares_name):
            name = f"{binding.object}_{name}"
        self._values[name] = value = formulas.evaluate(formula, self._values, "mm")
        expression = formulas.written(formula) if formulas.names_in(formula) else None
        self.parameters[name] = Parameter(name, value, expression, kind or "length")
        self.bindings[name] = replace(binding, has_unit=has_unit)
        return name

    def _has_unit(self, name: str) -> bool:
        return name not in self.bindings or self.bindings[name].has_unit

    def _powers(self, stated: bool = False) -> dict[str, float]:
        """With `stated`, only of what has a unit in FreeCAD."""
        powers = {each.label or "": float(kind_of(each) == "length") for each in self.dimensions.values()}
        return powers | {
            name: float(each.kind == "length" and (self._has_unit(name) or not stated))
            for name, each in self.parameters.items()
        }

    def _settle_kinds(self, formula: Formula, kind: str) -> None:
        """A cell with no unit counts as a length, unless the formula then has too high a power of one."""
        for name in sorted(formulas.names_in(formula), key=lambda each: self._values.get(each, 0)):
            too_high = (formulas.length_power(formula, self._powers()) or 0) > (kind == "length")
            if too_high and not self._has_unit(name):
                self.parameters[name] = replace(
                    self.parameters[name], kind="angle" if kind == "angle" else "number"
                )
        for name in formulas.names_in(formula):
            if name in self.parameters and (inner := self.parameters[name]).expression:
                self._settle_kinds(formulas.parse(inner.expression or ""), inner.kind)


def holder_of(item: Element, member: str) -> tuple[Element, str, list[Element]]:
    """Of an object's property or dimension: its element, the number's attribute, and its expression."""
    constraints = item.findall("Properties/Property[@name='Constraints']//Constrain")
    names = [each.get("Name") or None for each in constraints]
    if (index := constraint_number(member, names)) is not None and index < len(constraints):
        bound = [
            each for each in expressions_of(item) if constraint_number(each.get("path", ""), names) == index
        ]
        return constraints[index], "Value", bound
    for holder in item.iterfind("Properties/Property"):
        if holder.get("name") == member and len(holder) and holder[0].tag in ("Float", "Integer"):
            return (
                holder[0],
                "value",
                [each for each in expressions_of(item) if each.get("path", "").lstrip(".") == member],
            )
    raise KeyError(member)


def _content(item: Element, member: str) -> tuple[str, str | None]:
    """The expression or the number of an object's property or dimension, and the kind of its unit."""
    holder, key, bound = holder_of(item, member)
    if holder.get("IsDriving") == "0":
        raise KeyError(member)
    if holder.tag == "Constrain":
        kind: str | None = "angle" if int(holder.attrib["Type"]) == Kind.ANGLE else "length"
        number = holder.attrib[key] + "rad" * (kind == "angle")
    else:
        type = next(each.get("type", "") for each in item.iterfind("Properties/Property") if holder in each)
        kind, number = _UNIT_TYPES.get(type.removeprefix("App::Property")), holder.attrib[key]
    return bound[0].attrib["expression"] if bound else number, kind


def new_bindings(parameters: Sequence[Parameter], sheet: str) -> dict[str, Binding]:
    """A cell for each, whose alias is its name wherever FreeCAD allows that."""
    bindings, taken = {}, {each.name for each in parameters}
    for each in parameters:
        alias = re.sub(r"\W", "_", each.name, flags=re.ASCII)
        alias = alias if alias[0].isalpha() else f"p{alias}"
        while _TAKEN.fullmatch(alias) or (alias != each.name and alias in taken):
            alias += "_"
        taken.add(alias)
        bindings[each.name] = Binding(sheet, alias)
    return bindings


@dataclass(frozen=True)
class Dialect:
    """Writes formulas for FreeCAD, which refuses to add a plain number to a length."""

    variables: Variables
    bindings: Mapping[str, Binding]
    """Of the parameters, and of the dimensions that formulas name."""

    def dimension(self, dimension: Constraint, sketch: str) -> str:
        """With its unit: without, FreeCAD 1.1 solves the sketch anew for each formula at each refresh."""
        text, kind = dimension.expression or "", kind_of(dimension)
        written, formula = self.expression(text, kind, sketch), formulas.parse(text)
        if self._has_length_unit(formula):
            return written
        unit = "1deg" if kind == "angle" else "1mm"
        return f"{written} * {unit}" if isinstance(formula, str) else f"({written}) * {unit}"

    def _has_length_unit(self, formula: Formula) -> bool:
        names = (name for name in formulas.names_in(formula) if name in self.bindings)
        return any(self.bindings[name].has_unit and self.variables.powers[name] for name in names)

    def expression(self, text: str, kind: str, owner: str) -> str:
        """For use in the object called `owner`. It has units only if one of its names has."""
        formula, powers = formulas.parse(text), self.variables.powers
        with_units = self._has_length_unit(formula)

        def number(leaf: Number, power: float) -> Formula:
            plain = Number(formulas.evaluate(leaf, {}, "mm"))
            if not (with_units and power):
                return plain
            return (
                replace(plain, unit="mm")
                if power == 1
                else Call("*", (plain, Call("^", (Number(1, "mm"), Number(power)))))
            )

        def leaf(each: Number | str) -> str:
            if isinstance(each, Number) or each not in self.bindings:
                return formulas.written(each)
            binding = self.bindings[each]
            local = "" if binding.is_cell else "."
            path = f"{local if binding.object == owner else f'{binding.object}.'}{binding.member}"
            if powers[each]:
                return f"({path} * 1mm)" if with_units and not binding.has_unit else path
            is_angle = kind_of(self.variables.items[self.variables.places[each]]) == "angle"
            return f"({path} / 1deg)" if binding.has_unit and is_angle else path

        ready = formulas.with_numbers(formula, float(kind == "length"), powers, number)
        return formulas.written(ready, leaf, _TEMPLATES).replace(", ", "; ")

    def content(self, parameter: Parameter) -> str:
        """Of its cell."""
        binding = self.bindings[parameter.name]
        if parameter.expression:
            return f"={self.expression(parameter.expression, parameter.kind, binding.object)}"
        unit = {"length": " mm", "angle": " deg"}.get(parameter.kind, "") * binding.has_unit
        return f"{'=' * bool(unit)}{parameter.value:.15g}{unit}"

    def cells(self, parameters: Sequence[Parameter]) -> Element:
        """A sheet's property: each parameter's name in column A, and its value in column B."""
        holder = Element("Property", name="cells", type="Spreadsheet::PropertySheet")
        cells = SubElement(holder, "Cells", Count=str(2 * len(parameters)))
        for row, each in enumerate(sorted(parameters, key=lambda each: bool(each.expression)), 1):
            SubElement(cells, "Cell", address=f"A{row}", content=f"'{each.name}")
            SubElement(
                cells,
                "Cell",
                address=f"B{row}",
                content=self.content(each),
                alias=self.bindings[each.name].member,
            )
        return holder
