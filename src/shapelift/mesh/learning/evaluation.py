"""Measuring a model on labelled meshes, by its voted predictions on their own faces."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from shapelift.core.batch import run_batch
from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.mesh.learning.cache import fingerprint
from shapelift.mesh.learning.charts import draw_confusion
from shapelift.mesh.learning.labels import read_labels, read_raw_labels
from shapelift.mesh.learning.layouts import Example, find_examples
from shapelift.mesh.learning.model import Model, load_model
from shapelift.mesh.learning.preparation import check_usable
from shapelift.mesh.learning.surfaces import hierarchies


@dataclass(frozen=True, eq=False)
class Evaluation:
    classes: list[str] | list[int]
    """The model's, then any that only the data has."""
    confusion: np.ndarray
    """(K, K) counts of meshes or of faces: a row for each true class, a column for each predicted one."""
    accuracies: dict[str, float]
    """The share of each mesh's faces labelled right; 0 or 1 in classification."""
    skipped: list[ShapeliftError]
    notes: list[str]

    @property
    def accuracy(self) -> float:
        """The mean over meshes."""
        return float(np.mean(list(self.accuracies.values())))

    @property
    def iou(self) -> np.ndarray:
        """(K,) intersection over union for each class; NaN for one that neither side has."""
        right = np.diag(self.confusion)
        union = self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - right
        return np.where(union > 0, right / np.maximum(union, 1), np.nan)

    @property
    def summary(self) -> str:
        count = len(self.accuracies)
        return f"accuracy {self.accuracy:.2%}, mean IoU {np.nanmean(self.iou):.2%} on {count} meshes"

    def figures(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        iou = {
            str(name): None if np.isnan(v) else float(v)
            for name, v in zip(self.classes, self.iou, strict=True)
        }
        return {
            "accuracy": self.accuracy,
            "mean_iou": float(np.nanmean(self.iou)),
            "iou": iou,
            "meshes": len(self.accuracies),
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "accuracies": self.accuracies,
            "skipped": [str(problem) for problem in self.skipped],
        }

    def preview(self) -> np.ndarray:
        """The confusion matrix."""
        return draw_confusion([str(name) for name in self.classes], self.confusion, self.iou)


def evaluate(
    model: Model | StrPath, data: StrPath, *, votes: int | None = None, seed: int = 0, jobs: int | None = None
) -> Evaluation:
    """Measure on the test split of `data`; if it has none, on its meshes that were not trained on."""
    model = model if isinstance(model, Model) else load_model(model)
    layout = find_examples(
        data, model.task, model.settings.label_field, [str(name) for name in model.classes]
    )
    check_usable(layout.problems, len(layout.examples) + len(layout.problems), data)
    tests, notes = [each for each in layout.examples if each.split == "test"], list(layout.notes)
    examples = tests or layout.examples
    unseen = [example for example in examples if not _was_trained_on(model, example)]
    if len(unseen) < len(examples):
        seen = f"{len(examples) - len(unseen)} of the {len(examples)} {'test ' * bool(tests)}meshes"
        examples = examples if tests else unseen or examples
        outcome = "were left out" if examples is unseen else "flatter the figures"
        notes.append(f"{seen} were trained on, and {outcome}.")
    result = measure(model, examples, layout.remeshed is not None, votes=votes, seed=seed, jobs=jobs)
    check_usable(result.skipped, len(examples), data)
    result.skipped.extend(layout.problems)
    result.notes.extend(notes)
    return result


def measure(
    model: Model,
    examples: Sequence[Example],
    remeshed: bool,
    *,
    votes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    """The files of a `remeshed` set vote as they are."""
    pairs: Counter[tuple[Any, Any]] = Counter()
    accuracies, skipped = {}, []
    # Workers would each need their own copy of the network on the accelerator.
    jobs = jobs if next(model.network.parameters()).is_cpu else 1
    results = run_batch(
        partial(_compare, model, remeshed, votes, seed), examples, jobs=jobs, task="Evaluating"
    )
    for example, result in zip(examples, results, strict=True):
        if isinstance(result, ShapeliftError):
            result.path = result.path or example.meshes[0]
            skipped.append(result)
        else:
            pairs += result
            accuracies[example.name] = (
                sum(n for (true, said), n in result.items() if true == said) / result.total()
            )
    unknown = sorted({true for true, _ in pairs} - set(model.classes))
    classes: list[Any] = [*model.classes, *unknown]
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    for (true, said), count in pairs.items():
        confusion[classes.index(true), classes.index(said)] = count
    notes = [f"The model does not know {', '.join(map(str, unknown[:10]))}; they count as wrong."] * bool(
        unknown
    )
    return Evaluation(classes, confusion, accuracies, skipped, notes)


def _was_trained_on(model: Model, example: Example) -> bool:
    with suppress(ShapeliftError):  # an unreadable file is named when it is measured
        return fingerprint(example) in model.trained_on
    return False


def _compare(model: Model, remeshed: bool, votes: int | None, seed: int, example: Example) -> Counter:
    """How often each (true, predicted) pair occurs."""
    if remeshed:
        truth, probabilities = _vote_of_files(model, example, seed)
    else:
        content = read_mesh(example.meshes[0])
        truth, probabilities = (
            _truth(model, example, content),
            model.predict(content, votes, seed).probabilities,
        )
    said = np.asarray(model.classes)[np.atleast_2d(probabilities).argmax(axis=1)]
    return Counter(zip(truth.tolist(), said.tolist(), strict=True))


def _truth(model: Model, example: Example, content: MeshFile) -> np.ndarray:
    if example.class_name is not None:
        return np.array([example.class_name])
    return read_labels(
        example.label_files[0], content, model.settings.labels_on, model.settings.label_field
    ).faces


def _vote_of_files(model: Model, example: Example, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The truth and the summed probabilities for a shape whose variants are files already."""
    total = np.zeros(())
    for index, path in enumerate(example.meshes):
        content = read_mesh(path)
        with about(path):
            variant = hierarchies(content, None, model.settings.depth or 0, 1)
            ((_, probabilities),) = model.answers(variant, seed + index)
        if example.class_name is not None:
            truth, total = _truth(model, example, content), total + probabilities
        elif example.label_files[index].suffix.lower() == ".json":
            truth, faces = read_raw_labels(example.label_files[index], content.polygon_count)
            total = total + probabilities[faces]
        else:  # without a map to the raw mesh, variants have no faces in common to vote on
            return _truth(model, example, content), probabilities
    return truth, total
