"""A pre-norm transformer stack with optional cross-attention and a key-value cache.

B is the batch, T the sequence, S the context sequence, C the width, H the heads and D = C / H.
"""

from dataclasses import dataclass, field

import numpy as np

from shapelift.core.inference import Array, Layers

_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class StackSize:
    layers: int
    width: int
    heads: int
    feed_forward: int


PAPER_SIZE = StackSize(layers=12, width=256, heads=8, feed_forward=384)


@dataclass(eq=False)
class Cache:
    """The keys and values of the tokens decoded so far, and of the context, for each layer."""

    length: int = 0
    """Of `past`."""
    prefix: dict[int, Array] = field(default_factory=dict)
    """[2, H, P, D], of the tokens that came before one row branched into many."""
    past: dict[int, Array] = field(default_factory=dict)
    """[2, B, H, capacity, D]"""
    context: dict[int, Array] = field(default_factory=dict)
    """[2, B, H, S, D]"""

    def extend(self, layers: Layers, layer: int, new: Array) -> Array:
        """Store a layer's new keys and values; return them with all earlier ones but the prefix."""
        end = self.length + new.shape[3]
        past = self.past.get(layer, new[:, :, :, :0])
        if past.shape[3] < end:
            grown = layers.empty(new, *new.shape[:3], end + end // 2 + 32, new.shape[4])
            grown[:, :, :, : self.length] = past[:, :, :, : self.length]
            past = self.past[layer] = grown
        past[:, :, :, self.length : end] = new
        return past[:, :, :, :end]

    def select(self, rows: np.ndarray) -> None:
        """Go on with these rows of the batch, which may repeat. Rows that keep their place are not copied."""
        if self.past and not self.prefix and len(rows) > self.past[0].shape[1] == 1:
            self.prefix = {layer: each[:, 0, :, : self.length] for layer, each in self.past.items()}
            self.past, self.length = {}, 0
        moved = np.flatnonzero(rows != np.arange(len(rows)))
        for store in (self.past, self.context):
            for layer, each in store.items():
                if len(rows) > each.shape[1]:
                    store[layer] = each[:, rows]
                else:
                    each[:, moved] = each[:, rows[moved]]
                    store[layer] = each[:, : len(rows)]


def stack(
    layers: Layers,
    prefix: str,
    size: StackSize,
    hidden: Array,
    *,
    causal: bool,
    present: Array | None = None,
    context: Array | None = None,
    context_present: Array | None = None,
    cache: Cache | None = None,
) -> Array:
    """[B, T, C] -> [B, T, C]: an encoder, or with `causal` a decoder. Its weights' names begin with `prefix`.

    `present` [B, T] (encoders only) and `context_present` [B, S] are False at padding. With a `cache`,
    the first call may hold any number of tokens, and each later call holds one.
    """

    def split(name: str, x: Array, parts: int) -> Array:
        heads = projected(layers, name, x, parts * size.width).reshape(*x.shape[:2], parts, size.heads, -1)
        return heads.swapaxes(1, 2).swapaxes(0, 1).swapaxes(2, 3)  # [parts, B, H, T, D]

    def joined(name: str, heads: Array) -> Array:
        return projected(layers, name, heads.swapaxes(1, 2).reshape(hidden.shape), size.width)

    for layer in range(size.layers):
        block = f"{prefix}blocks.{layer}"
        parts = split(f"{block}.query_key_value", _normed(layers, f"{block}.attention_norm", hidden), 3)
        query, key, value = parts
        if cache:
            key, value = cache.extend(layers, layer, parts[1:])
        if cache and cache.prefix:
            mixed = _attend_after(layers, cache.prefix[layer], query, key, value)
        else:
            mixed = layers.attention(query, key, value, present, causal and hidden.shape[1] > 1)
        hidden = hidden + joined(f"{block}.attention_out", mixed)
        if context is not None:
            (query,) = split(f"{block}.context_query", _normed(layers, f"{block}.context_norm", hidden), 1)
            kept = cache.context if cache else {}
            if layer not in kept:
                kept[layer] = split(f"{block}.context_key_value", context, 2)
            key, value = kept[layer]
            mixed = layers.attention(query, key, value, context_present, False)
            hidden = hidden + joined(f"{block}.context_out", mixed)
        inner = _normed(layers, f"{block}.feed_norm", hidden)
        inner = layers.relu(projected(layers, f"{block}.feed_in", inner, size.feed_forward))
        hidden = hidden + projected(layers, f"{block}.feed_out", inner, size.width)
    if cache:
        cache.length += hidden.shape[1]
    return _normed(layers, f"{prefix}norm", hidden)


def projected(layers: Layers, name: str, x: Array, width: int) -> Array:
    """A linear map of the last axis. Rows are flattened, or NumPy would multiply each sequence alone."""
    weight = layers.table(f"{name}.weight", width, x.shape[-1])
    return (x.reshape(-1, x.shape[-1]) @ weight.T).reshape(*x.shape[:-1], width)


def _normed(layers: Layers, name: str, x: Array) -> Array:
    gain, bias = (layers.table(f"{name}.{each}", x.shape[-1]) for each in ("weight", "bias"))
    return layers.layer_norm(x, _NORM_EPSILON) * gain + bias


def _attend_after(layers: Layers, prefix: Array, query: Array, key: Array, value: Array) -> Array:
    """Shared-prefix attention for one new token: all rows meet the prefix in one matrix product."""
    query, length = query * query.shape[-1] ** -0.5, prefix.shape[2]
    shared = (query.swapaxes(0, 2) @ prefix[0].mT).swapaxes(0, 2)  # [B, H, 1, P]
    weights = layers.softmax(layers.concatenate([shared, query @ key.mT]))
    return (weights[..., :length].swapaxes(0, 2) @ prefix[1]).swapaxes(0, 2) + weights[..., length:] @ value


def nucleus_sample(logits: np.ndarray, top_p: float, rng: np.random.Generator) -> np.ndarray:
    """[B, V] -> [B]: a draw from the fewest likeliest values that hold `top_p` of the probability.

    With `top_p` 0 it is the likeliest value.
    """
    odds = np.exp(logits - logits.max(1, keepdims=True))
    ranked = np.sort(odds)[:, ::-1]
    sums = ranked.cumsum(1)
    least = ranked[np.arange(len(odds)), (sums < top_p * sums[:, -1:]).sum(1), None]
    sums = (odds * (odds >= least)).cumsum(1)
    return (sums <= rng.random((len(odds), 1)) * sums[:, -1:]).sum(1)
