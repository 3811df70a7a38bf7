"""Sketches that designers constrained in FreeCAD."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from corpora.layout import unpacked
from shapelift.sketch import Sketch, iter_sketches
from shapelift.sketch.document.constraints import owner


@dataclass(frozen=True)
class Sample:
    document: Path
    number: int
    """The sketch's place in the document."""
    sketch: Sketch

    def notes_mention(self, *words: str) -> bool:
        return any(word in note for note in self.sketch.notes for word in words)


def samples(name: str, documents: int | None = None) -> list[Sample]:
    """The distinct constrained sketches of lines, arcs, circles and points, in a fixed random order."""
    paths = sorted(unpacked(f"sketch/{name}").rglob("Document.xml"))
    random.Random(0).shuffle(paths)
    found = (Sample(path, *pair) for path in paths[:documents] for pair in enumerate(iter_sketches(path)))
    plain = (each for each in found if each.sketch.constraints and _is_plain(each.sketch))
    distinct = list({each.sketch.primitives: each for each in plain}.values())
    random.Random(0).shuffle(distinct)
    return distinct


def _is_plain(sketch: Sketch) -> bool:
    return all(each.type in ("point", "line", "circle", "arc") for each in sketch.primitives)


def disturbed(sketch: Sketch, reach: float, generator: np.random.Generator) -> Sketch:
    """Each coordinate that is not fixed moves uniformly by up to `reach`; a circle's radius by 2%."""
    fixed = {owner(each.refs[0]) for each in sketch.constraints if each.type == "fix"}

    def move(point):
        return tuple((point + generator.uniform(-reach, reach, 2)).tolist())

    moved = (
        each if each.id in fixed else each.mapped(move, generator.uniform(0.98, 1.02))
        for each in sketch.primitives
    )
    return replace(sketch, primitives=tuple(moved))
