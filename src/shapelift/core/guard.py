"""The one rule for what a command may replace."""

import filecmp
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, Transaction, together
from shapelift.core.provenance import is_ours, remember


@contextmanager
def guarded(
    *, named: Collection[Path] = (), inputs: Collection[StrPath] = (), overwrite: bool = False
) -> Iterator[Transaction]:
    """`together`, under the rule: without `overwrite`, a result never replaces one of `inputs` or a file that
    was read inside, and replaces another file only if the user `named` it or shapelift wrote it.
    """
    with together() as transaction:
        transaction.read.update(map(Path, inputs))
        yield transaction
        if not overwrite:
            for path, scratch in transaction.staged.items():
                if path.is_file():
                    _check(path, scratch, transaction.read, named)
    if unnamed := [path for path in transaction.staged if path not in named and path.is_file()]:
        remember(unnamed)


def check_unused(paths: Iterable[Path], overwrite: bool = False) -> None:
    """Refuse before long work, such as training, that would end by replacing any of `paths`."""
    for path in paths:
        if path.exists() and not overwrite:
            raise _refusal(path, "this file")


def _check(path: Path, scratch: Path, read: Iterable[Path], named: Collection[Path]) -> None:
    if any(source.exists() and path.samefile(source) for source in read):
        raise _refusal(path, "this input")
    if not (path in named or is_ours(path) or filecmp.cmp(path, scratch, shallow=False)):
        raise _refusal(path, "this file, which is not an unchanged result of shapelift's")


def _refusal(path: Path, what: str) -> ShapeliftError:
    message = f"the result would replace {what}. Choose another output, or add `overwrite`."
    return ShapeliftError(message, path, option="overwrite")
