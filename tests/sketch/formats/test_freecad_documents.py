"""Spreadsheets, free curves, and changing a sketch inside its document, in each FreeCAD that is installed."""

import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import trimesh

from harness import freecad
from shapelift import ShapeliftError
from shapelift.sketch import Sketch, SketchBuilder, constrain, diagnose, extrude, load, load_all, save_all
from tests.sketch.parts import arched_plate, plate


@pytest.fixture(scope="module", params=freecad.INSTALLATIONS)
def made(request, tmp_path_factory):
    """A FreeCAD program, and the document that it makes of `part_script.py`."""
    folder = tmp_path_factory.mktemp("freecad")
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
    script = Path(__file__).with_name("part_script.py")
    subprocess.run([request.param, script], env=environment, capture_output=True, check=True)
    return request.param, folder / "part.FCStd"


def test_parameters_and_free_curves_come_back_from_a_new_document(tmp_path):
    arched_plate().in_units("in").save(tmp_path / "part.FCStd")
    back = load(tmp_path / "part.FCStd")
    assert (str(diagnose(back)), back.notes) == ("solved, fully constrained", ())
    wider = back.solve(width=48).sketch
    assert (wider["c1"].radius, *wider["c1"].center) == pytest.approx((2.4, 24, 10))
    assert wider["s1"].extremes[1] == pytest.approx((24, 27.5))


def test_an_ellipse_follows_its_axis(tmp_path):
    draft = SketchBuilder()
    oval = draft.ellipse((0, 0), 20, 10)
    draft.constrain("distance_x", oval.center, f"{oval}.major", name="half")
    draft.constrain("coincident", oval.center, "origin")
    draft.constrain("on", f"{oval}.major", "x_axis")
    draft.sketch.save(tmp_path / "part.FCStd")
    assert load(tmp_path / "part.FCStd").solve(half=30).sketch.bounds == pytest.approx((-30, -10, 30, 10))


@pytest.mark.parametrize("program", freecad.INSTALLATIONS)
def test_one_cell_changes_the_part(tmp_path, program):
    arched_plate().save(tmp_path / "part.FCStd", extrude=2)
    [verdict] = freecad.judge_files([tmp_path / "part.FCStd"], {"width": "50"}, program)
    mesh = extrude(arched_plate().solve(width=50).sketch, 2)
    assert (verdict.fully_constrained, verdict.failed) == (True, [])
    assert verdict.extent == pytest.approx((50, 27.5, 2), abs=1e-3)
    assert verdict.volume == pytest.approx(trimesh.Trimesh(mesh.vertices, mesh.faces).volume, rel=0.01)


def test_an_edit_goes_into_the_document_and_freecad_rebuilds_it(tmp_path, made):
    program, path = made
    outline, loose = load_all(path)
    assert outline.independent_parameters.keys() >= {"width", "tall", "count"}
    edits = [
        {"width": 60},
        {"height": 30},
        {"count": 4},
        {"width": "2 * tall + 5"},
    ]
    paths = [tmp_path / f"{number}.FCStd" for number in range(len(edits) + 2)]
    for values, target in zip(edits, paths, strict=False):
        outline.solve(**values).sketch.save(target)
    through_json = Sketch.from_dict(outline.solve(width=50).sketch.to_dict())
    through_json.without("c1").save(paths[-2], into=path)
    save_all([outline.solve(width=70).sketch, constrain(loose)], paths[-1])
    before, *verdicts = freecad.judge_files([path, *paths], program=program)
    assert [each.failed for each in verdicts] == [[]] * 6
    # The sketch stands on the XZ plane.
    widths, heights = ([each.extent[axis] for each in verdicts] for axis in (0, 2))
    assert (widths, heights) == (
        pytest.approx([60, 40, 40, 45, 50, 70]),
        pytest.approx([20, 30, 20, 20, 20, 20]),
    )
    assert verdicts[2].volume < before.volume - 100
    assert [each.objects - before.objects for each in verdicts] == [0, 0, 0, 0, 0, 1]
    assert verdicts[-1].fully_constrained
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(paths[0]) as new:
        assert [old.read(name) == new.read(name) for name in old.namelist()].count(False) == 1


def test_an_unchanged_document_is_copied_and_never_replaced_by_a_bare_solid(tmp_path):
    path = tmp_path / "part.FCStd"
    plate().save(path, extrude=2)
    content, sketch = path.read_bytes(), load(path)
    sketch.solve().sketch.save(path)
    with pytest.raises(ShapeliftError, match="other objects"):
        sketch.save(path, extrude=5)
    with pytest.raises(ShapeliftError, match="no sketch named 'other'"):
        replace(plate(), name="other").save(path, into=path)
    assert path.read_bytes() == content


def test_two_sketches_saved_in_turn_keep_both_edits(tmp_path):
    path = tmp_path / "part.FCStd"
    save_all([plate(), plate()], path)
    for sketch, width in zip(load_all(path), (50, 60), strict=True):
        sketch.solve(width=width).sketch.save(path)
    assert [each.size for each in load_all(path)] == pytest.approx([50, 60])
