"""Checked reads and atomic writes."""

import errno
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.limits import MAX_FILE_BYTES, check_limit
from shapelift.core.text import decode, folded

StrPath = str | os.PathLike[str]

_REMEDIES = {
    errno.EEXIST: "A file has the name of its folder. Choose another place.",
    errno.ENOTDIR: "A file has the name of its folder. Choose another place.",
    errno.EISDIR: "A folder has that name. Choose another.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
    errno.EACCES: "Check its permissions, and close it in other programs.",
}


@dataclass
class Transaction:
    """The files of one result."""

    staged: dict[Path, Path] = field(default_factory=dict)
    """For each file to write, the scratch file that holds its content meanwhile."""
    read: set[Path] = field(default_factory=set)


_transaction: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


def existing_file(path: StrPath, limit: int = MAX_FILE_BYTES) -> Path:
    """`path`, once it is known to be a readable, non-empty file of at most `limit` bytes."""
    file = Path(path)
    with about(path):
        if os.path.isdir(file):  # noqa: PTH112 (Path raises on an over-long name)
            raise ShapeliftError("is a folder. Name the files in it.")
        if not os.path.isfile(file):  # noqa: PTH113
            raise ShapeliftError("no such file. Check the name and the folder.")
        if not os.access(file, os.R_OK):
            raise ShapeliftError("may not be read. Check its permissions.")
        size = file.stat().st_size
        if size == 0:
            raise ShapeliftError("is empty. Save or copy it again.")
        check_limit(size, limit, "bytes", "Reduce or split the file.")
    if transaction := _transaction.get():
        transaction.read.add(file)
    return file


def read_bytes(path: StrPath, limit: int = MAX_FILE_BYTES) -> bytes:
    return existing_file(path, limit).read_bytes()


def read_text(path: StrPath, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit))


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
    alike = (other for other in folder.iterdir() if folded(other.name) == folded(named.name))
    for candidate in (named, *alike):
        if candidate.resolve().is_relative_to(folder) and candidate.is_file():
            return candidate
    return None


def cache_folder() -> Path:
    """Where shapelift keeps what it can do without. `SHAPELIFT_CACHE` overrides the system's place."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("SHAPELIFT_CACHE") or user_cache_path("shapelift", appauthor=False))


@contextmanager
def together() -> Iterator[Transaction]:
    """The files written inside appear when the outermost such block ends, or if it fails not at all."""
    if transaction := _transaction.get():
        yield transaction
        return
    token = _transaction.set(transaction := Transaction())
    try:
        yield transaction
        _commit(transaction.staged)
    finally:
        _transaction.reset(token)
        for scratch in transaction.staged.values():
            _discard(scratch)


@contextmanager
def apart() -> Iterator[None]:
    """The files inside, such as a cache's, are no part of the result that `together` collects."""
    token = _transaction.set(None)
    try:
        yield
    finally:
        _transaction.reset(token)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A scratch path with the same extension, which becomes `path` only if the block succeeds."""
    target = Path(path)
    with together() as transaction, _writing(target):
        place = Path(os.path.realpath(target))  # a link stays one
        with suppress(FileNotFoundError):
            place.stat()  # refuses an impossible name before any file of the result appears
            if place.is_dir() or not os.access(place, os.W_OK):
                code = errno.EISDIR if place.is_dir() else errno.EACCES
                raise OSError(code, os.strerror(code))
        place.parent.mkdir(parents=True, exist_ok=True)
        scratch = _scratch_beside(place).with_suffix(f".part{target.suffix[:16]}")
        try:
            yield scratch
        except BaseException:
            _discard(scratch)
            raise
        _discard(transaction.staged.get(target))
        transaction.staged[target] = scratch


def _commit(staged: dict[Path, Path]) -> None:
    """Rename every scratch file into place. If one of several fails, the earlier ones are put back."""
    done: list[tuple[Path, Path | None]] = []
    try:
        for target, scratch in staged.items():
            with _writing(target):
                place, old = Path(os.path.realpath(target)), None
                if place.exists() and not place.is_file():  # a pipe or a device
                    place.write_bytes(scratch.read_bytes())
                    continue
                if place.exists():
                    shutil.copymode(place, scratch)
                    if len(staged) > 1 or place.stat().st_nlink > 1:
                        shutil.copy2(place, old := _scratch_beside(place))
                done.append((place, old))
                _replace(place, scratch)
    except BaseException:
        for place, old in done:
            with suppress(OSError):
                if old:
                    _replace(place, old)
                elif len(staged) > 1:
                    place.unlink()
        raise
    finally:
        for _, old in done:
            _discard(old)


def _replace(place: Path, content: Path) -> None:
    if place.exists() and place.stat().st_nlink > 1:  # a rename would part it from its other names
        shutil.copyfile(content, place)
    else:
        content.replace(place)


def _scratch_beside(place: Path) -> Path:
    return place.with_name(f".{os.urandom(6).hex()}.part")


def _discard(scratch: Path | None) -> None:
    if scratch:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Free some space or choose another place.")
        raise ShapeliftError(f"cannot be written ({error.strerror or error}). {remedy}", path) from error


def write_bytes(path: StrPath, data: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: StrPath, text: str) -> None:
    write_bytes(path, text.encode())
