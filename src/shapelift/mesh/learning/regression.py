"""The scale on which numbers are learnt, and ridge regression: a baseline, and a test of what matters."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

_PENALTIES = np.geomspace(1e-4, 1e4, 17).tolist()
_FAVOUR = 10.0  # a favoured column is scaled by this, and so pays a hundredth of the penalty
_LAW_PENALTY, _MOST_TERMS, _MOST_LAW_COLUMNS = 1e-9, 3, 16
_ROWS_A_COLUMN = 20  # with more, the ridge regression finds a law by itself
EVIDENCE = 7.0
"""Twice a log likelihood ratio that chance gives in about one set of a hundred."""


@dataclass(frozen=True)
class TargetScale:
    """Takes each of T targets, or its logarithm, to mean 0 and deviation 1."""

    mean: Sequence[float]
    deviation: Sequence[float]
    logarithmic: Sequence[bool]

    @classmethod
    def of(cls, values: np.ndarray, logarithmic: Sequence[bool] | None = None) -> "TargetScale":
        """From (N, T) values, which may have NaN."""
        count = values.shape[1]
        plain = cls([0.0] * count, [1.0] * count, logarithmic or [False] * count)
        mean, deviation = np.nanmean(plain.encode(values), axis=0), np.nanstd(plain.encode(values), axis=0)
        return cls(mean.tolist(), np.where(deviation > 0, deviation, 1).tolist(), plain.logarithmic)

    def encode(self, values: np.ndarray) -> np.ndarray:
        values = np.where(self.logarithmic, np.log(np.maximum(values, 1e-300, dtype=np.float64)), values)
        return (values - self.mean) / self.deviation

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs * np.asarray(self.deviation) + self.mean
        return np.where(self.logarithmic, np.exp(np.minimum(values, 700)), values)


@dataclass(frozen=True, eq=False)
class Ridge:
    weights: np.ndarray
    """(C,)."""
    bias: float
    held_out: np.ndarray
    """(N,) what it predicts for each row when that is left out."""

    def error(self, targets: np.ndarray) -> float:
        """The share of the variance that is left unexplained."""
        return float(np.mean((self.held_out - targets) ** 2) / (targets.var() or 1))


def linear_fit(inputs: np.ndarray, targets: np.ndarray, favoured: np.ndarray) -> Ridge:
    """The `ridge` regression, or the best subset of the `favoured` columns if that evidently does better.

    From a few rows a ridge regression cannot find an exact law, such as volume from size and proportions.
    """
    full, columns = ridge(inputs, targets, favoured), np.flatnonzero(favoured)[-_MOST_LAW_COLUMNS:]
    if len(inputs) > _ROWS_A_COLUMN * inputs.shape[1]:
        return full
    best, lowest = full, np.log(full.error(targets) + 1e-12) - EVIDENCE / len(inputs)
    for terms in range(1, min(_MOST_TERMS, len(inputs) // 3) + 1):
        subsets = list(map(list, combinations(columns, terms)))
        for subset in subsets:
            fit = ridge(inputs[:, subset], targets, penalties=[_LAW_PENALTY])
            # As in the extended BIC (Chen and Chen 2008), a subset pays for how many were tried.
            price = (terms * np.log(len(inputs)) + 2 * np.log(len(subsets))) / len(inputs)
            if (score := np.log(fit.error(targets) + 1e-12) + price) < lowest:
                weights = np.bincount(subset, fit.weights, inputs.shape[1])
                best, lowest = Ridge(weights, fit.bias, fit.held_out), score
    return best


def ridge(
    inputs: np.ndarray,
    targets: np.ndarray,
    favoured: np.ndarray | None = None,
    penalties: Sequence[float] = _PENALTIES,
) -> Ridge:
    """Fit (N,) `targets` from (N, C) `inputs`, with the penalty that does best when each row is left out.

    The (C,) `favoured` columns are expected to matter, and must not drown among the rest in a small set.
    """
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    gains = (deviation > 1e-5) / np.maximum(deviation, 1e-5) * (1 if favoured is None else _FAVOUR**favoured)
    left, singular, right = np.linalg.svd((inputs - mean) * gains, full_matrices=False)
    projected, fits = left.T @ (targets - targets.mean()), []
    for penalty in np.array(penalties) * len(inputs):
        shrink = singular**2 / (singular**2 + penalty)
        residuals = targets - targets.mean() - left @ (shrink * projected)
        leverages = np.minimum(left**2 @ shrink + 1 / len(inputs), 1 - 1e-9)
        weights = right.T @ (singular / (singular**2 + penalty) * projected) * gains
        fits.append(Ridge(weights, targets.mean() - mean @ weights, targets - residuals / (1 - leverages)))
    return min(fits, key=lambda fit: fit.error(targets))


def with_baseline(outputs: Any, inputs: Any, weight: Any, bias: Any, residual: Any) -> Any:
    """A linear fit to `inputs`, plus `outputs` in units of what it leaves; as arrays or tensors."""
    return outputs * residual + (inputs @ weight + bias)
