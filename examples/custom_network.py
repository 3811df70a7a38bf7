"""Train a network of your own on shapelift's mesh layers, by `mesh.train` or in a loop of your own."""

import tempfile
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from shapelift import mesh
from shapelift.demo.segmenter import write_shapes
from shapelift.mesh import nn


class SmallUNet(torch.nn.Module):
    def __init__(self, features: int, classes: int, depth: int = 1) -> None:
        super().__init__()
        self.fine = torch.nn.Sequential(
            nn.BatchNorm(features), nn.MeshConv(features, 16), nn.BatchNorm(16, relu=True)
        )
        self.coarse = torch.nn.Sequential(
            nn.MeshConv(16, 32, kernel_size=5, stride=2),
            nn.BatchNorm(32, relu=True),
            nn.MeshConv(32, 32, dilation=3),
            nn.PerFace(torch.nn.LayerNorm(32), torch.nn.GELU()),
            nn.Upsample("bilinear"),
        )
        self.head = nn.MeshConv(16 + 32, classes, kernel_size=1)

    def forward(self, faces: nn.MeshTensor) -> nn.MeshTensor:
        fine = self.fine(faces)
        return self.head(fine.concat(self.coarse(fine)))


with tempfile.TemporaryDirectory() as scratch:
    folder = write_shapes(Path(scratch, "shapes"), count=10)  # or any folder that `mesh train` reads
    small = {"base": 256, "depth": 1, "variants": 2, "features": "13", "cache": Path(scratch, "cache")}

    training = mesh.train(folder, Path(scratch, "run"), network=SmallUNet, epochs=30, votes=2, **small)
    print(training.validation.summary)

    data = mesh.load_datasets(folder, **small)
    network = SmallUNet(features=data.feature_count, classes=len(data.classes))
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)
    for _ in range(8):
        for batch in DataLoader(data.train, batch_size=3, shuffle=True, collate_fn=mesh.collate):
            optimizer.zero_grad()
            batch.loss(network(batch.faces)).backward()
            optimizer.step()

    held_out = mesh.collate([data.validation[index] for index in range(len(data.validation))])
    print(f"validation accuracy {held_out.accuracy(network.eval()(held_out.faces)):.1%}")
