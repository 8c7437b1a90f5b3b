"""Applies a model to new rows, from any container."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.schema import Lookups, Schema, missing_cells
from leastwise.errors import DataError, FitWarning
from leastwise.inference.metrics import Judge
from leastwise.intake.columns import reading_notes
from leastwise.intake.opening import Wanted, open_input
from leastwise.intake.piece import (
    NUMBER,
    Input,
    Locate,
    Piece,
    cut,
    cut_array,
    first_bad_cell,
    not_finite,
)
from leastwise.intake.target import as_labels, bad_values, refuse_bad_values
from leastwise.model.fitted import Model
from leastwise.notes import Note, counted, listed
from leastwise.settings import Settings
from leastwise.solvers.data import NotFiniteError
from leastwise.sources import Threads
from leastwise.tables import Batch, Labels, Table

# By column: how many cells were stood in for, and the row and value of the first in each piece.
StandIns = dict[str, tuple[int, list[tuple[int, Any]]]]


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


def warn(notes: Iterable[Note], depth: int = 3) -> None:
    for note in notes:
        if note.warns:
            warnings.warn(note.message, FitWarning, stacklevel=depth)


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


class Labelled(NamedTuple):
    """A piece's scores beside its targets."""

    piece: Piece
    scores: Array
    y: Array
    # Which rows have a target that the model knows, and a weight.
    usable: Array
    # By column, the cells that had to be stood in for.
    unknown: dict[str, Array]

    def tally(self, judge: Judge, rows: Array) -> tuple[Any, ...]:
        span = slice(None) if rows.all() else rows
        return judge.tally(self.scores[:, span], self.y[span], cut_array(self.piece.weights, span))


def measure_labelled(
    model: Model,
    given: Input,
    missing: str,
    measure: Callable[[Labelled], Any],
    allow_strange: bool = False,
) -> tuple[Any, float, list[Note]]:
    """Merge `measure` over the pieces that have a usable row.

    Also returns the weight of the rows whose label the model has never seen, and the notes.
    """
    target, gaps_allowed = replace(model.target, name=given.target), given.table is not None
    if target.classes is None:
        target.type = given.target_type

    def statistic(piece: Piece) -> tuple[Any, ...]:
        assert piece.y is not None
        if bad := bad_values(piece, gaps_allowed):
            return bad, None, None, None, 0, 0.0
        scores, unknown = score_piece(model, piece)
        y, usable = target.encode(piece.y), ~missing_cells(piece.y)
        unlabelled, strange, missed = piece.rows - int(np.count_nonzero(usable)), [], 0.0
        if piece.weights is not None:
            usable &= piece.weights > 0
        if target.classes is not None and len(rows := np.flatnonzero(usable & (y < 0))):
            label = as_labels(cut(piece.y, rows[:1]))  # type: ignore[arg-type]
            strange = [(piece.start + int(rows[0]), label.levels[label.codes[0]])]
            missed = len(rows) if piece.weights is None else piece.weights[rows].sum()
            usable[rows] = False
        result = measure(Labelled(piece, scores, y, usable, unknown)) if usable.any() else None
        return bad, result, stand_ins(piece, unknown), strange, unlabelled, missed

    if not given.pieces.rows:
        raise DataError("There are no rows to evaluate on.")
    bad, result, found, strange, unlabelled, missed = given.pieces.run(statistic)
    refuse_bad_values(bad, target.name, given.locate)
    if strange and (result is None or not allow_strange):
        assert target.classes is not None
        raise DataError(
            f"The target is {strange[0][1]!r} in {given.locate(strange[0][0])}, but the model's "
            f"classes are {listed(map(repr, target.classes.tolist()))}."
        )
    if result is None:
        raise DataError("There are no rows to evaluate on: none has both a target and a weight.")
    notes = table_notes(given, model) + stand_in_notes(found, model, missing, given.locate)
    if unlabelled:
        message = f"Left out {counted(unlabelled, 'row')} with no value for {target.name!r}."
        notes.append(Note("rows_dropped", message, (target.name,)))
    return result, missed, notes


def evaluate(
    model: Model, settings: Settings, data: Any, y: Any, weights: Any, full: bool = True
) -> tuple[dict[str, Any], list[Note]]:
    """Metrics on the rows that have a target. Unless `full`, an unknown label is just a miss."""
    judge = model.judge(ranks=full)
    with opened_for(model, settings, data, model.target.name if y is None else y, weights) as given:
        tally, missed, notes = measure_labelled(
            model, given, settings.missing, lambda rows: rows.tally(judge, rows.usable), not full
        )
        metrics = judge.metrics(tally)
    if model.target.classes is not None:
        metrics["accuracy"] /= 1 + float(missed / np.sum(metrics["confusion"]))
        metrics["classes"] = classes = model.target.classes.tolist()
        metrics["positive"] = classes[model.positive] if len(classes) == 2 else None
    return metrics, notes
