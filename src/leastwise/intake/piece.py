"""The user's rows, opened but not yet encoded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, Layout
from leastwise.errors import DataError
from leastwise.sources import Source
from leastwise.tables import Batch, Column, ColumnType, Labels, Table

Locate = Callable[[int], str]

NUMBER = ColumnType("number")


def index_of_row(row: int) -> str:
    return f"row {row} (counting from 0)"


@dataclass(slots=True)
class Piece:
    """Consecutive rows of a table or of a bare matrix, with their targets and weights."""

    start: int
    rows: int
    x: Batch | Block
    y: Column | None = None
    weights: Array | None = None
    # The table's rows, where `x` is a matrix that was made from them.
    batch: Batch | None = None

    def pieces(self, rows: int) -> list["Piece"]:
        if isinstance(self.x, Batch) or self.rows <= rows:
            return [self]
        pieces = []
        for block in self.x.pieces(rows):
            assert isinstance(block.index, int)
            span = slice(block.index - self.start, block.index - self.start + len(block))
            pieces.append(
                Piece(
                    block.index, len(block), block, cut(self.y, span), cut_array(self.weights, span)
                )
            )
        return pieces


def cut_array(values: Array | None, span: slice | Array) -> Array | None:
    return None if values is None else values[span]


def cut(column: Column | None, span: slice | Array) -> Column | None:
    if isinstance(column, Labels):
        return Labels(column.codes[span], column.levels)
    return cut_array(column, span)


@dataclass
class Input:
    pieces: Source[Piece]
    # A table gives names and types; a bare matrix only its layout.
    table: Table | None = None
    layout: Layout | None = None
    dtype: np.dtype[np.generic] | None = None
    target: str = "y"
    target_type: ColumnType = NUMBER
    # The dtype that predicted labels should have, if y came with one.
    label_dtype: np.dtype[np.generic] | None = None
    # Columns of the table that are the target, the weights or the groups.
    reserved: list[str] = field(default_factory=list)
    locate: Locate = index_of_row
    # Frees the batch that starts at this row, once it is encoded.
    release: Callable[[int], None] | None = None
    # Whether the first index of an svmlight file is 0.
    zero_based: bool | None = None
    # For Dask: turns pieces, a function of them and an empty result into a lazy array.
    lazy: Callable[..., Any] | None = None

    def not_finite(self) -> DataError:
        """The error that names the first cell that is NaN or infinite."""
        return not_finite(self.pieces.cut(65_536).run(first_bad_cell), self.locate)


def not_finite(found: list[tuple[int, str, float]], locate: Locate) -> DataError:
    if not found:
        return DataError(
            "Some values or coefficients are too large to square in float64 (about 1e154). "
            "Rescale the target or the columns, or lower the degree."
        )
    row, column, value = found[0]
    if value == value:
        return DataError(f"Column {column} holds {value} in {locate(row)}; it must be finite.")
    return DataError(
        f"Column {column} holds NaN in {locate(row)}, but a bare matrix must be finite. "
        "To drop or fill missing values, fit on a data frame."
    )


def first_bad_cell(piece: Piece) -> list[tuple[int, str, float]]:
    x = piece.x
    if isinstance(x, Batch):
        numbers = {name: c for name, c in x.columns.items() if not isinstance(c, Labels)}
        return sorted(
            (piece.start + int(row), repr(name), float(column[row]))
            for name, column in numbers.items()
            for row in np.flatnonzero(np.isinf(column))[:1]
        )
    if x.sparse is None:
        cells = np.argwhere(~np.isfinite(x.dense))[:1]
        return [(piece.start + int(i), f"x{j}", float(x.dense[i, j])) for i, j in cells]
    part = x.sparse
    return [
        (
            piece.start + int(np.searchsorted(part.indptr, at, "right")) - 1,
            f"x{part.indices[at]}",
            float(part.data[at]),
        )
        for at in np.flatnonzero(~np.isfinite(part.data))[:1]
    ]
