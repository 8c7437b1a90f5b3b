"""Opens Dask arrays and data frames as pieces that stay on the workers."""

from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Layout
from leastwise.errors import DataError
from leastwise.intake.matrices import (
    check_shape,
    is_sparse,
    matrix_block,
    target_column,
    weight_column,
)
from leastwise.intake.opening import Wanted, is_dask, named_vectors, refuse_names, table_piece
from leastwise.intake.piece import Input, Piece
from leastwise.sources.dask import DaskSource
from leastwise.sources.dispatch import Dispatcher, task
from leastwise.tables import ColumnType, ReadOptions, frame_batch

TYPING_ROWS = 100_000


def is_dask_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def chunks_of(data: Any) -> list[Any]:
    """The delayed runs of whole rows."""
    if hasattr(data, "npartitions") and not hasattr(data, "chunks"):
        return list(data.to_delayed())
    if data.ndim == 2 and data.numblocks[1] > 1:
        data = data.rechunk({1: -1})
    return list(data.to_delayed().ravel())


def _row_count(chunk: Any) -> int:
    return int(chunk.shape[0])


def _lengths(data: Any, chunks: list[Any], dispatcher: Dispatcher) -> list[int]:
    known: Any = getattr(data, "chunks", ((np.nan,),))[0]
    if not np.isnan(known).any():
        return list(known)
    return list(dispatcher.compute(*(task(_row_count, chunk) for chunk in chunks)))


def _joined(spans: list[slice], *chunks: Any) -> Any:
    parts = [getattr(chunk, "iloc", chunk)[span] for chunk, span in zip(chunks, spans, strict=True)]
    return parts[0] if len(parts) == 1 else np.concatenate([np.asarray(part) for part in parts])


def _aligned(name: str, values: Any, edges: list[int], dispatcher: Dispatcher) -> list[Any]:
    """A y or the weights, cut where X is cut."""
    if values is None or isinstance(values, str):
        return [None] * (len(edges) - 1)
    if is_dask(values):
        chunks = chunks_of(values)
        own = list(accumulate(_lengths(values, chunks, dispatcher), initial=0))
    else:
        values = np.full(edges[-1], values) if np.ndim(values) == 0 else np.asarray(values)
        chunks, own = [dask.delayed(values, traverse=False)], [0, len(values)]
    if own[-1] != edges[-1]:
        raise DataError(f"X has {edges[-1]:,} rows but {name} has {own[-1]:,}.")
    aligned = []
    for start, stop in pairwise(edges):
        near = range(np.searchsorted(own, start, "right") - 1, np.searchsorted(own, stop))
        met = [k for k in near if own[k] < own[k + 1]]
        spans = [slice(max(start - own[k], 0), stop - own[k]) for k in met]
        if len(met) == 1 and own[met[0] : met[0] + 2] == [start, stop]:
            aligned.append(chunks[met[0]])
        else:
            joined = partial(_joined, spans)
            aligned.append(task(joined, *(chunks[k] for k in met)) if start < stop else None)
    return aligned


def _pieces(
    reading: tuple[ReadOptions, dict[str, ColumnType], str | None, str | None] | None,
    logistic: bool,
    start: int,
    chunk: Any,
    y: Any,
    weights: Any,
) -> list[Piece]:
    if not (rows := _row_count(chunk)):
        return []
    y = None if y is None else target_column(y, logistic)[1]
    weights = None if weights is None else weight_column(weights, rows)
    if reading is None:
        return [Piece(start, rows, matrix_block(chunk, start), y, weights)]
    options, types, target, weight = reading
    batch = frame_batch(chunk, options, types=types, start=start)
    return [table_piece(batch, target, weight, y, weights)]


def _typed(wanted: Wanted, frame: Any) -> Any:
    """The names, types, problems and notes of a partition's table, without its rows."""
    with wanted.open(frame.iloc[:TYPING_ROWS]) as table:
        return _Description(table.names, table.types, table.problems, table.notes)


class _Description:
    spooled = False

    def __init__(self, names: Any, types: Any, problems: Any, notes: Any) -> None:
        self.names, self.types, self.problems, self.notes = names, types, problems, notes


def _describe_target(logistic: bool, y: Any) -> tuple[Any, ...]:
    column_type, _, dtype = target_column(y, logistic)
    return column_type, dtype


def _concatenated(empty: Array, results: list[Array] | None) -> Array:
    return np.concatenate(results) if results else empty


def _lazy_array(lengths: list[int], pieces: DaskSource[Piece], predict: Any, empty: Array) -> Any:
    import dask.array

    chunks = [
        dask.array.from_delayed(
            task(_concatenated, empty, results), (rows, *empty.shape[1:]), empty.dtype
        )
        for results, rows in zip(pieces.each(predict), lengths, strict=True)
    ]
    return dask.array.concatenate(chunks)


def open_dask(data: Any, wanted: Wanted) -> Input:
    frame = is_dask_frame(data)
    if not frame:
        refuse_names(wanted)
        check_shape(data.shape)
    dispatcher = Dispatcher()
    # Predictions are lazy, but a fit reads its rows many times.
    hold = dispatcher.hold if wanted.y is not None else list[Any]
    chunks = hold(chunks_of(data))
    edges = list(accumulate(_lengths(data, chunks, dispatcher), initial=0))
    ys = _aligned("y", wanted.y, edges, dispatcher)
    weights = _aligned("sample_weight", wanted.weights, edges, dispatcher)
    given, reading = Input(DaskSource[Piece]([], edges[-1], dispatcher)), None
    given.lazy = partial(_lazy_array, np.diff(edges).tolist())
    if not edges[-1]:
        return given
    first = int(np.searchsorted(edges, 0, "right")) - 1
    if frame:
        # Only names travel to the worker that types the columns, not a whole y.
        y, weight = (v if isinstance(v, str) else None for v in (wanted.y, wanted.weights))
        typed = partial(_typed, replace(wanted, y=y, weights=weight))
        given.table = table = dispatcher.compute(task(typed, chunks[first]))[0]
        types = {name: kind for name, kind in table.types.items() if kind.kind != "text"}
        reading = (wanted.options, types, *named_vectors(given, wanted))
    partitions = [
        task(partial(_pieces, reading, wanted.logistic, start), *delayed)
        for start, *delayed in zip(edges, chunks, ys, weights, strict=False)
    ]
    given.pieces = DaskSource[Piece](hold(partitions), edges[-1], dispatcher)
    if ys[first] is not None:
        # The dtype that Dask declares is often not that of the values.
        described = task(_describe_target, wanted.logistic, ys[first])
        given.target_type, given.label_dtype = dispatcher.compute(described)[0]
        given.target = (
            name if frame and isinstance(name := getattr(wanted.y, "name", None), str) else "y"
        )
    if not frame:
        given.layout, given.dtype = Layout(data.shape[1], 0, None, 0.0), data.dtype
        if is_sparse(data._meta):
            given.layout = given.pieces.first(lambda piece: piece.x.layout)  # type: ignore[union-attr]
    return given
