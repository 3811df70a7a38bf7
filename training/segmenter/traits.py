"""Labels for a whole head: its traits and its hair's colour.

SigLIP (Zhai et al. 2023) matches captions to some of the photos, and others show the hair's length in their
masks. A regression on the teacher's features carries these verdicts to all, and evens out their noise.
"""

import numpy as np
import torch
from scipy.special import softmax
from torch.nn import functional

from shapelift.core.networks import has_fast_bfloat16
from shapelift.core.progress import track
from shapelift.face.landmarks import Mask
from shapelift.face.landmarks.networks import TRAITS
from shapelift.face.pixels import smoothstep
from training.landmarker.examples import UNKNOWN, Example
from training.segmenter.heads import PIXEL_MM, SIDE

CAPTIONER = "google/siglip-base-patch16-224"
_SIDE, _RIDGE = 224, 0.1
_HANGING_AREA = (300, 1100)  # square millimetres of hair beside the chin, from none to long

# Captions of those who have a trait and of those who do not, and the odds that part them on contact sheets.
_CAPTIONS = {
    "bald": (["a bald head", "a bald shaved head"], ["short hair", "long hair", "grey hair", "a hat"], 1.8),
    "spectacles": (["eyeglasses", "sunglasses"], ["no eyewear", "bare eyes", "a plain face"], 0.1),
    "beard": (
        ["a beard", "a moustache", "a goatee", "stubble"],
        ["a clean-shaven face", "smooth skin", "lipstick", "wrinkles", "a smile"],
        5.0,
    ),
}
_HAIR_COLORS = {
    "black": (28, 24, 23),
    "dark brown": (62, 45, 36),
    "light brown": (118, 88, 64),
    "blond": (190, 158, 112),
    "ginger": (150, 78, 44),
    "grey": (140, 136, 132),
    "white": (205, 202, 196),
}


def embeddings(pictures: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """(N, D) of (N, S, S, 3) uint8 pictures, and (D,) of each caption. Their products are logits."""
    from transformers import AutoTokenizer, SiglipModel

    dtype = torch.bfloat16 if has_fast_bfloat16(torch.device("cpu")) else torch.float32
    model, found = SiglipModel.from_pretrained(CAPTIONER).eval().to(dtype), []
    captions = sorted({each for yes, no, _ in _CAPTIONS.values() for each in yes + no})
    captions += [f"{name} hair" for name in _HAIR_COLORS]
    texts = [f"a photo of a person with {each}." for each in captions]
    tokens = AutoTokenizer.from_pretrained(CAPTIONER)(texts, padding="max_length", return_tensors="pt")
    with torch.inference_mode():
        words = functional.normalize(model.text_model(tokens["input_ids"]).pooler_output.float())
        words = words * model.logit_scale.float().exp()
        for start in track(range(0, len(pictures), 8), "Matching captions"):
            batch = torch.tensor(pictures[start : start + 8]).movedim(3, 1) / 127.5 - 1
            seen = model.vision_model(functional.interpolate(batch, _SIDE, mode="bicubic").to(dtype))
            found.append(functional.normalize(seen.pooler_output.float()))
    return torch.cat(found).numpy(), dict(zip(captions, words.numpy(), strict=True))


def hangs(head: Example, classes: np.ndarray) -> float:
    """From 0 to 1 as hair hangs beside the chin; NaN where the photo does not show that."""
    y, x = (np.indices((SIDE, SIDE)) - head.points[57, ::-1, None, None]) * PIXEL_MM
    beside = (y > -5) & (y < 45) & (np.abs(x) > 50) & (np.abs(x) < 115)
    if (head.levels[0][beside, 3] == 0).mean() > 0.15 or (classes[beside] == UNKNOWN).mean() > 0.15:
        return np.nan
    return float(smoothstep((classes[beside] == Mask.HAIR).sum() * PIXEL_MM**2, *_HANGING_AREA))


def trait_labels(
    features: np.ndarray,
    hanging: np.ndarray,
    rows: np.ndarray,
    pictures: np.ndarray,
    captions: dict[str, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """(N, T) probabilities of `TRAITS` and (N, 3) logarithms of the hair's colour.

    The photos have (N, 16, 16, C) features and (N,) values of `hangs`; those in `rows` have `embeddings`.
    """
    inputs = features.reshape(len(features), 4, 4, 4, 4, -1).mean(axis=(2, 4), dtype=np.float32)
    inputs = inputs[:, :, 1:3].reshape(len(inputs), -1)
    inputs -= inputs.mean(axis=0)

    def regressed(known: np.ndarray, values: np.ndarray, ridge: float) -> np.ndarray:
        kernel = inputs @ inputs[known].T
        normal = kernel[known] + ridge * kernel[known].diagonal().mean() * np.eye(len(known))
        return values.mean(axis=0) + kernel @ np.linalg.solve(normal, values - values.mean(axis=0))

    spread, shown = regressed(rows, pictures, _RIDGE), np.flatnonzero(np.isfinite(hanging))

    def shares(names: list[str]) -> np.ndarray:
        return softmax(spread @ np.array([captions[name] for name in names]).T, axis=1)

    traits = {"long_hair": smoothstep(regressed(shown, hanging[shown], 10 * _RIDGE), 0.2, 0.75)}
    for name, (yes, no, odds) in _CAPTIONS.items():
        share = shares(yes + no)[:, : len(yes)].sum(axis=1)
        traits[name] = share**2 / (share**2 + (odds * (1 - share)) ** 2)
    colors = np.log(np.array(list(_HAIR_COLORS.values())) / 255)
    hair = shares([f"{name} hair" for name in _HAIR_COLORS]) @ colors
    return np.column_stack([traits[name] for name in TRAITS]), hair
