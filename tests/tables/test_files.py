"""Globs, Parquet, workbooks, pipes, spooling and svmlight."""

import datetime as dt
import errno
import gzip
import io
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas as pd
import pytest
from tables.support import gathered, read, values, years

from leastwise import DataError, progress
from leastwise.tables import ReadOptions, expand_paths, is_svmlight, open_table, read_svmlight

MANY_ROWS = "id,x,c\n" + "".join(f"{n:06},{n / 8},c{n % 7}\n" for n in range(150_000))


def test_glob_with_other_column_orders_and_formats(write, tmp_path):
    write("x,c\n1,b\n", "part1.csv")
    write("C;X\na;2,5\n", "part2.csv")
    pd.DataFrame({"x": [3], "c": ["a"]}).to_parquet(tmp_path / "part3.parquet")
    table = open_table(tmp_path / "part*")
    assert values(table) == {"x": [1, 2.5, 3], "c": ["b", "a", "a"]}
    assert table.locate(1) == f"row 1 of {tmp_path / 'part2.csv'}"


@pytest.mark.parametrize("other", ["x,d\n1,a\n", "x,c,d\n1,a,b\n", "x,c\noops,a\n"])
def test_glob_mismatch_names_the_file(write, tmp_path, other):
    write("x,c\n1,b\n2,b\n", "a.csv")
    write(other, "b.csv")
    with pytest.raises(DataError, match=r"b\.csv"):
        read(tmp_path / "*.csv")


def test_paths(write, tmp_path):
    literal = write("", "a[1].csv")
    other = write("", "a1.csv")
    assert expand_paths(literal) == [literal]
    assert expand_paths(tmp_path / "*.csv") == [other, literal]
    for path, message in [("no.csv", "no file"), ("*.tsv", "no file matches"), ("", "folder")]:
        with pytest.raises(DataError, match=message):
            expand_paths(tmp_path / path)


def test_parquet_reads_as_its_frame(tmp_path):
    frame = pd.DataFrame(
        {
            "x": pd.array([1, None, 3], "Int32"),
            "f": pd.array([0.5, 1, 2], "float32"),
            "c": pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
            "b": [True, False, True],
            "d": pd.to_datetime(["2024-02-15", None, "1900-01-01"]),
        },
        index=[5, 3, 9],
    )
    frame.to_parquet(tmp_path / "data.parquet")
    assert read(tmp_path / "data.parquet", memory=1) == read(frame)
    assert open_table(tmp_path / "data.parquet").types == open_table(frame).types


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook(tmp_path):
    rows = [
        ["My report"],
        [],
        ["x", "zip", "day", "ok"],
        [1 / 3, "02134", dt.date(2024, 2, 15), True],
        [1.25e-12, "10001", None, False],
        ["NA", "10001", None, False],
        [2, "Total", None, None],
    ]
    path = workbook(tmp_path / "book.xlsx", data=rows, other=[["y"], [7]])
    assert read(path) == {
        "x": [1 / 3, 1.25e-12, None],
        "zip": ["02134", "10001", "10001"],
        "day": [pytest.approx(years(2024, 2, 15)), None, None],
        "ok": [True, False, False],
    }
    assert read(path, sheet="Other") == read(path, sheet=2) == {"y": [7]}
    with pytest.raises(DataError, match="no sheet 'x', only 'data' and 'other'"):
        read(path, sheet="x")


def test_stray_cell_in_the_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="1,048,576 rows and 16,384 columns"):
        read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("address", ["A0", "A" + "9" * 400, "ZZZZZZZZZZ2"], ids=len)
def test_impossible_cell_address_is_refused(tmp_path, address):
    sound = workbook(tmp_path / "sound.xlsx", data=[["x"], [1]])
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'r="A2"', f'r="{address}"'.encode()))
    with pytest.raises(DataError, match="impossible address"):
        read(tmp_path / "bad.xlsx")


def test_workbook_with_late_text(tmp_path):
    path = workbook(tmp_path / "book.xlsx", data=[["x"], *[[n] for n in range(1500)], ["oops"]])
    with pytest.raises(DataError, match="row 1501: 'oops'"):
        read(path)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.zip", "a.json"])
def test_damaged_container(write, name):
    with pytest.raises(DataError, match=name):
        read(write(b"PK\x03\x04junk", name))


def test_standard_input_can_be_read_twice(monkeypatch):
    text = "zip,x\n" + "12345,1\n" * 70_000 + "02134,2\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text.encode()))))
    assert set(read("-")["zip"]) == {"12345", "02134"}


def test_spooled_table_equals_the_one_in_memory(write, tmp_path, monkeypatch):
    path = write(MANY_ROWS)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_table(path, ReadOptions(memory="1MB"), verbatim=["id"]) as table:
        assert table.spooled
        assert list(tmp_path.iterdir()) == [path]
        with ThreadPoolExecutor(4) as pool:
            batches = list(pool.map(table.batch, range(len(table))))
        assert gathered(batches) == read(path)
        assert batches[-1].verbatim["id"][-1].as_py() == "149999"
        table.release(0)
        with pytest.raises(LookupError):
            table.batch(0)
    assert not open_table(path).spooled


def test_full_disk(write, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(DataError, match=r"No space left.*TMPDIR"):
        read(write("x\n1\n"), memory=1)


def test_progress_is_announced(write):
    heard = []
    token = progress.listener.set(heard.append)
    read(write("x\n1\n"))
    progress.listener.reset(token)
    assert heard[0].startswith("reading ")


def test_imports_stay_light(write, tmp_path):
    path = write('x,c,d,m,b\n1.5,a,15/02/2024,"$1,000",true\nNA,b,,,\n,,,,\n')
    script = f"""
import sys
from leastwise.tables import *
assert not {{"pyarrow", "chardet", "scipy", "fastexcel"}} & set(sys.modules)
open_column(["a", None, "b"], "y")
batch = open_table({str(path)!r}, ReadOptions(memory=1), verbatim=["c"]).batch(0)
for name in ("out.csv", "out.parquet"):
    write_batches([{{**batch.columns, **batch.verbatim}}], name)
    assert open_table(name).rows == 2
assert "pandas" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_svmlight(write):
    text = "# café\r\n+1 qid:3 3:0.5 1:2 # note\r\n\r\n-1\r\n0.5\t2:1e-3"
    path = write(gzip.compress(text.encode()), "data.SVM.gz")
    matrix, labels, zero_based = read_svmlight(path)
    assert is_svmlight(path)
    assert matrix.toarray().tolist() == [[2, 0, 0.5], [0, 0, 0], [0, 0.001, 0]]
    assert (labels.tolist(), zero_based) == ([1, -1, 0.5], False)
    assert read_svmlight(path, 2)[0].toarray().tolist() == [[2, 0], [0, 0], [0, 0.001]]
    assert read_svmlight(path, 5, zero_based=True)[0].toarray()[0].tolist() == [0, 2, 0, 0.5, 0]
    assert read_svmlight(write("1 0:4\n", "zero.svm"))[2] is True


@pytest.mark.parametrize("line", ["a 1:1", "1 1", "1 -1:1", "1 1:nan", "1 99999999999:1", "1 0:1"])
def test_bad_svmlight_line(write, line):
    with pytest.raises(DataError, match="line 3 of"):
        read_svmlight(write(f"1 1:1\n\n{line}\n", "data.svm"), zero_based=False)
