"""From a folder of labelled meshes to a run folder with a trained model."""

import json
import logging
import os
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shapelift.core import training as loop
from shapelift.core.files import StrPath, together, write_text
from shapelift.core.images import write_image
from shapelift.core.networks import choose_device, weights_of
from shapelift.core.pictures import contact_sheet, draw_curves
from shapelift.mesh.learning import runs, self_training
from shapelift.mesh.learning.attitude import Attitude
from shapelift.mesh.learning.augmentation import LEAST_EVIDENCE
from shapelift.mesh.learning.evaluation import Measured, measure
from shapelift.mesh.learning.model import MODEL_FILE, Model, load_model
from shapelift.mesh.learning.network import Body, Network
from shapelift.mesh.learning.optimization import fresh_network, optimize, step_count
from shapelift.mesh.learning.preparation import Datasets, datasets_for
from shapelift.mesh.learning.settings import AXES, SEGMENTATION
from shapelift.mesh.learning.smoothing import suitable_smoothing
from shapelift.mesh.learning.suggestions import Suggestion
from shapelift.mesh.learning.survey import some

_ROUND = 2 / 3  # of the usual steps, for each of the two rounds of self-training
_NAMED_SUGGESTIONS, _ATTITUDE_MESHES = 3, 100

log = logging.getLogger("shapelift")


@dataclass(frozen=True, eq=False)
class Training:
    """A finished run."""

    model: Model
    datasets: Datasets
    history: loop.History
    validation: Measured | None
    """Voted predictions on the held-out meshes' own elements. The test split is left to `evaluate`."""
    suggestions: tuple[Suggestion, ...] = ()
    """What to label next, the most useful first; empty if all is labelled."""

    @property
    def notes(self) -> tuple[str, ...]:
        places = [
            f"{each.mesh}" + (f" (at face {each.face})" if each.face is not None else "")
            for each in self.suggestions[:_NAMED_SUGGESTIONS]
        ]
        return self.datasets.notes + (f"Label next: {', '.join(places)}.",) * bool(places)

    def curves(self) -> np.ndarray:
        """A picture of the training loss and the validation score."""
        score = "variance explained" if self.model.scale else "accuracy"
        series = {"training loss": self.history.losses, f"validation {score}": self.history.scores}
        return contact_sheet(
            [draw_curves({name: (self.history.steps, y)}, "step") for name, y in series.items() if y]
        )

    def figures(self) -> dict[str, Any]:
        """What the run's report.json holds."""
        data = self.datasets
        return {
            "task": self.model.task,
            "classes": data.classes,
            "settings": asdict(self.model.settings),
            "label_survival": data.overall_survival,
            "label_survival_by_class": data.survival,
            "worst_fits": [{"mesh": name, "mean": e[0], "max": e[1]} for name, e in data.worst_fits.items()],
            "history": asdict(self.history),
            "validation": self.validation and self.validation.figures(),
            "label_next": [asdict(each) for each in self.suggestions],
            "skipped": [str(problem) for problem in data.skipped],
        }


def train(
    data: StrPath,
    run: StrPath,
    *,
    network: Body | None = None,
    resume: bool = False,
    overwrite: bool = False,
    cache: StrPath | None = None,
    jobs: int | None = None,
    device: str | torch.device = "auto",
    **given: Any,
) -> Training:
    """Train on the meshes under `data`, whose layout tells the task. `given` are fields of `Settings`.

    `network` is a module of your own, or a function that makes one from the numbers of features and outputs
    and the depth. Remeshed meshes are kept in `cache`, by default a folder in `run`. With `resume`, a run
    that was cut short goes on with the settings that it had, to the result that it would have reached.
    """
    folder, target = Path(run), choose_device(device)
    given = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in given.items() if v is not None}
    given = runs.settings_for(folder, given, resume, overwrite)
    start = load_model(given["init"], "cpu", network=network) if "init" in given else None
    fixed = isinstance(network, torch.nn.Module) or bool(start and network)  # its input width is settled
    datasets = datasets_for(data, Path(cache or folder / "cache"), given, start, False, jobs, fixed)
    learner = fresh_network(datasets, network, start)
    attitude = _attitude(datasets, start) if given.get("rotation", "auto") == "auto" else None
    if loop.is_main_process():
        runs.begin(folder, given, datasets, resume)
        _announce(datasets)

    meshes, steps = datasets.train, step_count(datasets.train, learner)
    if self_training.is_worthwhile(datasets):
        steps = max(1, round(_ROUND * steps))
        optimize(learner, meshes, datasets.validation, steps, folder / runs.FIRST_ROUND, resume, target)
        first = _model(learner, network, datasets, start, attitude)
        meshes = meshes.of(self_training.pseudo_labelled(first, datasets), augment=True)
    history = optimize(learner, meshes, datasets.validation, steps, folder, resume, target)
    training = Training(_model(learner, network, datasets, start, attitude), datasets, history, None)
    return _finish(training, folder, jobs) if loop.is_main_process() else training


def _model(
    network: Network, body: Body | None, datasets: Datasets, start: Model | None, attitude: Attitude | None
) -> Model:
    """With the network's present weights, and the smoothing that suits them unless one was given."""
    settings = datasets.settings
    if settings.smoothing is None:
        settings = replace(settings, smoothing=suitable_smoothing(network, datasets.train))
    train, validation = datasets.train.prepared, datasets.validation.prepared
    forms = Counter(
        (p.labels.on, f.suffix[1:].lower()) for p in train if p.labels for f in p.example.label_files
    )
    labels_on, label_format = max(forms, key=lambda form: forms[form], default=(None, None))
    trained_on, validated_on = (frozenset(each.fingerprint for each in own) for own in (train, validation))
    return Model(
        weights_of(network),
        datasets.classes,
        settings,
        labels_on,
        label_format,
        trained_on.union(start.trained_on if start else ()),
        validated_on.union((start and start.validated_on) or ()),
        tuple(datasets.train.channels),
        datasets.scale,
        {number: name for each in train if each.labels for number, name in each.labels.names.items()},
        None if body is None else network.body,
        datasets.template,
        attitude,
        str(network.standardize.mean.device),
    )


def _attitude(datasets: Datasets, start: Model | None) -> Attitude | None:
    settings, meshes = datasets.settings, some(datasets.train.prepared, _ATTITUDE_MESHES)
    if settings.task != SEGMENTATION or settings.rotation not in (*AXES, "none"):
        return None
    if len(meshes) < LEAST_EVIDENCE:
        return start.attitude if start else None
    return Attitude.of([each.variants[0].surface() for each in meshes], settings.rotation)


def _announce(datasets: Datasets) -> None:
    for problem in datasets.skipped:
        log.warning(f"Left out {problem}")
    settings, count = datasets.settings, len(datasets.classes)
    names = ", ".join(map(str, datasets.classes[:8])) + ", ..." * (count > 8)
    goal = f"of {names}" if datasets.scale else f"into {count} classes ({names})"
    log.info(
        f"{str(settings.task).capitalize()} {goal}: {len(datasets.train.prepared)} meshes to train on and "
        f"{len(datasets.validation.prepared)} to validate; base {settings.base}, depth {settings.depth}, "
        f"rotation {settings.rotation}, channels {settings.channels}."
    )
    if datasets.overall_survival is not None:
        log.info(
            f"{datasets.overall_survival:.1%} of the labels survive remeshing and the trip back; "
            f"of the worst part, {min(datasets.survival.values()):.1%}."
        )
    name, (mean, most) = next(iter(datasets.worst_fits.items()))
    log.info(f"Remeshing fits {name} worst: mean error {mean:.2f}%, max {most:.1f}% of its diagonal.")


def _finish(training: Training, folder: Path, jobs: int | None) -> Training:
    """Save the model before anything else can fail; then measure it, and write the report."""
    model, datasets = training.model, training.datasets
    model.save(folder / MODEL_FILE)
    training = replace(training, suggestions=self_training.suggestions(model, datasets))
    if held_out := [each.example for each in datasets.validation.prepared]:
        validation = replace(measure(model, held_out, datasets.remeshed, jobs=jobs), split="validation")
        training = replace(training, validation=validation)
    with together():
        if training.validation:
            picture = runs.SCATTER_FILE if model.scale else runs.CONFUSION_FILE
            write_image(folder / picture, training.validation.preview())
        write_image(folder / runs.CURVES_FILE, training.curves())
        write_text(folder / runs.REPORT_FILE, json.dumps(training.figures(), indent=1))
    return training
