from dataclasses import replace

import pytest

from shapelift.sketch import diagnose, generate_part, load
from tests.sketch.parts import plate


@pytest.fixture
def drawing(tmp_path):
    path = tmp_path / "my plate.dxf"
    plate().save(path)
    return path


def test_constrain_then_solve(cli, drawing, tmp_path):
    outcome = cli("sketch", "constrain", drawing, "-o", tmp_path / "plate.json", "--json", "--list")
    (record,) = outcome.records
    assert (record["ok"], record["dof"], record["dimensions"]["width"]) == (True, 0, 40)
    assert record["added"]["tangent"] == 2
    assert " tangent(" in outcome.stderr
    assert (
        cli(
            "sketch", "solve", tmp_path / "plate.json", "-o", tmp_path / "wide.json", "--set", "width=60"
        ).status
        == 0
    )
    assert load(tmp_path / "wide.json").bounds == pytest.approx((0, 0, 60, 20))


def test_constrain_takes_kinds_and_new_sizes(cli, drawing, tmp_path):
    flags = "--kinds", "Coincident, tangent", "--no-dimensions", "--json"
    (record,) = cli("sketch", "constrain", drawing, "-o", tmp_path / "few", *flags).records
    assert set(record["added"]) == {"coincident", "tangent"}
    assert record["dof"] > 0
    cli("sketch", "constrain", drawing, "-o", tmp_path / "tall.json", "--rough", "--set", "height=1in")
    assert load(tmp_path / "tall.json").bounds == pytest.approx((0, 0, 40, 25.4))


def test_one_bad_input_does_not_stop_a_batch(cli, drawing, tmp_path):
    outcome = cli(
        "sketch", "constrain", tmp_path / "absent.dxf", drawing, "-o", tmp_path / "out", "--json", "--jobs", 1
    )
    assert (outcome.status, [each["ok"] for each in outcome.records]) == (1, [False, True])
    assert diagnose(load(tmp_path / "out" / "my plate.json")).fully_constrained


def test_complete_and_sample_write_ranked_files_and_a_sheet(cli, tmp_path):
    replace(plate(), primitives=plate().primitives[:3], constraints=()).save(tmp_path / "half.json")
    assert cli("sketch", "complete", tmp_path / "half.json", "-o", tmp_path / "out", "-n", 2).status == 0
    assert (
        cli("sketch", "sample", "-o", tmp_path / "out", "-n", 2, "--format", "dxf", "--json").records[0][
            "count"
        ]
        == 2
    )
    assert cli("sketch", "sample", "-o", tmp_path / "out" / "one.json", "-n", 1).status == 0
    names = "half-0.json half-1.json half.sheet.png one.json sample-0.dxf sample-1.dxf sample.sheet.png"
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == names.split()


def test_train_then_eval(cli, tmp_path):
    for seed in range(6):
        generate_part(seed).save(tmp_path / "data" / f"{seed}.json")
    assert (
        cli("sketch", "train", "primitives", tmp_path / "data", "-o", tmp_path / "run", "--steps", 2).status
        == 0
    )
    measure = "sketch", "eval", tmp_path / "data", "--limit", 2, "--json"
    (embedded,), (untrained,) = (
        cli(*measure).records,
        cli(*measure, "--tasks=bits", "--model", tmp_path / "run").records,
    )
    assert (embedded["sketches"], embedded["exact_fully_constrained"]) == (2, 1)
    assert embedded["exact_intent_f1"] > 0.6
    assert untrained["bits_per_primitive"] > 1.5 * embedded["bits_per_primitive"]
