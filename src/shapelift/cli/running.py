"""Running a command's work and reporting it: `--json`, messages and the exit status."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import typer

from shapelift.cli.journal import Journal
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.terminal import say, showing_progress
from shapelift.core.batch import run_batch
from shapelift.core.errors import ShapeliftError

Record = dict[str, Any]


@dataclass
class Report:
    """What a command's work has to say. The work fills it in; what it holds is kept if the work fails."""

    figures: Record = field(default_factory=dict)
    """The command's own keys for `--json`."""
    summary: str = ""
    """The result in words, printed without `--json`."""
    notes: list[str] = field(default_factory=list)
    """What the user must be told either way: repairs, approximations, assumptions."""
    seconds: float = 0.0

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Count the block towards `seconds`: the work itself, without reading, writing or previews."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start


Job = Callable[[str, Any, Report], None]
"""Takes an input as typed, its `Target` (None without a destination) and the report to fill in."""


def run_each(
    job: Job,
    inputs: Sequence[str],
    destination: Destination | None,
    *,
    as_json: bool,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
) -> None:
    """Run `job` on every input, print the results in order, and exit with 1 if any failed.

    `job` is a module-level function, or a `partial` of one whose arguments are the command's settings.
    """
    targets: Sequence[Target | None] = destination.targets(inputs) if destination else [None] * len(inputs)
    journal = None
    if destination and len(inputs) > 1:
        function, settings = (job.func, (job.args, job.keywords)) if isinstance(job, partial) else (job, ())
        journal = Journal(destination.out, repr((function.__qualname__, settings, destination.format)))
    finished = journal.finished() if journal and resume else {}
    waiting = [pair for pair in zip(inputs, targets, strict=True) if pair[0] not in finished]
    failures = 0
    with showing_progress():
        results = run_batch(partial(_run_one, job), waiting, jobs=jobs, scheduler=scheduler)
        for source in inputs:
            result = finished.get(source) or next(results)
            record = _record(source, Report(), result) if isinstance(result, ShapeliftError) else result
            if journal and record["ok"] and source not in finished:
                journal.add(record)
            failures += not record["ok"]
            _print(record, as_json)
        next(results, None)  # lets the batch close its workers
    if journal:
        journal.discard()
    if failures:
        if len(inputs) > 1:
            say(f"{failures} of {len(inputs)} inputs failed.")
        raise typer.Exit(1)


def run_once(work: Callable[[Report], None], source: str | None = None, *, as_json: bool) -> None:
    """Run a command that has one result, from one `source` or none. Under torchrun, one process prints."""
    report, error = Report(), None
    with showing_progress():
        try:
            work(report)
        except ShapeliftError as failure:
            error = failure
    if error or os.environ.get("RANK", "0") == "0":
        _print(_record(source, report, error), as_json)
    if error:
        raise typer.Exit(1)


def _run_one(job: Job, item: tuple[str, Target | None]) -> Record:
    (source, target), report, error = item, Report(), None
    try:
        job(source, target, report)
    except ShapeliftError as failure:
        error = failure
    written = dict.fromkeys(target.named if target and not error else ())
    return _record(source, report, error) | {"outputs": [str(path) for path in written if path.exists()]}


def _record(source: str | None, report: Report, error: ShapeliftError | None) -> Record:
    record: Record = {} if source is None else {"input": source}
    record |= {"ok": error is None, "seconds": round(report.seconds, 6)}
    if error:
        error.path = error.path or source
        record["error"] = str(error)
    return record | _plain(report.figures) | {"notes": report.notes, "summary": report.summary}


def _plain(value: Any) -> Any:
    """`value` as strict JSON: arrays become lists, paths strings, and NaN null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, os.PathLike) else value


def _print(record: Record, as_json: bool) -> None:
    prefix = f"{record['input']}: " if "input" in record else ""
    for note in record["notes"]:
        say(prefix + note)
    if not record["ok"]:
        say(f"error: {record['error']}")
    if as_json:
        sys.stdout.write(json.dumps({key: value for key, value in record.items() if key != "summary"}) + "\n")
    elif record["ok"]:
        outputs = record.get("outputs", [])
        shown = ", ".join(outputs if len(outputs) <= 3 else [outputs[0], f"and {len(outputs) - 1} more"])
        sys.stdout.write(prefix + record["summary"] + (f" -> {shown}" if shown else "") + "\n")
    sys.stdout.flush()
