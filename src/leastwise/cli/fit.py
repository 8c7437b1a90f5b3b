"""`leastwise fit`."""

from collections.abc import Callable
from typing import Annotated

import typer

from leastwise.arrays import Array
from leastwise.cli import flags, terminal
from leastwise.cli.checks import check_outputs, new_estimator, stated_kind
from leastwise.cli.dataset import open_dataset
from leastwise.errors import DataError

# Past this many rows, the fits for held-out metrics must be asked for.
MOST_ROWS_HELD_OUT = 100_000
MOST_TRACED = 12

HeldOut = Annotated[
    bool | None,
    typer.Option(
        "--held-out/--no-held-out",
        help="Cross-validated metrics. Default: up to 100,000 rows, or with --cv.",
        show_default=False,
    ),
]
Trace = Annotated[bool, typer.Option("--trace", help="Print each step's cost and coefficients.")]
Scheduler = Annotated[
    str | None, flags.option("--scheduler", "ADDRESS", "Fit Parquet files on this Dask cluster.")
]


@flags.with_flags(flags.ALL)
def fit(
    parameters: flags.Parameters,
    data: flags.Data,
    target: flags.Target = None,
    kind: flags.Kind = None,
    weight: flags.Weight = None,
    out: flags.ModelOut = None,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
    held_out: HeldOut = None,
    trace: Trace = False,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model to a table, and print its summary.

    Example: leastwise fit houses.csv --target price --l2 cv --out model.json
    """
    kind = stated_kind(kind, parameters)
    settings = new_estimator(kind, parameters)
    check_outputs([data], out, report)
    if scheduler is not None and settings.solver == "online":
        raise DataError("--solver online takes rows in turn, so it cannot run on a cluster.")
    if trace:
        parameters["callback"] = _tracer(terminal.remark if as_json else terminal.result)

    with open_dataset(data, settings, kind, target, weight, scheduler) as dataset:
        dataset.choice.say()
        estimator = new_estimator(dataset.choice.kind, parameters)
        if held_out is None:
            held_out = "cv" in parameters or dataset.rows <= MOST_ROWS_HELD_OUT
        with terminal.showing_progress(not trace):
            X = dataset.for_last_use() if report is None else dataset.X
            model = estimator.fit(X, dataset.y, weight, held_out=held_out).model_
        model.zero_based = dataset.zero_based
        if dataset.choice.note is not None:
            model.record.notes.append(dataset.choice.note)
        # Files come first, so that a reader who closes the pipe early does not lose them.
        if out is not None:
            estimator.save(out)
        try:
            if report is not None:
                with terminal.showing_progress():
                    estimator.set_params(callback=None).report(report, X, dataset.y, weight)
        finally:
            if trace and not as_json:
                terminal.result("")
            terminal.summary_result(estimator.summary(), as_json)
    terminal.saved(model=out, report=report)


def _tracer(write: Callable[[str], None]) -> Callable[[int, float, Array], None]:
    def trace(step: int, cost: float, coefficients: Array) -> None:
        if step == 1:
            write(f"{'step':>5} {'cost':>15}  coefficients, in the order of the summary")
        shown = " ".join(f"{value:12.6g}" for value in coefficients.flat[:MOST_TRACED])
        hidden = coefficients.size - MOST_TRACED
        write(f"{step:5} {cost:15.9g} {shown}{f' and {hidden:,} more' if hidden > 0 else ''}")

    return trace
