"""`leastwise rates`."""

from typing import Annotated

from leastwise.cli import flags, terminal, values
from leastwise.cli.checks import check_outputs, new_estimator, stated_kind
from leastwise.cli.dataset import open_dataset
from leastwise.errors import DataError
from leastwise.estimators.curves import RATES, sweep_learning_rates
from leastwise.model.display_sweep import ASCII_BARS, BARS, sweep_text
from leastwise.settings import is_number

_SET_BY_THE_SWEEP = {"l1", "solver", "learning_rate", "max_iter", "tol", "stop_cost", "positive"}

Rates = Annotated[
    str | None, flags.option("--rates", "LIST", "The rates to try. Default: 0.001,0.003,...,3,10.")
]
Steps = Annotated[
    int | None, flags.option("--steps", "N", "Steps at each rate. Default: 400, or 20 passes.")
]
Descent = Annotated[str, flags.option("--solver", "NAME", "batch (default) or online.")]


@flags.with_flags(flags.ALL - _SET_BY_THE_SWEEP)
def rates(
    parameters: flags.Parameters,
    data: flags.Data,
    target: flags.Target = None,
    kind: flags.Kind = None,
    weight: flags.Weight = None,
    solver: Descent = "batch",
    rate_list: Rates = None,
    steps: Steps = None,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
) -> None:
    """Try gradient descent at many learning rates, and recommend one.

    Example: leastwise rates houses.csv --target price
    """
    tried = RATES if rate_list is None else flags.parsed("--rates", values.numbers, rate_list)
    if not all(is_number(rate) and rate > 0 for rate in tried) or (steps is not None and steps < 1):
        raise DataError("--rates and --steps must be positive.")
    if solver not in ("batch", "online"):
        raise DataError(f"--solver must be batch or online for a sweep, not {solver!r}.")
    parameters["solver"] = solver
    kind = stated_kind(kind, parameters)
    settings = new_estimator(kind, parameters)
    check_outputs([data], report)

    with open_dataset(data, settings, kind, target, weight) as dataset:
        dataset.choice.say()
        estimator = new_estimator(dataset.choice.kind, parameters)
        with terminal.showing_progress():
            sweep = sweep_learning_rates(
                estimator, dataset.for_last_use(), dataset.y, weight, rates=tried, steps=steps
            )
    if report is not None:
        from leastwise.report import write_sweep_report

        write_sweep_report(sweep, report, inputs=[data])
    if as_json:
        terminal.json_result(sweep)
    else:
        terminal.result(sweep_text(sweep, BARS if terminal.can_show(BARS) else ASCII_BARS))
    if dataset.choice.note is not None:
        terminal.notes([dataset.choice.note.message])
    terminal.saved(report=report)
