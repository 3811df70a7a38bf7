"""A whole training step, fused against plain PyTorch gathers: python -m benchmarks.subdivnet_layers"""

import time
from collections.abc import Callable

import torch

from shapelift import mesh
from shapelift.core.networks import has_fast_bfloat16
from shapelift.demo.segmenter import labelled_shape
from shapelift.mesh import nn

# Network, base, depth, features, meshes in the batch.
CASES = [
    ("compact-segmenter", 256, 2, 38, 8),
    ("compact-classifier", 256, 2, 45, 8),
    ("authors-classifier", 48, 4, 7, 4),
    ("unet", 256, 3, 13, 2),
    ("deeplab", 256, 3, 13, 1),
]


def training_step(network: torch.nn.Module, faces: nn.MeshTensor, bfloat16: bool) -> Callable[[], int]:
    """Forward, loss, backward and Adam. It returns the bytes kept for the backward pass, weights included."""
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    def step() -> int:
        kept = {}

        def keep(tensor: torch.Tensor) -> torch.Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                scores = network(faces)
            loss = (scores.values if isinstance(scores, nn.MeshTensor) else scores).float().square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return sum(kept.values())

    return step


def seconds_and_bytes(step: Callable[[], int], fused: bool) -> tuple[float, int]:
    nn.MeshConv.fused = nn.BatchNorm.fused = fused
    size, times = step(), []
    for _ in range(3):
        start = time.process_time()
        step()
        times.append(time.process_time() - start)
    return min(times), size


def main() -> None:
    torch.set_num_threads(1)
    shape = labelled_shape(0)[0]
    for name, base, depth, channels, count in CASES:
        levels = mesh.remesh(shape, base, depth).levels
        inputs = torch.randn(count, len(levels[-1].faces), channels)
        faces = nn.MeshTensor.batch([nn.MeshTensor.from_levels(values, levels) for values in inputs])
        for bfloat16 in (False, True) if has_fast_bfloat16(torch.device("cpu")) else (False,):
            step = training_step(nn.NETWORKS[name](channels, 8, depth), faces, bfloat16)
            (fast, small), (slow, large) = (seconds_and_bytes(step, fused) for fused in (True, False))
            print(
                f"{name:19} {'bfloat16' if bfloat16 else 'float32 '} {1e3 * fast / count:6.1f} ms a mesh "
                f"against {1e3 * slow / count:6.1f}: {slow / fast:.1f} times faster, "
                f"in {small / large:.0%} of the memory ({small / count / 1e6:.1f} MB a mesh)",
                flush=True,
            )


if __name__ == "__main__":
    main()
