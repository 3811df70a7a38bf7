"""Checked reads and atomic writes."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.limits import MAX_FILE_BYTES, check_limit

StrPath = str | os.PathLike[str]


def existing_file(path: StrPath, limit: int = MAX_FILE_BYTES) -> Path:
    """`path`, once it is known to be a readable, non-empty file of at most `limit` bytes."""
    file = Path(path)
    with about(path):
        if file.is_dir():
            raise ShapeliftError("is a folder. Name the files in it.")
        if not file.is_file():
            raise ShapeliftError("no such file. Check the name and the folder.")
        if not os.access(file, os.R_OK):
            raise ShapeliftError("may not be read. Check its permissions.")
        size = file.stat().st_size
        if size == 0:
            raise ShapeliftError("is empty. Save or copy it again.")
        check_limit(size, limit, "bytes", "Reduce or split the file.")
    return file


def read_bytes(path: StrPath, limit: int = MAX_FILE_BYTES) -> bytes:
    return existing_file(path, limit).read_bytes()


def read_text(path: StrPath, limit: int = MAX_FILE_BYTES) -> str:
    """UTF-8 text without its byte-order mark, with line ends as "\\n"."""
    return existing_file(path, limit).read_text(encoding="utf-8-sig", errors="replace")


def format_of(path: StrPath, formats: Collection[str]) -> str:
    """The extension of `path` in lower case without its dot; it must be one of `formats`."""
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in formats:
        problem = f"'.{extension}' is not a format for this" if extension else "has no extension"
        raise ShapeliftError(f"{problem}. Use one of: {', '.join(formats)}.", path)
    return extension


def files_in(folder: StrPath, formats: Collection[str]) -> list[Path]:
    """The files of these formats at any depth under `folder`, sorted, without hidden ones."""
    root = Path(folder)
    return sorted(
        file
        for file in root.rglob("*")
        if file.suffix.lower().removeprefix(".") in formats
        and file.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(root).parts)
    )


def companion(file: StrPath, name: str) -> Path | None:
    """The file that `file` refers to as `name`, if it exists in or below the folder of `file`.

    Exporters write other machines' paths, and in any letter case, so the bare name counts too.
    """
    folder = Path(file).parent.resolve()
    named = folder / name.replace("\\", "/")
    alike = (other for other in folder.iterdir() if other.name.casefold() == named.name.casefold())
    for candidate in (named, *alike):
        if candidate.resolve().is_relative_to(folder) and candidate.is_file():
            return candidate
    return None


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A scratch path with the same extension, which becomes `path` only if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{secrets.token_hex(6)}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise ShapeliftError(
            f"cannot be written ({error.strerror or error}). Free some space or choose another place.", path
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: StrPath, data: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: StrPath, text: str) -> None:
    write_bytes(path, text.encode())
