"""`leastwise predict`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

import numpy as np

from leastwise.arrays import Array
from leastwise.cli import flags, terminal
from leastwise.cli.checks import loaded
from leastwise.cli.columns import Columns, Kept, answer_columns, note_column, side_by_side
from leastwise.errors import DataError
from leastwise.intake.piece import Input
from leastwise.model import new_rows, predicting
from leastwise.model.fitted import Model
from leastwise.notes import counted
from leastwise.progress import announce
from leastwise.sources import LocalSource
from leastwise.sources.source import merge
from leastwise.tables import Batch, write_batches
from leastwise.tables.writing import check_table_output

Out = Annotated[
    str | None, flags.option("--out", "FILE", "A .csv, .tsv or .parquet file. Default: stdout.")
]


@flags.with_flags(flags.APPLYING)
def predict(
    parameters: flags.Parameters,
    model: flags.ModelFile,
    data: flags.Data,
    out: Out = None,
    keep: flags.Keep = None,
) -> None:
    """Predict every row of a table, in order.

    Example: leastwise predict model.json new.csv --keep name --out answers.csv
    """
    out = None if out == "-" else out
    if out is not None:
        check_table_output(out, [model, data])
    estimator, kept = loaded(model, parameters), Kept(keep)
    with ExitStack() as cleanup:
        with terminal.showing_progress():
            given = cleanup.enter_context(
                new_rows.opened_for(estimator.model_, estimator, data, verbatim=kept.may_include)
            )
        if given.table is None and kept.named:
            raise DataError("An svmlight file has no named columns to --keep.")
        predictions = Predictions(estimator.model_, given, estimator.missing, kept)
        with terminal.showing_progress(out is not None or not sys.stdout.isatty()):
            write_batches(predictions, out, [model, data])
    terminal.notes(predictions.notes())
    if out is not None:
        terminal.status(f"Saved {counted(given.pieces.rows, 'prediction')} to {out}")


class Predictions:
    """Batches of output, made one at a time so that memory stays flat."""

    def __init__(self, model: Model, given: Input, missing: str, kept: Kept) -> None:
        self._model, self._given, self._missing = model, given, missing
        self._kept = [] if given.table is None else kept.among(given.table.names)
        self._stand_ins: predicting.StandIns = {}

    def __iter__(self) -> Iterator[Columns]:
        model, pieces = self._model, self._given.pieces
        if not pieces.rows:
            answers = self._answers(np.empty((len(model.coef), 0)), None, {})
            yield side_by_side({name: [] for name in self._kept}, answers)
            return
        assert isinstance(pieces, LocalSource)
        for piece in pieces.scan():
            announce(f"predicting: row {piece.start:,} of {pieces.rows:,}")
            scores, unknown = predicting.score_piece(model, piece)
            self._stand_ins = merge(self._stand_ins, predicting.stand_ins(piece, unknown))
            if self._missing == "error":
                self.notes()  # Raises at the first stand-in, before its batch is written.
            batch = piece.x if isinstance(piece.x, Batch) else piece.batch
            kept = {} if batch is None else {name: batch.verbatim[name] for name in self._kept}
            yield side_by_side(kept, self._answers(scores, batch, unknown))

    def _answers(self, scores: Array, batch: Batch | None, unknown: dict[str, Array]) -> Columns:
        answers = answer_columns(scores, self._model.target.classes, self._model.multiclass)
        return answers | {"note": note_column(scores.shape[1], batch, unknown)}

    def notes(self) -> list[str]:
        model, given = self._model, self._given
        stood_in = predicting.stand_in_notes(self._stand_ins, model, self._missing, given.locate)
        return [note.message for note in predicting.table_notes(given, model) + stood_in]
