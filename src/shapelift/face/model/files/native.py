"""Our own model file: safetensors, with each component stored as integers and one scale."""

from dataclasses import fields, replace

import numpy as np

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.files import StrPath, format_of
from shapelift.core.mesh import Mesh
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.controls import ARKIT, arkit_name
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.rig import Rig
from shapelift.face.model.schemes import with_dense_details

_KIND, _VERSION = "face-model", 2
# Eight bits hold a colour component to well under one grey level, but would roughen a shape's normals.
_BASES: dict[str, type[np.integer]] = {
    "shape_basis": np.int16,
    "expression_basis": np.int16,
    "albedo_basis": np.int8,
}
_OPTIONAL = {
    "albedo_mean": np.float32,
    "uv": np.float32,
    "uv_faces": np.int32,
    "regions": np.uint8,
    "segments": np.float16,
    "hair_uv": np.float32,
    "subpopulation": np.float32,
    "side_bias": np.float32,
}


def write(path: StrPath, model: FaceModel) -> None:
    format_of(path, ["safetensors"])
    save_checkpoint(path, _KIND, _VERSION, *pack(model))


def read(path: StrPath) -> FaceModel:
    checkpoint = load_checkpoint(path, _KIND, _VERSION)
    model = unpack(checkpoint.arrays, checkpoint.info)
    return from_version_1(model) if checkpoint.version == 1 else model


def from_version_1(model: FaceModel) -> FaceModel:
    """The model with all of today's dense points, and with ARKit's names for the embedded head's 53 controls.

    Its components stay as they are. The two sides of `browInnerUp` and of `cheekPuff` become one control
    each, and `tongueOut` moves nothing, as that head has no tongue. ICT-FaceKit keeps its own names.
    """
    if {"dense", "mediapipe478"} <= model.landmarks.keys():
        model = with_dense_details(model)
    if model.name == "ICT-FaceKit" or {*map(arkit_name, model.controls), "tongueOut"} != set(ARKIT):
        return model
    members = np.equal.outer(ARKIT, [arkit_name(name) for name in model.controls])
    return replace(model, controls=dict(zip(ARKIT, members @ model.control_matrix, strict=True)))


def pack(model: FaceModel) -> tuple[dict[str, np.ndarray], dict]:
    """The arrays and the JSON values of the file."""
    arrays = {"vertices": model.mean.vertices.astype(np.float32), "faces": model.mean.faces}
    for name, integer in _BASES.items():
        basis = getattr(model, name)
        scale = np.maximum(np.abs(basis).max(axis=(1, 2)), 1e-20) / np.float32(np.iinfo(integer).max)
        arrays |= {name: np.rint(basis / scale[:, None, None]).astype(integer), f"{name}.scale": scale}
    for name, dtype in _OPTIONAL.items():
        if getattr(model, name) is not None:
            arrays[name] = getattr(model, name).astype(dtype)
    arrays |= {f"level.{index}": faces for index, faces in enumerate(model.levels)}
    for scheme, points in model.landmarks.items():
        arrays[f"landmarks.{scheme}.faces"] = points.faces
        arrays[f"landmarks.{scheme}.weights"] = points.weights.astype(np.float32)
    if model.rig:
        arrays |= {f"rig.{each.name}": getattr(model.rig, each.name) for each in fields(Rig)}
    arrays["controls"] = model.control_matrix.astype(np.float32)
    arrays["attributes"] = np.array(list(model.attributes.values()), np.float32)
    return arrays, {
        "name": model.name,
        "units": "mm",
        "levels": len(model.levels),
        "schemes": list(model.landmarks),
        "controls": list(model.controls),
        "attributes": list(model.attributes),
        "info": dict(model.info),
    }


def unpack(arrays: dict[str, np.ndarray], info: dict) -> FaceModel:
    parts: dict = {name: arrays[name] * arrays[f"{name}.scale"][:, None, None] for name in _BASES}
    for basis in parts.values():
        basis.flags.writeable = False  # spares the model a copy
    parts |= {name: arrays.get(name) for name in _OPTIONAL}
    if "rig.weights" in arrays:
        parts["rig"] = Rig(**{each.name: arrays[f"rig.{each.name}"] for each in fields(Rig)})
    parts |= {name: dict(zip(info[name], arrays[name], strict=True)) for name in ("controls", "attributes")}
    return FaceModel(
        Mesh(arrays["vertices"], arrays["faces"]),
        levels=tuple(arrays[f"level.{index}"] for index in range(info["levels"])),
        landmarks={
            scheme: SurfacePoints(arrays[f"landmarks.{scheme}.faces"], arrays[f"landmarks.{scheme}.weights"])
            for scheme in info["schemes"]
        },
        name=info["name"],
        info=info["info"],
        **parts,
    )
