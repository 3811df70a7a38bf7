"""How well a model did: accuracy and IoU for classes; R², MAE and RMSE for numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.pictures import contact_sheet
from shapelift.core.text import counted
from shapelift.mesh.learning.charts import draw_confusion, draw_scatter

_POINTS_OF_A_MESH, _MOST_PLOTS = 200, 12
_LEAST_FOR_R2 = 5  # numbers; fewer may lie close together, and then any error is many times their variance


@dataclass(frozen=True, eq=False, kw_only=True)
class _Result:
    skipped: Sequence[ShapeliftError] = ()
    notes: tuple[str, ...] = ()
    split: str = "test"
    """Which meshes: "test", "unseen" ones, the "validation" meshes that chose the weights, or "training"."""

    def _meshes(self, count: int) -> str:
        seen = f"{self.split} " * (self.split in ("validation", "training"))
        return counted(count, f"{seen}mesh", f"{seen}meshes")

    def _figures(self, count: int) -> dict[str, Any]:
        return {"meshes": count, "split": self.split, "skipped": [str(problem) for problem in self.skipped]}


@dataclass(frozen=True, eq=False)
class Evaluation(_Result):
    """Of a classifier or a segmenter."""

    classes: list[str] | list[int]
    """The model's, then any that only the data has."""
    confusion: np.ndarray
    """(K, K) counts of meshes or of elements: a row for each true class, a column for each predicted one."""
    accuracies: dict[str, float]
    """The share of each mesh's labelled faces or vertices that are right; 0 or 1 in classification."""

    @classmethod
    def of(cls, known: Sequence[Any], meshes: Mapping[str, Counter]) -> "Evaluation":
        """From how often each (true, predicted) pair occurs on each mesh."""
        pairs = sum(meshes.values(), Counter())
        unknown = sorted({true for true, _ in pairs} - set(known))
        classes: list[Any] = [*known, *unknown]
        indices, confusion = (
            {name: k for k, name in enumerate(classes)},
            np.zeros((len(classes),) * 2, np.int64),
        )
        for (true, said), count in pairs.items():
            confusion[indices[true], indices[said]] = count
        accuracies = {
            name: sum(n for (true, said), n in own.items() if true == said) / own.total()
            for name, own in meshes.items()
        }
        note = f"The model does not know {', '.join(map(str, unknown[:10]))}; they count as wrong."
        return cls(classes, confusion, accuracies, notes=(note,) * bool(unknown))

    @property
    def accuracy(self) -> float:
        """The mean over meshes."""
        return float(np.mean(list(self.accuracies.values())))

    @property
    def iou(self) -> np.ndarray:
        """(K,) intersection over union for each class; NaN for one that neither side has."""
        right = np.diag(self.confusion)
        union = self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - right
        return np.where(union > 0, right / np.maximum(union, 1), np.nan)

    @property
    def summary(self) -> str:
        meshes = self._meshes(len(self.accuracies))
        return f"accuracy {self.accuracy:.2%}, mean IoU {np.nanmean(self.iou):.2%} on {meshes}"

    @property
    def details(self) -> list[str]:
        """A line for each class."""
        return [f"IoU {v:7.2%}  {name}" for name, v in zip(self.classes, self.iou, strict=True) if v >= 0]

    def figures(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        return {
            "accuracy": self.accuracy,
            "mean_iou": float(np.nanmean(self.iou)),
            "iou": {str(name): _plain(v) for name, v in zip(self.classes, self.iou, strict=True)},
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "accuracies": self.accuracies,
        } | self._figures(len(self.accuracies))

    def preview(self) -> np.ndarray:
        """The confusion matrix."""
        return draw_confusion([str(name) for name in self.classes], self.confusion, self.iou)


class Residuals(NamedTuple):
    """One mesh's part in a regression's measures: (T,) over its labelled elements, NaN for none."""

    mean: np.ndarray
    variance: np.ndarray
    """Of the true values, as is `mean`."""
    absolute: np.ndarray
    squared: np.ndarray
    points: np.ndarray
    """(N, T, 2) some true and predicted values."""

    @classmethod
    def of(cls, truth: np.ndarray, said: np.ndarray) -> "Residuals":
        true = np.ma.masked_invalid(truth)
        means = [
            true.mean(axis=0),
            true.var(axis=0),
            abs(true - said).mean(axis=0),
            ((true - said) ** 2).mean(axis=0),
        ]
        mean, variance, absolute, squared = (np.ma.filled(each, np.nan) for each in means)
        points = np.stack([truth, said], axis=-1)[:: 1 + len(truth) // _POINTS_OF_A_MESH]
        return cls(mean, variance, absolute, squared, points)


@dataclass(frozen=True, eq=False)
class RegressionEvaluation(_Result):
    """Of a model of T numbers. Every mesh counts alike, and errors are in the numbers' own units."""

    targets: list[str]
    residuals: dict[str, Residuals]

    def _column(self, name: str) -> np.ma.MaskedArray:
        return np.ma.masked_invalid([getattr(each, name) for each in self.residuals.values()])

    @property
    def mae(self) -> np.ndarray:
        """(T,) mean absolute error."""
        return self._column("absolute").mean(axis=0).filled(np.nan)

    @property
    def rmse(self) -> np.ndarray:
        """(T,) root mean square error."""
        return np.sqrt(self._column("squared").mean(axis=0).filled(np.nan))

    @property
    def r2s(self) -> np.ndarray:
        """(T,) the coefficient of determination; NaN where the true values do not vary."""
        variance = self._column("variance").mean(axis=0) + self._column("mean").var(axis=0)
        return np.ma.filled(1 - self._column("squared").mean(axis=0) / variance, np.nan)

    @property
    def r2(self) -> float:
        """The mean of `r2s`."""
        return float(self.r2s.mean())

    @property
    def summary(self) -> str:
        error = f", mean absolute error {self.mae[0]:.4g}" * (len(self.targets) == 1)
        few = len(self.residuals) < _LEAST_FOR_R2 and not self._column("variance").any()
        caveat = ", too few for R² to say much" * few
        return f"R² {self.r2:.4f}{error} on {self._meshes(len(self.residuals))}{caveat}"

    @property
    def details(self) -> list[str]:
        """A line for each number."""
        rows = zip(self.targets, self.r2s, self.mae, self.rmse, strict=True)
        return [f"R² {r2:7.4f}  MAE {mae:.4g}  RMSE {rmse:.4g}  {name}" for name, r2, mae, rmse in rows]

    def figures(self) -> dict[str, Any]:
        """Everything, as JSON values: the means over the targets, each target's own, and each mesh's MAE."""
        measures = {"r2": self.r2s, "mae": self.mae, "rmse": self.rmse}
        return {
            **{name: _plain(values.mean()) for name, values in measures.items()},
            "targets": {
                t: {name: _plain(v[k]) for name, v in measures.items()} for k, t in enumerate(self.targets)
            },
            "errors": {name: list(map(_plain, each.absolute)) for name, each in self.residuals.items()},
        } | self._figures(len(self.residuals))

    def preview(self) -> np.ndarray:
        """For each number, a scatter plot of predicted against true."""
        points = np.concatenate([each.points for each in self.residuals.values()]).swapaxes(0, 1)
        plots = [draw_scatter(each[np.isfinite(each).all(axis=1)]) for each in points[:_MOST_PLOTS]]
        return contact_sheet(
            plots, [f"{name}: R-squared {v:.3f}" for name, v in zip(self.targets, self.r2s, strict=True)]
        )


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
