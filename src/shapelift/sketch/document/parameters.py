"""Named parameters, and the formulas that tie them to dimensions."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.formulas import Call, Formula, Number
from shapelift.sketch.document.units import parse_angle, parse_length, plain_text, split_quantity
from shapelift.sketch.document.wording import listed

KINDS = ("length", "angle", "number")


@dataclass(frozen=True, slots=True)
class Parameter:
    """A value that formulas use by name. A dimension may share the name if its formula is just that."""

    name: str
    value: float
    """A length in the sketch's units, an angle in degrees, or a plain number."""
    expression: str | None = None
    """A formula of other names, which gives `value`."""
    kind: str = "length"

    @staticmethod
    def of(name: str, value: float | str, kind: str, units: str | None) -> "Parameter":
        """From a value as typed. A formula is not worked out yet."""
        if isinstance(value, str) and formulas.is_formula(value):
            return Parameter(name, 1.0, value, kind)
        return Parameter(name, _number(value, kind, units), None, kind)


Variable = Parameter | Constraint
Changed = tuple[tuple[Parameter, ...], tuple[Constraint, ...]]


def kind_of(variable: Variable) -> str:
    if isinstance(variable, Parameter):
        return variable.kind
    return "angle" if variable.type == "angle" else "length"


class Variables:
    """A sketch's parameters and dimensions as one dependency graph."""

    def __init__(
        self, parameters: Sequence[Parameter], constraints: Sequence[Constraint], units: str | None
    ) -> None:
        self.parameters, self.constraints, self.units = parameters, constraints, units
        self.items: list[Any] = [*parameters, *constraints]

    @cached_property
    def places(self) -> dict[str, int]:
        """Where in `items` each label is. A name outranks an id, and a parameter a dimension."""
        first = len(self.parameters)
        dimensions = [(at, each) for at, each in enumerate(self.constraints, first) if each.is_dimension]
        return (
            {each.id: at for at, each in dimensions if each.id}
            | {each.name: at for at, each in dimensions if each.name}
            | {each.name: at for at, each in enumerate(self.parameters)}
        )

    @cached_property
    def powers(self) -> dict[str, float]:
        """1 for the labels of lengths, and 0 for the others."""
        return {label: float(kind_of(self.items[at]) == "length") for label, at in self.places.items()}

    @property
    def independent(self) -> dict[str, float]:
        values = {each.name: each.value for each in self.parameters if not each.expression}
        for each in self.constraints:
            if each.label and each.driving and each.value is not None and not each.expression:
                values.setdefault(each.label, each.value)
        return values

    def check(self) -> None:
        """Raise an error unless the parameters are valid and the formulas can be put in order."""
        names: set[str] = set()
        for each in self.parameters:
            if each.name in names or not each.name.isidentifier():
                raise ShapeliftError(
                    f"the parameter name '{each.name}' is used twice, or is not one word. Rename it."
                )
            if each.kind not in KINDS:
                raise ShapeliftError(
                    f"parameter '{each.name}' is of the kind '{each.kind}'. Use one of: {', '.join(KINDS)}."
                )
            if not math.isfinite(each.value):
                raise ShapeliftError(f"parameter '{each.name}' is {each.value}. Give it a finite value.")
            names.add(each.name)
        for dimension in self.constraints:
            if dimension.name in names and dimension.is_dimension and dimension.expression != dimension.name:
                raise ShapeliftError(f"a parameter and a dimension are named '{dimension.name}'. Rename one.")
        self.in_order(self.items)

    def assigned(self, values: Mapping[str, float | str]) -> Changed:
        """With these values or formulas, and all formulas worked out. What is unchanged is not copied."""
        items, results = list(self.items), {}
        for label, value in values.items():
            at = self._driving(label)
            items[at] = self._with_value(items[at], label, value)
        for at in self.in_order(items):
            if (text := items[at].expression) not in results:
                results[text] = self._evaluate(formulas.parse(text), items)
            if results[text] != items[at].value:
                items[at] = replace(items[at], value=results[text])
        return self._split(items)

    def in_order(self, items: Sequence[Any]) -> list[int]:
        """The places of those that have a formula, each after all that it uses."""
        texts = {at: each.expression for at, each in enumerate(items) if each.expression}
        if not texts:
            return []
        uses = {
            text: list(map(self._driving, self._names(formulas.parse(text)))) for text in {*texts.values()}
        }
        graph = {at: uses[texts[at]] for used in uses.values() for at in used if at in texts}
        try:
            first = [at for at in TopologicalSorter(graph).static_order() if at in graph]
        except CycleError as error:
            names = listed([items[at].name or items[at].id for at in error.args[1][1:]])
            raise ShapeliftError(
                f"the formulas of {names} go round in a circle. Give one a number."
            ) from error
        return first + [at for at in texts if at not in graph]

    def scaled(self, factor: float) -> Changed:
        """With every length multiplied, those within formulas too."""

        def scale(number: Number, power: float) -> Number:
            return Number(formulas.evaluate(number, {}, self.units) * factor**power) if power else number

        @cache
        def rewritten(text: str, power: float) -> str:
            new = formulas.with_numbers(formulas.parse(text), power, self.powers, scale)
            return text if new == formulas.parse(text) else formulas.written(new)

        items = []
        for each in self.items:
            power = float(kind_of(each) == "length")
            if each.value is not None:
                text = each.expression and rewritten(each.expression, power)
                each = replace(each, value=each.value * factor**power, expression=text)
            items.append(each)
        return self._split(items)

    def parameters_for(self, kept: Sequence[Constraint]) -> tuple[Parameter, ...]:
        """The parameters, and a new one for each dimension that is not `kept` though formulas use it."""
        parameters = list(self.parameters)
        used: list[Variable] = [*parameters, *kept]
        waiting = sorted({each.expression for each in used if each.expression})
        known = set(Variables(parameters, kept, self.units).places) if waiting else set()
        while waiting:
            for name in self._names(formulas.parse(waiting.pop())):
                if name not in known and name in self.places:
                    lost = self.items[self.places[name]]
                    parameters.append(Parameter(name, lost.value, lost.expression, kind_of(lost)))
                    waiting += [lost.expression] if lost.expression else []
                    known.add(name)
        return tuple(parameters)

    def _split(self, items: Sequence[Any]) -> Changed:
        return tuple(items[: len(self.parameters)]), tuple(items[len(self.parameters) :])

    def _names(self, formula: Formula) -> list[str]:
        return [name for name in formulas.names_in(formula) if name != "pi" or name in self.places]

    def _evaluate(self, formula: Formula, items: Sequence[Any]) -> float:
        values = {name: items[self._driving(name)].value for name in self._names(formula)}
        return formulas.evaluate(formula, values, self.units)

    def _driving(self, label: str) -> int:
        if label not in self.places:
            known = list(self.independent or self.places)
            close = difflib.get_close_matches(label, self.places, 1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"It has {listed(known, 12)}."
            remedy = remedy if known else "It has none: constrain it first."
            raise ShapeliftError(f"the sketch has no dimension named '{label}'. {remedy}")
        if not getattr(self.items[self.places[label]], "driving", True):
            raise ShapeliftError(
                f"'{label}' only measures, so it cannot be set or used in a formula. Take a driving one."
            )
        return self.places[label]

    def _with_value(self, old: Variable, label: str, value: float | str) -> Variable:
        kind, text = kind_of(old), plain_text(value).lstrip("= ") if isinstance(value, str) else ""
        if text and formulas.is_formula(text):
            formula = formulas.parse(text)
        else:
            formula = Number(_number(text or value, kind, self.units))
        if text.startswith("+"):
            formula = Call("+", (label, formula))
        # Its own name stands for what it was, so "width + 20" is worked out once.
        own = {name for name in self._names(formula) if self.items[self._driving(name)] is old}
        if own and old.expression:
            formula = formulas.substituted(formula, dict.fromkeys(own, formulas.parse(old.expression)))
            return replace(old, expression=formulas.written(formula))
        if own or not self._names(formula):
            return replace(old, value=self._evaluate(formula, self.items), expression=None)
        return replace(old, expression=text)


def _number(value: float | str, kind: str, units: str | None) -> float:
    if kind == "number":
        number, unit = split_quantity(value)
        if unit:
            raise ShapeliftError(f"'{value}' has a unit, where a plain number is wanted. Leave the unit out.")
        return number
    return parse_angle(value) if kind == "angle" else parse_length(value, units)
