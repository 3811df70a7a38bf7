import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.face import landmarks_beside, read_landmarks
from shapelift.face.model.schemes import NAMED_POINTS, SCHEMES, as_68


def points(count):
    return np.random.default_rng(count).integers(10, 400, (count, 2)) + 0.25


def lines(values, separator=" "):
    return "".join(f"{x}{separator}{y}\n" for x, y in values)


ROWS_FIRST = (points(68)[:, ::-1] - 0.5).tolist()
FILES = {
    "a.pts": ("version: 1\nn_points:  68\n{\n" + lines(points(68) + 0.5) + "}\n", 68),
    "b.tem": ("189\n" + lines(points(189), "\t") + "44\n0\n2\n0 0\n", 189),
    "c.ljson": (json.dumps({"version": 2, "landmarks": {"points": ROWS_FIRST}}), 68),
    "d.ljson": (json.dumps({"version": 3, "groups": {"LJSON": {"landmarks": {"points": ROWS_FIRST}}}}), 68),
    "e.json": (json.dumps(points(478).tolist()), 478),
    "f.json": (json.dumps({"input": "x.jpg", "ok": True, "points": points(68).tolist()}), 68),
    "g.json": (json.dumps([[{"x": x, "y": y, "z": 0} for x, y in points(468).tolist()]]), 468),
    "h.json": (json.dumps(points(68).ravel().tolist()), 68),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("windows", [False, True])
def test_every_format_gives_the_same_pixels(tmp_path, name, windows):
    text, count = FILES[name]
    file = tmp_path / (f"my {name.upper()}" if windows else name)
    file.write_bytes(("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode())
    landmarks = read_landmarks(file)
    np.testing.assert_array_equal(landmarks.points[landmarks.known], points(count))
    assert len(as_68(landmarks).points) == 68 and len(landmarks.points) == SCHEMES[landmarks.scheme].count


def test_named_points_in_any_spelling(tmp_path):
    (tmp_path / "a.json").write_text('{"Nose Tip": [5, 6], "left-eye": {"x": 7, "y": 8}, "chin": null}')
    found = dict(zip(NAMED_POINTS, read_landmarks(tmp_path / "a.json").points.tolist(), strict=True))
    assert (found["nose_tip"], found["left_eye"]) == ([5, 6], [7, 8]) and np.isnan(found["chin"]).all()


@pytest.mark.parametrize(
    ("text", "cause"), [('{"elbow": [1, 2]}', "nose_tip"), (json.dumps(points(21).tolist()), "21 points")]
)
def test_unknown_points_are_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ShapeliftError, match=rf"a\.json.*{cause}"):
        read_landmarks(tmp_path / "a.json")


def test_the_file_of_a_photo_is_found_in_a_folder(tmp_path):
    (tmp_path / "Ann.PTS").touch()
    assert landmarks_beside("photos/ann.jpg", tmp_path).name == "Ann.PTS"
    with pytest.raises(ShapeliftError, match="0 landmark files"):
        landmarks_beside("bob.jpg", tmp_path)


@given(st.sampled_from(sorted(FILES)), st.integers(0, 800), st.integers(0, 60), st.binary(max_size=6))
def test_damaged_files_read_or_give_our_error(tmp_path, name, start, length, noise):
    content = FILES[name][0].encode()
    (tmp_path / name).write_bytes(content[:start] + noise + content[start + length :])
    try:
        assert read_landmarks(tmp_path / name).points.shape[1] == 2
    except ShapeliftError as error:
        assert name in str(error)
