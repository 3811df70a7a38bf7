import numpy as np
import pytest
import torch

from shapelift.core.inference import NumpyLayers
from shapelift.sketch import Constraint, Line, Sketch, generate_part, roughened
from shapelift.sketch.autoconstrain import ranker
from shapelift.sketch.autoconstrain.beautification import tidy
from shapelift.sketch.autoconstrain.candidate_set import ROUGH, find_candidates
from shapelift.sketch.autoconstrain.features import graph_of
from shapelift.sketch.solver import standard_errors
from shapelift.sketch.training import ranker as learning


def rough_candidates(move=lambda point: point):
    drawing = roughened(generate_part(2), np.random.default_rng(0))
    return find_candidates(Sketch([each.mapped(move) for each in drawing.primitives]), ROUGH * drawing.size)


def test_numpy_and_torch_compute_the_same_network():
    graph, model = graph_of(rough_candidates()), learning.RankerModel(16, 2).eval()
    weights = {name: each.detach().numpy() for name, each in model.weights.items()}
    logits = np.stack(ranker.forward(NumpyLayers(weights), graph, 16, 2))
    labels, weighting = np.ones((len(graph.refs), 2), bool), np.ones(len(graph.refs), np.float32)
    example = learning.Example(graph, labels, weighting)
    with torch.no_grad():
        assert model([example, example]).item() == pytest.approx(np.logaddexp(0, -logits[1]).mean(), rel=1e-4)


def test_a_half_turn_changes_no_confidence():
    upright, turned = rough_candidates(), rough_candidates(lambda point: (-point[0], -point[1]))
    confidences = [
        dict(zip(each.constraints, ranker.rank(each).p_intended, strict=True)) for each in (upright, turned)
    ]
    shared = [each for each in confidences[0] if each in confidences[1] and "axis" not in str(each)]
    assert len(shared) > 20
    assert [confidences[0][each] for each in shared] == pytest.approx(
        [confidences[1][each] for each in shared], abs=0.1
    )


def test_tidying_gives_up_what_would_collapse_or_move_too_far_and_keeps_pinned_primitives():
    sketch = Sketch(
        [Line("short", (0, 0), (1, 0.2)), Line("steep", (0, 5), (40, 25)), Line("long", (0, 9), (40, 9.5))]
    )
    relations = [Constraint(*each) for each in [("horizontal", ("short",)), ("vertical", ("short",))]]
    relations += [Constraint("horizontal", (id,)) for id in ("steep", "long")]
    tidied, holding = tidy(sketch, [relations], noise=1)
    assert holding.tolist() == [True, False, False, True]
    assert tidied["long"].start == pytest.approx((0, 9.25))
    tidied, holding = tidy(sketch, [relations], noise=1, pinned={"long"})
    assert tidied["long"] == sketch["long"]
    assert not holding[3]


def test_a_standard_error_is_the_scatter_after_solving_noisy_copies():
    line, level = Line("line", (0, 0), (40, 0)), Constraint("horizontal", ("line",))
    sketch, rng = Sketch([line], [level]), np.random.default_rng(0)
    height = Constraint("distance_y", ("origin", "line.start"), 0)
    noisy = (Sketch([Line("line", rng.normal((0, 0)), rng.normal((40, 0)))], [level]) for _ in range(200))
    scatter = np.std([each.solve().sketch["line"].start[1] for each in noisy])
    assert standard_errors(sketch, [level, height]) == pytest.approx([0, scatter], abs=0.07)
