"""Remesh a mesh, and carry data to the result and back: python examples/mesh.py [MESH]."""

import sys

import numpy as np

from shapelift import mesh
from shapelift.demo.examples import creature

hierarchy = mesh.remesh(sys.argv[1] if len(sys.argv) > 1 else creature(), base=256, depth=3)
hierarchy.save("remeshed.obj")
print(hierarchy, hierarchy.error, *hierarchy.notes, sep="\n")

# Any data on the input's own faces or vertices makes the trip both ways.
heights = hierarchy.source.mesh.vertices[:, 1]
returned = hierarchy.to_source(hierarchy.from_source(heights, on="vertices"), on="vertices")
print(f"Heights come back within {np.median(np.abs(returned - heights)):.2g} in the median.")
