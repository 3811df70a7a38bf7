from hypothesis import given
from hypothesis import strategies as st

from shapelift import sketch
from shapelift.sketch import Constraint, Line, Sketch, SketchBuilder
from shapelift.sketch.snapping import attach


def level_line(start, end):
    return Sketch((Line("l1", start, end),), (Constraint("horizontal", ("l1",)),))


def relations(solution):
    return [(each.type, *each.refs) for each in solution.sketch.constraints]


def test_ends_join_points_before_curves_and_ids_are_fresh():
    draft = SketchBuilder()
    draft.line((10, 10), (10, 30))
    draft.circle((50, 10), 5)
    solution = attach(draft.sketch, level_line((10.2, 10.3), (44.8, 10)), reach=1)
    assert solution.solved
    assert relations(solution) == [
        ("coincident", "l2.start", "l1.start"),
        ("on", "l2.end", "c1"),
        ("horizontal", "l2"),
    ]


def test_the_missing_part_of_an_arc_is_not_met():
    draft = SketchBuilder()
    draft.arc((50, 50), (60, 50), (50, 60))
    assert relations(attach(draft.sketch, level_line((20, 50), (40, 50)), 1)) == [("horizontal", "l1")]


@given(st.sampled_from([0, 0.01, 0.5, -1]))
def test_a_line_between_fixed_points_causes_no_conflict_or_redundancy(rise):
    draft = SketchBuilder()
    for at in ((5, 5), (45, 5 + rise)):
        draft.constrain("fix", draft.point(at))
    solution = attach(draft.sketch, level_line((5, 5), (45, 5 + rise)), 1)
    assert solution.fully_constrained and not solution.redundant
    assert "horizontal" not in {each.type for each in solution.sketch.constraints}
    assert sketch.diagnose(solution.sketch).solved
