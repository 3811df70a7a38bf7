"""Streaming sketches out of any mix of files and folders."""

import logging
import pickle
import re
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, existing_file, files_in
from shapelift.core.progress import track
from shapelift.core.text import counted
from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.formats.loading import MAX_SEQUENCE_BYTES, READ_FORMATS, iter_sketches
from shapelift.sketch.geometry.shapes import shapes_of
from shapelift.sketch.networks.fingerprints import fingerprint

T = TypeVar("T")
log = logging.getLogger("shapelift")

_RESTRICTIVE = re.compile(r"share.?alike|non.?commercial|\bby[- ](sa|nc)\b", re.IGNORECASE)


def sketch_files(data: Iterable[StrPath]) -> list[Path]:
    """The named files, and the sketch files at any depth in the named folders."""
    files = []
    for path in map(Path, data):
        found = files_in(path, READ_FORMATS) if path.is_dir() else [existing_file(path, MAX_SEQUENCE_BYTES)]
        if not found:
            raise ShapeliftError(f"holds no sketch files. Give it some of: {', '.join(READ_FORMATS)}.", path)
        files += found
    return files


def read_sketches(
    data: Iterable[StrPath], *, permissive: bool = False, seen: set[int] | None = None
) -> Iterator[Sketch]:
    """The distinct sketches in these files and folders, one at a time. Unreadable files are skipped.

    Splines and ellipses come as lines and arcs, which are all that the networks know.

    `permissive` leaves out documents whose licence says ShareAlike or NonCommercial. `seen` holds the
    fingerprints of sketches to leave out, and gains those of the sketches read.
    """
    seen = set() if seen is None else seen
    failures = []
    for file in track(sketch_files(data), "Reading sketches"):
        try:
            for sketch in map(as_lines_and_arcs, iter_sketches(file)):
                if not sketch.primitives or (permissive and _RESTRICTIVE.search(sketch.license or "")):
                    continue
                if (key := fingerprint(shapes_of(sketch.primitives))) not in seen:
                    seen.add(key)
                    yield sketch
        except ShapeliftError as error:
            failures.append(str(error))
    if failures:
        log.warning("Skipped %s, such as %s", counted(len(failures), "unreadable file"), failures[0])


class DiskList(Sequence[T], Generic[T]):
    """A list that lives in a temporary file, so that data far larger than memory can be drawn from at random.

    The file has no name, so nothing is unpickled but what this object wrote.
    """

    def __init__(self, folder: StrPath | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (lives as long as the list)
        self._ends = array("q", [0])

    def append(self, item: T) -> None:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(item)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> T:  # type: ignore[override]
        end = self._ends[index + 1]
        return pickle.loads(self._file.read(end - self._file.seek(self._ends[index])))

    def __del__(self) -> None:
        self._file.close()
