"""Landmark files: iBUG's `.pts`, Menpo's `.ljson`, WebMorph's `.tem`, and JSON."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, existing_file, format_of, read_text
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.schemes import named_landmarks

LANDMARK_FORMATS = ("json", "pts", "ljson", "tem")

_MAX_BYTES = 20_000_000
_SCHEMES = {68: "ibug68", 189: "webmorph189", 468: "mediapipe478", 478: "mediapipe478"}
_FIVE_POINTS = ("right_eye", "left_eye", "nose_tip", "mouth_right", "mouth_left")  # as MTCNN and RetinaFace
_WRAPPERS = ("points", "landmarks", "landmark", "face_landmarks", "keypoints")


def read_landmarks(path: StrPath) -> Landmarks:
    """Read one face's points. `fit` also accepts them as fractions of the photo's width and height."""
    existing_file(path, _MAX_BYTES)
    extension = format_of(path, LANDMARK_FORMATS)
    with parsing(path, f"landmarks in {extension.upper()} format"):
        text = read_text(path)
        if extension == "json":
            return _from_json(json.loads(text))
        if extension == "pts":  # the first pixel's centre is at (1, 1)
            return as_landmarks(_rows(text.partition("{")[2].partition("}")[0].splitlines()) - 0.5)
        if extension == "tem":
            count, *lines = text.strip().splitlines()
            return as_landmarks(_rows(lines[: int(count)]))
        document = json.loads(text)
        group = next(iter(document["groups"].values())) if "groups" in document else document
        return as_landmarks(np.array(group["landmarks"]["points"], float)[:, 1::-1] + 0.5)  # rows come first


def landmarks_beside(photo: StrPath, folder: StrPath) -> Path:
    """The landmark file in `folder` that has the photo's stem."""
    names = {f"{Path(photo).stem}.{extension}".casefold() for extension in LANDMARK_FORMATS}
    found = sorted(file for file in Path(folder).iterdir() if file.name.casefold() in names)
    if len(found) != 1:
        raise ShapeliftError(
            f"has {len(found)} landmark files of its name in {folder}. Keep one, such as STEM.json.",
            photo,
        )
    return found[0]


def as_landmarks(points: np.ndarray) -> Landmarks:
    """Landmarks from an (L, 2) array, whose length tells the scheme."""
    points = np.asarray(points, float)[:, :2]
    if len(points) == len(_FIVE_POINTS):
        return named_landmarks(dict(zip(_FIVE_POINTS, points.tolist(), strict=True)))
    if len(points) not in _SCHEMES:
        raise ShapeliftError(
            f"{len(points)} points are no known scheme. Give 5, 68, 189, 468 or 478, or name them."
        )
    irises = np.full((10 * (len(points) == 468), 2), np.nan)
    return Landmarks(_SCHEMES[len(points)], np.vstack([points, irises]))


def _rows(lines: list[str]) -> np.ndarray:
    return np.array([re.split(r"[\s,;]+", line.strip())[:2] for line in lines if line.strip()], float)


def _from_json(value: Any) -> Landmarks:
    if isinstance(value, dict):
        for key in _WRAPPERS:
            if key in value:
                return _from_json(value[key])
        return named_landmarks({name: _pair(point) for name, point in value.items()})
    if len(value) == 1:  # a list of faces
        return _from_json(value[0])
    if all(isinstance(number, int | float) for number in value):
        return as_landmarks(np.reshape(value, (-1, 2)))
    return as_landmarks(np.array([_pair(point) for point in value], float))


def _pair(point: Any) -> list[float]:
    return (
        [np.nan, np.nan]
        if point is None
        else [point["x"], point["y"]]
        if isinstance(point, dict)
        else point[:2]
    )
