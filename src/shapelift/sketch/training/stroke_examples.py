"""Strokes whose true primitives are known: simulated ones, and the Hand-drawn Shapes data set."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.images import read_image
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import as_complex, polyline_of, resampled, tree_of, xy
from shapelift.sketch.geometry.primitives import Line, Primitive, Round
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.synthetic.drawings import laid_out
from shapelift.sketch.synthetic.pages.layout import log_uniform
from shapelift.sketch.synthetic.pen import Hand, hand_strokes
from shapelift.sketch.tracing.fit.spans import Spans, spans_of
from shapelift.sketch.tracing.ink.threshold import BLANK, Ink, ink_of
from shapelift.sketch.tracing.page.filters import softened
from shapelift.sketch.tracing.page.window import page_window
from shapelift.sketch.tracing.strokes.extraction import Strokes, strokes_of

_LINE, _ARC, _NEITHER = range(3)


@dataclass(frozen=True, eq=False)
class Example:
    drawn: Strokes
    points: np.ndarray
    """Along what was meant."""
    sources: np.ndarray
    """For each of `points`, the number of its primitive."""
    kinds: np.ndarray
    """For each primitive."""


def _turned(sketch: Sketch, turn: complex) -> Sketch:
    def move(at: tuple[float, float]) -> tuple[float, float]:
        point = complex(*at) * turn
        return point.real, point.imag

    return Sketch(tuple(each.mapped(move) for each in sketch.primitives))


def _laid_out_anyhow(
    sketch: Sketch, size: int, share: float, rng: np.random.Generator
) -> tuple[Sketch, tuple[int, int]]:
    lean = rng.uniform(0, 7) if rng.random() < 0.12 else rng.normal(0, 0.03) * (rng.random() < 0.3)
    return laid_out(_turned(sketch, 1j ** int(rng.integers(4)) * np.exp(1j * lean)), size, share)


def _any_hand(rng: np.random.Generator) -> Hand:
    """From a plotter to a shaky scrawl."""
    if rng.random() < 0.2:
        return Hand(lifts=1.0)
    hand = Hand.random(rng, log_uniform(rng, 0.4, 2.4))
    return replace(hand, tremor=rng.uniform(0.003, 0.012)) if rng.random() < 0.06 else hand


def _scanned(cover: np.ndarray, rng: np.random.Generator) -> tuple[Ink, int]:
    """The ink, perhaps without grey levels; and by how much it was enlarged, as small pictures are."""
    if rng.random() < 0.25:
        cover = (cover > 110) * np.uint8(255)
    height, width = cover.shape
    side = max(height, width)
    factor = rng.integers(1, 4) if side < 300 else 1 + (side < 400 and rng.random() < 0.5)
    enlarged = Image.fromarray(cover).resize((factor * width, factor * height), Image.Resampling.BICUBIC)
    return ink_of(softened(np.asarray(enlarged))), int(factor)


def _enlarged(points: np.ndarray, factor: int) -> np.ndarray:
    return factor * points + (factor - 1) / 2 * (1 + 1j)


def simulated_example(sketch: Sketch, rng: np.random.Generator) -> Example:
    size = round(log_uniform(rng, 150, 1000))
    placed, shape = _laid_out_anyhow(sketch, size, 0.85, rng)
    strokes = hand_strokes(
        [polyline_of(each, 1) for each in placed.primitives], _any_hand(rng), placed.size, rng
    )
    ink, factor = _scanned(
        inked([each.points for each in strokes], shape, log_uniform(rng, 1.1, 2 + size / 180)), rng
    )
    return Example(
        strokes_of(ink),
        _enlarged(np.concatenate([stroke.points for stroke in strokes]), factor),
        _carriers(placed.primitives)[np.concatenate([stroke.sources for stroke in strokes])],
        np.array([_LINE if isinstance(each, Line) else _ARC for each in placed.primitives]),
    )


def _carriers(primitives: tuple[Primitive, ...]) -> np.ndarray:
    """For each primitive, the first one on the same line or circle: ink cannot show where those meet."""
    keys: list[tuple[complex, complex, complex]] = []
    for each in primitives:
        if isinstance(each, Line):
            way = np.exp(1j * each.angle)
            keys.append((0, 1e3 * way**2, 1j * way * (complex(*each.start) / way).imag))
        elif isinstance(each, Round):
            keys.append((1e6, each.radius, complex(*each.center)))
    table = np.array(keys)
    return (abs(table[:, None] - table).sum(2) < 3).argmax(1)


def shape_example(picture: Path) -> Example:
    """From USER/images/KIND/NAME.png, whose corners are in USER/vertices/KIND/NAME.csv."""
    pixels = page_window(read_image(picture)).pixels()
    labels = picture.parents[2] / "vertices" / picture.parent.name / f"{picture.stem}.csv"
    with parsing(labels, "a list of vertices"):
        corners = as_complex(np.loadtxt(labels, delimiter=",") * pixels.shape[1::-1])
    corners = corners[np.argsort(np.angle(corners - corners.mean()))]
    drawn = strokes_of(ink_of(softened(255 - pixels.min(2))))
    if picture.parent.name == "ellipse":
        axes = abs(corners[:2] - corners[2:])
        return Example(
            drawn,
            corners,
            np.zeros(4, int),
            np.array([_ARC if axes.max() < 1.3 * axes.min() else _NEITHER]),
        )
    # The labels mark the shape that was meant; its sides change where the ink comes nearest to its corners.
    ink = np.concatenate([stroke.points for stroke in drawn.strokes] or [corners])
    outward = corners + 0.3 * (corners - corners.mean())
    corners = ink[(abs(ink - corners[:, None]) + 2 * abs(ink - outward[:, None])).argmin(1)]
    sides = [resampled(np.array(pair), 1)[1:-1] for pair in zip(corners, np.roll(corners, 1), strict=True)]
    sources = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    return Example(drawn, np.concatenate(sides), sources, np.full(len(sides), _LINE))


def labelled_spans(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """(S, F) features of all spans, and (S, 2) how nearly each is one whole line or arc, from 0 to 1."""
    drawn, tree = example.drawn, tree_of(example.points)
    if not drawn.strokes:
        raise ShapeliftError(BLANK)
    features, targets = [], []
    for spans in spans_of(drawn.strokes, drawn.pen, drawn.size):
        sources = example.sources[tree.query(xy(spans.course.points))[1]]
        features.append(spans.features)
        targets.append(_targets(spans, sources, example.kinds, drawn.pen, drawn.size))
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
