from dataclasses import replace

import pytest

from shapelift.sketch import (
    Arc,
    Circle,
    Constraint,
    Line,
    Point,
    Score,
    Sketch,
    intent_score,
    primitive_score,
)

CORNERS = [(1, 1), (5, 1), (5, 3), (1, 3)]
SIDES = [Line(f"l{side}", CORNERS[side], CORNERS[(side + 1) % 4]) for side in range(4)]
JOINTS = [Constraint("coincident", (f"l{side}.end", f"l{(side + 1) % 4}.start")) for side in range(4)]


def said(*texts):
    return [*JOINTS, *(Constraint(text.split()[0], tuple(text.split()[1:])) for text in texts)]


DESIGN = Sketch(SIDES, said("horizontal l0", "vertical l1", "horizontal l2", "vertical l3"))


def test_another_wording_of_the_same_intent_scores_fully():
    other = said("horizontal l0", "perpendicular l0 l1", "parallel l0 l2", "equal l0 l2")
    assert intent_score(other, DESIGN) == Score(4, 4, 4, 4)


def test_false_and_missing_constraints_count_but_joints_datums_and_dimensions_do_not():
    predicted = [
        *said("horizontal l0", "equal l0 l1", "parallel l1 y_axis"),
        Constraint("distance", ("l0",), 4),
    ]
    score = intent_score(predicted, DESIGN)
    assert score == Score(right=1, predicted=2, found=2, wanted=4)
    assert score.f1 == pytest.approx(0.5)


def test_primitives_match_one_to_one_in_either_direction_and_within_the_tolerance():
    truth = [Line("l", (0, 0), (10, 0)), Circle("c", (5, 5), 2), Arc("a", (0, 0), (3, 0), (-3, 0))]
    predicted = [Line("l", (10, 0.2), (0, 0)), Circle("c", (5, 5), 2.2), Circle("twin", (5, 5), 2)]
    predicted.append(Arc("other half", (0, 0), (-3, 0), (3, 0)))
    assert primitive_score(predicted, truth, 0.3) == Score(2, 4, 2, 3)
    assert primitive_score(predicted, truth, 0.1) == Score(1, 4, 1, 3)


def test_touching_collinear_lines_are_joined_and_guides_ignored():
    pieces = [Line("a", (0, 0), (4, 0)), Line("b", (7, 0), (4, 0)), Line("c", (6, 0), (10, 0))]
    ignored = [Point("p", (1, 1)), replace(SIDES[1], construction=True)]
    assert primitive_score(pieces + ignored, [Line("l", (0, 0), (10, 0))], 0.1) == Score(1, 1, 1, 1)
    assert primitive_score([], pieces, 0.1).f1 == 0
