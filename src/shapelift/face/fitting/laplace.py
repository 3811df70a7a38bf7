"""Laplace's approximation of what photos say of an identity, for comparing hypotheses about it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from shapelift.face.fitting.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A Gaussian in information form over K coefficients, with the views' own unknowns integrated out."""

    precision: np.ndarray
    pull: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior, vector: np.ndarray, rows: np.ndarray) -> "Likelihood":
        """Over the unknowns in `rows`, given a `vector` near the posterior's peak."""
        prior, hessian = posterior.prior, posterior.linearize(vector)[2]
        own = posterior.free & (vector > prior.lower)
        own[rows] = False
        coupling, believed = hessian[rows][:, own], prior.precision[rows][:, rows]
        marginal = hessian[rows][:, rows] - coupling @ np.linalg.solve(hessian[own][:, own], coupling.T)
        return cls(marginal - believed, marginal @ vector[rows] - believed @ prior.mean[rows])

    def __add__(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.precision + other.precision, self.pull + other.pull)

    def log_evidence(self, mean: np.ndarray | None = None, precision: np.ndarray | None = None) -> float:
        """The logarithm of its integral under a Gaussian prior, by default the standard one."""
        if mean is None or precision is None:
            return _log_integral(self.precision + np.eye(len(self.pull)), self.pull)
        pull = precision @ mean
        return _log_integral(self.precision + precision, self.pull + pull) - _log_integral(precision, pull)


def _log_integral(precision: np.ndarray, pull: np.ndarray) -> float:
    factor = cho_factor(precision)
    return float(pull @ cho_solve(factor, pull) / 2 - np.log(factor[0].diagonal()).sum())
