"""`leastwise evaluate` and `leastwise show`: what a saved model is, and how well it predicts."""

from typing import Annotated

from leastwise.cli import flags, terminal
from leastwise.cli.checks import loaded
from leastwise.model import evaluating
from leastwise.model.display_metrics import metrics_text

Truth = Annotated[
    str | None, flags.option("--target", "COL", "The true values. Default: as in training.")
]


@flags.with_flags(flags.APPLYING)
def evaluate(
    parameters: flags.Parameters,
    model: flags.ModelFile,
    data: flags.Data,
    target: Truth = None,
    weight: flags.Weight = None,
    as_json: flags.AsJson = False,
) -> None:
    """Measure how well a model predicts rows whose target is known.

    Example: leastwise evaluate model.json test.csv
    """
    estimator = loaded(model, parameters)
    with terminal.showing_progress():
        metrics, notes = evaluating.evaluate(estimator.model_, estimator, data, target, weight)
    if as_json:
        terminal.json_result(metrics)
    else:
        terminal.result(metrics_text(metrics))
    terminal.notes(note.message for note in notes)


def show(model: flags.ModelFile, as_json: flags.AsJson = False) -> None:
    """Print the summary of a saved model."""
    terminal.summary_result(loaded(model, {}).summary(), as_json)
