import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.sketch import Sketch, SketchBuilder, diagnose, solve
from shapelift.sketch.document import formulas
from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.units import parse_length
from shapelift.sketch.geometry.beziers import bezier_spans


def plate():
    draft = SketchBuilder()
    draft.parameter("width", "2in")
    draft.parameter("count", 3, "number")
    draft.parameter("margin", "width / 10 + count * 2")
    bottom, right, _, _ = draft.rectangle((0, 0), (50, 20), color="#ff0000")
    draft.constrain("coincident", bottom.start, "origin")
    draft.constrain("distance", bottom, value="width", name="width")
    draft.constrain("distance", right, value="margin + 1/4in", name="height")
    return draft.solve().sketch


@pytest.mark.parametrize(
    ("typed", "mm"),
    [("12,5", 12.5), ("1½ in", 38.1), ("2\u201d", 50.8), ("1' 6\"", 457.2), ("3 MM.", 3), ("0,125in", 3.175)],
)
def test_lengths_as_people_type_them(typed, mm):
    assert parse_length(typed) == pytest.approx(mm)


@pytest.mark.parametrize(
    ("value", "width"),
    [("+20", 70.8), ("+1in", 76.2), ("width-0.8", 50), ("count*10", 30), ("2*(3+4)", 14), ("1 1/2 in", 38.1)],
)
def test_values_add_or_are_formulas(value, width):
    edited = plate().with_values({"width": value})
    assert edited.dimensions["width"].value == pytest.approx(width)
    assert solve(edited).sketch.bounds[2:] == pytest.approx((width, width / 10 + 6 + 6.35))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("2*height", "circle"),
        ("1,250", "ambiguous"),
        ("1/(count-3)", "no value"),
        ("open(1)", "no function"),
        ("hieght/2", "Did you mean 'height'"),
        ("3 +", "not a value"),
        ("(" * 999, "not a value"),
        ("9^9^9", "no value"),
    ],
)
def test_a_bad_formula_names_its_cause(value, cause):
    with pytest.raises(ShapeliftError, match=cause):
        plate().with_values({"width": value})


def test_formulas_survive_other_units_json_and_deletion():
    sketch = plate()
    assert sketch.independent_parameters == {"width": 50.8, "count": 3}
    assert Sketch.from_dict(sketch.to_dict()) == sketch
    inches = sketch.in_units("in").with_values({"width": 4})
    assert inches.dimensions["height"].value * 25.4 == pytest.approx(10.16 + 6 + 6.35)
    draft = SketchBuilder(sketch)
    draft.constrain("diameter", draft.circle((9, 9), 1), value="height / 2", name="bore")
    assert draft.sketch.without("height").checked().with_values({"count": 4}).dimensions[
        "bore"
    ].value == pytest.approx((5.08 + 8 + 6.35) / 2)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.sampled_from(["a", formulas.Number(2.0), formulas.Number(0.5, "in")]),
        lambda inner: (
            st.builds(formulas.Call, st.sampled_from([*"+-*/^", "max"]), st.tuples(inner, inner))
            | st.builds(formulas.Call, st.just("negate"), st.tuples(inner))
        ),
        max_leaves=8,
    )
)
def test_a_written_formula_parses_back(formula):
    assert formulas.parse(formulas.written(formula)) == formula


def test_an_id_of_version_1_that_now_names_a_point_still_opens():
    line = {"id": "rib.major", "type": "line", "start": [0, 0], "end": [1, 0]}
    joined = {"type": "coincident", "refs": ["rib.major.start", "origin"]}
    sketch = Sketch.from_dict({"version": 1, "primitives": [line], "constraints": [joined]})
    assert diagnose(sketch).dof == 2


def test_bezier_spans_agree_with_scipy():
    from scipy.interpolate import BSpline

    poles, knots = np.random.default_rng(0).normal(size=(7, 2)) @ [1, 1j], [0, 1, 2, 3, 5, 5, 6, 8, 9, 10, 12]
    ours = bezier_spans(poles, (), knots, 3)(np.linspace(0, 3, 31))
    assert ours == pytest.approx(
        BSpline(knots, poles, 3)(np.interp(range(31), [0, 10, 20, 30], [3, 5, 6, 8]))
    )


def test_free_curves_follow_their_ends_or_their_group():
    draft = SketchBuilder()
    base, arch = draft.line((0, 0), (40, 0)), draft.spline((0, 0), (10, 20), (30, 20), (40, 0))
    logo = draft.ellipse((20, 5), 4, 2, 30), draft.text((18, 4), "A", 2), draft.circle((30, 5), 1)
    for pair in ((base.start, "origin"), (arch.start, base.start), (arch.end, base.end)):
        draft.constrain("coincident", *pair)
    draft.constrain("horizontal", base)
    draft.constrain("distance", base, name="width")
    draft.constrain("rigid", base.end, *logo)
    solution = draft.solve({"width": 60})
    sketch = solution.sketch
    assert str(solution) == "solved, fully constrained"
    assert sketch.bounds == pytest.approx((0, 0, 60, 15))
    assert (*sketch["e1"].center, *sketch["t1"].at) == pytest.approx((40, 5, 38, 4))
    assert Sketch.from_dict(sketch.to_dict()) == sketch
    plain = as_lines_and_arcs(sketch).checked()
    assert {each.type for each in plain.primitives} <= {"point", "line", "arc", "circle"}
    assert plain.bounds == pytest.approx(sketch.bounds, abs=0.01)


def test_a_point_stays_on_an_ellipse_whose_axis_is_set():
    draft = SketchBuilder()
    oval, dot = draft.ellipse((0, 0), 20, 10), draft.point((12, 8))
    draft.constrain("coincident", oval.center, "origin")
    draft.constrain("on", f"{oval}.major", "x_axis")
    draft.constrain("distance", oval.center, f"{oval}.major", name="a")
    draft.constrain("distance", oval.center, f"{oval}.minor")
    draft.constrain("on", dot, oval)
    draft.constrain("distance_x", "origin", dot)
    solution = draft.solve({"a": 30})
    assert solution.fully_constrained
    assert solution.sketch["p1"].at == pytest.approx((12, 10 * math.sqrt(1 - 0.16)))
