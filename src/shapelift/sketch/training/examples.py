"""Training examples: real sketches from several sources, generated parts, and a held-out set."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.progress import track
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.synthetic.parts import generate_part
from shapelift.sketch.training.corpus import DiskList, read_sketches

T = TypeVar("T", bound=Sized)
log = logging.getLogger("shapelift")

_MOST_HELD_OUT = 1500
_HELD_OUT_SHARE = 0.05
_PRETRAINING = 0.4
"""The share of a run that is mostly on generated parts."""
_REAL_SHARES = 0.2, 0.75


@dataclass(frozen=True)
class Sources:
    """Files and folders of sketches."""

    training: Sequence[StrPath]
    """Each is drawn in proportion to the square root of its size, so that none drowns the others."""
    validation: Sequence[StrPath] = ()
    """Left out of training. By default, the last twentieth of each training source."""
    permissive: bool = False


class Examples(Generic[T]):
    """`prepare` makes any number of examples of a sketch; it is told whether the sketch is real."""

    def __init__(
        self, sources: Sources, prepare: Callable[[Sketch, bool], Iterable[T]], parts: int, folder: StrPath
    ) -> None:
        seen: set[int] = set()
        Path(folder).mkdir(parents=True, exist_ok=True)

        def read(paths: Sequence[StrPath]) -> Iterable[Sketch]:
            return _thinned(read_sketches(paths, permissive=sources.permissive, seen=seen))

        def shelve(sketches: Iterable[Sketch], real: bool) -> DiskList[T]:
            shelf: DiskList[T] = DiskList(folder)
            for sketch in sketches:
                for example in prepare(sketch, real):
                    shelf.append(example)
            return shelf

        held_out = shelve(read(sources.validation), True)
        self.validation = [held_out[int(at)] for at in _spread(len(held_out), _MOST_HELD_OUT)]
        self._shelves = [shelve(read([path]), True) for path in sources.training]
        self._sizes = np.array([len(shelf) for shelf in self._shelves])
        if not self._sizes.any():
            raise ShapeliftError("none of the sketches can be trained on. Give some of 2 to 48 primitives.")
        if not sources.validation:
            kept = (self._sizes * _HELD_OUT_SHARE).clip(max=_MOST_HELD_OUT / len(self._sizes)).astype(int)
            self._sizes -= kept
            for shelf, size in zip(self._shelves, self._sizes, strict=True):
                self.validation += [shelf[at] for at in range(size, len(shelf))]
        self.count = int(self._sizes.sum())
        log.info("%d examples to train on and %d to validate with.", self.count, len(self.validation))
        self._shelves.append(shelve(map(generate_part, track(range(parts), "Generating parts")), False))

    def draw(self, rng: np.random.Generator, count: int, progress: float, alike: int = 1) -> list[T]:
        """`count` examples for a run that is `progress` (0 to 1) done.

        They are one of `alike` bands by length, which saves padding.
        """
        real = _REAL_SHARES[progress >= _PRETRAINING] if len(self._shelves[-1]) else 1.0
        weights = np.sqrt(self._sizes) / np.sqrt(self._sizes).sum()
        chosen = rng.choice(len(self._shelves), count * alike, p=[*(real * weights), 1 - real])
        places = rng.integers(np.append(self._sizes, len(self._shelves[-1]))[chosen])
        drawn = sorted((self._shelves[shelf][at] for shelf, at in zip(chosen, places, strict=True)), key=len)
        return drawn[count * rng.integers(alike) :][:count]


def _thinned(sketches: Iterable[Sketch]) -> Iterator[Sketch]:
    """Libraries hold one screw in hundreds of sizes. Of n sketches built alike, the root of n are kept."""
    counts: Counter[int] = Counter()
    for sketch in sketches:
        build = hash(
            (*(each.type for each in sketch.primitives), *(each.refs for each in sketch.constraints))
        )
        counts[build] += 1
        if not sketch.constraints or math.isqrt(counts[build]) ** 2 == counts[build]:
            yield sketch


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most))
