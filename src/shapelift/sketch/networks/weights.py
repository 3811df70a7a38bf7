"""Where the sketch networks' weights are kept."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core import inference
from shapelift.core.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath

EMBEDDED = Path(__file__).parents[1] / "weights"
_VERSION = 1

log = logging.getLogger("shapelift")


def holds(run: StrPath, network: str) -> bool:
    return Path(run, f"{network}.safetensors").is_file()


def weights_file(network: str, run: StrPath | None) -> Path:
    """The file of this network in the folder `run`, or the embedded one if no run is given."""
    if run is not None and not holds(run, network):
        raise _lacking((network,), run)
    return Path(EMBEDDED if run is None else run, f"{network}.safetensors")


def runs_for(networks: Sequence[str], run: StrPath | None) -> list[StrPath | None]:
    """For work that takes several networks: `run` for each that it holds, and a warning of any other."""
    found = [run if run is not None and holds(run, each) else None for each in networks]
    if run is not None and not any(found):
        raise _lacking(networks, run)
    for network in (each for each, own in zip(networks, found, strict=True) if run is not None and not own):
        log.warning("%s holds no %s network, so the embedded one is used for that step.", run, network)
    return found


def _lacking(networks: Sequence[str], run: StrPath) -> ShapeliftError:
    wanted = " or ".join(networks)
    problem = f"holds no trained sketch model of the kind needed ({wanted})."
    return ShapeliftError(
        f"{problem} Give the folder that training it wrote, or leave `model` out.", run, option="model"
    )


def load_network(network: str, path: Path) -> Checkpoint:
    return load_checkpoint(path, f"sketch-{network}", _VERSION)


def load_layers(network: str, run: StrPath | None = None) -> inference.NumpyLayers:
    """A network that runs without PyTorch. It is read once, unless its file changes."""
    return inference.load_network(weights_file(network, run), f"sketch-{network}", _VERSION)


def save_network(
    network: str, run: StrPath, arrays: Mapping[str, np.ndarray], info: Mapping[str, Any]
) -> None:
    save_checkpoint(Path(run, f"{network}.safetensors"), f"sketch-{network}", _VERSION, arrays, info)
