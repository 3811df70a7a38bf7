"""Constraints to first order, at the present geometry: residuals, Jacobian, rank and freedom.

For use inside the package. Rank means something only where the constraints hold, so solve first. A `tangent`
counts as tangency at a joint if the sketch's constraints, or those given with it, join its curves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver.echelon import KEEP_ANY, KEEP_NONE, KEEP_WHOLE_GROUPS, Echelon
from shapelift.sketch.solver.lowering import System, lower
from shapelift.sketch.solver.unknowns import CONSTANTS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RANK_TOLERANCE = 1e-7
"""A row that elimination shrinks below this depends on the others. Rows have entries of about 1."""
_MOST_EXACT, _PROBES = 300, 64
"""Past so many unknowns, standard errors are estimated from so many random probes, to about 9%."""
_STIFFNESS = 1e6
"""How much more a constraint weighs than a coordinate."""


@dataclass(frozen=True)
class Linearization:
    """R equations of C constraints."""

    residuals: np.ndarray
    """(R,) lengths."""
    jacobian: "csr_array"
    """(R, N) by the slots of `Unknowns`, without the constants. An arc's radius is a slot of its own."""
    owners: np.ndarray
    """(R,) the index of each equation's constraint."""
    errors: np.ndarray
    """(C,) the largest residual of each constraint."""


def linearize(sketch: Sketch, constraints: Sequence[Constraint]) -> Linearization:
    return _linearized(lower(sketch, constraints), len(constraints))


def _linearized(system: System, count: int) -> Linearization:
    from scipy.sparse import csr_array

    residuals, gradients = system.equations.at(system.unknowns.slots)
    rows, places = (system.equations.columns >= CONSTANTS).nonzero()
    jacobian = csr_array(
        (gradients[rows, places], (rows, system.equations.columns[rows, places] - CONSTANTS)),
        shape=(len(residuals), len(system.unknowns.slots) - CONSTANTS),
    )
    return Linearization(residuals, jacobian, system.owners, _worst(system, residuals, count))


def errors(sketch: Sketch, constraints: Sequence[Constraint]) -> np.ndarray:
    """(C,) how far each constraint is from holding, as a length."""
    system = lower(sketch, constraints)
    return _worst(system, system.equations.at(system.unknowns.slots)[0], len(constraints))


def standard_errors(sketch: Sketch, constraints: Sequence[Constraint]) -> np.ndarray:
    """(C,) the scatter of each of `constraints`, if the sketch is solved from coordinates of unit noise."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    own, added = _linearized(lower(sketch), len(sketch.constraints)), linearize(sketch, constraints)
    count = own.jacobian.shape[1]
    noise = (
        np.eye(count)
        if count <= _MOST_EXACT
        else np.random.default_rng(0).normal(0, _PROBES**-0.5, (count, _PROBES))
    )
    moves = splu((own.jacobian.T @ own.jacobian * _STIFFNESS + eye_array(count)).tocsc()).solve(noise)
    variances = np.bincount(added.owners, np.square(added.jacobian @ moves).sum(1), len(constraints))
    return np.sqrt(variances)


def find_dependent(
    system: System, slots: np.ndarray, tolerance: float = RANK_TOLERANCE
) -> tuple[Echelon, np.ndarray]:
    """The span of all equations, and (R,) which of them add nothing to it.

    Constraints of several equations go first, so that blame falls on ones that can be removed whole, and
    among those on the latest.
    """
    owners = system.owners
    single = (np.bincount(owners + 1)[owners + 1] == 1) & (owners >= 0)
    order = (single + 2 * system.incidental).argsort(kind="stable")
    gradients = system.equations.at(slots)[1]
    echelon, dependent = Echelon(len(slots), tolerance), np.empty(len(owners), bool)
    columns, bounds = system.equations.columns[order], np.arange(len(owners) + 1)
    dependent[order] = ~echelon.insert(columns, gradients[order], bounds, system.incidental, KEEP_ANY)
    return echelon, dependent


class RowSpace:
    """The span of a sketch's constraints, to which candidates can be added one by one.

    Candidate dimensions need no value. `tolerance` should be well above the geometry's relative error.
    """

    def __init__(self, sketch: Sketch, tolerance: float = RANK_TOLERANCE) -> None:
        self.sketch = sketch
        """With the candidates accepted so far."""
        system = lower(sketch)
        self._unknowns = system.unknowns
        self._echelon = find_dependent(system, system.unknowns.slots, tolerance)[0]

    @property
    def dof(self) -> int:
        return len(self._unknowns.slots) - CONSTANTS - self._echelon.rank

    def extend(self, candidates: Sequence[Constraint]) -> np.ndarray:
        """Accept, in order, each candidate all of whose equations are independent; (C,) bool."""
        system, independent = self._insert(candidates, KEEP_WHOLE_GROUPS)
        accepted = np.zeros(len(candidates), bool)
        accepted[system.owners] = True
        accepted[system.owners[~independent & ~system.incidental]] = False
        added = tuple(candidates[index] for index in accepted.nonzero()[0].tolist())
        self.sketch = replace(self.sketch, constraints=self.sketch.constraints + added)
        return accepted

    def gains(self, candidates: Sequence[Constraint]) -> np.ndarray:
        """(C,) how much freedom each candidate would take on its own; 0 if it is implied."""
        system, independent = self._insert(candidates, KEEP_NONE)
        return np.bincount(system.owners[independent], minlength=len(candidates))

    def _insert(self, candidates: Sequence[Constraint], keep: int) -> tuple[System, np.ndarray]:
        system = lower(self.sketch, candidates, self._unknowns)
        gradients = system.equations.at(self._unknowns.slots)[1]
        bounds = system.owners.searchsorted(np.arange(len(candidates) + 1))
        return system, self._echelon.insert(
            system.equations.columns, gradients, bounds, system.incidental, keep
        )


def _worst(system: System, residuals: np.ndarray, count: int) -> np.ndarray:
    worst = np.zeros(count)
    np.maximum.at(worst, system.owners[system.owners >= 0], np.abs(residuals[system.owners >= 0]))
    return worst
