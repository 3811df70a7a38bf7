"""From a folder of labelled meshes to a run folder with a trained model."""

import json
import logging
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from shapelift.core import training as loop
from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, read_text, write_text
from shapelift.core.images import write_image
from shapelift.core.muon import muon
from shapelift.core.networks import choose_device, has_fast_bfloat16
from shapelift.core.pictures import contact_sheet, draw_curves
from shapelift.mesh.learning.dataset import MeshDataset, collate
from shapelift.mesh.learning.evaluation import Evaluation, measure
from shapelift.mesh.learning.model import MODEL_FILE, Model, build_network
from shapelift.mesh.learning.preparation import Datasets, load_datasets
from shapelift.mesh.learning.settings import CLASSIFICATION, SEGMENTATION, Settings

_SETTINGS_FILE, _SETTINGS_FORMAT = "settings.json", "shapelift.mesh-run"
_EPOCHS = {CLASSIFICATION: 25, SEGMENTATION: 80}
_LEAST_STEPS, _MOST_STEPS = 400, 12_000
_LABEL_SMOOTHING = {CLASSIFICATION: 0.1, SEGMENTATION: 0.02}
_REPORTS, _VALIDATION_SAMPLES, _STATISTICS_SAMPLES = 10, 256, 32

log = logging.getLogger("shapelift")


@dataclass(frozen=True, eq=False)
class Training:
    """A finished run."""

    model: Model
    datasets: Datasets
    history: loop.History
    validation: Evaluation | None
    """Voted predictions on the held-out meshes' own faces. The test split is left to `evaluate`."""

    @property
    def notes(self) -> list[str]:
        return self.datasets.notes

    def curves(self) -> np.ndarray:
        """A picture of the training loss and the validation accuracy."""
        series = {"training loss": self.history.losses, "validation accuracy": self.history.scores}
        return contact_sheet(
            [draw_curves({name: (self.history.steps, y)}, "step") for name, y in series.items() if y]
        )

    def figures(self) -> dict[str, Any]:
        """What the run's report.json holds."""
        data = self.datasets
        return {
            "task": self.model.task,
            "classes": data.classes,
            "settings": asdict(data.settings),
            "label_survival": data.overall_survival,
            "label_survival_by_class": data.survival,
            "history": asdict(self.history),
            "validation": self.validation and self.validation.figures(),
            "skipped": [str(problem) for problem in data.skipped],
        }


def train(
    data: StrPath,
    run: StrPath,
    *,
    resume: bool = False,
    overwrite: bool = False,
    cache: StrPath | None = None,
    jobs: int | None = None,
    device: str | torch.device = "auto",
    **given: Any,
) -> Training:
    """Train on the meshes under `data`, whose layout tells the task. `given` are fields of `Settings`.

    Remeshed meshes are kept in `cache`, by default a folder in `run`. With `resume`, a run that was cut
    short goes on with the settings that it had, to the result that it would have reached.
    """
    folder, target = Path(run), choose_device(device)
    given = _settings_for(folder, {k: v for k, v in given.items() if v is not None}, resume, overwrite)
    datasets = load_datasets(data, cache or folder / "cache", jobs=jobs, **given)
    settings, task = datasets.settings, str(datasets.settings.task)
    if loop.is_main_process():
        _begin(folder, given, datasets, resume)

    torch.manual_seed(settings.seed)
    network, standardize = build_network(settings, len(datasets.classes))
    probes = np.linspace(0, len(datasets.train) - 1, _STATISTICS_SAMPLES, dtype=int).tolist()
    standardize.fit(torch.cat([datasets.train.sample(i, seed).faces.values for seed, i in enumerate(probes)]))
    history = loop.train(
        network,
        partial(_loss, datasets.train, _LABEL_SMOOTHING[task]),
        _schedule(settings, len(datasets.train.prepared)),
        validate=partial(_validate, datasets.validation) if len(datasets.validation) else None,
        folder=folder,
        resume=resume,
        device=target,
        make_optimizers=_muon if settings.optimizer == "muon" else loop.adamw,
    )

    prepared = datasets.train.prepared
    forms = Counter((p.labels_on, f.suffix[1:].lower()) for p in prepared for f in p.example.label_files)
    labels_on, label_format = max(forms, key=lambda form: forms[form], default=(None, None))
    trained_on = frozenset(each.fingerprint for each in prepared)
    model = Model(network, datasets.classes, settings, labels_on, label_format, trained_on)
    training = Training(model, datasets, history, None)
    if not loop.is_main_process():
        return training
    model.save(folder / MODEL_FILE)
    if held_out := [each.example for each in datasets.validation.prepared]:
        validation = measure(model, held_out, datasets.remeshed, jobs=jobs)
        training = replace(training, validation=validation)
        write_image(folder / "confusion.png", validation.preview())
    write_image(folder / "curves.png", training.curves())
    write_text(folder / "report.json", json.dumps(training.figures(), indent=1))
    return training


def _settings_for(folder: Path, given: dict[str, Any], resume: bool, overwrite: bool) -> dict[str, Any]:
    """`given`, or the settings of the run that goes on. Refuses to lose an earlier run."""
    if folder.is_file():
        raise ShapeliftError("is a file. Name a folder for the run.", folder)
    file = folder / _SETTINGS_FILE
    if not (resume and file.exists()):
        if not overwrite and any((folder / name).exists() for name in (MODEL_FILE, loop.STATE_FILE)):
            raise ShapeliftError(
                "holds a run already. Add --resume or --overwrite, or choose another.", folder
            )
        return given
    with parsing(file, "a run's settings"):
        stored = json.loads(read_text(file))["settings"]
        before, now = asdict(Settings.of(**stored)), asdict(Settings.of(**stored | given))
    if changed := [f"{name} {before[name]}" for name in before if before[name] != now[name]]:
        raise ShapeliftError(
            f"was started with {', '.join(changed)}. Resume it so, or start another.", folder
        )
    return stored


def _begin(folder: Path, given: dict[str, Any], datasets: Datasets, resume: bool) -> None:
    """Record and announce what will be trained on."""
    train, validation = ([p.example.name for p in s.prepared] for s in (datasets.train, datasets.validation))
    record = {
        "format": _SETTINGS_FORMAT,
        "version": 1,
        "settings": given,
        "train": train,
        "validation": validation,
    }
    file = folder / _SETTINGS_FILE
    if resume and file.exists() and json.loads(read_text(file)) != record:
        raise ShapeliftError("was started on other meshes. Put them back, or start another run.", folder)
    if not resume:
        for stale in (loop.STATE_FILE, "confusion.png"):
            (folder / stale).unlink(missing_ok=True)
    write_text(file, json.dumps(record, indent=1))
    for problem in datasets.skipped:
        log.warning(f"Left out {problem}")
    settings, names = datasets.settings, ", ".join(map(str, datasets.classes[:8]))
    log.info(
        f"{str(settings.task).capitalize()} into {len(datasets.classes)} classes "
        f"({names}{', ...' * (len(datasets.classes) > 8)}): {len(train)} meshes to train on and "
        f"{len(validation)} to validate; base {settings.base}, depth {settings.depth}, "
        f"rotation {settings.rotation}."
    )
    if datasets.overall_survival is not None:
        log.info(
            f"{datasets.overall_survival:.1%} of the labels survive remeshing and the trip back; "
            f"of the worst part, {min(datasets.survival.values()):.1%}."
        )


def _schedule(settings: Settings, meshes: int) -> loop.Schedule:
    steps = (settings.epochs or _EPOCHS[str(settings.task)]) * meshes / settings.batch_size
    return loop.Schedule(
        max(1, round(steps if settings.epochs else np.clip(steps, _LEAST_STEPS, _MOST_STEPS))),
        settings.learning_rate,
        settings.weight_decay,
        reports=_REPORTS,
        choose_after=0.75,
        bfloat16=True,
        seed=settings.seed,
    )


def _muon(network: nn.Module, schedule: loop.Schedule) -> loop.Optimizers:
    """The first and last matrices touch features and classes, which differ in scale; they keep to Adam."""
    matrices = [parameter for parameter in network.parameters() if parameter.ndim == 2]
    return muon(network, schedule, matrices[1:-1])


def _loss(dataset: MeshDataset, smoothing: float, network: nn.Module, step: loop.Step) -> torch.Tensor:
    size = dataset.settings.batch_size
    indices = step.rng.choice(len(dataset), size, replace=size > len(dataset))
    draws = step.share(np.column_stack([indices, step.rng.integers(1 << 62, size=size)])).tolist()
    batch = collate([dataset.sample(index, seed) for index, seed in draws]).to(step.device)
    return batch.loss(network(batch.faces), smoothing)


def _validate(dataset: MeshDataset, network: nn.Module) -> float:
    """Accuracy of single remeshings, without voting."""
    device, size = next(network.parameters()).device, dataset.settings.batch_size
    indices = np.linspace(0, len(dataset) - 1, min(len(dataset), _VALIDATION_SAMPLES), dtype=int).tolist()
    right = 0.0
    with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
        for start in range(0, len(indices), size):
            samples = [dataset[index] for index in indices[start : start + size]]
            batch = collate(samples).to(device)
            right += len(samples) * batch.accuracy(network(batch.faces))
    return right / len(indices)
