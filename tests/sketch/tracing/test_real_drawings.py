import numpy as np

from corpora.drawings import diagrams, is_polygon, shape_users, traced
from shapelift.sketch.measures import Score, primitive_score


def test_hand_drawn_diagrams(data):
    scores = (
        primitive_score(traced(path, "strokes").primitives, truth.primitives, 8)
        for path, truth in diagrams().items()
    )
    assert sum(scores, Score()).f1 >= 0.925


def test_shapes_of_unseen_users(data):
    pictures = [each for user in shape_users(test=True) for each in sorted(user.glob("images/[rt]*/*.png"))][
        ::12
    ]
    assert (
        np.mean(
            [is_polygon(traced(each, "strokes"), 3 if "triangle" in each.name else 4) for each in pictures]
        )
        > 0.9
    )
