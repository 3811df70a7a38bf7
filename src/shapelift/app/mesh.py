"""The mesh workspace: opening, remeshing, and the surface on screen."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

import shapelift
from shapelift import mesh
from shapelift.app import jobs
from shapelift.app.files import File, exported, private_folder, shown_notes
from shapelift.app.replies import packed, surface
from shapelift.app.store import store

_LEGEND_ENTRIES = 4
_LEAST_SHOWN_ERROR = 0.01  # %; below it, the colours would show only rounding
_PALETTE_SIZE = 997  # a prime, so that patches of one colour form no pattern

routes = APIRouter(prefix="/api/mesh")


@dataclass(frozen=True)
class Opened:
    name: str
    content: "mesh.MeshFile"


@dataclass(frozen=True)
class _Remeshed:
    hierarchy: "mesh.Hierarchy"
    levels: "dict[int, mesh.Hierarchy]" = field(default_factory=dict)
    """Each is fitted once, so that what is saved is what was shown."""

    def level(self, depth: int) -> "mesh.Hierarchy":
        if depth not in self.levels:
            self.levels[depth] = self.hierarchy.level(depth)
        return self.levels[depth]


def item(name: str, file: str, content: "mesh.MeshFile", labels: Any = None) -> dict[str, Any]:
    """`Item` in state.js, with the labels that came with the mesh."""
    return {
        "key": store.add(Opened(name, content)),
        "file": file,
        "name": name,
        "polygons": content.polygon_count,
        "isColored": content.is_colored,
        "notes": shown_notes(content.notes),
        "labels": labels,
    }


@routes.post("/palette")
def palette() -> Response:
    return packed(shapelift.palette(_PALETTE_SIZE))


class Opening(BaseModel):
    keys: list[str]
    """Meshes, with their materials, textures, buffers and STEM.labels."""


@routes.post("/open")
def open_files(request: Opening) -> str:
    files = {key: store.get(key, File) for key in request.keys}

    def read(key: str, folder: Path) -> dict[str, Any]:
        path = folder / files[key].name
        content, beside = mesh.load(path), path.with_suffix(".labels")
        labels = mesh.read_labels(beside, content).faces if beside.exists() else None
        return item(path.name, key, content, labels)

    def work(_: jobs.Job) -> dict[str, Any]:
        # With no mesh among them, the first file's reader says what is wrong.
        keys = [key for key, file in files.items() if file.format in mesh.MESH_FORMATS] or request.keys[:1]
        outcomes = []
        with private_folder() as folder:
            for file in files.values():
                file.write(folder)
            for key in shapelift.track(keys, "Reading"):
                files[key].write(folder)  # again, since a dropped folder may hold two meshes of one name
                outcomes.append(shapelift.attempt(lambda key: read(key, folder), key))
        for key in files:
            store.discard(key)
        meshes, refusals = jobs.sorted_out(outcomes)
        return {"meshes": meshes, "refusals": refusals}

    return jobs.start(work)


@routes.post("/example")
def example() -> str:
    from shapelift.demo.examples import creature

    def work(_: jobs.Job) -> dict[str, Any]:
        return {"meshes": [item("creature", "example", mesh.as_content(creature()))]}

    return jobs.start(work)


class Remeshing(BaseModel):
    key: str
    base: int | None = None
    depth: int | None = None
    even: bool = False
    wrap: bool = False
    seed: int = 0


@routes.post("/remesh")
def remesh(request: Remeshing) -> str:
    opened = store.get(request.key, Opened)

    def work(_: jobs.Job) -> dict[str, Any]:
        with shapelift.about(opened.name):
            hierarchy = mesh.remesh(opened.content, **request.model_dump(exclude={"key"}))
        return {
            "key": store.add(_Remeshed(hierarchy, {hierarchy.depth: hierarchy})),
            "base": len(hierarchy.base.faces),
            "depth": hierarchy.depth,
            "notes": shown_notes(hierarchy.notes),
        }

    return jobs.start(work)


class Surface(BaseModel):
    key: str
    level: int | None = Field(ge=0)
    """None for the input."""

    def result(self) -> "mesh.Hierarchy":
        return store.get(self.key, _Remeshed).level(self.level or 0)

    def input(self) -> "mesh.MeshFile":
        return store.get(self.key, Opened).content


def _framed(content: "mesh.MeshFile", source: "shapelift.Mesh") -> dict[str, Any]:
    center = source.bounds.mean(axis=0)
    return surface(content, center, ((source.vertices - center) ** 2).sum(axis=1).max() ** 0.5 or 1)


@routes.post("/scene")
def scene(request: Surface) -> Response:
    import numpy as np

    if request.level is None:
        content = request.input()
        return packed(_framed(content, content) | {"polygons": content.face_polygons, "figures": []})
    result = request.result()
    error, quality = result.error, result.quality
    largest, shares = max(error.max, _LEAST_SHOWN_ERROR), np.linspace(0, 1, _LEGEND_ENTRIES)
    return packed(
        _framed(result.content, result.source)
        | {
            "heat": shapelift.heat_colors(result.vertex_errors / largest),
            "legend": [
                (f"{share * largest:.2f}%", color)
                for share, color in zip(shares, shapelift.heat_colors(shares), strict=True)
            ],
            "figures": [
                ("Mean error", f"{error.mean:.3f}% of the size"),
                ("Largest error", f"{error.max:.2f}% of the size"),
                ("Well-shaped faces", f"{quality.well_shaped:.0%}"),
                ("Needles", f"{quality.needles:.1%}"),
            ],
        }
    )


class Pick(Surface):
    face: int = Field(ge=0)
    kernel_size: int
    dilation: int


@routes.post("/footprint")
def footprint(request: Pick) -> list[int]:
    return mesh.footprint(request.result().mesh, request.face, request.kernel_size, request.dilation).tolist()


class Export(Surface):
    name: str


@routes.post("/export")
def export(request: Export) -> str:
    shown = request.input() if request.level is None else request.result()
    return jobs.start(lambda _: exported(request.name, shown.save))
