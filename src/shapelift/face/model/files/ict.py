"""ICT-FaceKit: a folder with one OBJ file for the mean, for each identity mode and for each expression."""

import json
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import read_bytes, read_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.core.progress import track
from shapelift.face.model.morphable import FaceModel, Region, at_vertices

NEUTRAL = "generic_neutral_mesh.obj"
_MM_PER_CM = 10
_VERTEX_COUNT = 26_719
# Where each part ends. After the eyeballs come tear films and eyelashes, which need a transparent shader.
_PARTS = (
    (6706, Region.FACE),
    (11_248, Region.HEAD),
    (17_039, Region.CAVITY),
    (21_451, Region.TEETH),
    (24_591, Region.EYES),
)
_EXPRESSION_SIGMA = 0.25  # of a named expression's full strength


def read(folder: Path) -> FaceModel:
    folder = next(iter(sorted(folder.glob(f"*/{NEUTRAL}"))), folder / NEUTRAL).parent
    neutral = read_mesh(folder / NEUTRAL, texture=True)
    with parsing(folder / "vertex_indices.json", "ICT-FaceKit's index"):
        index = json.loads(read_text(folder / "vertex_indices.json"))
        names, landmarks = list(index["expressions"]), np.array(index["idx_to_landmark_verts"], np.int64)
    vertices, faces = neutral.mesh.vertices, neutral.mesh.faces
    identities = sorted(folder.glob("identity[0-9][0-9][0-9].obj"))
    if not identities:
        raise ShapeliftError("has no identity000.obj. Copy the whole of ICT-FaceKit's FaceXModel folder.")

    regions = np.zeros(len(vertices), np.uint8)
    if len(vertices) == _VERTEX_COUNT:
        ends, labels = zip(*_PARTS, strict=True)
        regions = np.repeat(labels, np.diff(ends, prepend=0))
    kept = (faces < len(regions)).all(axis=1)
    files = [*identities, *(folder / f"{Path(name).name}.obj" for name in names)]
    modes = np.empty((len(files), len(regions), 3), np.float32)
    for mode, file in zip(modes, track(files, "Reading the model"), strict=True):
        mode[:] = (_positions(file, len(vertices)) - vertices)[: len(regions)] * _MM_PER_CM
    uv, uv_faces = None, None
    if neutral.uv is not None and neutral.uv_faces is not None:
        uv, uv_faces = _one_atlas(neutral.uv, neutral.uv_faces[kept], faces[kept], regions)
    return FaceModel(
        Mesh(vertices[: len(regions)] * _MM_PER_CM, faces[kept]),
        shape_basis=modes[: len(identities)],
        expression_basis=modes[len(identities) :] * _EXPRESSION_SIGMA,
        controls=dict(zip(names, np.eye(len(names)) / _EXPRESSION_SIGMA, strict=True)),
        uv=uv,
        uv_faces=uv_faces,
        regions=regions,
        landmarks={"ibug68": at_vertices(faces[kept], landmarks)},
        name="ICT-FaceKit",
    )


def _positions(file: Path, count: int) -> np.ndarray:
    """Only the vertices of an OBJ file: there are over 150, and all repeat the same faces."""
    with parsing(file, "one of ICT-FaceKit's meshes"):
        lines = [line[2:] for line in read_bytes(file).splitlines() if line.startswith(b"v ")]
        return np.loadtxt(lines, usecols=(0, 1, 2)).reshape(count, 3)


def _one_atlas(
    uv: np.ndarray, uv_faces: np.ndarray, faces: np.ndarray, regions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pack the tiles, which are one for each material: the face large, the others round it."""
    tiles = np.floor(uv[uv_faces].mean(axis=1))
    groups = np.unique(tiles @ (1, 100), return_inverse=True)[1]
    # The eyeballs share their tiles, and each has two layers: the sclera and, behind it, the iris.
    eyes = regions[faces[:, 0]] == Region.EYES
    if eyes.any():
        part_ends = faces[eyes].min() + np.cumsum([770, 800, 770])
        groups[eyes] = groups.max() + 1 + np.searchsorted(part_ends, faces[eyes, 0], side="right")
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() == 0:
        return uv - tiles[0], uv_faces
    # Rows of (left, bottom, side) in eighths: the face, the back of the head, then the small parts.
    cells = [(0, 2, 6), (0, 0, 2), *((x, y, 1) for x in range(2, 6) for y in (0, 1))]
    cells = np.array([*cells[: groups.max() + 1 - 4 * eyes.any()], *((6, y, 2) for y in (0, 2, 4, 6))]) / 8
    keys, packed_faces = np.unique(groups[:, None] * len(uv) + uv_faces, return_inverse=True)
    group, rows = np.divmod(keys, len(uv))
    origins = tiles[np.unique(groups, return_index=True)[1]]
    inside = 0.01 + 0.98 * np.clip(uv[rows] - origins[group], 0, 1)
    return cells[group, :2] + cells[group, 2:] * inside, packed_faces.reshape(-1, 3)
