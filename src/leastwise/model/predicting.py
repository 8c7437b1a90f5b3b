"""Scores new rows, and says which of their cells had to be stood in for."""

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.schema import Schema
from leastwise.errors import DataError
from leastwise.intake.columns import reading_notes
from leastwise.intake.piece import (
    Input,
    Locate,
    Piece,
    first_bad_cell,
    not_finite,
)
from leastwise.model.fitted import Model
from leastwise.model.new_rows import opened_for
from leastwise.notes import Note, counted, listed, warn
from leastwise.settings import Settings
from leastwise.solvers.data import NotFiniteError
from leastwise.tables import Batch, Labels

# By column: how many cells were stood in for, and the row and value of the first in each piece.
StandIns = dict[str, tuple[int, list[tuple[int, Any]]]]


def score_piece(model: Model, piece: Piece) -> tuple[Array, dict[str, Array]]:
    scores, unknown = model.scores(piece.x)
    if not np.isfinite(np.add.reduce(scores, axis=None)):
        raise NotFiniteError
    return scores, unknown


def stand_ins(piece: Piece, unknown: dict[str, Array]) -> StandIns:
    found: StandIns = {}
    for name, rows in unknown.items():
        assert isinstance(piece.x, Batch)
        first, column = int(rows.argmax()), piece.x.columns[name]
        value = None
        if isinstance(column, Labels) and column.codes[first] >= 0:
            value = column.levels[column.codes[first]]
        found[name] = int(np.count_nonzero(rows)), [(piece.start + first, value)]
    return found


def stand_in_notes(found: StandIns, model: Model, missing: str, locate: Locate) -> list[Note]:
    """One note with counts by column, or an error if the settings allow no stand-ins."""
    if not found:
        return []
    if missing == "error":
        name, (_, [(row, value), *_]) = min(found.items(), key=lambda item: item[1][1][0][0])
        problem = "no value" if value is None else f"the level {value!r}, unseen in training,"
        raise DataError(f'Column {name!r} has {problem} in {locate(row)}, and missing="error".')
    noun = dict.fromkeys(model.schema.levels, "unseen or missing level")
    counts = listed(
        f"{name!r} ({counted(count, noun.get(name, 'missing value'))})"
        for name, (count, _) in found.items()
    )
    message = (
        f"Some cells were stood in for: {counts}. A missing number takes the training mean, and an "
        "unseen level the average effect."
    )
    return [Note("values_filled", message, tuple(found))]


def table_notes(given: Input, model: Model) -> list[Note]:
    if given.table is None:
        return []
    notes = reading_notes(given.table, [*(model.schema.columns or ()), *given.reserved])
    return [note for note in notes if note.kind != "similar_levels"]


def _is_few_plain_rows(data: Any, schema: Schema) -> bool:
    """Such rows cost less to score than the general path takes to set up."""
    if type(data) is not np.ndarray or data.dtype != np.float64 or data.size > 2**16:
        return False
    if not data.shape[1:] == (schema.numeric,) == (schema.width - 1,):
        return False
    return isfinite(np.add.reduce(data, axis=None))


def predict(model: Model, settings: Settings, data: Any, finish: Callable[[Array], Array]) -> Any:
    """`finish` turns a piece's scores into its rows of the result."""
    if _is_few_plain_rows(data, model.schema):
        return finish(model.block_scores(Block(data, None, data)))
    with opened_for(model, settings, data) as given:
        empty = finish(np.empty((len(model.coef), 0)))
        if not given.pieces.rows:
            return empty
        if given.lazy is not None:
            missing, locate = settings.missing, given.locate

            def lazily(piece: Piece) -> list[Array]:
                try:
                    scores, unknown = score_piece(model, piece)
                except NotFiniteError:
                    raise not_finite(first_bad_cell(piece), locate) from None
                warn(stand_in_notes(stand_ins(piece, unknown), model, missing, locate))
                return [finish(scores)]

            return given.lazy(given.pieces, lazily, empty)

        def statistic(piece: Piece) -> tuple[list[Array], StandIns]:
            scores, unknown = score_piece(model, piece)
            return [finish(scores)], stand_ins(piece, unknown)

        results, found = given.pieces.run(statistic)
        notes = table_notes(given, model) + stand_in_notes(
            found, model, settings.missing, given.locate
        )
    warn(notes, depth=4)
    return results[0] if len(results) == 1 else np.concatenate(results)
