"""Design recovery: parameters on part families, sound edits on real parts, and speed.

python -m benchmarks.design_recovery [families|held-out|real|speed ...]
"""

import sys
import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from corpora.families import Family, held_out_families, tuning_families
from corpora.later_families import LATER_FAMILIES
from corpora.parts import gear_of_arcs, is_single_part, real_parts, sheet_of_real_parts
from harness import freecad
from shapelift import ShapeliftError
from shapelift.sketch import Sketch, constrain, diagnose
from shapelift.sketch.edits import solve
from shapelift.sketch.measures import same_drawing, sound_edit

SEEDS = range(4)
CHANGES = 1.06, 0.94
"""The first with which the program itself still draws a sound part."""
WITHIN_MM = 0.05


def recovered(family: Family, seed: int) -> tuple[Sketch, dict[str, bool]]:
    """The constrained drawing, and for each of the program's parameters whether one edit gives its change."""
    values = family.values(seed)
    drawing = family.draw(values, seed)
    result, right = constrain(drawing), {}
    for name, old in values.items():
        change = CHANGES[not sound_edit(drawing, family.draw(values | {name: CHANGES[0] * old}, seed))]
        answers = [family.draw(each, seed) for each in family.answers(values, name, change * old)]
        edits = (
            solve(result, {label: change * value}, explain=False)
            for label, value in result.independent_parameters.items()
            if any(abs(value - factor * old) < 1e-4 for factor in (0.5, 1, 2))
        )
        right[name] = any(
            same_drawing(edit.sketch, answer, WITHIN_MM)
            for edit in edits
            if edit.solved
            for answer in answers
        )
    return result, right


def spread(counts: Iterable[int]) -> str:
    counts = list(counts)
    return f"median {np.median(counts):g}, most {max(counts)}"


def by_freecad(results: list[Sketch]) -> None:
    if freecad.FREECADCMD:
        good = sum(each.solved and each.fully_constrained for each in freecad.judge(results))
        print(f"  fully constrained by FreeCAD: {good} of {len(results)}")


def families(title: str, chosen: list[Family]) -> None:
    results, edits = zip(*(recovered(family, seed) for family in chosen for seed in SEEDS), strict=True)
    right = [each for edit in edits for each in edit.values()]
    print(f"{title}: {len(chosen)} families, {len(SEEDS)} sets of values each")
    print(f"  parameter recovery: {np.mean(right):.1%} of {len(right)}")
    print(f"  parameters: {spread(len(each.independent_parameters) for each in results)}")
    by_freecad(list(results[:: len(SEEDS)]))


def is_sound(result: Sketch) -> bool:
    try:
        edit = solve(result, {"width": 1.1 * (result.dimensions["width"].value or 0)}, explain=False)
    except (KeyError, ShapeliftError):
        return False
    return edit.solved and sound_edit(result, edit.sketch)


def real() -> None:
    results = {name: constrain(each) for name, each in real_parts().items()}
    unsound = [name for name, each in results.items() if not is_sound(each)]
    singles = [len(each.independent_parameters) for each in results.values() if is_single_part(each)]
    print(f"Real parts: {len(results)} files, {len(singles)} of one part")
    print(f"  sound edits: {1 - len(unsound) / len(results):.1%}; not on: {', '.join(unsound) or 'none'}")
    print(f"  parameters of single parts: {spread(singles)}")
    print(f"  fully constrained: {sum(diagnose(each).fully_constrained for each in results.values())}")
    by_freecad([each for each in results.values() if len(each.primitives) <= 160])


def speed() -> None:
    constrain(gear_of_arcs(200))
    for title, sketch in (("sheet", sheet_of_real_parts(10_000)), ("gear", gear_of_arcs(2000))):
        start = time.process_time()
        result = constrain(replace(sketch))
        middle = time.process_time()
        name, value = next(iter(result.independent_parameters.items()))
        refusal = solve(result, {name: value / 20})
        edit = "edit" if refusal.solved else "refused edit"
        took = f"{middle - start:.2f} s; {edit}: {time.process_time() - middle:.2f} s"
        print(f"A {title} of {len(sketch.primitives):,} curves, CPU time: {took}")


if __name__ == "__main__":
    steps = {
        "families": lambda: families("Tuned to", tuning_families() + LATER_FAMILIES),
        "held-out": lambda: families("Held out", held_out_families()),
        "real": real,
        "speed": speed,
    }
    for step in sys.argv[1:] or steps:
        steps[step]()
