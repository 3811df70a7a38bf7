import math

import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.sketch import Circle, Line, SketchBuilder, extrude
from tests.sketch.parts import PLATE_AREA, plate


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
        (plate().adding(Line("l5", (0, 0), (5, 5))), r"two or more other curves at \(0, 0\)"),
    ],
)
def test_a_faulty_outline_is_refused_with_the_place(sketch, words):
    with pytest.raises(ShapeliftError, match=words):
        extrude(sketch, 2)
