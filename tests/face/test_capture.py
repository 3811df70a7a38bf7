import csv
import json
import struct

import numpy as np
import pytest
from skimage import data as pictures

from shapelift import ShapeliftError, face
from shapelift.core.video import write_video
from shapelift.face.capture import track
from shapelift.face.tracking.keyframes import video_views
from tests.face.heads import person

RATE, SIDE = 10, 200
ACTS = [{}] * 4 + [{"jawOpen": 0.6}] * 2 + [{}] + [{"eyeBlinkLeft": 1}] * 2 + [{}] * 3
YAWS = np.linspace(0, 30, len(ACTS))


def filmed(path, frames):
    write_video(path, ((index / RATE, each) for index, each in enumerate(frames)), RATE)
    return path


def drawn(yaw=0.0, **controls):
    head = person().with_expression(controls)
    return face.render(head, head.portrait_camera(SIDE, yaw=yaw), background=(90, 110, 140))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [drawn(yaw, **act) for yaw, act in zip(YAWS, ACTS, strict=True)]
    return filmed(tmp_path_factory.mktemp("clip") / "my take.mp4", frames)


@pytest.fixture(scope="module")
def take(clip):
    return track(clip, texture_size=64)


def curve(take, name):
    return take.controls[:, take.control_names.index(name)]


def test_pose_and_controls_are_captured_and_rest_is_zero(take):
    assert not take.lost.any()
    np.testing.assert_allclose(take.angles[:, 0], YAWS, atol=5)
    assert curve(take, "jawOpen")[4:6] == pytest.approx(0.6, abs=0.2)
    assert curve(take, "eyeBlinkLeft")[7:9].min() > 0.6 and curve(take, "eyeBlinkRight").max() < 0.25
    assert take.controls[:2].max() < 0.12
    assert take.head_at(4).views[0].controls["jawOpen"] == curve(take, "jawOpen")[4]


def test_the_csv_is_live_link_faces(take, tmp_path):
    take.save(tmp_path / "take.CSV")
    rows = list(csv.DictReader((tmp_path / "take.CSV").read_text().splitlines()))
    assert len(rows) == len(ACTS) and list(rows[0])[:3] == ["Timecode", "BlendshapeCount", "EyeBlinkLeft"]
    assert (rows[-1]["Timecode"], int(rows[-1]["BlendshapeCount"])) == ("00:00:01:01.000", len(rows[0]) - 2)
    assert float(rows[-1]["HeadYaw"]) == pytest.approx(-np.radians(30), abs=0.09)


def test_the_command_writes_an_animation_and_its_preview(cli, clip, take, tmp_path):
    take.head.save(tmp_path / "ann.safetensors")
    extras = ("--head", tmp_path / "ann.safetensors", "--csv", "--preview", "--json")
    (record,) = cli("face", "track", clip, "-o", tmp_path / "take.glb", *extras).records
    assert (record["frames"], record["lost_frames"], len(record["outputs"])) == (len(ACTS), 0, 3)
    data = (tmp_path / "take.glb").read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert {"weights", "rotation"} <= {
        each["target"]["path"] for each in document["animations"][0]["channels"]
    }


def test_the_person_is_followed_past_a_stranger_and_an_absence(take, tmp_path):
    own, stranger, empty = (
        drawn(jawOpen=0.5),
        pictures.astronaut()[20:220, 125:325],
        np.zeros((SIDE, SIDE, 3), np.uint8),
    )
    shots = [(own, empty)] * 3 + [(stranger, empty)] * 3 + [(empty, empty)] * 2 + [(stranger, own)] * 3
    result = track(filmed(tmp_path / "cuts.mp4", map(np.hstack, shots)), head=take.head)
    assert result.lost_spans == [(3, 7)] and "3 to 7" in result.notes[-1]
    assert result.positions[2, 0] < 0 < result.positions[8, 0]


def test_after_a_cut_the_person_is_known_in_another_light_and_a_stranger_is_not(take, tmp_path):
    own, stranger = drawn(), pictures.astronaut()[20:220, 125:325]
    relit = np.uint8(own * np.linspace(0.25, 1, SIDE)[:, None] * (0.8, 0.9, 1))
    result = track(filmed(tmp_path / "scenes.mp4", [own] * 2 + [stranger] * 5 + [relit] * 2), head=take.head)
    assert result.lost_spans == [(2, 6)] and "0.2 s was taken for someone else" in result.notes[0]


def test_views_come_from_the_front_and_the_side_at_rest(clip):
    views = video_views(clip)
    assert len(views.photos) == 2 and views.times[0] < 0.35 and views.times[1] > 0.65


def test_a_video_without_the_face_asked_for_is_refused(clip, tmp_path):
    with pytest.raises(ShapeliftError, match=r"coffee\.mp4: no face"):
        track(filmed(tmp_path / "coffee.mp4", [pictures.coffee()[::2, ::2]] * 2))
    with pytest.raises(ShapeliftError, match="no face 2"):
        track(clip, face=2)
