import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from shapelift import ShapeliftError, mesh
from shapelift.core import training as loop
from shapelift.core.files import write_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import write_mesh
from shapelift.core.progress import reporting
from tests.labelled_shapes import ABOVE, BELOW, QUICK, halves, pebble, write_lines


def test_a_run_learns_and_leaves_its_records(segmentation_run):
    folder, training = segmentation_run
    report = json.loads((folder / "run/report.json").read_text())
    assert report["validation"]["iou"].keys() == {str(BELOW), str(ABOVE)}
    assert report["label_survival"] > 0.95
    assert {"curves.png", "confusion.png"} <= {file.name for file in (folder / "run").iterdir()}
    assert "test/" not in (folder / "run/settings.json").read_text()
    result = mesh.evaluate(folder / "run", folder / "data", jobs=1)
    assert sorted(result.accuracies) == ["test/p8.obj", "test/p9.obj"]
    assert min(result.accuracy, training.validation.accuracy) > 0.9


def test_labels_come_back_on_the_input_s_own_faces(segmentation_run):
    shape = pebble(50, points=600)
    faces = np.random.default_rng(0).permutation(shape.faces)[:-5]
    soup = Mesh(1e3 * shape.vertices[faces].reshape(-1, 3) + 1e5, np.arange(faces.size).reshape(-1, 3))
    prediction = segmentation_run[1].model.predict(soup)
    assert np.mean(prediction.labels == halves(soup.face_centers - 1e5)) > 0.9
    assert np.mean(prediction.labels_on("vertices") == halves(soup.vertices - 1e5)) > 0.85
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1, atol=1e-5)


def test_without_a_test_split_training_meshes_are_left_out(segmentation_run):
    folder, training = segmentation_run
    result = mesh.evaluate(training.model, folder / "data/train", jobs=1)
    assert list(result.accuracies) == [name.removeprefix("train/") for name in training.validation.accuracies]
    assert "7 of the 8 meshes were trained on" in result.notes[0]
    assert result.summary.endswith("on 1 validation mesh")


@pytest.mark.parametrize("recorded", [True, False])
def test_the_meshes_that_chose_the_weights_do_not_pass_for_unseen(segmentation_run, tmp_path, recorded):
    folder, training = segmentation_run
    data = shutil.copytree(folder / "data/train", tmp_path / "data")
    if not recorded:  # as in a file of version 1
        result = mesh.evaluate(replace(training.model, validated_on=None), data, jobs=1)
        assert result.split == "validation"
        return
    for file in (folder / "data/test").iterdir():
        shutil.copy(file, data)
    result = mesh.evaluate(training.model, data, jobs=1)
    assert (result.split, list(result.accuracies)) == ("unseen", ["p8.obj", "p9.obj"])


@pytest.mark.parametrize("name", ["settings.json", "report.json", "curves.png"])
@pytest.mark.parametrize("resume", [False, True])
def test_the_user_s_own_files_in_the_run_folder_are_kept(segmentation_run, tmp_path, name, resume):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(ShapeliftError, match=name):
        mesh.train(segmentation_run[0] / "data", tmp_path, resume=resume, **QUICK)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"mine": 1}']


def test_a_damaged_cache_is_rebuilt(segmentation_run, tmp_path):
    folder, _ = segmentation_run
    cache = shutil.copytree(folder / "run/cache", tmp_path / "cache")
    for number, file in enumerate(sorted(cache.iterdir())[::2]):
        data = file.read_bytes()
        file.write_bytes([b"", data[:-50], data[:-50] + b"x" * 50][number % 3])
    assert not mesh.load_datasets(folder / "data", cache, **QUICK).skipped
    for file in cache.iterdir():
        np.testing.assert_equal(load_file(file), load_file(folder / "run/cache" / file.name))


def test_an_interrupted_run_resumes_to_the_same_weights(segmentation_run, tmp_path, monkeypatch):
    folder, _ = segmentation_run

    def interrupt(task, done, _):
        if (task, done) == ("Training", 3):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, reporting(interrupt), pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
        mesh.train(folder / "data", tmp_path, **QUICK)
    with pytest.raises(ShapeliftError, match="`resume` or `overwrite`"):
        mesh.train(folder / "data", tmp_path, **QUICK)
    with pytest.raises(ShapeliftError, match="was started with epochs 10"):
        mesh.train(folder / "data", tmp_path, resume=True, epochs=3)
    mesh.train(folder / "data", tmp_path, resume=True, jobs=1)
    np.testing.assert_equal(*(load_file(run / "model.safetensors") for run in (tmp_path, folder / "run")))


def test_two_processes_learn_what_one_does(segmentation_run, tmp_path):
    folder, alone = segmentation_run
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["--nproc-per-node=2", "-m", "shapelift", "mesh", "train", folder / "data", "-o", tmp_path]
    done = subprocess.run(
        [*torchrun, *command, *flags, "--json"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["validation"]["accuracy"] == pytest.approx(
        alone.validation.accuracy, abs=0.06
    )


def test_a_few_bad_files_are_named_and_many_stop_the_work(segmentation_run, tmp_path):
    data = shutil.copytree(segmentation_run[0] / "data", tmp_path / "data")
    (data / "train/p0.obj").write_text("v 0 0 0\n")
    write_lines(data / "train/p1.labels", [1, 2])
    datasets = mesh.load_datasets(data, tmp_path / "cache", **QUICK)
    assert [Path(problem.path).name for problem in datasets.skipped] == ["p0.obj", "p1.labels"]
    (data / "train/p2.labels").write_text("leg")
    with pytest.raises(
        ShapeliftError, match=r"(?s)3 of its 8 meshes.*2 labels.*p2\.labels: holds no numbers"
    ):
        mesh.load_datasets(data, tmp_path / "cache", **QUICK)


def test_the_cache_follows_a_changed_label_file(segmentation_run, tmp_path):
    data = shutil.copytree(segmentation_run[0] / "data", tmp_path / "data")
    assert mesh.load_datasets(data, tmp_path / "cache", **QUICK).classes == [BELOW, ABOVE]
    write_lines(data / "train/p0.labels", [1] * 156)
    assert mesh.load_datasets(data, tmp_path / "cache", **QUICK).classes == [1, BELOW, ABOVE]


def test_the_resolution_rises_for_small_parts(tmp_path):
    for seed in range(2):
        shape = pebble(seed, points=4000)
        specks = pebble(9, points=60).vertices
        near = np.linalg.norm(shape.face_centers[:, None] - specks, axis=2).min(axis=1) < 0.05
        write_mesh(tmp_path / f"data/{seed}.ply", shape)
        write_lines(tmp_path / f"data/{seed}.seg", near.astype(int))
    datasets = mesh.load_datasets(tmp_path / "data", tmp_path / "cache", variants=1, jobs=1)
    assert datasets.settings.depth > 2
    assert datasets.survival[1] >= 0.9


def test_a_data_loader_batches_the_public_data_set(segmentation_run):
    dataset = segmentation_run[1].datasets.train
    batch = next(iter(torch.utils.data.DataLoader(dataset, batch_size=3, collate_fn=mesh.collate)))
    perfect = 50 * torch.nn.functional.one_hot(batch.targets).float()
    heights = batch.faces.values[:, 8]
    assert batch.weights.sum() == pytest.approx(3, abs=1e-3)
    assert (batch.accuracy(perfect), batch.loss(perfect)) == pytest.approx((1, 0), abs=1e-6)
    assert ((heights > 0) == batch.targets).float().mean() > 0.85


def test_the_authors_remeshed_layout_is_used_as_it_is(tmp_path):
    for number in range(5):
        raw = pebble(number)
        labels = 1 + (raw.face_centers[:, 1] > 0)
        for variant, hierarchy in enumerate(mesh.remesh_variants(raw, 2, 32 + 2 * number, 2)):
            stem = (
                tmp_path / "data" / ("test" if number == 4 else "train") / "pebbles" / f"{number}-{variant}"
            )
            write_mesh(stem.with_suffix(".obj"), hierarchy.mesh)
            arrays = {"raw_labels": labels, "sub_labels": labels[hierarchy.face_sources]}
            arrays["raw_to_sub"] = hierarchy.source_faces
            write_text(stem.with_suffix(".json"), json.dumps({k: v.tolist() for k, v in arrays.items()}))
    training = mesh.train(tmp_path / "data", tmp_path / "run", rotation="y", batch_size=2, epochs=20, jobs=1)
    assert (len(training.datasets.train), len(training.datasets.validation)) == (6, 2)
    result = mesh.evaluate(training.model, tmp_path / "data", jobs=1)
    assert result.confusion.sum() == len(raw.faces)
    assert result.accuracy > 0.85


@pytest.mark.parametrize(
    "wrong",
    [{"preset": "vgg"}, {"features": "14"}, {"group": "("}, {"preset": "deeplab", "depth": 2}, {"lr": 1}],
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(ShapeliftError):
        mesh.Settings.of(**wrong)
