"""Least-change Newton steps, piece by piece, on a system whose equal unknowns are merged.

Each step solves (J'J + damping W) step = -J'r, where W counts the slots behind each unknown. With next to no
damping that is the shortest step which satisfies the linearised equations, whatever their rank. Damping
rises only when a step fails (Levenberg-Marquardt).
"""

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
"""Shares of the tolerance: a piece within the first is left alone, and others are solved to the second."""


class Newton:
    """Prepared once for a set of equations; `solve` may then be called with any values and slots."""

    def __init__(self, equations: Equations, slots: np.ndarray, *, merge: bool = True) -> None:
        """`slots` supplies the constants. Without `merge`, a conflict spreads over all equations in it."""
        count = len(slots)
        self.differences = (equations.kinds == DIFFERENCE).nonzero()[0] if merge else np.empty(0, np.int64)
        self.pairs = equations.columns[self.differences]
        self.roots, _, merged = self._merge(equations.values, slots)
        rest = np.ones(len(equations.kinds), bool)
        rest[self.differences[merged]] = False
        self.rest, self.equations = rest, equations.select(rest)
        self.columns = self.roots[self.equations.columns]
        self.pattern = find_pattern(self.columns, count)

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
        unknowns += pulls * (self.pattern.first_use < 0)
        unknowns[0] = 0.0
        kinds, columns, _, factors = self.equations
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
            row = use >> 3
            for place in range(8):
                work[columns[row, place]] += gradients[row, use & 7] * gradients[row, place]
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
    step, free_part, best_unknowns = np.zeros(count), np.zeros(count), np.zeros(count)
    lower, diagonal, work = np.zeros(len(pattern.members)), np.zeros(count), np.zeros(count)
    for piece in range(len(pattern.row_bounds) - 1):
        order = pattern.order[pattern.order_bounds[piece] : pattern.order_bounds[piece + 1]]
        rows = pattern.rows[pattern.row_bounds[piece] : pattern.row_bounds[piece + 1]]
        pulling = False
        for unknown in order:
            pulling |= pulls[unknown] != 0
        damping, best, setbacks = _FIRST_DAMPING, np.inf, 0
        goal = good_enough = (_UNTOUCHED * tolerance) ** 2
        for _ in range(_MOST_STEPS):
            cost = evaluate(kinds, columns, values, factors, offsets, unknowns, rows, residuals, gradients)
            if cost < best:
                for unknown in order:
                    best_unknowns[unknown] = unknowns[unknown]
            settled = cost <= goal or (best <= good_enough and not cost < best / 2)
            if (settled and not pulling) or abs(best - cost) <= _STALLED * cost or damping > _MOST_DAMPING:
                break
            if cost < best:
                if damping > 2 * _FIRST_DAMPING:
                    damping /= 10
                elif cost > best / 100:
                    damping = max(damping / 100, _LEAST_DAMPING)
                best, setbacks, goal = np.inf if pulling else cost, 0, (_POLISHED * tolerance) ** 2
            elif setbacks < _PATIENCE and damping < _RETRY_DAMPING / 100:
                setbacks += 1
            else:
                for unknown in order:
                    unknowns[unknown] = best_unknowns[unknown]
                damping, best = max(100 * damping, 10 * _RETRY_DAMPING), np.inf
                continue
            _factorise(pattern, order, columns, gradients, masses, damping, lower, diagonal, work)
            for unknown in order:
                step[unknown] = 0.0
            for row in rows:
                for place in range(8):
                    step[columns[row, place]] -= gradients[row, place] * residuals[row]
            _substitute(pattern, order, lower, diagonal, step)
            # A second solve projects on the free motions. That adds the pull, and removes the rounding
            # errors which the first has blown up along them.
            for unknown in order:
                stray = step[unknown] if damping < 1e3 * _FIRST_DAMPING else 0.0
                free_part[unknown] = damping * masses[unknown] * (pulling * pulls[unknown] - stray)
            _substitute(pattern, order, lower, diagonal, free_part)
            for unknown in order:
                unknowns[unknown] += step[unknown] + free_part[unknown]
            pulling = False
        for unknown in order:
            unknowns[unknown] = best_unknowns[unknown]
