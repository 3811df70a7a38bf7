import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError, face
from tests.face.heads import toy_model

TOY = toy_model()


def toy(seed):
    return face.sample(TOY, seed=seed, texture_size=32)


def assert_alike(one, other):
    np.testing.assert_allclose(one.neutral.vertices, other.neutral.vertices, atol=1e-4)
    np.testing.assert_allclose(one.shape, other.shape, atol=1e-9)
    np.testing.assert_allclose(one.texture, other.texture, atol=2)


def test_a_seed_gives_one_head():
    assert_alike(toy(1), toy(1))
    assert not np.allclose(toy(1).shape, toy(2).shape)


@given(st.floats(-2, 3))
def test_caricature_scales_the_shape_coefficients(amount):
    head = toy(1)
    assert_alike(
        face.caricature(head, amount), face.make_head(TOY, amount * head.shape, head.albedo, texture_size=32)
    )


@given(st.floats(0, 1))
def test_a_morph_is_the_head_of_the_blended_coefficients(share):
    between = face.morph(toy(1), toy(2), share)
    np.testing.assert_allclose(between.shape, toy(1).shape + share * (toy(2).shape - toy(1).shape))
    assert_alike(between, face.make_head(TOY, between.shape, between.albedo, texture_size=32))


def test_an_attribute_moves_shape_and_texture():
    older = face.with_attribute(face.make_head(TOY, texture_size=32), "age", 10)
    assert_alike(older, face.make_head(TOY, [1, 0], [0, -2], texture_size=32))


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ShapeliftError, match="It has: age"):
        face.with_attribute(toy(1), "height", 1)
    with pytest.raises(ShapeliftError, match="smile_L"):
        toy(1).with_expression({"frown": 1})
