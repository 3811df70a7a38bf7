"""The networks' layers in NumPy, so that finding a face does not wait for PyTorch to load."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


class NumpyLayers:
    """`networks.Layers` over trained arrays, whose normalisations are folded into the filters."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = {name: array.astype(np.float32) for name, array in arrays.items()}

    def conv(self, name: str, x: np.ndarray, width: int, size: int = 3, stride: int = 1) -> np.ndarray:
        batch, rows, columns, channels = x.shape
        rim = size // 2
        padded = np.zeros((batch, rows + 2 * rim, columns + 2 * rim, channels), np.float32)
        padded[:, rim : rim + rows, rim : rim + columns] = x
        windows = sliding_window_view(padded, (size, size, channels), (1, 2, 3))[:, ::stride, ::stride]
        return self.linear(name, windows.reshape(*windows.shape[:3], -1), width)

    def linear(self, name: str, x: np.ndarray, width: int) -> np.ndarray:
        y = x.reshape(-1, x.shape[-1]) @ self._arrays[f"{name}.weight"]
        y += self._arrays[f"{name}.bias"]
        return y.reshape(*x.shape[:-1], width)

    def table(self, name: str, *shape: int) -> np.ndarray:
        return self._arrays[name].reshape(shape)

    def relu(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(x, 0, out=x)

    def locate(self, logits: np.ndarray) -> np.ndarray:
        side = logits.shape[1]
        steps = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
        shares = np.exp(np.maximum(logits - logits.max(axis=(1, 2), keepdims=True), -40))
        sums = np.stack([steps @ shares.sum(axis=1), steps @ shares.sum(axis=2)], axis=-1)
        return sums / shares.sum(axis=(1, 2))[..., None]

    def sample(self, features: np.ndarray, points: np.ndarray) -> np.ndarray:
        side = features.shape[1]
        places = np.clip((points + 1) * side / 2 - 0.5, 0, side - 1.001)
        x, y = np.moveaxis(places.astype(int), -1, 0)
        across, down = np.moveaxis(places % 1, -1, 0)[..., None]
        batch = np.arange(len(features))[:, None]
        top, bottom = (
            features[batch, row, x] * (1 - across) + features[batch, row, x + 1] * across
            for row in (y, y + 1)
        )
        return top * (1 - down) + bottom * down
