"""Corner-table traversal: fans round a vertex, connected components and boundary loops.

Corner 3 f + k is corner k of face f, and shares its number with the halfedge opposite it.
`twins` holds each halfedge's partner, or -1 on a boundary.
"""

from typing import Any

import numpy as np

from shapelift.core.adjacency import halfedge_ends
from shapelift.core.jit import bare_kernel, inner

wide: Any = np.int64
"""Widens an index in a kernel: an `inner` function is compiled again for each type that it is given."""


# Unsigned, the remainder needs no correction for negative numbers.


@inner
def following(corner: int) -> int:
    return corner - 2 if np.uint32(corner) % 3 == 2 else corner + 1


@inner
def preceding(corner: int) -> int:
    return corner + 2 if np.uint32(corner) % 3 == 0 else corner - 1


@inner
def swing(twins: np.ndarray, corner: int) -> int:
    """The next corner counter-clockwise round the same vertex, or -1 at a boundary."""
    twin = wide(twins[following(corner)])
    return following(twin) if twin >= 0 else -1


@inner
def rewind(twins: np.ndarray, corner: int) -> int:
    """The corner from which swinging meets every face round the vertex."""
    first = corner
    while True:
        twin = wide(twins[preceding(first)])
        if twin < 0:
            return first
        first = preceding(twin)
        if first == corner:
            return first


def find_pieces(faces: np.ndarray, twins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each face's connected piece, whether it is wound against that piece's first, and the faces as met."""
    pieces, against = np.full(len(faces), -1, np.int32), np.zeros(len(faces), np.bool_)
    order = np.empty(len(faces), np.int32)
    _flood(halfedge_ends(faces)[0], twins, pieces, against, order)
    return pieces, against, order


@bare_kernel
def _flood(
    tails: np.ndarray, twins: np.ndarray, pieces: np.ndarray, against: np.ndarray, queue: np.ndarray
) -> None:
    count, head = 0, 0
    for start in range(len(pieces)):
        if pieces[start] >= 0:
            continue
        pieces[start], queue[head], end = count, start, head + 1
        while head < end:
            face = queue[head]
            head += 1
            for halfedge in range(3 * face, 3 * face + 3):
                twin = twins[halfedge]
                if twin >= 0 and pieces[twin // 3] < 0:
                    pieces[twin // 3], queue[end] = count, twin // 3
                    against[twin // 3] = against[face] != (tails[twin] == tails[halfedge])
                    end += 1
        count += 1


def count_holes(faces: np.ndarray, twins: np.ndarray) -> int:
    """The number of boundary loops of an oriented manifold."""
    owners, k = np.divmod(np.flatnonzero(twins < 0), 3)
    tails, tips, own = faces[owners, (k + 1) % 3], faces[owners, (k + 2) % 3], np.arange(len(k))
    leaving = np.empty(tails.max(initial=0) + 1, np.int64)
    leaving[tails] = own
    ahead, lowest = leaving[tips], own
    for _ in range(len(own).bit_length()):
        ahead, lowest = ahead[ahead], np.minimum(lowest, lowest[ahead])
    return int(np.count_nonzero(lowest == own))


def number_fans(twins: np.ndarray) -> np.ndarray:
    """(F, 3) faces in which each fan of corners that `twins` joins is a vertex of its own."""
    fans = np.full(len(twins), -1, np.int32)
    _number_fans(twins, fans)
    return fans.reshape(-1, 3)


@bare_kernel
def _number_fans(twins: np.ndarray, fans: np.ndarray) -> None:
    count = 0
    for start in range(len(fans)):
        if fans[start] < 0:
            corner = rewind(twins, start)
            while corner >= 0 and fans[corner] < 0:
                fans[corner] = count
                corner = swing(twins, corner)
            count += 1
