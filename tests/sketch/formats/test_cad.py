"""FreeCAD and SolveSpace files. The checks in those programs skip where they are not installed."""

import math
from dataclasses import replace

import pytest

from corpora.constrained_sketches import samples
from harness import freecad, solvespace
from harness.freecad_originals import agrees, original_verdicts
from shapelift.sketch import Circle, Constraint, SketchBuilder, diagnose, load, load_all, solve
from tests.sketch.parts import EVERY_CONSTRAINT, PLATE_AREA, loose_parts, plate, shape

needs_freecad = pytest.mark.skipif(not freecad.FREECADCMD, reason="FreeCAD is not installed")
needs_solvespace = pytest.mark.skipif(not solvespace.SOLVESPACE_CLI, reason="SolveSpace is not installed")


@pytest.fixture(scope="module")
def examples():
    return [plate(), *(solve(loose_parts().adding(each)).sketch for each, _ in EVERY_CONSTRAINT)]


def document(tmp_path, geometry, constraints=(), external=""):
    """A Document.xml as FreeCAD 0.15 writes it. A constraint is type, value, then geometry and position."""
    keys = ("Type", "Value", "First", "FirstPos", "Second", "SecondPos")
    rows = "".join(
        "<Constrain " + " ".join(f'{k}="{v}"' for k, v in zip(keys, row, strict=False)) + "/>"
        for row in constraints
    )
    shapes = "".join(f'<Geometry><Construction value="0"/>{each}</Geometry>' for each in geometry)
    (tmp_path / "Document.xml").write_text(
        '<Document><ObjectData><Object name="Sketch"><Properties>'
        f'<Property name="Geometry"><GeometryList>{shapes}</GeometryList></Property>'
        f'<Property name="ExternalGeo"><Geometry/><Geometry/>{external}</Property>'
        f'<Property name="Constraints"><ConstraintList>{rows}</ConstraintList></Property>'
        "</Properties></Object></ObjectData></Document>"
    )
    return load(tmp_path / "Document.xml")


def test_a_round_trip_keeps_shape_freedom_and_names(tmp_path, examples):
    for sketch in examples:
        sketch.save(tmp_path / "part.FCStd")
        back = load(tmp_path / "part.FCStd")
        assert shape(back)[: len(sketch.primitives)] == pytest.approx(shape(sketch))
        state = diagnose(back)
        assert (state.solved, state.dof, state.redundant) == (True, diagnose(sketch).dof, ())
        assert sketch.dimensions.keys() <= back.dimensions.keys()


def test_an_arc_seen_from_behind_and_its_angle(tmp_path):
    arc = f'<ArcOfCircle CenterX="0" CenterY="0" NormalZ="-1" Radius="2" EndAngle="{math.pi / 2}"/>'
    sketch = document(tmp_path, [arc], [(9, math.pi / 2, 0, 0)])
    assert (*sketch["a1"].start, *sketch["a1"].end) == pytest.approx((0, 2, -2, 0))
    assert sketch.solve(Constraint1=60).sketch["a1"].sweep == pytest.approx(math.pi / 3)


def test_external_geometry_is_fixed_where_the_file_holds_it(tmp_path):
    edge = '<Geometry><LineSegment StartX="0" StartY="1" EndX="5" EndY="1"/></Geometry>'
    sketch = document(
        tmp_path, ['<GeomPoint X="2" Y="1"/>'], [(13, 0, 0, 1, -3, 0), (13, 0, 0, 1, -4, 0)], edge
    )
    assert sketch["l1"].construction
    assert list(map(str, sketch.constraints)) == ["fix(l1)", "on(p1, l1)"]
    assert "1 constraint on external geometry" in sketch.notes[0]


def test_a_periodic_spline_is_closed_and_stays_joined(tmp_path):
    poles = "".join(f'<Pole X="{x}" Y="{y}"/>' for x, y in ((9, 0), (0, 9), (-9, 0), (0, -9)))
    knots = "".join(f'<Knot Value="{value}" Mult="1"/>' for value in range(5))
    sketch = document(tmp_path, [f'<BSplineCurve Degree="3" IsPeriodic="1">{poles}{knots}</BSplineCurve>'])
    assert sketch.bounds == pytest.approx((-6, -6, 6, 6), abs=0.01)
    assert sketch["s1"].closed


def test_a_split_keeps_outlines_whole(tmp_path):
    notes = plate().save(tmp_path / "part.FCStd", split=3)
    assert [len(each.primitives) for each in load_all(tmp_path / "part.FCStd")] == [5, 1]
    assert "1 constraint between" in notes[0]


@needs_freecad
def test_freecad_solves_every_constraint_and_nothing_moves(examples):
    verdicts = freecad.judge(examples)
    assert all(each.solved and each.moved < 1e-7 for each in verdicts)
    assert verdicts[0].fully_constrained
    assert set(verdicts[0].names) == set(plate().dimensions)


@needs_freecad
def test_freecad_gets_no_redundancy_but_does_see_a_conflict():
    extras = Constraint("parallel", ("l1", "l3")), Constraint("distance_x", ("l3",), 41)
    redundant, conflicting = freecad.judge([plate().adding(each) for each in extras])
    assert redundant.solved
    assert not conflicting.solved


@needs_freecad
def test_freecad_builds_the_solid(tmp_path):
    gapped = replace(plate(), constraints=()).without("l3")
    draft = SketchBuilder(gapped)
    draft.line((0, 1e-4), (40, 0))
    cases = [
        (plate(), None),
        (draft.sketch, None),
        (plate(), 3),
        (plate().adding(Circle("far", (60, 0), 1)), None),
    ]
    paths = [tmp_path / f"{number}.FCStd" for number in range(len(cases))]
    for (sketch, split), path in zip(cases, paths, strict=True):
        sketch.save(path, extrude=2, split=split)
    areas = [each.volume / 2 for each in freecad.judge_files(paths)]
    assert areas == pytest.approx([PLATE_AREA] * 3 + [PLATE_AREA + math.pi], rel=1e-4)


@needs_freecad
def test_freecad_agrees_on_real_sketches(data):
    found = [each for each in samples("freecad_permissive", 40) if not each.sketch.notes][:50]
    solutions = [solve(each.sketch) for each in found]
    assert sum(map(agrees, solutions, original_verdicts(found))) >= 45
    assert all(
        each.solved and each.moved < 1e-5 for each in freecad.judge([each.sketch for each in solutions])
    )


@needs_solvespace
def test_solvespace_regenerates_every_constraint_and_nothing_moves(examples):
    assert max(solvespace.movements(examples)) < 1e-6


@needs_solvespace
def test_dimensions_are_live_in_solvespace(tmp_path):
    path = tmp_path / "part.slvs"
    plate().save(path)
    assert b"Constraint.comment=width\n" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"valA=40.0", b"valA=44.0"))
    solvespace.regenerate([path])
    assert max(solvespace.parameters(path).values()) == pytest.approx(44)


@needs_solvespace
def test_solvespace_regenerates_real_sketches(data):
    sketches = [solve(each.sketch).sketch for each in samples("freecad_permissive", 15)[:20]]
    assert max(solvespace.movements(sketches)) < 1e-5
