import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from shapelift import ShapeliftError, face
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.face.building.correspondence import read_if_corresponding


def head(seed):
    model, rng = face.load_model(), np.random.default_rng(seed)
    return model.vertices(rng.normal(size=60)), model.albedo(0.7 * rng.normal(size=20))


def ball():
    sphere = trimesh.creation.icosphere(2)
    return Mesh(sphere.vertices, sphere.faces)


@pytest.fixture(scope="module")
def built():
    """A whole head in metres with Z up; a bare mask with a hole, inside out and upside down; a ball."""
    model = face.load_model()
    (first, colors), (second, _), faces = head(0), head(1), model.mean.faces
    first = Rotation.from_euler("xz", (90, 30), degrees=True).apply(first) / 1000 + 4
    centers = model.mean.face_centers
    mask = (centers[:, 2] > 45) & (np.linalg.norm(centers - (45, -5, 88), axis=1) > 12)
    second = Rotation.from_euler("yz", (160, 170), degrees=True).apply(second)
    scans = [MeshFile(Mesh(first, faces), vertex_colors=colors), ball(), Mesh(second, faces[mask, ::-1])]
    return face.build(scans, labels={"0": {"age": 20}, "2": {"age": 30}}, rounds=1, jobs=1), first, second


def test_scans_in_any_pose_and_unit_get_their_true_correspondence(built):
    result, first, second = built
    middle = result.model.segments[:, 3] < 0.5
    for scan, truth, millimetres in ((result.scans[0], first, 1000), (result.scans[2], second, 1)):
        assert np.linalg.norm(scan.pose(scan.vertices) - truth, axis=1)[middle].mean() * millimetres < 1.5
        assert scan.pose.scale == pytest.approx(1 / millimetres)
    assert "metres" in result.scans[0].notes[0]
    assert (
        not result.scans[2]
        .measured[np.linalg.norm(result.model.mean.vertices - (45, -5, 88), axis=1) < 7]
        .any()
    )


def test_a_scan_without_a_face_is_named_and_left_out(built):
    assert [str(scan.error or "")[:20] for scan in built[0].scans] == ["", "1: no face was found", ""]
    assert len(built[0].model.shape_basis) == 1


def test_an_attribute_leads_from_one_scan_to_the_other(built):
    result = built[0]
    change = result.model.vertices(10 * result.model.attributes["age"]) - result.model.mean.vertices
    np.testing.assert_allclose(change, result.scans[2].vertices - result.scans[0].vertices, atol=1e-2)


def test_a_built_model_reopens_and_fits_a_photo(built, tmp_path):
    from skimage import data

    built[0].save(tmp_path / "model.safetensors")
    fitted = face.fit(
        data.astronaut(), model=face.load_model(tmp_path / "model.safetensors"), texture_size=32
    )
    assert len(fitted.shape) == 1 and abs(fitted.views[0].camera.yaw) < 15


def test_meshes_in_correspondence_keep_their_numbering_and_sizes():
    faces = face.load_model().mean.faces[::-1]
    shapes = [head(seed)[0] for seed in range(3)]
    turns = Rotation.from_rotvec([(0.2, 0.3, 0), (2, 0, 1), (0, -1, 0)])
    result = face.build(
        [Mesh(turn.apply(shape) / 10, faces) for turn, shape in zip(turns, shapes, strict=True)]
    )
    np.testing.assert_array_equal(result.model.mean.faces, faces)
    assert np.linalg.norm(result.model.mean.vertices - np.mean(shapes, axis=0), axis=1).mean() < 6
    for scan, shape in zip(result.scans, shapes, strict=True):
        assert np.linalg.norm(scan.vertices[0] - scan.vertices[99]) == pytest.approx(
            np.linalg.norm(shape[0] - shape[99]), 1e-4
        )
    assert result.model.segments is not None and result.shape_variance.sum() == pytest.approx(1)


def test_loose_triangles_are_not_taken_for_correspondence():
    corners = ball().vertices[ball().faces]
    faces = np.arange(corners.size // 3).reshape(-1, 3)
    soups = [
        Mesh(each.reshape(-1, 3), faces) for each in (corners, np.random.default_rng(0).permutation(corners))
    ]
    assert read_if_corresponding(soups, [face.ScanResult("a"), face.ScanResult("b")]) is None


def test_one_usable_scan_is_too_few(tmp_path):
    with pytest.raises(ShapeliftError, match=r"(?s)at least two.*missing\.obj: no such file"):
        face.build([ball(), tmp_path / "missing.obj"])


def test_real_scans_correspond(data):
    from corpora import face_scans
    from corpora.faces import scan

    rng, originals = np.random.default_rng(0), [scan(name) for name in face_scans.AVERAGES[::5]]
    scans, moved = zip(*(face_scans.disturbed(each, rng) for each in originals), strict=True)
    result, upright = face.build(scans, jobs=1), originals[0].mesh
    region = np.flatnonzero(face_scans.on_face(upright, upright.vertices, upright.vertex_normals))[::9]
    ours = [Mesh(each.pose(each.vertices), result.model.mean.faces) for each in result.scans]
    assert face_scans.correspondence_error([Mesh(each, upright.faces) for each in moved], ours, region) < 1.5
