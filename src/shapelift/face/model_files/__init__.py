"""Morphable models from files: our own, and other people's from the user's copy."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath, existing_file, format_of
from shapelift.face.model import FaceModel
from shapelift.face.model_files import basel, flame, ict, native

EMBEDDED = Path(__file__).parents[1] / "weights" / "head.safetensors"

_READERS: dict[str, Callable[[Path], FaceModel]] = {
    "safetensors": native.read,
    "h5": basel.read_statismo,
    "hdf5": basel.read_statismo,
    "mat": basel.read_2009,
    "pkl": flame.read,
    "npz": flame.read,
}


def load_model(path: StrPath | None = None, *, complete: bool = True) -> FaceModel:
    """The embedded model, or one from a file or an ICT-FaceKit folder."""
    file = Path(EMBEDDED if path is None else path)
    return _load(file, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int) -> FaceModel:
    with parsing(path, "a face model"):
        return ict.read(path) if path.is_dir() else _READERS[format_of(existing_file(path), _READERS)](path)
