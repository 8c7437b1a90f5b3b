"""Mutate small files at random: every reader must end in a result or a DataError."""

import contextlib
import csv
import datetime as dt
import gzip
import io
import sys
import warnings
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from driver import fuzz, mutated

from leastwise.errors import DataError
from leastwise.tables import (
    ColumnType,
    Labels,
    ReadOptions,
    delimited,
    match_levels,
    open_table,
    read_svmlight,
    stream_batches,
    write_batches,
)

CELLS = [
    ["1", "-20", "300", "0", "", "NA", "9007199254740993"],
    ["1.5", "-0.25", "1e3", "inf", "NaN", "1.234", "7"],
    ["1,5", "1.234,5", "1,234", "12", "-", "1\xa0234,5 €"],
    ["$1,234.50", "(3)", "12%", "4-", "\N{MINUS SIGN}2", "?"],
    ["02134", "10001", "007", ""],
    ["2024-02-15", "2023-12-31T23:59:59.5+01:00", "15 Feb 2024", "Feb 3, 99", ""],
    ["01/02/2024", "13/02/2024", "1-2-03", "3.4.2020 5:06 pm", "20240215"],
    ["Yes", "no", "YES", "NA"],
    ["true", "FALSE", ""],
    ["Zürich", "北京", "paris", "Paris", "None", '5" nail', "a\nb", "=1", "Total", " "],
]
TOKENS = [*",;\t|\"'\n\r\0 -.:#%($", '""', "\r\n", "\ufeff", "9" * 400, "e999", "qid:1", "a,b\n"]
OPTIONS = {
    "decimal": [".", ","],
    "delimiter": [",", ";", " ", "\\", "]", "^", "-"],
    "encoding": ["utf-8", "utf-16", "cp1252", "utf-7"],
    "date_format": ["%d/%m/%Y", "%m/%d/%y", "%Y%m%d", "%Y-%d-%m", "%Y"],
    "na": [[], ["NA"], ["1", "Paris"]],
    "header": [True, False],
    "totals": [True, False],
    "ignore_case": [True],
    "memory": [1],
}
# A DataError made from one of these would hide a fault of ours.
OUR_FAULTS = (AssertionError, AttributeError, IndexError, KeyError, TypeError, RuntimeWarning)


def make_rows(rng):
    pools = [rng.sample(pool, rng.randint(1, len(pool))) for pool in rng.choices(CELLS, k=5)]
    pools = pools[: rng.randint(1, 5)]
    body = [[rng.choice(pool) for pool in pools] for _ in range(rng.choice([0, 1, 3, 12, 80]))]
    return [list("abcde"[: len(pools)]), *body]


def make_csv(rng):
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=rng.choice(",,;\t|"), quoting=quoting).writerows(make_rows(rng))
    data = mutate(rng, text.getvalue().encode())
    if rng.random() < 0.1:
        data = data.decode(errors="replace").encode(rng.choice(["utf-16", "gbk"]), "replace")
    return mutate(rng, gzip.compress(data, mtime=0)) if rng.random() < 0.03 else data


def make_parquet(rng):
    header, *body = make_rows(rng)
    columns = {name: pa.array([row[i] for row in body], "string") for i, name in enumerate(header)}
    for name in rng.sample("abcde", 3):
        value = rng.choice([1, 2.5, True, dt.date(2024, 2, 15), dt.time(1), [1], b"\xff", "x"])
        array = pa.array([rng.choice([value, None]) for _ in body])
        columns[name] = array.cast("string").dictionary_encode() if value == "x" else array
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=7, compression="none")
    return mutate(rng, file.getvalue(), in_place=True)


def make_workbook(rng):
    book, file, damaged = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in make_rows(rng):
        book.active.append([*row, rng.choice([rng.random(), None, dt.date(2024, 2, 15), True])])
    book.save(file)
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(damaged, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, mutate(rng, data) if "sheet1" in name else data)
    return damaged.getvalue()


def make_svmlight(rng):
    return mutate(rng, b"# words\n1 qid:2 1:0.5 7:2e3\n-1\n0 3:1 # remark\n")


def mutate(rng, data, in_place=False):
    cuts = [None] if in_place else [0, 0, 1, 5]
    return mutated(rng, data, TOKENS, edits=[0, 0, 1, 1, 2, 6], cuts=cuts)


def check_batches(batches, types):
    rows = 0
    for batch in batches:
        assert batch.start == rows
        assert batch.rows > 0
        rows += batch.rows
        for name, column in batch.columns.items():
            assert isinstance(column, Labels) == (types[name].kind == "category")
            if isinstance(column, Labels):
                assert -1 <= column.codes.min() <= column.codes.max() < len(column.levels)
                assert len(set(column.levels)) == len(column.levels)
                match_levels(types[name], column.levels[1:], column.levels)
            assert len(getattr(column, "codes", column)) == batch.rows
    return rows


def contents(table):
    """A table's cells in a form that does not depend on how it was cut into batches."""
    cells = {}
    for batch in map(table.batch, range(len(table))):
        for name, column in batch.columns.items():
            if isinstance(column, Labels):
                found = [[*column.levels, None][code] for code in column.codes]
            else:
                found = (column + 0.0).tolist()
            cells.setdefault(name, []).extend(map(repr, found))
    return cells


@contextlib.contextmanager
def refusals_allowed():
    try:
        yield
    except DataError as error:
        if isinstance(error.__cause__, OUR_FAULTS) or not str(error).isprintable():
            raise


@contextlib.contextmanager
def tiny_chunks(size):
    """Cut text into chunks of a few rows, as a large file is cut into many."""
    usual = delimited.CHUNK_BYTES
    delimited.CHUNK_BYTES = (size, size)
    try:
        yield
    finally:
        delimited.CHUNK_BYTES = usual


def run_case(rng, folder):
    makers = {".csv": make_csv, ".parquet": make_parquet, ".xlsx": make_workbook}
    makers[".svm"] = make_svmlight
    (suffix,) = rng.choices(list(makers), [30, 4, 1, 2])
    path = folder / f"case{suffix}"
    path.write_bytes(makers[suffix](rng))
    if suffix == ".svm":
        with refusals_allowed():
            read_svmlight(path, rng.choice([None, 3]))[0].check_format()
        return suffix
    options = ReadOptions(**{k: rng.choice(v) for k, v in OPTIONS.items() if rng.random() < 0.08})
    kind = rng.choice(["number", "date", "category"])
    types = {"a": ColumnType(kind, labels=rng.choice(["text", "number", "bool"]))}
    request = {
        "types": types if rng.random() < 0.2 else {},
        "categorical": ["a"] if rng.random() < 0.2 else [],
        "wanted": rng.choice([None, None, None, ["a"], []]),
    }
    with refusals_allowed(), open_table(path, options, verbatim=bool, **request) as table:
        batches = [table.batch(index) for index in range(len(table))]
        assert check_batches(batches, table.types) == table.rows
        write_batches((batch.verbatim for batch in batches), folder / "out.csv")
        for column_type in table.types.values():
            assert ColumnType.from_dict(column_type.to_dict()) == column_type
        if suffix == ".csv" and not table.notes:
            with tiny_chunks(rng.choice([20, 200])), open_table(path, options, **request) as cut:
                whole, pieces = contents(table), contents(cut)
            assert all(whole[name] == pieces[name] for name in whole.keys() & pieces.keys())
    if suffix == ".csv":
        with refusals_allowed():
            stream = stream_batches(io.BytesIO(path.read_bytes()), options, **request)
            check_batches(stream, stream.types)
    return suffix


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    sys.exit(fuzz(__doc__, run_case))
