"""The posterior cost (Blanz and Vetter 1999, section 4), and the two ways to lower it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapelift.face.fitting.priors import Prior
from shapelift.face.fitting.terms import Term
from shapelift.face.fitting.unknowns import Components, Layout, State
from shapelift.face.model.least_squares import cauchy, gauss_newton_step

_TRIANGLES_A_STEP = 40
_SETTLED = 0.05  # a fall in cost too small to be worth another step


@dataclass(frozen=True, eq=False)
class Posterior:
    """The cost while hidden surfaces, shadows and outlines are held as they are.

    Each residual passes through Cauchy's loss, so that hair, glasses and hands pull only weakly.
    """

    layout: Layout
    prior: Prior
    terms: Sequence[Term]
    components: Components
    free: np.ndarray
    """Mask of the unknowns that may change."""

    def states(self, vector: np.ndarray) -> list[State]:
        return [State(self.layout, vector, view) for view in range(len(self.layout.sizes))]

    def cost(self, vector: np.ndarray) -> float:
        states = self.states(vector)
        return self.prior.cost(vector) + sum(
            _loss(term, term.rows(states, None).residuals)[0] for term in self.terms
        )

    def linearize(
        self, vector: np.ndarray, *, curvature: bool = True
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The cost, and half its gradient and Gauss-Newton Hessian (without `curvature`, the prior's)."""
        states, cost, gradient = (
            self.states(vector),
            self.prior.cost(vector),
            self.prior.half_gradient(vector),
        )
        hessian = self.prior.half_hessian(vector) if curvature else self.prior.precision
        for term in self.terms:
            residuals, jacobian, unknowns = term.rows(states, self.components)
            assert jacobian is not None and unknowns is not None
            loss, pull, stiffness = _loss(term, residuals)
            cost += loss
            flat = jacobian.reshape(-1, len(unknowns))
            gradient[unknowns] += (residuals * pull[:, None]).astype(np.float32).ravel() @ flat
            if curvature:
                jacobian *= np.sqrt(stiffness, dtype=np.float32)[:, None, None]
                hessian[np.ix_(unknowns, unknowns)] += flat.T @ flat
        return cost, gradient, hessian


def _loss(term: Term, residuals: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The term's cost, its (N,) derivatives by the squared residuals, and each row's weight in the Hessian.

    The derivatives themselves overstate the curvature at outliers, which shortens every step; the true
    curvature there is negative. The weight lies between the two.
    """
    losses, slopes = cauchy(np.einsum("nr,nr->n", residuals, residuals), term.tolerance)
    return float(term.weights @ losses), term.weights * slopes, term.weights * slopes**1.5


def gauss_newton(posterior: Posterior, vector: np.ndarray, steps: int) -> np.ndarray:
    """Up to `steps` damped Gauss-Newton steps, each of which lowers the cost."""
    lower, upper = posterior.prior.lower, posterior.prior.upper
    damping = 1e-5  # above the rounding of the single-precision Hessian
    cost, gradient, hessian = posterior.linearize(vector)
    for remaining in reversed(range(steps)):
        for _ in range(6):
            trial = gauss_newton_step(
                vector, gradient, hessian, damping=damping, free=posterior.free, lower=lower, upper=upper
            )
            found = posterior.linearize(trial) if remaining else (posterior.cost(trial), gradient, hessian)
            if found[0] <= cost:
                break
            damping *= 20
        else:
            return vector
        fall, vector, damping = cost - found[0], trial, max(damping / 10, 1e-5)
        cost, gradient, hessian = found
        if fall < _SETTLED:
            break
    return vector


def stochastic_descent(
    posterior: Posterior, vector: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """The paper's optimiser: each step follows the gradient on 40 triangles, drawn by their image area.

    The paper leaves its factors lambda_j open. Ours are the inverse diagonal of the Hessian, scaled to
    the largest step that is stable, and they fall towards the end so that the noise dies down.
    """
    prior, hessian = posterior.prior, posterior.linearize(vector)[2]
    scales = posterior.free / np.sqrt(hessian.diagonal())
    rates = scales**2 / np.linalg.eigvalsh(hessian * np.outer(scales, scales))[-1]
    totals = [np.cumsum(term.weights) for term in posterior.terms]
    for step in range(steps):
        drawn = [_draw(term, total, rng) for term, total in zip(posterior.terms, totals, strict=True)]
        gradient = replace(posterior, terms=drawn).linearize(vector, curvature=False)[1]
        vector = (vector - min(1, 2 * (1 - step / steps)) * rates * gradient).clip(prior.lower, prior.upper)
    return vector


def _draw(term: Term, total: np.ndarray, rng: np.random.Generator) -> Term:
    """A sample whose cost is on average the term's."""
    if len(total) <= _TRIANGLES_A_STEP:
        return term
    rows = np.searchsorted(total, rng.random(_TRIANGLES_A_STEP) * total[-1])
    return replace(term[rows], weights=np.full(_TRIANGLES_A_STEP, total[-1] / _TRIANGLES_A_STEP))
