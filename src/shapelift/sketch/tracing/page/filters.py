"""Window filters. They sweep by doubling, which on bytes is some ten times faster than scipy.ndimage."""

import numpy as np
from scipy import ndimage


def _swept(pick: np.ufunc, values: np.ndarray, radius: int) -> np.ndarray:
    """`pick` over each square window that fits; the result is smaller by `radius` all round."""
    for _ in range(2):
        covered = 1
        while step := min(covered, 2 * radius + 1 - covered):
            values = pick(values[:-step], values[step:])
            covered += step
        values = values.swapaxes(0, 1)
    return values


def padded(values: np.ndarray, margin: int) -> np.ndarray:
    return np.pad(values, [(margin, margin)] * 2 + [(0, 0)] * (values.ndim - 2), "edge")


def dilated(values: np.ndarray, radius: int) -> np.ndarray:
    return _swept(np.maximum, padded(values, radius), radius)


def closed(values: np.ndarray, radius: int) -> np.ndarray:
    """Without dark marks narrower than the window. Steps and ramps, such as shadows, stay as they are."""
    return _swept(np.minimum, _swept(np.maximum, padded(values, 2 * radius), radius), radius)


def opened(values: np.ndarray, radius: int) -> np.ndarray:
    return _swept(np.maximum, _swept(np.minimum, padded(values, 2 * radius), radius), radius)


def softened(values: np.ndarray) -> np.ndarray:
    """Bytes, blurred by the 3 by 3 binomial kernel."""
    wide = padded(values, 1).astype(np.uint16)
    wide = wide[:-1] + wide[1:]
    wide = wide[:-1] + wide[1:]
    wide = wide[:, :-1] + wide[:, 1:]
    return ((wide[:, :-1] + wide[:, 1:] + 8) >> 4).astype(np.uint8)


def regions_of(mask: np.ndarray, diagonal: bool = True) -> tuple[np.ndarray, list[tuple[slice, slice]]]:
    """Connected components, numbered from 1, and the box of each."""
    numbers, _ = ndimage.label(mask, np.ones((3, 3)) if diagonal else None)
    return numbers, ndimage.find_objects(numbers)
