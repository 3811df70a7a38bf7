import math
import subprocess
import sys

import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.sketch import (
    Circle,
    Constraint,
    Ellipse,
    Line,
    Sketch,
    Spline,
    Text,
    complete,
    contact_sheet,
    diagnose,
    primitive_score,
    sample,
)
from shapelift.sketch.generation import pipeline, reranking
from shapelift.sketch.generation.reranking import flaws
from shapelift.sketch.geometry.shapes import shapes_of
from shapelift.sketch.networks.decoding import Decoded


def chain(*points):
    return [Line(f"side{at}", points[at], points[at + 1]) for at in range(len(points) - 1)]


def test_samples_are_fully_constrained_differ_and_follow_the_seed():
    sketches = sample(4, seed=1)
    assert all(diagnose(each.checked()).fully_constrained for each in sketches)
    assert len({each.primitives for each in sketches}) == 4
    assert sample(4, seed=1) == sketches
    assert contact_sheet(sketches, size=100).std() > 10


def test_the_pointer_network_can_constrain_samples():
    (sketch,) = sample(1, method="pointer")
    assert diagnose(sketch).fully_constrained
    assert any(each.confidence for each in sketch.constraints)


def test_a_symmetric_outline_is_finished_exactly_and_the_start_is_kept():
    half = [(1.3, 0), (1.3, 0.4), (0.5, 0.4), (0.5, 1.7)]
    whole = chain((-1.3, 0), *half, *((-x, y) for x, y in half[::-1]))
    start = Sketch(whole[:6], [Constraint("distance", ("side0",), 2.6, "base")], "in")
    results = complete(start)
    assert len(results) == 5
    for result in results:
        assert (result.primitives[:6], result.constraints[:1], result.units) == (
            start.primitives,
            start.constraints,
            "in",
        )
        assert diagnose(result.checked()).fully_constrained
    assert primitive_score(results[0].primitives, whole, 1e-9).f1 == 1


def test_a_long_outline_is_closed_at_its_true_start():
    teeth = [(2 * (step // 4) + (step % 4 > 1), 1 + (step % 4 in (1, 2))) for step in range(60)]
    start = Sketch(chain((28, -6), (0, -6), *teeth))
    best = complete(start, 1)[0]
    ends = [
        point for each in best.primitives[len(start.primitives) :] for point in (each.along(0), each.along(1))
    ]
    assert min(math.dist(point, (28, -6)) for point in ends) < 1e-9


def test_an_ending_is_joined_to_its_neighbours_on_a_large_sheet():
    holes = [Circle(f"hole{at}", (100 + at % 20 * 5, at // 20 * 5), 1) for at in range(160)]
    start = Sketch([*holes, *chain((40, 0), (0, 0), (0, 30), (40, 30))])
    best = complete(start, 1)[0]
    assert best.primitives[:163] == start.primitives
    assert diagnose(best.checked()).fully_constrained
    ends = {each.along(share) for each in best.primitives[163:] for share in (0, 1)}
    assert any(math.dist(end, (40, 30)) < 1e-6 for end in ends)


def test_endings_that_are_only_stray_holes_give_way_to_others(monkeypatch):
    plate = Sketch(chain((0, 0), (10, 0), (9, 7), (1, 10), (0, 0)))
    strays = [(-0.9 + 0.2 * at, 0.9) for at in range(8)]
    drawn = [shapes_of([Circle("hole", at, 0.05)]) for at in 11 * strays + 4 * [(-0.2, -0.2), (0.2, -0.1)]]
    monkeypatch.setattr(reranking, "decode", lambda *_, **__: [Decoded(each, 0) for each in drawn])
    monkeypatch.setattr(pipeline, "structural_endings", lambda _: [])
    centers = sorted(each.primitives[-1].center for each in complete(plate, 2))
    np.testing.assert_allclose(centers, [(3, 3), (7, 4)], atol=0.3)


def test_a_single_line_can_be_completed():
    line = Line("l1", (0, 0), (5, 0))
    results = complete(Sketch([line]), 2)
    assert [each.primitives[0] for each in results] == [line, line]
    assert np.all([len(each.checked().primitives) > 1 for each in results])


def test_the_commands_do_not_import_torch(tmp_path):
    Sketch(chain((4, 0), (0, 0), (0, 3))).save(tmp_path / "half.json")
    for command in ("complete half.json -o endings -n 2", "sample -o samples -n 1 --device cpu"):
        python = [sys.executable, "-X", "importtime", "-m", "shapelift", "sketch"]
        done = subprocess.run(
            [*python, *command.split()], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert "numpy" in imported
        assert "torch" not in imported


def test_bad_requests_are_explained():
    with pytest.raises(ShapeliftError, match="Ask for 1 to"):
        sample(0)
    with pytest.raises(ShapeliftError, match="device 'abacus' is not available"):
        sample(1, device="abacus")
    with pytest.raises(ShapeliftError, match="empty"):
        complete(Sketch())


def test_flaws_count_loose_ends_crossings_and_overlaps():
    square = chain((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
    assert flaws(shapes_of([*square, Circle("hole", (0.5, 0.5), 0.5)])) == 0
    assert flaws(shapes_of(square[:3])) == 1
    assert flaws(shapes_of([*square, Circle("astride", (0.5, 0.05), 0.2)])) == 1
    assert flaws(shapes_of([*square, Line("inside", (0.2, 0), (0.6, 0))])) == 2


def test_a_drawing_with_text_and_free_curves_is_completed():
    side = Spline("s1", ((30, 0), (40, 10), (20, 20), (30, 30)), (0, 0, 0, 0, 1, 1, 1, 1))
    edges = Line("l1", (0, 0), (30, 0)), side, Line("l2", (30, 30), (0, 30))
    given = Sketch([*edges, Ellipse("e1", (15, 15), (20, 15), (15, 18)), Text("t1", (5, 5), "A", 3)])
    (result,) = complete(given, 1)
    assert result.primitives[:5] == given.primitives
    assert len(result.primitives) > 5
    assert diagnose(result).fully_constrained
