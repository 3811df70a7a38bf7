"""The primitive model: a decoder-only transformer over tokens (Seff et al. 2022, section 3.1).

Beside the paper's logits for each value, it scores each bin by its offset from the point drawn just before,
and by the hints that suggest it. B is the batch, T the longest sequence and K the tokens that are no padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.sketch.geometry.shapes import SHAPE, chained, frame_of, transformed
from shapelift.sketch.networks import tokens as vocabulary
from shapelift.sketch.networks.hints import CHANNELS, FEATURES, Hints, hints_for
from shapelift.sketch.networks.tokens import BINS, BINS_PER_UNIT, FIRST_BIN, GRAMMAR, SLOTS, VALUES
from shapelift.sketch.networks.transformer import Cache, Stack, StackSize

MAX_PRIMITIVES = 64
"""In one sequence."""
_OFFSETS = 33  # bins, either way, that have a logit of their own
_HINT_GAIN = 4.0  # hints need large logits, which this lets a short run reach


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

    values: Tensor
    """[B, T]"""
    slots: Tensor
    """[B, T], of the token to come, as are the fields below."""
    positions: Tensor
    features: Tensor
    """[B, T, FEATURES]"""
    places: Tensor
    """[K], flat indices into [B, T]."""
    steps: Tensor
    """[K]"""
    anchors: Tensor
    """[K], the values that offsets count from."""
    entries: Tensor
    """[2, E], see `Hints.entries`."""
    targets: Tensor
    """[K]"""

    def to(self, device: torch.device) -> "Batch":
        return replace(self, **{each.name: getattr(self, each.name).to(device) for each in fields(self)})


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

    grids = map(padded, (values, slots, positions, hints.features(followed)))
    flat = np.flatnonzero(present), steps, board.anchors(rows, positions, steps), hints.entries(), targets
    return Batch(*map(torch.from_numpy, (*grids, *flat)))


class PrimitiveModel(nn.Module):
    """With `context_width`, the decoder also attends to a sequence such as an encoded picture."""

    grammar: Tensor
    offset_index: Tensor

    def __init__(self, size: StackSize, context_width: int = 0) -> None:
        super().__init__()
        self.size = size
        self.value = nn.Embedding(VALUES, size.width)
        self.slot = nn.Embedding(SLOTS, size.width)
        self.position = nn.Embedding(MAX_PRIMITIVES + 1, size.width)
        self.features = nn.Linear(FEATURES, size.width, bias=False)
        self.stack = Stack(size, causal=True, context_width=context_width)
        self.head = nn.Linear(size.width, VALUES + 2 * _OFFSETS + 1 + CHANNELS)
        with torch.no_grad():
            self.value.weight *= 0.3
            self.value.weight[FIRST_BIN:] = 0.4 * waves(torch.linspace(-1, 1, BINS), size.width)
            self.slot.weight *= 0.3
            self.position.weight.copy_(0.2 * waves(torch.linspace(-1, 1, MAX_PRIMITIVES + 1), size.width))
            self.head.weight.zero_()
        offsets = torch.arange(VALUES) - torch.arange(VALUES)[:, None]
        offset_index = offsets.clamp(-_OFFSETS, _OFFSETS) + _OFFSETS
        offset_index[:, :FIRST_BIN] = 0
        self.register_buffer("offset_index", offset_index, persistent=False)
        self.register_buffer("grammar", torch.where(torch.tensor(GRAMMAR), 0.0, -torch.inf), persistent=False)

    def forward(self, batch: Batch, context: Tensor | None = None, cache: Cache | None = None) -> Tensor:
        """[K, VALUES] logits, -inf where the grammar forbids. `context` is [B, S, context_width]."""
        hidden = self.value(batch.values) + self.slot(batch.slots) + self.position(batch.positions)
        hidden = self.stack(hidden + self.features(batch.features), context=context, cache=cache)
        scores = self.head(hidden.flatten(0, 1).index_select(0, batch.places)).float()
        logits, by_offset, trust = scores.split([VALUES, 2 * _OFFSETS + 1, CHANNELS], dim=1)
        logits = logits + by_offset.gather(1, self.offset_index[batch.anchors]) + self.grammar[batch.steps]
        suggested, channel = batch.entries
        hinted = (_HINT_GAIN * trust).flatten().gather(0, channel)
        return logits.flatten().scatter_add(0, suggested, hinted).view_as(logits)


def token_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Mean cross-entropy, in nats a token."""
    return functional.cross_entropy(logits, batch.targets)


def waves(coordinates: Tensor, width: int) -> Tensor:
    """[...] in -1 to 1 -> [..., width]: sines and cosines, so that near coordinates look alike."""
    phases = coordinates[..., None] * torch.logspace(0, 2, width // 2, device=coordinates.device)
    return torch.cat([phases.sin(), phases.cos()], dim=-1)
