"""Training the two small networks of stroke fitting: the span scorer and the annotation sorter."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, files_in
from shapelift.core.muon import muon
from shapelift.core.networks import weights_of
from shapelift.core.progress import track
from shapelift.core.training import History, Optimizers, Schedule, Step, is_main_process, train
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.tracing import perceptrons
from shapelift.sketch.tracing.strokes.node_features import MIRRORED
from shapelift.sketch.training.drawing_corpus import Corpus
from shapelift.sketch.training.sequence_models import TrainingOptions
from shapelift.sketch.training.stroke_examples import (
    labelled_edges,
    labelled_spans,
    shape_example,
    simulated_example,
)

DRAWINGS = 5000
SCHEDULES = {"strokes": Schedule(6000, 4e-3, 0.05), "annotations": Schedule(3500, 3e-3, 0.1)}
_MOST_CURVES = 40
_SPANS, _GRAPHS = 1536, 10  # in a batch
_WRONG_SPANS_KEPT = 0.12  # nearly all spans are plainly wrong; a sample of them, weighted up, will do
_MOST_SPANS = 2500  # of one drawing, so that an intricate one does not swamp the rest


class _Perceptron(nn.Module):
    def __init__(self, layers: dict[str, tuple[int, int]], run: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.run = run
        for name, (inputs, outputs) in layers.items():
            gain = 0.2 if name.startswith(("learn", "out")) else 1.0
            self.register_parameter(
                f"{name}_weight", nn.Parameter(gain * torch.randn(inputs, outputs) / inputs**0.5)
            )
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(outputs)))

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.run(dict(self.named_parameters()), *inputs)


def train_strokes(
    sketches: Iterable[Sketch],
    run: StrPath,
    options: TrainingOptions | None = None,
    *,
    shapes: Iterable[StrPath] = (),
    drawings: int = DRAWINGS,
) -> dict[str, History]:
    """Train the networks of stroke fitting, and write RUN/strokes.safetensors and annotations.safetensors.

    Each learns from `drawings` simulated drawings of `sketches` and of generated parts. The first also learns
    from `shapes`: users' folders of the Hand-drawn Shapes data set.
    """
    corpus = Corpus(sketches, _MOST_CURVES)
    pictures = [picture for folder in shapes for picture in files_in(Path(folder) / "images", ["png"])]
    options = options or TrainingOptions()
    return {
        "strokes": fit_scorer(span_table(corpus, pictures, drawings, options.seed), run, options),
        "annotations": fit_sorter(edge_graphs(corpus, drawings, options.seed), run, options),
    }


def _gathered(make: Callable[[int, np.random.Generator], Any], count: int, seed: int) -> list:
    made = []
    for number in track(range(count), "Drawing"):
        with suppress(ShapeliftError):  # a sketch too small or too dense to be drawn legibly
            made.append(make(number, np.random.default_rng([seed, number])))
    if not made:
        raise ShapeliftError("no drawing came out legible. Ask for more drawings.")
    return made


def span_table(corpus: Corpus, shapes: Sequence[Path], drawings: int, seed: int) -> np.ndarray:
    """(S, F + 3) float16: features, two targets and a weight."""

    def rows(number: int, rng: np.random.Generator) -> np.ndarray:
        real = number >= drawings
        example = (
            shape_example(shapes[number - drawings]) if real else simulated_example(corpus.pick(rng), rng)
        )
        features, targets = labelled_spans(example)
        share = np.where(targets.max(1) > 0.02, 1, _WRONG_SPANS_KEPT * (1 + real)) * min(
            1, _MOST_SPANS / len(targets)
        )
        table = np.column_stack([features, targets, share.max() / share * (1 + real)])
        return table[rng.random(len(share)) < share].astype(np.float16)

    return np.concatenate(_gathered(rows, drawings + len(shapes), seed))


def edge_graphs(
    corpus: Corpus, drawings: int, seed: int
) -> list[tuple[np.ndarray, sparse.csr_array, np.ndarray]]:
    def graph(_: int, rng: np.random.Generator) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        features, links, targets = labelled_edges(corpus.pick(rng), rng)
        return features.astype(np.float16), links, targets.astype(np.float32)

    return _gathered(graph, drawings, seed + 1)


def fit_scorer(table: np.ndarray, run: StrPath, options: TrainingOptions) -> History:
    def loss_of(network: nn.Module, step: Step) -> torch.Tensor:
        rows = (
            torch.from_numpy(table[step.share(step.rng.integers(len(table), size=_SPANS))])
            .to(step.device)
            .float()
        )
        return binary_cross_entropy_with_logits(network(rows[:, :-3]), rows[:, -3:-1], rows[:, -1:])

    torch.manual_seed(options.seed)
    network = _Perceptron(perceptrons.scorer_layers(table.shape[1] - 3), perceptrons.span_logits)
    return _fit("strokes", network, loss_of, run, options)


def fit_sorter(graphs: list, run: StrPath, options: TrainingOptions) -> History:
    def loss_of(network: nn.Module, step: Step) -> torch.Tensor:
        chosen = [graphs[number] for number in step.share(step.rng.integers(len(graphs), size=_GRAPHS))]
        features, targets = (
            torch.from_numpy(np.concatenate([each[k] for each in chosen])).to(step.device) for k in (0, 2)
        )
        features = features.float()
        if step.index % 2:
            features[:, : len(MIRRORED)] = features[:, MIRRORED]
        links = sparse.block_diag([each[1] for each in chosen], "coo")
        logits = network(features + 0.07 * torch.randn_like(features), _Links(links, step.device))
        return binary_cross_entropy_with_logits(logits, targets[:, 0], targets[:, 1])

    torch.manual_seed(options.seed)
    network = _Perceptron(perceptrons.sorter_layers(graphs[0][0].shape[1]), perceptrons.annotation_logits)
    return _fit("annotations", network, loss_of, run, options)


class _Links:
    """A sparse matrix that gradients pass through."""

    def __init__(self, matrix: sparse.coo_array, device: torch.device) -> None:
        self.height = matrix.shape[0]
        self.rows, self.columns = (
            torch.tensor(each, dtype=torch.long, device=device) for each in matrix.coords
        )
        self.weights = torch.tensor(matrix.data[:, None], device=device)

    def __matmul__(self, state: torch.Tensor) -> torch.Tensor:
        heard = state.index_select(0, self.columns) * self.weights
        return state.new_zeros(self.height, state.shape[1]).index_add_(0, self.rows, heard)


def _optimizers(network: nn.Module, schedule: Schedule) -> Optimizers:
    return muon(
        network, schedule, [each for each in network.parameters() if min(each.shape) > 2 and each.ndim == 2]
    )


def _fit(
    name: str,
    network: nn.Module,
    loss_of: Callable[[nn.Module, Step], torch.Tensor],
    run: StrPath,
    options: TrainingOptions,
) -> History:
    schedule = replace(SCHEDULES[name], steps=options.steps or SCHEDULES[name].steps, seed=options.seed)
    folder, resume, device = Path(run, name), options.resume, options.device
    history = train(
        network, loss_of, schedule, folder=folder, resume=resume, device=device, make_optimizers=_optimizers
    )
    if is_main_process():
        arrays, info = (
            weights_of(network, torch.float16),
            {"steps": schedule.steps, "credits": options.credits},
        )
        save_checkpoint(Path(run, f"{name}.safetensors"), f"sketch-{name}", perceptrons.VERSION, arrays, info)
    return history
