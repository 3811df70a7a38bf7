"""The face data in the formats that users have it in, unpacked into the ignored cache."""

import csv
import json
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from corpora.face_photos import mediapipe_labels
from corpora.layout import CACHE, DATA
from shapelift.core.files import write_text
from shapelift.core.images import read_image
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, load

FACE = DATA / "face"
_TEMPLATE_TO_PIXELS = 2 / 3
_SCAN_UNITS = {"lee_perry_smith": 52}  # millimetres
_LABELLED = ("london/*/*.jpg", "portraits/*.jpg", "test_photos/*.jpg")


def ict_folder() -> Path:
    """ICT-FaceKit as its authors publish it, except that the modes' OBJ files do not repeat the faces."""
    if any((FACE / "ict_facekit").glob("**/identity000.obj")):
        return FACE / "ict_facekit"
    folder = CACHE / "data" / "ict_facekit"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        for name in ("generic_neutral_mesh.obj", "vertex_indices.json"):
            shutil.copyfile(FACE / "ict_facekit" / name, scratch / name)
        packed = np.load(FACE / "ict_facekit" / "ict_shapes.npz")
        neutral, unit = packed["neutral_cm"], packed["delta_unit_cm"]
        for kind in ("identity", "expression"):
            for name, delta in zip(packed[f"{kind}_names"], packed[f"{kind}_delta"], strict=True):
                values = tuple((neutral + delta * unit).ravel().tolist())
                (scratch / f"{name}.obj").write_text("v %.5f %.5f %.5f\n" * len(neutral) % values)
        scratch.rename(folder)
    return folder


def ict_file() -> Path:
    """The same model in our own format, which opens in a fraction of the time."""
    from shapelift.face.model.files import ict

    file = CACHE / "data" / "ict_facekit.safetensors"
    if not file.exists():
        ict.read(ict_folder()).save(file)
    return file


@cache
def mediapipe_points() -> dict[str, np.ndarray]:
    """MediaPipe's (478, 2) points for each photo, by its path under `FACE`."""
    labels = mediapipe_labels(FACE / "landmarks" / "mediapipe478.npz", FACE, *_LABELLED)
    return {name: points for name, points in labels.items() if "profile/" not in name}


def landmark_file(photo: str) -> Path:
    """The JSON file of 478 points for a photo such as "test_photos/nasa_collins.jpg"."""
    file = (CACHE / "data" / "landmarks" / photo).with_suffix(".json")
    if not file.exists():
        write_text(file, json.dumps(mediapipe_points()[photo].tolist()))
    return file


def scan(name: str) -> MeshFile:
    """One of the test scans in millimetres, with its texture if it has one."""
    files = [FACE / "scans" / f"{name}.{kind}" for kind in ("obj", "ply", "glb")]
    content = next((load(file) for file in files if file.exists()), None) or _packed_scan(name)
    if content.texture is None and content.uv is not None:
        content = replace(content, texture=read_image(FACE / "scans" / f"{name}.jpg").pixels)
    return replace(content, mesh=Mesh(content.mesh.vertices * _SCAN_UNITS.get(name, 1), content.mesh.faces))


def _packed_scan(name: str) -> MeshFile:
    arrays = dict(np.load(FACE / "scans" / f"{name}.npz"))
    if "faces" not in arrays:
        arrays = dict(np.load(FACE / "scans" / "facefuns_example.npz")) | arrays
    mesh = Mesh(arrays["vertices"], arrays["faces"])
    return MeshFile(mesh, uv=arrays.get("uv"), uv_faces=arrays.get("uv_faces"))


@dataclass(frozen=True)
class Shot:
    path: Path
    person: str
    view: str
    """"portrait", or the London folder's name."""

    @property
    def name(self) -> str:
        return self.path.relative_to(FACE).as_posix()

    @property
    def size(self) -> tuple[int, int]:
        with Image.open(self.path) as image:
            return image.size

    @property
    def is_profile(self) -> bool:
        return self.view.endswith("profile")

    @property
    def mediapipe(self) -> np.ndarray | None:
        """(478, 2) model-labelled points; profiles have none."""
        return mediapipe_points().get(self.name)

    @property
    def placed(self) -> np.ndarray | None:
        """(189, 2) human-placed points, which London's neutral front views have."""
        file = self.path.with_suffix(".tem")
        return np.loadtxt(file, skiprows=1, max_rows=189) * _TEMPLATE_TO_PIXELS if file.exists() else None


def photo_set(*, test: bool) -> list[Shot]:
    """The photos that may train, or those kept for tests: 15 London sitters and a tenth of the portraits."""
    london = [Shot(path, path.name[:3], path.parent.name) for path in sorted(FACE.glob("london/*/*.jpg"))]
    portraits = [Shot(path, path.stem, "portrait") for path in sorted(FACE.glob("portraits/*.jpg"))]
    held_out = sorted({shot.person for shot in london})[2::5][:15] + [shot.person for shot in portraits[::10]]
    return [shot for shot in london + portraits if (shot.person in held_out) == test]


def london_people() -> dict[str, dict[str, str]]:
    """Each sitter's row of the London set's table: `face_age`, `face_gender` and `face_eth`."""
    with (FACE / "london" / "london_info.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["face_id"]: row for row in csv.DictReader(file)}
