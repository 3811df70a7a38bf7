"""Lengths and points with their differentials (forward-mode differentiation), and sparse elimination on them.

A differential maps keys to coefficients. Keys from 0 up are unknowns, and keys below `CURVED` are parameters.
Whatever is not linear also gets a term in `CURVED`, so a result without one is a formula that holds exactly,
however far the parameters move, and not only to first order.
"""

import cmath
import math
from collections.abc import Iterable
from typing import Any

CURVED = -1
Terms = dict[int, Any]

_ROUNDING = 1e-9
INDEPENDENT = 0.01
"""A row that elimination shrinks below this share is implied. Short sides' directions are that unsure."""
_PIVOT_THRESHOLD = 0.3


class Quantity:
    """A real or complex `value`, and how it changes. The terms are shared, and never altered."""

    __slots__ = ("terms", "value")

    def __init__(self, value: Any, terms: Terms) -> None:
        self.value, self.terms = value, terms

    def __add__(self, other: "Quantity") -> "Quantity":
        terms = self.terms.copy()
        for key, factor in other.terms.items():
            terms[key] = terms.get(key, 0) + factor
        return Quantity(self.value + other.value, terms)

    def __sub__(self, other: "Quantity") -> "Quantity":
        terms = self.terms.copy()
        for key, factor in other.terms.items():
            terms[key] = terms.get(key, 0) - factor
        return Quantity(self.value - other.value, terms)

    def __mul__(self, scale: complex) -> "Quantity":
        return Quantity(self.value * scale, {key: factor * scale for key, factor in self.terms.items()})

    def plus(self, other: "Quantity", scale: complex) -> "Quantity":
        """`self + other * scale`, in one pass."""
        terms = self.terms.copy()
        for key, factor in other.terms.items():
            terms[key] = terms.get(key, 0) + factor * scale
        return Quantity(self.value + other.value * scale, terms)

    def conjugate(self) -> "Quantity":
        return Quantity(self.value.conjugate(), {key: each.conjugate() for key, each in self.terms.items()})

    def along(self, direction: complex) -> "Quantity":
        """The component of a vector along a fixed unit direction."""
        turn = direction.conjugate()
        terms = {
            key: part for key, factor in self.terms.items() if abs(part := (factor * turn).real) > _ROUNDING
        }
        return Quantity((self.value * turn).real, terms)

    def positive(self) -> "Quantity":
        return self * -1 if self.value < 0 else self

    def length(self) -> "Quantity":
        return self.along(self.value / abs(self.value) if self.value else 1).curved()

    def angle(self) -> "Quantity":
        """Of a vector, in radians."""
        size = abs(self.value) or 1.0
        return Quantity(
            cmath.phase(self.value), (self.along(1j * self.value / size).curved(2) * (1 / size)).terms
        )

    def curved(self, salt: float = 1) -> "Quantity":
        """Marked as true to first order only. The mark is arbitrary, so that no two cancel."""
        mark = 1.5 + math.sin(salt + sum(key * key for key in self.terms) % 1009)
        return self + Quantity(0.0, {CURVED: mark})


def mean(quantities: Iterable[Quantity]) -> Quantity:
    terms: Terms = {}
    values = []
    for each in quantities:
        values.append(each.value)
        for key, factor in each.terms.items():
            terms[key] = terms.get(key, 0) + factor
    return Quantity(sum(values), terms) * (1 / len(values))


class Elimination:
    """Gaussian elimination by substitution. Each row that is taken removes one unknown."""

    def __init__(self) -> None:
        self._solved: dict[int, Terms] = {}
        self._met: set[int] = set()
        """Every key that a row has had. Copies share it, since it may hold too many."""

    def knows(self, first: int, second: int) -> bool:
        return first in self._met or second in self._met

    def assign(self, key: int, terms: Terms) -> None:
        """Solve for an unknown that no row has had, which needs no elimination."""
        self._solved[key] = terms
        self._met.add(key)
        self._met.update(terms)

    def copy(self) -> "Elimination":
        other = Elimination()
        other._solved, other._met = self._solved.copy(), self._met
        return other

    def reduced(self, terms: Terms) -> Terms:
        """In the parameters, and the unknowns that are still free."""
        solved = self._solved
        for key in terms:
            if key in solved and not solved.keys().isdisjoint(solved[key]):
                self._refresh(key)
        return self._substituted(terms)

    def freedom(self, terms: Terms, share: float) -> tuple[int, ...]:
        """The free unknowns that a real quantity depends on."""
        least = share * _scale(terms)
        return tuple(
            sorted(key for key, each in self.reduced(terms).items() if key >= 0 and abs(each) > least)
        )

    def take(self, terms: Terms, parameter: int | None = None) -> bool:
        """Make a real differential zero, or that of a parameter. False if it has no freedom left."""
        row = self.reduced(terms)
        free = [(abs(each), key) for key, each in row.items() if key >= 0]
        if not free or (largest := max(free)[0]) <= INDEPENDENT * _scale(terms):
            return False
        pivot = max([key for size, key in free if size >= _PIVOT_THRESHOLD * largest])
        if parameter is not None:
            row[parameter] = -1.0
        self._met.update(row)
        scale = -1 / row.pop(pivot)
        self._solved[pivot] = {key: each * scale for key, each in row.items()}
        return True

    def _substituted(self, terms: Terms) -> Terms:
        solved, row = self._solved, dict[int, float]()
        for key, factor in terms.items():
            if key in solved:
                for inner, each in solved[key].items():
                    row[inner] = row.get(inner, 0) + factor * each
            else:
                row[key] = row.get(key, 0) + factor
        return {key: each for key, each in row.items() if abs(each) > _ROUNDING}

    def _refresh(self, key: int) -> None:
        """Path compression, without recursion: chains are as long as outlines."""
        solved, stack = self._solved, [key]
        while stack:
            row = solved[stack[-1]]
            stale = [each for each in row if each in solved and not solved.keys().isdisjoint(solved[each])]
            if stale:
                stack += stale
            else:
                solved[stack.pop()] = self._substituted(row)


def _scale(terms: Terms) -> float:
    return max([abs(each) for key, each in terms.items() if key != CURVED], default=1.0)
