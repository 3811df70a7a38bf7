"""The transformer and the primitive model as torch modules: for training, for GPUs, and inside others."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.inference import Layers
from shapelift.core.limits import check_limit
from shapelift.core.muon import muon
from shapelift.core.networks import choose_device, load_weights
from shapelift.core.trainable import Trainable
from shapelift.core.training import Optimizers, Schedule
from shapelift.sketch.networks.primitive_model import EMPTY, MAX_PRIMITIVES, Batch, PrimitiveModel, batch_of
from shapelift.sketch.networks.tokens import BINS, FIRST_BIN
from shapelift.sketch.networks.transformer import StackSize, stack
from shapelift.sketch.networks.weights import load_network, weights_file

Model = TypeVar("Model", bound=nn.Module)


class _Transformer(Trainable):
    """Each dot in a parameter's name is a submodule, so that the state has the names that NumPy reads."""

    def table(self, name: str, *shape: int) -> Tensor:
        *path, last = name.split(".")
        owner: nn.Module = self
        for step in path:
            if not hasattr(owner, step):
                owner.add_module(step, nn.Module())
            owner = getattr(owner, step)
        if not hasattr(owner, last):
            owner.register_parameter(last, nn.Parameter(_initial(name, shape)))
        return getattr(owner, last)


def _initial(name: str, shape: tuple[int, ...]) -> Tensor:
    """A branch's output starts at zero, so that it leaves the rest of the network as it was."""
    if name.endswith(("bias", "_out.weight", "head.weight")):
        return torch.zeros(shape)
    return torch.ones(shape) if len(shape) == 1 else torch.empty(shape).uniform_(-1, 1) / shape[1] ** 0.5


class Stack(_Transformer):
    """`transformer.stack`. With `context_width` it also attends to a context."""

    def __init__(self, size: StackSize, *, causal: bool, context_width: int = 0) -> None:
        def network(layers: Layers, hidden: Tensor, **options: Any) -> Tensor:
            return stack(layers, "", size, hidden, causal=causal, **options)

        super().__init__(network, torch.zeros(1, 1, size.width), context=_context(context_width))


class PrimitiveModule(_Transformer):
    """With `context_width`, the decoder also attends to a sequence such as an encoded picture."""

    def __init__(self, size: StackSize, context_width: int = 0) -> None:
        def network(layers: Layers, batch: Batch, context: Tensor | None = None) -> Tensor:
            return PrimitiveModel(layers, size).logits(batch, context)

        super().__init__(network, batch_of([EMPTY]), _context(context_width))
        self.model = PrimitiveModel(self, size)
        value, slot, position = (self.table(f"{name}.weight").data for name in ("value", "slot", "position"))
        value.normal_(std=0.3)[FIRST_BIN:] = 0.4 * waves(torch.linspace(-1, 1, BINS), size.width)
        slot.normal_(std=0.3)
        position.copy_(0.2 * waves(torch.linspace(-1, 1, MAX_PRIMITIVES + 1), size.width))


def _context(width: int) -> Tensor | None:
    return torch.zeros(1, 1, width) if width else None


def token_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Mean cross-entropy, in nats a token."""
    return functional.cross_entropy(logits, torch.from_numpy(batch.targets).to(logits.device))


def waves(coordinates: Tensor, width: int) -> Tensor:
    """[...] in -1 to 1 -> [..., width]: sines and cosines, so that near coordinates look alike."""
    phases = coordinates[..., None] * torch.logspace(0, 2, width // 2, device=coordinates.device)
    return torch.cat([phases.sin(), phases.cos()], dim=-1)


def muon_and_adamw(network: nn.Module, schedule: Schedule) -> Optimizers:
    """Muon for the matrices inside stacks, where it learns more from a short run; AdamW for the rest."""
    matrices = [each for name, each in network.named_parameters() if "blocks." in name and each.ndim == 2]
    return muon(network, schedule, matrices)


def load_module(name: str, build: Callable[[StackSize], Model], run: StrPath | None, device: str) -> Model:
    """The embedded network, or that of a training run. It is read once, unless its file changes."""
    path = weights_file(name, run)
    return _load(name, build, path, path.stat().st_mtime_ns, device)


@lru_cache(4)
def _load(name: str, build: Callable[[StackSize], Model], path: Path, _modified: int, device: str) -> Model:
    saved, where = load_network(name, path), choose_device(device)
    with parsing(path, f"a sketch-{name} file"):
        size, stored = StackSize(**saved.info["size"]), sum(each.size for each in saved.arrays.values())
        claimed = size.layers * size.width * (size.width + size.feed_forward)
        check_limit(claimed, stored, "weights in its settings", "Train it again.")
        model = build(size)
        load_weights(model, saved.arrays)
    return model.to(where).eval().requires_grad_(False)
