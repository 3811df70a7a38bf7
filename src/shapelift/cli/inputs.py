"""Inputs as people type them: files, folders, and wildcards that no shell has expanded."""

import glob
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from shapelift import ShapeliftError
from shapelift.core.files import files_in

_PICTURES_OF_RESULTS = (".preview.png", ".preview.svg", ".sheet.png", ".filled.png", ".report.png")


def matches(typed: Sequence[str | Path]) -> list[str]:
    """Each name, or if nothing has that name what it matches as a wildcard, in any letter case."""
    found = []
    for name in map(str, typed):
        wild = not os.path.lexists(name) and ("*" in name or "?" in name or "[" in name)
        found += (wild and _glob(name)) or [name]
    return found


def expand(typed: Sequence[str], formats: Collection[str], output: Path | None = None) -> list[str]:
    """`matches`, with each folder replaced by its files of these formats, but for those under `output`."""
    found, formats = [], [each.lower() for each in formats]
    for name in matches(typed):
        if not os.path.isdir(name):  # noqa: PTH112 (Path raises on an over-long name)
            found.append(name)
            continue
        results = (
            output.resolve() if output and not Path(name).resolve().is_relative_to(output.resolve()) else None
        )
        files = [
            str(file)
            for file in files_in(name, formats)
            if not file.name.endswith(_PICTURES_OF_RESULTS)
            and not (results and file.resolve().is_relative_to(results))
        ]
        if not files:
            raise ShapeliftError(f"holds no files for this. Give it some of: {', '.join(formats)}.", name)
        found += files
    return found


def _glob(pattern: str) -> list[str]:
    stem, extension = os.path.splitext(pattern)  # noqa: PTH122 (the pattern stays as typed)
    if extension[1:].isalnum():  # cameras write .JPG
        extension = "." + "".join(f"[{each.lower()}{each.upper()}]" for each in extension[1:])
    return sorted(glob.glob(stem + extension, recursive=True))  # noqa: PTH207 (may be absolute)
