"""A PyTorch data set of remeshed, augmented meshes, and the function that batches them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from shapelift.mesh.learning.augmentation import deform, random_turn
from shapelift.mesh.learning.cache import Prepared, load_sample
from shapelift.mesh.learning.features import feature_groups
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.tensor import MeshTensor, Topology, join_faces


@dataclass(frozen=True, eq=False)
class Batch:
    """One mesh or several, with what a network should make of them."""

    faces: MeshTensor
    targets: Tensor
    """Indices into the classes: (B,) in classification, (F,) in segmentation. -1 is an unknown class."""
    weights: Tensor
    """Like `targets`, summing to 1 for each mesh. A face's is the share of input faces it answers for."""
    per_face: bool

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(self.faces.to(device), self.targets.to(device), self.weights.to(device), self.per_face)

    def loss(self, scores: Tensor | MeshTensor, smoothing: float = 0.0) -> Tensor:
        """The weighted cross-entropy of a network's output."""
        # Softmax vectorises along the faces; along a handful of classes it is several times slower.
        columns = _values(scores).T.float().contiguous()[None]  # (1, K, N)
        logs = columns.log_softmax(dim=1)[0]
        chosen = logs.gather(0, self.targets.clamp(min=0)[None])[0]
        losses = -((1 - smoothing) * chosen + smoothing * logs.mean(dim=0))
        return (losses * self.weights * (self.targets >= 0)).sum() / self.weights.sum()

    def accuracy(self, scores: Tensor | MeshTensor) -> float:
        return float(
            ((_values(scores).argmax(dim=1) == self.targets) * self.weights).sum() / self.weights.sum()
        )


def _values(scores: Tensor | MeshTensor) -> Tensor:
    return scores.values if isinstance(scores, MeshTensor) else scores


def collate(samples: Sequence[Batch]) -> Batch:
    """The `collate_fn` for a `DataLoader`: joins meshes of any sizes, without padding."""
    faces, per_face = MeshTensor.batch([sample.faces for sample in samples]), samples[0].per_face
    targets, weights = (
        join_faces(parts, faces.topology) if per_face else torch.cat(parts)
        for parts in ([sample.targets for sample in samples], [sample.weights for sample in samples])
    )
    return Batch(faces, targets, weights, per_face)


def network_input(
    surface: Surface, settings: Settings, rng: np.random.Generator, augment: bool
) -> MeshTensor:
    """The features of `surface`, turned at random as in training; with `augment`, deformed too."""
    surface = deform(surface, settings, rng) if augment else surface
    vertices = surface.vertices @ random_turn(settings.rotation, rng).T.astype(np.float32)
    triangles = surface.triangles(vertices, mirror=augment and settings.mirror and rng.random() < 0.5)
    values = torch.from_numpy(triangles.features(feature_groups(settings.features)))
    return MeshTensor(values, Topology.of_twins(surface.twins), len(surface.twins) - 1)


class MeshDataset(Dataset[Batch]):
    """Every remeshed variant of a split's meshes, read from the cache as needed. See `load_datasets`."""

    def __init__(
        self,
        prepared: Sequence[Prepared],
        classes: Sequence[str] | Sequence[int],
        settings: Settings,
        augment: bool,
    ) -> None:
        self.prepared, self.classes, self.settings, self.augment = prepared, classes, settings, augment
        self._items: list[tuple[Path, str | None]] = [
            (file, each.example.class_name) for each in prepared for file in each.files
        ]
        self._indices = {name: index for index, name in enumerate(classes)}

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Batch:
        """Augmentation draws on PyTorch's generator, which `DataLoader` seeds apart in each worker."""
        return self.sample(index, int(torch.randint(1 << 62, ())) if self.augment else index)

    def sample(self, index: int, seed: int) -> Batch:
        file, class_name = self._items[index]
        arrays = load_sample(file).arrays
        faces = network_input(
            Surface.from_arrays(arrays), self.settings, np.random.default_rng(seed), self.augment
        )
        if class_name is not None:
            return Batch(faces, torch.tensor([self._indices.get(class_name, -1)]), torch.ones(1), False)
        targets = torch.from_numpy(class_indices(self.classes, arrays["labels"]))
        return Batch(faces, targets, torch.from_numpy(arrays["weights"]), True)


def class_indices(classes: Sequence[str] | Sequence[int], labels: np.ndarray) -> np.ndarray:
    """The position of each label in the sorted `classes`, or -1."""
    names = np.asarray(classes)
    indices = np.minimum(np.searchsorted(names, labels), len(names) - 1)
    return np.where(names[indices] == labels, indices, -1)
