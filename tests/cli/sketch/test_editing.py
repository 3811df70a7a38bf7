import pytest
import trimesh

from shapelift.sketch import Constraint, load, load_all, save_all
from tests.sketch.parts import PLATE_AREA, plate


@pytest.fixture
def source(tmp_path):
    plate().save(tmp_path / "my plate.json")
    return tmp_path / "my plate.json"


def test_solve_sets_a_dimension(cli, source, tmp_path):
    outcome = cli(
        "sketch",
        "solve",
        source,
        "-o",
        tmp_path / "wide.FCStd",
        "--set",
        "width = 2in",
        "--json",
        "--preview",
    )
    [record] = outcome.records
    assert (outcome.status, record["solved"], record["dof"]) == (0, True, 0)
    assert load(tmp_path / "wide.FCStd").size == pytest.approx(50.8)
    assert (tmp_path / "wide.preview.png").exists()


def test_a_conflict_is_listed_and_the_batch_goes_on(cli, source, tmp_path):
    plate().adding(Constraint("distance_x", ("l3",), 41, "other")).save(tmp_path / "bad.json")
    outcome = cli(
        "sketch", "solve", tmp_path / "bad.json", source, "-o", tmp_path / "out", "--json", "--jobs", 1
    )
    bad, good = outcome.records
    assert (outcome.status, bad["ok"], len(bad["conflicting"]), good["ok"]) == (1, False, 2, True)
    assert all(words in bad["error"] for words in ("bad.json", "width", "other"))
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["my plate.json"]


@pytest.mark.parametrize("format", ["json", "FCStd", "slvs", "dxf", "svg", "preview.svg", "png"])
def test_convert_to_each_format(cli, source, tmp_path, format):
    assert cli("sketch", "convert", source, "-o", tmp_path / "out", "--format", format).status == 0
    written = (tmp_path / "out" / f"my plate.{format}").read_bytes()
    assert (b"width = 40" in written) == (format == "preview.svg")


@pytest.mark.parametrize("name", ["solid.stl", "solid.dxf"])
def test_extrude(cli, source, tmp_path, name):
    cli("sketch", "convert", source, "-o", tmp_path / name, "--extrude", 3)
    assert trimesh.load(tmp_path / "solid.stl").volume == pytest.approx(3 * PLATE_AREA, rel=1e-4)


def test_each_sketch_of_a_document_gets_a_file_and_its_own_settings(cli, tmp_path):
    plate().save(tmp_path / "parts.FCStd", split=3)
    assert (
        cli("sketch", "solve", tmp_path / "parts.FCStd", "-o", tmp_path / "out", "--set", "bore=8").status
        == 0
    )
    assert load(tmp_path / "out/parts-Sketch.json").size == 40
    assert load(tmp_path / "out/parts-Sketch001.json").size == pytest.approx(8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "out.json", "--set", "width"], "NAME=VALUE"),
        (["-o", "out.json", "--set", "depth=3"], "no dimension named 'depth'"),
        (["-o", "out.stl"], "--extrude"),
        (["-o", "out.stl", "--extrude", "-1"], "above 0"),
        (["-o", "my plate.json"], "--overwrite"),
    ],
)
def test_mistakes_get_one_error_and_no_file(cli, source, monkeypatch, options, words):
    monkeypatch.chdir(source.parent)
    outcome = cli("sketch", "solve", source, *options)
    assert outcome.status == 1
    assert words in " ".join(outcome.stderr.split())
    assert list(source.parent.iterdir()) == [source]


def test_lengths_take_units_and_settings_take_sums(cli, source, tmp_path):
    options = "--set", "width+=1cm", "--kerf", "0,2", "--extrude", "1/8in", "--json"
    [record] = cli("sketch", "solve", source, "-o", tmp_path / "cut.svg", *options).records
    assert record["dimensions"]["width"] == 50
    assert load(tmp_path / "cut.svg").size == pytest.approx(50.2)
    assert trimesh.load_mesh(tmp_path / "cut.stl").extents[2] == pytest.approx(3.175)


def test_no_note_advises_the_layer_option_once_it_is_given(cli, source, tmp_path):
    command = "sketch", "convert", source, "-o", tmp_path / "part.step", "--extrude", 3
    assert "--layer" in cli(*command).stderr
    assert "--layer" not in cli(*command, "--layer", "0", "--layer", "holes").stderr


def test_a_document_of_several_sketches_stays_one(cli, tmp_path):
    path = tmp_path / "part.FCStd"
    save_all([plate(), plate().without("width")], path)
    assert cli("sketch", "solve", path, "-o", path, "--set", "width=60", "--overwrite").status == 0
    assert [each.size for each in load_all(path)] == pytest.approx([60, 40])
    assert list(tmp_path.iterdir()) == [path]
