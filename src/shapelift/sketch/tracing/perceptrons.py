"""The forward passes of the two small networks that stroke fitting uses.

They use only what NumPy arrays and torch tensors have in common, so that the same code trains them and
runs them, and tracing need not wait for torch to load.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from shapelift.core.checkpoints import load_checkpoint
from shapelift.sketch.networks.weights import EMBEDDED

Weights = Mapping[str, Any]
"""`NAME_weight` (inputs, outputs) and `NAME_bias` for each layer."""
VERSION = 1
LINKS = 5
"""Kinds of neighbour that a stroke's end hears from."""
_SCORER_WIDTH, _SORTER_WIDTH, _ROUNDS = 160, 64, 6


@cache
def shipped(name: str) -> Weights:
    arrays = load_checkpoint(EMBEDDED / f"{name}.safetensors", f"sketch-{name}", VERSION).arrays
    return {key: array.astype(np.float32) for key, array in arrays.items()}


def _linear(weights: Weights, name: str, inputs: Any) -> Any:
    return inputs @ weights[f"{name}_weight"] + weights[f"{name}_bias"]


def scorer_layers(features: int) -> dict[str, tuple[int, int]]:
    width = _SCORER_WIDTH
    return {"first": (features, width), "second": (width, width), "third": (width, width), "out": (width, 2)}


def span_logits(weights: Weights, features: Any) -> Any:
    """(S, F) features of spans -> (S, 2) logits that each is one whole line, or one whole arc."""
    for name in ("first", "second", "third"):
        features = _linear(weights, name, features).clip(min=0)
    return _linear(weights, "out", features)


def sorter_layers(features: int) -> dict[str, tuple[int, int]]:
    width = _SORTER_WIDTH
    layers = {"first": (features, 2 * width), "second": (2 * width, width), "out": (width, 1)}
    for number in range(_ROUNDS):
        layers |= {f"hear{number}": ((LINKS + 1) * width, width), f"learn{number}": (width, width)}
    return layers


def annotation_logits(weights: Weights, features: Any, links: Any) -> Any:
    """(2E, F) features of the ends of E edges -> (E,) logits that each edge is an annotation.

    `links` is sparse, (2E * (LINKS + 1), 2E): for each end, a row for itself and for each kind of neighbour.
    """
    state = _linear(weights, "second", _linear(weights, "first", features).clip(min=0))
    for number in range(_ROUNDS):
        heard = _linear(weights, f"hear{number}", (links @ state).reshape(len(state), -1)).clip(min=0)
        state = state + _linear(weights, f"learn{number}", heard)
    return _linear(weights, "out", state).reshape(-1, 2).mean(1)
