"""Goal seeking: setting what only follows from the parameters, by changing the one behind it."""

from collections.abc import Mapping
from dataclasses import replace

from shapelift.sketch.document import formulas
from shapelift.sketch.document.sketch import Sketch

Values = Mapping[str, float | str]

_NUDGE = 1e-3


def variables_of(sketch: Sketch) -> Sketch:
    """With only those dimensions that can be set or used in a formula. The rest is slow to work out."""
    aliases = {each.name for each in sketch.parameters}
    named = (each for each in sketch.constraints if each.label and each.expression not in aliases)
    return replace(sketch, constraints=tuple(named))


def redirected(sketch: Sketch, values: Values) -> tuple[Values, list[str]]:
    """The values, with a number for what only follows from a parameter put to that parameter; and notes.

    That is the overall width of a link, say, which no formula uses; or a second name of a parameter.
    """
    known, free = (
        sketch.dimensions,
        {each.name: each.value for each in sketch.parameters if not each.expression},
    )
    if not any(name in known and name not in free and known[name].expression for name in values):
        return values, []
    texts = {each.expression for each in sketch.parameters} | {each.expression for each in sketch.constraints}
    used = {name for text in texts if text for name in formulas.names_in(formulas.parse(text))}
    direct, sought, notes = {}, {}, []
    for name, value in values.items():
        dimension = known.get(name)
        if name in used or name in free or not dimension or not dimension.expression:
            direct[name] = value
        elif dimension.expression in free and dimension.expression not in values:
            direct[dimension.expression] = (
                value
                if isinstance(value, float | int) or name not in value
                else _value_of(sketch, name, value)
            )
        else:
            sought[name] = value
    for name, value in sought.items():
        start = variables_of(sketch).with_values(direct)
        goal = _value_of(start, name, value)
        behind = [
            each
            for each in formulas.names_in(formulas.parse(known[name].expression or ""))
            if each in free and each not in direct
        ]
        if not behind:
            direct[name] = value
            continue
        leader, now = max(behind, key=lambda each: abs(free[each])), start.dimensions[name].value
        step = _NUDGE * (abs(free[leader]) or 1)
        rate = (start.with_values({leader: free[leader] + step}).dimensions[name].value - now) / step  # type: ignore[operator]
        direct[leader] = float(f"{free[leader] + (goal - now) / (rate or 1):.11g}")  # type: ignore[operator]
        notes.append(f"{name} follows from {leader}, which is now {direct[leader]:.6g}.")
    return direct, notes


def _value_of(sketch: Sketch, name: str, value: float | str) -> float:
    return sketch.with_values({name: value}).dimensions[name].value or 0.0
