import math
from dataclasses import replace

import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.sketch import Circle, Line, SketchBuilder, extrude
from tests.sketch.parts import PLATE_AREA, plate

BOX = (0, 0), (40, 0), (40, 20), (0, 20)


def drawn(*paths, **style):
    """Polylines, which are closed unless they end with None."""
    draft = SketchBuilder()
    for path in paths:
        draft.polyline(*filter(None, path), closed=path[-1] is not None, **style)
    return replace(draft.sketch, constraints=())


def volume(sketch, height=2):
    mesh = extrude(sketch, height)
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert solid.is_volume
    return solid.volume


def test_a_plate_keeps_its_hole_and_its_true_size():
    assert volume(plate()) == pytest.approx(2 * PLATE_AREA, rel=1e-4)
    assert volume(plate().in_units("in")) == pytest.approx(2 * PLATE_AREA, rel=1e-4)


def test_islands_repeats_and_construction_geometry():
    extras = (
        Circle("island", (10, 10), 1),
        Line("again", (40, 0), (0, 0)),
        Line("axis", (-5, 9), (50, 9), True),
    )
    assert volume(plate().adding(*extras)) == pytest.approx(2 * (PLATE_AREA + math.pi), rel=1e-4)


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_holes_in_line_leave_no_cracks(cells):
    draft = SketchBuilder()
    draft.polyline((0, 0), (5, 0), (13, 0), (13, 13), (0, 13), closed=True)
    for x, y in cells:
        draft.rectangle((2 * x + 1, 2 * y + 1), (2 * x + 2, 2 * y + 2))
    assert volume(draft.sketch) == pytest.approx(2 * (169 - len(cells)))


@pytest.mark.parametrize(
    ("sketch", "words"),
    [
        (plate().without("l3"), r"open at \(0, 0\)"),
        (plate().adding(Circle("c2", (20, 0), 2)), r"cross or touch at \((18|22), 0\)"),
        (drawn(((0, 0), (9, 9), (9, 0), (0, 9))), r"crosses itself at \(4.5, 4.5\)"),
        (drawn(BOX, ((5, 5), (9, 5), (9, 9), (5, 9), (5, 6), None)), r"open at \(5, [56]\)"),
    ],
)
def test_a_faulty_outline_is_refused_with_the_place(sketch, words):
    with pytest.raises(ShapeliftError, match=words):
        extrude(sketch, 2)


@pytest.mark.parametrize(
    ("paths", "area", "words"),
    [
        ([BOX, ((0, 0), (5, 5), None)], 800, "1 open curve"),
        ([BOX, ((-5, 10), (45, 10), None)], 800, "1 open curve"),
        ([BOX, ((10, 0), (30, 0), None)], 800, "1 overlap"),
        ([(*BOX, (0, 0.05), None)], 800, "1 gap"),
        ([BOX, ((40, 5), (44, 5), (44, 9), (40, 9))], 816, "Merged"),
        ([BOX, ((40, 5), (44, 5), (44, 9), (40, 9), None)], 816, "Merged"),
        ([BOX, ((10, 0), (14, 0), (14, 4), (10, 4))], 784, "Merged"),
        ([BOX, ((5, 5), (9, 5), (9, 9), (5, 9)), ((7, 7), (11, 7), (11, 11), (7, 11))], 772, "Merged"),
        ([((0, 0), (40.5, 0), (40, -0.5), (40, 20), (0, 20))], 800, "1 kerf loop"),
        ([((-1, 0), (41, 0), None), ((40, -1), (40, 21), None), ((41, 20), (0, 20), (0, -1), None)], 800, ""),
    ],
)
def test_outlines_as_people_draw_them(tmp_path, paths, area, words):
    assert volume(drawn(*paths)) == pytest.approx(2 * area, rel=1e-5)
    assert words in " ".join(drawn(*paths).save(tmp_path / "part.3mf", extrude="1/8in"))


def test_a_slot_of_two_circles_and_two_lines_is_one_hole():
    slot = (
        Circle("a", (10, 10), 2),
        Circle("b", (20, 10), 2),
        Line("c", (10, 8), (20, 8)),
        Line("d", (10, 12), (20, 12)),
    )
    assert volume(drawn(BOX).adding(*slot)) == pytest.approx(2 * (800 - 40 - 4 * math.pi), rel=1e-4)


def test_engraving_is_not_cut_through():
    assert volume(drawn(BOX).adding(Circle("logo", (9, 9), 3, layer="ENGRAVE"))) == pytest.approx(1600)


def test_a_plate_of_many_holes_is_watertight_across_its_strips():
    holes = [
        Circle(f"c{x}_{y}", (2 + 1.7 * x + 0.11 * y, 1 + 1.5 * y), 0.5) for x in range(20) for y in range(12)
    ]
    sketch = drawn(((0, 0), (40, -1), (41, 20), (0, 19))).adding(*holes)
    assert volume(sketch) == pytest.approx(2 * (810 - 240 * math.pi / 4), rel=1e-3)


def test_a_closed_spline_that_overlaps_a_hole_is_merged_with_it():
    draft = SketchBuilder(drawn(BOX))
    draft.spline((30, 5), (38, 12), (26, 14), (30, 5))
    draft.rectangle((20, 8), (30.5, 8.01))
    assert volume(draft.sketch) == pytest.approx(2 * (800 - 15.1), abs=0.1)


@pytest.mark.parametrize(
    "square", [((40, 20), (44, 20), (44, 24), (40, 24)), ((9, 0), (11, 4), (9, 8), (7, 4))]
)
def test_outlines_that_meet_in_a_point_leave_no_shared_edge(square):
    area = 816 if square[0] == (40, 20) else 784
    assert volume(drawn(BOX, square)) == pytest.approx(2 * area, rel=3e-4)


def test_a_path_that_goes_there_and_back_is_drawn_once():
    sides = [(BOX[at - 1], BOX[at]) for at in range(4)]
    doubled = drawn(*((a, b, (b[0] + 1e-7, b[1]), a, None) for a, b in sides))
    assert volume(doubled) == pytest.approx(1600)


def test_a_part_that_stops_short_of_a_shared_edge_is_closed():
    assert volume(drawn(BOX, ((40.1, 5), (60, 5), (60, 15), (40.1, 15), None))) == pytest.approx(
        2000, rel=1e-3
    )


def test_a_hole_whose_corners_overshoot_towards_an_edge_is_cut():
    plate = (0, 0), (400, 0), (400, 200), (0, 200)
    upright = [((x, 1), (x, 23), None) for x in (10, 50)]
    level = [((7, y), (53, y), None) for y in (4, 20)]
    assert volume(drawn(plate, *upright, *level)) == pytest.approx(2 * (80_000 - 40 * 16), rel=1e-5)


def test_a_side_that_is_drawn_there_and_back_closes_its_outline():
    sides, retraced = ((40, 20), (0, 20), (0, 0), (40, 0), None), ((40, 0), (40, 8), (40, 20))
    assert volume(drawn(retraced, sides)) == pytest.approx(1600)
