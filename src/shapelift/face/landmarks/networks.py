"""The two networks, each written once over `Layers`, which NumPy runs and PyTorch trains.

Feature maps are (B, H, W, C). Positions in a crop run from -1 to 1, y down.
"""

from typing import Any, Protocol

Array = Any
"""A NumPy array or a tensor; the networks use only what the two spell alike."""

CROP_SIDE = 128
DETECTOR_STRIDE = 8
DETECTOR_UNIT = 16
DETECTOR_RADII = (13.0, 34.0)
"""Half the side, in pixels, of the smallest and largest crop that the detector learns to propose."""


class Layers(Protocol):
    def conv(self, name: str, x: Array, width: int, size: int = 3, stride: int = 1) -> Array:
        """A zero-padded, normalised convolution."""

    def linear(self, name: str, x: Array, width: int) -> Array:
        """An affine map of the last axis."""

    def table(self, name: str, *shape: int) -> Array:
        """A learned constant."""

    def relu(self, x: Array) -> Array: ...

    def locate(self, logits: Array) -> Array:
        """(B, L, 2) expected positions under the softmax of each of (B, H, W, L) maps."""

    def sample(self, features: Array, points: Array) -> Array:
        """(B, L, C) bilinear samples at (B, L, 2) positions, which pass no gradient."""


def detector(layers: Layers, image: Array) -> Array:
    """(B, H / 8, W / 8, 5) for each cell: a face's logit, then its crop's offset and axis in units."""
    x = layers.relu(layers.conv("detector.stem", _fold(image, 4), 32))
    x = layers.relu(layers.conv("detector.down", x, 48, stride=2))
    x = _residual(layers, "detector.near", x)
    x = _residual(layers, "detector.far", x)
    return layers.linear("detector.out", x, 5)


def locator(layers: Layers, crop: Array, count: int) -> tuple[Array, Array, Array]:
    """(B, L, 2) rough points, (B, L, 3) their corrections and log uncertainties, and (B,) face logits.

    Heat maps place each point roughly; the fine features found there then correct it.
    """
    at4 = layers.relu(layers.conv("locator.stem", _fold(crop, 4), 32))
    at4 = layers.relu(layers.conv("locator.fine", at4, 32))
    at8 = _stage(layers, "locator.at8", at4, 64)
    at16 = _stage(layers, "locator.at16", at8, 128)
    at32 = _stage(layers, "locator.at32", at16, 192)
    up16 = _merge(layers, "locator.up16", at32, at16)
    up8 = _merge(layers, "locator.up8", up16, at8)
    up4 = layers.relu(at4 + _unfold(layers.conv("locator.up4", up8, 4 * 32, size=1)))
    rough = layers.locate(layers.linear("locator.heat", up8, count))

    local = layers.linear("locator.local", layers.sample(up4, rough), 48)
    context = layers.linear("locator.context", layers.sample(up8, rough), 48)
    hidden = layers.relu(local + context + layers.table("locator.identity", count, 48))
    fine = (hidden.swapaxes(0, 1) @ layers.table("locator.correct", count, 48, 3)).swapaxes(0, 1)
    logit = layers.linear("locator.face", at32.mean((1, 2)), 1)[:, 0]
    return rough, fine + layers.table("locator.bias", count, 3), logit


def points_and_log_sigma(rough: Array, fine: Array) -> tuple[Array, Array]:
    """Scale the locator's outputs, so that an untrained one starts with small moves and wide errors."""
    return rough + 0.04 * fine[..., :2], fine[..., 2] - 3.5


def _residual(layers: Layers, name: str, x: Array) -> Array:
    inner = layers.relu(layers.conv(f"{name}.first", x, x.shape[-1]))
    return layers.relu(x + layers.conv(f"{name}.second", inner, x.shape[-1]))


def _stage(layers: Layers, name: str, x: Array, width: int) -> Array:
    return _residual(layers, name, layers.relu(layers.conv(f"{name}.down", x, width, stride=2)))


def _merge(layers: Layers, name: str, coarse: Array, skip: Array) -> Array:
    width = skip.shape[-1]
    x = layers.relu(skip + _unfold(layers.conv(f"{name}.spread", coarse, 4 * width, size=1)))
    return layers.relu(layers.conv(f"{name}.mix", x, width))


def _fold(x: Array, side: int) -> Array:
    """Move blocks of side x side pixels into the channels."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height // side, side, width // side, side * channels).swapaxes(2, 3)
    return blocks.reshape(batch, height // side, width // side, -1)


def _unfold(x: Array) -> Array:
    """The inverse of `_fold` with a side of 2."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height, width, 2, channels // 2).swapaxes(2, 3)
    return blocks.reshape(batch, 2 * height, 2 * width, channels // 4)
