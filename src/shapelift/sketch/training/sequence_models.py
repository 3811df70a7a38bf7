"""Training the primitive model, and the two constraint models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.networks import weights_of
from shapelift.core.training import History, Schedule, Step
from shapelift.sketch.autoconstrain.features import CANDIDATE_FEATURES
from shapelift.sketch.document.entities import EntityTable
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.shapes import LINE, POINTS, frame_of, shapes_of, transformed
from shapelift.sketch.networks import pointer
from shapelift.sketch.networks.modules import PrimitiveModule, muon_and_adamw, token_loss
from shapelift.sketch.networks.primitive_model import Drawing, batch_of, normalised_drawing
from shapelift.sketch.networks.tokens import REACH
from shapelift.sketch.networks.transformer import PAPER_SIZE, StackSize
from shapelift.sketch.synthetic.noise import roughened
from shapelift.sketch.training import ranker as learning
from shapelift.sketch.training.driver import TrainingOptions, check_run, resumed_state, train_network
from shapelift.sketch.training.examples import Examples, Sources

SIZES = range(2, 49)
"""How many primitives a sketch must have to be trained on."""
_PARTS_A_STEP = {"primitives": 6.0, "pointer": 4.0, "ranker": 2.0}
_MOST_PARTS = 200_000
_POINTER_NOISE = 0.0225
_VALIDATION_SKETCHES = 384


@dataclass(frozen=True)
class Recipe:
    size: Any
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.1


PRESETS = {
    "small": {
        "primitives": Recipe(StackSize(layers=4, width=128, heads=4, feed_forward=384), 5000, 24, 4e-3),
        "pointer": Recipe(StackSize(layers=2, width=96, heads=3, feed_forward=192), 1500, 24, 4e-3),
        "ranker": Recipe({"width": 48, "layers": 3}, 4000, 24, 5e-3),
    },
    "paper": {
        "primitives": Recipe(PAPER_SIZE, 200_000, 256, 1e-3, 0.01),
        "pointer": Recipe(PAPER_SIZE, 200_000, 256, 1e-3, 0.01),
        "ranker": Recipe({"width": 128, "layers": 4}, 50_000, 128, 2e-3, 0.01),
    },
}


def recipe_of(network: str, options: TrainingOptions) -> Recipe:
    if options.preset not in PRESETS:
        raise ShapeliftError(f"there is no preset '{options.preset}'. Use one of: {', '.join(PRESETS)}.")
    recipe = PRESETS[options.preset][network]
    return replace(recipe, steps=options.steps or recipe.steps)


def train_primitives(sources: Sources, run: StrPath, options: TrainingOptions | None = None) -> History:
    """Train the model behind `sample` and `complete`, and write RUN/primitives.safetensors."""
    options = options or TrainingOptions()
    check_run(run, ("primitives",), options)

    def loss(model: nn.Module, examples: Sequence[np.ndarray], rng: np.random.Generator) -> Tensor:
        batch = batch_of([_drawing(each, rng, model.training) for each in examples])
        return token_loss(model(batch), batch)

    return _train(
        "primitives", PrimitiveModule, lambda s, *_: [shapes_of(s.primitives)], loss, sources, run, options
    )


def train_constraints(
    sources: Sources, run: StrPath, options: TrainingOptions | None = None
) -> dict[str, History]:
    """Train the models behind `constrain`, and write RUN/ranker.safetensors and RUN/pointer.safetensors."""
    options = options or TrainingOptions()
    check_run(run, ("ranker", "pointer"), options)

    def loss(model: nn.Module, examples: Sequence, _: np.random.Generator) -> Tensor:
        return model(examples)

    def ranker(size: dict[str, int]) -> nn.Module:
        state = resumed_state(run, "ranker", options)  # a run goes on with the features that it began with
        return learning.RankerModel(
            **size, features=len(state.arrays["network/weights.candidates"]) if state else CANDIDATE_FEATURES
        )

    return {
        "ranker": _train("ranker", ranker, learning.examples_of, loss, sources, run, options),
        "pointer": _train("pointer", pointer.PointerModel, _pointer_examples, loss, sources, run, options),
    }


def _train(
    name: str,
    build: Callable[[Any], nn.Module],
    examples_of: Callable[[Sketch, bool, np.random.Generator], Any],
    loss: Callable[[nn.Module, Sequence, np.random.Generator], Tensor],
    sources: Sources,
    run: StrPath,
    options: TrainingOptions,
) -> History:
    recipe, preparing = recipe_of(name, options), np.random.default_rng(options.seed)
    if not options.steps and (state := resumed_state(run, name, options)):
        recipe = replace(recipe, steps=state.info["schedule"]["steps"])
    parts = min(_MOST_PARTS, int(_PARTS_A_STEP[name] * recipe.steps))
    examples = Examples(
        sources,
        lambda sketch, real: examples_of(sketch, real, preparing) if len(sketch.primitives) in SIZES else (),
        parts,
        run,
    )
    stride = 1 + len(examples.validation) // _VALIDATION_SKETCHES if name != "ranker" else 1
    held_out = sorted(examples.validation[::stride], key=len)

    def loss_of(model: nn.Module, step: Step) -> Tensor:
        batch = examples.draw(
            step.rng, recipe.batch, step.index / recipe.steps, alike=1 if name == "ranker" else 4
        )
        return loss(model, step.share(batch), step.rng)

    def validate(model: nn.Module) -> float:
        rng = np.random.default_rng(0)
        batches = [held_out[at : at + 32] for at in range(0, len(held_out), 32)]
        losses = [loss(model, batch, rng).item() for batch in batches]
        return -float(np.average(losses, weights=[sum(map(len, batch)) for batch in batches]))

    torch.manual_seed(options.seed)
    model = build(recipe.size)
    schedule = Schedule(
        recipe.steps,
        recipe.learning_rate,
        recipe.weight_decay,
        reports=10,
        bfloat16=name != "ranker",
        seed=options.seed,
    )
    return train_network(
        name,
        model,
        loss_of,
        schedule,
        run,
        options,
        validate=validate if held_out else None,
        make_optimizers=learning.optimizers if name == "ranker" else muon_and_adamw,
        arrays_of=lambda network: {
            key.removeprefix("weights."): each for key, each in weights_of(network, torch.float16).items()
        },
        info=asdict(recipe) | {"examples": examples.count},
    )


def _drawing(shapes: np.ndarray, rng: np.random.Generator, augment: bool) -> Drawing:
    """Framed on the whole, or more often on a first part that the rest lies within reach of."""
    if augment:
        shapes = _augmented(shapes, rng)
    if rng.random() >= 0.7:
        return normalised_drawing(shapes)
    for given in range(max(1, int(len(shapes) * rng.uniform(0.25, 0.95))), len(shapes)):
        drawing = normalised_drawing(shapes, given)
        center, size = frame_of(drawing.shapes)
        if max(abs(center.real), abs(center.imag)) + size / 2 < REACH:
            return drawing
    return normalised_drawing(shapes)


def _augmented(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turned, mirrored, perhaps stretched, and perhaps drawn backwards or from another corner."""
    shapes = transformed(shapes, 1j ** int(rng.integers(4)), mirror=rng.random() < 0.5)
    if (shapes["kind"] == LINE).all() and rng.random() < 0.3:
        stretch = np.exp(rng.uniform(-0.4, 0.4))
        for name in POINTS:
            shapes[name].real *= stretch
    if rng.random() < 0.2:
        shapes = shapes[::-1].copy()
        shapes["start"], shapes["end"] = shapes["end"].copy(), shapes["start"].copy()
    if abs(shapes["start"][0] - shapes["end"][-1]) < 1e-6 * frame_of(shapes)[1] and rng.random() < 0.5:
        shapes = np.roll(shapes, rng.integers(len(shapes)))
    return shapes


def _pointer_examples(design: Sketch, real: bool, rng: np.random.Generator) -> Iterator[pointer.Example]:
    for _ in range(4 if real else 1) if design.constraints else ():
        noisy = roughened(design, rng, _POINTER_NOISE * rng.uniform(1e-3, 1))
        yield pointer.example_of(EntityTable(noisy), design.constraints)
