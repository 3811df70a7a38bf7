"""Least-change Newton steps, component by component, on a system whose equal unknowns are merged.

Each step solves (J'J + damping W) step = -J'r, where W counts the slots behind each unknown. With next to no
damping that is the shortest step which satisfies the linearised equations, whatever their rank. Damping
rises only when a step fails (Levenberg-Marquardt).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.sketch.solver.equations import DIFFERENCE, Equations, evaluate
from shapelift.sketch.solver.ordering import Pattern, find_pattern
from shapelift.sketch.solver.unknowns import CONSTANTS

_FIRST_DAMPING = 1e-12
_LEAST_DAMPING = 1e-17
"""Reached only when steps make slow headway, as in a long chain that bends almost freely."""
_RETRY_DAMPING = 1e-4
_MOST_DAMPING = 1e6
_MOST_STEPS = 100
_PATIENCE = 3
"""Steps that may make things worse before one is taken back. The way to a dead centre is a curved valley."""
_STALLED = 1e-7
"""A step that changes the sum of squares by a smaller share has found a minimum."""
_UNTOUCHED, _POLISHED = 0.1, 1e-4
"""Shares of the tolerance: a component within the first is left alone; others are solved to the second."""


class Newton:
    """Prepared once for a set of equations; `solve` may then be called with any values and slots."""

    def __init__(self, equations: Equations, slots: np.ndarray, *, merge: bool = True) -> None:
        """`slots` supplies the constants. Without `merge`, a conflict spreads over all equations in it."""
        self.differences = (equations.kinds == DIFFERENCE).nonzero()[0] if merge else np.empty(0, np.int64)
        self.pairs = equations.columns[self.differences]
        self.roots, _, merged = self._merge(equations.values, slots)
        rest = np.ones(len(equations.kinds), bool)
        rest[self.differences[merged]] = False
        self.rest, self.equations = rest, equations.select(rest)
        self.columns = self.roots[self.equations.columns]

    @cached_property
    def pattern(self) -> Pattern:
        return find_pattern(self.columns, len(self.roots))

    def solve(
        self,
        values: np.ndarray,
        slots: np.ndarray,
        tolerance: float,
        weights: np.ndarray | None = None,
        pull: np.ndarray | None = None,
    ) -> tuple[np.ndarray, float]:
        """The nearest slots at which the equations have these values, and the largest residual left.

        `weights` says how reluctant each slot is to move. `pull` is a wished-for move of each slot, which
        is followed first as far as the linearised equations allow.
        """
        count, roots = len(slots), self.roots
        weights = np.ones(count) if weights is None else weights
        offsets = self._merge(values, slots)[1]
        masses = np.maximum(np.bincount(roots, weights, count), 1.0)
        unknowns = slots + np.bincount(roots, weights * (slots - offsets - slots[roots]), count) / masses
        pulls = np.zeros(count) if pull is None else np.bincount(roots, weights * pull, count) / masses
        kinds, columns, _, factors = self.equations
        if pull is not None:
            unknowns += pulls * (self.pattern.first_use < 0)
        unknowns[0] = 0.0
        if not len(kinds):  # merging solved it all, as it does most sketches of horizontals and verticals
            return unknowns[roots] + offsets, 0.0
        system = kinds, self.columns, values[self.rest], factors, offsets[columns], unknowns
        residuals, gradients = np.empty(len(kinds)), np.empty((len(kinds), 8))
        _descend(*system, masses, pulls, tolerance, self.pattern, residuals, gradients)
        evaluate(*system, self.pattern.rows, residuals, gradients)
        return unknowns[roots] + offsets, float(np.abs(residuals).max(initial=0.0))

    def _merge(self, values: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        roots, offsets, merged = np.arange(len(slots)), np.zeros(len(slots)), np.zeros(len(self.pairs), bool)
        roots[:CONSTANTS], offsets[:CONSTANTS] = 0, slots[:CONSTANTS]
        _unite(self.pairs, values[self.differences], roots, offsets, merged)
        return roots, offsets, merged


@kernel
def _unite(
    columns: np.ndarray, gaps: np.ndarray, parents: np.ndarray, offsets: np.ndarray, merged: np.ndarray
) -> None:
    """Union-find over DIFFERENCE equations: each slot ends as the lowest of its set plus an offset."""
    for row in range(len(gaps)):
        a, b, gap = columns[row, 0], columns[row, 2], gaps[row]
        while a != b and (parents[a] != a or parents[b] != b):
            if parents[a] == a:
                a, b, gap = b, a, -gap
            offsets[a] += offsets[parents[a]]
            parents[a] = parents[parents[a]]
            a, gap = parents[a], gap - offsets[a]
        if a != b:
            parents[max(a, b)], offsets[max(a, b)] = min(a, b), gap if a > b else -gap
            merged[row] = True
    for slot in range(len(parents)):
        offsets[slot] += offsets[parents[slot]]
        parents[slot] = parents[parents[slot]]


@inner
def _factorise(
    pattern: Pattern,
    order: np.ndarray,
    columns: np.ndarray,
    gradients: np.ndarray,
    masses: np.ndarray,
    damping: float,
    lower: np.ndarray,
    diagonal: np.ndarray,
    work: np.ndarray,
) -> None:
    """Left-looking L D L'. What lands in `work` at unknowns already eliminated is never read."""
    starts, stops, members = pattern.starts, pattern.stops, pattern.members
    for unknown in order:
        work[unknown] = 0.0
    for unknown in order:
        use = pattern.first_use[unknown]
        while use >= 0:
            row = use // 8
            for place in range(8):
                work[columns[row, place]] += gradients[row, use % 8] * gradients[row, place]
            use = pattern.next_use[use]
        entry = pattern.first_entry[unknown]
        while entry >= 0:
            earlier = pattern.pivots[entry]
            scale = lower[entry] * diagonal[earlier]
            for other in range(starts[earlier], stops[earlier]):
                work[members[other]] -= scale * lower[other]
            entry = pattern.next_entry[entry]
        diagonal[unknown] = abs(work[unknown]) + damping * masses[unknown]
        for entry in range(starts[unknown], stops[unknown]):
            lower[entry] = work[members[entry]] / diagonal[unknown]
            work[members[entry]] = 0.0


@inner
def _substitute(
    pattern: Pattern, order: np.ndarray, lower: np.ndarray, diagonal: np.ndarray, vector: np.ndarray
) -> None:
    starts, stops, members = pattern.starts, pattern.stops, pattern.members
    for unknown in order:
        for entry in range(starts[unknown], stops[unknown]):
            vector[members[entry]] -= lower[entry] * vector[unknown]
    for place in range(len(order) - 1, -1, -1):
        unknown = order[place]
        vector[unknown] /= diagonal[unknown]
        for entry in range(starts[unknown], stops[unknown]):
            vector[unknown] -= lower[entry] * vector[members[entry]]


class _Problem(NamedTuple):
    kinds: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray
    masses: np.ndarray
    pulls: np.ndarray
    pattern: Pattern


class _Workspace(NamedTuple):
    residuals: np.ndarray
    gradients: np.ndarray
    lower: np.ndarray
    vectors: np.ndarray
    """(5, N): the rows that the next line names."""


_DIAGONAL, _COLUMN, _STEP, _FREE_PART, _BEST = range(5)


@inner
def _take_step(
    problem: _Problem,
    work: _Workspace,
    order: np.ndarray,
    rows: np.ndarray,
    unknowns: np.ndarray,
    damping: float,
    pulling: bool,
) -> None:
    """One damped Gauss-Newton step, from the residuals and gradients in `work`."""
    pattern, columns, masses, lower = problem.pattern, problem.columns, problem.masses, work.lower
    diagonal, step, free_part = work.vectors[_DIAGONAL], work.vectors[_STEP], work.vectors[_FREE_PART]
    _factorise(
        pattern, order, columns, work.gradients, masses, damping, lower, diagonal, work.vectors[_COLUMN]
    )
    for unknown in order:
        step[unknown] = 0.0
    for row in rows:
        for place in range(8):
            step[columns[row, place]] -= work.gradients[row, place] * work.residuals[row]
    _substitute(pattern, order, lower, diagonal, step)
    # A second solve projects on the free motions. That adds the pull, and removes the rounding errors
    # which the first has blown up along them.
    for unknown in order:
        stray = step[unknown] if damping < 1e3 * _FIRST_DAMPING else 0.0
        free_part[unknown] = damping * masses[unknown] * (pulling * problem.pulls[unknown] - stray)
    _substitute(pattern, order, lower, diagonal, free_part)
    for unknown in order:
        unknowns[unknown] += step[unknown] + free_part[unknown]


@inner
def _relaxed_damping(damping: float, cost: float, before: float) -> float:
    """After a step that gained: back towards none, or below that if the gain was small."""
    if damping > 2 * _FIRST_DAMPING:
        return damping / 10
    return max(damping / 100, _LEAST_DAMPING) if cost > before / 100 else damping


@inner
def _copy(order: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
    for unknown in order:
        target[unknown] = source[unknown]


@inner
def _levenberg_marquardt(
    problem: _Problem,
    work: _Workspace,
    order: np.ndarray,
    rows: np.ndarray,
    unknowns: np.ndarray,
    tolerance: float,
) -> None:
    """Leave one component's unknowns at the least sum of squares found. A few steps may go uphill."""
    system = problem.kinds, problem.columns, problem.values, problem.factors, problem.offsets
    best_unknowns, pulling = work.vectors[_BEST], False
    for unknown in order:
        pulling |= problem.pulls[unknown] != 0
    damping, best, setbacks = _FIRST_DAMPING, np.inf, 0
    goal = good_enough = (_UNTOUCHED * tolerance) ** 2
    for _ in range(_MOST_STEPS):
        cost = evaluate(*system, unknowns, rows, work.residuals, work.gradients)
        if cost < best:
            _copy(order, unknowns, best_unknowns)
        converged = not pulling and (cost <= goal or (best <= good_enough and not cost < best / 2))
        if converged or abs(best - cost) <= _STALLED * cost or damping > _MOST_DAMPING:
            break
        if cost < best:  # accept the step
            damping = _relaxed_damping(damping, cost, best)
            best, setbacks, goal = np.inf if pulling else cost, 0, (_POLISHED * tolerance) ** 2
        elif setbacks < _PATIENCE and damping < _RETRY_DAMPING / 100:  # tolerate it
            setbacks += 1
        else:  # reject it
            _copy(order, best_unknowns, unknowns)
            damping, best = max(100 * damping, 10 * _RETRY_DAMPING), np.inf
            continue
        _take_step(problem, work, order, rows, unknowns, damping, pulling)
        pulling = False
    _copy(order, best_unknowns, unknowns)


@kernel
def _descend(
    kinds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray,
    offsets: np.ndarray,
    unknowns: np.ndarray,
    masses: np.ndarray,
    pulls: np.ndarray,
    tolerance: float,
    pattern: Pattern,
    residuals: np.ndarray,
    gradients: np.ndarray,
) -> None:
    count = len(unknowns)
    problem = _Problem(kinds, columns, values, factors, offsets, masses, pulls, pattern)
    work = _Workspace(residuals, gradients, np.zeros(len(pattern.members)), np.zeros((5, count)))
    for component in range(len(pattern.row_bounds) - 1):
        order = pattern.order[pattern.order_bounds[component] : pattern.order_bounds[component + 1]]
        rows = pattern.rows[pattern.row_bounds[component] : pattern.row_bounds[component + 1]]
        _levenberg_marquardt(problem, work, order, rows, unknowns, tolerance)
