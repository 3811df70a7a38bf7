"""`face build` on scans whose true correspondence is known, and the embedded model fitted to scans in 3D."""

import time
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from corpora.faces import ict_file, scan
from shapelift import face
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import sample_surface
from shapelift.face.building.alignment import align
from shapelift.face.building.registration import Target, register
from shapelift.face.building.scans import Scan
from shapelift.face.model.icp import Placement, Planes, PointToPlaneIcp, best_similarity
from shapelift.face.model.schemes import Anchors

AVERAGES = [f"facefuns_avg_{name}" for name in ("f26", "f46", "f66", "m18", "m36", "m56")]
OTHERS = ["facefuns_example", "lee_perry_smith", "meshmonk_demoface"]
FACE_RADIUS_MM = 75


def disturbed(content: MeshFile, rng: np.random.Generator) -> tuple[MeshFile, np.ndarray]:
    """The scan shuffled, turned by about 30 degrees and moved; and its vertices in their true order."""
    mesh = content.mesh
    moved = Rotation.from_rotvec(rng.normal(0, 0.3, 3)).apply(mesh.vertices.copy()) + rng.normal(0, 50, 3)
    order, face_order = rng.permutation(len(moved)), rng.permutation(len(mesh.faces))
    shuffled = Mesh(moved[order], np.argsort(order)[mesh.faces][face_order])
    return replace(content, mesh=shuffled, uv_faces=content.uv_faces[face_order]), moved


def on_face(mesh: Mesh, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Which points face forwards within 75 mm of the nose tip of an upright scan."""
    tip = mesh.vertices[np.unique(mesh.faces)]
    tip = tip[tip[:, 2].argmax()]
    return (np.linalg.norm(points - tip, axis=1) < FACE_RADIUS_MM) & (normals[:, 2] > 0)


def correspondence_error(truths: list[Mesh], registered: list[Mesh], region: np.ndarray) -> float:
    """Carry each scan's face to each other through the registered meshes: the mean miss in mm."""
    errors = []
    places = [
        SurfaceIndex(ours).closest(truth.vertices[region])[0]
        for truth, ours in zip(truths, registered, strict=True)
    ]
    for first, second in permutations(range(len(truths)), 2):
        misses = places[first].positions(registered[second]) - truths[second].vertices[region]
        errors.append(np.linalg.norm(misses, axis=1).mean())
    return float(np.mean(errors))


def measure_correspondence(textured: bool, baseline: bool = True) -> None:
    rng, originals = np.random.default_rng(0), [scan(name) for name in AVERAGES]
    scans, moved = zip(*(disturbed(each, rng) for each in originals), strict=True)
    scans = [each if textured else MeshFile(each.mesh) for each in scans]
    upright = originals[0].mesh
    truths = [Mesh(vertices, upright.faces) for vertices in moved]
    region = np.flatnonzero(on_face(upright, upright.vertices, upright.vertex_normals))[::4]
    start = time.process_time()
    built = face.build(scans, jobs=1)
    seconds, model = (time.process_time() - start) / len(scans), face.load_model()
    ours = [Mesh(each.pose(each.vertices), model.mean.faces) for each in built.scans]
    kind, error = "textured" if textured else "untextured", correspondence_error(truths, ours, region)
    print(f"Correspondence, {kind}: {error:.2f} mm, {seconds:.1f} s a scan")
    if baseline:
        plain = [register(Target(each, align(each, model)), model, flow=False) for each in map(Scan, scans)]
        meshes = [Mesh(each.pose(each.vertices), model.mean.faces) for each in plain]
        print(
            f"  baseline, landmarks and closest points: {correspondence_error(truths, meshes, region):.2f} mm"
        )


def direct_fit_error(model: face.FaceModel, content: MeshFile, start: np.ndarray) -> float:
    """Mean distance in mm from the scan's face to the best neutral head, started at (68, 3) landmarks."""
    mesh, icp = (
        content.mesh,
        PointToPlaneIcp(replace(model, expression_basis=model.expression_basis[:0], controls={})),
    )
    samples = sample_surface(mesh, 20000, np.random.default_rng(0))
    points = samples.positions(mesh)
    points = points[on_face(mesh, points, mesh.face_normals[samples.faces])][:3000]
    pose = best_similarity(model.landmarks["ibug68"].positions(model.mean)[27:], start[27:])
    shape, placement = np.zeros(len(model.shape_basis)), Placement(pose, np.zeros(0))
    faces = model.mean.faces[
        model.in_region(face.Region.FACE, face.Region.EYES)[model.mean.faces].all(axis=1)
    ]
    for noise in (8, 4, 2, 1, 1, *[0.5] * 7, None):
        head = Mesh(placement.pose(model.vertices(shape)), faces)
        found, gaps = SurfaceIndex(head).closest(points)
        if noise:
            planes = Planes(
                Anchors(faces[found.faces], found.weights), points, head.face_normals[found.faces] / noise
            )
            shape, (placement,) = icp.step(shape, [placement], [planes])
    return float(gaps.mean())


def measure_direct_fits() -> None:
    ours, ict, errors = face.load_model(), face.load_model(ict_file(), complete=False), []
    for name in AVERAGES + OTHERS:
        content = scan(name)
        start = align(Scan(content), ours).pose(ours.landmarks["ibug68"].positions(ours.mean))
        errors.append([direct_fit_error(model, content, start) for model in (ours, ict)])
        print("Direct fit to {}: {:.2f} mm; ICT-FaceKit {:.2f} mm".format(name, *errors[-1]))
    print("Direct fit, mean: {:.2f} mm; ICT-FaceKit {:.2f} mm".format(*np.mean(errors, axis=0)))


if __name__ == "__main__":
    measure_correspondence(textured=True)
    measure_correspondence(textured=False)
    measure_direct_fits()
