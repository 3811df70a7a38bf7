"""The head model's recipe, as stages that keep their results in a folder, so that a stopped run goes on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from corpora.faces import ict_file
from shapelift.core.surface import SurfacePoints
from shapelift.face.building.statistics import attribute_direction
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.files import EMBEDDED_NAME, load_model
from shapelift.face.model.morphable import FaceModel
from training import stages
from training.faces import people, shapes
from training.faces.albedo import learn_albedo
from training.faces.calibrating import Spreads, calibrate, with_own_points
from training.faces.credits import notices
from training.faces.delighting import Delighter, SeenAlbedo
from training.faces.makehuman import MakeHuman
from training.faces.people import Fit
from training.faces.symmetry import mirror_map
from training.faces.template import Template, make_template

log = logging.getLogger("shapelift")

SHAPE_COMPONENTS, _WORKING_COMPONENTS = 120, 160
_ICT_HEADS, _MAKEHUMAN_HEADS, _PORTRAITS, _OF_EACH_AGE = 200, 130, 80, 36
_SITTER_DRAWS = 3  # seen from three sides, a sitter is worth several single photos
# Fits that miss their landmarks by more, or that need more expression, say little of the face at rest.
_MOST_ERROR_MM, _MOST_EXPRESSION = 2.0, 2.5
_ADULT = 20
_SHRINKAGE = 0.05  # of the whole population's variance is added to that of the adults, who are few


def kept(stage: Callable[["Recipe"], Any]) -> cached_property:
    """A stage whose result is stored in the recipe's own scratch folder."""

    @wraps(stage)
    def load_or_run(recipe: "Recipe") -> Any:
        return stages.kept(recipe.folder, stage.__name__, stage, recipe)

    return cached_property(load_or_run)


@dataclass
class Recipe:
    folder: Path
    effort: float = 1.0
    """Scales the numbers of heads and people."""

    @cached_property
    def ict(self) -> FaceModel:
        return load_model(ict_file(), complete=False)

    @kept
    def layout(self) -> tuple[Template, sparse.csr_array]:
        return make_template(self.ict)

    @property
    def template(self) -> Template:
        return self.layout[0]

    @cached_property
    def ict_skins(self) -> np.ndarray:
        return shapes.sampled_from(
            self.ict, self.layout[1], self._scaled(_ICT_HEADS), np.random.default_rng(0)
        )

    @kept
    def scaffold(self) -> tuple[FaceModel, Spreads]:
        """A first model, of ICT-FaceKit's heads alone, with every scheme of landmarks on it."""
        model = shapes.learn_shapes(self.template, self.ict_skins, 80)
        return calibrate(model, self.template, people.sitters()[: self._scaled(50)])

    @kept
    def makehuman(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Skins of its heads, and the moves of its attributes."""
        source = MakeHuman(self.scaffold[0])
        return source.sample(self._scaled(_MAKEHUMAN_HEADS), np.random.default_rng(1)), source.attributes()

    @kept
    def sampled_model(self) -> FaceModel:
        """A wide model of all sampled heads, with albedo from fits to landmarks alone."""
        skins = np.concatenate([self.ict_skins, self.makehuman[0]])
        skins = shapes.with_swellings(self.template, skins, np.random.default_rng(2))
        model = shapes.learn_shapes(self.template, skins, _WORKING_COMPONENTS)
        model = replace(model, landmarks=self.scaffold[0].landmarks)
        fits = [people.fit(model, person, self.scaffold[1]) for person in self._people()[::3]]
        return learn_albedo(model, self._albedos(model, fits))[0]

    @kept
    def fits(self) -> list[Fit]:
        """Of all real people, to their landmarks, outlines and colours."""
        model, spreads = self.sampled_model, self.scaffold[1]
        return [people.fit(model, person, spreads, photometric=True) for person in self._people()]

    @cached_property
    def good_fits(self) -> list[Fit]:
        moving = [not name.startswith("eyeLook") for name in self.sampled_model.controls]
        return [
            each
            for each in self.fits
            if each.landmark_error < _MOST_ERROR_MM and each.controls[0, moving].sum() < _MOST_EXPRESSION
        ]

    @kept
    def albedos(self) -> list[SeenAlbedo]:
        return self._albedos(self.sampled_model, self.good_fits)

    @kept
    def shape_model(self) -> FaceModel:
        fits = [each for each in self.good_fits for _ in range(_SITTER_DRAWS if _is_sitter(each) else 1)]
        real = people.drawn_skins(self.sampled_model, fits, np.random.default_rng(3))
        log.info(
            "Heads: %d of ICT-FaceKit, %d of MakeHuman, %d real",
            *map(len, (self.ict_skins, self.makehuman[0], real)),
        )
        skins = np.concatenate([self.ict_skins, self.makehuman[0], real])
        return shapes.learn_shapes(self.template, skins, SHAPE_COMPONENTS)

    @kept
    def dense_points(self) -> SurfacePoints:
        return with_own_points(self.sampled_model, [each for each in self.fits if _is_sitter(each)][::3])

    def head(self) -> FaceModel:
        schemes = {**self.scaffold[0].landmarks, "dense": self.dense_points, "ibug68": self.dense_points[:68]}
        model = replace(self.shape_model, landmarks=schemes)
        model, albedo_scores = learn_albedo(model, self.albedos)
        return replace(
            model,
            attributes=self._attributes(model, albedo_scores),
            subpopulation=self._adults(model),
            segments=Anatomy(model).segments,
            name=EMBEDDED_NAME,
            info=notices(),
        )

    def _adults(self, model: FaceModel) -> np.ndarray:
        """The mean and covariance of the adults seen from all sides: ICT-FaceKit's and London's."""
        sitters = [each for each in self.good_fits if _is_sitter(each)]
        drawn = people.drawn_skins(self.sampled_model, sitters, np.random.default_rng(0))
        skins, rows = np.concatenate([self.ict_skins, drawn]), self.template.parts["skin"]
        skins = np.concatenate(
            [skins, skins[:, mirror_map(self.template.model)[rows]] * np.float32([-1, 1, 1])]
        )
        scores = shapes.coefficients(model, self.template, skins - np.float32(model.mean.vertices[rows]))
        return np.vstack([scores.mean(axis=0), np.cov(scores.T) + _SHRINKAGE * np.eye(scores.shape[1])])

    def _attributes(self, model: FaceModel, albedo_scores: np.ndarray) -> dict[str, np.ndarray]:
        """Masculinity is London's. The others have MakeHuman's shapes, and the real people's colours."""
        fits, seen = self.good_fits, np.isfinite(albedo_scores[:, 0])
        albedo_scores = np.nan_to_num(albedo_scores)
        albedo_scores[:, 0] = 0  # the first component is skin tone
        ages, masculinity = np.array([(each.person.age, each.person.masculinity) for each in fits], float).T
        ages[~seen | [_is_sitter(each) for each in fits]] = (
            np.nan
        )  # or the studio's light would pass for youth
        labels = {
            "masculinity": masculinity,
            "age": np.where(ages > _ADULT, ages, np.nan),
            "childhood": np.where(np.isnan(ages) | (ages > 2 * _ADULT), np.nan, ages < 10),
            "fullness": np.full(len(fits), np.nan),
        }
        direction = attribute_direction(np.array([each.shape for each in fits]), masculinity)
        moves = self.sampled_model.vertices(direction) - self.sampled_model.mean.vertices
        moves = {"masculinity": moves[self.template.parts["skin"]]} | self.makehuman[1]
        found = shapes.coefficients(model, self.template, np.array(list(moves.values())))
        return {
            name: np.r_[shape, attribute_direction(albedo_scores, labels[name])]
            for name, shape in zip(moves, found, strict=True)
        }

    def _people(self) -> list[people.Person]:
        sitters = people.sitters()
        return sitters[: self._scaled(len(sitters))] + people.others(
            *map(self._scaled, (_PORTRAITS, _OF_EACH_AGE))
        )

    def _albedos(self, model: FaceModel, fits: list[Fit]) -> list[SeenAlbedo]:
        delighter = Delighter(model)
        return [
            delighter.read(
                list(
                    zip(
                        (picture.observation() for picture in each.person.pictures),
                        each.gbuffers(model),
                        strict=True,
                    )
                ),
                _is_sitter(each),
            )
            for each in fits
        ]

    def _scaled(self, count: int) -> int:
        return max(2, round(count * self.effort))


def _is_sitter(fit: Fit) -> bool:
    return fit.person.source == "London"
