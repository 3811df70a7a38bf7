"""Messages and progress bars, on standard error."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shapelift.core.progress import reporting

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.5  # work shorter than this gets no bar


def say(message: str) -> None:
    sys.stderr.write(message + "\n")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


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
            self.tasks[task] = self.display.add_task(task)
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
