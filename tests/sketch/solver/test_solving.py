import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.constrained_sketches import disturbed
from shapelift import ShapeliftError
from shapelift.sketch import Constraint, Drag, Sketch, SketchBuilder, diagnose, solve
from tests.sketch.parts import plate, shape


def triangle(*lengths, apex=(4, 3)):
    draft = SketchBuilder()
    sides = draft.polyline((0, 0), (8, 0), apex, closed=True)
    for side, length, name in zip(sides, lengths, "abc", strict=True):
        draft.constrain("distance", side, value=length, name=name)
    return draft.sketch


def turning(sketch):
    return math.sin(sketch["l2"].angle - sketch["l1"].angle)


def test_a_solved_sketch_does_not_move():
    solution = solve(plate())
    assert solution.sketch == plate()
    assert (str(solution), solution.free) == ("solved, fully constrained", ())


def test_an_empty_sketch_is_solved():
    assert solve(Sketch()).fully_constrained


def test_a_dimension_is_set_by_name_with_units():
    changed = plate().solve(width="2in", bore=8).sketch
    assert changed.bounds == pytest.approx((0, 0, 50.8, 20))
    assert changed["a1"].center == pytest.approx((45.8, 15))
    assert (changed["c1"].center, changed["c1"].radius) == ((10, 10), 4)
    assert changed.dimensions["width"].value == pytest.approx(50.8)


@pytest.mark.parametrize(
    ("values", "words"),
    [({"widht": 5}, "Did you mean 'width'"), ({"width": -5}, "negative"), ({"bore": 0}, "no size")],
)
def test_a_bad_setting_is_refused(values, words):
    with pytest.raises(ShapeliftError, match=words):
        solve(plate(), values)


def test_the_change_is_the_least_possible():
    draft = SketchBuilder()
    line, bystander = draft.line((0, 0), (6, 8)), draft.circle((3, 3), 1)
    draft.constrain("distance", line, value=20)
    solution = draft.solve()
    assert (*solution.sketch[line].start, *solution.sketch[line].end) == pytest.approx(
        (-3, -4, 9, 12), abs=1e-6
    )
    assert solution.sketch[bystander] == draft.sketch[bystander]
    assert solution.dof == 6


@given(st.floats(-2.5, 2.5), st.sampled_from([3, -3]))
def test_a_large_change_keeps_the_handedness(exponent, height):
    sketch, scale = triangle(8, 5, 5, apex=(4, height)), 10**exponent
    solution = sketch.solve(a=3 * scale, b=9 * scale, c=7 * scale)
    assert solution.solved
    assert turning(solution.sketch) * height > 0


def test_a_change_that_must_flip_a_line_is_refused():
    solution = plate().solve(width=4)
    assert not solution.solved
    assert solution.sketch == plate()
    assert "collapsing l1" in solution.notes[0]
    assert {"width", "fillet"} <= {plate().constraints[index].name for index in solution.conflicting}


def test_a_free_step_is_held_open_when_the_part_shrinks():
    draft = SketchBuilder()
    lines = draft.polyline((0, 0), (100, 0), (100, 10), (97, 10), (97, 20), (0, 20), closed=True)
    for line, type in zip(lines, ("horizontal", "vertical") * 3, strict=True):
        draft.constrain(type, line)
    draft.constrain("distance", lines[0], name="width")
    changed = draft.solve({"width": 30}).sketch
    assert changed.measure("distance_x", lines[0]) == pytest.approx(30)
    assert changed.measure("distance_x", lines[2]) == pytest.approx(-3)


def test_an_angle_goes_the_long_way_when_the_short_one_would_collapse_an_arc():
    draft = SketchBuilder()
    first, second = draft.line((0, 0), (10, 0)), draft.line((0, 0), (8, 6))
    arc = draft.arc((0, 0), (10, 0), (8, 6))
    for pair in (
        (first.start, arc.center),
        (second.start, arc.center),
        (first.end, arc.start),
        (second.end, arc.end),
    ):
        draft.constrain("coincident", *pair)
    draft.constrain("fix", first)
    draft.constrain("angle", first, second, name="opening")
    assert draft.solve({"opening": 330}).sketch[arc].sweep == pytest.approx(math.radians(330))


def test_symmetric_starts_are_left():
    draft = SketchBuilder()
    draft.constrain("vertical", draft.line((0, 0), (10, 0)))
    assert draft.solve().sketch["l1"].length == pytest.approx(10)
    assert solve(triangle(8, 5, 5, apex=(4, 0))).solved


@given(st.integers(0, 10**6), st.sampled_from([5, 0.3]))
def test_a_disturbed_sketch_returns_even_if_its_fillet_is_smaller_than_the_noise(seed, fillet):
    sketch = plate().solve(fillet=fillet).sketch
    solution = solve(disturbed(sketch, 0.02 * sketch.size, np.random.default_rng(seed)))
    assert shape(solution.sketch) == pytest.approx(shape(sketch), abs=1e-8)


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_size_and_place_do_not_matter(factor, shift):
    solution = triangle(8, 5, 5).scaled(factor, (shift, shift)).solve(a=6 * factor)
    assert (solution.solved, solution.dof, solution.redundant) == (True, 3, ())
    assert solution.sketch["l1"].length == pytest.approx(6 * factor)


def test_freedom_is_located():
    solution = solve(plate().without("bore"))
    assert (solution.dof, solution.free) == (1, ("c1",))
    assert set(solve(plate().without("fillet")).free) == {"l1", "l4", "a1"}


def test_the_latest_redundant_constraint_is_blamed():
    sketch = plate().adding(Constraint("parallel", ("l1", "l3")))
    solution = solve(sketch)
    assert solution.fully_constrained
    assert solution.redundant == (len(sketch.constraints) - 1,)


def test_a_distance_between_parallel_lines_is_not_redundant():
    solution = solve(plate().without("height").adding(Constraint("distance", ("l1", "l3"), 25)))
    assert solution.fully_constrained
    assert not solution.redundant + solution.partly_redundant


def test_a_link_pulled_straight_is_neither_free_nor_redundant():
    draft = SketchBuilder()
    first, second = draft.polyline((0, 0), (3, 0), (8, 0))
    for point, line in ((first.start, first), (second.end, second)):
        draft.constrain("fix", point)
        draft.constrain("distance", line)
    assert str(draft.solve()) == "solved, fully constrained"


@pytest.mark.parametrize(
    "sketch",
    [
        plate().adding(Constraint("distance_x", ("l3",), 41)),
        plate().adding(Constraint("distance", ("l1",), 30)),
        plate().adding(Constraint("vertical", ("l3",))),
        triangle(8, 2, 3).adding(Constraint("horizontal", ("l1",))),
    ],
)
def test_a_conflicting_set_is_minimal(sketch):
    def solves(indices):
        return solve(
            replace(sketch, constraints=[sketch.constraints[i] for i in indices]), explain=False
        ).solved

    solution = solve(sketch)
    assert not solution.solved
    assert solution.sketch is sketch
    assert not solves(solution.conflicting)
    assert all(solves([i for i in solution.conflicting if i != spared]) for spared in solution.conflicting)


def test_a_measuring_dimension_follows():
    sketch = plate().adding(Constraint("distance", ("l1",), 35, "top", driving=False))
    assert sketch.solve(width=60).sketch.dimensions["top"].value == pytest.approx(55)
    with pytest.raises(ShapeliftError, match="only measures"):
        sketch.solve(top=3)


def test_diagnosis_moves_nothing():
    sketch = triangle(8, 5, 6)
    state = diagnose(sketch)
    assert (state.solved, state.sketch, state.residual) == (False, sketch, pytest.approx(1))


def test_a_large_truss_with_much_redundancy():
    draft, side = SketchBuilder(), 25
    points = {(x, y): draft.point((x, y)) for x in range(side) for y in range(side)}
    for (x, y), point in points.items():
        for other in {(x + 1, y), (x, y + 1), (x + 1, y + 1)} & points.keys():
            draft.constrain("distance", point, points[other], value=math.dist((x, y), other))
    solution = solve(disturbed(draft.sketch, 0.05, np.random.default_rng(0)))
    assert (solution.solved, solution.dof, len(solution.redundant)) == (True, 3, (side - 2) ** 2)


def test_a_dragged_point_follows_as_far_as_it_may():
    drag = Drag(plate().without("width"), "l3.end")
    assert drag.to((70, 9)).point("l3.end") == pytest.approx((70, 0), abs=1e-5)
    squeezed = drag.to((-30, 0))
    assert 5 < squeezed.point("l3.end")[0] < 6
    assert diagnose(squeezed).solved
    assert shape(Drag(plate(), "l3.end").to((70, 9))) == pytest.approx(shape(plate()))


def test_a_link_swings_towards_the_pointer():
    draft = SketchBuilder()
    link = draft.line((0, 0), (5, 0))
    draft.constrain("fix", link.start)
    draft.constrain("distance", link)
    assert Drag(draft.sketch, link.end).to((-6, 8)).point(link.end) == pytest.approx((-3, 4), abs=0.01)


def test_lines_and_rims_can_be_dragged():
    sketch = plate().without("height", "bore")
    assert Drag(sketch, "l1").to((10, 31)).bounds[3] == pytest.approx(31, abs=1e-4)
    assert Drag(sketch, "c1").to((10, 14))["c1"].radius == pytest.approx(4)
