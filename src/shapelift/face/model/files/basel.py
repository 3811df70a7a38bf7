"""The Basel Face Model: 2009 as a MATLAB file; 2017 and 2019, and other Statismo models, as HDF5."""

from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.core.mesh import Mesh
from shapelift.face.model.morphable import FaceModel

_MM_PER_MICROMETRE = 1e-3
_MAX_VALUES = 500_000_000


def read_2009(path: Path) -> FaceModel:
    from scipy.io import loadmat

    arrays = loadmat(path)
    if missing := [name for name in ("shapeMU", "shapePC", "shapeEV", "tl") if name not in arrays]:
        raise ShapeliftError(f"has no {missing[0]}. Give the Basel Face Model's 01_MorphableModel.mat.")

    def part(name: str, unit: float) -> tuple[np.ndarray, np.ndarray]:
        basis = _components(arrays[f"{name}PC"], arrays[f"{name}EV"].ravel() * unit)
        return arrays[f"{name}MU"].reshape(-1, 3) * unit, basis

    mean, shape_basis = part("shape", _MM_PER_MICROMETRE)
    albedo_mean, albedo_basis = part("tex", 1 / 255) if "texMU" in arrays else (None, np.zeros(0))
    faces = arrays["tl"].astype(np.int64) - 1
    return FaceModel(
        _facing_out(mean, faces),
        shape_basis,
        albedo_mean=albedo_mean,
        albedo_basis=albedo_basis,
        name=path.stem,
    )


def read_statismo(path: Path) -> FaceModel:
    import h5py

    with h5py.File(path, "r") as file:
        shape = _member(file, "shape") if "shape" in file else file
        if "model" not in shape:
            raise ShapeliftError("holds no shape model. Give a Basel Face Model or Statismo file.")
        mean, shape_basis = _statismo_part(shape)
        faces = _array(shape, "representer/cells").astype(np.int64).T
        fields: dict[str, Any] = {}
        if "color" in file:
            fields["albedo_mean"], fields["albedo_basis"] = _statismo_part(_member(file, "color"))
        if "expression" in file:
            # The expressions' mean is a slight smile, and leaving it out keeps zero neutral.
            fields["expression_basis"] = _statismo_part(_member(file, "expression"))[1]
    return FaceModel(_facing_out(mean, faces), shape_basis, name=path.stem, **fields)


def _facing_out(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """The files differ in which way they wind their faces."""
    mesh = Mesh(vertices, faces)
    outwardness = np.vdot(mesh.area_vectors, mesh.face_centers - mesh.vertices.mean(axis=0))
    return mesh if outwardness >= 0 else Mesh(vertices, faces[:, ::-1])


def _member(group: Any, name: str) -> Any:
    """A group or array of the file itself: HDF5 can also refer to other files, which we never open."""
    import h5py

    for step in name.split("/"):
        if isinstance(group.get(step, getlink=True), h5py.ExternalLink | h5py.SoftLink):
            raise ShapeliftError(f"has only a link for {name}. Give a file that holds the model itself.")
        group = group[step]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise ShapeliftError(f"keeps {name} in another file. Give a file that holds the model itself.")
    return group


def _array(group: Any, name: str) -> np.ndarray:
    dataset = _member(group, name)
    check_limit(dataset.size, _MAX_VALUES, f"values in {name}", "Use a model with fewer vertices.")
    return dataset[()]


def _statismo_part(group: Any) -> tuple[np.ndarray, np.ndarray]:
    basis, variances = _array(group, "model/pcaBasis"), _array(group, "model/pcaVariance")
    # Files before version 0.9 hold the components already scaled; the later ones, of length 1.
    lengths = np.sqrt(np.einsum("ik,ik->k", basis, basis))
    scales = np.sqrt(np.maximum(variances.ravel(), 0)) / np.where(lengths > 0, lengths, 1)
    return _array(group, "model/mean").reshape(-1, 3), _components(basis, scales)


def _components(columns: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(K, V, 3) from (3 V, K)."""
    return np.multiply(columns.T, scales[:, None], dtype=np.float32, order="C").reshape(len(scales), -1, 3)
