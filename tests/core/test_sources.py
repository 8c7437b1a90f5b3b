"""Every exact solver gives the in-memory fit on every source."""

import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster, wait
from scipy import sparse
from support import assert_close, assert_same_fit, estimator, matrix, table

from leastwise import DataError, LinearRegression
from leastwise.sources import dispatch
from leastwise.sources.bundles import bundled
from leastwise.sources.dispatch import Dispatcher

FITS = [
    ("linear", {"solver": "normal"}),
    ("linear", {"solver": "newton", "l2": 2}),
    ("linear", {"l1": [1, 30]}),
    ("binary", {}),
    ("softmax", {"l2": 2}),
]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(("kind", "settings"), FITS, ids=str)
@pytest.mark.parametrize("source", ["lists", "csr", "csc", "coo", "csr64", "dask"])
def test_matrices(source, kind, settings, request):
    X, y = matrix(kind)
    if source == "dask":
        request.getfixturevalue("client")
        data = da.from_array(X, chunks=((100, 0, 200), (2, 2)))
    else:
        data = X.tolist() if source == "lists" else sparse.csr_array(X).asformat(source[:3])
    if source == "csr64":
        data.indices, data.indptr = data.indices.astype(np.int64), data.indptr.astype(np.int64)
    model, plain = (estimator(kind, standardize=True, **settings).fit(d, y) for d in (data, X))
    assert_same_fit(model, plain)
    assert isinstance(model.predict(data), da.Array) == (source == "dask")
    assert_close(np.asarray(model.predict(data)), plain.predict(X))


@pytest.mark.parametrize(("kind", "settings"), FITS, ids=str)
@pytest.mark.parametrize("source", ["polars", "arrow", "csv", "parquet", "glob", "spooled", "dask"])
def test_tables(source, kind, settings, request, tmp_path):
    # Sorted, so that levels differ by file and by partition.
    frame = table(kind, 60_000 if source == "spooled" else 400)
    frame = frame.sort_values("city", ignore_index=True)
    if source == "dask":
        request.getfixturevalue("client")
        data = dd.from_pandas(frame, npartitions=3)
    elif source in ("polars", "arrow"):
        data = (pl.from_pandas if source == "polars" else pa.table)(frame)
    elif source == "csv":
        frame.to_csv(data := tmp_path / "all.csv", index=False)
    elif source == "glob":
        frame[:99].to_parquet(tmp_path / "a.parquet")
        frame.iloc[99:, ::-1].to_parquet(tmp_path / "b.parquet")
        data = tmp_path / "*.parquet"
    else:
        frame.to_parquet(data := tmp_path / "all.parquet")
    model = estimator(kind, read={"memory": "1MB"}, **settings).fit(data, "y")
    assert_same_fit(model, estimator(kind, **settings).fit(frame, "y"))


def test_online_solver_is_refused_on_dask():
    X, y = matrix("linear")
    with pytest.raises(DataError, match="Dask"):
        LinearRegression(solver="online").fit(da.from_array(X), y)


def test_partitions_share_a_task_only_on_one_worker(client):
    workers = sorted(client.nthreads())
    futures = [client.submit(abs, k, workers=[workers[k % 3 == 0]]) for k in range(11)]
    partitions = client.persist([dask.delayed(str)(future) for future in futures])
    wait(partitions)
    dispatcher = Dispatcher()
    runs = [sorted(run) for run in bundled(11, *dispatcher.placement(partitions))]
    assert runs == [[[0, 3, 6], [1, 2, 4, 5, 7]], [[8, 10], [9]]]
    # Two threads need two tasks, even if one worker holds everything.
    assert bundled(2, *dispatcher.placement(partitions[1:3])) == [[[0], [1]]]


def test_results_are_let_go_once_old_or_large(client, monkeypatch):
    now = 0.0
    monkeypatch.setattr(dispatch, "monotonic", lambda: now)
    dispatcher, early = Dispatcher(), dispatch.task(abs, -1)
    assert list(dispatcher.compute(early)) == [1]
    dispatcher.compute(dispatch.task(abs, -2))
    assert early.key in client.refcount
    now = 2 * dispatch.TIDY_SECONDS
    dispatcher.compute(dispatch.task(abs, -3))
    assert early.key not in client.refcount
    dispatcher.compute(large := dispatch.task(np.ones, dispatch.TIDY_BYTES))
    dispatcher.compute(dispatch.task(abs, -4))
    assert large.key not in client.refcount


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_fit_loads_each_partition_once(as_frame):
    frame, loads = table("binary")[["age", "y"]], []

    def load(start):
        loads.append(start)
        rows = frame[start : start + 100]
        return rows if as_frame else rows[["age"]].to_numpy()

    starts = range(0, len(frame), 100)
    parts = [dask.delayed(load, pure=False)(start) for start in starts]
    if as_frame:
        parts = dd.from_delayed(parts, meta=frame[:0], verify_meta=False)
    else:
        parts = da.concatenate([da.from_delayed(part, (np.nan, 1), float) for part in parts])
    with dask.config.set(scheduler="synchronous"):
        estimator("binary").fit(parts, "y" if as_frame else frame.y)
    assert sorted(loads) == list(starts)


@pytest.mark.parametrize("rows", [60, 4])
def test_where_partitions_lie_changes_no_digit(client, rows):
    X, y = matrix("binary")
    spread = da.from_array(X, chunks=(rows, -1))
    with dask.config.set(scheduler="synchronous"):
        alone = estimator("binary").fit(spread, y)
    assert np.array_equal(estimator("binary").fit(spread, y).coef_, alone.coef_)


def test_killed_worker_changes_nothing(client):
    X, y = matrix("binary")
    workers = client.run(os.getpid).values()

    def kill(step, cost, coef):
        if step == 1:
            os.kill(min(workers), 9)

    model = estimator("binary", callback=kill).fit(da.from_array(X, chunks=(50, 4)), y)
    assert model.n_iter_ > 1
    assert_same_fit(model, estimator("binary").fit(X, y))


@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("labels", [(0.5, 1.5), (0, 0.5), (0, 300)])
def test_labels_are_not_cast_to_the_dtype_of_the_first_partition(labels, by_name):
    frame = table("binary")[["age", "y"]].sort_values("y", ignore_index=True)
    frame["y"] = np.where(frame.y == "ash", *labels)
    first = frame[:50].astype({"y": "int8" if labels[0] == 0 else float})
    parts = dd.from_delayed(
        [dask.delayed(first), dask.delayed(frame[50:])],
        meta={"age": float, "y": "int8"},
        verify_meta=False,
    )
    model = estimator("binary").fit(*((parts, "y") if by_name else (parts[["age"]], parts.y)))
    assert model.classes_.tolist() == list(labels)
    assert_close(model.coef_, estimator("binary").fit(frame, "y").coef_)


def test_an_error_on_a_worker_leaves_no_task_behind(client):
    X = da.from_array(matrix("linear", 3000)[0], chunks=(1500, -1))
    with pytest.raises(DataError, match="continuous"):
        estimator("binary").fit(X, X[:, 0])
    deadline = time.monotonic() + 20
    while any(state.status == "error" for state in list(client.futures.values())):
        assert time.monotonic() < deadline
        time.sleep(0.05)
