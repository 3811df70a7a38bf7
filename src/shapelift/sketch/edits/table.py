"""A sketch's parameters, each with what it drives."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.parameters import kind_of
from shapelift.sketch.document.sketch import DATUMS, Sketch


@dataclass(frozen=True)
class ParameterRow:
    name: str
    value: float
    kind: str
    """ "length", "angle" or "number"."""
    formula: str | None
    drives: tuple[str, ...]
    """The ids of the primitives that it moves or resizes."""


def parameter_table(sketch: Sketch) -> list[ParameterRow]:
    """The parameters and named driving dimensions, the independent ones first. Any of them can be set."""
    variables = {each.name: each for each in sketch.parameters}
    free = sketch.independent_parameters
    aliases = set(variables)
    for each in sketch.constraints:
        if each.label and each.is_dimension and each.driving and each.expression not in aliases:
            variables.setdefault(each.label, each)  # type: ignore[arg-type]
    alike = defaultdict(list)
    for each in sketch.constraints:
        if each.type == "equal":
            alike[each.refs[0]].append(each.refs[1])
    dimensioned: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for each in sketch.constraints:
        if each.is_dimension and each.driving and (each.label or each.expression):
            dimensioned[each.label, each.expression] += map(owner, each.refs)

    @cache
    def behind(text: str | None) -> frozenset[str]:
        names = (
            [each for each in formulas.names_in(formulas.parse(text)) if each in variables] if text else []
        )
        return frozenset(names).union(*(behind(variables[each].expression) for each in names))

    drives: dict[str | None, dict[str, None]] = defaultdict(dict)
    for (label, text), ids in dimensioned.items():
        found = {other: None for id in ids if id not in DATUMS for other in (id, *alike.get(id, ()))}
        for name in (label, *behind(text)):
            drives[name] |= found
    rows = [
        ParameterRow(name, each.value, kind_of(each), each.expression, tuple(drives[name]))
        for name, each in variables.items()
    ]
    return sorted(rows, key=lambda row: row.name not in free)
