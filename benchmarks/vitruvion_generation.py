"""Completion beside simple rules, samples, bits beside an n-gram model, and the key-value cache.

python -m benchmarks.vitruvion_generation [SKETCHES]
"""

import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from corpora import layout as data
from corpora.families import path
from corpora.parts import held_out_sketches
from shapelift.sketch import Primitive, Sketch, complete, diagnose, read_sketches, sample
from shapelift.sketch.generation.reranking import flaws
from shapelift.sketch.geometry.shapes import ARC, frame_of, primitives_of, shapes_of, transformed
from shapelift.sketch.measures import shapes_match
from shapelift.sketch.networks import tokens
from shapelift.sketch.networks.decoding import decode
from shapelift.sketch.networks.fingerprints import fingerprint
from shapelift.sketch.networks.primitive_model import load_primitive_model, normalised_drawing
from shapelift.sketch.training.evaluation import completion_f1, first_part, sketch_bits

TRAINING_SETS = ("freecad_permissive", "sketchgraphs_t16_ops", "sketchgraphs_sample_json")


def simple_endings(start: Sketch) -> list[list[Primitive]]:
    """The baseline: close the open chain with a line or with a corner, or mirror it in its middle."""
    shapes = shapes_of(start.primitives)
    curves, (center, size) = shapes[shapes["kind"] <= ARC], frame_of(shapes)
    ends = np.column_stack([curves["start"], curves["end"]]).ravel()
    loose, endings = ends[(abs(ends[:, None] - ends) <= 1e-4 * size).sum(1) == 1], []
    if len(loose) > 1:
        first, last = loose[0], loose[-1]
        corners = complex(first.real, last.imag), complex(last.real, first.imag)
        endings += [path(last, *between, first, closed=False) for between in ((), corners[:1], corners[1:])]
    for turn in (1, -1):
        images = transformed(transformed(shapes, 1, -center), turn, center, mirror=True)
        endings.append(primitives_of(images[~shapes_match(images, shapes, 0.01 * size).any(1)]))
    return endings


class NGram:
    """Each token given its slot and the tokens before it, with Witten-Bell interpolation."""

    ORDER = 6

    def __init__(self, training: list[np.ndarray]) -> None:
        self.counts = defaultdict(Counter)
        for shapes in training:
            for _, value, contexts in self._events(shapes):
                for context in contexts:
                    self.counts[context][value] += 1

    def bits(self, shapes: np.ndarray) -> float:
        total = 0.0
        for step, value, contexts in self._events(shapes):
            probability = 1 / tokens.GRAMMAR[step].sum()
            for seen in filter(None, map(self.counts.get, contexts)):
                probability = (seen[value] + len(seen) * probability) / (seen.total() + len(seen))
            total -= math.log2(probability)
        return total

    def _events(self, shapes: np.ndarray) -> Iterator[tuple[int, int, list[tuple]]]:
        sequence = tokens.tokenise(normalised_drawing(shapes).shapes)
        values = [tokens.START_WHOLE] * self.ORDER + sequence.values.tolist()
        for at, (step, slot) in enumerate(
            zip(sequence.steps.tolist(), sequence.slots.tolist(), strict=True), self.ORDER
        ):
            yield step, values[at], [(slot, *values[at - length : at]) for length in range(self.ORDER)]


def compare_completion(designs: list[Sketch]) -> None:
    ours, theirs, spent = [], [], 0.0
    for design in designs:
        start = first_part(design)
        spent -= time.process_time()
        endings = [each.primitives[len(start.primitives) :] for each in complete(start)]
        spent += time.process_time()
        ours += completion_f1(endings, design)
        theirs += completion_f1(simple_endings(start), design)
    print(f"Completion F1, best of five, {len(ours)} sketches: {np.mean(ours):.3f}")
    print(f"  closing or mirroring: {np.mean(theirs):.3f}")
    print(f"  {spent / len(designs):.2f} CPU seconds a sketch")


def describe_samples(training: list[np.ndarray], count: int = 200) -> None:
    samples = sample(count)
    shapes = [shapes_of(each.primitives) for each in samples]
    known = {
        fingerprint(transformed(each, 1j**quarter, mirror=mirror))
        for each in training
        for quarter in range(4)
        for mirror in (False, True)
    }
    print(f"{count} samples, of {np.median([len(each) for each in shapes]):.0f} primitives in the median")
    checks = {
        "solved and fully constrained": [diagnose(each).fully_constrained for each in samples],
        "closed, with no crossings, by the test that also chose them": [
            not flaws(transformed(each, 0.01)) for each in shapes
        ],
        "copies of a real training sketch": [fingerprint(each) in known for each in shapes],
    }
    for name, passed in checks.items():
        print(f"  {name}: {np.mean(passed):.1%}")


def main(limit: int = 200) -> None:
    folders = [data.unpacked(f"sketch/{name}") for name in TRAINING_SETS]
    training = [shapes_of(each.primitives) for each in read_sketches(folders, permissive=True)]
    training = [each for each in training if len(each) <= 48]
    designs, model = held_out_sketches(limit), load_primitive_model(None, "cpu")
    compare_completion(designs)
    describe_samples(training)

    n_gram, primitives = NGram(training), sum(len(each.primitives) for each in designs)
    ours = sum(sketch_bits(model, each) for each in designs) / primitives
    theirs = sum(n_gram.bits(shapes_of(each.primitives)) for each in designs) / primitives
    print(f"Bits a primitive: {ours:.1f}; {NGram.ORDER}-gram {theirs:.1f}")

    seconds = []
    for use_cache in (True, False):
        start = time.process_time()
        decode(model, 32, least=16, most=16, use_cache=use_cache)
        seconds.append(time.process_time() - start)
    print(f"Decoding 32 sketches of 16 primitives: {seconds[0]:.2f} s")
    print(f"  with no cache: {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
