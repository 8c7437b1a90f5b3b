"""Bare matrices and vectors: arrays, nested lists and SciPy's sparse formats."""

import sys
import warnings
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.sparse import Sparse
from leastwise.errors import DataError, scikit_learn_twin
from leastwise.intake.piece import NUMBER, index_of_row
from leastwise.tables import Column, ColumnType, Labels, is_table, open_column


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def matrix_block(data: Any, start: int = 0) -> Block:
    """A view of the matrix in its own dtype. Its targets are filled in later."""
    sparse = is_sparse(data)
    matrix: Any = data if sparse else _numbers(data, "X")
    check_shape(matrix.shape)
    if matrix.dtype.kind == "c":
        raise DataError("Complex data not supported: X must hold real numbers.")
    rows = matrix.shape[0]
    nothing: Array = np.ndarray(rows, float, bytes(8), strides=(0,))
    if not sparse:
        return Block(matrix, None, nothing, None, start)
    matrix = matrix.tocsr()
    # SciPy caches this answer on the object, so ask a twin that shares the user's arrays.
    part = Sparse.of(matrix)
    if not part.matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
        part = Sparse.of(matrix)
    return Block(np.empty((rows, 0)), part, nothing, None, start)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise DataError(
            f"X must be a 2-D matrix of rows and columns, but its shape is {shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if not shape[1]:
        raise DataError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def _array(values: Any, name: str) -> Array:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        return np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length.") from None


def _numbers(values: Any, name: str) -> Array:
    array = _array(values, name)
    if array.dtype.kind in "biufc":
        return array
    if array.dtype.kind in "mMV":
        raise DataError(f"{name} has dtype {array.dtype}. Pass it as a data frame, or as numbers.")
    try:
        return array.astype(float)
    except ValueError:
        for place, value in np.ndenumerate(array):
            try:
                float(value)
            except (ValueError, TypeError):
                column = f"column x{place[1]}, " if len(place) == 2 else ""
                where = f" in {column}{index_of_row(place[0])}" if place else ""
                raise DataError(
                    f"{name} holds {str(value)!r}{where}, which is not a number. "
                    "For categories or dates, pass a data frame."
                ) from None
        raise


def _flat(values: Any, name: str) -> Any:
    """A Series or an Arrow array as it is; anything else as a 1-D array."""
    if not isinstance(values, np.ndarray) and not is_table(values):
        if hasattr(values, "to_numpy"):
            return values
        if isinstance(values, list | tuple) and any(isinstance(item, str) for item in values):
            values = np.array(values, dtype=object)  # Else None and NaN would become text.
    array = _array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        if name == "y":
            message = "A column-vector y was passed when a 1d array was expected; it is flattened."
            warnings.warn(message, scikit_learn_twin(DataConversionWarning), stacklevel=2)
        return array[:, 0]
    if array.ndim != 1:
        raise DataError(
            f"{name} should be a 1d array, one value a row, but has shape {array.shape}."
        )
    if array.dtype.kind == "c":
        raise DataError(f"Complex data not supported: {name} must hold real numbers.")
    return array


class DataConversionWarning(UserWarning):
    """y was given as a matrix of one column."""


def target_column(y: Any, labels: bool) -> tuple[ColumnType, Column, Any]:
    """The type and values of a bare y, and the dtype that its labels should come back in."""
    y = _flat(y, "y")
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return NUMBER, np.asarray(y), dtype
    column_type, column = open_column(y, "y", categorical=labels)
    return column_type, column, dtype if isinstance(y, np.ndarray) and y.dtype.kind != "O" else None


def weight_column(weights: Any, rows: int) -> Array:
    if np.isscalar(weights):
        weights = np.full(rows, weights)
    weights = _flat(weights, "sample_weight")
    if not isinstance(weights, np.ndarray):
        weights = open_column(weights, "sample_weight", type=NUMBER)[1]
    return _numbers(weights, "sample_weight").astype(float, copy=False)


def check_length(name: str, column: Column | None, rows: int) -> None:
    if column is None:
        return
    length = len(column.codes if isinstance(column, Labels) else column)
    if length != rows:
        raise DataError(
            f"X has {rows:,} rows but {name} has {length:,}: inconsistent numbers of samples."
        )
