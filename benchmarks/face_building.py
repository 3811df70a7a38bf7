"""`face build` on scans whose true correspondence is known, and the embedded model fitted to scans in 3D."""

import time
from dataclasses import replace

import numpy as np

from corpora.face_scans import AVERAGES, OTHERS, correspondence_error, disturbed, on_face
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
        PointToPlaneIcp(replace(model, expression_basis=model.expression_basis[:0], controls={}, rig=None)),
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
