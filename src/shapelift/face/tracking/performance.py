"""A captured performance: one head, and its pose and controls in every frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapelift.core.files import StrPath, atomic_path, format_of, write_bytes
from shapelift.core.progress import report
from shapelift.core.video import Video, write_video
from shapelift.face.head.gltf import Animation, encode
from shapelift.face.head.head import Head
from shapelift.face.model.controls import SIDES, arkit_name
from shapelift.face.model.rig import GAZE
from shapelift.face.rendering.camera import Camera, rotation_matrix
from shapelift.face.rendering.renderer import render_mesh
from shapelift.face.tracking.live_link import live_link_lines

PERFORMANCE_FORMATS = ("glb", "csv")
_PREVIEW_FORMATS, _PREVIEW_HEIGHT = ("mp4", "mov", "mkv"), 360
_PREVIEW_BACKGROUND, _LOST_BACKGROUND = (238, 240, 244), (250, 190, 185)


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """T frames of a video. In those where the face was lost, the curves are interpolated."""

    head: Head
    """The identity and texture, without expression."""
    times: np.ndarray
    """(T,) seconds after the first frame."""
    controls: np.ndarray
    """(T, C) weights from 0 to 1 of `control_names`."""
    angles: np.ndarray
    """(T, 3) the head's yaw, pitch and roll in degrees, as in `Camera`."""
    positions: np.ndarray
    """(T, 3) millimetres from the camera: right, up, and towards the viewer."""
    lost: np.ndarray
    """(T,) mask."""
    camera: Camera
    """The video's size and focal length, and the point of the head that `positions` follow."""
    frame_rate: float
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Performance({len(self.times):,} frames, {int(self.lost.sum()):,} lost)"

    @property
    def control_names(self) -> tuple[str, ...]:
        return tuple(self.head.model.controls)

    @property
    def lost_spans(self) -> list[tuple[int, int]]:
        """The first and last frame of each run of lost ones, counted from 0."""
        edges = np.flatnonzero(np.diff(self.lost, prepend=False, append=False)).tolist()
        return [(first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=True)]

    @cached_property
    def gaze(self) -> np.ndarray:
        """(T, 2, 2) the left and right eye's yaw and pitch within the head, with the signs of `angles`."""
        turns = {
            f"eye{action}{side}": np.outer(np.eye(2)[eye], (sign * out, down))
            for eye, (side, sign) in enumerate(SIDES.items())
            for action, (down, out) in GAZE.items()
        }
        table = [turns.get(arkit_name(name), np.zeros((2, 2))) for name in self.control_names]
        return np.tensordot(self.controls, np.array(table, np.float32), 1)

    def head_at(self, frame: int) -> Head:
        """The head with one view: this frame's camera and expression."""
        head = self.head.with_expression(
            dict(zip(self.control_names, self.controls[frame].tolist(), strict=True))
        )
        (yaw, pitch, roll), (x, y, z) = self.angles[frame].tolist(), self.positions[frame].tolist()
        camera = replace(self.camera, yaw=yaw, pitch=pitch, roll=roll, offset=(x, y), distance=-z)
        return replace(head, views=(replace(head.views[0], camera=camera),))

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write an animated GLB, or Live Link Face's CSV."""
        if format_of(path, PERFORMANCE_FORMATS) == "csv":
            lines = live_link_lines(
                self.times, self.frame_rate, self.control_names, self.controls, self.angles, self.gaze
            )
            with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
            return ()
        rotations = np.array([rotation_matrix(*each) for each in np.radians(self.angles).tolist()])
        animation = Animation(
            self.times, self.controls, rotations, self.positions - np.median(self.positions, axis=0)
        )
        write_bytes(path, encode(self.head, animation=animation))
        return ()

    def write_preview(self, video: Video | StrPath, path: StrPath) -> None:
        """Write an MP4 of the head beside its video. It is on red in the frames where the face was lost."""
        format_of(path, _PREVIEW_FORMATS)
        write_video(
            path, self._side_by_side(video if isinstance(video, Video) else Video(video)), self.frame_rate
        )

    def _side_by_side(self, video: Video) -> Iterator[tuple[float, np.ndarray]]:
        side = round(_PREVIEW_HEIGHT * max(video.size) / video.size[1])
        for index, frame in zip(range(len(self.times)), video, strict=False):
            report("Drawing the preview", index, len(self.times))
            pixels, (yaw, pitch, roll) = frame.pixels(side, exact_colors=False), self.angles[index].tolist()
            head, background = (
                self.head_at(index),
                _LOST_BACKGROUND if self.lost[index] else _PREVIEW_BACKGROUND,
            )
            camera = head.portrait_camera(len(pixels), yaw=yaw, pitch=pitch, roll=roll)
            drawn = render_mesh(head.surface(), camera, background=background, supersampling=1)
            yield frame.time, np.hstack([pixels, drawn])
        report("Drawing the preview", 1, 1)
