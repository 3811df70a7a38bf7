"""Finding faces: the detector proposes crops on a pyramid; the locator checks each, and places its points."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from shapelift.core.checkpoints import load_checkpoint
from shapelift.core.files import StrPath
from shapelift.face.landmarks import networks
from shapelift.face.landmarks.crops import Crop, crop_around, standardized
from shapelift.face.landmarks.layers import NumpyLayers
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.landmarks import Landmarks

FILE_KIND, FILE_VERSION = "face-landmarker", 1
WEIGHTS = Path(__file__).parents[1] / "weights" / "landmarker.safetensors"

_SEARCH_AREAS = (320**2, 640**2)  # in pixels; the second only where the first shows no face
_LEAST_PROPOSAL, _SURE_PROPOSAL = -1.2, 1.0  # logits
_MOST_FACES, _MOST_REJECTIONS = 32, 4
_PROMISING_LOGIT, _LEAST_LOGIT = -1.0, 8.0
_MOST_DOUBT = 0.045  # median uncertainty of the points, over the crop's radius
_LAPLACE_TO_SIGMA = math.sqrt(3)


@dataclass(frozen=True, eq=False)
class Reading:
    """What the locator makes of one crop."""

    points: np.ndarray
    sigma: np.ndarray
    logit: float
    crop: Crop
    """The crop that the points call for."""

    @property
    def doubt(self) -> float:
        return float(np.median(self.sigma)) / abs(self.crop.axis)


class Landmarker:
    def __init__(self, path: StrPath = WEIGHTS) -> None:
        arrays = load_checkpoint(path, FILE_KIND, FILE_VERSION).arrays
        self.head = arrays.pop("head")
        """(L, 3) the points on the mean head, about the middle of a crop."""
        self._layers = NumpyLayers(arrays)

    def find(self, pixels: np.ndarray) -> list[Landmarks]:
        """The faces in (H, W, 3) uint8 pixels, largest first."""
        pyramid, faces = Pyramid(pixels), []
        for area in _SEARCH_AREAS:
            proposals = self.propose(pyramid, area)
            # The detector sees that a face is there more surely than which way up it is.
            turned = [
                (logit, Crop(c.center, c.axis * turn)) for logit, c in proposals[:1] for turn in (-1, 1j, -1j)
            ]
            faces = self._confirm(pyramid, proposals) or self._confirm(pyramid, turned)
            if faces or area >= pixels.shape[0] * pixels.shape[1] * 4:
                break
        faces.sort(key=lambda face: -abs(face.crop.axis))
        return [Landmarks("dense", face.points, face.sigma) for face in faces]

    def propose(self, pyramid: Pyramid, area: int) -> list[tuple[float, Crop]]:
        """Logits and crops, best first, with no two on one face."""
        proposals = []
        for picture, zoom in pyramid.search_levels(area):
            cells = networks.detector(self._layers, picture[None])[0]
            for row, column in np.argwhere(cells[..., 0] > _LEAST_PROPOSAL):
                logit, (offset, axis) = cells[row, column, 0], cells[row, column, 1:].view(np.complex64)
                middle = complex(column + 0.5, row + 0.5) * networks.DETECTOR_STRIDE
                center, axis = (
                    middle + networks.DETECTOR_UNIT * complex(offset),
                    networks.DETECTOR_UNIT * complex(axis),
                )
                # Unsure of the roll, the detector shortens the axis.
                axis *= max(1.0, networks.DETECTOR_RADII[0] / (abs(axis) + 1e-9))
                proposals.append((float(logit), Crop(center / zoom, axis / zoom)))
        kept: list[tuple[float, Crop]] = []
        for logit, crop in sorted(proposals, key=lambda proposal: -proposal[0]):
            if len(kept) < 2 * _MOST_FACES and not any(_same_face(crop, other) for _, other in kept):
                kept.append((logit, crop))
        return kept

    def read(self, pyramid: Pyramid, crop: Crop, *, both_ways: bool = False) -> Reading:
        """One pass of the locator; `both_ways` averages it with a pass over the mirror image."""
        picture = pyramid.cut(crop)
        pictures = np.stack([picture, picture[:, ::-1]] if both_ways else [picture])
        rough, fine, logits = networks.locator(self._layers, standardized(pictures), len(self.head))
        points, log_scale = networks.points_and_log_sigma(rough, fine)
        if both_ways:
            mirror = np.linalg.norm(self.head[:, None] * (-1, 1, 1) - self.head, axis=2).argmin(axis=1)
            points[1], log_scale[1] = points[1, mirror] * (-1, 1), log_scale[1, mirror]
        placed = crop.to_picture(points.mean(axis=0, dtype=float))
        sigma = _LAPLACE_TO_SIGMA * np.exp(log_scale.mean(axis=0, dtype=float)) * abs(crop.axis)
        return Reading(placed, sigma, float(logits.mean()), crop_around(placed, self.head))

    def _confirm(self, pyramid: Pyramid, proposals: list[tuple[float, Crop]]) -> list[Reading]:
        faces: list[Reading] = []
        rejections = 0
        for logit, crop in proposals:
            unpromising = logit < _SURE_PROPOSAL and (rejections >= _MOST_REJECTIONS or (faces and logit < 0))
            if unpromising or len(faces) == _MOST_FACES:
                break
            if any(_same_face(crop, face.crop) for face in faces):
                continue
            face = self._settle(pyramid, crop)
            if face is None:
                rejections += 1
            elif not any(_same_face(face.crop, other.crop) for other in faces):
                faces.append(face)
        return faces

    def _settle(self, pyramid: Pyramid, crop: Crop) -> Reading | None:
        """Follow the points until the crop holds still; None if there is no face in it."""
        for _ in range(3):
            reading = self.read(pyramid, crop)
            if reading.logit < _PROMISING_LOGIT or not 0.4 < abs(reading.crop.axis / crop.axis) < 2.5:
                return None
            move = abs(reading.crop.center - crop.center) + abs(reading.crop.axis - crop.axis)
            crop = reading.crop
            if move < 0.35 * abs(crop.axis):
                break
        reading = self.read(pyramid, crop, both_ways=True)
        return reading if reading.logit > _LEAST_LOGIT and reading.doubt < _MOST_DOUBT else None


def _same_face(first: Crop, second: Crop) -> bool:
    small, large = sorted([abs(first.axis), abs(second.axis)])
    return abs(first.center - second.center) < 0.6 * large and large < 2.5 * small


@cache
def embedded_landmarker() -> Landmarker:
    return Landmarker()


def find_faces(pixels: np.ndarray) -> list[Landmarks]:
    """The "dense" points of each face in (H, W, 3) uint8 pixels, largest face first."""
    return embedded_landmarker().find(pixels)
