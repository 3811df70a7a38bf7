"""The constraint model: a pointer network (Seff et al. 2022, section 3.2).

An encoder reads every primitive without a mask. A causal decoder then emits each constraint's type, and
points at the encoder's outputs for its references. Where the paper encodes a token for each parameter, we
encode one for each thing that can be pointed at, which halves the sequence.

B is the batch, E the elements of the largest sketch and T the tokens of the longest sequence. A token's value
is STOP, a type, or POINTERS plus an element.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from shapelift.sketch.document.constraints import DIMENSIONS, SIGNATURES, Constraint
from shapelift.sketch.document.entities import PARTS, EntityTable
from shapelift.sketch.networks.modules import Stack, waves
from shapelift.sketch.networks.primitive_model import MAX_PRIMITIVES
from shapelift.sketch.networks.tokens import BIN_CENTERS, BINS_PER_UNIT, quantise
from shapelift.sketch.networks.transformer import Cache, StackSize, nucleus_sample

TOP_P = 0.7
TYPES = tuple(type for type in SIGNATURES if type not in DIMENSIONS)
STOP, POINTERS = len(TYPES), len(TYPES) + 1
_REFERENTS = ("point", "line", "round")
_PADDING = POINTERS + len(_REFERENTS)
_CLUES, _MOST_TOKENS_EACH = 9, 4
_COORDINATES, _OCTAVES = 5, 12


def _grammar(rounds: int) -> np.ndarray:
    """By state and by class (a type, STOP, a kind of element or padding), the next state; -1 if forbidden.

    State 0 expects a type. No signature begins another, so the last reference leads back there. Signatures
    that need more than the sketch's `rounds` are never begun; the datums supply points and lines.
    """
    states: dict[tuple, int] = {(): 0}
    moves = {(0, STOP): 0}
    for number, type in enumerate(TYPES):
        for signature in filter(set(_REFERENTS).issuperset, SIGNATURES[type]):
            path = (number, *(POINTERS + _REFERENTS.index(kind) for kind in signature))
            for length in range(1, len(path) + 1):
                after = states.setdefault(path[:length], len(states)) if length < len(path) else 0
                if signature.count("round") <= rounds:
                    moves[states[path[: length - 1]], path[length - 1]] = after
    table = np.full((len(states), _PADDING + 1), -1)
    table[tuple(zip(*moves, strict=True))] = list(moves.values())
    return table


_GRAMMARS = np.stack([_grammar(rounds) for rounds in range(3)])
_MOVES = _GRAMMARS[-1]


@dataclass(frozen=True, eq=False)
class Example:
    geometry: np.ndarray
    """(E, 5) the bin centres of x, y, the chord's x and y, and the radius."""
    labels: np.ndarray
    """(E, 3) what each element is, its primitive's index, and its class in the grammar."""
    values: np.ndarray
    """(T,)"""
    states: np.ndarray
    """(T,) of the grammar, before each token."""

    def __len__(self) -> int:
        return len(self.values)


def example_of(entities: EntityTable, constraints: Iterable[Constraint] = ()) -> Example:
    """Constraints are ordered by the latest primitive that they name, as they are when one draws."""
    left, bottom, right, top = entities.sketch.bounds
    place = (entities.position - complex(left + right, bottom + top) / 2) / entities.size
    chord = np.where(entities.is_datum, entities.direction, entities.chord / entities.size)
    columns = place.real, place.imag, chord.real, chord.imag, entities.radius / entities.size
    roles = ((entities.kind * len(PARTS) + entities.part) * 2 + entities.construction) * 2 + entities.is_datum
    classes = POINTERS + entities.is_line + 2 * entities.is_round
    order = np.where(entities.is_datum, 0, entities.owner + 1)

    rows = set()
    for constraint in constraints:
        if constraint.type in TYPES:
            refs = [entities.index[ref] for ref in constraint.refs]
            if classes[refs[0]] == classes[refs[:2][-1]]:
                refs[:2] = sorted(refs[:2], key=lambda ref: -order[ref])
            if len(set(refs)) == len(refs):
                rows.add((order[refs].max(), TYPES.index(constraint.type), *(POINTERS + ref for ref in refs)))
    values = np.array([*(value for row in sorted(rows) for value in row[1:]), STOP])
    states = [0]
    for each in np.append(np.arange(POINTERS), classes)[values[:-1]]:
        states.append(_MOVES[states[-1], each])
    geometry = BIN_CENTERS[quantise(np.column_stack(columns))].astype(np.float32)
    return Example(geometry, np.column_stack([roles, order, classes]), values, np.array(states))


@dataclass(frozen=True, eq=False)
class Encoding:
    outputs: Tensor
    """[B, E, C]"""
    tokens: Tensor
    """[B, POINTERS + E, C], each value as the decoder reads and chooses it."""
    geometry: Tensor
    """[B, E, 5]"""
    classes: Tensor
    """[B, POINTERS + E]"""


class PointerModel(nn.Module):
    moves: Tensor
    allowed: Tensor

    def __init__(self, size: StackSize) -> None:
        super().__init__()
        self.size = size
        self.place = nn.Linear(_COORDINATES * 2 * _OCTAVES, size.width)
        self.role, self.order = (
            nn.Embedding(16 * len(PARTS), size.width),
            nn.Embedding(MAX_PRIMITIVES + 1, size.width),
        )
        self.type_tokens = nn.Parameter(torch.randn(POINTERS, size.width))
        self.state = nn.Embedding(len(_MOVES), size.width)
        self.recent = nn.Linear(size.width, size.width, bias=False)
        self.encoder = Stack(size, causal=False)
        self.decoder = Stack(size, causal=True, context_width=size.width)
        self.head = nn.Linear(size.width, size.width + _CLUES)
        with torch.no_grad():
            self.order.weight.copy_(waves(torch.linspace(-1, 1, MAX_PRIMITIVES + 1) / 2, size.width))
            self.head.weight.zero_()
        self.register_buffer("moves", torch.from_numpy(_MOVES), persistent=False)
        self.register_buffer("allowed", torch.from_numpy(_GRAMMARS >= 0), persistent=False)

    def forward(self, examples: Sequence[Example]) -> Tensor:
        """The mean cross-entropy of the examples' tokens, in nats."""
        encoding = self.encode(examples)
        values, states = self._padded(examples, "values", -1), self._padded(examples, "states", 0)
        before = functional.pad(values[:, :-1].clamp(min=0), (1, 0), value=STOP)
        # The first reference of the constraint before tells the decoder how far through the sketch it is.
        places = torch.arange(values.shape[1], device=values.device)
        firsts = (places * ((before >= POINTERS) & (before.roll(1, 1) < POINTERS))).cummax(1).values
        logits = self.logits(encoding, before, before.gather(1, firsts), states)
        return functional.cross_entropy(logits.flatten(0, 1), values.flatten(), ignore_index=-1)

    def encode(self, examples: Sequence[Example]) -> Encoding:
        geometry = self._padded(examples, "geometry", 0)
        roles, order, classes = self._padded(examples, "labels", 0).unbind(-1)
        present = classes > 0
        embedded = self.place(waves(geometry, 2 * _OCTAVES).flatten(2)) + self.role(roles) + self.order(order)
        outputs = self.encoder(embedded, present=present)
        types = torch.arange(POINTERS, device=classes.device).expand(len(examples), -1)
        tokens = torch.cat([self.type_tokens.expand(len(examples), -1, -1), outputs], dim=1)
        return Encoding(
            outputs, tokens, geometry, torch.cat([types, classes.where(present, _PADDING)], dim=1)
        )

    def logits(
        self, encoding: Encoding, before: Tensor, recent: Tensor, states: Tensor, cache: Cache | None = None
    ) -> Tensor:
        """[B, T, POINTERS + E], -inf where the grammar forbids the value. The other tensors are [B, T]."""
        hidden = (
            _rows(encoding.tokens, before) + self.recent(_rows(encoding.tokens, recent)) + self.state(states)
        )
        present = encoding.classes[:, POINTERS:] != _PADDING
        hidden = self.decoder(hidden, context=encoding.outputs, context_present=present, cache=cache)
        query, trust = self.head(hidden).split([self.size.width, _CLUES], dim=-1)
        logits = (query @ encoding.tokens.mT).float() * self.size.width**-0.5
        clues = _clues(_rows(encoding.geometry, (before - POINTERS).clamp(min=0)), encoding.geometry)
        logits = logits + functional.pad(
            4 * (clues * trust.float().movedim(-1, 0)[..., None]).sum(0), (POINTERS, 0)
        )
        rounds = (encoding.classes == _PADDING - 1).sum(1, keepdim=True).clamp(max=2)
        allowed = self.allowed[rounds, states].gather(2, encoding.classes[:, None].expand_as(logits))
        allowed.scatter_(2, before[..., None], before[..., None] == STOP)  # nothing relates to itself
        return logits.masked_fill(~allowed, -torch.inf)

    @torch.inference_mode()
    def propose(
        self, entities: EntityTable, count: int, seed: int = 0, top_p: float = TOP_P
    ) -> list[list[Constraint]]:
        """`count` sampled sets of constraints."""
        rng, cache, device = np.random.default_rng(seed), Cache(), self.moves.device
        one = self.encode([example_of(entities)])
        encoding = Encoding(*(each.expand(count, *each.shape[1:]) for each in vars(one).values()))
        values = recent = torch.full((count, 1), STOP, device=device)
        states, stopped = torch.zeros_like(values), torch.zeros_like(values, dtype=torch.bool)
        drawn: list[Tensor] = []
        while not stopped.all() and len(drawn) < _MOST_TOKENS_EACH * len(entities):
            before, logits = values, self.logits(encoding, values, recent, states, cache)[:, 0]
            values = torch.from_numpy(nucleus_sample(logits.cpu().numpy(), top_p, rng))
            values = values.to(device)[:, None].masked_fill(stopped, STOP)
            recent = values.where((values >= POINTERS) & (before < POINTERS), recent)
            states, stopped = self.moves[states, encoding.classes.gather(1, values)], values == STOP
            drawn.append(torch.cat([values, states], dim=1))
        return [_constraints(entities, sequence) for sequence in torch.stack(drawn, dim=1).tolist()]

    def _padded(self, examples: Sequence[Example], name: str, padding: int) -> Tensor:
        arrays = [torch.from_numpy(getattr(each, name)) for each in examples]
        return pad_sequence(arrays, batch_first=True, padding_value=padding).to(self.moves.device)


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    return table.gather(1, indices[..., None].expand(-1, -1, table.shape[2]))


def _clues(chosen: Tensor, others: Tensor) -> Tensor:
    """[_CLUES, B, T, E]: how nearly each element meets, aligns with, equals or mirrors the chosen one."""
    (x, y, dx, dy, radius), (ox, oy, odx, ody, other_radius) = (
        chosen.movedim(-1, 0)[..., None],
        others.movedim(-1, 0)[:, :, None],
    )
    across, up, distance = (x - ox).abs(), (y - oy).abs(), torch.hypot(x - ox, y - oy)
    gaps = [
        distance,
        distance / 8,
        across,
        up,
        up + (x + ox).abs(),
        across + (y + oy).abs(),
        (dx.abs() - odx.abs()).abs() + (dy.abs() - ody.abs()).abs(),
        (radius - other_radius).abs(),
        (distance - other_radius).abs(),
    ]
    return 1 / (1 + (torch.stack(gaps) * (BINS_PER_UNIT / 2)).square())


def _constraints(entities: EntityTable, sequence: list[list[int]]) -> list[Constraint]:
    constraints, words = [], []
    for value, state in sequence:
        words.append(value)
        if value != STOP and state == 0:
            constraints.append(
                Constraint(TYPES[words[0]], tuple(entities.refs[each - POINTERS] for each in words[1:]))
            )
            words = []
    return constraints
