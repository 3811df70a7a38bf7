"""From coarse to fine (Blanz and Vetter 1999, section 4): pose, landmarks, light, colours, then segments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shapelift.face.fitting.data_terms import LEAST_NOISE_SHARE, Stage, ViewData, data_terms
from shapelift.face.fitting.landmark_terms import LandmarkData, hold_term
from shapelift.face.fitting.laplace import Likelihood
from shapelift.face.fitting.posterior import Posterior, gauss_newton, stochastic_descent
from shapelift.face.fitting.priors import Prior, prior_for
from shapelift.face.fitting.terms import ColorTerm, DifferenceTerm, Term
from shapelift.face.fitting.unknowns import LOG_DISTANCE, Bases, Components, Layout, State, bases_of
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import SEGMENTS, FaceModel
from shapelift.face.rendering import light

_ALL = 1000
LANDMARK_STAGES = (Stage(Components(40, 0), 3, coarse=True, lenient=True), Stage(Components(_ALL, 0), 4))
LIGHT_STAGE = Stage(Components(0, 8), 4, pixel=4, noise=0.12, triangles=600, coarse=True)
COLOR_STAGES = (
    Stage(Components(30, 15), 3, pixel=3, noise=0.08, triangles=900, coarse=True, edge_reach=3, lenient=True),
    Stage(
        Components(60, 35),
        3,
        pixel=1.8,
        noise=0.055,
        triangles=1600,
        edge_reach=2,
        agreement=True,
        lenient=True,
    ),
    Stage(Components(_ALL, _ALL), 3, pixel=1.1, noise=0.04, triangles=2200, edge_reach=1.5, agreement=True),
    Stage(Components(_ALL, _ALL), 2, pixel=0.9, noise=0.035, triangles=2600, edge_reach=1.2, agreement=True),
)
_THREE_QUARTER_YAW = 38.0  # degrees: the median of London's
_SEGMENT_SPREAD = 0.6  # standard deviations by which a segment's coefficients may leave the whole's
_LEAST_GROUP_ODDS = -2.0  # in logarithms: most photos are of adults
_FARTHEST_TOUCH_UP = 8.0  # millimetres
_FIRST_CONTROL_WEIGHT = 0.1  # at zero their prior is at its steepest, and would hold them there


class Matcher:
    """Matches one model to the photos of one person. `vector` holds the best unknowns so far.

    With `stochastic_steps`, the paper's optimiser takes that many steps in each colour stage.
    """

    def __init__(
        self,
        model: FaceModel,
        observations: Sequence[Observation],
        stochastic_steps: int = 0,
        seed: int = 0,
        bases: Bases | None = None,
    ) -> None:
        bases, photos = bases or bases_of(model), [each.photo for each in observations]
        self.model, self.stochastic_steps, self.rng = model, stochastic_steps, np.random.default_rng(seed)
        self.layout = Layout(bases, [photo.full_size for photo in photos])
        self.prior = prior_for(self.layout, photos)
        self.data = [
            ViewData(each, [LandmarkData(view, each.landmarks, bases)])
            for view, each in enumerate(observations)
        ]
        self.vector = self.prior.mean.copy()
        self.identity_held = False
        self._bias_shift = np.zeros(self.layout.size)
        self.posterior: Posterior
        """The cost of the latest stage."""
        self.stage: Stage

    @property
    def states(self) -> list[State]:
        return [State(self.layout, self.vector, view) for view in range(len(self.data))]

    def hold_identity(self, shape: np.ndarray, albedo: np.ndarray) -> None:
        """Keep these leading coefficients, and match only the views' expressions, cameras and lights."""
        for rows, values in ((self.layout.shape, shape), (self.layout.albedo, albedo)):
            self.vector[rows[: len(values)]] = values[: len(rows)]
        self.identity_held = True

    def match_to(self, shape: np.ndarray, albedo: np.ndarray) -> None:
        """Take on this identity, and move the views, which are already placed, back onto their landmarks."""
        self.hold_identity(shape, albedo)
        stage = LANDMARK_STAGES[-1]
        self._lower(
            data_terms(self.data, self.states, stage), stage, [*self.layout.camera, *self.layout.expression]
        )

    def match_landmarks(self) -> None:
        layout, self.prior = self.layout, self._unshifted(self.prior)
        self._bias_shift[:] = 0
        for each, size, camera in zip(self.data, layout.sizes, layout.camera, strict=True):
            self.vector[camera] = each.landmarks[0].first_camera(size, self.prior.mean[camera[LOG_DISTANCE]])
        self.vector[self.prior.controls] = _FIRST_CONTROL_WEIGHT
        self.vector = self.vector.clip(self.prior.lower, self.prior.upper)
        terms = [
            term
            for each, state in zip(self.data, self.states, strict=True)
            for landmarks in each.landmarks
            for term in landmarks.terms(state.camera.scale)
        ]
        geometry = [*layout.camera, *layout.expression]
        self._lower(terms, Stage(Components(15, 0), 5, lenient=True), geometry)
        for stage in LANDMARK_STAGES:
            self._lower(data_terms(self.data, self.states, stage), stage, geometry)
            if stage is LANDMARK_STAGES[0]:
                layout.follow(self.vector)
        self._narrow_prior()

    def likelihood(self) -> Likelihood:
        """What the latest stage's data say of the shape and albedo components that it used."""
        shared = np.concatenate([self.layout.shape, self.layout.albedo])
        return Likelihood.of(self.posterior, self.vector, shared[self.posterior.free[shared]])

    def _narrow_prior(self) -> None:
        """Take the prior of the model's subpopulation, unless the landmarks are much likelier without it."""
        group, rows = self.model.subpopulation, self.layout.shape
        if group is None or self.identity_held or self.prior.mean[rows].any():
            return
        mean, precision = group[0, rows].astype(float), np.linalg.inv(group[1 + rows][:, rows].astype(float))
        data = self.likelihood()
        if data.log_evidence(mean, precision) - data.log_evidence() > _LEAST_GROUP_ODDS:
            self.prior.mean[rows], self.prior.precision[np.ix_(rows, rows)] = mean, precision
            self.vector = gauss_newton(self.posterior, self.vector, 2)

    def _correct_bias(self) -> None:
        """Move the prior's mean so that the posterior's peak loses the model's `side_bias`."""
        if self.model.side_bias is None or self.identity_held or len(self.data) > 1:
            return
        rows, turn = self.layout.shape, min(abs(self.states[0].camera.yaw) / _THREE_QUARTER_YAW, 1) ** 2
        bias = turn * self.model.side_bias[rows]
        pull = Likelihood.of(self.posterior, self.vector, rows).precision @ bias
        self._bias_shift[rows] = bias + np.linalg.solve(self.prior.precision[np.ix_(rows, rows)], pull)
        self.prior = replace(self.prior, mean=self.prior.mean - self._bias_shift)

    def _unshifted(self, prior: Prior) -> Prior:
        return replace(prior, mean=prior.mean + self._bias_shift)

    def pin(self, pins: Sequence[Landmarks]) -> bool:
        """Bring named points of the matched head to the user's pixels, and leave the rest as it is.

        A far move says that the whole match went astray. It then starts anew from the landmarks, and the
        answer is False. Landmarks near a pin move along with it, or they would pull back.
        """
        holds, farthest = [], 0.0
        for each, state, pinned in zip(self.data, self.states, pins, strict=True):
            found, places = each.landmarks[0], np.zeros((0, 3))
            if pinned.known.any():
                exact = LandmarkData(state.view, pinned, state.bases, exact=True)
                places, moves = exact.on_mean, exact.targets - exact.pixels(state)
                found.follow(places, moves)
                each.landmarks.append(exact)
                farthest = max(farthest, np.linalg.norm(moves, axis=1).max() / state.camera.scale)
            holds.append(hold_term(state, places))
        if farthest > _FARTHEST_TOUCH_UP:
            self.match_landmarks()
            return False
        terms, whole = data_terms(self.data, self.states, self.stage), self.posterior
        free = whole.free.copy()
        free[np.concatenate(self.layout.camera)] = False
        self.vector = gauss_newton(replace(whole, terms=terms + holds, free=free), self.vector, 4)
        self.posterior = replace(whole, terms=terms)
        return True

    def cost(self) -> float:
        """The posterior's, with the price of each photo's noise, so that two matches can be compared."""
        colors = [term for term in self.posterior.terms if isinstance(term, ColorTerm)]
        least = LEAST_NOISE_SHARE * self.stage.noise
        spread = sum(3 * term.weights.sum() * np.log(term.noise / least) for term in colors)
        posterior = replace(self.posterior, prior=self._unshifted(self.posterior.prior))
        return posterior.cost(self.vector) + 2 * float(spread)

    def match_colors(self) -> Iterator[None]:
        """Pauses after each stage."""
        layout = self.layout
        lamps = [lamp[: light.CONTRAST] for lamp in layout.light]
        terms = data_terms(self.data, self.states, LIGHT_STAGE)
        self._lower([t for t in terms if _is_photometric(t)], LIGHT_STAGE, lamps)
        yield
        geometry = [*layout.camera, *layout.expression]
        for stage in COLOR_STAGES:
            if stage is COLOR_STAGES[-1]:
                layout.follow(self.vector)
                self._correct_bias()
            terms = data_terms(self.data, self.states, stage)
            if self.model.albedo_mean is None:
                # Plain skin has no brows or lips to match: its colours may tell the light, but not the shape.
                self._lower([t for t in terms if not _is_photometric(t)], stage, geometry)
                colors = [t for t in terms if _is_photometric(t)]
                self._lower(colors, replace(stage, components=Components(0, _ALL), steps=1), layout.light)
            else:
                self._lower(terms, stage, [*geometry, *layout.light])
            yield

    def _lower(self, terms: Sequence[Term], stage: Stage, per_view: list[np.ndarray]) -> None:
        """Optimise the stage's components and the listed unknowns of the views."""
        layout, free = self.layout, np.zeros(self.layout.size, bool)
        shared = [layout.shape[: stage.components.shape], layout.albedo[: stage.components.albedo]]
        free[np.concatenate(per_view if self.identity_held else [*shared, *per_view])] = True
        prior = (
            replace(self.prior, of_controls=self.prior.of_controls.lenient()) if stage.lenient else self.prior
        )
        if stage is COLOR_STAGES[-1]:
            noises = [term.noise / stage.noise for term in terms if isinstance(term, ColorTerm)]
            prior = prior.relaxed(self.vector, max(noises, default=1.0))
        self.stage, self.posterior = stage, Posterior(layout, prior, terms, stage.components, free)
        self.vector = self._optimize(self.posterior, stage.steps, stochastic=stage.pixel > 0)

    def _optimize(self, posterior: Posterior, steps: int, *, stochastic: bool) -> np.ndarray:
        if stochastic and self.stochastic_steps:
            return stochastic_descent(posterior, self.vector, self.stochastic_steps, self.rng)
        return gauss_newton(posterior, self.vector, steps)

    def match_segments(self) -> np.ndarray:
        """(4, P) the unknowns for each segment alone, with camera, light and expression held."""
        layout, whole, shares = self.layout, self.posterior, anatomy_of(self.model).segments
        free = np.isin(np.arange(layout.size), np.concatenate([layout.shape, layout.albedo]))
        prior = replace(self.prior, mean=self.vector, precision=self.prior.precision / _SEGMENT_SPREAD**2)
        vectors = []
        for segment in range(len(SEGMENTS)):
            terms = []
            for term in whole.terms:
                share = shares[term.triangles[:, 0], segment]
                if (rows := share > 0.05).any():
                    terms.append(replace(term[rows], weights=(term.weights * share)[rows]))
            part = replace(whole, prior=prior, terms=terms, free=free & whole.free)
            vectors.append(self._optimize(part, 1, stochastic=True))
        return np.array(vectors)


def _is_photometric(term: Term) -> bool:
    return isinstance(term.first if isinstance(term, DifferenceTerm) else term, ColorTerm)
