import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core import progress, training
from shapelift.core.checkpoints import save_checkpoint
from shapelift.sketch import (
    Sources,
    TrainingOptions,
    constrain,
    generate_part,
    read_sketches,
    sample,
    train_constraints,
    train_primitives,
)
from shapelift.sketch.networks.weights import load_network
from shapelift.sketch.training import sequence_models
from shapelift.sketch.training.corpus import DiskList
from shapelift.sketch.training.examples import Examples

VERSION_1 = Path(__file__).with_name("version1")


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my parts")
    for seed in range(24):
        generate_part(seed).save(folder / f"{seed:02}.json")
    return folder


def weights(run, network="primitives"):
    return np.concatenate(
        [
            each.ravel()
            for _, each in sorted(load_network(network, run / f"{network}.safetensors").arrays.items())
        ]
    )


def test_reading_skips_copies_and_bad_files(tmp_path, caplog):
    part = generate_part(0)
    part.save(tmp_path / "a.json")
    replace(part, primitives=part.primitives[::-1]).scaled(3, (5, 5)).save(tmp_path / "copy.JSON")
    (tmp_path / "broken.dxf").write_text("no drawing")
    (tmp_path / "notes.txt").write_text("stray")
    assert list(read_sketches([tmp_path])) == [part]
    assert "Skipped 1 unreadable file" in caplog.text


def test_a_shelf_returns_what_was_put_on_it():
    shelf = DiskList()
    shelf.append("first")
    assert shelf[0] == "first"
    shelf.append([2])
    assert list(shelf) == ["first", [2]]


def test_validation_sketches_are_never_drawn(parts, tmp_path):
    examples = Examples(
        Sources([parts], [parts / "03.json"]), lambda sketch, _: [sketch.primitives], 0, tmp_path
    )
    assert examples.validation == [generate_part(3).primitives]
    assert examples.validation[0] not in examples.draw(np.random.default_rng(0), 300, 1.0)


def test_an_interrupted_run_resumes_to_the_same_weights(parts, tmp_path, monkeypatch):
    options = TrainingOptions(steps=4)
    history = train_primitives(Sources([parts]), tmp_path / "whole", options)
    assert history.scores[-1] > history.scores[0]

    def interrupt(task, done, _):
        if task.startswith("Training") and done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt), progress.reporting(interrupt):
        train_primitives(Sources([parts]), tmp_path / "broken", options)
    train_primitives(Sources([parts]), tmp_path / "broken", replace(options, resume=True))
    assert (weights(tmp_path / "broken") == weights(tmp_path / "whole")).all()


def test_constraint_models_train_under_torchrun_and_can_then_be_used(parts, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [
        "--nproc-per-node=2",
        "-m",
        "shapelift",
        "sketch",
        "train",
        "constraints",
        parts,
        "-o",
        tmp_path,
    ]
    done = subprocess.run(
        [*torchrun, *command, "--steps=3", "--json"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert set(json.loads(done.stdout)["loss"]) == {"ranker", "pointer"}
    drawing = replace(generate_part(0), constraints=())
    for method in ("ranker", "pointer"):
        assert constrain(drawing, method=method, model=tmp_path) != constrain(drawing, method=method)


def test_a_ranker_resumes_with_the_features_and_the_length_that_it_began_with(parts, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sequence_models, "CANDIDATE_FEATURES", 65)  # as in version 1
        train_constraints(Sources([parts]), tmp_path, TrainingOptions(steps=2))
    before = weights(tmp_path, "ranker")
    (tmp_path / "ranker.safetensors").unlink()
    train_constraints(Sources([parts]), tmp_path, TrainingOptions(resume=True))
    assert np.array_equal(weights(tmp_path, "ranker"), before)


def test_version_1_weights_open():
    for method in ("ranker", "pointer"):
        assert sample(1, method=method, model=VERSION_1)[0].solve().fully_constrained


@pytest.mark.parametrize("network", ["ranker", "primitives"])
@pytest.mark.parametrize(
    "size",
    [{}, {"width": 10**6, "layers": 10**9}, {"layers": 10**9, "width": 8, "heads": 1, "feed_forward": 1}],
)
def test_weights_that_belie_their_settings_are_refused(tmp_path, network, size):
    save_checkpoint(
        tmp_path / f"{network}.safetensors", f"sketch-{network}", 1, {"bias": np.zeros(3)}, {"size": size}
    )
    with pytest.raises(ShapeliftError, match=f"{network}.safetensors"):
        sample(1, model=tmp_path)
