"""Random expressions, as weights of ARKit's controls."""

import numpy as np

from shapelift.face.model.controls import ARKIT

_ACTIONS = sorted(
    {name.removesuffix("Left").removesuffix("Right") for name in ARKIT if "Look" not in name}
    - {"jaw", "mouth"}
)
_ACTIONS += ["jawLeft", "jawRight", "mouthLeft", "mouthRight"]


def random_controls(rng: np.random.Generator) -> np.ndarray:
    """(52,) one control alone, or a few actions with a gaze; most actions take both sides."""
    weights = dict.fromkeys(ARKIT, 0.0)
    if rng.random() < 0.3:
        weights[str(rng.choice(ARKIT))] = rng.uniform(0.5, 1)
    else:
        for action in rng.choice(_ACTIONS, rng.integers(6), replace=False):
            strength, skipped = (
                min(rng.uniform(0.1, 1.15), 1),
                rng.choice(["Left", "Right", "none"], p=[0.15, 0.15, 0.7]),
            )
            for side in ("", "Left", "Right"):
                if action + side in weights and side != skipped:
                    weights[action + side] = strength
        if rng.random() < 0.35:
            weights["jawOpen"] = rng.random()
        left, up = np.clip(rng.normal(0, (0.5, 0.4)), -1, 1) * (rng.random() < 0.6)
        for side, outwards in (("Left", left), ("Right", -left)):
            if rng.random() < 0.1:
                weights[f"eyeBlink{side}"] = 1
            # The lids' moves add up, and must not take them past each other.
            free = 1 - weights[f"eyeBlink{side}"]
            weights[f"eyeLook{'Out' if outwards > 0 else 'In'}{side}"] = abs(outwards)
            weights[f"eyeLook{'Up' if up > 0 else 'Down'}{side}"] = abs(up) * free
            weights[f"eyeSquint{side}"] *= free
            weights[f"eyeWide{side}"] *= free
    weights["jawOpen"] = max(weights["jawOpen"], weights["mouthClose"])
    return np.array(list(weights.values()), np.float32)
