"""MakeHuman's head and its targets, in millimetres, from the data folder of MPFB 2."""

import gzip
from collections import defaultdict
from pathlib import Path

import numpy as np

from corpora.layout import DATA

_NECK_MM = 560  # the height at which the head is cut from the body
_GROUPS = {"quads": "body", "quads_l_eye": "helper-l-eye", "quads_r_eye": "helper-r-eye"}
_DETAILS = ("asym", "cheek", "chin", "ears", "eyebrows", "eyes", "forehead", "head", "mouth", "neck", "nose")
_TARGETS = {
    "macro": ["macrodetails/[ac]*-*"],
    "weight": ["macrodetails/universal-*-averagemuscle-*"],
    "detail": [f"{folder}/*" for folder in _DETAILS],
}


def head_arrays() -> dict[str, np.ndarray]:
    """The `vertices`, of which the first `n_skin` are skin; the quads; each kind's `_names` and `_deltas`."""
    packed = DATA / "face" / "makehuman_heads.npz"
    return dict(np.load(packed)) if packed.exists() else read(DATA / "face" / "mpfb2" / "src/mpfb/data")


def read(folder: Path) -> dict[str, np.ndarray]:
    points, groups, group = [], defaultdict(list), ""
    for line in (folder / "3dobjs" / "base.obj").read_text(encoding="utf-8").splitlines():
        match line.split():
            case ["v", *point]:
                points.append(point)
            case ["g", group]:
                pass
            case ["f", *corners]:
                groups[group].append([int(corner.partition("/")[0]) - 1 for corner in corners])
    vertices = 100 * np.array(points, float)
    quads = {key: np.array(groups[group]) for key, group in _GROUPS.items()}
    quads = {key: each[vertices[each, 1].min(axis=1) > _NECK_MM] for key, each in quads.items()}
    kept, skin = np.unique(np.vstack(list(quads.values()))), np.unique(quads["quads"])  # the skin comes first
    arrays = {key: np.searchsorted(kept, each) for key, each in quads.items()}
    arrays |= {"vertices": vertices[kept] - vertices[skin].mean(axis=0), "n_skin": np.array(len(skin))}
    for kind, patterns in _TARGETS.items():
        files = sorted(file for each in patterns for file in folder.glob(f"targets/{each}.target.gz"))
        names = np.array([file.name.removesuffix(".target.gz") for file in files])
        deltas = np.array([_target(file, len(vertices))[kept] for file in files])
        if kind == "detail":
            names = np.array([f"{file.parent.name}/{name}" for file, name in zip(files, names, strict=True)])
            names, deltas = names[moving := deltas.any(axis=(1, 2))], deltas[moving]
        else:  # a taller body only lifts the head
            deltas -= deltas[:, : len(skin)].mean(axis=1, keepdims=True)
        arrays |= {f"{kind}_names": names, f"{kind}_deltas": deltas}
    return arrays


def _target(file: Path, count: int) -> np.ndarray:
    """(count, 3) moves. The file has a row for each vertex that moves."""
    rows = np.array(gzip.decompress(file.read_bytes()).split(), float).reshape(-1, 4)
    moves = np.zeros((count, 3), np.float32)
    moves[rows[:, 0].astype(int)] = 100 * rows[:, 1:]
    return moves
