"""Branch (root) selection, for a sketch so rough that its smallest parts could point either way.

The gaps between points that should coincide tell how rough it is. A line or radius no longer than those gaps
says little of its own direction, so others are tried. The winner moves the whole sketch least, and has
neither cusps nor tiny loops.
"""

import numpy as np

from shapelift.sketch.solver.equations import ANGLE, DIFFERENCE, DISTANCE, EQUAL_LENGTH
from shapelift.sketch.solver.flips import FlipDetector
from shapelift.sketch.solver.lowering import System
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import ARC_POINTS

_FEWEST_GAPS, _WIDEST_TO_MEDIAN = 6, 6
_DOUBTFUL = 1.5
"""A vector shorter than this many of the widest gaps is in doubt."""
_PLAUSIBLE = 0.75
"""A solution that moves a coordinate by more of the widest gap is probably not the one meant."""
_CUSP, _LOOP, _UNSOLVED = 30.0, 12.0, 1e9
"""Costs, in variances of movement. A loop is a doubtful arc of well over half a turn."""
_LOOP_SWEEP = np.radians(200)
_GRIP = 1e3
_PASSES = 3
_MOST_WORK = 100_000
"""Equations, summed over all trials."""


def select_branch(system: System, flips: FlipDetector, direct: np.ndarray | None) -> np.ndarray | None:
    """The likeliest solution, or None if nothing is in doubt or none is found. `direct` is one to beat."""
    equations, slots = system.equations, system.unknowns.slots
    ties = equations.columns[(equations.kinds == DIFFERENCE) & (equations.values == 0)]
    gaps = np.sort(np.abs(slots[ties[:, 0]] - slots[ties[:, 2]]))
    # A few wide gaps in a neat sketch are new constraints, not roughness.
    gap = min(gaps[-1], _WIDEST_TO_MEDIAN * gaps[len(gaps) // 2 - 1]) if len(gaps) >= _FEWEST_GAPS else 0.0
    if gap <= flips.least:
        return None
    likely = slots if direct is None else direct
    doubtful = np.abs(flips.vectors(likely)) < _DOUBTFUL * gap
    if not doubtful.any():
        return None
    search = _Search(system, flips, gap, likely, flips.segments[doubtful])
    whole = search.newton, equations.values
    search.reverse_each([whole])
    if search.cost >= _UNSOLVED or np.abs(search.best - slots).max() > _PLAUSIBLE * gap:
        # Two vectors that must reverse together hold each other back, so drop their equations at first.
        loose = equations.select(~search.hinges_on_doubt)
        search.reverse_each([(Newton(loose, slots), loose.values), whole])
    if direct is not None:
        cusps = np.count_nonzero(np.abs(search.smooth.at(direct)[0]) > search.tolerance)
        search.offer(direct, 0.0, _CUSP * cusps)
    return search.best if search.cost < _UNSOLVED else None


class _Search:
    def __init__(
        self, system: System, flips: FlipDetector, gap: float, likely: np.ndarray, segments: np.ndarray
    ) -> None:
        equations, slots = system.equations, system.unknowns.slots
        self.slots, self.flips, self.gap, self.tolerance = slots, flips, gap, system.unknowns.tolerance(slots)
        joints, kinds = np.array(system.joints, np.int64), equations.kinds.copy()
        points = likely[equations.columns].view(complex)
        ab, cd = (np.abs(points[:, 1::2] - points[:, ::2]) < _DOUBTFUL * gap).T
        self.hinges_on_doubt = (ab & (kinds >= DISTANCE)) | (
            cd & ((kinds >= ANGLE) | (kinds == EQUAL_LENGTH))
        )
        """(R,) which equations use the length or direction of a doubtful vector."""
        kinds[joints[self.hinges_on_doubt[joints]]] = ANGLE
        self.smooth = equations._replace(kinds=kinds)
        """The equations, with no cusp allowed at a doubtful joint."""
        self.newton = Newton(self.smooth, slots)
        arcs = np.fromiter(system.unknowns.arcs.values(), np.int64)
        self.arcs = arcs[likely[arcs + 2] < _DOUBTFUL * gap, None] + ARC_POINTS
        roots = self.newton.roots[segments]
        self.segments = segments[(segments[:, 3] > 0) & (roots[:, :2] != roots[:, 2:]).any(axis=1)]
        """The doubtful lines, spokes and chords that signed dimensions do not settle."""
        self.trials = _MOST_WORK // len(kinds)
        self.best, self.cost = slots, np.inf

    def offer(self, state: np.ndarray, residual: float, cost: float = 0.0) -> None:
        cost += _LOOP * int(self._loops(state).sum())
        cost += float(np.sum((state - self.slots) ** 2)) / (self.gap**2 / 12)
        if residual > self.tolerance or self.flips.collapsed(state).any():
            cost += _UNSOLVED * (1 + residual / self.gap)
        if cost < self.cost - 1e-3:
            self.best, self.cost = state, cost

    def reverse_each(self, stages: list[tuple[Newton, np.ndarray]]) -> None:
        """Try the stored geometry, then each doubtful vector reversed and each doubtful arc mirrored."""
        self._try(stages, self.slots, self.segments[:0])
        for _ in range(_PASSES):
            before = self.cost
            for segment in self.segments[: max(self.trials, 0)]:
                trial = self.best.copy()
                trial[segment] = self.best[np.roll(segment, 2)]
                self._try(stages, trial, segment)
            for arc in self.arcs[self._loops(self.best)][: max(self.trials, 0)]:
                trial = self.best.copy()
                trial[arc[:2]] = trial[arc[2:4]] + trial[arc[4:]] - trial[arc[:2]]
                self._try(stages, trial, arc)
            if self.cost == before:
                break

    def _try(self, stages: list[tuple[Newton, np.ndarray]], state: np.ndarray, gripped: np.ndarray) -> None:
        weights = np.ones(len(state))
        weights[gripped] = _GRIP
        for newton, values in stages:
            state, residual = newton.solve(values, state, self.tolerance, weights)
            self.trials -= 1
        self.offer(state, residual)

    def _loops(self, state: np.ndarray) -> np.ndarray:
        center, start, end = state[self.arcs].view(complex).T
        return np.angle((end - center) * (start - center).conj()) % (2 * np.pi) > _LOOP_SWEEP
