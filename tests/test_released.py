"""What the last release documented still works. These tests read that release from git's history."""

import importlib
import re
import runpy
import subprocess
import sys

import pytest
import typer

from corpora.layout import ROOT
from shapelift.cli.main import commands

RELEASED = "690eb4b"
UPGRADE_STEPS = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


def released(path):
    shown = subprocess.run(
        ["git", "show", f"{RELEASED}:{path}"], cwd=ROOT, capture_output=True, encoding="utf-8"
    )
    if shown.returncode:
        pytest.skip("the released commit is not here")
    return shown.stdout


def sections(starting):
    """The heading and the first column of each table of the released reference."""
    for section in released("docs/reference.md").split("\n### `")[1:]:
        if section.startswith(starting):
            yield section.partition("`")[0], re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)


def test_every_command_keeps_its_options():
    lost = []
    for heading, rows in sections("shapelift "):
        command = typer.main.get_command(commands)
        for word in re.findall(r" ([a-z][a-z-]*)", heading):
            command = command.commands[word]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        lost += [f"{heading} {flag}" for flag in set(re.findall(r"-[\w-]+", " ".join(rows))) - flags]
    assert not lost


def test_every_name_stays_or_has_an_upgrade_step():
    lost = []
    for heading, rows in sections(("shapelift.", "shapelift`")):
        module = importlib.import_module(heading)
        names = (re.match(r"`(\w+)", row)[1] for row in rows)
        lost += [name for name in names if not hasattr(module, name) and name not in UPGRADE_STEPS]
    assert not lost


@pytest.mark.parametrize("name", ["custom_network", "face", "mesh", "sketch"])
def test_an_example_still_runs(tmp_path, monkeypatch, capsys, name):
    text = released(f"examples/{name}.py")
    if text == (ROOT / "examples" / f"{name}.py").read_text(encoding="utf-8"):
        pytest.skip("test_docs runs it")
    (tmp_path / "example.py").write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example.py"])
    runpy.run_path("example.py", run_name="__main__")
    assert capsys.readouterr().out
