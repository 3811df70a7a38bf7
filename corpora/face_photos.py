"""Casual photos of faces, the labelled test photos, and videos."""

import csv
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from corpora.layout import CACHE, DATA, unpacked
from harness import mediapipe
from shapelift.core.files import atomic_path
from shapelift.core.images import read_image
from shapelift.face.landmarks.files import read_landmarks

FACE = DATA / "face"
_SHUT, _OPEN = 0.08, 0.3  # an eye's height over its width


@dataclass(frozen=True, eq=False)
class CasualPhoto:
    path: Path
    age: float
    """The middle of FairFace's age group; NaN for other photos."""
    mediapipe: np.ndarray | None
    """(478, 2) model-labelled points; None where MediaPipe found no face."""

    @property
    def pixels(self) -> np.ndarray:
        return read_image(self.path).pixels


def mediapipe_labels(file: Path, root: Path, *patterns: str) -> dict[str, np.ndarray]:
    """MediaPipe's (478, 2) points, by path under `root`, for the photos in which it finds a face.

    They are read from `file`. Where that is absent, MediaPipe labels the photos that match `patterns`, once.
    """
    file = file if file.exists() else CACHE / "data" / file.name
    if not file.exists():
        paths = sorted(path for pattern in patterns for path in root.glob(pattern))
        faces = mediapipe.photo_points(paths)
        largest = np.nan_to_num(np.ptp(faces, axis=2).sum(axis=2)).argmax(axis=1)
        names = [path.relative_to(root).as_posix() for path in paths]
        with atomic_path(file) as scratch:
            np.savez(scratch, names=names, points=faces[np.arange(len(paths)), largest])
    packed = np.load(file)
    pairs = zip(packed["names"].tolist(), packed["points"].astype(float), strict=True)
    return {name: points for name, points in pairs if np.isfinite(points).all()}


def casual_photos(*, test: bool) -> list[CasualPhoto]:
    """The photos that may train, or the tenth kept for tests: those whose number ends in 3."""
    folder = unpacked("face/casual/casual")
    points = mediapipe_labels(FACE / "casual" / "casual_mediapipe.npz", folder, "*.jpg", "*/*.jpg")
    rows = {}
    for table in sorted((FACE / "casual").glob("*.csv")):  # ours, or FairFace's own
        rows |= {row["file"]: row for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines())}
    photos = []
    for path in sorted([*folder.glob("*.jpg"), *folder.glob("*/*.jpg")]):
        name = path.relative_to(folder).as_posix()
        row = rows.get(name, {})
        if row.get("group", path.stem).endswith("3") == test:  # a group is the photos of one person
            age = row.get("age", "") if row.get("kind", "real") == "real" else ""
            photos.append(CasualPhoto(path, _middle_of(age), points.get(name)))
    return photos


def _middle_of(ages: str) -> float:
    """Of a group such as "20-29" or "more than 70"."""
    ends = [int(end) for end in re.findall(r"\d+", ages)]
    return (ends[0] + (ends[1] if len(ends) > 1 else ends[0] + 10)) / 2 if ends else np.nan


@cache
def wild_photos() -> dict[Path, np.ndarray]:
    """Helen and AFW photos with the 300-W authors' (68, 2) points. Their terms allow only testing."""
    published = sorted((FACE / "in_the_wild").glob("**/*.pts"))
    if published:
        photos = {file.with_suffix(kind): file for file in published for kind in (".jpg", ".png")}
        return {photo: read_landmarks(file).points for photo, file in photos.items() if photo.exists()}
    folder = unpacked("face/in_the_wild") / "in_the_wild"
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    return {folder / name: np.array(points) for name, points in truth.items()}


def eye_ratios(points: np.ndarray) -> np.ndarray:
    """(..., 2) the right and the left eye's height over its width, among (..., 68, 2) points."""
    eyes = points[..., 36:48, :].reshape(*points.shape[:-2], 2, 6, 2)
    height = np.linalg.norm(eyes[..., [1, 2], :] - eyes[..., [5, 4], :], axis=-1).mean(axis=-1)
    return height / np.linalg.norm(eyes[..., 0, :] - eyes[..., 3, :], axis=-1)


def eye_states(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 2) masks of the shut and of the open eyes."""
    return eye_ratios(points) < _SHUT, eye_ratios(points) > _OPEN


def videos() -> list[Path]:
    """Five people speaking for 3 s, then one grimacing for 20 s."""
    return sorted(path for path in (FACE / "videos").iterdir() if path.suffix != ".csv")
