"""The torch networks, ready to use."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from torch import nn

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.networks import choose_device, load_weights
from shapelift.sketch.networks.transformer import StackSize
from shapelift.sketch.networks.weights import load_network, weights_file

Model = TypeVar("Model", bound=nn.Module)


def load_model(name: str, build: Callable[[StackSize], Model], run: StrPath | None, device: str) -> Model:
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
    return model.to(where).eval()
