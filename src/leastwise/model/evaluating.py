"""Judges a model on rows that have a target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Array
from leastwise.design.schema import missing_cells
from leastwise.errors import DataError
from leastwise.inference.metrics import Judge
from leastwise.intake.piece import (
    Input,
    Piece,
    cut,
    cut_array,
)
from leastwise.intake.target import as_labels, bad_values, refuse_bad_values
from leastwise.model.fitted import Model
from leastwise.model.new_rows import opened_for
from leastwise.model.predicting import score_piece, stand_in_notes, stand_ins, table_notes
from leastwise.notes import Note, counted, listed
from leastwise.settings import Settings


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
