"""Where the sketch networks' weights are kept."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath

EMBEDDED = Path(__file__).parents[1] / "weights"
NETWORKS = ("primitives", "pointer", "ranker")
_VERSION = 1


def weights_file(network: str, run: StrPath | None) -> Path:
    """The file of this network in the folder `run`, or the embedded one if the run trained only others."""
    name = f"{network}.safetensors"
    if run is None:
        return EMBEDDED / name
    if not any(Path(run, f"{each}.safetensors").is_file() for each in NETWORKS):
        raise ShapeliftError("holds no trained sketch model. Give the -o folder of `sketch train`.", run)
    return Path(run, name) if Path(run, name).is_file() else EMBEDDED / name


def load_network(network: str, path: Path) -> Checkpoint:
    return load_checkpoint(path, f"sketch-{network}", _VERSION)


def save_network(
    network: str, run: StrPath, arrays: Mapping[str, np.ndarray], info: Mapping[str, Any]
) -> None:
    save_checkpoint(Path(run, f"{network}.safetensors"), f"sketch-{network}", _VERSION, arrays, info)
