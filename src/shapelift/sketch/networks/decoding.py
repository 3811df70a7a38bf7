"""Batched nucleus sampling from the primitive model."""

from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.inference import Array
from shapelift.core.progress import report
from shapelift.sketch.geometry.shapes import ARC
from shapelift.sketch.networks import tokens
from shapelift.sketch.networks.hints import Hints
from shapelift.sketch.networks.primitive_model import (
    EMPTY,
    MAX_PRIMITIVES,
    Batch,
    Board,
    Drawing,
    PrimitiveModel,
    batch_of,
)
from shapelift.sketch.networks.transformer import Cache, nucleus_sample

TOP_P = 0.9
_SHORTEST = 1e-3  # of a line, and of an arc's bulge
_POINT_OF_STEP = {"start": tokens.START_X, "end": tokens.END_X, "middle": tokens.MIDDLE_X}


@dataclass(frozen=True, eq=False)
class Decoded:
    shapes: np.ndarray
    """The primitives after the primer, in its frame."""
    log_probability: float


def decode(
    model: PrimitiveModel,
    count: int,
    primer: Drawing = EMPTY,
    *,
    context: Array | None = None,
    top_p: float = TOP_P,
    least: int = 1,
    most: int = MAX_PRIMITIVES,
    seed: int = 0,
    use_cache: bool = True,
) -> list[Decoded]:
    """`count` continuations of `primer` (by default an empty sketch), each of `least` to `most` primitives.

    `context` is [1, S, C] or [count, S, C]. `use_cache=False` gives the same result, and is the baseline.
    """
    given = len(primer.shapes)
    most = min(most, MAX_PRIMITIVES - given)
    rng = np.random.default_rng(seed)
    board, cache = Board([primer] * count, most), Cache() if use_cache else None
    positions, steps = np.full(count, given), np.full(count, tokens.KIND)
    log_probability, rows = np.zeros(count), np.arange(count)

    # The primer is the same in every row, so it passes through the network once for each context.
    copies = 1 if context is None else len(context)
    batch = batch_of([primer] * copies)
    logits = model.layers.numpy(model.logits(batch, context, cache)).reshape(copies, -1, tokens.VALUES)
    kept = rows % copies
    logits, hints = logits[kept, -1], board.hints(rows, positions, steps)
    while True:
        at, step = positions[rows], steps[rows]
        exact = np.where(hints.channels != 0, hints.exact, tokens.BIN_CENTERS + complex(0, np.nan))
        forbidden = _degenerate(board.shapes[rows, at], step, exact)
        forbidden[at < given + least, tokens.STOP] = True
        forbidden[at == given + most, tokens.STOP + 1 :] = True
        logits[forbidden] = -np.inf
        logits -= logits.max(1, keepdims=True)
        values, each = nucleus_sample(logits, top_p, rng), np.arange(len(rows))
        log_probability[rows] += logits[each, values] - np.log(np.exp(logits).sum(1))
        board.shapes[rows, at] = _written(board.shapes[rows, at], step, values, exact[each, values])
        positions[rows] += step == tokens.FLAG
        steps[rows] = tokens.NEXT_STEP[board.shapes["kind"][rows, at], step]

        going = _compacted(values != tokens.STOP)
        rows, values, followed = rows[going], values[going], hints.followed(values)[going]
        report("Drawing", count - len(rows), count)
        if not len(rows):
            break
        kept = kept[going]
        hints = board.hints(rows, positions[rows], steps[rows])
        following = _next_batch(board, rows, positions[rows], steps[rows], hints, values, followed)
        if len(kept) != copies or len(rows) < len(each):
            context = None if context is None else context[kept]
            if cache:
                cache.select(kept)
        batch = following if cache else _appended(batch, kept, following)
        logits = model.layers.numpy(model.logits(batch, context, cache))
        kept, copies = np.arange(len(rows)), len(rows)
    return [
        Decoded(board.shapes[row, given : positions[row]].copy(), float(log_probability[row]))
        for row in range(count)
    ]


def _compacted(going: np.ndarray) -> np.ndarray:
    """The indices of the rows that go on, with the last ones in the places of those that have stopped."""
    indices = np.arange(going.sum())
    indices[~going[: len(indices)]] = len(indices) + np.flatnonzero(going[len(indices) :])
    return indices


def _next_batch(
    board: Board,
    rows: np.ndarray,
    positions: np.ndarray,
    steps: np.ndarray,
    hints: Hints,
    values: np.ndarray,
    followed: np.ndarray,
) -> Batch:
    slots = tokens.slots_of(board.shapes["kind"][rows, positions], steps)
    grids = values[:, None], slots[:, None], positions[:, None], hints.features(followed)[:, None]
    flat = np.arange(len(rows)), steps, board.anchors(rows, positions, steps), hints.entries(), values
    return Batch(*grids, *flat)


def _appended(batch: Batch, kept: np.ndarray, following: Batch) -> Batch:
    """The whole sequences, asking for the logits of their last tokens."""
    grids = {
        name: np.concatenate([getattr(batch, name)[kept], getattr(following, name)], axis=1)
        for name in ("values", "slots", "positions", "features")
    }
    return replace(following, places=(following.places + 1) * grids["values"].shape[1] - 1, **grids)


def _point(x: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The point that a y token makes with the x before it, or with the x of the hint that it follows."""
    return np.where(np.isnan(exact.imag), x, exact.imag) + 1j * exact.real


def _degenerate(shapes: np.ndarray, steps: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """[B, VALUES]: the values that would give a line no length, an arc no bulge or a circle no radius."""
    forbidden = np.zeros(exact.shape, bool)
    ending, sizing = steps == tokens.END_Y, steps == tokens.RADIUS
    line = shapes[ending, None]
    forbidden[ending] = abs(_point(line["end"].real, exact[ending]) - line["start"]) < _SHORTEST
    forbidden[sizing] = exact[sizing].real < _SHORTEST

    def flat(rows: np.ndarray, middles: np.ndarray) -> np.ndarray:
        arc = shapes[rows, None]
        chord = arc["end"] - arc["start"]
        return abs(((middles - arc["start"]) * chord.conj()).imag) < _SHORTEST * abs(chord)

    at_x, at_y = steps == tokens.MIDDLE_X, steps == tokens.MIDDLE_Y
    forbidden[at_x] = flat(at_x, exact[at_x].real + 1j) & flat(at_x, exact[at_x].real - 1j)
    forbidden[at_y] = flat(at_y, _point(shapes["middle"][at_y, None].real, exact[at_y]))
    return forbidden


def _written(shapes: np.ndarray, steps: np.ndarray, values: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Each of `shapes` with one more token filled in."""
    shapes["kind"] = np.where(steps == tokens.KIND, (values - tokens.FIRST_KIND).clip(0), shapes["kind"])
    for name, x_step in _POINT_OF_STEP.items():
        with_y = np.where(steps == x_step + 1, _point(shapes[name].real, exact), shapes[name])
        shapes[name] = np.where(steps == x_step, exact.real, with_y)
    shapes["radius"] = np.where(steps == tokens.RADIUS, exact.real, shapes["radius"])
    shapes["construction"] = (steps == tokens.FLAG) & (values > tokens.FIRST_FLAG)
    shapes["end"] = np.where(shapes["kind"] > ARC, shapes["start"], shapes["end"])
    between = (shapes["start"] + shapes["end"]) / 2
    shapes["middle"] = np.where(shapes["kind"] == ARC, shapes["middle"], between)
    return shapes
