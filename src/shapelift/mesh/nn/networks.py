"""Whole networks. Classifiers return (B, classes) scores; segmenters a `MeshTensor` of scores."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from shapelift.mesh.nn.compact import COMPACT, Kit, descent, level_width, stem
from shapelift.mesh.nn.convolution import MeshConv
from shapelift.mesh.nn.layers import BatchNorm, GlobalPool, MaxPool, PerFace, SelfAttention, Upsample
from shapelift.mesh.nn.tensor import MeshTensor


def block(inputs: int, outputs: int, size: int = 3, *, relu: bool = True, **options: int) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    return nn.Sequential(
        MeshConv(inputs, outputs, size, bias=False, **options), BatchNorm(outputs, relu=relu)
    )


class Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module | None = None, relu: bool = False) -> None:
        super().__init__()
        self.branch, self.shortcut, self.relu = branch, shortcut or nn.Identity(), relu

    def forward(self, faces: MeshTensor) -> MeshTensor:
        total = self.branch(faces) + self.shortcut(faces)
        return total.with_values(total.values.relu_()) if self.relu else total


class Skip(nn.Module):
    """A level of a U-Net: joins the input's channels to what the coarser levels make of it."""

    def __init__(self, *inner: nn.Module) -> None:
        super().__init__()
        self.inner = nn.Sequential(*inner)

    def forward(self, faces: MeshTensor) -> MeshTensor:
        return faces.concat(self.inner(faces))


class MeanAndMax(nn.Module):
    """(B, 2 C) both global poolings."""

    def __init__(self) -> None:
        super().__init__()
        self.pools = nn.ModuleList([GlobalPool("mean"), GlobalPool("max")])

    def forward(self, faces: MeshTensor) -> Tensor:
        return torch.cat([pool(faces) for pool in self.pools], dim=1)


class WholeMesh(nn.Sequential):
    """Gives every face what these modules, starting with a global pooling, make of its mesh."""

    def forward(self, faces: MeshTensor) -> MeshTensor:
        return faces.spread(super().forward(faces))


_TORCH = Kit(
    sequence=nn.Sequential,
    residual=Residual,
    block=block,
    face_linear=partial(MeshConv, kernel_size=1),
    max_pool=MaxPool,
    upsample=Upsample,
    mean_and_max=MeanAndMax,
    linear=nn.Linear,
    dropout=nn.Dropout,
    whole_mesh=WholeMesh,
)


class HypercolumnSegmenter(nn.Module):
    """The default for many parts: a U-Net with self-attention on the base.

    Its head is a perceptron on each face's hypercolumn, the features of the face and of all its ancestors
    (Hariharan et al. 2015), so that the narrow finest level is no bottleneck for many classes.
    """

    def __init__(self, features: int, classes: int, depth: int) -> None:
        super().__init__()
        widths = [level_width(level) for level in range(depth, -1, -1)]
        width, hidden = widths[-1], 32 if classes <= 16 else 128
        self.stem = stem(_TORCH, features, widths[0])
        self.down = nn.ModuleList(descent(_TORCH, fine, coarse) for fine, coarse in pairwise(widths))
        self.base = nn.Sequential(
            Residual(block(width, width, dilation=2)),
            Residual(SelfAttention(width)),
            Residual(block(width, width, dilation=4)),
            Residual(SelfAttention(width)),
            Residual(block(width, width)),
        )
        rising = list(pairwise(reversed(widths)))
        self.up = nn.ModuleList(nn.Sequential(block(coarse, fine, 1), Upsample()) for coarse, fine in rising)
        self.merge = nn.ModuleList(block(fine, fine) for _, fine in rising)
        self.taps = nn.ModuleList(nn.Linear(each, hidden) for each in reversed(widths))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(hidden, classes))

    def forward(self, faces: MeshTensor, rows: Tensor | None = None) -> MeshTensor | Tensor:
        """Scores for every face; or, as a plain tensor, for the faces `rows` alone."""
        skips = [self.stem(faces)]
        for down in self.down:
            skips.append(down(skips[-1]))
        levels = [self.base(skips.pop())]
        for up, merge in zip(self.up, self.merge, strict=True):
            levels.append(merge(up(levels[-1]) + skips.pop()))
        # Face i descends from face i mod F on a level of F faces.
        *ancestors, finest = (level.values for level in levels)
        column = self.taps[-1](finest if rows is None else finest.index_select(0, rows))
        for tap, values in zip(self.taps, ancestors, strict=False):
            if rows is None:
                column = (column.unflatten(0, (-1, len(values))) + tap(values)).flatten(0, 1)
            elif len(rows) < len(values):
                column = column + tap(values.index_select(0, rows % len(values)))
            else:
                column = column + tap(values).index_select(0, rows % len(values))
        return faces.with_values(self.head(column)) if rows is None else self.head(column)


def authors_classifier(features: int, classes: int, depth: int) -> nn.Module:
    """The authors' VGG-like network; widths 32-64-128-128-128 at depth 4."""
    widths = [min(128, 32 << level) for level in range(depth + 1)]
    levels = [nn.Sequential(block(a, b), block(b, b), MaxPool()) for a, b in pairwise(widths)]
    width = widths[-1]
    head = [nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.5)]
    return nn.Sequential(
        block(features, 32, 1),
        *levels,
        block(width, width),
        GlobalPool("max"),
        *head,
        nn.Linear(width, classes),
    )


def two_block_classifier(features: int, classes: int, depth: int) -> nn.Module:
    """Twice a kernel of size 1, normalisation, ReLU and max pooling; then a linear head."""
    blocks = [block(features, 64, 1), MaxPool(), block(64, 128, 1), MaxPool()]
    return nn.Sequential(*blocks, GlobalPool("mean"), nn.Linear(128, classes))


def unet(features: int, classes: int, depth: int) -> nn.Module:
    """Two convolutions a level on the way down and up, with bilinear upsampling."""
    widths = [min(256, 32 << level) for level in range(depth + 1)]
    inner: nn.Module = nn.Identity()
    for coarse, fine in pairwise(reversed(widths)):
        skip = Skip(MaxPool(), block(fine, coarse), block(coarse, coarse), inner, Upsample("bilinear"))
        inner = nn.Sequential(skip, block(fine + coarse, fine), block(fine, fine))
    return nn.Sequential(block(features, 32), block(32, 32), inner, MeshConv(32, classes, 1))


def _resnet_stage(inputs: int, width: int, dilations: Sequence[int], bottleneck: bool) -> nn.Sequential:
    outputs, blocks = width * (4 if bottleneck else 1), nn.Sequential()
    for dilation in dilations:
        if bottleneck:
            layers = [block(inputs, width, 1), block(width, width, dilation=dilation)]
        else:
            layers = [block(inputs, width, dilation=dilation)]
        layers.append(block(width, outputs, 1 if bottleneck else 3, relu=False, dilation=dilation))
        shortcut = None if inputs == outputs else block(inputs, outputs, 1, relu=False)
        blocks.append(Residual(nn.Sequential(*layers), shortcut, relu=True))
        inputs = outputs
    return blocks


class DeepLab(nn.Module):
    """DeepLabV3+ on 3-4-6-3 residual blocks: basic ones as the authors have, or ResNet-50's bottlenecks.

    It descends three levels: in the stem, and before the second and third stages.
    """

    def __init__(self, features: int, classes: int, depth: int, *, bottleneck: bool) -> None:
        super().__init__()
        gain = 4 if bottleneck else 1
        stage = partial(_resnet_stage, bottleneck=bottleneck)
        self.early = nn.Sequential(block(features, 64, 5, stride=2), stage(64, 64, [1] * 3))
        self.late = nn.Sequential(
            MaxPool(),
            stage(64 * gain, 128, [1] * 4),
            MaxPool(),
            stage(128 * gain, 256, [1] * 6),
            stage(256 * gain, 512, [2, 4, 8]),
        )
        self.pyramid = nn.ModuleList(
            [
                block(512 * gain, 128, 1),
                *(block(512 * gain, 128, dilation=dilation) for dilation in (6, 12, 18)),
                WholeMesh(GlobalPool("mean"), nn.Linear(512 * gain, 128), nn.ReLU()),
            ]
        )
        self.merge = nn.Sequential(
            block(5 * 128, 128, 1), PerFace(nn.Dropout(0.5)), Upsample("bilinear"), Upsample("bilinear")
        )
        self.shortcut = block(64 * gain, 48, 1)
        self.decoder = nn.Sequential(
            block(128 + 48, 128), block(128, 128), MeshConv(128, classes, 1), Upsample("bilinear")
        )

    def forward(self, faces: MeshTensor) -> MeshTensor:
        early = self.early(faces)
        late = self.late(early)
        context = self.merge(MeshTensor.concat(*(branch(late) for branch in self.pyramid)))
        return self.decoder(context.concat(self.shortcut(early)))


NETWORKS: dict[str, Callable[[int, int, int], nn.Module]] = {
    **{name: partial(assemble, _TORCH) for name, assemble in COMPACT.items()},
    "hypercolumn-segmenter": HypercolumnSegmenter,
    "authors-classifier": authors_classifier,
    "two-block": two_block_classifier,
    "unet": unet,
    "deeplab": partial(DeepLab, bottleneck=False),
    "deeplab-resnet50": partial(DeepLab, bottleneck=True),
}
"""Each takes the numbers of features and of classes, and the depth of the hierarchies."""
