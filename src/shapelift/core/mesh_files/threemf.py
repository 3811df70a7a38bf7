"""3MF, through trimesh: the objects of the build, placed and in millimetres."""

import io
import re
import zipfile
from pathlib import Path

import trimesh
from trimesh.exchange.threemf import export_3MF

from shapelift.core.files import StrPath, write_bytes
from shapelift.core.limits import MAX_FILE_BYTES, check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count

HOLDS: frozenset[str] = frozenset()

_MILLIMETRES = {"micron": 1e-3, "centimeter": 10.0, "inch": 25.4, "foot": 304.8, "meter": 1e3}


def read(path: Path, texture: bool) -> MeshFile:
    with zipfile.ZipFile(path) as archive:
        size = sum(each.file_size for each in archive.infolist())
        check_limit(size, MAX_FILE_BYTES, "bytes once unpacked", "Reduce the mesh.")
        models = b"".join(
            archive.read(name) for name in archive.namelist() if name.lower().endswith(".model")
        )
    check_face_count(models.count(b"triangle") - models.count(b"triangles"))
    mesh = trimesh.load_scene(io.BytesIO(path.read_bytes()), "3mf", process=False).to_mesh()
    check_face_count(len(mesh.faces))
    unit, notes = re.search(rb"<model\b[^>]*\bunit=.(\w+)", models), []
    if scale := unit and _MILLIMETRES.get(unit[1].decode()):
        notes.append(f"Its unit is the {unit[1].decode()}; it is read in millimetres.")
    if texture and re.search(rb"colorgroup|texture2d|paint_color|mmu_segmentation|displaycolor", models):
        notes.append("The colours of a 3MF file are not read. Export it as GLB, OBJ or PLY to keep them.")
    return MeshFile(Mesh(mesh.vertices * (scale or 1), mesh.faces), notes=tuple(notes))


def write(path: StrPath, content: MeshFile) -> None:
    write_bytes(path, export_3MF(trimesh.Trimesh(content.vertices, content.faces, process=False)))
