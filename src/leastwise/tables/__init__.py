"""Files and frames become typed batches. This package knows no statistics."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping

from leastwise.errors import DataError
from leastwise.tables.column_type import ColumnType
from leastwise.tables.columns import Batch, Column, Label, Labels
from leastwise.tables.containers import is_frame
from leastwise.tables.files import FileTable
from leastwise.tables.frames import frame_batch, open_column, open_frame
from leastwise.tables.levels import match_levels
from leastwise.tables.names import find_column
from leastwise.tables.options import DEFAULT_OPTIONS, ReadOptions
from leastwise.tables.output import atomic_output, check_output
from leastwise.tables.paths import expand_paths, is_svmlight
from leastwise.tables.stream import CsvStream, stream_batches
from leastwise.tables.svmlight import read_svmlight
from leastwise.tables.table import Request, Table
from leastwise.tables.verdicts import Setting
from leastwise.tables.writing import write_batches

__all__ = [
    "Batch",
    "Column",
    "ColumnType",
    "CsvStream",
    "Label",
    "Labels",
    "ReadOptions",
    "Table",
    "atomic_output",
    "check_output",
    "expand_paths",
    "find_column",
    "frame_batch",
    "is_svmlight",
    "is_table",
    "match_levels",
    "open_column",
    "open_table",
    "read_svmlight",
    "stream_batches",
    "write_batches",
]


def is_table(data: object) -> bool:
    """Whether `data` is a path, a glob, "-", or a pandas, Polars or Arrow table."""
    return isinstance(data, str | os.PathLike) or is_frame(data)


def open_table(
    data: object,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    wanted: Collection[str] | None = None,
    categorical: Collection[str] = (),
    types: Mapping[str, ColumnType] | None = None,
    verbatim: Iterable[str] | Callable[[str], bool] = (),
) -> Table:
    """Read a file, a glob, standard input or a frame, and type each column from all its rows.

    The columns in `wanted` (by default, all) and in `types` are decoded. Those in `types` are
    read as a model's were, under the names given. Those in `verbatim` also come back untouched.
    """
    request = Request(wanted, categorical, types or {}, verbatim)
    if isinstance(data, str | os.PathLike):
        return FileTable(data, options, request)
    if is_frame(data):
        return open_frame(data, request, Setting(options))
    raise DataError(f"expected a path or a data frame, not {type(data).__name__}")
