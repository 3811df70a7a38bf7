import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from shapelift.core.mesh import Mesh
from shapelift.face.model.icp import Placement, Planes, PointToPlaneIcp, Similarity, best_similarity
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.schemes import Anchors


@given(st.integers(0, 999))
def test_a_similarity_is_recovered_and_a_mirror_is_not(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(8, 3))
    pose = Similarity(
        rng.uniform(0.01, 99), Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3)
    )
    np.testing.assert_allclose(best_similarity(points, pose(points)).undo(pose(points)), points, atol=1e-9)
    assert np.linalg.det(best_similarity(points, -points).rotation) > 0


def test_steps_recover_shape_expression_and_pose():
    rng = np.random.default_rng(0)
    model = FaceModel(
        Mesh(rng.normal(0, 50, (40, 3)), [(0, 1, 2)]),
        rng.normal(size=(4, 40, 3)),
        rng.normal(size=(2, 40, 3)),
    )
    shape, expression = rng.normal(size=4), rng.normal(size=2)
    pose = Similarity(1.2, Rotation.from_rotvec((0.2, -0.3, 0.1)).as_matrix(), np.array([5.0, -9, 20]))
    points = Anchors(np.arange(40).repeat(3).reshape(-1, 3), np.full((40, 3), 1 / 3))
    planes = Planes.pinning(points, pose(model.vertices(shape, expression)), np.full((40, 3), 1e-3))
    found, placements = np.zeros(4), [Placement(Similarity(1.0, np.eye(3), np.zeros(3)), np.zeros(2))]
    for _ in range(6):
        found, placements = PointToPlaneIcp(model).step(found, placements, [planes], robust=False)
    np.testing.assert_allclose(np.r_[found, placements[0].expression], np.r_[shape, expression], atol=1e-3)
