"""The ways in: the containers, files and batches in which contestants are handed their rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.problems import TARGET
from benchmarks.scripts.apply_model import read_csv

MOST_CALLS = 40
TRAINING_ROWS = 20_000


def single_precision(problem, _):
    return {"X": problem.X.astype(np.float32)}


def fortran_order(problem, _):
    return {"X": np.asfortranarray(problem.X)}


def in_polars(*_):
    return {"polars": True}


def in_batches(rows):
    return lambda *_: {"batch": rows}


def for_training(problem):
    """Enough rows to fit a model that a race then only uses."""
    X, y = problem.X[:TRAINING_ROWS], problem.y[:TRAINING_ROWS]
    return replace(problem, X=X, y=y, path=None, batch=None)


def calls(problem):
    """The X and y of each call. Only a worker may ask, as Polars does not survive a fork."""
    X, y, size = problem.X, problem.y, problem.batch
    if problem.path:
        return [(problem.path, TARGET)]
    if problem.polars:
        import polars

        X = polars.from_pandas(X)
    if size is None:
        return [(X, y)]
    starts = range(0, len(y), size)[:MOST_CALLS]
    return [(X[start : start + size], y[start : start + size]) for start in starts]


def in_memory(X, y):
    """A call's arguments for a peer, which must read a file and convert a Polars frame."""
    if isinstance(X, Path):
        rows = pd.read_parquet(X) if X.suffix == ".parquet" else read_csv(X)
        return rows, rows.pop(y).to_numpy()
    return X.to_pandas() if hasattr(X, "to_pandas") else X, y
