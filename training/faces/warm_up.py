"""The locator's first lessons: the supplied points as they are, before there are fits to label with."""

import numpy as np

from shapelift.core.images import read_image
from shapelift.core.mesh_files import read_mesh
from shapelift.face.landmarks.crops import crop_around
from training.faces.augmenting import Augmenter
from training.faces.examples import example_of, with_matte
from training.faces.locating import Lessons
from training.faces.photos import FACE, photo_set
from training.faces.symmetry import mirror_of, spread_points

_EYE_AND_MOUTH_CORNERS = [33, 133, 362, 263, 61, 291]
_CENTER_MM = (0, 3, 15)


def warm_up_lessons(augmenter: Augmenter) -> Lessons:
    head = read_mesh(FACE / "landmarks" / "canonical_face_model.obj").mesh.vertices * 10 - _CENTER_MM
    density = np.exp(-np.hypot(head[:, 0], head[:, 1]) / 70)
    chosen = spread_points(head, density, _EYE_AND_MOUTH_CORNERS, 100)
    london, portraits = [], []
    for shot in photo_set(test=False):
        if (points := shot.mediapipe) is not None:
            pixels = with_matte(read_image(shot.path).pixels, points)
            crop = crop_around(points[: len(head)], head)
            example = example_of(pixels, points[chosen], np.ones(len(chosen)), crop, shot.person)
            (portraits if shot.view == "portrait" else london).append(example)
    return Lessons([(0.4, london), (0.6, portraits)], mirror_of(head[chosen]), augmenter)
