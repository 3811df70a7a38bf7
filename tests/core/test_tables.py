import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shapelift import ShapeliftError
from shapelift.core.tables import FileNames, read_file_table, read_table
from shapelift.core.text import decode

SCANS = ["scans/ann.obj", "scans/Bo.PLY", "scans/José.obj"]
CLEAN = "scan,age,sex\nann,31.5,f\nbo,1250,m\nJosé,27,m\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "t.csv"

    return save


@given(
    st.text(st.characters(categories=("L", "N", "P", "S", "Zs")), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@example("№1 at 3 °C", "utf-8", "\n")
def test_unicode_text_comes_back(name, encoding, end):
    assert decode(f"name,age{end}{name},27{end}".encode(encoding)) == f"name,age\n{name},27\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        unicodedata.normalize("NFD", CLEAN),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        "My study, 2024\n\n,Values,\n" + CLEAN + ",,\n,,\n",
        "# exported\n" + CLEAN.replace("1250", '"1,250"').replace(",f", ',"f"'),
        CLEAN.replace("\n", ",,\n").replace("ann", r"C:\data\scans\ANN.stl"),
        CLEAN.replace("scan,", ","),
        CLEAN.replace("bo,", "scan,age,sex\nbo,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    found = read_file_table(saved(content), SCANS)
    assert (found.table.header[1:], found.rows, found.notes) == (("age", "sex"), [0, 1, 2], ())
    assert found.table.numbers(1).tolist() == [31.5, 1250, 27]
    assert found.table.column(2) == ["f", "m", "m"] and not found.table.is_numeric(2)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('n,w\na,"1,250"\nb,980\nc,"43,000"', [1250, 980, 43000]),
        ("n,w\na,1.250\nb,NA\nc,-2e3", [1.25, np.nan, -2000]),
        ("n;w\na;0,250\nb;1 250,5", [0.25, 1250.5]),
        ("n;w;h\na;1.250;1,5", [1250]),
        ('n,w,note\na,1,"two\nlines"\nb,2,', [1, 2]),
    ],
)
def test_numbers_follow_the_convention_of_their_table(saved, content, values):
    np.testing.assert_equal(read_table(saved(content)).numbers(1), values)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("n;w\na;1.250\nb;980", "line 2, column 'w': '1.250' may mean 1.25 or 1250"),
        ('n,w\na,"1,250"', "may mean"),
        ("n;w\na;1.5\nb;2,5", "differ in their decimal mark"),
        ("n,w\na,1\nb,heavy", "line 3.*not a number"),
        ("n,w\na,1\nb,1,5\nc,2", "line 3 has more cells"),
    ],
)
def test_an_unclear_number_is_named(saved, content, cause):
    with pytest.raises(ShapeliftError, match=cause):
        read_table(saved(content)).numbers(1)


def test_rows_and_files_without_a_partner_are_named(saved):
    found = read_file_table(saved("cat,ann\ndog,zed\n"), SCANS)
    assert (found.table.header, found.key, found.rows) == (None, 1, [0, None, None])
    assert "'zed' (line 2)" in found.notes[0] and "'Bo.PLY'" in found.notes[1]


def test_a_name_finds_the_file_whose_path_ends_most_like_it():
    names = FileNames(["a/x.obj", "b/x.obj", "007.off", "v1.2.obj"])
    assert [names.find(name) for name in ("x", "B\\x.obj", "7", "v1.2", "")] == [[0, 1], [1], [2], [3], []]
