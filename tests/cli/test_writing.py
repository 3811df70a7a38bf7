"""What commands may replace, and that a result of several files is whole."""

import os
import stat
from pathlib import Path

import pytest

from shapelift import ShapeliftError, together, write_image
from shapelift.core.files import write_text
from shapelift.demo import examples

COMMANDS = {
    "sketch convert": ("sketch convert part.json -o out/r.dxf --extrude 3", "r.stl"),
    "sketch solve": ("sketch solve part.json -o out/r.json --preview", "r.preview.png"),
    "sketch constrain": ("sketch constrain part.json -o out", "part.json"),
    "sketch sample": ("sketch sample -n 2 -o out", "sample.sheet.png"),
    "mesh remesh": ("mesh remesh shape.ply -o out --base 32 --depth 1", "shape.obj"),
    "face landmarks": ("face landmarks photo.jpg -o out", "photo.json"),
    "face fit": ("face fit photo.jpg -o out/r.obj --texture-size 32", "r.mtl"),
    "face sample": ("face sample -o out/r.obj --texture-size 32", "r_texture.png"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    examples.bracket().save("part.json")


def contents(folder="out"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize(("command", "unnamed"), COMMANDS.values(), ids=COMMANDS)
def test_a_command_replaces_only_its_own_results(cli, command, unnamed):
    examples.creature().save("shape.ply")
    write_image("photo.jpg", examples.astronaut())
    Path("out", unnamed).write_text("mine")
    refused = cli(*command.split())
    assert refused.status == 1 and unnamed in refused.stderr and "--overwrite" in refused.stderr
    assert contents() == {unnamed: b"mine"}
    (record,) = cli(*command.split(), "--overwrite", "--json").records
    assert {Path(path).name for path in record["outputs"]} == set(contents())


def test_a_result_is_replaced_until_the_user_changes_it(cli):
    assert cli("sketch", "convert", "part.json", "-o", "out", "--format", "stl", "--extrude", 1).status == 0
    thin = contents()
    assert cli("sketch", "convert", "part.json", "-o", "out", "--format", "stl", "--extrude", 2).status == 0
    assert contents() != thin
    Path("out/part.stl").write_bytes(thin["part.stl"] + b" ")
    assert cli("sketch", "convert", "part.json", "-o", "out", "--format", "stl", "--extrude", 3).status == 1


def test_a_damaged_record_of_results_is_started_again(cli):
    Path(os.environ["SHAPELIFT_CACHE"], "written.sqlite").write_text("not a database" * 99)
    for thickness in (1, 2):
        assert cli("sketch", "convert", "part.json", "-o", "out", "--extrude", thickness).status == 0


def test_inputs_are_safe_under_any_name(cli):
    Path("links").mkdir()
    for name, other in ("ab", "ba"):
        Path(f"{name}.json").write_bytes(Path("part.json").read_bytes())
        Path("links", f"{name}.json").symlink_to(Path("out", f"{other}.json").absolute())
    assert cli("sketch", "convert", "a.json", "b.json", "-o", "out").status == 0
    outcome = cli("sketch", "convert", "links/a.json", "links/b.json", "-o", "out", "--json")
    assert all("would replace this input" in record["error"] for record in outcome.records)
    assert cli("sketch", "convert", "part.json", "-o", "./part.json").status == 1


def test_permissions_and_links_are_kept():
    real = Path("real.txt")
    real.write_text("old")
    real.chmod(0o600)
    Path("soft.txt").symlink_to(real)
    write_text("soft.txt", "new")
    assert Path("soft.txt").is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    Path("hard.txt").hardlink_to(real)
    write_text("hard.txt", "newer")
    assert real.read_text() == "newer"


def test_files_appear_together_or_not_at_all():
    Path("out/a").write_text("old")
    with pytest.raises(ShapeliftError, match="out/c"), together():
        for name in "abc":
            write_text(f"out/{name}", "new")
        Path("out/c").mkdir()  # too late for any check before the renames
    Path("out/c").rmdir()
    assert contents() == {"a": b"old"}


@pytest.mark.parametrize(
    ("out", "cause"), [("part.json/x.json", "name of its folder"), ("x" * 245 + ".json", "shorter name")]
)
def test_an_impossible_place_is_named(cli, out, cause):
    assert cause in cli("sketch", "convert", "part.json", "-o", out, "--preview").stderr
    assert sorted(os.listdir()) == ["out", "part.json"]  # noqa: PTH208
