"""Linear formulas of the parameters, as text."""

import math
from dataclasses import dataclass

from shapelift.sketch.autoconstrain.design.model import Model, Symbol
from shapelift.sketch.autoconstrain.design.quantities import CURVED, Quantity, Terms

_NEGLIGIBLE = 2e-5
"""A coefficient this near to 0, a half or the like is that, and the rest is noise in some direction."""
_ROUNDING = 1e-11
_LARGEST_DENOMINATOR = 64
_MOST_TERMS = 40


@dataclass(slots=True, eq=False)
class Form:
    """The part of a formula that depends on the parameters. Equal ones are one object."""

    terms: Terms
    curved: float
    text: str | None = None
    total: float = 0.0

    @property
    def is_exact(self) -> bool:
        """Whether it holds however far the parameters move, and not only to first order."""
        return abs(self.curved) < _NEGLIGIBLE


class Formulas:
    """`symbols` are the listed parameters. Any other counts as a constant."""

    def __init__(self, model: Model, symbols: dict[int, Symbol], *, snaps: bool) -> None:
        self.model, self.symbols, self.snaps = model, symbols, snaps
        self.near = 2 * model.drawing.noise if snaps else _ROUNDING * model.drawing.sketch.size
        """How far a value may be moved to make it plain."""
        self._forms: dict[tuple, Form] = {}
        self._differences: dict[tuple[Form, Form], Form] = {}
        self._nodes: dict[int, tuple[Form, Form]] = {}
        self.constant = self.form_of({})
        for symbol in symbols.values():
            if not symbol.is_own:
                symbol.value = self.tidy(symbol.value)

    def tidy(self, value: float) -> float:
        """With no more decimals than the drawing can tell: 40, not 39.99999."""
        short = round(value, 2) + 0.0
        return (
            short if abs(short - value) <= min(self.near, 2e-5, 1e-3 * abs(value)) else float(f"{value:.12g}")
        )

    def form(self, quantity: Quantity) -> Form:
        return self.form_of(self.model.reduced(quantity.terms))

    def form_of(self, row: Terms) -> Form:
        symbols = self.symbols
        terms = sorted(
            [(key, each) for key, each in row.items() if key in symbols and abs(each) > _NEGLIGIBLE]
        )
        curved = round(row.get(CURVED, 0), 7)
        key = curved, *[(key, round(each, 11)) for key, each in terms]
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = Form(dict(terms), curved)
        return form

    def of_node(self, node: int) -> tuple[Form, Form]:
        """For x and y."""
        if (forms := self._nodes.get(node)) is None:
            row = self.model.reduced(self.model.point(node).terms).items()
            forms = (
                self.form_of({key: each.real for key, each in row}),
                self.form_of({key: each.imag for key, each in row}),
            )
            self._nodes[node] = forms
        return forms

    def difference(self, first: Form, second: Form) -> Form:
        if (form := self._differences.get((first, second))) is None:
            row = first.terms | {CURVED: first.curved - second.curved}
            for key, each in second.terms.items():
                row[key] = row.get(key, 0) - each
            form = self._differences[first, second] = self.form_of(row)
        return form

    def written(self, form: Form, value: float) -> tuple[str | None, float]:
        """The formula of this form that has this value, or None for a constant; and its value."""
        if not form.terms:
            return None, 0.0 if abs(value) <= self.near / 1000 else self.tidy(value)
        text = form.text or self._write(form)
        if abs(rest := value - form.total) <= self.near:
            return text, form.total
        rest = self.tidy(rest)
        number = repr(abs(rest)).removesuffix(".0")
        if text.startswith("-") and rest > 0:
            return f"{number} - {text[1:]}", form.total + rest
        return f"{text} {'+' if rest > 0 else '-'} {number}", form.total + rest

    def _write(self, form: Form) -> str:
        text = ""
        largest = sorted(form.terms.items(), key=lambda term: -abs(term[1]))[:_MOST_TERMS]
        for key, factor in sorted(largest, key=lambda term: (term[1] < 0, -term[0])):
            term, size = _times(abs(factor), self.symbols[key].name)
            text += (" + " if factor > 0 else " - ") + term
            form.total += math.copysign(size, factor) * self.symbols[key].value
        form.text = text[3:] if text.startswith(" + ") else "-" + text[3:]
        return form.text


def _times(factor: float, name: str) -> tuple[str, float]:
    """A name times a factor, and the factor as it is written there. Continued fractions find simple ones."""
    rest, above, below, last_above, last_below = factor, 1, 0, 0, 1
    while True:
        whole = int(rest + 1e-9)
        above, below, last_above, last_below = (
            whole * above + last_above,
            whole * below + last_below,
            above,
            below,
        )
        if below > _LARGEST_DENOMINATOR:
            return f"{factor:.12g} * {name}", float(f"{factor:.12g}")
        if abs(above / below - factor) <= (_NEGLIGIBLE if below < 5 else 1e-9):
            return ("" if above == 1 else f"{above} * ") + name + (
                "" if below == 1 else f" / {below}"
            ), above / below
        rest = 1 / (rest - whole)
