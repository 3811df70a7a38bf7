import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.mesh import nn
from shapelift.mesh.nn import fused_convolution
from shapelift.mesh.nn.fused_convolution import fused_convolve


def test_the_four_terms_by_hand():
    values, pattern = torch.tensor([[5.0], [1.0], [2.0], [7.0]]), torch.tensor([[0, 1, 2, 3]])
    assert nn.convolve(values, pattern, torch.eye(4)).tolist() == [[5, 1 + 2 + 7, 1 + 5 + 6, 4 + 3 + 2]]


def with_gradients(method, values, pattern, weight):
    values, weight = values.clone().requires_grad_(), weight.clone().requires_grad_()
    result = method(values, pattern, weight)
    pull = torch.linspace(-1, 2, result.numel()).sin().view(result.shape).to(result.dtype)
    return [each.double() for each in (result, *torch.autograd.grad(result, (values, weight), pull))]


@given(
    channels=st.sampled_from([1, 7, 16, 48]),
    ring=st.sampled_from([3, 9, 21]),
    rows=st.integers(1, 700),
    dtype=st.sampled_from([torch.float32, torch.bfloat16]),
    seed=st.integers(0, 99),
)
def test_the_fused_kernel_and_its_gradients_match_the_formula(monkeypatch, channels, ring, rows, dtype, seed):
    monkeypatch.setattr(fused_convolution, "_BLOCK_BYTES", 1)
    torch.manual_seed(seed)
    values = torch.randn(50, channels).relu().to(dtype)  # with ties, where |x| has no slope
    pattern, weight = torch.randint(50, (rows, 1 + ring), dtype=torch.int32), torch.randn(6, 4 * channels)
    exact = with_gradients(nn.convolve, values.double(), pattern, weight.double())
    for found, wanted in zip(with_gradients(fused_convolve, values, pattern, weight), exact, strict=True):
        assert (found - wanted).norm() <= (1e-5 if dtype == torch.float32 else 3e-2) * wanted.norm() + 1e-6


def test_the_formula_passes_finite_differences(hull, on_faces):
    faces, _ = on_faces(hull(5), depth=1, channels=2, dtype=torch.float64)
    layer = nn.MeshConv(2, 2, 5, stride=2).double()
    values = faces.values.requires_grad_()
    assert torch.autograd.gradcheck(lambda x: layer(faces.with_values(x)).values, values, fast_mode=True)


@pytest.mark.parametrize(("split", "stride"), [(2, 2), (2, 4), (3, 3), (4, 4), (5, 5)])
@pytest.mark.parametrize("kernel_size", [1, 3])
def test_a_stride_evaluates_at_the_centres(hull, on_faces, split, stride, kernel_size):
    depth = 1 + (stride > split)
    faces, levels = on_faces(hull(5), depth, split=split)
    layer = nn.MeshConv(5, 3, kernel_size, stride=stride)
    strided, layer.stride = layer(faces), 1
    base = len(levels[0].faces)
    distances = np.linalg.norm(
        np.linalg.solve(
            levels[0].vertices[levels[0].faces].mT, levels[-1].face_centers.reshape(-1, base, 3, 1)
        )[..., 0]
        - 1 / 3,
        axis=2,
    )
    central = torch.tensor(distances < distances.min(axis=0) + 1e-9)[..., None]
    expected = (layer(faces).by_base_face * central).sum(dim=0) / central.sum(dim=0)
    assert strided.level == 0
    torch.testing.assert_close(strided.values, expected)


def test_misuse_names_the_sizes(hull, on_faces):
    faces, _ = on_faces(hull())
    with pytest.raises(ShapeliftError, match="takes 4 channels, not 5"):
        nn.MeshConv(4, 4)(faces)
    with pytest.raises(ShapeliftError, match="stride of 3"):
        nn.MeshConv(5, 4, stride=3)(faces)
    with pytest.raises(ShapeliftError, match=r"shape \(192, C\), not \(3, 5\)"):
        faces.with_values(faces.values[:3])
