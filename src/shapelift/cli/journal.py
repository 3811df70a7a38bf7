"""The record of a batch's finished inputs, which lets an interrupted batch go on."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from shapelift.core.errors import ShapeliftError


class Journal:
    """A hidden file in the output folder, one line an input. It exists only while a batch is unfinished."""

    def __init__(self, folder: Path, settings: str) -> None:
        self.path = folder / f".shapelift-{hashlib.sha256(settings.encode()).hexdigest()[:12]}.jsonl"

    def finished(self) -> dict[str, dict[str, Any]]:
        """The records of inputs that have not changed since, and whose outputs are still there."""
        records = {}
        for line in self.path.read_text().splitlines() if self.path.exists() else ():
            with suppress(ValueError, OSError):  # a kill can cut the last line short
                stamp, record = json.loads(line)
                if stamp == _stamp(record["input"]) and all(Path(p).exists() for p in record["outputs"]):
                    records[record["input"]] = record
        return records

    def add(self, record: dict[str, Any]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a") as file:
                file.write("\n" + json.dumps([_stamp(record["input"]), record]))
        except OSError as error:
            raise ShapeliftError(
                f"cannot be written ({error.strerror}). Free some space.", self.path
            ) from error

    def discard(self) -> None:
        if self.path.exists():
            self.path.unlink()


def _stamp(source: str) -> list[int]:
    status = Path(source).stat()
    return [status.st_size, status.st_mtime_ns]
