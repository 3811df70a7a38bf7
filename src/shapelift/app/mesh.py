"""The mesh workspace."""

from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from shapelift import mesh
from shapelift.app import jobs
from shapelift.app.store import Store
from shapelift.app.transfer import download, floats, integers, private_folder, uploads

if TYPE_CHECKING:
    from shapelift import Mesh

_HEAT_STEPS = 3  # entries of the legend

routes = APIRouter(prefix="/api/mesh")
_hierarchies: "Store[mesh.Hierarchy]" = Store("mesh", 4)
_predictions: "Store[mesh.Prediction]" = Store("prediction", 4)


def _scene(shape: "Mesh", frame: "Mesh") -> dict[str, Any]:
    vertices = (shape.vertices - frame.bounds.mean(axis=0)) * 2 / frame.diagonal
    return {"vertices": floats(vertices), "faces": integers(shape.faces)}


class Opening(BaseModel):
    file: str | None = None
    """None for the example."""
    base: int | None = None
    depth: int | None = None


@routes.post("/open")
def open_file(request: Opening) -> dict[str, str]:
    import numpy as np

    from shapelift.core.mesh_files import MESH_FORMATS
    from shapelift.core.pictures import heat_colors, palette

    def work(_: jobs.Job) -> dict[str, Any]:
        if request.file is None:
            from shapelift.demo.examples import creature

            hierarchy = mesh.remesh(creature(), request.base, request.depth)
        else:
            with uploads[request.file].on_disk() as path:
                hierarchy = mesh.remesh(path, request.base, request.depth)
        source, error, shares = hierarchy.source.mesh, hierarchy.error, np.linspace(0, 1, _HEAT_STEPS)
        heat = heat_colors(hierarchy.vertex_errors / max(error.max, 0.01))
        return {
            "key": _hierarchies.add(hierarchy),
            "input": _scene(source, source),
            "levels": [_scene(level, source) for level in hierarchy.levels],
            "patches": floats(palette(len(hierarchy.base.faces))),
            "heat": floats(heat),
            "legend": [
                (f"{share * error.max:.2f}% of the diagonal", heat_colors(share).tolist()) for share in shares
            ],
            "notes": [
                *(hierarchy.notes or ["No repairs were needed."]),
                f"Error: mean {error.mean:.3f}%, max {error.max:.2f}%.",
            ],
            "formats": MESH_FORMATS,
        }

    return jobs.start(work)


class About(BaseModel):
    key: str


class Pick(About):
    level: int = Field(ge=0)
    face: int = Field(ge=0)
    kernel_size: int
    dilation: int


@routes.post("/footprint")
def footprint(request: Pick) -> list[int]:
    level = _hierarchies[request.key].levels[request.level]
    return mesh.footprint(level, request.face, request.kernel_size, request.dilation).tolist()


class Labelling(About):
    file: str | None = None
    """The run's weights; None to train the example."""


@routes.post("/predict")
def predict(request: Labelling) -> dict[str, str]:
    from shapelift.core.pictures import palette

    def work(_: jobs.Job) -> dict[str, Any]:
        source = _hierarchies[request.key].source
        if request.file is None:
            from shapelift.demo.segmenter import train_segmenter

            with private_folder() as folder:
                model = train_segmenter(folder).model
        else:
            with uploads[request.file].on_disk() as path:
                model = mesh.load_model(path)
        found = model.predict(source)
        result: dict[str, Any] = {"notes": [*found.notes, f"Predicted: {found.summary}."]}
        if found.is_segmentation:
            legend = zip(found.classes, palette(len(found.classes)).tolist(), strict=True)
            result |= {"key": _predictions.add(found), "colors": floats(found.face_colors)}
            result["legend"] = [(f"label {name}", color) for name, color in legend]
        return result

    return jobs.start(work)


class Saving(About):
    name: str
    format: str


@routes.post("/download")
def save(request: Saving) -> Response:
    result = (_predictions if request.format == "labels" else _hierarchies)[request.key]
    return download(f"{request.name}.{request.format}", result.save)
