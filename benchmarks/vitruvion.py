"""Constraining on the test set: design intent, FreeCAD's verdict, edits, and speed.

python -m benchmarks.vitruvion [SKETCHES]      (0 for all)
"""

import sys
import time
from dataclasses import replace
from itertools import count

import numpy as np

from corpora import layout as data
from harness import freecad
from shapelift.sketch import (
    Sketch,
    constrain,
    diagnose,
    generate_part,
    intent_score,
    read_sketches,
    roughened,
)
from shapelift.sketch.geometry.shapes import primitives_of, shapes_of, transformed
from shapelift.sketch.measures import Score
from shapelift.sketch.training.evaluation import MEASURED_SIZES, Constraining

POINTER_SKETCHES = 200


def held_out_sketches(limit: int) -> list[Sketch]:
    """A seeded sample of the distinct test sketches of 6 to 40 primitives."""
    found = read_sketches([data.unpacked("sketch/freecad_sharealike")])
    designs = [each for each in found if len(each.primitives) in MEASURED_SIZES]
    return [designs[at] for at in np.random.default_rng(0).permutation(len(designs))[: limit or None]]


def sheet_of_parts(primitives: int) -> Sketch:
    """Generated parts of about one size, nested on a sheet."""
    placed, columns = [], max(1, round((primitives / 11) ** 0.5))
    for seed in count(10**6):
        if sum(map(len, placed)) >= primitives:
            break
        part, (row, column) = generate_part(seed), divmod(len(placed), columns)
        if 50 < part.size < 100:
            placed.append(transformed(shapes_of(part.primitives), 1, 400 * complex(column, row)))
    return Sketch(tuple(primitives_of(np.concatenate(placed)[:primitives])))


def describe(score: Score) -> str:
    return f"F1 {score.f1:.3f} (precision {score.precision:.3f}, recall {score.recall:.3f})"


def measure(designs: list[Sketch], rough: bool) -> None:
    rng = np.random.default_rng(0)
    inputs = [roughened(each, rng) if rough else replace(each, constraints=()) for each in designs]
    results, tally = [constrain(each, rough=rough) for each in inputs], Constraining()
    for result, design in zip(results, designs, strict=True):
        tally.add(result, design)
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
    print(f"  a dimension changed by 10% solves with no flip: {edits}")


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
