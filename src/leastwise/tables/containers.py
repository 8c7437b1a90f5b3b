"""Columns of pandas, Polars and Arrow objects, reached without importing those libraries."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.tables import native
from leastwise.tables.arrays import Arrow, one_chunk, pa, take
from leastwise.tables.names import unique_names

_FRAME_CLASSES = {
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
}


@lru_cache(maxsize=64)
def _origin(kind: type) -> tuple[str | None, bool]:
    """Which of the libraries a class comes from, and whether it is a frame."""
    lineage = [(str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__]
    libraries = (name for name, _ in lineage if name in ("pandas", "polars", "pyarrow"))
    return next(libraries, None), not _FRAME_CLASSES.isdisjoint(lineage)


def _library(data: Any) -> str | None:
    return _origin(data.__class__)[0]


def is_frame(data: Any) -> bool:
    return _origin(data.__class__)[1]


def frame_columns(frame: Any) -> tuple[list[str], int, Callable[[str], Any]]:
    """A frame's column names, its row count, and a function from a name to that column."""
    library = _library(frame)
    if library == "polars" and hasattr(frame, "collect"):
        frame = frame.collect()
    labels = frame.schema.names if library == "pyarrow" else frame.columns
    labels = labels.tolist() if library == "pandas" else labels
    names = unique_names(labels, "the table")
    # Making a Series of each column would take longer than the whole fit of a small frame.
    if library == "pandas" and hasattr(type(frame), "_get_column_array"):
        positions = {name: position for position, name in enumerate(names)}
        return names, len(frame), lambda name: frame._get_column_array(positions[name])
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
    if hasattr(series.dtype, "categories"):
        return _polars_categories(series, ordered=kind == "Enum")
    return native.from_arrow(series.to_arrow())


def _polars_categories(series: Any, ordered: bool) -> native.Declared:
    codes = native.signed_codes(series.to_physical().to_arrow())
    if ordered:
        return native.Declared(codes, series.dtype.categories.to_list(), ordered=True)
    # Polars draws these levels from a pool that all categorical columns share.
    pool = series.dtype.categories.to_series().to_arrow()
    used = np.flatnonzero(np.bincount(codes[codes >= 0] if series.null_count() else codes))
    levels = np.full(used.max(initial=-1) + 1, None)
    levels[used] = take(pool, used).to_pylist()
    return native.Declared(codes, levels.tolist())


def exact_labels(values: Any) -> native.Raw:
    """As `raw_column`, but with Python's objects and text kept as they are, as categories."""
    if getattr(getattr(values, "dtype", None), "kind", "") in ("i", "u", "f", "b", "M"):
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
        if library != "polars":
            return one_chunk(pa.array(values, from_pandas=True))
        if type(values.dtype).__name__ not in ("Object", "Int128", "UInt128"):
            return values.to_arrow()
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        pass
    labels = native.as_labels(list(values))
    codes = np.where([label is None for label in labels], -1, np.arange(len(labels)))
    return native.Declared(codes, labels).as_text().dictionary_decode()
