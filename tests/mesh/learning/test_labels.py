import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh, write_mesh
from shapelift.mesh import read_labels
from shapelift.mesh.learning.label_writing import save_labels

# Three faces, five vertices, seven edges.
STRIP = MeshFile(
    Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 2, 0]], [[0, 1, 2], [2, 1, 3], [2, 3, 4]])
)


def read(tmp_path, name, text, content=STRIP, **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_labels(tmp_path / name, content, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "4\n0\n41\n"),
        ("a.SEG", "\ufeff4\r\n\r\n 0 \r\n41"),
        ("a.labels", "# exported\nlabel\n4\n0 # gum\n41\n\n\n"),
        ("a.txt", "Labels for scan 12\n4 0 41"),
        ("a.txt", "4.000000e+00\n0.000000e+00\n4.100000e+01\n"),
        ("a.csv", "4,0,41,\n"),
        ("a.csv", 'face;label\n"1";"4"\n3;41\n2;0\n;\n'),
        ("a.csv", ",area,label\n0,0.5,4\n1,0.5,0\n2,0.5,41\n"),
        ("a.csv", 'name,Label,note\nx,4,"a, b"\ny,0,\nz,41,#N/A\n'),
        ("a.txt", "Labels of scan 12\n2 41\n0 4\n1 0\n"),
        ("a.json", "[4, 0, 41]"),
        ("a.json", '{"raw_labels": [1], "sub_labels": [4, 0, 41], "raw_to_sub": [0]}'),
    ],
)
def test_face_labels_as_people_save_them(tmp_path, name, text):
    labels = read(tmp_path, name, text)
    assert (labels.faces.tolist(), labels.on) == ([4, 0, 41], "faces")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "4\n-7\n41"), ("a.json", "[4, null, 41]"), ("a.csv", "face,label\n0,4\n1,\n2,41\n")],
)
def test_negative_and_missing_labels_mean_unlabelled(tmp_path, name, text):
    assert read(tmp_path, name, text).faces.tolist() == [4, -1, 41]


def test_a_face_takes_the_label_of_its_only_painted_corner(tmp_path):
    assert read(tmp_path, "a.txt", "-1 -1 -1 -1 6").faces.tolist() == [-1, -1, 6]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_measurements_keep_their_names_and_decimal_commas(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("face;épaisseur;load\n0;0,5;-1,25\n1;;2\n2;1,5;3\n", encoding)
    labels = read_labels(tmp_path / "a.csv", STRIP)
    assert labels.targets == ("épaisseur", "load")
    np.testing.assert_array_equal(labels.values, [[0.5, -1.25], [np.nan, 2], [1.5, 3]])
    with pytest.raises(ShapeliftError, match=r"label 1 is 0\.5.*regression"):
        read_labels(tmp_path / "a.csv", STRIP, field="Épaisseur", numbers=False)


@pytest.mark.parametrize("ending", ["labels", "csv", "json", "npy", "label.gii", "gii", "ply", "vtp", "vtk"])
@pytest.mark.parametrize("values", [[3, 3, -1, 0, 12], [0.5, -2, 1e-3, 4, 0]])
def test_saved_labels_are_read_again(tmp_path, ending, values):
    save_labels(path := tmp_path / f"a.{ending}", STRIP, values)
    content = read_mesh(path) if ending in ("gii", "ply", "vtp", "vtk") else STRIP
    np.testing.assert_allclose(read_labels(path, content).values.ravel(), values, rtol=1e-6)


def test_teeth3ds_labels_are_on_vertices(tmp_path):
    document = {
        "id_patient": "A",
        "jaw": "lower",
        "labels": [0, 31, 31, 32, 32],
        "instances": [0, 1, 1, 2, 2],
    }
    labels = read(tmp_path, "a.json", json.dumps(document))
    assert (labels.faces.tolist(), labels.on) == ([31, 31, 32], "vertices")


def test_meshcnn_edges_count_as_first_met_and_a_tie_goes_to_the_first(tmp_path):
    # The edges are 01, 12, 20, 13, 32, 34, 42.
    assert read(tmp_path, "a.eseg", "1\n2\n3\n5\n5\n6\n6\n").faces.tolist() == [1, 5, 6]


def test_ply_properties_and_numpy_files(tmp_path):
    on_faces = MeshFile(STRIP.mesh, face_properties={"Label": np.array([4, 0, 41])})
    on_vertices = MeshFile(STRIP.mesh, vertex_properties={"tooth": np.float32([4, 4, 0, 0, 0])})
    for content, field, expected in ((on_faces, None, [4, 0, 41]), (on_vertices, "tooth", [4, 0, 0])):
        write_mesh(path := tmp_path / "a.ply", content)
        assert read_labels(path, read_mesh(path), field=field).faces.tolist() == expected
    np.save(tmp_path / "a.npy", np.uint8([[4], [0], [41]]))
    assert read_labels(tmp_path / "a.npy", STRIP).faces.tolist() == [4, 0, 41]


def test_polygons_take_one_label_each(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 0 0\nf 1 2 3 4\nf 2 5 3\n")
    content = read_mesh(tmp_path / "a.obj")
    assert read(tmp_path, "a.txt", "8 9", content).faces.tolist() == [8, 9]
    assert read(tmp_path, "a.txt", "8 9 8 8 9", content).faces.tolist() == [8, 9]


def test_a_count_that_fits_faces_and_vertices_is_not_guessed(tmp_path):
    tetrahedron = MeshFile(Mesh(np.eye(4, 3), [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]]))
    with pytest.raises(ShapeliftError, match="`labels_on`"):
        read(tmp_path, "a.txt", "1 1 2 2", tetrahedron)
    assert read(tmp_path, "a.txt", "1 1 2 2", tetrahedron, on="vertices").faces.tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1\n2\n", "2 labels, but its mesh has 3 faces, 5 vertices"),
        ("a.txt", "1\n\nleg\n2\n", r"line 3 \('leg'\)"),
        ("a.txt", "1 2.5\n3 2\n3 1.5\n", "`label_field`"),
        ("a.txt", "arm\nleg\nleg\n", "no numbers"),
        ("a.csv", "face,label\n0,4\n1,leg\n2,5\n", "line 3"),
        ("a.txt", "", "empty"),
        ("a.json", '{"labels": [1, 2', "cannot be read"),
        ("a.json", '{"ids": [1, 2, 3], "groups": [1, 1, 2]}', "`label_field`"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ShapeliftError, match=rf"{name}: .*{cause}"):
        read(tmp_path, name, text)


def test_a_pickle_in_a_numpy_file_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}, {}]))
    with pytest.raises(ShapeliftError, match="cannot be read"):
        read_labels(tmp_path / "a.npy", STRIP)


@settings(max_examples=150)
@given(
    extension=st.sampled_from(["txt", "json", "eseg", "npy"]),
    pieces=st.lists(
        st.sampled_from([*'0129 ,;\n[]{}:-.e#"', '"labels"', "1e999", "nan", "\x00"]), max_size=14
    ),
)
def test_any_text_gives_labels_or_our_error(tmp_path, extension, pieces):
    with suppress(ShapeliftError):
        assert read(tmp_path, f"a.{extension}", "".join(pieces)).faces.shape[0] == 3
