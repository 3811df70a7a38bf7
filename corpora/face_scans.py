"""The test scans whose true correspondence is known, and the error of a registration of them."""

from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.nearest import SurfaceIndex

AVERAGES = [f"facefuns_avg_{name}" for name in ("f26", "f46", "f66", "m18", "m36", "m56")]
OTHERS = ["facefuns_example", "lee_perry_smith", "meshmonk_demoface"]
TEXTURED = [*AVERAGES, *OTHERS[:2]]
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
