import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shapelift.face.model.least_squares import gauss_newton_step


@given(st.integers(0, 10_000))
def test_a_step_keeps_its_bounds_and_is_best_for_the_unknowns_inside_them(seed):
    rng = np.random.default_rng(seed)
    design, start, gradient = rng.normal(size=(12, 5)), rng.uniform(0.1, 0.9, 5), 4 * rng.normal(size=5)
    hessian, free = design.T @ design, np.arange(5) > 0
    found = gauss_newton_step(start, gradient, hessian, free=free, lower=0, upper=1)
    inside = free & (found > 0) & (found < 1)
    assert found[0] == start[0] and found.min() >= 0 and found.max() <= 1
    np.testing.assert_allclose((gradient + hessian @ (found - start))[inside], 0, atol=1e-8)
