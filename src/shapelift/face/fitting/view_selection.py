"""Of several photos: whether they show one person, and which few to fit together."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from shapelift.face.fitting.schedule import Matcher

MOST_JOINT_VIEWS = 6
"""More add little to the shape, and the cost of a joint step grows with the cube of their number."""

# The log odds of one person against two, below which they count as two. On pairs of London's training photos
# and of frames of one video, no pair of one person scored lower.
_LEAST_LOG_ODDS = -6.0
_ALIKE_DEGREES = 25.0  # views this close show much the same


class Likelihood:
    """What one photo says of shape and albedo, in Laplace's approximation and information form."""

    def __init__(self, matcher: Matcher) -> None:
        layout, vector, posterior = matcher.layout, matcher.vector, matcher.posterior
        shared = np.isin(np.arange(layout.size), [*layout.shape, *layout.albedo]) & posterior.free
        own = posterior.free & ~shared & (vector > matcher.prior.lower)
        hessian = posterior.linearize(vector)[2]
        coupling = hessian[shared][:, own]
        precision = hessian[shared][:, shared] - coupling @ np.linalg.solve(hessian[own][:, own], coupling.T)
        self.precision, self.pull = precision - np.eye(len(precision)), precision @ vector[shared]


def log_odds(likelihoods: Sequence[Likelihood]) -> np.ndarray:
    """(N, N) the log Bayes factors of one person in two photos against two people."""

    def log_evidence(*parts: Likelihood) -> float:
        pull = sum(part.pull for part in parts)
        factor = cho_factor(sum(part.precision for part in parts) + np.eye(len(parts[0].pull)))
        return float(pull @ cho_solve(factor, pull) / 2 - np.log(factor[0].diagonal()).sum())

    alone, odds = [log_evidence(each) for each in likelihoods], np.zeros((len(likelihoods),) * 2)
    for i, j in zip(*np.triu_indices(len(odds), 1), strict=True):
        odds[i, j] = odds[j, i] = log_evidence(likelihoods[i], likelihoods[j]) - alone[i] - alone[j]
    return odds


def strangers(matchers: Sequence[Matcher]) -> np.ndarray:
    """(N,) mask of the photos that seem to show another person than the one that most of them show."""
    odds = log_odds([Likelihood(each) for each in matchers])
    alike = odds > _LEAST_LOG_ODDS
    group = alike[alike.sum(axis=1).argmax()]
    return alike[:, group].mean(axis=1) < 0.5


def best_views(matchers: Sequence[Matcher], usable: np.ndarray) -> list[int]:
    """Up to `MOST_JOINT_VIEWS` of the `usable`, in order: large, calm faces, seen from different sides."""
    states = [each.states[0] for each in matchers]
    poses = np.array([(state.camera.yaw, state.camera.pitch) for state in states])
    merits = usable * np.array([min(s.camera.scale, 3) / (3 + np.abs(s.expression).sum()) for s in states])
    chosen: list[int] = []
    while len(chosen) < min(MOST_JOINT_VIEWS, usable.sum()):
        chosen.append(int(merits.argmax()))
        merits *= 1 - 0.8 * np.exp(-((poses - poses[chosen[-1]]) ** 2).sum(axis=1) / _ALIKE_DEGREES**2)
        merits[chosen[-1]] = 0
    return sorted(chosen)
