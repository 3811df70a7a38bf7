"""Reading, solving, diagnosing and exporting real FreeCAD sketches, judged by FreeCAD and SolveSpace."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ezdxf
import numpy as np

from corpora.constrained_sketches import disturbed, samples
from harness import freecad, solvespace
from harness.freecad_originals import agrees, original_verdicts
from shapelift.sketch import Sketch, diagnose, solve

HOLDING = 1e-5
SAME_SHAPE = 1e-4
UNMOVED = 1e-6
"""All as shares of the sketch's size."""
_LARGEST_JUDGED = 150
"""FreeCAD takes seconds for a sketch with more primitives."""


def returns(sketch: Sketch, seed: int) -> bool:
    """Whether a solved sketch comes back after a disturbance of 2% of its size."""
    solution = solve(disturbed(sketch, 0.02 * sketch.size, np.random.default_rng(seed)), explain=False)
    before, after = ([each.sample(3) for each in one.primitives] for one in (sketch, solution.sketch))
    return solution.solved and np.abs(np.subtract(before, after)).max() <= SAME_SHAPE * sketch.size


def dxf_is_clean(sketch: Sketch) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        sketch.save(Path(folder, "part.dxf"))
        audit = ezdxf.readfile(Path(folder, "part.dxf")).audit()
    return not audit.has_errors and not audit.has_fixes


def show(title: str, passed: Iterator[bool]) -> None:
    results = list(passed)
    print(f"{title}: {sum(results)} of {len(results)} ({np.mean(results):.1%})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="freecad_sharealike", help="the archive of sketches")
    parser.add_argument("--judged", type=int, default=500, help="how many sketches the CAD programs get")
    parser.add_argument("--only-freecad", action="store_true", help="skip what does not involve FreeCAD")
    options = parser.parse_args()
    found = samples(options.set)
    solutions = [solve(each.sketch, explain=False) for each in found]
    pairs = [
        pair
        for pair in zip(found, solutions, strict=True)
        if len(pair[0].sketch.primitives) <= _LARGEST_JUDGED
    ]
    exported = [solution.sketch for _, solution in pairs if solution.solved][: options.judged]
    if not options.only_freecad:
        show(
            "Constraints hold as read",
            (diagnose(e.sketch).residual <= HOLDING * e.sketch.size for e in found),
        )
        show("No constraint of a kind we lack", (not each.notes_mention("we lack") for each in found))
        show(
            "No constraint on missing external geometry",
            (not each.notes_mention("external") for each in found),
        )
        show("Solved", (each.solved for each in solutions))
        rigid = [each.sketch for each in solutions if each.fully_constrained]
        show("Return after a 2% disturbance", (returns(sketch, seed) for seed, sketch in enumerate(rigid)))
        moves = zip(exported, solvespace.movements(exported), strict=True)
        show("SolveSpace regenerates, nothing moves", (move <= UNMOVED * each.size for each, move in moves))
        rigid = [each for each in exported if diagnose(each).fully_constrained]
        moves = zip(rigid, solvespace.movements(rigid, nudge=1e-3), strict=True)
        show("SolveSpace brings back a nudged one", (move <= SAME_SHAPE * each.size for each, move in moves))
        drawn = [each for each in exported if any(p.length and not p.construction for p in each.primitives)]
        show("DXF audit is clean", map(dxf_is_clean, drawn))
    verdicts = zip(exported, freecad.judge(exported), strict=True)
    show(
        "FreeCAD solves, nothing moves", (v.solved and v.moved <= UNMOVED * each.size for each, v in verdicts)
    )
    whole = [
        pair
        for pair in pairs
        if not pair[0].notes_mention("external") and 'ExternalGeo"' not in pair[0].document.read_text()
    ]
    whole = whole[: options.judged]
    judged = list(zip(whole, original_verdicts([sample for sample, _ in whole]), strict=True))
    show("Freedom and redundancy agree", (agrees(ours, theirs) for (_, ours), theirs in judged))
    for (sample, ours), theirs in judged:
        if not agrees(ours, theirs):
            print(" ", sample.document.parent.name, sample.sketch.name, ours, *sample.sketch.notes, theirs)


if __name__ == "__main__":
    main()
