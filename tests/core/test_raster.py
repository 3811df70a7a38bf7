import numpy as np

from shapelift.core.pictures import contact_sheet, draw_mesh
from shapelift.core.raster import rasterize
from tests.shapes import sphere, square


def test_a_square_covers_exactly_its_pixels():
    raster = rasterize(square().vertices * 4 + 2, square().faces, 8, 8)
    assert raster.mask.sum() == 16 and raster.mask[2:6, 2:6].all()
    assert np.allclose(raster.interpolate(square().faces, square().vertices)[2, 5], [0.875, 0.125, 0])


def test_the_nearer_face_wins_in_either_order():
    points = np.array([[0, 0, 2], [9, 0, 2], [0, 9, 2], [0, 0, 1], [9, 0, 1], [0, 9, 1]])
    assert rasterize(points, [[0, 1, 2], [3, 4, 5]], 2, 2).faces.tolist() == [[1, 1], [1, 1]]
    assert rasterize(points, [[3, 4, 5], [0, 1, 2]], 2, 2).faces.tolist() == [[0, 0], [0, 0]]


def test_perspective_weights_give_points_that_project_to_their_pixel():
    corners, faces = np.array([[0, 0, 1], [90, 0, 3], [0, 150, 5.0]]), np.array([[0, 1, 2]])
    projected = np.column_stack([corners[:, :2] / corners[:, 2:], corners[:, 2]])
    raster = rasterize(projected, faces, 32, 32, perspective=True)
    seen = raster.interpolate(faces, corners)[raster.mask]
    assert np.allclose(seen[:, :2] / seen[:, 2:], np.argwhere(raster.mask)[:, ::-1] + 0.5, atol=1e-4)
    assert np.allclose(seen[:, 2], raster.depth[raster.mask])


def test_wild_coordinates_draw_nothing():
    points = np.array([[np.nan, 0, 1], [1e300, 1e300, 1], [-np.inf, 3, 1], [1, 1, 1]])
    assert not rasterize(points, [[0, 1, 3], [1, 2, 3]], 4, 4).mask.any()


def test_a_sphere_is_drawn_as_a_disc():
    picture = draw_mesh(sphere(3), size=100)
    assert abs((picture.min(axis=2) < 250).mean() - np.pi * 0.46**2) < 0.03
    assert contact_sheet([picture] * 3, ["a", "b", "c"], columns=2).shape[1] == 224
