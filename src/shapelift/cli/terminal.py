"""Results on standard output; messages and progress bars on standard error."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from shapelift import ShapeliftError, reporting
from shapelift.cli.commands import with_flags

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.5  # work shorter than this gets no bar


# C0 and C1 controls, and the marks that reorder text. Tabs and line breaks are our own.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(message: str) -> None:
    sys.stderr.write(_printable(message, sys.stderr) + "\n")


def print_result(line: str) -> None:
    try:
        sys.stdout.write(_printable(line, sys.stdout) + "\n")
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again at exit
        raise ShapeliftError(
            f"the report cannot be printed ({error.strerror}). Send it elsewhere."
        ) from error


def _printable(text: str, stream: TextIO) -> str:
    """Text from files must not steer the terminal, nor fail where the stream's encoding lacks a letter."""
    text = _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(with_flags(self.format(record)))


class _Bars:
    """One bar for each unfinished task."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.display: Progress | None = None
        self.tasks: dict[str, TaskID] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        if self.display is None:
            if time.monotonic() - self.started < _QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            self.display = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self.display.start()
        if task not in self.tasks:
            self.tasks[task] = self.display.add_task(_printable(task, sys.stderr).replace("[", r"\["))
        self.display.update(self.tasks[task], completed=done, total=total)
        if done >= total:
            self.display.remove_task(self.tasks.pop(task))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the library's log messages and, on a terminal, its progress."""
    log, messages, bars = logging.getLogger("shapelift"), _Messages(), _Bars()
    log.setLevel(logging.DEBUG if os.environ.get("SHAPELIFT_DEBUG") else logging.INFO)
    log.addHandler(messages)
    try:
        with reporting(bars if sys.stderr.isatty() else None):
            yield
    except KeyboardInterrupt:
        say("Stopped. The results so far are whole; batches and training go on with --resume.")
        raise
    finally:
        log.removeHandler(messages)
        if bars.display:
            bars.display.stop()
