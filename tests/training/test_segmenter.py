from dataclasses import replace

import numpy as np
import pytest
from skimage import data as pictures

from shapelift import face
from shapelift.face.landmarks.crops import crop_around
from shapelift.face.landmarks.locating import embedded_layers
from training.landmarker.examples import UNKNOWN, example_of, opaque
from training.segmenter.hands import cut_outs, with_hand
from training.segmenter.heads import SIDE, skin_color, whole_head
from training.segmenter.teacher import corrected


@pytest.fixture(scope="module")
def head():
    points = face.find_landmarks(pictures.astronaut())[0].points
    crop = crop_around(points, embedded_layers().arrays["head"])
    example = example_of(opaque(pictures.astronaut()), points, np.ones(len(points)), crop, "astronaut")
    return replace(whole_head(example), classes=np.full((SIDE, SIDE), face.Mask.SKIN, np.uint8))


def test_a_pasted_hand_takes_the_faces_colour_and_is_labelled_where_it_lies(head):
    source = replace(head, levels=(np.full((SIDE, SIDE, 4), (90, 140, 200, 255), np.uint8),))
    hands = cut_outs(source, np.pad(np.ones((50, 36), bool), ((71, 71), (78, 78))))
    pasted = with_hand(head, hands, np.random.default_rng(0))
    covered = pasted.classes == face.Mask.OCCLUDER
    assert 1000 < covered.sum() < 4000
    assert np.median(pasted.levels[0][covered, :3], axis=0) == pytest.approx(skin_color(head), rel=0.3)


def test_a_sure_probe_overrules_the_rules_and_an_unsure_one_does_not(head):
    logits, ruled = np.zeros((64, 64, 5), np.float16), head.classes.copy()
    logits[..., face.Mask.SKIN] = logits[..., face.Mask.HAIR] = 5
    logits[:, :20, face.Mask.HAIR] = 9
    ruled[:, 130:] = UNKNOWN
    head = replace(head, levels=(np.full((SIDE, SIDE, 4), 200, np.uint8),))
    assert corrected(head, ruled, logits, np.full((SIDE, SIDE), 255))[96, [40, 96, 150]].tolist() == [
        face.Mask.HAIR,
        face.Mask.SKIN,
        UNKNOWN,
    ]
