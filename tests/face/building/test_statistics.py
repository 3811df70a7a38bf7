import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shapelift.face.building.statistics import attribute_direction, leave_one_out, principal_components


def test_two_examples_have_one_component_of_one_standard_deviation():
    found = principal_components(np.array([[[0.0, 0, 0]], [[2.0, 0, 0]]]), 5)
    np.testing.assert_allclose(found.mean, [[1, 0, 0]])
    np.testing.assert_allclose(np.abs(found.basis), [[[2**0.5, 0, 0]]], rtol=1e-6)
    np.testing.assert_allclose(found.explained, [1])


def test_identical_examples_have_no_components():
    assert len(principal_components(np.ones((3, 4, 3)), 5).basis) == 0


@given(st.integers(2, 9), st.integers(0, 99))
def test_all_components_rebuild_the_examples_from_white_scores(count, seed):
    rng = np.random.default_rng(seed)
    examples = rng.normal(size=(count, 12, 3))
    found = principal_components(examples, 99, rng.uniform(0.1, 1, 12))
    np.testing.assert_allclose(found.mean + np.tensordot(found.scores, found.basis, 1), examples, atol=1e-4)
    np.testing.assert_allclose(np.atleast_2d(np.cov(found.scores.T)), np.eye(count - 1), atol=1e-4)


def test_leave_one_out_equals_rebuilding_without_each_example():
    examples, errors = np.random.default_rng(0).normal(size=(6, 10, 3)), []
    for left in range(6):
        others = principal_components(np.delete(examples, left, axis=0), 2)
        basis, offset = others.basis.reshape(2, -1).T, (examples[left] - others.mean).ravel()
        errors.append(np.linalg.norm(offset - basis @ np.linalg.lstsq(basis, offset)[0]) / 10**0.5)
    np.testing.assert_allclose(leave_one_out(examples, 2, np.full(10, 0.1))[2], np.mean(errors), rtol=1e-4)


def test_an_attribute_is_the_change_for_one_unit_and_skips_unknown_labels():
    scores = np.array([[0.0, 1], [4, 1], [99, 99]])
    np.testing.assert_allclose(attribute_direction(scores, np.array([20, 22, np.nan])), [2, 0])
