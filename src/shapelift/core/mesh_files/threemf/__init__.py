"""3MF, with its materials and production extensions."""

from shapelift.core.mesh_files.threemf.reading import read
from shapelift.core.mesh_files.threemf.writing import write

__all__ = ["HOLDS", "read", "write"]

HOLDS = frozenset({"vertex_colors", "face_colors_alone"})
