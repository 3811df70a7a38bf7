"""FLAME, as `.npz` or as `.pkl`. A pickle is read for its arrays alone: none of the code it names is run."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import read_bytes
from shapelift.core.mesh import Mesh
from shapelift.face.model.morphable import FaceModel

_MM_PER_METRE = 1000
_IDENTITY_COMPONENTS = 300
_JAW = 2  # among the joints: root, neck, jaw and the two eyes
_JAW_SPREAD = (0.12, 0.02, 0.02)  # radians: opening, and the two sideways turns


def read(path: Path) -> FaceModel:
    if path.suffix.lower() == ".npz":
        content: Any = np.load(path)
    else:
        content = _ArrayUnpickler(io.BytesIO(read_bytes(path)), encoding="latin1").load()
    if missing := [name for name in ("v_template", "f", "shapedirs") if name not in content]:
        raise ShapeliftError(f"has no {missing[0]}. Give FLAME's model file, such as generic_model.pkl.")
    vertices, faces = _array(content["v_template"]), _array(content["f"]).astype(np.int64)
    components = np.moveaxis(_array(content["shapedirs"]), 2, 0)
    expressions = components[_IDENTITY_COMPONENTS:]
    if "weights" in content and ("J" in content or "J_regressor" in content):
        expressions = np.concatenate([_jaw_components(content, vertices), expressions])
    return FaceModel(
        Mesh(vertices * _MM_PER_METRE, faces),
        components[:_IDENTITY_COMPONENTS] * _MM_PER_METRE,
        expressions * _MM_PER_METRE,
        name=path.stem,
    )


def _jaw_components(content: Any, vertices: np.ndarray) -> np.ndarray:
    """(3, V, 3) the jaw joint's turns about each axis with their corrective shapes, to first order."""
    joints = _array(content["J"]) if "J" in content else _array(content["J_regressor"]) @ vertices
    turns = np.cross(np.eye(3)[:, None], vertices - joints[_JAW]) * _array(content["weights"])[:, _JAW, None]
    if "posedirs" in content:
        # They are driven by the entries of R - I, nine for each joint but the root.
        generators = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)
        turns += np.einsum(
            "vij,aj->avi", _array(content["posedirs"])[..., 9 * (_JAW - 1) : 9 * _JAW], generators
        )
    return turns * np.reshape(_JAW_SPREAD, (3, 1, 1))


class _Inert:
    """Stands in for every class and function that a pickle names, and only keeps what it is given."""

    arguments: tuple = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def _array(value: Any) -> np.ndarray:
    """The numbers of a NumPy array, a chumpy array or a SciPy sparse matrix, from its pickled pieces."""
    if not isinstance(value, _Inert):
        return np.asarray(value, np.float64)
    if isinstance(value.state, dict) and "x" in value.state:  # chumpy
        return _array(value.state["x"])
    if isinstance(value.state, dict):
        from scipy.sparse import csc_array, csr_array

        data, indices, starts = (_array(value.state[name]) for name in ("data", "indices", "indptr"))
        shape = value.state["_shape"]
        layout = csc_array if len(starts) == shape[1] + 1 else csr_array
        matrix = layout((data, indices.astype(int), starts.astype(int)), shape)
        matrix.check_format()
        return matrix.toarray()
    if value.state is None:  # protocol 5
        data, kind, shape, order = value.arguments[:4]
    else:
        *_, shape, kind, is_fortran, data = value.state
        order = "F" if is_fortran else "C"
    text = data.arguments[0] if isinstance(data, _Inert) else data  # protocol 2 spells bytes as a call
    dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
    numbers = np.frombuffer(text.encode("latin1") if isinstance(text, str) else text, dtype)
    return numbers.reshape(shape, order=order).astype(np.float64)
