"""The whole recipe, as stages that keep their results in a folder, so that a stopped run goes on."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from corpora.faces import ict_file
from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.files import atomic_path
from shapelift.core.images import read_image
from shapelift.core.training import is_main_process
from shapelift.face.landmarks.crops import crop_around
from shapelift.face.landmarks.detection import FILE_KIND, FILE_VERSION, Landmarker
from shapelift.face.model.files import load_model
from shapelift.face.model.icp import Adjuster
from shapelift.face.model.morphable import FaceModel
from training.faces import calibrating, labelling, shapes
from training.faces.augmenting import Augmenter
from training.faces.credits import notices
from training.faces.delighting import Colorist, Complexion
from training.faces.detecting import new_detector, train_detector
from training.faces.examples import Example, example_of, with_matte
from training.faces.finishing import finish_model
from training.faces.layers import Trainable
from training.faces.locating import Lessons, new_locator, train_locator
from training.faces.multi_view import Sitting, refit
from training.faces.photos import photo_set
from training.faces.relabelling import refit_with_profiles
from training.faces.synthesis import Studio
from training.faces.template import Template, make_template
from training.faces.warm_up import warm_up_lessons

log = logging.getLogger("shapelift")


@dataclass(frozen=True, eq=False)
class Round:
    """Fits of all training people, and what is read off them."""

    schemes: list[calibrating.Scheme]
    sittings: list[Sitting]
    examples: dict[str, list[Example]]
    """By kind: portrait, profile and studio."""
    complexions: list[Complexion]


def kept(stage: Callable[["Recipe"], Any]) -> cached_property:
    """A stage whose result is stored in the recipe's own scratch folder."""

    @wraps(stage)
    def load_or_run(recipe: "Recipe") -> Any:
        file = recipe.folder / f"{stage.__name__}.joblib"
        if not file.exists():
            log.info("Stage: %s", stage.__name__)
            with atomic_path(file) as scratch:
                joblib.dump(stage(recipe), scratch)
        return joblib.load(file)

    return cached_property(load_or_run)


@dataclass
class Recipe:
    folder: Path
    device: str = "auto"
    effort: float = 1.0
    """Scales the numbers of steps and renders."""

    @cached_property
    def ict(self) -> FaceModel:
        return load_model(ict_file())

    @kept
    def template(self) -> Template:
        return make_template(self.ict)

    @kept
    def start(self) -> tuple[FaceModel, list[calibrating.Scheme]]:
        """A model of sampled heads alone, and the supplied schemes on it."""
        model = shapes.learn_expressions(
            shapes.learn_shapes(self.template, self.ict), self.template, self.ict
        )
        schemes = calibrating.calibrate(Adjuster(model), photo_set(test=False))
        return labelling.with_schemes(model, schemes), schemes

    @property
    def model(self) -> FaceModel:
        return self.start[0]

    @kept
    def augmenter(self) -> Augmenter:
        portraits = [shot for shot in photo_set(test=False) if shot.view == "portrait"]
        clothes = [
            read_image(shot.path).pixels[int(shot.mediapipe[:, 1].max()) + 5 :] for shot in portraits[::3]
        ]
        return Augmenter.generate(self._scaled(1200), [each.copy() for each in clothes if len(each) > 60])

    @kept
    def first_round(self) -> Round:
        """Fits to the supplied points and the outlines."""
        adjuster, schemes = Adjuster(self.model), self.start[1]
        sightings = partial(calibrating.sightings_of, schemes, self.model)
        sittings = calibrating.first_sittings(self.model, schemes[0], photo_set(test=False))
        return self._read_off(
            schemes, [refit(adjuster, each, sightings, 5, outline_steps=3) for each in sittings], False
        )

    @kept
    def first_renders(self) -> list[Example]:
        return self._renders(self.first_round, range(self._scaled(5000)))

    @kept
    def first_locator(self) -> Trainable:
        warm = new_locator(100)
        train_locator(
            warm,
            warm_up_lessons(self.augmenter),
            self._scaled(2400),
            3e-3,
            self.folder / "warm-up",
            self.device,
        )
        network = new_locator(len(self.model.landmarks["dense"]))
        network.inherit(warm)
        lessons = self._lessons(self.first_round, self.first_renders)
        train_locator(network, lessons, self._scaled(2400), 3e-3, self.folder / "first-locator", self.device)
        return network

    @kept
    def first_detector(self) -> Trainable:
        network, lessons = new_detector(), self._lessons(self.first_round, self.first_renders)
        train_detector(network, lessons, self._scaled(1500), self.folder / "first-detector", self.device)
        return network

    @kept
    def second_round(self) -> Round:
        """London again, with profiles and ears; the portraits stay as they were."""
        first, file = self.first_round, self.folder / "first-landmarker.safetensors"
        self._save_landmarker(file, self.first_locator, self.first_detector)
        london = [each for each in first.sittings if len(each.views) > 1]
        profiles = [shot for shot in photo_set(test=False) if shot.is_profile]
        refitted = refit_with_profiles(
            Adjuster(self.model), Landmarker(file), first.schemes, london, profiles
        )
        second = self._read_off(*refitted, ears_seen=True)
        return Round(
            second.schemes,
            second.sittings + first.sittings[len(london) :],
            second.examples | {"portrait": first.examples["portrait"]},
            second.complexions + first.complexions[len(london) :],
        )

    @kept
    def second_renders(self) -> list[Example]:
        start = len(self.first_renders)
        return self._renders(self.second_round, range(start, start + self._scaled(4000)))

    @cached_property
    def last_lessons(self) -> Lessons:
        return self._lessons(self.second_round, self.first_renders + self.second_renders)

    @kept
    def locator(self) -> Trainable:
        network = deepcopy(self.first_locator)
        train_locator(
            network, self.last_lessons, self._scaled(3000), 2e-3, self.folder / "locator", self.device
        )
        return network

    @kept
    def detector(self) -> Trainable:
        network = deepcopy(self.first_detector)
        train_detector(network, self.last_lessons, self._scaled(3500), self.folder / "detector", self.device)
        return network

    def head(self) -> FaceModel:
        fits = self.second_round
        start = replace(self.model, landmarks=self.model.landmarks | labelling.supplied_schemes(fits.schemes))
        return finish_model(start, self.template, self.ict, fits.sittings, fits.complexions)

    def write(self, folder: Path) -> None:
        networks = self.locator, self.detector
        if is_main_process():
            self._save_landmarker(folder / "landmarker.safetensors", *networks)
            self.head().save(folder / "head.safetensors")

    def _scaled(self, count: int) -> int:
        return max(2, round(count * self.effort))

    def _read_off(self, schemes: list[calibrating.Scheme], sittings: list[Sitting], ears_seen: bool) -> Round:
        model, examples, complexions = self.model, {"portrait": [], "profile": [], "studio": []}, []
        projector, colorist, head = labelling.Projector(model), Colorist(model), labelling.crop_head(model)
        for sitting in sittings:
            views = []
            for view in sitting.views:
                shot = view.shot
                projected = projector(sitting, view, calibrating.sightings_of(schemes, model, shot))
                points, weights = labelling.dense_labels(model, view, projected, ears_seen)
                pixels = with_matte(read_image(shot.path).pixels, points[17:70])
                kind = "profile" if shot.is_profile else "portrait" if shot.view == "portrait" else "studio"
                examples[kind].append(
                    example_of(pixels, points, weights, crop_around(points, head), shot.person)
                )
                if shot.view != "smiling_front":
                    views.append((pixels, view.sight(sitting.mesh(model, view)), projected))
            complexions.append(colorist.read(views, in_studio=len(views) > 1))
        return Round(schemes, sittings, examples, complexions)

    def _renders(self, fits: Round, seeds: Sequence[int]) -> list[Example]:
        colorist = Colorist(self.model)
        completed = [(np.float16(colorist.completed(each)), each.in_studio) for each in fits.complexions]
        studio = Studio(self.model, [colors for colors, whole in completed for _ in range(8 if whole else 1)])
        return [studio.render(seed) for seed in seeds]

    def _lessons(self, fits: Round, renders: list[Example]) -> Lessons:
        shares = {"portrait": 0.26, "studio": 0.24, "profile": 0.08}
        groups = [(shares[kind], examples) for kind, examples in fits.examples.items() if examples]
        return Lessons([*groups, (0.42, renders)], labelling.dense_mirror(self.model), self.augmenter)

    def _save_landmarker(self, path: Path, *networks: Trainable) -> None:
        arrays = {name: array for network in networks for name, array in network.folded().items()}
        arrays["head"] = labelling.crop_head(self.model)
        save_checkpoint(path, FILE_KIND, FILE_VERSION, arrays, notices())
