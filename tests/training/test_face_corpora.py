"""The face sets open in the layouts in which they are published."""

import numpy as np
import pytest

from corpora import face_photos, faces, layout
from shapelift.core.images import write_image
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, write_mesh

PICTURE = np.full((8, 8, 3), 120, np.uint8)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "DATA", tmp_path)
    for module in (faces, face_photos):
        monkeypatch.setattr(module, "FACE", tmp_path / "face")
    return tmp_path / "face"


def test_300w_photos_are_paired_with_their_pts_files(folder):
    photo = folder / "in_the_wild" / "helen" / "testset" / "1_1.jpg"
    write_image(photo, PICTURE)
    photo.with_suffix(".pts").write_text("version: 1\nn_points: 68\n{\n" + "3 5\n" * 68 + "}\n")
    ((path, points),) = face_photos.wild_photos.__wrapped__().items()
    assert path == photo and points.tolist() == [[2.5, 4.5]] * 68


def test_a_scan_is_a_mesh_file_that_keeps_its_order_and_comes_in_millimetres(folder):
    mesh = Mesh(np.eye(3), [[2, 0, 1]])
    content = MeshFile(mesh, uv=np.eye(3)[:, :2], uv_faces=mesh.faces, texture=PICTURE)
    write_mesh(folder / "scans" / "lee_perry_smith.obj", content)
    found = faces.scan("lee_perry_smith")
    assert np.allclose(found.mesh.vertices, 52 * np.eye(3)) and found.texture.shape == PICTURE.shape


def test_fairfaces_own_table_gives_the_ages(folder):
    names = ["train/1.jpg", "train/13.jpg", "train/2.jpg", "unlisted.jpg"]
    for name in names:
        write_image(folder / "casual" / "casual" / name, PICTURE)
    np.savez(folder / "casual" / "casual_mediapipe.npz", names=names, points=np.ones((4, 478, 2)))
    (folder / "casual" / "fairface_label_train.csv").write_text(
        "file,age,gender\ntrain/1.jpg,3-9,Male\ntrain/2.jpg,more than 70,Female\n"
    )
    np.testing.assert_equal([each.age for each in face_photos.casual_photos(test=False)], [6, 75, np.nan])
    assert [each.path.name for each in face_photos.casual_photos(test=True)] == ["13.jpg"]
