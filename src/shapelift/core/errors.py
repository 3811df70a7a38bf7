"""The one error type."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class ShapeliftError(Exception):
    """A fault that the user can mend. The message gives the cause and the remedy.

    `option` is the argument at fault. Messages and notes name an argument by its Python name, in backticks;
    the command line rewords that as its flag, and the app as its field.
    """

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, *, option: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.option = option

    def __str__(self) -> str:
        return self.message if self.path is None else f"{self.path}: {self.message}"


@contextmanager
def about(path: str | PathLike[str]) -> Iterator[None]:
    """Name `path` in any error raised inside that names no file yet."""
    try:
        yield
    except ShapeliftError as error:
        if error.path is None:
            error.path = path
        raise


@contextmanager
def parsing(path: str | PathLike[str], kind: str) -> Iterator[None]:
    """Report any failure inside as a damaged file. `kind` has its article: "a DXF drawing"."""
    with about(path):
        try:
            yield
        except (ShapeliftError, MemoryError):
            raise
        except Exception as error:  # parsers raise every type there is on damaged input
            detail = str(error).partition("\n")[0][:120] or type(error).__name__
            raise ShapeliftError(
                f"cannot be read as {kind} ({detail}). Check that the file is whole, or export it again."
            ) from error
