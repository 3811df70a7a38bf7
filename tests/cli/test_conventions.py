import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import typer

from shapelift import ShapeliftError
from shapelift.cli.main import commands
from shapelift.cli.outputs import Destination
from shapelift.core.files import write_text


def command_paths(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from command_paths(child, (*path, name))


@pytest.mark.parametrize("path", list(command_paths(typer.main.get_command(commands))), ids=" ".join)
def test_every_help_has_an_example(cli, path):
    assert "Example" in cli(*path, "--help").stdout


def test_the_command_line_starts_without_heavy_libraries():
    script = "import sys, shapelift.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "torch", "trimesh", "fastapi"} & set(loaded.split())


def test_inputs_with_one_stem_get_different_names():
    targets = Destination("out", ["obj"]).targets(["a/x.obj", "b/X.ply", "x_2.stl", "x.off", "x-0.obj"])
    assert [target.path().name for target in targets] == ["x.obj", "X_3.obj", "x_2.obj", "x_4.obj", "x-0.obj"]
    assert targets[0].path(0).name == "x-0_.obj"
    assert targets[0].path("../up").parent == Path("out")


@pytest.mark.parametrize(
    ("out", "format", "inputs", "cause"),
    [
        ("a.obj", None, "xy", "Give -o a folder"),
        ("a.doc", None, "x", "Use one of: obj, ply"),
        ("out", "doc", "x", "Use one of: obj, ply"),
        ("a.obj", "PLY", "x", "does not match"),
    ],
)
def test_unclear_outputs_are_refused_before_any_work(out, format, inputs, cause):
    with pytest.raises(ShapeliftError, match=cause):
        Destination(out, ["obj", "ply"], format).targets(list(inputs))


def test_ctrl_c_stops_a_parallel_batch_with_one_message(tmp_path):
    write_text(
        tmp_path / "a.json", '{"units": "mm", "primitives": [{"id": "p", "type": "point", "at": [0, 0]}]}'
    )
    command = [
        sys.executable,
        "-m",
        "shapelift",
        "sketch",
        "convert",
        *["a.json"] * 3000,
        "-o",
        "out",
        "--jobs",
        "2",
    ]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as batch:
        batch.stdout.readline()
        batch.send_signal(signal.SIGINT)
        messages = batch.communicate(timeout=100)[1]
    assert batch.returncode == 130
    assert len(messages.splitlines()) == 1 and "--resume" in messages
