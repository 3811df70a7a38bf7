"""Principal components of examples that are in correspondence."""

from dataclasses import dataclass

import numpy as np

_NEGLIGIBLE = 1e-9  # of the first component's variance


@dataclass(frozen=True, eq=False)
class Components:
    """K components of N examples, each of which is a (V, 3) array."""

    mean: np.ndarray
    basis: np.ndarray
    """(K, V, 3) float32: the change for one standard deviation."""
    scores: np.ndarray
    """(N, K) the examples' coefficients."""
    explained: np.ndarray
    """(K,) the share of all variance that each component holds."""


def principal_components(
    examples: np.ndarray, limit: int, importance: np.ndarray | None = None, *, centered: bool = True
) -> Components:
    """At most `limit` components of (N, V, 3) examples, ordered by variance weighted by (V,) `importance`.

    Without `centered`, they are taken about zero, as expressions are about the neutral face.
    """
    mean = examples.mean(axis=0, dtype=np.float64) if centered else np.zeros(examples.shape[1:])
    offsets = examples.astype(np.float32) - mean.astype(np.float32)
    variances, vectors = np.linalg.eigh(_gram(offsets, importance))
    count = min(limit, len(examples) - centered, int((variances > _NEGLIGIBLE * variances[-1]).sum()))
    vectors, freedom = vectors[:, ::-1][:, :count], np.sqrt(len(examples) - centered)
    # An eigenvector's sign is arbitrary; fixing it makes a build repeatable across machines.
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    basis = np.tensordot((vectors.T / freedom).astype(np.float32), offsets, 1)
    return Components(mean, basis, vectors * freedom, variances[::-1][:count] / (variances.sum() or 1))


def leave_one_out(examples: np.ndarray, limit: int, importance: np.ndarray) -> np.ndarray:
    """(K + 1,) root mean square error of an example in a model of the others with 0 to K components.

    `importance` sums to 1. Of many examples, 50 spread over the list take their turn.
    """
    gram = _gram(examples - examples.mean(axis=0), importance)
    count, errors = min(limit, len(gram) - 2), []
    for left in np.unique(np.linspace(0, len(gram) - 1, 50).astype(int)):
        others = np.delete(np.arange(len(gram)), left)
        pull = gram[:, others].mean(axis=1)
        about_others = gram - pull - pull[:, None] + pull[others].mean()
        variances, vectors = np.linalg.eigh(about_others[np.ix_(others, others)])
        usable = np.where(variances > 1e-6 * variances[-1], variances, np.inf)
        gains = ((about_others[left, others] @ vectors) ** 2 / usable)[::-1][:count]
        errors.append(np.sqrt(np.maximum(about_others[left, left] - np.r_[0, gains.cumsum()], 0)))
    return np.mean(errors, axis=0)


def attribute_direction(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The (K,) change of coefficients for one unit of (N,) labels, which are NaN where unknown.

    This is the paper's weighted sum of examples (equation 2), scaled to be a regression on the label.
    """
    known = np.isfinite(labels)
    offsets = labels[known] - labels[known].sum() / max(1, known.sum())
    return offsets @ scores[known] / (offsets @ offsets or 1)


def _gram(offsets: np.ndarray, importance: np.ndarray | None) -> np.ndarray:
    weighted = offsets if importance is None else offsets * np.sqrt(importance).astype(np.float32)[:, None]
    rows = weighted.reshape(len(offsets), -1)
    blocks = (rows[:, start : start + 4096].astype(np.float64) for start in range(0, rows.shape[1], 4096))
    return sum((block @ block.T for block in blocks), np.zeros((len(rows), len(rows))))
