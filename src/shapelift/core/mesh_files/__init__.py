"""Mesh files, read and written without welding or reordering anything.

OBJ, OFF and PLY have readers of our own because labels and morphable models depend on the file's own
numbering of vertices and polygons, which trimesh does not keep for these formats.
"""

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath, existing_file, format_of
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import gltf, obj, off, ply, stl
from shapelift.core.mesh_files.content import MeshFile

__all__ = ["MESH_FORMATS", "MeshFile", "read_mesh", "write_mesh"]

_MODULES = {"obj": obj, "ply": ply, "off": off, "stl": stl, "glb": gltf}
MESH_FORMATS = tuple(_MODULES)


def read_mesh(path: StrPath, *, texture: bool = False) -> MeshFile:
    """Read a mesh. UVs and the texture picture are read only if `texture` is set."""
    file = existing_file(path)
    extension = format_of(path, MESH_FORMATS)
    with parsing(path, f"a mesh in {extension.upper()} format"):
        return _MODULES[extension].read(file, texture)


def write_mesh(path: StrPath, content: Mesh | MeshFile) -> None:
    """Write atomically, in the format of the extension, with as much of `content` as it holds.

    PLY holds colours and properties; OBJ and GLB hold vertex colours or a texture; STL and OFF, shape alone.
    """
    content = content if isinstance(content, MeshFile) else MeshFile(content)
    _MODULES[format_of(path, MESH_FORMATS)].write(path, content)
