"""Video files, streamed through PyAV: upright frames with square pixels, and their times."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, atomic_path, existing_file
from shapelift.core.images import to_uint8
from shapelift.core.limits import check_limit

VIDEO_FORMATS = (
    "mp4", "mov", "m4v", "mkv", "webm", "avi", "mpg", "mpeg", "mts", "m2ts", "ts", "wmv", "3gp", "ogv", "flv",
    "mxf",
)  # fmt: skip
MAX_MINUTES = 120
MAX_FRAMES = 500_000

# FFmpeg also opens playlists and scripts, which would lead it to other files or to the network.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,ogg,flv,mxf,gif,apng,h264,hevc,yuv4mpegpipe"
_MAX_BYTES, _MAX_SIDE = 10**12, 8192
_USUAL_RATE = 25
_SEEK_MARGIN = 1.5  # seconds; a transport stream has no index, and a seek may land after its target
_UNSEEKABLE = "mpeg"  # a program stream times only some frames, and after a seek the others are guessed
_PQ, _HLG = 16, 18  # the numbers of HDR's transfer functions
_WHITE_NITS = 203  # HDR's reference white
_BT2020_TO_SRGB = np.array(
    [(1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)], np.float32
)
_MPEG4_QUALITY = {"qmin": "2", "qmax": "2"}


def is_video(source: object) -> bool:
    """Whether `source` is the name of a video file."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix[1:].lower() in VIDEO_FORMATS


@dataclass(frozen=True, eq=False)
class Frame:
    """A decoded frame, which is converted only when its pixels are asked for."""

    time: float
    """Seconds after the first frame."""
    size: tuple[int, int]
    """Upright width and height."""
    _picture: Any
    _converter: Any

    def pixels(self, max_side: int | None = None, *, exact_colors: bool = True) -> np.ndarray:
        """(H, W, 3) uint8 sRGB. Without `exact_colors`, HDR is not tone-mapped, which is much faster."""
        zoom, turns = min(1.0, (max_side or math.inf) / max(self.size)), _quarter_turns(self._picture)
        width, height = (max(1, round(side * zoom)) for side in self.size[:: -1 if turns % 2 else 1])
        converted = self._converter.reformat(
            self._picture, width, height, "rgb24", interpolation="AREA", threads=1
        )
        pixels, transfer = np.rot90(converted.to_ndarray(), turns), self._picture.color_trc
        return _tone_mapped(pixels, transfer) if exact_colors and transfer in (_PQ, _HLG) else pixels


def _tone_mapped(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """BT.2100 signals as sRGB. FFmpeg can do this too, but takes seconds to build its table."""
    signal = np.arange(256, dtype=np.float32) / 255
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593018)
    else:
        scene = np.where(
            signal < 0.5, signal**2 / 3, (np.exp((signal - 0.5599107) / 0.1788328) + 0.2846689) / 12
        )
        nits = 1000 * scene**1.2
    linear = np.maximum((nits / _WHITE_NITS)[pixels] @ _BT2020_TO_SRGB.T, 0)
    return to_uint8((linear / np.sqrt(1 + linear**2)) ** (1 / 2.2))  # highlights roll off towards white


class Video:
    """A video file. Iterating over it decodes one frame at a time."""

    def __init__(self, path: StrPath) -> None:
        self.path = existing_file(path, _MAX_BYTES)
        with self._stream() as stream:
            self.frame_rate = float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
            """Frames a second, on average."""
            self.duration = float(
                stream.duration * stream.time_base
                if stream.duration
                else (stream.container.duration or 0) / 1e6
            )
            """In seconds, as the file states it; 0 if it does not."""
            self.frame_count = stream.frames or round(self.duration * self.frame_rate)
            """Likewise."""
            self._check_length(self.duration, self.frame_count)
            check_limit(
                max(stream.codec_context.width, stream.codec_context.height),
                _MAX_SIDE,
                "pixels a side",
                "Scale the video down.",
            )
            first = next(_decoded(stream), None)
            if first is None:
                raise ShapeliftError("has no frame that can be decoded. Export it again, as H.264 in MP4.")
            self._start: float = first.time or 0.0
            size = (round(first.width * (stream.sample_aspect_ratio or 1)), first.height)
            self.size = size[::-1] if _quarter_turns(first) % 2 else size
            """Upright width and height."""

    def __iter__(self) -> Iterator[Frame]:
        return self._frames(0.0)

    def at(self, seconds: float) -> Frame:
        """The frame that is showing at this time."""
        for margin in (0, _SEEK_MARGIN, math.inf):
            shown = None
            for frame in self._frames(seconds - margin):
                if frame.time > max(seconds, 0) + 1e-4:
                    break
                shown = frame
            if shown:
                break
        assert shown is not None
        return shown

    def _frames(self, near: float) -> Iterator[Frame]:
        """From the key frame before `near` seconds."""
        from av.video.reformatter import VideoReformatter

        converter, last, shift = VideoReformatter(), -math.inf, -self._start
        with self._stream() as stream:
            if near > 0 and stream.start_time is not None and stream.container.format.name != _UNSEEKABLE:
                stream.container.seek(int((near + self._start) / stream.time_base), stream=stream)
            for count, picture in enumerate(_decoded(stream), 1):
                stated = (count - 1) / self.frame_rate if picture.time is None else picture.time
                if stated + shift <= last:  # joined files start their clock again
                    shift = last + 1 / self.frame_rate - stated
                last = stated + shift
                self._check_length(last, count)
                yield Frame(last, self.size, picture, converter)

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        import av

        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        # Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
        lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
        with (
            parsing(self.path, "a video"),
            av.open(f"file:{self.path}", options=options, **lenient) as container,
        ):
            streams = [
                each
                for each in container.streams.video
                if not each.disposition & av.stream.Disposition.attached_pic
            ]
            if not streams:
                raise ShapeliftError("holds no video, only sound or data. Give a file with pictures.")
            streams[0].codec_context.thread_type = "AUTO"
            yield streams[0]

    def _check_length(self, seconds: float, frames: int) -> None:
        check_limit(math.ceil(seconds / 60), MAX_MINUTES, "minutes of video", "Cut it into parts.")
        check_limit(frames, MAX_FRAMES, "frames", "Cut the video into parts.")


def _decoded(stream: Any) -> Iterator[Any]:
    """The stream's pictures. A damaged packet is passed over, as players do."""
    import av

    for packet in stream.container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue


def _quarter_turns(picture: Any) -> int:
    return round(picture.rotation / 90) % 4


def write_video(
    path: StrPath,
    frames: Iterable[tuple[float, np.ndarray]],
    frame_rate: float,
    *,
    codec: str = "mpeg4",
    options: Mapping[str, str] | None = None,
) -> None:
    """Write (H, W, 3) uint8 frames, each with its time in seconds, with an FFmpeg encoder and its options.

    The default is MPEG-4 Part 2, which every build of FFmpeg has, and which is not under the GPL as x264 is.
    """
    import av

    tick = Fraction(1, 60_000)  # MPEG-4 counts ticks in 16 bits
    with atomic_path(path) as scratch, av.open(f"file:{scratch}", "w") as container:
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream: Any = container.add_stream(
            codec, rate, dict(options or (_MPEG4_QUALITY if codec == "mpeg4" else {}))
        )
        stream.codec_context.time_base = tick
        for index, (time, pixels) in enumerate(frames):
            if index == 0:  # colour is kept at half the resolution, so the sides must be even
                stream.codec_context.height, stream.codec_context.width = (
                    side + side % 2 for side in pixels.shape[:2]
                )
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            picture.pts, picture.time_base = round(time / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
