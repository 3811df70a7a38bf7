"""Finding the sheet of paper in a photo, and its true proportions."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.geometry.polylines import as_complex, fit_line, length_of, resampled, values_at, xy
from shapelift.sketch.tracing.page.filters import closed, dilated, opened

OVERVIEW_SIDE = 320
_INK_RADIUS = 4  # of the widest mark that is wiped from the overview
_LEAST_STEP = 7  # grey levels across an edge of the sheet
_DIM = 105  # of 255: paper as dark as this must stand well out from its ground
_MOST_TAPER = 2.0  # between opposite sides
_WHITE = 170  # the grey level from which a ground may be paper
_LEAST_AREA = 0.08  # of the photo
_PAPER_RATIOS = (297 / 210, 11 / 8.5)
_USUAL_FOCAL_LENGTH = 28.0  # of a phone, in 35 mm terms
_FILM_DIAGONAL = 43.27
SHEETS = {
    "A2": 420 + 594j,
    "A3": 297 + 420j,
    "A4": 210 + 297j,
    "A5": 148 + 210j,
    "A6": 105 + 148j,
    "LETTER": 215.9 + 279.4j,
    "LEGAL": 215.9 + 355.6j,
    "TABLOID": 279.4 + 431.8j,
}
"""Width and height in millimetres."""
_SHAPE_DOUBT = 0.12  # by which perspective may hide a sheet's proportions


@dataclass(frozen=True, eq=False)
class Sheet:
    """In pixels of the overview, with y down."""

    outline: np.ndarray
    """A convex polygon about the visible part."""
    corners: np.ndarray | None
    """Clockwise from the top left, if all four edges show."""


def find_sheet(overview: np.ndarray, paper: complex | None = None) -> Sheet | None:
    """The convex, sharp-edged region in the middle of a reduced photo, unless paper fills the frame.

    If the size of the `paper` is given, the region must be about that shape. If not, a darker region on
    white is taken for a part or a filled face.
    """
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
            for region in _middle_regions(division):
                sheet, score = _sheet_of(dilated(region, growth), plain, grey, paper is not None)
                if sheet and paper is not None:
                    score = score * _likeness(sheet, complex(*grey.shape[::-1]), paper)
                if score > best_score:
                    best, best_score = sheet, score
    return best


def sheet_size(name: str) -> complex:
    """Of "A4", "letter" or "200x150", in millimetres."""
    sides = re.fullmatch(
        r"([1-9]\d{0,4}(?:\.\d+)?) ?[X\u00d7] ?([1-9]\d{0,4}(?:\.\d+)?) ?(?:MM)?", name.strip().upper()
    )
    size = complex(float(sides[1]), float(sides[2])) if sides else SHEETS.get(name.strip().upper())
    if size is None:
        raise ShapeliftError(
            f"there is no sheet '{name}'. Use one of {', '.join(each.capitalize() for each in SHEETS)}, or "
            "millimetres such as 200x150.",
            option="sheet",
        )
    return size


def _likeness(sheet: Sheet, photo_size: complex, paper: complex) -> float:
    """From 1 for the proportions of the paper, to 0."""
    if sheet.corners is None:
        return 0.0
    seen = true_size(sheet.corners, photo_size, None)
    return max(
        0.0, 1 - abs(abs(np.log(seen.real / seen.imag)) - abs(np.log(paper.real / paper.imag))) / _SHAPE_DOUBT
    )


def _middle_regions(division: np.ndarray) -> list[np.ndarray]:
    """Of each side of a division, the region that takes most of the photo's middle, if it takes much."""
    height, width = division.shape
    middle, regions = np.s_[height // 3 : -height // 3, width // 3 : -width // 3], []
    for side in (division, ~division):
        if side[middle].mean() > 0.3:
            labels, _ = ndimage.label(side)
            regions.append(labels == 1 + np.bincount(labels[middle].ravel())[1:].argmax())
    return [each for each in regions if _LEAST_AREA < each.mean() < 0.985]


def _sheet_of(
    region: np.ndarray, plain: np.ndarray, grey: np.ndarray, known: bool
) -> tuple[Sheet | None, float]:
    """The sheet that `region` would be, and a score that is 0 if it is none."""
    height, width = region.shape
    rows = np.flatnonzero(region.any(1))
    left, right = region[rows].argmax(1) - 0.5, width - 0.5 - region[rows, ::-1].argmax(1)
    rim = np.concatenate([side + 1j * (rows + half) for side in (left, right) for half in (-0.5, 0.5)])
    hull = ConvexHull(xy(rim))
    filled = (right - left).sum() / hull.volume  # things may lie on it
    if filled < 0.8 or region.sum() < 0.5 * hull.volume:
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
    across = values_at(grey, ring[seen, None] + outward[seen, None] * np.arange(-2, 2.5, 0.5))
    darker = across.min(1) < 0.8 * np.minimum(edge_in, edge_out) - 10
    lighter = across.max(1) > 1.2 * np.maximum(inside, edge_out) + 10
    dimmer, brighter = sorted((np.median(inside), np.median(edge_out)))
    if max(darker.mean(), lighter.mean()) > 0.8 or brighter < min(_DIM, 1.5 * dimmer):
        return None, 0.0  # outlined all round, or dark on dark: a part that was coloured in
    corners = _corners(ring[seen])
    if np.median(edge_in - edge_out) < 0 and (
        corners is None or (np.median(edge_out) > _WHITE and not known)
    ):
        return None, 0.0  # a shadow, or something that lies on the paper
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
    if (ways / np.roll(ways, 1)).imag.min() < 0.6:
        return None
    sides = abs((corners := _meetings(middles, ways)) - np.roll(corners, 1))
    return corners if (sides / np.roll(sides, 2)).max() < _MOST_TAPER else None


def sharpened(corners: np.ndarray, pixels: np.ndarray, reach: float) -> np.ndarray:
    """The corners of the steepest edges within `reach` of a sheet's sides, to a fraction of a pixel."""
    edges, offsets = [], np.arange(-reach, reach + 1.0)
    for start, end in zip(corners, np.roll(corners, -1), strict=True):
        way, stations = (end - start) / abs(end - start), np.linspace(start, end, 48)[4:-4] - 0.5 - 0.5j
        tones = values_at(pixels[..., 1], stations[:, None] + 1j * way * offsets)
        slopes = np.diff(tones) * np.sign((tones[:, -1] - tones[:, 0]).sum())
        weights = (slopes - 0.5 * slopes.max(1, keepdims=True)).clip(0) + 1e-6
        shifts = weights @ (offsets[1:] - 0.5) / weights.sum(1)
        along, half = ((stations - stations[0]) / way).real, len(stations) // 2
        slope = np.median((shifts[half:] - shifts[:half]) / along[half])  # Theil's estimator
        shift = np.median(shifts - slope * along)
        edges.append((stations[0] + 0.5 + 0.5j + 1j * way * shift, way * np.exp(1j * slope)))
    return _meetings(*np.array(edges).T)


def _meetings(middles: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """Where each line of a ring meets the one before it."""
    return (
        middles
        - ways * ((middles - np.roll(middles, 1)) / np.roll(ways, 1)).imag / (ways / np.roll(ways, 1)).imag
    )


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
