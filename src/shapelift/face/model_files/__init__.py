"""Morphable models from files: our own, and other people's from the user's copy."""

from functools import lru_cache
from pathlib import Path

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.face.model import FaceModel
from shapelift.face.model_files import ict, native

EMBEDDED = Path(__file__).parents[1] / "weights" / "head.safetensors"


def load_model(path: StrPath | None = None, *, complete: bool = True) -> FaceModel:
    """The embedded model, or one from a file or an ICT-FaceKit folder."""
    file = Path(EMBEDDED if path is None else path)
    return _load(file, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int) -> FaceModel:
    with parsing(path, "a face model"):
        return ict.read(path) if path.is_dir() else native.read(path)
