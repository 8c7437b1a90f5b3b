"""Opens new rows for a model, and matches their columns to its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.design.block import Block
from leastwise.design.schema import Lookups, Schema
from leastwise.errors import DataError
from leastwise.intake.opening import Wanted, open_input
from leastwise.intake.piece import (
    NUMBER,
    Input,
    Piece,
)
from leastwise.model.fitted import Model
from leastwise.notes import listed
from leastwise.settings import Settings
from leastwise.solvers.data import NotFiniteError
from leastwise.sources import Threads
from leastwise.tables import Batch, Table


def wanted_by(model: Model, settings: Settings, y: Any = None, weights: Any = None) -> Wanted:
    return Wanted(
        settings.read_options,
        y,
        weights,
        model.target.classes is not None,
        schema=model.schema,
        target_type=model.target.type if model.schema.columns is not None else None,
        zero_based=model.zero_based,
    )


@contextmanager
def opened_for(
    model: Model,
    settings: Settings,
    data: Any,
    y: Any = None,
    weights: Any = None,
    verbatim: Iterable[str] | Callable[[str], bool] = (),
) -> Iterator[Input]:
    """The rows, checked against the model's columns and cut into pieces that it can score."""
    wanted = replace(wanted_by(model, settings, y, weights), verbatim=verbatim)
    with Threads(settings.n_jobs) as threads, ExitStack() as cleanup, np.errstate(all="ignore"):
        given = open_input(data, wanted, threads, cleanup)
        conform(given, model.schema, type(settings).__name__)
        try:
            yield given
        except NotFiniteError:
            raise given.not_finite() from None


def conform(given: Input, schema: Schema, estimator: str) -> None:
    """Match a bare matrix to a model's columns by position, or a table to a bare model's."""
    if given.layout is not None:
        if schema.levels:
            raise DataError(
                f"The model has categories ({listed(map(repr, schema.levels))}), so X "
                "must be a table."
            )
        _check_width(given.layout.width - 1, schema, estimator)
        layout = given.layout._replace(
            dense=given.layout.dense + schema.first_level - 1 - schema.numeric
        )
        given.pieces = given.pieces.cut(layout.block_rows(given.pieces.rows))
        if schema.first_level > 1 + schema.numeric:
            given.pieces = given.pieces.map(
                lambda piece: _with_indicators(piece, len(schema.filled))
            )
    elif given.table is not None and schema.columns is None and given.pieces.rows:
        names = _positional_names(given.table, given.reserved, schema, estimator)
        by_position = Schema(len(names), dict.fromkeys(names, NUMBER))

        def as_matrix(piece: Piece) -> Piece:
            assert isinstance(piece.x, Batch)
            dense = by_position.encode(piece.x, Lookups(None, {}), gaps=False)[0]
            return replace(
                piece, x=Block(dense, None, np.empty(piece.rows), None, piece.start), batch=piece.x
            )

        given.pieces = given.pieces.map(as_matrix)


def _check_width(width: int, schema: Schema, estimator: str) -> None:
    if width != schema.numeric:
        raise DataError(
            f"X has {width} features, but {estimator} is expecting {schema.numeric} "
            "features as input."
        )


def _positional_names(
    table: Table, reserved: list[str], schema: Schema, estimator: str
) -> list[str]:
    names = [name for name in table.names if name not in reserved]
    if set(names) >= set(schema.numeric_names):
        names = schema.numeric_names
    _check_width(len(names), schema, estimator)
    for name in names:
        if name in table.problems:
            raise table.problems[name]
        if table.types[name].kind != "number":
            raise DataError(
                f"The model was fitted on a bare matrix, but column {name!r} is not numeric."
            )
    return names


def _with_indicators(piece: Piece, count: int) -> Piece:
    """A bare matrix has no missing cells, so its indicators are all 0."""
    assert isinstance(piece.x, Block)
    dense = piece.x.densified().dense
    dense = np.hstack([dense, np.zeros((len(dense), count))]) if count else dense
    return replace(piece, x=piece.x.with_terms(dense, None))
