"""Pictures as people have them, read upright as 8-bit sRGB."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from shapelift.core.errors import ShapeliftError, parsing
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

_FILM_DIAGONAL_MM = 43.27
_MM_IN_EXIF_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_SENSOR_DIAGONALS_MM = (4.0, 70.0)  # from a phone's to medium format; outside, the tags are stale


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


PhotoLike = StrPath | Photo | np.ndarray | Image.Image


def as_photo(picture: PhotoLike, max_side: int | None = None) -> Photo:
    """A file, a Pillow image, or (H, W), (H, W, 3) or (H, W, 4) pixels that run to 1, 255 or 65535."""
    if isinstance(picture, Photo):
        return picture
    if isinstance(picture, np.ndarray):
        picture = _image_of(picture)
    return (
        decode_image(picture, max_side) if isinstance(picture, Image.Image) else read_image(picture, max_side)
    )


def _image_of(pixels: np.ndarray) -> Image.Image:
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    shaped = pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,), (4,))
    if not (shaped and pixels.size and pixels.dtype.kind in "buif"):
        raise ShapeliftError(
            f"an array of shape {pixels.shape} is no picture. Give (H, W), (H, W, 3) or (H, W, 4)."
        )
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32))
        # Resampling and rendering overshoot white a little.
        pixels = to_uint8(pixels / next((white for white in (1, 255) if pixels.max() <= 2 * white), 65535))
    return Image.fromarray(pixels)


def read_image(path: StrPath, max_side: int | None = None) -> Photo:
    """Read a picture, reduced so that its longer side is at most `max_side` (JPEGs decode faster so)."""
    with (
        parsing(path, "a picture"),
        _our_limit(),
        Image.open(existing_file(path), formats=_DECODERS) as image,
    ):
        return decode_image(image, max_side)


@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's limit is under a 200-megapixel phone's. It is the host program's too, so it is put back."""
    before = Image.MAX_IMAGE_PIXELS
    if before is None or before >= MAX_PIXELS:
        yield
        return
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = before


def decode_image(image: Image.Image, max_side: int | None = None) -> Photo:
    """`read_image` for a picture that Pillow has opened."""
    width, height = image.size
    check_limit(width * height, MAX_PIXELS, "pixels", "Scale the picture down.")
    focal_length, profile = _focal_length_35mm(image), image.info.get("icc_profile")
    shrink = min(1.0, max_side / max(width, height)) if max_side else 1.0
    size = (max(1, round(width * shrink)), max(1, round(height * shrink)))
    image.draft(None, size)
    stored_size = image.size
    # Pillow copies the picture even where there is nothing to change, which takes as long as decoding it.
    image.load()
    upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    image = _eight_bit(image if upright else ImageOps.exif_transpose(image))
    turned = image.size != stored_size
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode in ("CMYK", mode) else image.convert(mode)
    if size != stored_size:
        image = image.resize(size[::-1] if turned else size, Image.Resampling.BICUBIC, reducing_gap=2.0)
    image = _in_srgb(image, profile, mode) if profile else image
    image = image if image.mode == mode else image.convert(mode)
    alpha = None
    if image.mode == "RGBA":
        alpha = np.array(image.getchannel("A"))
        image = _on_white(image)
    return Photo(
        pixels=np.array(image),
        full_size=(height, width) if turned else (width, height),
        alpha=alpha if alpha is not None and alpha.min() < 255 else None,
        focal_length_35mm=focal_length,
    )


def _on_white(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes, mode: str) -> Image.Image:
    """As in a browser, a profile that is damaged or made for other channels is passed over."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(source).startswith("sRGB IEC"):  # most photos, and no change
            return (
                ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode=mode)
                or image
            )
    return image


def _focal_length_35mm(image: Image.Image) -> float | None:
    """From its own EXIF tag, or from the lens and the size of the sensor."""
    tags, names = image.getexif().get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        if tags.get(names.FocalLengthIn35mmFilm):
            return float(tags[names.FocalLengthIn35mmFilm])
        size = tags.get(names.ExifImageWidth, image.width), tags.get(names.ExifImageHeight, image.height)
        unit = _MM_IN_EXIF_UNIT[tags.get(names.FocalPlaneResolutionUnit, 2)]
        sensor = math.hypot(*size) * unit / float(tags[names.FocalPlaneXResolution])
        if _SENSOR_DIAGONALS_MM[0] < sensor < _SENSOR_DIAGONALS_MM[1] and tags[names.FocalLength] > 0:
            return float(tags[names.FocalLength]) * _FILM_DIAGONAL_MM / sensor
    return None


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
    """The file for (H, W), (H, W, 3) or (H, W, 4) pixels. JPEG and BMP show what is transparent white."""
    buffer = io.BytesIO()
    encoder = Image.registered_extensions()[f".{extension}"]
    image = Image.fromarray(to_uint8(pixels))
    if image.mode == "RGBA" and encoder in ("JPEG", "BMP"):
        image = _on_white(image)
    image.save(buffer, encoder, **_ENCODER_OPTIONS.get(encoder, {}))
    return buffer.getvalue()


_ENCODER_OPTIONS: dict[str, dict] = {
    "PNG": {"compress_level": 2},
    "JPEG": {"quality": 94, "subsampling": 0},
    "WEBP": {"quality": 94},
}


def write_image(path: StrPath, pixels: np.ndarray) -> None:
    write_bytes(path, encode_image(pixels, format_of(path, IMAGE_OUTPUT_FORMATS)))
