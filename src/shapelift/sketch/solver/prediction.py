"""Edits of a sketch whose dimensions are formulas, by Newton's method with nothing merged."""

from collections.abc import Mapping
from dataclasses import replace

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.solver.flips import TURN_COSINE, FlipDetector
from shapelift.sketch.solver.lowering import lower
from shapelift.sketch.solver.newton import Newton
from shapelift.sketch.solver.solving import remeasured


def predicted(
    sketch: Sketch, values: Mapping[str, float | str], *, is_last_resort: bool = False
) -> Sketch | None:
    """The edited sketch, solved; or None if that takes more than a direct solve, or flips something.

    The first step is the tangent predictor, which lands exactly where all moves in proportion. Merging would
    instead move a small arc's centre far before its ends, which then come back to the wrong side of it.

    A turn that continuation should confirm counts as a flip. As a last resort, only a reversal does.
    """
    wanted = sketch.with_values(values)
    system = lower(wanted)
    unknowns, equations = system.unknowns, system.equations
    newton = Newton(equations, unknowns.slots, merge=False)
    slots, residual = newton.solve(equations.values, unknowns.slots, unknowns.tolerance(unknowns.slots))
    flips = FlipDetector(system)
    flipped = flips.flipped(unknowns.slots, slots, 0.0 if is_last_resort else TURN_COSINE)
    if not residual <= unknowns.tolerance(slots) or (flipped | flips.collapsed(slots)).any():
        return None
    return remeasured(replace(wanted, primitives=unknowns.primitives_at(slots)))
