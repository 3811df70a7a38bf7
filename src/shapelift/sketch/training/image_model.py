"""Training the image-conditional model on simulated hand drawings."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import torch
from torch import nn

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.training import History, Schedule, Step
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import box_of, extent_of, polyline_of, xy
from shapelift.sketch.geometry.shapes import CIRCLE, shapes_of, transformed
from shapelift.sketch.networks.modules import muon_and_adamw, token_loss
from shapelift.sketch.networks.primitive_model import Batch, batch_of, whole_drawing
from shapelift.sketch.networks.transformer import PAPER_SIZE, StackSize
from shapelift.sketch.synthetic.pen import Hand, hand_strokes
from shapelift.sketch.tracing import image_model as network
from shapelift.sketch.tracing.image_model import ImageModel, ImageSize, picture_of
from shapelift.sketch.training.corpus import read_sketches
from shapelift.sketch.training.drawing_corpus import Corpus
from shapelift.sketch.training.driver import TrainingOptions, check_run, train_network
from shapelift.sketch.training.examples import Sources

PRESETS = {
    "small": (
        ImageSize(StackSize(2, 128, 4, 256), StackSize(3, 128, 4, 256)),
        Schedule(3600, 3e-3, bfloat16=True),
    ),
    "paper": (ImageSize(PAPER_SIZE, PAPER_SIZE), Schedule(200_000, 1e-3, bfloat16=True)),
}
_DRAWINGS, _VIEWS = 8, 4  # of a batch: drawing is slow, so each is seen turned and mirrored in several ways
_VALIDATION_BATCHES = 4
_HELD_OUT_EVERY = 20
_SKEW = 0.035  # radians of rotation and shear, which the network must see through


def train_image(
    sketches: Sources | Iterable[Sketch], run: StrPath, options: TrainingOptions | None = None
) -> History:
    """Train the model behind `trace(method="network")`, and write RUN/image.safetensors.

    It validates on drawings of the sources' validation sketches, which are left out of training; without
    any, on drawings of every twentieth sketch.
    """
    options = options or TrainingOptions()
    if options.preset not in PRESETS:
        raise ShapeliftError(
            f"there is no preset '{options.preset}'. Use one of: {', '.join(PRESETS)}.", option="preset"
        )
    check_run(run, ("image",), options)
    size, schedule = PRESETS[options.preset]
    corpus, unseen = _corpora(sketches)

    def loss_of(model: nn.Module, step: Step) -> torch.Tensor:
        pictures, batch, vertices = _batch(
            corpus, step.share(step.rng.integers(2**62, size=_DRAWINGS)), step.device
        )
        logits, vertex_logits = model(pictures, batch)
        return token_loss(logits, batch) + 10 * nn.functional.binary_cross_entropy_with_logits(
            vertex_logits, vertices
        )

    def validate(model: nn.Module) -> float:
        seeds, at = np.arange(_VALIDATION_BATCHES * _DRAWINGS), next(model.parameters()).device
        pictures, batch, _ = _batch(unseen, seeds, at)
        return -float(token_loss(model(pictures, batch)[0], batch))

    torch.manual_seed(options.seed)
    return train_network(
        "image",
        ImageModel(size),
        loss_of,
        schedule,
        run,
        options,
        validate=validate,
        make_optimizers=muon_and_adamw,
        info={"size": asdict(size)},
    )


def _corpora(sketches: Sources | Iterable[Sketch]) -> tuple[Corpus, Corpus]:
    """To train on, and to validate with."""
    held_out: list[Sketch] = []
    if isinstance(sketches, Sources):
        seen: set[int] = set()
        held_out = list(read_sketches(sketches.validation, seen=seen))
        sketches = read_sketches(sketches.training, permissive=sketches.permissive, seen=seen)
    named = bool(held_out)

    def training(given: Iterable[Sketch]) -> Iterator[Sketch]:
        for number, sketch in enumerate(given, 1):
            if named or number % _HELD_OUT_EVERY or len(held_out) == _VALIDATION_BATCHES * _DRAWINGS:
                yield sketch
            else:
                held_out.append(sketch)

    corpus = Corpus(training(sketches), network.MOST_PRIMITIVES)
    unseen = Corpus(held_out, network.MOST_PRIMITIVES, given_share=1.0)
    if named and not unseen.sketches:
        raise ShapeliftError(
            f"no validation sketch has {network.MOST_PRIMITIVES} curves or fewer. Give some that do."
        )
    return corpus, unseen


def _batch(
    corpus: Corpus, seeds: np.ndarray, device: torch.device
) -> tuple[torch.Tensor, Batch, torch.Tensor]:
    pictures, targets = zip(
        *(view for seed in seeds for view in _views(corpus, np.random.default_rng(seed))), strict=True
    )
    batch = batch_of([whole_drawing(each) for each in targets])
    return torch.from_numpy(np.stack(pictures)).to(device), batch, _vertex_cells(targets).to(device)


def _views(corpus: Corpus, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pictures of one hand drawing under affine changes, each with the shapes that it shows."""
    sketch = corpus.pick(rng)
    sketch = sketch.scaled(network.UNIT / sketch.size)
    curves = [polyline_of(each, 1) for each in sketch.primitives]
    strokes = [
        each.points for each in hand_strokes(curves, Hand.random(rng, rng.uniform(0, 1.5)), network.UNIT, rng)
    ]
    views = []
    for symmetry in rng.permutation(8)[:_VIEWS]:
        turn, mirror = 1j ** int(symmetry), bool(symmetry >= 4)
        spin, shear = rng.normal(0, _SKEW / 2, 2)
        drawn = [turn * (points.conj() if mirror else points) for points in strokes]
        middle = sum(box_of(drawn)) / 2
        drawn = [(points - middle + shear * (points - middle).imag) * np.exp(1j * spin) for points in drawn]
        scale = rng.uniform(0.92, 1.03) / extent_of(drawn)
        shift = complex(*rng.normal(0, 0.01, 2))
        shapes = transformed(shapes_of(sketch.primitives), turn * scale, shift - middle * scale, mirror)
        views.append((picture_of([points * scale + shift for points in drawn]), _in_reading_order(shapes)))
    return views


def _in_reading_order(shapes: np.ndarray) -> np.ndarray:
    """Each chain from its first corner on, and then the circles.

    The paper keeps the designer's order, but a picture does not show it, and guessing it wastes a short run.
    """
    tips = np.column_stack([shapes["start"], shapes["end"]])
    ranks = tips.real + 0.13 * tips.imag + 10 * (shapes["kind"] == CIRCLE)[:, None]
    ranks = ranks + 1e-4 * (shapes["middle"].imag + shapes["radius"])[:, None]
    ordered, pen = shapes.copy(), np.inf
    for row in ordered:
        number, side = divmod(int((ranks - 5 * (abs(tips - pen) < 1e-4)).argmin()), 2)
        for name in ("kind", "middle", "radius"):
            row[name] = shapes[name][number]
        row["start"], row["end"] = tips[number, side], tips[number, 1 - side]
        pen, ranks[number] = row["end"], np.inf
    return ordered


def _vertex_cells(targets: tuple[np.ndarray, ...]) -> torch.Tensor:
    """[B, patches, CELLS * CELLS]: 1 where a curve ends or a circle has its centre."""
    count, cells = network.SIDE // network.PATCH, network.CELLS
    grids = np.zeros((len(targets), count * cells, count * cells), np.float32)
    for grid, shapes in zip(grids, targets, strict=True):
        places = xy(np.append(shapes["start"], shapes["end"])) * network.UNIT / network.SIDE + 0.5
        columns, rows = (places * len(grid)).astype(int).clip(0, len(grid) - 1).T
        grid[rows, columns] = 1
    return torch.from_numpy(
        grids.reshape(-1, count, cells, count, cells).swapaxes(2, 3).reshape(len(grids), -1, cells**2)
    )
