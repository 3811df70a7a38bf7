import json
import pickle
import sys
import types
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, write_mesh
from shapelift.face import load_model
from tests.face.heads import toy_model

TOY = toy_model()
SAMPLES = Path(__file__).parents[2] / "samples"


def assert_same_shapes(model):
    np.testing.assert_allclose(model.mean.vertices, TOY.mean.vertices, atol=1e-3)
    np.testing.assert_allclose(model.mean.face_normals, TOY.mean.face_normals, atol=1e-4)
    np.testing.assert_allclose(model.shape_basis[:2], TOY.shape_basis, atol=1e-3)


def assert_same_albedo(model):
    np.testing.assert_allclose(model.albedo(np.ones(2)), TOY.albedo(np.ones(2)), atol=1e-3)


def unit_columns(basis):
    columns = basis.reshape(len(basis), -1).T
    return columns / np.linalg.norm(columns, axis=0), np.linalg.norm(columns, axis=0)


def write_2009(path):
    arrays = {"tl": TOY.mean.faces[:, ::-1] + 1.0}
    parts = (
        ("shape", TOY.mean.vertices, TOY.shape_basis, 1000),
        ("tex", TOY.albedo_mean, TOY.albedo_basis, 255),
    )
    for name, mean, basis, unit in parts:
        columns, spreads = unit_columns(basis * unit)
        arrays |= {
            f"{name}MU": mean.reshape(-1, 1) * unit,
            f"{name}PC": columns,
            f"{name}EV": spreads[:, None],
        }
    io.savemat(path, arrays)


def write_2017(path):
    parts = {
        "shape": (TOY.mean.vertices, TOY.shape_basis),
        "color": (TOY.albedo_mean, TOY.albedo_basis),
        "expression": (0 * TOY.mean.vertices, TOY.expression_basis),
    }
    with h5py.File(path, "w") as file:
        for name, (mean, basis) in parts.items():
            columns, spreads = unit_columns(basis)
            file[f"{name}/model/mean"], file[f"{name}/representer/cells"] = mean.ravel(), TOY.mean.faces.T
            file[f"{name}/model/pcaBasis"], file[f"{name}/model/pcaVariance"] = columns, spreads**2


def flame_arrays():
    count = len(TOY.mean.vertices)
    components = np.concatenate([TOY.shape_basis, np.zeros((298, count, 3)), TOY.expression_basis])
    return {
        "v_template": TOY.mean.vertices / 1000,
        "f": TOY.mean.faces.astype(np.uint32),
        "shapedirs": np.asfortranarray(np.moveaxis(components, 0, 2) / 1000),
        "weights": np.eye(5)[2 * (TOY.mean.vertices[:, 1] < 0)],
        "J_regressor": np.eye(5, count),
        "posedirs": np.zeros((count, 3, 36)),
    }


@pytest.mark.parametrize("saved_now", [True, False], ids=["round trip", "version 1"])
def test_our_file_keeps_everything(tmp_path, saved_now):
    TOY.save(tmp_path / "toy.safetensors")
    model = load_model(tmp_path / "toy.safetensors" if saved_now else SAMPLES / "model-v1.safetensors")
    assert_same_shapes(model)
    assert_same_albedo(model)
    assert (model.name, model.info, list(model.controls)) == (TOY.name, TOY.info, list(TOY.controls))
    for name in ("expression_basis", "control_matrix", "uv", "uv_faces", "regions", "segments", "levels"):
        np.testing.assert_allclose(getattr(model, name), getattr(TOY, name), atol=1e-3)
    np.testing.assert_allclose(model.attributes["age"], TOY.attributes["age"], atol=1e-6)
    np.testing.assert_array_equal(model.landmarks["ibug68"].faces, TOY.landmarks["ibug68"].faces)


@pytest.mark.parametrize(("name", "write"), [("01_Morphable Model.MAT", write_2009), ("bfm.h5", write_2017)])
def test_basel_models(tmp_path, name, write):
    write(tmp_path / name)
    model = load_model(tmp_path / name, complete=False)
    assert_same_shapes(model)
    assert_same_albedo(model)
    assert len(model.expression_basis) == 2 * name.endswith("h5")


def test_old_statismo_has_a_scaled_basis_at_the_root(tmp_path):
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file["model/mean"], file["representer/cells"] = TOY.mean.vertices.ravel(), TOY.mean.faces.T
        file["model/pcaBasis"] = TOY.shape_basis.reshape(2, -1).T
        file["model/pcaVariance"] = unit_columns(TOY.shape_basis)[1] ** 2
    assert_same_shapes(load_model(tmp_path / "old.h5", complete=False))


def test_hdf5_links_to_other_files_are_not_followed(tmp_path):
    write_2017(tmp_path / "other.h5")
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["shape"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "shape")
    with pytest.raises(ShapeliftError, match="only a link"):
        load_model(tmp_path / "link.h5")


@pytest.mark.parametrize("protocol", [None, 2, 4, 5])
def test_flame(tmp_path, monkeypatch, protocol):
    arrays, file = flame_arrays(), tmp_path / ("flame.npz" if protocol is None else "flame.pkl")
    if protocol is None:
        np.savez(file, **arrays)
    else:
        with (
            monkeypatch.context() as patch
        ):  # chumpy is there when the file is written, but not when it is read
            patch.setitem(
                sys.modules, "chumpy", types.SimpleNamespace(Ch=type("Ch", (), {"__module__": "chumpy"}))
            )
            wrapped = sys.modules["chumpy"].Ch()
            wrapped.x, wrapped._dirty_vars = arrays["shapedirs"], {"x"}
            content = arrays | {"shapedirs": wrapped, "J_regressor": sparse.csc_matrix(arrays["J_regressor"])}
            file.write_bytes(pickle.dumps(content, protocol))
    model = load_model(file, complete=False)
    assert_same_shapes(model)
    np.testing.assert_allclose(model.expression_basis[3:], TOY.expression_basis, atol=1e-4)
    jaw, opening = TOY.mean.vertices[:, 1] < 0, model.expression_basis[0]
    assert opening[jaw, 1].mean() < -1 and not opening[~jaw].any()


def test_a_pickle_runs_no_code(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "flame.pkl").write_bytes(pickle.dumps(flame_arrays() | {"f": Touching()}))
    with pytest.raises(ShapeliftError, match=r"flame\.pkl"):
        load_model(tmp_path / "flame.pkl")
    assert not (tmp_path / "touched").exists()


def test_ict_folder_keeps_its_named_expressions(tmp_path):
    folder, vertices, faces = tmp_path / "FaceXModel", TOY.mean.vertices, TOY.mean.faces
    write_mesh(
        folder / "generic_neutral_mesh.obj", MeshFile(Mesh(vertices / 10, faces), uv=TOY.uv, uv_faces=faces)
    )
    modes = {
        "identity000": TOY.shape_basis[0],
        "identity001": TOY.shape_basis[1],
        "jawOpen": TOY.expression_basis[0],
    }
    for name, offsets in modes.items():
        write_mesh(folder / f"{name}.obj", Mesh((vertices + offsets) / 10, faces))
    index = {"expressions": ["jawOpen"], "idx_to_landmark_verts": list(range(68))}
    (folder / "vertex_indices.json").write_text(json.dumps(index))
    model = load_model(tmp_path, complete=False)
    assert_same_shapes(model)
    np.testing.assert_allclose(
        model.vertices(None, model.controls["jawOpen"]) - vertices, modes["jawOpen"], atol=1e-3
    )


@pytest.mark.parametrize(
    "change",
    [{"albedo_mean": np.zeros((3, 3))}, {"shape_basis": np.nan * TOY.shape_basis}, {"uv": TOY.uv[:5]}],
)
def test_parts_that_do_not_match_the_mesh_are_refused(change):
    with pytest.raises(ShapeliftError, match="model"):
        replace(TOY, **change)


@given(st.sampled_from(["safetensors", "pkl", "npz"]), st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_damaged_files_read_or_give_our_error(tmp_path_factory, extension, place, noise):
    file, arrays = tmp_path_factory.mktemp("damaged") / f"model.{extension}", flame_arrays()
    writers = {"safetensors": TOY.save, "pkl": lambda f: f.write_bytes(pickle.dumps(arrays))}
    writers.get(extension, lambda f: np.savez(f, **arrays))(file)
    content = file.read_bytes()
    start = int(place**4 * len(content))
    file.write_bytes(content[:start] + noise + content[start + len(noise) :])
    try:
        assert len(load_model(file, complete=False).mean.vertices) == len(TOY.mean.vertices)
    except ShapeliftError as error:
        assert file.name in str(error)


@pytest.mark.parametrize(("name", "counts"), [("random-l4", (1529, 19, 0)), ("random-momo", (25, 10, 10))])
def test_real_statismo_files(data, name, counts):
    model = load_model(data.DATA / "face" / "statismo" / f"{name}.h5")
    assert (len(model.mean.vertices), len(model.shape_basis), len(model.expression_basis)) == counts
