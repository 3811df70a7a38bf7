"""Kernel patterns on a flat grid of equilateral triangles whose neighbours' centres are 1 apart."""

import subprocess
import sys

import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.mesh import footprint
from shapelift.mesh.subdivision import subdivide

SIDE = 32
ROOT3 = np.sqrt(3)
CORNERS = SIDE * np.exp(1j * np.radians([180, 300, 60]))  # the first neighbour of the middle face is at +x
GRID = subdivide(Mesh(np.column_stack([CORNERS.real, CORNERS.imag, np.zeros(3)]), [[0, 1, 2]]), SIDE)
CENTERS = GRID.face_centers @ [1, 1j, 0]
MIDDLE = int(np.abs(CENTERS).argmin())


def polar(kernel_size, dilation=1):
    """Distances and directions of the footprint, the directions counted from the first neighbour's."""
    first = CENTERS[GRID.face_neighbors[MIDDLE, 0]]
    faces = footprint(GRID, MIDDLE, kernel_size, dilation)
    assert faces[0] == MIDDLE
    offsets = CENTERS[faces[1:]] / first
    return np.abs(offsets), np.round(np.degrees(np.angle(offsets))) % 360


def test_kernel_3_is_the_three_neighbours_counter_clockwise():
    distances, directions = polar(3)
    assert distances == pytest.approx([1, 1, 1])
    assert directions.tolist() == [0, 120, 240]


def test_kernel_5_is_nine_faces_in_winding_order():
    distances, directions = polar(5)
    assert distances == pytest.approx([ROOT3, 1, ROOT3] * 3)
    assert directions.tolist() == [330, 0, 30, 90, 120, 150, 210, 240, 270]


@pytest.mark.parametrize("kernel_size", [1, 3, 5, 7, 9])
def test_a_kernel_covers_exactly_its_rings(kernel_size):
    reached = {MIDDLE}
    for _ in range(kernel_size // 2):
        reached |= set(GRID.face_neighbors[list(reached)].ravel())
    faces = footprint(GRID, MIDDLE, kernel_size)
    assert set(faces) == reached
    assert len(faces) == 1 + 3 * (2 ** (kernel_size // 2) - 1)


@pytest.mark.parametrize("dilation", [2, 4, 6])
def test_dilation_zigzags_along_a_straight_strip(dilation):
    distances, directions = polar(3, dilation)
    assert distances == pytest.approx([ROOT3 * dilation / 2] * 3)
    assert directions.tolist() == [30, 150, 270]


def test_a_dilated_kernel_5_has_nine_distinct_faces():
    assert len(set(footprint(GRID, MIDDLE, 5, 2)[1:])) == 9


def test_a_face_stands_in_for_its_missing_neighbours():
    corner = footprint(GRID, 0)
    assert corner.tolist() == [0, GRID.face_neighbors[0, 0], 0, 0]


@pytest.mark.parametrize("arguments", [(0, 4, 1), (0, 3, 0), (-1, 3, 1), (SIDE**2, 3, 1)])
def test_impossible_footprints_are_refused(arguments):
    with pytest.raises(ShapeliftError, match="there is no"):
        footprint(GRID, *arguments)


def test_footprints_need_no_torch():
    code = "import sys; from shapelift.mesh import footprint; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
