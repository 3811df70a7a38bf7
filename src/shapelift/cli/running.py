"""Running a command's work and reporting it: `--json`, messages and the exit status."""

import json
import math
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

import typer

from shapelift import ShapeliftError, attempt, run_batch
from shapelift.cli.commands import invocation, with_flags
from shapelift.cli.inputs import expand
from shapelift.cli.journal import Journal, stamps_of
from shapelift.cli.options import Batch, Single
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.terminal import print_result, say, showing_progress
from shapelift.core.guard import guarded

Record = dict[str, Any]
Stamps = dict[str, list[int]]

_MOST_SHOWN = 8  # outputs in a line of text; `--json` lists them all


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
    job: Job, typed: Sequence[str], reads: Collection[str], destination: Destination | None, batch: Batch
) -> None:
    """Run `job` on every input, print the results in order, and exit with 1 if any failed.

    `job` is a module-level function or a `partial` of one. `reads` are the formats to look for in a folder.
    What a job writes is guarded, appears together and is listed.
    """
    inputs = expand(typed, reads, destination.out if destination else None)
    targets: Sequence[Target | None] = destination.targets(inputs) if destination else [None] * len(inputs)
    journal = Journal(destination.out, _settings(typed)) if destination and len(inputs) > 1 else None
    finished = journal.finished() if journal and batch.resume else {}
    keys = [(source, target.stem if target else "") for source, target in zip(inputs, targets, strict=True)]
    waiting = [(key[0], target) for key, target in zip(keys, targets, strict=True) if key not in finished]
    failures = 0
    with showing_progress():
        results = run_batch(
            partial(_run_job, job, batch.overwrite), waiting, jobs=batch.jobs, scheduler=batch.scheduler
        )
        for source, stem in keys:
            result = (finished[source, stem], None) if (source, stem) in finished else next(results)
            record, stamps = (
                (_record(source, Report(), result), None) if isinstance(result, ShapeliftError) else result
            )
            if journal and stamps:
                journal.add(stem, stamps, record)
            failures += not record["ok"]
            print_record(record, batch.as_json)
        next(results, None)  # lets the batch close its workers
    if journal:
        journal.close(failures=bool(failures), resumed=batch.resume)
    if failures:
        if len(inputs) > 1:
            say(f"{failures} of {len(inputs)} inputs failed.")
        raise typer.Exit(1)


def run_single(
    work: Callable[[Report], None], source: str | None, target: Target | None, options: Single
) -> None:
    """`run_each` for a command with one result, from one `source` or none."""
    with showing_progress():
        result = attempt(partial(_run_guarded, work, source, target), options.overwrite)
    record = _record(source, Report(), result) if isinstance(result, ShapeliftError) else result[0]
    print_record(record, options.as_json)
    if not record["ok"]:
        raise typer.Exit(1)


def run_once(work: Callable[[Report], None], source: str | None = None, *, as_json: bool) -> None:
    """Run work that writes nothing, or that saves as it goes and guards its own folder, as training does.

    Under torchrun, one process prints.
    """
    report = Report()
    with showing_progress():
        error = attempt(work, report)
    if error or os.environ.get("RANK", "0") == "0":
        print_record(_record(source, report, error), as_json)
    if error:
        raise typer.Exit(1)


def _settings(inputs: Sequence[str]) -> dict[str, Any]:
    """The running command and those of its arguments that decide each input's result."""
    running, neutral = invocation.get(), {"out", "output", *(each.name for each in fields(Batch))}
    settings = {
        name: value for name, value in running.values.items() if name not in neutral and value != inputs
    }
    return settings | {"": running.command}


def _run_job(job: Job, overwrite: bool, item: tuple[str, Target | None]) -> tuple[Record, Stamps | None]:
    return _run_guarded(partial(job, *item), *item, overwrite)


def _run_guarded(
    work: Callable[[Report], None], source: str | None, target: Target | None, overwrite: bool
) -> tuple[Record, Stamps | None]:
    """The record of the work and, if it succeeded, the state of the files that it read and wrote."""
    report, own = Report(), [Path(source)] if source else []
    named, others, suffix = (target.named, target.protected, target.suffix) if target else ((), (), "")
    try:
        with guarded(named=named, inputs=[*own, *others], overwrite=overwrite) as files:
            work(report)
    except ShapeliftError as error:
        return _record(source, report, error) | {"outputs": []}, None
    outputs = sorted(files.staged, key=lambda path: path.suffix != suffix)  # side files last
    record = _record(source, report, None) | {"outputs": list(map(str, outputs))}
    return record, stamps_of([*own, *(files.read - set(others)), *outputs])


def _record(source: str | None, report: Report, error: ShapeliftError | None) -> Record:
    record: Record = {} if source is None else {"input": source}
    record |= {"ok": error is None, "seconds": round(report.seconds, 6)}
    if error:
        error.path = error.path or source
        record["error"] = str(error)
    return record | _plain(report.figures) | {"notes": list(report.notes), "summary": report.summary}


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


def print_record(record: Record, as_json: bool) -> None:
    prefix = f"{record['input']}: " if "input" in record else ""
    record = record | {"notes": [with_flags(note) for note in record["notes"]]}
    for note in record["notes"]:
        say(prefix + note)
    if not record["ok"]:
        record["error"] = with_flags(record["error"])
        say(f"error: {record['error']}")
    if as_json:
        print_result(json.dumps({key: value for key, value in record.items() if key != "summary"}))
    elif record["ok"]:
        outputs = record.get("outputs", [])
        shown = outputs if len(outputs) <= _MOST_SHOWN else [outputs[0], f"and {len(outputs) - 1} more"]
        print_result(prefix + record["summary"] + (f" -> {', '.join(shown)}" if shown else ""))
