"""Wiping the printed lines off ruled and squared paper."""

import numpy as np
from scipy import ndimage
from skimage.transform import hough_line

from shapelift.sketch.tracing.page.filters import dilated

_COARSE_SIDE = 400
_LEAST_LINES, _MANY_LINES = 5, 11
_LEAST_COVER = 0.72  # of its way across the paper that a ruling shows
_BAND = 9  # pixels to either side in which a ruling may wander
_SHORTEST_RUN = 25  # pixels along a ruling; what is shorter crosses it


def without_rulings(
    strength: np.ndarray, floor: float, ink: float, on_paper: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """`strength` less each line that crosses the whole paper, if there are many; and their darkness.

    Only a ruling's own darkness is taken away, so that strokes drawn along or across it stay.
    """
    factor = max(1, round(max(strength.shape) / _COARSE_SIDE))
    marked = dilated(strength, factor // 2)[::factor, ::factor] > floor
    paper = np.ones_like(marked) if on_paper is None else on_paper[::factor, ::factor]
    rim = paper & dilated(np.pad(~paper, 1, constant_values=True), max(marked.shape) // 14)[1:-1, 1:-1]
    if not rim.any() or marked[rim].mean() < 0.02:
        return strength, 0
    wiped, levels = strength.copy(), []
    for angle, distance in _long_lines(marked & paper):
        image, mask = wiped, on_paper
        if abs(np.cos(angle)) > abs(np.sin(angle)):
            image, mask, angle = wiped.T, None if mask is None else mask.T, np.pi / 2 - angle
        if level := _wipe(image, mask, angle, distance * factor, floor):
            levels.append(level)
    # A few lines as dark as the `ink` are the sides of a part that fills the picture.
    pale = len(levels) >= _LEAST_LINES and np.median(levels) < 0.75 * ink
    return (wiped, float(np.median(levels))) if pale or len(levels) >= _MANY_LINES else (strength, 0)


def _long_lines(marked: np.ndarray) -> list[tuple[float, float]]:
    """Angle and distance of the normal of each likely line."""
    angles = np.linspace(-np.pi / 4, 3 * np.pi / 4, 360, endpoint=False)
    votes, _, distances = hough_line(marked, angles)
    votes = votes.astype(np.float32)
    # A line stands out from the parallels beside it, as a dense patch does not.
    relief = votes - ndimage.uniform_filter1d(votes, 9, axis=0)
    peaks = (relief == dilated(relief, 2)) & (relief > 0.1 * min(marked.shape))
    rows, columns = np.nonzero(peaks)
    order = np.argsort(-relief[rows, columns])[:400]
    return list(zip(angles[columns[order]], distances[rows[order]], strict=True))


def _wipe(
    image: np.ndarray, on_paper: np.ndarray | None, angle: float, distance: float, floor: float
) -> float:
    """Wipe a line that runs more across than down, if it is a ruling, and return its darkness."""
    columns = np.arange(image.shape[1])
    middle = np.rint((distance - columns * np.cos(angle)) / np.sin(angle)).astype(int)
    within = (middle >= 0) & (middle < image.shape[0])
    if on_paper is not None:
        within[within] = on_paper[middle[within], columns[within]]
    if within.sum() < 3 * _SHORTEST_RUN:
        return 0.0
    columns = columns[within]
    rows = (middle[within] + np.arange(-_BAND, _BAND + 1)[:, None]).clip(0, image.shape[0] - 1)
    strip = image[rows, columns]
    wide = dilated(strip, 1)
    lasting = ndimage.minimum_filter1d(wide, _SHORTEST_RUN, axis=1)
    lasting = ndimage.maximum_filter1d(lasting, _SHORTEST_RUN + 4, axis=1)
    darkest = lasting.max(0)
    shown = darkest > floor
    tenth = len(shown) // 10
    if shown.mean() < _LEAST_COVER or min(shown[:tenth].mean(), shown[-tenth:].mean()) < 0.4:
        return 0.0
    # A side of the part may run along most of a ruling, but hardly to the paper's edge.
    outer = max(np.median(darkest[:tenth]), np.median(darkest[-tenth:]))
    level = float(min(np.percentile(darkest[shown], 40), 1.1 * outer))
    printed = np.minimum(lasting, level)
    image[rows, columns] = np.where(strip > 1.5 * printed + floor / 2, strip, (strip - 1.3 * printed).clip(0))
    return level
