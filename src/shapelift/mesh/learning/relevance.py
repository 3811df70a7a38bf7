"""What the training labels depend on: absolute size, pose, or the logarithm of a number.

Size and pose are withheld from a network unless the labels need them, since a model that has them expects new
meshes in the same units and attitude.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.mesh.learning.augmentation import LEAST_EVIDENCE, suitable_rotation
from shapelift.mesh.learning.cache import Prepared
from shapelift.mesh.learning.features import Triangles
from shapelift.mesh.learning.labels import class_indices
from shapelift.mesh.learning.regression import EVIDENCE, TargetScale, linear_fit, ridge
from shapelift.mesh.learning.surfaces import Surface

_INVARIANT = ["shape", "curvature", "moments", "heat"]
_PROPORTIONS = 6
_SAME_SIZE = 0.005  # deviation of the logarithm, below which a set has been scaled to one size
_SAME_SIZE_FOR_NUMBERS = 0.0005  # parts made to a tolerance differ by less than that, and so do their numbers
# An input must explain this much more of the variance. Classes and parts are far from linear in the shape's
# descriptors, so there a smaller gain is no sign that the network needs it.
_LEAST_GAIN_FOR_NUMBERS, _LEAST_GAIN_FOR_CLASSES = 0.02, 0.3


@dataclass(eq=False)
class Evidence:
    """Summaries of some training meshes."""

    meshes: Sequence[Prepared]
    classes: list[str] | list[int]
    per_face: bool
    numbers: bool

    @cached_property
    def _surfaces(self) -> list[Surface]:
        return [each.variants[0].surface() for each in self.meshes]

    @cached_property
    def _triangles(self) -> list[Triangles]:
        return [surface.triangles(surface.vertices) for surface in self._surfaces]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.array([[each.size] for each in self.meshes])

    @cached_property
    def _shapes(self) -> np.ndarray:
        """(N, C) descriptors that ignore size and pose. The proportions come first."""
        return np.array([[*t.proportions(), *t.areas @ t.features(_INVARIANT)] for t in self._triangles])

    @cached_property
    def _targets(self) -> list[np.ndarray]:
        return [each.variants[0].annotations()["targets"] for each in self.meshes]

    def size_matters(self) -> bool:
        same = _SAME_SIZE_FOR_NUMBERS if self.numbers else _SAME_SIZE
        if len(self.meshes) < LEAST_EVIDENCE or self._sizes.std() < same or self._fits_one_box():
            return False
        every = np.ones(len(self.meshes), bool)
        if self.numbers:
            return self._helps(self._sizes, self._questions())
        if self.per_face:
            shares = np.array(
                [np.bincount(parts + 1, minlength=len(self.classes) + 1) for parts in self._parts()]
            )
            return self._helps(
                self._sizes, [(every, column) for column in (shares.T / shares.sum(axis=1))[1:]]
            )
        # Each class is set against the one most like it in shape.
        names = np.array([each.example.class_name for each in self.meshes])
        members = names == np.unique(names)[:, None]
        centers = members @ (self._shapes / (self._shapes.std(axis=0) + 1e-9)) / members.sum(axis=1)[:, None]
        nearest = [np.argsort(np.linalg.norm(centers - each, axis=1))[:2] for each in centers]
        return self._helps(
            self._sizes, [(members[pair].any(axis=0), members[pair[0]] * 1.0) for pair in nearest]
        )

    def rotation(self, principal: bool) -> str:
        """The random turns that lose nothing. With `principal`, a set may be aligned by its own axes."""
        if not self.per_face:
            if not self.numbers:
                return "any"
            stances = np.array([triangles.stance().ravel() for triangles in self._triangles])
            return "none" if self._helps(stances, self._questions(), given=self._sizes) else "any"
        centers = np.full((len(self.meshes), 2 * len(self.classes), 3), np.nan)
        for own, triangles, parts in zip(centers, self._triangles, self._parts(), strict=True):
            for column in np.atleast_2d(parts):
                for part in np.unique(column[column >= 0]):
                    own[part] = np.average(
                        triangles.centers[:, column == part], 1, triangles.areas[column == part]
                    )
        axes = np.array([triangles.principal_axes for triangles in self._triangles])
        return suitable_rotation(centers, centers @ axes.mT if principal else None)

    def scale(self, with_size: bool) -> TargetScale:
        """A mesh's number is learnt as its logarithm if the linear baseline then predicts it better."""
        if self.per_face:
            return TargetScale.of(np.vstack([each[:: 1 + len(each) // 4096] for each in self._targets]))
        inputs, favoured = self._with(self._sizes if with_size else self._sizes[:, :0])
        logarithmic = []
        for column in self._numbers().T:
            known = np.isfinite(column)
            if known.sum() < LEAST_EVIDENCE or column[known].min() <= 0:
                logarithmic.append(False)
                continue
            values = column[known]
            plain, of_logs = (
                linear_fit(inputs[known], each, favoured).held_out for each in (values, np.log(values))
            )
            logarithmic.append(bool(np.abs(np.exp(of_logs) - values).mean() < np.abs(plain - values).mean()))
        return TargetScale.of(self._numbers(), logarithmic)

    def _numbers(self) -> np.ndarray:
        """(N, T) each mesh's numbers; or (N, 2 T), the mean and the deviation of those on its faces."""
        if not self.per_face:
            return np.array([each.example.values for each in self.meshes])
        fields = map(np.ma.masked_invalid, self._targets)
        return np.array(
            [np.ma.hstack([each.mean(axis=0), each.std(axis=0)]).filled(np.nan) for each in fields]
        )

    def _questions(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For `_helps`: each number, and the logarithm of each that is positive."""
        columns = self._numbers().T
        logarithms = np.log(columns[(np.nan_to_num(columns, nan=1) > 0).all(axis=1)])
        return [(np.isfinite(column), column) for column in (*columns, *logarithms)]

    def _parts(self) -> list[np.ndarray]:
        """Each face's class; or (T, F), whether each of its numbers is low or high for that mesh."""
        if not self.numbers:
            annotations = (each.variants[0].annotations() for each in self.meshes)
            return [class_indices(self.classes, each.get("spread", each["targets"])) for each in annotations]
        offsets, fields = 2 * np.arange(len(self.classes)), map(np.ma.masked_invalid, self._targets)
        return [(offsets + (each > each.mean(axis=0))).filled(-1).T for each in fields]

    def _fits_one_box(self) -> bool:
        """Whether the meshes were scaled to one box or ball, so that their areas tell only of shape."""
        extents = np.array([np.ptp(surface.vertices, axis=0) for surface in self._surfaces])
        radii = [np.linalg.norm(surface.mesh.vertices, axis=1).max() for surface in self._surfaces]
        boxes = np.log([extents.max(axis=1), np.linalg.norm(extents, axis=1)]) + self._sizes.T
        spread = min(*boxes.std(axis=1), np.log(radii).std())
        return bool(spread < min(_SAME_SIZE, self._sizes.std() / 2))

    def _with(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The descriptors and `extra`, and which of those columns to favour."""
        columns = np.arange(self._shapes.shape[1] + extra.shape[1])
        favoured = (columns < _PROPORTIONS) | (columns >= self._shapes.shape[1])
        return np.hstack([self._shapes, extra]), favoured

    def _helps(
        self,
        extra: np.ndarray,
        questions: list[tuple[np.ndarray, np.ndarray]],
        given: np.ndarray | None = None,
    ) -> bool:
        """Whether `extra` halves the held-out error of any question: some rows, and a target for each."""
        least = _LEAST_GAIN_FOR_NUMBERS if self.numbers and not self.per_face else _LEAST_GAIN_FOR_CLASSES
        given, fit = extra[:, :0] if given is None else given, linear_fit if self.numbers else ridge
        for rows, targets in questions:
            if rows.sum() < LEAST_EVIDENCE or np.ptp(targets[rows]) == 0:
                continue
            before, after = (
                fit(inputs[rows], targets[rows], favoured).error(targets[rows]) + 1e-9
                for inputs, favoured in (self._with(given), self._with(np.hstack([given, extra])))
            )
            evident = rows.sum() * np.log(before / after) > EVIDENCE + 2 * np.log(len(questions))
            if evident and after < before / 2 and min(before, 1) - after > least:
                return True
        return False
