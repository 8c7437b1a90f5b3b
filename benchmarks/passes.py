"""Count the passes that a fit makes on Dask, and the bytes that each moves."""

import pickle
from unittest import mock

import cloudpickle
import dask.array

from benchmarks.problems import dense
from leastwise import LinearRegression, LogisticRegression
from leastwise.sources.dask import DaskSource

FITS = [
    ("linear", LinearRegression()),
    ("linear", LinearRegression(l2=1)),
    ("linear", LinearRegression(l2="cv")),
    ("binary", LogisticRegression()),
    ("binary", LogisticRegression(l2=1)),
]


def traffic(estimator, X, y):
    """For each pass: whether it read all rows, the bytes of its function, and of its result."""
    passes, run = [], DaskSource.run

    def counted(source, statistic):
        result = run(source, statistic)
        sent = len(cloudpickle.dumps((statistic, source.changes)))
        passes.append((len(source.partitions) > 1, sent, len(pickle.dumps(result))))
        return result

    with mock.patch.object(DaskSource, "run", counted):
        estimator.fit(dask.array.from_array(X, (len(X) // 8, -1)), y)
    return passes


def show(page, setting):
    page.heading("Passes on Dask, dense 1M x 100")
    lines = []
    for kind, estimator in FITS:
        problem = dense(1_000_000, 100, kind)(setting)
        passes = traffic(estimator, problem.X, problem.y)
        full = [sizes for whole, *sizes in passes if whole]
        sent, returned = (sorted(sizes) for sizes in zip(*full, strict=True))
        sizes = [sent[-1], returned[len(full) // 2], returned[-1]]
        counts = [str(len(full)), str(len(passes) - len(full))]
        lines.append([f"`{estimator}`", *counts, *(f"{size / 1e3:.1f} kB" for size in sizes)])
    header = ["Fit", "Full passes", "On a sample", "Most sent", "Median returned", "Most returned"]
    page.table(header, lines)
