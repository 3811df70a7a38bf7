"""The whole recipe, as stages that keep their results in a folder, so that a stopped run goes on."""

import logging
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from corpora.layout import ROOT
from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.files import atomic_path, write_bytes
from shapelift.core.inference import NumpyLayers, load_network
from shapelift.core.training import is_main_process
from shapelift.face.landmarks.locating import FILE_KIND, FILE_VERSION
from shapelift.face.landmarks.networks import EYE_PART, MOUTH_PART
from shapelift.face.model.files import load_model
from training.landmarker.augmenting import Augmenter
from training.landmarker.credits import notices
from training.landmarker.detecting import detector_task
from training.landmarker.examples import Dataset, Example
from training.landmarker.expressions import random_controls
from training.landmarker.labelling import Labeller, eye_openness, labelled_photos, mirror_of
from training.landmarker.locating import locator_task, refiner_task
from training.landmarker.parsing import teacher_mattes, with_classes
from training.landmarker.reenacting import Reenactor
from training.landmarker.responses import responses
from training.landmarker.segmenting import segmenter_task
from training.landmarker.synthesis import Studio
from training.landmarker.tasks import Task, run_task

log = logging.getLogger("shapelift")

FIRST_LANDMARKER = "690eb4b:src/shapelift/face/weights/landmarker.safetensors"
"""What `python -m training.faces` trains at that commit, from random weights. Training goes on from it."""

# Each network in turn: the share of renders among its examples, its steps and its peak learning rate.
ROUNDS = [
    ("eye-1", 0.0, 1800, 5e-3),
    ("segmenter-1", 0.0, 450, 8e-3),
    ("mouth-1", 0.3, 400, 6e-3),
    ("locator-1", 0.3, 600, 1.5e-3),
    ("locator-2", 0.3, 750, 1.3e-3),
    ("segmenter-2", 0.08, 1000, 6e-3),
    ("mouth-2", 0.35, 1600, 5e-3),
    ("eye-2", 0.3, 550, 2.5e-3),
    ("locator-3", 0.4, 250, 5e-4),
    ("detector-1", 0.15, 200, 1e-3),
]


@dataclass
class Recipe:
    folder: Path
    hair_model: Path
    device: str = "auto"
    effort: float = 1.0
    """Scales the numbers of steps and renders."""

    def write(self, path: Path) -> None:
        """Train, and write the weights after each round."""
        arrays = self._inherited()
        for stage, renders, steps, rate in ROUNDS:
            arrays |= self._kept(stage, self._round, stage, renders, steps, rate, arrays)
            self._save(path, arrays)
        layers, casual = NumpyLayers(arrays), self.photos["casual"]
        self._save(
            path, arrays | {"bias": self._kept("responses", responses, layers, casual, self._scaled(12))}
        )

    def _save(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        if is_main_process():
            save_checkpoint(path, FILE_KIND, FILE_VERSION, arrays, notices())

    @cached_property
    def labeller(self) -> Labeller:
        file = self.folder / "first-landmarker.safetensors"
        if not file.exists():
            write_bytes(file, subprocess.check_output(["git", "show", FIRST_LANDMARKER], cwd=ROOT))
        arrays = load_network(file, FILE_KIND, 1).arrays
        return Labeller(NumpyLayers(arrays | {"mirror": mirror_of(arrays["head"])}), load_model())

    @cached_property
    def photos(self) -> dict[str, list[Example]]:
        return self._kept("photos", labelled_photos, self.labeller)

    @cached_property
    def augmenter(self) -> Augmenter:
        return self._kept("augmenter", Augmenter.generate, self._scaled(700), [])

    @cached_property
    def parsed(self) -> dict[str, list[Example]]:
        def mattes() -> Any:
            photos = self.photos
            chosen = photos["casual"] + photos["portrait"][::2] + photos["studio"][::2] + photos["profile"]
            return teacher_mattes(chosen, self.hair_model)

        return self._kept("parsed", lambda: with_classes(self._kept("mattes", mattes)))

    @cached_property
    def reenacted(self) -> list[Example]:
        def stage() -> list[Example]:
            reenactor, rng = Reenactor(load_model()), np.random.default_rng(0)
            photos = [each for group in self.photos.values() for each in group if not each.is_validation]
            return [
                new
                for each in filter(reenactor.suits, photos)
                for new in reenactor(each, map(random_controls, [rng] * self._scaled(4)), rng)
            ]

        return self._kept("reenacted", stage)

    @cached_property
    def renders(self) -> list[Example]:
        return self._kept(
            "renders", lambda: list(map(Studio(load_model()).render, range(self._scaled(1300))))
        )

    def _inherited(self) -> dict[str, np.ndarray]:
        """The first landmarker's weights, where each new point starts as the nearest old one."""
        arrays = {name: np.float16(array) for name, array in self.labeller.first.arrays.items()}
        nearest, head = self.labeller.nearest, self.labeller.head
        for name in ("heat.bias", "identity", "correct", "bias"):
            arrays[f"locator.{name}"] = arrays[f"locator.{name}"][nearest]
        arrays["locator.heat.weight"] = arrays["locator.heat.weight"][:, nearest]
        return arrays | {"head": np.float32(head), "mirror": np.int16(mirror_of(head))}

    def _round(self, stage: str, renders: float, steps: int, rate: float, start: Any) -> Any:
        name, folder = stage.partition("-")[0], self.folder / stage
        dataset = self._dataset(name, renders)
        return run_task(
            self._task(name, dataset),
            start,
            dataset.validation,
            self._scaled(steps),
            rate,
            folder,
            self.device,
        )

    def _dataset(self, network: str, renders: float) -> Dataset:
        if network == "segmenter":
            shares = {"hair": 0.66, "hat": 0.2, "glasses": 0.04, "bald": 0.1}
            groups = [(share, self.parsed[kind]) for kind, share in shares.items()]
            return Dataset(groups + ([(renders, self.renders)] if renders else []))
        photos, casual = self.photos, self.photos["casual"]
        shut = [each for each in casual if eye_openness(each.points).max() < 0.12]
        gaping = [each for each in casual if _lip_gap(each) > 0.12]
        close_up = network in ("eye", "mouth")
        groups = [
            (0.6, casual),
            (0.08 if network == "eye" else 0.03, shut),
            (0.2 if network == "mouth" else 0.08, gaping),
            (0.1, photos["portrait"]),
            (0.08, photos["studio"]),
            (0.01 if close_up else 0.05, photos["profile"]),
        ]
        if renders:
            share = renders / (1 - renders) * sum(share for share, _ in groups)
            groups += [(0.55 * share, self.reenacted), (0.45 * share, self.renders)]
        return Dataset(groups)

    def _task(self, name: str, dataset: Dataset) -> Task:
        mirror = mirror_of(self.labeller.head)
        match name:
            case "locator":
                return locator_task(dataset, self.augmenter, mirror)
            case "segmenter":
                return segmenter_task(dataset, self.augmenter)
            case "detector":
                return detector_task(dataset, self.augmenter)
        return refiner_task(dataset, self.augmenter, mirror, EYE_PART if name == "eye" else MOUTH_PART)

    def _kept(self, name: str, stage: Callable[..., Any], *arguments: Any) -> Any:
        file = self.folder / f"{name}.joblib"
        if file.exists():
            return joblib.load(file)
        log.info("Stage: %s", name)
        result = stage(*arguments)
        with atomic_path(file) as scratch:
            joblib.dump(result, scratch)
        return result

    def _scaled(self, count: int) -> int:
        return max(2, round(count * self.effort))


def _lip_gap(example: Example) -> float:
    """Over the crop's radius."""
    return float(np.linalg.norm(example.points[62] - example.points[66])) / abs(example.crop.axis)
