"""Mesh files, read and written without welding or reordering anything.

Labels and morphable models depend on a file's own numbering of vertices and polygons, which trimesh does not
keep for OBJ, OFF and PLY; it also misreads quantised, sparse and skinned glTF. meshio reads no VTK PolyData.
Those formats therefore have readers of our own.
"""

from importlib import import_module
from types import ModuleType

from shapelift.core.errors import parsing
from shapelift.core.files import StrPath, existing_file, format_of, together
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile, as_content
from shapelift.core.mesh_files.conversion import reduce_to

__all__ = ["MESH_FORMATS", "MeshFile", "as_content", "format_holds", "load", "read_mesh", "write_mesh"]

_MODULES = {"obj": "obj", "ply": "ply", "off": "off", "stl": "stl", "glb": "gltf", "gltf": "gltf"}
_MODULES |= {"3mf": "threemf", "vtk": "vtk_legacy", "vtp": "vtk_xml", "gii": "gifti"}
MESH_FORMATS = tuple(_MODULES)


def _module(path: StrPath) -> ModuleType:
    return import_module(f"{__name__}.{_MODULES[format_of(path, MESH_FORMATS)]}")


def load(path: StrPath) -> MeshFile:
    """Read a mesh with its colours, texture and named arrays. `save` writes them again."""
    return read_mesh(path, texture=True)


def read_mesh(path: StrPath, *, texture: bool = False) -> MeshFile:
    """`load`, which without `texture` skips UVs and materials."""
    file, module = existing_file(path), _module(path)
    with parsing(path, f"a mesh in {file.suffix[1:].upper()} format"):
        return module.read(file, texture)


def format_holds(path: StrPath) -> frozenset[str]:
    """The fields of `MeshFile` that a file of this name holds, and any lesser way to colour its faces."""
    return _module(path).HOLDS


def write_mesh(path: StrPath, content: Mesh) -> tuple[str, ...]:
    """Write in the format of the extension, and return notes on what that could not hold."""
    kept, notes = reduce_to(as_content(content), format_holds(path), format_of(path, MESH_FORMATS))
    with together():
        _module(path).write(path, kept)
    return notes
