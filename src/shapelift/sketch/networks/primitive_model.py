"""The primitive model: a decoder-only transformer over tokens (Seff et al. 2022, section 3.1).

Beside the paper's logits for each value, it scores each bin by its offset from the point drawn just before,
and by the hints that suggest it. B is the batch, T the longest sequence and K the tokens that are no padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.inference import Array, Layers
from shapelift.sketch.geometry.shapes import SHAPE, chained, frame_of, transformed
from shapelift.sketch.networks import tokens as vocabulary
from shapelift.sketch.networks.hints import CHANNELS, Hints, hints_for
from shapelift.sketch.networks.tokens import BINS_PER_UNIT, FIRST_BIN, GRAMMAR, SLOTS, VALUES
from shapelift.sketch.networks.transformer import Cache, StackSize, projected, stack
from shapelift.sketch.networks.weights import load_layers, weights_file

MAX_PRIMITIVES = 64
"""In one sequence."""
_OFFSETS = 33  # bins, either way, that have a logit of their own
_HINT_GAIN = 4.0  # hints need large logits, which this lets a short run reach
_SCORES = VALUES + 2 * _OFFSETS + 1 + CHANNELS  # for each value, each offset and each kind of hint
_BY_OFFSET = VALUES + _OFFSETS + (np.arange(VALUES) - np.arange(VALUES)[:, None]).clip(-_OFFSETS, _OFFSETS)
"""By anchor and value, the place of their offset's score."""
_BY_OFFSET[:, :FIRST_BIN] = VALUES
_FORBIDDEN = np.where(GRAMMAR, 0, -np.inf).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Drawing:
    """Normalised shapes, ready to be tokenised."""

    shapes: np.ndarray
    whole: bool = True
    """Whether the frame is the finished sketch's, and not that of its first primitives."""
    origin: complex = 0j

    @property
    def tolerance(self) -> float:
        """Whole sketches are known to the bin; the start of one comes from the user, exactly."""
        return (0.55 if self.whole else 0.05) / BINS_PER_UNIT


EMPTY = Drawing(np.zeros(0, SHAPE))


def whole_drawing(shapes: np.ndarray) -> Drawing:
    """Shapes that are already in the unit square about 0, as the model would decode them."""
    return Drawing(chained(vocabulary.quantised(shapes)))


def normalised_drawing(shapes: np.ndarray, given: int | None = None) -> Drawing:
    """Shapes in any units, framed as a whole or on the first `given` of them."""
    center, size = frame_of(shapes[:given])
    moved = transformed(shapes, 1 / size, -center / size)
    return whole_drawing(moved) if given is None else Drawing(chained(moved), False, -center / size)


@dataclass(frozen=True, eq=False)
class Batch:
    """At each place, the token before it and what is known of the token to come."""

    values: np.ndarray
    """[B, T]"""
    slots: np.ndarray
    """[B, T], of the token to come, as are the fields below."""
    positions: np.ndarray
    features: np.ndarray
    """[B, T, FEATURES]"""
    places: np.ndarray
    """[K], flat indices into [B, T]."""
    steps: np.ndarray
    """[K]"""
    anchors: np.ndarray
    """[K], the values that offsets count from."""
    entries: np.ndarray
    """[2, E], see `Hints.entries`."""
    targets: np.ndarray
    """[K]"""


class Board:
    """B drawings side by side, padded with room for `spare` more primitives and a stop."""

    def __init__(self, drawings: Sequence[Drawing], spare: int = 0) -> None:
        longest = max(len(each.shapes) for each in drawings)
        self.shapes = np.zeros((len(drawings), longest + spare + 1), SHAPE)
        for row, drawing in zip(self.shapes, drawings, strict=True):
            row[: len(drawing.shapes)] = drawing.shapes
        self.origins = np.array([each.origin for each in drawings], complex)
        self.tolerances = np.array([each.tolerance for each in drawings])

    def hints(self, rows: np.ndarray, positions: np.ndarray, steps: np.ndarray) -> Hints:
        return hints_for(self.shapes, self.origins, self.tolerances, rows, positions, steps)

    def anchors(self, rows: np.ndarray, positions: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The pen's place for a start, the start for an end, and the chord's middle for an arc's."""
        shape = self.shapes[rows, positions]
        pen = np.where(positions > 0, self.shapes["end"][rows, positions - 1], 0)
        ends = np.where(steps < vocabulary.MIDDLE_X, shape["start"], (shape["start"] + shape["end"]) / 2)
        point = np.where(steps < vocabulary.END_X, pen, ends) * (steps < vocabulary.RADIUS)
        return vocabulary.quantise(np.where(steps % 2, point.real, point.imag))


def batch_of(drawings: Sequence[Drawing]) -> Batch:
    """Every token of the drawings, for teacher forcing."""
    sequences = [vocabulary.tokenise(each.shapes) for each in drawings]
    targets, steps, slots, positions = (
        np.concatenate([getattr(each, name) for each in sequences])
        for name in ("values", "steps", "slots", "positions")
    )
    lengths = np.array([len(each.values) for each in sequences])
    present = np.arange(lengths.max()) < lengths[:, None]
    rows, firsts = np.repeat(np.arange(len(lengths)), lengths), lengths.cumsum() - lengths
    board = Board(drawings)
    hints = board.hints(rows, positions, steps)
    values, followed = np.roll(targets, 1), np.roll(hints.followed(targets), 1)
    values[firsts] = [vocabulary.START_WHOLE if each.whole else vocabulary.START_PART for each in drawings]
    followed[firsts] = 0

    def padded(flat: np.ndarray) -> np.ndarray:
        grid = np.zeros(present.shape + flat.shape[1:], flat.dtype)
        grid[present] = flat
        return grid

    grids = padded(values), padded(slots), padded(positions), padded(hints.features(followed))
    flat = np.flatnonzero(present), steps, board.anchors(rows, positions, steps), hints.entries(), targets
    return Batch(*grids, *flat)


@dataclass(frozen=True, eq=False)
class PrimitiveModel:
    layers: Layers
    size: StackSize

    def logits(self, batch: Batch, context: Array | None = None, cache: Cache | None = None) -> Array:
        """[K, VALUES], -inf where the grammar forbids. `context` [B, S, any] is attended to as well."""
        layers, width, count = self.layers, self.size.width, len(batch.places)

        def taken(rows: Array, indices: np.ndarray) -> Array:
            return layers.gather(rows, layers.constant(indices.ravel())).reshape(
                *indices.shape, *rows.shape[1:]
            )

        hidden = (
            taken(layers.table("value.weight", VALUES, width), batch.values)
            + taken(layers.table("slot.weight", SLOTS, width), batch.slots)
            + taken(layers.table("position.weight", MAX_PRIMITIVES + 1, width), batch.positions)
            + projected(layers, "features", layers.constant(batch.features), width)
        )
        hidden = stack(layers, "stack.", self.size, hidden, causal=True, context=context, cache=cache)
        scores = projected(layers, "head", taken(hidden.reshape(-1, width), batch.places), _SCORES)
        scores = scores + layers.table("head.bias", _SCORES)
        by_offset = taken(scores.reshape(-1), _BY_OFFSET[batch.anchors] + _SCORES * np.arange(count)[:, None])
        suggested, channel = batch.entries
        trust = _HINT_GAIN * taken(scores[:, -CHANNELS:].reshape(-1, 1), channel)
        hinted = layers.scatter_sum(trust, layers.constant(suggested), count * VALUES).reshape(count, VALUES)
        return scores[:, :VALUES] + by_offset + hinted + layers.constant(_FORBIDDEN[batch.steps])


def load_primitive_model(run: StrPath | None, device: str) -> PrimitiveModel:
    """The embedded network, or a training run's. Unless a GPU is named, NumPy runs it."""
    if str(device).lower() not in ("auto", "cpu"):
        from shapelift.sketch.networks.modules import PrimitiveModule, load_module  # torch is slow to import

        return load_module("primitives", PrimitiveModule, run, device).model
    layers = load_layers("primitives", run)
    with parsing(weights_file("primitives", run), "a sketch-primitives file"):
        model = PrimitiveModel(layers, StackSize(**layers.info["size"]))
        model.logits(batch_of([EMPTY]))  # finds weights that belie their settings
    return model
