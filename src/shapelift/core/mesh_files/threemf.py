"""3MF. trimesh reads the build's objects, placed; writing is ours, since its exporter is slow."""

import io
import re
import zipfile
from pathlib import Path

from shapelift.core.files import StrPath, atomic_path
from shapelift.core.limits import MAX_FILE_BYTES, check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count
from shapelift.core.mesh_files.text import format_rows

HOLDS: frozenset[str] = frozenset()

_MILLIMETRES = {"micron": 1e-3, "centimeter": 10.0, "inch": 25.4, "foot": 304.8, "meter": 1e3}

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_PACKAGE = {
    "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/>'
    "</Types>",
    "_rels/.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Target="/3D/3dmodel.model" Id="rel0" '
    'Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>',
}
_MODEL = (
    '<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">'
    '<resources><object id="1" type="model"><mesh><vertices>\n{}</vertices><triangles>\n{}</triangles></mesh>'
    '</object></resources><build><item objectid="1"/></build></model>'
)


def read(path: Path, texture: bool) -> MeshFile:
    import trimesh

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
    vertices = format_rows('<vertex x="%r" y="%r" z="%r"/>', content.vertices)
    triangles = format_rows('<triangle v1="%d" v2="%d" v3="%d"/>', content.faces)
    parts = _PACKAGE | {"3D/3dmodel.model": _MODEL.format(vertices, triangles)}
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, text in parts.items():
            entry = zipfile.ZipInfo(name)  # undated, so that one mesh always gives one file
            archive.writestr(entry, _DECLARATION + text, zipfile.ZIP_DEFLATED, compresslevel=1)
