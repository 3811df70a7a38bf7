from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh

from shapelift import face
from shapelift.core.mesh import Mesh
from shapelift.core.progress import reporting
from shapelift.face.landmarks.crops import Crop
from training.faces import labelling, locating
from training.faces.augmenting import Augmenter
from training.faces.detecting import new_detector, train_detector
from training.faces.examples import example_of
from training.faces.photos import photo_set
from training.faces.synthesis import Studio
from training.faces.unwrapping import unwrap


def test_no_person_is_on_both_sides_of_the_split(data):
    training, test = ({shot.person for shot in photo_set(test=side)} for side in (False, True))
    assert not training & test and len([person for person in test if person.isdigit()]) == 15


def test_a_dome_with_a_hole_unwraps_without_a_fold():
    ball = trimesh.creation.icosphere(2)
    heights = ball.triangles[..., 2]
    ball.update_faces((heights.max(axis=1) > -0.3) & (heights.max(axis=1) < 0.99))
    ball.remove_unreferenced_vertices()
    dome = Mesh(ball.vertices, ball.faces)
    flat = unwrap(dome, steps=20)
    areas = Mesh(np.column_stack([flat.real, flat.imag, 0 * flat.real]), dome.faces).area_vectors[:, 2]
    assert 0.5 < (areas / dome.face_areas).min() < (areas / dome.face_areas).max() < 2


def test_labels_follow_the_picture_through_augmentation_and_mirroring():
    points, pixels = np.array([[80.0, 90], [130, 120]]), np.zeros((200, 200, 4), np.uint8)
    pixels[..., 3], pixels[86:94, 76:84, :3] = 255, 255
    example = example_of(pixels, points, np.ones(2), Crop(100 + 100j, 60))
    lessons = locating.Lessons([(1, [example])], np.array([1, 0]), Augmenter.generate(2, []))
    pictures, targets, _, _ = locating.make_batch(lessons, [example] * 30, np.arange(30))
    misses = []
    for picture, pair in zip(pictures.mean(axis=3), (targets + 1) * 64, strict=True):
        spot = np.argwhere(picture > 0.7 * picture.max()).mean(axis=0)[::-1] + 0.5
        misses.append(np.linalg.norm(spot - pair[pair[:, 0].argmin() if pair[0, 1] < pair[1, 1] else 1]))
    assert np.median(misses) < 0.6


def test_a_stopped_run_on_renders_resumes_to_the_same_weights(tmp_path, monkeypatch):
    model = face.load_model()
    renders = [replace(Studio(model, [model.albedo()]).render(0), person="someone")]
    lessons = locating.Lessons([(1, renders)], labelling.dense_mirror(model), Augmenter.generate(2, []))
    monkeypatch.setattr("shapelift.core.training._SECONDS_BETWEEN_SAVES", -1)

    def stop(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    whole, resumed = new_detector(), new_detector()
    train_detector(whole, lessons, 3, tmp_path / "whole", "cpu")
    with reporting(stop), pytest.raises(KeyboardInterrupt):
        train_detector(new_detector(), lessons, 3, tmp_path / "stopped", "cpu")
    train_detector(resumed, lessons, 3, tmp_path / "stopped", "cpu")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
