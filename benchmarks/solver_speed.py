"""Solving and dragging a disturbed chain of rectangles, beside SolveSpace's solver (the slvs package)."""

import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import numpy as np
import slvs

from corpora.constrained_sketches import disturbed
from shapelift.sketch import Drag, Sketch, SketchBuilder, solve

_NOISE = 0.2
"""The most that a coordinate is disturbed by: 2% of a rectangle's width."""


def chain(lines: int, *, turned: bool = False) -> Sketch:
    """Rectangles of set sizes, corner to corner from the origin, with every coordinate disturbed.

    `turned` ones are held by right angles in place of horizontals and verticals, which cannot be merged.
    """
    draft, corner = SketchBuilder(), "origin"
    for number in range(lines // 4):
        x, y = 10 * number, 6 * number
        if turned:
            sides = draft.polyline((x, y), (x + 10, y), (x + 10, y + 6), (x, y + 6), closed=True)
            draft.constrain("parallel", sides[0], f"l{4 * number - 3}" if number else "x_axis")
            for side in range(3):
                draft.constrain("perpendicular", *sides[side : side + 2])
        else:
            sides = draft.rectangle((x, y), (x + 10, y + 6))
        draft.constrain("distance", sides[0], value=10)
        draft.constrain("distance", sides[1], value=6)
        draft.constrain("coincident", sides[0].start, corner)
        corner = sides[1].end
    return disturbed(draft.sketch, _NOISE, np.random.default_rng(0))


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def time_ours(sketch: Sketch, repeats: int) -> float:
    def work():
        solution = solve(replace(sketch))  # a copy, so that nothing is cached
        assert solution.fully_constrained

    work()
    return seconds(work, repeats)


def time_slvs(sketch: Sketch, repeats: int) -> float:
    """The solve alone, with its diagnosis; entering the sketch is not counted."""
    times = []
    for _ in range(repeats):
        slvs.clear_sketch()
        plane = slvs.add_base_2d(1)
        items = {"origin": slvs.add_point_2d(1, 0, 0, plane)}
        items["x_axis"] = slvs.add_line_2d(1, items["origin"], slvs.add_point_2d(1, 1, 0, plane), plane)
        for line in sketch.primitives:
            ends = [slvs.add_point_2d(2, *at, plane) for at in (line.start, line.end)]
            items |= {f"{line.id}.start": ends[0], f"{line.id}.end": ends[1]}
            items[line.id] = slvs.add_line_2d(2, *ends, plane)
        for each in sketch.constraints:
            if each.type == "distance":
                ends = (items[f"{each.refs[0]}.{part}"] for part in ("start", "end"))
                slvs.distance(2, *ends, each.value, plane)
            else:
                getattr(slvs, each.type)(2, *(items[ref] for ref in each.refs), plane)
        start = time.process_time()
        result = slvs.solve_sketch(2, True)
        times.append(time.process_time() - start)
        assert result[0]["dof"] == 0
        assert abs(slvs.get_param_value(items["l2.end"]["param"][0]) - 10) < 1e-5
    return median(times)


def time_drag(lines: int) -> float:
    """The chain is let go from the origin, so that every line moves with the dragged corner."""
    sketch = solve(chain(lines)).sketch
    loose = sketch.without(*(index for index, each in enumerate(sketch.constraints) if "origin" in each.refs))
    drag, steps = Drag(loose, "l1.start"), iter(range(1, 100))
    return seconds(lambda: drag.to((0.5 * next(steps), 1.0)), 31)


def main() -> None:
    for turned in (False, True):
        print("Chain held by right angles" if turned else "Chain held by horizontals and verticals")
        for lines, repeats in ((16, 51), (200, 5), (500, 3)):
            sketch = chain(lines, turned=turned)
            ours, theirs = time_ours(sketch, 5 * repeats), time_slvs(sketch, repeats)
            print(f"  {lines:6} lines {1e3 * ours:8.2f} ms; slvs {1e3 * theirs:.2f} ms: {theirs / ours:.1f}x")
        small, large = (time_ours(chain(lines, turned=turned), 5) for lines in (2000, 20000))
        print(f"    2000 lines {1e3 * small:8.2f} ms")
        print(f"   20000 lines {1e3 * large:8.2f} ms: {large / small:.1f} times as long")
    for lines in (200, 2000):
        print(f"Drag step, {lines} lines: {1e3 * time_drag(lines):.2f} ms")


if __name__ == "__main__":
    main()
