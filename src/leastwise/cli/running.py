"""One run of a stream: learn, answer, report the running loss and checkpoint."""

import time
from collections.abc import Iterator
from itertools import chain

import numpy as np

from leastwise.arrays import Array
from leastwise.cli import terminal
from leastwise.cli.columns import Columns, answer_columns, side_by_side
from leastwise.cli.learning import Forecasts, Learning
from leastwise.cli.outcome import uninterrupted
from leastwise.errors import DataError, DivergenceError
from leastwise.model.display_layout import number
from leastwise.model.fitted import Model
from leastwise.notes import counted
from leastwise.tables import Batch, Labels, write_batches

CHECKPOINT_SECONDS, REPORT_SECONDS = 60.0, 10.0


class Run:
    def __init__(
        self, learning: Learning, out: str | None, every: int | None, offer_classes: bool
    ) -> None:
        self._learning, self._out, self._every = learning, out, every
        self._offer_classes = offer_classes
        # The header is written once, so classes that come later get no column of their own.
        known = learning.classes
        self._class_columns = [] if known is None else [f"p_{label}" for label in known.tolist()]
        self._rows = self._saved_rows = self._reported_rows = 0
        self._saved_at = self._reported_at = time.monotonic()

    def through(self, batches: Iterator[Batch], prints: bool) -> None:
        """However the rows end, what was learned is saved."""
        try:
            self._consume(batches, prints)
        except DivergenceError:
            raise  # The last checkpoint is worth more than a model that is blowing up.
        except BaseException:
            self._finish()
            raise
        if self._finish() is None:
            raise DataError("There are no rows to learn from: each lacks a value or a weight.")

    def _consume(self, batches: Iterator[Batch], prints: bool) -> None:
        steps = chain.from_iterable(map(self._step, batches))
        if prints:
            write_batches(self._answers(*step) for step in steps)
        else:
            for _ in steps:
                pass

    def _step(self, batch: Batch) -> Iterator[tuple[Columns, Array, Array | None]]:
        """Yields runs of rows: their kept columns, their scores and the classes of those."""
        forecasts: Forecasts = []
        failure, start = None, 0
        with uninterrupted():
            try:
                for runs in self._learning.learn(batch):
                    forecasts += runs
            except DataError as error:
                failure = error
            self._rows += sum(scores.shape[1] for scores, _ in forecasts)
        for scores, classes in forecasts:
            stop = start + scores.shape[1]
            yield (
                {name: cells[start:stop] for name, cells in batch.verbatim.items()},
                scores,
                classes,
            )
            start = stop
        if failure is not None:
            raise failure
        now, unsaved = time.monotonic(), self._rows - self._saved_rows
        if unsaved >= self._every if self._every else now - self._saved_at >= CHECKPOINT_SECONDS:
            self._save()
        if self._rows >= 2 * self._reported_rows or now - self._reported_at >= REPORT_SECONDS:
            self._report(self._learning.model())

    def _answers(self, kept: Columns, scores: Array, classes: Array | None) -> Columns:
        if classes is None:
            return side_by_side(kept, answer_columns(scores, None, ""))
        rows = scores.shape[1]
        if len(classes) < 2:
            # The lone class may be known only from the very row that is being predicted.
            blank = np.full(rows, np.nan)
            answers = {"prediction": Labels(np.full(rows, -1), [""]), "probability": blank}
            return side_by_side(kept, answers | dict.fromkeys(self._class_columns, blank))
        shares = answer_columns(scores, classes, self._learning.estimator.multiclass)
        answers = {"prediction": shares.pop("prediction")}
        answers["probability"] = np.max(list(shares.values()), axis=0)
        return side_by_side(kept, answers | {name: shares[name] for name in self._class_columns})

    def _save(self) -> Model | None:
        with uninterrupted():
            model = self._learning.model(self._offer_classes)
            if model is not None and self._out is not None:
                self._learning.estimator.save(self._out)
        self._saved_rows, self._saved_at = self._rows, time.monotonic()
        return model

    def _report(self, model: Model | None) -> None:
        loss = None if model is None else model.record.stats.get("running_loss")
        if loss is not None and self._rows > self._reported_rows:
            terminal.status(f"{counted(self._rows, 'row')}: running loss {number(loss, 6)}")
            self._reported_rows, self._reported_at = self._rows, time.monotonic()

    def _finish(self) -> Model | None:
        if (model := self._save()) is not None:
            self._report(model)
            terminal.notes(note.message for note in model.record.notes)
            terminal.saved(model=self._out)
        return model
