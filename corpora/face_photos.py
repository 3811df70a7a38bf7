"""Casual photos of faces, the labelled test photos, and videos."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from corpora.layout import DATA, unpacked
from shapelift.core.images import read_image

FACE = DATA / "face"
_SHUT, _OPEN = 0.08, 0.3  # an eye's height over its width


@dataclass(frozen=True, eq=False)
class CasualPhoto:
    path: Path
    source: str
    label: str
    """What its maker says that a generated picture shows, if anything."""
    mediapipe: np.ndarray | None
    """(478, 2) model-labelled points; None where MediaPipe found no face."""

    @property
    def pixels(self) -> np.ndarray:
        return read_image(self.path).pixels


def casual_photos(*, test: bool) -> list[CasualPhoto]:
    """The photos that may train, or the tenth kept for tests."""
    folder, packed = unpacked("face/casual/casual"), np.load(FACE / "casual" / "casual_mediapipe.npz")
    points = dict(zip(packed["names"].tolist(), packed["points"].astype(float), strict=True))
    with (FACE / "casual" / "casual.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["group"].endswith("3") == test]
    return [
        CasualPhoto(
            folder / row["file"],
            row["source"],
            row["label"],
            points[row["file"]] if int(row["found"]) else None,
        )
        for row in rows
    ]


@cache
def wild_photos() -> dict[Path, np.ndarray]:
    """Helen and AFW photos with the 300-W authors' (68, 2) points. Their terms allow only testing."""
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
