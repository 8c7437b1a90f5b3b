"""The groups that a cross-validation splitter keeps together."""

from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError
from leastwise.intake.opening import usable_column
from leastwise.intake.piece import Input, Piece
from leastwise.tables import Batch, Labels


def group_codes(given: Input, groups: Any) -> Array:
    """One value a row. A column named as the groups is not also a feature."""
    if not isinstance(groups, str):
        if len(values := np.asarray(groups)) != given.pieces.rows:
            raise DataError(f"X has {given.pieces.rows:,} rows but groups has {len(values):,}.")
        return values
    if given.table is None:
        raise DataError(f"X is a bare matrix, so it has no column {groups!r}. Pass the values.")
    name = usable_column(given.table, groups)
    if given.table.types[name].kind == "text":
        raise DataError(f"Column {name!r} has too many distinct values. Pass the groups as values.")
    given.reserved.append(name)

    def read(piece: Piece) -> list[Array]:
        assert isinstance(piece.x, Batch)
        column = piece.x.columns[name]
        if isinstance(column, Labels):
            return [np.array([*map(str, column.levels), ""])[column.codes]]
        return [np.nan_to_num(column, nan=float(np.finfo(np.float32).min))]

    return np.concatenate(given.pieces.run(read))
