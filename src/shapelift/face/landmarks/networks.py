"""The landmarker's networks, over `core.inference.Layers`. Positions in a crop run from -1 to 1, y down."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.inference import Array, Layers, depth_to_space, residual_block, space_to_depth
from shapelift.face.model.dense_points import EYES, MOUTH

CROP_SIDE = 128
DETECTOR_STRIDE = 8
DETECTOR_UNIT = 16
DETECTOR_RADII = (13.0, 34.0)
"""Half the side, in pixels, of the smallest and largest crop that the detector learns to propose."""
MASK_SIDE, MASK_RADIUS_MM = 128, 180.0
MASK_CLASSES = 4
TRAITS = ("long_hair", "bald", "spectacles", "beard")


@dataclass(frozen=True, eq=False)
class Part:
    """A feature that has a close-up network of its own."""

    name: str
    points: np.ndarray
    """(S, P) its dense points on each side of the face; the second side is seen mirrored."""
    radius_mm: float
    side: int


EYE_PART, MOUTH_PART = Part("eye", EYES, 26.0, 48), Part("mouth", MOUTH[None], 46.0, 64)


def detector(layers: Layers, image: Array) -> Array:
    """(B, H / 8, W / 8, 5) for each cell: a face's logit, then its crop's offset and axis in units."""
    x = layers.relu(layers.conv("detector.stem", space_to_depth(image, 4), 32))
    x = layers.relu(layers.conv("detector.down", x, 48, stride=2))
    x = residual_block(layers, "detector.near", x)
    x = residual_block(layers, "detector.far", x)
    return layers.linear("detector.out", x, 5)


def locator(layers: Layers, crop: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """(B, L, 2) rough and final points, their (B, L) log uncertainties, and (B,) face logits.

    Heat maps place each point roughly; the fine features found there then correct it.
    """
    at4 = layers.relu(layers.conv("locator.stem", space_to_depth(crop, 4), 32))
    at4 = layers.relu(layers.conv("locator.fine", at4, 32))
    at8 = _stage(layers, "locator.at8", at4, 64)
    at16 = _stage(layers, "locator.at16", at8, 128)
    at32 = _stage(layers, "locator.at32", at16, 192)
    up16 = _merge(layers, "locator.up16", at32, at16)
    up8 = _merge(layers, "locator.up8", up16, at8)
    up4 = layers.relu(at4 + depth_to_space(layers.conv("locator.up4", up8, 4 * 32, size=1)))
    rough = layers.soft_argmax(layers.linear("locator.heat", up8, count))

    local = layers.linear("locator.local", layers.sample(up4, rough), 48)
    context = layers.linear("locator.context", layers.sample(up8, rough), 48)
    hidden = layers.relu(local + context + layers.table("locator.identity", count, 48))
    fine = (hidden.swapaxes(0, 1) @ layers.table("locator.correct", count, 48, 3)).swapaxes(0, 1)
    fine = fine + layers.table("locator.bias", count, 3)
    logit = layers.linear("locator.face", at32.mean((1, 2)), 1)[:, 0]
    # Scaled so that an untrained network starts with small moves and wide errors.
    return rough, rough + 0.04 * fine[..., :2], fine[..., 2] - 3.5, logit


def refiner(layers: Layers, crop: Array, part: Part) -> tuple[Array, Array]:
    """(B, P, 2) points of an eye or the mouth in its close-up, and their (B, P) log uncertainties."""
    name, count = part.name, part.points.shape[1]
    x = layers.relu(layers.conv(f"{name}.stem", space_to_depth(crop), 24))
    x = _stage(layers, f"{name}.at8", _stage(layers, f"{name}.at4", x, 40), 64)
    x = layers.relu(layers.conv(f"{name}.at16", x, 96, stride=2))
    x = layers.relu(layers.conv(f"{name}.whole", x.reshape(len(x), 1, 1, -1), 256, size=1))
    out = layers.linear(f"{name}.out", x, 3 * count).reshape(len(x), count, 3)
    return layers.table(f"{name}.mean", count, 2) + 0.05 * out[..., :2], 0.3 * out[..., 2] - 3


def segmenter(layers: Layers, crop: Array) -> tuple[Array, Array, Array, Array]:
    """A U-Net: (B, 128, 128, 4) logits of each `Mask`, (B, 2, 3) logarithms of the colours that the skin and
    the hair would have in a studio's light, (B, T) logits of the `TRAITS`, and (B,) the logarithm of the
    expected error in the skin's brightness.
    """
    at4 = layers.relu(layers.conv("segmenter.stem", space_to_depth(crop, 4), 32))
    at4 = layers.relu(layers.conv("segmenter.fine", at4, 32))
    at8 = _stage(layers, "segmenter.at8", at4, 64)
    at16 = _stage(layers, "segmenter.at16", at8, 96)
    at32 = _stage(layers, "segmenter.at32", at16, 128)
    up8 = _merge(layers, "segmenter.up8", _merge(layers, "segmenter.up16", at32, at16), at8)
    logits = layers.linear("segmenter.out", _merge(layers, "segmenter.up4", up8, at4), 16 * MASK_CLASSES)
    pooled = layers.concatenate([at32[:, 1:3, 1:3].mean((1, 2)), at32.mean((1, 2)), up8.mean((1, 2))])
    whole = layers.relu(layers.linear("segmenter.whole", layers.dropout(pooled, 0.1), 128))
    colors = 0.25 * layers.linear("segmenter.colors", whole, 6).reshape(-1, 2, 3) - 0.8
    traits, doubt = (
        layers.linear("segmenter.traits", whole, len(TRAITS)),
        layers.linear("segmenter.doubt", whole, 1),
    )
    return depth_to_space(logits, 4), colors, traits, doubt[:, 0] - 2.3


def _stage(layers: Layers, name: str, x: Array, width: int) -> Array:
    return residual_block(layers, name, layers.relu(layers.conv(f"{name}.down", x, width, stride=2)))


def _merge(layers: Layers, name: str, coarse: Array, skip: Array) -> Array:
    width = skip.shape[-1]
    x = layers.relu(skip + depth_to_space(layers.conv(f"{name}.spread", coarse, 4 * width, size=1)))
    return layers.relu(layers.conv(f"{name}.mix", x, width))
