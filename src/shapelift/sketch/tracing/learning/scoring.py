"""Training the span scorer."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, files_in
from shapelift.core.networks import weights_of
from shapelift.core.progress import track
from shapelift.core.training import History, Schedule, Step, is_main_process, train
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.tracing.fitting.splitting import SCORER_FILE, SCORER_KIND, SCORER_VERSION
from shapelift.sketch.tracing.learning.corpus import Corpus
from shapelift.sketch.tracing.learning.examples import labelled_spans, shape_example, simulated_example

_WIDTH = 160
_BATCH = 2048
_MOST_CURVES = 40
_WRONG_SPANS_KEPT = 0.12  # nearly all spans are plainly wrong; a sample of them, weighted up, will do


class Scorer(nn.Sequential):
    """[S, F] features -> [S, 2] logits that a span is one line, or one arc."""

    def __init__(self, features: int) -> None:
        layers: list[nn.Module] = []
        for inputs in (features, _WIDTH, _WIDTH):
            layers += [nn.Linear(inputs, _WIDTH), nn.ReLU()]
        super().__init__(*layers, nn.Linear(_WIDTH, 2))


def span_table(corpus: Corpus, shapes: list[Path], drawings: int, seed: int) -> np.ndarray:
    """(S, F + 3) float16: features, two targets and a weight."""
    tables = []
    for number in track(range(drawings + len(shapes)), "Drawing"):
        rng = np.random.default_rng([seed, number])
        real = number >= drawings
        with suppress(ShapeliftError):  # a sketch too small or too dense to be drawn legibly
            example = (
                shape_example(shapes[number - drawings]) if real else simulated_example(corpus.pick(rng), rng)
            )
            if example.reading.strokes:
                features, targets = labelled_spans(example)
                share = np.where(targets.max(1) > 0.02, 1, _WRONG_SPANS_KEPT * (1 + 2 * real))
                share = share * min(1, 2500 / len(share))  # nor may one intricate drawing swamp the rest
                table = np.column_stack([features, targets, share.max() / share * (1 + real)])
                tables.append(table[rng.random(len(share)) < share].astype(np.float16))
    return np.concatenate(tables)


def train_strokes(
    sketches: Iterable[Sketch],
    run: StrPath,
    *,
    shapes: Iterable[StrPath] = (),
    drawings: int = 12_000,
    steps: int = 20_000,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
) -> History:
    """Train the scorer that splits strokes, and write RUN/strokes.safetensors.

    It learns from `drawings` simulated drawings of `sketches` and of generated parts, and from `shapes`:
    users' folders of the Hand-drawn Shapes data set.
    """
    pictures = [picture for folder in shapes for picture in files_in(Path(folder) / "images", ["png"])]
    table = span_table(Corpus(sketches, _MOST_CURVES), pictures, drawings, seed)
    return fit_scorer(table, run, Schedule(steps, 4e-3, 0.03, seed=seed), resume, device)


def fit_scorer(table: np.ndarray, run: StrPath, schedule: Schedule, resume: bool, device: str) -> History:
    def loss_of(network: nn.Module, step: Step) -> torch.Tensor:
        rows = (
            torch.from_numpy(table[step.share(step.rng.integers(len(table), size=_BATCH))])
            .to(step.device)
            .float()
        )
        return nn.functional.binary_cross_entropy_with_logits(
            network(rows[:, :-3]), rows[:, -3:-1], rows[:, -1:]
        )

    torch.manual_seed(schedule.seed)
    network = Scorer(table.shape[1] - 3)
    history = train(network, loss_of, schedule, folder=run, resume=resume, device=device)
    if is_main_process():
        arrays = weights_of(network, torch.float16)
        save_checkpoint(
            Path(run) / SCORER_FILE.name, SCORER_KIND, SCORER_VERSION, arrays, {"spans": len(table)}
        )
    return history
