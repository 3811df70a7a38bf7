"""Batches as people type them, and resuming them in another process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Stops as a kill would, just before the third input.
KILLED = """
import os, shapelift.cli.running as running
from shapelift.cli.main import main
run = running._run_job
running._run_job = lambda *given: os._exit(9) if given[-1][0].endswith("c.json") else run(*given)
main()
"""
INPUTS = ["a.json", "b.json", "c.json"]


def write_circle(path, radius=1):
    Path(path).parent.mkdir(exist_ok=True)
    circle = {"id": "c", "type": "circle", "center": [0, 0], "radius": radius}
    Path(path).write_text(json.dumps({"units": "mm", "primitives": [circle]}))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in INPUTS:
        write_circle(name)


def killed(*arguments):
    command = [sys.executable, "-c", KILLED, "sketch", *arguments, "--jobs", "1"]
    assert subprocess.run(command, capture_output=True).returncode == 9


def redone(cli, *arguments):
    """The outputs that a resumed run writes."""
    before = {str(file): file.stat().st_ino for file in Path("out").iterdir()}
    records = cli("sketch", *arguments, "--resume", "--json").records
    outputs = [each["outputs"][0] for each in records if each["ok"]]
    return [Path(name).name for name in outputs if before.get(name) != Path(name).stat().st_ino]


@pytest.mark.parametrize("command", ["convert", "solve", "constrain"])
def test_a_killed_batch_goes_on(cli, command):
    killed(command, *INPUTS, "-o", "out")
    assert redone(cli, command, *INPUTS, "-o", "out/") == ["c.json"]
    assert sorted(file.name for file in Path("out").iterdir()) == INPUTS


def test_what_changed_meanwhile_is_redone(cli):
    killed("convert", *INPUTS, "-o", "out")
    write_circle("a.json", 22)
    cli("sketch", "convert", "b.json", "-o", "out", "--units", "in")
    assert redone(cli, "convert", *INPUTS, "-o", "out") == INPUTS


def test_a_new_input_of_the_same_name_loses_no_result(cli):
    killed("convert", *INPUTS, "-o", "out")
    write_circle("new/a.json", 2)
    assert redone(cli, "convert", "new/a.json", *INPUTS, "-o", "out") == ["a.json", "a_2.json", "c.json"]


def test_after_a_failure_only_that_input_is_redone(cli):
    assert cli("sketch", "convert", *INPUTS, "late.json", "-o", "out").status == 1
    assert sorted(file.name for file in Path("out").iterdir()) == INPUTS
    write_circle("late.json")
    assert redone(cli, "convert", *INPUTS, "late.json", "-o", "out") == ["late.json"]


@pytest.mark.parametrize("typed", [".", "*.JSON", "?.json"])
def test_folders_and_wildcards_are_taken_and_earlier_results_are_not(cli, typed):
    for _ in range(2):
        records = cli("sketch", "convert", typed, "-o", "Job 12.03/", "--json").records
        assert [record["outputs"] for record in records] == [[f"Job 12.03/{name}"] for name in INPUTS]


def test_any_name_is_printed_and_none_steers_the_terminal():
    write_circle("部品\x1b[2J.json")
    command = [
        sys.executable,
        "-m",
        "shapelift",
        "sketch",
        "convert",
        "部品\x1b[2J.json",
        "a.json",
        "-o",
        "out",
    ]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert run.returncode == 0 and rb"\u90e8\u54c1\x1b[2J.json" in run.stdout and b"\x1b" not in run.stdout
