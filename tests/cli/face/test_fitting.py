import json

import numpy as np
import pytest
from PIL import Image
from skimage import data as pictures

from shapelift import face
from shapelift.core.images import read_image, write_image
from shapelift.core.mesh_files import read_mesh
from tests.face.heads import fitted, person, shot, toy_model

SMALL = ("--texture-size", 128)


@pytest.fixture
def photo(tmp_path):
    """A smiling portrait, with its landmarks beside it."""
    picture, _, head = fitted()
    write_image(tmp_path / "my photo.PNG", picture)
    (tmp_path / "my photo.json").write_text(json.dumps(head.project(head.model.landmarks["ibug68"]).tolist()))
    return tmp_path / "my photo.PNG"


def test_a_rotated_phone_photo_needs_no_other_flag(cli, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pictures.astronaut())).save(tmp_path / "phone.jpg", exif=exif, quality=92)
    extras = ("--preview", "--mask", "--save-fit", "--json", *SMALL)
    (record,) = cli("face", "fit", tmp_path / "phone.jpg", "-o", tmp_path / "head.glb", *extras).records
    assert record["ok"] and abs(record["views"][0]["roll"]) < 10
    assert [name.partition("head.")[2] for name in record["outputs"]] == [
        "glb",
        "fit.safetensors",
        "filled.png",
        "preview.png",
    ]


def test_neutral_leaves_the_expression_out(cli, photo, tmp_path):
    for name, flags in (("smile.obj", ()), ("neutral.ply", ("--neutral",))):
        assert (
            cli("face", "fit", photo, "-o", tmp_path / name, "--landmarks", tmp_path, *SMALL, *flags).status
            == 0
        )
    smile, neutral = (read_mesh(tmp_path / name).mesh.vertices for name in ("smile.obj", "neutral.ply"))
    assert 3 < np.linalg.norm(smile - neutral, axis=1).max() < 25 and 200 < np.ptp(neutral[:, 1]) < 400


def test_one_bad_photo_does_not_stop_a_batch(cli, tmp_path):
    write_image(tmp_path / "cup.png", pictures.coffee())
    write_image(tmp_path / "pilot.png", pictures.astronaut())
    inputs = [tmp_path / name for name in ("cup.png", "missing.jpg", "pilot.png")]
    outcome = cli("face", "fit", *inputs, "-o", tmp_path / "out", "--json", "--jobs", 1, *SMALL)
    assert outcome.status == 1 and [record["ok"] for record in outcome.records] == [False, False, True]
    assert "cup.png: no face" in outcome.records[0]["error"]
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["pilot.glb"]


def test_same_person_makes_one_head_that_renders_again(cli, photo, tmp_path):
    picture, landmarks, _ = shot(person(), yaw=-25)
    write_image(tmp_path / "side.png", picture)
    (tmp_path / "side.json").write_text(json.dumps(landmarks.points[:68].tolist()))
    file, flags = tmp_path / "ann.safetensors", ("--same-person", "--landmarks", tmp_path, "--json", *SMALL)
    (record,) = cli("face", "fit", photo, tmp_path / "side.png", "-o", file, *flags).records
    assert [view["yaw"] for view in record["views"]] == pytest.approx([15, -25], abs=5)

    def rendered(*flags):
        assert cli("face", "render", file, "-o", tmp_path / "view.png", "--size", 160, *flags).status == 0
        return read_image(tmp_path / "view.png").pixels.astype(int)

    front = rendered()
    for flags in (("--yaw", 30), ("--light-azimuth", 60), ("--expression", "jawOpen=0.6"), ("--bare",)):
        assert np.abs(rendered(*flags) - front).max() > 30
    again = rendered("--as-photo", 2)
    assert np.median(np.abs(again - picture[::2, ::2])[(again < 255).all(axis=2)]) < 8
    assert "no photo 3" in cli("face", "render", file, "-o", tmp_path / "view.png", "--as-photo", 3).stderr


def test_landmark_files_must_match_the_photos(cli, photo, tmp_path):
    outcome = cli(
        "face", "fit", photo, photo, "-o", tmp_path / "out", "--landmarks", photo.with_suffix(".json")
    )
    assert outcome.status == 1 and "2 photos and 1 landmark files" in outcome.stderr


def test_sample_is_seeded_and_mean_is_the_mean(cli, tmp_path):
    for name, flags in (("a", ("-n", 2)), ("b", ("-n", 2)), ("c", ("--mean",))):
        assert cli("face", "sample", "-o", tmp_path / name, "--format", "ply", *SMALL, *flags).status == 0
    first, second, again = (
        (tmp_path / name).read_bytes() for name in ("a/head-0.ply", "a/head-1.ply", "b/head-1.ply")
    )
    assert first != second == again
    mean = read_mesh(tmp_path / "c" / "mean.ply").mesh.vertices
    np.testing.assert_allclose(mean, face.load_model().mean.vertices, atol=1e-4)


def test_a_result_never_replaces_the_model(cli, tmp_path):
    file = tmp_path / "model.safetensors"
    toy_model().save(file)
    assert "replace this input" in cli("face", "sample", "--model", file, "-o", file).stderr
    assert face.load_model(file).name == "toy"


def test_ict_facekit_with_supplied_landmarks(cli, data, tmp_path):
    from corpora.faces import FACE, ict_folder, landmark_file

    name = "test_photos/nasa_collins.jpg"
    flags = ("--model", ict_folder(), "--landmarks", landmark_file(name), "--json", *SMALL)
    (record,) = cli("face", "fit", FACE / name, "-o", tmp_path / "head.glb", *flags).records
    assert record["model"] == "ICT-FaceKit" and record["views"][0]["expression"]["mouthSmile_L"] > 0.2
    assert b"eyeBlink_R" in (tmp_path / "head.glb").read_bytes()
