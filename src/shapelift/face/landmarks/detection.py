"""Face detection: the detector proposes crops on a pyramid, and the locator checks each."""

from collections.abc import Sequence

import numpy as np

from shapelift.core.inference import NumpyLayers
from shapelift.face.landmarks import networks
from shapelift.face.landmarks.crops import Crop, crop_around
from shapelift.face.landmarks.locating import Detection, embedded_layers, locate, refine
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.landmarks import Landmarks

Proposal = tuple[float, Crop]
"""The detector's logit, and where it sees a face."""

_FIRST_SEARCH_AREA = 320**2  # in pixels; each later search has four times as many
_CROWD_RADIUS = 2.5 * networks.DETECTOR_RADII[0]  # beside a face this small there may be smaller ones
_MOST_FACES, _MOST_REJECTIONS, _MOST_PASSES = 64, 4, 3
# The logits and the uncertainty were chosen on validation faces and on pictures that show none.
_LEAST_PROPOSAL, _SURE_PROPOSAL = -1.2, 1.0
_PROMISING_LOGIT, _EXPECTED_LOGIT, _LEAST_LOGIT = -1.0, 4.0, 10.0
_MOST_UNCERTAINTY = 0.045
_SECOND_TRY = 1.5  # the size of its upright crop, over the proposal's
_MOST_ZOOM, _SETTLED = 2.5, 0.35  # how much a pass may change a crop's size, and its move over its radius


def find_faces(pixels: np.ndarray, at_least: int = 1) -> list[Landmarks]:
    """The "dense" points of each face in (H, W, 3) uint8 pixels, largest face first."""
    layers, pyramid = embedded_layers(), Pyramid(pixels)
    return [refine(layers, pyramid, face).landmarks for face in detect(layers, pyramid, at_least=at_least)]


def face_at(pyramid: Pyramid, expected: np.ndarray) -> Landmarks | None:
    """The face whose "dense" points are near the `expected` ones, however small it is beside others."""
    layers = embedded_layers()
    crop = crop_around(expected, layers.arrays["head"])
    face = settle(layers, pyramid, crop)
    return refine(layers, pyramid, face).landmarks if face and same_face(face.crop, crop) else None


def detect(
    layers: NumpyLayers, pyramid: Pyramid, most_area: float = np.inf, at_least: int = 1
) -> list[Detection]:
    """The faces, largest first. The search grows finer while it finds too few, or some near its limit."""
    faces: list[Detection] = []
    area, searched = _FIRST_SEARCH_AREA, 0.0
    while area <= most_area and (zoom := pyramid.zoom_for(area)) > searched:
        proposals = _propose(layers, pyramid, zoom, searched)
        faces = _confirm(layers, pyramid, proposals, faces)
        # The detector sees that a face is there more surely than which way up it is.
        for logit, crop in proposals[:1] if not faces else ():
            turned = [(logit, Crop(crop.center, crop.axis * turn)) for turn in (-1, 1j, -1j)]
            faces = _confirm(layers, pyramid, turned, [])
        smallest = min((abs(face.crop.axis) for face in faces), default=0)
        if len(faces) >= max(at_least, 1) and (zoom >= 1 or smallest * zoom > _CROWD_RADIUS):
            break
        area, searched = 4 * area, zoom
    return sorted(faces, key=lambda face: -abs(face.crop.axis))


def settle(layers: NumpyLayers, pyramid: Pyramid, crop: Crop) -> Detection | None:
    """Follow the points until the crop holds still; None if there is no face in it."""
    for _ in range(_MOST_PASSES):
        face = locate(layers, pyramid, crop)
        if face.logit < _PROMISING_LOGIT or not 1 / _MOST_ZOOM < abs(face.crop.axis / crop.axis) < _MOST_ZOOM:
            return None
        last, crop = crop, face.crop
        if crop.moved_from(last) < _SETTLED:
            break
    face = locate(layers, pyramid, crop, both_ways=True)
    return face if is_face(face) else None


def is_face(face: Detection, *, expected: bool = False) -> bool:
    """Whether to believe the locator. Less is asked where a face is `expected`, as in the frame after one."""
    return (
        face.logit > (_EXPECTED_LOGIT if expected else _LEAST_LOGIT) and face.uncertainty < _MOST_UNCERTAINTY
    )


def same_face(first: Crop, second: Crop) -> bool:
    small, large = sorted([abs(first.axis), abs(second.axis)])
    return abs(first.center - second.center) < 0.6 * large and large < _MOST_ZOOM * small


def _propose(layers: NumpyLayers, pyramid: Pyramid, finest: float, searched: float) -> list[Proposal]:
    """Proposals at the zooms down from `finest` to `searched`, best first, after non-maximum suppression."""
    proposals = []
    for picture, zoom in pyramid.search_levels(finest):
        if zoom <= searched:
            break
        cells = networks.detector(layers, picture[None])[0]
        for row, column in np.argwhere(cells[..., 0] > _LEAST_PROPOSAL):
            offset, axis = (networks.DETECTOR_UNIT * cells[row, column, 1:]).view(np.complex64).tolist()
            center = complex(column + 0.5, row + 0.5) * networks.DETECTOR_STRIDE + offset
            # Unsure of the roll, the detector shortens the axis.
            axis *= max(1.0, networks.DETECTOR_RADII[0] / (abs(axis) + 1e-9))
            proposals.append((float(cells[row, column, 0]), Crop(center / zoom, axis / zoom)))
    kept: list[Proposal] = []
    for logit, crop in sorted(proposals, key=lambda proposal: -proposal[0]):
        if len(kept) < 2 * _MOST_FACES and not any(same_face(crop, other) for _, other in kept):
            kept.append((logit, crop))
    return kept


def _confirm(
    layers: NumpyLayers, pyramid: Pyramid, proposals: Sequence[Proposal], known: Sequence[Detection]
) -> list[Detection]:
    """The `known` faces, and those others that the locator accepts."""
    faces, rejections = list(known), 0
    for logit, crop in proposals:
        unpromising = logit < _SURE_PROPOSAL and (rejections >= _MOST_REJECTIONS or (faces and logit < 0))
        if unpromising or len(faces) == _MOST_FACES:
            break
        if any(same_face(crop, face.crop) for face in faces):
            continue
        face = settle(layers, pyramid, crop)
        if face is None and logit > 0:  # the detector may have seen a part of the face, and a wrong roll
            face = settle(layers, pyramid, Crop(crop.center, complex(_SECOND_TRY * abs(crop.axis))))
        if face is None:
            rejections += 1
        elif not any(same_face(face.crop, other.crop) for other in faces):
            faces.append(face)
    return faces
