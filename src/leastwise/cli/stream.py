"""`leastwise stream`."""

import sys
from contextlib import closing
from itertools import chain
from typing import Annotated

import typer

from leastwise.cli import flags, terminal, values
from leastwise.cli.checks import check_outputs, configured, loaded, new_estimator, stated_kind
from leastwise.cli.choosing import Choice
from leastwise.cli.columns import Kept
from leastwise.cli.learning import Learning
from leastwise.cli.running import Run
from leastwise.cli.startup import load_numba
from leastwise.design.schema import has_id_name
from leastwise.errors import DataError
from leastwise.estimators.estimator import Estimator
from leastwise.intake.opening import Wanted
from leastwise.model.new_rows import wanted_by
from leastwise.settings import name_list
from leastwise.tables import CsvStream, find_column, stream_batches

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
            estimator = new_estimator(_guessed_kind(rows, wanted.y), parameters, streaming=True)
        learning = Learning(estimator, rows, wanted)
        if classes is not None:
            learning.declare_classes(values.names(classes))
        terminal.notes(note.message for note in rows.notes)
        load_numba()  # Meanwhile, other threads parse the rows that follow.
        Run(learning, out, checkpoint_every, is_guessed).through(chain([first], rows), prints)
    if as_json:
        terminal.summary_result(estimator.summary(), as_json)


def _guessed_kind(rows: CsvStream, target: str) -> str:
    is_label = rows.types[find_column(target, rows.names)].kind == "category"
    kind, cell = ("logistic", "label") if is_label else ("linear", "number")
    Choice(kind, f"the first {target!r} is a {cell}").say()
    return kind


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
