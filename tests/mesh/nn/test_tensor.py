import copy
import pickle

import numpy as np
import pytest
import torch

from shapelift import ShapeliftError
from shapelift.mesh import nn
from shapelift.mesh.nn import fused_convolution, fusion


def small_network():
    torch.manual_seed(0)
    return torch.nn.Sequential(nn.MeshConv(5, 16), nn.BatchNorm(16, relu=True), nn.MeshConv(16, 2))


def test_arithmetic_and_pytorch_s_own_layers_act_on_the_values(hull, on_faces):
    faces, _ = on_faces(hull())
    values, linear = faces.values, torch.nn.Linear(10, 3)
    found = torch.relu(linear(torch.cat([1 - 2 * faces, -(faces**2) / (values + 3)], dim=1)))[:, :2]
    wanted = torch.relu(linear(torch.cat([1 - 2 * values, -(values**2) / (values + 3)], dim=1)))[:, :2]
    assert (type(found), found.shape, found.dtype) == (nn.MeshTensor, wanted.shape, wanted.dtype)
    assert torch.equal(found.values, wanted)
    assert torch.equal((values * faces).detach().mean(dim=0), values.square().mean(dim=0))
    assert torch.equal(pickle.loads(pickle.dumps(copy.deepcopy(faces))).values, values)
    with pytest.raises(ShapeliftError, match="levels 2 and 1"):
        faces + nn.MaxPool()(faces)


def test_a_change_of_type_leaves_the_indices_alone(hull, on_faces):
    faces = on_faces(hull())[0].to("cpu", torch.float64, non_blocking=True).to(torch.float16)
    assert (faces.dtype, faces.topology.twins[0].dtype) == (torch.float16, torch.int32)


def test_vertices_get_the_mean_of_their_own_mesh_s_faces(hull, on_faces):
    parts = [on_faces(hull(points, holes=1)) for points in (5, 9)]
    batch = nn.MeshTensor.batch([faces for faces, _ in parts])
    for found, (faces, levels) in zip(
        nn.ToVertices()(batch).split(batch.topology.vertex_counts), parts, strict=True
    ):
        sums = levels[-1].sum_at_vertices(np.column_stack([faces.values, np.ones(len(faces))]))
        np.testing.assert_allclose(found, sums[:, :-1] / sums[:, -1:], atol=1e-5)


def test_attention_keeps_meshes_apart(hull, on_faces):
    parts, layer = [on_faces(hull(points), 1, 8)[0] for points in (5, 9)], nn.SelfAttention(8, 2)
    for together, part in zip(layer(nn.MeshTensor.batch(parts)).unbatch(), parts, strict=True):
        torch.testing.assert_close(together, layer(part).values)


@pytest.mark.parametrize("rows", [[5, 70, 70], list(range(100))])
def test_the_default_segmenter_answers_for_chosen_faces(hull, on_faces, rows):
    faces, network = on_faces(hull())[0], nn.NETWORKS["hypercolumn-segmenter"](5, 3, 2)
    torch.testing.assert_close(network(faces, torch.tensor(rows)), network(faces).values[rows])


def test_a_gradient_penalty_is_the_same_with_the_fused_kernels(hull, on_faces, monkeypatch):
    faces, _ = on_faces(hull())

    def gradients():
        network, values = small_network(), faces.values.clone().requires_grad_()
        scores = network(faces.with_values(values)).values
        (slopes,) = torch.autograd.grad(scores.sin().sum(), values, create_graph=True)
        return torch.autograd.grad(scores.mean() + slopes.square().mean(), list(network.parameters()))

    assert fusion.convolution() and fusion.normalization()
    fused = gradients()
    for layer in (nn.MeshConv, nn.BatchNorm):
        monkeypatch.setattr(layer, "fused", False)
    torch.testing.assert_close(fused, gradients(), atol=1e-3, rtol=1e-3)


def test_torch_func_gives_the_same_gradients(hull, on_faces):
    faces, network = on_faces(hull())[0], small_network().eval()
    weights = dict(network.named_parameters())
    found = torch.func.grad(lambda each: torch.func.functional_call(network, each, faces).square().mean())(
        weights
    )
    network(faces).square().mean().backward()
    torch.testing.assert_close(found, {name: each.grad for name, each in weights.items()})


def test_batch_norm_keeps_its_state_and_relu_when_synchronised(hull, on_faces):
    faces, network = on_faces(hull())[0], small_network()
    network(faces)
    converted = torch.nn.SyncBatchNorm.convert_sync_batchnorm(small_network())
    converted.load_state_dict(network.state_dict())
    assert "1.running_mean" in converted.state_dict()
    assert any(isinstance(each, torch.nn.SyncBatchNorm) for each in converted.modules())
    torch.testing.assert_close(converted.eval()(faces).values, network.eval()(faces).values)


@pytest.mark.parametrize("broken", [lambda *_: None, lambda *_: 1 / 0])
def test_a_kernel_that_fails_or_errs_is_left_unused(hull, on_faces, monkeypatch, caplog, broken):
    faces, layer = on_faces(hull())[0], nn.MeshConv(5, 4)
    wanted = layer(faces).values
    monkeypatch.setattr(fused_convolution, "_scatter", broken)
    monkeypatch.setattr(fusion, "convolution", fusion.convolution.__wrapped__)
    assert fusion.convolution() is None
    torch.testing.assert_close(layer(faces).values, wanted)
