from fractions import Fraction

import av
import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core import video as module
from shapelift.core.video import Video, write_video


def picture(level):
    """Brighter in its top left quarter."""
    pixels = np.full((48, 64, 3), level, np.uint8)
    pixels[:24, :32] = 240
    return pixels


def encoded(path, codec, pixel_format="yuv420p", count=40, turn=0, **settings):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, {"x265-params": "log-level=none"} if "265" in codec else {})
        for name, value in ({"width": 64, "height": 48, "pix_fmt": pixel_format} | settings).items():
            setattr(stream.codec_context, name, value)
        if turn:
            stream.set_display_rotation(turn)
        for index in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(5 * index), "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [("a: b.MOV", "libx265", "yuv420p10le"), ("a.mpg", "mpeg2video", "yuv420p"), ("a.ts", "h264", "yuv420p")],
)
def test_frames_come_in_order_and_by_time(tmp_path, name, codec, pixel_format):
    video = Video(encoded(tmp_path / name, codec, pixel_format))
    frames = list(video)
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(40) / 25, atol=1e-3)
    np.testing.assert_allclose([frame.pixels()[40, 50, 1] for frame in frames], 5 * np.arange(40), atol=5)
    for seconds, index in ((-1, 0), (0.5, 12), (1.2, 30), (99, 39)):
        assert video.at(seconds).time == pytest.approx(index / 25, abs=1e-3)


def test_a_phone_video_is_turned_upright(tmp_path):
    video = Video(encoded(tmp_path / "a.mp4", "h264", count=2, turn=-90))
    pixels = video.at(0).pixels()
    assert video.size == (48, 64) and pixels.shape == (64, 48, 3)
    assert pixels[5, 40, 0] > 200 > pixels[5, 5, 0]
    assert video.at(0).pixels(32).shape == (32, 24, 3)


def test_anamorphic_pixels_are_made_square(tmp_path):
    video = Video(encoded(tmp_path / "a.mp4", "h264", count=2, sample_aspect_ratio=Fraction(3, 2)))
    assert video.at(0).pixels().shape == (48, 96, 3)


def test_uneven_times_and_odd_sizes_survive_writing(tmp_path):
    times = [0, 0.04, 0.05, 0.3, 0.34, 1.0]
    write_video(tmp_path / "a.mp4", ((time, picture(0)[:47, :63]) for time in times), 25)
    np.testing.assert_allclose([frame.time for frame in Video(tmp_path / "a.mp4")], times, atol=1e-4)


def test_a_file_without_pictures_is_refused(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux([*stream.encode(sound), *stream.encode()])
    with pytest.raises(ShapeliftError, match=r"sound\.mp4: holds no video"):
        Video(tmp_path / "sound.mp4")


def test_a_playlist_is_not_followed_to_other_files(tmp_path):
    encoded(tmp_path / "other.mp4", "h264", count=2)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(ShapeliftError, match="cannot be read as a video"):
        Video(tmp_path / "list.mp4")


def test_a_long_video_is_refused_before_it_is_decoded(tmp_path):
    write_video(tmp_path / "a.mp4", ((time, picture(0)) for time in (0, 4000, 8000)), 25)
    with pytest.raises(ShapeliftError, match=f"limit of {module.MAX_MINUTES}"):
        Video(tmp_path / "a.mp4")


def test_hdr_is_tone_mapped_and_stays_grey(tmp_path):
    hlg = {"color_trc": 18, "color_primaries": 9, "colorspace": 9}
    frame = Video(encoded(tmp_path / "a.mov", "libx265", "yuv420p10le", count=25, **hlg)).at(1)
    mapped, plain = (frame.pixels(exact_colors=exact)[40, 50].astype(int) for exact in (True, False))
    assert np.ptp(mapped) < 6 and 40 < mapped[1] < 220 and mapped[1] != plain[1]


def test_a_title_in_an_old_encoding_is_no_obstacle(tmp_path):
    path = encoded(tmp_path / "a.avi", "mpeg4", count=3)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(list(Video(path))) == 3
