"""A message-passing network (Gilmer et al. 2017) that says which lines of a drawing are its outline.

The labeller sees a patch at a time. Here its opinions travel along strokes, round faces and across gaps, so
that an arrow speaks for the whole of its dimension line, and a closed outline for each of its sides.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shapelift.core.inference import Array, Layers, perceptron
from shapelift.sketch.tracing.ink.network import DASHED, DIMENSION, EDGE
from shapelift.sketch.tracing.strokes.evidence import SAMPLES, Evidence
from shapelift.sketch.tracing.strokes.pens import pen_odds

OUTLINE, SOLID = range(2)
"""The outputs: whether an edge is outline, and whether that is of a solid seen at an angle."""
SUREST = 4.0
"""The labeller's logits are cut off here, since it is too sure of itself on real ink."""
_WIDTH, _ROUNDS, _DROPOUT = 32, 4, 0.15


class RoleInputs(NamedTuple):
    """Of H half-edges, each next to its twin. Several graphs may be joined into one."""

    features: Array
    sources: Array
    targets: Array
    link_features: Array
    groups: Array
    """(K, H)."""
    shares: Array
    """(K, H, 1) of each group's length."""


def role_logits(layers: Layers, *inputs: Array) -> Array:
    """`RoleInputs` -> (H/2, 2) logits."""
    features, sources, targets, link_features, groups, shares = inputs
    x, count = perceptron(layers, "embed", features, (2 * _WIDTH, _WIDTH)), len(features)
    for round in range(_ROUNDS):
        state = layers.layer_norm(x)
        messages = (
            layers.gather(layers.linear(f"source{round}", state, _WIDTH), sources)
            + layers.gather(layers.linear(f"target{round}", state, _WIDTH), targets)
            + layers.linear(f"link{round}", link_features, _WIDTH)
        )
        heard = [state, _twins(layers, state), layers.scatter_sum(layers.relu(messages), targets, count)]
        for group, share in zip(groups, shares, strict=True):
            heard.append(layers.gather(layers.scatter_sum(state * share, group, count), group))
        hidden = layers.relu(layers.linear(f"hidden{round}", layers.concatenate(heard), 2 * _WIDTH))
        x = x + layers.linear(f"update{round}", layers.dropout(hidden, _DROPOUT), _WIDTH)
    return layers.linear("roles", layers.layer_norm(x[::2] + x[1::2]), 2)


def _twins(layers: Layers, state: Array) -> Array:
    return layers.concatenate([state[1::2], state[::2]]).reshape(state.shape)


def odds_of(roles: np.ndarray) -> np.ndarray:
    """Log odds of the outline against the other roles."""
    return (roles[..., EDGE] - np.logaddexp(roles[..., DIMENSION], roles[..., DASHED])).clip(-SUREST, SUREST)


def role_inputs(evidence: Evidence, roles: np.ndarray) -> RoleInputs:
    """`roles` are the labeller's (E, SAMPLES, 3) log chances at the evidence's points."""
    along, lengths = odds_of(roles), evidence.lengths
    odds = along.mean(1)
    likely = expit(2 * odds) * lengths + 1e-9
    pens = evidence.pens - np.average(evidence.pens, 0, likely)
    middles = evidence.points[:, SAMPLES // 2]
    outward = middles - np.average(middles, weights=likely)
    of_edges = [
        odds / 2,
        along.std(1),
        2 * np.exp(roles[..., DASHED]).mean(1),
        pen_odds(evidence.pens, odds, lengths),
        *(pens * [2, 6, 6]).T,
        np.log(abs(outward) / (np.average(abs(outward), weights=likely) + 1) + 0.3),
        np.full(len(odds), 2 - 2 * likely.sum() / lengths.sum()),
    ]
    at_ends = np.column_stack([along[:, :2].mean(1), along[:, -2:].mean(1)]).reshape(-1, 1) / 2
    groups, weights = evidence.groups.T, lengths.repeat(2)
    return RoleInputs(
        np.hstack([evidence.features, np.column_stack(of_edges).repeat(2, 0), at_ends], dtype=np.float32),
        evidence.links[:, 0],
        evidence.links[:, 1],
        evidence.link_features,
        groups,
        np.array([weights / np.bincount(each, weights)[each] for each in groups], np.float32)[..., None],
    )
