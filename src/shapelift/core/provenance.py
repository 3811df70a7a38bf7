"""The record of which files shapelift wrote, so that a command may replace its own results and no others."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shapelift.core.files import cache_folder


def remember(paths: Sequence[Path]) -> None:
    with _record() as record:
        record.executemany("INSERT OR IGNORE INTO written VALUES (?)", [(_digest(path),) for path in paths])


def is_ours(path: Path) -> bool:
    """Whether shapelift wrote these very bytes to this very place."""
    found = None
    with _record() as record:
        found = record.execute("SELECT 1 FROM written WHERE digest = ?", (_digest(path),)).fetchone()
    return found is not None


def _digest(path: Path) -> bytes:
    """Of the place and the content together, so the record holds no file's name."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(path.resolve()) + b"\0")).digest()


@contextmanager
def _record() -> Iterator[sqlite3.Connection]:
    """Where no record can be kept it is an empty one, and so nothing counts as ours."""
    file = cache_folder() / "written.sqlite"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        record = _opened(file)
    except (OSError, sqlite3.OperationalError):
        record = _opened(":memory:")
    except sqlite3.DatabaseError:  # damaged
        file.unlink(missing_ok=True)
        record = _opened(file)
    with suppress(OSError, sqlite3.Error), closing(record), record:
        yield record


def _opened(file: Path | str) -> sqlite3.Connection:
    record = sqlite3.connect(file, timeout=30)
    try:
        record.execute("PRAGMA synchronous = OFF")
        record.execute("CREATE TABLE IF NOT EXISTS written (digest BLOB PRIMARY KEY) WITHOUT ROWID")
    except sqlite3.Error:
        record.close()
        raise
    return record
