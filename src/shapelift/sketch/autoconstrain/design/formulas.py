"""Linear formulas of the parameters, as text."""

from fractions import Fraction
from functools import lru_cache

from shapelift.sketch.autoconstrain.design.model import Model, Symbol
from shapelift.sketch.autoconstrain.design.quantities import CURVED, Quantity, Terms

_NEGLIGIBLE = 2e-5
"""A coefficient this near to 0 or to a simple fraction is that, and the rest is noise in some direction."""
_ROUNDING = 1e-11
_LARGEST_DENOMINATOR = 64
_MOST_TERMS = 40


class Formulas:
    def __init__(self, model: Model, symbols: dict[int, Symbol], *, snaps: bool) -> None:
        self.model, self.symbols = model, symbols
        self.near = 2 * model.drawing.noise if snaps else _ROUNDING * model.drawing.sketch.size
        """How far a value may be moved to make it plain."""
        self._texts: dict[tuple, tuple[str, float]] = {}
        for symbol in symbols.values():
            if not symbol.is_own:
                symbol.value = self.tidy(symbol.value)

    def tidy(self, value: float) -> float:
        """With no more decimals than the drawing can tell: 40, not 39.99999."""
        short = round(value, 3) + 0.0
        is_short = abs(short - value) <= min(self.near, 2e-5, 1e-3 * abs(value))
        return short if is_short else float(f"{value:.13g}")

    def terms(self, quantity: Quantity) -> tuple[Terms, bool]:
        """Its coefficients, and whether they hold exactly and not only to first order."""
        row = self.model.formula(quantity)
        terms = {key: each for key, each in row.items() if key in self.symbols and abs(each) > _NEGLIGIBLE}
        return terms, abs(row.get(CURVED, 0)) < _NEGLIGIBLE

    def written(self, terms: Terms, value: float) -> tuple[str | None, float]:
        """The formula with these coefficients that has this value, or None for a constant; and its value."""
        if not terms:
            return None, 0.0 if abs(value) <= self.near / 1000 else self.tidy(value)
        key = tuple(sorted((key, round(each, 12)) for key, each in terms.items()))
        if key not in self._texts:
            self._texts[key] = self._sum(key)
        text, total = self._texts[key]
        rest = value - total
        if abs(rest) <= self.near:
            return text, total
        rest = self.tidy(rest)
        if text.startswith("-") and rest > 0:
            return f"{rest!r} - {text[1:]}".replace(".0 ", " "), total + rest
        return f"{text} {'+' if rest > 0 else '-'} {abs(rest)!r}".removesuffix(".0"), total + rest

    def _sum(self, terms: tuple[tuple[int, float], ...]) -> tuple[str, float]:
        text, total = "", 0.0
        largest = sorted(terms, key=lambda term: -abs(term[1]))[:_MOST_TERMS]
        for key, factor in sorted(largest, key=lambda term: (term[1] < 0, -term[0])):
            pattern, size = _coefficient(abs(factor))
            text += (" + " if factor > 0 else " - ") + pattern.format(self.symbols[key].name)
            total += (size if factor > 0 else -size) * self.symbols[key].value
        return text[3:] if text.startswith(" + ") else "-" + text[3:], total


@lru_cache(1024)
def _coefficient(factor: float) -> tuple[str, float]:
    """A pattern for a name times this factor, and the factor as it is written there."""
    simple = Fraction(factor).limit_denominator(_LARGEST_DENOMINATOR)
    if abs(simple - factor) > (_NEGLIGIBLE if simple.denominator < 5 else 1e-9):
        return f"{factor:.12g} * {{}}", float(f"{factor:.12g}")
    above = "" if simple.numerator == 1 else f"{simple.numerator} * "
    return above + "{}" + ("" if simple.denominator == 1 else f" / {simple.denominator}"), float(simple)
