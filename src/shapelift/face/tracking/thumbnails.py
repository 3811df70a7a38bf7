"""Small grey pictures of the face, kept from each frame so that the video need not be decoded twice."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from shapelift.face.landmarks.crops import Crop
from shapelift.face.pixels import Window

_SIDE, _QUALITY = 192, 90  # about a pixel a millimetre


@dataclass(frozen=True, eq=False)
class Thumbnail:
    jpeg: bytes
    """Of the green channel, in which lips stand out from skin."""
    corner: tuple[float, float]
    zoom: float

    @classmethod
    def of(cls, pixels: np.ndarray, zoom: float, crop: Crop) -> "Thumbnail":
        """From a frame's (H, W, 3) pixels at `zoom`, round a crop that is in the frame's own pixels."""
        reach, limit = zoom * abs(crop.axis), np.array(pixels.shape[1::-1])
        middle, scale = zoom * np.array([crop.center.real, crop.center.imag]), _SIDE / (2 * reach)
        low = np.clip(middle - reach, 0, limit - 1).astype(int)
        high = np.clip(middle + reach, low + 1, limit).astype(int)
        size = np.maximum(((high - low) * scale).astype(int), 2)
        part = Image.fromarray(pixels[low[1] : high[1], low[0] : high[0], 1])
        (width, height), file = np.minimum(size / scale, part.size).tolist(), io.BytesIO()
        part.resize(tuple(size.tolist()), Image.Resampling.BILINEAR, (0, 0, width, height)).save(
            file, "JPEG", quality=_QUALITY
        )
        return cls(file.getvalue(), tuple((low / zoom).tolist()), zoom * scale)

    def opened(self) -> tuple[np.ndarray, Window]:
        """(H, W) uint8, and where it lies in the frame."""
        pixels = np.asarray(Image.open(io.BytesIO(self.jpeg), formats=["JPEG"]))
        return pixels, Window(self.corner, self.zoom, pixels.shape[:2])
