"""Bringing a set of scans into correspondence, in millimetres and in one pose."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from shapelift.core.batch import run_batch
from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.progress import track
from shapelift.face.building.alignment import Alignment, align, unit_of
from shapelift.face.building.registration import Registration, Target, register
from shapelift.face.building.scans import Scan, ScanSource
from shapelift.face.building.statistics import principal_components
from shapelift.face.model.files import load_model
from shapelift.face.model.icp import Similarity, best_similarity
from shapelift.face.model.morphable import FaceModel, at_vertices

_BOOTSTRAP_COMPONENTS = 20
_SCANS_A_COMPONENT = 4  # with more components, the model would hand a scan its own errors back
_MOST_UNEXPLAINED = 0.2  # of the variance of a mesh's vertices, after the best similarity


@dataclass(eq=False)
class ScanResult:
    """What became of one scan."""

    name: str
    error: ShapeliftError | None = None
    """Why it was left out."""
    vertices: np.ndarray | None = None
    """(V, 3) its shape on the model's mesh, in millimetres and in the model's frame."""
    colors: np.ndarray | None = None
    """(V, 3) sRGB, if it has any."""
    measured: np.ndarray | None = None
    """(V,) mask of the vertices that lie on the scan. The others are filled in."""
    pose: Similarity | None = None
    """Call it to take `vertices` to the scan's own frame and unit."""
    misfit: float | None = None
    """Mean distance in mm from the middle of the face to the embedded model's nearest head."""
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)


def register_all(
    sources: Sequence[ScanSource], results: list[ScanResult], guide: FaceModel, rounds: int, jobs: int | None
) -> None:
    """Fill in `results` by bootstrapping (the paper's section 5.2): each round's model starts the next."""
    reference = None
    alignments: dict[int, Alignment] = {}
    done: dict[int, Registration] = {}
    for number in range(rounds):
        waiting = [index for index, result in enumerate(results) if result.error is None]
        items = [(sources[index], alignments.get(index)) for index in waiting]
        task, done = f"Registering, round {number + 1} of {rounds}", {}
        outcomes = run_batch(partial(_register_one, reference), items, jobs=jobs, task=task)
        for index, outcome in zip(waiting, outcomes, strict=True):
            if isinstance(outcome, ShapeliftError):
                results[index].error = outcome
            else:
                alignments[index], done[index], seconds = outcome
                results[index].seconds += seconds
                if number == 0:  # later models have seen the scan, and flatter it
                    results[index].misfit = done[index].misfit
        if len(done) < 2:
            break
        reference = _next_reference(list(done.values()), guide) if number + 1 < rounds else None
    for index, found in done.items():
        result = results[index]
        result.colors, result.measured = found.colors, found.measured
        _set_shape(result, found.vertices, found.pose)


def read_if_corresponding(sources: Sequence[ScanSource], results: list[ScanResult]) -> MeshFile | None:
    """If all readable scans have the same faces, fill in `results` as they are, and return the first."""
    first, read = None, []
    for source, result in track(list(zip(sources, results, strict=True)), "Reading"):
        try:
            scan = Scan.open(source)
        except ShapeliftError as error:
            result.error = error
            continue
        first, mesh = first or scan.content, scan.mesh
        if not _correspond(first.mesh, mesh):
            return None
        corners = at_vertices(mesh.faces, np.minimum(np.arange(len(mesh.vertices)), mesh.faces.max()))
        read.append(
            (result, mesh.vertices, scan.colors(corners).astype(np.float32) if scan.is_colored else None)
        )
    for result, vertices, colors in read:
        result.vertices, result.colors, result.measured = vertices, colors, np.ones(len(vertices), bool)
    return first


def align_corresponding(first: MeshFile, results: list[ScanResult], guide: FaceModel) -> list[str]:
    """Bring meshes that share their faces into one pose, facing +Z if they are faces. Returns notes."""
    usable, notes = [result for result in results if result.vertices is not None], []
    areas = vertex_areas(first.mesh)
    try:
        mean, is_face = align(Scan(first), guide).pose.undo(first.mesh.vertices), True
    except ShapeliftError:
        mean, is_face = first.mesh.vertices, False
        notes.append("No face was found on the meshes, so the model keeps the first one's frame and unit.")
    shapes = [np.asarray(result.vertices) for result in usable]
    for _ in range(2):
        poses = [best_similarity(mean, shape, areas) for shape in shapes]
        mean = np.mean([pose.undo(shape) for pose, shape in zip(poses, shapes, strict=True)], axis=0)
    for result, shape, pose in zip(usable, shapes, poses, strict=True):
        _set_shape(result, pose.undo(shape), pose, unit_of if is_face else lambda _: ("", 1.0))
    return notes


def vertex_areas(mesh: Mesh) -> np.ndarray:
    return mesh.sum_at_vertices(mesh.face_areas[:, None] / 3)[:, 0]


def _correspond(first: Mesh, second: Mesh) -> bool:
    """Loose triangles, as in STL, share their faces whenever they are as many, so shapes must agree too."""
    if len(first.vertices) != len(second.vertices) or not np.array_equal(first.faces, second.faces):
        return False
    misses = best_similarity(first.vertices, second.vertices)(first.vertices) - second.vertices
    return bool(misses.var(axis=0).sum() < _MOST_UNEXPLAINED * second.vertices.var(axis=0).sum())


def _set_shape(
    result: ScanResult,
    vertices: np.ndarray,
    pose: Similarity,
    units: Callable[[float], tuple[str | None, float]] = unit_of,
) -> None:
    """Give a head of usual size its true size back, where its unit is plain."""
    name, millimetres = units(pose.scale)
    if name is None:
        result.notes.append(
            "Its unit is none of mm, cm, m or inches, so it was scaled to a usual head's size."
        )
    elif millimetres != 1:
        result.notes.append(f"Its unit was taken to be {name}.")
    growth, center = pose.scale * millimetres, np.median(vertices, axis=0)
    result.vertices = (center + growth * (vertices - center)).astype(np.float32)
    result.pose = replace(pose, scale=1 / millimetres, shift=pose(center * (1 - 1 / growth)))


def _register_one(
    reference: FaceModel | None, item: tuple[ScanSource, Alignment | None]
) -> tuple[Alignment, Registration, float]:
    scan, model = Scan.open(item[0]), reference or load_model()
    start = time.perf_counter()
    alignment = item[1] or align(scan, model)
    return alignment, register(Target(scan, alignment), model), time.perf_counter() - start


def _next_reference(registrations: list[Registration], guide: FaceModel) -> FaceModel:
    """The scans' own mean, colour and leading components, with the guide's for what they do not span."""
    limit = min(_BOOTSTRAP_COMPONENTS, len(registrations) // _SCANS_A_COMPONENT)
    shapes = principal_components(np.array([each.vertices for each in registrations]), limit)
    colors = [each.colors for each in registrations if each.colors is not None]
    return replace(
        guide,
        mean=Mesh(shapes.mean, guide.mean.faces),
        subpopulation=None,
        side_bias=None,
        shape_basis=np.concatenate([shapes.basis, guide.shape_basis]),
        albedo_mean=np.mean(colors, axis=0) if colors else guide.albedo_mean,
        albedo_basis=guide.albedo_basis[:0],
    )
