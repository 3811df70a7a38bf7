"""Pictures as people have them, read upright as 8-bit RGB."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath, existing_file, format_of, write_bytes
from shapelift.core.limits import MAX_PIXELS, check_limit

IMAGE_FORMATS = (
    "png",
    "jpg",
    "jpeg",
    "webp",
    "heic",
    "heif",
    "avif",
    "tif",
    "tiff",
    "bmp",
    "gif",
    "ppm",
    "pgm",
)
IMAGE_OUTPUT_FORMATS = ("png", "jpg", "jpeg", "webp", "tif", "tiff", "bmp")

# Named one by one because some of Pillow's other decoders, such as EPS, run an outside program.
_DECODERS = ("PNG", "JPEG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright picture."""

    pixels: np.ndarray
    """(H, W, 3) uint8; what is transparent shows white."""
    full_size: tuple[int, int]
    """Width and height of the upright file, which `pixels` has unless it was reduced."""
    alpha: np.ndarray | None = None
    """(H, W) uint8, if any pixel is transparent."""
    focal_length_35mm: float | None = None
    """From EXIF, for a frame with the 43.27 mm diagonal of 35 mm film."""

    @property
    def scale(self) -> float:
        """File pixels for each of `pixels`."""
        return self.full_size[0] / self.pixels.shape[1]


def read_image(path: StrPath, max_side: int | None = None) -> Photo:
    """Read a picture, reduced so that its longer side is at most `max_side` (JPEGs decode faster so)."""
    with parsing(path, "a picture"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        with Image.open(existing_file(path), formats=_DECODERS) as image:
            return decode_image(image, max_side)


def decode_image(image: Image.Image, max_side: int | None = None) -> Photo:
    """`read_image` for a picture that Pillow has opened."""
    width, height = image.size
    check_limit(width * height, MAX_PIXELS, "pixels", "Scale the picture down.")
    focal_length = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    shrink = min(1.0, max_side / max(width, height)) if max_side else 1.0
    size = (max(1, round(width * shrink)), max(1, round(height * shrink)))
    image.draft(None, size)
    stored_size = image.size
    image = _eight_bit(ImageOps.exif_transpose(image))
    turned = image.size != stored_size
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image = image.resize(size[::-1] if turned else size, Image.Resampling.BICUBIC, reducing_gap=2.0)
    alpha = None
    if image.mode == "RGBA":
        alpha = np.array(image.getchannel("A"))
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return Photo(
        pixels=np.array(image),
        full_size=(height, width) if turned else (width, height),
        alpha=alpha if alpha is not None and alpha.min() < 255 else None,
        focal_length_35mm=float(focal_length) if focal_length else None,
    )


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey pictures instead of scaling them."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image, np.float32)
    white = max(1.0, values.max()) if image.mode == "F" else 65535.0
    return Image.fromarray(to_uint8(values / white))


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    """Bytes stay as they are; floats and booleans run from 0 to 1."""
    return pixels if pixels.dtype == np.uint8 else (np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8)


def encode_image(pixels: np.ndarray, extension: str = "png") -> bytes:
    """The file for (H, W), (H, W, 3) or (H, W, 4) pixels."""
    buffer = io.BytesIO()
    encoder = Image.registered_extensions()[f".{extension}"]
    Image.fromarray(to_uint8(pixels)).save(buffer, encoder, **_ENCODER_OPTIONS.get(encoder, {}))
    return buffer.getvalue()


_ENCODER_OPTIONS: dict[str, dict] = {
    "PNG": {"compress_level": 2},
    "JPEG": {"quality": 94, "subsampling": 0},
    "WEBP": {"quality": 94},
}


def write_image(path: StrPath, pixels: np.ndarray) -> None:
    write_bytes(path, encode_image(pixels, format_of(path, IMAGE_OUTPUT_FORMATS)))
