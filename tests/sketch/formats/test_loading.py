import json
import pickle
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import lz4.frame
import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.sketch import Sketch, diagnose, iter_sketches, load, load_all
from tests.sketch.parts import plate

SAMPLE = Path(__file__).with_name("version1.json")


def test_version_1_opens_and_is_written_back(tmp_path):
    sketch = load(SAMPLE)
    sketch.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(SAMPLE.read_text()) | {
        "version": 2,
        "parameters": [],
    }
    assert sketch.solve(width=50).sketch["l1"].length == pytest.approx(50)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "my part.JSON").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert load(tmp_path / "my part.JSON") == load(SAMPLE)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "Update"),
        ({"units": "cubits"}, "not a unit"),
        ({"primitives": [{"id": "l1", "type": "line", "start": [0, 0]}]}, 'primitive 1 has no "end"'),
        ({"constraints": [{"type": "fix", "refs": "l1"}]}, "constraint 1 is not valid"),
    ],
)
def test_faults_in_json_are_named(change, words):
    with pytest.raises(ShapeliftError, match=words):
        Sketch.from_dict(plate().to_dict() | change)


@pytest.mark.parametrize("format", ["json", "dxf", "svg", "xml", "FCStd"])
def test_damaged_files_give_a_sketch_or_one_clear_error(tmp_path, format):
    path, generator = tmp_path / f"part.{format}", random.Random(0)
    plate().save(path.with_suffix(".FCStd") if format == "xml" else path)
    whole = (
        zipfile.ZipFile(path.with_suffix(".FCStd")).read("Document.xml")
        if format == "xml"
        else path.read_bytes()
    )
    refused = 0
    for _ in range(40):
        start = generator.randrange(len(whole))
        insert = generator.choice([b"", b"-", b"9e999", b"nan", b"\x00\xff", b"0"])
        path.write_bytes(whole[:start] + insert + whole[start + generator.choice([0, 1, 30, 10**6]) :])
        refused += 1
        with suppress(ShapeliftError):
            assert np.isfinite(load(path).bounds).all()
            refused -= 1
    assert refused


@pytest.mark.parametrize("format", ["svg", "FCStd"])
def test_an_entity_bomb_is_refused(tmp_path, format):
    bomb = f'<!DOCTYPE svg [<!ENTITY a "{"x" * 500_000}">]><svg>{"&a;" * 150_000}</svg>'
    path = tmp_path / f"bomb.{format}"
    path.write_text(bomb)
    if format == "FCStd":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("Document.xml", bomb)
    with pytest.raises(ShapeliftError, match="amplification"):
        load(path)


def test_sketchgraphs_operations(tmp_path):
    line = {"pntX": 0, "pntY": 0.01, "dirX": 1, "dirY": 0, "startParam": -0.02, "endParam": 0}
    arc = {"xCenter": 0, "yCenter": 0, "xDir": 0, "yDir": 1, "radius": 0.01, "clockwise": True}
    nodes = [("External", {}), ("Line", line), ("SN_Start", {}), ("SN_End", {})]
    nodes += [("Arc", arc | {"startParam": 0, "endParam": np.pi / 2}), ("SN_Center", {}), ("SN_Start", {})]
    edges = [
        ("Coincident", (6, 3)),
        ("Tangent", (4, 1)),
        ("Coincident", (5, 0)),
        ("Coincident", (2, 0)),
        ("Length", (1,)),
    ]
    operations = [{"kind": "NodeOp", "label": label, "parameters": fields} for label, fields in nodes]
    operations += [{"kind": "EdgeOp", "label": label, "references": str(refs)} for label, refs in edges]
    (tmp_path / "ops.json").write_text(json.dumps(operations))
    sketch = load(tmp_path / "ops.json")
    assert sketch["a1"].start == pytest.approx((10, 0))
    assert list(map(str, sketch.constraints)) == [
        "coincident(l1.end, a1.end)",
        "tangent(l1, a1)",
        "coincident(origin, a1.center)",
        "d1: distance(l1) = 20",
    ]
    assert sketch.notes == ("Left out 1 constraint on external geometry.",)


def test_onshape_features_without_wrappers(tmp_path):
    circle = {
        "entityId": "hole",
        "geometry": {"radius": 0.003, "xCenter": 0, "yCenter": 0, "xDir": 1, "yDir": 0},
    }
    size = {"constraintType": "DIAMETER", "parameters": [{"parameterId": "localFirst", "value": "hole"}]}
    features = [{"name": "Extrude 1"}, {"name": "Sketch 1", "entities": [circle], "constraints": [size]}]
    (tmp_path / "part.json").write_text(json.dumps({"features": features}))
    assert load(tmp_path / "part.json", name="Sketch 1").dimensions["d1"].value == 6


def test_a_sequence_file_cannot_call_anything(tmp_path):
    packed = lz4.frame.compress(pickle.dumps([len]))
    header = np.array([-2356038617, 2, 1, 0, len(packed)], "<i8").tobytes()
    np.save(tmp_path / "sequences.npy", np.frombuffer(header + packed, np.int8))
    with pytest.raises(ShapeliftError, match=r"builtins\.len"):
        load(tmp_path / "sequences.npy")


def test_real_files_are_read_with_their_constraints_holding(data):
    paths = [
        data.DATA / "sketch/sg_t16_mini.npy",
        *sorted(data.unpacked("sketch/sketchgraphs_sample_json").rglob("*.json"))[:25],
    ]
    paths += data.unpacked("sketch/freecad_whole_10").rglob("*.[fF][cC][sS]td")
    sketches = [sketch for path in paths for sketch in iter_sketches(path)]
    assert sum(len(sketch.constraints) for sketch in sketches) > 1700
    # One has a constraint on the direction of a line of no length.
    assert sum(diagnose(sketch).residual > 1e-5 * sketch.size for sketch in sketches) == 1


def test_real_drawings(data):
    folder = data.unpacked("sketch/profiles")
    read = {path.name: load_all(path)[0] for path in folder.rglob("*.[dDs][xXv][fFg]")}
    assert read["wrench.dxf"].units == "in"
    assert read["ae.r12a.dxf"].bounds == pytest.approx(read["ae.r2013b.dxf"].bounds, abs=0.01)
    top = "SofleKeyboardTopPlate_ShapeOnly"
    assert read[f"{top}.svg"].bounds == pytest.approx(read[f"{top}.dxf"].bounds, abs=0.01)
    assert "paper layout" in read["tray-easy1.dxf"].notes[0]
