import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shapelift.core.inference import NumpyLayers
from shapelift.core.networks import weights_of
from shapelift.sketch import Circle, Line, Sketch, generate_part
from shapelift.sketch.document.entities import EntityTable
from shapelift.sketch.geometry.shapes import POINTS, primitives_of, shapes_of
from shapelift.sketch.networks import pointer, tokens
from shapelift.sketch.networks.decoding import decode
from shapelift.sketch.networks.modules import PrimitiveModule, Stack
from shapelift.sketch.networks.primitive_model import Board, PrimitiveModel, batch_of, normalised_drawing
from shapelift.sketch.networks.transformer import StackSize, nucleus_sample
from shapelift.sketch.solver.linear import errors
from shapelift.sketch.training.sequence_models import PRESETS

TINY = StackSize(layers=2, width=16, heads=2, feed_forward=16)
seeds = st.integers(0, 10**6)


def scrambled(model):
    torch.manual_seed(0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return model.eval()


def in_numpy(module):
    return PrimitiveModel(NumpyLayers(weights_of(module)), TINY)


@given(seeds)
def test_generated_parts_meet_their_constraints(seed):
    part = generate_part(seed)
    assert part == generate_part(seed)
    assert errors(part, part.constraints).max(initial=0) < 1e-8


def test_tokens_of_a_line_and_a_circle():
    shapes = shapes_of([Line("l", (10, 10), (73, 10), construction=True), Circle("c", (20, 21), 10.2)])
    sequence = tokens.tokenise(normalised_drawing(shapes).shapes)
    bins = sequence.values - tokens.FIRST_BIN - tokens.BINS // 4
    assert bins[[1, 3, 7]].tolist() == [0, 63, 10]
    assert sequence.values[[0, 5, 6, 10, 11]].tolist() == [
        3,
        tokens.FIRST_FLAG + 1,
        5,
        tokens.FIRST_FLAG,
        tokens.STOP,
    ]
    assert sequence.positions.tolist() == [0] * 6 + [1] * 5 + [2]
    assert tokens.GRAMMAR[sequence.steps, sequence.values].all()


@given(seeds, st.data())
def test_hints_do_not_see_the_future(seed, data):
    shapes = shapes_of(generate_part(seed).primitives)
    drawing = normalised_drawing(shapes, len(shapes))
    sequence = tokens.tokenise(drawing.shapes)
    token = data.draw(st.integers(0, len(sequence.values) - 2))
    where = np.zeros(1, int), sequence.positions[[token]], sequence.steps[[token]]
    board, position, step = Board([drawing]), sequence.positions[token], sequence.steps[token]
    before = board.hints(*where).channels, board.anchors(*where)
    board.shapes[0, position + 1 :] = board.shapes[0, 0]
    current = board.shapes[0, position : position + 1]
    for offset, name in enumerate(POINTS):
        x_step = tokens.START_X + 2 * offset
        current[name] += 0.3 * (step <= x_step) + 0.2j * (step <= x_step + 1)
    current["radius"] += 0.1 * (step <= tokens.RADIUS)
    current["kind"] = 3 - current["kind"] if step == tokens.KIND else current["kind"]
    assert (board.hints(*where).channels == before[0]).all()
    assert board.anchors(*where) == before[1]


@pytest.mark.parametrize("contexts", [0, 1, 6])
def test_neither_cache_nor_library_changes_anything_and_even_random_weights_draw_valid_sketches(contexts):
    module = scrambled(PrimitiveModule(TINY, context_width=8 * bool(contexts))).requires_grad_(False)
    context = torch.randn(contexts, 5, 8) if contexts else None
    primer = normalised_drawing(shapes_of(generate_part(0).primitives[:3]), 3)
    cached, *others = (
        decode(model, 6, primer, context=given, most=5, use_cache=use_cache)
        for model, given in (
            (module.model, context),
            (in_numpy(module), context.numpy() if contexts else None),
        )
        for use_cache in (True, False)
    )
    for other in others:
        assert [each.log_probability for each in other] == pytest.approx(
            [each.log_probability for each in cached], abs=1e-3
        )
    for each in cached:
        sketch = Sketch(primitives_of(each.shapes)).checked()
        assert (shapes_of(sketch.primitives)["kind"] == each.shapes["kind"]).all()
        assert all(primitive.length > 0 or primitive.type == "point" for primitive in sketch.primitives)


def test_neither_padding_nor_library_changes_the_logits():
    model = scrambled(PrimitiveModule(TINY))
    short, long = sorted(
        (normalised_drawing(shapes_of(generate_part(seed).primitives)) for seed in (0, 1)),
        key=lambda each: len(each.shapes),
    )
    alone = model(batch_of([short]))
    torch.testing.assert_close(model(batch_of([long, short]))[-len(alone) :], alone, atol=1e-4, rtol=0)
    np.testing.assert_allclose(in_numpy(model).logits(batch_of([short])), alone.detach(), atol=1e-5)


def test_parameters_keep_the_order_that_stored_optimiser_states_are_numbered_in():
    names = [name for name, _ in PrimitiveModule(StackSize(1, 8, 2, 8), context_width=4).named_parameters()]
    assert " ".join(name.split(".")[-2] for name in names if name.endswith("weight")) == (
        "value slot position features attention_norm query_key_value attention_out context_norm "
        "context_query context_key_value context_out feed_norm feed_in feed_out norm head"
    )


@pytest.mark.parametrize("causal", [False, True])
def test_attention_in_bfloat16_training_matches_the_fused_kernel(causal):
    stack, hidden = scrambled(Stack(TINY, causal=causal)), torch.randn(2, 7, 16)
    present = None if causal else torch.arange(7) < torch.tensor([[7], [4]])
    with torch.autocast("cpu", torch.bfloat16):
        rounded = stack(hidden, present=present)
    torch.testing.assert_close(rounded.float(), stack(hidden, present=present), atol=0.02, rtol=0)


def test_nucleus_sampling_cuts_the_tail():
    logits, rng = np.tile(np.log([0.15, 0.5, 0.05, 0.3]), (4000, 1)), np.random.default_rng(0)
    assert set(nucleus_sample(logits, 0.7, rng).tolist()) == {1, 3}
    assert set(nucleus_sample(logits, 0, rng).tolist()) == {1}
    shares = np.bincount(nucleus_sample(logits, 0.9, rng)) / len(logits)
    assert shares == pytest.approx(np.array([0.15, 0.5, 0, 0.3]) / 0.95, abs=0.02)


def test_the_pointer_grammar_admits_designers_constraints_and_only_valid_ones():
    model, part = scrambled(pointer.PointerModel(TINY)), generate_part(3)
    assert len(pointer.TYPES) == 16
    assert model([pointer.example_of(EntityTable(part), part.constraints)]).isfinite()
    proposed = [each for sample in model.propose(EntityTable(part), 8, top_p=1.0) for each in sample]
    assert len({each.type for each in proposed}) > 8
    part.adding(*proposed).checked()


def test_the_paper_preset_has_the_published_sizes():
    assert (
        PRESETS["paper"]["primitives"].size == PRESETS["paper"]["pointer"].size == StackSize(12, 256, 8, 384)
    )
