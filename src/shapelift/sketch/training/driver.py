"""The one driver of sketch training: it guards the run's folder, trains, and saves the weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from shapelift.core.checkpoints import Checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.networks import weights_of
from shapelift.core.training import (
    STATE_FILE,
    History,
    Optimizers,
    Schedule,
    Step,
    adamw,
    is_main_process,
    load_state,
    train,
)
from shapelift.sketch.networks.weights import save_network


@dataclass(frozen=True)
class TrainingOptions:
    preset: str = "small"
    """The embedded sizes, which take minutes on a laptop; or "paper" for the published ones."""
    steps: int | None = None
    seed: int = 0
    resume: bool = False
    device: str = "auto"
    credits: str = ""
    """Whose data it is, to be stored with the weights."""
    overwrite: bool = False
    """Replace the networks of an earlier run in the same folder."""


def _state_folder(run: StrPath, name: str) -> Path:
    """Stored runs have these names."""
    return Path(run, f"{name}-state" if name in ("primitives", "pointer", "ranker") else name)


def resumed_state(run: StrPath, name: str, options: TrainingOptions) -> Checkpoint | None:
    return load_state(_state_folder(run, name)) if options.resume else None


def check_run(run: StrPath, names: tuple[str, ...], options: TrainingOptions) -> None:
    """Refuse, before any work, to replace what an earlier run made of these networks."""
    files = (
        file
        for name in names
        for file in (Path(run, f"{name}.safetensors"), _state_folder(run, name) / STATE_FILE)
    )
    if is_main_process() and not (options.resume or options.overwrite) and any(map(Path.exists, files)):
        raise ShapeliftError(
            "holds an earlier run. Give `resume` to go on, `overwrite` to replace it, or another folder.",
            run,
            option="overwrite",
        )


def train_network(
    name: str,
    network: nn.Module,
    loss_of: Callable[[nn.Module, Step], torch.Tensor],
    schedule: Schedule,
    run: StrPath,
    options: TrainingOptions,
    *,
    validate: Callable[[nn.Module], float] | None = None,
    make_optimizers: Callable[[nn.Module, Schedule], Optimizers] = adamw,
    arrays_of: Callable[[Any], Mapping[str, np.ndarray]] = lambda network: weights_of(network, torch.float16),
    info: Mapping[str, Any] | None = None,
) -> History:
    """Train with its state in a folder of RUN, and write RUN/NAME.safetensors."""
    schedule = replace(schedule, steps=options.steps or schedule.steps, seed=options.seed)
    history = train(
        network,
        loss_of,
        schedule,
        validate=validate,
        folder=_state_folder(run, name),
        resume=options.resume,
        device=options.device,
        make_optimizers=make_optimizers,
        task=f"Training the {name} model",
    )
    if is_main_process():
        facts = {"steps": schedule.steps, "credits": options.credits, **(info or {})}
        save_network(name, run, arrays_of(network), facts)
    return history
