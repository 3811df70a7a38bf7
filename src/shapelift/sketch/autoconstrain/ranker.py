"""The ranker: is a candidate true of the sketch as it was meant, and if so, would a designer say so?

A graph network answers the first. Candidates exchange messages through the elements and primitives that they
share, and through their sketch, so each is judged beside its rivals and supporters. The second is a matter of
habit, and gets only a shallow network: a deep one learns the habits of the training set's few authors.

`forward` takes NumPy arrays or torch tensors alike, so that constraining need not import torch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.sketch.autoconstrain.candidate_set import Survey
from shapelift.sketch.autoconstrain.features import (
    CANDIDATE_FEATURES,
    ELEMENT_FEATURES,
    KIND_FEATURES,
    Graph,
    graph_of,
)
from shapelift.sketch.networks.weights import load_network, weights_file

Array = Any
"""A NumPy array or a torch tensor."""
SCOPES = ("refs", "owners", "sketches")


@dataclass(frozen=True)
class Backend:
    take: Callable[[Array, Array], Array]
    """(rows, indices) -> those rows."""
    total: Callable[[Array, Array, int], Array]
    """(rows, indices, count) -> for each index below count, the sum of its rows."""
    rectify: Callable[[Array], Array]
    normalise: Callable[[Array], Array]
    """Each row to mean 0 and variance 1."""
    drop: Callable[[Array], Array] = lambda rows: rows
    """Dropout, in training."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """(C,) probabilities."""

    meant: np.ndarray
    """That the designer's constraints would imply the candidate."""
    true: np.ndarray
    """That it holds in the sketch as it was meant to be drawn, by intent or by accident."""


def weight_shapes(width: int, layers: int) -> dict[str, tuple[int, ...]]:
    shapes = {"candidates": (CANDIDATE_FEATURES, width), "bias": (width,), "out": (width, 1)}
    shapes |= {"elements": (ELEMENT_FEATURES, width), "refs": (width, width), "owners": (width, width)}
    shapes |= {"habit_kind": (KIND_FEATURES, width), "habit_candidates": (CANDIDATE_FEATURES, width)}
    shapes |= {f"habit_{scope}": (ELEMENT_FEATURES, width) for scope in SCOPES[:2]} | {
        "habit_out": (width, 1)
    }
    for layer in range(layers):
        shapes |= {f"{layer}_own": (width, width), f"{layer}_bias": (width,), f"{layer}_out": (width, width)}
        for scope in SCOPES:
            shapes |= {
                f"{layer}_to_{scope}": (width, width // 2),
                f"{layer}_from_{scope}": (width // 2, width),
            }
    return shapes


def forward(weights: Mapping[str, Array], graph: Graph, on: Backend) -> tuple[Array, Array]:
    """(C,) each: the logits that a candidate is meant if it is true, and that it is true."""
    count = len(graph.elements)
    links = {"refs": list(graph.refs.T), "owners": list(graph.owners.T), "sketches": [graph.sketches]}

    def spread(nodes: Array, scope: str) -> Array:
        first, *others = (on.take(nodes, ends) for ends in links[scope])
        return sum(others, first)

    def pool(messages: Array, scope: str) -> Array:
        size = int(graph.sketches[-1]) + 1 if scope == "sketches" else count
        first, *others = (on.total(messages, ends, size) for ends in links[scope])
        return sum(others, first)

    ones = graph.candidates[:, :1] * 0 + 1
    # A mean over the sketch, so that its size does not matter; elsewhere the number of rivals does.
    shares = {scope: (pool(ones, scope) + 1) ** (-1 if scope == "sketches" else -0.75) for scope in SCOPES}
    elements = on.rectify(graph.elements @ weights["elements"])
    hidden = graph.candidates @ weights["candidates"] + weights["bias"]
    hidden = (
        hidden + spread(elements @ weights["refs"], "refs") + spread(elements @ weights["owners"], "owners")
    )
    for layer in range(sum(name.endswith("_own") for name in weights)):
        state = on.normalise(hidden)
        heard = state @ weights[f"{layer}_own"] + weights[f"{layer}_bias"]
        for scope in SCOPES:
            pooled = pool(on.rectify(state @ weights[f"{layer}_to_{scope}"]), scope) * shares[scope]
            heard = heard + spread(pooled @ weights[f"{layer}_from_{scope}"], scope)
        hidden = hidden + on.rectify(heard) @ weights[f"{layer}_out"]

    habit = graph.candidates[:, :KIND_FEATURES] @ weights["habit_kind"]
    habit = habit + on.drop(graph.candidates) @ weights["habit_candidates"]
    for scope in SCOPES[:2]:
        habit = habit + spread(on.drop(graph.elements) @ weights[f"habit_{scope}"], scope) / 2
    return (on.rectify(habit) @ weights["habit_out"])[:, 0], (on.normalise(hidden) @ weights["out"])[:, 0]


def _total(rows: np.ndarray, indices: np.ndarray, count: int) -> np.ndarray:
    ones = np.ones(len(rows), rows.dtype)
    return csc_array((ones, indices, np.arange(len(rows) + 1)), shape=(count, len(rows))) @ rows


NUMPY = Backend(
    take=lambda rows, indices: rows[indices],
    total=_total,
    rectify=lambda rows: np.maximum(rows, 0),
    normalise=lambda rows: (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-6),
)


def rank(survey: Survey, run: StrPath | None = None) -> Ranking:
    """By the embedded network, or that of a training run."""
    path = weights_file("ranker", run)
    weights = _load(path, path.stat().st_mtime_ns)
    if not len(survey.relations):
        return Ranking(np.zeros(0), np.zeros(0))
    meant_if_true, true = expit(np.array(forward(weights, graph_of(survey), NUMPY), float))
    return Ranking(meant_if_true * true, true)


def rank_by_rule(survey: Survey) -> Ranking:
    """The baseline without learning: whatever is near enough is meant, the plainest kinds first."""
    relations, layout = survey.relations, survey.settled
    close = 1 / (1 + np.square(survey.settled_errors / 0.6))
    rounds = layout.is_round[relations.refs[:, 0]]
    prior = np.select(
        [
            survey.guessed,
            relations.are("coincident") & layout.is_end[relations.refs[:, :2]].all(1),
            relations.are("coincident", "concentric") | (relations.are("equal") & rounds),
            relations.are("on", "midpoint", "symmetric", "tangent", "parallel", "perpendicular"),
            relations.are("equal"),
        ],
        [0.99, 0.0, 0.9, 0.7, 0.6],
        0.2,
    )
    return Ranking(prior * close, close)


@lru_cache(4)
def _load(path: Path, _modified: int) -> dict[str, np.ndarray]:
    saved = load_network("ranker", path)
    with parsing(path, "a sketch-ranker file"):
        check_limit(
            saved.info["size"]["layers"], len(saved.arrays), "layers in its settings", "Train it again."
        )
        shapes = weight_shapes(**saved.info["size"])
        return {name: saved.arrays[name].astype(np.float32).reshape(shape) for name, shape in shapes.items()}
