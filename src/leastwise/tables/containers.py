"""Columns of pandas, Polars and Arrow objects, reached without importing those libraries."""

from collections.abc import Callable
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.tables import native
from leastwise.tables.arrays import Arrow, one_chunk, pa
from leastwise.tables.names import unique_names

_FRAME_CLASSES = {
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
}


def _lineage(data: object) -> list[tuple[str, str]]:
    return [(str(base.__module__).partition(".")[0], base.__name__) for base in type(data).__mro__]


def is_frame(data: object) -> bool:
    return not _FRAME_CLASSES.isdisjoint(_lineage(data))


def _library(data: object) -> str | None:
    libraries = (library for library, _ in _lineage(data))
    return next((name for name in libraries if name in ("pandas", "polars", "pyarrow")), None)


def frame_columns(frame: Any) -> tuple[list[str], int, Callable[[str], Any]]:
    """A frame's column names, its row count, and a function from a name to that column."""
    library = _library(frame)
    if library == "polars" and hasattr(frame, "collect"):
        frame = frame.collect()
    labels = frame.schema.names if library == "pyarrow" else list(frame.columns)
    names = unique_names(labels, "the table")
    own = dict(zip(names, labels, strict=True))
    return names, len(frame), lambda name: frame[own[name]]


def raw_column(values: Any) -> native.Raw:
    """A series, an array or a list in the form that readers take."""
    library = _library(values)
    if library == "pandas":
        return _from_pandas(values)
    if library == "polars":
        return _from_polars(values)
    if library == "pyarrow":
        return native.from_arrow(values)
    if isinstance(values, list | tuple):
        return native.from_objects(values)
    if isinstance(values, np.ma.MaskedArray):
        return native.from_objects(values.tolist())
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError(f"expected one column of values, not an array of shape {array.shape}")
    return native.from_ndarray(array)


def _from_pandas(series: Any) -> native.Raw:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return native.from_ndarray(series.to_numpy())
    array = getattr(series, "array", series)
    if dtype.name == "category":
        levels = native.as_labels(dtype.categories.tolist())
        return native.Declared(array.codes, levels, ordered=True)
    if dtype.name.startswith("period"):
        return array.to_timestamp().to_numpy()
    if dtype.name.startswith("datetime64"):
        return array.tz_convert(None).to_numpy()
    if hasattr(array, "__arrow_array__"):
        return native.from_arrow(array.__arrow_array__())
    return native.from_ndarray(np.asarray(array))


def _from_polars(series: Any) -> native.Raw:
    kind = type(series.dtype).__name__
    if kind == "Object":
        return native.from_objects(series.to_list())
    if kind in ("Int128", "UInt128"):
        series = series.cast(str)
    if series.dtype.is_float() or series.dtype.is_integer():
        if series.n_chunks() == 1 and not series.null_count():
            return series.to_numpy()
        return native.from_arrow(pa.chunked_array([c.to_arrow() for c in series.get_chunks()]))
    raw = native.from_arrow(series.to_arrow())
    return native.Declared(raw.codes, raw.levels, ordered=True) if kind == "Enum" else raw


def exact_labels(values: Any) -> native.Raw:
    """As `raw_column`, but with Python's objects and text kept as they are, as categories."""
    if getattr(getattr(values, "dtype", None), "kind", "") in ("i", "u", "f", "b"):
        return raw_column(values)
    is_categorical = str(getattr(values, "dtype", "")) == "category"
    if is_categorical or _library(values) in ("polars", "pyarrow"):
        raw = raw_column(values)
        is_text = not isinstance(raw, native.KNOWN_FORMS)
        return native.from_arrow(raw.dictionary_encode()) if is_text else raw
    try:
        codes, distinct = native.encode_objects(
            values.tolist() if hasattr(values, "tolist") else list(values)
        )
    except TypeError:
        return native.Unusable("lists or other containers")
    return native.Declared(codes, native.as_labels(distinct))


def verbatim_column(values: Any) -> Arrow:
    library = _library(values)
    if library == "pyarrow":
        return one_chunk(values)
    try:
        if library == "pandas":
            return one_chunk(pa.array(values))
        if type(values.dtype).__name__ not in ("Object", "Int128", "UInt128"):
            return values.to_arrow()
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        pass
    labels = native.as_labels(values.to_list())
    return pa.array([None if label is None else str(label) for label in labels], pa.string())
