"""Long work, run beside the server so that the page can follow and cancel it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from shapelift import ShapeliftError, reporting
from shapelift.app.store import Store
from shapelift.core.batch import attempt

_POLL_SECONDS = 0.1

routes = APIRouter(prefix="/api/jobs")


class _Cancelled(BaseException):
    """Not an Exception, so that no handler on the way up takes it for a failure."""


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
            with reporting(self.listen):
                result = attempt(work, self)
            self.outcome = (
                {"error": str(result)} if isinstance(result, ShapeliftError) else {"result": result}
            )
        except _Cancelled:
            self.outcome = {"error": "Cancelled."}
        self.ended.set()


_jobs: Store[Job] = Store("job", 8)


def start(work: Callable[[Job], Any]) -> dict[str, str]:
    """Start `work`, whose result is JSON, and return the reply that tells the page where to follow it."""
    job = Job()
    threading.Thread(target=job.run, args=(work,), daemon=True).start()
    return {"job": _jobs.add(job)}


@routes.get("/{key}")
def follow(key: str) -> JSONResponse:
    job = _jobs[key]
    if job.ended.wait(_POLL_SECONDS):
        return JSONResponse(job.outcome)
    interim, job.interim = job.interim, None
    return JSONResponse({"progress": job.progress, "interim": interim})


@routes.delete("/{key}")
def cancel(key: str) -> None:
    _jobs[key].cancelled = True
