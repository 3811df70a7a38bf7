import copy

import numpy as np
import pytest
import torch

from shapelift.mesh import nn


@pytest.mark.parametrize("split", [2, 3])
def test_pooling_joins_each_face_s_own_children(hull, on_faces, split):
    faces, levels = on_faces(hull(), split=split)
    centers = faces.with_values(torch.tensor(levels[-1].face_centers))
    np.testing.assert_allclose(nn.MeanPool()(centers).values, levels[1].face_centers, atol=1e-12)
    np.testing.assert_allclose(nn.MeanPool(split**2)(centers).values, levels[0].face_centers, atol=1e-12)
    assert torch.equal(nn.MaxPool(split)(faces).values, faces.values.view(split**2, -1, 5).amax(dim=0))


def test_upsampling_follows_the_paper(hull, on_faces):
    fine, (base, _) = on_faces(hull(), depth=1)
    coarse = nn.MeanPool()(fine)
    assert torch.equal(nn.Upsample()(coarse).by_base_face, coarse.values.expand(4, -1, -1))
    children, beside = nn.Upsample("bilinear")(coarse).by_base_face, coarse.values[base.face_neighbors.copy()]
    torch.testing.assert_close(children[3], coarse.values)
    for corner in range(3):
        expected = coarse.values / 2 + (beside[:, corner - 1] + beside[:, corner - 2]) / 4
        torch.testing.assert_close(children[corner], expected)


def test_global_pooling_and_instance_norm_keep_meshes_apart(hull, on_faces):
    parts = [on_faces(hull(points))[0] for points in (5, 9)]
    batch = nn.MeshTensor.batch(parts)
    torch.testing.assert_close(nn.GlobalPool()(batch), torch.stack([p.values.mean(dim=0) for p in parts]))
    assert torch.equal(nn.GlobalPool("max")(batch), torch.stack([p.values.amax(dim=0) for p in parts]))
    for normalized, part in zip(nn.InstanceNorm(5)(batch).unbatch(), parts, strict=True):
        torch.testing.assert_close(normalized, torch.nn.functional.instance_norm(part.values.T[None])[0].T)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 1e-2)])
def test_fused_batch_norm_matches_pytorch(hull, on_faces, dtype, tolerance):
    faces, _ = on_faces(hull(12), channels=32)
    torch.manual_seed(0)
    values, pull = (faces.values + 30 * torch.randn(32)).to(dtype), torch.randn(faces.values.shape).to(dtype)
    fused = nn.BatchNorm(32, relu=True)
    for parameter in fused.parameters():
        torch.nn.init.normal_(parameter)

    def run(layer, dtype):
        inputs = values.to(dtype).requires_grad_()
        result = layer(faces.with_values(inputs)).values
        gradients = torch.autograd.grad(result, (inputs, *layer.parameters()), pull.to(dtype))
        return [each.double() for each in (result, *gradients, *layer.buffers())]

    exact = run(copy.deepcopy(fused).double(), torch.float64)
    for found, wanted in zip(run(fused, dtype), exact, strict=True):
        assert (found - wanted).norm() <= tolerance * wanted.norm()
