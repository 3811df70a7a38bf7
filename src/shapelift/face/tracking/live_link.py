"""The CSV of Epic's Live Link Face app: a row for each frame."""

from collections.abc import Iterator, Sequence

import numpy as np

from shapelift.face.model.controls import ARKIT, arkit_name

_TURNS = [f"{part}{axis}" for part in ("Head", "LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll")]
_CURVES = [name[0].upper() + name[1:] for name in ARKIT] + _TURNS
_SIGNS = np.tile([-1, -1, 1], 3)  # its yaw is to the person's right and its pitch is up; ours are the reverse


def live_link_lines(
    times: np.ndarray,
    frame_rate: float,
    names: Sequence[str],
    controls: np.ndarray,
    angles: np.ndarray,
    gaze: np.ndarray,
) -> Iterator[str]:
    """From (T,) seconds, (T, C) controls, (T, 3) head angles and (T, 2, 2) eye angles in degrees."""
    sources = np.array([[arkit_name(name) == wanted for wanted in ARKIT] for name in names], float)
    sources /= sources.sum(axis=0).clip(min=1)
    yield ",".join(["Timecode", "BlendshapeCount", *_CURVES]) + "\n"
    row = f"%s,{len(_CURVES)}" + ",%.6f" * len(_CURVES) + "\n"
    for time, weights, head, (left, right) in zip(times.tolist(), controls, angles, gaze, strict=True):
        turns = np.radians([*head, *left, 0, *right, 0]) * _SIGNS + 0.0  # which leaves no negative zero
        yield row % (timecode(time, frame_rate), *weights @ sources, *turns)


def timecode(seconds: float, frame_rate: float) -> str:
    """HH:MM:SS:FF.fff, with frames and their thousandths counted at the nearest whole rate."""
    rate = max(1, round(frame_rate))
    frames, thousandths = divmod(round(seconds * rate * 1000), 1000)
    whole, frame = divmod(frames, rate)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}:{frame:02}.{thousandths:03}"
