import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.parts import held_out_sketches, sheet_of_parts
from harness import freecad
from shapelift import ShapeliftError
from shapelift.sketch import (
    Arc,
    Circle,
    Constraint,
    Line,
    Point,
    Score,
    Sketch,
    constrain,
    diagnose,
    generate_part,
    intent_score,
    load,
    roughened,
    solve,
)
from shapelift.sketch.autoconstrain.design.recovery import largest_shift
from tests.sketch.parts import plate

seeds = st.integers(10**6, 10**7)  # beyond the parts that were trained on


def bare(sketch):
    return replace(sketch, constraints=())


def box(width=80, height=50, left=0, bottom=0):
    corners = [(left + x, bottom + y) for x, y in ((0, 0), (width, 0), (width, height), (0, height))]
    return [Line(f"l{side}", corners[side], corners[(side + 1) % 4]) for side in range(4)]


def drilled_plate():
    places = [(10, 10), (70, 10), (70, 40), (10, 40)]
    return Sketch([*box(), *(Circle(f"c{number}", place, 3) for number, place in enumerate(places))])


def assert_finished(sketch):
    state = diagnose(sketch.checked())
    assert state.fully_constrained
    assert not state.redundant
    assert not state.partly_redundant


@given(seeds)
def test_exact_input_is_fully_constrained_and_does_not_move(seed):
    drawing = bare(generate_part(seed))
    result = constrain(drawing)
    assert_finished(result)
    assert [each.id for each in result.primitives] == [each.id for each in drawing.primitives]
    assert largest_shift(drawing, result) < 1e-6 * drawing.size
    assert all(0 < each.confidence <= 1 for each in result.constraints if not each.is_dimension)


@given(seeds)
def test_rough_input_is_fully_constrained_and_stays_near(seed):
    drawing = roughened(generate_part(seed), np.random.default_rng(seed))
    result = constrain(drawing, rough=True)
    assert_finished(result)
    for before, after in zip(drawing.primitives, result.primitives, strict=True):
        if isinstance(before, Line):
            assert math.dist(before.start, after.start) < 0.05 * drawing.size


def test_rough_plate_comes_back_closed_square_and_with_equal_holes():
    result = constrain(roughened(drilled_plate(), np.random.default_rng(1), 0.006), rough=True)
    sides = result.primitives[:4]
    for side, following in zip(sides, sides[1:] + sides[:1], strict=True):
        assert side.end == pytest.approx(following.start)
        assert math.remainder(side.angle, math.pi / 2) == pytest.approx(0, abs=1e-9)
    assert np.ptp([hole.radius for hole in result.primitives[4:]]) < 1e-9
    assert result.notes[0].startswith("Moved points by up to")


def test_a_wider_plate_keeps_its_holes_at_its_corners():
    wide = solve(constrain(drilled_plate()), {"width": 120}).sketch
    assert wide.bounds == pytest.approx((0, 0, 120, 50))
    assert [wide[f"c{number}"].center[0] for number in range(4)] == pytest.approx([10, 110, 110, 10])


@pytest.mark.parametrize("left", [-40, 500])
def test_a_centred_part_stays_centred_and_another_keeps_its_corner(left):
    wide = solve(constrain(Sketch(box(left=left, bottom=7))), {"width": 100}).sketch
    assert wide.bounds == pytest.approx((-50, 7, 50, 57) if left < 0 else (500, 7, 600, 57))


def test_nearly_all_dimensions_can_change_by_a_tenth():
    results = [constrain(bare(generate_part(10**6 + seed))) for seed in range(25)]
    solved = [
        solve(result, {name: value * factor}, explain=False).solved
        for result in results
        for name, value in result.independent_parameters.items()
        for factor in (0.9, 1.1)
    ]
    assert np.mean(solved) >= 0.98


def test_own_constraints_and_names_stay():
    own = (Constraint("parallel", ("l0", "l2")), Constraint("diameter", ("c0",), 6.0, "width"))
    result = constrain(drilled_plate().adding(*own))
    assert_finished(result)
    assert result.constraints[:2] == own
    assert result.dimensions["width_2"].value == 80
    assert constrain(plate()) == plate()


def test_kinds_dimensions_and_confidence_can_be_chosen():
    result = constrain(
        drilled_plate(), kinds=["coincident", "perpendicular"], dimensions=False, min_confidence=0
    )
    assert {each.type for each in result.constraints} == {"coincident", "perpendicular"}
    strict = constrain(drilled_plate(), min_confidence=0.9)
    assert min(each.confidence for each in strict.constraints if not each.is_dimension) >= 0.9
    assert_finished(strict)


@pytest.mark.parametrize("method", ["pointer", "rules"])
def test_other_methods_find_the_outline(method):
    result = constrain(drilled_plate(), method=method)
    assert_finished(result)
    assert sum(each.type == "coincident" for each in result.constraints) >= 4


def test_a_gap_is_reported_and_closing_it_spares_a_precise_drawing():
    holes = [Circle(f"c{n}", (10 + 12 * n, 25 + 0.4 * (n == 3)), 3 + 0.2 * (n == 4)) for n in range(6)]
    first, *others = box()
    drawing = Sketch([replace(first, end=(79.6, 0)), *others, *holes])
    assert "1 small gap open" in constrain(drawing).notes[0]
    mended = constrain(drawing, rough=True)
    assert mended["l0"].end == pytest.approx(mended["l1"].start)
    assert mended["c3"].center[1] == pytest.approx(25.4)
    assert mended["c4"].radius == pytest.approx(3.2)


def test_a_file_saved_with_four_decimals_keeps_its_right_angles():
    turn = complex(math.cos(0.4), math.sin(0.4))

    def saved(point):
        turned = complex(*point) * turn
        return round(turned.real, 4), round(turned.imag, 4)

    result = constrain(Sketch([each.mapped(saved) for each in box(8, 5, 1, 1)]), min_confidence=0.05)
    assert len(result.dimensions) <= 5


@pytest.mark.parametrize("rough", [False, True])
@pytest.mark.parametrize(
    "primitives",
    [
        [Point("p", (0, 0))],
        [Line("dot", (1, 1), (1, 1)), Line("l", (1, 1), (3, 1))],
        [Arc("whole", (0, 0), (1, 0), (1, 0))],
        [Arc("a", (0, 0), (1, 0), (-1, 0)), Arc("b", (0, 0), (-1, 0), (1, 0))],
        [Arc("flat", (0, -1e6), (1, 0), (-1, 0)), Line("l", (1, 0), (0, 1))],
        [Circle(f"c{number}", (1, 1), 1) for number in range(12)],
        [*box(), *(replace(each, id=f"{each.id}b") for each in box())],
        box(left=1e7, bottom=-3e6),
        box(8e-7, 5e-7),
    ],
)
def test_awkward_geometry(primitives, rough):
    assert_finished(constrain(Sketch(primitives), rough=rough))


def test_a_sheet_of_parts_is_constrained_whole():
    sheet = sheet_of_parts(300)
    assert_finished(constrain(sheet))
    assert_finished(constrain(roughened(sheet, np.random.default_rng(0), 0.1 / sheet.size), rough=True))


@pytest.mark.parametrize(
    ("sketch", "options", "message"),
    [
        (Sketch(), {}, "empty"),
        (plate().adding(Constraint("radius", ("a1",), 9.0)), {}, "own constraints cannot be solved"),
        (plate(), {"kinds": ["tangential"]}, "Use some of: coincident"),
        (plate(), {"tolerance": 2}, "share of the sketch's size"),
        (plate(), {"tolerance": math.nan}, "share of the sketch's size"),
        (plate(), {"min_confidence": 50}, "from 0 to 1"),
        (plate(), {"method": "magic"}, "ranker, pointer, rules"),
        (plate(), {"model": "no-such-run"}, "holds no trained sketch model"),
    ],
)
def test_bad_input_is_explained(sketch, options, message):
    with pytest.raises(ShapeliftError, match=message):
        constrain(sketch, **options)


def test_constraining_does_not_import_torch():
    script = "import sys; from shapelift.sketch import constrain, generate_part"
    script += "; constrain(generate_part(0)); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_wrench(data):
    (path,) = data.unpacked("sketch/profiles").rglob("wrench.dxf")
    result = constrain(load(path))
    assert_finished(result)
    longer = result.solve(width=1.3 * result.dimensions["width"].value)
    assert longer.solved
    assert longer.sketch.size == pytest.approx(1.3 * result.size, rel=0.01)


def test_real_sketches_match_their_designers_and_satisfy_freecad(data):
    designs = held_out_sketches(40)
    results, related = (
        [constrain(bare(each), dimensions=flag) for each in designs] for flag in (True, False)
    )
    score = sum(
        (intent_score(ours.constraints, theirs) for ours, theirs in zip(related, designs, strict=True)),
        Score(),
    )
    assert score.f1 > 0.85
    if not freecad.FREECADCMD:
        pytest.skip("FreeCAD is not installed")
    assert sum(each.solved and each.fully_constrained for each in freecad.judge(results)) >= 39


def test_holes_stay_with_their_own_part():
    small = [replace(each, id=f"s{each.id}") for each in box(20, 30, left=-33, bottom=17)]
    drawing = Sketch([*box(), *small, Circle("hole", (-21, 22), 2)])
    result = constrain(drawing, kinds=["coincident", "horizontal", "vertical"])
    assert result.dimensions["part2_width"].value == 20
    tall = solve(result, {"height": 90}).sketch
    assert np.subtract(tall["hole"].center, tall["sl0"].start) == pytest.approx((12, 5))
