"""Writing a mesh and its colours as 3MF."""

import zipfile

import numpy as np

from shapelift.core.files import StrPath, atomic_path
from shapelift.core.mesh_files.colors import to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.text import format_rows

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
    '<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
    'xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02">'
    '<resources>{}<object id="1" type="model"{}><mesh><vertices>\n{}</vertices><triangles>\n{}</triangles>'
    '</mesh></object></resources><build><item objectid="1"/></build></model>'
)


def write(path: StrPath, content: MeshFile) -> None:
    vertices = format_rows('<vertex x="%r" y="%r" z="%r"/>', content.vertices)
    triangle, table, group, default = '<triangle v1="%d" v2="%d" v3="%d"', content.faces, "", ""
    colors = content.face_colors if content.vertex_colors is None else content.vertex_colors
    if colors is not None:
        palette, entries = np.unique(to_bytes(colors) @ (1 << 16, 1 << 8, 1), return_inverse=True)
        corners = entries[:, None].repeat(3, axis=1) if content.vertex_colors is None else entries[table]
        triangle, table = triangle + ' pid="2" p1="%d" p2="%d" p3="%d"', np.hstack([table, corners])
        listed = format_rows('<m:color color="#%06X"/>', palette)
        group, default = f'<m:colorgroup id="2">\n{listed}</m:colorgroup>', ' pid="2" pindex="0"'
    model = _MODEL.format(group, default, vertices, format_rows(triangle + "/>", table))
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, text in (_PACKAGE | {"3D/3dmodel.model": model}).items():
            entry = zipfile.ZipInfo(name)  # undated, so that one mesh always gives one file
            archive.writestr(entry, _DECLARATION + text, zipfile.ZIP_DEFLATED, compresslevel=1)
