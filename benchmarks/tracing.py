"""Accuracy and speed of `trace`: python -m benchmarks.tracing [--parts N] [--methods strokes,network]."""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from corpora.drawings import (
    diagrams,
    held_out_sketches,
    is_polygon,
    parts_in,
    shape_users,
    traced,
    unseen_drawing,
)
from shapelift.core.images import write_image
from shapelift.sketch import SimulatedDrawing, Sketch, diagnose, generate_part, simulate_drawing, trace
from shapelift.sketch.measures import Score, primitive_score

METHODS = "strokes", "network", "combined"
COMPARED = "hand_drawn_diagrams", "the same, unseen noise", "written sizes", "clean renders"
"""The sets that the slower methods run on too."""
Case = tuple[Path | np.ndarray, Sketch, float]
"""A picture, its truth, and the tolerance in pixels."""


def simulated(drawings: Iterable[SimulatedDrawing]) -> Iterator[Case]:
    return ((each.pixels, each.truth, 0.03 * max(each.pixels.shape)) for each in drawings)


def case_sets(count: int) -> dict[str, Iterable[Case]]:
    sketches = held_out_sketches()
    curved = list(enumerate(parts_in(sketches, count, curved=True)))
    any_size = list(enumerate(parts_in(sketches, count, curved=True, drawable=False)))
    papers = "ruled", "squared", "dark"

    def clean(drawable: bool) -> Iterator[Case]:
        parts = enumerate(parts_in(sketches, count, curved=False, drawable=drawable))
        return simulated(simulate_drawing(part, seed, paper="plain", sloppiness=0) for seed, part in parts)

    return {
        "hand_drawn_diagrams": [(path, truth, 8.0) for path, truth in diagrams().items()],
        "wobble, shaded paper": simulated(simulate_drawing(part, seed) for seed, part in curved),
        "the same, unseen noise": simulated(unseen_drawing(part, seed) for seed, part in curved),
        "the same, curves of any size": simulated(unseen_drawing(part, seed) for seed, part in any_size),
        "written sizes": simulated(simulate_drawing(part, seed, annotated=True) for seed, part in curved),
        "printed sizes, unseen noise": simulated(unseen_drawing(part, seed, True) for seed, part in curved),
        "ruled, squared, dark paper": simulated(
            simulate_drawing(part, seed, paper=papers[seed % 3]) for seed, part in curved
        ),
        "clean renders": clean(True),
        "clean, curves of any size": clean(False),
    }


def accuracy(count: int, methods: list[str]) -> None:
    print(f"{'Primitive F1':32}" + "".join(f"{method:>10}" for method in methods))
    constrained = []
    for name, cases in case_sets(count).items():
        scores = {method: Score() for method in methods if method == "strokes" or name in COMPARED}
        for picture, truth, tolerance in cases:
            for method in scores:
                sketch = traced(picture, method)
                scores[method] += primitive_score(sketch.primitives, truth.primitives, tolerance)
                if method == "strokes":
                    solution = diagnose(sketch)
                    constrained.append(
                        bool(sketch.primitives)
                        and solution.solved
                        and not (solution.dof or solution.redundant)
                    )
        print(f"{name:32}" + "".join(f"{score.f1:10.3f}" for score in scores.values()), flush=True)
    print(f"Fully constrained, with no redundancy: {sum(constrained)} of {len(constrained)}")
    pictures = [each for user in shape_users(test=True) for each in sorted(user.glob("images/[rt]*/*.png"))]
    for method in methods:
        sample = pictures if method == "strokes" else pictures[::8]
        right = [is_polygon(traced(each, method), 3 if "triangle" in each.name else 4) for each in sample]
        print(
            f"hand_drawn_shapes, {method}: {np.mean(right):.1%} of {len(right)} are 3 or 4 joined lines",
            flush=True,
        )


def speed() -> None:
    print("Seconds for one JPEG, reading included (median and worst of 6), beside decoding it alone")
    drawings = [
        simulate_drawing(generate_part(seed), seed, size=1400, paper=paper, annotated=True, angled=seed < 3)
        for seed, paper in enumerate(["shaded", "ruled", "squared"] * 2)
    ]
    trace(drawings[0].pixels)
    with tempfile.TemporaryDirectory() as folder:
        for megapixels in (1, 12, 50):
            seconds, path = [], Path(folder, "photo.jpg")
            for drawing in drawings:
                image = Image.fromarray(drawing.pixels)
                scale = (megapixels * 1e6 / image.width / image.height) ** 0.5
                write_image(
                    path, np.asarray(image.resize((round(scale * image.width), round(scale * image.height))))
                )
                start = time.process_time()
                Image.open(path).load()
                decoded = time.process_time()
                trace(path, 80)
                seconds.append((time.process_time() - decoded, decoded - start))
            ours, decoding = np.transpose(seconds)
            print(f"{megapixels:3} MP: {np.median(ours):.2f}, {ours.max():.2f}; {np.median(decoding):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=50, help="in each simulated set; 0 measures speed only")
    parser.add_argument("--methods", default=",".join(METHODS))
    arguments = parser.parse_args()
    if arguments.parts:
        accuracy(arguments.parts, arguments.methods.split(","))
    speed()


if __name__ == "__main__":
    main()
