"""A trained network with all that is needed to use it, and its file."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, about, parsing
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.core.networks import choose_device, load_weights, weights_of
from shapelift.core.progress import report
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.dataset import network_input
from shapelift.mesh.learning.features import feature_count
from shapelift.mesh.learning.labels import check_class_count
from shapelift.mesh.learning.prediction import Prediction
from shapelift.mesh.learning.settings import SEGMENTATION, Settings
from shapelift.mesh.learning.surfaces import Surface, face_links, hierarchies
from shapelift.mesh.nn.layers import PerFace
from shapelift.mesh.nn.networks import NETWORKS
from shapelift.mesh.nn.tensor import MeshTensor

MODEL_FILE = "model.safetensors"
_KIND, _VERSION = "mesh-model", 1
_MOST_DEVIATIONS = 8.0


class Standardize(nn.Module):
    """Gives each feature the mean 0 and deviation 1 on the training data, and tames slivers' outliers."""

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
        return (values - self.mean).mul_(self.scale).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def build_network(settings: Settings, class_count: int) -> tuple[nn.Module, Standardize]:
    """The preset's network with fresh weights, and its first layer."""
    channels = feature_count(settings.features)
    standardize, body = Standardize(channels), NETWORKS[str(settings.preset)]
    return nn.Sequential(PerFace(standardize), body(channels, class_count, settings.depth or 0)), standardize


@dataclass(frozen=True, eq=False)
class Model:
    """Classifies or segments raw meshes."""

    network: nn.Module
    classes: list[str] | list[int]
    """Class names, or the training data's label numbers."""
    settings: Settings
    labels_on: str | None = None
    """What the training data labelled: "faces", "vertices" or "edges"."""
    label_format: str | None = None
    """The extension of its label files."""
    trained_on: frozenset[str] = frozenset()
    """Fingerprints of the training meshes, so that none passes for a test mesh."""

    @property
    def task(self) -> str:
        return str(self.settings.task)

    def predict(
        self, source: StrPath | Mesh | MeshFile, votes: int | None = None, seed: int = 0
    ) -> Prediction:
        """Remesh `source` `votes` times, and average the network's answers on the input's own faces."""
        if not isinstance(source, Mesh | MeshFile):
            with about(source):
                return self.predict(read_mesh(source), votes, seed)
        content = source if isinstance(source, MeshFile) else MeshFile(source)
        votes = Settings(votes=self.settings.votes if votes is None else votes).votes
        variants = hierarchies(content, self.settings.base, self.settings.depth or 0, votes, seed)
        total, notes = np.zeros((), np.float32), []
        for done, (hierarchy, probabilities) in enumerate(self.answers(variants, seed), 1):
            report("Voting", done, votes)
            total, notes = total + probabilities, hierarchy.notes
        return Prediction(content, self.classes, total / votes, notes)

    def answers(self, variants: Iterable[Hierarchy], seed: int = 0) -> Iterable[tuple[Hierarchy, np.ndarray]]:
        """Each hierarchy with its (K,) probabilities, or (P, K) for the polygons of its source."""
        rng, device = np.random.default_rng(seed), next(self.network.parameters()).device
        for hierarchy in variants:
            faces = network_input(Surface.of(hierarchy), self.settings, rng, augment=False)
            with torch.no_grad():
                scores = self.network(faces.to(device))
            probabilities = (scores.values if isinstance(scores, MeshTensor) else scores[0]).softmax(dim=-1)
            found = probabilities.cpu().numpy()
            yield hierarchy, face_links(hierarchy) @ found if self.task == SEGMENTATION else found

    def save(self, path: StrPath) -> None:
        info: dict[str, object] = {
            "settings": asdict(self.settings),
            "classes": self.classes,
            "trained_on": sorted(self.trained_on),
        }
        info |= {"labels_on": self.labels_on, "label_format": self.label_format}
        save_checkpoint(path, _KIND, _VERSION, weights_of(self.network), info)


def load_model(run: StrPath, device: str | torch.device = "auto") -> Model:
    """Load a run folder, or the model.safetensors from one."""
    path = Path(run) / MODEL_FILE if Path(run).is_dir() else Path(run)
    if Path(run).is_dir() and not path.exists():
        raise ShapeliftError(
            f"holds no {MODEL_FILE}. Give a folder made by `mesh train`; if that was cut short, --resume it.",
            run,
        )
    saved, target = load_checkpoint(path, _KIND, _VERSION), choose_device(device)
    with parsing(path, "a mesh model"):
        info, settings = saved.info, Settings.of(**saved.info["settings"])
        if None in (settings.base, settings.depth, settings.preset) or settings.rotation == "auto":
            raise ValueError("its settings are incomplete")
        check_class_count(len(info["classes"]), path)
        with torch.random.fork_rng([]):
            network, _ = build_network(settings, len(info["classes"]))
        load_weights(network, saved.arrays)
        sources = info["labels_on"], info["label_format"], frozenset(info["trained_on"])
        return Model(network.to(target).eval(), info["classes"], settings, *sources)


def predict(
    model: Model | StrPath, source: StrPath | Mesh | MeshFile, votes: int | None = None, seed: int = 0
) -> Prediction:
    """The class or the per-face labels of a mesh, by a model or the run that holds one."""
    return (model if isinstance(model, Model) else load_model(model)).predict(source, votes, seed)
