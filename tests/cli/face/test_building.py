import numpy as np
import pytest
import trimesh
from PIL import Image
from skimage import data as pictures

from shapelift import face
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh, write_mesh


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(pictures.astronaut()).save(tmp_path / "an astronaut.png")
    return tmp_path / "an astronaut.png"


def test_landmarks_prints_68_points_and_goes_on_past_a_photo_without_a_face(cli, photo, tmp_path):
    Image.new("RGB", (80, 60)).save(tmp_path / "blank.png")
    outcome = cli("face", "landmarks", tmp_path / "blank.png", photo, "--json")
    blank, found = outcome.records
    assert outcome.status == 1 and "no face" in blank["error"] and "points" not in blank
    assert np.shape(found["points"]) == (68, 2) and len(found["sigma"]) == 68


@pytest.mark.parametrize("extension", ["json", "pts"])
def test_landmark_files_read_back(cli, photo, tmp_path, extension):
    (record,) = cli(
        "face", "landmarks", photo, "-o", tmp_path / f"p.{extension}", "--preview", "--json"
    ).records
    np.testing.assert_allclose(
        face.read_landmarks(tmp_path / f"p.{extension}").points, record["points"], atol=0.01
    )
    assert (tmp_path / "p.preview.png").exists()


def test_a_phone_photo_on_its_side_gives_upright_points(cli, photo, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(photo).rotate(90, expand=True).save(tmp_path / "phone.JPG", exif=exif, quality=95)
    upright, phone = cli("face", "landmarks", photo, tmp_path / "phone.JPG", "--json").records
    np.testing.assert_allclose(phone["points"], upright["points"], atol=1)


def test_build_reports_each_scan_and_keeps_the_model_when_one_fails(cli, tmp_path):
    ball = trimesh.creation.icosphere(1)
    for name, stretch in (("a.ply", 1), ("b.OBJ", 1.5), ("c.ply", 2)):
        write_mesh(tmp_path / "scans" / name, Mesh(ball.vertices * (stretch, 1, 0.8), ball.faces))
    (tmp_path / "scans" / "broken.ply").write_text("ply\n")
    (tmp_path / "labels.csv").write_text("scan,stretch\na,1\nb,1.5\nc,2\n")
    model, copies = tmp_path / "m.safetensors", tmp_path / "copies"
    options = ["-o", model, "--labels", tmp_path / "labels.csv", "--registered", copies, "--json"]
    outcome = cli("face", "build", tmp_path / "scans", *options)
    assert outcome.status == 1 and [record["ok"] for record in outcome.records] == [True, True, False, True]
    assert "broken.ply: was left out" in outcome.stderr and (tmp_path / "m.report.png").exists()
    assert outcome.records[0]["shape_variance"][0] == pytest.approx(1)
    built = face.load_model(model)
    widths = [np.ptp(built.vertices(amount * built.attributes["stretch"])[:, 0]) for amount in (0, 1)]
    assert widths[1] / widths[0] == pytest.approx(2.5 / 1.5, 1e-3)
    np.testing.assert_allclose(
        read_mesh(copies / "c.ply").mesh.vertices, ball.vertices * (2, 1, 0.8), atol=1e-5
    )


def test_build_refuses_a_wrong_output_or_an_empty_folder_before_any_work(cli, tmp_path):
    assert "safetensors" in cli("face", "build", "a.obj", "b.obj", "-o", tmp_path / "m.obj").stderr
    assert "holds no scans" in cli("face", "build", tmp_path, "-o", tmp_path / "m.safetensors").stderr


def test_a_failed_build_still_prints_a_line_for_each_input(cli, tmp_path):
    outcome = cli("face", "build", "a.obj", "b.obj", "-o", tmp_path / "m.safetensors", "--json")
    assert [(record["input"], record["ok"]) for record in outcome.records] == [
        ("a.obj", False),
        ("b.obj", False),
    ]
    assert outcome.status == 1 and not list(tmp_path.iterdir())
