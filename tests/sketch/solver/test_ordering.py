import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shapelift.sketch.solver.equations import MIDDLE, Equations
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.unknowns import CONSTANTS


@given(st.integers(0, 10_000), st.integers(3, 120), st.booleans())
def test_the_sparse_step_is_the_dense_least_norm_one(seed, count, hub):
    rng = np.random.default_rng(seed)
    triples = np.array([rng.choice(count, 3, replace=False) for _ in range(2 * count // 3)])
    if hub:
        triples[~(triples == 0).any(axis=1), 0] = 0
    matrix, columns = np.zeros((len(triples), count)), np.zeros((len(triples), 8), np.int64)
    np.put_along_axis(matrix, triples, [1, -0.5, -0.5], axis=1)
    columns[:, 0:6:2] = triples + CONSTANTS
    values, start = matrix @ rng.normal(size=count), np.zeros(CONSTANTS + count)
    equations = Equations(np.full(len(triples), MIDDLE), columns, values, np.zeros(len(triples)))
    solved, _ = Newton(equations, start).solve(values, start, 1e-10)
    assert np.allclose(solved[CONSTANTS:], np.linalg.pinv(matrix) @ values, atol=1e-5)
