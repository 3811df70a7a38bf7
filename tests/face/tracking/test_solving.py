from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import face
from shapelift.face.tracking.calibration import calibrated
from shapelift.face.tracking.live_link import timecode
from shapelift.face.tracking.smoothing import smoothed, whittaker
from shapelift.face.tracking.solving import POSE, LandmarkRig
from tests.face.heads import person

SIGMA = np.full(316, 0.3)


@pytest.fixture(scope="module")
def rig():
    return LandmarkRig.of(person(), face.Camera((800, 600), 900))


def state_of(rig, pose=(0, 0, 0, 0, 0, 600), **controls):
    return np.r_[pose, [controls.get(name, 0) for name in rig.names]].astype(float)


def seen(rig, state):
    return rig.misses(state, 0)[0]


def test_the_jacobian_matches_finite_differences(rig):
    state = state_of(rig, (25, -10, 40, 30, -20, 500), jawOpen=0.3)
    differences = [
        (seen(rig, state + step) - seen(rig, state - step)).ravel() / 2e-3
        for step in 1e-3 * np.eye(len(state))
    ]
    np.testing.assert_allclose(rig._jacobian(state, *rig.misses(state, 0)[1:]).T, differences, atol=1e-3)


@given(yaw=st.floats(-60, 60), pitch=st.floats(-25, 25), roll=st.floats(-170, 170))
def test_pose_and_controls_come_back_from_nothing(rig, yaw, pitch, roll):
    truth = state_of(rig, (yaw, pitch, roll, 40, -30, 550), jawOpen=0.5, eyeBlinkLeft=0.9, browInnerUp=0.6)
    found = rig.solve(seen(rig, truth), SIGMA)
    assert np.abs(found - truth)[:3].max() < 0.3
    assert np.abs(found - truth)[POSE:].max() < 0.15


def test_a_resting_face_reads_as_zero_and_a_lasting_smile_does_not(rig):
    own = replace(rig, rest=rig.rest + 0.35 * rig.offsets[rig.names.index("browDownLeft")])
    frames = [(seen(own, state_of(rig, mouthSmileLeft=0.9, mouthSmileRight=0.9)), SIGMA)] * 4
    found = dict(zip(rig.names, calibrated(rig, frames).solve(*frames[0])[POSE:], strict=True))
    assert found["browDownLeft"] < 0.03 and found["mouthSmileLeft"] > 0.55


def test_smoothing_calms_the_head_and_keeps_a_blink():
    times, rng = np.arange(90) / 30, np.random.default_rng(0)
    truth = np.zeros((90, POSE + 1))
    truth[:, 0], truth[40:44, POSE] = 20 * np.sin(2 * times), (0.5, 1, 0.8, 0.3)
    noisy = truth + rng.normal(0, [0.3] * POSE + [0.02], truth.shape)
    curves = smoothed(times, noisy, np.ones(90, bool), np.zeros(90, bool), ["eyeBlinkLeft"])
    assert np.abs(curves - truth)[:, 0].mean() < 0.6 * np.abs(noisy - truth)[:, 0].mean()
    assert curves[41, POSE] > 0.9


def test_a_long_absence_comes_to_rest():
    times, found = np.arange(100) / 20, np.r_[[True] * 10, [False] * 80, [True] * 10]
    curves = smoothed(times, np.ones((100, POSE + 1)), found, np.zeros(100, bool), ["jawOpen"])
    assert curves[50].tolist() == pytest.approx([1] * POSE + [0])


@given(st.lists(st.floats(0.01, 0.2), min_size=4, max_size=30))
def test_steady_motion_at_uneven_times_and_a_cut_are_left_alone(gaps):
    times = np.cumsum(gaps)
    values, joined = 3 * times + 50 * (np.arange(len(times)) > 1), np.arange(len(times) - 1) != 1
    np.testing.assert_allclose(whittaker(times, values, joined, 2, 100), values, atol=1e-6)


def test_timecodes_count_frames_and_their_thousandths():
    assert timecode(3661.5, 30) == "01:01:01:15.000"
    assert timecode(1001 / 24000, 23.976) == "00:00:00:01.001"
