import json

import numpy as np

from shapelift.core.files import write_text
from shapelift.core.mesh_files import read_mesh, write_mesh
from shapelift.mesh import read_labels
from shapelift.mesh.learning.label_writing import save_labels
from tests.labelled_shapes import ABOVE, QUICK, halves, pebble, write_classification_set, write_lines

FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


def test_class_folders_give_a_classifier(cli, tmp_path):
    write_classification_set(tmp_path / "data")
    write_mesh(new := tmp_path / "new.stl", pebble(40, (3, 1, 3)))
    (trained,) = cli("mesh", "train", tmp_path / "data", "-o", tmp_path / "run", *FLAGS, "--json").records
    assert trained["classes"] == ["flat disc", "rod"]
    (measured,) = cli("mesh", "eval", tmp_path / "run", tmp_path / "data", "--json").records
    assert (measured["accuracy"], measured["meshes"]) == (1, 2)

    outcome = cli("mesh", "predict", tmp_path / "run/model.safetensors", tmp_path / "gone.obj", new, "--json")
    assert [record.get("label") for record in outcome.records] == [None, "flat disc"]
    assert outcome.status == 1


def test_vertex_labels_come_back_in_their_own_form_and_never_over_the_truth(cli, tmp_path):
    for seed in range(8):
        shape, scan = pebble(seed), tmp_path / f"data/lower/P{seed}/P{seed}_lower.obj"
        write_mesh(scan, shape)
        truth = json.dumps({"jaw": "lower", "labels": halves(shape.vertices).tolist()})
        write_text(scan.with_suffix(".json"), truth)
    run, out = tmp_path / "run", tmp_path / "out"
    assert cli("mesh", "train", tmp_path / "data", "-o", run, "--group", "folder", *FLAGS).status == 0
    assert cli("mesh", "predict", run, scan, "-o", out).status == 0

    labels, colored = np.loadtxt(out / "P7_lower.labels"), read_mesh(out / "P7_lower.ply")
    on_vertices = json.loads((out / "P7_lower.json").read_text())["labels"]
    assert np.mean(labels == halves(shape.face_centers)) > 0.85
    assert np.mean(on_vertices == halves(shape.vertices)) > 0.85
    assert colored.face_properties["label"].tolist() == labels.tolist()
    assert len(np.unique(colored.face_colors, axis=0)) == 2
    assert (out / "P7_lower.preview.png").exists()

    assert "--overwrite" in cli("mesh", "predict", run, scan, "-o", scan.parent).stderr
    assert scan.with_suffix(".json").read_text() == truth


def test_gifti_labels_come_back_with_their_names_and_are_scored_on_vertices(cli, tmp_path):
    for seed in range(5):
        write_mesh(surface := tmp_path / f"data/s{seed}.surf.gii", shape := pebble(seed))
        truth = tmp_path / f"data/labels/s{seed}.label.gii"
        save_labels(truth, shape, halves(shape.vertices), "vertices", {ABOVE: "crown"})
    (trained,) = cli("mesh", "train", tmp_path / "data", "-o", tmp_path / "run", *FLAGS, "--json").records
    assert np.sum(trained["validation"]["confusion"]) == len(shape.vertices)

    assert (
        cli("mesh", "predict", tmp_path / "run", surface, "-o", tmp_path / "out", "--embeddings").status == 0
    )
    assert read_labels(tmp_path / "out/s4.label.gii", read_mesh(surface)).names[ABOVE] == "crown"
    assert len(np.load(tmp_path / "out/s4.embeddings.npy")) == len(shape.faces)
    before = truth.read_bytes()
    assert "--overwrite" in cli("mesh", "predict", tmp_path / "run", surface, "-o", truth.parent).stderr
    assert truth.read_bytes() == before


def test_numbers_are_printed_for_a_mesh_and_written_for_its_vertices(cli, tmp_path):
    for seed in range(6):
        for kind in ("whole", "field"):
            write_mesh(tmp_path / f"{kind}/m{seed}.obj", shape := pebble(seed, (1, 1 + seed / 2, 1)))
        write_lines(tmp_path / f"field/m{seed}.txt", shape.vertices[:, 1])
    write_lines(tmp_path / "whole/labels.csv", ["name,length", *(f"m{k},{1 + k / 2}" for k in range(6))])
    for kind in ("whole", "field"):
        assert cli("mesh", "train", tmp_path / kind, "-o", tmp_path / f"{kind}-run", *FLAGS).status == 0
    (record,) = cli("mesh", "predict", tmp_path / "whole-run", tmp_path / "whole/m3.obj", "--json").records
    assert abs(record["value"] - 2.5) < 0.5
    assert (
        cli("mesh", "predict", tmp_path / "field-run", tmp_path / "field/m5.obj", "-o", tmp_path).status == 0
    )
    assert np.loadtxt(tmp_path / "m5.values").shape == (len(shape.vertices),)
    outcome = cli(
        "mesh", "eval", tmp_path / "field-run", tmp_path / "field", "--scatter", tmp_path / "a.png", "--json"
    )
    assert (outcome.records[0]["split"], (tmp_path / "a.png").exists()) == ("validation", True)


def test_a_folder_that_is_no_run_is_named(cli, tmp_path):
    outcome = cli("mesh", "predict", tmp_path, "a.obj")
    assert outcome.status == 1
    assert "holds no model.safetensors" in outcome.stderr
