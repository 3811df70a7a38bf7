"""Measuring a model on labelled meshes, by its voted predictions on the elements that were labelled."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shapelift.core.batch import run_batch
from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.text import counted
from shapelift.mesh.learning.cache import fingerprint, read_example
from shapelift.mesh.learning.labels import is_known, read_raw_labels
from shapelift.mesh.learning.layouts import Example, Layout, check_usable, find_examples
from shapelift.mesh.learning.measures import Evaluation, RegressionEvaluation, Residuals
from shapelift.mesh.learning.model import Model, load_model
from shapelift.mesh.learning.splitting import hold_out
from shapelift.mesh.learning.surfaces import Surface, own_hierarchy
from shapelift.mesh.learning.transfer import Maps

Measured = Evaluation | RegressionEvaluation
_ROLES = {"training": "were trained on", "validation": "chose the weights"}


def evaluate(
    model: Model | StrPath, data: StrPath, *, votes: int | None = None, seed: int = 0, jobs: int | None = None
) -> Measured:
    """Measure on the test split of `data`; if it has none, on the meshes that training never saw.

    If there are none of those either, the result's `split` and `notes` say what was measured instead.
    """
    model = model if isinstance(model, Model) else load_model(model)
    classes, settings = list(map(str, model.classes)), model.settings
    layout = find_examples(data, model.task, settings.label_field, classes, settings.per_face)
    check_usable(layout.problems, len(layout.examples) + len(layout.problems), data)
    labelled = _in_order_of(model, layout, data)
    tests, notes = [each for each in labelled if each.split == "test"], list(layout.notes)
    candidates = tests or labelled
    roles = _roles(model, candidates)
    split = "test" if tests else next(role for role in ("unseen", "validation", "training") if role in roles)
    examples = tests or [each for each, role in zip(candidates, roles, strict=True) if role == split]
    for role in (each for each in _ROLES if each in roles):
        outcome = "flatter the figures" if split in (role, "test") else "were left out"
        seen = f"{roles.count(role)} of the {len(roles)} {'test ' * bool(tests)}meshes"
        notes.append(f"{seen} {_ROLES[role]}, and {outcome}.")
    if bare := [each for each in layout.unlabelled if each.split == "test" or not tests]:
        notes.append(
            f"No labels were found for {counted(len(bare), 'mesh', 'meshes')}, first {bare[0].name}."
        )
    result = measure(model, examples, layout.remeshed is not None, votes=votes, seed=seed, jobs=jobs)
    check_usable(result.skipped, len(examples), data)
    skipped = [*result.skipped, *layout.problems]
    return replace(result, skipped=skipped, notes=(*result.notes, *notes), split=split)


def measure(
    model: Model,
    examples: Sequence[Example],
    remeshed: bool,
    *,
    votes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Measured:
    """The files of a `remeshed` set vote as they are."""
    # Workers would each need their own copy of the network on the accelerator.
    jobs = jobs if model.device == "cpu" else 1
    results = run_batch(
        partial(_compare, model, remeshed, votes, seed), examples, jobs=jobs, task="Evaluating"
    )
    meshes: dict[str, Any] = {}
    skipped = []
    for example, result in zip(examples, results, strict=True):
        if isinstance(result, ShapeliftError):
            result.path = result.path or example.meshes[0]
            skipped.append(result)
        elif result is not None:
            meshes[example.name] = result
    if not meshes:
        raise skipped[0] if skipped else ShapeliftError("no element has a label. Give labelled meshes.")
    if model.scale:
        return RegressionEvaluation(list(map(str, model.classes)), meshes, skipped=skipped)
    return replace(Evaluation.of(model.classes, meshes), skipped=skipped)


def _in_order_of(model: Model, layout: Layout, data: StrPath) -> list[Example]:
    """The examples, with a table's numbers in the model's order."""
    names = list(map(str, model.classes))
    if not layout.targets or len(layout.targets) == len(names) == 1:
        return layout.examples
    if missing := [name for name in names if name not in layout.targets]:
        raise ShapeliftError(
            f"its table has no column '{missing[0]}', which the model predicts. Add it.", data
        )
    order = [layout.targets.index(name) for name in names]
    return [replace(each, values=tuple(each.values[k] for k in order)) for each in layout.examples]


def _roles(model: Model, examples: Sequence[Example]) -> list[str]:
    """What each mesh was to the run: "training", "validation" or "unseen"."""
    prints, validated, settings = list(map(_fingerprint, examples)), model.validated_on, model.settings
    if validated is None:  # it did not record them, but the same data gives the same split again
        validated = frozenset()
        with suppress(ShapeliftError):
            again = hold_out(examples, settings.validation, settings.group, settings.seed)
            held = frozenset(p for p, each in zip(prints, again, strict=True) if each.split == "validation")
            validated = held if model.trained_on <= set(prints) - held else validated
    return [
        "training" if p in model.trained_on else "validation" if p in validated else "unseen" for p in prints
    ]


def _fingerprint(example: Example) -> str:
    with suppress(ShapeliftError):  # an unreadable file is named when it is measured
        return fingerprint(example)
    return ""


def _compare(
    model: Model, remeshed: bool, votes: int | None, seed: int, example: Example
) -> Counter | Residuals | None:
    """How often each (true, predicted) pair occurs, or the residuals; None if nothing is labelled."""
    truth, outputs = _vote_of_files(model, example, seed) if remeshed else _vote(model, example, votes, seed)
    if example.class_name is None:
        known = is_known(truth)
        truth, outputs = truth[known], outputs[known]
    if not len(truth):
        return None
    if not model.scale:
        return Counter(
            zip(truth.tolist(), np.asarray(model.classes)[outputs.argmax(axis=1)].tolist(), strict=True)
        )
    if truth.shape != outputs.shape:
        raise ShapeliftError(
            f"has {truth.shape[1]} numbers for each element, and the model {outputs.shape[1]}."
        )
    return Residuals.of(truth, outputs)


def _vote(
    model: Model, example: Example, votes: int | None, seed: int, file: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The truth and the outputs, a row for each element. One `file` of a remeshed set is taken as it is."""
    path = example.meshes[file or 0]
    content, labels = read_example(example, model.settings, file or 0)
    with about(path):
        if file is None:
            found = model.predict_content(content, path, votes, seed)
        else:
            own = own_hierarchy(content, model.settings.depth or 0)
            found = model.vote(content, path, [(Surface.of(own), Maps.of(own))], seed)
    if labels:
        return labels.values, found.outputs_on(labels.elements)
    return np.array([example.values or example.class_name]), found.outputs[None]


def _vote_of_files(model: Model, example: Example, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`_vote` for a shape whose variants are files already."""
    total = np.zeros(())
    for index in range(len(example.meshes)):
        truth, outputs = _vote(model, example, 1, seed + index, index)
        if example.label_files:
            if model.scale or example.label_files[index].suffix.lower() != ".json":
                return truth, outputs  # without a map to the raw mesh, variants have no faces in common
            truth, faces = read_raw_labels(example.label_files[index], len(outputs))
            outputs = outputs[faces]
        total = total + outputs
    return truth, total / len(example.meshes)
