"""Robust, bounded least squares: the Cauchy loss and the Gauss-Newton step that fits and ICP share."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ACTIVE_SET_ROUNDS = 5  # after these, what still crosses a bound is clipped


def cauchy(squares: np.ndarray, tolerance: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cauchy's loss of squared residuals, and its derivatives by them, which reweight least squares."""
    excess = squares / tolerance**2
    return tolerance**2 * np.log1p(excess), 1 / (1 + excess)


def gauss_newton_step(
    vector: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    *,
    damping: float = 0.0,
    free: np.ndarray | bool = True,
    lower: np.ndarray | float = -np.inf,
    upper: np.ndarray | float = np.inf,
) -> np.ndarray:
    """A quadratic's minimum over the `free` unknowns, with Levenberg-Marquardt `damping`.

    Those that would cross a bound are held there for another solve (an active set method).
    """
    rows = np.flatnonzero(
        free & ~((vector <= lower) & (gradient > 0)) & ~((vector >= upper) & (gradient < 0))
    )
    system = hessian[rows][:, rows]
    system[np.diag_indices(len(rows))] *= 1 + damping
    factor = cho_factor(system, overwrite_a=True, check_finite=False)
    result, held = vector.copy(), np.zeros(len(rows), bool)
    result[rows] = unbounded = vector[rows] - cho_solve(factor, gradient[rows], check_finite=False)
    targets = unbounded.copy()
    for _ in range(_ACTIVE_SET_ROUNDS):
        clipped = result.clip(lower, upper)[rows]
        crossing = (clipped != result[rows]) & ~held
        if not crossing.any():
            break
        held, targets[crossing] = held | crossing, clipped[crossing]
        # Lagrange multipliers hold them, so the one factorisation serves every round.
        units = np.equal.outer(np.arange(len(rows)), np.flatnonzero(held)).astype(factor[0].dtype)
        pulls = cho_solve(factor, units, check_finite=False)
        result[rows] = unbounded + pulls @ np.linalg.solve(pulls[held], (targets - unbounded)[held])
        result[rows[held]] = targets[held]
    return result.clip(lower, upper)
