"""How far the shape space reproduces each model that heads were sampled from."""

import logging
from collections.abc import Mapping

import numpy as np
from scipy.linalg import subspace_angles

from shapelift.core.mesh import unit

log = logging.getLogger("shapelift")

_SAME_DEGREES, _OTHER_DEGREES = 10, 45


def inside(basis: np.ndarray, other: np.ndarray) -> float:
    """The share of the variance of (K, D) components that lies in the span of (K', D) others."""
    return float(((basis @ np.linalg.qr(other.T)[0]) ** 2).sum() / (basis**2).sum())


def log_overlaps(ours: np.ndarray, sources: Mapping[str, np.ndarray]) -> None:
    """For (K, V, 3) components of each. Any two spaces of heads share much, so the sources are paired too."""
    spaces = {name: each.reshape(len(each), -1) for name, each in {"ours": ours, **sources}.items()}
    names = list(spaces)
    for index, name in enumerate(names):
        for other in names[index + 1 :]:
            first, second = spaces[name], spaces[other]
            angles = np.degrees(subspace_angles(first.T, second.T))
            cosines = np.abs(unit(second) @ unit(first).T).max(axis=1)
            log.info(
                "%s",
                f"{name} and {other}: {inside(first, second):.1%} of the first's variance in the second's "
                f"span, {inside(second, first):.1%} the other way; of {len(angles)} principal angles, "
                f"{(angles < _SAME_DEGREES).sum()} under {_SAME_DEGREES} degrees and "
                f"{(angles > _OTHER_DEGREES).sum()} over {_OTHER_DEGREES}, median {np.median(angles):.0f}; "
                f"nearest component's cosine, median {np.median(cosines):.2f}, at most {cosines.max():.2f}",
            )
