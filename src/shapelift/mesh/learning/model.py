"""A trained network with all that is needed to use it, and its file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, about, parsing
from shapelift.core.files import StrPath
from shapelift.core.inference import softmax
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.core.mesh_files.content import as_content
from shapelift.core.progress import report
from shapelift.mesh.learning.attitude import Attitude, described, turned
from shapelift.mesh.learning.channels import (
    COLOR,
    SIZE,
    Channel,
    carry_channels,
    channel_values,
    check_channels,
    read_arrays,
)
from shapelift.mesh.learning.inputs import input_count, network_input
from shapelift.mesh.learning.labels import check_class_count
from shapelift.mesh.learning.numpy_network import NumpyNetwork
from shapelift.mesh.learning.painting import with_paint
from shapelift.mesh.learning.prediction import Prediction
from shapelift.mesh.learning.propagation import smoothed
from shapelift.mesh.learning.regression import TargetScale
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface, affordable_votes, hierarchies
from shapelift.mesh.learning.transfer import Maps
from shapelift.mesh.nn.compact import COMPACT

if TYPE_CHECKING:
    import torch

    from shapelift.mesh.learning.network import Body, Network

MODEL_FILE = "model.safetensors"
_KIND, _VERSION = "mesh-model", 2

View = tuple[Surface, Maps | None]
"""One remeshing of a mesh, with its maps if the model needs them."""


@dataclass(frozen=True, eq=False)
class Model:
    """Gives raw meshes, or their faces, a class or numbers."""

    weights: Mapping[str, np.ndarray] = field(repr=False)
    classes: list[str] | list[int]
    """Class names, the training data's label numbers, or the names of the numbers."""
    settings: Settings
    labels_on: str | None = None
    """What the training data labelled: "faces", "vertices" or "edges"; None for whole meshes."""
    label_format: str | None = None
    """The extension of its label files."""
    trained_on: frozenset[str] = frozenset()
    """Fingerprints of the training meshes, so that none passes for a test mesh."""
    validated_on: frozenset[str] | None = frozenset()
    """And of those that chose the weights. Files of version 1 do not say."""
    channels: tuple[Channel, ...] = ()
    scale: TargetScale | None = None
    """Only in regression."""
    label_names: Mapping[int, str] = field(default_factory=dict)
    """What the training data called its label numbers."""
    body: "Body | None" = None
    """The user's own network, if it is no preset."""
    template: Mesh | None = None
    """The mesh whose remeshings all share, if `settings.shared`."""
    attitude: Attitude | None = None
    """How the training meshes stood, if a segmenter found by itself that they share axes."""
    device: str = "cpu"

    @property
    def task(self) -> str:
        return str(self.settings.task)

    @property
    def custom(self) -> bool:
        return self.body is not None

    @cached_property
    def network(self) -> "Network":
        """A PyTorch module with a copy of the weights."""
        import torch

        from shapelift.core.networks import load_weights
        from shapelift.mesh.learning.network import Network

        with torch.random.fork_rng([]):
            network = Network(self.settings, *self._widths, self.body)
        load_weights(network, self.weights)
        return network.to(self.device).eval()

    @cached_property
    def _runner(self) -> "NumpyNetwork | Network":
        if self.device == "cpu" and _is_compact(self.settings, self.custom):
            return NumpyNetwork(self.settings, *self._widths, self.weights)
        return self.network

    @property
    def _widths(self) -> tuple[int, int]:
        return input_count(self.settings, self.channels), len(self.classes)

    @property
    def needs_maps(self) -> bool:
        return bool(self.labels_on) or any(channel.name != SIZE for channel in self.channels)

    @property
    def result_files(self) -> dict[str, str]:
        """The endings of the files that hold a prediction in full, and the elements for `Prediction.save`.

        Labels are written for faces and in the training data's own form; numbers, for its elements.
        """
        if self.labels_on is None:
            return {}
        on, form = self.labels_on, self.label_format
        shown = "vertices" if on == "vertices" else "faces"
        files = {"values": on} if self.scale else {"labels": "faces"}
        files |= {"ply": shown} | ({str(form): shown} if form in ("vtp", "vtk") else {})
        if form == "gii":
            files["func.gii" if self.scale else "label.gii"] = "vertices"
        elif on == "edges" and not self.scale:
            files["eseg"] = on
        elif form == "json":
            files["json"] = on
        elif on == "vertices" and not self.scale:
            files["vertex.labels"] = on
        return files

    def predict(
        self,
        source: StrPath | Mesh,
        votes: int | None = None,
        seed: int = 0,
        *,
        known: ArrayLike | None = None,
        embeddings: bool = False,
    ) -> Prediction:
        """Remesh `source` `votes` times, and average the network's answers on the input's own elements.

        `known` labels for some of its faces or vertices (-1 for the rest) are kept, and sway what is near.
        """
        path = None if isinstance(source, Mesh) else Path(source)
        with about(path) if path else nullcontext():
            colored = any(channel.name == COLOR for channel in self.channels)
            content = as_content(source) if isinstance(source, Mesh) else read_mesh(source, texture=colored)
            return self.predict_content(content, path, votes, seed, known, embeddings)

    def predict_content(
        self,
        content: MeshFile,
        path: Path | None,
        votes: int | None,
        seed: int,
        known: ArrayLike | None = None,
        embeddings: bool = False,
    ) -> Prediction:
        """`predict` for a mesh that has been read from `path`."""
        settings, notes = self.settings, list(content.notes)
        count = Settings(votes=settings.votes if votes is None else votes).votes
        count = min(count, settings.variants) if settings.shared else count

        def views() -> Iterator[View]:
            variants = hierarchies(content, settings, count, seed, self.template)
            for done, hierarchy in enumerate(variants, 1):
                if done == 1:
                    notes.extend(hierarchy.notes)
                    total = count if votes else min(count, affordable_votes(hierarchy, settings))
                yield Surface.of(hierarchy), Maps.of(hierarchy) if self.needs_maps else None
                report("Voting", done, total)
                if done == total:
                    return

        found = self.vote(content, path, views(), seed, known, embeddings)
        return replace(found, notes=(*notes, *found.notes))

    def vote(
        self,
        content: MeshFile,
        path: Path | None,
        views: Iterable[View],
        seed: int = 0,
        known: ArrayLike | None = None,
        embeddings: bool = False,
    ) -> Prediction:
        """The mean of the network's answers on the given remeshings of `content`."""
        names, rng = [channel.name for channel in self.channels], np.random.default_rng(seed)
        arrays, sums, count = read_arrays(names, content, path), dict[str, np.ndarray](), 0
        turn = None
        for surface, maps in views:
            notes = check_channels(self.channels, content, surface)
            carried = carry_channels(names, content, arrays, maps) if maps else {}
            columns = channel_values(self.channels, carried, surface)
            if self.attitude and count == 0:
                turn = self.attitude.correction(surface, partial(self._doubt, columns))
            answers = self._answers(turned(surface, turn), columns, rng, embeddings)
            if maps and self.labels_on:
                if not self.scale:
                    answers["outputs"] = smoothed(surface, answers["outputs"], self.settings.smoothing or 0)
                links = maps.links(content, "faces")
                on_vertices = self.labels_on == "vertices"
                extra = (
                    {"vertex_outputs": maps.interpolation(content, surface) @ answers["outputs"]}
                    if on_vertices
                    else {}
                )
                answers = {name: links @ each for name, each in answers.items()} | extra
            answers |= {"squares": answers["outputs"] ** 2} if self.scale else {}
            sums, count = {name: sums.get(name, 0) + each for name, each in answers.items()}, count + 1
        if turn is not None:
            notes.append(
                f"It does not stand as the training meshes did, so its axes were read as {described(turn)}."
            )
        means = {name: each / count for name, each in sums.items()}
        found = Prediction(
            content,
            self.classes,
            means["outputs"],
            tuple(notes),
            means.get("vertex_outputs"),
            np.sqrt(np.maximum(means["squares"] - means["outputs"] ** 2, 0)) if self.scale else None,
            means.get("embeddings"),
            self.label_names,
        )
        return found if known is None else with_paint(found, known, surface, maps)

    def _doubt(self, columns: list[np.ndarray], surface: Surface) -> float:
        chances = self._answers(surface, columns, np.random.default_rng(0), False)["outputs"]
        return 1 - float(chances.max(axis=1).mean())

    def _answers(
        self, surface: Surface, columns: list[np.ndarray], rng: np.random.Generator, embeddings: bool
    ) -> dict[str, np.ndarray]:
        """Probabilities or numbers as "outputs", and perhaps "embeddings": a row, or one for each face."""
        values = network_input(surface, self.settings, rng, False, columns)
        scores, *seen = self._runner.answer(values, surface, embeddings)
        answers = {"outputs": self.scale.decode(scores) if self.scale else softmax(scores)}
        for each in seen:  # a coarser level's are repeated for its descendants
            answers["embeddings"] = np.tile(each, (len(scores) // len(each), 1))
        return answers if self.labels_on else {name: each[0] for name, each in answers.items()}

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write one safetensors file, and return notes on what it does not hold."""
        info: dict[str, object] = {
            "settings": asdict(self.settings),
            "classes": self.classes,
            "labels_on": self.labels_on,
            "label_format": self.label_format,
            "trained_on": sorted(self.trained_on),
            "validated_on": None if self.validated_on is None else sorted(self.validated_on),
            "channels": [asdict(channel) for channel in self.channels],
            "scale": self.scale and asdict(self.scale),
            "label_names": list(self.label_names.items()),
            "custom": self.custom,
            "attitude": self.attitude and asdict(self.attitude),
        }
        template = {"vertices": self.template.vertices, "faces": self.template.faces} if self.template else {}
        save_checkpoint(path, _KIND, _VERSION, {**self.weights, **template}, info)
        return ("The file holds your network's weights, not its code: give it to load_model.",) * self.custom


def load_model(
    run: StrPath, device: "str | torch.device" = "auto", *, network: "Body | None" = None
) -> Model:
    """Load a run folder, or the model.safetensors from one. A `network` of your own must be given again."""
    path = Path(run) / MODEL_FILE if Path(run).is_dir() else Path(run)
    if Path(run).is_dir() and not path.exists():
        raise ShapeliftError(
            f"holds no {MODEL_FILE}. Give a folder that training made; if that was cut short, resume it.", run
        )
    saved = load_checkpoint(path, _KIND, _VERSION)
    with parsing(path, "a mesh model"):
        info = saved.info
        if saved.version == 1:
            info |= {"validated_on": None, "channels": [], "scale": None, "label_names": [], "custom": False}
            info["settings"] |= {"channels": "none", "wrap": False}
        settings, classes = Settings.of(**info["settings"]), info["classes"]
        if None in (settings.base, settings.depth, settings.preset) or settings.rotation == "auto":
            raise ValueError("its settings are incomplete")
        if info["custom"] and network is None:
            raise ShapeliftError(
                "holds the weights of a custom network. Load it in Python, and give that as `network`.",
                option="network",
            )
        check_class_count(len(classes) + bool(info["scale"]), path)
        channels = tuple(Channel(**each) for each in info["channels"])
        template = Mesh(saved.arrays.pop("vertices"), saved.arrays.pop("faces")) if settings.shared else None
        model = Model(
            saved.arrays,
            classes,
            settings,
            info["labels_on"],
            info["label_format"],
            frozenset(info["trained_on"]),
            None if info["validated_on"] is None else frozenset(info["validated_on"]),
            channels,
            info["scale"] and TargetScale(**info["scale"]),
            dict(info["label_names"]),
            network if info["custom"] else None,
            template,
            Attitude(**info["attitude"]) if info.get("attitude") else None,
            _device(str(device), _is_compact(settings, info["custom"])),
        )
        _ = model._runner  # weights that do not fit are refused now
        return model


def _is_compact(settings: Settings, custom: bool) -> bool:
    return not custom and settings.preset in COMPACT


def _device(name: str, compact: bool) -> str:
    """A compact network takes a tenth of a prediction's time, so a GPU would not repay loading PyTorch."""
    if compact and name.lower() in ("auto", "cpu"):
        return "cpu"
    from shapelift.core.networks import choose_device

    return str(choose_device(name))


def predict(
    model: Model | StrPath,
    source: StrPath | Mesh,
    votes: int | None = None,
    seed: int = 0,
    *,
    known: ArrayLike | None = None,
    embeddings: bool = False,
) -> Prediction:
    """`Model.predict`, by a model or the run that holds one."""
    model = model if isinstance(model, Model) else load_model(model)
    return model.predict(source, votes, seed, known=known, embeddings=embeddings)
