"""The ranker: is a candidate true of the sketch as it was meant, and if so, would a designer say so?

A graph network answers the first. Candidates exchange messages through the elements and primitives that they
share, and through their sketch, so each is judged beside its rivals and supporters. The second is a matter of
habit, and gets only a shallow network: a deep one learns the habits of the training set's few authors.

"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.inference import Array, Layers
from shapelift.sketch.autoconstrain.candidate_set import CandidateSet
from shapelift.sketch.autoconstrain.features import KIND_FEATURES, Graph, graph_of
from shapelift.sketch.networks.weights import load_layers, weights_file

SCOPES = ("refs", "owners", "sketches")
_DROPOUT = 0.3


@dataclass(frozen=True, eq=False)
class Ranking:
    """(C,) probabilities."""

    p_intended: np.ndarray
    """That the designer's constraints would imply the candidate."""
    p_holds: np.ndarray
    """That it holds in the sketch as it was meant to be drawn, by intent or by accident."""


def forward(layers: Layers, graph: Graph, width: int, depth: int) -> tuple[Array, Array]:
    """(C,) each: the logits that a candidate is intended if it holds, and that it holds."""
    links = {"refs": list(graph.refs.T), "owners": list(graph.owners.T), "sketches": [graph.sketches]}

    def mapped(name: str, rows: Array, columns: int = width) -> Array:
        return rows @ layers.table(name, rows.shape[1], columns)

    def spread(nodes: Array, scope: str) -> Array:
        first, *others = (layers.gather(nodes, ends) for ends in links[scope])
        return sum(others, first)

    def pool(messages: Array, scope: str) -> Array:
        size = int(graph.sketches[-1]) + 1 if scope == "sketches" else len(graph.elements)
        first, *others = (layers.scatter_sum(messages, ends, size) for ends in links[scope])
        return sum(others, first)

    ones = graph.candidates[:, :1] * 0 + 1
    # A mean over the sketch, so that its size does not matter; elsewhere the number of rivals does.
    shares = {scope: (pool(ones, scope) + 1) ** (-1 if scope == "sketches" else -0.75) for scope in SCOPES}
    elements = layers.relu(mapped("elements", graph.elements))
    hidden = mapped("candidates", graph.candidates) + layers.table("bias", width)
    hidden = hidden + spread(mapped("refs", elements), "refs") + spread(mapped("owners", elements), "owners")
    for layer in range(depth):
        state = layers.layer_norm(hidden)
        message = mapped(f"{layer}_own", state) + layers.table(f"{layer}_bias", width)
        for scope in SCOPES:
            pooled = (
                pool(layers.relu(mapped(f"{layer}_to_{scope}", state, width // 2)), scope) * shares[scope]
            )
            message = message + spread(mapped(f"{layer}_from_{scope}", pooled), scope)
        hidden = hidden + mapped(f"{layer}_out", layers.relu(message))

    habit = mapped("habit_kind", graph.candidates[:, :KIND_FEATURES])
    habit = habit + mapped("habit_candidates", layers.dropout(graph.candidates, _DROPOUT))
    for scope in SCOPES[:2]:
        habit = habit + spread(mapped(f"habit_{scope}", layers.dropout(graph.elements, _DROPOUT)), scope) / 2
    return mapped("habit_out", layers.relu(habit), 1)[:, 0], mapped("out", layers.layer_norm(hidden), 1)[:, 0]


def rank(found: CandidateSet, run: StrPath | None = None) -> Ranking:
    """By the embedded network, or that of a training run."""
    layers = load_layers("ranker", run)
    with parsing(weights_file("ranker", run), "a sketch-ranker file"):
        width, depth = (int(layers.info["size"][key]) for key in ("width", "layers"))
        seen = len(layers.arrays["candidates"])  # features are only appended, so any run reads its own
    if not len(found.relations):
        return Ranking(np.zeros(0), np.zeros(0))
    graph = graph_of(found)
    graph = replace(graph, candidates=graph.candidates[:, :seen])
    intended_if_holds, holds = expit(np.array(forward(layers, graph, width, depth), float))
    return Ranking(intended_if_holds * holds, holds)


def rank_by_rule(found: CandidateSet) -> Ranking:
    """The baseline without learning: whatever is near enough is meant, the plainest kinds first."""
    relations, entities = found.relations, found.settled
    close = 1 / (1 + np.square(found.settled_errors / 0.6))
    rounds = entities.is_round[relations.refs[:, 0]]
    prior = np.select(
        [
            found.guessed,
            relations.are("coincident") & entities.is_end[relations.refs[:, :2]].all(1),
            relations.are("coincident", "concentric") | (relations.are("equal") & rounds),
            relations.are("on", "midpoint", "symmetric", "tangent", "parallel", "perpendicular"),
            relations.are("equal"),
        ],
        [0.99, 0.0, 0.9, 0.7, 0.6],
        0.2,
    )
    return Ranking(prior * close, close)
