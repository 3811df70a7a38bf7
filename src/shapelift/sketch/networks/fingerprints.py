"""Hashes that find duplicate sketches."""

import hashlib

import numpy as np

from shapelift.sketch.geometry.shapes import frame_of, transformed
from shapelift.sketch.networks.tokens import quantise


def fingerprint(shapes: np.ndarray) -> int:
    """Equal for sketches whose primitives are the same to 6 bits, in any order, place and size."""
    center, size = frame_of(shapes)
    shapes = transformed(shapes, 1 / size, -center / size)
    start, end, middle = (
        quantise(shapes[name].real) * 256 + quantise(shapes[name].imag) for name in ("start", "end", "middle")
    )
    columns = [
        shapes["kind"],
        np.minimum(start, end),
        np.maximum(start, end),
        middle,
        quantise(shapes["radius"]),
    ]
    rows = np.stack(columns, axis=1)[np.lexsort(columns)]
    return int.from_bytes(hashlib.blake2b(rows.tobytes(), digest_size=8).digest())
