"""A run's network: its inputs standardised, a preset's or the user's body, and for numbers a baseline."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from shapelift.mesh.learning.dataset import on_faces
from shapelift.mesh.learning.inputs import standardized
from shapelift.mesh.learning.regression import linear_fit, with_baseline
from shapelift.mesh.learning.settings import REGRESSION, Settings
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.convolution import MeshConv
from shapelift.mesh.nn.layers import GlobalPool, PerFace
from shapelift.mesh.nn.networks import NETWORKS
from shapelift.mesh.nn.tensor import MeshTensor

Body = nn.Module | Callable[[int, int, int], nn.Module]
"""A network, or what makes one from the numbers of features and of outputs, and the depth."""


class Standardize(nn.Module):
    """Gives each feature the mean 0 and deviation 1 on the training data."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))

    def fit(self, values: Tensor) -> None:
        deviation, self.mean = torch.std_mean(values, dim=0)
        # A feature that never varied has taught nothing, and must stay silent when it does.
        self.scale = torch.where(deviation > 1e-9, 1 / deviation, 0)

    def forward(self, values: Tensor) -> Tensor:
        return standardized(values, self.mean, self.scale)


class LinearBaseline(nn.Module):
    """Ridge regression on a face's features, or on their mean over a mesh; the body learns the residual.

    A set has few meshes to learn a number from, and a linear law holds beyond the range that it saw.
    """

    weight: Tensor
    bias: Tensor
    residual: Tensor
    """(T,) the deviation of what the baseline leaves on held-out meshes."""

    def __init__(self, channels: int, targets: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(channels, targets))
        self.register_buffer("bias", torch.zeros(targets))
        self.register_buffer("residual", torch.ones(targets))

    def fit(self, inputs: np.ndarray, targets: np.ndarray, favoured: np.ndarray) -> None:
        """From (N, C) `inputs` and (N, T) targets, which may have NaN."""
        for k, column in enumerate(targets.T):
            if (known := np.isfinite(column)).sum() > 2:
                fit = linear_fit(inputs[known], column[known], favoured)
                self.weight[:, k], self.bias[k] = torch.tensor(fit.weights), float(fit.bias)
                self.residual[k] = min(1.0, float(np.std(fit.held_out - column[known])))

    def forward(self, inputs: Tensor, outputs: MeshTensor | Tensor) -> MeshTensor | Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            return with_baseline(outputs.float(), inputs, self.weight, self.bias, self.residual)


class Network(nn.Sequential):
    """Takes raw features, and gives scores or standardised numbers."""

    def __init__(self, settings: Settings, inputs: int, outputs: int, body: Body | None = None) -> None:
        body = NETWORKS[str(settings.preset)] if body is None else body
        body = body if isinstance(body, nn.Module) else body(inputs, outputs, settings.depth or 0)
        super().__init__(PerFace(Standardize(inputs)), body)
        self.per_face = settings.per_face
        if settings.task == REGRESSION:
            self.append(LinearBaseline(inputs, outputs))

    @property
    def standardize(self) -> Standardize:
        return next(each for each in self.modules() if isinstance(each, Standardize))

    @property
    def body(self) -> nn.Module:
        return self[1]

    @property
    def baseline(self) -> LinearBaseline | None:
        return self[-1] if isinstance(self[-1], LinearBaseline) else None

    @property
    def input_weights(self) -> Tensor:
        """(outputs, terms, inputs) a view of the weights of a preset's first convolution."""
        first = next(each for each in self.modules() if isinstance(each, MeshConv))
        return first.weight.data.unflatten(1, (-1, first.in_channels))

    def forward(self, faces: MeshTensor, *rows: Tensor) -> MeshTensor | Tensor:
        """`rows` are for a body that can answer for some faces alone."""
        outputs = self.body(self[0](faces), *rows)
        return outputs if self.baseline is None else self.baseline(self.baseline_inputs(faces), outputs)

    def answer(self, values: np.ndarray, surface: Surface, embeddings: bool) -> tuple[np.ndarray, ...]:
        """The scores for one mesh's (F, C) `values`; and with `embeddings`, what the last layer was given."""
        with torch.no_grad(), self._embeddings(embeddings) as seen:
            scores = self(on_faces(values, surface).to(self.standardize.mean.device))
        scores = scores.values if isinstance(scores, MeshTensor) else scores
        return tuple(each.cpu().numpy() for each in (scores, *seen))

    def baseline_inputs(self, faces: MeshTensor) -> Tensor:
        """A row for each face or mesh. A mesh's are not clamped, so that its size can be extrapolated."""
        return self.standardize(faces.values) if self.per_face else GlobalPool()(faces)

    def start_from(
        self, other: "Network", classes: Sequence[object], other_classes: Sequence[object]
    ) -> None:
        """Copy all weights but the last layer's, of which only the rows of shared classes are kept."""
        own, theirs = self.state_dict(), other.state_dict()
        last = [name for name, layer in self.named_modules() if _width(layer) == len(classes)][-1:]
        shared = [(k, other_classes.index(name)) for k, name in enumerate(classes) if name in other_classes]
        for name in own.keys() & theirs.keys():
            if name.rpartition(".")[0] in last:
                for row, their_row in shared:
                    own[name][row] = theirs[name][their_row]
            elif own[name].shape == theirs[name].shape:
                own[name].copy_(theirs[name])
        if (known := len(other.standardize.mean)) < len(self.standardize.mean):  # further channels come last
            self.standardize.mean[:known] = other.standardize.mean
            self.standardize.scale[:known] = other.standardize.scale
            self.input_weights[..., :known] = other.input_weights

    @contextmanager
    def _embeddings(self, wanted: bool) -> Iterator[list[Tensor]]:
        """After each pass, the list holds what the last linear layer was given, if that is `wanted`."""
        seen: list[Tensor] = []

        def keep(_: nn.Module, inputs: tuple[Tensor | MeshTensor, ...]) -> None:
            seen[:] = [inputs[0].values if isinstance(inputs[0], MeshTensor) else inputs[0]]

        hooks = [
            layer.register_forward_pre_hook(keep) for layer in self.modules() if wanted and _width(layer)
        ]
        try:
            yield seen
        finally:
            for hook in hooks:
                hook.remove()


def _width(layer: nn.Module) -> int:
    """The outputs of a linear layer or a convolution; 0 for any other."""
    return len(layer.weight) if isinstance(layer, nn.Linear | MeshConv) else 0
