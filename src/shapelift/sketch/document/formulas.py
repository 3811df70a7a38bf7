"""Formulas such as "width / 2 - 1/8in": a recursive-descent parser and an evaluator. No code is run.

A bare number is in the sketch's units, or in degrees, wherever the formula needs a length or an angle.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.units import DEGREES, UNIT_WORDS, parse_length, plain_text, split_quantity

MAX_FORMULA_TOKENS = 400
"""Far more than people write, and few enough for the recursion here."""

FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "hypot": math.hypot,
    "mod": math.fmod,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "sqrt": math.sqrt,
    "pow": math.pow,
    "sin": lambda x: math.sin(math.radians(x)),
    "cos": lambda x: math.cos(math.radians(x)),
    "tan": lambda x: math.tan(math.radians(x)),
    "asin": lambda x: math.degrees(math.asin(x)),
    "acos": lambda x: math.degrees(math.acos(x)),
    "atan": lambda x: math.degrees(math.atan(x)),
    "atan2": lambda y, x: math.degrees(math.atan2(y, x)),
}
"""FreeCAD and OpenSCAD also count in degrees, and round halves away from zero."""
_OPERATIONS: dict[str, Callable[..., float]] = FUNCTIONS | {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "negate": operator.neg,
}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3, "^": 4}
_UNITLESS = ("sin", "cos", "tan", "asin", "acos", "atan", "atan2")
_UNIT = "(?:{})(?!\\w)".format("|".join(sorted(filter(None, UNIT_WORDS), key=len, reverse=True)))
_TOKEN = re.compile(
    # With a unit after it, a fraction is one number: 3/8in is not 3 / (8in).
    rf"\s*(?:(?P<number>(?:\d+ +)?\d+/[1-9]\d* *{_UNIT}|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?: *{_UNIT})?)"
    r"|(?P<name>[^\W\d]\w*)|(?P<sign>[-+*/^(),;]))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Number:
    value: float
    unit: str = ""


@dataclass(frozen=True, slots=True)
class Call:
    """An operator or a function."""

    name: str
    arguments: tuple["Formula", ...]


Formula = Number | Call | str
"""A string is a name."""


def is_formula(text: str) -> bool:
    """Whether it is anything but one number, with or without a unit."""
    if "," in text and "(" not in text:  # a decimal comma
        return False
    try:
        return split_quantity(text)[1] not in UNIT_WORDS and "*" in text
    except ShapeliftError:
        return True


@lru_cache(16384)
def parse(text: str) -> Formula:
    tokens: list[Formula] = []
    rest = plain_text(text).replace("**", "^")
    while rest and len(tokens) < MAX_FORMULA_TOKENS and (found := _TOKEN.match(rest)):
        tokens.append(Number(*split_quantity(found["number"])) if found["number"] else found[0].strip())
        rest = rest[found.end() :]
    tokens = ["", *reversed(tokens)]
    try:
        formula = _operations(tokens, 0)
        if not rest and tokens == [""]:
            return formula
    except (IndexError, SyntaxError):
        pass
    raise ShapeliftError(
        f"'{text[:80]}' is not a value or a formula. Write it like 50, 3/8in, +20 or width / 2 - 5mm."
    )


def _operations(tokens: list[Formula], weakest: int) -> Formula:
    """Take from the end of `tokens` all that binds tighter than `weakest`."""
    left = _operand(tokens)
    while tokens[-1] in ("+", "-", "*", "/", "^") and _PRECEDENCE[sign := str(tokens[-1])] > weakest:
        tokens.pop()
        left = Call(sign, (left, _operations(tokens, _PRECEDENCE[sign] - (sign == "^"))))
    return left


def _operand(tokens: list[Formula]) -> Formula:
    token = tokens.pop()
    if not isinstance(token, str):
        return token
    if token in ("+", "-"):
        operand = _operations(tokens, _PRECEDENCE["negate"])
        return operand if token == "+" else Call("negate", (operand,))
    if token.isidentifier() and tokens[-1] != "(":
        return token
    if token.isidentifier() and token.lower() not in FUNCTIONS:
        raise ShapeliftError(f"there is no function '{token}'. Use one of: {', '.join(FUNCTIONS)}.")
    if token != "(" and not (token.isidentifier() and tokens.pop()):
        raise SyntaxError
    arguments = [_operations(tokens, 0)]
    while (closing := tokens.pop()) in (",", ";") and token != "(":
        arguments.append(_operations(tokens, 0))
    if closing != ")":
        raise SyntaxError
    name = "^" if token.lower() == "pow" and len(arguments) == 2 else token.lower()
    return arguments[0] if token == "(" else Call(name, tuple(arguments))


def leaves(formula: Formula) -> Iterator[Number | str]:
    if isinstance(formula, Call):
        for argument in formula.arguments:
            yield from leaves(argument)
    else:
        yield formula


def names_in(formula: Formula) -> list[str]:
    return list(dict.fromkeys(leaf for leaf in leaves(formula) if isinstance(leaf, str)))


def substituted(formula: Formula, replacements: Mapping[str, Formula]) -> Formula:
    if isinstance(formula, Call):
        return Call(formula.name, tuple(substituted(each, replacements) for each in formula.arguments))
    return replacements.get(formula, formula) if isinstance(formula, str) else formula


def evaluate(formula: Formula, values: Mapping[str, float], units: str | None) -> float:
    """The value in `units` or in degrees. `values` has every name but, perhaps, pi."""
    if isinstance(formula, str):
        return values.get(formula, math.pi) if formula == "pi" else values[formula]
    if isinstance(formula, Number):
        if formula.unit in DEGREES:
            return formula.value * DEGREES[formula.unit]
        return parse_length(f"{formula.value!r}{formula.unit}", units)
    arguments = [evaluate(argument, values, units) for argument in formula.arguments]
    try:
        if math.isfinite(value := float(_OPERATIONS[formula.name](*arguments))):
            return value
    except (ArithmeticError, ValueError, TypeError):
        pass
    raise ShapeliftError(f"{written(formula)} has no value with these numbers. Change it or them.")


def written(
    formula: Formula,
    leaf: Callable[[Number | str], str] | None = None,
    templates: Mapping[str, str] | None = None,
) -> str:
    """As text. Another program's dialect has its own `leaf`, and `templates` such as "pow({}, {})"."""
    if not isinstance(formula, Call):
        if leaf:
            return leaf(formula)
        return formula if isinstance(formula, str) else f"{formula.value:.15g}{formula.unit}"
    name, texts = formula.name, [written(each, leaf, templates) for each in formula.arguments]
    if templates and name in templates:
        return templates[name].format(*texts, all=", ".join(texts))
    if name not in _PRECEDENCE:
        return f"{name}({', '.join(texts)})"
    for place, argument in enumerate(formula.arguments):
        binding = _PRECEDENCE.get(argument.name, 9) if isinstance(argument, Call) else 9
        # Programs differ on -a ^ b and on a ^ b ^ c, so those always get brackets.
        loose = binding < _PRECEDENCE[name] + place or (name in ("^", "negate") and binding < 9)
        if loose or (texts[place].startswith("-") and (place or name in ("^", "negate"))):
            texts[place] = f"({texts[place]})"
    return f"-{texts[0]}" if name == "negate" else f" {name} ".join(texts)


def length_power(formula: Formula, powers: Mapping[str, float]) -> float | None:
    """Dimensional analysis: 1 for a length, 2 for an area, 0 for neither; None if all numbers are bare."""
    if isinstance(formula, str):
        return powers.get(formula, 0)
    if isinstance(formula, Number):
        return float(formula.unit not in DEGREES) if formula.unit else None
    if formula.name in _UNITLESS:
        return 0
    found = [length_power(argument, powers) for argument in formula.arguments]
    if all(power is None for power in found):
        return None
    first, last = found[0] or 0, found[-1] or 0
    if formula.name in ("^", "sqrt"):
        return first * _exponent(formula)
    return {"*": first + last, "/": first - last}.get(formula.name, max(power or 0 for power in found))


def with_numbers(
    formula: Formula, power: float, powers: Mapping[str, float], change: Callable[[Number, float], Formula]
) -> Formula:
    """With `change` applied to each number and its power of length, given that the whole has `power`."""
    if not isinstance(formula, Call):
        return change(formula, power) if isinstance(formula, Number) else formula
    name, wanted = formula.name, [power] * len(formula.arguments)
    if name in ("^", "sqrt"):
        wanted = [power / (_exponent(formula) or 1), 0]
    elif name in _UNITLESS:
        common = max(length_power(each, powers) or 0 for each in formula.arguments)
        wanted = [common * (name == "atan2")] * len(wanted)
    elif name in ("*", "/"):
        sign, (left, right) = 1 if name == "*" else -1, (length_power(a, powers) for a in formula.arguments)
        if right is None and left is not None and (name == "*" or left):
            wanted = [left, sign * (power - left)]
        else:
            wanted = [power - sign * (right or 0), right or 0]
    changed = [with_numbers(*pair, powers, change) for pair in zip(formula.arguments, wanted, strict=False)]
    return replace(formula, arguments=tuple(changed))


def _exponent(call: Call) -> float:
    last = call.arguments[-1]
    return 0.5 if call.name == "sqrt" else last.value if isinstance(last, Number) else 1.0
