import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from shapelift import reporting
from shapelift.core.checkpoints import load_checkpoint
from shapelift.sketch import Sources, TrainingOptions, load, train_image
from shapelift.sketch.networks.weights import EMBEDDED
from shapelift.sketch.training.image_model import _corpora
from tests.sketch.drawings import PLATE, kinds, plate, with_sizes
from tests.sketch.tracing.pages import Sheet


@pytest.fixture
def napkin(tmp_path):
    with_sizes(plate()).save(tmp_path / "napkin.jpg")
    return tmp_path / "napkin.jpg"


def test_trace_sets_sizes_and_previews(cli, napkin, tmp_path):
    out = tmp_path / "part.FCStd"
    outcome = cli(
        "sketch", "trace", napkin, "--width", 80, "--set", "height=2in", "-o", out, "--preview", "--json"
    )
    (record,) = outcome.records
    assert (outcome.status, record["dof"], record["annotated"]) == (0, 0, True)
    assert "estimates" in outcome.stderr
    assert kinds(load(out)) == kinds(PLATE)
    assert load(out).bounds == pytest.approx((0, 0, 80, 50.8), abs=1e-6)
    assert max(Image.open(tmp_path / "part.preview.png").size) == 1000


def test_written_sizes_are_reported_and_can_be_overridden(cli, tmp_path):
    Image.fromarray(Sheet().plate().pixels).save(tmp_path / "page.png")
    out = tmp_path / "part.FCStd"
    options = "--region", "60,60,800,600", "--set", "height=60", "--json"
    (record,) = cli("sketch", "trace", tmp_path / "page.png", "-o", out, *options).records
    assert load(out).bounds == pytest.approx((0, 0, 80, 60))
    assert {each["value"]: each["applied"] for each in record["sizes"]} == {80: True, 50: False, 10: True}
    assert (record["sources"]["width"], record["sources"]["height"]) == ("written", "given")
    ((left, top, right, bottom),) = (each["box"] for each in record["views"])
    assert left < 150 and top <= 152 and right >= 678 and bottom > 500
    assert "--region" in cli("sketch", "trace", tmp_path / "page.png", "-o", out, "--region", "1,2,x").stderr


def test_a_blank_page_fails_alone(cli, napkin, tmp_path):
    Image.new("L", (200, 200), "white").save(tmp_path / "blank.png")
    outcome = cli(
        "sketch", "trace", tmp_path / "blank.png", napkin, "-o", tmp_path / "out", "--json", "--jobs", 1
    )
    blank, drawn = outcome.records
    assert (outcome.status, blank["ok"], drawn["ok"]) == (1, False, True)
    assert "blank.png: shows no drawing" in blank["error"]
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["napkin.json"]


def test_the_default_method_leaves_torch_unloaded(napkin):
    script = "import sys, shapelift; shapelift.sketch.trace(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, napkin], check=True)


def test_an_interrupted_image_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    def interrupt(task, done, total):
        if done == 2 and total == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("shapelift.core.training._SECONDS_BETWEEN_SAVES", -1)
    train_image([PLATE], tmp_path / "whole", TrainingOptions(steps=3))
    with pytest.raises(KeyboardInterrupt), reporting(interrupt):
        train_image([PLATE], tmp_path / "broken", TrainingOptions(steps=3))
    train_image([PLATE], tmp_path / "broken", TrainingOptions(steps=3, resume=True))
    whole, resumed = (
        load_checkpoint(tmp_path / run / "image.safetensors", "sketch-image", 1).arrays
        for run in ("whole", "broken")
    )
    assert all(np.array_equal(array, resumed[name]) for name, array in whole.items())


def test_an_image_run_leaves_out_what_it_validates_on_and_traces(cli, napkin, tmp_path):
    PLATE.save(tmp_path / "plate.json")
    corpus, unseen = _corpora(Sources([tmp_path], [tmp_path / "plate.json"]))
    assert (len(corpus.sketches), len(unseen.sketches)) == (0, 1)
    run = tmp_path / "run"
    assert cli("sketch", "train", "image", tmp_path / "plate.json", "-o", run, "--steps", 2).status == 0
    outcome = cli(
        "sketch", "trace", napkin, "-o", tmp_path / "a.json", "--method", "combined", "--model", run
    )
    assert outcome.status == 0
    assert kinds(load(tmp_path / "a.json")) == kinds(PLATE)


def test_train_strokes_writes_weights_like_the_shipped_ones(cli, tmp_path):
    PLATE.save(tmp_path / "plate.json")
    outcome = cli(
        "sketch",
        "train-strokes",
        tmp_path / "plate.json",
        "-o",
        tmp_path / "run",
        "--drawings",
        4,
        "--steps",
        3,
    )
    assert outcome.status == 0
    for name in ("strokes", "ink", "roles"):
        arrays = load_checkpoint(tmp_path / "run" / f"{name}.safetensors", f"sketch-{name}", 1).arrays
        shipped = load_checkpoint(EMBEDDED / f"{name}.safetensors", f"sketch-{name}", 1).arrays
        assert {key: each.shape for key, each in arrays.items()} == {
            key: each.shape for key, each in shipped.items()
        }
    again = cli("sketch", "train-strokes", tmp_path / "plate.json", "-o", tmp_path / "run")
    assert (again.status, "earlier run" in again.stderr) == (1, True)


def test_two_processes_train_the_image_model(tmp_path):
    PLATE.save(tmp_path / "plate.json")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["-m", "shapelift", "sketch", "train", "image", tmp_path / "plate.json", "--steps", "2"]
    subprocess.run(
        [*torchrun, "--nproc-per-node=2", *command, "-o", tmp_path / "run"], check=True, timeout=300
    )
    assert load_checkpoint(tmp_path / "run" / "image.safetensors", "sketch-image", 1).info["steps"] == 2
