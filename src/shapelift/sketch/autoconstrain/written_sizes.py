"""Making a drawing take the sizes that are written on it, with its structure kept."""

from collections.abc import Sequence
from dataclasses import replace

from shapelift.sketch.autoconstrain.design.recovery import Evidence, recover_design
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import listed
from shapelift.sketch.edits import solve
from shapelift.sketch.solver import remeasured

_MET = 1e-6
"""Of the sketch's size."""


def with_written_sizes(sketch: Sketch, evidence: Evidence, sizes: Sequence[Constraint]) -> Sketch:
    """The design is recovered twice: as drawn, to carry the sizes through it, and then at true size."""
    asked = [
        replace(each, name=f"written{number}", id=None, driving=True) for number, each in enumerate(sizes)
    ]
    for each in asked:
        sketch.check_constraint(each)
    sized = recover_design(sketch, replace(evidence, asked=asked))
    values = {each.name: each.value for each in asked if each.name in sized.independent_parameters}
    # All at once is likeliest to work. If it does not, each is tried after those before it.
    for edits in ([values], [dict([each]) for each in values.items()]):
        for edit in edits:
            sized = (solution := solve(sized, edit, explain=False)).sketch  # type: ignore[arg-type]
        if not edits or solution.solved:
            break
    near = _MET * sized.size
    missed = [each for each in sizes if abs(sized.measure(each.type, *each.refs) - (each.value or 0)) > near]
    start = remeasured(replace(sketch, primitives=sized.primitives))
    result = recover_design(start, replace(evidence, drawn=[each for each in sizes if each not in missed]))
    if not missed:
        return result
    values_missed = listed([f"{abs(each.value or 0):g}" for each in missed])
    return result.noting(
        [f"Left out the size {values_missed}, which the other sizes or the shape contradict."]
    )
