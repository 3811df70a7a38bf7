import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from shapelift import ShapeliftError
from shapelift.core import images
from shapelift.core.images import as_photo, read_image

PIXELS = np.kron(np.array([[[200, 30, 30], [30, 200, 30], [30, 30, 200]]] * 2), np.ones((32, 32, 1))).astype(
    "u1"
)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.PNG", "RGB"), ("a.jpg", "CMYK"), ("a.webp", "RGB"), ("ü b.tif", "RGBA"), ("a.gif", "RGB")],
)
def test_ordinary_variants_read_alike(tmp_path, name, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    photo = read_image(tmp_path / name)
    assert np.abs(photo.pixels.astype(int) - PIXELS).mean() < 4
    assert photo.alpha is None


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("max_side", [None, 24])
def test_a_rotated_photo_is_upright(tmp_path, name, max_side):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / name, exif=exif)
    photo = read_image(tmp_path / name, max_side)
    assert photo.full_size == (96, 64)
    assert photo.pixels.shape == ((16, 24, 3) if max_side else (64, 96, 3))
    assert photo.pixels[8, 2].argmax() == 0 and photo.pixels[8, -2].argmax() == 2


def test_the_focal_length_comes_from_exif(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 26
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").focal_length_35mm == 26


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.array([[0, 32896, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").pixels[0, :, 1].tolist() == [0, 128, 255]


def test_transparency_shows_white(tmp_path):
    Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8)).save(tmp_path / "a.png")
    photo = read_image(tmp_path / "a.png")
    assert photo.pixels[0, :, 0].tolist() == [255, 0] and photo.alpha.tolist() == [[0, 255]]


@pytest.mark.parametrize(("keep", "cause"), [(0, "is empty"), (5, "cannot be read"), (700, "cannot be read")])
def test_a_cut_off_file_is_named(tmp_path, keep, cause):
    (tmp_path / "a.jpg").write_bytes(images.encode_image(PIXELS, "jpg")[:keep])
    with pytest.raises(ShapeliftError, match=rf"a\.jpg: {cause}"):
        read_image(tmp_path / "a.jpg")


def test_too_many_pixels_are_refused(tmp_path):
    Image.new("1", (15000, 15000)).save(tmp_path / "a.png")
    with pytest.raises(ShapeliftError, match="225,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(("dtype", "white"), [(float, 1), (float, 255), (np.uint16, 65535), (int, 255)])
def test_arrays_of_any_depth_give_the_same_photo(dtype, white):
    pixels = np.array([[[0, 115, 255]]], np.uint8)
    assert (as_photo((pixels / 255 * white + 1e-9).astype(dtype)).pixels == pixels).all()


def test_a_colour_profile_is_honoured(tmp_path):
    # An sRGB profile with its red and blue primaries exchanged, and under another name.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    Image.new("RGB", (2, 2), (200, 90, 30)).save(tmp_path / "a.png", icc_profile=swapped)
    assert np.abs(read_image(tmp_path / "a.png").pixels - np.array([30, 90, 200])).max() <= 1


def test_the_focal_length_follows_from_the_sensor(tmp_path):
    exif, tags = Image.Exif(), ExifTags.Base
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {tags.FocalLength: 25.0, tags.FocalPlaneXResolution: 100.0, tags.FocalPlaneResolutionUnit: 3}
    )
    Image.new("RGB", (180, 120)).save(tmp_path / "a.jpg", exif=exif)  # 18 by 12 mm: half of 35 mm film
    assert read_image(tmp_path / "a.jpg").focal_length_35mm == pytest.approx(50, abs=0.1)
