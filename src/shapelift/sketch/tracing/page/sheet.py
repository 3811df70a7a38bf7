"""Finding the sheet of paper in a photo, and its true proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from shapelift.sketch.geometry.polylines import as_complex, fit_line, length_of, resampled, values_at, xy
from shapelift.sketch.tracing.page.filters import closed, dilated, opened

OVERVIEW_SIDE = 320
_INK_RADIUS = 4  # of the widest mark that is wiped from the overview
_LEAST_STEP = 7  # grey levels across an edge of the sheet
_LEAST_AREA = 0.08  # of the photo
_PAPER_RATIOS = (297 / 210, 11 / 8.5)
_USUAL_FOCAL_LENGTH = 28.0  # of a phone, in 35 mm terms
_FILM_DIAGONAL = 43.27


@dataclass(frozen=True, eq=False)
class Sheet:
    """In pixels of the overview, with y down."""

    outline: np.ndarray
    """A convex polygon about the visible part."""
    corners: np.ndarray | None
    """Clockwise from the top left, if all four edges show."""


def find_sheet(overview: np.ndarray) -> Sheet | None:
    """The convex, sharp-edged region in the middle of a reduced photo, unless paper fills the frame."""
    best, best_score = None, 0.0
    for grey in (overview.min(2), overview.max(2)):
        plain = opened(closed(grey, _INK_RADIUS), _INK_RADIUS)
        low, high = np.percentile(plain[::3, ::3], [1, 99])
        if high - low < _LEAST_STEP:
            continue
        # Tone parts a sheet from a patterned table; edges part it from a pale one under uneven light.
        relief = dilated(plain, 1) - (255 - dilated(255 - plain, 1))
        tones = [(plain > threshold, 0) for threshold in np.linspace(low, high, 9)[1:-1]]
        for division, growth in [*tones, (relief < _LEAST_STEP, 1), (relief < 2 * _LEAST_STEP, 1)]:
            region = _middle_region(division)
            if region is not None:
                sheet, score = _sheet_of(dilated(region, growth), plain, grey)
                if score > best_score:
                    best, best_score = sheet, score
    return best


def _middle_region(division: np.ndarray) -> np.ndarray | None:
    middle = division.shape[0] // 2, division.shape[1] // 2
    labels, _ = ndimage.label(division == division[middle])
    region = labels == labels[middle]
    return region if _LEAST_AREA < region.mean() < 0.985 else None


def _sheet_of(region: np.ndarray, plain: np.ndarray, grey: np.ndarray) -> tuple[Sheet | None, float]:
    """The sheet that `region` would be, and a score that is 0 if it is none."""
    height, width = region.shape
    rows = np.flatnonzero(region.any(1))
    left, right = region[rows].argmax(1) - 0.5, width - 0.5 - region[rows, ::-1].argmax(1)
    rim = np.concatenate([side + 1j * (rows + half) for side in (left, right) for half in (-0.5, 0.5)])
    hull = ConvexHull(xy(rim))
    filled = region.sum() / hull.volume
    if filled < 0.8:
        return None, 0.0
    outline = rim[hull.vertices]
    ring = resampled(np.append(outline, outline[0]), 1.5)[:-1]
    outward = -1j * np.exp(1j * np.angle(np.roll(ring, -2) - np.roll(ring, 2)))
    seen = (np.minimum(ring.real, width - 1 - ring.real) > 2) & (
        np.minimum(ring.imag, height - 1 - ring.imag) > 2
    )
    if seen.sum() < 30:
        return None, 0.0
    inside, edge_in, edge_out = (values_at(plain, ring[seen] + k * outward[seen]) for k in (-6, -2, 2))
    step = abs(edge_in - edge_out)
    sharp = float(np.mean((step > _LEAST_STEP) & (step > 3 * abs(inside - edge_in))))
    if sharp < 0.65:
        return None, 0.0
    darkest = values_at(grey, ring[seen, None] + outward[seen, None] * np.arange(-2, 2.5, 0.5)).min(1)
    if np.mean(darkest < 0.8 * np.minimum(edge_in, edge_out) - 10) > 0.8:
        return None, 0.0  # outlined all round: a part that was coloured in
    corners = _corners(ring[seen])
    if corners is None and np.median(edge_in - edge_out) < 0:
        return None, 0.0  # a shadow
    return Sheet(outline, corners), sharp * filled * (1 + (corners is not None)) + region.mean() / 2


def _corners(rim: np.ndarray) -> np.ndarray | None:
    """Of the four straight edges that hold nearly all of a clockwise rim."""
    headings = np.exp(1j * np.angle(np.roll(rim, -3) - np.roll(rim, 3)))
    left, edges = np.ones(len(rim), bool), []
    for _ in range(4):
        seeds = np.flatnonzero(left)[::4]
        if len(seeds) < 4:
            return None
        near = left & (abs(((rim - rim[seeds, None]) / headings[seeds, None]).imag) < 2)
        middle, heading, _ = fit_line(rim[near[near.sum(1).argmax()]])
        on_edge = left & (abs(((rim - middle) / heading).imag) < 2.5)
        middle, heading, _ = fit_line(rim[on_edge])
        edges.append((middle, heading * np.sign((headings[on_edge].sum() / heading).real)))
        left &= ~on_edge
    if left.mean() > 0.12:
        return None
    first = min(edges, key=lambda edge: abs(np.angle(edge[1])))[1]
    middles, ways = np.array(
        sorted(edges, key=lambda edge: (np.angle(edge[1] / first) + 0.1) % (2 * np.pi))
    ).T
    turns = (ways / np.roll(ways, 1)).imag
    if turns.min() < 0.6:
        return None
    return middles - ways * ((middles - np.roll(middles, 1)) / np.roll(ways, 1)).imag / turns


def homography(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (3, 3) matrix that takes four points to four others."""
    rows = []
    for (x, y), (u, v) in zip(xy(sources), xy(targets), strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.solve(rows, xy(targets).ravel()), 1).reshape(3, 3)


def projected(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    image = xy(points) @ matrix[:, :2].T + matrix[:, 2]
    return as_complex(image) / image[..., 2]


def box_corners(size: complex) -> np.ndarray:
    """Clockwise from the top left, with y down."""
    return np.array([0, size.real, size, 1j * size.imag])


def true_size(corners: np.ndarray, photo_size: complex, focal_length_35mm: float | None) -> complex:
    """Width and height of the rectangle seen at `corners`, with the perimeter that it has in the photo.

    After Zhang and He, "Whiteboard scanning and image enhancement" (2007).
    """
    across, down, _ = homography(box_corners(1 + 1j), (corners - photo_size / 2) / abs(photo_size)).T
    # That the edges are square tells the focal length, unless two of them look parallel.
    focal = (focal_length_35mm or _USUAL_FOCAL_LENGTH) / _FILM_DIAGONAL
    if not focal_length_35mm and min(abs(across[2]), abs(down[2])) > 0.03:
        squared = -(across[:2] @ down[:2]) / (across[2] * down[2])
        focal = np.sqrt(squared) if 0.4**2 < squared < 2.5**2 else focal
    width, height = (float(np.linalg.norm(edge * [1, 1, focal])) for edge in (across, down))
    doubt = min(0.004 + 0.12 * (abs(across[2]) + abs(down[2])), 0.03)
    for ratio in (*_PAPER_RATIOS, *(1 / each for each in _PAPER_RATIOS)):
        if abs(width / height / ratio - 1) < doubt:
            width = ratio * height
    return complex(width, height) * length_of(np.append(corners, corners[0])) / (2 * (width + height))
