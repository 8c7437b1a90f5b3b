"""Opens whatever the user passed as X, y and weights, for fitting or for a fitted model."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.schema import Schema
from leastwise.errors import DataError
from leastwise.intake.matrices import (
    check_length,
    is_sparse,
    matrix_block,
    target_column,
    weight_column,
)
from leastwise.intake.piece import NUMBER, Input, Piece, cut, cut_array
from leastwise.settings import Settings, name_list
from leastwise.sources import LocalSource, Threads
from leastwise.tables import (
    Batch,
    Column,
    ColumnType,
    Labels,
    ReadOptions,
    Table,
    find_column,
    is_svmlight,
    is_table,
    open_table,
    read_svmlight,
)


@dataclass
class OpenTable:
    """A table that its owner has already read. Unless `reusable`, a fit frees it as it goes."""

    table: Table
    reusable: bool = True


@dataclass
class Wanted:
    """What to read. `y` and `weights` are values or column names."""

    options: ReadOptions
    y: Any = None
    weights: Any = None
    logistic: bool = False
    # For a fit: the user's choice of columns. None means all of them.
    columns: list[str] | None = None
    categorical: list[str] = field(default_factory=list)
    # For a fitted model: its columns, and the type of its target.
    schema: Schema | None = None
    target_type: ColumnType | None = None
    zero_based: bool | None = None
    verbatim: Iterable[str] | Callable[[str], bool] = ()

    @staticmethod
    def for_fit(settings: Settings, y: Any, weights: Any = None, groups: Any = None) -> "Wanted":
        columns, categorical = None, name_list(settings.categorical)
        if settings.features is not None:
            named = [name for name in (y, weights, groups) if isinstance(name, str)]
            columns = [*name_list(settings.features), *categorical, *named]
        return Wanted(settings.read_options, y, weights, settings.logistic, columns, categorical)

    def types(self) -> dict[str, ColumnType]:
        types: dict[str, ColumnType] = {}
        if self.schema is not None and self.schema.columns is not None:
            types |= self.schema.columns
        if isinstance(self.y, str) and self.target_type is not None:
            types[self.y] = self.target_type
        return types

    def open(self, data: Any) -> Table:
        columns = self.columns
        if self.schema is not None and self.schema.columns is not None:
            columns = [name for name in (self.y, self.weights) if isinstance(name, str)]
        return open_table(
            data,
            self.options,
            wanted=columns,
            categorical=self.categorical,
            types=self.types(),
            verbatim=self.verbatim,
        )


def is_dask(data: object) -> bool:
    return "dask" in sys.modules and hasattr(data, "__dask_graph__")


def open_input(data: Any, wanted: Wanted, threads: Threads, cleanup: ExitStack) -> Input:
    if is_dask(data):
        from leastwise.intake.dask import open_dask

        return open_dask(data, wanted)
    if isinstance(data, np.ndarray):
        return _open_matrix(data, wanted, threads)
    if isinstance(data, OpenTable):
        return _open_table(data, wanted, threads)
    if isinstance(data, Mapping) and not is_sparse(data):
        raise DataError("X is a dict. Pass it as a data frame.")
    if is_table(data) and is_svmlight(data):
        width = None if wanted.schema is None else wanted.schema.numeric
        matrix, labels, zero_based = read_svmlight(data, width, zero_based=wanted.zero_based)
        if wanted.y is None or isinstance(wanted.y, str):
            whole = np.array_equal(labels, labels.astype(np.int64))
            wanted = replace(wanted, y=labels.astype(np.int64) if whole else labels)
        return replace(_open_matrix(matrix, wanted, threads), zero_based=zero_based)
    if is_table(data):
        table = cleanup.enter_context(wanted.open(data))
        return _open_table(OpenTable(table, reusable=False), wanted, threads)
    return _open_matrix(data, wanted, threads)


def refuse_names(wanted: Wanted) -> None:
    for name in (wanted.y, wanted.weights):
        if isinstance(name, str):
            raise DataError(f"X is a bare matrix, so it has no column {name!r}. Pass the values.")


def bare_vectors(given: Input, wanted: Wanted, rows: int) -> tuple[Column | None, Array | None]:
    """The y and the weights that were passed as values, typed and checked for length."""
    y = weights = None
    if wanted.y is not None and not isinstance(wanted.y, str):
        values = wanted.y.compute() if is_dask(wanted.y) else wanted.y
        given.target_type, y, given.label_dtype = target_column(values, wanted.logistic)
        if isinstance(name := getattr(values, "name", None), str) and name:
            given.target = name
    if wanted.weights is not None and not isinstance(wanted.weights, str):
        values = wanted.weights.compute() if is_dask(wanted.weights) else wanted.weights
        weights = weight_column(values, rows)
    check_length("y", y, rows)
    check_length("sample_weight", weights, rows)
    return y, weights


def _open_matrix(data: Any, wanted: Wanted, threads: Threads) -> Input:
    refuse_names(wanted)
    block = matrix_block(data)
    piece = Piece(0, len(block), block)
    dtype = block.dense.dtype if block.sparse is None else block.sparse.data.dtype
    pieces = LocalSource.of([piece], len(block), threads)
    given = Input(pieces, layout=block.layout, dtype=dtype)
    piece.y, piece.weights = bare_vectors(given, wanted, len(block))
    return given


def named_vectors(given: Input, wanted: Wanted) -> tuple[str | None, str | None]:
    """The table's own names for the target and the weights, where those are columns."""
    table = given.table
    assert table is not None
    target = weights = None
    if isinstance(wanted.y, str):
        given.target = target = usable_column(table, wanted.y)
        given.target_type = table.types[target]
        if given.target_type.kind == "text":
            raise DataError(f"The target {target!r} is free text, with too many distinct values.")
    if isinstance(wanted.weights, str):
        weights = usable_column(table, wanted.weights)
        if table.types[weights].kind != NUMBER.kind:
            raise DataError(f"The weights in column {weights!r} must be numbers.")
    given.reserved = [name for name in (target, weights) if name is not None]
    return target, weights


def usable_column(table: Table, name: str) -> str:
    name = name if name in table.types else find_column(name, table.names)
    if name in table.problems:
        raise table.problems[name]
    return name


def table_piece(
    batch: Batch, target: str | None, weight: str | None, y: Column | None, weights: Array | None
) -> Piece:
    """`y` and `weights` are this batch's, and stand in where no column is named."""
    if weight is not None:
        column = batch.columns[weight]
        assert not isinstance(column, Labels)
        weights = column.astype(float, copy=False)
    return Piece(
        batch.start, batch.rows, batch, y if target is None else batch.columns[target], weights
    )


def _open_table(opened: OpenTable, wanted: Wanted, threads: Threads) -> Input:
    table, starts = opened.table, {}

    def load(index: int) -> Iterator[Piece]:
        batch = table.batch(index)
        span, starts[batch.start] = slice(batch.start, batch.start + batch.rows), index
        yield table_piece(batch, target, weight, cut(y, span), cut_array(weights, span))

    window = max(8, wanted.options.memory_bytes // 2**25) if table.spooled else None
    given = Input(LocalSource[Piece](load, len(table), table.rows, threads, window), table)
    given.locate = table.locate
    target, weight = named_vectors(given, wanted) if table.rows else (None, None)
    y, weights = bare_vectors(given, wanted, table.rows)
    if not opened.reusable and not table.spooled:
        given.release = lambda start: table.release(starts[start])
    return given
