"""Completion beside retrieval, samples, bits beside an n-gram model, and the key-value cache.

python -m benchmarks.vitruvion_generation [SKETCHES]
"""

import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.vitruvion import held_out_sketches
from corpora import layout as data
from shapelift.sketch import Primitive, Sketch, complete, diagnose, read_sketches, sample
from shapelift.sketch.generation.reranking import flaws
from shapelift.sketch.geometry.shapes import frame_of, primitives_of, shapes_of, transformed
from shapelift.sketch.networks import tokens
from shapelift.sketch.networks.decoding import decode
from shapelift.sketch.networks.fingerprints import fingerprint
from shapelift.sketch.networks.loading import load_model
from shapelift.sketch.networks.primitive_model import PrimitiveModel, normalised_drawing
from shapelift.sketch.training.evaluation import completion_f1, first_part, sketch_bits

TRAINING_SETS = ("freecad_permissive", "sketchgraphs_t16_ops", "sketchgraphs_sample_json")


class Retrieval:
    """Copies the endings of the training sketches whose beginnings, turned or mirrored, are most alike."""

    def __init__(self, training: list[np.ndarray]) -> None:
        self.training, self.by_length = training, {}

    def endings(self, start: Sketch, count: int = 5) -> list[list[Primitive]]:
        given = shapes_of(start.primitives)
        (center, size), (wholes, beginnings) = frame_of(given), self._index(len(given))
        found = []
        for turn, mirror in ((1j**quarter, mirror) for quarter in range(4) for mirror in (False, True)):
            query = transformed(transformed(given, 1 / size, -center / size), turn, mirror=mirror)
            apart = abs(beginnings["middle"][:, :, None] - query["middle"]) + abs(
                beginnings["radius"][:, :, None] - query["radius"]
            )
            apart += 0.2 * (beginnings["kind"][:, :, None] != query["kind"])
            distances = apart.min(1).mean(1) + apart.min(2).mean(1)
            found += [(distances[at], at, turn.real, turn.imag, mirror) for at in distances.argsort()[:count]]
        endings = []
        for _, at, cosine, sine, mirror in sorted(found)[:count]:
            ending = transformed(wholes[at][len(given) :], complex(cosine, -sine))
            endings.append(primitives_of(transformed(ending, size, center, mirror)))
        return endings

    def _index(self, length: int) -> tuple[list[np.ndarray], np.ndarray]:
        if length not in self.by_length:
            # Only sketches with about as much left to draw, which the model is not told.
            fitting = (each for each in self.training if length < len(each) <= 1.5 * length + 1)
            wholes = [normalised_drawing(each, length).shapes for each in fitting]
            self.by_length[length] = wholes, np.stack([each[:length] for each in wholes])
        return self.by_length[length]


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


def compare_completion(designs: list[Sketch], training: list[np.ndarray]) -> None:
    retrieval, ours, theirs, spent = Retrieval(training), [], [], 0.0
    for design in designs:
        start = first_part(design)
        spent -= time.process_time()
        endings = [each.primitives[len(start.primitives) :] for each in complete(start)]
        spent += time.process_time()
        ours += completion_f1(endings, design)
        theirs += completion_f1(retrieval.endings(start), design)
    print(f"Completion F1, best of five, {len(ours)} sketches: {np.mean(ours):.3f}")
    print(f"  retrieval: {np.mean(theirs):.3f}")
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
        "closed, with no crossings": [not flaws(transformed(each, 0.01)) for each in shapes],
        "copies of a real training sketch": [fingerprint(each) in known for each in shapes],
    }
    for name, passed in checks.items():
        print(f"  {name}: {np.mean(passed):.1%}")


def main(limit: int = 200) -> None:
    folders = [data.unpacked(f"sketch/{name}") for name in TRAINING_SETS]
    training = [shapes_of(each.primitives) for each in read_sketches(folders, permissive=True)]
    training = [each for each in training if len(each) <= 48]
    designs, model = held_out_sketches(limit), load_model("primitives", PrimitiveModel, None, "cpu")
    compare_completion(designs, training)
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
