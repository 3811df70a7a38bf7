import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from shapelift.core.mesh import Mesh
from shapelift.mesh import nn
from shapelift.mesh.learning.settings import CLASSIFICATION, PRESETS


def every_layer(split=2):
    torch.manual_seed(0)
    return torch.nn.Sequential(
        nn.MeshConv(5, 16, 5, stride=split),
        nn.BatchNorm(16, relu=True),
        nn.MeshConv(16, 8, dilation=3),
        nn.MaxPool(),
        nn.MeshConv(8, 8, 7, dilation=2),
        nn.InstanceNorm(8),
        nn.Upsample("bilinear"),
        nn.PerFace(torch.nn.GELU()),
        nn.MeanPool(),
        nn.Upsample(),
        nn.Upsample("bilinear"),
    )


@settings(max_examples=10)
@given(seed=st.integers(0, 999), holes=st.integers(0, 3), split=st.sampled_from([2, 3]))
def test_face_order_and_first_corner_do_not_matter(hull, on_faces, seed, holes, split):
    base, rng = hull(9, seed, holes), np.random.default_rng(seed)
    turned = [np.roll(face, rng.integers(3)) for face in rng.permutation(base.faces)]
    (a, a_levels), (b, b_levels) = (on_faces(m, split=split) for m in (base, Mesh(base.vertices, turned)))
    _, same = KDTree(b_levels[-1].face_centers).query(a_levels[-1].face_centers)
    network = every_layer(split)
    torch.testing.assert_close(network(a).values, network(b).values[same], atol=2e-3, rtol=0)


def test_a_batch_of_mixed_sizes_equals_its_meshes_alone(hull, on_faces):
    parts = [on_faces(hull(points, holes=holes))[0] for points, holes in ((6, 0), (11, 2), (8, 1))]
    batch = nn.MeshTensor.batch([nn.MeshTensor.batch(parts[:2]), parts[2]])
    network = every_layer().eval()
    assert len(batch.values) == sum(len(part.values) for part in parts)
    for together, part in zip(network(batch).unbatch(), parts, strict=True):
        torch.testing.assert_close(together, network(part).values, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", nn.NETWORKS)
def test_every_parameter_of_a_preset_gets_a_gradient(hull, on_faces, name):
    batch = nn.MeshTensor.batch([on_faces(hull(points), depth=3)[0] for points in (4, 5)])
    network = nn.NETWORKS[name](5, 3, 3)
    scores = network(batch)
    if PRESETS[name]["task"] == CLASSIFICATION:
        assert scores.shape == (2, 3)
    else:
        scores = scores.values
        assert scores.shape == (len(batch.values), 3)
    scores.square().mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_autocast_stays_close(hull, on_faces):
    faces, network = on_faces(hull(12))[0], every_layer()
    exact = network(faces).values
    with torch.autocast("cpu", torch.bfloat16):
        rough = network(faces).values
    rough.sum().backward()
    assert rough.dtype == torch.bfloat16
    assert (rough - exact).norm() < 0.1 * exact.norm()
    assert all(parameter.grad.dtype == torch.float32 for parameter in network.parameters())


def test_a_network_compiles_to_one_graph(hull, on_faces):
    faces, network = nn.MeshTensor.batch([on_faces(hull(points))[0] for points in (6, 7)]), every_layer()
    compiled = torch.compile(network, fullgraph=True, backend="eager")
    results = []
    for each in (compiled, network):
        values = each(faces).values
        results.append([values, *torch.autograd.grad(values.square().mean(), list(network.parameters()))])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_layers_keep_to_the_device_of_their_input(hull, on_faces):
    faces = on_faces(hull())[0].to("meta")
    assert nn.GlobalPool()(every_layer().to("meta")(faces)).is_meta
