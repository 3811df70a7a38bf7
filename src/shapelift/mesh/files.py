"""Mesh files. They live in core, since faces and sketches write them too."""

from shapelift.core.mesh_files import MESH_FORMATS, MeshFile, as_content, load

__all__ = ["MESH_FORMATS", "MeshFile", "as_content", "load"]
