"""The sketches that drawings are simulated from."""

from collections.abc import Iterable

import numpy as np

from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Point
from shapelift.sketch.synthetic.diagrams import random_figure
from shapelift.sketch.synthetic.parts import generate_part
from shapelift.sketch.training.corpus import DiskList


def curves_of(sketch: Sketch) -> Sketch:
    """Only what is drawn solid."""
    solid = (
        each
        for each in as_lines_and_arcs(sketch).primitives
        if not (each.construction or isinstance(each, Point))
    )
    return Sketch(tuple(each for each in solid if each.length > 1e-3 * sketch.size))


class Corpus:
    """The given sketches of at most `most` curves, mixed with generated parts and figures."""

    def __init__(self, sketches: Iterable[Sketch], most: int, given_share: float = 0.45) -> None:
        self.most, self.given_share, self.sketches = most, given_share, DiskList[Sketch]()
        for sketch in map(curves_of, sketches):
            if 0 < len(sketch.primitives) <= most:
                self.sketches.append(sketch)

    def pick(self, rng: np.random.Generator) -> Sketch:
        while True:
            chance = rng.random()
            if chance < self.given_share and self.sketches:
                return self.sketches[int(rng.integers(len(self.sketches)))]
            sketch = (
                random_figure(rng) if chance > 0.88 else curves_of(generate_part(int(rng.integers(2**31))))
            )
            if len(sketch.primitives) <= self.most:
                return sketch
