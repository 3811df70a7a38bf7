"""Heads as mesh files, and the fit file, which opens again without the model that made it."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, format_of
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, gltf, read_mesh, write_mesh
from shapelift.face.head.head import Head, View
from shapelift.face.model.controls import arkit_name
from shapelift.face.model.files import native
from shapelift.face.model.morphable import FaceModel
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light

HEAD_FORMATS = ("glb", "obj", "ply", "stl", "safetensors")

_KIND, _VERSION = "face-fit", 2
_METRES = 1e-3
_UNNAMED_TARGETS = 10
_STILL = 0.02  # millimetres


def write_head(path: StrPath, head: Head) -> None:
    extension = format_of(path, HEAD_FORMATS)
    if extension == "safetensors":
        _write_fit(path, head)
    elif extension == "glb":
        mesh = Mesh(head.neutral.vertices * _METRES, head.neutral.faces)
        gltf.write(path, replace(head.surface(), mesh=mesh), _morph_targets(head))
    elif extension == "obj":
        write_mesh(path, head.surface())
    else:
        write_mesh(path, MeshFile(head.posed(), vertex_colors=head.vertex_colors))


def _morph_targets(head: Head) -> list[gltf.MorphTarget]:
    """The mesh is neutral, and the targets' default weights give it the photo's expression."""
    if head.model.controls:
        weights = head.views[0].controls if head.views else {}
        targets = [(name, offsets, weights.get(name, 0)) for name, offsets in head.expression_offsets.items()]
    else:
        own = head.posed().vertices - head.neutral.vertices
        targets = [("photo", own, 1)] if own.any() else []
        components = enumerate(head.model.expression_basis[:_UNNAMED_TARGETS])
        targets += [(f"expression{index:02}", 2 * offsets, 0) for index, offsets in components]
    return [gltf.MorphTarget(name, _sparse(offsets) * _METRES, weight) for name, offsets, weight in targets]


def _sparse(offsets: np.ndarray) -> np.ndarray:
    """The file leaves out the vertices that stand still."""
    return offsets * (np.abs(offsets).max(axis=1, keepdims=True) > _STILL)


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
    views = [asdict(view) | {"expression": view.expression.tolist()} for view in head.views]
    info = {"model": model_info, "views": views, "cost": head.cost, "notes": head.notes}
    save_checkpoint(path, _KIND, _VERSION, arrays, info)


def load_head(path: StrPath, model: FaceModel | None = None) -> Head:
    """Open what `Head.save` wrote. Only `with_identity` and `with_attribute` need the fit's `model`."""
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
        vertices = rig.mean.vertices
        if model and (
            model.mean.vertices.shape != vertices.shape or not np.allclose(model.mean.vertices, vertices)
        ):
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
        )


def _renamed(weights: Mapping[str, float], model: FaceModel) -> dict[str, float]:
    """Weights under the model's names. Two sides that became one control give it their mean."""
    if weights.keys() <= model.controls.keys():
        return dict(weights)
    shares = {name: [w for old, w in weights.items() if arkit_name(old) == name] for name in model.controls}
    return {name: float(np.mean(found or 0)) for name, found in shares.items()}


def _from_mesh_file(path: StrPath, extension: str) -> Head:
    content, empty = read_mesh(path, texture=True), np.zeros(0)
    mesh = Mesh(content.mesh.vertices / (_METRES if extension == "glb" else 1), content.mesh.faces)
    model = FaceModel(
        mesh, empty, albedo_mean=content.vertex_colors, uv=content.uv, uv_faces=content.uv_faces
    )
    note = (
        "A mesh file is drawn without morph targets. For expressions and the photo's light, use --save-fit."
    )
    unknown = np.zeros(len(mesh.vertices))
    return Head(model, mesh, empty, empty, model.albedo(), unknown, content.texture, notes=(note,))


def _view(fields: dict) -> View:
    def tuples(values: dict) -> dict:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}

    camera, light = Camera(**tuples(fields["camera"])), Light(**tuples(fields["light"]))
    return View(
        camera, light, np.array(fields["expression"], float), fields["controls"], fields["landmark_error"]
    )
