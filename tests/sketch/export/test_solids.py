"""STEP and OpenSCAD files, judged by FreeCAD and OpenSCAD where those are installed."""

import math

import numpy as np
import pytest
import trimesh

from harness import freecad, openscad
from shapelift.sketch import Circle, SketchBuilder, extrude
from shapelift.sketch.geometry.primitives import Ellipse, Line, Spline
from tests.sketch.parts import PLATE_AREA, arched_plate, plate


def volume(sketch):
    mesh = extrude(sketch, 2)
    return trimesh.Trimesh(mesh.vertices, mesh.faces).volume


@pytest.mark.parametrize("program", freecad.INSTALLATIONS)
def test_step_solids_are_valid_and_exact(tmp_path, program):
    weights = 1, math.sqrt(0.5), 1
    quarters = plate().adding(
        Ellipse("oval", (60, 0), (64, 0), (60, 8), (64, 0), (60, 8)),
        Spline("round", ((60, 8), (52, 8), (52, 0)), (0, 0, 0, 1, 1, 1), 2, weights),
        Line("base", (52, 0), (64, 0)),
    )
    overlapping = plate().adding(Circle("a", (25, 10), 2), Circle("b", (27, 10), 2))
    cases = [plate().in_units("in"), quarters, arched_plate(), overlapping]
    paths = [tmp_path / f"{number}'ü.step" for number in range(len(cases))]
    for sketch, path in zip(cases, paths, strict=True):
        sketch.save(path, extrude=2)
    verdicts = freecad.judge_files(paths, program=program)
    assert [each.volume for each in verdicts[:2]] == pytest.approx(
        [2 * PLATE_AREA, 2 * PLATE_AREA + 48 * math.pi], rel=1e-4
    )
    assert [each.volume for each in verdicts] == pytest.approx(list(map(volume, cases)), rel=5e-4)
    assert verdicts[0].surfaces == verdicts[3].surfaces == ["Cylinder", "Plane"]
    assert "BSplineSurface" in verdicts[2].surfaces


@pytest.mark.skipif(not openscad.OPENSCAD, reason="OpenSCAD is not installed")
@pytest.mark.parametrize("sketch", [plate(), arched_plate()])
def test_openscad_follows_a_parameter_as_the_solver_does(tmp_path, sketch):
    assert "closed form" not in " ".join(sketch.save(tmp_path / "part.scad", extrude=2))
    solid, wider = openscad.rendered(tmp_path / "part.scad", width=48), sketch.solve(width=48).sketch
    assert solid.volume == pytest.approx(volume(wider), rel=3e-4)
    assert np.ptp(solid.vertices, axis=0)[[0, 2]] == pytest.approx((48, 2))


def test_openscad_is_offered_only_what_has_a_closed_form(tmp_path):
    draft = SketchBuilder()
    base, slope, side = draft.polyline((0, 0), (4, 0), (0, 3), closed=True)
    for type, *refs in (("coincident", base.start, "origin"), ("horizontal", base), ("vertical", side)):
        draft.constrain(type, *refs)
    draft.constrain("distance", base, name="run")
    draft.constrain("distance", slope, name="slope")
    draft.constrain("diameter", draft.circle((1, 1), 0.5), name="größe 1")
    [note] = draft.sketch.save(tmp_path / "part.scad")
    assert "no closed form in run and slope" in note
    assert "run =" not in (tmp_path / "part.scad").read_text()
    assert "_gr_f6__df_e_20_1 = 1;" in (tmp_path / "part.scad").read_text()
