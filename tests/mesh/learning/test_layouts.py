from collections import Counter
from pathlib import Path

import pytest

from shapelift import ShapeliftError
from shapelift.core.files import write_text
from shapelift.mesh.learning.layouts import Example, find_examples
from shapelift.mesh.learning.splitting import hold_out


@pytest.fixture
def layout(tmp_path):
    """Makes files from "path" or "path=content", and reads the folder."""

    def read(*files, **options):
        for file in files:
            name, _, content = file.partition("=")
            write_text(tmp_path / name, content or "0")
        return find_examples(tmp_path, **options)

    return read


def classes_and_splits(found):
    return {each.name: (each.class_name, each.split) for each in found.examples}


def label_files(found, root):
    return {each.name: each.label_files[0].relative_to(root).as_posix() for each in found.examples}


def test_class_folders_with_splits_on_either_side_and_stray_files(layout):
    found = layout(
        "set/cat/Train/a.obj", "set/cat/test/b.OBJ", "set/val/kö ter/deep/c.stl", "set/cat/README.txt",
        "set/cat/.DS_Store", "set/cat/Train/._a.obj", "set/cat/Train/a.mtl", "set/cat/Train/a.off",
    )  # fmt: skip
    assert found.task == "classification"
    assert classes_and_splits(found) == {
        "set/cat/Train/a.obj": ("cat", "train"),
        "set/cat/test/b.OBJ": ("cat", "test"),
        "set/val/kö ter/deep/c.stl": ("kö ter", "validation"),
    }


def test_a_class_may_be_called_train(layout):
    found = layout("test/car/a.obj", "test/ship/a.obj", "test/train/a.obj", "train/car/b.obj")
    assert classes_and_splits(found)["test/train/a.obj"] == ("train", "test")


def test_predictions_left_in_the_data_folder_are_no_data(layout, tmp_path):
    found = layout("m/a.obj", "seg/a.seg", "out/a.ply", "out/a.labels", "out/a.preview.png")
    assert label_files(found, tmp_path) == {"m/a.obj": "seg/a.seg"}


def test_known_classes_are_found_in_a_folder_with_one_of_them(layout):
    assert classes_and_splits(layout("new/dog/a.obj", classes=["cat", "dog"])) == {
        "new/dog/a.obj": ("dog", None)
    }


def test_split_lists_name_stems_paths_or_folders(layout):
    found = layout(
        "cat/a.obj", "cat/b.obj", "dog/a.obj", "dog/rex/c.obj", "dog/d.obj",
        "lists/my_train.txt=\ufeffC:\\data\\cat\\a.obj\r\n\r\nREX\r\ngone", "test.lst=b\ndog/a 1",
    )  # fmt: skip
    assert {name: split for name, (_, split) in classes_and_splits(found).items()} == {
        "cat/a.obj": "train",
        "cat/b.obj": "test",
        "dog/a.obj": "test",
        "dog/rex/c.obj": "train",
    }
    assert "'gone'" in found.notes[0]
    assert "d.obj" in found.notes[1]


def test_one_table_may_hold_all_splits(layout):
    found = layout("cat/a.obj", "dog/b.obj", "split.csv=file,split\na.obj,train\nb.obj,val")
    assert [each.split for each in found.examples] == ["train", "validation"]


def test_a_mesh_may_not_be_listed_for_training_and_for_testing(layout):
    with pytest.raises(ShapeliftError, match=r"a\.obj in the train split"):
        layout("cat/a.obj", "dog/b.obj", "train.txt=a\nb", "test.txt=a")


def test_label_files_are_found_beside_or_in_parallel_folders(layout, tmp_path):
    expected = {
        "shapes/train/1.off": "gt/train/1.seg",
        "shapes/test/1.off": "gt/test/1.seg",
        "lower/P1/P1_lower.obj": "lower/P1/P1_lower.json",
        "case/scan.stl": "case/labels.txt",
        "flat/train_2.obj": "flat/train_2_labels.txt",
        "flat/B.obj": "flat/b.obj.labels",
    }
    found = layout(*expected, *expected.values(), "other/scan.stl")
    assert label_files(found, tmp_path) == expected
    assert [each.name for each in found.unlabelled] == ["other/scan.stl"]


def test_gifti_labels_find_their_surfaces(layout, tmp_path):
    expected = {"a.surf.gii": "a.label.gii", "s1/1.L.midthickness.surf.gii": "s1/1.L.aparc.label.gii"}
    found = layout(*expected, *expected.values(), "a.shape.gii", "a.sulc.shape.gii")
    assert label_files(found, tmp_path) == expected


def test_a_few_painted_meshes_beside_a_folder_of_others_are_a_segmentation(layout):
    found = layout("done/a.obj", "done/a.labels", "todo/b.obj", "todo/c.obj", "todo/d.obj")
    assert (found.task, len(found.examples), len(found.unlabelled)) == ("segmentation", 1, 3)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("labels.csv=name,label\na.obj,Cat\nb,cat\nc,dog\nd,-1", ["Cat", "Cat", "dog"]),
        ("labels.csv=a,1\nb,0\nc,1.0\nd,", ["1", "0", "1"]),
        ("runs.csv=drag;mesh\n0,5;a\n1;b\n-2;c", [(0.5,), (1,), (-2,)]),
        ("Labels.CSV=id,file,w,h\n7,a,1,2\n8,b,3,4\n9,c,5,6", [(1, 2), (3, 4), (5, 6)]),
    ],
)
def test_a_table_gives_classes_or_numbers(layout, table, expected):
    found = layout("a.obj", "b.obj", "c.obj", "d.obj", table)
    assert [each.values or each.class_name for each in found.examples] == expected
    assert [each.name for each in found.unlabelled] == ["d.obj"]


def test_a_label_table_may_hold_the_split_and_names_its_stray_rows(layout):
    found = layout("a.obj", "b.obj", "labels.csv=name,split,kind\na,train,x\nb,test,y\ngone,train,x")
    assert classes_and_splits(found) == {"a.obj": ("x", "train"), "b.obj": ("y", "test")}
    assert any("'gone'" in note for note in found.notes)


def test_whole_numbers_that_few_meshes_share_are_measurements(layout):
    rows = "".join(f"m{age},{age}\n" for age in range(20, 32))
    files = [*(f"m{age}.obj" for age in range(20, 32)), f"labels.csv=name,age\n{rows}"]
    assert layout(*files).targets == ("age",)
    assert layout(task="classification").examples[0].class_name == "20"


def test_a_table_of_several_kinds_of_column_is_not_guessed_at(layout):
    with pytest.raises(ShapeliftError, match=r"sex, age.*`label_field`"):
        layout("a.obj", "b.obj", "labels.csv=name,sex,age\na,f,3.5\nb,m,4")
    assert layout(label_field="Age").examples[0].values == (3.5,)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("name", ["split.csv", "test.txt"])
def test_split_lists_as_windows_saves_them(layout, tmp_path, encoding, name):
    text = "name;split\r\nJosé;Test\r\n" if name == "split.csv" else "José\r\n"
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert [each.split for each in layout("cat/Jose\u0301.obj", "dog/b.obj").examples] == ["test", None]


@pytest.mark.parametrize("text", ["name,split", "name,split\n,train\n,test", "x,train\ny,test"])
def test_a_split_table_that_names_no_mesh_is_refused(layout, text):
    with pytest.raises(ShapeliftError, match="gives no mesh here a split"):
        layout("cat/a.obj", "dog/b.obj", f"split.csv={text}")


def test_two_equally_likely_label_files_are_not_guessed_between(layout):
    found = layout("m/a.obj", "x/a.seg", "y/a.seg")
    assert not found.examples
    assert "could take its labels from" in found.problems[0].message


@pytest.mark.parametrize(
    ("files", "cause"), [(["notes.txt"], "no meshes"), (["a.obj"], "no classes or labels")]
)
def test_a_folder_that_is_no_data_set(layout, files, cause):
    with pytest.raises(ShapeliftError, match=cause):
        layout(*files)


def examples(names):
    return [Example(name, (Path(name),), class_name=name[0]) for name in names]


def test_validation_takes_its_share_of_each_class_but_never_the_last():
    names = [f"{kind}/{i}" for kind, count in (("a", 40), ("b", 10), ("c", 1)) for i in range(count)]
    held = Counter(
        each.class_name for each in hold_out(examples(names), 0.1, None, 0) if each.split != "train"
    )
    assert held == {"a": 4, "b": 1}


@pytest.mark.parametrize("group", ["folder", r"patient(\d+)"])
def test_groups_stay_together(group):
    names = [f"{jaw}/patient{i}/scan" for jaw in ("lower", "upper") for i in range(20)]
    splits = [each.split for each in hold_out(examples(names), 0.2, group, 1)]
    assert splits[:20] == splits[20:]
    assert splits.count("validation") == 8
