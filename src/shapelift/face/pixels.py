"""Windows on a photo, and bilinear sampling of pictures."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from shapelift.core.images import Photo

BURNT = 0.95
"""Red and green past this have lost the skin's colour."""
_MONOCHROME_SCATTER = 4.0  # levels of 255: above the chroma noise of a JPEG, below lips against skin


@dataclass(frozen=True)
class Window:
    """A rectangle of a photo with a pixel grid of its own."""

    corner: tuple[float, float]
    """Its top left in the pixels of the photo's file."""
    zoom: float
    """Its pixels for each of the file's."""
    shape: tuple[int, int]
    """Its height and width."""

    @classmethod
    def whole(cls, size: tuple[int, int]) -> "Window":
        return cls((0, 0), 1, (size[1], size[0]))

    @classmethod
    def around(cls, points: np.ndarray, margin: float, zoom: float, size: tuple[int, int]) -> "Window":
        """What a photo of `size` has of the box round (N, 2) points with a `margin`, both in its pixels."""
        limit = np.array(size, float)
        low = np.clip(points.min(axis=0) - margin, 0, limit * 0.9)
        extent = np.clip(points.max(axis=0) + margin - low, 1, limit - low)
        width, height = np.maximum(extent * zoom, 1).astype(int).tolist()
        return cls(tuple(low.tolist()), zoom, (height, width))

    def enlarged(self, factor: float) -> "Window":
        height, width = (max(1, int(side * factor)) for side in self.shape)
        return Window(self.corner, self.zoom * factor, (height, width))

    def from_photo(self, points: np.ndarray) -> np.ndarray:
        return (points - self.corner) * self.zoom

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return points / self.zoom + self.corner

    def cut(self, photo: Photo, layer: np.ndarray | None = None) -> np.ndarray:
        """The window's uint8 pixels of the photo, or of a `layer` of it, filtered against aliasing."""
        source = photo.pixels if layer is None else layer
        limit, box = np.array(source.shape[1::-1]), self.to_photo(np.array([(0, 0), self.shape[::-1]]))
        box = photo.window.from_photo(box) if isinstance(photo, Cutout) else box * limit / photo.full_size
        if beyond := int(max(0, -box.min(), (box - limit).max())):
            source = np.pad(source, [(beyond + 1, beyond + 1)] * 2 + [(0, 0)] * (source.ndim - 2), "edge")
            limit, box = limit + 2 * (beyond + 1), box + beyond + 1
        box = box.clip(0)
        low = np.minimum(box[0].astype(int), limit - 1)
        part = Image.fromarray(source[low[1] : int(box[1, 1]) + 1, low[0] : int(box[1, 0]) + 1])
        inside = tuple(np.minimum(box - low, part.size).ravel().tolist())
        return np.array(part.resize(self.shape[::-1], Image.Resampling.BICUBIC, inside))


@dataclass(frozen=True, eq=False, kw_only=True)
class Cutout(Photo):
    """A photo of which only one window's pixels are kept, so that many large ones fit in memory."""

    window: Window

    @property
    def scale(self) -> float:
        return 1 / self.window.zoom

    @classmethod
    def of(cls, photo: Photo, window: Window) -> "Cutout":
        alpha = None if photo.alpha is None else window.cut(photo, photo.alpha)
        return cls(window.cut(photo), photo.full_size, alpha, photo.focal_length_35mm, window=window)


def is_monochrome(pixels: np.ndarray) -> bool:
    """Whether (..., 3) uint8 pixels are grey, or toned like sepia: colour follows from brightness."""
    colors = pixels.reshape(-1, 3).astype(np.float32)
    level, chroma = colors.mean(axis=1) / 255, np.diff(colors, axis=1)
    powers = np.vander(level, 4)
    left = chroma - powers @ np.linalg.lstsq(powers, chroma)[0]
    return bool(np.percentile(np.abs(left).max(axis=1), 97) < _MONOCHROME_SCATTER)


def bilinear(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, C) float32 values of an (H, W, C) picture at (N, 2) places; its border extends outwards."""
    from shapelift.face.sampling import sample_all

    kept = np.ascontiguousarray(picture, np.uint8 if picture.dtype == np.uint8 else np.float32).view()
    kept.flags.writeable = False  # or each kind of array would be compiled for
    values = np.empty((len(points), picture.shape[2]), np.float32)
    sample_all(kept, np.subtract(points, 0.5, dtype=np.float64, order="C"), values)
    return values


def smoothstep(values: np.ndarray, start: np.ndarray | float, end: np.ndarray | float) -> np.ndarray:
    """0 up to `start`, 1 from `end`, and smooth between; `end` may be the lower."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)
