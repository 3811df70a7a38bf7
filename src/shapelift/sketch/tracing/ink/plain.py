"""Plain pages: clean outlines and nothing else. There the ink itself is a sharper guide than the network."""

import numpy as np
from scipy import ndimage

from shapelift.sketch.tracing.ink.labels import Labels
from shapelift.sketch.tracing.ink.network import EDGE, MAPS, ROLES, darkness_of
from shapelift.sketch.tracing.page.filters import dilated, opened, regions_of, softened
from shapelift.sketch.tracing.page.window import Window

_AGREEMENT = 0.96  # of the ink that the network's lines must account for, and the other way round
_MOST_ANNOTATION = 0.12  # of the lines; the network's doubts alone reach about half of this
_MOST_EXITS = 6  # places where ink runs out of the picture; rulings and grain have more
_FAINTEST = 0.15  # of the paper's light
_SURE = 9.0  # a logit


def _strength(darkness: np.ndarray) -> np.ndarray:
    level = (
        max(0.05, float(np.percentile(darkness[darkness > 0.3 * darkness.max()], 90)))
        if darkness.max() > 0
        else 1
    )
    return softened((255 * (darkness / level).clip(0, 1)).astype(np.uint8))


def is_plain(labels: Labels) -> bool:
    """Whether all the ink is what the network takes for outlines, or rings that it takes for noughts."""
    strength, lines = _strength(labels.darkness), labels.line > 100
    ink = strength > 60
    border = np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]])
    ruled = np.count_nonzero(border[1:] & ~border[:-1]) > _MOST_EXITS
    if labels.window.outline is not None or ruled or not ink.any() or labels.darkness.max() < _FAINTEST:
        return False
    rim = np.count_nonzero(ink[1:] ^ ink[:-1]) + np.count_nonzero(ink[:, 1:] ^ ink[:, :-1])
    reach = round(1.15 * ink.sum() / (rim + 1)) + 2  # half a pen, and a little
    marks, boxes = regions_of(ink)
    for number, box in enumerate(boxes if len(boxes) < 200 else (), 1):
        if max(each.stop - each.start for each in box) < 100 and _is_ring(marks[box] == number):
            lines[box] |= marks[box] == number
    rows, columns = np.nonzero(labels.line[::2, ::2] > 100)
    doubtful = labels.maps[: len(ROLES), rows, columns].argmax(0) != EDGE
    dimensioned = labels.texts or (np.count_nonzero(labels.tips[1] > 0.5) > 1 and doubtful.mean() < 0.5)
    return bool(
        dilated(lines, reach)[ink].mean() > _AGREEMENT
        and dilated(ink, 1)[lines].mean() > _AGREEMENT
        and (doubtful.sum() <= _MOST_ANNOTATION * len(doubtful) or not dimensioned)
        and not opened(ink, reach + 1).any()
        and not any(_holds_writing(each.corners, marks, boxes) for each in labels.texts)
    )


def _is_ring(mark: np.ndarray) -> bool:
    filled = ndimage.binary_fill_holes(mark)
    return bool(
        filled.sum() > 0.6 * mark.size
        and regions_of(filled & ~mark, diagonal=False)[0].max() == 1
        and (filled & ~mark).sum() > 0.2 * filled.sum()
    )


def _holds_writing(corners: np.ndarray, marks: np.ndarray, boxes: list[tuple[slice, slice]]) -> bool:
    """Whether a text box holds a small mark that is no ring."""
    top, left = max(0, int(corners.imag.min())), max(0, int(corners.real.min()))
    within = marks[top : int(corners.imag.max()) + 1, left : int(corners.real.max()) + 1]
    return any(
        0.25 * min(within.shape) < max(marks[boxes[number - 1]].shape) < 1.5 * max(within.shape)
        and not _is_ring(marks[boxes[number - 1]] == number)
        for number in np.unique(within[within > 0])
    )


def plain_labels(window: Window, pixels: np.ndarray | None = None) -> Labels:
    """Labels that call all ink an outline."""
    pixels = window.pixels() if pixels is None else pixels
    darkness = darkness_of(pixels)[0].max(2)
    maps = np.full((MAPS, (pixels.shape[0] + 1) // 2, (pixels.shape[1] + 1) // 2), -_SURE, np.float32)
    maps[EDGE] = _SURE
    return Labels(window, pixels, darkness, _strength(darkness), maps, plain=True)
