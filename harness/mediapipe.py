"""MediaPipe 0.10.14, the peer of the landmarker and one of its teachers.

It needs NumPy 1, so it has an environment of its own, whose Python `MEDIAPIPE_PYTHON` names.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

PYTHON = os.environ.get("MEDIAPIPE_PYTHON")
_SCRIPT = Path(__file__).with_name("mediapipe_script.py")


def photo_points(paths: Sequence[Path]) -> np.ndarray:
    """(N, 6, 478, 2) points of up to six faces in each photo; NaN for those that it lacks."""
    return _run("photos", [str(path) for path in paths])["points"]


def video_points(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, 478, 2) points tracked through (T, H, W, 3) frames, and the (T,) CPU seconds that each took."""
    result = _run("video", frames)
    return result["points"], result["seconds"]


def hair_and_person(pictures: np.ndarray, hair_model: Path) -> tuple[np.ndarray, np.ndarray]:
    """Two (N, S, S) uint8 mattes for (N, S, S, 3) pictures."""
    result = _run("masks", pictures, str(hair_model.resolve(strict=True)))
    return result["hair"], result["person"]


def hand_points(pictures: np.ndarray) -> np.ndarray:
    """(N, 2, 21, 2) joints of up to two hands in each of (N, S, S, 3) pictures; NaN for those it lacks."""
    return _run("hands", pictures)["points"]


def _run(task: str, given: list[str] | np.ndarray, *more: str) -> dict[str, np.ndarray]:
    if PYTHON is None:
        raise SystemExit("Set MEDIAPIPE_PYTHON to the Python of an environment with mediapipe==0.10.14.")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input.npy"), Path(folder, "output.npz")
        if isinstance(given, np.ndarray):
            np.save(source, given)
        else:
            source.write_text(json.dumps(given), encoding="utf-8")
        # Isolated, or this file would be imported in place of MediaPipe.
        subprocess.run([PYTHON, "-I", _SCRIPT, task, source, target, *more], check=True, capture_output=True)
        return dict(np.load(target))
