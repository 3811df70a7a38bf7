"""The one format for weights, runs and models: safetensors with versioned metadata. No pickle."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, existing_file, write_bytes


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Named arrays, and what is needed to use them."""

    arrays: dict[str, np.ndarray]
    info: dict[str, Any]
    """JSON values: configuration, class names, data credits."""
    version: int


def save_checkpoint(
    path: StrPath, kind: str, version: int, arrays: Mapping[str, np.ndarray], info: Mapping[str, Any]
) -> None:
    """Write atomically. `kind` says what the file holds, such as "face-model"."""
    metadata = {key: json.dumps(value) for key, value in info.items()}
    metadata |= {"format": f"shapelift.{kind}", "version": str(version)}
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_bytes(path, safetensors.numpy.save(ordered, metadata))


def load_checkpoint(path: StrPath, kind: str, newest_version: int) -> Checkpoint:
    """Read a file of this `kind`, refusing other kinds and versions from a later release."""
    with parsing(path, f"a {kind} file"), safetensors.safe_open(existing_file(path), "numpy") as file:
        metadata = file.metadata() or {}
        found = metadata.pop("format", "another program's weights")
        if found != f"shapelift.{kind}":
            raise ShapeliftError(f"holds {found}. Give a shapelift.{kind} file.")
        version = int(metadata.pop("version"))
        if version > newest_version:
            raise ShapeliftError(f"has format version {version}, from a later release. Upgrade shapelift.")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        return Checkpoint(arrays, {key: json.loads(value) for key, value in metadata.items()}, version)
