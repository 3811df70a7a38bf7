"""Labels in the mesh workspace: learning from paint, filling in the rest, and taking both away."""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

import shapelift
from shapelift import ShapeliftError, mesh
from shapelift.app import jobs
from shapelift.app.files import File, exported, lasting_folder, private_folder, shown_notes
from shapelift.app.guard import MAX_UPLOAD_BYTES
from shapelift.app.mesh import Opened, item
from shapelift.app.replies import packed
from shapelift.app.store import store

if TYPE_CHECKING:
    import numpy as np

_WEIGHTS = "model.safetensors"
# For a round of painting that a person waits for: half the usual faces, and about a quarter of the steps.
_QUICK: dict[str, Any] = {"base": 128, "depth": 2, "variants": 3, "votes": 4}
_QUICK_SAMPLES = 300
_EXAMPLES, _PAINTED_EXAMPLES = 3, 2
_DABS, _DAB_FACES = 12, 16  # on each part of an example

routes = APIRouter(prefix="/api/labels")


@dataclass(frozen=True)
class _Run:
    model: "mesh.Model"
    files: list[File]


@cache
def _remeshings() -> "TemporaryDirectory[str]":
    """Kept while the app runs, so that training after a correction need not remesh again."""
    return lasting_folder()


class Painted(BaseModel):
    key: str
    labels: list[int] | None
    """One for each polygon; -1 where there is none."""

    @property
    def opened(self) -> Opened:
        return store.get(self.key, Opened)

    @property
    def known(self) -> "np.ndarray | None":
        import numpy as np

        return np.array(self.labels) if self.labels and max(self.labels) >= 0 else None


def _predicted(prediction: "mesh.Prediction") -> dict[str, Any]:
    """`Item.predicted` in state.js."""
    places = prediction.suggest() if prediction.is_segmentation else ()
    return {
        "key": store.add(prediction),
        "summary": prediction.summary,
        "notes": shown_notes(prediction.notes),
        "isPerFace": prediction.per_face,
        "next": [{"face": place.face, "doubt": place.doubt} for place in places],
    }


def _distinct_stems(meshes: Iterable[Painted]) -> list[str]:
    stems: list[str] = []
    for each in meshes:
        stem = Path(each.opened.name).stem
        stems.append(f"{stem}-{len(stems) + 1}" if stem.casefold() in map(str.casefold, stems) else stem)
    return stems


@routes.post("/example")
def example() -> str:
    """A few animals, some with dabs of paint on each part."""
    import numpy as np

    from shapelift.demo.segmenter import PARTS, labelled_shape

    def animal(seed: int) -> dict[str, Any]:
        shape, truth = labelled_shape(seed)
        dabs = np.full(len(truth), -1)
        for part in range(len(PARTS) if seed < _PAINTED_EXAMPLES else 0):
            faces = np.flatnonzero(truth == part)
            for center in shape.face_centers[faces[np.linspace(0, len(faces) - 1, _DABS).astype(int)]]:
                gaps = np.linalg.norm(shape.face_centers[faces] - center, axis=1)
                dabs[faces[gaps.argsort()[:_DAB_FACES]]] = part
        return item(f"animal {seed + 1}", f"example {seed}", mesh.as_content(shape), dabs)

    return jobs.start(lambda _: {"meshes": [animal(seed) for seed in range(_EXAMPLES)], "names": PARTS})


@routes.post("/spread")
def spread(request: Painted) -> str:
    return jobs.start(lambda _: _predicted(mesh.fill_labels(request.opened.content, request.labels or [])))


class Meshes(BaseModel):
    meshes: list[Painted]


class Training(Meshes):
    quick: bool

    @property
    def settings(self) -> dict[str, Any]:
        painted = sum(each.known is not None for each in self.meshes)
        return _QUICK | {"epochs": _QUICK_SAMPLES / max(painted, 1)} if self.quick else {}


@routes.post("/train")
def train(request: Training) -> str:
    def work(_: jobs.Job) -> dict[str, Any]:
        with private_folder() as data, private_folder() as run:
            for stem, each in zip(_distinct_stems(request.meshes), request.meshes, strict=True):
                each.opened.content.save(data / f"{stem}.ply")
                if (known := each.known) is not None:
                    mesh.save_labels(data / f"{stem}.labels", each.opened.content, known)
            training = mesh.train(
                data, run, validation=0, cache=_remeshings().name, jobs=1, **request.settings
            )
            files = [File(path.name, path.read_bytes()) for path in run.iterdir() if path.is_file()]
        key = store.add(_Run(training.model, files))
        return {"key": key, "name": "trained on your paint", "notes": shown_notes(training.datasets.notes)}

    return jobs.start(work)


class Held(BaseModel):
    key: str


def _weights_in(archive: File) -> File:
    try:
        with zipfile.ZipFile(io.BytesIO(archive.data)) as content:
            for entry in content.infolist():
                if Path(entry.filename).name == _WEIGHTS and entry.file_size <= MAX_UPLOAD_BYTES:
                    return File(_WEIGHTS, content.read(entry))
    except zipfile.BadZipFile as error:
        raise ShapeliftError("is a damaged zip file. Export the run again.", archive.name) from error
    raise ShapeliftError(f"holds no {_WEIGHTS}. If it holds meshes, unpack it first.", archive.name)


@routes.post("/open-run")
def open_run(request: Held) -> str:
    """A run's weights, or the zip file that `export_run` made."""
    file = store.get(request.key, File)

    def work(_: jobs.Job) -> dict[str, Any]:
        weights = _weights_in(file) if file.format == "zip" else file
        with weights.on_disk() as path:
            run = _Run(mesh.load_model(path), [File(_WEIGHTS, weights.data)])
        return {"key": store.add(run), "name": file.name, "notes": []}

    return jobs.start(work)


class Predicting(Meshes):
    run: str


@routes.post("/predict")
def predict(request: Predicting) -> str:
    model = store.get(request.run, _Run).model

    def work(_: jobs.Job) -> dict[str, Any]:
        predictions = []
        for each in shapelift.track(request.meshes, "Filling in"):
            with shapelift.about(each.opened.name), shapelift.reporting(None):
                predictions.append(model.predict(each.opened.content, known=each.known))
        classes = predictions[0].classes if predictions[0].is_segmentation else []
        return {"predictions": [_predicted(each) for each in predictions], "classes": classes}

    return jobs.start(work)


@routes.post("/prediction")
def prediction(request: Held) -> Response:
    found = store.get(request.key, mesh.Prediction)
    if not found.per_face:
        return packed({"labels": None, "faceColors": None})
    if found.is_regression:
        return packed({"labels": None, "faceColors": found.face_colors})
    return packed({"labels": found.labels, "faceColors": None})


class Shown(Painted):
    values: str | None = None
    """The key of a prediction of numbers, which is saved in place of the labels."""

    def save(self, path: Path) -> Iterable[str]:
        if self.values:
            return store.get(self.values, mesh.Prediction).save(path)
        return mesh.save_labels(path, self.opened.content, self.labels or [])


class Export(BaseModel):
    meshes: list[Shown]
    name: str
    is_folder: bool = Field(alias="isFolder")
    names: dict[int, str]

    def write(self, path: Path) -> list[str]:
        paths = [path]
        if self.is_folder:
            path.mkdir()
            paths = [path / f"{stem}.labels" for stem in _distinct_stems(self.meshes)]
        notes = [note for each, file in zip(self.meshes, paths, strict=True) for note in each.save(file)]
        if self.names:
            legend = ", ".join(f"{label} is {name}" for label, name in self.names.items())
            notes.append(f"Labels are written as numbers: {legend}.")
        if any(min(each.labels or [0]) < 0 and not each.values for each in self.meshes):
            notes.append("A face that has no label yet has -1.")
        return notes


@routes.post("/export")
def export(request: Export) -> str:
    return jobs.start(lambda _: exported(request.name, request.write))


class RunExport(Held):
    name: str


@routes.post("/export-run")
def export_run(request: RunExport) -> str:
    def write(folder: Path) -> None:
        folder.mkdir()
        for file in store.get(request.key, _Run).files:
            file.write(folder)

    return jobs.start(lambda _: exported(request.name, write))
