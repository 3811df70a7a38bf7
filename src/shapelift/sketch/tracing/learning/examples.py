"""Strokes whose true primitives are known: simulated ones, and the Hand-drawn Shapes data set."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from shapelift.core.errors import parsing
from shapelift.core.images import read_image
from shapelift.sketch.primitives import Line, Point, Primitive
from shapelift.sketch.sketch import Sketch
from shapelift.sketch.tracing.fitting.spans import Spans, spans_of
from shapelift.sketch.tracing.picture.filters import softened
from shapelift.sketch.tracing.picture.ink import find_ink, ink_of
from shapelift.sketch.tracing.picture.views import view_of
from shapelift.sketch.tracing.polylines import as_complex, polyline_of, resampled, tree_of, xy
from shapelift.sketch.tracing.simulation.drawings import laid_out
from shapelift.sketch.tracing.simulation.pen import Hand, hand_strokes, inked
from shapelift.sketch.tracing.strokes.reading import Reading, read_strokes

_LINE, _ARC, _NEITHER = range(3)


@dataclass(frozen=True, eq=False)
class Example:
    reading: Reading
    points: np.ndarray
    """Along what was meant."""
    sources: np.ndarray
    """For each of `points`, the number of its primitive."""
    kinds: np.ndarray
    """For each primitive."""


def turned(sketch: Sketch, turn: complex) -> Sketch:
    def move(at: tuple[float, float]) -> tuple[float, float]:
        point = complex(*at) * turn
        return point.real, point.imag

    return Sketch(tuple(each.mapped(move) for each in sketch.primitives))


def simulated_example(sketch: Sketch, rng: np.random.Generator) -> Example:
    angle = (
        rng.uniform(0, 7)
        if rng.random() < 0.12
        else rng.integers(4) * np.pi / 2 + rng.normal(0, 0.03) * (rng.random() < 0.3)
    )
    size = round(np.exp(rng.uniform(np.log(220), np.log(1000))))
    placed, shape = laid_out(turned(sketch, np.exp(1j * angle)), size, 0.85)
    plotted = rng.random() < 0.2
    hand = Hand(lifts=1.0) if plotted else Hand.random(rng, np.exp(rng.uniform(np.log(0.4), np.log(2.4))))
    if not plotted and rng.random() < 0.06:
        hand = replace(hand, tremor=rng.uniform(0.003, 0.012))
    strokes = hand_strokes([polyline_of(each, 1) for each in placed.primitives], hand, placed.size, rng)
    cover = inked(
        [stroke.points for stroke in strokes],
        shape,
        np.exp(rng.uniform(np.log(1.2), np.log(4.5 if plotted else 7))),
    )
    if rng.random() < 0.25:
        cover = (cover > 110) * np.uint8(255)
    if size < 400 and rng.random() < 0.5:  # as small pictures are enlarged
        cover = np.asarray(
            Image.fromarray(cover).resize((2 * shape[1], 2 * shape[0]), Image.Resampling.BICUBIC)
        )
        strokes = [replace(stroke, points=2 * stroke.points + 0.5 + 0.5j) for stroke in strokes]
    carriers = _carriers(placed.primitives)
    return Example(
        read_strokes(ink_of(softened(cover)), annotations=False),
        np.concatenate([stroke.points for stroke in strokes]),
        carriers[np.concatenate([stroke.sources for stroke in strokes])],
        np.array([_LINE if isinstance(each, Line) else _ARC for each in placed.primitives]),
    )


def _carriers(primitives: tuple[Primitive, ...]) -> np.ndarray:
    """For each primitive, the first one on the same line or circle: ink cannot show where those meet."""
    keys = []
    for each in primitives:
        if isinstance(each, Line):
            way = np.exp(1j * each.angle)
            keys.append((0, 1e3 * way**2, 1j * way * (complex(*each.start) / way).imag))
        elif not isinstance(each, Point):
            keys.append((1e6, each.radius, complex(*each.center)))
    table = np.array(keys)
    return (abs(table[:, None] - table).sum(2) < 3).argmax(1)


def shape_example(picture: Path) -> Example:
    """From USER/images/KIND/NAME.png, whose corners are in USER/vertices/KIND/NAME.csv."""
    pixels = view_of(read_image(picture)).pixels()
    labels = picture.parents[2] / "vertices" / picture.parent.name / f"{picture.stem}.csv"
    with parsing(labels, "a list of vertices"):
        corners = as_complex(np.loadtxt(labels, delimiter=",") * pixels.shape[1::-1])
    corners = corners[np.argsort(np.angle(corners - corners.mean()))]
    reading = read_strokes(find_ink(pixels), annotations=False)
    if picture.parent.name == "ellipse":
        axes = abs(corners[:2] - corners[2:])
        return Example(
            reading,
            corners,
            np.zeros(4, int),
            np.array([_ARC if axes.max() < 1.3 * axes.min() else _NEITHER]),
        )
    # The labels mark the shape that was meant; its sides change where the ink comes nearest to its corners.
    ink = np.concatenate([stroke.points for stroke in reading.strokes] or [corners])
    outward = corners + 0.3 * (corners - corners.mean())
    corners = ink[(abs(ink - corners[:, None]) + 2 * abs(ink - outward[:, None])).argmin(1)]
    sides = [resampled(np.array(pair), 1)[1:-1] for pair in zip(corners, np.roll(corners, 1), strict=True)]
    sources = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    return Example(reading, np.concatenate(sides), sources, np.full(len(sides), _LINE))


def labelled_spans(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """(S, F) features of all spans, and (S, 2) how nearly each is one whole line or arc, from 0 to 1."""
    reading, tree = example.reading, tree_of(example.points)
    features, targets = [], []
    for spans in spans_of(reading.strokes, reading.pen, reading.size):
        sources = example.sources[tree.query(xy(spans.course.points))[1]]
        features.append(spans.features)
        targets.append(_targets(spans, sources, example.kinds, reading.pen, reading.size))
    return np.concatenate(features), np.concatenate(targets)


def _targets(spans: Spans, sources: np.ndarray, kinds: np.ndarray, pen: float, size: float) -> np.ndarray:
    course, targets = spans.course, np.zeros((len(spans.places), 3), np.float32)
    starts = np.flatnonzero(np.diff(sources, prepend=-1))
    lengths = np.diff(starts, append=len(sources))
    # Where another stroke crosses, a few points are nearer to that one.
    lasting = lengths * course.step > 0.9 * pen
    if not lasting.any():
        return targets[:, :2]
    middles, owners = (starts + lengths / 2)[lasting], sources[starts[lasting]]
    changes = np.flatnonzero(np.diff(owners))
    inner = (middles[changes] + lengths[lasting][changes] / 2 + starts[lasting][changes + 1]) / 2 - 0.5
    if course.closed and not len(changes):
        targets[spans.intervals == len(spans.cuts) - 1, kinds[owners[0]]] = 1
        return targets[:, :2]
    bounds = np.concatenate([[0], inner, [len(sources) - 1]])
    cuts = (spans.cuts + course.steps * np.arange(-1, 2)[:, None]).ravel() if course.closed else spans.cuts
    unavoidable = abs(bounds[:, None] - cuts).min(1)
    for number, owner in enumerate(owners[np.append(0, changes + 1)]):
        true = bounds[number : number + 2]
        length = (true[1] - true[0]) * course.step
        tolerance = min(0.25 * length, 0.07 * length + 0.8 * pen, 0.02 * size + pen) / course.step
        errors = (abs(spans.places - true) - unavoidable[number : number + 2]).clip(0)
        if unavoidable[number : number + 2].sum() < 0.6 * (true[1] - true[0]):
            match = np.exp(-((errors / tolerance) ** 2).sum(1))
            targets[:, kinds[owner]] = np.maximum(targets[:, kinds[owner]], match)
    return targets[:, :2]
