"""The one training loop: AdamW with warm-up and decay, validation, exact resuming, and DDP under torchrun.

All randomness in a step derives from the seed and the step's number, so that a resumed run, and each
process of a distributed one, draws the same batch without any generator state being stored.
"""

import atexit
import importlib
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import distributed, nn

from shapelift.core.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.networks import choose_device, has_fast_bfloat16, load_weights, weights_of
from shapelift.core.progress import report

STATE_FILE = "training-state.safetensors"
_STATE_KIND, _STATE_VERSION = "training-state", 1
_SECONDS_BETWEEN_SAVES = 20

Items = TypeVar("Items", list, np.ndarray, torch.Tensor)
Optimizers = Sequence[torch.optim.Optimizer]
log = logging.getLogger("shapelift")


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.01
    warmup: float = 0.05
    """Share of the steps over which the rate rises; it then falls to zero along a cosine."""
    max_gradient_norm: float = 1.0
    reports: int = 20
    """How many times the run records its loss and validates."""
    choose_after: float = 0.0
    """Share of the steps before which no weights are kept: early ones can validate well by luck."""
    bfloat16: bool = False
    """Use autocast where the hardware has bfloat16."""
    seed: int = 0


@dataclass(frozen=True)
class Step:
    """What a loss function needs to draw its batch."""

    index: int
    rng: np.random.Generator
    """The same in every process."""
    device: torch.device
    rank: int = 0
    processes: int = 1

    def share(self, batch: Items) -> Items:
        """This process's part of a batch drawn from `rng`."""
        return batch[min(self.rank, len(batch) - 1) :: self.processes]


@dataclass
class History:
    """One entry for each report."""

    steps: list[int] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    """Validation scores, where the run validates; higher is better."""


def load_state(folder: StrPath) -> Checkpoint | None:
    """What a run last saved, if anything. Its network's weights are named "network/NAME"."""
    path = Path(folder, STATE_FILE)
    return load_checkpoint(path, _STATE_KIND, _STATE_VERSION) if path.exists() else None


def is_main_process() -> bool:
    """False in the extra processes that torchrun starts, which must not write results."""
    return os.environ.get("RANK", "0") == "0"


def adamw(network: nn.Module, schedule: Schedule) -> Optimizers:
    """AdamW that decays matrices, but not biases or gains."""
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return [torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), fused=True)]


@torch.random.fork_rng(devices=[])  # each step reseeds, which the caller's random numbers must not feel
def train(
    network: nn.Module,
    loss_of: Callable[[nn.Module, Step], torch.Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[nn.Module], float] | None = None,
    folder: StrPath | None = None,
    resume: bool = False,
    device: str | torch.device = "auto",
    make_optimizers: Callable[[nn.Module, Schedule], Optimizers] = adamw,
    task: str = "Training",
) -> History:
    """Train in place, and leave `network` in eval mode with the weights that validated best.

    `loss_of` must call the module that it is given, once. With a `folder`, the state is saved there
    often, and `resume` goes on from it to the result that an unbroken run would have had.
    """
    device, rank, processes = _join_processes(choose_device(device))
    network.to(device)
    run = _Run(network, make_optimizers(network, schedule), schedule)
    state_file = None if folder is None else Path(folder) / STATE_FILE
    if resume and state_file and state_file.exists():
        run.restore(state_file)
    module = (
        network
        if processes == 1
        else nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)
    )
    autocast = schedule.bfloat16 and has_fast_bfloat16(device)
    report_every, saved_at = max(1, math.ceil(schedule.steps / schedule.reports)), time.monotonic()

    network.train()
    for index in range(run.done, schedule.steps):
        report(task, index, schedule.steps)
        torch.manual_seed(int(np.random.SeedSequence([schedule.seed, index, rank, 1]).generate_state(1)[0]))
        step = Step(index, np.random.default_rng([schedule.seed, index]), device, rank, processes)
        with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
            loss = loss_of(module, step)
        run.descend(loss)
        last = run.done == schedule.steps
        if last or run.done % report_every == 0:
            run.record(validate, task)
        if state_file and rank == 0 and (last or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES):
            run.save(state_file)
            saved_at = time.monotonic()
    report(task, schedule.steps, schedule.steps)

    if run.best:
        load_weights(network, run.best)
    network.eval()
    return run.history


def _join_processes(device: torch.device) -> tuple[torch.device, int, int]:
    """This process's device and rank, and the number of processes."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return device, 0, 1
    backend = "gloo"
    if device.type == "cuda":
        gpus = torch.cuda.device_count()
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
        torch.cuda.set_device(device)
        # NCCL wants a GPU for each process, and Windows has no NCCL.
        if distributed.is_nccl_available() and int(os.environ.get("LOCAL_WORLD_SIZE", "1")) <= gpus:
            backend = "nccl"
    if not distributed.is_initialized():
        # This module's default arguments hold on to whatever group exists when it is imported. Gloo's
        # threads would then outlive the interpreter, and can abort the process as it exits.
        importlib.import_module("torch.distributed.nn")
        distributed.init_process_group(backend)
        atexit.register(distributed.destroy_process_group)
    return device, distributed.get_rank(), distributed.get_world_size()


class _Run:
    """Everything that changes during training, and so must survive a kill."""

    def __init__(self, network: nn.Module, optimizers: Optimizers, schedule: Schedule) -> None:
        self.network, self.optimizers, self.schedule = network, optimizers, schedule
        self.peak_rates = [[group["lr"] for group in each.param_groups] for each in optimizers]
        self.done = 0
        self.recent_losses: list[float] = []
        self.history = History()
        self.best: dict[str, np.ndarray] = {}

    def descend(self, loss: torch.Tensor) -> None:
        schedule = self.schedule
        self.network.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), schedule.max_gradient_norm)
        if not torch.isfinite(norm):
            raise ShapeliftError(f"training diverged at step {self.done}. Lower the learning rate.")
        rising = min(1.0, (self.done + 1) / max(1.0, schedule.warmup * schedule.steps))
        falling = (1 + math.cos(math.pi * self.done / schedule.steps)) / 2
        for optimizer, peaks in zip(self.optimizers, self.peak_rates, strict=True):
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * rising * falling
            optimizer.step()
        self.recent_losses.append(loss.item())
        self.done += 1

    def record(self, validate: Callable[[nn.Module], float] | None, task: str) -> None:
        history = self.history
        history.steps.append(self.done)
        history.losses.append(float(np.mean(self.recent_losses)))
        self.recent_losses = []
        line = f"{task}: step {self.done} of {self.schedule.steps}, loss {history.losses[-1]:.4f}"
        if validate:
            with torch.no_grad():
                history.scores.append(float(validate(self.network.eval())))
            self.network.train()
            first = self.schedule.choose_after * self.schedule.steps
            rivals = [
                score for step, score in zip(history.steps, history.scores, strict=True) if step >= first
            ]
            # A tie goes to the later weights, which a lower learning rate has settled.
            if rivals and rivals[-1] >= max(rivals):
                self.best = weights_of(self.network)
            line += f", validation {history.scores[-1]:.4f}"
        if is_main_process():
            log.info(line)

    def save(self, path: Path) -> None:
        arrays = {f"network/{name}": array for name, array in weights_of(self.network).items()}
        arrays |= {f"best/{name}": array for name, array in self.best.items()}
        for number, optimizer in enumerate(self.optimizers):
            for parameter, state in optimizer.state_dict()["state"].items():
                arrays |= {f"{number}/{parameter}/{key}": value.cpu().numpy() for key, value in state.items()}
        info = {
            "schedule": asdict(self.schedule),
            "done": self.done,
            "recent_losses": self.recent_losses,
            "history": asdict(self.history),
        }
        save_checkpoint(path, _STATE_KIND, _STATE_VERSION, arrays, info)

    def restore(self, path: Path) -> None:
        saved = load_checkpoint(path, _STATE_KIND, _STATE_VERSION)

        def section(name: object) -> dict[str, np.ndarray]:
            split = ((key.partition("/"), array) for key, array in saved.arrays.items())
            return {rest: array for (head, _, rest), array in split if head == str(name)}

        with about(path):
            if Schedule(**saved.info["schedule"]) != self.schedule:
                raise ShapeliftError(
                    "was started with other settings. Repeat them, or train to a new folder."
                )
            load_weights(self.network, section("network"))
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, torch.Tensor]] = {}
            for name, array in section(number).items():
                parameter, key = name.split("/")
                state.setdefault(int(parameter), {})[key] = torch.tensor(array)
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self.best, self.history = section("best"), History(**saved.info["history"])
        self.done, self.recent_losses = saved.info["done"], saved.info["recent_losses"]
