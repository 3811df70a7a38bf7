"""Small meshes that tests share."""

import trimesh

from shapelift import Mesh


def sphere(subdivisions=2):
    shape = trimesh.creation.icosphere(subdivisions)
    return Mesh(shape.vertices, shape.faces)


def square():
    return Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])
