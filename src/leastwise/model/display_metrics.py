"""Tables of how well a model predicts."""

from typing import Any

from leastwise.model.display_layout import Column, Grid, Section, as_text, fixed, number, shortened
from leastwise.notes import counted, printable

Metrics = dict[str, Any]

_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r_squared": "R-squared",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
    "precision": "precision",
    "recall": "recall",
}
_IN_TARGET_UNITS = ("rmse", "mae")
# The confusion matrix must fit in what the classes' names leave of a line.
_CONFUSION_ROOM = 68


def metrics_grid(by_title: dict[str, Metrics]) -> Grid:
    def cell(metrics: Metrics, key: str) -> str:
        value = metrics[key]
        return (number(value) if key in _IN_TARGET_UNITS else fixed(value, 4)) or "-"

    keys = [key for key in _LABELS if any(m.get(key) is not None for m in by_title.values())]
    columns = [
        Column(title, [cell(metrics, key) for key in keys], decimal=False)
        for title, metrics in by_title.items()
    ]
    return Grid("metric", [_LABELS[key] for key in keys], columns)


def metrics_legend(classes: list[Any] | None, positive: Any) -> str:
    if classes is None:
        return "The baseline always predicts the training mean."
    scope = (
        "AUC, precision and recall are means over the classes."
        if positive is None
        else f"Precision and recall are for class {positive}."
    )
    return f"The baseline always predicts the training shares of the classes. {scope}"


def _confusion(classes: list[Any], counts: list[list[float]]) -> Section:
    def cells(values: list[float]) -> list[str]:
        return [f"{value:,}" if isinstance(value, int) else fixed(value, 1) for value in values]

    room = _CONFUSION_ROOM // len(classes) - 2
    columns = [cells(list(column)) for column in zip(*counts, strict=True)]
    if room < 3 or any(len(cell) > room for column in columns for cell in column):
        return [
            f"The confusion matrix of {len(classes):,} classes is too wide to show: use --json."
        ]
    names = [printable(label) for label in classes]
    titles = [shortened(name, room) for name in names]
    if (room < 9 and titles != names) or len(set(titles)) < len(titles):
        titles = [f"#{k}" for k in range(1, len(names) + 1)]
        names = [f"{title} {name}" for title, name in zip(titles, names, strict=True)]
    grid = Grid("actual", names, [Column(*column) for column in zip(titles, columns, strict=True)])
    return ["Confusion matrix, with a column for each predicted class:", grid]


def metrics_text(metrics: Metrics) -> str:
    """What `evaluate` returns, as text."""
    classes = metrics.get("classes")
    return as_text(
        [
            [f"Evaluated on {counted(metrics['rows'], 'row')}"],
            [metrics_grid({"model": metrics, "baseline": metrics["baseline"]})],
            [metrics_legend(classes, metrics.get("positive"))],
            [] if classes is None else _confusion(classes, metrics["confusion"]),
        ]
    )
