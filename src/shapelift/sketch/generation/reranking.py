"""Sampling from the primitive model, and reranking by minimum Bayes risk (MBR)."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.document.entities import first_linked
from shapelift.sketch.geometry.shapes import ARC, CIRCLE, LINE, POINT, SHAPE, frame_of, transformed
from shapelift.sketch.measures import counted_shapes, shapes_match
from shapelift.sketch.networks.decoding import decode
from shapelift.sketch.networks.fingerprints import fingerprint
from shapelift.sketch.networks.primitive_model import PrimitiveModel, normalised_drawing

_LONGEST_PRIMER = 44
_LONGEST_ENDING = 24
_DRAWS, _DRAWS_EACH, _BATCH = 96, 8, 256
_COMPLETION_TOP_P = 0.98
_SAMPLE_SIZES = range(6, 33)
_PIECES = 7  # of a curve, when looking for crossings
# As shares of the primer's size:
_MEETING, _ALIKE = 4e-3, 0.03
_FLAW_ODDS = 0.3
"""How much less an ending counts for each flaw."""


def best_samples(model: PrimitiveModel, count: int, seed: int) -> list[np.ndarray]:
    """Normalised sketches: those with the fewest flaws among several times as many, the likeliest first."""
    draws, seen = _DRAWS_EACH * count + 8, set()
    ranked: list[tuple[int, int, float, np.ndarray]] = []
    for first in range(0, draws, _BATCH):
        batch_seed = int(np.random.SeedSequence([seed, first]).generate_state(1)[0])
        for each in decode(model, min(_BATCH, draws - first), most=_SAMPLE_SIZES[-1], seed=batch_seed):
            key, size = fingerprint(each.shapes), len(each.shapes)
            demerits = (
                flaws(each.shapes)
                + (len(counted_shapes(each.shapes, _ALIKE)) < _SAMPLE_SIZES[0])
                + (size == _SAMPLE_SIZES[-1])
                + (key in seen)
            )
            ranked.append((demerits, len(ranked), each.log_probability / size, each.shapes))
            seen.add(key)
    # Choosing by likelihood too would give nothing but rectangles.
    chosen = sorted(ranked, key=lambda each: each[:2])[:count]
    return [each[3] for each in sorted(chosen, key=lambda each: (each[0], -each[2]))]


def best_continuations(
    model: PrimitiveModel, given: np.ndarray, count: int, seed: int
) -> tuple[Iterator[np.ndarray], float]:
    """Different endings in the frame of `given`, best first, and the size that the model took it to have.

    Enough are drawn for `count` of them to be used.
    """
    primer = _shortened(given)
    center, size = frame_of(primer)
    drawing = normalised_drawing(primer, len(primer))
    draws = max(_DRAWS, _DRAWS_EACH * count)
    drawn = decode(model, draws, drawing, top_p=_COMPLETION_TOP_P, most=_LONGEST_ENDING, seed=seed)
    endings = [each.shapes for each in drawn]
    faults = np.array([flaws(np.concatenate([drawing.shapes, each])) for each in endings])
    weights = _FLAW_ODDS ** (faults - faults.min())
    agreement = _agreement(
        [each if len(cut := counted_shapes(each, _ALIKE)) == 0 else cut for each in endings]
    )
    return (transformed(endings[at], size, center) for at in _by_coverage(agreement, weights)), size


def _by_coverage(agreement: np.ndarray, weights: np.ndarray) -> Iterator[int]:
    """The first agrees best with all that were drawn; each next one covers most of what is still missed."""
    covered, left = np.zeros(len(weights)), np.ones(len(weights), bool)
    while left.any():
        gains = (np.maximum(agreement - covered, 0) @ weights) * weights**0.25
        yield (best := int(np.where(left, gains, -1).argmax()))
        covered = np.maximum(covered, agreement[best])
        left &= agreement[best] < 1
        left[best] = False


def flaws(shapes: np.ndarray) -> int:
    """How many pairs of loose ends, and of curves that cross or overlap, normalised shapes have."""
    solid = shapes[(shapes["construction"] == 0) & (shapes["kind"] != POINT)]
    ends = np.concatenate([solid[name][solid["kind"] <= ARC] for name in ("start", "end")])
    odd = (abs(ends[:, None] - ends) <= _MEETING).sum(1) % 2

    starts, stops, owners = _segments(solid)
    lengths, turns = abs(stops - starts)[:, None], np.exp(-1j * np.angle(stops - starts))[:, None]
    start, stop = ((points - starts[:, None]) * turns for points in (starts, stops))  # [frame, segment]
    straddles = (start.imag * stop.imag < 0) & (np.minimum(abs(start.imag), abs(stop.imag)) > _MEETING / 4)
    shared = abs(stop.real.clip(0, lengths) - start.real.clip(0, lengths))
    overlaps = (np.maximum(abs(start.imag), abs(stop.imag)) < _MEETING / 4) & (shared > _MEETING)
    first, second = (owners[each] for each in np.nonzero((straddles & straddles.T) | overlaps))
    return int(odd.sum()) // 2 + len(np.unique((first * len(solid) + second)[first < second]))


def _segments(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts and stops of straight pieces along the shapes, and the shape of each."""
    lines, arcs, circles = (np.flatnonzero(shapes["kind"] == kind) for kind in (LINE, ARC, CIRCLE))
    arc, circle, shares = shapes[arcs, None], shapes[circles, None], np.linspace(0, 1, _PIECES + 1)
    turn = 2j * np.angle((arc["end"] - arc["middle"]) * (arc["middle"] - arc["start"]).conj()) + 1e-9j
    on_arcs = arc["start"] + (arc["end"] - arc["start"]) * np.expm1(turn * shares) / np.expm1(turn)
    paths = np.concatenate([on_arcs, circle["start"] + circle["radius"] * np.exp(2j * np.pi * shares)])
    return (
        np.append(shapes["start"][lines], paths[:, :-1]),
        np.append(shapes["end"][lines], paths[:, 1:]),
        np.append(lines, np.append(arcs, circles).repeat(_PIECES)),
    )


def _agreement(endings: list[np.ndarray]) -> np.ndarray:
    """[K, K] about the primitive F1 of each against each."""
    sizes = np.array([len(each) for each in endings])
    everything, firsts = np.concatenate(endings), sizes.cumsum() - sizes
    found = np.logical_or.reduceat(shapes_match(everything, everything, _ALIKE), firsts, axis=1)
    matches = np.add.reduceat(found, firsts, dtype=int)
    return 2 * np.minimum(matches, matches.T) / (sizes[:, None] + sizes)


def _shortened(shapes: np.ndarray) -> np.ndarray:
    """The latest primitives, after a line in place of each open chain among the earlier ones."""
    if len(shapes) <= _LONGEST_PRIMER:
        return shapes
    earlier, latest = np.split(shapes, [len(shapes) - _LONGEST_PRIMER * 3 // 4])
    curves = earlier[(earlier["kind"] <= ARC) & (earlier["construction"] == 0)]
    ends = np.column_stack([curves["start"], curves["end"]]).ravel()
    reach = _MEETING * frame_of(latest)[1] / 4
    meetings = KDTree(np.column_stack([ends.real, ends.imag])).query_pairs(reach, output_type="ndarray")
    chains = first_linked(meetings // 2, len(curves)).repeat(2)
    loose = np.setdiff1d(np.arange(len(ends)), meetings)
    loose = loose[chains[loose].argsort(kind="stable")]
    pairs = np.flatnonzero(chains[loose[1:]] == chains[loose[:-1]])[len(latest) - _LONGEST_PRIMER :]
    chords = np.zeros(len(pairs), SHAPE)
    chords["start"], chords["end"] = ends[loose[pairs]], ends[loose[pairs + 1]]
    chords["middle"] = (chords["start"] + chords["end"]) / 2
    return np.concatenate([chords, latest])
