"""A run's `Network` without PyTorch, for the compact presets."""

import numpy as np

from shapelift.mesh.learning.inputs import standardized
from shapelift.mesh.learning.regression import with_baseline
from shapelift.mesh.learning.settings import REGRESSION, Settings
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.compact import COMPACT
from shapelift.mesh.nn.numpy_layers import NUMPY, Chain, Weights, rings_of, weight_of


class NumpyNetwork:
    def __init__(self, settings: Settings, inputs: int, outputs: int, weights: Weights) -> None:
        body = COMPACT[str(settings.preset)](NUMPY, inputs, outputs, settings.depth or 0)
        body.load(weights, "1")
        self.trunk, self.head, self.per_face = Chain(*body.parts[:-1]), body.parts[-1], settings.per_face
        self.statistics = [weight_of(weights, f"0.0.{name}", inputs) for name in ("mean", "scale")]
        shapes = {"weight": (inputs, outputs), "bias": (outputs,), "residual": (outputs,)}
        self.baseline = [
            weight_of(weights, f"2.{name}", *shape)
            for name, shape in shapes.items()
            if settings.task == REGRESSION
        ]

    def answer(self, values: np.ndarray, surface: Surface, embeddings: bool) -> tuple[np.ndarray, ...]:
        """As `Network.answer`."""
        rings, inputs = rings_of(surface.twins), standardized(values, *self.statistics)
        hidden = self.trunk(inputs, rings)
        scores = self.head(hidden, rings)
        if self.baseline:
            inputs = inputs if self.per_face else values.mean(axis=0, keepdims=True, dtype=float)
            scores = with_baseline(scores, inputs.astype(np.float32), *self.baseline)
        return (scores, hidden) if embeddings else (scores,)
