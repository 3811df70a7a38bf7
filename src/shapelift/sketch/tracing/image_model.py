"""The image-conditional model (Seff et al. 2022, section 3.3): the primitive decoder attends to patches.

B is the batch and C the width. The picture holds the part's strokes alone, centred and scaled to fill it.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from shapelift.core.errors import about
from shapelift.core.files import StrPath
from shapelift.core.networks import choose_device, load_weights
from shapelift.sketch.geometry.polylines import box_of, extent_of, polyline_of, tree_of, xy
from shapelift.sketch.geometry.primitives import Point, Primitive
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.geometry.shapes import primitives_of, transformed
from shapelift.sketch.networks.decoding import decode
from shapelift.sketch.networks.modules import PrimitiveModule, Stack, waves
from shapelift.sketch.networks.primitive_model import Batch
from shapelift.sketch.networks.transformer import StackSize
from shapelift.sketch.networks.weights import EMBEDDED, load_network

SIDE, PATCH = 128, 16
UNIT = 116
"""Pixels for the longer side of the part."""
CELLS = 4
"""Along each side of a patch, in which the encoder is asked for vertices while it trains."""
MOST_PRIMITIVES = 16
_SAMPLES = 16


@dataclass(frozen=True)
class ImageSize:
    encoder: StackSize
    decoder: StackSize


class ImageModel(nn.Module):
    places: Tensor

    def __init__(self, size: ImageSize) -> None:
        super().__init__()
        width, count = size.encoder.width, SIDE // PATCH
        self.size = size
        # The paper embeds a patch linearly; two small convolutions first let a short run find corners.
        self.patches = nn.Sequential(
            nn.Conv2d(1, 16, 8, stride=4, padding=2),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, width, PATCH // 4, stride=PATCH // 4),
        )
        self.patch_norm = nn.LayerNorm(width)
        self.encoder = Stack(size.encoder, causal=False)
        self.vertices = nn.Linear(width, CELLS * CELLS)
        self.decoder = PrimitiveModule(size.decoder, context_width=width)
        middles = waves(((torch.arange(count) + 0.5) * PATCH - SIDE / 2) / UNIT / 4, width // 2)
        places = torch.cat([middles[:, None].expand(-1, count, -1), middles.expand(count, -1, -1)], dim=2)
        self.register_buffer("places", places.flatten(0, 1), persistent=False)

    def encode(self, pictures: Tensor) -> Tensor:
        """[B, SIDE, SIDE] bytes -> [B, patches, C]"""
        grid = self.patches((pictures[:, None] / 64).contiguous(memory_format=torch.channels_last))
        return self.encoder(self.patch_norm(grid.flatten(2).transpose(1, 2)) + 1.5 * self.places)

    def forward(self, pictures: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Logits of the tokens, and [B, patches, CELLS * CELLS] of a vertex in each cell."""
        context = self.encode(pictures)
        return self.decoder(batch, context), self.vertices(context).float()


def picture_of(polylines: list[np.ndarray]) -> np.ndarray:
    """(SIDE, SIDE) uint8, of polylines in the unit square about 0."""
    return inked([points * UNIT + (SIDE - 1) / 2 * (1 + 1j) for points in polylines], (SIDE, SIDE), 1.0)


@cache
def _load_model(path: Path, device: str) -> ImageModel:
    saved = load_network("image", path)
    with about(path):
        model = ImageModel(
            ImageSize(**{name: StackSize(**each) for name, each in saved.info["size"].items()})
        )
        load_weights(model, saved.arrays)
    return model.to(choose_device(device)).eval()


@torch.inference_mode()
def proposed(polylines: list[np.ndarray], run: StrPath | None, device: str) -> list[Primitive]:
    """The primitives that the network sees in these strokes: of several samples, the nearest to the ink."""
    model = _load_model(Path(run or EMBEDDED, "image.safetensors"), device)
    center, size = sum(box_of(polylines)) / 2, extent_of(polylines)
    picture = torch.tensor(picture_of([(points - center) / size for points in polylines]))
    context = model.encode(picture[None].to(model.places.device))
    samples = decode(model.decoder.model, _SAMPLES, context=context, top_p=0.8, most=MOST_PRIMITIVES)
    ink = np.concatenate(polylines)[::3]
    ink_tree = tree_of(ink)

    def misfit(primitives: list[Primitive]) -> float:
        drawn = np.concatenate([polyline_of(each, size / 100) for each in primitives] or [np.array([center])])
        both_ways = ink_tree.query(xy(drawn))[0].mean() + tree_of(drawn).query(xy(ink))[0].mean()
        return both_ways / size + 3e-4 * len(primitives)

    candidates = (primitives_of(transformed(each.shapes, size, center)) for each in samples)
    return min(
        (
            [each for each in found if not isinstance(each, Point) and each.length < 8 * size]
            for found in candidates
        ),
        key=misfit,
    )
