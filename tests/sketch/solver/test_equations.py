import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift.sketch import Constraint, solve
from shapelift.sketch.document.constraints import SIGNATURES
from shapelift.sketch.solver.equations import SLANT
from shapelift.sketch.solver.linear import RowSpace, errors, linearize
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.unknowns import CONSTANTS
from tests.sketch.parts import EVERY_CONSTRAINT, loose_parts, plate

CONSTRAINTS = [constraint for constraint, _ in EVERY_CONSTRAINT]


def test_the_examples_cover_every_type_and_kind_of_equation():
    assert {each.type for each in CONSTRAINTS} == set(SIGNATURES)
    assert set(lower(loose_parts().adding(*CONSTRAINTS)).equations.kinds) == set(range(SLANT + 1))


@given(st.integers(0, 10**6))
def test_every_derivative_matches_finite_differences(seed):
    system = lower(loose_parts().adding(*CONSTRAINTS))
    equations, slots = system.equations, system.unknowns.slots.copy()
    slots[CONSTANTS:] += np.random.default_rng(seed).uniform(-0.3, 0.3, len(slots) - CONSTANTS)
    gradients = equations.at(slots)[1]
    for slot in range(CONSTANTS, len(slots)):
        step = 1e-6 * (np.arange(len(slots)) == slot)
        estimate = (equations.at(slots + step)[0] - equations.at(slots - step)[0]) / 2e-6
        assert (gradients * (equations.columns == slot)).sum(axis=1) == pytest.approx(estimate, abs=1e-6)


@pytest.mark.parametrize(("constraint", "taken"), EVERY_CONSTRAINT, ids=str)
def test_each_constraint_is_reached_and_takes_its_freedom(constraint, taken):
    solution = solve(loose_parts().adding(constraint))
    assert solution.solved
    assert solution.dof == 20 - taken
    assert not solution.redundant + solution.partly_redundant
    if constraint.is_dimension:
        assert solution.sketch.measure(constraint.type, *constraint.refs) == pytest.approx(constraint.value)


def test_errors_are_lengths():
    wanted = [Constraint("distance", ("l3",), 43), Constraint("on", ("c1.center", "l3"))]
    assert errors(plate(), wanted) == pytest.approx([3, 10])


@given(st.permutations(CONSTRAINTS))
def test_greedy_choice_agrees_with_dense_rank(order):
    sketch = loose_parts()
    order = [each for each in order if each.type not in ("tangent", "collinear")]
    space = RowSpace(sketch)
    accepted = [each for each, taken in zip(order, space.extend(order), strict=True) if taken]
    roundness = [Constraint("on", (f"a1.{end}", "a1")) for end in ("start", "end")]
    jacobian = linearize(sketch, roundness + accepted).jacobian.toarray()
    assert space.dof == jacobian.shape[1] - np.linalg.matrix_rank(jacobian, 1e-8)
    assert not space.gains(accepted).any()


def test_gains_tell_what_is_implied():
    sketch = plate()
    space = RowSpace(sketch.without(*sketch.dimensions))
    candidates = [Constraint("parallel", ("l1", "l3")), Constraint("concentric", ("a1", "c1"))]
    assert space.gains(candidates).tolist() == [0, 2]
    assert space.dof == 6
