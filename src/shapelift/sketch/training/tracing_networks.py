"""Training the networks of tracing: the labellers of pixels and of lines, and the scorer of spans."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, files_in
from shapelift.core.muon import muon
from shapelift.core.progress import track
from shapelift.core.trainable import Trainable, muon_and_adam
from shapelift.core.training import History, Optimizers, Schedule, Step
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.synthetic.pages.writing import Scripts, letter_in, read_letter
from shapelift.sketch.tracing.fit.segmentation import span_logits
from shapelift.sketch.tracing.strokes.role_network import role_logits
from shapelift.sketch.training import ink_labeller, role_labeller
from shapelift.sketch.training.drawing_corpus import Corpus
from shapelift.sketch.training.driver import TrainingOptions, check_run, train_network
from shapelift.sketch.training.stroke_examples import labelled_spans, shape_example, simulated_example

NETWORKS = "strokes", "ink", "roles"
DRAWINGS = 5000
_SCORER_SCHEDULE = Schedule(6000, 4e-3, 0.05)
_PAGES_A_DRAWING = 0.25
_MOST_CURVES = 40
_ILLEGIBLE = "no drawing came out legible. Ask for more drawings."
_SPANS = 1536  # in a batch
_WRONG_SPANS_KEPT = 0.12  # nearly all spans are plainly wrong; a sample of them, weighted up, will do
_MOST_SPANS = 2500  # of one drawing, so that an intricate one does not swamp the rest


def train_strokes(
    sketches: Iterable[Sketch],
    run: StrPath,
    options: TrainingOptions | None = None,
    *,
    shapes: Iterable[StrPath] = (),
    drawings: int = DRAWINGS,
    fonts: Iterable[StrPath] = (),
    handwriting: Iterable[StrPath] = (),
    only: str | None = None,
) -> dict[str, History]:
    """Train the networks of tracing, and write RUN/strokes, ink and roles.safetensors.

    All learn from simulated drawings of `sketches` and of generated parts. The scorer learns from so many
    `drawings`, and from `shapes`: users' folders of the Hand-drawn Shapes data set. The role network learns
    from what the embedded labeller sees in a quarter as many pages. Pages are lettered with the folders of
    `fonts`, and of `handwriting` in the form of Omniglot's strokes. `only` is "strokes", "ink" or "roles", to
    train just that one.
    """
    options = options or TrainingOptions()
    if only not in (None, *NETWORKS):
        raise ShapeliftError(
            f"there is no network '{only}'. Use one of: {', '.join(NETWORKS)}.", option="only"
        )
    names = NETWORKS if only is None else (only,)
    check_run(run, names, options)
    corpus = Corpus(sketches, _MOST_CURVES)
    pictures = [picture for folder in shapes for picture in files_in(Path(folder) / "images", ["png"])]
    scripts = scripts_in(fonts, handwriting)
    histories = {}
    if "strokes" in names:
        histories["strokes"] = train_scorer(
            span_table(corpus, pictures, drawings, options.seed), run, options
        )
    if "ink" in names:
        histories["ink"] = train_labeller(corpus, scripts, run, options)
    if "roles" in names:
        graphs = role_examples(corpus, scripts, math.ceil(_PAGES_A_DRAWING * drawings), options.seed)
        histories["roles"] = train_roles(graphs, run, options)
    return histories


def scripts_in(fonts: Iterable[StrPath], handwriting: Iterable[StrPath]) -> Scripts:
    letters = defaultdict(list)
    for file in (file for folder in handwriting for file in files_in(Path(folder), ["txt"])):
        with parsing(file, "a letter's strokes"):
            letters[letter_in(file)].append(read_letter(file))
    return Scripts(
        [file for folder in fonts for file in files_in(Path(folder), ["ttf", "otf"])], dict(letters)
    )


def train_labeller(corpus: Corpus, scripts: Scripts, run: StrPath, options: TrainingOptions) -> History:
    torch.manual_seed(options.seed)
    network, loss_of = (
        ink_labeller.new_labeller(),
        ink_labeller.labeller_loss(
            corpus.pick, scripts, options.seed, options.steps or ink_labeller.SCHEDULE.steps
        ),
    )
    return train_network(
        "ink",
        network,
        loss_of,
        ink_labeller.SCHEDULE,
        run,
        options,
        make_optimizers=muon_and_adam,
        arrays_of=Trainable.folded,
    )


def role_examples(corpus: Corpus, scripts: Scripts, pages: int, seed: int) -> list[role_labeller.Example]:
    examples = []
    for number in track(range(pages), "Labelling pages"):
        with suppress(ShapeliftError):  # the labeller saw no line
            rng = np.random.default_rng([seed, number, 2])
            examples.append(role_labeller.simulated_graph(corpus.pick, scripts, rng))
    if not examples:
        raise ShapeliftError(_ILLEGIBLE)
    return examples


def train_roles(examples: list[role_labeller.Example], run: StrPath, options: TrainingOptions) -> History:
    torch.manual_seed(options.seed)
    return train_network(
        "roles",
        Trainable(role_logits, *role_labeller.batch_of(examples[:1], np.random.default_rng(0))),
        partial(role_labeller.role_loss, examples),
        role_labeller.SCHEDULE,
        run,
        options,
        make_optimizers=_muon_for_tables,
        arrays_of=Trainable.folded,
    )


def _muon_for_tables(network: nn.Module, schedule: Schedule) -> Optimizers:
    return muon(
        network, schedule, [each for each in network.parameters() if each.ndim == 2 and min(each.shape) > 2]
    )


def span_table(corpus: Corpus, shapes: Sequence[Path], drawings: int, seed: int) -> np.ndarray:
    """(S, F + 3) float16: features, two targets and a weight."""
    tables = []
    for number in track(range(drawings + len(shapes)), "Drawing"):
        rng, real = np.random.default_rng([seed, number]), number >= drawings
        with suppress(ShapeliftError):  # a sketch too small or too dense to be drawn legibly
            example = (
                shape_example(shapes[number - drawings]) if real else simulated_example(corpus.pick(rng), rng)
            )
            features, targets = labelled_spans(example)
            share = np.where(targets.max(1) > 0.02, 1, _WRONG_SPANS_KEPT * (1 + real))
            share *= min(1, _MOST_SPANS / len(targets))
            table = np.column_stack([features, targets, share.max() / share * (1 + real)])
            tables.append(table[rng.random(len(share)) < share].astype(np.float16))
    if not tables:
        raise ShapeliftError(_ILLEGIBLE)
    return np.concatenate(tables)


def train_scorer(table: np.ndarray, run: StrPath, options: TrainingOptions) -> History:
    def loss_of(network: nn.Module, step: Step) -> torch.Tensor:
        rows = (
            torch.from_numpy(table[step.share(step.rng.integers(len(table), size=_SPANS))])
            .to(step.device)
            .float()
        )
        return binary_cross_entropy_with_logits(network(rows[:, :-3]), rows[:, -3:-1], rows[:, -1:])

    torch.manual_seed(options.seed)
    network = Trainable(span_logits, torch.zeros(1, table.shape[1] - 3))
    return train_network(
        "strokes",
        network,
        loss_of,
        _SCORER_SCHEDULE,
        run,
        options,
        make_optimizers=_muon_for_tables,
        arrays_of=Trainable.folded,
    )
