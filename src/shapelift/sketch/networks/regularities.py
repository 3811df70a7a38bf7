"""What the first `count` shapes of a drawing leave open, and the symmetries and repeats that they begin."""

import numpy as np

from shapelift.core.jit import inner
from shapelift.sketch.geometry.shapes import ARC, CIRCLE
from shapelift.sketch.networks.tokens import BINS, BINS_PER_UNIT, NUDGE

_IMAGES = 7
"""Two mirrors, a half and a quarter turn about the drawing's own axes; the first three about the origin."""
_IMAGE_AT_PEN, _PATTERN, _RUN_OF_ONE = range(_IMAGES, _IMAGES + 3)
_LONGEST_RUN = 3
REASONS = _RUN_OF_ONE + _LONGEST_RUN

_RECENT = 48  # primitives searched for repeats
MAX_PROPOSALS = 24 * _RECENT


@inner
def bin_of(coordinate: float) -> float:
    """Counted from the bin that starts at 0."""
    return np.floor(coordinate * BINS_PER_UNIT + NUDGE)


@inner
def is_near(a: complex, b: complex, tolerance: float) -> bool:
    return abs(a.real - b.real) <= tolerance and abs(a.imag - b.imag) <= tolerance


@inner
def find_open_ends(shapes: np.ndarray, count: int, tolerance: float, is_open: np.ndarray) -> int:
    """Mark the (start, end) of each curve that meets no other, and count them."""
    opened = 0
    for index in range(count):
        shape = shapes[index]
        for side in range(2):
            point, alone = shape.end if side else shape.start, shape.kind <= ARC and not shape.construction
            for other in range(count):
                near = shapes[other]
                if alone and other != index and near.kind <= ARC and not near.construction:
                    alone = not (is_near(near.start, point, tolerance) or is_near(near.end, point, tolerance))
            is_open[index, side] = alone
            opened += alone
    return opened


@inner
def mirror_axis(shapes: np.ndarray, count: int, turn: complex, tolerance: float, votes: np.ndarray) -> float:
    """The x (after `turn`) of the vertical line that most pairs of points straddle."""
    for index in range(len(votes)):
        votes[index, 0] = 0
    best = votes[2 * BINS]
    best[1] = 0
    for one in range(max(0, count - _RECENT), count):
        for other in range(one, count):
            for pairing in range(4):
                a = (shapes[one].start if pairing & 1 else shapes[one].end) * turn
                b = (shapes[other].start if pairing & 2 else shapes[other].end) * turn
                if abs(a.imag - b.imag) <= tolerance < abs(a.real - b.real):
                    index = int(bin_of(a.real + b.real + 0.5 / BINS_PER_UNIT)) + 2 * BINS
                    if 0 <= index < len(votes):
                        votes[index, 0] += 1
                        votes[index, 1] = (a.real + b.real) / 2
                        if votes[index, 0] >= best[0]:
                            best = votes[index]
    return best[1]


@inner
def _is_drawn(shapes: np.ndarray, first: int, last: int, image: np.record, tolerance: float) -> bool:
    for index in range(first, last):
        other = shapes[index]
        if (
            other.kind == image.kind
            and is_near(other.middle, image.middle, 1.5 * tolerance)
            and (is_near(other.start, image.start, tolerance) or is_near(other.start, image.end, tolerance))
            and (is_near(other.end, image.start, tolerance) or is_near(other.end, image.end, tolerance))
        ):
            return True
    return False


@inner
def _map(source: np.record, turn: complex, shift: complex, reflect: int, image: np.record) -> None:
    """`image` = turn * source + shift, with `source` first mirrored in the x axis if `reflect`."""
    sign = 1 - 2 * reflect
    image.kind, image.radius = source.kind, source.radius
    image.start = turn * complex(source.start.real, sign * source.start.imag) + shift
    image.end = turn * complex(source.end.real, sign * source.end.imag) + shift
    image.middle = turn * complex(source.middle.real, sign * source.middle.imag) + shift


@inner
def propose(
    shapes: np.ndarray,
    count: int,
    origin: complex,
    axes: complex,
    tolerance: float,
    proposals: np.ndarray,
    reasons: np.ndarray,
) -> int:
    """List whole primitives that are not drawn yet but would extend a symmetry or a repeat.

    `reasons` gets a bit for each of the REASONS. Returns how many there are.
    """
    first, made, last = max(0, count - _RECENT), 0, shapes[count - 1]
    for index in range(first, count):
        for image in range(_IMAGES):
            pivot = axes if image < 4 else origin
            reflect = int(image % 4 < 2)
            turn = (-1 + 0j, 1 + 0j, -1 + 0j, 1j)[image % 4]
            shift = pivot - turn * (pivot.conjugate() if reflect else pivot)
            _map(shapes[index], turn, shift, reflect, proposals[made])
            if not _is_drawn(shapes, first, count, proposals[made], tolerance):
                reasons[made] = 1 << image
                if is_near(proposals[made].start, last.end, tolerance) or is_near(
                    proposals[made].end, last.end, tolerance
                ):
                    reasons[made] |= 1 << _IMAGE_AT_PEN
                made += 1

        # If an isometry takes this primitive to the last one, it may take a neighbour to the next.
        source, chord = shapes[index], last.end - last.start
        if source.kind != last.kind or abs(abs(source.end - source.start) - abs(chord)) > tolerance:
            continue
        for way in range(8):
            reflect, stride = way & 1, 1 - (way & 4) // 2
            a, b = (source.end, source.start) if way & 2 else (source.start, source.end)
            a, b = (a.conjugate(), b.conjugate()) if reflect else (a, b)
            turn = chord * (b - a).conjugate() if last.kind <= ARC else (1.0 - (way & 2)) + 0j
            turn *= 1 / abs(turn)
            if min(abs(turn.real), abs(turn.imag)) * abs(chord) < tolerance:
                turn = complex(np.rint(turn.real), np.rint(turn.imag))
                turn *= 1 / abs(turn)
            shift, run = last.start - turn * a, 0
            while run < _LONGEST_RUN and first <= index - stride * run < count and run < count:
                _map(shapes[index - stride * run], turn, shift, reflect, proposals[made])
                if not _is_drawn(shapes, count - 1 - run, count - run, proposals[made], tolerance):
                    break
                run += 1
            if run and first <= index + stride < count:
                image = proposals[made]
                _map(shapes[index + stride], turn, shift, reflect, image)
                joined = is_near(image.start, last.end, tolerance) or is_near(image.end, last.end, tolerance)
                plain = stride > 0 and not reflect
                if (joined or plain or run > 1) and not _is_drawn(shapes, first, count, image, tolerance):
                    reasons[made] = 1 << (_RUN_OF_ONE + run - 1)
                    made += 1

    if count >= 3 and last.kind >= CIRCLE:
        before = shapes[count - 2].start - shapes[count - 3].start
        recent = last.start - shapes[count - 2].start
        turning = recent * recent * before.conjugate() * (1 / (before * before.conjugate()).real)
        for shift in (turning, before, -before):
            _map(last, 1 + 0j, shift, 0, proposals[made])
            reasons[made] = 1 << _PATTERN
            made += 1
    return made
