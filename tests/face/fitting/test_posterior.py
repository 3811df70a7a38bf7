from dataclasses import replace

import numpy as np
import pytest

from shapelift.core.images import Photo
from shapelift.face.fitting.posterior import Posterior, gauss_newton, stochastic_descent
from shapelift.face.fitting.priors import prior_for
from shapelift.face.fitting.terms import ColorTerm, DifferenceTerm, PointTerm
from shapelift.face.fitting.unknowns import Bases, Components, Layout
from shapelift.face.pixels import Window
from tests.face.heads import toy_model


@pytest.fixture(scope="module")
def problem():
    """Two views with every kind of term, and unknowns away from any special value."""
    rng, model = np.random.default_rng(0), toy_model()
    photos = [Photo(rng.integers(0, 255, (200, 240, 3), np.uint8), (240, 200))] * 2
    layout = Layout(Bases(model), [(240, 200)] * 2)
    prior, faces = prior_for(layout, photos), np.array(model.mean.faces)
    vector = prior.mean + 0.02 * rng.random(layout.size)
    vector[np.concatenate([layout.shape, layout.albedo, *layout.expression])] = rng.uniform(0.2, 0.8, 8)
    vector[layout.camera[0]] = 0.3, -0.1, 0.2, 5, -8, -0.1, 6
    vector[layout.camera[1]] = -0.2, 0.1, -0.3, -4, 3, -0.2, 6.5
    count, window = len(faces), Window((0, 0), 0.1, (20, 24))
    colors = [
        ColorTerm(
            view,
            faces,
            rng.random(count),
            rng.random(count),
            -rng.random((20, 24, 3), np.float32),
            window,
            0.3,
        )
        for view in range(2)
    ]
    blends, targets = rng.dirichlet(np.ones(3), count), rng.uniform(50, 150, (count, 2))
    points = PointTerm(1, faces, rng.random(count), blends, targets, 0.05 * rng.normal(size=(count, 2, 2)))
    terms = [points, colors[0], DifferenceTerm(*colors, rng.random(count), rng.normal(size=(count, 3)))]
    return Posterior(layout, prior, terms, Components(2, 2), np.ones(layout.size, bool)), vector


def differences(function, vector, step=2e-4):
    return np.stack([function(vector + d) - function(vector - d) for d in step * np.eye(len(vector))], -1) / (
        2 * step
    )


@pytest.mark.parametrize("index", range(3), ids=["points", "colors", "agreement"])
def test_jacobians_match_finite_differences(problem, index):
    posterior, vector = problem
    term = posterior.terms[index]
    expected = differences(lambda at: term.rows(posterior.states(at), None).residuals, vector)
    _, jacobian, unknowns = term.rows(posterior.states(vector), posterior.components)
    found = np.zeros_like(expected)
    found[..., unknowns] = jacobian
    sizes = np.abs(expected).max(axis=(0, 1))
    assert (np.abs(found - expected).max(axis=(0, 1)) <= 0.01 * sizes + 1e-7).all()


def test_gradient_of_the_whole_cost_matches_finite_differences(problem):
    posterior, vector = problem
    cost, gradient, _ = posterior.linearize(vector)
    assert cost == pytest.approx(posterior.cost(vector))
    np.testing.assert_allclose(2 * gradient, differences(posterior.cost, vector), rtol=0.01, atol=0.02)


@pytest.mark.parametrize(
    "optimize",
    [
        lambda *start: gauss_newton(*start, 5),
        lambda *start: stochastic_descent(*start, 60, np.random.default_rng(0)),
    ],
)
def test_optimisers_lower_the_cost_within_bounds_and_leave_held_unknowns(problem, optimize):
    posterior, vector = problem
    held = np.isin(np.arange(len(vector)), posterior.layout.shape)
    result = optimize(replace(posterior, free=~held), vector)
    assert posterior.cost(result) < 0.9 * posterior.cost(vector)
    assert (result >= posterior.prior.lower).all() and (result <= posterior.prior.upper).all()
    np.testing.assert_array_equal(result[held], vector[held])
