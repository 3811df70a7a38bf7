import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.sketch import (
    Circle,
    Line,
    Sketch,
    diagnose,
    simulate_drawing,
    trace,
    trace_drawing,
    trace_strokes,
)
from shapelift.sketch.measures import primitive_score
from tests.sketch.drawings import PLATE, draw, kinds, plate, shaky, with_sizes

BOX = [(150, 120), (480, 120), (480, 360), (150, 360), (150, 120)]


def f1(sketch, truth=PLATE, tolerance=12):
    return primitive_score(sketch.primitives, truth.primitives, tolerance).f1


def test_a_shaky_plate_comes_back_tidy_in_pixels_with_y_up():
    sketch = trace(np.asarray(plate()))
    assert sketch.units == "px"
    assert f1(sketch) == 1
    for line in (each for each in sketch.primitives if each.type == "line"):
        assert min(abs(np.subtract(line.start, line.end))) < 1e-6
    first, second = (each.radius for each in sketch.primitives if each.type == "circle")
    assert first == pytest.approx(second)
    assert sum(each.type == "tangent" for each in sketch.constraints) == 2
    solution = diagnose(sketch)
    assert (solution.solved, solution.dof, list(solution.redundant)) == (True, 0, [])


def test_a_clean_drawing_keeps_small_differences():
    sketch = trace(np.asarray(draw([each.sample(90) for each in PLATE.primitives], width=2)))
    assert f1(sketch, tolerance=2) == 1
    radii = sorted(each.radius for each in sketch.primitives if each.type == "circle")
    assert radii == pytest.approx([30, 33], abs=0.5)


def test_width_applies_to_the_part_alone():
    tracing = trace_drawing(np.asarray(with_sizes(plate())), width=80)
    assert kinds(tracing.sketch) == kinds(PLATE)
    assert tracing.sketch.bounds == pytest.approx((0, 0, 80, 50))  # as written; it is drawn 48.9 high
    assert tracing.sketch.bounds[2] - tracing.sketch.bounds[0] == pytest.approx(80)
    assert tracing.sketch.units == "mm"
    assert tracing.sources["width"] in ("given", "written")
    assert "estimated" in tracing.sources.values()
    assert tracing.annotations
    assert (tracing.preview() == 150).all(2).sum() > 1000  # the annotations, in grey


def test_a_leaning_drawing_is_levelled():
    sketch = trace(np.asarray(plate().rotate(7, fillcolor="white", resample=3)), width=360)
    assert f1(sketch.scaled(1, (140, 130)), tolerance=8) == 1


@pytest.mark.parametrize(
    "strokes",
    [
        [
            [(158, 120), (470, 121)],
            [(480, 128), (481, 352)],
            [(472, 360), (160, 361)],
            [(150, 350), (149, 129)],
        ],
        [
            [(130, 120), (497, 121)],
            [(480, 104), (481, 378)],
            [(499, 360), (134, 361)],
            [(150, 375), (149, 101)],
        ],
        [[(150, 120), (300, 120)], [(315, 121), *BOX[1:]]],
        [BOX, [(190, 121), (300, 125), (440, 121)], [(154, 150), (155, 320)]],
    ],
    ids=["gaps", "overshoots", "break", "doubled"],
)
def test_slips_of_the_pen_are_mended(strokes):
    sketch = trace(np.asarray(draw(strokes)))
    assert kinds(sketch) == {"line": 4}
    assert sum(each.type == "coincident" for each in sketch.constraints) == 4
    assert sketch.bounds == pytest.approx((150, 120, 480, 360), abs=4)


def test_dashes_become_one_construction_line():
    dashes = [[(x, 240), (x + 20, 240)] for x in range(105, 520, 32)]
    sketch = trace(np.asarray(draw([BOX, *dashes])), width=33)
    (axis,) = (each for each in sketch.primitives if each.construction)
    assert kinds(sketch) == {"line": 4}
    assert (axis.type, axis.length) == ("line", pytest.approx(40.4, abs=1))


def test_strokes_are_followed_through_junctions():
    truth = Sketch(
        (Circle("c", (300, 240), 90), Line("a", (100, 240), (520, 240)), Line("b", (300, 330), (300, 440)))
    )
    assert f1(trace(np.asarray(draw(shaky(truth, 1)))), truth) == 1


@pytest.mark.parametrize("method", ["network", "combined"])
def test_the_other_methods_see_a_box(method):
    sketch = trace(np.asarray(draw([BOX])), method=method)
    assert kinds(sketch) == {"line": 4}
    assert sketch.bounds == pytest.approx((150, 120, 480, 360), abs=20)


@pytest.mark.parametrize("paper", ["plain", "shaded", "ruled", "squared", "dark"])
def test_simulated_drawings_repeat_and_trace_back(paper):
    drawing = simulate_drawing(PLATE, 3, size=600, paper=paper)
    assert (drawing.pixels == simulate_drawing(PLATE, 3, size=600, paper=paper).pixels).all()
    assert f1(trace(drawing.pixels), drawing.truth, 18) == 1


@settings(max_examples=8)
@given(st.floats(-3, 3), st.floats(-1e3, 1e3), st.floats(0, 6.28))
def test_freehand_strokes_keep_their_units(power, shift, angle):
    scale, turn = 10**power, np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    sketch = trace_strokes([points @ turn * scale + shift for points in shaky(amount=0.8)])
    assert kinds(sketch) == kinds(PLATE)
    centers = sorted(each.center for each in sketch.primitives if each.type == "circle")
    wanted = sorted(map(tuple, np.array([(215, 240), (400, 230)]) @ turn * scale + shift))
    assert np.sort(centers, 0) == pytest.approx(np.sort(wanted, 0), abs=4 * scale)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_any_scribble_gives_a_solved_sketch_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    strokes = [
        rng.uniform(60, 420, 2) + rng.normal(0, rng.choice([3, 60]), (rng.integers(2, 7), 2)).cumsum(0)
        for _ in range(rng.integers(1, 5))
    ]
    try:
        sketch = trace(np.asarray(draw(strokes)))
    except ShapeliftError as error:
        assert "draw" in str(error).lower()
    else:
        assert diagnose(sketch.checked()).solved


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trace(np.zeros((9, 9, 2))), "no picture"),
        (lambda: trace(np.zeros((9, 9)), width=-1), "out of range"),
        (lambda: trace(np.zeros((9, 9)), width=float("nan")), "out of range"),
        (lambda: trace(np.zeros((9, 9)), method="magic"), "no method"),
        (lambda: trace(np.asarray(draw([[(300, 50), (300, 400)]])), width=5), "no width"),
        (lambda: trace_strokes([[(1, 1), (1, 1)]]), "no stroke"),
        (lambda: trace_strokes([[(1, 1), (np.inf, 1)]]), "finite"),
        (lambda: simulate_drawing(Sketch()), "nothing to draw"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ShapeliftError, match=message):
        call()
