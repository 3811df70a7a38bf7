"""Long work, run beside the server so that the page can follow and cancel it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Response

import shapelift
from shapelift import ShapeliftError
from shapelift.app.files import without_paths
from shapelift.app.replies import packed
from shapelift.app.store import store

_POLL_SECONDS = 0.2

routes = APIRouter(prefix="/api/jobs")


class _Cancelled(BaseException):
    """Not an Exception, so that no handler on the way up takes it for a failure."""


def failure(error: ShapeliftError) -> dict[str, Any]:
    """An error as the page takes it."""
    return {"error": without_paths(str(error)), "option": error.option}


def sorted_out(outcomes: list[Any]) -> tuple[list[Any], list[str]]:
    """The results among what `attempt` gave, and the errors in words. With no result, the first is raised."""
    results = [each for each in outcomes if not isinstance(each, ShapeliftError)]
    if not results:
        raise outcomes[0]
    return results, [without_paths(str(each)) for each in outcomes if isinstance(each, ShapeliftError)]


@dataclass
class Job:
    progress: dict[str, Any] = field(default_factory=dict)
    interim: Any = None
    """A result so far, for the page to show. Each is sent once."""
    outcome: dict[str, Any] = field(default_factory=dict)
    cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    def listen(self, task: str, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.progress = {"task": task, "done": done, "total": total}

    def run(self, work: Callable[["Job"], Any]) -> None:
        try:
            with shapelift.reporting(self.listen):
                result = shapelift.attempt(work, self)
            self.outcome = failure(result) if isinstance(result, ShapeliftError) else {"result": result}
        except _Cancelled:
            self.outcome = {"error": "Cancelled."}
        self.ended.set()


def start(work: Callable[[Job], Any]) -> str:
    """Start `work`, whose result `packed` can take, and return the key under which the page follows it."""
    job = Job()
    threading.Thread(target=job.run, args=(work,), daemon=True).start()
    return store.add(job)


@routes.get("/{key}")
def follow(key: str) -> Response:
    job = store.get(key, Job)
    if job.ended.wait(_POLL_SECONDS):
        store.discard(key)
        return packed(job.outcome)
    interim, job.interim = job.interim, None
    return packed({"progress": job.progress, "interim": interim})


@routes.delete("/{key}")
def cancel(key: str) -> None:
    store.get(key, Job).cancelled = True
