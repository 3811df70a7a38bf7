import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.face.building.attributes import label_columns

SCANS = ["scans/Ann B.obj", "scans/bo.2.PLY", "scans/cy.glb"]


@pytest.mark.parametrize(
    "text",
    [
        "scan,age,sex\nAnn B,31.5,f\nbo.2,40,m\ncy,,F\n",
        "\ufeffOur scans;;\r\n\r\nscan;age;sex\r\nann b.OBJ;31,5;f\r\nbo.2.ply; 40 ;M\r\ncy;NA;f\r\n;;\r\n",
        'scan\tage\tsex\nC:\\scans\\Ann B.obj\t31.5\tf\n"bo.2"\t40\tm\ncy\t?\tf\nother\t1\tx',
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    columns = label_columns(tmp_path / "labels.csv", SCANS)[0]
    assert list(columns) == ["age", "sex:f", "sex:m"]
    np.testing.assert_array_equal(columns["age"], [31.5, 40, np.nan])
    np.testing.assert_array_equal(columns["sex:m"], [0, 1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scan,age\n", "names none"),
        ("scan,age\ncy,1\ncy,2", "two rows"),
        ("scan,age\ncy,1,5", "more cells"),
        ("scan,age\ndee,1", "names none"),
        ("scan,age\ncy,1\nbo.2,old", "is not a number"),
        ("cy,1\nbo.2,2\nann b,3", "no header"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ShapeliftError, match=message):
        label_columns(tmp_path / "labels.csv", SCANS)[0]


def test_scans_with_one_name_are_told_apart_by_their_folders():
    scans = ["all/ann/face.obj", "all/bo/face.obj"]
    np.testing.assert_array_equal(
        label_columns({"bo/face": {"age": 2}, "ann/face.obj": {"age": 1}}, scans)[0]["age"], [1, 2]
    )
    with pytest.raises(ShapeliftError, match="several scans"):
        label_columns({"face": {"age": 1}}, scans)


@given(
    st.lists(
        st.sampled_from(["cy", "age", "1", "1e999", ",", ";", "\t", "\n", '"', "\0", " ", "."]), max_size=25
    )
)
def test_any_text_gives_columns_or_our_error(tmp_path, words):
    (tmp_path / "labels.csv").write_text("".join(words))
    try:
        columns = label_columns(tmp_path / "labels.csv", SCANS)[0]
    except ShapeliftError:
        return
    assert all(column.shape == (3,) and not np.isinf(column).any() for column in columns.values())


def test_rows_and_scans_that_match_nothing_are_named(tmp_path):
    (tmp_path / "labels.csv").write_text('scan,weight\ncy,"1,250"\nbo.2,980\ndee,3', encoding="utf-16")
    columns, notes = label_columns(tmp_path / "labels.csv", SCANS)
    np.testing.assert_array_equal(columns["weight"], [np.nan, 980, 1250])
    assert "'dee'" in notes[0] and "Ann B.obj" in notes[1]
