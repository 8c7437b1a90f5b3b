"""`leastwise stream`."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Annotated

import numpy as np
import typer

from leastwise.arrays import Array
from leastwise.cli import flags, terminal, values
from leastwise.cli.checks import check_outputs, configured, loaded, new_estimator, stated_kind
from leastwise.cli.choosing import Choice
from leastwise.cli.columns import Columns, Kept, answer_columns, side_by_side
from leastwise.cli.fit import say_choice, say_saved
from leastwise.cli.learning import Forecasts, Learning
from leastwise.cli.outcome import uninterrupted
from leastwise.design.schema import has_id_name
from leastwise.errors import DataError, DivergenceError
from leastwise.estimators.estimator import Estimator
from leastwise.intake.opening import Wanted
from leastwise.model.display_layout import number
from leastwise.model.fitted import Model
from leastwise.model.predicting import wanted_by
from leastwise.notes import counted
from leastwise.settings import name_list
from leastwise.tables import Batch, CsvStream, Labels, find_column, stream_batches, write_batches

CHECKPOINT_SECONDS, REPORT_SECONDS = 60.0, 10.0

# These shape a model, so a resumed one cannot change them.
_FIXED = {"features", "drop", "categorical", "degree", "fit_intercept", "standardize", "multiclass"}
_ADJUSTABLE = {"missing", "l2", "class_weight", "positive", "learning_rate", "batch_size"}
_READING = flags.READING - {"header", "totals", "sheet"}

Resume = Annotated[
    str | None, flags.option("--resume", "MODEL", "Continue from this model. It may be --out too.")
]
CheckpointEvery = Annotated[
    int | None,
    flags.option("--checkpoint-every", "ROWS", "Save after this many rows. Default: each minute."),
]
Classes = Annotated[
    str | None, flags.option("--classes", "LIST", "Classes to expect. Each gets a p_ column.")
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print no predictions.")]
FinalJson = Annotated[
    bool, typer.Option("--json", help="Print the final summary as JSON, not predictions.")
]


@flags.with_flags(_FIXED | _ADJUSTABLE | _READING)
def stream(
    parameters: flags.Parameters,
    target: flags.Target = None,
    kind: flags.Kind = None,
    classes: Classes = None,
    weight: flags.Weight = None,
    out: flags.ModelOut = None,
    resume: Resume = None,
    checkpoint_every: CheckpointEvery = None,
    keep: flags.Keep = None,
    quiet: Quiet = False,
    as_json: FinalJson = False,
) -> None:
    """Learn online from CSV on standard input, predicting each row first.

    The model is saved at the end, at a bad row, and on Ctrl-C or SIGTERM.

    Example: leastwise stream --target price --out model.json < sales.csv
    """
    if checkpoint_every is not None and (checkpoint_every < 1 or out is None):
        raise DataError("--checkpoint-every needs a positive number of rows, and --out.")
    check_outputs(["-"], out)
    if classes is not None and kind == "linear":
        raise DataError("--classes is for logistic models, but this one is linear.")
    kind = stated_kind(kind or (None if classes is None else "logistic"), parameters)
    if resume is not None:
        estimator = _resumed(resume, kind, parameters)
        wanted = wanted_by(
            estimator.model_, estimator, target or estimator.model_.target.name, weight
        )
    elif target is None:
        raise DataError("Name the column to predict, with --target.")
    else:
        estimator = new_estimator(kind, parameters, streaming=True)
        wanted = Wanted.for_fit(estimator, target, weight)
    is_guessed = kind is None and resume is None

    with closing(_open(estimator, wanted)) as rows:
        prints = not (quiet or as_json)
        rows.select(
            _unused(rows, estimator, wanted), Kept(keep).among(rows.names) if prints else ()
        )
        if (first := next(rows, None)) is None:
            if resume is None:
                raise DataError("There are no rows to learn from.")
            terminal.notes(["There were no new rows to learn from."])
            if out is not None:
                estimator.save(out)
            return
        if is_guessed:
            is_label = rows.types[find_column(target, rows.names)].kind == "category"
            choice = Choice(
                "logistic" if is_label else "linear",
                f"the first {target!r} is a {'label' if is_label else 'number'}",
            )
            say_choice(choice)
            estimator = new_estimator(choice.kind, parameters, streaming=True)
        learning = Learning(estimator, rows, wanted)
        if classes is not None:
            learning.declare_classes(values.names(classes))
        run = Run(learning, out, checkpoint_every, is_guessed)
        try:
            terminal.notes(note.message for note in rows.notes)
            run.through(chain([first], rows), prints)
        except DivergenceError:
            raise  # The last checkpoint is worth more than a model that is blowing up.
        except BaseException:
            run.finish()
            raise
        if run.finish() is None:
            raise DataError("There are no rows to learn from: each lacks a value or a weight.")
    if as_json:
        terminal.summary_result(estimator.summary(), as_json)


def _resumed(path: str, kind: str | None, parameters: flags.Parameters) -> Estimator:
    estimator = loaded(path, {})
    own = "logistic" if estimator.logistic else "linear"
    if kind not in (None, own):
        raise DataError(f"The flags ask for a {kind} model, but the one in {path} is {own}.")
    saved = estimator.get_params() | {"standardize": estimator.model_.standardize}
    for name in sorted(_FIXED & parameters.keys()):
        if parameters[name] != saved[name]:
            flag = terminal.flag_of(name.removeprefix("fit_"))
            raise DataError(f"{flag} differs from the model in {path}, which cannot change it.")
    return configured(estimator, parameters, streaming=True)


def _open(estimator: Estimator, wanted: Wanted) -> CsvStream:
    columns, categorical = wanted.columns, wanted.categorical
    if wanted.schema is not None and wanted.schema.columns is not None:
        columns = [name for name in (wanted.y, wanted.weights) if name is not None]
    if estimator.logistic:
        categorical = [*categorical, wanted.y]
    return stream_batches(
        sys.stdin.buffer,
        wanted.options,
        types=wanted.types(),
        categorical=categorical,
        wanted=columns,
    )


def _unused(rows: CsvStream, estimator: Estimator, wanted: Wanted) -> set[str]:
    """Columns that a new model leaves out. A stray cell in one must not stop the stream."""
    if wanted.schema is not None:
        return set()
    unused = {find_column(name, rows.names) for name in name_list(estimator.drop)}
    if estimator.features is None:
        unused.update(filter(has_id_name, rows.names))
    needed = [wanted.y, *name_list(wanted.weights), *wanted.categorical]
    return unused - {find_column(name, rows.names) for name in needed}


class Run:
    """Learns, answers, reports the running loss and checkpoints."""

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

    def finish(self) -> Model | None:
        if (model := self._save()) is not None:
            self._report(model)
            terminal.notes(note.message for note in model.record.notes)
            say_saved(model=self._out)
        return model
