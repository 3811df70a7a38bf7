import cmath
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora import families
from corpora.families import FAMILIES, arc, around, box, corners, holes, moved, path, spread
from corpora.later_families import LATER_FAMILIES
from harness import freecad
from shapelift.sketch import (
    Constraint,
    Sketch,
    Spline,
    Text,
    annotate,
    constrain,
    diagnose,
    extrude,
    parameter_table,
    roughened,
)
from shapelift.sketch.autoconstrain.design.quantities import CURVED, Elimination, Quantity
from shapelift.sketch.measures import same_drawing, sound_edit

BY_NAME = {each.name: each for each in FAMILIES + LATER_FAMILIES}


def drawn(curves):
    return Sketch([replace(each, id=f"{each.type[0]}{number}") for number, each in enumerate(curves, 1)])


def designed(name):
    return constrain(BY_NAME[name].draw(BY_NAME[name].values()))


def centers(sketch):
    return [complex(*each.center) for each in sketch.primitives if each.type == "circle"]


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("motor_mount", {"w": "width", "pitch": "hole_pitch", "inset": "hole_inset", "r": "corner_radius"}),
        ("flange", {"circle": "bolt_circle"}),
        ("crank", {"length": "center_distance"}),
        ("open_box", {"w": "width", "stock": "thickness"}),
        ("perforated", {"px": "hole_pitch_x", "py": "hole_pitch_y"}),
        ("chamfered", {"gap": "slot_width", "length": "slot_length", "chamfer": "chamfer"}),
        ("gasket", {"wall": "wall"}),
        ("cog", {"outer": "outer_diameter", "root": "root_diameter"}),
        ("t_slot_side", {"depth": "notch_depth", "pitch": "pitch"}),
        ("twin_fans", {"apart": "hole_pitch_2", "pitch": "hole_pitch"}),
        ("z_plate", {"w": "width", "t": "thickness"}),
        ("picture_frame", {"border": "wall"}),
        ("spoked_wheel", {"spoke": "spoke_width"}),
    ],
)
def test_an_edit_draws_what_the_program_would(name, names):
    family, result = BY_NAME[name], designed(name)
    values = family.values()
    assert len(set(result.independent_parameters) - {"x", "y"}) == len(values)
    for theirs, ours in names.items():
        edited = result.solve(**{ours: 1.05 * values[theirs]})
        assert edited.fully_constrained
        assert same_drawing(edited.sketch, family.draw(values | {theirs: 1.05 * values[theirs]}), 1e-6)


@settings(max_examples=15)
@given(st.sampled_from(families.tuning_families()), st.integers(0, 1000))
def test_the_order_of_the_curves_changes_no_parameter(family, seed):
    results = [constrain(family.draw(family.values(), each)) for each in (2 * seed, 2 * seed + 2)]
    first, second = (sorted(each.independent_parameters.values()) for each in results)
    assert first == pytest.approx(second)
    assert Sketch.from_dict(results[0].to_dict()) == results[0]


def test_only_what_is_linear_is_an_exact_formula():
    point, rows = Quantity(3 + 4j, {0: 1, 1: 1j}), Elimination()
    assert rows.take(point.along(1).terms, -2)
    assert rows.take(point.length().terms, -3)
    assert not rows.take(point.along(1j).terms)
    assert rows.reduced(point.along(1).terms) == {-2: 1}
    rise = rows.reduced(point.along(1j).terms)
    assert (rise[-2], rise[-3]) == pytest.approx((-3 / 4, 5 / 4))
    assert CURVED in rise


def test_a_free_shape_moves_as_a_whole_and_text_is_kept():
    blob = Spline("", ((5, 0), (9, 7), (-2, 9), (-8, -3), (5, 0)), (0, 0, 0, 0, 0.5, 1, 1, 1, 1))
    star = path(*(families.polar(4 + 0.37 * step**2 % 4, 17 * step + step % 3) for step in range(21)))
    drawing = drawn([*box(120, 60), *moved([blob], 40), *moved(star, -40), Text("", (-5, 20), "A1", 4)])
    result = constrain(drawing)
    wide = result.solve(width=150).sketch
    assert len(result.independent_parameters) <= 8
    for before, after in zip(drawing.primitives[4:], wide.primitives[4:], strict=True):
        assert after.length == pytest.approx(before.length)
    assert wide["s5"].start[0] - drawing["s5"].start[0] == pytest.approx(15)


def test_a_free_outline_stretches_to_its_new_width():
    poles = ((50, 0), (50, 40), (-30, 30), (-60, -10), (10, -40), (50, -20), (50, 0))
    result = constrain(drawn([Spline("", poles, (0, 0, 0, 0, 1, 2, 3, 4, 4, 4, 4)), *holes(6, 0)]))
    wide = result.solve(width="+20").sketch
    assert np.ptp(wide.bounds[::2]) == pytest.approx(np.ptp(result.bounds[::2]) + 20, abs=0.1)
    assert wide["c2"].radius == pytest.approx(3)


def test_holes_keep_their_size_in_an_outline_of_concentric_arcs():
    ends = [
        cmath.rect(*each) for each in ((150, 1.2), (150, 1.9), (120, 1.9), (120, 2.6), (70, 2.6), (70, 1.7))
    ]
    arcs = [*arc(0, *ends[:2]), *arc(0, *ends[2:4]), *arc(0, ends[5], ends[4])]
    lines = [*path(*ends[1:3], closed=False), *path(*ends[3:5], closed=False)]
    lines += path(ends[5], complex(ends[0].real, ends[5].imag), ends[0], closed=False)
    screws = holes(3, *(cmath.rect(*each) for each in ((148, 1.25), (148, 1.6), (118, 2.27), (72, 2.26))))
    edit = constrain(drawn([*arcs, *lines, *screws])).solve(width="+15")
    assert edit.solved
    assert [each.radius for each in edit.sketch.primitives[-4:]] == pytest.approx([1.5] * 4)


def test_holes_in_an_island_go_with_it():
    poles = ((90, 0), (90, 70), (-50, 60), (-110, -20), (20, -80), (90, -40), (90, 0))
    island = [*box(60, 40), *holes(3, -27.5 + 5j), *holes(4, 27 - 7j)]
    result = constrain(drawn([Spline("", poles, (0, 0, 0, 0, 1, 2, 3, 4, 4, 4, 4)), *island]))
    wide = result.solve(width="+20").sketch
    assert wide.bounds[2] - result.bounds[2] == pytest.approx(20, abs=0.1)
    assert wide["c7"].center[0] - wide["c6"].center[0] == pytest.approx(54.5)


def test_parts_make_room_for_each_other():
    result = constrain(drawn([*box(50, 30), *box(40, 25, 50), *box(20, 22, 90), *box(48, 20, 40j)]))
    wide = result.solve(width=80).sketch
    assert sound_edit(result, wide)
    assert wide.bounds[2] - result.bounds[2] == pytest.approx(30)
    assert wide["l13"] == result["l13"]


def test_a_part_in_the_hollow_of_another_goes_with_it():
    cup = path(0, 100, 100 + 60j, 80 + 60j, 80 + 20j, 20 + 20j, 20 + 60j, 60j)
    result = constrain(drawn([*cup, *box(50, 30, 50 + 40j)]))
    assert sound_edit(result, result.solve(width=110).sketch)


def test_a_part_that_is_run_into_moves_aside():
    wedge = path(0, 100, 100 + 80j)
    result = constrain(drawn([*wedge, *holes(20, 30 + 39j)]))
    low = result.solve(height=40)
    assert "to make room" in low.notes[0]
    assert low.fully_constrained
    assert sound_edit(result, low.sketch)
    assert low.sketch.solve(height=41).solved


def test_curves_that_are_drawn_twice_move_together():
    teeth = [families.polar(30 + step % 2 * 3 + 0.1 * (step % 7), 9 * step) for step in range(40)]
    gear = path(*((each, 0.7) for each in teeth))
    result = constrain(drawn([*gear, *(replace(each, fill="#ffffff") for each in gear)]))
    wide = result.solve(width=1.1 * result.dimensions["width"].value).sketch
    assert np.ptp(wide.bounds[1::2]) == pytest.approx(1.1 * np.ptp(result.bounds[1::2]), rel=1e-3)
    for first, second in zip(wide.primitives[:80], wide.primitives[80:], strict=True):
        assert first.along(0.5) == pytest.approx(second.along(0.5))


def test_a_part_that_shares_an_edge_stays_on_it():
    result = constrain(drawn([*box(60, 40), *path(30 - 9j, 55 - 9j, 55 + 12j, 30.05 + 12j, closed=False)]))
    wide = result.solve(width=66).sketch
    for end in (wide["l5"].start, wide["l7"].end):
        assert end[0] == pytest.approx(wide["l3"].start[0], abs=0.1)


def test_a_hairline_gap_changes_no_parameter():
    outline = path(0.05, 80, 80 + 30j, 50 + 30j, 50 + 60j, 60j, 0, closed=False)
    result = constrain(drawn([*outline, *holes(6, 12 + 12j)]))
    wide = result.solve(width=90)
    assert wide.fully_constrained
    assert math.dist(wide.sketch["l1"].start, wide.sketch["l6"].end) == pytest.approx(0.05)
    assert sorted(result.independent_parameters.values()) == pytest.approx([6, 12, 30, 60, 80], abs=0.06)


def test_a_large_sheet_is_refused_with_a_range():
    others = (moved(box(9, 5 + at / 50), 60 + 12 * (at % 30) + 12j * (at // 30)) for at in range(90))
    result = constrain(drawn([*box(80, 60), *holes(22, 0), *families.joined(others)]))
    assert 22 < result.solve(width=10).working[0] < 22.5


def test_an_edit_that_breaks_the_part_is_refused_with_the_place_and_the_range():
    result = constrain(drawn([*box(80, 60), *holes(22, 0), *holes(3.2, *corners(31, 31))]))
    refused = result.solve(width=20)
    assert not refused.solved
    assert refused.sketch == result
    assert 34.2 <= refused.working[0] < 34.5
    assert min(abs(complex(*refused.place) - each) for each in corners(31, 31)) == pytest.approx(1.6)
    assert "would cross" in refused.notes[0]
    assert result.solve(width=refused.working[0]).solved
    assert not result.solve(hole_pitch=200).solved  # the holes jump clean out of the part


def test_an_outline_that_would_open_is_refused():
    lines = drawn(box(40, 20)).adding(Constraint("distance", ("l2",), 40.0, "base"))
    assert "would open" in lines.solve(base=50).notes[0]


def test_what_follows_from_a_parameter_can_be_set():
    link = designed("crank")
    assert "width" not in link.independent_parameters
    longer = link.solve(width=106).sketch
    assert longer.independent_parameters["center_distance"] == pytest.approx(82)
    plate = designed("motor_mount")
    (alias,) = (name for name in plate.dimensions if name[0] == "a" and name.endswith("_radius"))
    assert plate.solve(**{alias: 5}).sketch.independent_parameters["corner_radius"] == 5


def test_drawn_and_written_sizes_become_parameters():
    drawing = drawn([*box(80, 40), *holes(6, *spread(2, 70))])
    pair = "c5.center", "c6.center"
    assert 5 in constrain(drawing).independent_parameters.values()
    marked = constrain(drawing.adding(Constraint("distance", pair, 70.0, driving=False)))
    assert marked.independent_parameters["hole_pitch"] == 70
    sized = constrain(
        drawing, sizes=[Constraint("distance", ("l2",), 84.0), Constraint("distance", pair, 60.0)]
    )
    assert (sized.independent_parameters["width"], sized.independent_parameters["hole_pitch"]) == (84, 60)
    assert sum(centers(sized)).real == pytest.approx(sized.bounds[0] + sized.bounds[2])


def test_rough_patterns_are_made_exact():
    drawing = drawn([*holes(100, 0), *around(holes(9, 36), 6, 10)])
    rim, *ring = centers(constrain(roughened(drawing, np.random.default_rng(0), 0.005), rough=True))
    assert np.ptp(abs(np.diff(ring))) < 1e-6
    assert np.ptp(abs(np.subtract(ring, rim))) < 1e-6


def test_previews_and_tables_show_parameters_only():
    result = designed("perforated")
    assert 3 <= len(annotate(result, marks=False)) <= len(result.independent_parameters) == 5
    (row,) = (each for each in parameter_table(result) if each.name.endswith("diameter"))
    assert (row.value, len(row.drives)) == (5, 48)


def test_a_sliver_does_not_open_the_outline():
    result = constrain(drawn([*path(0, 80, 80 + 4e-5j, 70 + 50j, 50j), *holes(8, 30 + 25j)]), arcs=False)
    wide = result.solve(width=90)
    assert wide.fully_constrained
    assert math.isclose(np.ptp(extrude(wide.sketch, 3).vertices[:, 0]), 90, abs_tol=1e-3)


@pytest.mark.skipif(not freecad.FREECADCMD, reason="FreeCAD is not inslowed")
def test_freecad_finds_designs_fully_constrained():
    results = [designed(name) for name in ("motor_mount", "crank", "box_side", "adjuster", "keyed_hub")]
    assert all(diagnose(each).fully_constrained for each in results)
    assert all(each.solved and each.fully_constrained for each in freecad.judge(results))
