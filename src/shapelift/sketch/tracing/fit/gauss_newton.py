"""Damped least squares over complex unknowns, with derivatives by differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

_NUDGE = 1e-5  # pixels
_DAMPING = 0.02
_MOST_DENSE = 300  # unknowns


@dataclass(frozen=True, eq=False)
class Term:
    """R residuals, each `weights * function(*unknowns[places].T)`."""

    function: Callable[..., np.ndarray]
    places: np.ndarray
    """(R, K) indices of unknowns."""
    weights: np.ndarray | float = 1.0


def step(unknowns: np.ndarray, terms: list[tuple[Term, float]]) -> np.ndarray:
    """The unknowns after one Gauss-Newton step on terms, each with a further weight."""
    residuals, slopes, rows, columns, done = [], [], [], [], 0
    for term, weight in terms:
        count, arity = term.places.shape
        nudges = np.vstack([np.zeros(arity), np.kron(np.eye(arity), [[_NUDGE], [1j * _NUDGE]])])
        values = term.function(*(unknowns[term.places.T][:, None] + nudges.T[..., None])) * (
            weight * term.weights
        )
        residuals.append(values[0])
        slopes.append(((values[1:] - values[0]) / _NUDGE).T.ravel())
        rows.append(np.repeat(np.arange(done, done + count), 2 * arity))
        columns.append((2 * term.places[..., None] + np.arange(2)).ravel())
        done += count
    size = 2 * len(unknowns)
    entries = np.concatenate(slopes), (np.concatenate(rows), np.concatenate(columns))
    jacobian = sparse.csr_array(entries, shape=(done, size))
    normal, gradient = jacobian.T @ jacobian, jacobian.T @ np.concatenate(residuals)
    if size <= _MOST_DENSE:
        change = np.linalg.solve(normal.toarray() + _DAMPING**2 * np.eye(size), gradient)
    else:
        change = spsolve(normal + _DAMPING**2 * sparse.eye_array(size), gradient)
    return unknowns - change.view(complex)
