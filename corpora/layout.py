"""The real data that benchmarks and some tests use. It lies outside the repository."""

import os
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SHAPELIFT_DATA", ROOT.parent / "shared" / "data"))
CACHE = ROOT / ".cache"


def unpacked(name: str) -> Path:
    """The folder of a set such as "mesh/wild". If the set is an archive, it is unpacked on first use."""
    if (DATA / name).is_dir():
        return DATA / name
    folder = CACHE / "data" / Path(name).name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            with tarfile.open(min(DATA.glob(f"{name}.tar*"))) as archive:
                archive.extractall(Path(scratch, "content"), filter="data")
            with suppress(OSError):  # another process may have finished first
                Path(scratch, "content").rename(folder)
    return folder
