"""Constraining on the test set: design intent, FreeCAD's verdict, edits, and speed.

python -m benchmarks.vitruvion [SKETCHES]      (0 for all)
"""

import sys
import time
from dataclasses import replace

import numpy as np

from corpora.parts import held_out_sketches, sheet_of_parts
from harness import freecad
from shapelift.sketch import (
    Sketch,
    constrain,
    diagnose,
    intent_score,
    roughened,
)
from shapelift.sketch.measures import Score
from shapelift.sketch.training.evaluation import Constraining

POINTER_SKETCHES = 200


def describe(score: Score) -> str:
    return f"F1 {score.f1:.3f} (precision {score.precision:.3f}, recall {score.recall:.3f})"


def measure(designs: list[Sketch], rough: bool) -> None:
    rng = np.random.default_rng(0)
    inputs = [roughened(each, rng) if rough else replace(each, constraints=()) for each in designs]
    tally = Constraining()
    results = [tally.add(each, design, rough=rough) for each, design in zip(inputs, designs, strict=True)]
    print(f"{'Rough' if rough else 'Exact'} input, {len(designs)} sketches")
    print(f"  ranker:  {describe(tally.intent)}")
    for method, limit in (("rules", len(designs)), ("pointer", POINTER_SKETCHES)):
        others = (constrain(each, rough=rough, method=method, dimensions=False) for each in inputs[:limit])
        scores = [
            intent_score(each.constraints, design) for each, design in zip(others, designs, strict=False)
        ]
        print(f"  {method + ':':9}{describe(sum(scores, Score()))} on {len(scores)}")
    print(f"  fully constrained by our solver: {tally.fully_constrained / len(designs):.1%}")
    if freecad.FREECADCMD:
        # The export drops what our solver finds redundant, so that counts as a failure too.
        good = [
            verdict.solved
            and verdict.fully_constrained
            and not verdict.partly_redundant
            and not diagnose(each).redundant
            for each, verdict in zip(results, freecad.judge(results), strict=True)
        ]
        print(f"  fully constrained by FreeCAD, with no redundancy or conflict: {np.mean(good):.1%}")
    edits = f"{tally.good_edits / tally.edits:.2%} of {tally.edits}"
    print(f"  a parameter changed by 10% passes the edit check: {edits}")


def milliseconds(sketch: Sketch, rough: bool) -> float:
    start = time.process_time()
    constrain(sketch, rough=rough)
    return 1e3 * (time.process_time() - start)


def main(limit: int = 500) -> None:
    designs, rng = held_out_sketches(limit), np.random.default_rng(0)
    measure(designs, rough=False)
    measure(designs, rough=True)
    print("CPU time in ms, exact and rough")
    small = [replace(each, constraints=()) for each in designs if len(each.primitives) == 16][:50]
    exact, rough = ([milliseconds(roughened(s, rng) if r else s, r) for s in small] for r in (False, True))
    print(f"  16 primitives (median of {len(small)}): {np.median(exact):.0f}, {np.median(rough):.0f}")
    for size in (1000, 10_000):
        sheet = sheet_of_parts(size)
        disturbed = roughened(sheet, rng, 0.2 / sheet.size)
        print(f"  {size:,} primitives: {milliseconds(sheet, False):.0f}, {milliseconds(disturbed, True):.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
