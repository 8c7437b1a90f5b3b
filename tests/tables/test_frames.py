"""Frames and bare columns."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tables.support import plain, read, values, years

from leastwise import DataError
from leastwise.tables import (
    ColumnType,
    ReadOptions,
    frame_batch,
    is_table,
    open_column,
    open_table,
)

CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "polars chunks": lambda data: pl.concat(pl.DataFrame(data).iter_slices(2), rechunk=False),
    "arrow": pa.table,
    "arrow chunks": lambda data: pa.Table.from_batches(pa.table(data).to_batches(2)),
}


@pytest.fixture(params=CONTAINERS)
def container(request):
    return CONTAINERS[request.param]


def test_every_container_reads_alike(container):
    frame = container(
        {
            "float": [1.5, None, -2.5],
            "int": [1, 2, None],
            "bool": [True, None, False],
            "text": [" b", "", "a"],
            "numerals": ["1", " 2.5", "N/A"],
            "spelled": ["2024-02-15", None, "15 Feb 2024"],
            "day": [dt.date(2024, 2, 15), None, dt.date(2024, 2, 15)],
            "moment": [dt.datetime(2024, 2, 15, tzinfo=dt.UTC)] * 2 + [None],
            "span": [dt.timedelta(minutes=1), None, dt.timedelta(0)],
            "money": [Decimal("1.10"), None, Decimal("2.00")],
        }
    )
    day = pytest.approx(years(2024, 2, 15))
    assert is_table(frame)
    assert read(frame) == {
        "float": [1.5, None, -2.5],
        "int": [1, 2, None],
        "bool": [True, None, False],
        "text": ["b", None, "a"],
        "numerals": [1, 2.5, None],
        "spelled": [day, None, day],
        "day": [day, None, day],
        "moment": [day, day, None],
        "span": [60, None, 0],
        "money": [1.1, None, 2],
    }


def test_problems_and_notes_as_for_files(container):
    data = {"x": ["1", "oops", "3"], "nested": [[1], [2], [3]], "city": ["Rome", "rome", "Bern"]}
    table = open_table(container(data))
    assert "row 2: 'oops'" in str(table.problems["x"])
    assert "'nested' holds" in str(table.problems["nested"])
    assert [note.kind for note in table.notes] == ["similar_levels"]


def test_forced_categories_and_verbatim(container):
    frame = container({"rank": [10.0, None, 2.0], "id": ["007", "8", None]})
    batch = open_table(frame, categorical=["rank"], verbatim=lambda name: name == "id").batch(0)
    assert repr(batch.columns["rank"].levels) == "[2, 10]"
    assert plain(batch.columns["rank"]) == [10, None, 2]
    assert batch.verbatim["id"].to_pylist() == ["007", "8", None]


def test_declared_categories_stay_as_declared():
    cells, order = ["1", "NA", None], ["NA", "3", "1"]
    for frame in (
        pd.DataFrame({"c": pd.Categorical(cells, order)}),
        pl.DataFrame({"c": pl.Series(cells, dtype=pl.Enum(order))}),
    ):
        table = open_table(frame)
        assert table.types["c"].ordered
        assert table.batch(0).columns["c"].levels == order
        assert values(table)["c"] == cells
    table = open_table(pl.DataFrame({"c": pl.Series(["b", "a", None], dtype=pl.Categorical)}))
    assert not table.types["c"].ordered
    assert values(table)["c"] == ["b", "a", None]
    assert (levels := table.batch(0).columns["c"].levels) == sorted(levels)


def test_numbers_and_codes_are_not_copied():
    codes = np.arange(100_000) % 2
    frame = pd.DataFrame({0: codes.astype("f4"), "c": pd.Categorical.from_codes(codes, ["b", "a"])})
    table = open_table(frame)
    first, second = table.batch(0), table.batch(1)
    assert (second.start, second.rows) == (first.rows, 100_000 - first.rows)
    assert second.columns["0"].dtype == np.float32
    assert np.shares_memory(second.columns["0"], frame[0].to_numpy())
    assert np.shares_memory(second.columns["c"].codes, frame["c"].array.codes)
    assert first.columns["c"].levels is second.columns["c"].levels


def test_infinities_pass_through():
    assert read(pa.table({"x": [np.inf, 1.0]}))["x"] == [np.inf, 1]


def test_mixed_objects_are_typed_as_cells():
    assert read(pd.DataFrame({"x": [1, "2.5", None, "?"]}))["x"] == [1, 2.5, None, None]


def test_mixed_objects_come_back_verbatim_as_text():
    frame = pd.DataFrame({"id": pd.Series([1, None, "a\ud800"], dtype=object)})
    kept = open_table(frame, verbatim=["id"]).batch(0).verbatim["id"]
    assert kept.to_pylist() == ["1", None, "a?"]


def test_frame_batch_follows_the_given_types(container):
    types = {"X": ColumnType("number"), "c": ColumnType("category", labels="number")}
    batch = frame_batch(container({"x": [True, False], "c": [3, 1]}), types=types, start=10)
    assert (batch.start, plain(batch.columns["X"]), plain(batch.columns["c"])) == (
        10,
        [1, 0],
        [3, 1],
    )
    with pytest.raises(DataError, match="row 12: 'b'"):
        frame_batch(container({"x": ["1", "b"], "c": [3, 1]}), types=types, start=10)


def test_empty_partition():
    frame = pd.DataFrame({"x": [1.0], "c": ["a"], "d": pd.to_datetime(["2024-01-01"])})
    batch = frame_batch(frame[:0], ReadOptions(), types=open_table(frame).types, start=0)
    assert batch.rows == 0
    assert {name: plain(c) for name, c in batch.columns.items()} == {"x": [], "c": [], "d": []}


def test_numbers_are_not_taken_for_dates():
    types = {"d": ColumnType("date", date_format="%Y%m%d")}
    found = read(pd.DataFrame({"d": [np.nan, 20240215]}), types=types)
    assert found["d"] == [None, pytest.approx(years(2024, 2, 15))]
    with pytest.raises(DataError, match="'45000' is not a date"):
        open_table(pd.DataFrame({"d": [45000]}), types={"d": ColumnType("date")})


@pytest.mark.parametrize(
    "make", [list, np.array, pd.Series, pl.Series, pa.array, lambda v: np.array(v, object)]
)
@pytest.mark.parametrize("labels", [["1", " 1", "Yes", "yes", "NA"], [2.0, 1.0], [True, False]])
def test_class_labels_are_kept_exactly(make, labels):
    column_type, column = open_column(make(labels), "y", categorical=True)
    assert column_type.kind == "category"
    assert repr(plain(column)) == repr(labels)
    assert column.levels == sorted(labels)


def test_bare_column():
    assert plain(open_column(["a", None, np.nan], "y", categorical=True)[1]) == ["a", None, None]
    assert plain(open_column(["1", "2.5"], "y")[1]) == [1, 2.5]
    assert open_column([1, None], "y")[0].whole
    with pytest.raises(DataError, match="'y', row 3: 'x'"):
        open_column([1, 2, "x"], "y")


def test_matrices_and_series_are_not_tables():
    assert not any(map(is_table, [np.eye(2), [[1]], pd.Series([1]), None]))
