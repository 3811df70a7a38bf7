"""The part of a photo that is traced, seen head on and at a resolution that suits its ink."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw

from shapelift.core.images import Photo
from shapelift.sketch.geometry.polylines import as_complex, length_of, unit, xy
from shapelift.sketch.tracing.page.filters import closed, dilated, opened
from shapelift.sketch.tracing.page.sheet import (
    OVERVIEW_SIDE,
    box_corners,
    find_sheet,
    homography,
    projected,
    true_size,
)

LARGEST_SIDE = 1500
_SMALLEST_SIDE = 768  # smaller pictures are enlarged, so that thin strokes have a middle
_MOST_ENLARGEMENT = 4
_SHEET_INSET = 0.012  # of the photo: keeps the sheet's own edge and its shadow out
_CENTER = 0.5 + 0.5j  # of pixel 0, measured from the corner


@dataclass(frozen=True, eq=False)
class View:
    """Points of a view count from the centre of its top left pixel, with y down."""

    image: Image.Image
    """The whole photo."""
    corners: np.ndarray
    """In the photo, clockwise from the top left."""
    size: complex
    """Width and height in pixels of the view."""
    straightened: bool = False
    outline: np.ndarray | None = None
    """In the photo, of a sheet that shows too few edges to be straightened."""

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return projected(homography(box_corners(self.size), self.corners), points + _CENTER)

    @property
    def reduction(self) -> float:
        """Pixels of the photo for each of the view."""
        return length_of(np.append(self.corners, self.corners[0])) / (2 * (self.size.real + self.size.imag))

    def pixels(self) -> np.ndarray:
        """(H, W, 3) uint8."""
        size = int(self.size.real), int(self.size.imag)
        if not self.straightened:
            box = xy(self.corners[::2]).clip(0, self.image.size).ravel().tolist()
            return np.asarray(self.image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=1.5))
        factor = max(1, round(self.reduction))
        matrix = homography(box_corners(self.size), self.corners / factor).ravel()[:8].tolist()
        reduced = self.image.reduce(factor)
        paper = reduced.getpixel((reduced.width // 2, reduced.height // 2))
        kind, sampling = Image.Transform.PERSPECTIVE, Image.Resampling.BILINEAR
        return np.asarray(reduced.transform(size, kind, matrix, sampling, fillcolor=paper))

    def on_paper(self) -> np.ndarray | None:
        """(H, W) bool, if the view holds anything but paper."""
        outline = self.outline
        if self.straightened:
            if (xy(self.corners).clip(0, self.image.size) == xy(self.corners)).all():
                return None
            outline = _inset(box_corners(complex(*self.image.size)), 4 * self.reduction)
        if outline is None:
            return None
        mask = Image.new("1", (int(self.size.real), int(self.size.imag)))
        polygon = projected(homography(self.corners, box_corners(self.size)), outline)
        ImageDraw.Draw(mask).polygon(xy(polygon).ravel().tolist(), 1)
        return np.asarray(mask)

    def zoomed(self, low: complex, high: complex) -> "View":
        """The view of a box in this one."""
        low, high = as_complex(xy(np.array([low, high])).clip(0, [self.size.real - 1, self.size.imag - 1]))
        corners = self.to_photo(low + box_corners(high - low))
        return replace(self, corners=corners, size=_working_size((high - low) * self.reduction))


def view_of(photo: Photo) -> View:
    """The sheet, if the photo shows one, or else all of it."""
    image = Image.fromarray(_outlined(_visible(photo)))
    whole = complex(*image.size)
    view = View(image, box_corners(whole), _working_size(whole))
    factor = round(max(image.size) / OVERVIEW_SIDE)
    if not factor or min(image.size) < 32 * factor:
        return view
    sheet = find_sheet(np.asarray(image.reduce(factor)))
    if sheet is None:
        return view
    inset = _SHEET_INSET * max(image.size)
    if sheet.corners is None:
        return replace(view, outline=_inset((sheet.outline + _CENTER) * factor, inset))
    corners = (sheet.corners + _CENTER) * factor
    size = true_size(corners, whole, photo.focal_length_35mm)
    inner = size - 2 * inset * (1 + 1j)
    corners = projected(homography(box_corners(size), corners), inset * (1 + 1j) + box_corners(inner))
    return View(image, corners, _working_size(inner), straightened=True)


def _visible(photo: Photo) -> np.ndarray:
    """Pale strokes on a transparent ground would vanish on white, so their opacity is the ink."""
    if photo.alpha is not None and photo.pixels.min() > 170:
        return np.repeat(255 - photo.alpha[..., None], 3, axis=2)
    return photo.pixels


def _outlined(pixels: np.ndarray) -> np.ndarray:
    """A solid shape on a flat, pale ground is drawn by its edge."""
    step = max(1, max(pixels.shape) // OVERVIEW_SIDE)
    grey = pixels[::step, ::step].min(2).astype(int)
    ground, shape = grey[0, 0], grey < grey[0, 0] - 40
    if not shape.any() or shape[[0, -1]].any() or shape[:, [0, -1]].any():
        return pixels
    flat = np.mean((abs(grey - ground) < 4) | (abs(grey - np.median(grey[shape])) < 4)) > 0.97
    solid = opened(shape, max(grey.shape) // 28 + 1).sum() > 0.5 * shape.sum()
    holes = closed(shape, 2) & ~shape
    if not (flat and solid) or holes.sum() > max(grey.shape) or (grey < np.median(grey[shape]) - 40).any():
        return pixels
    reach = max(1, max(pixels.shape) // 800)
    return 255 - (dilated(pixels, reach) - (255 - dilated(255 - pixels, reach)))


def _working_size(size: complex) -> complex:
    side = max(size.real, size.imag)
    size *= min(max(side, min(_MOST_ENLARGEMENT * side, _SMALLEST_SIDE)), LARGEST_SIDE) / side
    return complex(max(8, round(size.real)), max(8, round(size.imag)))


def _inset(polygon: np.ndarray, margin: float) -> np.ndarray:
    return polygon + 1.4 * margin * unit(polygon.mean() - polygon)
