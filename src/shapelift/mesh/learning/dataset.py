"""A PyTorch data set of remeshed, augmented meshes, and the function that batches them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.utils.data import Dataset

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.mesh.learning.cache import CHANNEL_PREFIX, Prepared, Variant
from shapelift.mesh.learning.channels import Channel, channel_values
from shapelift.mesh.learning.inputs import network_input
from shapelift.mesh.learning.labels import class_indices
from shapelift.mesh.learning.regression import TargetScale
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.tensor import MeshTensor, Topology, join_faces

# Dabs spread only over a mesh on which most kinds of part were painted: else they would flood the others.
_PARTS_FOR_SPREADING = 2 / 3


@dataclass(frozen=True, eq=False)
class BatchMesh:
    """Where one mesh of a batch came from. Its surface and maps are read when asked for."""

    name: str
    """Its path within the data folder."""
    _variant: Variant

    @property
    def path(self) -> Path:
        return self._variant.source

    @property
    def remeshed(self) -> Mesh:
        """The faces that the network sees, before augmentation and in the input's frame."""
        return self._variant.surface().mesh

    def to_source(self, on: str = "faces") -> sparse.csr_array:
        """(N, F) the matrix that takes values on those faces to the file's own "faces" or "vertices"."""
        return self._variant.maps().links(read_mesh(self.path), on)


@dataclass(frozen=True, eq=False)
class Batch:
    """One mesh or several, with what a network should make of them: N rows, for meshes or for faces."""

    faces: MeshTensor
    targets: Tensor
    """(N,) indices into the classes, with -1 for none or an unknown one; or (N, T) numbers, with NaN.

    Numbers are standardised: `Datasets.scale.decode` gives their own units.
    """
    weights: Tensor
    """(N,), summing to 1 for each mesh. A face's is the share of labelled elements that it answers for."""
    per_face: bool
    meshes: tuple[BatchMesh, ...] = ()

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Batch":
        return self._with(lambda part: part.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> "Batch":
        return self._with(lambda part: part.pin_memory())

    def _with(self, move: Any) -> "Batch":
        return replace(self, faces=move(self.faces), targets=move(self.targets), weights=move(self.weights))

    def at(self, rows: Tensor) -> "Batch":
        """For scoring only `rows`, which were drawn in proportion to `weights`."""
        return replace(self, targets=self.targets[rows], weights=torch.ones_like(self.weights[rows]))

    def loss(self, scores: Tensor | MeshTensor, smoothing: float = 0.0) -> Tensor:
        """The weighted cross-entropy of a network's output; for numbers, the Huber loss."""
        if self.targets.is_floating_point():
            errors = self._errors(scores)
            return self._mean(nn.functional.huber_loss(errors, torch.zeros_like(errors), "none").mean(dim=1))
        values, classes = _values(scores).float(), self.targets.clamp(min=0)
        # Softmax vectorises along its last axis, for which a handful of classes are too few.
        logs = (
            values.T.contiguous()[None].log_softmax(1)[0].T if values.shape[1] < 32 else values.log_softmax(1)
        )
        losses = -((1 - smoothing) * logs.gather(1, classes[:, None])[:, 0] + smoothing * logs.mean(dim=1))
        return self._mean(losses * (self.targets >= 0))

    def accuracy(self, scores: Tensor | MeshTensor) -> float:
        """The weighted share that is right; for numbers, the share of their training variance explained."""
        if self.targets.is_floating_point():
            return 1 - float(self._mean(self._errors(scores).detach().square().mean(dim=1)))
        return float(self._mean(_values(scores).argmax(dim=1) == self.targets))

    def _errors(self, scores: Tensor | MeshTensor) -> Tensor:
        return (_values(scores).float() - self.targets.nan_to_num()) * self.targets.isfinite()

    def _mean(self, values: Tensor) -> Tensor:
        return (values * self.weights).sum() / self.weights.sum().clamp(min=1e-9)


def _values(scores: Tensor | MeshTensor) -> Tensor:
    return scores.values if isinstance(scores, MeshTensor) else scores


def collate(samples: Sequence[Batch]) -> Batch:
    """The `collate_fn` for a `DataLoader`: joins meshes of any sizes, without padding."""
    faces, per_face = MeshTensor.batch([sample.faces for sample in samples]), samples[0].per_face
    targets, weights = (
        join_faces(parts, faces.topology) if per_face else torch.cat(parts)
        for parts in ([sample.targets for sample in samples], [sample.weights for sample in samples])
    )
    return Batch(faces, targets, weights, per_face, tuple(each for s in samples for each in s.meshes))


def on_faces(values: np.ndarray, surface: Surface) -> MeshTensor:
    topology = Topology.of_twins(surface.twins, faces=surface.faces)
    return MeshTensor(torch.from_numpy(values), topology, len(surface.twins) - 1)


class MeshDataset(Dataset[Batch]):
    """Every remeshed variant of a split's meshes, read from the cache as needed. See `load_datasets`.

    With `augment`, as for training, dabs of paint are spread over their parts.
    """

    def __init__(
        self,
        prepared: Sequence[Prepared],
        classes: Sequence[str] | Sequence[int],
        settings: Settings,
        augment: bool,
        channels: Sequence[Channel] = (),
        scale: TargetScale | None = None,
    ) -> None:
        self.prepared, self.classes, self.settings, self.augment = prepared, classes, settings, augment
        self.channels, self.scale = channels, scale
        self._items = [(each, variant) for each in prepared for variant in each.variants]
        self._indices = {name: index for index, name in enumerate(classes)}
        self._most_parts = max((len(each.survival) for each in prepared), default=0)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Batch:
        """Augmentation draws on PyTorch's generator, which `DataLoader` seeds apart in each worker."""
        return self.sample(index, int(torch.randint(1 << 62, ())) if self.augment else index)

    def of(self, prepared: Sequence[Prepared], augment: bool) -> "MeshDataset":
        """Other meshes, given to the network in the same way."""
        return MeshDataset(prepared, self.classes, self.settings, augment, self.channels, self.scale)

    def spreads(self, prepared: Prepared) -> bool:
        """Whether a mesh's dabs are spread over it."""
        return self.augment and len(prepared.survival) >= max(2, _PARTS_FOR_SPREADING * self._most_parts)

    def sample(self, index: int, seed: int) -> Batch:
        (prepared, variant), rng = self._items[index], np.random.default_rng(seed)
        surface, annotations = variant.surface(), variant.annotations()
        carried = {n.removeprefix(CHANNEL_PREFIX): a for n, a in annotations.items() if CHANNEL_PREFIX in n}
        columns = channel_values(self.channels, carried, surface, rng if self.augment else None)
        faces = on_faces(network_input(surface, self.settings, rng, self.augment, columns), surface)
        example = prepared.example
        if not self.settings.per_face:
            targets, weights = np.array([example.values]), np.ones(1)
        elif "spread" in annotations and self.spreads(prepared) and not variant.guess:
            targets, weights = annotations["spread"], annotations["spread_weights"]
        else:
            targets, weights = annotations["targets"], annotations["weights"]
        if self.scale:
            targets = self.scale.encode(targets).astype(np.float32)
        elif self.settings.per_face:
            targets = class_indices(self.classes, targets)
        else:
            targets = np.array([self._indices.get(example.class_name, -1)])
        parts = torch.from_numpy(targets), torch.tensor(weights, dtype=torch.float32)
        return Batch(faces, *parts, bool(self.settings.per_face), (BatchMesh(example.name, variant),))
