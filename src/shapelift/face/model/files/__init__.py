"""Morphable models from files: our own, and other people's from the user's copy."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath, existing_file, format_of
from shapelift.face.model.files import basel, flame, ict, native
from shapelift.face.model.morphable import FaceModel

EMBEDDED = Path(__file__).parents[2] / "weights" / "head.safetensors"
EMBEDDED_NAME = "shapelift-head"

_READERS: dict[str, Callable[[Path], FaceModel]] = {
    "safetensors": native.read,
    "h5": basel.read_statismo,
    "hdf5": basel.read_statismo,
    "mat": basel.read_2009,
    "pkl": flame.read,
    "npz": flame.read,
}


def load_model(path: StrPath | None = None, *, complete: bool = True) -> FaceModel:
    """The embedded model, or one of ours, ICT-FaceKit's folder, a Basel Face Model or FLAME.

    With `complete`, a model gets the landmarks, regions, albedo and UVs that it lacks from the embedded one.
    """
    file = Path(EMBEDDED if path is None else path)
    model = _read(file, file.stat().st_mtime_ns if file.exists() else 0)
    return with_all_parts(model) if complete and path is not None and EMBEDDED.exists() else model


@lru_cache(maxsize=2)
def with_all_parts(model: FaceModel) -> FaceModel:
    from shapelift.face.model.files.completion import completed

    return completed(model, load_model())


@lru_cache(maxsize=3)
def _read(path: Path, _modified: int) -> FaceModel:
    with parsing(path, "a face model"):
        return ict.read(path) if path.is_dir() else _READERS[format_of(existing_file(path), _READERS)](path)
