"""Geometric hints: for each token, the values that would close, repeat, mirror or align with the drawing.

With millions of sketches a transformer finds these regularities itself. With thousands it does not, so we
compute them, and it learns only when to trust which. A hint also carries the exact coordinate behind its
bin, so decoded corners meet and decoded mirror images are true.
"""

from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.sketch.geometry.primitives import circumcenter
from shapelift.sketch.geometry.shapes import ARC, CIRCLE, LINE, SHAPE
from shapelift.sketch.networks.regularities import (
    MAX_PROPOSALS,
    REASONS,
    bin_of,
    find_open_ends,
    is_near,
    mirror_axis,
    propose,
)
from shapelift.sketch.networks.tokens import (
    BINS,
    END_X,
    END_Y,
    FIRST_BIN,
    FIRST_KIND,
    FLAG,
    KIND,
    MIDDLE_X,
    RADIUS,
    VALUES,
)

# Where two hints share a bin, the later channel gives the exact coordinate.
(
    _OTHER_AXIS_STEP,
    _SAME_AXIS_STEP,
    _STEP_BACK,
    _DIAGONAL,
    _SLOPE,
    _ORIGIN_IMAGE,
    _AXIS_IMAGE,
    _ON_AXIS,
    _ALIGNED,
    _START_ORIGIN_IMAGE,
    _START_AXIS_IMAGE,
    _ALIGNED_WITH_OPEN,
    _KNOWN_RADIUS,
    _LAST_RADIUS,
    _QUARTER,
    _HALF,
    _TANGENT_AT_END,
    _TANGENT_AT_START,
    _ORIGIN,
    _MIDPOINT,
    _CENTER,
    _FIRST_REASON,
) = range(22)
_LEVEL, _ANY_END, _LAST_START, _OPEN, _OLDEST_OPEN, _NEWEST_OPEN, _PEN, CHANNELS = range(
    _FIRST_REASON + REASONS, _FIRST_REASON + REASONS + 8
)

_Bits = int | np.int64
"""Kernels widen their constants to np.int64, since Numba would compile a callee again for each literal."""
_OPEN_COUNTS = 7
FEATURES = 2 * CHANNELS + _OPEN_COUNTS


@dataclass(frozen=True, eq=False)
class Hints:
    """For T tokens."""

    channels: np.ndarray
    """[T, VALUES], with a bit for each channel that suggests the value."""
    exact: np.ndarray
    """[T, VALUES] where suggested: the coordinate, and as imaginary part the x that goes with a y, or NaN."""
    open_ends: np.ndarray

    def entries(self) -> np.ndarray:
        """[2, E]: each suggestion's flat index into [T, VALUES] and into [T, CHANNELS]."""
        entries = np.empty((2, int(np.bitwise_count(self.channels).sum())), np.int64)
        _list_entries(self.channels, entries)
        return entries

    def followed(self, values: np.ndarray) -> np.ndarray:
        """[T]: the channels that suggested these values."""
        return self.channels[np.arange(len(values)), values]

    def features(self, followed_before: np.ndarray) -> np.ndarray:
        """[T, FEATURES]: what the last token followed, what is on offer now, and how many ends are open."""
        words = np.stack([followed_before, np.bitwise_or.reduce(self.channels, axis=1)], axis=1)
        bits = words[:, :, None] >> np.arange(CHANNELS) & 1
        counts = self.open_ends.clip(max=_OPEN_COUNTS - 1)[:, None] == np.arange(_OPEN_COUNTS)
        return np.concatenate([bits.reshape(len(words), -1), counts], axis=1, dtype=np.float32)


def hints_for(
    shapes: np.ndarray,
    origins: np.ndarray,
    tolerances: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    steps: np.ndarray,
) -> Hints:
    """Hints for the tokens at these `steps` of the primitives `shapes[rows, positions]`.

    `origins` and `tolerances` (within which points are the same) have one entry for each row of `shapes`.
    A hint depends only on earlier primitives and on earlier steps.
    """
    hints = Hints(
        np.zeros((len(rows), VALUES), np.int64),
        np.zeros((len(rows), VALUES), complex),
        np.empty(len(rows), np.int64),
    )
    scratch = (
        np.empty((shapes.shape[1], 2), bool),
        np.empty((4 * BINS, 2)),
        np.empty(MAX_PROPOSALS, SHAPE),
        np.empty(MAX_PROPOSALS, np.int64),
    )
    _hint(shapes, origins, tolerances, rows, positions, steps, *scratch, *vars(hints).values())
    return hints


@kernel
def _list_entries(channels: np.ndarray, entries: np.ndarray) -> None:
    count = 0
    for token in range(len(channels)):
        for value in range(VALUES):
            bits, channel = channels[token, value], 0
            while bits:
                if bits & 1:
                    entries[0, count], entries[1, count] = token * VALUES + value, token * CHANNELS + channel
                    count += 1
                bits, channel = bits >> 1, channel + 1


@inner
def _same_bins(a: complex, b: complex) -> bool:
    return bin_of(a.real) == bin_of(b.real) and bin_of(a.imag) == bin_of(b.imag)


_center = inner(circumcenter)
"""Infinite or NaN for points in line, which then suggest nothing."""


@inner
def _suggest(token: tuple, reasons: _Bits, coordinate: float, x: float) -> None:
    """`token` holds its rows of `Hints.channels` and `Hints.exact`, whether it is a y, and its x."""
    channels, exact = token[0], token[1]
    position = bin_of(coordinate) + BINS // 2
    if 0 <= position < BINS:
        value = FIRST_BIN + int(position)
        if reasons > channels[value]:
            exact[value] = complex(coordinate, x)
        channels[value] |= reasons


@inner
def _suggest_point(token: tuple, reasons: _Bits, point: complex) -> None:
    """Its x at an x step; at a y step its y, if the x just chosen was its own."""
    is_y, chosen_x = token[2], token[3]
    if not is_y:
        _suggest(token, reasons, point.real, np.nan)
    elif bin_of(point.real) == bin_of(chosen_x):
        _suggest(token, reasons, point.imag, point.real)


@inner
def _hint_middle(token: tuple, shapes: np.ndarray, count: int, tolerance: float) -> None:
    arc = shapes[count]
    half, between = (arc.end - arc.start) * 0.5, (arc.end + arc.start) * 0.5
    for side in (1j * half, -1j * half):
        _suggest_point(token, np.int64(1 << _HALF), between + side)
        _suggest_point(token, np.int64(1 << _QUARTER), between + side * (2**0.5 - 1))
        for index in range(count):
            other = shapes[index]
            if other.kind == ARC:
                ratio = abs(_center(other.start, other.middle, other.end) - other.start) / abs(half)
                _suggest_point(
                    token, np.int64(1 << _KNOWN_RADIUS), between + side * (ratio - np.sqrt(ratio**2 - 1))
                )
    for index in range(count):
        other = shapes[index]
        for pairing in range(4 if other.kind <= ARC else 0):
            joint, far = (other.start, other.end) if pairing & 1 else (other.end, other.start)
            if is_near(joint, arc.end if pairing & 2 else arc.start, tolerance):
                heading = (joint - far) * (joint - other.middle) * (other.middle - far).conjugate()
                chord = -half if pairing & 2 else half
                leaving = heading * chord.conjugate()
                bulge = leaving.imag / (abs(leaving) + leaving.real)
                reasons = 1 << (_TANGENT_AT_END if pairing & 2 else _TANGENT_AT_START)
                _suggest_point(token, reasons, between + 1j * chord * bulge)


@inner
def _hint_point(
    token: tuple,
    shapes: np.ndarray,
    count: int,
    step: int,
    origin: complex,
    axes: complex,
    is_open: np.ndarray,
) -> None:
    """For a start, an end or a centre."""
    turn = -1j if token[2] else 1 + 0j  # brings the coordinate in question to the real part
    start, axis, zero, is_end = shapes[count].start, (axes * turn).real, (origin * turn).real, step >= END_X
    own, across, bit = (start * turn).real, token[3] - start.real, np.int64(1)
    _suggest(token, bit << _ON_AXIS, axis, np.nan)
    _suggest(token, bit << _ORIGIN, zero, np.nan)
    if is_end:
        _suggest(token, bit << _LEVEL, own, np.nan)
        _suggest(token, bit << _START_AXIS_IMAGE, 2 * axis - own, np.nan)
        _suggest(token, bit << _START_ORIGIN_IMAGE, 2 * zero - own, np.nan)
    newest, oldest = complex(np.nan, np.nan), True
    for index in range(count):
        other = shapes[index]
        if other.kind == LINE:
            _suggest_point(token, bit << _MIDPOINT, other.middle)
        else:
            center = _center(other.start, other.middle, other.end) if other.kind == ARC else other.start
            _suggest_point(token, bit << _CENTER, center)
        for side in range(2):
            point = other.end if side else other.start
            coordinate = (point * turn).real
            _suggest(token, bit << _ALIGNED, coordinate, np.nan)
            _suggest(token, bit << _AXIS_IMAGE, 2 * axis - coordinate, np.nan)
            _suggest(token, bit << _ORIGIN_IMAGE, 2 * zero - coordinate, np.nan)
            if other.kind > ARC or (is_end and _same_bins(point, start)):
                continue
            reasons = bit << _ANY_END
            if index == count - 1:
                reasons |= bit << (_PEN if side else _LAST_START)
            if is_open[index, side]:
                _suggest(token, bit << _ALIGNED_WITH_OPEN, coordinate, np.nan)
                reasons |= bit << _OPEN | (bit << _OLDEST_OPEN if oldest else 0)
                newest, oldest = point, False
            _suggest_point(token, reasons, point)
        if is_end and other.kind <= ARC:
            chord = other.end - other.start
            along = chord * turn
            if index == count - 2:
                _suggest(token, bit << _STEP_BACK, own - along.real, np.nan)
            for sign in (1.0, -1.0):
                _suggest(token, bit << _SAME_AXIS_STEP, own + sign * along.real, np.nan)
                _suggest(token, bit << _OTHER_AXIS_STEP, own + sign * along.imag, np.nan)
                if step == END_Y:
                    _suggest(token, bit << _DIAGONAL, own + sign * across, np.nan)
                    _suggest(token, bit << _SLOPE, own + sign * across * chord.imag / chord.real, np.nan)
    _suggest_point(token, bit << _NEWEST_OPEN, newest)


@kernel
def _hint(
    all_shapes: np.ndarray,
    origins: np.ndarray,
    tolerances: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    steps: np.ndarray,
    is_open: np.ndarray,
    votes: np.ndarray,
    proposals: np.ndarray,
    reasons: np.ndarray,
    channels: np.ndarray,
    exact: np.ndarray,
    open_ends: np.ndarray,
) -> None:
    axes, made, opened = 0j, 0, 0
    for at in range(len(rows)):
        row, count, step = rows[at], positions[at], steps[at]
        shapes, origin, tolerance = all_shapes[row], origins[row], tolerances[row]
        if at == 0 or row != rows[at - 1] or count != positions[at - 1]:
            opened = find_open_ends(shapes, count, tolerance, is_open)
            axes = complex(
                mirror_axis(shapes, count, 1 + 0j, tolerance, votes),
                mirror_axis(shapes, count, -1j, tolerance, votes),
            )
            made = propose(shapes, count, origin, axes, 2 * tolerance, proposals, reasons)
        open_ends[at] = opened

        shape = shapes[count]
        point = shape.start if step < END_X else shape.end if step < MIDDLE_X else shape.middle
        token = (channels[at], exact[at], step % 2 == 0, point.real)
        if step == RADIUS:
            for index in range(count):
                if shapes[index].kind == CIRCLE:
                    reason = 1 << (_LAST_RADIUS if index == count - 1 else _KNOWN_RADIUS)
                    _suggest(token, reason, shapes[index].radius, np.nan)
        elif MIDDLE_X <= step < RADIUS:
            _hint_middle(token, shapes, count, tolerance)
        elif KIND < step < MIDDLE_X:
            _hint_point(token, shapes, count, step, origin, axes, is_open)

        for index in range(0 if step == FLAG else 2 * made):
            proposal, reason = proposals[index // 2], reasons[index // 2] << _FIRST_REASON
            start, end = (proposal.end, proposal.start) if index & 1 else (proposal.start, proposal.end)
            if step == KIND:
                channels[at, FIRST_KIND + proposal.kind] |= reason
            elif proposal.kind != shape.kind:
                continue
            elif step < END_X:
                _suggest_point(token, reason, start)
            elif not _same_bins(start, shape.start):
                continue
            elif step == RADIUS:
                _suggest(token, reason, proposal.radius, np.nan)
            elif step < MIDDLE_X or _same_bins(end, shape.end):
                _suggest_point(token, reason, end if step < MIDDLE_X else proposal.middle)
