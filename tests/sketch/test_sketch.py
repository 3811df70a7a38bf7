import cmath
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.sketch import Arc, Circle, Constraint, Line, Sketch, SketchBuilder
from shapelift.sketch.document.units import parse_angle, parse_length
from shapelift.sketch.geometry.primitives import circumcenter
from tests.sketch.parts import plate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (50, 50),
        ("2in", 50.8),
        (' 2 " ', 50.8),
        ("1 1/2 IN", 38.1),
        ("-3/8in", -9.525),
        ("1e-2 m", 10),
        (".5cm", 5),
    ],
)
def test_lengths_as_people_type_them(text, expected):
    assert parse_length(text, "mm") == pytest.approx(expected)


@pytest.mark.parametrize("text", ["", "1,500", "nan", "1e999", "1/0", "5 parsecs", "30deg"])
def test_unclear_lengths_are_refused(text):
    with pytest.raises(ShapeliftError):
        parse_length(text, "mm")


def test_units_cannot_be_given_to_a_sketch_without_any():
    with pytest.raises(ShapeliftError, match="`units`"):
        parse_length("2in", None)


def test_angles():
    assert [parse_angle(text) for text in ("30°", f"{math.pi}rad")] == pytest.approx([30, 180])


def test_the_bounds_of_an_arc_include_the_extremes_it_passes():
    assert Sketch([Arc("a", (0, 0), (3, -4), (-3, 4))]).bounds == (-3, -4, 5, 5)


def test_a_change_of_units_keeps_the_part():
    inches = plate().in_units("inch")
    assert (inches.units, inches.dimensions["width"].value) == ("in", pytest.approx(40 / 25.4))
    assert inches.solve().sketch == inches


def test_a_primitive_takes_its_constraints_with_it():
    assert set(plate().without("c1", "fillet").dimensions) == {"width", "height"}


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (Line("l1", (0, 0), (1, 1)), "used twice"),
        (Line("origin", (0, 0), (1, 1)), "reserved"),
        (Line("new", (0, math.nan), (1, 1)), "not finite"),
        (Circle("new", (0, 0), -1), "no size"),
        (Constraint("level", ("l1",)), "no known type"),
        (Constraint("horizontal", ("l9",)), "'l9'"),
        (Constraint("parallel", ("l1", "c1")), "line, line"),
        (Constraint("radius", ("c1",)), "no value"),
        (Constraint("radius", ("c1",), 3, "width"), "named 'width'"),
    ],
)
def test_faults_are_named(item, words):
    with pytest.raises(ShapeliftError, match=words):
        plate().adding(item).checked()


def test_the_builder_goes_on_from_a_sketch():
    draft = SketchBuilder(plate())
    hole = draft.circle((29, 11), "1/8in")
    draft.constrain("equal", hole, "c1")
    assert hole == "c2"
    assert draft.solve().sketch[hole].radius == pytest.approx(3)


@given(st.lists(st.integers(0, 359), min_size=3, max_size=3, unique=True))
def test_the_circumcenter_of_three_points_on_a_circle(degrees):
    points = (3 - 2j + cmath.rect(7, math.radians(each)) for each in degrees)
    assert circumcenter(*points) == pytest.approx(3 - 2j)
