from dataclasses import replace

import pytest

from corpora.families import around, box, holes, moved, path
from shapelift.sketch import Sketch, complete, primitive_score
from shapelift.sketch.generation.extrapolation import structural_endings, without_stray_holes


def drawn(curves):
    return Sketch([replace(each, id=f"{each.type[0]}{number}") for number, each in enumerate(curves, 1)])


@pytest.mark.parametrize(
    ("given", "rest"),
    [
        (
            path(0, -40, -40 + 30j, 30j, closed=False) + holes(4, -33 + 7j),
            path(0, 40, 40 + 30j, 30j, closed=False) + holes(4, 33 + 7j),
        ),
        (box(80, 20) + holes(4, -30, -18, -6), holes(4, 6, 18, 30)),
        (holes(90, 0) + around(holes(6, 30), 8)[:3], around(holes(6, 30), 8)[3:]),
        (box(60, 40) + holes(5, -20 + 10j, -20 - 12j), holes(5, 20 + 10j, 20 - 12j)),
    ],
)
def test_the_first_ending_is_the_rest_of_the_pattern(given, rest):
    assert primitive_score(structural_endings(drawn(given))[0], rest, 1e-6).f1 == 1


def test_holes_outside_the_part_are_dropped():
    inside, outside, across = (replace(each, id=f"new{at}") for at, each in enumerate(holes(6, 5, 50, 29)))
    assert without_stray_holes(drawn(box(60, 40)), [inside, outside, across]) == [inside]


def test_complete_offers_the_mirror_image_first():
    half = moved(path(0, -40, -40 + 22j, -32 + 30j, 30j, closed=False) + holes(4, -33 + 7j, -20 + 22j), 7)
    best, *others = complete(drawn(half), 3)
    assert best.independent_parameters["width"] == pytest.approx(80)
    assert sum(each.type == "circle" for each in best.primitives) == 4
    assert others
