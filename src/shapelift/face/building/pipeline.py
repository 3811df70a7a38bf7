"""From scans to a morphable model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, files_in
from shapelift.core.limits import check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MESH_FORMATS, MeshFile
from shapelift.face.building.attributes import Labels, label_columns
from shapelift.face.building.correspondence import (
    ScanResult,
    align_corresponding,
    read_if_corresponding,
    register_all,
    vertex_areas,
)
from shapelift.face.building.scans import ScanSource
from shapelift.face.building.statistics import (
    Components,
    attribute_direction,
    leave_one_out,
    principal_components,
)
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.files import load_model, with_all_parts
from shapelift.face.model.morphable import FaceModel

MAX_SCANS = 5000
_FILLED_IN_WEIGHT = 1e-3  # what no scan shows follows the rest, and does not order the components


@dataclass(frozen=True, eq=False)
class Build:
    """A new model, and how well it describes its scans."""

    model: FaceModel
    scans: list[ScanResult]
    """One for each input, in order; those with an `error` were left out."""
    shape_variance: np.ndarray
    """(S,) the share of the variance in each component."""
    albedo_variance: np.ndarray
    """(A,) likewise."""
    leave_one_out: np.ndarray
    """(K + 1,) root mean square error in mm of a scan in a model of the others, with 0 to K components."""
    notes: tuple[str, ...]

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write the model as a `.safetensors` file."""
        return self.model.save(path)

    def registered(self, scan: ScanResult) -> MeshFile:
        """One of `scans` on the model's mesh, where the scan was. `measured` marks what lies on it."""
        if scan.pose is None or scan.vertices is None or scan.measured is None:
            raise ShapeliftError("was left out of the model, so it has no registered mesh.", scan.name)
        mesh = Mesh(scan.pose(scan.vertices), self.model.mean.faces)
        return MeshFile(
            mesh, vertex_colors=scan.colors, vertex_properties={"measured": scan.measured.astype("u1")}
        )

    def preview(self) -> np.ndarray:
        """(H, W, 3) uint8: the variance curves, the leave-one-out error and the first modes."""
        from shapelift.face.building.report import draw_build

        return draw_build(self)


def build(
    scans: StrPath | Sequence[ScanSource],
    *,
    components: int = 200,
    labels: StrPath | Labels | None = None,
    rounds: int = 2,
    register: bool = False,
    name: str = "model",
    jobs: int | None = None,
) -> Build:
    """Build a model with at most `components` of shape and of albedo from a folder or a list of scans.

    Meshes that all have the same faces are taken to be in correspondence, unless `register` is set.
    Other scans are put on the embedded template in `rounds` of bootstrapping. `labels` is a CSV file, or
    for each scan's name its attributes; a scan that is not a file is named by its place, from "0".
    """
    if components < 1 or rounds < 1:
        raise ShapeliftError("components and rounds must each be at least 1.")
    sources = scan_sources([scans] if isinstance(scans, str | PathLike) else scans)
    results = [
        ScanResult(str(index if isinstance(source, Mesh | MeshFile) else source))
        for index, source in enumerate(sources)
    ]
    columns, unmatched = label_columns(labels, [result.name for result in results]) if labels else ({}, ())

    base, notes = load_model(), list(unmatched)
    first = None if register else read_if_corresponding(sources, results)
    if first is None:
        register_all(sources, results, base, rounds, jobs)
    for result in results:
        if result.error:
            result.error.path = result.name
    kept = np.array([result.error is None for result in results])
    if kept.sum() < 2:
        reasons = "".join(f"\n  {result.error}" for result in results if result.error)
        raise ShapeliftError(f"a model needs at least two usable scans, and there are {kept.sum()}.{reasons}")
    if first is not None:
        notes.append("The meshes share their faces, so they were taken to be in correspondence.")
        notes += align_corresponding(first, results, base)
        if not np.array_equal(first.mesh.faces, base.mean.faces):
            base = FaceModel(first.mesh, np.zeros((0, 0, 3)))
    columns = {key: column[kept] for key, column in columns.items()}
    return _summarize(results, replace(base, name=name), components, columns, notes)


def scan_sources(inputs: Sequence[ScanSource]) -> list[ScanSource]:
    """The inputs, with each folder replaced by the mesh files in it."""
    sources: list[ScanSource] = []
    for each in inputs:
        if isinstance(each, Mesh | MeshFile) or not Path(each).is_dir():
            sources.append(each)
        elif found := files_in(each, MESH_FORMATS):
            sources += found
        else:
            raise ShapeliftError(
                f"holds no scans. Use files of these formats: {', '.join(MESH_FORMATS)}.", each
            )
    check_limit(len(sources), MAX_SCANS, "scans", "Build from a sample of them.")
    return sources


def _summarize(
    results: list[ScanResult], base: FaceModel, limit: int, columns: dict[str, np.ndarray], notes: list[str]
) -> Build:
    usable = [result for result in results if result.error is None]
    shapes = np.array([result.vertices for result in usable])
    colors = np.array([result.colors for result in usable if result.colors is not None])
    coverage = np.mean(np.array([result.measured for result in usable]), axis=0)
    areas = vertex_areas(Mesh(shapes.mean(axis=0), base.mean.faces))
    importance = areas * np.where(coverage > 0.5, coverage, _FILLED_IN_WEIGHT)
    importance /= importance.sum()

    shape = principal_components(shapes, limit, importance)
    if not len(shape.basis):
        raise ShapeliftError("the scans all have one shape. Give scans of different people.")
    albedo = principal_components(colors, limit, importance) if len(colors) else None
    if 0 < len(colors) < len(usable):
        notes.append(f"The albedo comes from the {len(colors)} of {len(usable)} scans that have colours.")
    if (share := areas @ (coverage > 0.5) / areas.sum()) < 0.9:
        notes.append(
            f"The scans cover {share:.0%} of the template. The rest is filled in from the embedded model."
        )
    model = replace(
        base,
        mean=Mesh(shape.mean, base.mean.faces),
        shape_basis=shape.basis,
        subpopulation=None,
        side_bias=None,
        expression_basis=base.expression_basis_for(shape.mean),
        albedo_mean=albedo.mean if albedo else None,
        albedo_basis=albedo.basis if albedo else np.zeros((0, 0, 3)),
        attributes=_attributes(columns, usable, shape, albedo),
        info={"scans": len(usable)} | ({"template": dict(base.info)} if base.info else {}),
    )
    if flat := [name for name in columns if name not in model.attributes]:
        notes.append(f"Left out, since they do not vary among the scans: {', '.join(flat)}.")
    model = replace(model, segments=_segments(model))
    errors = leave_one_out(shapes, len(shape.basis), importance)
    return Build(
        model, results, shape.explained, albedo.explained if albedo else np.zeros(0), errors, tuple(notes)
    )


def _segments(model: FaceModel) -> np.ndarray | None:
    """The paper's four segments, if the model is a face."""
    whole = model if "ibug68" in model.landmarks else with_all_parts(model)
    if "ibug68" not in whole.landmarks or np.isnan(whole.landmarks["ibug68"].weights[17:]).any():
        return None
    return Anatomy(whole).segments


def _attributes(
    columns: dict[str, np.ndarray], usable: list[ScanResult], shape: Components, albedo: Components | None
) -> dict[str, np.ndarray]:
    colored = np.array([result.colors is not None for result in usable])
    albedo_scores = albedo.scores if albedo else np.zeros((0, 0))
    return {
        name: np.r_[
            attribute_direction(shape.scores, labels), attribute_direction(albedo_scores, labels[colored])
        ]
        for name, labels in columns.items()
        if len(np.unique(labels[np.isfinite(labels)])) > 1
    }
