"""Of several photos: whether they show one person, and which few to fit together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from shapelift.face.fitting.laplace import Likelihood
from shapelift.face.fitting.schedule import Matcher

MOST_JOINT_VIEWS = 6
"""More add little to the shape, and the cost of a joint step grows with the cube of their number."""

# The log odds of one person against two, below which they count as two. Among 20 photos of seven people,
# mostly London's training sitters, no pair of one person scored under 5, and 86% of the others under this.
_LEAST_LOG_ODDS = -6.0
_ALIKE_DEGREES = 25.0  # views this close show much the same


def log_odds(likelihoods: Sequence[Likelihood]) -> np.ndarray:
    """(N, N) the log Bayes factors of one person in two photos against two people."""

    alone, odds = [each.log_evidence() for each in likelihoods], np.zeros((len(likelihoods),) * 2)
    for i, j in combinations(range(len(odds)), 2):
        odds[i, j] = odds[j, i] = (likelihoods[i] + likelihoods[j]).log_evidence() - alone[i] - alone[j]
    return odds


def strangers(matchers: Sequence[Matcher]) -> np.ndarray:
    """(N,) mask of the photos that seem to show another person than the one that most of them show."""
    odds = log_odds([each.likelihood() for each in matchers])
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
