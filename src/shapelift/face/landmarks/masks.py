"""Face parsing: masks of the skin, the hair and what is in front of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np

from shapelift.core.images import Photo
from shapelift.core.inference import load_network, softmax
from shapelift.face.landmarks import networks
from shapelift.face.landmarks.crops import CROP_RADIUS_MM, Crop, as_complex, crop_around
from shapelift.face.landmarks.detection import same_face, settle
from shapelift.face.landmarks.locating import embedded_layers
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.dense_points import SKIN_POINTS
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.schemes import NAMED_POINTS, as_68
from shapelift.face.pixels import bilinear

FILE_KIND, FILE_VERSION = "face-segmenter", 3
WEIGHTS = Path(__file__).parents[1] / "weights" / "segmenter.safetensors"


class Mask(IntEnum):
    BACKGROUND = 0
    """With the clothes."""
    SKIN = 1
    """The face with its eyes, mouth and beard; the ears, the neck and a bald scalp."""
    HAIR = 2
    OCCLUDER = 3
    """A hand, a hat, dark glasses or anything else in front of the head."""


@dataclass(frozen=True, eq=False)
class Masks:
    probabilities: np.ndarray
    """(S, S, 4) float32 of each `Mask`, over `crop`."""
    crop: Crop
    """In the pixels of the photo's file."""
    tone: np.ndarray | None = None
    """(3,) sRGB: the colour that skin which looks like this usually has, whatever the exposure here."""
    hair_color: np.ndarray | None = None
    """(3,) the same for the hair."""
    traits: Mapping[str, float] = field(default_factory=dict)
    """The probabilities of "long_hair", "bald", "spectacles" and "beard", from the look of the whole head."""
    tone_error: float = np.inf
    """The expected error of the logarithm of `tone`'s brightness."""

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 4) probabilities at (..., 2) places in the photo. Far from the head all is background."""
        places = self.crop.from_picture(pixels.reshape(-1, 2))
        found = bilinear(self.probabilities, (places + 1) * len(self.probabilities) / 2)
        found[np.abs(places).max(axis=1) > 1] = np.eye(len(Mask))[Mask.BACKGROUND]
        return found.reshape(*pixels.shape[:-1], len(Mask))


def find_masks(photo: Photo | np.ndarray, landmarks: Landmarks) -> Masks:
    """The masks round one face, whose landmarks, of any scheme, are in the pixels of the photo's file."""
    pixels, scale = (photo.pixels, photo.scale) if isinstance(photo, Photo) else (photo, 1.0)
    pyramid = Pyramid(pixels)
    crop = _crop_of(landmarks.scaled(1 / scale), pyramid).resized(networks.MASK_RADIUS_MM)
    picture = pyramid.input(crop, networks.MASK_SIDE)
    layers = load_network(WEIGHTS, FILE_KIND, FILE_VERSION)
    pictures = np.concatenate([picture, picture[:, :, ::-1]])
    (plain, mirrored), colors, traits, doubts = networks.segmenter(layers, pictures)
    classes = softmax((plain + mirrored[:, ::-1]) / 2)
    in_file = Crop(crop.center * scale, crop.axis * scale)
    tone, hair_color = np.exp(colors.mean(axis=0))
    chances = dict(zip(networks.TRAITS, (1 / (1 + np.exp(-traits.mean(axis=0)))).tolist(), strict=True))
    return Masks(classes, in_file, tone, hair_color, chances, float(np.exp(doubts.mean())))


def _crop_of(landmarks: Landmarks, pyramid: Pyramid) -> Crop:
    """The face's crop. Sparse points only say where to look for it."""
    layers = embedded_layers()
    head = layers.arrays["head"]
    if landmarks.scheme == "dense" and landmarks.known[:SKIN_POINTS].all():
        return crop_around(landmarks.points, head)
    if landmarks.scheme == "named":
        head = np.array([head[list(members)].mean(axis=0) for members in NAMED_POINTS.values()])
    else:
        head, landmarks = (
            head[:68],
            Landmarks("ibug68", landmarks.points[:68]) if landmarks.scheme == "dense" else as_68(landmarks),
        )
    front = np.conj(as_complex(head[landmarks.known])) / CROP_RADIUS_MM
    design = np.column_stack([np.ones(len(front)), front])
    guess = Crop(*np.linalg.lstsq(design, as_complex(landmarks.points[landmarks.known]), rcond=None)[0])
    face = settle(layers, pyramid, guess)
    return face.crop if face and same_face(face.crop, guess) else guess
