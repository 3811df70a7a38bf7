"""The record of a batch's finished inputs, which lets an interrupted batch go on."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from shapelift import ShapeliftError
from shapelift.core.files import cache_folder, write_bytes


class Journal:
    """A hidden file in the output folder, one line an input. It is there only while a batch runs."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        """`settings` decide the results. A file or a folder among them counts with its state."""
        key = json.dumps(settings, sort_keys=True, default=_described)
        self.path = folder / f".shapelift-{hashlib.sha256(key.encode()).hexdigest()[:12]}.jsonl"

    @property
    def _kept(self) -> Path:
        """Where the journal of a batch that ended with failures waits, so that only those are redone."""
        place = os.fsencode(Path.cwd()) + os.fsencode(self.path)
        return cache_folder() / "journals" / hashlib.sha256(place).hexdigest()[:24]

    def finished(self) -> dict[tuple[str, str], dict[str, Any]]:
        """By input and output stem, the records whose files, read and written, are all as they were."""
        records = {}
        for line in self._content().splitlines():
            with suppress(ValueError, OSError):  # a kill can cut the last line short
                stem, stamps, record = json.loads(line)
                if stamps == stamps_of(stamps):
                    records[record["input"], stem] = record
        return records

    def add(self, stem: str, stamps: dict[str, list[int]], record: dict[str, Any]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a") as file:
                file.write("\n" + json.dumps([stem, stamps, record]))
        except OSError as error:
            raise ShapeliftError(
                f"cannot be written ({error.strerror}). Free some space.", self.path
            ) from error

    def close(self, *, failures: bool, resumed: bool) -> None:
        with suppress(OSError, ShapeliftError):  # at worst a later run repeats some work
            if not (failures and resumed):
                self._kept.unlink(missing_ok=True)
            if failures and (content := self._content()):
                write_bytes(self._kept, content)
        with suppress(OSError):
            self.path.unlink()

    def _content(self) -> bytes:
        return b"".join(file.read_bytes() for file in (self._kept, self.path) if file.is_file())


def stamps_of(files: Iterable[str | Path]) -> dict[str, list[int]]:
    """Each file's size and time of change. A file that has gone has none."""
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = Path(file).stat()
            stamps[str(file)] = [status.st_size, status.st_mtime_ns]
    return stamps


def _described(value: Any) -> Any:
    if isinstance(value, Path):
        return [str(value), stamps_of(value.glob("*.safetensors") if value.is_dir() else [value])]
    return repr(value)
