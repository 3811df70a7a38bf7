"""Choosing among solutions when a sketch is so rough that its smallest parts could point either way.

The gaps between points that should coincide tell how rough it is. A line or radius no longer than those gaps
says little of its own direction, so both are tried. The winner moves the whole sketch least and has no cusps.
"""

import numpy as np

from shapelift.sketch.solver.equations import ANGLE, DIFFERENCE
from shapelift.sketch.solver.lowering import System
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.watch import Watch

_FEWEST_GAPS, _WIDEST_TO_MEDIAN = 6, 6
_DOUBTFUL = 1.5
"""A vector shorter than this many of the widest gaps is in doubt."""
_CUSP = 30.0
"""A cusp counts as much as this many variances of movement."""
_UNSOLVED = 1e9
_GRIP = 1e3
_PASSES = 3
_MOST_WORK = 100_000
"""Equations, summed over all trials."""


def untangle(system: System, watch: Watch, direct: np.ndarray | None) -> np.ndarray | None:
    """The likeliest solution, or None if nothing is in doubt or none is found. `direct` is one to beat."""
    equations, slots = system.equations, system.unknowns.slots
    ties = equations.columns[(equations.kinds == DIFFERENCE) & (equations.values == 0)]
    gaps = np.sort(np.abs(slots[ties[:, 0]] - slots[ties[:, 2]]))
    # A few wide gaps in a neat sketch are new constraints, not roughness.
    gap = min(gaps[-1], _WIDEST_TO_MEDIAN * gaps[len(gaps) // 2 - 1]) if len(gaps) >= _FEWEST_GAPS else 0.0
    if gap <= watch.least:
        return None
    likely = slots if direct is None else direct
    doubtful = np.abs(watch.vectors(likely)) < _DOUBTFUL * gap
    if not doubtful.any():
        return None
    joints = np.array(system.joints, np.int64)
    arms = likely[equations.columns[joints]].view(complex)
    joints = joints[np.abs(arms[:, 1::2] - arms[:, ::2]).min(axis=1) < _DOUBTFUL * gap]
    kinds = equations.kinds.copy()
    kinds[joints] = ANGLE
    smooth = equations._replace(kinds=kinds)
    newton, tolerance = Newton(smooth, slots), system.unknowns.tolerance(slots)

    def cost(state: np.ndarray, residual: float) -> float:
        movement = float(np.sum((state - slots) ** 2)) / (gap**2 / 12)
        if residual > tolerance or watch.collapsed(state).any():
            return _UNSOLVED * (1 + residual / gap) + movement
        return movement

    best, residual = newton.solve(smooth.values, slots, tolerance)
    least = cost(best, residual)
    segments = watch.segments[doubtful & (watch.segments[:, 3] > 0)]
    segments = segments[(newton.roots[segments[:, :2]] != newton.roots[segments[:, 2:]]).any(axis=1)]
    trials = _MOST_WORK // len(kinds)
    for _ in range(_PASSES):
        before = least
        for segment in segments[:trials]:
            trial, weights = best.copy(), np.ones(len(slots))
            trial[segment], weights[segment] = best[np.roll(segment, 2)], _GRIP
            state, residual = newton.solve(smooth.values, trial, tolerance, weights)
            if (new := cost(state, residual)) < least - 1e-3:
                best, least = state, new
        trials = max(trials - len(segments), 0)
        if least == before:
            break
    if direct is not None:
        cusps = np.count_nonzero(np.abs(smooth.at(direct)[0]) > tolerance)
        if (plain := cost(direct, 0.0) + _CUSP * cusps) < least:
            best, least = direct, plain
    return best if least < _UNSOLVED else None
