"""One picture of a built model: its variance curves, its leave-one-out error and its first modes."""

from typing import TYPE_CHECKING

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.pictures import contact_sheet, draw_curves
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light
from shapelift.face.rendering.renderer import render_mesh

if TYPE_CHECKING:
    from shapelift.face.building.pipeline import Build

_MODES, _DEVIATIONS, _SIDE = 3, 2, 200
_SIDE_LIGHT = Light(ambient=(0.2, 0.2, 0.2), directed=(0.85, 0.85, 0.85), azimuth=-25, elevation=30)


def draw_build(built: "Build") -> np.ndarray:
    model = built.model
    measured = np.mean([scan.measured for scan in built.scans if scan.measured is not None], axis=0) > 0.5
    low, high = model.mean.vertices[measured].min(axis=0), model.mean.vertices[measured].max(axis=0)
    size = 1.35 * float((high - low).max())
    camera = Camera((_SIDE, _SIDE), 5 * _SIDE, 5 * size, yaw=20, pivot=tuple((low + high) / 2))
    pictures, captions = [], []
    for kind, basis in (("shape", model.shape_basis), ("albedo", model.albedo_basis)):
        for mode in range(min(_MODES, len(basis))):
            for amount in (-_DEVIATIONS, _DEVIATIONS):
                coefficients = amount * np.eye(mode + 1)[mode]
                if kind == "shape":
                    head = Mesh(model.vertices(coefficients), model.mean.faces)
                    pictures.append(render_mesh(head, camera, _SIDE_LIGHT))
                else:
                    pictures.append(
                        render_mesh(MeshFile(model.mean, vertex_colors=model.albedo(coefficients)), camera)
                    )
                captions.append(f"{kind} {mode + 1}: {amount:+} sd")

    shares = {"shape": built.shape_variance, "albedo": built.albedo_variance}
    curves = {
        name: (range(len(each) + 1), [0, *100 * each.cumsum()]) for name, each in shares.items() if len(each)
    }
    errors = {"leave-one-out error, mm": (range(len(built.leave_one_out)), built.leave_one_out.tolist())}
    charts = [
        draw_curves(curves, "components (variance held, %)", 612),
        draw_curves(errors, "components", 612),
    ]
    rows = [contact_sheet(charts), contact_sheet(pictures, captions, 2 * _MODES)]
    width = max(row.shape[1] for row in rows)
    return np.vstack(
        [np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0)), constant_values=255) for row in rows]
    )
