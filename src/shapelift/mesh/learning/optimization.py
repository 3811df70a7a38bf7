"""Fitting a network to a data set: its start, the schedule, the loss and the validation score."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shapelift.core import training as loop
from shapelift.core.errors import ShapeliftError
from shapelift.core.muon import muon
from shapelift.core.networks import has_fast_bfloat16
from shapelift.mesh.learning.allocator import reusing_memory
from shapelift.mesh.learning.dataset import MeshDataset, collate
from shapelift.mesh.learning.features import GROUP_SIZES, feature_count, feature_groups
from shapelift.mesh.learning.model import Model
from shapelift.mesh.learning.network import Body, Network
from shapelift.mesh.learning.preparation import Datasets
from shapelift.mesh.learning.settings import MANY_CLASSES
from shapelift.mesh.learning.survey import some
from shapelift.mesh.nn.networks import HypercolumnSegmenter

_EPOCHS = {False: 25, True: 80}  # by `per_face`, as is the smoothing
_LABEL_SMOOTHING = {False: 0.1, True: 0.02}
_LEAST_STEPS, _MOST_STEPS = 400, 12_000
_MOST_STEPS_FOR_MANY_CLASSES = 8_000
_EPOCHS_FOR_MANY_CLASSES = 200
_NOTHING_LEFT, _STEPS_FOR_NOTHING_LEFT = 0.05, 100  # a baseline with this residual has an R² of 0.9975
# A few channels among forty features of shape start with about as much say as those together. Else a short
# run memorises the shapes before it notices the colour, which is easiest with one label for a whole mesh: on
# ten red or green meshes 4 leaves new ones in doubt, and 12 does not.
_CHANNEL_GAIN = {False: 12.0, True: 4.0}
_SAMPLED_FACES = 2048  # of each mesh: with many classes, scoring all would cost more than the rest of a step
_REPORTS, _VALIDATION_SAMPLES, _STATISTICS_SAMPLES = 10, 128, 32
_BASELINE_MESHES, _BASELINE_FACES = {False: 2000, True: 200}, 200


def fresh_network(datasets: Datasets, body: Body | None, start: Model | None) -> Network:
    """A network whose inputs are standardised on the training data, or that has the weights of `start`."""
    train, settings = datasets.train, datasets.settings
    torch.manual_seed(settings.seed)
    network = Network(settings, datasets.feature_count, len(datasets.classes), body)
    probes = np.linspace(0, len(train) - 1, _STATISTICS_SAMPLES, dtype=int).tolist()
    network.standardize.fit(torch.cat([train.sample(i, seed).faces.values for seed, i in enumerate(probes)]))
    if body is None:
        network.input_weights[..., feature_count(settings.features) :] *= _CHANNEL_GAIN[
            bool(settings.per_face)
        ]
    if start:
        network.start_from(start.network, datasets.classes, start.classes)
    if network.baseline is not None:
        _fit_baseline(network, train)
    if body is not None:
        _check_outputs(network, datasets)
    return network


def step_count(train: MeshDataset, network: Network) -> int:
    settings = train.settings
    if not settings.epochs and network.baseline and network.baseline.residual.max() < _NOTHING_LEFT:
        return _STEPS_FOR_NOTHING_LEFT
    many = settings.preset == "hypercolumn-segmenter" and len(train.classes) >= MANY_CLASSES
    epochs = settings.epochs or (_EPOCHS_FOR_MANY_CLASSES if many else _EPOCHS[bool(settings.per_face)])
    steps = epochs * len(train.prepared) / settings.batch_size
    most = _MOST_STEPS_FOR_MANY_CLASSES if many else _MOST_STEPS
    return max(1, round(steps if settings.epochs else np.clip(steps, _LEAST_STEPS, most)))


def optimize(
    network: Network,
    train: MeshDataset,
    validation: MeshDataset,
    steps: int,
    folder: Path,
    resume: bool,
    device: torch.device,
) -> loop.History:
    """Train in place, and leave `network` with the weights that validated best."""
    settings = train.settings
    schedule = loop.Schedule(
        steps,
        settings.learning_rate,
        settings.weight_decay,
        reports=_REPORTS,
        choose_after=0.75,
        bfloat16=True,
        seed=settings.seed,
    )
    many = len(train.classes) >= MANY_CLASSES and not train.scale
    sampled = many and isinstance(network.body, HypercolumnSegmenter)
    with reusing_memory():
        return loop.train(
            network,
            partial(_loss, train, sampled),
            schedule,
            validate=partial(_validate, validation) if len(validation) else None,
            folder=folder,
            resume=resume,
            device=device,
            make_optimizers=_muon if settings.optimizer == "muon" else loop.adamw,
        )


def _fit_baseline(network: Network, train: MeshDataset) -> None:
    assert network.baseline is not None
    settings, inputs, targets = train.settings, [], []
    for number, each in enumerate(some(train.prepared, _BASELINE_MESHES[bool(settings.per_face)])):
        own = train.of([each], augment=False)
        samples = [own.sample(k, number * len(own) + k) for k in range(1 if settings.per_face else len(own))]
        rows = torch.stack([network.baseline_inputs(sample.faces) for sample in samples]).double().mean(dim=0)
        inputs.append(rows[:: 1 + len(rows) // _BASELINE_FACES].numpy().copy())
        targets.append(samples[0].targets[:: 1 + len(rows) // _BASELINE_FACES].double().numpy())
    whole = GROUP_SIZES["proportions"] * ("proportions" in feature_groups(settings.features))
    favoured = np.arange(inputs[0].shape[1]) >= feature_count(settings.features) - whole  # and the channels
    network.baseline.fit(np.vstack(inputs), np.vstack(targets), favoured)


def _check_outputs(network: Network, datasets: Datasets) -> None:
    sample = datasets.train.sample(0, 0).to(next(network.body.parameters()).device)
    wanted = (len(sample.targets), len(datasets.classes))
    with torch.no_grad():
        found = tuple(network.body.eval()(sample.faces).shape)
    if found != wanted:
        raise ShapeliftError(
            f"the `network` gives {found} for one mesh. It must give {wanted}: "
            f"a row for {'each face' if sample.per_face else 'the mesh'} and a column for each output.",
            option="network",
        )


def _muon(network: nn.Module, schedule: loop.Schedule) -> loop.Optimizers:
    """The first and last matrices touch features and classes, which differ in scale; they keep to Adam."""
    matrices = [parameter for parameter in network.parameters() if parameter.ndim == 2][1:-1]
    return muon(network, schedule, matrices) if matrices else loop.adamw(network, schedule)


def _loss(dataset: MeshDataset, sampled: bool, network: nn.Module, step: loop.Step) -> torch.Tensor:
    size, smoothing = dataset.settings.batch_size, _LABEL_SMOOTHING[bool(dataset.settings.per_face)]
    indices = step.rng.choice(len(dataset), size, replace=size > len(dataset))
    draws = step.share(np.column_stack([indices, step.rng.integers(1 << 62, size=size)])).tolist()
    batch = collate([dataset.sample(index, seed) for index, seed in draws]).to(step.device)
    if not sampled:
        return batch.loss(network(batch.faces), smoothing)
    # Systematic sampling in proportion to the weights.
    total, count = batch.weights.cumsum(0), min(_SAMPLED_FACES * len(draws), len(batch.weights))
    marks = (torch.arange(count, device=step.device) + step.rng.random()) * (total[-1] / count)
    rows = torch.searchsorted(total, marks).clamp(max=len(total) - 1)
    return batch.at(rows).loss(network(batch.faces, rows), smoothing)


def _validate(dataset: MeshDataset, network: nn.Module) -> float:
    """`Batch.accuracy` of single remeshings, without voting."""
    device, size = next(network.parameters()).device, dataset.settings.batch_size
    indices, right = some(range(len(dataset)), _VALIDATION_SAMPLES), 0.0
    with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
        for start in range(0, len(indices), size):
            samples = [dataset[index] for index in indices[start : start + size]]
            batch = collate(samples).to(device)
            right += len(samples) * batch.accuracy(network(batch.faces))
    return right / len(indices)
