"""The one batch runner: in this process, on all cores, or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, TypeVar

from shapelift.core.errors import ShapeliftError
from shapelift.core.progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER_START_SECONDS = 1.5  # what a new process spends on imports and on loading compiled kernels
_QUEUED_PER_WORKER = 16  # enough that one slow item does not idle the others

_WORKER = "SHAPELIFT_WORKER"

_working_folder_lock = threading.Lock()  # the threads of a Dask worker share one


def run_batch(
    job: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    task: str = "Working",
) -> Iterator[Result | ShapeliftError]:
    """Yield `job(item)`, or the error that it raised, for each item in order.

    `jobs` is the number of processes. By default the batch starts here and moves to all cores once
    that will pay. `scheduler` is the address of a Dask scheduler whose workers see the same files.
    Results do not pile up: workers run only a few items ahead of the caller.
    """
    if scheduler:
        results = _on_cluster(job, items, scheduler)
    elif jobs is None:
        results = _here_then_on_cores(job, items)
    elif min(jobs, len(items)) <= 1:
        results = (attempt(job, item) for item in items)
    else:
        results = _on_cores(job, items, jobs)
    for done, result in enumerate(results, 1):
        if len(items) > 1:
            report(task, done, len(items))
        yield result


def attempt(job: Callable[[Item], Result], item: Item) -> Result | ShapeliftError:
    """`job(item)`, or its failure as an error to show."""
    try:
        return job(item)
    except ShapeliftError as error:
        return error
    except MemoryError:
        return ShapeliftError("there is not enough memory for it. Use fewer `jobs` or a smaller input.")
    except Exception as error:  # even a fault of ours must not cost the rest of the batch
        logging.getLogger("shapelift").debug("Traceback of the failure", exc_info=True)
        return ShapeliftError(
            f"shapelift failed on it ({type(error).__name__}: {error}). Please report this."
        )


def is_worker() -> bool:
    """Whether this is one of a batch's several processes on this machine."""
    return _WORKER in os.environ


def _on_a_gpu() -> bool:
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


def _here_then_on_cores(
    job: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result | ShapeliftError]:
    spent = 0.0
    for index, item in enumerate(items):
        left = len(items) - index
        # The first item pays for imports and compilation, so it says nothing about the rest.
        if (
            index > 1
            and left > 1
            and spent / (index - 1) * left > 3 * _WORKER_START_SECONDS
            and not _on_a_gpu()
        ):
            yield from _on_cores(job, items[index:], None)
            return
        start = time.perf_counter()
        result = attempt(job, item)
        spent += time.perf_counter() - start if index else 0.0
        yield result


def _in_order(submit: Callable[[Item], Any], items: Sequence[Item], ahead: int) -> Iterator[Any]:
    """Results of the futures that `submit` makes, with at most `ahead` of them pending."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        while pending and (len(pending) >= ahead or pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _on_cores(
    job: Callable[[Item], Result], items: Sequence[Item], jobs: int | None
) -> Iterator[Result | ShapeliftError]:
    import loky

    workers = min(jobs or loky.cpu_count(), len(items))
    threads = str(max(1, loky.cpu_count() // workers))
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), threads)
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_leave_interrupts_to_parent, env=limits | {_WORKER: "1"}
    )
    running: set[Future] = set()

    def submit(item: Item) -> Future:
        # No more than loky's call queue holds: it cannot be shut down cleanly with a backlog.
        if len(running) >= 2 * workers:
            running.difference_update(wait(running, return_when=FIRST_COMPLETED).done)
        running.add(future := pool.submit(attempt, job, item))
        return future

    try:
        yield from _in_order(submit, items, workers * _QUEUED_PER_WORKER)
    except loky.BrokenProcessPool as error:
        raise ShapeliftError(
            "a worker was killed, most likely for lack of memory. Use fewer `jobs`.", option="jobs"
        ) from error
    finally:
        with suppress(loky.BrokenProcessPool):
            last = pool.submit(int)  # once this has been handed on, so has everything before it
            while not (last.running() or last.done()):
                time.sleep(0.002)
        pool.shutdown(kill_workers=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _attempt_in(folder: Path, job: Callable[[Item], Result], item: Item) -> Result | ShapeliftError:
    """Relative paths must mean on a worker what they meant to the caller."""
    if not folder.is_dir():
        return ShapeliftError(f"a worker cannot see {folder}. Run from a folder that the cluster shares.")
    with _working_folder_lock, chdir(folder):
        return attempt(job, item)


def _on_cluster(
    job: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Iterator[Result | ShapeliftError]:
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError as error:
        raise ShapeliftError(
            "`scheduler` needs Dask. Install shapelift with its 'cluster' extra.", option="scheduler"
        ) from error
    except (OSError, ValueError) as error:
        raise ShapeliftError(f"no Dask scheduler answers at {address}. Check the address.") from error
    with client:
        ahead = max(2, sum(client.nthreads().values())) * _QUEUED_PER_WORKER
        yield from _in_order(
            lambda item: client.submit(_attempt_in, Path.cwd(), job, item, pure=False), items, ahead
        )
