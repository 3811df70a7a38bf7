"""Groups of heads as Gaussians over the working model's K coefficients, and their mixture's components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from shapelift.face.fitting.laplace import Likelihood

_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Group:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, coefficients: np.ndarray) -> "Group":
        return cls(coefficients.mean(axis=0), np.cov(coefficients.T))

    def widened(self, covariance: np.ndarray) -> "Group":
        return Group(self.mean, self.covariance + covariance)

    def mapped(self, matrix: np.ndarray) -> "Group":
        return Group(matrix @ self.mean, matrix @ self.covariance @ matrix.T)


def mixture(parts: Sequence[tuple[float, Group]]) -> Group:
    """The mean and covariance of groups in these shares."""
    total = sum(share for share, _ in parts)
    mean = np.sum([share * each.mean for share, each in parts], axis=0) / total
    scatter = [share * (each.covariance + np.outer(*[each.mean - mean] * 2)) for share, each in parts]
    return Group(mean, np.sum(scatter, axis=0) / total)


def with_mirror_images(group: Group, mirror: np.ndarray) -> Group:
    return mixture([(1, group), (1, group.mapped(mirror))])


def posteriors(people: Sequence[Likelihood], prior: Group) -> list[Group]:
    precision = linalg.inv(prior.covariance, assume_a="pos")
    covariances = (linalg.inv(precision + each.precision, assume_a="pos") for each in people)
    return [
        Group(covariance @ (each.pull + precision @ prior.mean), covariance)
        for each, covariance in zip(people, covariances, strict=True)
    ]


def learned_group(people: Sequence[Likelihood], start: Group, worth: float, mirror: np.ndarray) -> Group:
    """The group that best explains these people's photos, by expectation maximisation.

    The `start` counts as `worth` more people. What the photos do not show keeps the spread that it has there.
    """
    group = start
    for _ in range(_ROUNDS):
        seen = with_mirror_images(mixture([(1, each) for each in posteriors(people, group)]), mirror)
        group = mixture([(len(people), seen), (worth, Group(seen.mean, start.covariance))])
    return seen


def leading_components(group: Group, metric: np.ndarray, count: int) -> np.ndarray:
    """(count, K) one standard deviation along each principal axis, under a (K, K) inner product."""
    variances, axes = linalg.eigh(metric @ group.covariance @ metric, metric)
    axes = (axes * np.sqrt(variances.clip(0))).T[::-1][:count]
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
