"""Heads as mesh files, and the fit file, which opens again without the model that made it."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, format_of, write_bytes
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, load, write_mesh
from shapelift.face.head import gltf
from shapelift.face.head.hair import Hair
from shapelift.face.head.head import Head, View
from shapelift.face.model.controls import arkit_name
from shapelift.face.model.files import EMBEDDED_NAME, load_model, native
from shapelift.face.model.morphable import FaceModel
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light

HEAD_FORMATS = ("glb", "obj", "ply", "stl", "safetensors")

_KIND, _VERSION = "face-fit", 2
_NO_HAIR = (
    "PLY holds the model's own mesh, for comparing heads vertex by vertex. OBJ and GLB have the hair too."
)


def write_head(path: StrPath, head: Head) -> tuple[str, ...]:
    extension = format_of(path, HEAD_FORMATS)
    if extension == "safetensors":
        _write_fit(path, head)
        return ()
    if extension == "glb":
        write_bytes(path, gltf.encode(head))
        return ()
    if extension == "obj":
        return write_mesh(path, head.surface())
    if extension == "stl":
        return write_mesh(path, head.surface().mesh)
    notes = write_mesh(path, MeshFile(head.posed(), vertex_colors=head.vertex_colors))
    return (*notes, _NO_HAIR) if head.hair else notes


def _write_fit(path: StrPath, head: Head) -> None:
    empty = np.zeros((0, 0, 3))
    rig = replace(head.model, shape_basis=empty, albedo_basis=empty, attributes={}, levels=())
    model_arrays, model_info = native.pack(rig)
    arrays = {f"model.{name}": array for name, array in model_arrays.items()}
    arrays |= {"neutral": head.neutral.vertices, "shape": head.shape, "albedo": head.albedo}
    arrays |= {
        name: getattr(head, name).astype(np.float32) for name in ("vertex_colors", "vertex_confidence")
    }
    arrays |= {name: getattr(head, name) for name in ("texture", "filled") if getattr(head, name) is not None}
    if head.hair:
        arrays |= {f"hair.{name}": array for name, array in vars(head.hair).items()}
    views = [asdict(view) | {"expression": view.expression.tolist()} for view in head.views]
    info = {"model": model_info, "views": views, "cost": head.cost, "notes": head.notes}
    save_checkpoint(path, _KIND, _VERSION, arrays, info)


def load_head(path: StrPath, model: FaceModel | None = None) -> Head:
    """Open what `Head.save` wrote.

    Only to edit the identity of a fit by another than the embedded model, give that `model`.
    """
    if (extension := format_of(path, HEAD_FORMATS)) != "safetensors":
        return _from_mesh_file(path, extension)
    checkpoint = load_checkpoint(path, _KIND, _VERSION)
    arrays, info = checkpoint.arrays, checkpoint.info
    with parsing(path, "a fit"):
        rig = native.unpack(
            {name.removeprefix("model."): array for name, array in arrays.items()}, info["model"]
        )
        views = tuple(map(_view, info["views"]))
        if checkpoint.version == 1:
            rig = native.from_version_1(rig)
            views = tuple(replace(view, controls=_renamed(view.controls, rig)) for view in views)
        hair = {name.removeprefix("hair."): each for name, each in arrays.items() if name.startswith("hair.")}
        vertices = rig.mean.vertices
        if rig.name == EMBEDDED_NAME and (model is None or model.name == EMBEDDED_NAME):
            # Each release may retrain the embedded head. A fit by an earlier one opens with its own rig.
            model = model or load_model()
            model = model if _is_same(model, rig) else None
        if model and not _is_same(model, rig):
            raise ShapeliftError(f"was fitted with another model ({rig.name}). Give that one, or none.")
        return Head(
            model or rig,
            Mesh(arrays["neutral"].reshape(vertices.shape), rig.mean.faces),
            arrays["shape"],
            arrays["albedo"],
            arrays["vertex_colors"].reshape(vertices.shape),
            arrays["vertex_confidence"].reshape(len(vertices)),
            arrays.get("texture"),
            arrays.get("filled"),
            views,
            info["cost"],
            tuple(info["notes"]),
            Hair(**hair) if hair else None,
        )


def _is_same(model: FaceModel, other: FaceModel) -> bool:
    ours, theirs = model.mean.vertices, other.mean.vertices
    return ours.shape == theirs.shape and np.allclose(ours, theirs)


def _renamed(weights: Mapping[str, float], model: FaceModel) -> dict[str, float]:
    """Weights under the model's names. Two sides that became one control give it their mean."""
    if weights.keys() <= model.controls.keys():
        return dict(weights)
    shares = {name: [w for old, w in weights.items() if arkit_name(old) == name] for name in model.controls}
    return {name: float(np.mean(found or 0)) for name, found in shares.items()}


def _from_mesh_file(path: StrPath, extension: str) -> Head:
    content, empty = load(path), np.zeros(0)
    mesh = Mesh(content.mesh.vertices / (gltf.METRES if extension == "glb" else 1), content.mesh.faces)
    model = FaceModel(
        mesh, empty, albedo_mean=content.vertex_colors, uv=content.uv, uv_faces=content.uv_faces
    )
    note = "A mesh file is drawn without morph targets. Expressions and the photo's light need a saved fit."
    unknown = np.zeros(len(mesh.vertices))
    return Head(model, mesh, empty, empty, model.albedo(), unknown, content.texture, notes=(note,))


def _view(fields: dict) -> View:
    def tuples(values: dict) -> dict:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}

    camera, light = Camera(**tuples(fields["camera"])), Light(**tuples(fields["light"]))
    return View(
        camera, light, np.array(fields["expression"], float), fields["controls"], fields["landmark_error"]
    )
