"""The ranker: a graph network that judges each candidate beside its rivals and its supporters.

Candidates exchange messages through the elements and primitives that they share, and through their sketch.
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
from shapelift.sketch.constraining.features import CANDIDATE_FEATURES, ELEMENT_FEATURES, Graph, graph_of
from shapelift.sketch.constraining.survey import Survey
from shapelift.sketch.models.storage import load_network, weights_file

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


@dataclass(frozen=True, eq=False)
class Ranking:
    """(C,) probabilities."""

    meant: np.ndarray
    """That the designer's constraints would imply the candidate."""
    true: np.ndarray
    """That it holds in the sketch as it was meant to be drawn, by intent or by accident."""


def weight_shapes(width: int, layers: int) -> dict[str, tuple[int, ...]]:
    shapes = {"candidates": (CANDIDATE_FEATURES, width), "bias": (width,), "out": (width, 2)}
    shapes |= {"elements": (ELEMENT_FEATURES, width), "refs": (width, width), "owners": (width, width)}
    for layer in range(layers):
        shapes |= {f"{layer}_own": (width, width), f"{layer}_bias": (width,), f"{layer}_out": (width, width)}
        for scope in SCOPES:
            shapes |= {
                f"{layer}_to_{scope}": (width, width // 2),
                f"{layer}_from_{scope}": (width // 2, width),
            }
    return shapes


def forward(weights: Mapping[str, Array], graph: Graph, on: Backend) -> Array:
    """(C, 2) the logits of a `Ranking`."""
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
    return on.normalise(hidden) @ weights["out"]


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
    return Ranking(*expit(forward(weights, graph_of(survey), NUMPY).astype(float)).T)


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
        shapes = weight_shapes(**saved.info["size"])
        return {name: saved.arrays[name].astype(np.float32).reshape(shape) for name, shape in shapes.items()}
